//! Stops a query that takes too long or uses too much memory.
//!
//! The evaluator checks its cancellation token only when it reads the dataset, which a sort or a cross product never
//! does. But every operation copies terms, and we define the term type. So each copy is counted against a per-thread
//! budget, and a copy that finds a limit exceeded unwinds the evaluation.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use crate::base::diagnostic::{Code, Error, Result};

/// The number of calls of `charge` between two checks of the memory limit and of [`Limits::interruption`]. A call that
/// charges many bytes counts as several.
const CHECK_EVERY: usize = 4096;

/// The resources that one query or update may use.
#[derive(Clone)]
pub struct Limits {
    /// The most memory that the query's intermediate results may take, in bytes.
    pub memory: usize,
    /// The most bytes that the serialised result may take.
    pub result_bytes: usize,
    /// This is polled while the query runs. It returns an error if the query must stop, as when its deadline has
    /// passed.
    pub interruption: Arc<dyn Fn() -> Option<Error> + Send + Sync>,
}

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
    static UNTIL_CHECK: Cell<usize> = const { Cell::new(CHECK_EVERY) };
    static LIMITS: RefCell<Option<Limits>> = const { RefCell::new(None) };
}

/// Runs `work` under `limits` on this thread. If [`check`] unwinds it, this returns the reason as an error.
pub(super) fn enforce<T>(limits: &Limits, work: impl FnOnce() -> Result<T>) -> Result<T> {
    LIMITS.set(Some(limits.clone()));
    HELD.set(0);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    LIMITS.set(None);
    outcome.unwrap_or_else(|payload| Err(*payload.downcast::<Error>().unwrap_or_else(|panic| resume_unwind(panic))))
}

/// Counts one step of the query's work, which takes `bytes` more memory. The limits are checked every so many steps,
/// and a step counts once more for each 256 bytes.
pub(super) fn charge(bytes: usize) {
    HELD.set(HELD.get() + bytes);
    match UNTIL_CHECK.get().checked_sub(1 + bytes / 256) {
        Some(left) => UNTIL_CHECK.set(left),
        None => check(),
    }
}

pub(super) fn refund(bytes: usize) {
    HELD.set(HELD.get().saturating_sub(bytes));
}

/// Unwinds to [`enforce`] if the query holds too much memory or has been interrupted.
#[cold]
fn check() {
    UNTIL_CHECK.set(CHECK_EVERY);
    let reason = LIMITS.with_borrow(|limits| {
        let limits = limits.as_ref()?;
        if HELD.get() <= limits.memory {
            return (limits.interruption)();
        }
        let message = format!("the query needs more than {} MiB of memory", limits.memory >> 20);
        Some(Error::new(Code::QueryBudget, message).with_help("look for patterns that share no variable"))
    });
    if let Some(reason) = reason.filter(|_| !std::thread::panicking()) {
        // Unlike `panic!`, `resume_unwind` prints no message.
        resume_unwind(Box::new(reason));
    }
}
