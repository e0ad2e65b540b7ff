//! Stops a query that takes too long or holds too much.
//!
//! The evaluator looks at its cancellation token only when it reads the dataset, which a sort or a
//! cross product never does. But whatever it does, it copies terms, and the term type is ours. So
//! each copy is charged to a per-thread meter, and one that overdraws it unwinds the evaluation.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use crate::base::diagnostic::{Code, Error, Result};

/// The number of small charges between two checks of the memory limit and of [`Limits::interruption`].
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

/// Counts one step of work that takes `bytes` more memory. A large charge brings the next check forward.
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
        // Unlike `panic!`, this prints nothing.
        resume_unwind(Box::new(reason));
    }
}
