use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Agreement;
use crate::base::values::Instant;
use crate::planning::Calendar;

/// The time of a request, and the real time. They differ under `--now`.
#[derive(Clone, Copy)]
pub struct Present {
    pub now: Instant,
    pub real: Instant,
}

impl Present {
    /// Whether the agreement holds nothing any more. One that was really made holds until both clocks say so. One that
    /// was made under a clock set ahead does not exist yet by the real one.
    fn has_lapsed(self, agreement: &Agreement) -> bool {
        let is_real = agreement.history.first().is_some_and(|entry| entry.at <= self.real);
        agreement.lapses_at() <= if is_real { self.earlier() } else { self.now }
    }

    pub fn earlier(self) -> Instant {
        self.now.min(self.real)
    }
}

/// The agreements that still hold something, and the calendar that they add up to.
#[derive(Default)]
pub struct Ledger {
    calendar: Calendar,
    standing: HashMap<String, Arc<Agreement>>,
    by_lapse: BTreeSet<(Instant, String)>,
    open: BTreeSet<String>,
    flagged: BTreeSet<String>,
}

impl Ledger {
    /// With no agreements yet, and with what others have reserved.
    pub fn beside<'a>(outside: impl IntoIterator<Item = &'a super::Outside>) -> Self {
        let mut ledger = Self::default();
        let holdings = outside.into_iter().flat_map(super::Outside::holdings);
        holdings.for_each(|(interval, claim)| ledger.calendar.add(interval, claim));
        ledger
    }

    pub fn calendar(&self) -> &Calendar {
        &self.calendar
    }

    /// In no order.
    pub fn standing(&self) -> impl Iterator<Item = &Arc<Agreement>> {
        self.standing.values()
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Agreement>> {
        self.standing.get(id)
    }

    pub fn open_reservations(&self) -> impl Iterator<Item = &Arc<Agreement>> {
        self.open.iter().map(|id| &self.standing[id])
    }

    pub fn has_flagged(&self) -> bool {
        !self.flagged.is_empty()
    }

    /// A copy of the calendar in which an agreement holds nothing.
    pub fn calendar_without(&self, id: &str) -> Calendar {
        let mut calendar = self.calendar.clone();
        self.standing.get(id).into_iter().for_each(|agreement| agreement.leave(&mut calendar));
        calendar
    }

    /// Brings the calendar into line with an agreement's latest state. Recording it twice is harmless.
    pub fn record(&mut self, agreement: Agreement, present: Present) {
        self.forget(&agreement.id);
        if !present.has_lapsed(&agreement) && agreement.holdings().next().is_some() {
            agreement.enter(&mut self.calendar);
            self.by_lapse.insert((agreement.lapses_at(), agreement.id.clone()));
            self.open.extend(agreement.is_open.then(|| agreement.id.clone()));
            self.flagged.extend(agreement.problem.is_some().then(|| agreement.id.clone()));
            self.standing.insert(agreement.id.clone(), Arc::new(agreement));
        }
    }

    pub fn forget(&mut self, id: &str) {
        if let Some((id, agreement)) = self.standing.remove_entry(id) {
            agreement.leave(&mut self.calendar);
            self.open.remove(&id);
            self.flagged.remove(&id);
            self.by_lapse.remove(&(agreement.lapses_at(), id));
        }
    }

    /// Drops the holds that have expired, the no-shows, and what is over.
    pub fn advance(&mut self, present: Present) {
        let due = self.by_lapse.iter().take_while(|(at, _)| *at <= present.now).map(|(_, id)| id);
        let lapsed: Vec<_> = due.filter(|id| present.has_lapsed(&self.standing[*id])).cloned().collect();
        lapsed.iter().for_each(|id| self.forget(id));
    }
}
