//! Lists all that is known of a node and its parts, with the sources that say so.

use std::collections::BTreeSet;

use crate::api::hardware::NodeFact;
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::catalog::{Schema, ValueKind, devices_and_sliced_cards};
use crate::knowledge::store::{Store, Triple};

/// The most facts that are listed.
const MAX_FACTS: usize = 5_000;

pub fn facts_about_node(store: &Store, node: TermId) -> Vec<NodeFact> {
    let schema = Schema::of(store);
    let devices = devices_and_sliced_cards(store, node);
    let mut subjects = vec![(node, None)];
    subjects.extend(devices.iter().map(|device| (device.id, Some(device.name.to_string()))));
    let is_role = |property: &TermId| schema.value_kind(*property) == ValueKind::Part;
    let stated = store.same_as(node).flat_map(|same| store.sources.about(same)).map(|[_, property, _]| property);
    let known = store.facts.matching([Some(node), None, None]).map(|[_, property, _]| property);
    // The roles that sources use come first, so that a part is not named after a wider role that follows from them.
    for role in stated.chain(known).filter(is_role) {
        let parts: Vec<_> = store.parts(node, role).filter(|part| subjects.iter().all(|(id, _)| id != part)).collect();
        let name = schema.property_term(role).name;
        let numbered = |at: usize| if parts.len() > 1 { format!("{name} {}", at + 1) } else { name.clone() };
        subjects.extend(parts.iter().enumerate().map(|(at, part)| (*part, Some(numbered(at)))));
    }
    let facts = subjects.into_iter().flat_map(|(subject, part)| facts_about(&schema, subject, part));
    facts.take(MAX_FACTS).collect()
}

/// The facts about a node or one part, in order of property. Of its derived classes, only the narrowest are listed.
fn facts_about(schema: &Schema<'_>, subject: TermId, part: Option<String>) -> Vec<NodeFact> {
    let store = schema.store;
    let names: Vec<_> = BTreeSet::from_iter(store.same_as(subject).chain([subject])).into_iter().collect();
    let sources_of = |[_, property, value]: Triple| {
        let graphs = names.iter().flat_map(|name| store.sources.graphs_asserting([*name, property, value]));
        Vec::from_iter(BTreeSet::from_iter(graphs.map(|graph| graph.source.to_string())))
    };
    let is_shown = |[_, property, value]: &Triple| {
        !value.is_blank()
            && ![owl::SAME_AS, gm::DISAGREEMENT].contains(property)
            && schema.value_kind(*property) != ValueKind::Part
    };
    let shown = |[_, property, value]: Triple, sources, overridden| {
        let (property, value) = match property {
            rdf::TYPE => ("class".to_owned(), schema.term(value).name),
            _ => (schema.property_term(property).name, schema.value_in_words(property, value)),
        };
        NodeFact { part: part.clone(), property, value, sources, overridden }
    };
    let taxonomy = schema.taxonomy();
    let narrowest = taxonomy.most_specific(store.facts.objects(subject, rdf::TYPE));
    let mut facts = Vec::new();
    for fact @ [_, property, value] in store.facts.matching([Some(subject), None, None]).filter(is_shown) {
        let sources = sources_of(fact);
        if property != rdf::TYPE || !sources.is_empty() || narrowest.contains(&value) || taxonomy.is_defined(value) {
            facts.push(shown(fact, sources, false));
        }
    }
    let lost_in_merge = store.sources.merges.get(&subject).into_iter().flat_map(|merge| merge.overridden.clone());
    let stated = store.sources.stated_about(subject).map(|it| (it.fact, it.graph.source.clone()));
    let is_lost = |(fact, _): &(Triple, _)| fact[0] == subject && is_shown(fact) && !store.facts.contains(*fact);
    // The statements of merged sources may be about other cards than those that have their names now.
    let unmerged = stated.filter(|_| !store.sources.merges.contains_key(&subject));
    for (fact, source) in BTreeSet::from_iter(lost_in_merge.chain(unmerged).filter(is_lost)) {
        facts.push(shown(fact, vec![source.to_string()], true));
    }
    facts.sort_by_cached_key(|fact| (fact.property != "class", fact.property.clone(), fact.overridden));
    facts
}
