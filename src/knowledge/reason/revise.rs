//! Updates a closure after its facts or rules change: delete and rederive (DRed), then semi-naive insertion. The facts
//! that negation sees are held fixed throughout, so everything here is monotone.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins::changed_lists;
use super::evaluation::{ClosureInputs, Evaluator, Task};
use super::join::{Driver, Join};
use super::proof;
use super::rule::{Premise, Rule};
use super::rule_set::{RuleSet, Side};
use super::slot::{Atom, Slot};
use super::specialised::Specialised;
use super::trigger::Trigger;
use super::view::View;
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::{OWL, RDF, RDFS, owl, rdf};
use crate::knowledge::store::{Difference, Index, Sources, Triple};

/// The join steps that may be spent on finding the consequences of each retracted fact. If they run out, the reasoner
/// first looks for other proofs of the retracted facts.
const STEPS_PER_RETRACTION: u64 = 256;

/// The rules of one set that another lacks.
fn rules_not_in<'a>(own: &'a RuleSet, other: &RuleSet) -> Vec<&'a Arc<Rule>> {
    if std::ptr::eq(own, other) {
        return Vec::new();
    }
    let others: FxHashSet<_> = other.rules.iter().map(Arc::as_ptr).collect();
    own.rules.iter().filter(|rule| !others.contains(&Arc::as_ptr(rule))).collect()
}

/// The changed facts that may alter the truth of a negated premise or of a call that reads lists. One value holds
/// either the changes that may make such premises false, or those that may make them true.
struct PremiseChanges {
    /// The changed facts that matter to `noValue`.
    negated: Index,
    /// The changed facts that matter to `unstated` and `noOtherValue`.
    asserted: Index,
    /// The changed lists, as the subjects of triples, which matter to built-ins that read lists.
    lists: Index,
    /// The links whose presence or whose targets have changed, which matter to aggregates.
    aggregated: Index,
}

/// Returns the facts under which an aggregate of one of the rules may now have another result. For an aggregate over
/// the parts of a subject, a change to a part is given as the link from the subject to that part.
fn changed_aggregates(rules: &[Arc<Rule>], change: &Difference, facts: &Index) -> Index {
    let mut found = Vec::new();
    let mut patterns: Vec<Vec<_>> = Vec::new();
    for premise in rules.iter().flat_map(|rule| &rule.body).filter(|premise| premise.is_aggregate()) {
        let properties: Vec<_> = premise.aggregated().iter().map(|atom| atom[1].constant()).collect();
        if !patterns.contains(&properties) {
            patterns.push(properties);
        }
    }
    for properties in patterns {
        let is_among = |property: &Option<TermId>, fact: Triple| property.is_none_or(|id| id == fact[1]);
        for fact in change.iter() {
            if is_among(&properties[0], fact) {
                found.push(fact);
            }
            if fact[1] == owl::SAME_AS || properties.get(1).is_some_and(|property| is_among(property, fact)) {
                found.extend(facts.matching([None, properties[0], Some(fact[0])]));
            }
        }
    }
    found.into()
}

/// The facts that a change took away or whose proofs it broke, even if they were then proved again. A fact that is
/// given from outside the rules may rest on those.
#[derive(Default)]
pub struct Doubts {
    pub facts: Vec<Triple>,
    /// Whether the closure was computed from scratch, so that any fact may be among them.
    pub is_everything: bool,
    /// Whether the closure must never be computed from scratch, however much of it is in doubt.
    pub(super) must_be_listed: bool,
}

impl PremiseChanges {
    /// Returns a task for each premise that these changes may flip, restricted to the changed facts.
    fn tasks<'a>(&'a self, rules: &'a RuleSet) -> Vec<Task<'a>> {
        let mut tasks = Vec::new();
        let all = [&self.negated, &self.asserted, &self.lists, &self.aggregated];
        for rule in rules.conditional.iter().filter(|_| all.iter().any(|changed| !changed.is_empty())) {
            let mut drive = |atom: Atom, triples: &'a Index| {
                if triples.any(atom.map(Slot::constant)) {
                    tasks.push((rule, Some(Driver { atom, triples, replaces: None, earlier: None })));
                }
            };
            for premise in &rule.body {
                match premise {
                    Premise::Holds(_) => {}
                    Premise::Absent(atom, equality) => drive(equality.lookup(*atom), &self.negated),
                    Premise::Unstated(atom, equality) | Premise::NoOther(atom, equality) => {
                        drive(equality.lookup(*atom), &self.asserted)
                    }
                    Premise::Call(builtin, arguments) => {
                        builtin.lists.iter().for_each(|at| drive([arguments[*at], Slot::Any, Slot::Any], &self.lists));
                        if builtin.is_aggregate {
                            drive([arguments[0], arguments[1], Slot::Any], &self.aggregated);
                        }
                    }
                }
            }
        }
        tasks
    }
}

