//! Whether a booking can stand as it is: on its nodes, and in the calendar.

use super::context::Scheduler;
use super::lasting::still_suits;
use super::refusal::hindered;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval};
use crate::planning::booking::{Agreement, Leg};
use crate::planning::{Access, Calendar, Claim, Need, Prospect};

/// A claim on a node that still meets its goal and has that much.
pub struct Pinned<'a> {
    pub claim: &'a Claim,
    pub need: Need,
    pub regime: usize,
}

impl Pinned<'_> {
    pub fn free_until(&self, calendar: &Calendar, accesses: &[Access], interval: Interval) -> Instant {
        calendar.free_until(Prospect { need: &self.need, access: &accesses[self.regime] }, self.claim, interval)
    }
}

impl<'s> Scheduler<'s> {
    pub fn pinned<'a>(&self, leg: &'a Leg) -> Result<Vec<Pinned<'a>>> {
        let stock = self.stock;
        // A view that has gone, or a class, takes no promise with it.
        let goal = match stock.resolved_goal(self.caller, &leg.order) {
            Err(error) if !error.is_definite() => return Err(error),
            outcome => outcome.ok(),
        };
        let pin = |claim: &'a Claim| {
            let id =
                stock.node(&claim.node).ok_or_else(|| Error::new(Code::NoMatch, format!("{} is gone", claim.node)))?;
            let need = stock.need_again(id, claim);
            let need = need.map_err(|obstacle| Error::new(Code::Unavailable, hindered(&obstacle, &[&claim.node])))?;
            if goal.as_ref().is_some_and(|goal| !still_suits(goal, id)) {
                return Err(Error::new(Code::NoMatch, format!("{} does not meet its goal any more", claim.node)));
            }
            Ok(Pinned { claim, need, regime: stock.regime(id) })
        };
        leg.claims.iter().map(pin).collect()
    }

    /// Fails unless all that is still to come of the agreement can be added to `calendar`, which does not hold it.
    pub fn check_room(&self, calendar: &Calendar, agreement: &Agreement) -> Result<()> {
        let stock = self.stock;
        let accesses = stock.accesses(agreement.client.class, self.now);
        // The steps of a workflow may share a node.
        let mut calendar = std::borrow::Cow::Borrowed(calendar);
        for leg in &agreement.legs {
            let Some(interval) = leg.interval.within(Interval::onward(self.now)) else { continue };
            for pinned in self.pinned(leg)? {
                if pinned.free_until(&calendar, &accesses, interval) < interval.end {
                    let (node, mut outages) = (&pinned.claim.node, accesses[pinned.regime].outages.iter());
                    return Err(match outages.find_map(|it| Some((it, it.during(interval).next()?))) {
                        Some((outage, Interval { start, end })) => Error::new(
                            Code::NoSlot,
                            format!("{node} is closed for {} from {start} to {end}", outage.name),
                        )
                        .with_times([start, end]),
                        None => Error::new(Code::NoSlot, format!("{node} has no room for it beside other bookings")),
                    });
                }
            }
            leg.parts()
                .filter(|_| agreement.is_workflow())
                .for_each(|(interval, claim)| calendar.to_mut().add(interval, claim));
        }
        Ok(())
    }
}
