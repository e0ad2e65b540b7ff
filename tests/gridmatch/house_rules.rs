//! What the architecture promises about the project itself.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::fixture::*;

/// The top-level modules, lowest first. Each imports only from the rows above its own.
const LAYERS: [&[&str]; 16] = [
    &["base"],
    &["knowledge"],
    &["planning"],
    &["config"],
    &["api"],
    &["storage", "export", "client", "synthesis"],
    &["snapshot"],
    &["matching"],
    &["sources", "scheduler"],
    &["bookings"],
    &["monitoring", "runs", "federation", "notices"],
    &["access"],
    &["broker"],
    &["agent"],
    &["http"],
    &["cli"],
];

/// A module's or an item's path from the crate's root.
type Path = Vec<String>;

/// Each module's code, without its comments and its tests.
fn modules() -> BTreeMap<Path, String> {
    let root = repository().join("src");
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let mut modules = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let file = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        let Some(name) = file.strip_suffix(".rs") else { continue };
        let path: Path = name.trim_end_matches("/mod").split('/').map(str::to_owned).collect();
        if !["lib", "main", "tests", "fixture", "property_tests"].contains(&&*path[path.len() - 1]) {
            let text = std::fs::read_to_string(entry.path()).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            modules.insert(path, comment.replace_all(code, "").into_owned());
        }
    }
    modules
}

/// The paths that a `use` tree names, such as `a::b` and `a::c` for `a::{b, c}`.
fn expand(tree: &str) -> Vec<String> {
    let Some((prefix, group)) = tree.trim().split_once('{') else {
        return Vec::from_iter(tree.split_whitespace().next().map(str::to_owned));
    };
    let mut depth = 0;
    let members = group.strip_suffix('}').unwrap().split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    members.flat_map(expand).map(|member| format!("{prefix}{member}")).collect()
}

/// For each module, the paths in this crate that it names, each with whether it only exports that again.
fn references(modules: &BTreeMap<Path, String>) -> BTreeMap<Path, Vec<(Path, bool)>> {
    let statement = Regex::new(r"(?m)^\s*(pub\S* )?use ([^;]+);").unwrap();
    let inline = Regex::new(r"\b(crate|super)(::\w+)+").unwrap();
    let of_module = |(module, code): (&Path, &String)| {
        let used = statement.captures_iter(code).flat_map(|found| {
            let is_export = found.get(1).is_some();
            expand(&found[2]).into_iter().map(move |text| (text, is_export))
        });
        let rest = statement.replace_all(code, "");
        let named = inline.find_iter(&rest).map(|found| (found.as_str().to_owned(), false));
        let absolute = |(text, is_export): (String, bool)| {
            let mut path = module.clone();
            for word in text.split("::") {
                match word {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "self" => {}
                    _ => path.push(word.to_owned()),
                }
            }
            let is_other_crate =
                path.starts_with(module) && !modules.contains_key(&path[..path.len().min(module.len() + 1)]);
            (!is_other_crate).then_some((path, is_export))
        };
        (module.clone(), used.chain(named).filter_map(absolute).collect())
    };
    modules.iter().map(of_module).collect()
}

/// The module that defines what the path names, behind any exports.
fn home(path: &[String], references: &BTreeMap<Path, Vec<(Path, bool)>>) -> Path {
    let length = (0..=path.len()).rfind(|length| references.contains_key(&path[..*length])).unwrap_or(0);
    let (module, item) = path.split_at(length);
    let named = references.get(module).into_iter().flatten();
    let mut sources = named.filter(|(source, is_export)| {
        let is_handed_on = *is_export || source.len() > module.len() + 1 && source.starts_with(module);
        is_handed_on && source.last() == item.first()
    });
    sources.next().map_or(module.to_vec(), |(source, _)| home(source, references))
}

/// Each module with a module whose items it uses.
fn imports() -> BTreeSet<(Path, Path)> {
    let references = references(&modules());
    let mut imports = BTreeSet::new();
    for (module, paths) in &references {
        let used = paths.iter().filter(|(path, is_export)| !is_export || !path.starts_with(module));
        let homes = used.map(|(path, _)| home(path, &references)).filter(|home| !home.is_empty() && home != module);
        imports.extend(homes.map(|home| (module.clone(), home)));
    }
    imports
}

