//! Extending a booking, shortening it, or releasing a part of it. Each change is all or nothing.

use jiff::tz::TimeZone;
use serde_json::json;

use super::draft::Draft;
use super::replies::is_bound;
use super::service::BookingService;
use crate::api::{Booking, Caller, ReleaseRequest, ResizeRequest};
use crate::base::diagnostic::{Code, Error, Result, bad, counted};
use crate::base::values::{Dimension, Instant, Interval, Quantity, Seconds, Side};
use crate::planning::booking::{BookingRecord, Change, Leg};
use crate::planning::{Amounts, NodeAllocation};
use crate::scheduler::BookableNodes;

/// Adds a warning of what a change means for the batch jobs that were submitted by hand in the booking, if it has any.
fn with_word_on_jobs(mut booking: Booking, consequence: &str) -> Booking {
    if !booking.jobs.is_empty() {
        booking.warnings.push(format!("its batch jobs ({}) {consequence}", booking.jobs.join(", ")));
    }
    booking
}

/// Adds to the refusal of an extension how far the booking can be extended, if that is past its present `end`.
fn with_furthest_end(refusal: Error, end: Instant, furthest: Instant) -> Error {
    if furthest <= end {
        return refusal;
    }
    refusal
        .with_notes([format!("it can be extended until {furthest}")])
        .with_times([furthest])
        .with_alternative("Extend it that far", json!({ "by": null, "until": furthest.timestamp() }))
}

impl BookingService {
    /// Keeps the same nodes and devices for longer, at the rate that was agreed. In a workflow, the steps that end last
    /// are extended.
    pub fn extend(&self, caller: &Caller, id: &str, request: &ResizeRequest) -> Result<Booking> {
        self.extend_within(caller, id, request, None)
    }

    /// Extends a booking, unless that would cost more than `max_cost`.
    pub fn extend_within(
        &self,
        caller: &Caller,
        id: &str,
        request: &ResizeRequest,
        max_cost: Option<u64>,
    ) -> Result<Booking> {
        let id = &self.current_date(id)?.id;
        let extend = |draft: &mut Draft, bookable: &BookableNodes, _: &()| {
            let before = draft.booked(id, "extended")?;
            let extended = draft.extend(bookable, id, draft.new_end(request, before.span().end, 1)?)?;
            let more = extended.cost - before.cost;
            if let Some(most) = max_cost.filter(|most| more > *most) {
                return Err(Error::new(Code::NoSlot, format!("it costs {more} credits, and only {most} can be paid")));
            }
            Ok(with_word_on_jobs(draft.reply(&extended)?, "keep their own time limits"))
        };
        self.plan(caller, |_, _| Ok(()), extend).or_else(|error| self.refuse_extension(caller, id, request, error))
    }

    /// Fails with `error`. If a limit is in the way, it adds how far the booking could be extended.
    pub(super) fn refuse_extension<T>(
        &self,
        caller: &Caller,
        id: &str,
        request: &ResizeRequest,
        error: Error,
    ) -> Result<T> {
        if error.code() != Code::OverQuota {
            return Err(error);
        }
        let end = self.booking_record(id)?.span().end;
        let furthest = self.furthest_end(caller, id, self.draft(caller)?.new_end(request, end, 1)? - end)?;
        Err(with_furthest_end(error, end, furthest))
    }

    /// How far a booking could be extended, up to `most` beyond its end, as its owner's limits and credits allow.
    pub fn furthest_end(&self, caller: &Caller, id: &str, most: Seconds) -> Result<Instant> {
        let end = self.booking_record(id)?.span().end;
        let bookable = self.bookable_nodes(caller)?;
        let is_possible = |minutes: i64| {
            let extended = self.draft_on(caller, &bookable)?.extend(&bookable, id, end + Seconds(60 * minutes));
            match extended {
                Err(error) if !error.is_definite() => Err(error),
                outcome => Ok(outcome.is_ok()),
            }
        };
        let mut possible = 0;
        let mut too_many = most.0 / 60 + 1;
        while possible + 1 < too_many {
            let middle = (possible + too_many) / 2;
            if is_possible(middle)? {
                possible = middle;
            } else {
                too_many = middle;
            }
        }
        Ok(end + Seconds(60 * possible))
    }

