//! Offers and bookings. Each decision is taken under the database's write lock, on all that was committed.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_128;

use super::placement::{Search, hindered};
use super::wish::Wording;
use super::{Broker, lock};
use crate::api::{Allocation, Booking, BookingRequest, BookingState, Bookings, BookingsRequest, Offer, Offers};
use crate::booking::{Agreement, Ledger, RetryKey, Stage};
use crate::diagnostic::{Code, Error, Result};
use crate::matching::{Degree, need_again};
use crate::planning::{Calendar, Claim, Placement, Window};
use crate::storage::{Period, Tables};
use crate::values::{Instant, Seconds};

const DEFAULT_OFFERS: usize = 3;
const MAX_OFFERS: usize = 100;
const MAX_KEY_LENGTH: usize = 255;
/// An offer lasts this long, but only a little past its start.
const OFFER_LIFE: Seconds = Seconds(24 * 3600);
const OFFER_GRACE: Seconds = Seconds(15 * 60);

impl Broker {
    /// Slots that are free now: the earliest first, then the earliest on other nodes.
    pub fn offer(&self, request: &BookingRequest) -> Result<Offers> {
        let limit = request.limit.unwrap_or(DEFAULT_OFFERS);
        if !(1..=MAX_OFFERS).contains(&limit) {
            return Err(Error::new(Code::BadValue, format!("the limit on offers is from 1 to {MAX_OFFERS}")));
        }
        self.decide(request, |search, tables, calendar, now| {
            let (mut offers, mut offered) = (Vec::new(), HashSet::new());
            while offers.len() < limit
                && let Some(placement) = search.earliest(calendar, &offered)
            {
                offered.extend(placement.claims.iter().map(|claim| claim.node.clone()));
                let expires =
                    (now + OFFER_LIFE).min(placement.interval.start + OFFER_GRACE).min(placement.interval.end);
                let offer = draw_up(tables, search, placement, Stage::Offered { expires }, now)?;
                tables.save(&offer)?;
                let Booking { id, start, end, allocations, .. } = booking(&offer, now);
                offers.push(Offer { id, start, end, expires: expires.timestamp(), allocations });
            }
            // They are kept for a day more, so that a late caller hears "expired" and not "unknown".
            // A clock that was replaced makes nothing expire for others.
            if self.options.now.is_none() {
                tables.forget_offers(Instant(now.0 - OFFER_LIFE.0))?;
            }
            if offers.is_empty() {
                Err(search.no_slot(calendar))
            } else {
                Ok(Offers { goal: search.wish.goal.to_string(), offers })
            }
        })
    }

    /// Books the earliest slot within the request's limits. It is on disk when this returns.
    pub fn book(&self, request: &BookingRequest) -> Result<Booking> {
        let retry = request.key.as_deref().map(|key| retry_key(key, request)).transpose()?;
        if retry.is_some()
            && let Some(earlier) = self.database.read(|tables| earlier_try(tables, retry.as_ref()))?
        {
            return Ok(booking(&earlier, self.now()));
        }
        self.decide(request, |search, tables, calendar, now| {
            if let Some(earlier) = earlier_try(tables, retry.as_ref())? {
                return Ok(booking(&earlier, now));
            }
            let placement = search.earliest(calendar, &HashSet::new()).ok_or_else(|| search.no_slot(calendar))?;
            let agreement =
                Agreement { retry: retry.clone(), ..draw_up(tables, search, placement, Stage::Accepted, now)? };
            tables.save(&agreement)?;
            Ok(booking(&agreement, now))
        })
    }

    /// Books an offer as it was shown, if all of it is still there and free. Accepting it again does nothing more.
    pub fn accept(&self, id: &str) -> Result<Booking> {
        self.database.read(|tables| tables.agreement(id))?.ok_or_else(|| unknown("offer", id))?;
        self.knowledge()?;
        self.with_calendar(|tables, calendar| {
            let (mut agreement, now) = (tables.agreement(id)?.ok_or_else(|| unknown("offer", id))?, self.now());
            match agreement.stage {
                Stage::Accepted => return Ok(booking(&agreement, now)),
                Stage::Cancelled { .. } => {
                    return Err(Error::new(Code::Conflict, format!("`{id}` was booked and then cancelled")));
                }
                Stage::Offered { expires } if expires <= now => {
                    return Err(Error::new(Code::NoSlot, format!("the offer `{id}` expired at {expires}"))
                        .with_help("ask for a new one"));
                }
                Stage::Offered { .. } => self.check_offer(&agreement, calendar)?,
            }
            agreement.stage = Stage::Accepted;
            tables.save(&agreement)?;
            Ok(booking(&agreement, now))
        })
    }

