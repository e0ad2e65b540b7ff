//! Handles the signals that ask the process to stop: Ctrl-C and SIGTERM.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::signal::unix::{SignalKind, signal};

use crate::base::diagnostic::{Error, Result};

/// Completes when the process is told to stop.
pub fn stop_signal() -> std::io::Result<impl Future + use<>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

/// Returns a flag that the first stop signal sets. Only a second signal ends the process.
pub fn interruption() -> Result<Arc<AtomicBool>> {
    let flag = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, flag.clone())
            .and_then(|_| signal_hook::flag::register(signal, flag.clone()))
            .map_err(|cause| Error::io("signals", &cause))?;
    }
    Ok(flag)
}

/// Arranges that a stop signal runs `clean_up`, and then ends the process with the exit status that it returns.
pub fn before_stopping(clean_up: impl FnOnce() -> u8 + Send + 'static) -> Result<()> {
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM]).map_err(|cause| Error::io("signals", &cause))?;
    std::thread::spawn(move || {
        signals.forever().next();
        std::process::exit(clean_up().into())
    });
    Ok(())
}
