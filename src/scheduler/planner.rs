//! From a job to places in the calendar.

use std::cmp::Reverse;
use std::sync::Arc;

use super::bookable::BookableNodes;
use super::candidates::Candidates;
use super::context::Scheduler;
use super::job::{Job, JobLimits};
use super::placement::{Choice, PlacementContext, ids};
use super::task::Task;
use crate::base::values::{Instant, Interval, NodeKey};
use crate::config::Quota;
use crate::planning::booking::{BookingRecord, Class, Leg, Stage, Waiting};
use crate::planning::{Access, Calendar, CardHolding, CardLimits, Direction, Excess, HORIZON, Placement, Window};

/// Finds plans for one client's jobs, under the conditions that the node policies set for that client.
pub struct Planner<'a> {
    pub scheduler: Scheduler<'a>,
    pub bookable: &'a BookableNodes,
    /// What the client is allowed under each node policy.
    pub accesses: Vec<Access>,
    /// The quotas of the client and of the client's project, if they restrict when a booking can be.
    pub allowances: Vec<Allowance>,
}

/// The part of a user's or a project's quota that restricts when a booking can be.
#[derive(Clone)]
pub struct Allowance {
    /// The name of the user or the project.
    pub name: String,
    pub quota: Quota,
    pub cards: Arc<CardLimits>,
}

/// One placement for each task.
pub struct Plan {
    pub placements: Vec<Placement>,
    /// The open reservations that have to move to make room, on their new nodes.
    pub swapped: Vec<BookingRecord>,
}

pub fn price(placements: &[Placement]) -> u64 {
    placements
        .iter()
        .flat_map(|it| it.allocations.iter().map(|allocation| allocation.price(it.interval.length())))
        .fold(0, u64::saturating_add)
}

impl<'s> Scheduler<'s> {
    /// Returns a planner for a client of this class. `own` are the client's bookings, which count against the window
    /// quotas.
    pub fn planner<'b>(
        self,
        class: Class,
        own: impl Iterator<Item = &'b BookingRecord>,
        allowances: Vec<Allowance>,
    ) -> Planner<'s> {
        let mut accesses = self.bookable.accesses(class, self.now);
        for access in &mut accesses {
            let limiting = allowances.iter().filter(|it| it.quota.limits_cards());
            access.card_limits = limiting.map(|it| it.cards.clone()).collect();
            access.last_start = allowances.iter().filter_map(|it| Some(self.now + it.quota.ahead()?)).min();
        }
        for (node_policy, interval, cpus) in own.flat_map(|booking| quota_uses(self.bookable, booking, self.now)) {
            if let Some(window_quota) = &mut accesses[node_policy].window_quota {
                window_quota.count(interval, cpus);
            }
        }
        Planner { scheduler: self, bookable: self.bookable, accesses, allowances }
    }
}

/// Returns what a booking counts against the window quotas. For each node policy in whose group it has nodes, there is
/// the policy's position, the span of those allocations and their CPUs.
pub fn quota_uses(bookable: &BookableNodes, booking: &BookingRecord, now: Instant) -> Vec<(usize, Interval, u64)> {
    let mut by_group = std::collections::BTreeMap::<usize, (Interval, u64)>::new();
    for (interval, allocation) in booking.holdings_at(now) {
        let group =
            bookable.node_policies[bookable.node(&allocation.node).map_or(0, |node| bookable.node_policy(node))].group;
        let (span, cpus) = by_group.entry(group).or_insert((interval, 0));
        *span = Interval { start: span.start.min(interval.start), end: span.end.max(interval.end) };
        *cpus += allocation.amounts.cpus;
    }
    let node_policies = bookable.node_policies.iter().enumerate();
    node_policies
        .filter_map(|(at, node_policy)| by_group.get(&node_policy.group).map(|(span, cpus)| (at, *span, *cpus)))
        .collect()
}

impl Plan {
    pub fn span(&self) -> Interval {
        let starts = self.placements.iter().map(|it| it.interval.start);
        let ends = self.placements.iter().map(|it| it.interval.end);
        Interval { start: starts.fold(Instant::NEVER, Instant::min), end: ends.fold(Instant(0), Instant::max) }
    }

    /// Makes a booking of the plan. The booking has no id and no history yet.
    pub fn booking_record(&self, job: &Job, stage: Stage) -> BookingRecord {
        let leg = |(Placement { interval, allocations, .. }, task): (&Placement, &Task)| Leg {
            interval: *interval,
            allocations: allocations.clone(),
            resources: task.candidates.resources.clone(),
            step: task.step.clone(),
        };
        let legs = self.placements.iter().zip(&job.tasks).map(leg).collect();
        BookingRecord {
            is_open: job.is_open,
            note: job.note.clone(),
            is_shared: job.is_shared,
            wanted_start: Some(job.wanted_start()),
            waiting: job.waits.then_some(Waiting { earliest: job.earliest, number: 0 }),
            ..BookingRecord::new(stage, job.customer.clone(), job.goal(), legs, price(&self.placements))
        }
    }
}

