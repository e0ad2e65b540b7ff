//! Being told to stop, by Ctrl-C or SIGTERM.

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

/// From now on the first signal to stop sets the flag, and only a second ends the process.
pub fn interruption() -> Result<Arc<AtomicBool>> {
    let flag = Arc::<AtomicBool>::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, flag.clone())
            .and_then(|_| signal_hook::flag::register(signal, flag.clone()))
            .map_err(|cause| Error::io("signals", &cause))?;
    }
    Ok(flag)
}

/// When the process is told to stop, it runs `clean_up` and then ends with the exit status that this gives.
pub fn before_stopping(clean_up: impl FnOnce() -> u8 + Send + 'static) -> Result<()> {
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM]).map_err(|cause| Error::io("signals", &cause))?;
    std::thread::spawn(move || {
        signals.forever().next();
        std::process::exit(clean_up().into())
    });
    Ok(())
}
