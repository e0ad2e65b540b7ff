//! Estimates how many more requests a node, or a service on it, could take. The model and the numbers of its equations
//! are from the paper on Midland.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::config::CapacityModel;

/// The capacity estimate of one node or service at one observation, with the history that the next estimate needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// C(t): the weighted share of the resources that is free, from 0 to 100.
    pub capacity: f64,
    /// L(t): how many requests are being served.
    pub load: usize,
    /// ω(t), the servslot: an estimate of how much capacity one request takes.
    pub servslot: f64,
    /// The value of `capacity / (1 + load)` at each observation in the model's window, with the latest last.
    shares: VecDeque<f64>,
}

impl CapacityModel {
    /// Computes the capacity C by equation 1, scaled by 100 and rounded up. `level` gives a resource's current and
    /// greatest level. The weights are normalised over the resources that have a level; if none has, the result is
    /// `None`.
    pub fn capacity(&self, level: impl Fn(&str) -> Option<(f64, f64)>) -> Option<f64> {
        let known =
            self.weights.iter().filter_map(|(name, weight)| Some((weight, level(name).filter(|it| it.1 > 0.0)?)));
        let (sum, weights) = known.fold((0.0, 0.0), |(sum, weights), (weight, (level, most))| {
            (sum + weight * (level / most).clamp(0.0, 1.0), weights + weight)
        });
        (weights > 0.0).then(|| (100.0 * sum / weights - 1e-9).ceil().max(0.0))
    }

    /// Returns the next estimate by equation 2: the servslot moves towards the mean of the earlier estimate's `shares`.
    /// The first estimate takes the configured first servslot.
    pub fn observe(&self, earlier: Option<&Estimate>, capacity: f64, load: usize) -> Estimate {
        let mut shares = earlier.map(|it| it.shares.clone()).unwrap_or_default();
        let servslot = earlier.map_or(self.first_servslot, |it| {
            it.servslot + self.forgetting * (shares.iter().sum::<f64>() / shares.len() as f64 - it.servslot)
        });
        shares.push_back(capacity / (1 + load) as f64);
        shares.drain(..shares.len().saturating_sub(self.window));
        Estimate { capacity, load, servslot, shares }
    }
}

impl Estimate {
    /// How many more requests could be served: the free capacity divided by what one request takes (equation 3).
    pub fn slots(&self) -> f64 {
        if self.servslot > 0.0 { self.capacity / self.servslot } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model() -> CapacityModel {
        let weights = [("cpu".to_owned(), 0.3), ("memory".to_owned(), 0.7)].into();
        CapacityModel { weights, forgetting: 0.25, window: 2, first_servslot: 10.0 }
    }

    #[test]
    fn capacity_is_the_weighted_free_share_rounded_up() {
        // 0.3 × 3/8 + 0.7 × 1/2 = 0.4625
        assert_eq!(model().capacity(|name| Some(if name == "cpu" { (3.0, 8.0) } else { (16.0, 32.0) })), Some(47.0));
        assert_eq!(model().capacity(|_| Some((7.0, 10.0))), Some(70.0));
        assert_eq!(model().capacity(|name| (name == "cpu").then_some((1.0, 4.0))), Some(25.0));
        assert_eq!(model().capacity(|_| None), None);
    }

    #[test]
    fn the_servslot_moves_towards_the_mean_share_of_the_window_before() {
        // The shares are 80, 30, 10 and 25, so the means are 80, 55, 20 and 17.5.
        let observations = [(80.0, 0), (60.0, 1), (40.0, 3), (50.0, 1), (0.0, 4)];
        let servslots = [10.0, 27.5, 34.375, 30.78125, 27.4609375];
        let mut estimate = None;
        for ((capacity, load), servslot) in observations.into_iter().zip(servslots) {
            let next = model().observe(estimate.as_ref(), capacity, load);
            assert_eq!((next.servslot, next.slots()), (servslot, capacity / servslot));
            estimate = Some(next);
        }
    }
}
