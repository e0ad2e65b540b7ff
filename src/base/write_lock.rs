//! The rule that nobody searches or reasons under the database's write lock, since every other writer would wait.

use std::cell::Cell;
use std::marker::PhantomData;

thread_local! {
    static LOCKS_HELD: Cell<usize> = const { Cell::new(0) };
}

/// Marks this thread as holding a write lock for as long as it lives.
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

/// Panics under a write lock. The matcher and the reasoner call this first, so any test of such a path fails.
#[track_caller]
pub fn assert_not_held() {
    assert_eq!(LOCKS_HELD.get(), 0, "a search or the reasoner was reached under the database's write lock");
}
