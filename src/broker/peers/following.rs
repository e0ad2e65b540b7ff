//! A forwarded booking after it was made: it is listed, shown and changed through its home broker.

use std::collections::HashSet;

use super::commitment::is_final;
use super::delegation::{Delegation, Phase, state_at};
use crate::api::federation::Deed;
use crate::api::{Allocation, Booking, BookingsRequest, ReleaseRequest, ResizeRequest};
use crate::broker::Broker;
use crate::broker::desk::new_end;
use crate::diagnostic::{Code, Error, Result};
use crate::values::{Instant, Seconds};

#[derive(Default)]
pub struct Listing {
    pub bookings: Vec<Booking>,
    /// The ids of the agreements here that are only parts of them.
    pub parts: HashSet<String>,
    /// Whether the request's cursor is past all the agreements that are here.
    pub has_cursor: bool,
}

impl Broker {
    /// Does `here`, unless the id is that of a forwarded booking. With no `deed`, such a one cannot be changed so.
    pub(in crate::broker) fn here_or_forwarded(
        &self,
        id: &str,
        deed: impl Into<Option<Deed>>,
        here: impl FnOnce() -> Result<Booking>,
    ) -> Result<Booking> {
        let Some(it) = self.delegation(id)? else { return here() };
        let deed = deed.into().ok_or_else(|| {
            Error::new(Code::Unsupported, format!("`{id}` is with another broker, and has no tickets"))
        })?;
        if !matches!(deed, Deed::Show) {
            self.check_owner(id, &it.owner)?;
        }
        let mut it = self.settle(it)?;
        let it = match (&deed, it.phase) {
            (Deed::Show, _) => return self.followed(it),
            (Deed::Cancel, Phase::Closed) => return self.followed(it),
            (Deed::Cancel, _) => {
                while ![Phase::Releasing, Phase::Closed].contains(&it.phase) {
                    it = self.move_on(&it, Phase::Releasing)?;
                }
                self.settle(it)?
            }
            (Deed::Hold | Deed::Accept, Phase::Offered { .. }) => {
                // A failure from here on turns the offer down, which a broker that is away for a moment should not.
                self.tell_parts(&mut it, &Deed::Show).into_iter().next().map_or(Ok(()), Err)?;
                let (holds, holding) = (vec![Deed::Hold; it.parts.len()], self.holding(it.parts.len())?);
                match self.move_on(&it, holding)? {
                    it if it.phase != holding => it,
                    it => self.commit_to(
                        it,
                        &holds,
                        None,
                        if matches!(deed, Deed::Hold) { Phase::Held } else { Phase::Confirming },
                    )?,
                }
            }
            (Deed::Accept, Phase::Held) => self.settle(self.move_on(&it, Phase::Confirming)?)?,
            (Deed::Hold, Phase::Held)
            | (Deed::Accept, Phase::Booked)
            | (_, Phase::Holding { .. } | Phase::Confirming) => it,
            (Deed::Extend(_) | Deed::Shorten(_) | Deed::Release(_) | Deed::Claim | Deed::Complete, Phase::Booked) => {
                self.tell_parts(&mut it, &Deed::Show).into_iter().next().map_or(Ok(()), Err)?;
                let outcome = self.change_parts(&mut it, &deed);
                let it = self.settle(self.move_on(&it, it.phase)?)?;
                outcome.map(|()| it)?
            }
            _ => {
                return Err(Error::new(
                    Code::Conflict,
                    format!("`{id}` is {}, and that cannot be done to it", self.followed(it)?.state),
                ));
            }
        };
        self.verdict(&it)
    }

    /// As its brokers show it now, or else as they last did.
    fn followed(&self, mut it: Delegation) -> Result<Booking> {
        let errors = if it.phase == Phase::Closed && it.seen().next().is_some() {
            Vec::new()
        } else {
            self.tell_parts(&mut it, &Deed::Show)
        };
        let it = self.settle(self.move_on(&it, it.phase)?)?;
        let Some(booking) = it.shown(self.now().timestamp()) else {
            return it
                .failure
                .iter()
                .chain(&errors)
                .next()
                .map_or_else(|| self.verdict(&it), |error| Err(error.clone()));
        };
        let stale =
            errors.iter().filter(|it| !is_final(it)).map(|error| format!("it may have changed: {}", error.message()));
        Ok(Booking {
            problem: booking.problem.clone().into_iter().chain(stale).reduce(|a, b| format!("{a}; {b}")),
            ..booking
        })
    }

