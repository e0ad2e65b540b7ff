//! Checks the tree against a plain set.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::base::property_tests::{seeded, sequence};

/// A batch of keys to insert or remove, and the first component of the keys that are looked up afterwards.
#[derive(Clone, Debug)]
struct Edit {
    inserts: bool,
    keys: Vec<u32>,
    head: u32,
}

fn edit(chance_of_insertion: f64) -> impl Strategy<Value = Edit> {
    let batch = |size: usize| vec(0..40 * 300_u32, size);
    (prop::bool::weighted(chance_of_insertion), prop_oneof![batch(1), batch(10), batch(4_000)], 0..40_u32)
        .prop_map(|(inserts, keys, head)| Edit { inserts, keys, head })
}

fn saved_and_read<const N: usize>(tree: &Tree<N>) -> Tree<N> {
    postcard::from_bytes(&postcard::to_stdvec(tree).unwrap()).unwrap()
}

fn check_edits(edits: impl Iterator<Item = Edit>) {
    let mut tree = Tree::<2>::default();
    let mut model = BTreeSet::new();
    for Edit { inserts, keys, head } in edits {
        if head % 4 == 0 {
            tree = saved_and_read(&tree);
        }
        let earlier_tree = tree.clone();
        let earlier_model = model.clone();
        // Each number stands for a key of two components.
        let batch: Vec<_> = keys.into_iter().map(|key| Key([key / 300, key % 300])).collect();
        let changed = if inserts {
            model.extend(&batch);
            tree.insert(batch)
        } else {
            for key in &batch {
                model.remove(key);
            }
            tree.remove(batch)
        };
        assert!(changed.iter().eq(model.symmetric_difference(&earlier_model)));
        assert!(tree.range(&[]).map(Key).eq(model.iter().copied()));
        assert!(earlier_tree.range(&[]).map(Key).eq(earlier_model.iter().copied()));

        let (removed, added) = earlier_tree.diff(&tree);
        assert!(removed.iter().eq(earlier_model.difference(&model)));
        assert!(added.iter().eq(model.difference(&earlier_model)));

        let expected: Vec<_> = model.iter().map(|key| key.0).filter(|key| key[0] == head).collect();
        assert_eq!(tree.range(&[head]).len(), expected.len());
        assert_eq!(tree.range(&[head]).collect::<Vec<_>>(), expected);
        assert!(tree.distinct_after(&[head]).eq(expected.iter().map(|key| key[1])));
        assert!(expected.iter().all(|key| tree.range(key).eq([*key])));
    }
}

#[test]
fn agrees_with_a_plain_set_through_random_edits() {
    // The tree first grows and then dwindles, so that its nodes both split and merge.
    let phases = [0.9, 0.6, 0.4, 0.1].map(|chance_of_insertion| sequence(edit(chance_of_insertion), 50));
    proptest!(seeded(1), |(phases in phases)| check_edits(phases.into_iter().flatten()));
}

#[test]
fn keys_of_any_size_come_back_from_an_image() {
    let component = prop_oneof![0..3_u32, any::<u32>(), Just(u32::MAX)];
    proptest!(seeded(8), |(keys in vec(prop::array::uniform4(component), 0..3_000))| {
        let mut tree = Tree::default();
        tree.insert(keys.into_iter().map(Key).collect());
        assert!(saved_and_read(&tree).range(&[]).eq(tree.range(&[])));
    });
}
