//! This process's copy of the ledger, and the one transaction in which bookings change.
//!
//! Nothing here can reach the matcher or the scheduler, so the write lock is never held during a search.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::proposal::Proposal;
use crate::base::diagnostic::Result;
use crate::base::values::Position;
use crate::planning::booking::{Ledger, Outside, Present};
use crate::sources::LogHead;
use crate::storage::{Database, Record, Scope, Tables};

/// What the batch system of one source has given to others. Every calendar holds it.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Reserved {
    pub source: String,
    pub outside: Vec<Outside>,
}

impl Record for Reserved {
    const KIND: &str = "reserved";

    fn id(&self) -> String {
        self.source.clone()
    }
}

#[derive(Default)]
pub struct LedgerCache {
    /// Loaded when first needed. It is locked before the database is.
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
    /// A copy of the ledger, with all that any process has committed.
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

        // The state is taken out, so that a panic leaves no ledger and not a wrong one.
        if let Some(LedgerState { mut ledger, .. }) = slot.take() {
            proposal.changed_bookings().for_each(|(_, after)| ledger.record(after.clone(), present));
            *slot = Some(LedgerState { ledger, position });
        }
        Ok(Outcome::Committed)
    }
}

/// Brings the ledger level with the log.
fn catch_up<'a>(slot: &'a mut Option<LedgerState>, tables: Tables<'_>, present: Present) -> Result<&'a LedgerState> {
    let changes = slot.as_ref().map(|state| tables.bookings_after(state.position)).transpose()?.flatten();
    let (mut state, changed) = match slot.take().zip(changes) {
        Some(known) => known,
        None => {
            let reserved = tables.open_records::<Reserved>()?;
            let ledger = Ledger::beside(reserved.iter().flat_map(|it| &it.outside));
            let state = LedgerState { ledger, position: tables.last_booking_change()? };
            (state, tables.booking_records(Scope::from(present.earlier()))?)
        }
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
