//! What the architecture promises about the project itself.

use crate::fixture::*;

const LAYERS: [&[&str]; 12] = [
    &["values", "vocab", "diagnostic", "bounds", "parallel", "supervision"],
    &["store", "concept", "planning", "capacity", "federation", "trust"],
    &["reason", "import", "booking"],
    &["catalog", "storage", "simulation"],
    &["matching", "synthesis"],
    &["execution"],
    &["api"],
    &["export", "client"],
    &["broker"],
    &["link"],
    &["site"],
    &["http", "cli"],
];

/// Each source file's module and its text, less the tests.
fn modules() -> Vec<(String, String)> {
    let root = repository().join("src");
    let files =
        walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let module = |path: &std::path::Path| {
        let name = path.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        (
            name.to_owned(),
            std::fs::read_to_string(path).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned(),
        )
    };
    files
        .filter(|entry| !["lib.rs", "main.rs", "tests.rs"].contains(&entry.file_name().to_str().unwrap()))
        .map(|it| module(it.path()))
        .collect()
}

fn layer(module: &str) -> usize {
    LAYERS.iter().position(|layer| layer.contains(&module)).unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

#[test]
fn a_module_imports_only_from_lower_layers() {
    let import = regex::Regex::new(r"crate::([a-z_]+)").unwrap();
    for (module, text) in modules() {
        for (_, [used]) in import.captures_iter(&text).map(|found| found.extract()) {
            let is_allowed = used == module
                || layer(used) < layer(&module)
                || layer(used) == 0
                || (&*module, used) == ("cli", "http");
            assert!(is_allowed, "{module} imports {used}");
        }
    }
}

#[test]
fn the_layers_up_to_execution_touch_no_clock_file_or_network() {
    for (module, text) in
        modules().iter().filter(|(module, _)| layer(module) <= layer("execution") && module != "storage")
    {
        for outside in ["::now()", "std::fs", "std::net", "std::env", "std::process"] {
            assert!(!text.contains(outside), "{module} uses {outside}");
        }
    }
}
