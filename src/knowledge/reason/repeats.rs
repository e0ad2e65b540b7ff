//! Finds the anonymous restrictions that an ontology writes out many times.
//!
//! OWL's mapping to RDF gives each mention of `p some C` a blank node of its own. The rules would put each of those
//! under each other one, and every class under all of them, which is most of the closure of a large ontology. So all
//! copies but one are given a `gm:repeats` link to that one, and `owl.rules` compares only that one with others.

use rustc_hash::FxHashMap;

use super::rule_set::RuleSet;
use super::trigger::Trigger;
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl};
use crate::knowledge::store::{Sources, Store};

/// A restriction with no more copies than this is left to the rules as OWL 2 RL has them.
const MAX_COPIES_COMPARED: usize = 4;

/// Brings `store.sources.repeats` up to date. It must be right for `earlier`.
pub fn update(earlier: &Store, store: &mut Store, rules: &RuleSet) {
    if !rules.is_schema(Trigger::Property(gm::REPEATS)) {
        return;
    }
    let changed = earlier.sources.changed_in(&store.sources);
    let changed = changed.filter(|fact| [owl::ON_PROPERTY, owl::SOME_VALUES_FROM].contains(&fact[1]));
    let mut restrictions = Vec::from_iter(changed.map(|[restriction, ..]| restriction));
    if restrictions.is_empty() {
        return;
    }
    restrictions.extend(earlier.facts.matching([None, Some(owl::SOME_VALUES_FROM), None]).map(|fact| fact[0]));
    restrictions.sort_unstable();
    restrictions.dedup();

    let mut copies = FxHashMap::<_, Vec<_>>::default();
    for restriction in restrictions.into_iter().filter(|id| id.is_blank()) {
        if let Some(meaning) = property_and_class(&store.sources, restriction) {
            copies.entry(meaning).or_default().push(restriction);
        }
    }
    let mut repeats = Vec::new();
    for mut copies in copies.into_values().filter(|copies| copies.len() > MAX_COPIES_COMPARED) {
        // Labels, unlike ids, are the same in every process.
        copies.sort_by_key(|copy| store.terms.text(*copy));
        repeats.extend(copies[1..].iter().map(|copy| [*copy, gm::REPEATS, copies[0]]));
    }
    store.sources.repeats = repeats.into();
}

/// Returns what a restriction restricts to what, if its sources give it just one of each.
fn property_and_class(sources: &Sources, restriction: TermId) -> Option<[TermId; 2]> {
    let only = |property| {
        let mut values = sources.objects(restriction, property);
        values.next().filter(|_| values.next().is_none())
    };
    Some([only(owl::ON_PROPERTY)?, only(owl::SOME_VALUES_FROM)?])
}
