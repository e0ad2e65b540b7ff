//! Finds misspelt terms, and values of the wrong kind.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Review;
use crate::base::diagnostic::Code;
use crate::base::values::TermId;
use crate::base::vocab::{GM, gm, local_name};
use crate::knowledge::catalog::{Reading, Scalar, ValueKind, resolve_goal};
use crate::knowledge::reason::Program;
use crate::knowledge::store::{BUILT_IN, Datum};

impl Review<'_> {
    /// Reports the terms in our namespace that the foundation ontology does not have.
    pub(super) fn unknown_terms(&mut self, program: &Program) {
        let store = self.store;
        let is_ours =
            |id: &TermId| id.is_iri() && store.terms.text(*id).strip_prefix(GM).is_some_and(|rest| !rest.contains(':'));
        let built_in = store.sources.graphs().filter(|graph| graph.source.starts_with(BUILT_IN));
        let known: BTreeSet<_> = built_in.flat_map(|graph| graph.triples.iter().map(|fact| fact[0])).collect();
        let mut seen = fixedbitset::FixedBitSet::new();
        let is_first = |id: &TermId| {
            seen.grow(id.slot() + 1);
            !seen.put(id.slot())
        };
        let used = self.statements().flatten().chain(program.constants_in(self.source)).filter(is_first);
        // A source may declare a term of its own in our namespace. That is unwise, but it is not a misspelling.
        let is_declared = |id: &TermId| {
            use crate::base::vocab::{rdf, rdfs};
            [rdf::TYPE, rdfs::SUB_CLASS_OF, rdfs::SUB_PROPERTY_OF]
                .iter()
                .any(|p| store.sources.objects(*id, *p).next().is_some())
        };
        let unknown =
            used.filter(|id| !known.is_empty() && is_ours(id) && !known.contains(id) && !is_declared(id)).collect();
        self.report(unknown, |review, id| {
            let local = store.plain_text(id);
            let finding = review.finding(Code::UnknownName, format!("gm:{local} is not in the foundation ontology"));
            match known.iter().find(|known| store.text_of(**known, gm::SHORT_NAME) == Some(local)) {
                Some(meant) => {
                    finding.with_help(format!("`{local}` is only the short name of {}", review.show(*meant)))
                }
                None => finding.suggesting(
                    local,
                    known.iter().filter(|id| is_ours(id)).map(|id| local_name(store.terms.text(*id))),
                ),
            }
        });
    }

    /// Reports literals that their datatype does not allow, and values that goals cannot compare.
    pub(super) fn wrong_values(&mut self) {
        let store = self.store;
        let mut kinds = FxHashMap::default();
        let faults = self.statements().filter_map(|fact @ [_, property, value]| {
            let is_unreadable = |reading| Scalar::read(store, value, reading) == Scalar::Unreadable;
            let literal = store.terms.literal(value);
            let fault = match *kinds.entry(property).or_insert_with(|| self.schema.value_kind(property)) {
                _ if literal.is_some_and(|it| matches!(Datum::of(it), Datum::IllFormed)) => {
                    "is not a valid value of its datatype"
                }
                ValueKind::Quantity(_) if is_unreadable(Reading::Number) => {
                    "is not a number, so goals take it as unknown"
                }
                ValueKind::Version if is_unreadable(Reading::Version) => {
                    "is not a version, so goals take it as unknown"
                }
                ValueKind::Part if literal.is_some() => "is a literal where an individual is expected",
                _ => return None,
            };
            Some((fact, fault))
        });
        self.report(faults.collect(), |review, ([subject, property, value], fault)| {
            let [subject, property, value] = [subject, property, value].map(|id| review.show(id));
            review.finding(Code::BadValue, format!("{value}, the {property} of {subject}, {fault}"))
        });
    }

    /// Reports the values of `gm:requires` that are not valid goals.
    pub(super) fn unreadable_requirements(&mut self) {
        let store = self.store;
        let goals: BTreeSet<_> = self.statements_with(gm::REQUIRES).map(|[.., goal]| store.terms.text(goal)).collect();
        let faults = goals.into_iter().filter_map(|goal| resolve_goal(store, "requires", goal).err());
        self.report(faults.collect(), |review, fault| fault.about(review.source));
    }
}
