//! Gives the build a fingerprint of its code, rules and ontologies. An image is read only by the build that saved it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for input in ["src", "rules", "ontologies", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={input}");
        add_contents(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=GRIDMATCH_BUILD={:016x}", hasher.finish());
    Ok(())
}

fn add_contents(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| add_contents(entry, hasher))?;
    } else if path.is_file() {
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}
