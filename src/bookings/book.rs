//! From a request, or an offer, to a hold or a booking.

use std::borrow::Cow;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::draft::Draft;
use super::replies::booking;
use super::service::BookingService;
use crate::api::federation::set_fields;
use crate::api::{Booking, BookingRequest, Caller};
use crate::base::diagnostic::{Code, Error, Result};
use crate::planning::booking::{Agreement, BookingState, Change, RetryKey, Stage};
use crate::scheduler::{Choice, Job, Stock};

const MAX_KEY_LENGTH: usize = 255;

impl BookingService {
    /// The booking that an earlier try of this very request made, if the request has a retry key and there was one.
    pub fn earlier_booking(&self, caller: &Caller, request: &BookingRequest) -> Result<Option<Booking>> {
        let Some(retry) = retry_key(request)? else { return Ok(None) };
        let owner = caller.owner_of(request)?;
        let earlier = self.database.glance(|tables| tables.agreement_under(owner, &retry.key))?;
        Ok(same_request(earlier, &retry)?.map(|earlier| booking(&earlier, self.clock.now())))
    }

    /// Books, or holds, the earliest slot at this site within the request's limits.
    pub fn book(&self, caller: &Caller, request: &BookingRequest) -> Result<Booking> {
        if let Some(earlier) = self.earlier_booking(caller, request)? {
            return Ok(earlier);
        }
        let retry = retry_key(request)?;
        let request = &*self.countered(request)?;
        self.with_job(caller, request, |draft, stock, job| {
            if let Some(earlier) = draft.earlier_try(&job.client.name, retry.as_ref())? {
                return Ok(booking(&earlier, draft.now));
            }
            let (agreement, swapped) = draft.find_slot(stock, job)?;
            draft.take_slot(stock, Agreement { retry: retry.clone(), ..agreement }, &swapped, request)
        })
    }

    /// Matches the request's goals, and then makes the change that `work` plans for them. An offer that the request
    /// counters is turned down in the same change.
    pub fn with_job<T>(
        &self,
        caller: &Caller,
        request: &BookingRequest,
        mut work: impl FnMut(&mut Draft, &Stock, &Job) -> Result<T>,
    ) -> Result<T> {
        let read = |caller: &Caller, stock: &Stock| Job::read(caller, stock, request, self.clock.now());
        self.plan(caller, read, |draft, stock, job| {
            if let Some(id) = &request.counter {
                draft.decline(draft.own(id)?, Some("a counter-offer was made".to_owned()))?;
            }
            work(draft, stock, &job.as_of(draft.now))
        })
    }

    /// Books an offer or a hold as it was shown, if all of it is still there and free. Accepting it again does nothing.
    pub fn accept(&self, caller: &Caller, id: &str) -> Result<Booking> {
        self.take_up(caller, id, false)
    }

    /// Keeps an offer's slot free for a short while, at no charge.
    pub fn hold(&self, caller: &Caller, id: &str) -> Result<Booking> {
        self.take_up(caller, id, true)
    }

    /// A booking or an offer, whatever its state.
    pub fn booking(&self, id: &str) -> Result<Booking> {
        Ok(booking(&self.agreement(id)?, self.clock.now()))
    }

    /// The request, with what it leaves unset taken from the offer that it counters.
    pub fn countered<'a>(&self, request: &'a BookingRequest) -> Result<Cow<'a, BookingRequest>> {
        let Some(id) = &request.counter else { return Ok(Cow::Borrowed(request)) };
        let offer = self.agreement(id)?;
        let template = offer.request.as_deref().and_then(|text| serde_json::from_str(text).ok());
        let mut fields: Map<_, _> =
            template.ok_or_else(|| Error::new(Code::Conflict, format!("`{id}` is booked, and cannot be countered")))?;
        // Its times were meant from when they were written, and its own start is the new point of departure.
        fields.retain(|name, _| !["at", "after", "before", "key", "hold", "counter"].contains(&&**name));
        if request.after.is_none() && request.before.is_none() && offer.span().start > self.clock.now() {
            fields.insert("at".to_owned(), offer.span().start.to_string().into());
        }
        fields.extend(set_fields(request));
        serde_json::from_value(fields.into())
            .map(Cow::Owned)
            .map_err(|cause| Error::new(Code::Internal, cause.to_string()))
    }

    fn take_up(&self, caller: &Caller, id: &str, only_holds: bool) -> Result<Booking> {
        self.agreement(id)?;
        self.plan(
            caller,
            |_, _| Ok(()),
            |draft, stock, ()| {
                let mut agreement = draft.own(id)?;
                let now = draft.now;
                match agreement.state(now) {
                    BookingState::Held if only_holds => return Ok(booking(&agreement, now)),
                    BookingState::Offered | BookingState::Held => {}
                    BookingState::Expired => {
                        let expiry = agreement.expiry().unwrap_or(now);
                        let error = Error::new(Code::NoSlot, format!("the offer `{id}` expired at {expiry}"));
                        return Err(error.with_times([expiry]).with_help("ask for a new one"));
                    }
                    _ if agreement.stage == Stage::Accepted && !only_holds => return Ok(booking(&agreement, now)),
                    _ => return Err(draft.too_late(&agreement, if only_holds { "held" } else { "accepted" })),
                }
                draft.check_limits(&stock, &agreement, agreement.cost)?;
                if let Err(error) = draft.take_room(&stock, &agreement) {
                    // What an open reservation promises is not those very nodes.
                    let elsewhere = agreement
                        .is_open
                        .then(|| draft.scheduler(&stock).reseated(&draft.ledger.calendar_without(id), &agreement));
                    let gone =
                        || error.about(format!("the offer `{id}` no longer stands")).with_help("ask for a new one");
                    agreement = elsewhere.flatten().ok_or_else(gone)?;
                }
                draft.note(&mut agreement, if only_holds { Change::Held } else { Change::Accepted }, None);
                draft.seal(stock, agreement, only_holds)
            },
        )
    }
}

