//! This process's copy of the ledger, and the one transaction in which bookings change.
//!
//! Nothing here can reach the matcher or the scheduler, so the write lock is never held during a search.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::proposal::Proposal;
use crate::base::diagnostic::Result;
use crate::base::values::{NodeKey, Position};
use crate::planning::Amounts;
use crate::planning::booking::{Ledger, Outside, Present};
use crate::planning::clusters::{Cluster, Clusters};
use crate::sources::LogHead;
use crate::storage::{Database, Record, Tables};

/// The reservations that one source's batch system has made for others than this broker. They take up room in every
/// copy of the calendar.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct OutsideReservations {
    pub source: String,
    pub outside: Vec<Outside>,
}

/// What one source's batch system allows, with the key and the capacity of each of its nodes.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct ClusterRecord {
    pub source: String,
    pub cluster: Cluster,
    pub nodes: Vec<(NodeKey, Amounts)>,
}

impl Record for ClusterRecord {
    const KIND: &str = "cluster";

    fn id(&self) -> String {
        self.source.clone()
    }
}

impl Record for OutsideReservations {
    const KIND: &str = "reserved";

    fn id(&self) -> String {
        self.source.clone()
    }
}

#[derive(Default)]
pub struct LedgerCache {
    /// The cached ledger, which is loaded when first needed. This lock is always taken before the database's.
    state: Mutex<Option<LedgerState>>,
}

/// The ledger as of one position in the log.
#[derive(Clone, Default)]
pub struct LedgerState {
    pub ledger: Ledger,
    /// The last change to a booking that the ledger includes.
    pub position: Position,
}

/// What became of a proposal.
#[derive(PartialEq)]
pub enum Outcome {
    Committed,
    /// Something that the proposal rests on has changed, so it has to be worked out again.
    Stale,
    /// The sources have been edited. The proposal is still good if its nodes have not changed.
    SourcesEdited,
}

impl LedgerCache {
    /// Returns a copy of the ledger that includes all that any process has committed.
    pub fn latest(&self, database: &Database, present: Present) -> Result<LedgerState> {
        let mut state = self.state.lock();
        database.read(|tables| Ok(catch_up(&mut state, tables, present)?.clone()))
    }

    /// Checks that the proposal still holds, and stores it. All changes to bookings go through this transaction.
    pub fn commit(
        &self,
        database: &Database,
        head: &LogHead,
        proposal: &Proposal,
        present: Present,
    ) -> Result<Outcome> {
        let mut slot = self.state.lock();
        let transaction = database.write()?;
        let tables = transaction.tables();
        let state = catch_up(&mut slot, tables, present)?;
        if proposal.sources_position.is_some() && proposal.sources_position != Some(head.position(tables)?) {
            return Ok(Outcome::SourcesEdited);
        }
        let has_room = state.position == proposal.ledger_position || proposal.fits(&state.ledger);
        if !has_room || !proposal.reads_still_hold(tables)? {
            return Ok(Outcome::Stale);
        }
        proposal.write(tables)?;
        let position = tables.last_booking_change()?;
        transaction.commit()?;

        // The state is taken out while it is updated, so that a panic leaves the cache empty and not half updated.
        if let Some(LedgerState { mut ledger, .. }) = slot.take() {
            proposal.changed_bookings().for_each(|(_, after)| ledger.record(after.clone(), present));
            *slot = Some(LedgerState { ledger, position });
        }
        Ok(Outcome::Committed)
    }
}

/// Applies the log's new entries to the cached ledger. It loads the whole ledger if there is none, or if the log says
/// that it is outdated.
fn catch_up<'a>(slot: &'a mut Option<LedgerState>, tables: Tables<'_>, present: Present) -> Result<&'a LedgerState> {
    let changes = slot.as_ref().map(|state| tables.bookings_after(state.position)).transpose()?.flatten();
    let (mut state, changed) = match slot.take().zip(changes) {
        Some(known) => known,
        None => (load(tables, present)?, Vec::new()),
    };
    if !changed.is_empty() {
        state.position = tables.last_booking_change()?;
    }
    for booking in changed {
        state.ledger.record(booking.into(), present);
    }
    state.ledger.advance(present);
    Ok(slot.insert(state))
}

fn load(tables: Tables<'_>, present: Present) -> Result<LedgerState> {
    let reserved = tables.open_records::<OutsideReservations>()?;
    let clusters = tables.open_records::<ClusterRecord>()?;
    let clusters = Clusters::of(clusters.iter().map(|it| (&it.cluster, &it.nodes[..])));
    let mut ledger = Ledger::with_outside(clusters, reserved.iter().flat_map(|it| &it.outside));
    let position = tables.last_booking_change()?;
    tables.each_unfinished_booking(present.earlier(), |booking| ledger.record(booking.into(), present))?;
    Ok(LedgerState { ledger, position })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::api::BookingRequest;
    use crate::base::clock::Clock;
    use crate::bookings::fixture::{NOTHING_FORWARDED, Site, user};

    #[test]
    fn a_ledger_that_is_loaded_in_several_batches_has_every_booking() {
        let (clock, _) = Clock::manual();
        let site = Site::new("3 concept n : Node { cpus = 8 }", "", &clock, NOTHING_FORWARDED);
        let book = |_| site.bookings.book(&user(), &BookingRequest::new("Node", "1h")).unwrap().id;
        let booked = BTreeSet::from_iter((0..11).map(book));
        let loaded = LedgerCache::default().latest(&site.database, Present::of(&clock)).unwrap().ledger;
        assert_eq!(BTreeSet::from_iter(loaded.standing().map(|booking| booking.id.clone())), booked);
    }
}
