//! Updates a closure after its facts or rules change: delete and rederive (DRed), then semi-naive insertion. The facts
//! that negation sees are held fixed throughout, so everything here is monotone.

use std::sync::Arc;

use super::budget::Budget;
use super::builtins::changed_lists;
use super::join::{Driver, Flow, Join, Stop, Workspace};
use super::proof;
use super::recent::RecentFacts;
use super::rule::{Premise, Rule};
use super::slot::{Atom, Slot};
use super::view::View;
use crate::base::diagnostic::Result;
use crate::base::parallel::{self, CORES, Queue};
use crate::base::values::TermId;
use crate::base::vocab::owl;
use crate::knowledge::store::{Difference, Index, Sources, Triple};

/// The number of conclusions to gather before duplicates and known facts are removed from them.
const BATCH: usize = 1 << 18;
/// The fewest new facts for which a round is worth running on several cores.
const MIN_PARALLEL_FACTS: usize = 1 << 14;
/// The join steps that may be spent on finding the consequences of each retracted fact. If they run out, the reasoner
/// first looks for other proofs of the retracted facts.
const STEPS_PER_RETRACTION: u64 = 256;

/// Everything that determines a closure.
#[derive(Clone, Copy)]
pub struct ClosureInputs<'a> {
    pub rules: &'a [Arc<Rule>],
    pub sources: &'a Sources,
    /// The facts that `noValue` is evaluated against.
    pub negated: &'a Index,
}

impl<'a> ClosureInputs<'a> {
    fn view(self, facts: &'a Index) -> View<'a> {
        View { facts, sources: self.sources, negated: self.negated }
    }

    /// The rules that `other` lacks.
    fn rules_not_in(self, other: Self) -> Vec<&'a Arc<Rule>> {
        if std::ptr::eq(self.rules, other.rules) {
            return Vec::new();
        }
        let others: rustc_hash::FxHashSet<_> = other.rules.iter().map(Arc::as_ptr).collect();
        self.rules.iter().filter(|rule| !others.contains(&Arc::as_ptr(rule))).collect()
    }
}