impl Planner<'_> {
    /// Finds the first plan within the limits. Open reservations make room if that brings the plan forward.
    pub fn plan(&self, job: &Job, limits: JobLimits, choice: Choice<'_>) -> Option<Plan> {
        let place = |calendar: &Calendar| self.place_in(calendar, &job.tasks, limits, choice);
        let calendar = self.scheduler.ledger.calendar();
        let starts = limits.starts;
        let plain = place(calendar).map(|placements| Plan { placements, swapped: Vec::new() });
        let merit = |placements: &[Placement]| placements.iter().map(|it| starts.order(it.interval.start)).max();
        let bar = plain.as_ref().and_then(|plan| merit(&plan.placements));
        if bar == Some(starts.order(starts.first())) {
            return plain;
        }
        let place_sooner = |calendar: &Calendar| place(calendar).filter(|it| bar.is_none() || merit(it) < bar);
        let end = plain.as_ref().filter(|_| starts.direction == Direction::Forward).map(|plan| plan.span().end);
        let period = Interval { start: starts.earliest, end: end.unwrap_or(limits.finish_by) };
        let is_candidate = |node: &NodeKey| job.tasks.iter().any(|task| task.candidates.member(node).is_some());
        let nodes = job.tasks.iter().map(|task| task.candidates.size()).sum();
        let movable = self.scheduler.movable_reservations(period, starts.first(), nodes, |it| {
            it.holdings().any(|(_, allocation)| is_candidate(&allocation.node))
        });
        self.scheduler.making_room(calendar, movable, place_sooner).or(plain)
    }

    /// Finds the first placement of the tasks in a calendar. Each node's `Access` checks the limits on cards for that
    /// node alone, so this checks them for all nodes together, and searches on past an excess.
    pub(super) fn place_in(
        &self,
        calendar: &Calendar,
        tasks: &[Task],
        mut limits: JobLimits,
        choice: Choice<'_>,
    ) -> Option<Vec<Placement>> {
        let context = PlacementContext { bookable: self.bookable, calendar, accesses: &self.accesses, choice };
        let from = limits.starts.first();
        loop {
            let placements = within_budget(tasks, context, limits)?;
            let Some((_, part, excess)) = self.excess_of(&placements) else { return Some(placements) };
            let shift = match limits.starts.direction {
                Direction::Forward => excess.period.end - part.interval.start,
                Direction::Backward => excess.period.start - part.interval.end,
            };
            let next = placements.iter().map(|it| it.interval.start).min()? + shift;
            if !limits.starts.allows(next) || (next - from).0.abs() > HORIZON.0 {
                return None;
            }
            limits.starts = limits.starts.onward(next);
        }
    }

    /// The first limit on cards that the placements would pass: whose it is, the part that passes it, and how.
    pub(super) fn excess_of(&self, placements: &[Placement]) -> Option<(&str, CardHolding, Excess)> {
        let holding = |Placement { interval, allocations, .. }: &Placement| CardHolding {
            interval: *interval,
            cards: allocations.iter().map(|it| it.gpus.len()).sum(),
            weight: allocations.iter().map(|it| self.bookable.weight_of(it)).sum(),
        };
        self.allowances.iter().filter(|it| it.quota.limits_cards()).find_map(|allowance| {
            let parts: Vec<_> = placements.iter().map(holding).collect();
            let (part, excess) = allowance.cards.excess_of_parts(&parts)?;
            Some((&*allowance.name, part, excess))
        })
    }
}

/// Places the tasks within `max_cost`. If the best nodes cost too much in all, it tries the cheapest, and then limits
/// each node to an equal share of the budget.
fn within_budget(tasks: &[Task], context: PlacementContext<'_>, limits: JobLimits) -> Option<Vec<Placement>> {
    let Some(budget) = limits.max_cost else { return place(tasks, context, limits) };
    let nodes = tasks.iter().map(|task| task.candidates.size()).sum::<usize>() as f64;
    let cheapest = if matches!(context.choice, Choice::Best) { Choice::Cheapest } else { context.choice };
    [(context.choice, budget), (cheapest, budget), (cheapest, budget / nodes)].into_iter().find_map(|(choice, each)| {
        let limits = JobLimits { starts: Window { budget: Some(each), ..limits.starts }, ..limits };
        place(tasks, PlacementContext { choice, ..context }, limits)
            .filter(|placements| price(placements) as f64 <= budget)
    })
}

