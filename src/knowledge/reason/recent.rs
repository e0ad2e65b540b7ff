//! A lossy cache of recently derived facts. In a deep taxonomy most conclusions are duplicates, and dropping them here
//! costs far less than sorting them out later. An entry is overwritten on a collision, so some duplicates get through.

use std::hash::BuildHasher;

use crate::knowledge::store::Triple;

/// A direct-mapped cache. Each entry covers one predicate, one object and a block of 32 consecutive subject ids, with a
/// bit for each subject. The default cache has no entries and remembers nothing.
#[derive(Default)]
pub struct RecentFacts(Vec<[u32; 4]>);

impl RecentFacts {
    /// Makes a cache that is sized for a round of evaluation that starts from `facts` new facts.
    pub fn for_facts(facts: usize) -> Self {
        Self(vec![[0; 4]; (facts / 4).next_power_of_two()])
    }

    /// Records the fact, and returns whether it is new to the cache. A fact that was evicted counts as new.
    #[inline]
    pub fn insert(&mut self, [s, p, o]: Triple) -> bool {
        // Consecutive blocks of subject ids get consecutive entries. Joins find subjects in order, so the cache is then
        // read in order too.
        let place = (rustc_hash::FxBuildHasher.hash_one([p.0, o.0]) as usize).wrapping_add(s.0 as usize / 32);
        let key = [s.0 / 32, p.0, o.0];
        let bit = 1 << (s.0 % 32);
        let mask = self.0.len().wrapping_sub(1);
        let Some([own @ .., bits]) = self.0.get_mut(place & mask) else { return true };
        let known = if *own == key { *bits } else { 0 };
        *own = key;
        *bits = known | bit;
        known & bit == 0
    }
}
