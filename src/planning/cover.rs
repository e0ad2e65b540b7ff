//! The fewest items whose amounts together reach every target.
//!
//! With one target, the largest items are the answer. With several the problem is NP-hard, so a
//! greedy answer is improved by branch and bound over the distinct kinds of item, up to a budget.

use std::collections::BTreeMap;

const MAX_STEPS: usize = 200_000;
/// Bounds the depth of the search.
const MAX_KINDS: usize = 400;

/// Items with equal amounts, in order of merit.
struct Kind<'a> {
    amounts: &'a [f64],
    items: Vec<usize>,
}

/// Some of `items`, which index `amounts` and are in order of merit; and whether no fewer would do.
pub fn fewest(items: &[usize], amounts: &[Vec<f64>], targets: &[f64]) -> Option<(Vec<usize>, bool)> {
    let mut by_amounts = BTreeMap::<Vec<u64>, Kind<'_>>::new();
    for &item in items.iter().filter(|_| !targets.is_empty()) {
        // More than a whole target is no better than the target, so merit decides among such items.
        let useful = amounts[item].iter().zip(targets).map(|(amount, target)| amount.min(*target).to_bits()).collect();
        by_amounts.entry(useful).or_insert(Kind { amounts: &amounts[item], items: Vec::new() }).items.push(item);
    }
    let mut kinds: Vec<_> = by_amounts.into_values().collect();
    let worth = |kind: &Kind<'_>| {
        kind.amounts.iter().zip(targets).map(|(amount, target)| (amount / target).min(1.0)).sum::<f64>()
    };
    kinds.sort_by(|a, b| worth(b).total_cmp(&worth(a)).then(a.items[0].cmp(&b.items[0])));

    let mut lacking = targets.to_vec();
    let mut greedy = Vec::new();
    for kind in &kinds {
        greedy.push(of_use(kind, &lacking));
        lacking = after(&lacking, kind, greedy[greedy.len() - 1]);
    }
    if lacking.iter().any(|amount| *amount > 0.0) {
        return None;
    }
    let mut search = Search { kinds: &kinds[..kinds.len().min(MAX_KINDS)], best: greedy, taken: Vec::new(), steps: 0 };
    let is_fewest = targets.len() <= 1 || {
        search.improve(targets);
        (search.steps < MAX_STEPS && kinds.len() <= MAX_KINDS) || at_least(&kinds, targets) >= search.best.iter().sum()
    };
    Some((kinds.iter().zip(search.best).flat_map(|(kind, count)| kind.items[..count].to_vec()).collect(), is_fewest))
}

/// How many of a kind could still help.
fn of_use(kind: &Kind<'_>, lacking: &[f64]) -> usize {
    let wanted = kind
        .amounts
        .iter()
        .zip(lacking)
        .filter(|(amount, _)| **amount > 0.0)
        .map(|(amount, lacking)| (lacking / amount).ceil() as usize);
    wanted.max().unwrap_or(0).min(kind.items.len())
}

fn after(lacking: &[f64], kind: &Kind<'_>, count: usize) -> Vec<f64> {
    lacking.iter().zip(kind.amounts).map(|(lacking, amount)| lacking - amount * count as f64).collect()
}

/// A bound: as if there were any number of the best kind for each target.
fn at_least(kinds: &[Kind<'_>], lacking: &[f64]) -> usize {
    let for_one = |(at, lacking): (usize, &f64)| {
        (lacking / kinds.iter().map(|kind| kind.amounts[at]).fold(0.0, f64::max)).ceil() as usize
    };
    lacking.iter().enumerate().filter(|(_, lacking)| **lacking > 0.0).map(for_one).max().unwrap_or(0)
}

struct Search<'a> {
    kinds: &'a [Kind<'a>],
    /// How many of each kind.
    best: Vec<usize>,
    taken: Vec<usize>,
    steps: usize,
}

impl Search<'_> {
    fn improve(&mut self, lacking: &[f64]) {
        self.steps += 1;
        let rest = &self.kinds[self.taken.len()..];
        let still = at_least(rest, lacking);
        if self.steps >= MAX_STEPS || still.saturating_add(self.taken.iter().sum()) >= self.best.iter().sum() {
            return;
        }
        let Some(kind) = rest.first().filter(|_| still > 0) else { return self.best.clone_from(&self.taken) };
        for count in (0..=of_use(kind, lacking)).rev() {
            self.taken.push(count);
            self.improve(&after(lacking, kind, count));
            self.taken.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::base::property_tests::{seeded, sequence};

    /// Generates what one item adds to each of three targets. Products make zeros and equal amounts common.
    fn item() -> impl Strategy<Value = Vec<f64>> {
        vec((0..4_u8, 0..5_u8).prop_map(|(a, b)| f64::from(a * b)), 3)
    }

    fn check_fewest(targets: &[f64], mut amounts: Vec<Vec<f64>>) {
        amounts.iter_mut().for_each(|item| item.truncate(targets.len()));
        let count = amounts.len();
        let reaches = |items: &[usize]| {
            targets
                .iter()
                .enumerate()
                .all(|(at, target)| items.iter().map(|item| amounts[*item][at]).sum::<f64>() >= *target)
        };
        let subsets = (0..1_u32 << count).map(|set| (0..count).filter(|item| set >> item & 1 == 1).collect::<Vec<_>>());
        let found = fewest(&(0..count).collect::<Vec<_>>(), &amounts, targets);
        assert!(found.as_ref().is_none_or(|(items, is_fewest)| reaches(items) && *is_fewest));
        assert_eq!(
            found.map(|(items, _)| items.len()),
            subsets.filter(|items| reaches(items)).map(|items| items.len()).min()
        );
    }

    #[test]
    fn agrees_with_trying_every_subset() {
        let targets = vec((1..30_u8).prop_map(f64::from), 1..4);
        proptest!(seeded(500), |(targets in targets, amounts in sequence(item(), 9))| check_fewest(&targets, amounts));
    }
}
