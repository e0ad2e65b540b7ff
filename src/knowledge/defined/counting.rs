//! Decides whether some numbers of parts of several kinds keep within limits, where each limit counts some of the kinds.

use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Limit {
    AtLeast(u32),
    AtMost(u32),
}

/// Each of `kinds` is a bit mask of the positions of the limits that count it. If the steps run out, the answer is yes.
pub fn can_be_counted(limits: &[Limit], mut kinds: Vec<u64>, steps_left: &mut u64) -> bool {
    let lower: u64 = (0..limits.len()).filter(|at| matches!(limits[*at], Limit::AtLeast(_))).map(|at| 1 << at).sum();
    kinds.sort_unstable();
    kinds.dedup();
    // A kind is useless if another serves all the lower limits that it does, and counts towards no further upper limit.
    let is_no_better = |kind: u64, other: u64| kind & lower & !other == 0 && other & !lower & !kind == 0;
    let mut useful: Vec<u64> = Vec::new();
    for kind in kinds.into_iter().filter(|kind| kind & lower != 0) {
        if !useful.iter().any(|other| is_no_better(kind, *other)) {
            useful.retain(|other| !is_no_better(*other, kind));
            useful.push(kind);
        }
    }
    *steps_left == 0 || Search { steps_left, failed: FxHashSet::default() }.run(limits.to_vec(), &useful)
}

struct Search<'a> {
    steps_left: &'a mut u64,
    /// The limits that are known to be out of reach, each with the number of kinds that were left.
    failed: FxHashSet<(Vec<Limit>, usize)>,
}

impl Search<'_> {
    /// Tries each number of parts of the first kind, from the most that could be of use.
    fn run(&mut self, limits: Vec<Limit>, kinds: &[u64]) -> bool {
        let unmet: u64 =
            (0..limits.len()).filter(|at| matches!(limits[*at], Limit::AtLeast(1..))).map(|at| 1 << at).sum();
        if unmet == 0 || *self.steps_left == 0 {
            return true;
        }
        *self.steps_left -= 1;
        let served = kinds.iter().fold(0, |all, kind| all | kind);
        if unmet & !served != 0 || !self.failed.insert((limits.clone(), kinds.len())) {
            return false;
        }
        let counts = |at: usize| kinds[0] >> at & 1 == 1;
        let mut wanted = 0;
        let mut room = u32::MAX;
        for at in (0..limits.len()).filter(|at| counts(*at)) {
            match limits[at] {
                Limit::AtLeast(number) => wanted = wanted.max(number),
                Limit::AtMost(number) => room = room.min(number),
            }
        }
        (0..=wanted.min(room)).rev().any(|parts| {
            let left = limits.iter().enumerate().map(|(at, limit)| match *limit {
                _ if !counts(at) => *limit,
                Limit::AtLeast(number) => Limit::AtLeast(number.saturating_sub(parts)),
                Limit::AtMost(number) => Limit::AtMost(number - parts),
            });
            self.run(left.collect(), &kinds[1..])
        })
    }
}
