//! The jobs and the nodes that a simulation has, where the request gives none.

use crate::import::swf::{Job, Trace};
use crate::values::{Instant, Seconds};

/// The book gives its four nodes no sizes. A thousand random jobs ask for about all that these have.
pub const BOOK_NODES: [u64; 4] = [16, 32, 32, 64];

/// A trace's machine is split into nodes of this size, or of its largest job's.
const NODE_SIZE: u64 = 256;
const USERS: f64 = 20.0;

/// The book's section 6.4: starts from a minute to 14 days ahead, four in five lengths under 4 hours and the others
/// up to 36. It leaves out the sizes, here 1 to 16 CPUs, and the users, of whom a few make most requests.
pub fn random_jobs(count: usize, seed: u64) -> Vec<Job> {
    let mut random = fastrand::Rng::with_seed(seed);
    let hour = Seconds::HOUR.0;
    let job = |_| {
        let length =
            Seconds(if random.u8(..5) < 4 { random.i64(60..4 * hour) } else { random.i64(4 * hour..=36 * hour) });
        Job {
            user: (USERS + 1.0).powf(random.f64()) as i64,
            submitted: Instant(0),
            wanted: Instant(random.i64(60..=14 * Seconds::DAY.0)),
            cpus: random.u64(1..=16),
            booked: length,
            used: length,
        }
    };
    (0..count).map(job).collect()
}

pub fn nodes_for(trace: &Trace) -> impl Iterator<Item = u64> + use<> {
    let largest = trace.jobs.iter().map(|job| job.cpus).max().unwrap_or(1);
    let total = trace.processors.unwrap_or(largest);
    let size = largest.max(NODE_SIZE);
    (0..total.div_ceil(size)).map(move |number| size.min(total - number * size))
}
