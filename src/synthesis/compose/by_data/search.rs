//! Finds the shortest workflows by iterative deepening on the number of steps.

use std::ops::ControlFlow::{self, Break, Continue};

use super::bounds::{Allowance, Bounds, Outlook, UNLIMITED};
use super::domain::{Domain, OperatorId, Rules};
use super::draft::{Draft, Feed, Inlet, Source};
use super::ranking::Found;
use crate::synthesis::compose::problem::{IMPROVEMENT_WORK, Limits, Objective, Outcome, Problem};
use crate::synthesis::method::ToolSet;

const MAX_STEPS: usize = 256;
/// The most inputs of a workflow's steps. The search recurses once for each.
const MAX_INPUTS: usize = 1_024;
/// The operations that one draft costs for each of its steps, beside those that its tables cost.
const WORK_PER_STEP: u64 = 30;
/// The least budget of the search that settles for any workflow.
const GREEDY_WORK: u64 = 1_000_000;

pub struct Search<'p, 'a, 's> {
    domain: Domain<'p, 'a, 's>,
    bounds: Bounds,
}

/// Why a search ended before it had tried everything.
#[derive(PartialEq)]
enum Stop {
    Enough,
    OutOfWork,
}

/// The state of one call of [`Search::shortest`] or [`Search::any`].
struct Pass<'r, 'p, 'a, 's> {
    domain: &'r Domain<'p, 'a, 's>,
    bounds: &'r Bounds,
    limits: Limits,
    /// Whether to try the most promising drafts first, and stop at the first workflow of any size.
    is_greedy: bool,
    /// The number of steps of the workflows that are looked for.
    size: usize,
    layers: usize,
    /// Whether `size` ruled anything out, so that raising it could give more workflows.
    was_too_long: bool,
    /// Whether `layers` ruled anything out.
    was_too_late: bool,
    work: u64,
    /// The value of `work` after which optional improvements stop.
    improve_until: u64,
    found: Vec<Found>,
}

impl<'p, 'a, 's> Search<'p, 'a, 's> {
    pub fn new(problem: &'p Problem<'a, 's>, tools: &ToolSet, rules: Rules) -> Self {
        let domain = Domain::new(problem, tools, rules);
        Self { bounds: Bounds::new(&domain), domain }
    }

    /// Finds the best workflows. None can have fewer than `least_steps`.
    pub fn shortest(&self, limits: Limits, least_steps: usize) -> Outcome {
        let mut pass = self.pass(limits);
        let is_complete =
            pass.deepen(least_steps.max(self.domain.problem.composer.method.least_steps)) != Break(Stop::OutOfWork);
        let is_minimal = is_complete || !pass.found.is_empty();
        pass.outcome(is_minimal, is_complete)
    }

    /// Finds some workflow quickly, with no proof that it is the shortest.
    pub fn any(&self, budget: u64) -> Outcome {
        let limits = Limits { objective: Objective::Steps, count: Some(1), budget: budget.max(GREEDY_WORK) };
        let size = self.domain.problem.composer.method.most_steps.map_or(MAX_STEPS, |most| most.min(MAX_STEPS));
        let mut pass = Pass { is_greedy: true, size, ..self.pass(limits) };
        _ = pass.explore(&Draft::new(&self.domain));
        pass.outcome(false, false)
    }

    fn pass(&self, limits: Limits) -> Pass<'_, 'p, 'a, 's> {
        Pass {
            domain: &self.domain,
            bounds: &self.bounds,
            limits,
            is_greedy: false,
            size: 0,
            layers: if limits.objective == Objective::Layers { 0 } else { UNLIMITED },
            was_too_long: false,
            was_too_late: false,
            work: 0,
            improve_until: u64::MAX,
            found: Vec::new(),
        }
    }
}

impl Pass<'_, '_, '_, '_> {
    /// Raises the bounds, round by round, until there are enough workflows or no more exist.
    fn deepen(&mut self, least_steps: usize) -> ControlFlow<Stop> {
        let most_steps = self.domain.problem.composer.method.most_steps.unwrap_or(usize::MAX);
        let start = Draft::new(self.domain);
        self.size = least_steps;
        loop {
            self.was_too_long = false;
            if self.size > MAX_STEPS {
                return Break(Stop::OutOfWork);
            }
            if self.size <= most_steps && self.admits(&start) {
                self.explore(&start)?;
            }
            if self.found.len() >= self.limits.most_workflows() {
                return Break(Stop::Enough);
            } else if self.was_too_long {
                self.size += 1;
            } else if std::mem::take(&mut self.was_too_late) {
                self.layers += 1;
                self.size = least_steps;
            } else {
                return Continue(());
            }
        }
    }

