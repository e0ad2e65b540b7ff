//! Other nodes for what was promised: for an open reservation that is in the way, or a booking whose node has failed.

use rustc_hash::FxHashSet;

use super::job::{Limits, Task};
use super::planner::{Plan, place};
use super::pool::{Choice, Ground};
use super::{Desk, Stock};
use crate::base::values::{Instant, Interval};
use crate::booking::{Agreement, Leg};
use crate::planning::{Access, Calendar, Placement, Window};

/// Each round leaves the reservations that could not be moved in the last one where they are.
const MAX_ROUNDS: usize = 8;

impl Desk<'_> {
    /// What `place` finds once the open reservations in `period` are taken out, if each then gets another seat.
    pub(super) fn making_room(
        &self,
        stock: &Stock,
        calendar: &Calendar,
        period: Interval,
        besides: &str,
        place: impl Fn(&Calendar) -> Option<Vec<Placement>>,
    ) -> Option<Plan> {
        let held = |it: &Agreement| Interval { end: it.done_at(), ..it.span() };
        let is_movable =
            |it: &&Agreement| it.id != besides && it.span().start > self.now && held(it).end > period.start;
        let mut loose: Vec<_> = self.ledger().open_reservations().map(|it| &**it).filter(is_movable).collect();
        let cleanup = stock.settings.controls.groups.iter().map(|group| group.cleanup).max().unwrap_or_default();
        loose.retain(|it| it.span().start < period.end + cleanup);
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
            let nodes_for = |leg: &Leg| stock.pool(self.broker, &leg.order).map_or(0, |pool| pool.members.len());
            hit.sort_by_cached_key(|agreement| agreement.legs.iter().map(nodes_for).min());
            let (mut swapped, mut stuck) = (Vec::new(), Vec::new());
            for agreement in hit {
                match self.reseated(stock, &trial, agreement) {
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
    pub(super) fn reseated(&self, stock: &Stock, calendar: &Calendar, agreement: &Agreement) -> Option<Agreement> {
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
                    pool: stock.pool(self.broker, &leg.order).ok()?,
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
