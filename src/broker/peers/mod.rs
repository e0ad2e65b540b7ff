//! Other brokers. They share no database with this one, and are called only as its agreements allow.

mod agreements;
mod answers;
mod commitment;
mod delegation;
mod following;
mod guests;
mod inquiry;
mod placing;
mod rounds;
mod spreading;
mod summaries;
mod travelling;

use std::collections::HashMap;
use std::sync::Mutex;

pub use self::delegation::check_not_forwarded;
pub(crate) use self::guests::Question;
use crate::client::Client;
use crate::federation::Visits;

/// What a process keeps between one dealing with peers and the next.
#[derive(Default)]
pub struct Contacts {
    /// By URL and token, so that connections are used again.
    clients: Mutex<HashMap<(String, Option<String>), Client>>,
    visits: Mutex<Visits>,
}

/// Does `here` on this thread, and `there` for each item on a thread of its own.
fn side_by_side<T: Sync, R: Send, H>(
    items: &[T],
    there: impl Fn(&T) -> R + Sync,
    here: impl FnOnce() -> H,
) -> (Vec<R>, H) {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| there(item))).collect();
        let (own, join) = (here(), std::thread::ScopedJoinHandle::join);
        (threads.into_iter().map(|it| join(it).unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect(), own)
    })
}
