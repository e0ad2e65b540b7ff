//! The operator's terms for watching nodes and for running jobs, as the file gives them.

use std::collections::BTreeMap;
use std::num::NonZeroU8;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Result;
use crate::base::values::{Length, Seconds};

/// How soon a run is to be booked and started, and how often a step is restarted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each asks for more than the one before")]
pub enum ServiceClass {
    Bronze,
    #[default]
    Silver,
    Gold,
    Platinum,
}

/// What happens to a step that is still running when its booking ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Overrun {
    #[default]
    Stop,
    Suspend,
}

/// What a service class promises to a run.
#[derive(Clone, Copy)]
pub struct Promise {
    pub time_to_schedule: Seconds,
    pub time_to_start: Seconds,
    pub restarts: usize,
}

/// The `[runs]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Running {
    pub overrun: Overrun,
    classes: BTreeMap<ServiceClass, Terms>,
}

/// The operator's overrides of what one service class promises.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Terms {
    schedule: Option<Length>,
    start: Option<Length>,
    restarts: Option<u8>,
}

/// The `[monitoring]` table.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Monitoring {
    /// The time between an agent's reports.
    period: Length,
    /// How many reports in a row an agent must miss before its latest report expires.
    missed: NonZeroU8,
    /// The fraction of a node's CPUs that work outside bookings may take before the node counts as overloaded.
    pub overload: Fraction,
}

/// The `[capacity]` table as it is written. [`CapacityModel`] explains the parameters.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capacity {
    weights: BTreeMap<String, Fraction>,
    forgetting: Fraction,
    window: NonZeroU8,
    servslot: NonZeroU8,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Fraction(pub f64);

impl TryFrom<f64> for Fraction {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&number).then_some(Self(number)).ok_or("expected a fraction from 0 to 1")
    }
}

impl std::fmt::Display for ServiceClass {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Running {
    /// The promise of a service class: the built-in one, with the operator's overrides.
    pub fn promise(&self, class: ServiceClass) -> Promise {
        let (schedule, start, restarts) = match class {
            ServiceClass::Bronze => (24 * 60, 30 * 24 * 60, 0),
            ServiceClass::Silver => (60, 7 * 24 * 60, 1),
            ServiceClass::Gold => (10, 4 * 60, 3),
            ServiceClass::Platinum => (1, 10, 5),
        };
        let own = self.classes.get(&class);
        let length = |given: Option<Length>, minutes: i64| given.map_or(Seconds(60 * minutes), |it| it.0);
        Promise {
            time_to_schedule: length(own.and_then(|it| it.schedule), schedule),
            time_to_start: length(own.and_then(|it| it.start), start),
            restarts: own.and_then(|it| it.restarts).unwrap_or(restarts).into(),
        }
    }
}

pub(super) const fn count(number: u8) -> NonZeroU8 {
    NonZeroU8::new(number).expect("it is above zero")
}

impl Default for Monitoring {
    fn default() -> Self {
        Self { period: Length(Seconds(20)), missed: count(2), overload: Fraction(0.8) }
    }
}

impl Monitoring {
    pub fn period(&self) -> Seconds {
        self.period.0.max(Seconds(1))
    }

    /// How long a report stays valid, if the next is due after `period`. It is `missed` periods plus a margin, so that
    /// a report which is slightly late does not count as missed.
    pub fn validity(&self, period: Seconds) -> Seconds {
        Seconds(i64::from(self.missed.get()) * period.0 + (period.0 / 4).max(3))
    }
}

impl Default for Capacity {
    fn default() -> Self {
        let weights = ["freeCPUs", "freeMemory", "freeGPUs"].map(|name| (name.to_owned(), Fraction(1.0))).into();
        Self { weights, forgetting: Fraction(0.2), window: count(5), servslot: count(10) }
    }
}

impl Capacity {
    pub fn model(&self) -> CapacityModel {
        CapacityModel {
            weights: self.weights.iter().map(|(name, weight)| (name.clone(), weight.0)).collect(),
            forgetting: self.forgetting.0,
            window: self.window.get().into(),
            first_servslot: self.servslot.get().into(),
        }
    }
}

/// The parameters of Midland's model of a node's capacity, with the symbols that it uses. A servslot is the model's
/// estimate of the capacity that one job takes.
#[derive(Clone, Debug)]
pub struct CapacityModel {
    /// α: the weight of each resource, keyed by the property that gives its level, such as `freeCPUs`.
    pub weights: BTreeMap<String, f64>,
    /// λ: the fraction of the way that the servslot moves towards the recent mean at each observation.
    pub forgetting: f64,
    /// M: how many observations the recent mean covers.
    pub window: usize,
    /// ω(0): the servslot at the first observation.
    pub first_servslot: f64,
}
