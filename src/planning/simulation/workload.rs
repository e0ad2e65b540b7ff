//! The default jobs and nodes of a simulation, for a request that gives none.

use crate::base::values::{Instant, Seconds};
use crate::knowledge::import::swf::{Job, Trace};

/// The CPUs of the default nodes. Siddiqui and Fahringer's experiment has four nodes but gives no sizes, so these sizes
/// are chosen such that a thousand random jobs roughly fill the nodes.
pub const BOOK_NODES: [u64; 4] = [16, 32, 32, 64];

/// A trace's machine is split into nodes with this many CPUs, or with those of its largest job if that is more.
const NODE_SIZE: u64 = 256;
const USERS: f64 = 20.0;

/// Generates the workload of section 6.4 of Siddiqui and Fahringer's book. Starts are from a minute to 14 days ahead.
/// Four in five jobs last under 4 hours, and the others up to 36. The book gives no sizes or users, so here a job has 1
/// to 16 CPUs, and a few users make most requests.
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

/// Splits a trace's machine into nodes, and returns the CPUs of each.
pub fn nodes_for(trace: &Trace) -> impl Iterator<Item = u64> + use<> {
    let largest = trace.jobs.iter().map(|job| job.cpus).max().unwrap_or(1);
    let total = trace.processors.unwrap_or(largest);
    let size = largest.max(NODE_SIZE);
    (0..total.div_ceil(size)).map(move |number| size.min(total - number * size))
}
