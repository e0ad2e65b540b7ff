//! Whether a booking may stand: beside the others in the calendar, and within its client's quotas and credits.

use rustc_hash::FxHashSet;

use super::draft::{Draft, Party};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::config::{ForwardedUse, Policy};
use crate::planning::booking::{Agreement, Client, Leg, Stage};
use crate::planning::{Calendar, Placement};
use crate::scheduler::{Planner, Stock, over_ration, rationed};

impl Draft {
    /// A planner for the client. Their bookings, apart from the one called `besides`, count against the quotas for each
    /// window of time.
    pub fn planner<'a>(&'a self, stock: &'a Stock, client: &Client, besides: &str) -> Result<Planner<'a>> {
        let windows = self.settings.controls.groups.iter().filter_map(|group| match &group.policy {
            Policy::Progressive(ration) => Some(ration.window),
            _ => None,
        });
        let own = match windows.max() {
            Some(window) => self.bookings_of(&Party::User(client.name.clone()), self.now - window)?,
            None => Vec::new(),
        };
        Ok(self.scheduler(stock).planner(client.class, own.iter().map(|it| &**it).filter(|it| it.id != besides)))
    }

    /// Fails unless the booking fits beside the others. Open reservations make room for it if they must.
    pub fn take_room(&mut self, stock: &Stock, agreement: &Agreement) -> Result<()> {
        let calendar = self.ledger.calendar_without(&agreement.id);
        let Err(error) = self.scheduler(stock).check_room(&calendar, agreement) else { return Ok(()) };
        let placement = |leg: &Leg| Placement { interval: leg.interval, claims: leg.claims.clone(), shelf: None };
        let as_it_is = |trial: &Calendar| {
            self.scheduler(stock)
                .check_room(trial, agreement)
                .ok()
                .map(|()| agreement.legs.iter().map(placement).collect())
        };
        let nodes: FxHashSet<_> = agreement.holdings().map(|(_, claim)| &claim.node).collect();
        let in_the_way =
            |other: &Agreement| other.id != agreement.id && other.holdings().any(|(_, it)| nodes.contains(&it.node));
        let scheduler = self.scheduler(stock);
        let movable = scheduler.movable_reservations(agreement.span(), agreement.span().start, usize::MAX, in_the_way);
        let plan = scheduler.making_room(&calendar, movable, as_it_is).ok_or(error)?;
        plan.swapped.iter().try_for_each(|moved| self.place(stock, moved))
    }

    /// Fails if the agreement, held or accepted as it is, would pass a limit, or its account lacks `credits`.
    pub fn check_limits(&self, stock: &Stock, agreement: &Agreement, credits: u64) -> Result<()> {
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
        let of_user = (&client.name, Party::User(client.name.clone()), controls.user_quota(&client.name));
        let of_project =
            client.project.as_ref().map(|name| (name, Party::Project(name.clone()), controls.project_quota(name)));
        for (name, party, quota) in [of_user].into_iter().chain(of_project).filter(|(.., quota)| !quota.is_unlimited())
        {
            let held = self.bookings_of(&party, self.now)?;
            let others = held.iter().map(|it| &**it).filter(|it| it.id != agreement.id);
            let forwarded = match party {
                Party::User(_) => self.read(|tables| (self.inputs.forwarded.use_of)(tables, name, self.now))?,
                Party::Project(_) => ForwardedUse::default(),
            };
            if let Some(excess) = quota.excess(others.chain([agreement]), &forwarded, self.now) {
                return over(format!("{name} {excess}"));
            }
        }
        if controls.prices.prepaid && credits > 0 {
            let (account, balance) = (client.account(), self.balance(&client.account())?);
            if i128::from(balance) < i128::from(credits) {
                return over(format!("it costs {credits} credits, and the account of {account} has {balance}"));
            }
        }
        Ok(())
    }
}
