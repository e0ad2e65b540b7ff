//! The bookings that would move to an earlier slot, in the order in which they began to wait.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::life::Stage;
use super::record::BookingRecord;
use crate::base::values::{Instant, Interval};

/// A booking that waits, with what is needed to rule it out quickly when room comes free.
#[derive(Clone)]
pub struct Waiter {
    pub booking: Arc<BookingRecord>,
    pub number: u64,
    /// The slot that the booking has at present.
    pub slot: Interval,
    pub earliest: Instant,
    /// A hash that is the same for bookings which ask the same of their nodes, for clients of one class.
    pub request_hash: u64,
    /// A hash of the owner's name.
    pub owner_hash: u64,
}

#[derive(Clone, Default)]
pub struct WaitingList(imbl::OrdMap<(u64, Arc<str>), Waiter>);

impl WaitingList {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The waiters whose numbers are at least `number`, in order.
    pub fn starting_at(&self, number: u64) -> impl Iterator<Item = &Waiter> {
        self.0.range((number, Arc::from(""))..).map(|(_, waiter)| waiter)
    }

    /// The number for a booking that begins to wait now.
    pub fn next_number(&self) -> u64 {
        self.0.get_max().map_or(1, |((last, _), _)| last + 1)
    }

    pub(super) fn add(&mut self, id: &Arc<str>, booking: &Arc<BookingRecord>) {
        let Some(waiting) = booking.waiting.filter(|_| booking.stage == Stage::Accepted) else { return };
        let requests: Vec<_> = booking.legs.iter().map(|leg| &leg.resources).collect();
        let waiter = Waiter {
            booking: booking.clone(),
            number: waiting.number,
            slot: booking.span(),
            earliest: waiting.earliest,
            request_hash: std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new()
                .hash_one((requests, booking.customer.class as u8)),
            owner_hash: Waiter::hash_of_owner(booking),
        };
        self.0.insert((waiting.number, id.clone()), waiter);
    }

    pub(super) fn remove(&mut self, id: &Arc<str>, booking: &BookingRecord) {
        if let Some(waiting) = booking.waiting {
            self.0.remove(&(waiting.number, id.clone()));
        }
    }
}

impl Waiter {
    pub fn hash_of_owner(booking: &BookingRecord) -> u64 {
        FxBuildHasher.hash_one(&booking.customer.name)
    }
}