/// The imports that lie on a circle, or between two. An import counts for the two modules at which its paths part, so a
/// circle among folders is found as well as one among files.
fn circles(imports: &BTreeSet<(Path, Path)>) -> BTreeSet<(String, String)> {
    let where_they_part = |(from, to): &(Path, Path)| {
        let depth = from.iter().zip(to).take_while(|(a, b)| a == b).count() + 1;
        (from[..depth.min(from.len())].join("::"), to[..depth.min(to.len())].join("::"))
    };
    let mut edges: BTreeSet<_> = imports.iter().map(where_they_part).collect();
    loop {
        let (importing, imported): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
        let before = edges.len();
        edges.retain(|(from, to)| imported.contains(from) && importing.contains(to));
        if edges.len() == before {
            return edges;
        }
    }
}

fn path(text: &str) -> Path {
    text.split("::").map(str::to_owned).collect()
}

fn layer(module: &Path) -> usize {
    LAYERS.iter().position(|layer| layer.contains(&&*module[0])).unwrap_or_else(|| panic!("{module:?} is in no layer"))
}

#[test]
fn a_module_imports_only_from_lower_layers() {
    for (from, to) in imports() {
        assert!(from[0] == to[0] || layer(&to) < layer(&from), "{from:?} imports {to:?}");
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle_at_any_depth() {
    let mut imports = imports();
    assert_eq!(circles(&imports), BTreeSet::new());
    // The check sees a circle between two files deep in a folder.
    imports.insert((path("bookings::proposal"), path("bookings::draft")));
    assert!(circles(&imports).contains(&("bookings::draft".to_owned(), "bookings::proposal".to_owned())));
}

#[test]
fn the_scheduler_sees_no_database_and_the_commit_sees_no_search() {
    for (from, to) in imports() {
        let forbidden: &[&str] = match &*from.join("::") {
            "bookings::ledger_cache" | "bookings::proposal" => &["matching", "scheduler", "snapshot", "knowledge"],
            _ if from[0] == "scheduler" => &["storage"],
            _ if from[0] == "storage" => &["matching", "scheduler", "snapshot"],
            _ => &[],
        };
        assert!(!forbidden.contains(&&*to[0]), "{from:?} imports {to:?}");
    }
}

#[test]
fn the_broker_is_implemented_only_in_its_own_folder_which_is_a_twentieth_of_the_source_at_most() {
    let implementation = Regex::new(r"\bimpl(<.*>)? (\w+::)*Broker\b").unwrap();
    let (facade, rest): (Vec<_>, Vec<_>) = modules().into_iter().partition(|(module, _)| module[0] == "broker");
    assert!(facade.iter().any(|(_, code)| implementation.is_match(code)));
    for (module, code) in &rest {
        assert!(!implementation.is_match(code), "{module:?} has `impl Broker`");
    }
    let size = |modules: &[(Path, String)]| modules.iter().map(|(_, code)| code.len()).sum::<usize>();
    assert!(20 * size(&facade) <= size(&facade) + size(&rest));
}

#[test]
fn only_the_clock_and_the_outer_layers_ask_the_time_of_day() {
    let is_inner = |module: &Path| layer(module) <= layer(&path("broker")) && *module != path("base::clock");
    for (module, code) in modules().iter().filter(|(module, _)| is_inner(module)) {
        assert!(!code.contains("Timestamp::now") && !code.contains("SystemTime::now"), "{module:?} asks the time");
    }
}

#[test]
fn the_engines_touch_no_file_process_or_network() {
    let engines = ["knowledge", "planning", "config", "synthesis", "snapshot", "matching", "scheduler"];
    for (module, code) in modules().iter().filter(|(module, _)| engines.contains(&&*module[0])) {
        for outside in ["std::fs", "std::net", "std::env", "std::process"] {
            assert!(!code.contains(outside), "{module:?} uses {outside}");
        }
    }
}

#[test]
fn help_that_names_a_command_or_a_flag_is_marked_so_that_the_console_can_leave_it_out() {
    let unmarked = Regex::new(r#"\.with_help\(\s*(format!\(\s*)?"[^"]*`(--[a-z]|gridmatch )"#).unwrap();
    let is_served = |module: &Path| !["cli", "agent", "client", "storage"].contains(&&*module[0]);
    for (module, code) in modules().iter().filter(|(module, _)| is_served(module)) {
        assert_eq!(unmarked.find(code).map(|it| it.as_str()), None, "in {module:?}");
    }
}
