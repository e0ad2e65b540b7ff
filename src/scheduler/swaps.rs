//! Other nodes for what was promised: for an open reservation that is in the way, or a booking whose node has failed.

use rustc_hash::FxHashSet;

use super::candidates::{Choice, Ground};
use super::context::Scheduler;
use super::job::Limits;
use super::planner::{Plan, place};
use super::task::Task;
use crate::base::values::{Instant, Interval};
use crate::planning::booking::{Agreement, Leg};
use crate::planning::{Access, Calendar, Placement, Window};

/// Each round leaves the reservations that could not be moved in the last one where they are.
const MAX_ROUNDS: usize = 8;
/// How many open reservations may make room, for each node that is asked for.
const MOVABLE_FOR_EACH_NODE: usize = 64;

impl<'s> Scheduler<'s> {
    /// The open reservations in `period` that may be moved for a request for so many nodes. Of those that are
    /// `in_the_way`, only some are taken, the nearest to `start`, so that a search does not slow down as they pile up.
    pub fn movable_reservations(
        &self,
        period: Interval,
        start: Instant,
        nodes: usize,
        in_the_way: impl Fn(&Agreement) -> bool,
    ) -> Vec<&'s Agreement> {
        let most = nodes.saturating_mul(MOVABLE_FOR_EACH_NODE);
        let cleanup = self.stock.settings.controls.groups.iter().map(|group| group.cleanup).max().unwrap_or_default();
        let ahead =
            self.ledger.open_reservations_after(self.now).take_while(|it| it.span().start < period.end + cleanup);
        let mut nearest = std::collections::VecDeque::new();
        for reservation in ahead.filter(|it| it.done_at() > period.start && in_the_way(it)) {
            if nearest.len() == most {
                // They come in order of start, so those after `start` only get further from it.
                if reservation.span().start >= start {
                    break;
                }
                nearest.pop_front();
            }
            nearest.push_back(reservation);
        }
        nearest.into()
    }

    /// What `place` finds once the `loose` reservations are taken out, if each of them then gets other nodes.
    pub fn making_room(
        &self,
        calendar: &Calendar,
        mut loose: Vec<&Agreement>,
        place: impl Fn(&Calendar) -> Option<Vec<Placement>>,
    ) -> Option<Plan> {
        let stock = self.stock;
        let held = |it: &Agreement| Interval { end: it.done_at(), ..it.span() };
        for _ in 0..MAX_ROUNDS {
            let mut trial = (!loose.is_empty()).then(|| calendar.clone())?;
            loose.iter().for_each(|agreement| agreement.leave(&mut trial));
            let placements = place(&trial)?;
            let taken = || placements.iter().flat_map(|it| it.claims.iter().map(|claim| (it.interval, claim)));
            taken().for_each(|(interval, claim)| trial.add(interval, claim));
            let is_hit = |agreement: &&Agreement| {
                let is_on = |node| agreement.holdings().any(|(_, claim)| claim.node == node);
                taken().any(|(it, claim)| {
                    held(agreement).overlaps(Interval { end: it.end + claim.cleanup, ..it })
                        && is_on(claim.node.clone())
                })
            };
            let (mut hit, clear): (Vec<&Agreement>, Vec<_>) = loose.iter().copied().partition(is_hit);
            clear.iter().for_each(|agreement| agreement.enter(&mut trial));
            let nodes_for = |leg: &Leg| stock.pool(self.caller, &leg.order).map_or(0, |pool| pool.members.len());
            hit.sort_by_cached_key(|agreement| agreement.legs.iter().map(nodes_for).min());
            let (mut swapped, mut stuck) = (Vec::new(), Vec::new());
            for agreement in hit {
                match self.reseated(&trial, agreement) {
                    Some(moved) => {
                        moved.enter(&mut trial);
                        swapped.push(moved);
                    }
                    None => stuck.push(&agreement.id),
                }
            }
            if stuck.is_empty() {
                return Some(Plan { placements, swapped });
            }
            loose.retain(|agreement| !stuck.contains(&&agreement.id));
        }
        None
    }

    /// The agreement with new claims for the legs that have not started, at the same times and the same price.
    /// It keeps its nodes where it can. `calendar` does not hold it.
    pub fn reseated(&self, calendar: &Calendar, agreement: &Agreement) -> Option<Agreement> {
        let stock = self.stock;
        let (mut moved, mut calendar) = (agreement.clone(), calendar.clone());
        // What was promised is not held to limits that are meant for new bookings.
        let lenient = |access| Access { longest: None, ration: None, ..access };
        let accesses = &Vec::from_iter(stock.accesses(agreement.client.class, self.now).into_iter().map(lenient));
        let (started, waiting): (Vec<_>, Vec<_>) =
            moved.legs.iter_mut().partition(|leg| leg.interval.start <= self.now);
        started.iter().flat_map(|leg| leg.parts()).for_each(|(interval, claim)| calendar.add(interval, claim));
        let mut waiting = Some(waiting).filter(|legs| !legs.is_empty())?;
        for legs in waiting.chunks_mut(if agreement.is_workflow() { 1 } else { usize::MAX }) {
            let interval = legs[0].interval;
            let task = |leg: &&mut Leg| {
                Some(Task {
                    pool: stock.pool(self.caller, &leg.order).ok()?,
                    length: interval.length(),
                    step: None,
                    after: Vec::new(),
                })
            };
            let own: FxHashSet<_> = legs.iter().flat_map(|leg| &leg.claims).map(|claim| claim.node.clone()).collect();
            let ground = Ground { stock, calendar: &calendar, accesses, choice: Choice::Preferring(&own) };
            let limits = Limits { starts: Window::at(interval), finish_by: Instant::NEVER, max_cost: None };
            let placements = place(&legs.iter().map(task).collect::<Option<Vec<_>>>()?, ground, limits)?;
            for (leg, Placement { mut claims, .. }) in legs.iter_mut().zip(placements) {
                let rate = leg.claims.iter().map(|claim| claim.rate).sum::<f64>() / claims.len() as f64;
                claims.iter_mut().for_each(|claim| claim.rate = rate);
                leg.claims = claims;
                leg.parts().for_each(|(interval, claim)| calendar.add(interval, claim));
            }
        }
        Some(Agreement { problem: None, ..moved })
    }
}
