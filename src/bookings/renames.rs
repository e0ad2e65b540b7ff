//! Brings the names of nodes and cards in the ledger up to date, before anything else is placed among them.

use std::sync::Arc;

use super::draft::Draft;
use super::proposal::{Proposal, REVIEWED};
use super::service::BookingService;
use crate::api::Caller;
use crate::base::diagnostic::Result;
use crate::base::values::Position;
use crate::matching::changed_nodes;
use crate::planning::booking::{BookingRecord, Change};
use crate::scheduler::{BookableNodes, Renamed};

impl BookingService {
    /// Returns the proposal that renames the bookings which still have names from before `bookable`'s snapshot, if there
    /// are any. The review after a change does the same, but a new booking does not wait for that.
    pub(super) fn pending_renames(&self, caller: &Caller, bookable: &Arc<BookableNodes>) -> Result<Option<Proposal>> {
        let snapshot = &bookable.snapshot;
        let known = self.renamed_for.lock().clone();
        if known.as_ref().is_some_and(|(position, _)| *position >= snapshot.position) {
            return Ok(None);
        }
        if self.database.read_one(|tables| tables.setting::<Position>(REVIEWED))? != Some(snapshot.position) {
            let mut draft = self.draft_on(caller, bookable)?;
            let suspects: Vec<_> = match known.and_then(|(_, store)| changed_nodes(&store, &snapshot.store)) {
                Some(nodes) => nodes.keys().flat_map(|node| draft.ledger.on_node(node)).cloned().collect(),
                None => draft.ledger.standing().cloned().collect(),
            };
            for booking in suspects {
                draft.rename(bookable, &booking.id);
            }
            let (proposal, _) = draft.finish();
            if !proposal.writes_nothing() {
                return Ok(Some(proposal));
            }
        }
        *self.renamed_for.lock() = Some((snapshot.position, snapshot.store.clone()));
        Ok(None)
    }

    /// Records which cards the bookings of a format 2 database hold.
    pub fn identify_cards(&self, caller: &Caller) -> Result<()> {
        self.change(caller, |draft| {
            let bookable = draft.bookable_nodes()?;
            for stored in Vec::from_iter(draft.ledger.standing().cloned()) {
                let mut booking = BookingRecord::clone(&stored);
                bookable.identify_described_cards(&mut booking);
                if booking != *stored {
                    draft.save(&booking);
                    draft.rename(&bookable, &booking.id);
                }
            }
            Ok(())
        })
    }
}

impl Draft {
    /// Puts the present names of its nodes and cards into a booking of the ledger, and returns the booking.
    pub(super) fn rename(&mut self, bookable: &BookableNodes, id: &str) -> Option<Arc<BookingRecord>> {
        match bookable.renamed(self.ledger.get(id)?) {
            None => {}
            // The nodes of an open reservation are hidden, and so are their names.
            Some(Renamed { booking, notes }) if notes.is_empty() || !super::replies::is_bound(&booking, self.now) => {
                self.save(&booking)
            }
            Some(Renamed { booking, notes }) => drop(self.tell(booking, Change::Renamed, Some(notes.join(", ")))),
        }
        self.ledger.get(id).cloned()
    }
}