    /// Ends a booking sooner, and refunds the rest.
    pub fn shorten(&self, caller: &Caller, id: &str, request: &ResizeRequest) -> Result<Booking> {
        let id = &self.current_date(id)?.id;
        let reply = self.amend(caller, id, |draft| draft.shorten(id, request))?;
        Ok(with_word_on_jobs(reply, "are killed at its new end"))
    }

    /// Gives back some nodes, devices, CPUs or memory for the rest of a booking's time.
    pub fn release(&self, caller: &Caller, id: &str, request: &ReleaseRequest) -> Result<Booking> {
        let id = &self.current_date(id)?.id;
        let reply = self.amend(caller, id, |draft| draft.release_as_asked(id, request))?;
        Ok(with_word_on_jobs(reply, "keep all that they hold until they end"))
    }
}

impl Draft {
    pub(super) fn shorten(&mut self, id: &str, request: &ResizeRequest) -> Result<BookingRecord> {
        let mut booking = self.booked(id, "shortened")?;
        let mut refund = 0.0;
        let was = booking.span().end;
        let end = self.new_end(request, booking.span().end, -1)?;
        let least = booking.legs.iter().map(|leg| leg.interval.start).fold(self.now, Instant::max);
        if end <= least || end >= was {
            let message = format!("the new end, {end}, has to lie between {least} and {was}");
            return Err(Error::new(Code::BadValue, message).with_times([end, least, was]));
        }
        for leg in booking.legs.iter_mut().filter(|leg| leg.interval.end > end) {
            refund += self.settings.controls.prices.refund(
                leg.worth_from(end),
                Interval { start: end, ..leg.interval },
                self.now,
            );
            leg.interval.end = end;
        }
        self.amended(booking, Change::Shortened, vec![format!("the end moved from {was} to {end}")], refund)
    }

    pub(super) fn release_as_asked(&mut self, id: &str, request: &ReleaseRequest) -> Result<BookingRecord> {
        let memory = request.memory.as_deref().map(|text| Quantity::parse(text, Some(Dimension::Size))).transpose()?;
        let amounts = Amounts { cpus: request.cpus.unwrap_or(0), memory: memory.map_or(0, |it| it.value as u64) };
        let is_whole = amounts == Amounts::default() && request.gpu.is_empty();
        if is_whole && request.node.is_empty() {
            return Err(Error::new(Code::BadRequest, "say what to give back: a node, a GPU, CPUs or memory"));
        }
        self.release(self.booked(id, "released")?, request, amounts, None)
    }

    /// Moves a booking's end to the later time `end`, and charges for that.
    pub(super) fn extend(&mut self, bookable: &BookableNodes, id: &str, end: Instant) -> Result<BookingRecord> {
        let before = self.booked(id, "extended")?;
        let extra = Interval { start: before.span().end, end };
        if extra.end <= extra.start {
            let Interval { start, end } = extra;
            let message = format!("`{id}` already runs until {start}, and the new end would be {end}");
            return Err(Error::new(Code::BadValue, message).with_times([start, end]));
        }
        let accesses = bookable.accesses(before.customer.class, self.now);
        let calendar = self.ledger.calendar_without(id);
        let mut after = before.clone();
        let mut furthest = extra.end;
        for (leg, was) in after.legs.iter_mut().zip(&before.legs).filter(|(_, was)| was.interval.end == extra.start) {
            leg.interval.end = extra.end;
            for (allocation, pinned) in leg.allocations.iter_mut().zip(self.scheduler(bookable).pinned(was)?) {
                let no_borrowing = || Error::new(Code::NoSlot, format!("`{id}` may not run past the end of its shelf"));
                allocation.rate = accesses[pinned.node_policy]
                    .rate_until(allocation, was.interval, extra.end)
                    .ok_or_else(no_borrowing)?;
                furthest = furthest.min(pinned.free_until(&calendar, &accesses, extra));
            }
            after.cost =
                after.cost.saturating_add(leg.worth_from(Instant(0)).saturating_sub(was.worth_from(Instant(0))));
        }
        let more = after.cost - before.cost;
        self.check_limits(bookable, &after, more)?;
        if let Err(error) = self.take_room(bookable, &after) {
            let is_hidden = !is_bound(&before, self.now);
            let error =
                if is_hidden { Error::new(Code::NoSlot, "no matching nodes are free for so long") } else { error };
            let error = error.about(format!("`{id}` cannot run until {}", extra.end)).with_times([extra.end]);
            let refusal = with_furthest_end(error, extra.start, furthest);
            after =
                is_hidden.then(|| self.scheduler(bookable).reallocated(&calendar, &after)).flatten().ok_or(refusal)?;
        }
        self.charge(&after, i64::try_from(more).unwrap_or(i64::MAX));
        self.note(&mut after, Change::Extended, Some(format!("from {} to {}", extra.start, extra.end)));
        self.place(bookable, &after)?;
        Ok(after)
    }

