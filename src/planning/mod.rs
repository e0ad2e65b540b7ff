//! When things are free. This layer knows keys, amounts and time, and nothing of RDF.

mod access;
mod assignment;
pub mod booking;
mod calendar;
mod cover;
mod offers;
mod outage;
pub mod simulation;
#[cfg(test)]
mod tests;
mod timeline;
mod window;
mod window_quota;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::values::{NodeKey, Seconds};

pub use access::{Access, Shelving, Strip};
pub use assignment::Assignment;
pub use calendar::{Calendar, Placement, Prospect, UTILITY_WEIGHTS};
pub use cover::fewest;
pub use offers::{Flexibility, OfferKind, Speedup, alternatives};
pub use outage::{Outage, Outages};
pub use timeline::MAX_STRIPS;
pub use window::{Direction, HORIZON, Window};
pub use window_quota::WindowQuota;

/// The resources that are booked by quantity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amounts {
    pub cpus: u64,
    /// In bytes.
    pub memory: u64,
}

/// What one booking holds of one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeAllocation {
    pub node: NodeKey,
    pub amounts: Amounts,
    pub gpus: Vec<Arc<str>>,
    /// Nothing else may be on the node, however the node changes.
    pub exclusive: bool,
    pub leases: Vec<Lease>,
    /// The strip whose CPUs it counts against.
    pub strip: Option<u8>,
    /// It is held this much longer than it is used.
    pub cleanup: Seconds,
    /// In credits an hour, as agreed.
    pub rate: f64,
}

/// The use of an activity that is deployed on a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lease {
    pub activity: Arc<str>,
    pub exclusive: bool,
}

/// What a request would take of one node that suits it.
#[derive(Clone, Debug)]
pub struct Need {
    pub node: NodeKey,
    pub capacity: Amounts,
    pub amounts: Amounts,
    /// Distinct devices for each.
    pub gpus: Vec<DeviceNeed>,
    pub exclusive: bool,
    /// Each with how many may hold it at once.
    pub leases: Vec<(Lease, usize)>,
    /// In credits an hour.
    pub rate: f64,
    /// The node's clock speed, or 0.
    pub clock: f64,
}

#[derive(Clone, Debug)]
pub struct DeviceNeed {
    pub count: usize,
    /// The devices that would do, best first.
    pub among: Vec<Arc<str>>,
}

impl NodeAllocation {
    pub fn price(&self, length: Seconds) -> u64 {
        price(self.rate, length)
    }
}

/// In whole credits, rounded up.
fn price(rate: f64, length: Seconds) -> u64 {
    (rate * length.hours() - 1e-6).ceil() as u64
}

impl Need {
    /// Of CPUs and memory alone, at no price.
    pub fn of(node: NodeKey, capacity: Amounts, amounts: Amounts) -> Self {
        Self { node, capacity, amounts, gpus: Vec::new(), exclusive: false, leases: Vec::new(), rate: 0.0, clock: 0.0 }
    }

    /// Whether the node could hold it if it were idle.
    pub fn could_fit(&self) -> bool {
        self.fits_beside(Amounts::default()) && self.choose_gpus(|_| true).is_some()
    }

    fn fits_beside(&self, used: Amounts) -> bool {
        let fits = |wanted: u64, used: u64, capacity: u64| wanted == 0 || used.saturating_add(wanted) <= capacity;
        fits(self.amounts.cpus, used.cpus, self.capacity.cpus)
            && fits(self.amounts.memory, used.memory, self.capacity.memory)
    }

    fn choose_gpus(&self, is_free: impl Fn(&str) -> bool) -> Option<Vec<Arc<str>>> {
        let options = self.gpus.iter().map(|need| need.among.iter().filter(|name| is_free(name)).collect());
        let mut assignment = Assignment::new(options.collect());
        let is_met =
            self.gpus.iter().enumerate().all(|(demand, need)| assignment.fill(demand, need.count) == need.count);
        let mut chosen: Vec<Arc<str>> = assignment.taken().map(|(device, _)| Arc::clone(device)).collect();
        chosen.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        is_met.then_some(chosen)
    }
}
