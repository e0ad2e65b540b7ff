//! Being told to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::signal::unix::{SignalKind, signal};

use crate::diagnostic::{Error, Result};

/// Ctrl-C or SIGTERM.
pub fn stop_signal() -> std::io::Result<impl Future + use<>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

/// From now on the first of those signals sets the flag, and only a second ends the process.
pub fn interruption() -> Result<Arc<AtomicBool>> {
    let listen = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (first, flag) = (runtime.block_on(async { stop_signal() })?, Arc::<AtomicBool>::default());
        let raised = flag.clone();
        std::thread::spawn(move || {
            runtime.block_on(async {
                first.await;
                let second = stop_signal();
                raised.store(true, Ordering::Relaxed);
                if let Ok(second) = second {
                    second.await;
                    std::process::exit(130);
                }
            })
        });
        Ok(flag)
    };
    listen().map_err(|cause| Error::io("signals", &cause))
}
