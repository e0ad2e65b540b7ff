//! The interface behind which each batch system sits.

use super::supervisor::Executor;
use crate::api::enforcement::{ClusterJob, OutsideReservation, Reservation, Reservations};
use crate::base::diagnostic::{Error, Result};
use crate::planning::clusters::Cluster;

/// All that the agent needs of a batch system. As an [`Executor`] it runs tasks as jobs, each in its reservation.
pub trait BatchSystem: Executor + Send {
    /// Reads what the batch system allows, and what it has given out.
    fn survey(&mut self) -> Result<Survey>;

    /// Makes the batch system's reservations, as the last survey found them, into those that are wanted.
    fn reserve(&mut self, wanted: &Reservations) -> Result<Reserved>;
}

pub struct Survey {
    pub cluster: Cluster,
    pub outside: Vec<OutsideReservation>,
    pub jobs: Vec<ClusterJob>,
}

#[derive(Default)]
pub struct Reserved {
    /// The bookings' reservations, each with the reason if its user cannot rely on it. One that is still being seen to
    /// is left out.
    pub answers: Vec<(Reservation, Option<String>)>,
    /// What else could not be done.
    pub faults: Vec<Error>,
}
