//! Tracks a request's path from broker to broker, limits how far it goes, and detects when it arrives twice.

use std::collections::HashMap;

use crate::api::federation::HopContext;
use crate::base::diagnostic::Result;

/// How many requests each of the two maps in `Visits` holds. At least this many of the latest requests are remembered.
const MAX_VISITS: usize = 10_000;

impl HopContext {
    /// Extends the path by one hop, from the broker `from` to a peer in which it has `confidence`. Fails with the
    /// reason if that exceeds the hop limit, or if the lowest confidence on the path divided by the number of hops does
    /// not exceed the threshold. The second rule is from the eNANOS broker, and does not apply to the first hop.
    pub fn onward(&self, from: &str, confidence: u8) -> Result<Self, String> {
        let hops = self.through.len() + 1;
        let weakest = self.weakest.min(confidence);
        if hops > self.hops.into() {
            return Err(format!("it is {hops} hops away, and the limit is {}", self.hops));
        }
        if hops > 1 && f64::from(weakest) / hops as f64 <= self.threshold {
            return Err(format!("a confidence of {weakest} over {hops} hops does not exceed {}", self.threshold));
        }
        Ok(Self { through: [&self.through[..], &[from.to_owned()]].concat(), weakest, ..self.clone() })
    }
}

/// The requests that arrived lately, each with its number of hops and its lowest confidence. The first map is the
/// current generation. When it is full, it replaces the second.
#[derive(Default)]
pub struct Visits([HashMap<u128, (usize, u8)>; 2]);

impl Visits {
    /// Records a request's arrival. Returns false if it has arrived before for the same view, by a path with no more
    /// hops and with a lowest confidence that was at least as high.
    pub fn is_new(&mut self, hop_context: &HopContext, view: Option<&str>) -> bool {
        let key = xxhash_rust::xxh3::xxh3_128(format!("{}/{view:?}", hop_context.id).as_bytes());
        let hops = hop_context.through.len();
        let weakest = hop_context.weakest;
        if self.0.iter().filter_map(|it| it.get(&key)).any(|before| before.0 <= hops && before.1 >= weakest) {
            return false;
        }
        if self.0[0].len() == MAX_VISITS {
            self.0[1] = std::mem::take(&mut self.0[0]);
        }
        self.0[0].insert(key, (hops, weakest));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn along(confidences: &[u8], threshold: f64) -> Result<HopContext, String> {
        let id = "x".to_owned();
        let through = Vec::new();
        let scope = String::new();
        let start = HopContext { id, through, hops: 3, weakest: 10, threshold, scope, milliseconds: 1 };
        confidences.iter().try_fold(start, |hop_context, confidence| hop_context.onward("", *confidence))
    }

    #[test]
    fn every_confidence_over_the_hops_must_exceed_the_threshold() {
        let paths: [&[u8]; 6] = [&[1], &[9, 9], &[8, 10], &[10, 8], &[10, 10, 10], &[10; 4]];
        assert_eq!(paths.map(|path| along(path, 4.0).is_ok()), [true, true, false, false, false, false]);
        assert_eq!(paths.map(|path| along(path, 1.0).is_ok()), [true, true, true, true, true, false]);
    }

    #[test]
    fn a_request_is_answered_again_only_if_it_could_now_get_further_or_see_otherwise() {
        let mut visits = Visits::default();
        let arrivals: [(&[u8], _); 5] =
            [(&[9, 9], None), (&[9, 9], None), (&[9], None), (&[9, 10], None), (&[9], Some("v"))];
        let answered = arrivals.map(|(path, view)| visits.is_new(&along(path, 4.0).unwrap(), view));
        assert_eq!(answered, [true, false, true, false, true]);
    }
}
