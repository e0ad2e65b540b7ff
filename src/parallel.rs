//! Work on several cores. The threads last only as long as the work, so a lock that is held meanwhile cannot deadlock a pool.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread::{Builder, available_parallelism, scope};

/// More would mostly wait for memory.
pub static CORES: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, usize::from).min(8));

/// Does `here` on this thread, and `there` for each item on a thread of its own, or afterwards if no more can be had.
pub fn beside<T: Sync, R: Send, H>(
    items: &[T],
    there: impl Fn(&T) -> R + Sync,
    here: impl FnOnce() -> H,
) -> (Vec<R>, H) {
    let there = &there;
    scope(|scope| {
        let start =
            |item| Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, move || there(item)).map_err(|_| item);
        let threads = Vec::from_iter(items.iter().map(start));
        let own = here();
        let outcomes = threads.into_iter().map(|thread| thread.map_or_else(|item| Ok(there(item)), |it| it.join()));
        (outcomes.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect(), own)
    })
}

/// What runs on these threads does not recurse along its input.
const STACK_SIZE: usize = 16 << 20;

/// One iterator that several threads draw from.
pub struct Queue<I>(Mutex<I>);

impl<I: Iterator> Queue<I> {
    pub fn new(items: I) -> Self {
        Self(Mutex::new(items))
    }

    pub fn drain(&self) -> impl Iterator<Item = I::Item> {
        std::iter::from_fn(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).next())
    }
}

/// In the order of the items.
pub fn map<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let helpers = vec![(); items.len().clamp(1, *CORES) - 1];
    let queue = Queue::new(items.into_iter().enumerate());
    let share = |(): &()| queue.drain().map(|(at, item)| (at, work(item))).collect::<Vec<_>>();
    let (others, mut all) = beside(&helpers, share, || share(&()));
    all.extend(others.into_iter().flatten());
    all.sort_by_key(|(at, _)| *at);
    all.into_iter().map(|(_, outcome)| outcome).collect()
}

/// It is quick on what is already a few sorted runs.
pub fn sort<T: Ord + Send>(items: &mut [T]) {
    if items.len() > 1 << 15 && !items.is_sorted() {
        map(items.chunks_mut(items.len().div_ceil(*CORES)).collect(), <[T]>::sort);
    }
    items.sort();
}