    /// Tries each way to feed the draft's next open input. The latest step goes first, so a branch is finished before the
    /// next is begun.
    fn explore(&mut self, draft: &Draft) -> ControlFlow<Stop> {
        let has_enough = self.limits.count.is_none_or(|count| self.found.len() >= count);
        if self.work > self.improve_until && has_enough {
            return Break(Stop::Enough);
        }
        if self.work > self.limits.budget || self.domain.problem.composer.deadline.has_passed() {
            return Break(Stop::OutOfWork);
        }
        let Some(inlet) = draft.open_inlets().next() else { return self.record(draft) };
        let moves = self.moves(draft, inlet);
        if !self.is_greedy {
            return moves.into_iter().try_for_each(|(feed, operator)| match self.after(draft, inlet, feed, operator) {
                Some(next) => self.explore(&next),
                None => Continue(()),
            });
        }
        let mut drafts: Vec<_> =
            moves.into_iter().filter_map(|(feed, it)| self.after(draft, inlet, feed, it)).collect();
        self.work += drafts.len() as u64 * WORK_PER_STEP * self.bounds.cost();
        // To use a datum again looks cheap, but it only puts off the data that is still to be used.
        let could_gain = self.bounds.outlook(self.domain, draft).gains_by(draft.slot(self.domain, inlet).fact);
        drafts.sort_by_cached_key(|next| {
            let source = next.steps[inlet.step].feeds[inlet.slot].source();
            let puts_off = could_gain && source.is_some_and(|source| draft.is_used(source));
            (puts_off, next.size() + self.bounds.outlook(self.domain, next).guess(MAX_STEPS))
        });
        drafts.iter().try_for_each(|next| self.explore(next))
    }

    /// Lists the ways to feed an input, each with the operator of the new step that it takes.
    fn moves(&mut self, draft: &Draft, inlet: Inlet) -> Vec<(Feed, Option<OperatorId>)> {
        let domain = self.domain;
        let method = &domain.problem.composer.method;
        let slot = draft.slot(domain, inlet);
        let outlook = self.bounds.outlook(domain, draft);
        let mut moves = Vec::from_iter((!slot.is_required).then_some((Feed::Unfed, None)));
        let may_gain = !outlook.has_all_marks() || !method.uses.is_empty() || method.uses_all_outputs;
        if !slot.is_required && !may_gain {
            return moves;
        }

        let mut supplies: Vec<_> =
            draft.supplies(domain, inlet).filter(|it| self.is_next_of_its_type(draft, *it)).collect();
        supplies.sort_by_key(|source| draft.is_used(*source));
        moves.extend(supplies.into_iter().map(|source| (Feed::From(source), None)));

        let producers = &domain.producers[slot.fact];
        self.work += producers.len() as u64 * self.bounds.cost();
        let mut passing = |allowance| {
            let passes = outlook.filter(inlet, allowance);
            Vec::from_iter(producers.iter().filter(|(id, _)| passes(*id) && self.may_add(draft, inlet, *id)))
        };
        let [within, longer, later] = self.allowances(draft).map(|it| it.map(&mut passing).unwrap_or_default());
        self.was_too_long |= longer.len() > within.len();
        self.was_too_late |= later.len() > within.len().max(longer.len());
        let new_step = draft.steps.len();
        moves.extend(
            within.into_iter().map(|(id, product)| (Feed::From(Source::Output(new_step, *product)), Some(*id))),
        );
        moves
    }

    /// The draft's allowance. After it come those with no bound on the size, and with no bound at all, for as long as it is
    /// not known whether those bounds rule anything out.
    fn allowances(&self, draft: &Draft) -> [Option<Allowance>; 3] {
        let within = Allowance { new_steps: self.size - draft.size(), layers: self.layers };
        let longer = Allowance { new_steps: UNLIMITED, ..within };
        let later = Allowance { new_steps: UNLIMITED, layers: UNLIMITED };
        let is_late_unknown = !self.was_too_late && self.layers != UNLIMITED;
        [Some(within), (!self.was_too_long || is_late_unknown).then_some(longer), is_late_unknown.then_some(later)]
    }