/// Places the tasks as early as the limits allow. It also searches from the time when the live values expire, since
/// more nodes qualify from then on.
pub fn place<'a>(tasks: &'a [Task], context: PlacementContext<'a>, limits: JobLimits) -> Option<Vec<Placement>> {
    let starts = limits.starts;
    let opens_at = tasks
        .iter()
        .filter_map(|task| task.candidates.opens_at)
        .max()
        .filter(|at| *at > starts.earliest && *at <= starts.latest);
    let windows = [starts].into_iter().chain(opens_at.map(|earliest| Window { earliest, ..starts }));
    let plans = windows.filter_map(|starts| place_within(tasks, context, JobLimits { starts, ..limits }));
    plans.min_by_key(|placements| placements.iter().map(|it| starts.order(it.interval.start)).max())
}

fn place_within(tasks: &[Task], context: PlacementContext<'_>, limits: JobLimits) -> Option<Vec<Placement>> {
    match tasks {
        [task] => Some(vec![task.candidates.place(context, limits.starts)?]),
        [Task { step: None, .. }, ..] => at_one_time(tasks, context, limits.starts),
        _ => in_order(tasks, context, limits),
    }
}

/// Places all tasks at one time on distinct nodes, which share the properties that the request names in `same`.
fn at_one_time<'a>(tasks: &'a [Task], context: PlacementContext<'a>, window: Window) -> Option<Vec<Placement>> {
    // The first try is at the window's first start, with a short list of free nodes for each task. A list as long as
    // the number of nodes that all tasks need together is enough, since the other tasks cannot use it up.
    if tasks.iter().all(|task| task.candidates.ensemble.same.is_empty()) {
        let nodes = tasks.iter().map(|task| task.candidates.size()).sum();
        let free = |candidates: &'a Candidates| {
            context.calendar.first_fitting(candidates.prospects(context, window), nodes, window)
        };
        let parts: Vec<_> = tasks.iter().map(|task| (free(&task.candidates), task.candidates.size())).collect();
        let at_once = Window { earliest: window.first(), latest: window.first(), ..window };
        if let Some(placements) = context.calendar.place_together(&parts, at_once) {
            return Some(placements);
        }
    }
    let grouped = tasks.iter().map(|Task { candidates, .. }| {
        let prospects = Vec::from_iter(candidates.prospects(context, window));
        let groups = candidates.ensemble.groups(
            &candidates.resolved.matcher().judge,
            &candidates.resolved.goal,
            &ids(context.bookable, &prospects),
        );
        (prospects, groups, candidates.size())
    });
    let grouped: Vec<_> = grouped.collect();
    let placements = grouped[0].1.keys().filter_map(|shared| {
        let parts = grouped
            .iter()
            .map(|(all, groups, size)| Some((groups.get(shared)?.iter().map(|at| all[*at]).collect(), *size)));
        context.calendar.place_together(&parts.collect::<Option<Vec<_>>>()?, window)
    });
    placements.min_by_key(|placements| window.order(placements[0].interval.start))
}

/// Places each step of a workflow as soon as those before it have ended. Of the steps that are ready, the one with the
/// fewest candidates goes first.
fn in_order(
    tasks: &[Task],
    context: PlacementContext<'_>,
    JobLimits { starts, finish_by, .. }: JobLimits,
) -> Option<Vec<Placement>> {
    let mut calendar = Some(context.calendar).filter(|_| starts.direction == Direction::Forward)?.clone();
    let mut placed: Vec<Option<Placement>> = vec![None; tasks.len()];
    let is_ready = |placed: &[Option<_>], at: usize| {
        placed[at].is_none() && tasks[at].after.iter().all(|it| placed[*it].is_some())
    };
    let urgency = |at: &usize| (tasks[*at].candidates.members.len(), Reverse(tasks[*at].length));
    while let Some(at) = (0..tasks.len()).filter(|at| is_ready(&placed, *at)).min_by_key(urgency) {
        let Task { candidates, length, after, .. } = &tasks[at];
        let ends = after.iter().filter_map(|earlier| Some(placed[*earlier].as_ref()?.interval.end));
        let window = Window {
            budget: starts.budget,
            ..Window::new(ends.fold(starts.earliest, Instant::max), finish_by - *length, *length)
        };
        let placement = candidates.place(PlacementContext { calendar: &calendar, ..context }, window)?;
        placement.allocations.iter().for_each(|allocation| calendar.add(placement.interval, allocation));
        placed[at] = Some(placement);
    }
    let placements: Vec<_> = placed.into_iter().flatten().collect();
    placements.iter().any(|placement| placement.interval.start <= starts.latest).then_some(placements)
}
