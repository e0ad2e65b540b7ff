//! A forwarded booking after it was made: what each command does to it, and how it is listed.

use std::collections::HashSet;

use super::commitment::is_final;
use super::delegation::{Delegation, Phase};
use crate::api::federation::Deed;
use crate::api::{Booking, BookingsRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::Broker;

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
    pub(super) fn followed(&self, mut it: Delegation) -> Result<Booking> {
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
}
