//! From a job to places in the calendar.

use std::cmp::Reverse;

use super::bookable::BookableNodes;
use super::candidates::{Candidates, Choice, PlacementContext, ids};
use super::context::Scheduler;
use super::job::{Job, Limits};
use super::task::Task;
use crate::base::values::{Instant, Interval, NodeKey};
use crate::planning::booking::{BookingRecord, Class, Leg, Stage};
use crate::planning::{Access, Calendar, Direction, Placement, Window};

/// Plans for one client.
pub struct Planner<'a> {
    pub scheduler: Scheduler<'a>,
    pub bookable: &'a BookableNodes,
    /// By regime.
    pub accesses: Vec<Access>,
}

/// One placement for each task.
pub struct Plan {
    pub placements: Vec<Placement>,
    /// Open reservations, as they are once they have made room.
    pub swapped: Vec<BookingRecord>,
}

pub fn price(placements: &[Placement]) -> u64 {
    placements
        .iter()
        .flat_map(|it| it.allocations.iter().map(|allocation| allocation.price(it.interval.length())))
        .fold(0, u64::saturating_add)
}

impl<'s> Scheduler<'s> {
    /// A planner for a client. The bookings that the client has count against the quotas for each window of time.
    pub fn planner<'b>(self, class: Class, own: impl Iterator<Item = &'b BookingRecord>) -> Planner<'s> {
        let mut accesses = self.bookable.accesses(class, self.now);
        for (node_policy, interval, cpus) in own.flat_map(|booking| quota_uses(self.bookable, booking, self.now)) {
            if let Some(window_quota) = &mut accesses[node_policy].window_quota {
                window_quota.count(interval, cpus);
            }
        }
        Planner { scheduler: self, bookable: self.bookable, accesses }
    }
}

/// For each regime in whose group the agreement has nodes: when it has them, and how many CPUs.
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

    /// It has no id and no history yet.
    pub fn booking_record(&self, job: &Job, stage: Stage) -> BookingRecord {
        let leg = |(Placement { interval, allocations, .. }, task): (&Placement, &Task)| Leg {
            interval: *interval,
            allocations: allocations.clone(),
            order: task.candidates.order.clone(),
            step: task.step.clone(),
        };
        BookingRecord {
            id: String::new(),
            stage,
            client: job.client.clone(),
            goal: job.goal(),
            legs: self.placements.iter().zip(&job.tasks).map(leg).collect(),
            released: Vec::new(),
            is_open: job.is_open,
            cost: price(&self.placements),
            claim_by: None,
            is_claimed: false,
            ticket: None,
            problem: None,
            history: Vec::new(),
            announced: Default::default(),
            retry: None,
            request: None,
            receipts: Vec::new(),
            run: None,
        }
    }
}

impl Planner<'_> {
    /// The plan that comes first within the limits. Open reservations make room if that brings it forward.
    pub fn plan(&self, job: &Job, limits: Limits, choice: Choice<'_>) -> Option<Plan> {
        let place = |calendar: &Calendar| {
            within_budget(
                &job.tasks,
                PlacementContext { bookable: self.bookable, calendar, accesses: &self.accesses, choice },
                limits,
            )
        };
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
}

/// If the best nodes cost too much between them, the cheapest are tried, and then each is held to an equal part.
fn within_budget(tasks: &[Task], ground: PlacementContext<'_>, limits: Limits) -> Option<Vec<Placement>> {
    let Some(budget) = limits.max_cost else { return place(tasks, ground, limits) };
    let nodes = tasks.iter().map(|task| task.candidates.size()).sum::<usize>() as f64;
    let cheapest = if matches!(ground.choice, Choice::Best) { Choice::Cheapest } else { ground.choice };
    [(ground.choice, budget), (cheapest, budget), (cheapest, budget / nodes)].into_iter().find_map(|(choice, each)| {
        let limits = Limits { starts: Window { budget: Some(each), ..limits.starts }, ..limits };
        place(tasks, PlacementContext { choice, ..ground }, limits)
            .filter(|placements| price(placements) as f64 <= budget)
    })
}