    fn change_parts(&self, it: &mut Delegation, deed: &Deed) -> Result<()> {
        let now = self.now().timestamp();
        let seen = it.parts.iter().enumerate().filter_map(|(at, part)| Some((at, part.seen.clone()?)));
        let standing: Vec<_> = seen.filter(|(_, seen)| state_at(seen, now).is_standing()).collect();
        match deed {
            _ if standing.is_empty() => self.tell_part(it, 0, deed),
            Deed::Extend(request) => self.resize_parts(it, &standing, request, 1),
            Deed::Shorten(request) => self.resize_parts(it, &standing, request, -1),
            Deed::Release(request) if standing.len() > 1 => self.release_parts(it, &standing, request),
            _ => standing.iter().try_for_each(|(at, _)| self.tell_part(it, *at, deed)),
        }
    }

    /// If one part cannot be extended, the others are cut back. If it was cut off, doing it again brings the rest level.
    fn resize_parts(
        &self,
        it: &mut Delegation,
        standing: &[(usize, Booking)],
        request: &ResizeRequest,
        sign: i64,
    ) -> Result<()> {
        let ends = standing.iter().map(|(_, seen)| Instant::from(seen.end));
        let Some(was) = ends.min_by_key(|end| sign * end.0) else { return Ok(()) };
        let end = new_end(request, was, sign, &self.zone()?, self.now())?;
        let until = |end: Instant| ResizeRequest { by: None, until: Some(end.to_string()) };
        let deed = if sign > 0 { Deed::Extend(until(end)) } else { Deed::Shorten(until(end)) };
        let due: Vec<_> = standing.iter().filter(|(_, seen)| end == was || end != seen.end.into()).collect();
        for (done, (at, _)) in due.iter().enumerate() {
            if let Err(error) = self.tell_part(it, *at, &deed) {
                // The one that failed may only have failed to say that it did not.
                for (at, seen) in due.iter().take(done + usize::from(!is_final(&error))).filter(|_| sign > 0) {
                    _ = self.tell_part(it, *at, &Deed::Shorten(until(seen.end.into())));
                }
                return Err(error);
            }
        }
        Ok(())
    }

    /// Each broker hears of its own nodes and devices. One that would be left with nothing has its part cancelled.
    fn release_parts(
        &self,
        it: &mut Delegation,
        standing: &[(usize, Booking)],
        request: &ReleaseRequest,
    ) -> Result<()> {
        let is_called = |held: &Allocation, name: &String| {
            *name == held.node || held.site.iter().any(|site| *name == format!("{site}/{}", held.node))
        };
        let is_meant =
            |held: &Allocation| request.node.is_empty() || request.node.iter().any(|name| is_called(held, name));
        let all = || standing.iter().flat_map(|(_, seen)| &seen.allocations);
        let lacking = request.node.iter().find(|name| !all().any(|held| is_called(held, name)));
        if let Some(name) =
            lacking.or(request.gpu.iter().find(|gpu| !all().any(|held| is_meant(held) && held.gpus.contains(gpu))))
        {
            return Err(Error::new(Code::NotFound, format!("`{}` does not hold `{name}`", it.id)));
        }
        let holders = |name: &&String| {
            standing.iter().filter(|(_, seen)| seen.allocations.iter().any(|held| is_called(held, name))).count()
        };
        if let Some(name) = request.node.iter().find(|name| holders(name) > 1) {
            return Err(Error::new(Code::Ambiguous, format!("several brokers have a node `{name}` in it"))
                .with_help("write SITE/NAME"));
        }
        let has_amounts = request.cpus.is_some() || request.memory.is_some();
        let is_whole = request.gpu.is_empty() && !has_amounts;
        if is_whole && all().all(is_meant) {
            return Err(Error::new(Code::BadRequest, format!("that is all that `{}` holds", it.id))
                .with_help("cancel it instead"));
        }
        for (at, Booking { allocations, .. }) in
            standing.iter().filter(|(_, seen)| seen.allocations.iter().any(is_meant))
        {
            let mut own = request.clone();
            own.node.retain(|name| allocations.iter().any(|held| is_called(held, name)));
            own.gpu.retain(|gpu| allocations.iter().any(|held| is_meant(held) && held.gpus.contains(gpu)));
            match () {
                () if is_whole && allocations.iter().all(is_meant) => {
                    self.tell_part(it, *at, &Deed::Cancel).map(|()| it.parts[*at].is_released = true)?
                }
                () if is_whole || has_amounts || !own.gpu.is_empty() => self.tell_part(it, *at, &Deed::Release(own))?,
                () => {}
            }
        }
        Ok(())
    }

