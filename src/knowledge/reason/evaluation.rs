//! Adds facts to a closure with all that follows from them, by semi-naive evaluation.
//!
//! In each round the linear rules and the transitive properties go first, since they need no index of the new facts.
//! Then the new facts join the index, and the other rules that they trigger are joined.

use std::sync::Arc;

use super::budget::{Budget, Overrun};
use super::expansion::Expansion;
use super::form::Form;
use super::join::{Driver, Flow, Join, Share, Workspace};
use super::recent::RecentFacts;
use super::rule::Rule;
use super::rule_set::{Place, RuleSet, Side};
use super::specialised::{Specialised, TransitiveProperties};
use super::transitive::Graph;
use super::view::View;
use crate::base::diagnostic::Result;
use crate::base::parallel::{self, CORES, Queue};
use crate::knowledge::store::{Index, Sources, Triple};

/// The number of conclusions to gather before duplicates and known facts are removed from them.
const BATCH: usize = 1 << 18;
/// The most facts of one subject that are expanded before the number of their consequences is checked.
const FACTS_BETWEEN_CHECKS: usize = 32;
/// The fewest new facts for which a round is worth running on several cores. It is low in tests, so that they
/// reach that path.
const MIN_PARALLEL_FACTS: usize = if cfg!(test) { 1 << 6 } else { 1 << 14 };

/// Everything that determines a closure.
#[derive(Clone, Copy)]
pub struct ClosureInputs<'a> {
    pub rules: &'a RuleSet,
    pub sources: &'a Sources,
    /// The facts that `noValue` is evaluated against.
    pub negated: &'a Index,
}

impl<'a> ClosureInputs<'a> {
    pub fn view(self, facts: &'a Index) -> View<'a> {
        View { facts, sources: self.sources, negated: self.negated }
    }
}

/// One evaluation of a rule. It covers all facts, unless a `Driver` restricts it to the solutions that involve certain
/// facts.
pub type Task<'a> = (&'a Arc<Rule>, Option<Driver<'a>>);

/// Applies rules within the budget of one change.
pub struct Evaluator<'t> {
    pub budget: Budget,
    pub workspace: Workspace<'t>,
    /// What is known of the rules under the schema that the facts have at present.
    pub specialised: Specialised,
}

