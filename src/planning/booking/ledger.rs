//! The bookings that still hold something, and the calendar that they add up to.

use std::sync::Arc;

use super::enforcement::Outside;
use super::record::BookingRecord;
use super::waiting_list::WaitingList;
use crate::base::clock::Clock;
use crate::base::deadline::Deadline;
use crate::base::values::{Instant, NodeKey, Seconds};
use crate::planning::calendar::Calendar;
use crate::planning::clusters::Clusters;

/// The time at which a request is taken to be made, and the real time. They differ under `--now`.
#[derive(Clone, Copy)]
pub struct Present {
    pub now: Instant,
    pub real: Instant,
}

impl Present {
    pub fn of(clock: &Clock) -> Self {
        let now = clock.now();
        Self { now, real: if clock.is_replaced() { clock.real().into() } else { now } }
    }

    pub fn earlier(self) -> Instant {
        self.now.min(self.real)
    }

    /// Whether the booking holds nothing any more. A booking that was made at or before the real time must have lapsed
    /// by both `now` and `real`. One that was made under a clock set ahead does not exist yet in real time, so only
    /// `now` counts.
    fn has_lapsed(self, booking: &BookingRecord) -> bool {
        let is_real = booking.history.first().is_some_and(|entry| entry.at <= self.real);
        booking.lapses_at() <= if is_real { self.earlier() } else { self.now }
    }
}

/// The bookings that still hold something, with their calendar and indexes. A clone takes constant time, so each change
/// is planned on a copy of its own.
#[derive(Clone, Default)]
pub struct Ledger {
    calendar: Calendar,
    /// The bookings, by id.
    standing: imbl::HashMap<Arc<str>, Arc<BookingRecord>>,
    /// The bookings' ids, ordered by the time from which each holds nothing.
    by_lapse: imbl::OrdSet<(Instant, Arc<str>)>,
    /// The ids of the bookings that hold something of each node.
    by_node: imbl::HashMap<NodeKey, imbl::OrdSet<Arc<str>>>,
    /// The open reservations, by their starts.
    open: imbl::OrdMap<(Instant, Arc<str>), Arc<BookingRecord>>,
    /// The bookings that their nodes cannot honour.
    flagged: imbl::OrdMap<Arc<str>, Arc<BookingRecord>>,
    waiting: WaitingList,
}

impl Ledger {
    /// Makes a ledger that has no bookings yet, and whose calendar holds what batch systems have reserved for others.
    pub fn with_outside<'a>(clusters: Clusters, outside: impl IntoIterator<Item = &'a Outside>) -> Self {
        let mut ledger = Self { calendar: Calendar::default().with_clusters(clusters), ..Self::default() };
        for (interval, allocation) in outside.into_iter().flat_map(Outside::holdings) {
            ledger.calendar.add(interval, allocation);
        }
        ledger
    }

    /// A copy whose calendar stops searching at the deadline.
    pub fn until(&self, deadline: &Deadline) -> Self {
        Self { calendar: self.calendar.until(deadline), ..self.clone() }
    }

    pub fn calendar(&self) -> &Calendar {
        &self.calendar
    }

    /// All the bookings, in no order.
    pub fn standing(&self) -> impl Iterator<Item = &Arc<BookingRecord>> {
        self.standing.values()
    }

    pub fn get(&self, id: &str) -> Option<&Arc<BookingRecord>> {
        self.standing.get(id)
    }

    pub fn on_node(&self, node: &NodeKey) -> impl Iterator<Item = &Arc<BookingRecord>> + use<'_> {
        self.by_node.get(node).into_iter().flatten().map(|id| &self.standing[id])
    }

    /// The open reservations that start after `time`, in order of start.
    pub fn open_reservations_after(&self, time: Instant) -> impl Iterator<Item = &BookingRecord> {
        self.open.range((time + Seconds(1), Arc::from(""))..).map(|(_, booking)| &**booking)
    }

    pub fn flagged(&self) -> impl Iterator<Item = &Arc<BookingRecord>> {
        self.flagged.values()
    }

    pub fn waiting(&self) -> &WaitingList {
        &self.waiting
    }

    /// A copy of the calendar in which one booking holds nothing.
    pub fn calendar_without(&self, id: &str) -> Calendar {
        let mut calendar = self.calendar.clone();
        if let Some(booking) = self.standing.get(id) {
            booking.remove_from(&mut calendar);
        }
        calendar
    }

    /// Brings the ledger into line with a booking's latest state. Recording the same state twice is harmless.
    pub fn record(&mut self, booking: Arc<BookingRecord>, present: Present) {
        self.forget(&booking.id);
        if booking.forwarding.is_some() || present.has_lapsed(&booking) || booking.holdings().next().is_none() {
            return;
        }
        let id = Arc::<str>::from(&*booking.id);
        booking.add_to(&mut self.calendar);
        self.by_lapse.insert((booking.lapses_at(), id.clone()));
        for (_, allocation) in booking.holdings() {
            self.by_node.entry(allocation.node.clone()).or_default().insert(id.clone());
        }
        if booking.is_open {
            self.open.insert((booking.span().start, id.clone()), booking.clone());
        }
        if booking.problem.is_some() {
            self.flagged.insert(id.clone(), booking.clone());
        }
        self.waiting.add(&id, &booking);
        self.standing.insert(id, booking);
    }

    /// Drops the holds that have expired, the no-shows, and what is over.
    pub fn advance(&mut self, present: Present) {
        let due = self.by_lapse.iter().take_while(|(at, _)| *at <= present.now).map(|(_, id)| id);
        let lapsed: Vec<_> = due.filter(|id| present.has_lapsed(&self.standing[*id])).cloned().collect();
        lapsed.iter().for_each(|id| self.forget(id));
    }

    /// Removes a booking from the calendar and from every index.
    fn forget(&mut self, id: &str) {
        let Some((id, booking)) = self.standing.remove_with_key(id) else { return };
        booking.remove_from(&mut self.calendar);
        for (_, allocation) in booking.holdings() {
            if let Some(ids) = self.by_node.get_mut(&allocation.node) {
                ids.remove(&id);
            }
        }
        self.flagged.remove(&id);
        self.waiting.remove(&id, &booking);
        self.open.remove(&(booking.span().start, id.clone()));
        self.by_lapse.remove(&(booking.lapses_at(), id));
    }
}
