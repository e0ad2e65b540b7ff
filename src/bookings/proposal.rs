//! A change that has been worked out, as plain data: what it rests on, and what it writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api::Notice;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, Position};
use crate::config::StoredSettings;
use crate::planning::booking::{BookingRecord, Ledger};
use crate::planning::{Access, Need, NodeAllocation, Prospect};
use crate::storage::{Posting, ReadSet, RecordRow, Tables};

/// The setting that holds the operator's file.
pub const CONFIGURATION: &str = "configuration";
/// The setting that holds the last edit of the sources which the bookings were checked against.
pub const REVIEWED: &str = "log:reviewed";

#[derive(Default)]
pub struct Proposal {
    /// The state of the ledger that it was planned on.
    pub ledger_position: Position,
    /// The state of the sources that it was planned on, if it depends on them.
    pub sources_position: Option<Position>,
    pub reads: ReadSet,
    /// The bookings that it makes or changes, in the order in which it first did so.
    pub bookings: Vec<BookingWrite>,
    /// By kind and id, each record that it stores, or `None` for one that it deletes.
    pub records: BTreeMap<(&'static str, String), Option<RecordRow>>,
    /// Each posting with its account.
    pub postings: Vec<(String, Posting)>,
    pub notices: Vec<Notice>,
    pub configuration: Option<StoredSettings>,
    /// The offers and holds that came to nothing before this time are deleted.
    pub forget_before: Option<Instant>,
}

pub struct BookingWrite {
    /// `None` for a new booking.
    pub before: Option<Arc<BookingRecord>>,
    pub after: Arc<BookingRecord>,
    /// The room that has to be free for it. This is empty if it takes nothing new.
    pub room: Vec<RoomNeeded>,
}

/// All that it takes to check one allocation against a calendar.
pub struct RoomNeeded {
    pub interval: Interval,
    pub allocation: NodeAllocation,
    pub need: Need,
    pub access: Access,
}

impl Proposal {
    pub fn writes_nothing(&self) -> bool {
        self.bookings.is_empty()
            && self.records.is_empty()
            && self.postings.is_empty()
            && self.notices.is_empty()
            && self.configuration.is_none()
    }

    /// Each booking as it was, if it was there, and as it will be.
    pub fn changed_bookings(&self) -> impl Iterator<Item = (Option<&Arc<BookingRecord>>, &Arc<BookingRecord>)> {
        self.bookings.iter().map(|write| (write.before.as_ref(), &write.after))
    }

    /// Whether the chosen nodes have room in a ledger that has changed since the proposal was planned.
    pub fn fits(&self, ledger: &Ledger) -> bool {
        let (placed, others): (Vec<_>, Vec<_>) = self.bookings.iter().partition(|write| !write.room.is_empty());
        if placed.is_empty() {
            return true;
        }
        let mut calendar = ledger.calendar().clone();
        for known in self.bookings.iter().filter_map(|write| ledger.get(&write.after.id)) {
            known.leave(&mut calendar);
        }
        others.iter().for_each(|write| write.after.enter(&mut calendar));
        placed.iter().flat_map(|write| &write.room).all(|RoomNeeded { interval, allocation, need, access }| {
            let is_free = calendar.free_until(Prospect { need, access }, allocation, *interval) >= interval.end;
            calendar.add(*interval, allocation);
            is_free
        })
    }

    /// Whether all that was read is still so, the bookings that are to be changed included.
    pub fn reads_still_hold(&self, tables: Tables<'_>) -> Result<bool> {
        for (before, after) in self.changed_bookings() {
            if tables.booking_record(&after.id)?.as_ref() != before.map(|before| &**before) {
                return Ok(false);
            }
        }
        self.reads.still_holds(tables)
    }

    pub fn write(&self, tables: Tables<'_>) -> Result<()> {
        self.bookings.iter().try_for_each(|write| tables.save(&write.after))?;
        for ((kind, id), row) in &self.records {
            match row {
                Some(row) => tables.put_row(row)?,
                None => tables.delete_row(kind, id)?,
            }
        }
        self.postings.iter().try_for_each(|(account, posting)| tables.post(account, posting.clone()))?;
        self.notices.iter().try_for_each(|notice| tables.announce(notice))?;
        if let Some(configuration) = &self.configuration {
            tables.set(CONFIGURATION, configuration)?;
            tables.unset(REVIEWED)?;
        }
        self.forget_before.map_or(Ok(()), |time| tables.forget_unaccepted(time))
    }
}