/// Once today's live values have expired, more nodes may do.
pub fn place<'a>(tasks: &'a [Task], ground: PlacementContext<'a>, limits: Limits) -> Option<Vec<Placement>> {
    let starts = limits.starts;
    let opens_at = tasks
        .iter()
        .filter_map(|task| task.candidates.opens_at)
        .max()
        .filter(|at| *at > starts.earliest && *at <= starts.latest);
    let windows = [starts].into_iter().chain(opens_at.map(|earliest| Window { earliest, ..starts }));
    let plans = windows.filter_map(|starts| place_within(tasks, ground, Limits { starts, ..limits }));
    plans.min_by_key(|placements| placements.iter().map(|it| starts.order(it.interval.start)).max())
}

fn place_within(tasks: &[Task], ground: PlacementContext<'_>, limits: Limits) -> Option<Vec<Placement>> {
    match tasks {
        [task] => Some(vec![task.candidates.place(ground, limits.starts)?]),
        [Task { step: None, .. }, ..] => at_one_time(tasks, ground, limits.starts),
        _ => in_order(tasks, ground, limits),
    }
}

/// Distinct nodes for all tasks, within one group of nodes that share what the request says they must.
fn at_one_time<'a>(tasks: &'a [Task], ground: PlacementContext<'a>, window: Window) -> Option<Vec<Placement>> {
    // With as many free nodes for each task as all need together, the other candidates can change nothing.
    if tasks.iter().all(|task| task.candidates.ensemble.same.is_empty()) {
        let nodes = tasks.iter().map(|task| task.candidates.size()).sum();
        let free = |candidates: &'a Candidates| {
            ground.calendar.first_fitting(candidates.prospects(ground, window), nodes, window)
        };
        let parts: Vec<_> = tasks.iter().map(|task| (free(&task.candidates), task.candidates.size())).collect();
        let at_once = Window { earliest: window.first(), latest: window.first(), ..window };
        if let Some(placements) = ground.calendar.place_together(&parts, at_once) {
            return Some(placements);
        }
    }
    let grouped = tasks.iter().map(|Task { candidates, .. }| {
        let prospects = Vec::from_iter(candidates.prospects(ground, window));
        let groups = candidates.ensemble.groups(
            &candidates.resolved.matcher().judge,
            &candidates.resolved.goal,
            &ids(ground.bookable, &prospects),
        );
        (prospects, groups, candidates.size())
    });
    let grouped: Vec<_> = grouped.collect();
    let placements = grouped[0].1.keys().filter_map(|shared| {
        let parts = grouped
            .iter()
            .map(|(all, groups, size)| Some((groups.get(shared)?.iter().map(|at| all[*at]).collect(), *size)));
        ground.calendar.place_together(&parts.collect::<Option<Vec<_>>>()?, window)
    });
    placements.min_by_key(|placements| window.order(placements[0].interval.start))
}

/// Each step as soon as those before it have ended. Of those that are ready, the one with the fewest nodes goes first.
fn in_order(
    tasks: &[Task],
    ground: PlacementContext<'_>,
    Limits { starts, finish_by, .. }: Limits,
) -> Option<Vec<Placement>> {
    let mut calendar = Some(ground.calendar).filter(|_| starts.direction == Direction::Forward)?.clone();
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
        let placement = candidates.place(PlacementContext { calendar: &calendar, ..ground }, window)?;
        placement.allocations.iter().for_each(|allocation| calendar.add(placement.interval, allocation));
        placed[at] = Some(placement);
    }
    let placements: Vec<_> = placed.into_iter().flatten().collect();
    placements.iter().any(|placement| placement.interval.start <= starts.latest).then_some(placements)
}
