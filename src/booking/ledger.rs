use std::collections::HashMap;

use super::Agreement;
use crate::planning::{Calendar, Claim};
use crate::values::Interval;

/// The calendar, and which agreement put what into it.
#[derive(Default)]
pub struct Ledger {
    calendar: Calendar,
    holdings: HashMap<String, (Interval, Vec<Claim>)>,
}

impl Ledger {
    pub fn calendar(&self) -> &Calendar {
        &self.calendar
    }

    /// Brings the calendar into line with an agreement's latest state. Recording it twice is harmless.
    pub fn record(&mut self, agreement: &Agreement) {
        if let Some((interval, claims)) = self.holdings.remove(&agreement.id) {
            claims.iter().for_each(|claim| self.calendar.remove(interval, claim));
        }
        if agreement.holds_resources() {
            agreement.claims.iter().for_each(|claim| self.calendar.add(agreement.interval, claim));
            self.holdings.insert(agreement.id.clone(), (agreement.interval, agreement.claims.clone()));
        }
    }
}
