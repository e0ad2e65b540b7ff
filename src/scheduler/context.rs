//! What every search for a slot works on.

use super::bookable::BookableNodes;
use crate::api::Caller;
use crate::base::values::Instant;
use crate::planning::booking::Ledger;

/// One snapshot of the nodes and one of the bookings, at one time. Searching changes neither.
#[derive(Clone, Copy)]
pub struct Scheduler<'s> {
    pub bookable: &'s BookableNodes,
    pub ledger: &'s Ledger,
    pub now: Instant,
    /// The caller, whose deadline the searches keep to.
    pub caller: &'s Caller,
}
