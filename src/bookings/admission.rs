//! Admission checks: a booking must fit beside the others, and stay within its client's quotas and credits.

use rustc_hash::FxHashSet;

use super::draft::{Draft, Party};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};
use crate::config::{ForwardedUse, Policy};
use crate::planning::booking::{BookingRecord, Customer, Leg, Stage};
use crate::planning::{Calendar, Placement};
use crate::scheduler::{BookableNodes, Planner, over_window_quota, quota_uses};

impl Draft {
    /// Returns a planner for the client. The client's bookings, apart from the one with the id `besides`, count against
    /// the window quotas.
    pub fn planner<'a>(
        &'a self,
        bookable: &'a BookableNodes,
        customer: &Customer,
        besides: &str,
    ) -> Result<Planner<'a>> {
        let windows = self.settings.controls.groups.iter().filter_map(|group| match &group.policy {
            Policy::Progressive(window_quota) => Some(window_quota.window),
            _ => None,
        });
        let own = match windows.max() {
            Some(window) => self.bookings_of(&Party::User(customer.name.clone()), self.now - window)?,
            None => Vec::new(),
        };
        Ok(self.scheduler(bookable).planner(customer.class, own.iter().map(|it| &**it).filter(|it| it.id != besides)))
    }

    /// Fails unless the booking fits beside the others. Open reservations make room for it if they must.
    pub fn take_room(&mut self, bookable: &BookableNodes, booking: &BookingRecord) -> Result<()> {
        let calendar = self.ledger.calendar_without(&booking.id);
        let Err(error) = self.scheduler(bookable).check_room(&calendar, booking) else { return Ok(()) };
        let placement =
            |leg: &Leg| Placement { interval: leg.interval, allocations: leg.allocations.clone(), shelf: None };
        let as_it_is = |trial: &Calendar| {
            self.scheduler(bookable)
                .check_room(trial, booking)
                .ok()
                .map(|()| booking.legs.iter().map(placement).collect())
        };
        let nodes: FxHashSet<_> = booking.holdings().map(|(_, allocation)| &allocation.node).collect();
        let in_the_way =
            |other: &BookingRecord| other.id != booking.id && other.holdings().any(|(_, it)| nodes.contains(&it.node));
        let scheduler = self.scheduler(bookable);
        let movable = scheduler.movable_reservations(booking.span(), booking.span().start, usize::MAX, in_the_way);
        let plan = scheduler.making_room(&calendar, movable, as_it_is).ok_or(error)?;
        plan.swapped.iter().try_for_each(|moved| self.place(bookable, moved))
    }

    /// Fails if accepting the booking would exceed a limit or a quota, or if accounts are prepaid and the client's has
    /// less than `credits`.
    pub fn check_limits(&self, bookable: &BookableNodes, booking: &BookingRecord, credits: u64) -> Result<()> {
        let controls = &self.settings.controls;
        let customer = &booking.customer;
        let booking = &BookingRecord { stage: Stage::Accepted, ..booking.clone() };
        if booking.span().end > Instant::LAST {
            return Err(Error::new(Code::NoSlot, "it would end after the year 9999"));
        }
        let over = |message: String| Err(Error::new(Code::OverQuota, message));
        for (interval, allocation) in booking.legs.iter().flat_map(Leg::parts) {
            let on_cluster = self.ledger.calendar().clusters().node(&allocation.node);
            let longest =
                on_cluster.and_then(|node| node.open_partitions().max_by_key(|it| it.longest.unwrap_or(i64::MAX)));
            if let Some(partition) = longest.filter(|it| !it.allows_length(interval.length())) {
                let longest = Seconds(partition.longest.unwrap_or_default());
                return over(format!("the partition `{}` runs a job for at most {longest}", partition.name));
            }
        }
        let accesses = self.planner(bookable, customer, &booking.id)?.accesses;
        if accesses.iter().any(|access| access.longest.is_some() || access.window_quota.is_some()) {
            for (interval, allocation) in booking.holdings() {
                let longest =
                    bookable.node(&allocation.node).and_then(|node| accesses[bookable.node_policy(node)].longest);
                if let Some(longest) = longest.filter(|longest| interval.length() > *longest) {
                    return over(format!("the longest booking allowed is {longest}"));
                }
            }
            for (node_policy, interval, cpus) in quota_uses(bookable, booking, self.now) {
                if let Some(window_quota) =
                    accesses[node_policy].window_quota.as_ref().filter(|it| it.obstruction(interval, cpus).is_some())
                {
                    return Err(over_window_quota(&customer.name, window_quota));
                }
            }
        }
        let of_user = (&customer.name, Party::User(customer.name.clone()), controls.user_quota(&customer.name));
        let of_project =
            customer.project.as_ref().map(|name| (name, Party::Project(name.clone()), controls.project_quota(name)));
        for (name, party, quota) in [of_user].into_iter().chain(of_project).filter(|(.., quota)| !quota.is_unlimited())
        {
            let held = self.bookings_of(&party, self.now)?;
            let others = held.iter().map(|it| &**it).filter(|it| it.id != booking.id);
            let forwarded = match party {
                Party::User(_) => self.read(|tables| (self.inputs.forwarded.use_of)(tables, name, self.now))?,
                Party::Project(_) => ForwardedUse::default(),
            };
            if let Some(excess) = quota.excess(others.chain([booking]), &forwarded, self.now) {
                return over(format!("{name} {excess}"));
            }
        }
        if controls.prices.prepaid && credits > 0 {
            let account = customer.account();
            let balance = self.balance(&customer.account())?;
            if i128::from(balance) < i128::from(credits) {
                return over(format!("it costs {credits} credits, and the account of {account} has {balance}"));
            }
        }
        Ok(())
    }
}
