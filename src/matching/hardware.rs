//! Lists the models and the sizes that a site has, so that a goal can be put together from them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::api::hardware::{CardModel, Hardware};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Bound, Schema, model_class, model_facts};
use crate::knowledge::store::{Datum, Store};

pub fn hardware(store: &Store) -> Hardware {
    let schema = Schema::of(store);
    let nodes: Vec<_> =
        store.facts.subjects(rdf::TYPE, gm::NODE).filter(|it| store.representative(*it) == *it).collect();
    let mut models = BTreeMap::<String, CardModel>::new();
    let mut card_memory = BTreeSet::new();
    // Working out a model takes long, and most cards are described alike.
    let mut known = FxHashMap::<Vec<TermId>, _>::default();
    for &node in &nodes {
        let mut on_node = BTreeMap::<_, usize>::new();
        for card in store.parts(node, gm::HAS_GPU) {
            let description =
                [rdf::TYPE, gm::MODEL, gm::MEMORY].into_iter().flat_map(|it| store.facts.objects(card, it));
            let model = known.entry(description.collect()).or_insert_with(|| {
                card_memory.extend(least_memory(store, card));
                name_and_clause(&schema, card)
            });
            if let Some(model) = model {
                *on_node.entry(model.clone()).or_default() += 1;
            }
        }
        for ((name, clause), count) in on_node {
            let model = models.entry(clause.clone()).or_insert(CardModel { name, clause, cards: 0, most_on_node: 0 });
            model.cards += count;
            model.most_on_node = model.most_on_node.max(count);
        }
    }
    let mut models: Vec<_> = models.into_values().collect();
    models.sort_by_key(|model| std::cmp::Reverse(model.cards));
    let amounts = |property| {
        let all = nodes.iter().filter_map(|node| store.number_of(*node, property)).map(|amount| amount as u64);
        Vec::from_iter(BTreeSet::from_iter(all))
    };
    let sites = BTreeSet::from_iter(nodes.iter().filter_map(|node| store.text_of(*node, gm::SITE)));
    Hardware {
        models,
        card_memory: card_memory.into_iter().collect(),
        cpus: amounts(gm::TOTAL_CPUS),
        memory: amounts(gm::MEMORY),
        sites: sites.into_iter().map(str::to_owned).collect(),
    }
}

/// The name of a card's model, and the clause that asks for such a card.
fn name_and_clause(schema: &Schema<'_>, card: TermId) -> Option<(String, String)> {
    if let Some(class) = model_class(schema.store, card) {
        let name = schema.term(class).name;
        return Some((name.clone(), format!("gpu: {name}")));
    }
    let written = schema.store.text_of(card, gm::MODEL)?;
    Some((written.to_owned(), format!("gpu {{ model = {} }}", Bound::Text(written.to_owned()))))
}

/// The memory that a card states, or else the least that its model comes with.
fn least_memory(store: &Store, card: TermId) -> Option<u64> {
    let sizes = model_facts(store, card, gm::MEMORY).into_iter();
    let of_model = sizes.filter_map(|[.., size]| Datum::of(store.terms.literal(size)?).number()).reduce(f64::min);
    store.number_of(card, gm::MEMORY).or(of_model).map(|bytes| bytes as u64)
}
