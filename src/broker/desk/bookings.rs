//! From a request, or an offer, to a hold or a booking.

use std::borrow::Cow;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::job::Job;
use super::pool::Choice;
use super::shown::booking;
use super::{Desk, Stock};
use crate::api::federation::{Deed, set_fields};
use crate::api::{Batch, BatchOutcome, BatchRequest, Booking, BookingRequest, BookingState, Bookings, BookingsRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::booking::{Agreement, Change, RetryKey, Stage};
use crate::broker::Broker;
use crate::broker::peers::check_not_forwarded;
use crate::storage::{Scope, Tables};

const MAX_KEY_LENGTH: usize = 255;
const MAX_BATCH: usize = 1_000;

impl Broker {
    /// Books, or holds, the earliest slot within the request's limits. It is on disk when this returns.
    pub fn book(&self, request: &BookingRequest) -> Result<Booking> {
        let retry = retry_key(request)?;
        if retry.is_some()
            && let Some(earlier) =
                self.database.read(|tables| earlier_try(tables, self.owner_of(request)?, retry.as_ref()))?
        {
            return Ok(booking(&earlier, self.now()));
        }
        if request.federated { self.federated_booking(request, retry) } else { self.book_here(request, retry) }
    }

    pub(in crate::broker) fn book_here(&self, request: &BookingRequest, retry: Option<RetryKey>) -> Result<Booking> {
        let request = &*self.countered(request)?;
        self.with_job(request, |desk, stock, job| desk.book(stock, job, request, retry))
    }

    /// Books each request that fits, in one transaction, starting with those that have the fewest other options.
    pub fn book_all(&self, BatchRequest { requests }: &BatchRequest) -> Result<Batch> {
        if requests.len() > MAX_BATCH || requests.iter().any(|request| request.counter.is_some() || request.federated) {
            return Err(Error::new(
                Code::BadRequest,
                format!("a batch has at most {MAX_BATCH} requests, and none with `counter` or `federated`"),
            ));
        }
        self.stock()?;
        self.at_desk(|desk| {
            let (stock, now) = (desk.stock()?, desk.now);
            let mut jobs: Vec<_> =
                requests.iter().map(|request| Job::read(self, &stock, request, now)).enumerate().collect();
            // A mistake refuses all, so that the corrected batch books nothing twice.
            if let Some((at, Err(error))) =
                jobs.iter().find(|(_, job)| job.as_ref().is_err_and(|it| it.code().exit_status() > 1))
            {
                return Err(error.clone().about(format!("request {}", at + 1)));
            }
            jobs.sort_by_cached_key(|(_, job)| job.as_ref().ok().map(Job::freedom));
            let mut outcomes = vec![BatchOutcome { booking: None, error: None }; jobs.len()];
            for (at, job) in jobs {
                match job.and_then(|job| desk.book(&stock, &job, &requests[at], retry_key(&requests[at])?)) {
                    Ok(booking) => outcomes[at].booking = Some(booking),
                    // A refusal comes before any write, but these may not.
                    Err(error) if matches!(error.code(), Code::Storage | Code::Internal | Code::TooLarge) => {
                        return Err(error);
                    }
                    Err(error) => outcomes[at].error = Some(error),
                }
            }
            Ok(Batch { outcomes })
        })
    }

    /// Books an offer or a hold as it was shown, if all of it is still there and free. Accepting it again does nothing more.
    pub fn accept(&self, id: &str) -> Result<Booking> {
        self.here_or_forwarded(id, Deed::Accept, || self.take_up(id, false))
    }

    /// Keeps an offer's slot free for a short while, at no charge.
    pub fn hold(&self, id: &str) -> Result<Booking> {
        self.here_or_forwarded(id, Deed::Hold, || self.take_up(id, true))
    }

    /// One agreement, whatever its state.
    pub fn booking(&self, id: &str) -> Result<Booking> {
        self.here_or_forwarded(id, Deed::Show, || Ok(booking(&self.agreement(id)?, self.now())))
    }

    /// Holds and bookings, in order of start.
    pub fn bookings(&self, request: &BookingsRequest) -> Result<Bookings> {
        let (BookingsRequest { all, owner, project, limit, cursor }, now) = (request, self.now());
        let scope = Scope {
            owner: owner.as_deref(),
            project: project.as_deref(),
            following: cursor.as_deref(),
            ..Scope::from(if *all { Instant(-1) } else { now })
        };
        let (forwarded, limit) = (self.forwarded_bookings(request)?, limit.unwrap_or(usize::MAX));
        let is_wanted = |it: &Agreement| (*all || it.state(now).is_standing()) && !forwarded.parts.contains(&it.id);
        let mut bookings = Vec::new();
        if !forwarded.has_cursor {
            cursor.as_deref().map(|id| self.agreement(id)).transpose()?;
            let own =
                self.database.read(|tables| tables.first_agreements(scope, limit.saturating_add(1), is_wanted))?;
            bookings.extend(own.iter().map(|agreement| booking(agreement, now)));
        }
        bookings.extend(forwarded.bookings);
        let has_more = bookings.len() > limit;
        bookings.truncate(limit);
        Ok(Bookings { next: bookings.last().filter(|_| has_more).map(|last| last.id.clone()), bookings })
    }

    /// Matches before taking the lock, and again under it only if something has changed meanwhile.
    pub(super) fn with_job<T>(
        &self,
        request: &BookingRequest,
        work: impl FnOnce(&mut Desk<'_>, &Stock, &Job) -> Result<T>,
    ) -> Result<T> {
        Job::read(self, &*self.stock()?, request, self.now())?;
        self.at_desk(|desk| {
            if let Some(id) = &request.counter {
                desk.decline(desk.own(id)?, Some("a counter-offer was made".to_owned()))?;
            }
            let stock = desk.stock()?;
            work(desk, &stock, &Job::read(self, &stock, request, desk.now)?)
        })
    }

    /// The request, with what it leaves unset taken from the offer that it counters.
    pub(super) fn countered<'a>(&self, request: &'a BookingRequest) -> Result<Cow<'a, BookingRequest>> {
        let Some(id) = &request.counter else { return Ok(Cow::Borrowed(request)) };
        let offer = self.agreement(id)?;
        let template = offer.request.as_deref().and_then(|text| serde_json::from_str(text).ok());
        let mut fields: Map<_, _> =
            template.ok_or_else(|| Error::new(Code::Conflict, format!("`{id}` is booked, and cannot be countered")))?;
        // Its times were meant from when they were written, and its own start is the new point of departure.
        fields.retain(|name, _| !["at", "after", "before", "key", "hold", "counter"].contains(&&**name));
        if request.after.is_none() && request.before.is_none() && offer.span().start > self.now() {
            fields.insert("at".to_owned(), offer.span().start.to_string().into());
        }
        fields.extend(set_fields(request));
        serde_json::from_value(fields.into())
            .map(Cow::Owned)
            .map_err(|cause| Error::new(Code::Internal, cause.to_string()))
    }

    fn take_up(&self, id: &str, only_holds: bool) -> Result<Booking> {
        self.agreement(id)?;
        self.stock()?;
        self.at_desk(|desk| {
            let (mut agreement, stock, now) = (desk.own(id)?, desk.stock()?, desk.now);
            match agreement.state(now) {
                BookingState::Held if only_holds => return Ok(booking(&agreement, now)),
                BookingState::Offered | BookingState::Held => {}
                BookingState::Expired => {
                    let error = Error::new(
                        Code::NoSlot,
                        format!("the offer `{id}` expired at {}", agreement.expiry().unwrap_or(now)),
                    );
                    return Err(error.with_help("ask for a new one"));
                }
                _ if agreement.stage == Stage::Accepted && !only_holds => return Ok(booking(&agreement, now)),
                _ => return Err(desk.too_late(&agreement, if only_holds { "held" } else { "accepted" })),
            }
            desk.check_limits(&stock, &agreement, agreement.cost)?;
            if let Err(error) = desk.take_room(&stock, &agreement) {
                // What an open reservation promises is not those very nodes.
                let elsewhere =
                    agreement.is_open.then(|| desk.reseated(&stock, &desk.ledger().calendar_without(id), &agreement));
                let gone = || error.about(format!("the offer `{id}` no longer stands")).with_help("ask for a new one");
                agreement = elsewhere.flatten().ok_or_else(gone)?;
            }
            desk.note(&mut agreement, if only_holds { Change::Held } else { Change::Accepted }, None);
            desk.seal(agreement, only_holds)
        })
    }

    pub(in crate::broker) fn owner_of<'a>(&'a self, request: &'a BookingRequest) -> Result<&'a str> {
        request.user.as_deref().map_or(Ok(self.caller()), |user| self.on_behalf_of(user).map(|_| user))
    }
}

