//! Runs work on several cores. Threads last only as long as their work, so there is no shared pool that a lock held by
//! the caller could deadlock.

use std::sync::LazyLock;
use std::thread::{Builder, available_parallelism, scope};

use parking_lot::Mutex;

/// The number of threads that parallel work uses: one for each core, but at most 8, because more would mostly wait for
/// memory.
pub static CORES: LazyLock<usize> = LazyLock::new(|| available_parallelism().map_or(1, usize::from).min(8));

/// Runs `here` on this thread while `there` runs for each item on a thread of its own. An item whose thread cannot be
/// started is done on this thread afterwards. Returns the items' results in order, and the result of `here`.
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

/// Runs two pieces of work, at the same time if they are large enough to be worth a thread.
pub fn both<A, B: Send>(is_large: bool, here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    if !is_large || *CORES == 1 {
        return (here(), there());
    }
    let there = Mutex::new(Some(there));
    let (mut theirs, own) = beside(&[()], |()| there.lock().take().map(|work| work()), here);
    (own, theirs.pop().flatten().expect("the work is taken once"))
}

/// The stack size of the threads that this module starts. It can be modest, because the depth to which their work
/// recurses does not grow with the input.
const STACK_SIZE: usize = 16 << 20;

/// One iterator that several threads draw from.
pub struct Queue<I>(Mutex<I>);

impl<I: Iterator> Queue<I> {
    pub fn new(items: I) -> Self {
        Self(Mutex::new(items))
    }

    /// Yields items until none is left. Each item goes to only one of the threads that call this.
    pub fn drain(&self) -> impl Iterator<Item = I::Item> {
        std::iter::from_fn(|| self.0.lock().next())
    }
}

/// Applies `work` to each item on up to [`CORES`] threads, and returns the results in the order of the items.
pub fn map<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 {
        return items.into_iter().map(work).collect();
    }
    let extra_threads = vec![(); items.len().min(*CORES) - 1];
    let queue = Queue::new(items.into_iter().enumerate());
    let share = |(): &()| queue.drain().map(|(at, item)| (at, work(item))).collect::<Vec<_>>();
    let (others, mut all) = beside(&extra_threads, share, || share(&()));
    all.extend(others.into_iter().flatten());
    all.sort_by_key(|(at, _)| *at);
    all.into_iter().map(|(_, outcome)| outcome).collect()
}

/// Joins, in order, what `work` makes of each stretch of the items. A few items are one stretch, which needs no thread.
pub fn flat_map<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> Vec<R> + Sync) -> Vec<R> {
    const STRETCH: usize = 8_192;
    if items.len() <= STRETCH {
        return work(items);
    }
    map(items.chunks(STRETCH).collect(), work).into_iter().flatten().collect()
}

/// Returns, in order, the items that `is_wanted` accepts.
pub fn filter<T: Copy + Send + Sync>(items: &[T], is_wanted: impl Fn(T) -> bool + Sync) -> Vec<T> {
    flat_map(items, |items| items.iter().copied().filter(|item| is_wanted(*item)).collect())
}

/// Sorts a large slice in parallel chunks. The final sort only merges them, since the standard stable sort is quick on
/// a few sorted runs.
pub fn sort<T: Ord + Send>(items: &mut [T]) {
    if items.len() > 1 << 15 && !items.is_sorted() {
        map(items.chunks_mut(items.len().div_ceil(*CORES)).collect(), <[T]>::sort);
    }
    items.sort();
}
