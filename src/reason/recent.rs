//! Facts that were concluded a short while ago. In a deep taxonomy most conclusions are repeats, and it costs far less
//! to drop them here than to sort them out. It forgets at will.

use std::hash::BuildHasher;

use crate::store::Triple;

/// Each entry is a predicate, an object and 32 neighbouring subjects, with a bit for each of those.
#[derive(Default)]
pub struct Recent(Vec<[u32; 4]>);

impl Recent {
    /// For a closure that starts from so many facts.
    pub fn for_facts(facts: usize) -> Self {
        Self(vec![[0; 4]; (facts / 4).next_power_of_two()])
    }

    /// True also for a fact that it has forgotten.
    #[inline]
    pub fn is_news(&mut self, [s, p, o]: Triple) -> bool {
        // Neighbouring subjects get neighbouring entries, since joins find them in order.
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