fn earlier_try(tables: Tables<'_>, owner: &str, retry: Option<&RetryKey>) -> Result<Option<Agreement>> {
    let Some(retry) = retry else { return Ok(None) };
    match tables.agreement_under(owner, &retry.key)? {
        Some(earlier) if earlier.retry.as_ref() != Some(retry) => Err(Error::new(
            Code::Conflict,
            format!("the key `{}` was used for another request, booked as `{}`", retry.key, earlier.id),
        )),
        earlier => Ok(earlier),
    }
}

impl Desk<'_> {
    fn book(&mut self, stock: &Stock, job: &Job, request: &BookingRequest, retry: Option<RetryKey>) -> Result<Booking> {
        if let Some(earlier) = earlier_try(self.tables, &job.client.name, retry.as_ref())? {
            return Ok(booking(&earlier, self.now));
        }
        retry.iter().try_for_each(|retry| check_not_forwarded(self.tables, &job.client.name, retry))?;
        let (planner, limits) = (self.planner(stock, &job.client, "")?, job.firm_limits());
        let plan = planner.plan(job, limits, Choice::Best).ok_or_else(|| planner.refusal(job, limits))?;
        let mut agreement = Agreement { retry, ..plan.agreement(job, Stage::Accepted) };
        self.check_limits(stock, &agreement, agreement.cost)?;
        self.enrol(&mut agreement, if request.hold { Change::Held } else { Change::Accepted }, request)?;
        plan.swapped.iter().try_for_each(|moved| self.save(moved))?;
        self.seal(agreement, request.hold)
    }

    /// One that neither an agreement nor a run has.
    pub(super) fn new_id(&self) -> Result<String> {
        loop {
            let id = Agreement::new_id(&mut fastrand::Rng::new());
            if self.tables.agreement(&id)?.is_none() && self.tables.record::<crate::execution::Run>(&id)?.is_none() {
                return Ok(id);
            }
        }
    }

    /// Gives a new agreement its id and the start of its history.
    pub(super) fn enrol(&self, agreement: &mut Agreement, change: Change, request: &BookingRequest) -> Result<()> {
        agreement.id = self.new_id()?;
        agreement.request = (change != Change::Accepted).then(|| Value::from(set_fields(request)).to_string());
        self.note(
            agreement,
            change,
            request.counter.as_ref().map(|id| format!("in answer to a counter-offer on {id}")),
        );
        Ok(())
    }

    /// Holds it, or else accepts it and charges for it.
    fn seal(&mut self, mut agreement: Agreement, only_holds: bool) -> Result<Booking> {
        let (span, controls) = (agreement.span(), &self.settings.controls);
        if only_holds {
            agreement.stage = Stage::Held { expires: span.end.min(self.now + controls.hold) };
        } else {
            (agreement.stage, agreement.request) = (Stage::Accepted, None);
            agreement.claim_by = controls.claim_within.map(|within| span.start.max(self.now) + within);
            self.charge(
                &agreement,
                i64::try_from(agreement.cost)
                    .map_err(|_| Error::new(Code::TooLarge, "the price is too high to charge"))?,
            )?;
        }
        agreement.problem = None;
        self.save(&agreement)?;
        Ok(booking(&agreement, self.now))
    }
}

fn retry_key(request: &BookingRequest) -> Result<Option<RetryKey>> {
    let Some(key) = request.key.clone() else { return Ok(None) };
    if key.is_empty() || key.len() > MAX_KEY_LENGTH {
        return Err(Error::new(Code::BadValue, format!("a key is from 1 to {MAX_KEY_LENGTH} bytes long")));
    }
    let set: String = set_fields(request).iter().map(|(name, value)| format!("{name}={value};")).collect();
    Ok(Some(RetryKey { key, request: format!("{:x}", xxh3_128(set.as_bytes())) }))
}
