//! Keeps the versions of sources, and the texts that they were loaded from, in step with the edits to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Position;
use crate::knowledge::store::{Edit, Original, SourceVersion};
use crate::snapshot::Snapshot;
use crate::storage::Tables;

/// The version of a source that does not exist.
const NO_VERSION: &str = "none";

/// Fails unless the source is at the version `expected`.
pub fn check_version(snapshot: &Snapshot, source: &str, expected: &str) -> Result<()> {
    let message = match snapshot.versions.get(source) {
        Some(version) if version.label == expected => return Ok(()),
        None if expected == NO_VERSION && snapshot.store.sources.info(source).is_none() => return Ok(()),
        _ if expected == NO_VERSION => format!("there is a source `{source}` now"),
        Some(version) => format!("`{source}` is at version {}, not {expected}", version.label),
        None => format!("there is no source `{source}`, so it is not at version {expected}"),
    };
    Err(Error::new(Code::Conflict, message)
        .with_command_help("nothing was changed; `gridmatch status` and `gridmatch export` show what is there now"))
}

/// The version that a load has given the source since `base`, if one has.
pub fn loaded_version<'a>(base: &Snapshot, next: &'a Snapshot, source: &str) -> Option<&'a Arc<SourceVersion>> {
    let earlier = base.versions.get(source);
    next.versions.get(source).filter(|version| earlier.is_none_or(|earlier| !Arc::ptr_eq(earlier, version)))
}

/// Stores the new versions of the edited sources, whose edits must be in the log already. Afterwards `next` has those
/// versions, and holds no text.
pub fn store_versions(tables: Tables<'_>, base: &Snapshot, next: &mut Snapshot, edits: &[Edit]) -> Result<()> {
    for (source, version) in new_versions(base, next, edits) {
        match version.as_deref() {
            Some(SourceVersion { label, original: Original::InMemory(gzipped) }) => {
                tables.set_version(&source, label, Some(gzipped))?;
            }
            Some(SourceVersion { label, .. }) => tables.set_version(&source, label, None)?,
            None => tables.drop_version(&source)?,
        }
    }
    next.versions = base.versions.clone();
    read_versions(tables, base.position, next)
}

/// Gives `next` the versions of the sources that were edited after `position`.
pub fn read_versions(tables: Tables<'_>, position: Position, next: &mut Snapshot) -> Result<()> {
    for (source, version) in tables.versions_after(position)? {
        set_version(next, source, version.map(Arc::new));
    }
    Ok(())
}

/// Does the work of [`store_versions`] for a broker that has no database, and so keeps the texts in its snapshot.
pub fn hold_versions(base: &Snapshot, next: &mut Snapshot, edits: &[Edit]) {
    let versions = new_versions(base, next, edits);
    next.versions = base.versions.clone();
    for (source, version) in versions {
        set_version(next, source, version);
    }
}

/// Each edited source with its new version. A source that was removed has none.
fn new_versions(base: &Snapshot, next: &Snapshot, edits: &[Edit]) -> Vec<(String, Option<Arc<SourceVersion>>)> {
    let version_of = |source: &str| {
        next.store.sources.info(source)?;
        Some(loaded_version(base, next, source).cloned().unwrap_or_else(|| SourceVersion::without_text().into()))
    };
    let sources = BTreeSet::from_iter(edits.iter().map(|edit| &edit.source));
    sources.into_iter().map(|source| (source.clone(), version_of(source))).collect()
}

fn set_version(snapshot: &mut Snapshot, source: String, version: Option<Arc<SourceVersion>>) {
    match version.filter(|_| snapshot.store.sources.info(&source).is_some()) {
        Some(version) => snapshot.versions.insert(source, version),
        None => snapshot.versions.remove(&source),
    };
}
