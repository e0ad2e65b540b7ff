//! The formulas that decide whether to forward a booking, and to whom. They are from sections 4.2 and 4.3 of the paper
//! on Midland.

use std::collections::BTreeMap;

/// The share of the delegations to a peer that were booked. The `agreed` confidence, from 1 to 10, counts as one more
/// outcome, so that a new peer has a chance.
pub fn confidence(outcomes: &[bool], agreed: u8) -> f64 {
    (outcomes.iter().filter(|it| **it).count() as f64 + f64::from(agreed) / 10.0) / (outcomes.len() + 1) as f64
}

/// The Shannon entropy, in bits, of the capacity states that a peer has reported. With no states it is `f64::MAX`, so
/// that such a peer counts as the least predictable.
pub fn entropy(states: &[u8]) -> f64 {
    let mut counts = BTreeMap::<_, f64>::new();
    for state in states {
        *counts.entry(state).or_default() += 1.0;
    }
    let shares = counts.into_values().map(|count| count / states.len() as f64);
    shares.map(|share| -share * share.log2()).reduce(|a, b| a + b).unwrap_or(f64::MAX)
}

/// The probability that a broker which lacks capacity will have enough at some time within `steps`. `history` says for
/// each past step whether there was enough, and a Markov chain of those two states is fitted to it.
pub fn availability(history: &[bool], steps: u8) -> f64 {
    let after_busy = || history.windows(2).filter(|pair| !pair[0]).map(|pair| pair[1]);
    let freeing = after_busy().filter(|is_free| *is_free).count() as f64 / after_busy().count().max(1) as f64;
    1.0 - (1.0 - freeing).powi(steps.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formulas_give_values_that_were_worked_out_apart() {
        assert_eq!([confidence(&[], 8), confidence(&[true, false, false], 10)], [0.8, 0.5]);
        assert_eq!([entropy(&[3, 3, 3]), entropy(&[0, 1, 2, 2]), entropy(&[])], [0.0, 1.5, f64::MAX]);
        // One of four busy steps is followed by a free one: 1 - (3/4)².
        let history = [true, false, false, false, true, false, false];
        assert_eq!([availability(&history, 2), availability(&[false; 9], 4)], [0.4375, 0.0]);
    }
}