    /// As they were last seen, in order of start.
    pub(in crate::broker) fn forwarded_bookings(&self, request: &BookingsRequest) -> Result<Listing> {
        let (now, cursor) =
            (self.now().timestamp(), request.cursor.as_deref().map(|id| self.delegation(id)).transpose()?.flatten());
        let all: Vec<Delegation> =
            self.database.glance(|tables| if request.all { tables.records("") } else { tables.open_records() })?;
        let here = all.iter().flat_map(Delegation::seen).filter(|(part, _)| part.route.is_empty());
        let (parts, place) =
            (here.map(|(_, seen)| seen.id.clone()).collect(), |it: &Booking| (it.start, it.id.clone()));
        let after = cursor.as_ref().and_then(|it| it.shown(now)).map(|it| place(&it));
        let is_wanted = |it: &Booking| {
            (request.all || it.state.is_standing())
                && request.owner.as_ref().is_none_or(|owner| *owner == it.owner)
                && (request.project.is_none() || request.project == it.project)
                && Some(place(it)) > after
        };
        let booked = all.iter().filter(|it| !matches!(it.phase, Phase::Offered { .. }) && !it.is_void());
        let mut bookings: Vec<_> = booked.filter_map(|it| it.shown(now)).filter(is_wanted).collect();
        bookings.sort_by_key(place);
        Ok(Listing { bookings, parts, has_cursor: cursor.is_some() })
    }

    /// One round of a server's work: keeps summaries fresh, finishes what was cut off, and follows what stands.
    pub(crate) fn tend_peers(&self) -> Result<()> {
        let before = self.partners()?;
        let after = self.refreshed(before.clone())?;
        let heard = before.iter().zip(&after).filter(|(was, is)| was.asked != is.asked && is.failure.is_none());
        let heard: HashSet<_> = heard.map(|(_, partner)| &partner.name).collect();
        for it in self.database.glance(|tables| tables.open_records::<Delegation>())? {
            let is_due = it.phase == Phase::Booked
                && it.parts.iter().filter_map(|part| part.route.first()).any(|it| heard.contains(it));
            let (id, outcome) =
                (it.id.clone(), if is_due { self.followed(it).map(drop) } else { self.settle(it).map(drop) });
            outcome.unwrap_or_else(|error| tracing::warn!("the forwarded booking `{id}` is held up: {error}"));
        }
        self.keep_offers(&[])
    }

    /// Stores new offers, and clears away those that expired over a day ago.
    pub(super) fn keep_offers(&self, offers: &[Delegation]) -> Result<()> {
        let (bar, mut old) = (
            (self.now() - Seconds::DAY).timestamp(),
            self.database.glance(|tables| tables.open_records::<Delegation>())?,
        );
        old.retain(|it| self.options.now.is_none() && matches!(it.phase, Phase::Offered { until } if until < bar));
        if offers.is_empty() && old.is_empty() {
            return Ok(());
        }
        let transaction = self.database.write()?;
        old.iter().try_for_each(|it| transaction.tables().delete::<Delegation>(&it.id))?;
        offers.iter().try_for_each(|it| transaction.tables().put(it))?;
        transaction.commit()
    }
}
