//! Admission checks: a booking must fit beside the others, and stay within its client's quotas and credits.

use rustc_hash::FxHashSet;

use super::draft::{Draft, Party};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};
use crate::config::{Policy, Quota, QuotaUse};
use crate::planning::booking::{BookingRecord, Customer, Leg, Stage};
use crate::planning::{Calendar, Placement};
use crate::scheduler::{Allowance, BookableNodes, Planner, quota_uses};

impl Draft {
    /// Returns a planner for the client. The client's bookings, apart from the one with the id `besides`, count against
    /// the quotas.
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
        let mut allowances = Vec::new();
        for (party, quota) in self.quotas(customer).filter(|(_, it)| it.limits_cards() || it.ahead().is_some()) {
            let cards = quota.card_limits(&self.quota_use(bookable, &party, quota, besides)?).into();
            allowances.push(Allowance { name: party.name().to_owned(), quota, cards });
        }
        let own = own.iter().map(|it| &**it).filter(|it| it.id != besides && it.forwarding.is_none());
        Ok(self.scheduler(bookable).planner(customer.class, own, allowances))
    }

    /// The quotas of the client and of the client's project, unless they are unlimited.
    pub(super) fn quotas(&self, customer: &Customer) -> impl Iterator<Item = (Party, Quota)> + use<> {
        let controls = &self.settings.controls;
        let of_user = (Party::User(customer.name.clone()), controls.user_quota(&customer.name));
        let of_project = customer.project.as_ref().map(|it| (Party::Project(it.clone()), controls.project_quota(it)));
        [of_user].into_iter().chain(of_project).filter(|(_, quota)| !quota.is_unlimited())
    }

    /// What counts against the party's quota, apart from the booking with the id `besides`.
    pub(super) fn quota_use(
        &self,
        bookable: &BookableNodes,
        party: &Party,
        quota: Quota,
        besides: &str,
    ) -> Result<QuotaUse> {
        let mut held = QuotaUse::default();
        for booking in self.bookings_of(party, quota.counts_from(self.now))?.iter().filter(|it| it.id != besides) {
            held.add(booking, self.now, |allocation| bookable.weight_in(booking, allocation));
        }
        Ok(held)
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
        let legs_here = booking.legs.iter().filter(|_| booking.forwarding.is_none());
        for (interval, allocation) in legs_here.flat_map(Leg::parts) {
            let on_cluster = self.ledger.calendar().clusters().node(&allocation.node);
            let longest =
                on_cluster.and_then(|node| node.open_partitions().max_by_key(|it| it.longest.unwrap_or(i64::MAX)));
            if let Some(partition) = longest.filter(|it| !it.allows_length(interval.length())) {
                let longest = Seconds(partition.longest.unwrap_or_default());
                return over(format!("the partition `{}` runs a job for at most {longest}", partition.name));
            }
        }
        let accesses = self.planner(bookable, customer, &booking.id)?.accesses;
        if booking.forwarding.is_some() {
            // Other brokers' nodes are in none of the operator's groups, so the limit for all the rest applies.
            let is_too_long = |longest: &Seconds| booking.holdings().any(|(interval, _)| interval.length() > *longest);
            if let Some(longest) = accesses[0].longest.filter(is_too_long) {
                return over(format!("the longest booking allowed is {longest}"));
            }
        } else if accesses.iter().any(|access| access.longest.is_some() || access.window_quota.is_some()) {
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
                    return over(window_quota.in_words(&customer.name));
                }
            }
        }
        let is_new = match booking.forwarding {
            Some(_) => self.known(&booking.id).is_none_or(|known| !known.state(self.now).is_standing()),
            None => self.ledger.get(&booking.id).is_none(),
        };
        for (party, quota) in self.quotas(customer) {
            if let Some(excess) = quota.excess_ahead(booking.span().start, self.now).filter(|_| is_new) {
                let error = Error::new(Code::OverQuota, format!("{} {excess}", party.name()));
                return Err(error.with_times(quota.ahead().map(|ahead| self.now + ahead)));
            }
            let mut more = QuotaUse::default();
            more.add(booking, self.now, |allocation| bookable.weight_in(booking, allocation));
            if let Some(excess) = quota.excess(&self.quota_use(bookable, &party, quota, &booking.id)?, &more, self.now)
            {
                return over(format!("{} {excess}", party.name()));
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