impl Evaluator<'_> {
    /// Adds `pending` to `facts`, with all that follows from those of them that are new.
    pub fn saturate(&mut self, inputs: ClosureInputs<'_>, facts: &mut Index, mut pending: Vec<Triple>) -> Result<()> {
        if pending.is_empty() {
            return Ok(());
        }
        let rules = inputs.rules;
        let mut closed = self.transitive(rules, inputs.view(facts))?;
        let mut caches = Vec::new();
        loop {
            let view = inputs.view(facts);
            let mut fresh = facts.absent(pending);
            let consequences = self.expand(rules, view, &fresh)?;
            fresh = facts.absent_with(fresh, consequences);
            let links = self.missing_links(rules, view, &fresh, &mut closed)?;
            // What follows from these links may have a transitive property in turn, so it waits for the next round.
            pending = self.expand(rules, view, &links)?;
            fresh = facts.absent_with(fresh, links);
            if fresh.is_empty() {
                return Ok(());
            }

            let earlier = facts.clone();
            let delta = facts.insert_absent(fresh);
            self.specialised.note_change(rules, &delta);
            let view = inputs.view(facts);
            let places = self.specialised.places(rules, Side::Body, &delta, view, &mut self.workspace);
            let tasks = places.into_iter().filter_map(|place| task_of_round(rules, place, &delta, &earlier));
            if delta.len() < MIN_PARALLEL_FACTS {
                pending.extend(self.conclude(tasks, view, facts)?);
            } else {
                caches.resize_with(*CORES, || RecentFacts::for_facts(delta.len()));
                pending.extend(self.conclude_in_parallel(tasks.collect(), view, &mut caches)?);
            }
            self.budget.end_round(facts.len())?;
        }
    }

    /// Runs the tasks and returns their conclusions, which may include duplicates and facts of `known`.
    pub fn conclude<'a>(
        &mut self,
        tasks: impl Iterator<Item = Task<'a>>,
        view: View<'a>,
        known: &Index,
    ) -> Result<Vec<Triple>> {
        let tasks = tasks.map(|task| (task, Share::WHOLE));
        join_all(tasks, view, known, &mut self.budget, &mut self.workspace, &mut RecentFacts::default())
    }

    /// Returns what the linear rules conclude from `fresh`, which must be grouped by subject.
    fn expand(&mut self, rules: &RuleSet, view: View<'_>, fresh: &[Triple]) -> Result<Vec<Triple>> {
        let budget = &self.budget;
        let error = |Overrun { rule, stop }| budget.overrun_error(&rules.rules[rule], stop);
        let known = &mut self.specialised.expansions;
        let mut expansion = Expansion::new(known, rules, view, &mut self.workspace, budget.max_facts());
        let mut found = Vec::new();
        let room = budget.room_beside(view.facts.len());
        let mut limit = room;
        for facts in fresh.chunk_by(|a, b| a[0] == b[0]).flat_map(|facts| facts.chunks(FACTS_BETWEEN_CHECKS)) {
            expansion.expand(facts, &mut found).map_err(error)?;
            if found.len() > limit {
                found = view.facts.absent(found);
                if found.len() > room {
                    return Err(error(expansion.too_many_facts()));
                }
                limit = room.max(2 * found.len());
            }
        }
        Ok(found)
    }

    fn transitive(&mut self, rules: &RuleSet, view: View<'_>) -> Result<Arc<TransitiveProperties>> {
        let transitive = self.specialised.transitive(rules, view, &mut self.workspace);
        transitive.map_err(|Overrun { rule, stop }| self.budget.overrun_error(&rules.rules[rule], stop))
    }

    /// Returns the links that transitivity adds to the facts and `fresh` together. `closed` has the properties that were
    /// transitive in the last round, and is brought up to date.
    fn missing_links(
        &mut self,
        rules: &RuleSet,
        view: View<'_>,
        fresh: &[Triple],
        closed: &mut Arc<TransitiveProperties>,
    ) -> Result<Vec<Triple>> {
        let transitive = self.transitive(rules, view)?;
        let mut new_links: Vec<_> = fresh.iter().copied().filter(|fact| transitive.contains_key(&fact[1])).collect();
        new_links.sort_by_key(|link| link[1]);
        let none = Index::default();
        let mut missing = Vec::new();
        for (&property, transitivity) in transitive.iter() {
            let new = &new_links[new_links.partition_point(|link| link[1] < property)..];
            let mut new = new.iter().copied().take_while(|link| link[1] == property).peekable();
            let graph = if closed.get(&property) != Some(transitivity) {
                let old = view.facts.matching([None, Some(property), None]);
                Graph::new(property, transitivity.barrier, &none, old.chain(new))
            } else if new.peek().is_some() {
                Graph::new(property, transitivity.barrier, view.facts, new)
            } else {
                continue;
            };
            let rule = &rules.rules[transitivity.rule];
            let room = self.budget.room_beside(missing.len());
            let too_many = || self.budget.transitivity_error(rule, self.workspace.terms.text(property));
            let links = graph.missing_links(room).ok_or_else(too_many)?;
            self.budget.record(rule, links.len());
            missing.extend(links);
        }
        *closed = transitive;
        Ok(missing)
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
        // One rule often has most of a round's work, so each task is divided.
        let shares = (0..*CORES).map(|number| Share { number, of: *CORES });
        let queue = Queue::new(plain.into_iter().flat_map(|task| shares.clone().map(move |share| (task, share))));
        let fuel = self.workspace.fuel;
        let terms = &*self.workspace.terms;
        let budget = &self.budget;
        let outcomes = parallel::map(caches.iter_mut().collect(), |recent| {
            let mut budget = budget.clone();
            let workspace = &mut Workspace { terms: &mut terms.clone(), memo: Default::default(), fuel };
            let found = join_all(queue.drain(), view, view.facts, &mut budget, workspace, recent);
            assert_eq!(workspace.terms.len(), terms.len(), "a built-in that makes terms does not say so");
            (found.map(|found| view.facts.absent(found)), budget, fuel - workspace.fuel)
        });
        for (found, budget, used) in outcomes {
            self.budget.absorb(budget);
            self.workspace.fuel = self.workspace.fuel.saturating_sub(used);
            conclusions.extend(found?);
        }
        Ok(conclusions)
    }
}

/// The task that joins a premise with the facts that are new in a round, unless the rule's form has seen to those.
fn task_of_round<'a>(rules: &'a RuleSet, place: Place, delta: &'a Index, earlier: &'a Index) -> Option<Task<'a>> {
    let earlier = match rules.forms[place.rule] {
        Form::Transitive { .. } => return None,
        Form::Linear { data } if data == place.at => return None,
        // The new facts were expanded under the earlier schema, so a new fact of the schema has to meet them too.
        Form::Linear { .. } => None,
        Form::General => Some(earlier),
    };
    let driver = Driver { atom: rules.atom(Side::Body, place), triples: delta, replaces: Some(place.at), earlier };
    Some((&rules.rules[place.rule], Some(driver)))
}

/// Runs the tasks and returns their conclusions. Duplicates and facts of `known` are removed only when at least `BATCH`
/// conclusions have gathered.
fn join_all<'a>(
    tasks: impl Iterator<Item = (Task<'a>, Share)>,
    view: View<'a>,
    known: &Index,
    budget: &mut Budget,
    workspace: &mut Workspace<'_>,
    recent: &mut RecentFacts,
) -> Result<Vec<Triple>> {
    let mut conclusions = Vec::new();
    let mut limit = BATCH;
    for ((rule, driver), share) in tasks {
        let mut concluded = 0;
        let mut join = Join::new(rule, view, driver, workspace);
        join.share = share;
        let flow = join.run(&mut |join| {
            concluded += 1;
            let heads = rule.head.iter().filter_map(|atom| join.bindings.fact(atom));
            conclusions.extend(heads.filter(|fact| recent.insert(*fact)));
            let mut facts = 0;
            if conclusions.len() >= limit {
                conclusions = known.absent(std::mem::take(&mut conclusions));
                limit = BATCH.max(2 * conclusions.len());
                facts = known.len() + conclusions.len();
            }
            budget.check(facts, join.workspace.terms)
        });
        budget.record(rule, concluded);
        if let Flow::Break(stop) = flow {
            return Err(budget.overrun_error(rule, stop));
        }
    }
    Ok(conclusions)
}
