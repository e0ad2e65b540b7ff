//! The facts that a verdict on one node rests on.

use super::judge::Judge;
use super::loosen::ALL_FLEXIBLE;
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Condition, model_facts};
use crate::knowledge::store::Triple;

/// The most values or parts that are cited for one clause.
const MAX_CITED: usize = 3;
/// The most links that are cited. Eight cards that are all joined to each other have this many.
const MAX_CITED_LINKS: usize = 28;

impl Judge<'_> {
    /// Returns the facts by which the individual meets the condition, or else the facts that it has instead.
    pub fn evidence(&self, id: TermId, condition: &Condition) -> Vec<Triple> {
        let facts = &self.store.facts;
        let mut evidence: Vec<_> = match condition {
            Condition::Is(class, _) | Condition::Member(class) if self.store.is_a(id, class.id) => {
                vec![[id, rdf::TYPE, class.id]]
            }
            Condition::Member(_) => Vec::new(),
            Condition::Measure(comparison) => comparison.measure.facts(self.store, id),
            Condition::Is(class, _) => {
                let held: Vec<_> = facts.objects(id, rdf::TYPE).collect();
                self.classes.related(class.id, &held).into_iter().map(|class| [id, rdf::TYPE, class]).collect()
            }
            Condition::Compare(comparison) => {
                let own = facts.matching([Some(id), Some(comparison.property.id), None]).take(MAX_CITED);
                let of_model = model_facts(self.store, id, comparison.property.id);
                let membership = of_model.first().map(|[model, ..]| [id, rdf::TYPE, *model]);
                own.chain(membership).chain(of_model.into_iter().take(MAX_CITED)).collect()
            }
            Condition::Compatible(compatibility) => self.evidence_of_compatibility(id, compatibility),
            Condition::Has(part) => {
                let verdict = |one| self.all(&part.conditions, &self.profile(one, &part.conditions), ALL_FLEXIBLE);
                let mut parts: Vec<_> =
                    self.store.parts(id, part.role.term.id).map(|one| (verdict(one), one)).collect();
                parts.sort_by(|a, b| a.0.compare(&b.0));
                // Parts with equal verdicts would repeat the same explanation, so only one of them is cited.
                parts.dedup_by_key(|(verdict, _)| *verdict);
                let one_suffices = part.count == 1 && parts.first().is_some_and(|it| it.0.is_exact());
                let cited = parts.iter().take(if one_suffices { 1 } else { MAX_CITED });
                let about = |one| {
                    std::iter::once([id, part.role.term.id, one])
                        .chain(part.conditions.iter().flat_map(move |it| self.evidence(one, it)))
                };
                let linked = self.store.parts(id, part.role.term.id).filter(|_| part.needs_links());
                let links = linked.flat_map(|one| facts.matching([Some(one), Some(gm::LINKED_TO), None]));
                let links = links.filter(|link| link[0] < link[2]).take(MAX_CITED_LINKS);
                cited.flat_map(|(_, one)| about(*one)).chain(links).collect()
            }
            Condition::Not(inner) => self.evidence(id, inner),
            Condition::Any(inner) if let Some(met) = inner.iter().find(|it| self.individual(id, [*it]).is_exact()) => {
                self.evidence(id, met)
            }
            Condition::All(inner) | Condition::Any(inner) => {
                inner.iter().flat_map(|it| self.evidence(id, it)).collect()
            }
        };
        let mut seen = rustc_hash::FxHashSet::default();
        evidence.retain(|fact| seen.insert(*fact));
        evidence
    }
}
