//! Keeps track of which machine is which through every change to the sources.
//!
//! What is decided here is stored, in the source of identities, as a part of the change that brought it about. So
//! opening a database never joins or renames anything.

mod evidence;
mod joins;
mod notes;
mod successors;

use std::collections::BTreeSet;

pub use evidence::uuids_of;
use joins::Joining;
use successors::Change;

use crate::base::diagnostic::Result;
use crate::base::parallel;
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::store::{Action, Edit, IDENTITIES_SOURCE, Store};
use crate::snapshot::Snapshot;

/// A snapshot in which the identities of nodes are up to date.
pub struct Identities {
    pub snapshot: Snapshot,
    /// The edits that have brought them up to date.
    pub edits: Vec<Edit>,
    /// The key of each node that a namesake with no site has been joined to.
    pub joined: Vec<NodeKey>,
    /// The old and the new key of each node that has got another.
    pub renamed: BTreeSet<(NodeKey, NodeKey)>,
}

impl Identities {
    /// Works out what `edits`, which have turned `base` into `next`, mean for the identities of nodes.
    pub fn after(base: &Snapshot, next: &Snapshot, edits: &[Edit]) -> Result<Self> {
        let before = &base.store;
        let touched = &touched_nodes(before, &next.store, edits);
        let mut identities = Self::of(next);
        identities.apply(Change { before, after: &next.store, touched }.reused_keys())?;
        let (edit, renamed) = Change { before, after: &identities.snapshot.store, touched }.lost_keys();
        identities.renamed = renamed;
        identities.apply(edit)?;
        let after = &identities.snapshot.store.clone();
        let names = parallel::flat_map(touched, |nodes| {
            let names = [before, after].map(|store| nodes.iter().filter_map(|id| store.text_of(*id, gm::NAME)));
            names.into_iter().flatten().filter(|name| joins::may_be_shared(after, name)).collect()
        });
        identities.review_joins(&names.into_iter().collect(), touched, Joining::Allowed)?;
        Ok(identities)
    }

    /// Reports every node with no site that has a namesake, and joins none.
    pub fn reported(snapshot: &Snapshot) -> Result<Self> {
        let store = &snapshot.store;
        let names = store.facts.subjects(rdf::TYPE, gm::NODE).filter_map(|node| store.text_of(node, gm::NAME));
        let mut identities = Self::of(snapshot);
        identities.review_joins(
            &names.filter(|name| joins::may_be_shared(store, name)).collect(),
            &[],
            Joining::ReportOnly,
        )?;
        Ok(identities)
    }

    /// Takes the identities to be up to date in the snapshot.
    pub fn of(snapshot: &Snapshot) -> Self {
        Self { snapshot: snapshot.clone(), edits: Vec::new(), joined: Vec::new(), renamed: BTreeSet::new() }
    }

    fn review_joins(&mut self, names: &BTreeSet<&str>, touched: &[TermId], joining: Joining) -> Result<()> {
        let (edit, joined) = joins::review_joins(&self.snapshot, names, touched, joining);
        self.joined = joined;
        self.apply(edit)
    }

    pub fn apply(&mut self, edit: Option<Edit>) -> Result<()> {
        if let Some(edit) = edit {
            self.snapshot = self.snapshot.revised(std::slice::from_ref(&edit))?;
            self.edits.push(edit);
        }
        Ok(())
    }
}

/// Returns the individuals that are or were nodes, and whose keys, sources or cards may have changed.
fn touched_nodes(before: &Store, after: &Store, edits: &[Edit]) -> Vec<TermId> {
    let mut touched = before.sources.subjects_changed_in(&after.sources);
    for [subject, property, _] in before.facts.changed_under(&after.facts, &[gm::NAME, gm::SITE, gm::UUID]) {
        if property == gm::UUID {
            touched.extend([before, after].into_iter().flat_map(|it| it.facts.subjects(gm::HAS_GPU, subject)));
        } else {
            touched.push(subject);
        }
    }
    // Importing a source again, even unchanged, decides anew on the nodes that are reported as having a namesake.
    let noted = after.sources.graphs_of(IDENTITIES_SOURCE).next().map(|graph| &graph.triples);
    let replaced: Vec<_> =
        edits.iter().filter(|edit| matches!(edit.action, Action::Replace(..))).map(|it| &*it.source).collect();
    for [node, ..] in
        noted.iter().filter(|_| !replaced.is_empty()).flat_map(|it| it.matching([None, Some(gm::DISAGREEMENT), None]))
    {
        let namesakes = after.text_of(node, gm::NAME).into_iter().flat_map(|name| evidence::nodes_named(after, name));
        let mut graphs = namesakes.flat_map(|it| after.same_as(it)).flat_map(|it| after.sources.graphs_about(it));
        if graphs.any(|graph| replaced.contains(&&*graph.source)) {
            touched.push(node);
        }
    }
    touched.sort();
    touched.dedup();
    let is_noted = |id: TermId| noted.is_some_and(|triples| triples.any([Some(id), None, None]));
    parallel::filter(&touched, |id| before.is_a(id, gm::NODE) || after.is_a(id, gm::NODE) || is_noted(id))
}
