//! The bookings that still hold something, and the calendar that they add up to.

use std::sync::Arc;

use super::enforcement::Outside;
use super::record::Agreement;
use crate::base::clock::Clock;
use crate::base::deadline::Deadline;
use crate::base::values::{Instant, NodeKey, Seconds};
use crate::planning::calendar::Calendar;

/// The time of a request, and the real time. They differ under `--now`.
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

    /// Whether the booking holds nothing any more. One that was really made holds until both clocks say so. One that
    /// was made under a clock set ahead does not exist yet by the real one.
    fn has_lapsed(self, agreement: &Agreement) -> bool {
        let is_real = agreement.history.first().is_some_and(|entry| entry.at <= self.real);
        agreement.lapses_at() <= if is_real { self.earlier() } else { self.now }
    }
}

/// A clone takes constant time, so each change is planned on a copy of its own.
#[derive(Clone, Default)]
pub struct Ledger {
    calendar: Calendar,
    standing: imbl::HashMap<Arc<str>, Arc<Agreement>>,
    /// The ids by the time from which each booking holds nothing.
    by_lapse: imbl::OrdSet<(Instant, Arc<str>)>,
    by_node: imbl::HashMap<NodeKey, imbl::OrdSet<Arc<str>>>,
    /// The open reservations, by their starts.
    open: imbl::OrdMap<(Instant, Arc<str>), Arc<Agreement>>,
    /// The bookings that their nodes cannot honour.
    flagged: imbl::OrdMap<Arc<str>, Arc<Agreement>>,
}

impl Ledger {
    /// A ledger with no bookings yet, and with what batch systems have given to others.
    pub fn beside<'a>(outside: impl IntoIterator<Item = &'a Outside>) -> Self {
        let mut ledger = Self::default();
        for (interval, claim) in outside.into_iter().flat_map(Outside::holdings) {
            ledger.calendar.add(interval, claim);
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
    pub fn standing(&self) -> impl Iterator<Item = &Arc<Agreement>> {
        self.standing.values()
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Agreement>> {
        self.standing.get(id)
    }

    pub fn on_node(&self, node: &NodeKey) -> impl Iterator<Item = &Arc<Agreement>> + use<'_> {
        self.by_node.get(node).into_iter().flatten().map(|id| &self.standing[id])
    }

    /// The open reservations that start after `time`, in order of start.
    pub fn open_reservations_after(&self, time: Instant) -> impl Iterator<Item = &Agreement> {
        self.open.range((time + Seconds(1), Arc::from(""))..).map(|(_, agreement)| &**agreement)
    }

    pub fn flagged(&self) -> impl Iterator<Item = &Arc<Agreement>> {
        self.flagged.values()
    }

    /// A copy of the calendar in which one booking holds nothing.
    pub fn calendar_without(&self, id: &str) -> Calendar {
        let mut calendar = self.calendar.clone();
        if let Some(agreement) = self.standing.get(id) {
            agreement.leave(&mut calendar);
        }
        calendar
    }

    /// Brings the calendar into line with a booking's latest state. Recording that twice is harmless.
    pub fn record(&mut self, agreement: Arc<Agreement>, present: Present) {
        self.forget(&agreement.id);
        if present.has_lapsed(&agreement) || agreement.holdings().next().is_none() {
            return;
        }
        let id = Arc::<str>::from(&*agreement.id);
        agreement.enter(&mut self.calendar);
        self.by_lapse.insert((agreement.lapses_at(), id.clone()));
        for (_, claim) in agreement.holdings() {
            self.by_node.entry(claim.node.clone()).or_default().insert(id.clone());
        }
        if agreement.is_open {
            self.open.insert((agreement.span().start, id.clone()), agreement.clone());
        }
        if agreement.problem.is_some() {
            self.flagged.insert(id.clone(), agreement.clone());
        }
        self.standing.insert(id, agreement);
    }

    /// Drops the holds that have expired, the no-shows, and what is over.
    pub fn advance(&mut self, present: Present) {
        let due = self.by_lapse.iter().take_while(|(at, _)| *at <= present.now).map(|(_, id)| id);
        let lapsed: Vec<_> = due.filter(|id| present.has_lapsed(&self.standing[*id])).cloned().collect();
        lapsed.iter().for_each(|id| self.forget(id));
    }

    fn forget(&mut self, id: &str) {
        let Some((id, agreement)) = self.standing.remove_with_key(id) else { return };
        agreement.leave(&mut self.calendar);
        for (_, claim) in agreement.holdings() {
            if let Some(ids) = self.by_node.get_mut(&claim.node) {
                ids.remove(&id);
            }
        }
        self.flagged.remove(&id);
        self.open.remove(&(agreement.span().start, id.clone()));
        self.by_lapse.remove(&(agreement.lapses_at(), id));
    }
}
