//! Reports how a change to a source altered its triples and the nodes that it describes.

use std::collections::{BTreeMap, BTreeSet};

use super::status::{described, source};
use super::versions::loaded_version;
use crate::api::{ChangedNode, SourceChange};
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{FormerKeys, Schema, key_of};
use crate::knowledge::store::{Index, Store};
use crate::snapshot::Snapshot;

pub fn source_change(base: &Snapshot, next: &Snapshot, name: &str) -> SourceChange {
    let [old, new] = [&base.store, &next.store];
    let [before, after] =
        [old, new].map(|store| store.sources.graphs_of(name).map(|graph| graph.name).collect::<BTreeSet<_>>());
    let earlier_version = base.versions.get(name).map(|version| version.label.clone());
    let mut change = SourceChange { source: source(next, name), earlier_version, ..SourceChange::default() };
    let mut edited = Vec::new();
    for graph in before.union(&after) {
        match [old, new].map(|store| store.sources.graph(name, *graph).map(|graph| &graph.triples)) {
            [Some(was), Some(is)] => {
                let difference = was.diff(is);
                change.added += difference.added.len();
                change.removed += difference.removed.len();
                edited.extend(difference.iter());
            }
            [was, is] => {
                change.added += is.map_or(0, Index::len);
                change.removed += was.map_or(0, Index::len);
            }
        }
    }
    change.changed =
        change.added + change.removed > 0 || before != after || old.sources.info(name) != new.sources.info(name);
    match loaded_version(base, next, name) {
        Some(loaded) => change.changed |= base.versions.get(name).is_none_or(|earlier| earlier.label != loaded.label),
        // Any other change gets its version only when it is committed.
        None if change.changed => change.source.version = None,
        None => {}
    }

    let [had, has] = [old, new].map(|store| described(store, gm::NODE, &[name]));
    let only = |store: &Store, these: &BTreeSet<TermId>, those| {
        these.difference(those).map(|id| key_of(store, *id).to_string()).collect()
    };
    change.nodes_added = only(new, &has, &had);
    change.nodes_removed = only(old, &had, &has);
    let mut touched = BTreeMap::<TermId, BTreeSet<TermId>>::new();
    for [subject, predicate, _] in edited {
        let subject = FormerKeys::of(new).node_of(subject).unwrap_or(subject);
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
        if let Some((node, property)) = place {
            touched.entry(node).or_default().insert(property);
        }
    }
    let schema = Schema::of(new);
    let mut names = BTreeMap::new();
    for (node, properties) in touched {
        let properties =
            properties.into_iter().map(|id| names.entry(id).or_insert_with(|| schema.property_term(id).name).clone());
        change
            .nodes_changed
            .push(ChangedNode { node: key_of(new, node).to_string(), properties: properties.collect() });
    }
    change
}