    /// Given data of one type are interchangeable, so they are taken in the order in which they were given.
    fn is_next_of_its_type(&self, draft: &Draft, source: Source) -> bool {
        let Source::Given(at) = source else { return true };
        let Domain { first_alike, given, .. } = self.domain;
        let uses = |at: usize| given[at].marks & (0..self.domain.marks_of_data().start).collect();
        let earlier = (0..at).rfind(|other| first_alike[*other] == first_alike[at] && uses(*other) == uses(at));
        let are_told_apart = self.domain.problem.composer.method.tells_tools_apart();
        are_told_apart || earlier.is_none_or(|earlier| draft.is_used(Source::Given(earlier)))
    }

    /// Whether a step of the operator may come before `inlet`. On the way from a datum to the result, tools repeat no more
    /// often than there are marks to gather, which keeps the search finite.
    fn may_add(&self, draft: &Draft, inlet: Inlet, operator: OperatorId) -> bool {
        let domain = self.domain;
        let later = || (1..draft.steps.len()).filter(|step| draft.steps[*step].upstream.has(inlet.step));
        let tool = |step: usize| draft.operator(domain, step).tools[0];
        if later().all(|step| tool(step) != domain.operators[operator].tools[0]) {
            return true;
        }
        let repeats = later().filter(|step| later().any(|other| other < *step && tool(other) == tool(*step))).count();
        repeats < domain.marks_of_data().end
    }

    /// The draft after one move, unless that leads nowhere.
    fn after(&mut self, draft: &Draft, inlet: Inlet, feed: Feed, operator: Option<OperatorId>) -> Option<Draft> {
        self.work += draft.steps.len() as u64 * (WORK_PER_STEP + self.bounds.cost());
        let mut next = draft.clone();
        if let Some(operator) = operator {
            next.add_step(self.domain, operator);
        }
        next.feed(self.domain, inlet, feed);
        let inputs: usize = next.steps.iter().map(|step| step.feeds.len()).sum();
        (inputs <= MAX_INPUTS && self.domain.is_sound(&next) && self.admits(&next)).then_some(next)
    }

    /// Whether the draft might be finished within the bounds. If not, this notes which bound is in the way.
    fn admits(&mut self, draft: &Draft) -> bool {
        let outlook: Outlook<'_> = self.bounds.outlook(self.domain, draft);
        let passes = |it: Option<Allowance>| it.is_some_and(|it| draft.layers() <= it.layers && outlook.admits(it));
        let [within, longer, later] = self.allowances(draft);
        if passes(within) {
            return true;
        }
        if passes(longer) {
            self.was_too_long = true;
        } else {
            self.was_too_late |= passes(later);
        }
        false
    }

    /// Keeps a draft with no open input, if it is a workflow of the size that is looked for, and is news.
    fn record(&mut self, draft: &Draft) -> ControlFlow<Stop> {
        let domain = self.domain;
        let least_steps = if self.is_greedy { domain.problem.composer.method.least_steps } else { self.size };
        if draft.size() < least_steps || !domain.is_finished(draft) {
            return Continue(());
        }
        self.work += WORK_PER_STEP * (draft.steps.len() * (1 + self.found.len())) as u64;
        if self.found.iter().any(|known| known.makes_needless(domain, draft)) {
            return Continue(());
        }
        let new = Found::of(domain, draft, self.limits.objective, &mut self.work);
        self.found.retain(|known| !new.replaces(known));
        self.found.push(new);
        self.improve_until = self.improve_until.min(self.work + IMPROVEMENT_WORK);
        if self.is_greedy { Break(Stop::Enough) } else { Continue(()) }
    }

    fn outcome(mut self, is_minimal: bool, is_complete: bool) -> Outcome {
        self.found.sort_by_key(|found| found.merit);
        let best = self.found.iter().take(self.limits.most_workflows());
        Outcome { wirings: best.map(|found| found.wiring(self.domain)).collect(), is_minimal, is_complete }
    }
}
