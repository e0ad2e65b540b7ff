//! Decides which statements are in force where several sources describe one thing.
//!
//! A source's graph always keeps what it said. What the reasoner sees follows from all graphs together: statements about
//! a node's former key count for the node, each source's cards are paired with those that really exist, and of values
//! that still disagree, the source with the highest precedence wins.

mod card_lists;
mod cards;
mod machine;
mod pairing;
mod precedence;

use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use card_lists::{Observer, observer_of};
use machine::Machine;
pub use machine::card_described_as;
use pairing::Models;

use crate::base::parallel;
use crate::base::values::TermId;
use crate::base::vocab::{owl, rdfs};
use crate::knowledge::catalog::{FormerKeys, NAMING_PROPERTIES};
use crate::knowledge::store::{Merge, SourceKind, Statement, Store};

/// Decides again what is in force about the `changed` subjects, and about the machines that they belong to. The store's
/// closure may be out of date; [`outdated`] tells afterwards where that mattered.
pub fn update(store: &mut Store, changed: Vec<TermId>) {
    if !has_inventories(store) && store.sources.merges.is_empty() {
        return;
    }
    let known = &store.clone();
    let models = Models::of(known);
    let affected = affected_by(known, changed);
    let mut subjects = Vec::new();
    let mut wanted = Vec::new();
    let mut merges = known.sources.merges.clone();
    let mut merged = FxHashSet::<TermId>::default();
    for subject in &affected {
        merges.remove(subject);
    }
    for &subject in &affected {
        if !merged.contains(&subject)
            && let Some(machine) = Machine::around(known, &models, subject)
        {
            let outcome = machine.merged(&mut store.terms);
            let overridden = outcome.overridden.iter().map(|it| (it.fact, it.graph.source.clone())).collect();
            let merge = Arc::new(Merge { subjects: outcome.subjects, overridden });
            merges.extend(merge.subjects.iter().map(|subject| (*subject, merge.clone())));
            merged.extend(&merge.subjects);
            subjects.extend(&merge.subjects);
            wanted.extend(outcome.in_force);
        }
    }
    for subject in affected.into_iter().filter(|subject| !merged.contains(subject) && is_contested(known, *subject)) {
        let statements: Vec<Statement<'_>> = known.sources.stated_about(subject).collect();
        subjects.push(subject);
        wanted.extend(precedence::decide(&known.sources, statements, &[]).0);
    }
    store.sources = known.sources.with_in_force(&subjects, &wanted);
    store.sources.merges = merges;
}

/// Returns the subjects that were merged on the strength of `earlier`'s closure, where that differs from `store`'s.
pub fn outdated(earlier: &Store, store: &Store) -> Vec<TermId> {
    let facts = &store.facts;
    let own_roles = card_lists::ROLES.into_iter().flat_map(|role| facts.subjects(rdfs::SUB_PROPERTY_OF, role));
    let own_roles = own_roles.filter(|role| !card_lists::ROLES.contains(role));
    let links = own_roles.chain([owl::SAME_AS]).flat_map(|property| facts.matching([None, Some(property), None]));
    let mut merged = store.sources.merges.keys().copied().chain(links.map(|link| link[0])).peekable();
    if merged.peek().is_none() || (!has_inventories(store) && store.sources.merges.is_empty()) {
        return Vec::new();
    }
    if earlier.facts.is_empty() {
        return merged.collect();
    }
    let change = earlier.facts.diff(facts);

    let mut outdated: Vec<_> = change.iter().filter(|fact| fact[1] == owl::SAME_AS).map(|fact| fact[0]).collect();
    if change.iter().any(|fact| fact[1] == rdfs::SUB_PROPERTY_OF || NAMING_PROPERTIES.contains(&fact[1])) {
        outdated.extend(merged);
    }
    outdated
}

/// Whether some source's statements can be overridden or renamed.
fn has_inventories(store: &Store) -> bool {
    let matters = |kind: &SourceKind| precedence::rank(kind).is_some() || *kind == SourceKind::Identities;
    store.sources.iter().any(|(_, info)| matters(&info.kind))
}

/// Returns, sorted, the changed subjects and all that are, or were, merged with one of them. A subject that has nothing
/// to be merged with may be left out.
fn affected_by(store: &Store, changed: Vec<TermId>) -> Vec<TermId> {
    let former_keys = FormerKeys::of(store);
    let sources = &store.sources;
    let is_described_once = |subject| {
        !sources.merges.contains_key(&subject)
            && !sources.has_overridden(subject)
            && sources.graphs_about(subject).nth(1).is_none()
            && store.same_as(subject).nth(1).is_none()
    };
    let has_former_keys = !former_keys.is_empty();
    let mut pending = parallel::filter(&changed, |subject| has_former_keys || !is_described_once(subject));
    let mut affected = FxHashSet::default();
    while let Some(subject) = pending.pop() {
        if affected.insert(subject) {
            let merge = store.sources.merges.get(&subject);
            pending.extend(merge.iter().flat_map(|it| &it.subjects).filter(|other| !affected.contains(*other)));
            pending.extend(former_keys.node_of(subject));
        }
    }
    let mut affected = Vec::from_iter(affected);
    affected.sort_unstable();
    affected
}

/// Whether precedence may have to change what is in force about a subject that is part of no merged machine.
fn is_contested(store: &Store, subject: TermId) -> bool {
    let sources = &store.sources;
    let is_inventory = |graph| precedence::rank(sources.kind_of(graph)).is_some();
    sources.merges.contains_key(&subject)
        || ((sources.graphs_about(subject).nth(1).is_some() || sources.has_overridden(subject))
            && sources.graphs_about(subject).any(is_inventory))
}