/// One update of a closure, from the inputs `before` to the inputs `after`.
pub struct Revision<'a, 'w, 't> {
    pub before: ClosureInputs<'a>,
    pub after: ClosureInputs<'a>,
    pub evaluator: &'w mut Evaluator<'t>,
    pub doubts: &'w mut Doubts,
}

impl Revision<'_, '_, '_> {
    /// Turns `facts`, the closure of `before`, into that of `after`.
    pub fn apply(&mut self, facts: &mut Index) -> Result<()> {
        if facts.is_empty() {
            return self.recompute(facts);
        }
        let before = self.before;
        let after = self.after;
        let asserted = before.sources.diff_given(after.sources);
        let other_values = before.sources.other_values.diff(&after.sources.other_values);
        let negates = after.rules.negations > 0;
        let negated = if negates { before.negated.diff(after.negated) } else { Difference::default() };
        let aggregated = changed_aggregates(&after.rules.conditional, &negated, after.negated);

        // First find the facts that may have lost their support.
        let view = before.view(facts);
        let lost = PremiseChanges {
            negated: negated.added.into(),
            asserted: tested_by(before.rules, asserted.added.iter().chain(&other_values.added)),
            lists: changed_lists(view, self.evaluator.workspace.terms, &asserted),
            aggregated: aggregated.clone(),
        };
        let dropped_rules = rules_not_in(before.rules, after.rules).into_iter().map(|rule| (rule, None));
        let tasks = dropped_rules.chain(lost.tasks(before.rules));
        let mut suspects = self.evaluator.conclude(tasks, view, &Index::default())?;
        suspects.extend(&asserted.removed);
        let Some(overdeleted) = self.overdelete(suspects, facts, &asserted.added)? else {
            return self.recompute(facts);
        };

        // Then delete those facts, put back the ones that still follow, and derive what is new.
        facts.remove(overdeleted.iter().collect());
        self.evaluator.specialised.note_change(before.rules, &overdeleted);
        if !std::ptr::eq(before.rules, after.rules) {
            self.evaluator.specialised = Specialised::for_new_schema();
        }
        let (schema, data) = self.split_off_schema(&asserted.added);
        self.evaluator.saturate(after, facts, schema)?;
        let view = after.view(facts);
        let mut restored = self.rederive(&overdeleted, view);
        let gained = PremiseChanges {
            negated: negated.removed.into(),
            asserted: tested_by(after.rules, asserted.removed.iter().chain(&other_values.removed)),
            lists: changed_lists(view, self.evaluator.workspace.terms, &asserted),
            aggregated,
        };
        let new_rules = rules_not_in(after.rules, before.rules).into_iter().map(|rule| (rule, None));
        restored.extend(self.evaluator.conclude(new_rules.chain(gained.tasks(after.rules)), view, facts)?);
        self.evaluator.saturate(after, facts, restored)?;
        self.evaluator.saturate(after, facts, data)
    }

    /// Computes the closure of `after` from scratch.
    fn recompute(&mut self, facts: &mut Index) -> Result<()> {
        let after = self.after;
        self.doubts.is_everything = true;
        self.evaluator.specialised = Specialised::for_new_schema();
        *facts = Index::default();
        let (schema, data) = self.split_off_schema(&Sources::default().diff_given(after.sources).added);
        self.evaluator.saturate(after, facts, schema)?;
        // No fact triggers a rule that has no pattern.
        let has_pattern = |rule: &Rule| rule.body.iter().any(|premise| matches!(premise, Premise::Holds(_)));
        let axioms = after.rules.rules.iter().filter(|rule| !has_pattern(rule)).map(|rule| (rule, None));
        let axioms = self.evaluator.conclude(axioms, after.view(facts), facts)?;
        self.evaluator.saturate(after, facts, axioms)?;
        self.evaluator.saturate(after, facts, data)
    }

    /// Splits new facts into those of the schema and the others, which are added only once the schema is closed. Rules
    /// are then specialised once, and the many rounds that a schema takes do not each go over the data.
    fn split_off_schema(&self, added: &[Triple]) -> (Vec<Triple>, Vec<Triple>) {
        let rules = self.after.rules;
        let terms = &*self.evaluator.workspace.terms;
        let mut known = FxHashMap::default();
        added.iter().partition(|&&[_, property, object]| {
            let (term, trigger) = match property {
                rdf::TYPE => (object, Trigger::Class(object)),
                _ => (property, Trigger::Property(property)),
            };
            *known.entry(trigger).or_insert_with(|| {
                let is_standard = [RDF, RDFS, OWL].iter().any(|namespace| terms.text(term).starts_with(namespace));
                is_standard || rules.is_schema(trigger) || rules.is_negated_among_facts(property)
            })
        })
    }

    /// Returns every fact that may have lost its last proof, starting from `suspects`. Returns `None` if they are so
    /// many that computing the closure from scratch is cheaper.
    fn overdelete(&mut self, mut suspects: Vec<Triple>, facts: &Index, added: &[Triple]) -> Result<Option<Index>> {
        let view = self.before.view(facts);
        let mut overdeleted = Index::default();
        let mut widened = None;
        loop {
            suspects = overdeleted.absent(suspects);
            suspects.retain(|fact| !self.after.sources.is_given(*fact));
            if suspects.is_empty() {
                return Ok(Some(overdeleted));
            }
            if overdeleted.len() + suspects.len() > (facts.len() / 16).max(1_000) && !self.doubts.must_be_listed {
                return Ok(None);
            }
            self.doubts.facts.extend(&suspects);
            let allowance = STEPS_PER_RETRACTION * (4 + suspects.len() as u64);
            let mut consequences = self.with_fuel(allowance, |this| this.consequences(&suspects, view, &overdeleted));
            if consequences.is_err() {
                // The fuel ran out, so many facts depend on one of the suspects, such as the type of a site that every
                // node is in. That suspect most likely has another proof, and finding it avoids deleting all those
                // facts.
                let candidates = widened.get_or_insert_with(|| {
                    let mut candidates = facts.clone();
                    candidates.insert(added.to_vec());
                    candidates
                });
                let rules_after = &self.after.rules.rules;
                let view_after = self.after.view(candidates);
                let mut survives = |fact| {
                    self.with_fuel(allowance.min(20_000), |this| {
                        proof::search(fact, rules_after, view_after, &mut this.evaluator.workspace).is_some()
                    })
                };
                suspects.retain(|fact| !survives(*fact));
                consequences = self.consequences(&suspects, view, &overdeleted);
            }
            overdeleted.insert(std::mem::replace(&mut suspects, consequences?));
        }
    }

    /// Returns what the earlier rules conclude in one step with the help of one of the `suspects`.
    fn consequences(&mut self, suspects: &[Triple], view: View<'_>, known: &Index) -> Result<Vec<Triple>> {
        let rules = self.before.rules;
        let triples = &Index::from(suspects.to_vec());
        let Evaluator { specialised, workspace, .. } = &mut *self.evaluator;
        let tasks = specialised.places(rules, Side::Body, triples, view, workspace).into_iter().map(|place| {
            let atom = rules.atom(Side::Body, place);
            (&rules.rules[place.rule], Some(Driver { atom, triples, replaces: Some(place.at), earlier: None }))
        });
        self.evaluator.conclude(tasks, view, known)
    }

    /// Returns the facts of `overdeleted` that a rule still derives, in one step, from the facts that were not deleted.
    fn rederive(&mut self, overdeleted: &Index, view: View<'_>) -> Vec<Triple> {
        let rules = self.after.rules;
        let Evaluator { specialised, workspace, .. } = &mut *self.evaluator;
        let mut survivors = Vec::new();
        let mut remaining = overdeleted.clone();
        for place in specialised.places(rules, Side::Head, overdeleted, view, workspace) {
            let rule = &rules.rules[place.rule];
            let head = &rule.head[place.at];
            let follows = |fact: &Triple| {
                let mut join = Join::new(rule, view, None, workspace);
                join.bindings.unify(head, fact).is_some() && join.has_solution(rule.all_premises()) == Some(true)
            };
            let found = remaining.matching(head.map(Slot::constant)).filter(follows).collect();
            survivors.extend(remaining.remove(found));
        }
        survivors
    }

    /// Runs `work`, and lets its joins try at most `allowance` candidate matches. The ones that they try are taken from
    /// the workspace's fuel.
    fn with_fuel<T>(&mut self, allowance: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let reserve = self.evaluator.workspace.fuel.saturating_sub(allowance);
        self.evaluator.workspace.fuel -= reserve;
        let outcome = work(self);
        self.evaluator.workspace.fuel += reserve;
        outcome
    }
}

/// Returns those of the changed facts whose property some rule tests with `unstated` or `noOtherValue`.
fn tested_by<'a>(rules: &RuleSet, changed: impl Iterator<Item = &'a Triple>) -> Index {
    Vec::from_iter(changed.copied().filter(|fact| rules.is_tested_for_absence(fact[1]))).into()
}