    /// Gives a booking back. Cancelling it again does nothing more.
    pub fn cancel(&self, id: &str) -> Result<Booking> {
        self.booking(id)?;
        let (transaction, now) = (self.database.write()?, self.now());
        let mut agreement = transaction.tables().agreement(id)?.ok_or_else(|| unknown("booking", id))?;
        if agreement.stage == Stage::Accepted {
            if agreement.interval.end <= now {
                return Err(Error::new(
                    Code::Conflict,
                    format!("`{id}` ended at {}, and cannot be cancelled", agreement.interval.end),
                ));
            }
            agreement.stage = Stage::Cancelled { at: now };
            transaction.tables().save(&agreement)?;
            transaction.commit()?;
        }
        Ok(booking(&agreement, now))
    }

    /// One booking, whatever its state.
    pub fn booking(&self, id: &str) -> Result<Booking> {
        let agreement =
            self.database.read(|tables| tables.agreement(id))?.filter(|it| !matches!(it.stage, Stage::Offered { .. }));
        agreement.map(|agreement| booking(&agreement, self.now())).ok_or_else(|| unknown("booking", id))
    }

    /// Bookings in order of start.
    pub fn bookings(&self, request: &BookingsRequest) -> Result<Bookings> {
        let now = self.now();
        let period = if request.all { Period::Ever } else { Period::Standing(now) };
        let agreements = self.database.read(|tables| tables.bookings(period, request.limit.unwrap_or(usize::MAX)))?;
        Ok(Bookings { bookings: agreements.iter().map(|agreement| booking(agreement, now)).collect() })
    }

    /// Matches before taking the lock, and again under it only if the sources changed meanwhile.
    fn decide<T>(
        &self,
        request: &BookingRequest,
        decide: impl FnOnce(&Search<'_>, Tables<'_>, &Calendar, Instant) -> Result<T>,
    ) -> Result<T> {
        let (early, now) = (self.booking_wish(self.knowledge()?, request)?, self.now());
        let search = self.search(&early, request, now)?;
        self.with_calendar(|tables, calendar| match self.knowledge()? {
            latest if std::sync::Arc::ptr_eq(&latest, &early.real) => decide(&search, tables, calendar, now),
            latest => decide(&self.search(&self.booking_wish(latest, request)?, request, now)?, tables, calendar, now),
        })
    }

