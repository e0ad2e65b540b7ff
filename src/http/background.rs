//! Work that only reads and may take long: it gives way to all other requests, and stops when its client goes.

use super::Server;
use crate::base::diagnostic::{Error, Result};
use crate::broker::Broker;

impl Server {
    pub(super) async fn run_in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run_in_turn(move |broker| {
            // Others wait for whoever follows the log, so that is done at the usual priority.
            broker.catch_up()?;
            giving_way(|| work(broker))
        })
        .await
    }
}

/// A thread cannot take its priority back, so the work gets one of its own.
fn giving_way<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(crate::base::STACK_SIZE).spawn_scoped(scope, || {
            // Elsewhere this would lower the whole process.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::nice(10);
            work()
        });
        let thread = thread.map_err(|cause| Error::io("a new thread", &cause))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
