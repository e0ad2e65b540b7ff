//! Turns stored offers, holds and bookings into API replies.

use super::draft::Draft;
use super::enforcers::Enforcer;
use super::service::BookingService;
use crate::api::{Allocation, Booking, Event, SeriesDate};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Seconds};
use crate::export::submit_line;
use crate::planning::NodeAllocation;
use crate::planning::booking::{BookingRecord, BookingState, Entry, Leg};
use crate::planning::clusters::Clusters;

/// What a reply about a booking depends on, besides its record.
pub struct Replies {
    now: Instant,
    clusters: Clusters,
    enforcers: Vec<Enforcer>,
    move_up_notice: Seconds,
}

impl BookingService {
    pub fn replies(&self) -> Result<Replies> {
        let enforcers = self.database.read_one(|tables| tables.open_records::<Enforcer>())?;
        // A site with no such agent has no clusters, and need not load its ledger to show a booking.
        let clusters =
            if enforcers.is_empty() { Clusters::default() } else { self.ledger()?.calendar().clusters().clone() };
        let move_up_notice = self.settings()?.controls.move_up_notice;
        Ok(Replies { now: self.clock.now(), clusters, enforcers, move_up_notice })
    }
}

impl Draft {
    /// The reply about a booking that this draft has saved or read.
    pub(super) fn reply(&self, booking: &BookingRecord) -> Result<Booking> {
        // Only the saved record says which model each card is.
        let saved = self.known(&booking.id);
        Ok(self.replies(!booking.receipts.is_empty())?.booking(saved.as_deref().unwrap_or(booking)))
    }

    /// `has_receipts` says whether agents have answered for the bookings that the replies will be about.
    pub(super) fn replies(&self, has_receipts: bool) -> Result<Replies> {
        let enforcers = if has_receipts { self.read_unrecorded(|tables| tables.open_records())? } else { Vec::new() };
        let clusters = self.ledger.calendar().clusters().clone();
        Ok(Replies { now: self.now, clusters, enforcers, move_up_notice: self.settings.controls.move_up_notice })
    }
}

impl Replies {
    /// Why a booking that agents have answered for, or that is on a cluster, is not enforced.
    fn refusal(&self, booking: &BookingRecord) -> Option<String> {
        let now = self.now;
        let mut receipts = booking.answers(now).flatten().peekable();
        let is_answered = receipts.peek().is_some();
        let is_heard =
            |name: &str| self.enforcers.iter().any(|it| it.name == name && it.until.is_none_or(|at| now < at));
        if let Some(silent) = receipts.find(|receipt| !is_heard(&receipt.enforcer)) {
            return Some(format!("the agent that keeps others off {} has not been heard from", silent.node));
        }
        let restriction = || self.clusters.restriction(booking, now).filter(|_| !is_answered);
        booking.refusal(now).map(str::to_owned).or_else(|| self.clusters.doubt(booking, now)).or_else(restriction)
    }

    fn submit_lines(&self, booking: &BookingRecord) -> Vec<String> {
        let now = self.now;
        if !booking.is_booked(now) || booking.run.is_some() || booking.forwarding.is_some() || !is_bound(booking, now) {
            return Vec::new();
        }
        let mut lines = Vec::new();
        for (at, Leg { interval, .. }) in booking.legs.iter().enumerate().filter(|(_, leg)| leg.interval.end > now) {
            let time_left = interval.end - interval.start.max(now);
            let jobs = self.clusters.jobs(booking, at).unwrap_or_default();
            lines.extend(jobs.iter().map(|job| submit_line(job, job.minutes(time_left))));
        }
        lines
    }

    pub fn booking(&self, booking: &BookingRecord) -> Booking {
        let now = self.now;
        let span = booking.span();
        let state = booking.state(now);
        let is_current = state.is_standing() || state == BookingState::Offered;
        let refusal = (is_current && booking.forwarding.is_none()).then(|| self.refusal(booking)).flatten();
        Booking {
            id: booking.id.clone(),
            state,
            start: span.start.timestamp(),
            end: span.end.timestamp(),
            goal: booking.goal.clone(),
            allocations: booking
                .legs
                .iter()
                .flat_map(|leg| {
                    leg.allocations.iter().map(|allocation| allocation_reply(leg, allocation, is_bound(booking, now)))
                })
                .collect(),
            owner: booking.customer.name.clone(),
            project: booking.customer.project.clone(),
            guest: booking.customer.guest.as_ref().map(|guest| guest.user.to_string()),
            access: Vec::new(),
            cost: booking.cost,
            open: booking.is_open,
            expires: booking.expiry().map(Instant::timestamp),
            claim_by: booking.no_show().map(Instant::timestamp),
            problem: booking.flag().filter(|_| state.is_standing()),
            enforced: state.is_standing()
                && booking.problem.is_none()
                && refusal.is_none()
                && booking.is_confirmed(now),
            refusal,
            submit: self.submit_lines(booking),
            jobs: if state.is_standing() { booking.usage.jobs.clone() } else { Vec::new() },
            warnings: Vec::new(),
            run: booking.run.clone(),
            dry_run: false,
            note: booking.note.clone(),
            shared: booking.is_shared,
            waiting: state.is_standing()
                && booking.waiting.is_some_and(|it| span.start > it.earliest.max(now + self.move_up_notice)),
            dates: Vec::new(),
            displaced: Vec::new(),
            confirmation: None,
            history: events(booking, now).collect(),
            peers: Vec::new(),
        }
    }

