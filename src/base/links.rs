//! Sets of devices that are all joined to each other, and the ways in which demands for such devices can use them.

use fixedbitset::FixedBitSet;

/// The most linked sets that are found among one node's devices. A ring or a mesh of 16 cards has fewer than 50.
const MAX_SETS: usize = 64;

/// Finds the linked sets: the groups of two or more devices in which each is joined to each, and which no further device
/// could join. `links` are pairs of positions below `devices`.
pub fn linked_sets(devices: usize, links: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut neighbours = Vec::new();
    for (a, b) in links.filter(|(a, b)| a != b) {
        neighbours.resize_with(devices, || FixedBitSet::with_capacity(devices));
        neighbours[a].insert(b);
        neighbours[b].insert(a);
    }
    let mut linked = FixedBitSet::with_capacity(devices);
    neighbours.iter().for_each(|others| linked.union_with(others));

    let mut sets = Vec::new();
    grow(&neighbours, &mut Vec::new(), linked, FixedBitSet::with_capacity(devices), &mut sets);
    sets.iter_mut().for_each(|set| set.sort_unstable());
    sets.sort();
    sets
}

/// Adds to `sets` each linked set that consists of `chosen` and some of `open`, and that none of `tried` could join. This
/// is the algorithm of Bron and Kerbosch, with a pivot.
fn grow(
    neighbours: &[FixedBitSet],
    chosen: &mut Vec<usize>,
    mut open: FixedBitSet,
    mut tried: FixedBitSet,
    sets: &mut Vec<Vec<usize>>,
) {
    let Some(pivot) = open.union(&tried).max_by_key(|device| neighbours[*device].intersection_count(&open)) else {
        sets.extend((chosen.len() > 1).then(|| chosen.clone()));
        return;
    };
    for device in Vec::from_iter(open.difference(&neighbours[pivot])) {
        if sets.len() == MAX_SETS {
            return;
        }
        chosen.push(device);
        grow(neighbours, chosen, &open & &neighbours[device], &tried & &neighbours[device], sets);
        chosen.pop();
        open.remove(device);
        tried.insert(device);
    }
}

/// Lists each way to confine the linked demands to one of `sets` each. `options` has the devices that would do for each
/// demand, and each way is a narrower copy of it. With no linked demand, the only way is `options` itself.
pub fn confinements<'a, D: Clone + PartialEq>(
    options: &'a [Vec<D>],
    is_linked: &'a [bool],
    sets: &'a [Vec<D>],
) -> impl Iterator<Item = Vec<Vec<D>>> + 'a {
    let linked: Vec<_> = (0..options.len()).filter(|demand| is_linked[*demand]).collect();
    // Each way is a number, whose digits in the base `sets.len()` are the sets of the linked demands.
    (0..sets.len().pow(linked.len() as u32)).map(move |mut way| {
        let mut confined = options.to_vec();
        for demand in &linked {
            confined[*demand].retain(|device| sets[way % sets.len()].contains(device));
            way /= sets.len();
        }
        confined
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::property_tests::seeded;

    #[test]
    fn linked_sets_are_those_found_by_trying_every_subset() {
        proptest!(seeded(200), |(links in prop::collection::vec((0..7_usize, 0..7_usize), 0..20))| {
            let members = |subset: u32| (0..7).filter(move |device| subset >> device & 1 == 1);
            let are_joined = |a, b| a == b || links.contains(&(a, b)) || links.contains(&(b, a));
            let is_linked = |subset| members(subset).all(|a| members(subset).all(|b| are_joined(a, b)));
            let is_whole = |subset: u32| members(!subset).all(|other| !is_linked(subset | 1 << other));
            let whole = (0..1 << 7).filter(|it: &u32| it.count_ones() > 1 && is_linked(*it) && is_whole(*it));
            let mut expected: Vec<Vec<_>> = whole.map(|subset| members(subset).collect()).collect();
            expected.sort();
            prop_assert_eq!(linked_sets(7, links.iter().copied()), expected);
        });
    }
}
