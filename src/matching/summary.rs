//! Summarises a node or an activity for a list of matches.

use serde_json::Value;

use super::memo::Memo;
use crate::api::Summary;
use crate::base::values::{Dimension, TermId, is_up};
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::catalog::{Goal, Schema, Subject, ValueKind};
use crate::knowledge::store::{Datum, Store};

pub fn of(schema: &Schema<'_>, id: TermId, goal: &Goal) -> Summary {
    Summary { selected: selected(schema, id, goal), ..main_facts(schema, id, goal.subject) }
}

/// Does the work of [`of`], but reads the main facts only if the memo lacks them.
pub(super) fn remembered(memo: &Memo, schema: &Schema<'_>, id: TermId, goal: &Goal) -> Summary {
    let main_facts = memo.summary(goal.subject, id, || main_facts(schema, id, goal.subject));
    Summary { selected: selected(schema, id, goal), ..main_facts }
}

/// Puts into words the values of the properties that the goal selects.
fn selected<T: FromIterator<(String, String)>>(schema: &Schema<'_>, id: TermId, goal: &Goal) -> T {
    goal.select.iter().map(|property| (property.name.clone(), values_in_words(schema, id, property.id))).collect()
}

fn main_facts(schema: &Schema<'_>, id: TermId, subject: Subject) -> Summary {
    let store = schema.store;
    let roles: &[_] = match subject {
        Subject::Node => &[("cpu", gm::HAS_PROCESSOR), ("gpu", gm::HAS_GPU), ("os", gm::HAS_OPERATING_SYSTEM)],
        Subject::Activity => &[("input", gm::INPUT), ("output", gm::OUTPUT)],
    };
    let parts = roles.iter().map(|(name, role)| ((*name).to_owned(), parts_in_words(schema, id, *role)));
    Summary {
        cpus: store.number_of(id, gm::TOTAL_CPUS),
        memory: store.number_of(id, gm::MEMORY),
        state: state_of(store, id).map(str::to_owned),
        observed: store.text_of(id, gm::OBSERVED).and_then(|time| time.parse().ok()),
        parts: parts.filter(|(_, words)| !words.is_empty()).collect(),
        ..Summary::default()
    }
}

/// Returns the node's state. If it has several, one that keeps it from being booked wins.
pub fn state_of(store: &Store, id: TermId) -> Option<&str> {
    store.facts.objects(id, gm::STATE).map(|state| store.plain_text(state)).min_by_key(|state| (is_up(state), *state))
}

/// Returns an individual's values of a property as JSON.
pub fn values(store: &Store, id: TermId, property: TermId) -> Vec<Value> {
    let value = |value: TermId| match store.terms.literal(value).map(Datum::of) {
        Some(Datum::Integer(number)) if let Ok(number) = i64::try_from(number) => number.into(),
        Some(Datum::Boolean(truth)) => truth.into(),
        datum => datum.and_then(Datum::number).map_or_else(|| store.terms.text(value).into(), Value::from),
    };
    store.facts.objects(id, property).map(value).collect()
}

fn values_in_words(schema: &Schema<'_>, id: TermId, property: TermId) -> String {
    let store = schema.store;
    let word = |value| schema.value_in_words(property, value);
    match schema.value_kind(property) {
        ValueKind::Part => parts_in_words(schema, id, property),
        _ => store.facts.objects(id, property).map(word).collect::<Vec<_>>().join(", "),
    }
}

/// Describes an individual's parts in one role, counting those that are alike: `4 × A100 40GiB, T4 16GiB`.
fn parts_in_words(schema: &Schema<'_>, id: TermId, role: TermId) -> String {
    let store = schema.store;
    let mut kinds: Vec<(Vec<TermId>, usize, TermId)> = Vec::new();
    for part in store.parts(id, role) {
        let telling = [rdf::TYPE, gm::VERSION, gm::MEMORY, gm::MODEL]
            .into_iter()
            .flat_map(|it| store.facts.objects(part, it))
            .collect();
        match kinds.iter_mut().find(|(known, ..)| *known == telling) {
            Some((_, count, _)) => *count += 1,
            None => kinds.push((telling, 1, part)),
        }
    }
    let words = kinds.into_iter().map(|(_, count, part)| {
        let taxonomy = schema.taxonomy();
        let classes = store.facts.objects(part, rdf::TYPE).filter(|class| class.is_iri() && *class != owl::THING);
        let classes = classes.filter(|class| !taxonomy.is_defined(*class));
        let class = classes.max_by_key(|class| (taxonomy.ancestors(*class).count(), std::cmp::Reverse(*class)));
        let is_vague = role == gm::HAS_GPU && class.is_none_or(|class| taxonomy.descendants(class).nth(1).is_some());
        let name = store.text_of(part, gm::MODEL).filter(|_| is_vague).or(class.map(|class| store.plain_text(class)));
        let details = [
            store.text_of(part, gm::VERSION).map(str::to_owned),
            store.number_of(part, gm::MEMORY).map(|it| Dimension::Size.rounded(it)),
        ];
        let words = [(count > 1).then(|| format!("{count} ×")), name.map(str::to_owned)].into_iter().chain(details);
        words.flatten().collect::<Vec<_>>().join(" ")
    });
    words.collect::<Vec<_>>().join(", ")
}
