//! The agents that keep others off bookings: when each was last heard from, and what it has answered.

use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::service::BookingService;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Seconds};
use crate::planning::booking::{BookingRecord, Change, Receipt, Stage};
use crate::storage::Record;

/// An agent that enforces bookings, on a batch system or on its own node.
#[derive(Serialize, Deserialize)]
pub struct Enforcer {
    pub name: String,
    /// When its answers cease to count, unless it is heard from again. It is `None` if it has promised no more.
    pub until: Option<Instant>,
}

impl Record for Enforcer {
    const KIND: &str = "enforcer";

    fn id(&self) -> String {
        self.name.clone()
    }
}

impl BookingService {
    /// Notes that an agent has been heard from, and will be again within `period` seconds. That is stored only once in
    /// each period of the monitoring, however often the agent calls.
    pub(super) fn hear_from(&self, name: &str, period: Option<u32>) -> Result<()> {
        let settings = self.settings()?;
        let monitoring = &settings.controls.monitoring;
        let validity = period.map(|period| monitoring.validity(Seconds(period.into()).max(monitoring.period())));
        let until = validity.map(|validity| self.clock.now() + validity);
        let is_recent = |stored: Enforcer| match stored.until.zip(until) {
            Some((stored, until)) => (until - stored).0.abs() * 2 < monitoring.period().0,
            None => stored.until == until,
        };
        if self.database.read_one(|tables| tables.record::<Enforcer>(name))?.is_some_and(is_recent) {
            return Ok(());
        }
        self.store_enforcer(&Enforcer { name: name.to_owned(), until })
    }

    pub(super) fn store_enforcer(&self, enforcer: &Enforcer) -> Result<()> {
        let transaction = self.database.write()?;
        transaction.tables().put(enforcer)?;
        transaction.commit()
    }
}

impl Draft {
    /// Replaces an agent's answers about a booking, and notes in its history when it becomes enforced or is refused.
    pub(super) fn take_receipts(&mut self, id: &str, enforcer: &str, receipts: Vec<Receipt>) {
        let Some(before) = self.ledger.get(id).filter(|it| it.stage == Stage::Accepted).cloned() else { return };
        if before.receipts.iter().filter(|it| it.enforcer == enforcer).eq(&receipts) {
            return;
        }
        let mut after = BookingRecord::clone(&before);
        after.receipts.retain(|old| old.enforcer != enforcer && receipts.iter().all(|new| new.node != old.node));
        after.receipts.extend(receipts);
        let refusal = after.refusal(self.now).map(str::to_owned);
        if refusal.is_some() && before.refusal(self.now) != refusal.as_deref() {
            self.tell(after, Change::Refused, refusal);
        } else if after.is_confirmed(self.now) && !before.is_confirmed(self.now) {
            self.tell(after, Change::Enforced, None);
        } else {
            self.save(&after);
        }
    }
}
