//! Limits on the server's concurrent work. One user gets only a share of each limit, so that nobody can take it all.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::base::diagnostic::{Code, Error, Result};

/// How long a query, a large body or an upload waits for a slot before the request is refused.
const QUEUE_TIME: Duration = Duration::from_secs(10);

/// The server's limits.
pub struct Capacity {
    /// Requests that have begun and whose replies have not ended. A connection with such a request is never closed to
    /// make room for a new one.
    pub requests: Slots,
    /// Open event streams.
    pub streams: Slots,
    /// Threads that work on requests. The runtime has 512 blocking threads, and those that this limit leaves over are
    /// used to identify callers.
    pub threads: Slots,
    /// The query slots. SPARQL requests and goals take one, and so does other heavy work such as searches for
    /// workflows, simulations and exports.
    pub queries: Slots,
    /// Bodies of over 64 KiB, which are held in memory.
    pub bodies: Slots,
    /// Bodies of over 2 MiB.
    pub uploads: Slots,
}

impl Capacity {
    pub fn new(connections: usize, queries: usize) -> Self {
        let streams = (connections / 2).min(1_000);
        Self {
            requests: Slots::new("requests", connections, connections / 2, Duration::ZERO),
            streams: Slots::new("event streams", streams, streams / 4, Duration::ZERO),
            threads: Slots::new("requests", 448, 64, Duration::from_secs(120)),
            queries: Slots::new("queries", queries, queries / 2, QUEUE_TIME),
            bodies: Slots::new("large requests", 256, 32, QUEUE_TIME),
            uploads: Slots::new("uploads", 4, 1, QUEUE_TIME),
        }
    }
}

/// A fixed number of slots, of which one user may hold only a share.
pub struct Slots {
    /// The plural noun for the slots in an error message.
    noun: &'static str,
    all: Arc<Semaphore>,
    share: usize,
    by_user: Mutex<HashMap<String, Weak<Semaphore>>>,
    /// How long `take` waits for a slot.
    max_wait: Duration,
}

/// One of the [`Slots`], which is given back when this is dropped.
pub struct Slot {
    _of_share: OwnedSemaphorePermit,
    _of_all: OwnedSemaphorePermit,
}

impl Slots {
    fn new(noun: &'static str, all: usize, share: usize, max_wait: Duration) -> Self {
        Self { noun, all: Semaphore::new(all).into(), share: share.max(1), by_user: Mutex::default(), max_wait }
    }

    /// Waits for a slot, and fails after `max_wait`. A place in the user's own share is acquired first, so that a
    /// user's requests beyond that share do not queue ahead of other users' requests.
    pub async fn take(&self, user: &str) -> Result<Slot> {
        let deadline = tokio::time::Instant::now() + self.max_wait;
        let acquire = async |semaphore: Arc<Semaphore>| {
            tokio::time::timeout_at(deadline, semaphore.acquire_owned()).await.ok()?.ok()
        };
        let refusal = |cause: String| Error::new(Code::Overloaded, format!("{cause}; try again shortly"));
        let of_share = acquire(self.share_of(user)).await;
        let of_share = of_share.ok_or_else(|| {
            refusal(format!("{user} has as many {} at once as one user may, {}", self.noun, self.share))
        })?;
        let of_all = acquire(self.all.clone()).await;
        let of_all = of_all.ok_or_else(|| refusal(format!("the server has too many {} at once", self.noun)))?;
        Ok(Slot { _of_share: of_share, _of_all: of_all })
    }

    fn share_of(&self, user: &str) -> Arc<Semaphore> {
        let mut by_user = self.by_user.lock();
        if let Some(share) = by_user.get(user).and_then(Weak::upgrade) {
            return share;
        }
        // Before the table grows, the users who hold no slot are dropped from it.
        if by_user.len() == by_user.capacity() {
            by_user.retain(|_, share| share.strong_count() > 0);
        }
        let share = Arc::new(Semaphore::new(self.share));
        by_user.insert(user.to_owned(), Arc::downgrade(&share));
        share
    }
}
