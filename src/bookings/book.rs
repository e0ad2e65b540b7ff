//! Turns a request or an offer into a hold or a booking.

use std::borrow::Cow;

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::displacement::{check_confirmed, confirmation_of};
use super::draft::{Draft, no_such_booking};
use super::service::BookingService;
use super::warnings::warnings_about;
use crate::api::federation::set_fields;
use crate::api::{Booking, BookingRequest, Caller, MAX_KEY_LENGTH, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::planning::booking::{BookingRecord, BookingState, Change, RetryKey, Stage};
use crate::scheduler::{BookableNodes, Choice, Job, Planner};

impl BookingService {
    /// Returns the booking that an earlier try of this request made under its retry key, if there is one.
    pub fn earlier_booking(&self, caller: &Caller, request: &BookingRequest) -> Result<Option<Booking>> {
        let Some(retry) = retry_key(request)? else { return Ok(None) };
        let owner = caller.owner_of(request)?;
        let earlier = self.database.read_one(|tables| tables.booking_by_retry_key(owner, &retry.key))?;
        same_request(earlier, &retry)?.map(|earlier| self.booking(earlier.series().unwrap_or(&earlier.id))).transpose()
    }

    /// Books, or holds, the earliest slot at this site within the request's limits.
    pub fn book(&self, caller: &Caller, request: &BookingRequest) -> Result<Booking> {
        if request.displace {
            caller.require(Role::Admin, "book over others")?;
        }
        if request.dry_run {
            return self.rehearse(caller, request);
        }
        if let Some(earlier) = self.earlier_booking(caller, request)? {
            return Ok(earlier);
        }
        if request.displace && request.confirm.is_none() {
            let preview = self.rehearse(caller, request)?;
            if preview.confirmation.is_some() {
                return Ok(preview);
            }
        }
        let retry = retry_key(request)?;
        let request = &*self.countered(request)?;
        self.with_job(caller, request, |draft, bookable, job| {
            if let Some(earlier) = draft.earlier_try(&job.customer.name, retry.as_ref())? {
                return self.booking(earlier.series().unwrap_or(&earlier.id));
            }
            let booking = draft.book(bookable, job, request, retry.clone())?;
            check_confirmed(&booking, request)?;
            Ok(booking)
        })
    }

    /// Goes through all that booking does, on a draft that is thrown away, and returns what would have been booked.
    fn rehearse(&self, caller: &Caller, request: &BookingRequest) -> Result<Booking> {
        let request = &*self.countered(request)?;
        let bookable = self.bookable_nodes(caller)?;
        let caller = &caller.searching_for(self.search_time);
        let job = Job::read(caller, &bookable, request, self.clock.now())?;
        let mut draft = self.draft_on(caller, &bookable)?;
        if let Some(id) = &request.counter {
            draft.decline(draft.own(id)?, None)?;
        }
        let booking = draft.book(&bookable, &job.as_of(draft.now), request, None);
        caller.deadline.check()?;
        let mut booking = booking?;
        for date in &mut booking.dates {
            date.id.clear();
            date.state = BookingState::Offered;
        }
        booking.displaced.iter_mut().for_each(|displaced| displaced.offer = None);
        Ok(Booking {
            id: String::new(),
            state: BookingState::Offered,
            dry_run: true,
            confirmation: confirmation_of(&booking, request),
            expires: None,
            claim_by: None,
            history: Vec::new(),
            submit: Vec::new(),
            ..booking
        })
    }

    /// Matches the request's goals, and then makes the change that `work` plans for them. An offer that the request
    /// counters is turned down in the same change.
    pub fn with_job<T>(
        &self,
        caller: &Caller,
        request: &BookingRequest,
        mut work: impl FnMut(&mut Draft, &BookableNodes, &Job) -> Result<T>,
    ) -> Result<T> {
        let read = |caller: &Caller, bookable: &BookableNodes| Job::read(caller, bookable, request, self.clock.now());
        self.plan(caller, read, |draft, bookable, job| {
            if let Some(id) = &request.counter {
                draft.decline(draft.own(id)?, Some("a counter-offer was made".to_owned()))?;
            }
            work(draft, bookable, &job.as_of(draft.now))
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

    /// Returns a booking, a series or an offer, whatever its state.
    pub fn booking(&self, id: &str) -> Result<Booking> {
        let records = self.records_called(id)?;
        self.replies()?.booking_or_series(id, &records).ok_or_else(|| no_such_booking(id))
    }

    /// Returns the request, with the fields that it leaves unset taken from the offer that it counters.
    pub fn countered<'a>(&self, request: &'a BookingRequest) -> Result<Cow<'a, BookingRequest>> {
        let Some(id) = &request.counter else { return Ok(Cow::Borrowed(request)) };
        let offer = self.booking_record(id)?;
        let template = offer.request.as_deref().and_then(|text| serde_json::from_str(text).ok());
        let mut fields: Map<_, _> =
            template.ok_or_else(|| Error::new(Code::Conflict, format!("`{id}` is booked, and cannot be countered")))?;
        // The times in the offer's request were relative to when it was made, so they are dropped. The offer's own
        // start becomes the default start.
        if fields.contains_key("until") {
            fields.insert("duration".to_owned(), offer.span().length().to_string().into());
        }
        fields.retain(|name, _| {
            !["at", "after", "before", "until", "key", "hold", "counter", "dry_run"].contains(&&**name)
        });
        if request.until.is_some() {
            fields.remove("duration");
        }
        if request.after.is_none() && request.before.is_none() && offer.span().start > self.clock.now() {
            fields.insert("at".to_owned(), offer.span().start.to_string().into());
        }
        fields.extend(set_fields(request));
        serde_json::from_value(fields.into())
            .map(Cow::Owned)
            .map_err(|cause| Error::new(Code::Internal, cause.to_string()))
    }

    /// Accepts an offer or a hold, or with `only_holds` turns an offer into a hold.
    fn take_up(&self, caller: &Caller, id: &str, only_holds: bool) -> Result<Booking> {
        self.booking_record(id)?;
        self.plan(caller, |_, _| Ok(()), |draft, bookable, ()| draft.take_up(bookable, id, only_holds))
    }
}

/// Returns `earlier`, the booking that was made under a retry key. Fails if that booking was made for a different
/// request.
fn same_request(earlier: Option<BookingRecord>, retry: &RetryKey) -> Result<Option<BookingRecord>> {
    match earlier {
        Some(earlier) if earlier.retry.as_ref() != Some(retry) => Err(key_in_use(retry, &earlier.id)),
        earlier => Ok(earlier),
    }
}

/// Returns the error for a retry key that another request, booked as `id`, has used.
pub fn key_in_use(retry: &RetryKey, id: &str) -> Error {
    Error::new(Code::Conflict, format!("the key `{}` was used for another request, booked as `{id}`", retry.key))
}

impl Draft {
    pub(super) fn take_up(&mut self, bookable: &BookableNodes, id: &str, only_holds: bool) -> Result<Booking> {
        let mut booking = self.own(id)?;
        let now = self.now;
        match booking.state(now) {
            BookingState::Held if only_holds => return self.reply(&booking),
            BookingState::Offered | BookingState::Held => {}
            BookingState::Expired => {
                let expiry = booking.expiry().unwrap_or(now);
                let error = Error::new(Code::NoSlot, format!("the offer `{id}` expired at {expiry}"));
                return Err(error.with_times([expiry]).with_help("ask for a new one"));
            }
            _ if booking.stage == Stage::Accepted && !only_holds => return self.reply(&booking),
            _ => return Err(self.too_late(&booking, if only_holds { "held" } else { "accepted" })),
        }
        if let Some(renamed) = bookable.renamed(&booking) {
            booking = renamed.booking;
        }
        self.check_limits(bookable, &booking, booking.cost)?;
        if let Err(error) = self.take_room(bookable, &booking) {
            // An open reservation promises no particular nodes, so others may be taken instead.
            let elsewhere = booking
                .is_open
                .then(|| self.scheduler(bookable).reallocated(&self.ledger.calendar_without(id), &booking));
            let gone = || error.about(format!("the offer `{id}` no longer stands")).with_help("ask for a new one");
            booking = elsewhere.flatten().ok_or_else(gone)?;
        }
        self.note(&mut booking, if only_holds { Change::Held } else { Change::Accepted }, None);
        self.hold_or_accept(bookable, booking, only_holds)
    }

    /// Returns the booking that the owner has already made under this retry key, whether stored or in this draft.
    pub fn earlier_try(&self, owner: &str, retry: Option<&RetryKey>) -> Result<Option<BookingRecord>> {
        let Some(retry) = retry else { return Ok(None) };
        let has_key = |it: &&BookingRecord| {
            it.customer.name == owner && it.retry.as_ref().is_some_and(|own| own.key == retry.key)
        };
        let drafted = self.proposal.changed_bookings().map(|(_, after)| &**after).find(has_key).cloned();
        let stored = self.read(|tables| {
            (self.inputs.check_key)(tables, owner, retry)?;
            tables.booking_by_retry_key(owner, &retry.key)
        })?;
        same_request(drafted.or(stored), retry)
    }

    /// Books what the request asks for: one slot or a series, beside others or over them.
    fn book(
        &mut self,
        bookable: &BookableNodes,
        job: &Job,
        request: &BookingRequest,
        retry: Option<RetryKey>,
    ) -> Result<Booking> {
        if request.is_for_book_alone() {
            return self.book_dates(bookable, job, request, retry);
        }
        let planner = self.planner(bookable, &job.customer, "")?;
        let (booking, swapped) = first_slot(&planner, job)?;
        let delay = planner.delay(job, job.firm_limits(), booking.span().start);
        let mut reply = self.take_slot(bookable, BookingRecord { retry, ..booking }, &swapped, request)?;
        reply.warnings.extend(delay);
        Ok(reply)
    }

    /// Plans the job. Returns the booking that it would get, which has no id yet, and the open reservations that would
    /// move to make room for it, on their new nodes.
    pub fn find_slot(&self, bookable: &BookableNodes, job: &Job) -> Result<(BookingRecord, Vec<BookingRecord>)> {
        first_slot(&self.planner(bookable, &job.customer, "")?, job)
    }

    /// Books or holds what [`Self::find_slot`] found, if the client's limits allow it.
    pub fn take_slot(
        &mut self,
        bookable: &BookableNodes,
        mut booking: BookingRecord,
        swapped: &[BookingRecord],
        request: &BookingRequest,
    ) -> Result<Booking> {
        self.check_limits(bookable, &booking, booking.cost)?;
        self.give_id(&mut booking, if request.hold { Change::Held } else { Change::Accepted }, request)?;
        swapped.iter().try_for_each(|moved| self.place(bookable, moved))?;
        self.hold_or_accept(bookable, booking, request.hold)
    }

    /// Gives a new offer, hold or booking its id and the first entry of its history. An offer or a hold also keeps its
    /// request, so that it can be countered.
    pub fn give_id(&self, booking: &mut BookingRecord, change: Change, request: &BookingRequest) -> Result<()> {
        booking.id = self.new_id()?;
        booking.request = (change != Change::Accepted).then(|| Value::from(set_fields(request)).to_string());
        self.note(booking, change, request.counter.as_ref().map(|id| format!("in answer to a counter-offer on {id}")));
        Ok(())
    }

    /// Holds the booking if `only_holds` is set, and otherwise accepts it and charges for it.
    pub(super) fn hold_or_accept(
        &mut self,
        bookable: &BookableNodes,
        mut booking: BookingRecord,
        only_holds: bool,
    ) -> Result<Booking> {
        let span = booking.span();
        let controls = &self.settings.controls;
        let was_planned_earlier = booking.stage != Stage::Accepted;
        if only_holds {
            booking.stage = Stage::Held { expires: span.end.min(self.now + controls.hold) };
        } else {
            booking.stage = Stage::Accepted;
            booking.request = None;
            if let Some(waiting) = &mut booking.waiting {
                waiting.number = self.ledger.waiting().next_number();
                self.proposal.needs_same_ledger = true;
            }
            booking.claim_by = controls.claim_within.map(|within| span.start.max(self.now) + within);
            let too_high = |_| Error::new(Code::TooLarge, "the price is too high to charge");
            self.charge(&booking, i64::try_from(booking.cost).map_err(too_high)?);
        }
        booking.problem = None;
        self.place(bookable, &booking)?;
        // Room may have come free while it was only an offer or a hold.
        if was_planned_earlier && !only_holds && booking.waiting.is_some() {
            self.move_up_for_owner_of(&booking)?;
            booking = self.find(&booking.id)?;
        }
        Ok(Booking { warnings: warnings_about(bookable, &booking, self.now), ..self.reply(&booking)? })
    }
}

/// Does the work of [`Draft::find_slot`] with a planner that the caller has made.
fn first_slot(planner: &Planner<'_>, job: &Job) -> Result<(BookingRecord, Vec<BookingRecord>)> {
    let limits = job.firm_limits();
    let plan = planner.plan(job, limits, Choice::Best).ok_or_else(|| planner.refusal(job, limits))?;
    Ok((plan.booking_record(job, Stage::Accepted), plan.swapped))
}

/// Returns the request's retry key, with a digest of the request that tells a retry from a reuse of the key.
pub fn retry_key(request: &BookingRequest) -> Result<Option<RetryKey>> {
    let Some(key) = request.key.clone() else { return Ok(None) };
    if key.is_empty() || key.len() > MAX_KEY_LENGTH {
        return Err(Error::new(Code::BadValue, format!("a key is from 1 to {MAX_KEY_LENGTH} bytes long")));
    }
    let set: String = set_fields(request).iter().map(|(name, value)| format!("{name}={value};")).collect();
    Ok(Some(RetryKey { key, request: format!("{:x}", xxh3_128(set.as_bytes())) }))
}