/// One evaluation of a rule. It covers all facts, unless a `Driver` restricts it to the solutions that involve certain
/// facts.
type Task<'a> = (&'a Arc<Rule>, Option<Driver<'a>>);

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
    fn tasks<'a>(&'a self, rules: &'a [Arc<Rule>]) -> Vec<Task<'a>> {
        let mut tasks = Vec::new();
        for rule in rules {
            let mut drive = |atom: Atom, triples: &'a Index| {
                if !triples.is_empty() {
                    tasks.push((rule, Some(Driver { atom, triples, replaces: None })));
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

/// Lists the tasks of one round of semi-naive evaluation, given the changed facts in `delta`. There is a task for each
/// pattern of each rule that one of those facts may match.
fn triggered<'a>(rules: &'a [Arc<Rule>], delta: &'a Index) -> impl Iterator<Item = Task<'a>> {
    // The predicates of `delta` are hashed into a 128-bit set. A false positive only costs a needless task.
    let bit = |predicate: TermId| 1_u128 << (predicate.0 % 128);
    let predicates = delta.predicates().map(bit).fold(0, |all, bit| all | bit);
    rules.iter().flat_map(move |rule| {
        rule.body.iter().enumerate().filter_map(move |(at, premise)| match premise {
            Premise::Holds(atom) if atom[1].constant().is_none_or(|predicate| predicates & bit(predicate) != 0) => {
                Some((rule, Some(Driver { atom: *atom, triples: delta, replaces: Some(at) })))
            }
            _ => None,
        })
    })
}

/// Whether each pattern of the rule, taken alone, may match a fact. If not, the rule cannot fire.
fn may_fire(rule: &Rule, facts: &Index) -> bool {
    let matches = |atom: &Atom| facts.matching(atom.map(Slot::constant)).estimate() > 0;
    rule.body.iter().all(|premise| if let Premise::Holds(atom) = premise { matches(atom) } else { true })
}

/// One update of a closure, from the inputs `before` to the inputs `after`.
pub struct Revision<'a, 'w, 't> {
    pub before: ClosureInputs<'a>,
    pub after: ClosureInputs<'a>,
    pub budget: &'w mut Budget,
    pub workspace: &'w mut Workspace<'t>,
    pub recent: &'w mut RecentFacts,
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
        let negates = after.rules.iter().any(|rule| rule.negates());
        let negated = if negates { before.negated.diff(after.negated) } else { Difference::default() };

        let aggregated = changed_aggregates(after.rules, &negated, after.negated);

        // First find the facts that may have lost their support.
        let view = before.view(facts);
        let lists = changed_lists(view, self.workspace.terms, &asserted);
        let newly_stated = [&asserted.added[..], &other_values.added].concat();
        let lost = PremiseChanges {
            negated: negated.added.into(),
            asserted: newly_stated.into(),
            lists,
            aggregated: aggregated.clone(),
        };
        let dropped_rules = before.rules_not_in(after).into_iter().map(|rule| (rule, None));
        let mut suspects = self.conclude(dropped_rules.chain(lost.tasks(before.rules)), view, &Index::default())?;
        suspects.extend(&asserted.removed);
        let Some(overdeleted) = self.overdelete(suspects, facts, &asserted.added)? else {
            return self.recompute(facts);
        };

        // Then delete the facts that may have lost their support, put back those that still follow, and derive what is
        // new.
        facts.remove(overdeleted.iter().collect());
        let mut fresh = facts.insert(asserted.added.clone());
        let view = after.view(facts);
        let mut restored = self.rederive(&overdeleted, view);
        let lists = changed_lists(view, self.workspace.terms, &asserted);
        let no_longer_stated = [asserted.removed, other_values.removed].concat();
        let gained =
            PremiseChanges { negated: negated.removed.into(), asserted: no_longer_stated.into(), lists, aggregated };
        let new_rules = after.rules_not_in(before).into_iter().map(|rule| (rule, None));
        restored.extend(self.conclude(new_rules.chain(gained.tasks(after.rules)), view, facts)?);
        fresh.extend(facts.insert(restored));
        self.saturate(facts, Some(fresh))
    }

    /// Computes the closure of `after` from scratch.
    fn recompute(&mut self, facts: &mut Index) -> Result<()> {
        self.doubts.is_everything = true;
        *facts = Sources::default().diff_given(self.after.sources).added.into();
        self.saturate(facts, None)
    }

    /// Returns every fact that may have lost its last proof, starting from `suspects`. Returns `None` if they are so
    /// many that computing the closure from scratch is cheaper.
    fn overdelete(&mut self, mut suspects: Vec<Triple>, facts: &Index, added: &[Triple]) -> Result<Option<Index>> {
        let rules = self.before.rules;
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
            let mut delta = Index::from(suspects.clone());
            let allowance = STEPS_PER_RETRACTION * (4 + delta.len() as u64);
            let mut consequences =
                self.with_fuel(allowance, |this| this.conclude(triggered(rules, &delta), view, &overdeleted));
            if consequences.is_err() {
                // The fuel ran out, so many facts depend on one of the suspects, such as the type of a site that every
                // node is in. That suspect most likely has another proof, and finding it avoids deleting all those
                // facts.
                let candidates = widened.get_or_insert_with(|| {
                    let mut candidates = facts.clone();
                    candidates.insert(added.to_vec());
                    candidates
                });
                let rules_after = self.after.rules;
                let view_after = self.after.view(candidates);
                let mut survives = |fact| {
                    self.with_fuel(allowance.min(20_000), |this| {
                        proof::search(fact, rules_after, view_after, this.workspace).is_some()
                    })
                };
                suspects.retain(|fact| !survives(*fact));
                delta = Index::from(suspects.clone());
                consequences = self.conclude(triggered(rules, &delta), view, &overdeleted);
            }
            overdeleted.insert(std::mem::replace(&mut suspects, consequences?));
        }
    }

    /// Returns the facts of `overdeleted` that a rule still derives, in one step, from the facts that were not deleted.
    fn rederive(&mut self, overdeleted: &Index, view: View<'_>) -> Vec<Triple> {
        let mut survivors = Vec::new();
        let mut remaining = overdeleted.clone();
        for rule in self.after.rules {
            for head in &rule.head {
                let candidates = remaining.matching(head.map(Slot::constant));
                if candidates.estimate() == 0 || !may_fire(rule, view.facts) {
                    continue;
                }
                let mut follows = |fact: &Triple| {
                    let mut join = Join::new(rule, view, None, self.workspace);
                    join.bindings.unify(head, fact).is_some()
                        && join.run(&mut |_| Flow::Break(Stop::Satisfied)) == Flow::Break(Stop::Satisfied)
                };
                let found = candidates.filter(&mut follows).collect();
                survivors.extend(remaining.remove(found));
            }
        }
        survivors
    }

    /// Adds everything that follows from `fresh`, which must already be in `facts`. `None` treats all facts as fresh.
    fn saturate(&mut self, facts: &mut Index, mut fresh: Option<Vec<Triple>>) -> Result<()> {
        let rules = self.after.rules;
        let mut caches = Vec::new();
        while let count @ 1.. = fresh.as_ref().map_or(facts.len().max(1), Vec::len) {
            // When most facts are new, running each rule once is cheaper than running it once for each pattern.
            let delta = fresh.filter(|_| count <= facts.len() / 2).map(Index::from);
            let view = self.after.view(facts);
            let whole = rules.iter().filter(|_| delta.is_none()).map(|rule| (rule, None));
            let tasks = whole.chain(delta.iter().flat_map(|delta| triggered(rules, delta)));
            let conclusions = if count < MIN_PARALLEL_FACTS {
                self.conclude(tasks, view, facts)?
            } else {
                caches.resize_with(*CORES, || RecentFacts::for_facts(count));
                self.conclude_in_parallel(tasks.collect(), view, &mut caches)?
            };
            fresh = Some(facts.insert(conclusions));
            self.budget.end_round(facts.len())?;
        }
        Ok(())
    }

    /// Runs the tasks on all cores, each with its own cache of recent facts. Rules that add to the dictionary run
    /// first, on this thread, because the workers have only copies of the dictionary.
    fn conclude_in_parallel<'a>(
        &mut self,
        tasks: Vec<Task<'a>>,
        view: View<'a>,
        caches: &mut [RecentFacts],
    ) -> Result<Vec<Triple>> {
        let (making, plain): (Vec<_>, Vec<_>) = tasks.into_iter().partition(|(rule, _)| rule.makes_terms());
        let mut conclusions = self.conclude(making.into_iter(), view, view.facts)?;
        // Asking for a predicate makes the index build its predicate order now, on all cores. Otherwise the first
        // worker to need that order would build it while the others wait.
        view.facts.predicates().next();
        let queue = Queue::new(plain.into_iter());
        let Self { before, after, .. } = &*self;
        let fuel = self.workspace.fuel;
        let terms = &*self.workspace.terms;
        let budget = &*self.budget;
        let shares = parallel::map(caches.iter_mut().collect(), |recent| {
            let mut budget = budget.clone();
            let workspace = &mut Workspace { terms: &mut terms.clone(), memo: Default::default(), fuel };
            let doubts = &mut Doubts::default();
            let mut revision =
                Revision { before: *before, after: *after, budget: &mut budget, workspace, recent, doubts };
            let found = revision.conclude(queue.drain(), view, view.facts).map(|found| view.facts.absent(found));
            assert_eq!(workspace.terms.len(), terms.len(), "a built-in that makes terms does not say so");
            (found, budget, fuel - workspace.fuel)
        });
        for (found, budget, used) in shares {
            self.budget.absorb(budget);
            self.workspace.fuel = self.workspace.fuel.saturating_sub(used);
            conclusions.extend(found?);
        }
        Ok(conclusions)
    }

    /// Runs the tasks and returns their conclusions. The result may include duplicates and facts of `known`, because
    /// those are removed only when at least `BATCH` conclusions have gathered.
    fn conclude<'a>(
        &mut self,
        tasks: impl Iterator<Item = Task<'a>>,
        view: View<'a>,
        known: &Index,
    ) -> Result<Vec<Triple>> {
        let mut conclusions = Vec::new();
        let mut limit = BATCH;
        for (rule, driver) in tasks {
            let budget = &*self.budget;
            let mut concluded = 0;
            let flow = Join::new(rule, view, driver, self.workspace).run(&mut |join| {
                concluded += 1;
                let heads = rule.head.iter().filter_map(|atom| join.bindings.fact(atom));
                conclusions.extend(heads.filter(|fact| self.recent.insert(*fact)));
                let mut facts = 0;
                if conclusions.len() >= limit {
                    conclusions = known.absent(std::mem::take(&mut conclusions));
                    limit = BATCH.max(2 * conclusions.len());
                    facts = known.len() + conclusions.len();
                }
                budget.check(facts, join.workspace.terms)
            });
            self.budget.record(rule, concluded);
            if let Flow::Break(stop) = flow {
                return Err(self.budget.overrun_error(rule, stop));
            }
        }
        Ok(conclusions)
    }

    /// Runs `work`, and lets its joins try at most `allowance` candidate matches. The ones that they try are taken from
    /// the workspace's fuel.
    fn with_fuel<T>(&mut self, allowance: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let reserve = self.workspace.fuel.saturating_sub(allowance);
        self.workspace.fuel -= reserve;
        let outcome = work(self);
        self.workspace.fuel += reserve;
        outcome
    }
}
