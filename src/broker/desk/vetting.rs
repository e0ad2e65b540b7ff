//! Whether an agreement can stand as it is: on its nodes, in the calendar, and within its client's limits.

use super::planner::rationed;
use super::refusal::{hindered, over_ration};
use super::{Desk, Stock};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval};
use crate::booking::{Agreement, Leg, Order, Stage};
use crate::planning::{Access, Calendar, Claim, Need, Placement, Prospect};
use crate::storage::Scope;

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

impl Desk<'_> {
    pub(super) fn pinned<'a>(&self, stock: &Stock, leg: &'a Leg) -> Result<Vec<Pinned<'a>>> {
        // A view that has gone, or a class, takes no promise with it.
        let pool = stock
            .pool(
                self.broker,
                &Order { goal: leg.order.goal.clone(), view: leg.order.view.clone(), ..Order::default() },
            )
            .ok();
        let pin = |claim: &'a Claim| {
            let id =
                stock.node(&claim.node).ok_or_else(|| Error::new(Code::NoMatch, format!("{} is gone", claim.node)))?;
            let need = stock.need_again(id, claim);
            let need = need.map_err(|obstacle| Error::new(Code::Unavailable, hindered(&obstacle, &[&claim.node])))?;
            if pool.as_ref().is_some_and(|pool| !pool.still_suits(id)) {
                return Err(Error::new(Code::NoMatch, format!("{} does not meet its goal any more", claim.node)));
            }
            Ok(Pinned { claim, need, regime: stock.regime(id) })
        };
        leg.claims.iter().map(pin).collect()
    }

    /// Fails unless all that is still to come of the agreement can be added to `calendar`, which does not hold it.
    pub(super) fn check_room(&self, stock: &Stock, calendar: &Calendar, agreement: &Agreement) -> Result<()> {
        let accesses = stock.accesses(agreement.client.class, self.now);
        // The steps of a workflow may share a node.
        let mut calendar = std::borrow::Cow::Borrowed(calendar);
        for leg in &agreement.legs {
            let Some(interval) = leg.interval.within(Interval::onward(self.now)) else { continue };
            for pinned in self.pinned(stock, leg)? {
                if pinned.free_until(&calendar, &accesses, interval) < interval.end {
                    let (node, mut outages) = (&pinned.claim.node, accesses[pinned.regime].outages.iter());
                    return Err(Error::new(
                        Code::NoSlot,
                        match outages.find_map(|it| Some((it, it.during(interval).next()?))) {
                            Some((outage, when)) => {
                                format!("{node} is closed for {} from {} to {}", outage.name, when.start, when.end)
                            }
                            None => format!("{node} has no room for it beside other bookings"),
                        },
                    ));
                }
            }
            leg.parts()
                .filter(|_| agreement.is_workflow())
                .for_each(|(interval, claim)| calendar.to_mut().add(interval, claim));
        }
        Ok(())
    }

    /// The same, but open reservations make room if they must.
    pub(super) fn take_room(&mut self, stock: &Stock, agreement: &Agreement) -> Result<()> {
        let calendar = self.ledger().calendar_without(&agreement.id);
        let Err(error) = self.check_room(stock, &calendar, agreement) else { return Ok(()) };
        let placement = |leg: &Leg| Placement { interval: leg.interval, claims: leg.claims.clone(), shelf: None };
        let as_it_is = |trial: &Calendar| {
            self.check_room(stock, trial, agreement).ok().map(|()| agreement.legs.iter().map(placement).collect())
        };
        let plan = self.making_room(stock, &calendar, agreement.span(), &agreement.id, as_it_is).ok_or(error)?;
        plan.swapped.iter().try_for_each(|moved| self.save(moved))
    }

    /// Fails if the agreement, held or accepted as it is, would pass a limit, or its account lacks `credits`.
    pub(super) fn check_limits(&self, stock: &Stock, agreement: &Agreement, credits: u64) -> Result<()> {
        let (controls, client) = (&self.settings.controls, &agreement.client);
        let agreement = &Agreement { stage: Stage::Accepted, ..agreement.clone() };
        if agreement.span().end > Instant::LAST {
            return Err(Error::new(Code::NoSlot, "it would end after the year 9999"));
        }
        let over = |message: String| Err(Error::new(Code::OverQuota, message));
        let accesses = self.planner(stock, client, &agreement.id)?.accesses;
        if accesses.iter().any(|access| access.longest.is_some() || access.ration.is_some()) {
            for (interval, claim) in agreement.holdings() {
                let longest = stock.node(&claim.node).and_then(|node| accesses[stock.regime(node)].longest);
                if let Some(longest) = longest.filter(|longest| interval.length() > *longest) {
                    return over(format!("the longest booking allowed is {longest}"));
                }
            }
            for (regime, interval, cpus) in rationed(stock, agreement, self.now) {
                if let Some(ration) =
                    accesses[regime].ration.as_ref().filter(|it| it.obstruction(interval, cpus).is_some())
                {
                    return Err(over_ration(&client.name, ration));
                }
            }
        }
        let (all, name) = (Scope::from(self.now), &*client.name);
        let of_project =
            client.project.as_deref().map(|it| (it, controls.project_quota(it), Scope { project: Some(it), ..all }));
        let parties =
            [(name, controls.user_quota(name), Scope { owner: Some(name), ..all })].into_iter().chain(of_project);
        for (party, quota, scope) in parties.filter(|(_, quota, _)| !quota.is_unlimited()) {
            let held = self.tables.agreements(scope)?;
            if let Some(excess) =
                quota.excess(held.iter().filter(|it| it.id != agreement.id).chain([agreement]), self.now)
            {
                return over(format!("{party} {excess}"));
            }
        }
        if controls.prices.prepaid && credits > 0 {
            let (account, balance) = (client.account(), self.tables.balance(&client.account())?);
            if i128::from(balance) < i128::from(credits) {
                return over(format!("it costs {credits} credits, and the account of {account} has {balance}"));
            }
        }
        Ok(())
    }
}
