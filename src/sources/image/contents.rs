//! What an image holds, and how a snapshot is put together from that. Rules are not saved, but compiled again.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::api::Options;
use crate::base::diagnostic::Result;
use crate::base::values::Position;
use crate::knowledge::catalog::{Catalog, SavedColumns};
use crate::knowledge::defined::{DefinedClasses, restore_rules};
use crate::knowledge::store::{Action, BUILT_IN, Edit, Store};
use crate::snapshot::Snapshot;
use crate::sources::foundation::built_in_program;
use crate::storage::LogEntry;
use crate::synthesis::Synthesis;

/// An image. It is read with a `Synthesis` of its own, and written with one that it shares with the snapshot.
#[derive(Serialize, Deserialize)]
pub struct Image<S> {
    /// The entries that the log had when the image was made.
    entries: Vec<LogEntry>,
    store: Store,
    /// The users' sources that have rules.
    sources_with_rules: Vec<String>,
    defined: DefinedClasses,
    synthesis: S,
    columns: SavedColumns,
}

/// A number for all that a closure depends on beside the log. The build includes the foundation.
pub fn fingerprint(options: &Options) -> u64 {
    xxh3_64(format!("{} {:?} {}", env!("GRIDMATCH_BUILD"), options.inference, options.compound_budget).as_bytes())
}

/// Whether the snapshot has all that its sources say in force. What is left out gets a warning and another try each time
/// that the database is opened, which an image would prevent.
pub fn is_fit_to_save(snapshot: &Snapshot) -> bool {
    snapshot.suspended_rules.is_empty() && snapshot.defined.faults().next().is_none() && !snapshot.has_withheld
}

impl Image<Arc<Synthesis>> {
    /// Makes the image of a snapshot that has just these entries of the log. What this process alone knows, such as live
    /// values, is left out.
    pub fn of(snapshot: &Snapshot, entries: Vec<LogEntry>, catalog: &Catalog) -> Result<Self> {
        let logged = BTreeSet::from_iter(entries.iter().map(|entry| &*entry.source));
        let sources = snapshot.store.sources.iter().map(|(source, _)| source);
        let unlogged = sources.filter(|source| !source.starts_with(BUILT_IN) && !logged.contains(source));
        let removals =
            Vec::from_iter(unlogged.map(|source| Edit { source: source.to_owned(), action: Action::Remove }));
        let Snapshot { store, program, defined, synthesis, .. } =
            if removals.is_empty() { snapshot.clone() } else { snapshot.revised(&removals)? };
        let sources = store.sources.iter().map(|(source, _)| source);
        let with_rules = sources.filter(|source| !source.starts_with(BUILT_IN) && program.count_in(source) > 0);
        let sources_with_rules = with_rules.map(str::to_owned).collect();
        Ok(Self { entries, columns: catalog.saved_for(&store), store, sources_with_rules, defined, synthesis })
    }
}

impl Image<Synthesis> {
    /// The position in the log up to which the image has the edits.
    pub fn position(&self) -> Position {
        Position(self.entries.last().map_or(0, |entry| entry.position))
    }

    /// Compares the image with the entries that the log now has up to the image's position. Returns `None` if the log
    /// has one that the image lacks. Otherwise returns the sources of the entries that have left the log.
    pub fn outdated_sources(&self, logged: &[LogEntry]) -> Option<BTreeSet<String>> {
        let has_all = logged.iter().all(|entry| self.entries.binary_search(entry).is_ok());
        let gone = self.entries.iter().filter(|entry| logged.binary_search(entry).is_err());
        has_all.then(|| gone.map(|entry| entry.source.clone()).collect())
    }

    /// Returns the snapshot, still without owners and versions, and the columns that go with it.
    pub fn into_snapshot(self, options: &Options) -> Result<(Snapshot, SavedColumns)> {
        let position = self.position();
        let Self { mut store, sources_with_rules, defined, synthesis, columns, .. } = self;
        let mut program = built_in_program(options.inference, &mut store.terms)?;
        restore_rules(&mut store, &mut program)?;
        let compound_budget = options.compound_budget;
        let mut snapshot = Snapshot { store, program, defined, compound_budget, position, ..Snapshot::default() };
        sources_with_rules.iter().try_for_each(|source| snapshot.compile_rules_of(source))?;
        snapshot.synthesis = synthesis.with_rules(snapshot.program.hosted()).into();
        Ok((snapshot, columns))
    }
}
