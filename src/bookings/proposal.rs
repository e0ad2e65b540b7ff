//! A change that has been worked out, as plain data: what it rests on, and what it writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api::Notice;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, NodeKey, Position};
use crate::config::StoredSettings;
use crate::planning::booking::{BookingRecord, Ledger, Stage};
use crate::planning::{Access, Need, NodeAllocation, Prospect};
use crate::storage::{Posting, ReadSet, RecordRow, Tables};

/// The setting that holds the operator's file.
pub const CONFIGURATION: &str = "configuration";
/// The setting that holds the log position of the last source edit that the bookings were checked against.
pub const REVIEWED: &str = "log:reviewed";

/// The result of a draft. It is checked and stored under the write lock.
#[derive(Default)]
pub struct Proposal {
    /// The log position of the ledger that the change was planned on.
    pub ledger_position: Position,
    /// Whether the change is stale if any booking has changed since. That is so for a change that takes a place on the
    /// waiting list, which must not miss room that comes free meanwhile.
    pub needs_same_ledger: bool,
    /// The room that the change frees.
    pub freed: Vec<(NodeKey, Interval)>,
    /// The log position of the sources that the change was planned on, if it depends on them.
    pub sources_position: Option<Position>,
    /// The queries whose results the change rests on.
    pub reads: ReadSet,
    /// The bookings that are made or changed, in the order in which the draft first saved them.
    pub bookings: Vec<BookingWrite>,
    /// The records to store, by kind and id. `None` deletes the record.
    pub records: BTreeMap<(&'static str, String), Option<RecordRow>>,
    /// Each posting with its account.
    pub postings: Vec<(String, Posting)>,
    pub notices: Vec<Notice>,
    pub configuration: Option<StoredSettings>,
    /// If this is set, the commit deletes the offers and holds that expired or were declined before this time.
    pub forget_before: Option<Instant>,
}

pub struct BookingWrite {
    /// The booking as the draft read it, or `None` for a new one. The commit checks that it is still stored so.
    pub before: Option<Arc<BookingRecord>>,
    pub after: Arc<BookingRecord>,
    /// The room that has to be free for the booking. This is empty if the booking takes no new room.
    pub room: Vec<RoomNeeded>,
}

/// The data for checking one allocation against a calendar without asking the matcher.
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

    pub fn takes_room(&self) -> bool {
        self.bookings.iter().any(|write| !write.room.is_empty())
    }

    /// Returns each changed booking as it was, unless it is new, and as it will be.
    pub fn changed_bookings(&self) -> impl Iterator<Item = (Option<&Arc<BookingRecord>>, &Arc<BookingRecord>)> {
        self.bookings.iter().map(|write| (write.before.as_ref(), &write.after))
    }

    /// What the changed bookings held before, and no longer hold in full.
    pub fn room_given_up(&self) -> Vec<(NodeKey, Interval)> {
        let mut freed = Vec::new();
        for (before, after) in self.changed_bookings() {
            // A hold that has expired, or a booking that was not claimed in time, still lists its holdings. Once its end
            // is announced, all of them count as freed.
            let has_lapsed = after.has_timed_end_announced();
            for holding @ (interval, allocation) in before.iter().flat_map(|before| before.holdings()) {
                if has_lapsed || !after.holdings().any(|kept| kept == holding) {
                    freed.push((
                        allocation.node.clone(),
                        Interval { end: interval.end + allocation.cleanup, ..interval },
                    ));
                }
            }
        }
        freed
    }

    /// Whether the proposal still suits a ledger that has changed since it was planned.
    pub fn fits(&self, ledger: &Ledger) -> bool {
        // Freed room was offered only to the waiters, and in the calendar, that the draft saw.
        if self.needs_same_ledger || (!self.freed.is_empty() && !ledger.waiting().is_empty()) {
            return false;
        }
        let (placed, others): (Vec<_>, Vec<_>) = self.bookings.iter().partition(|write| !write.room.is_empty());
        if placed.is_empty() {
            return true;
        }
        let mut calendar = ledger.calendar().clone();
        for known in self.bookings.iter().filter_map(|write| ledger.get(&write.after.id)) {
            known.remove_from(&mut calendar);
        }
        others.iter().for_each(|write| write.after.add_to(&mut calendar));
        placed.iter().flat_map(|write| &write.room).all(|RoomNeeded { interval, allocation, need, access }| {
            let is_free = calendar.free_until(Prospect { need, access }, allocation, *interval) >= interval.end;
            calendar.add(*interval, allocation);
            is_free
        })
    }

    /// Whether the bookings to be changed, and the results of the recorded queries, are still as the draft read them.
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
        for (_, booking) in self.changed_bookings() {
            if booking.peer_key().is_some() && !matches!(booking.stage, Stage::Offered { .. }) {
                tables.renew_lent_mark(&booking.customer.name)?;
            }
        }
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
