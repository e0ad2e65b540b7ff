//! Which nodes differ between two snapshots, so that work on the others can be kept.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{is_about_models, key_of};
use crate::knowledge::store::{Store, Triple};

/// Past this many changed facts it is cheaper to look at every node than to find those that changed.
const MAX_FACTS: usize = 20_000;
/// How many links are followed from a changed fact's subject up to its node, as from a GPU to a host to a node.
const DEPTH: usize = 3;

/// Returns the facts that were added or removed. Returns `None` if there are too many, if a class is defined anew, or
/// if the two stores number their terms differently.
fn changed_facts(earlier: &Store, latest: &Store) -> Option<Vec<Triple>> {
    let change =
        (earlier.epoch() == latest.epoch()).then(|| earlier.facts.few_changed_in(&latest.facts, MAX_FACTS))??;
    // A new definition, or a new fact about a model or a build, can change what a node meets while its own facts stay the
    // same.
    let is_about_models = |fact| is_about_models(earlier, fact) || is_about_models(latest, fact);
    let is_redefined = change.iter().any(|fact| fact[1] == gm::DEFINED_AS || is_about_models(*fact));
    (!is_redefined).then_some(change)
}

/// Returns the nodes that differ, provided that nothing has changed but nodes' own literal values, such as their load,
/// and the live values of their devices. Returns `None` if anything else has changed.
pub fn nodes_with_new_values(earlier: &Store, latest: &Store) -> Option<BTreeSet<TermId>> {
    let owners = |part: TermId| {
        let roles = latest.facts.subjects(rdf::TYPE, gm::PART_PROPERTY);
        roles.flat_map(move |role| latest.facts.subjects(role, part)).filter(move |owner| *owner != part)
    };
    let is_node = |id: TermId| latest.is_a(id, gm::NODE) && owners(id).next().is_none();
    let mut nodes = BTreeSet::new();
    for [subject, property, value] in changed_facts(earlier, latest)? {
        // A name or a site does not count as a mere value. Together they identify a node, and so decide whether two
        // nodes that list one device are different nodes.
        if [gm::NAME, gm::SITE].contains(&property) || !value.is_literal() {
            return None;
        }
        if is_node(subject) {
            nodes.insert(subject);
        } else if latest.is_a(property, gm::LIVE_PROPERTY) && owners(subject).all(is_node) {
            nodes.extend(owners(subject));
        } else {
            return None;
        }
    }
    Some(nodes)
}

/// Returns the nodes that have changed, or whose parts have, each with its id in `earlier` and in `latest`. Returns
/// `None` if any node may have changed.
pub fn changed_nodes(earlier: &Store, latest: &Store) -> Option<BTreeMap<NodeKey, [Option<TermId>; 2]>> {
    let mut subjects: BTreeSet<_> = changed_facts(earlier, latest)?.into_iter().map(|[subject, ..]| subject).collect();
    let mut nodes = BTreeMap::<_, [_; 2]>::new();
    for _ in 0..=DEPTH {
        let mut owners = BTreeSet::new();
        for (side, store) in [earlier, latest].into_iter().enumerate() {
            for &subject in &subjects {
                if store.is_a(subject, gm::NODE) {
                    let node = store.representative(subject);
                    nodes.entry(key_of(store, node)).or_default()[side] = Some(node);
                } else {
                    let roles = store.facts.subjects(rdf::TYPE, gm::PART_PROPERTY);
                    owners.extend(roles.flat_map(|role| store.facts.subjects(role, subject)));
                }
            }
        }
        subjects = owners;
    }
    Some(nodes)
}
