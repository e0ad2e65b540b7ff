//! Works out when nodes are free. This layer knows node keys, amounts and time, and nothing of RDF.

mod access;

pub mod booking;
mod calendar;
mod card_choice;
mod card_limits;
pub mod clusters;
mod cover;
mod offers;
mod outage;
mod outline;
mod repetition;
pub mod simulation;
#[cfg(test)]
mod tests;
mod timeline;
mod window;
mod window_quota;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::values::{CardIdentity, NodeKey, Seconds};

pub use access::{Access, Shelving, Strip};

pub use calendar::{Calendar, Placement, Prospect};
pub use card_choice::CardLinks;
pub use card_limits::{CardHolding, CardLimits, Excess, WEEK, fullest};
pub use cover::fewest;
pub use offers::{Flexibility, OfferKind, Speedup, alternatives};
pub use outage::{Outage, Outages};
pub use repetition::Repetition;
pub use timeline::MAX_STRIPS;
pub use window::{Direction, HORIZON, Window};
pub use window_quota::WindowQuota;

/// The resources that are booked by quantity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amounts {
    pub cpus: u64,
    /// The memory, in bytes.
    pub memory: u64,
}

/// What one booking holds of one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeAllocation {
    pub node: NodeKey,
    pub amounts: Amounts,
    /// What the devices that it holds are called at present.
    pub gpus: Vec<Arc<str>>,
    /// Which device each of `gpus` is. The calendar knows only names, so this is filled in when the booking is saved.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub identities: BTreeMap<Arc<str>, CardIdentity>,
    /// The keys that the node has had since the allocation was made. A run's step may still know it by one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_keys: Vec<NodeKey>,
    /// Whether nothing else may be on the node, even if the node later gains capacity.
    pub exclusive: bool,
    /// Whether it held the whole node before a part was released, and so may hold cards that its goal does not ask for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_exclusive: bool,
    pub leases: Vec<Lease>,
    /// The number of the strip that the CPUs count against, on a node that has strips.
    pub strip: Option<u8>,
    /// How long the node stays held after the booking's end, to be cleaned up.
    pub cleanup: Seconds,
    /// The agreed price, in credits an hour.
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
    /// All that the node has.
    pub capacity: Amounts,
    /// What the request would take.
    pub amounts: Amounts,
    /// The part of `amounts` that the request asks for. The rest is only its share of the node.
    pub asked: Amounts,
    /// The cards that someone is using at present.
    pub in_use: Vec<Arc<str>>,
    /// The demands for GPUs. No device may serve two of them.
    pub gpus: Vec<DeviceNeed>,
    pub links: CardLinks,
    pub exclusive: bool,
    /// The leases that are wanted, each with the number of bookings that may hold its activity at once.
    pub leases: Vec<(Lease, usize)>,
    /// The price in credits an hour with the cheapest cards, before the factors for strips and lead time.
    pub rate: f64,
    /// The terms of each card that the need could get. It is empty if the operator has set no classes of card.
    pub card_terms: Vec<CardTerms>,
    /// The node's clock speed, or 0 if it is unknown.
    pub clock: f64,
}

/// What one card counts for, by the operator's classes of card.
#[derive(Clone, Debug)]
pub struct CardTerms {
    pub name: Arc<str>,
    /// The GPU hours that one hour of the card counts for.
    pub weight: f64,
    /// How many more credits an hour it costs than the cheapest card that the need could get.
    pub surcharge: f64,
}

/// A demand for some number of a node's devices.
#[derive(Clone, Debug)]
pub struct DeviceNeed {
    pub count: usize,
    /// The devices that would do, best first.
    pub among: Vec<Arc<str>>,
    /// Whether the devices must all be joined to each other.
    pub is_linked: bool,
}

impl DeviceNeed {
    /// A demand for any `count` of the devices, linked or not.
    pub fn of(count: usize, among: Vec<Arc<str>>) -> Self {
        Self { count, among, is_linked: false }
    }
}

impl NodeAllocation {
    /// An allocation of CPUs and memory alone, which costs nothing.
    pub fn of(node: NodeKey, amounts: Amounts) -> Self {
        Self {
            node,
            amounts,
            gpus: Vec::new(),
            identities: BTreeMap::new(),
            former_keys: Vec::new(),
            exclusive: false,
            was_exclusive: false,
            leases: Vec::new(),
            strip: None,
            cleanup: Seconds(0),
            rate: 0.0,
        }
    }

    /// The name and the identity of each device that it holds.
    pub fn cards(&self) -> impl Iterator<Item = (&Arc<str>, &CardIdentity)> {
        self.gpus.iter().filter_map(|name| Some((name, self.identities.get(name)?)))
    }

    /// Replaces the devices that it holds.
    pub fn set_cards(&mut self, cards: impl IntoIterator<Item = (Arc<str>, CardIdentity)>) {
        self.identities = cards.into_iter().collect();
        self.gpus = self.identities.keys().cloned().collect();
        self.gpus.sort_by_key(|name| name.len());
    }
    pub fn price(&self, length: Seconds) -> u64 {
        price(self.rate, length)
    }
}

/// The price of `length` at `rate` credits an hour, rounded up to whole credits.
fn price(rate: f64, length: Seconds) -> u64 {
    (rate * length.hours() - 1e-6).ceil() as u64
}

impl Need {
    /// A need for CPUs and memory alone, which costs nothing.
    pub fn of(node: NodeKey, capacity: Amounts, amounts: Amounts) -> Self {
        Self {
            node,
            capacity,
            amounts,
            asked: amounts,
            in_use: Vec::new(),
            gpus: Vec::new(),
            links: CardLinks::default(),
            exclusive: false,
            leases: Vec::new(),
            rate: 0.0,
            card_terms: Vec::new(),
            clock: 0.0,
        }
    }

    /// How many devices the need takes.
    pub fn device_count(&self) -> usize {
        self.gpus.iter().map(|demand| demand.count).sum()
    }

    /// The sum of these cards' weights.
    fn weight_of(&self, cards: &[Arc<str>]) -> f64 {
        cards.iter().map(|card| self.terms_of(card).map_or(1.0, |terms| terms.weight)).sum()
    }

    /// The price in credits an hour with these very cards.
    fn rate_with(&self, cards: &[Arc<str>]) -> f64 {
        self.rate + cards.iter().filter_map(|card| self.terms_of(card)).map(|terms| terms.surcharge).sum::<f64>()
    }

    fn terms_of(&self, card: &str) -> Option<&CardTerms> {
        self.card_terms.iter().find(|terms| *terms.name == *card)
    }

    /// Whether the node could meet the need if it were idle.
    pub fn could_fit(&self) -> bool {
        self.fits_beside(Amounts::default()) && self.choose_gpus(|_| true).is_some()
    }

    /// Whether the node has the CPUs and the memory while `used` is taken by others.
    fn fits_beside(&self, used: Amounts) -> bool {
        let fits = |wanted: u64, used: u64, capacity: u64| wanted == 0 || used.saturating_add(wanted) <= capacity;
        fits(self.amounts.cpus, used.cpus, self.capacity.cpus)
            && fits(self.amounts.memory, used.memory, self.capacity.memory)
    }
}