    /// The reply for the records that go by one id: a booking, or the dates of a series. `None` if there are none.
    pub fn booking_or_series(&self, id: &str, records: &[BookingRecord]) -> Option<Booking> {
        match records {
            [only] if only.id == id => Some(self.booking(only)),
            dates => self.series(id, dates),
        }
    }

    /// A series as one booking. Its state, and the way to use it, are those of the date that is running or comes next.
    pub fn series(&self, id: &str, dates: &[BookingRecord]) -> Option<Booking> {
        let all: Vec<_> = dates.iter().map(|date| self.booking(date)).collect();
        let mut shown: Vec<_> = all.iter().filter(|date| date.state.is_standing()).collect();
        let current =
            shown.first().copied().or_else(|| all.iter().max_by_key(|it| it.history.last().map(|it| it.at)))?;
        if shown.is_empty() {
            shown.extend(&all);
        }
        let first_of = |text: fn(&Booking) -> &Option<String>| {
            shown.iter().find_map(|date| Some(format!("{}: {}", date.id, text(date).as_ref()?)))
        };
        let mut history: Vec<_> = all.iter().flat_map(|date| date.history.clone()).collect();
        history.sort_by_key(|event| event.at);
        let notes: Vec<_> =
            shown.iter().filter_map(|date| Some(format!("{}: {}", date.id, date.note.as_ref()?))).collect();
        let has_one_note = shown.iter().all(|date| date.note == current.note);
        let date = |it: &Booking| SeriesDate { id: it.id.clone(), state: it.state, start: it.start, end: it.end };
        Some(Booking {
            id: id.to_owned(),
            start: shown.first()?.start,
            end: shown.last()?.end,
            allocations: shown.iter().flat_map(|date| date.allocations.clone()).collect(),
            cost: all.iter().map(|date| date.cost).fold(0, u64::saturating_add),
            problem: first_of(|date| &date.problem),
            refusal: first_of(|date| &date.refusal),
            enforced: shown.iter().all(|date| date.enforced),
            shared: shown.iter().all(|date| date.shared),
            note: if has_one_note { current.note.clone() } else { Some(notes.join("; ")) },
            dates: all.iter().map(date).collect(),
            history,
            ..current.clone()
        })
    }
}

/// Describes an allocation. Unless `is_bound` is set, the names of its node and GPUs are left out.
pub fn allocation_reply(leg: &Leg, allocation: &NodeAllocation, is_bound: bool) -> Allocation {
    let bound = is_bound.then_some(allocation);
    let model = |card| allocation.identities.get(card).and_then(|it| it.model_name()).unwrap_or_default().to_owned();
    Allocation {
        node: bound.map_or("", |it| &it.node.name).to_owned(),
        site: bound.and_then(|it| it.node.site.as_deref()).map(str::to_owned),
        broker: None,
        cpus: allocation.amounts.cpus,
        memory: allocation.amounts.memory,
        gpus: bound.iter().flat_map(|it| &it.gpus).map(ToString::to_string).collect(),
        models: bound.iter().flat_map(|it| &it.gpus).map(model).collect(),
        devices: allocation.gpus.len(),
        exclusive: allocation.exclusive,
        start: leg.interval.start.timestamp(),
        end: leg.interval.end.timestamp(),
        step: leg.step.clone(),
        leases: allocation.leases.iter().map(|lease| lease.activity.to_string()).collect(),
    }
}

/// Whether replies name the booking's nodes. Those of an open reservation are hidden until it starts, since they may
/// change.
pub fn is_bound(booking: &BookingRecord, now: Instant) -> bool {
    !booking.is_open || booking.holdings().any(|(interval, _)| interval.start <= now)
}

pub fn events(booking: &BookingRecord, now: Instant) -> impl Iterator<Item = Event> {
    let event =
        |Entry { at, change, by, note }| Event { at: at.timestamp(), booking: booking.id.clone(), change, by, note };
    booking.history_at(now).into_iter().map(event)
}
