//! All or nothing across brokers: holds everywhere, a durable decision, and then confirmations.
//!
//! A hold expires by itself, and every message may be repeated. So whoever finds a delegation half-way can finish it.

use jiff::Timestamp;

use super::delegation::{Delegation, Part, Phase};
use super::guests::KEY_PREFIX;
use crate::api::federation::{Deed, Mandate, broker_at};
use crate::api::{Booking, BookingsRequest, Identity, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Interval;
use crate::broker::Broker;
use crate::federation::Journey;

/// As long as a hold lasts by default.
const SWEEP: std::time::Duration = std::time::Duration::from_secs(15 * 60);

/// Whether a broker has said no, as against there being no telling what it did.
pub fn is_final(error: &Error) -> bool {
    error.code().exit_status() < 3
}

impl Broker {
    /// The phase in which so many holds are about to be taken.
    pub(super) fn holding(&self, parts: usize) -> Result<Phase> {
        let wait = self.settings()?.controls.federation.wait();
        Ok(Phase::Holding { until: Timestamp::now() + wait * (parts as u32 + 1) })
    }

    /// Takes each part's hold by its deed, and decides on `next` if all are had within `max_cost`.
    pub(super) fn commit_to(
        &self,
        mut it: Delegation,
        deeds: &[Deed],
        max_cost: Option<f64>,
        next: Phase,
    ) -> Result<Delegation> {
        let held = deeds.iter().enumerate().try_for_each(|(at, deed)| {
            let outcome = self.tell_part(&mut it, at, deed);
            self.count_outcome(&it.parts[at], outcome.is_ok()).and(outcome)
        });
        let cost: f64 = it.seen().map(|(_, seen)| seen.cost as f64).sum();
        let too_dear =
            || Error::new(Code::NoSlot, format!("it would cost {cost} credits, which is more than `max-cost`"));
        it.failure = held
            .and_then(
                |()| if max_cost.is_some_and(|most| cost > most) { Err(too_dear()) } else { self.check_quota(&it) },
            )
            .err();
        self.settle(self.move_on(&it, if it.failure.is_some() { Phase::Releasing } else { next })?)
    }

    /// A user's quota here also bounds what they have this broker book elsewhere.
    fn check_quota(&self, it: &Delegation) -> Result<()> {
        let (quota, now) = (self.settings()?.controls.user_quota(&it.owner), self.now());
        if quota.is_unlimited() {
            return Ok(());
        }
        let held =
            self.bookings(&BookingsRequest { owner: Some(it.owner.clone()), ..BookingsRequest::default() })?.bookings;
        let is_other = |other: &Booking| other.id != it.id && it.seen().all(|(_, seen)| seen.id != other.id);
        let all: Vec<_> = held.into_iter().filter(is_other).chain(it.shown(now.timestamp())).collect();
        let uses = all
            .iter()
            .flat_map(|it| &it.allocations)
            .map(|it| (Interval { start: it.start.into(), end: it.end.into() }, it.cpus, it.devices));
        quota
            .excess_of(all.len(), uses, now)
            .map_or(Ok(()), |excess| Err(Error::new(Code::OverQuota, format!("{} {excess}", it.owner))))
    }

    /// Does what its phase calls for, as far as the brokers answer.
    pub(super) fn settle(&self, mut it: Delegation) -> Result<Delegation> {
        loop {
            let (before, now) = (it.phase, self.now().timestamp());
            let next = match before {
                Phase::Holding { until } if until < Timestamp::now() => {
                    it.failure = Some(Error::new(Code::Unreachable, "it was cut off before it was decided"));
                    Phase::Releasing
                }
                Phase::Confirming => {
                    let errors = self.tell_parts(&mut it, &Deed::Accept);
                    it.failure = errors.iter().find(|error| is_final(error)).cloned();
                    it.failure
                        .as_ref()
                        .map_or(if errors.is_empty() { Phase::Booked } else { before }, |_| Phase::Releasing)
                }
                Phase::Releasing => match self.tell_parts(&mut it, &Deed::Cancel).iter().all(is_final) {
                    false if it.seen().any(|(_, seen)| seen.state.is_standing() && seen.end > now) => before,
                    false if it.failure.is_some() => {
                        return self.move_on(&it, Phase::Sweeping { until: Timestamp::now() + SWEEP });
                    }
                    _ => Phase::Closed,
                },
                Phase::Sweeping { until }
                    if until < Timestamp::now() || self.tell_parts(&mut it, &Deed::Cancel).iter().all(is_final) =>
                {
                    Phase::Closed
                }
                Phase::Held | Phase::Booked if it.shown(now).is_some_and(|it| !it.state.is_standing()) => Phase::Closed,
                _ => return Ok(it),
            };
            it = self.move_on(&it, next)?;
            if it.phase == before {
                return Ok(it);
            }
        }
    }

    /// Goes on past a failure, and returns them all.
    pub(super) fn tell_parts(&self, it: &mut Delegation, deed: &Deed) -> Vec<Error> {
        (0..it.parts.len()).filter_map(|at| self.tell_part(it, at, deed).err()).collect()
    }

    pub(super) fn tell_part(&self, it: &mut Delegation, at: usize, deed: &Deed) -> Result<()> {
        let Part { route, key, seen, .. } = &mut it.parts[at];
        let booking = if route.is_empty() {
            let owner = Self { caller: Identity { name: it.owner.clone(), role: Role::User }, ..self.clone() };
            owner.do_deed(&format!("{KEY_PREFIX}{key}"), deed)
        } else {
            self.send_mandate(&self.new_journey()?, route, key, deed)
        };
        let as_ours =
            |error: Error| error.renaming(seen.as_ref().map_or(&*key, |seen| &seen.id), &it.id).about(broker_at(route));
        let booking = booking.map_err(as_ours).inspect_err(|error| it.trouble = Some(error.message().to_owned()));
        booking.map(|booking| *seen = Some(booking))
    }

    /// To the first broker on the route. Trust decides what may be booked, and not what may be followed or given back.
    pub(super) fn send_mandate(&self, journey: &Journey, route: &[String], key: &str, deed: &Deed) -> Result<Booking> {
        let takes_more = matches!(deed, Deed::Reserve(_) | Deed::Hold | Deed::Extend(_));
        let (partner, journey, wait) = self.first_hop(journey, route, takes_more)?;
        let mandate = Mandate { journey, route: route[1..].to_vec(), key: key.to_owned(), deed: deed.clone() };
        self.call(&partner, "POST /v1/federation/bookings", &mandate, wait)
    }

    fn count_outcome(&self, part: &Part, is_had: bool) -> Result<()> {
        part.route.first().map_or(Ok(()), |name| self.amend_partner(name, |partner| partner.outcomes.push(is_had)))
    }

    /// What its owner is told: the booking, or why there is none yet.
    pub(super) fn verdict(&self, it: &Delegation) -> Result<Booking> {
        let pending = |what: &str| {
            let error =
                Error::new(Code::Unreachable, format!("`{}` is {what}, but a broker has not confirmed that", it.id))
                    .with_notes(it.trouble.clone());
            Err(error.with_help(format!("a server goes on trying, and so does `gridmatch show {}`", it.id)))
        };
        match (it.phase, &it.failure) {
            (Phase::Holding { .. }, _) => pending("being booked"),
            (Phase::Confirming, _) => pending("decided"),
            (_, Some(failure)) => Err(failure.clone()),
            (Phase::Releasing, _) => pending("cancelled"),
            _ => it.shown(self.now().timestamp()).map_or_else(|| pending("on offer"), Ok),
        }
    }
}