    /// Takes `amounts` and the request's cards off the request's nodes, or takes those nodes whole if there are neither.
    /// A `cause` says why the broker does this unasked.
    pub(super) fn release(
        &mut self,
        mut booking: BookingRecord,
        request: &ReleaseRequest,
        amounts: Amounts,
        cause: Option<String>,
    ) -> Result<BookingRecord> {
        let id = booking.id.clone();
        let is_whole = amounts == Amounts::default() && request.gpu.is_empty();
        let now = self.now;
        let mut refund = 0.0;
        let names = |allocation: &NodeAllocation, name: &String| {
            *allocation.node.name == **name || allocation.node.to_string() == *name
        };
        let is_meant = |allocation: &NodeAllocation| {
            request.node.is_empty() || request.node.iter().any(|name| names(allocation, name))
        };
        let ahead = || booking.legs.iter().filter(|leg| leg.interval.end > now).flat_map(|leg| &leg.allocations);
        let lacking = request.node.iter().find(|name| !ahead().any(|allocation| names(allocation, name)));
        let has_gpu = |name: &String| ahead().any(|it| is_meant(it) && it.gpus.iter().any(|gpu| **gpu == **name));
        if let Some(name) = lacking.or(request.gpu.iter().find(|name| !has_gpu(name))) {
            return Err(Error::new(Code::NotFound, format!("`{id}` does not hold `{name}`")));
        }
        let has_card_classes = !self.settings.controls.card_classes.is_empty();
        let bookable = has_card_classes.then(|| self.bookable_nodes()).transpose()?;
        let mut words = Vec::new();
        let is_hidden = !is_bound(&booking, now);
        for leg in booking.legs.iter_mut().filter(|leg| leg.interval.end > now && leg.allocations.iter().any(is_meant))
        {
            let worth = leg.worth_from(now);
            let used = leg.interval.within(Interval::until(now));
            let given: Vec<_> = if is_whole {
                leg.allocations.extract_if(.., |allocation| is_meant(allocation)).collect()
            } else {
                leg.allocations
                    .iter_mut()
                    .filter(|it| is_meant(it))
                    .map(|it| split(it, amounts, &request.gpu, bookable.as_deref()))
                    .collect::<Result<_>>()?
            };
            for allocation in given {
                words.push(if is_hidden {
                    "a part".to_owned()
                } else {
                    format!("{} of {}", holding(&allocation), allocation.node)
                });
                if let Some(used) = used {
                    booking.released.push((used, allocation));
                }
            }
            let rest = Interval { start: leg.interval.start.max(now), ..leg.interval };
            refund += self.settings.controls.prices.refund(worth.saturating_sub(leg.worth_from(now)), rest, now);
            shrink_request(leg, is_whole);
        }
        booking.legs.retain(|leg| !leg.allocations.is_empty());
        if booking.legs.iter().all(|leg| leg.interval.end <= now) {
            return Err(
                Error::new(Code::BadRequest, format!("that is all that `{id}` holds")).with_help("cancel it instead")
            );
        }
        let Some(cause) = cause else { return self.amended(booking, Change::Released, words, refund) };
        let note = [cause].into_iter().chain(self.refund(&mut booking, refund)).collect::<Vec<_>>().join("; ");
        Ok(self.tell(booking, Change::Released, Some(note)))
    }
}

/// Returns the new end that a resize request asks for. `sign` is 1 to extend and -1 to shorten. It also decides on
/// which side of `end` a bare time such as `18:00` is looked for.
pub fn new_end(
    ResizeRequest { by, until }: &ResizeRequest,
    end: Instant,
    sign: i64,
    zone: &TimeZone,
    now: Instant,
) -> Result<Instant> {
    match (by, until) {
        (Some(by), None) => Ok(end + Seconds(sign * Seconds::parse(by)?.0)),
        (None, Some(until)) => {
            Instant::parse_near(until, zone, now, if sign < 0 { Side::Before(end) } else { Side::After(end) })
        }
        _ => Err(Error::new(Code::BadRequest, "give either `by` or `until`")),
    }
}

