//! Keeps a background thread running when one round of its work panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::base::diagnostic::{Code, Error, Result};

/// Runs one round of background work. A panic becomes an error, so that the thread goes on to the next round.
pub fn surviving_panics<T>(round: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(round)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(Code::Internal, format!("background work panicked: {}", message.unwrap_or("no message"))))
    })
}
