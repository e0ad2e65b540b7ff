//! Gives distinct devices to several demands: bipartite matching by augmenting paths.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A matching of devices to demands, which are known by their positions.
pub struct Assignment<D> {
    /// For each demand, the devices that would do, best first.
    options: Vec<Vec<D>>,
    /// The demand that holds each device that has been given out.
    holder: FxHashMap<D, usize>,
    /// For each demand, how many of its first options are known to be taken. A taken device never becomes free again,
    /// so the search for a free one can skip them.
    exhausted: Vec<usize>,
}

impl<D: Copy + Eq + Hash> Assignment<D> {
    pub fn new(options: Vec<Vec<D>>) -> Self {
        Self { exhausted: vec![0; options.len()], options, holder: FxHashMap::default() }
    }

    /// Gives each demand its count of devices, or returns `None` if there are too few.
    pub fn complete(options: Vec<Vec<D>>, counts: impl Iterator<Item = usize>) -> Option<Self> {
        let mut assignment = Self::new(options);
        counts.enumerate().all(|(demand, count)| assignment.fill(demand, count) == count).then_some(assignment)
    }

    /// Gives `demand` up to `count` more devices, and says how many it got. Earlier demands may
    /// swap devices to make room, but never lose one.
    pub fn fill(&mut self, demand: usize, count: usize) -> usize {
        (0..count).take_while(|_| self.augment(demand, &mut vec![false; self.options.len()])).count()
    }

    /// Each device that was given out, and to which demand.
    pub fn taken(&self) -> impl Iterator<Item = (D, usize)> {
        self.holder.iter().map(|(device, demand)| (*device, *demand))
    }

    /// Finds one more device for `demand`: a free one, or else one whose holder can get another instead.
    fn augment(&mut self, demand: usize, visited: &mut [bool]) -> bool {
        visited[demand] = true;
        while let Some(&device) = self.options[demand].get(self.exhausted[demand]) {
            self.exhausted[demand] += 1;
            if *self.holder.entry(device).or_insert(usize::MAX) == usize::MAX {
                self.holder.insert(device, demand);
                return true;
            }
        }
        (0..self.options[demand].len()).any(|at| {
            let device = self.options[demand][at];
            let holder = self.holder[&device];
            let gives_way = !visited[holder] && self.augment(holder, visited);
            if gives_way {
                self.holder.insert(device, demand);
            }
            gives_way
        })
    }
}
