//! Brings a closure from one state of the world to the next: delete and rederive, then
//! semi-naive insertion. Negation is held fixed throughout, so everything here is monotone.

use std::sync::Arc;

use super::budget::Meter;
use super::builtins::changed_lists;
use super::join::{Driver, Flow, Join, Stop, View, Workspace};
use super::proof;
use super::recent::Recent;
use super::rule::{Atom, Premise, Rule, Slot};
use crate::diagnostic::Result;
use crate::parallel::{self, CORES, Queue};
use crate::store::{Difference, Index, Sources, Triple};
use crate::values::TermId;

/// Conclusions gathered before those already known are weeded out.
const BATCH: usize = 1 << 18;
/// Fresh facts that repay sharing a round out among the cores.
const MANY: usize = 1 << 14;
/// Join steps that retracting one fact may cause before we look for another proof of it instead.
const STEPS_PER_RETRACTION: u64 = 256;

/// All that a closure is a function of.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub rules: &'a [Arc<Rule>],
    pub sources: &'a Sources,
    pub negated: &'a Index,
}

impl<'a> World<'a> {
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

/// One evaluation of one rule.
type Task<'a> = (&'a Arc<Rule>, Option<Driver<'a>>);

/// Changes that turn premises other than plain patterns from true to false, or the reverse.
struct Flips {
    negated: Index,
    asserted: Index,
    lists: Index,
}

impl Flips {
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
                    Premise::Absent(atom) => drive(*atom, &self.negated),
                    Premise::Unstated(atom) => drive(*atom, &self.asserted),
                    Premise::Call(builtin, arguments) => {
                        builtin.lists.iter().for_each(|at| drive([arguments[*at], Slot::Any, Slot::Any], &self.lists));
                    }
                }
            }
        }
        tasks
    }
}

/// Each rule once for each of its patterns that `delta` may match.
fn triggered<'a>(rules: &'a [Arc<Rule>], delta: &'a Index) -> impl Iterator<Item = Task<'a>> {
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

/// Whether each pattern of the rule matches something, taken alone.
fn may_fire(rule: &Rule, facts: &Index) -> bool {
    let matches = |atom: &Atom| facts.matching(atom.map(Slot::constant)).estimate() > 0;
    rule.body.iter().all(|premise| if let Premise::Holds(atom) = premise { matches(atom) } else { true })
}

pub struct Revision<'a, 'w, 't> {
    pub before: World<'a>,
    pub after: World<'a>,
    pub meter: &'w mut Meter,
    pub workspace: &'w mut Workspace<'t>,
    pub recent: &'w mut Recent,
}

