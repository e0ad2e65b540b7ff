//! Enforces the rule that no thread runs the matcher or the reasoner while it holds the database's write lock, since
//! every other writer would have to wait.

use std::cell::Cell;
use std::marker::PhantomData;

thread_local! {
    static LOCKS_HELD: Cell<usize> = const { Cell::new(0) };
}

/// A guard that marks this thread as holding a write lock until it is dropped. The pointer type keeps it from being
/// sent to another thread.
pub struct WriteLockHeld(PhantomData<*const ()>);

impl WriteLockHeld {
    pub fn enter() -> Self {
        LOCKS_HELD.set(LOCKS_HELD.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for WriteLockHeld {
    fn drop(&mut self) {
        LOCKS_HELD.set(LOCKS_HELD.get() - 1);
    }
}

/// Panics if this thread holds a write lock. The matcher and the reasoner call this first, so a test fails if it
/// reaches them under the lock.
#[track_caller]
pub fn assert_not_held() {
    assert_eq!(LOCKS_HELD.get(), 0, "a search or the reasoner was reached under the database's write lock");
}
