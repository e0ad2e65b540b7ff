//! Public inventories and conformance suites. They are kept beside the checkout, in ../shared, so
//! these tests are ignored unless asked for; `.ci/run` asks.

mod ape;
mod biotools;
mod book;
mod clients;
mod clingo;
mod cwl;
mod hardware;
mod hermit;
mod inventories;
mod jsdl;
mod manifest;
mod ontologies;
mod owl;
mod protocol;
mod rdfs_oracle;
mod shacl;
mod sparql;
mod subsumption;
mod synthesis;

use std::path::{Path, PathBuf};

use gridmatch::File;

pub fn shared(path: &str) -> PathBuf {
    let path = crate::fixture::repository().join("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

pub fn unpacked(archive: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(std::fs::File::open(shared(archive)).unwrap()))
        .unpack(&folder)
        .unwrap();
    folder
}

pub fn text(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{}: {cause}", path.as_ref().display()))
}

pub fn file(path: impl AsRef<Path>) -> File {
    File::new(path.as_ref().display().to_string(), text(&path))
}

/// A program that `.ci/run` installs, and names in an environment variable.
pub fn tool(variable: &str) -> std::process::Command {
    std::process::Command::new(
        std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set: see .ci/run")),
    )
}

/// The setting of `PATH` under which a run finds cwltool.
pub fn with_cwltool() -> String {
    let program = PathBuf::from(tool("GRIDMATCH_TEST_CWLTOOL").get_program());
    format!("PATH={}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap())
}

/// Runs cwltool in the site's folder, and fails if that does.
pub fn cwltool(site: &crate::fixture::Site, arguments: &[&str]) {
    let mut command = tool("GRIDMATCH_TEST_CWLTOOL");
    let output =
        command.args(["--quiet", "--skip-schemas"]).args(arguments).current_dir(site.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Fails unless the cases that failed are exactly those excluded, each of which has its reason.
pub fn assert_only_excluded(failures: &[(String, String)], excluded: &[(&str, &str)]) {
    let unexpected = failures.iter().filter(|(name, _)| !excluded.iter().any(|(excluded, _)| excluded == name));
    let unexpected: Vec<_> = unexpected.map(|(name, cause)| format!("{name}: {cause}")).collect();
    assert!(unexpected.is_empty(), "{} failed:\n{}", unexpected.len(), unexpected.join("\n"));
    for (name, reason) in excluded {
        assert!(failures.iter().any(|(failed, _)| failed == name), "{name} passes, but is excluded because {reason}");
    }
}
