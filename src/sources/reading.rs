//! Says how an inventory was understood: its columns, its names of parts, and its first few nodes.

use std::collections::BTreeMap;

use super::status::described;
use crate::api::{ColumnReading, InventoryReading, ModelReading};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Goal, Recogniser, Schema, key_of};
use crate::knowledge::import::Inventory;
use crate::knowledge::store::Store;
use crate::matching::summary_of;

/// How many of the nodes are shown.
const MAX_NODES: usize = 20;
/// How many of the names of parts are shown.
const MAX_MODELS: usize = 500;

/// `store` has the inventory as the source of that name.
pub fn reading_of(store: &Store, source: &str, inventory: &Inventory) -> InventoryReading {
    let schema = Schema::of(store);
    let taxonomy = schema.taxonomy();
    let mut nodes: Vec<_> = described(store, gm::NODE, &[source]).into_iter().collect();
    nodes.sort_by_cached_key(|node| key_of(store, *node).natural_order());

    let mut models = BTreeMap::new();
    for [role, ..] in store.facts.matching([None, Some(gm::NAMES), None]) {
        let Some(recogniser) = Recogniser::for_role(store, role) else { continue };
        for part in nodes.iter().flat_map(|node| store.parts(*node, role)) {
            let naming = recogniser.also_named_by.into_iter().chain([recogniser.named_by]);
            let mut names =
                naming.flat_map(|property| store.facts.objects(part, property).map(move |it| [part, property, it]));
            let is_own = |fact: &_| store.sources.graphs_asserting(*fact).any(|graph| *graph.source == *source);
            let Some([.., name]) = names.find(is_own) else { continue };
            let new = || {
                let classes = store.facts.objects(part, rdf::TYPE).filter(|class| !taxonomy.is_defined(*class));
                ModelReading {
                    part: schema.property_term(role).name,
                    written: store.terms.text(name).to_owned(),
                    classes: taxonomy.most_specific(classes).into_iter().map(|it| schema.term(it).name).collect(),
                    count: 0,
                }
            };
            models.entry((role != gm::HAS_GPU, role, name)).or_insert_with(new).count += 1;
        }
    }
    let column =
        |(heading, meaning): &(String, String)| ColumnReading { heading: heading.clone(), meaning: meaning.clone() };
    let summary = |node: &_| (key_of(store, *node).to_string(), summary_of(&schema, *node, &Goal::default()));
    InventoryReading {
        columns: inventory.columns.iter().map(column).collect(),
        models: models.into_values().take(MAX_MODELS).collect(),
        nodes: nodes.iter().take(MAX_NODES).map(summary).collect(),
    }
}
