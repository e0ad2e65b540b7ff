//! Finds disagreements between inventories that describe the same machine.

use std::collections::BTreeMap;

use super::Review;
use crate::base::diagnostic::{Code, Error, counted};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::names::Recogniser;
use crate::knowledge::catalog::{ValueKind, key_of};
use crate::knowledge::store::{Datum, SourceKind, Triple};

impl Review<'_> {
    /// Reports where this source overrides another or is overridden, once for each property and pair of sources.
    pub(super) fn conflicts(&mut self) {
        let sources = &self.store.sources;
        let is_inventory = |name| sources.info(name).is_some_and(|info| matches!(info.kind, SourceKind::Import(_)));
        let overridden: Vec<_> = sources.overridden().filter(|(loser, _)| is_inventory(loser)).collect();
        // For each property, winning source and losing source: the subjects, and one overridden fact as an example.
        let mut disputes = BTreeMap::<_, (Vec<TermId>, Triple)>::new();
        for &(loser, fact) in &overridden {
            let winners = sources.overriding(fact).flat_map(|other| sources.graphs_asserting(other));
            let winner = winners.map(|graph| &*graph.source).find(|winner| *winner != loser);
            if let Some(winner) =
                winner.filter(|winner| [*winner, loser].contains(&self.source) && self.is_a_real_difference(fact))
            {
                let (subjects, _) = disputes.entry((fact[1], winner, loser)).or_insert((Vec::new(), fact));
                subjects.push(fact[0]);
            }
        }
        self.report(disputes.into_iter().collect(), |review, ((property, winner, loser), (mut subjects, fact))| {
            subjects.dedup();
            let lost = overridden.iter().filter(|(source, other)| *source == loser && other[..2] == fact[..2]);
            let stated = sources.graphs_of(loser).flat_map(|graph| graph.triples.objects(fact[0], property));
            let shared = stated.filter(|value| !value.is_literal() && sources.asserts([fact[0], property, *value]));
            let theirs = lost.map(|(_, other)| other[2]).chain(shared).collect();
            let winning: Vec<_> = sources.overriding(fact).collect();
            let comparable =
                winning.iter().filter(|other| other[1] == property || winning.iter().all(|it| it[1] != property));
            let mut ours: Vec<_> = comparable.map(|other| other[2]).collect();
            ours.dedup();
            let [ours, theirs] = [ours, theirs].map(|values| review.in_words(property, values));
            let name =
                if property == rdf::TYPE { "class".to_owned() } else { review.schema.property_term(property).name };
            let others = if subjects.len() > 1 {
                format!(" (and so for {})", counted(subjects.len() - 1, "other"))
            } else {
                String::new()
            };
            Error::new(
                Code::Conflict,
                format!(
                    "{}: {name} is {ours} in {winner}, which overrides {theirs} in {loser}{others}",
                    review.place(fact[0])
                ),
            )
        });
    }

    /// Whether an overridden fact really differs from the facts that won. A more general class is no real difference,
    /// and neither is another spelling of the same model or number.
    fn is_a_real_difference(&self, [subject, property, value]: Triple) -> bool {
        let store = self.store;
        let number = store.terms.literal(value).and_then(|literal| Datum::of(literal).number());
        let mut recognisers = store
            .facts
            .matching([None, None, Some(subject)])
            .filter_map(|[_, role, _]| Recogniser::for_role(store, role));
        let is_held = |class: &TermId| store.is_a(subject, *class);
        match property {
            rdf::TYPE => !is_held(&value),
            gm::MODEL | gm::MICROARCHITECTURE => {
                let named = recognisers.next().map(|it| it.recognise(store.terms.text(value), &[])).unwrap_or_default();
                !named.is_exact || !named.classes.iter().all(is_held)
            }
            _ => number.is_none() || number != store.number_of(subject, property),
        }
    }

    fn in_words(&self, property: TermId, values: Vec<TermId>) -> String {
        let word = |value: &TermId| self.schema.value_in_words(property, *value);
        match self.schema.value_kind(property) {
            ValueKind::Part => counted(values.len(), "part"),
            _ => values.iter().map(word).collect::<Vec<_>>().join(" and "),
        }
    }

    /// Names a subject for a message: a node by its key, and a part by its node's key and its own local name.
    fn place(&self, subject: TermId) -> String {
        let store = self.store;
        let mut owners = store.facts.matching([None, None, Some(subject)]).map(|[owner, ..]| owner);
        match owners.find(|owner| store.is_a(*owner, gm::NODE)).filter(|_| !store.is_a(subject, gm::NODE)) {
            Some(node) => format!("{} {}", key_of(store, node), store.plain_text(subject)),
            None => key_of(store, subject).to_string(),
        }
    }
}
