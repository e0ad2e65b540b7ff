//! Finds the fewest items whose amounts together reach every target.
//!
//! With one target, the largest items are the answer. With several the problem is NP-hard, so a
//! greedy answer is improved by branch and bound over the distinct kinds of item, up to a budget.

use std::collections::BTreeMap;

/// The budget of the branch-and-bound search, in nodes of its tree.
const MAX_STEPS: usize = 200_000;
/// The most kinds that the search considers, which bounds its depth.
const MAX_KINDS: usize = 400;

/// A group of items whose amounts are equal, as far as they count towards the targets. The best item comes first.
struct Kind<'a> {
    amounts: &'a [f64],
    items: Vec<usize>,
}

/// Chooses as few of `items` as reach the targets, and says whether it is proven that no fewer would do. The items are
/// positions in `amounts`, best first. Returns `None` if all of them together fall short.
pub fn fewest(items: &[usize], amounts: &[Vec<f64>], targets: &[f64]) -> Option<(Vec<usize>, bool)> {
    let mut by_amounts = BTreeMap::<Vec<u64>, Kind<'_>>::new();
    for &item in items.iter().filter(|_| !targets.is_empty()) {
        // An amount above the target helps no more than the target itself. Amounts are therefore capped, so that such
        // items form one kind and the best-ranked is taken first.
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
        let count = useful_count(kind, &lacking);
        greedy.push(count);
        lacking = lacking_after(&lacking, kind, count);
    }
    if lacking.iter().any(|amount| *amount > 0.0) {
        return None;
    }
    let mut search = Search { kinds: &kinds[..kinds.len().min(MAX_KINDS)], best: greedy, taken: Vec::new(), steps: 0 };
    let is_fewest = targets.len() <= 1 || {
        search.improve(targets);
        (search.steps < MAX_STEPS && kinds.len() <= MAX_KINDS)
            || lower_bound(&kinds, targets) >= search.best.iter().sum()
    };
    Some((kinds.iter().zip(search.best).flat_map(|(kind, count)| kind.items[..count].to_vec()).collect(), is_fewest))
}

/// The most items of this kind that could help to supply what is `lacking`.
fn useful_count(kind: &Kind<'_>, lacking: &[f64]) -> usize {
    let wanted = kind
        .amounts
        .iter()
        .zip(lacking)
        .filter(|(amount, _)| **amount > 0.0)
        .map(|(amount, lacking)| (lacking / amount).ceil() as usize);
    wanted.max().unwrap_or(0).min(kind.items.len())
}

/// What is still lacking once `count` items of the kind are taken.
fn lacking_after(lacking: &[f64], kind: &Kind<'_>, count: usize) -> Vec<f64> {
    lacking.iter().zip(kind.amounts).map(|(lacking, amount)| lacking - amount * count as f64).collect()
}

/// A lower bound on the items still needed. It assumes an unlimited supply of the best kind for each target.
fn lower_bound(kinds: &[Kind<'_>], lacking: &[f64]) -> usize {
    let for_one = |(at, lacking): (usize, &f64)| {
        (lacking / kinds.iter().map(|kind| kind.amounts[at]).fold(0.0, f64::max)).ceil() as usize
    };
    lacking.iter().enumerate().filter(|(_, lacking)| **lacking > 0.0).map(for_one).max().unwrap_or(0)
}

/// The state of the branch-and-bound search.
struct Search<'a> {
    kinds: &'a [Kind<'a>],
    /// How many items of each kind the best answer so far takes.
    best: Vec<usize>,
    /// How many items the current branch takes of each kind that it has decided on.
    taken: Vec<usize>,
    steps: usize,
}

impl Search<'_> {
    /// Tries every count of the next kind, unless this branch cannot beat the best answer.
    fn improve(&mut self, lacking: &[f64]) {
        self.steps += 1;
        let rest = &self.kinds[self.taken.len()..];
        let still = lower_bound(rest, lacking);
        if self.steps >= MAX_STEPS || still.saturating_add(self.taken.iter().sum()) >= self.best.iter().sum() {
            return;
        }
        let Some(kind) = rest.first().filter(|_| still > 0) else {
            self.best.clone_from(&self.taken);
            return;
        };
        for count in (0..=useful_count(kind, lacking)).rev() {
            self.taken.push(count);
            self.improve(&lacking_after(lacking, kind, count));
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