impl Draft {
    pub(super) fn new_end(&self, request: &ResizeRequest, end: Instant, sign: i64) -> Result<Instant> {
        new_end(request, end, sign, &self.caller.zone_or(&self.settings.controls.zone), self.now)
    }

    /// Pays the refund, adds the change to the booking's history with `words` as its note, and saves the booking.
    fn amended(
        &mut self,
        mut booking: BookingRecord,
        change: Change,
        mut words: Vec<String>,
        refund: f64,
    ) -> Result<BookingRecord> {
        words.extend(self.refund(&mut booking, refund));
        self.note(&mut booking, change, Some(words.join("; ")));
        self.save(&booking);
        Ok(booking)
    }
}

/// Takes the amounts and the named GPUs off an allocation, and returns them as an allocation with its share of the
/// rate. `bookable` is given if cards have prices by their classes.
fn split(
    allocation: &mut NodeAllocation,
    amounts: Amounts,
    gpus: &[String],
    bookable: Option<&BookableNodes>,
) -> Result<NodeAllocation> {
    let whole = allocation.clone();
    let (Some(cpus), Some(memory)) =
        (whole.amounts.cpus.checked_sub(amounts.cpus), whole.amounts.memory.checked_sub(amounts.memory))
    else {
        return bad(format!("the booking holds only {} of {}", holding(allocation), allocation.node));
    };
    let gpus: Vec<_> = allocation.gpus.extract_if(.., |gpu| gpus.iter().any(|name| **name == **gpu)).collect();
    allocation.amounts = Amounts { cpus, memory };
    allocation.exclusive = whole.exclusive && gpus.is_empty() && amounts == Amounts::default();
    allocation.was_exclusive |= whole.exclusive;
    allocation.identities.retain(|name, _| !gpus.contains(name));
    if allocation.amounts == Amounts::default() && allocation.gpus.is_empty() {
        return bad(format!("that is all that the booking holds of {}; give the node back instead", allocation.node));
    }
    // The released part's share of the rate is its share of the GPUs, or of the CPUs if the allocation has no GPUs.
    let (part, of) = if whole.gpus.is_empty() {
        (amounts.cpus, whole.amounts.cpus)
    } else {
        (gpus.len() as u64, whole.gpus.len() as u64)
    };
    let prices = bookable.map(|bookable| [&whole, &*allocation].map(|it| bookable.price_of_cards(it)));
    let by_price = prices.filter(|[all, _]| *all > 0.0).map(|[all, kept]| (all - kept) / all);
    let rate = whole.rate * by_price.unwrap_or(part as f64 / of.max(1) as f64);
    allocation.rate -= rate;
    Ok(NodeAllocation { amounts, gpus, exclusive: false, leases: Vec::new(), rate, ..whole })
}

/// Shrinks the leg's resource request to what the leg still holds, so that moving it to other nodes asks for no more.
/// `only_nodes` says that only whole nodes were released.
fn shrink_request(Leg { allocations, resources, .. }: &mut Leg, only_nodes: bool) {
    resources.nodes = Some(allocations.len());
    if resources.total.take().is_some() || !only_nodes {
        let most = |amount: fn(&NodeAllocation) -> u64| allocations.iter().map(amount).max();
        resources.cpus = most(|it| it.amounts.cpus);
        resources.memory = most(|it| it.amounts.memory);
        resources.gpus = most(|it| it.gpus.len() as u64).map(|count| count as usize);
        resources.exclusive = allocations.iter().any(|allocation| allocation.exclusive);
    }
}

/// Describes what an allocation holds of its node: `8 CPUs, 64GiB, gpu0, gpu1`, or `all`.
pub fn holding(allocation: &NodeAllocation) -> String {
    if allocation.exclusive {
        return "all".to_owned();
    }
    let Amounts { cpus, memory } = allocation.amounts;
    let amounts = [
        (cpus > 0).then(|| counted(cpus as usize, "CPU")),
        (memory > 0).then(|| Dimension::Size.rounded(memory as f64)),
    ];
    amounts.into_iter().flatten().chain(allocation.gpus.iter().map(ToString::to_string)).collect::<Vec<_>>().join(", ")
}
