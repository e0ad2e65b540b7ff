//! How long a query or a simulation may take, and stopping it sooner.

use super::Broker;
use crate::base::diagnostic::{Code, Error};
use crate::knowledge::store::sparql::Limits;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Stops a query from another thread.
#[derive(Clone, Default)]
pub(crate) struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Broker {
    /// The limits of a query that starts now.
    pub(super) fn limits(&self, cancellation: Cancellation) -> Limits {
        let (started, allowed) = (std::time::Instant::now(), self.options.query_time);
        let interruption = Arc::new(move || match cancellation.0.load(Ordering::Relaxed) {
            true => Some(Error::new(Code::QueryBudget, "the query was cancelled")),
            false => (started.elapsed() > allowed)
                .then(|| Error::new(Code::QueryBudget, format!("the query ran past its deadline of {allowed:?}"))),
        });
        Limits { memory: self.options.query_memory, result_bytes: self.options.result_size, interruption }
    }
}
