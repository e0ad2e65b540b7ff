//! The current time. Each service is given a clock, so that tests can move the time on instead of waiting.

use std::sync::Arc;

use jiff::Timestamp;

use super::values::Instant;

/// The source of the current time, which `--now` can replace.
#[derive(Clone)]
pub struct Clock {
    /// The time that `--now` gives.
    replacement: Option<Instant>,
    real: Arc<dyn Fn() -> Timestamp + Send + Sync>,
}

impl Clock {
    /// The system's clock. If there is a `replacement`, [`Self::now`] returns that instead.
    pub fn system(replacement: Option<Timestamp>) -> Self {
        Self { replacement: replacement.map(Into::into), real: Arc::new(Timestamp::now) }
    }

    /// A clock that stands still, and a function that moves it on by a length of time such as `10m`.
    #[cfg(test)]
    pub fn manual() -> (Self, impl Fn(&str) + use<>) {
        let time = Arc::new(parking_lot::Mutex::new(Instant(1_800_000_000)));
        let shown = time.clone();
        let advance = move |length: &str| time.lock().0 += super::values::Seconds::parse(length).unwrap().0;
        (Self { replacement: None, real: Arc::new(move || shown.lock().timestamp()) }, advance)
    }

    /// The time at which a request is taken to be made: the time that `--now` gives, or else the real time.
    pub fn now(&self) -> Instant {
        self.replacement.unwrap_or_else(|| self.real().into())
    }

    /// The real time, which ignores `--now`. It is the time that other processes and other brokers go by.
    pub fn real(&self) -> Timestamp {
        (self.real)()
    }

    pub fn is_replaced(&self) -> bool {
        self.replacement.is_some()
    }
}