/// Passes on the booking that was made under a retry key, unless that was for another request.
fn same_request(earlier: Option<Agreement>, retry: &RetryKey) -> Result<Option<Agreement>> {
    match earlier {
        Some(earlier) if earlier.retry.as_ref() != Some(retry) => Err(key_in_use(retry, &earlier.id)),
        earlier => Ok(earlier),
    }
}

pub fn key_in_use(retry: &RetryKey, id: &str) -> Error {
    Error::new(Code::Conflict, format!("the key `{}` was used for another request, booked as `{id}`", retry.key))
}

impl Draft {
    /// The booking that the owner has made under this retry key already, be it in this very draft.
    pub fn earlier_try(&self, owner: &str, retry: Option<&RetryKey>) -> Result<Option<Agreement>> {
        let Some(retry) = retry else { return Ok(None) };
        let has_key =
            |it: &&Agreement| it.client.name == owner && it.retry.as_ref().is_some_and(|own| own.key == retry.key);
        let drafted = self.proposal.changed_bookings().map(|(_, after)| &**after).find(has_key).cloned();
        let stored = self.read(|tables| {
            (self.inputs.forwarded.check_key)(tables, owner, retry)?;
            tables.agreement_under(owner, &retry.key)
        })?;
        same_request(drafted.or(stored), retry)
    }

    /// The booking that the job would get, with no id yet, and the open reservations as they are once they have made
    /// room for it.
    pub fn find_slot(&self, stock: &Stock, job: &Job) -> Result<(Agreement, Vec<Agreement>)> {
        let planner = self.planner(stock, &job.client, "")?;
        let limits = job.firm_limits();
        let plan = planner.plan(job, limits, Choice::Best).ok_or_else(|| planner.refusal(job, limits))?;
        Ok((plan.agreement(job, Stage::Accepted), plan.swapped))
    }

    /// Books or holds what [`Self::find_slot`] found, if the client's limits allow it.
    pub fn take_slot(
        &mut self,
        stock: &Stock,
        mut agreement: Agreement,
        swapped: &[Agreement],
        request: &BookingRequest,
    ) -> Result<Booking> {
        self.check_limits(stock, &agreement, agreement.cost)?;
        self.enrol(&mut agreement, if request.hold { Change::Held } else { Change::Accepted }, request)?;
        swapped.iter().try_for_each(|moved| self.place(stock, moved))?;
        self.seal(stock, agreement, request.hold)
    }

    /// Gives a new agreement its id and the start of its history.
    pub fn enrol(&self, agreement: &mut Agreement, change: Change, request: &BookingRequest) -> Result<()> {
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
    fn seal(&mut self, stock: &Stock, mut agreement: Agreement, only_holds: bool) -> Result<Booking> {
        let (span, controls) = (agreement.span(), &self.settings.controls);
        if only_holds {
            agreement.stage = Stage::Held { expires: span.end.min(self.now + controls.hold) };
        } else {
            (agreement.stage, agreement.request) = (Stage::Accepted, None);
            agreement.claim_by = controls.claim_within.map(|within| span.start.max(self.now) + within);
            let too_high = |_| Error::new(Code::TooLarge, "the price is too high to charge");
            self.charge(&agreement, i64::try_from(agreement.cost).map_err(too_high)?);
        }
        agreement.problem = None;
        self.place(stock, &agreement)?;
        Ok(booking(&agreement, self.now))
    }
}

pub fn retry_key(request: &BookingRequest) -> Result<Option<RetryKey>> {
    let Some(key) = request.key.clone() else { return Ok(None) };
    if key.is_empty() || key.len() > MAX_KEY_LENGTH {
        return Err(Error::new(Code::BadValue, format!("a key is from 1 to {MAX_KEY_LENGTH} bytes long")));
    }
    let set: String = set_fields(request).iter().map(|(name, value)| format!("{name}={value};")).collect();
    Ok(Some(RetryKey { key, request: format!("{:x}", xxh3_128(set.as_bytes())) }))
}
