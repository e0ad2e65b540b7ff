//! How a source differs from what it was: in triples, and in nodes.

use std::collections::{BTreeMap, BTreeSet};

use super::knowledge::Knowledge;
use super::status;
use crate::api::{ChangedNode, SourceChange};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Schema, key_of};
use crate::knowledge::store::{Index, Store, Triple};

pub fn source_change(base: &Knowledge, next: &Knowledge, name: &str) -> SourceChange {
    let [old, new] = [&base.store, &next.store];
    let [before, after] =
        [old, new].map(|store| store.sources.graphs_of(name).map(|graph| graph.name).collect::<BTreeSet<_>>());
    let (mut change, mut edited) =
        (SourceChange { source: status::source(next, name), ..SourceChange::default() }, Vec::new());
    for graph in before.union(&after) {
        match [old, new].map(|store| store.sources.graph(name, *graph).map(|graph| &graph.triples)) {
            [Some(was), Some(is)] => {
                let difference = was.diff(is);
                (change.added, change.removed) =
                    (change.added + difference.added.len(), change.removed + difference.removed.len());
                edited.extend(difference.iter());
            }
            [was, is] => {
                (change.added, change.removed) =
                    (change.added + is.map_or(0, Index::len), change.removed + was.map_or(0, Index::len))
            }
        }
    }
    change.changed =
        change.added + change.removed > 0 || before != after || old.sources.info(name) != new.sources.info(name);

    let [had, has] = [old, new].map(|store| status::described(store, gm::NODE, &[name]));
    let only = |store: &Store, these: &BTreeSet<TermId>, those| {
        these.difference(those).map(|id| key_of(store, *id).to_string()).collect()
    };
    (change.nodes_added, change.nodes_removed) = (only(new, &has, &had), only(old, &had, &has));
    let mut touched = BTreeMap::<TermId, BTreeSet<TermId>>::new();
    for [subject, predicate, _] in edited {
        // A change to a part is a change to its owner, under the role that links them.
        let is_kept = |node: &TermId| has.contains(node) && had.contains(node);
        let owners = || {
            new.facts
                .matching([None, None, Some(subject)])
                .map(|[owner, role, _]| (owner, role))
                .find(|(owner, _)| is_kept(owner))
        };
        let place = if has.contains(&subject) || had.contains(&subject) {
            Some((subject, predicate)).filter(|_| is_kept(&subject))
        } else {
            owners()
        };
        place.into_iter().for_each(|(node, property)| _ = touched.entry(node).or_default().insert(property));
    }
    let (schema, mut names) = (Schema::of(new), BTreeMap::new());
    for (node, properties) in touched {
        let properties =
            properties.into_iter().map(|id| names.entry(id).or_insert_with(|| schema.property_term(id).name).clone());
        change
            .nodes_changed
            .push(ChangedNode { node: key_of(new, node).to_string(), properties: properties.collect() });
    }
    change
}

/// Past this many changed facts it is cheaper to look at every node than to find those that changed.
const MAX_FACTS: usize = 20_000;
/// Links from a fact's subject up to its node, as from a GPU to a host to a node.
const DEPTH: usize = 3;

/// `None` if there are too many, or if the two do not number their terms alike.
fn changed_facts(earlier: &Store, latest: &Store) -> Option<Vec<Triple>> {
    let change = (earlier.epoch() == latest.epoch()).then(|| earlier.facts.diff(&latest.facts))?;
    (change.added.len() + change.removed.len() <= MAX_FACTS).then(|| change.iter().collect())
}

/// The nodes that differ, if all that differs is values of their own, such as their load.
pub fn nodes_with_new_values(earlier: &Store, latest: &Store) -> Option<BTreeSet<TermId>> {
    let is_node = |id: TermId| {
        let mut roles = latest.facts.subjects(rdf::TYPE, gm::PART_PROPERTY);
        latest.is_a(id, gm::NODE) && roles.all(|role| latest.facts.subjects(role, id).all(|owner| owner == id))
    };
    // A node's key decides whether it shares a device with another.
    let is_value = |property, value: TermId| ![gm::NAME, gm::SITE].contains(&property) && value.is_literal();
    changed_facts(earlier, latest)?
        .into_iter()
        .map(|[node, property, value]| (is_value(property, value) && is_node(node)).then_some(node))
        .collect()
}

/// The nodes of which, or of whose parts, something has changed, each as it was and as it is; `None` if that could be any.
pub fn changed_nodes(earlier: &Store, latest: &Store) -> Option<BTreeMap<NodeKey, [Option<TermId>; 2]>> {
    let mut subjects: BTreeSet<_> = changed_facts(earlier, latest)?.into_iter().map(|[it, ..]| it).collect();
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
