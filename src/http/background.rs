//! Runs long read-only work at low priority, so that it gives way to other requests. The work stops if its client
//! leaves.

use super::server::Server;
use crate::base::diagnostic::{Error, Result};
use crate::broker::Broker;

impl Server {
    pub(super) async fn run_in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run_in_query_slot(move |broker| {
            // Other requests wait while this thread applies new entries of the log, so it does that at normal priority.
            broker.catch_up()?;
            at_low_priority(|| work(broker))
        })
        .await
    }
}

/// Runs `work` at low priority. It gets a thread of its own, because a thread cannot raise its priority again.
fn at_low_priority<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(crate::base::STACK_SIZE).spawn_scoped(scope, || {
            // Only on Linux does `nice` apply to one thread. Elsewhere it would lower the whole process.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::nice(10);
            work()
        });
        let thread = thread.map_err(|cause| Error::io("a new thread", &cause))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
