//! The outcome of asking Slurm about the jobs of a booking, which is kept for a while.

use std::time::{Duration, Instant};

use crate::api::enforcement::Reservation;

/// How long it counts that Slurm would take a booking's jobs, and how long that it would not.
const ACCEPTANCE_LASTS: Duration = Duration::from_secs(300);
const REFUSAL_LASTS: Duration = Duration::from_secs(20);

/// Whether Slurm would take the jobs of a reservation.
pub struct Verdict {
    pub reservation: Reservation,
    pub refusal: Option<String>,
    pub at: Instant,
}

impl Verdict {
    pub fn is_fresh(&self) -> bool {
        self.at.elapsed() < if self.refusal.is_some() { REFUSAL_LASTS } else { ACCEPTANCE_LASTS }
    }
}