impl Revision<'_, '_, '_> {
    /// Turns `facts`, the closure of `before`, into that of `after`.
    pub fn apply(&mut self, facts: &mut Index) -> Result<()> {
        if facts.is_empty() {
            return self.start_over(facts);
        }
        let before = self.before;
        let after = self.after;
        let asserted = before.sources.diff_given(after.sources);
        let negates = after.rules.iter().any(|rule| rule.negates());
        let negated = if negates { before.negated.diff(after.negated) } else { Difference::default() };

        let view = before.view(facts);
        let lists = changed_lists(view, self.workspace.terms, &asserted);
        let lost = Flips { negated: negated.added.into(), asserted: asserted.added.clone().into(), lists };
        let dropped_rules = before.rules_not_in(after).into_iter().map(|rule| (rule, None));
        let mut suspects = self.conclude(dropped_rules.chain(lost.tasks(before.rules)), view, &Index::default())?;
        suspects.extend(&asserted.removed);
        let Some(doomed) = self.overdelete(suspects, facts, &asserted.added)? else { return self.start_over(facts) };

        facts.remove(doomed.iter().collect());
        let mut fresh = facts.insert(asserted.added.clone());
        let view = after.view(facts);
        let mut restored = self.rederive(&doomed, view);
        let lists = changed_lists(view, self.workspace.terms, &asserted);
        let gained = Flips { negated: negated.removed.into(), asserted: asserted.removed.into(), lists };
        let new_rules = after.rules_not_in(before).into_iter().map(|rule| (rule, None));
        restored.extend(self.conclude(new_rules.chain(gained.tasks(after.rules)), view, facts)?);
        fresh.extend(facts.insert(restored));
        self.saturate(facts, Some(fresh))
    }

    fn start_over(&mut self, facts: &mut Index) -> Result<()> {
        *facts = Sources::default().diff_given(self.after.sources).added.into();
        self.saturate(facts, None)
    }

    /// Every fact that may have lost its last proof; `None` if they are so many that starting over is cheaper.
    fn overdelete(&mut self, mut suspects: Vec<Triple>, facts: &Index, added: &[Triple]) -> Result<Option<Index>> {
        let rules = self.before.rules;
        let view = self.before.view(facts);
        let mut doomed = Index::default();
        let mut widened = None;
        loop {
            suspects = doomed.absent(suspects);
            suspects.retain(|fact| !self.after.sources.give(*fact));
            if suspects.is_empty() {
                return Ok(Some(doomed));
            }
            if doomed.len() + suspects.len() > (facts.len() / 16).max(1_000) {
                return Ok(None);
            }
            let mut delta = Index::from(suspects.clone());
            let allowance = STEPS_PER_RETRACTION * (4 + delta.len() as u64);
            let mut consequences =
                self.with_fuel(allowance, |this| this.conclude(triggered(rules, &delta), view, &doomed));
            if consequences.is_err() {
                // Much hangs on one of these, such as the type of a site that every node is in.
                // It most likely has another proof, and finding that spares all the rest.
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
                consequences = self.conclude(triggered(rules, &delta), view, &doomed);
            }
            doomed.insert(std::mem::replace(&mut suspects, consequences?));
        }
    }

    /// The doomed facts that still follow, in one step, from what is left.
    fn rederive(&mut self, doomed: &Index, view: View<'_>) -> Vec<Triple> {
        let mut survivors = Vec::new();
        let mut remaining = doomed.clone();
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

    /// Adds all that follows from `fresh`, which is already among the facts; `None` stands for them all.
    fn saturate(&mut self, facts: &mut Index, mut fresh: Option<Vec<Triple>>) -> Result<()> {
        let rules = self.after.rules;
        let mut memories = Vec::new();
        while let count @ 1.. = fresh.as_ref().map_or(facts.len().max(1), Vec::len) {
            // When most facts are new, one pass over each rule beats one for each of its patterns.
            let delta = fresh.filter(|_| count <= facts.len() / 2).map(Index::from);
            let view = self.after.view(facts);
            let whole = rules.iter().filter(|_| delta.is_none()).map(|rule| (rule, None));
            let tasks = whole.chain(delta.iter().flat_map(|delta| triggered(rules, delta)));
            let conclusions = if count < MANY {
                self.conclude(tasks, view, facts)?
            } else {
                memories.resize_with(*CORES, || Recent::for_facts(count));
                self.conclude_together(tasks.collect(), view, &mut memories)?
            };
            fresh = Some(facts.insert(conclusions));
            self.meter.end_round(facts.len())?;
        }
        Ok(())
    }

    /// Each core takes tasks as it is free. Only rules that add to the dictionary are left to this thread alone.
    fn conclude_together<'a>(
        &mut self,
        tasks: Vec<Task<'a>>,
        view: View<'a>,
        memories: &mut [Recent],
    ) -> Result<Vec<Triple>> {
        let (making, plain): (Vec<_>, Vec<_>) = tasks.into_iter().partition(|(rule, _)| rule.makes_terms());
        let mut conclusions = self.conclude(making.into_iter(), view, view.facts)?;
        // Both orders are built now, by all cores, and not by one that the others wait for.
        view.facts.predicates().next();
        let queue = Queue::new(plain.into_iter());
        let Self { before, after, .. } = &*self;
        let fuel = self.workspace.fuel;
        let terms = &*self.workspace.terms;
        let meter = &*self.meter;
        let shares = parallel::map(memories.iter_mut().collect(), |recent| {
            let mut meter = meter.clone();
            let workspace = &mut Workspace { terms: &mut terms.clone(), memo: Default::default(), fuel };
            let mut revision = Revision { before: *before, after: *after, meter: &mut meter, workspace, recent };
            let found = revision.conclude(queue.drain(), view, view.facts).map(|found| view.facts.absent(found));
            assert_eq!(workspace.terms.len(), terms.len(), "a built-in that makes terms does not say so");
            (found, meter, fuel - workspace.fuel)
        });
        for (found, meter, used) in shares {
            self.meter.absorb(meter);
            self.workspace.fuel = self.workspace.fuel.saturating_sub(used);
            conclusions.extend(found?);
        }
        Ok(conclusions)
    }

    /// What the tasks conclude, with repeats and some of `known` still among it.
    fn conclude<'a>(
        &mut self,
        tasks: impl Iterator<Item = Task<'a>>,
        view: View<'a>,
        known: &Index,
    ) -> Result<Vec<Triple>> {
        let mut conclusions = Vec::new();
        let mut limit = BATCH;
        for (rule, driver) in tasks {
            let meter = &*self.meter;
            let mut concluded = 0;
            let flow = Join::new(rule, view, driver, self.workspace).run(&mut |join| {
                concluded += 1;
                let heads = rule.head.iter().filter_map(|atom| join.bindings.fact(atom));
                conclusions.extend(heads.filter(|fact| self.recent.is_news(*fact)));
                let mut facts = 0;
                if conclusions.len() >= limit {
                    conclusions = known.absent(std::mem::take(&mut conclusions));
                    limit = BATCH.max(2 * conclusions.len());
                    facts = known.len() + conclusions.len();
                }
                meter.check(facts, join.workspace.terms)
            });
            self.meter.record(rule, concluded);
            if let Flow::Break(stop) = flow {
                return Err(self.meter.refusal(rule, stop));
            }
        }
        Ok(conclusions)
    }

    fn with_fuel<T>(&mut self, allowance: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let reserve = self.workspace.fuel.saturating_sub(allowance);
        self.workspace.fuel -= reserve;
        let outcome = work(self);
        self.workspace.fuel += reserve;
        outcome
    }
}