    /// Runs `work` in a transaction, with the calendar level with the log. What it saves reaches the
    /// calendar as any other process's change does, so a failed commit leaves nothing to undo.
    fn with_calendar<T>(&self, work: impl FnOnce(Tables<'_>, &Calendar) -> Result<T>) -> Result<T> {
        let transaction = self.database.write()?;
        let (tables, mut slot) = (transaction.tables(), lock(&self.ledger));
        let (mut ledger, changed) = match slot.take() {
            Some((ledger, position)) => (ledger, tables.agreements_after(position)?),
            None => (Ledger::default(), tables.bookings(Period::Standing(self.now()), usize::MAX)?),
        };
        changed.iter().for_each(|agreement| ledger.record(agreement));
        let (ledger, _) = slot.insert((ledger, tables.last_agreement_change()?));
        let outcome = work(tables, ledger.calendar())?;
        transaction.commit().map(|()| outcome)
    }

    fn check_offer(&self, offer: &Agreement, calendar: &Calendar) -> Result<()> {
        let wish = self.wish(
            self.knowledge()?,
            Wording { goal: &offer.stored_goal, view: offer.view.as_deref(), ..Wording::default() },
        )?;
        let (ranking, store) = (wish.matcher().rank(&wish.goal, &[], Degree::Exact, usize::MAX), &wish.real.store);
        let window =
            Window { earliest: offer.interval.start, latest: offer.interval.start, length: offer.interval.length() };
        let gone = |code, cause: String| {
            Error::new(code, format!("the offer `{}` no longer stands: {cause}", offer.id))
                .with_help("ask for a new one")
        };
        for claim in &offer.claims {
            let row = ranking
                .candidates
                .iter()
                .map(|candidate| candidate.row)
                .find(|row| *ranking.population.key(*row) == claim.node);
            let row =
                row.ok_or_else(|| gone(Code::NoMatch, format!("{} does not meet its goal any more", claim.node)))?;
            let need = need_again(store, ranking.population.id(row), claim);
            let need = need.map_err(|obstacle| gone(Code::Unavailable, hindered(&obstacle, &[&claim.node])))?;
            if calendar.earliest(std::iter::once(need), 1, window).is_none() {
                return Err(gone(Code::NoSlot, format!("{} has been booked since", claim.node)));
            }
        }
        Ok(())
    }
}

fn draw_up(
    tables: Tables<'_>,
    search: &Search<'_>,
    placement: Placement,
    stage: Stage,
    now: Instant,
) -> Result<Agreement> {
    let mut random = fastrand::Rng::new();
    let mut id = Agreement::new_id(&mut random);
    while tables.agreement(&id)?.is_some() {
        id = Agreement::new_id(&mut random);
    }
    let (goal, stored_goal) = (search.wish.goal.to_string(), format!("{:#}", search.wish.goal));
    Ok(Agreement {
        id,
        stage,
        interval: placement.interval,
        claims: placement.claims,
        goal,
        stored_goal,
        created: now,
        retry: None,
        view: search.wish.view_name().map(str::to_owned),
    })
}

fn retry_key(key: &str, request: &BookingRequest) -> Result<RetryKey> {
    if key.is_empty() || key.len() > MAX_KEY_LENGTH {
        return Err(Error::new(Code::BadValue, format!("a key is from 1 to {MAX_KEY_LENGTH} bytes long")));
    }
    // Only what was set counts, so that a field that is added later leaves the digest alone.
    let fields = serde_json::to_value(request).ok().and_then(|value| value.as_object().cloned()).unwrap_or_default();
    let set = fields
        .iter()
        .filter(|(_, value)| {
            !value.is_null() && **value != false && value.as_array().is_none_or(|list| !list.is_empty())
        })
        .map(|(name, value)| format!("{name}={value};"));
    Ok(RetryKey { key: key.to_owned(), request: format!("{:x}", xxh3_128(set.collect::<String>().as_bytes())) })
}

fn earlier_try(tables: Tables<'_>, retry: Option<&RetryKey>) -> Result<Option<Agreement>> {
    let Some(retry) = retry else { return Ok(None) };
    match tables.agreement_under(&retry.key)? {
        Some(earlier) if earlier.retry.as_ref() != Some(retry) => Err(Error::new(
            Code::Conflict,
            format!("the key `{}` was used for another request, booked as `{}`", retry.key, earlier.id),
        )),
        earlier => Ok(earlier),
    }
}

fn unknown(what: &str, id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no {what} `{id}`"))
}

pub(super) fn booking(agreement: &Agreement, now: Instant) -> Booking {
    let state = match agreement.stage {
        Stage::Cancelled { .. } => BookingState::Cancelled,
        _ if agreement.interval.end <= now => BookingState::Completed,
        _ if agreement.interval.start < now => BookingState::Active,
        _ => BookingState::Accepted,
    };
    let allocation = |claim: &Claim| Allocation {
        node: claim.node.name.to_string(),
        site: claim.node.site.as_deref().map(str::to_owned),
        cpus: claim.amounts.cpus,
        memory: claim.amounts.memory,
        gpus: claim.gpus.iter().map(ToString::to_string).collect(),
        exclusive: claim.exclusive,
    };
    Booking {
        id: agreement.id.clone(),
        state,
        start: agreement.interval.start.timestamp(),
        end: agreement.interval.end.timestamp(),
        goal: agreement.goal.clone(),
        allocations: agreement.claims.iter().map(allocation).collect(),
    }
}
