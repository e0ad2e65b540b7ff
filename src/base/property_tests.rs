//! The settings and generators that the property tests of all modules share.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed};

/// Returns the settings for a property test: a fixed seed, no file of failures, and at most a minute of shrinking.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        // The default generator is slow in an unoptimised build.
        rng_algorithm: RngAlgorithm::XorShift,
        failure_persistence: None,
        // By default, proptest limits shrinking to four times the number of cases, which is too few steps for a long
        // sequence.
        max_shrink_iters: 100_000,
        max_shrink_time: 60_000,
        ..Config::default()
    }
}

/// Generates exactly `length` items. Unlike a vector of a fixed length, the sequence shrinks by leaving items out.
pub fn sequence<S: Strategy>(item: S, length: usize) -> impl Strategy<Value = Vec<S::Value>> {
    // Each item has a flag that says whether it is kept. The flag starts as true, and shrinking turns it to false.
    let flags = prop::collection::vec(prop::bool::weighted(1.0), length);
    let items = prop::collection::vec(item, length);
    (flags, items).prop_map(|(flags, items)| {
        items.into_iter().zip(flags).filter_map(|(item, is_kept)| is_kept.then_some(item)).collect()
    })
}
