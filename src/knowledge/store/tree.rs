//! A persistent, counted B+ tree of small integer tuples.
//!
//! Nodes never change: an edit copies the paths it touches and shares the rest. So a clone is a
//! snapshot, a failed change is undone by dropping it, and two versions can be compared in time
//! proportional to their difference. Each child carries its size, so a range knows its length.

use std::cmp::Ordering;
use std::sync::Arc;

const LEAF_WIDTH: usize = 128;
const BRANCH_WIDTH: usize = 16;

/// Up to four integers, ordered lexicographically.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key<const N: usize>(pub [u32; N]);

impl<const N: usize> Key<N> {
    /// Packs the key into one integer, because one wide comparison is much faster than `N` dependent branches.
    fn packed(&self) -> u128 {
        self.0.iter().fold(0, |packed, &part| packed << 32 | u128::from(part))
    }

    /// Extends `prefix` to a whole key by repeating `filler`.
    fn padded(prefix: &[u32], filler: u32) -> Self {
        Self(std::array::from_fn(|at| prefix.get(at).copied().unwrap_or(filler)))
    }
}

impl<const N: usize> Ord for Key<N> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.packed().cmp(&other.packed())
    }
}

impl<const N: usize> PartialOrd for Key<N> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone)]
enum Node<const N: usize> {
    Leaf(Arc<[Key<N>]>),
    Branch(Arc<[Subtree<N>]>),
}

/// A node that is not empty, with its least key and the number of keys below it.
#[derive(Clone)]
struct Subtree<const N: usize> {
    first: Key<N>,
    len: u32,
    node: Node<N>,
}

#[derive(Clone, Copy, PartialEq)]
enum Edit {
    Insert,
    Remove,
}

#[derive(Clone, Default)]
pub struct Tree<const N: usize>(Option<Subtree<N>>);

impl<const N: usize> Tree<N> {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |root| root.len as usize)
    }

    pub fn contains(&self, key: Key<N>) -> bool {
        self.seek(key).1.first() == Some(&key)
    }

    /// The keys that start with `prefix`, in order.
    pub fn range(&self, prefix: &[u32]) -> Range<'_, N> {
        let last = Key::padded(prefix, u32::MAX);
        let (start, tail) = self.seek(Key::padded(prefix, 0));
        // Most ranges are short, so look near their start before searching the whole leaf.
        let near = tail.iter().take(4).position(|key| *key > last);
        let within = near.unwrap_or_else(|| tail.partition_point(|key| *key <= last));
        let end =
            if within < tail.len() { start + within } else { self.seek(last).0 + usize::from(self.contains(last)) };
        Range { tree: self, leaf: tail[..within].iter(), next: start + within, end }
    }

    /// Lists the distinct values of the component after `prefix`, among the keys that start with `prefix`. It seeks
    /// from each value to the next, and does not scan the keys in between.
    pub fn distinct_after<'a>(&'a self, prefix: &[u32]) -> impl Iterator<Item = u32> + use<'a, N> {
        let start = Key::padded(prefix, 0);
        let depth = prefix.len();
        let at_least = move |value: u32| {
            let mut probe = start;
            probe.0[depth] = value;
            let found = self.seek(probe).1.first()?;
            (found.0[..depth] == start.0[..depth]).then_some(found.0[depth])
        };
        std::iter::successors(at_least(0), move |value| at_least(value.checked_add(1)?))
    }

    /// Adds `keys`, and returns those that were new, in order.
    pub fn insert(&mut self, keys: Vec<Key<N>>) -> Vec<Key<N>> {
        self.edit(keys, Edit::Insert)
    }

    /// Adds `keys`, which must be sorted, distinct and not yet in the tree.
    pub fn insert_absent(&mut self, keys: &[Key<N>]) {
        self.apply(keys, Edit::Insert);
    }

    /// Removes `keys`, and returns those that were there, in order.
    pub fn remove(&mut self, keys: Vec<Key<N>>) -> Vec<Key<N>> {
        self.edit(keys, Edit::Remove)
    }

    /// Sorts `keys`, and removes duplicates and the keys that are in the tree.
    pub fn retain_absent(&self, keys: &mut Vec<Key<N>>) {
        self.retain_where(keys, false);
    }

    /// Sorts `keys` and removes duplicates. Then keeps those in the tree if `present`, and otherwise those not in it.
    fn retain_where(&self, keys: &mut Vec<Key<N>>, present: bool) {
        crate::base::parallel::sort(keys);
        keys.dedup();
        if self.0.is_none() && !present {
            return;
        }
        let mut tail: &[Key<N>] = &[];
        keys.retain(|key| {
            tail = match tail.last() {
                Some(last) if last >= key => &tail[tail.iter().take_while(|held| *held < key).count()..],
                _ => self.seek(*key).1,
            };
            (tail.first() == Some(key)) == present
        });
    }

    /// Returns the keys that are only in `self`, and those that are only in `newer`. Shared subtrees are skipped.
    pub fn diff(&self, newer: &Self) -> (Vec<Key<N>>, Vec<Key<N>>) {
        let mut pending = [self, newer].map(|tree| tree.0.iter().collect::<Vec<_>>());
        let mut unshared = [Vec::new(), Vec::new()];
        loop {
            // Open the subtree that starts first. On a tie open the larger, since it may contain the other.
            let side = match (pending[0].last(), pending[1].last()) {
                (None, None) => break,
                (Some(old), Some(new)) if old.is_shared_with(new) => {
                    pending.iter_mut().for_each(|stack| stack.truncate(stack.len() - 1));
                    continue;
                }
                (Some(old), Some(new)) => usize::from((old.first, new.len) > (new.first, old.len)),
                (old, _) => usize::from(old.is_none()),
            };
            match pending[side].pop().map(|subtree| &subtree.node) {
                Some(Node::Branch(children)) => pending[side].extend(children.iter().rev()),
                Some(Node::Leaf(keys)) => unshared[side].push(&**keys),
                None => break,
            }
        }
        let [mut old, mut new] = unshared.map(|leaves| leaves.into_iter().flatten().copied().peekable());
        let mut removed = Vec::new();
        let mut added = Vec::new();
        while let (Some(left), Some(right)) = (old.peek(), new.peek()) {
            match left.cmp(right) {
                Ordering::Less => removed.extend(old.next()),
                Ordering::Greater => added.extend(new.next()),
                Ordering::Equal => {
                    old.next();
                    new.next();
                }
            }
        }
        removed.extend(old);
        added.extend(new);
        (removed, added)
    }

    /// Returns the number of keys that are less than `key`, and a slice that runs from the first other key to the end
    /// of its leaf.
    fn seek(&self, key: Key<N>) -> (usize, &[Key<N>]) {
        let Some(mut subtree) = self.0.as_ref() else { return (0, &[]) };
        let mut rank = 0;
        loop {
            match &subtree.node {
                Node::Branch(children) => {
                    let at = children[1..].partition_point(|child| child.first <= key);
                    rank += children[..at].iter().map(|child| child.len as usize).sum::<usize>();
                    subtree = &children[at];
                }
                Node::Leaf(keys) => {
                    let at = keys.partition_point(|held| *held < key);
                    return (rank + at, if at < keys.len() { &keys[at..] } else { self.leaf_from(rank + at) });
                }
            }
        }
    }

    /// Returns a slice that runs from the key at position `rank` in the whole tree to the end of that key's leaf.
    fn leaf_from(&self, mut rank: usize) -> &[Key<N>] {
        let mut level = self.0.as_slice();
        while let [subtree, siblings @ ..] = level {
            match (&subtree.node, rank.checked_sub(subtree.len as usize)) {
                (_, Some(beyond)) => {
                    level = siblings;
                    rank = beyond;
                }
                (Node::Branch(children), None) => level = children,
                (Node::Leaf(keys), None) => return &keys[rank..],
            }
        }
        &[]
    }

    fn edit(&mut self, mut keys: Vec<Key<N>>, edit: Edit) -> Vec<Key<N>> {
        self.retain_where(&mut keys, edit == Edit::Remove);
        self.apply(&keys, edit);
        keys
    }

    /// Inserts or removes `keys`. They must be sorted and distinct, and all absent for an insertion or all present for
    /// a removal.
    fn apply(&mut self, keys: &[Key<N>], edit: Edit) {
        if keys.is_empty() {
            return;
        }
        let mut level = Vec::new();
        match &self.0 {
            Some(root) => root.edited(keys, edit, &mut level),
            None => level.extend(even_chunks(keys, LEAF_WIDTH).map(Subtree::leaf)),
        }
        while level.len() > 1 {
            level = even_chunks(&level, BRANCH_WIDTH).map(Subtree::branch).collect();
        }
        self.0 = level.pop();
        while let Some(Subtree { node: Node::Branch(children), .. }) = &self.0
            && let [only] = &**children
        {
            self.0 = Some(only.clone());
        }
    }
}

impl<const N: usize> Subtree<N> {
    fn leaf(keys: &[Key<N>]) -> Self {
        Self { first: keys[0], len: keys.len() as u32, node: Node::Leaf(keys.into()) }
    }

    fn branch(children: &[Self]) -> Self {
        let len = children.iter().map(|child| child.len).sum();
        Self { first: children[0].first, len, node: Node::Branch(children.into()) }
    }

    fn is_shared_with(&self, other: &Self) -> bool {
        match (&self.node, &other.node) {
            (Node::Leaf(a), Node::Leaf(b)) => Arc::ptr_eq(a, b),
            (Node::Branch(a), Node::Branch(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// Applies the edit to a copy of this subtree, and appends the result to `level` as zero or more subtrees of the
    /// same height. `keys` must meet the conditions of [`Tree::apply`].
    fn edited(&self, mut keys: &[Key<N>], edit: Edit, level: &mut Vec<Self>) {
        match &self.node {
            _ if keys.is_empty() => self.clone().append_to(level),
            Node::Leaf(held) => {
                let mut merged = Vec::with_capacity(held.len() + keys.len());
                let mut rest = &**held;
                for key in keys {
                    let (before, after) = rest.split_at(rest.iter().take_while(|held| *held < key).count());
                    merged.extend_from_slice(before);
                    match edit {
                        Edit::Insert => {
                            merged.push(*key);
                            rest = after;
                        }
                        Edit::Remove => rest = &after[1..],
                    }
                }
                merged.extend_from_slice(rest);
                even_chunks(&merged, LEAF_WIDTH).for_each(|keys| Self::leaf(keys).append_to(level));
            }
            Node::Branch(children) => {
                let mut rebuilt = Vec::with_capacity(children.len() + 1);
                for (at, child) in children.iter().enumerate() {
                    let next = children.get(at + 1);
                    let own = next.map_or(keys.len(), |next| keys.partition_point(|key| *key < next.first));
                    child.edited(&keys[..own], edit, &mut rebuilt);
                    keys = &keys[own..];
                }
                if (1..=BRANCH_WIDTH).contains(&rebuilt.len()) {
                    let first = rebuilt[0].first;
                    let len = rebuilt.iter().map(|child| child.len).sum();
                    return Self { first, len, node: Node::Branch(rebuilt.into()) }.append_to(level);
                }
                even_chunks(&rebuilt, BRANCH_WIDTH).for_each(|children| Self::branch(children).append_to(level));
            }
        }
    }

    /// Appends this subtree to `level`, a list of siblings. If this subtree and the last sibling would together fill at
    /// most half a node, they are merged.
    fn append_to(self, level: &mut Vec<Self>) {
        let Some(last) = level.last_mut() else { return level.push(self) };
        match (&last.node, &self.node) {
            (Node::Leaf(a), Node::Leaf(b)) if a.len() + b.len() <= LEAF_WIDTH / 2 => {
                *last = Self::leaf(&[&**a, b].concat());
            }
            (Node::Branch(a), Node::Branch(b)) if a.len() + b.len() <= BRANCH_WIDTH / 2 => {
                *last = Self::branch(&[&**a, b].concat());
            }
            _ => level.push(self),
        }
    }
}

/// Splits `items` into the fewest chunks of at most `width` items, all of nearly equal size.
fn even_chunks<T>(items: &[T], width: usize) -> std::slice::Chunks<'_, T> {
    items.chunks(items.len().div_ceil(items.len().div_ceil(width).max(1)).max(1))
}

/// An iterator over consecutive keys of a tree, which knows how many are left.
#[derive(Clone)]
pub struct Range<'a, const N: usize> {
    tree: &'a Tree<N>,
    leaf: std::slice::Iter<'a, Key<N>>,
    /// The position in the whole tree of the first key after those in `leaf`.
    next: usize,
    /// The position in the whole tree of the first key after the range.
    end: usize,
}

impl<const N: usize> Iterator for Range<'_, N> {
    type Item = [u32; N];

    fn next(&mut self) -> Option<[u32; N]> {
        if self.leaf.len() == 0 && self.next < self.end {
            let leaf = self.tree.leaf_from(self.next);
            self.leaf = leaf[..leaf.len().min(self.end - self.next)].iter();
            self.next += self.leaf.len();
        }
        self.leaf.next().map(|key| key.0)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.leaf.len() + self.end - self.next;
        (len, Some(len))
    }
}

impl<const N: usize> ExactSizeIterator for Range<'_, N> {}

#[cfg(test)]
mod tests {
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

    fn check_edits(edits: impl Iterator<Item = Edit>) {
        let mut tree = Tree::<2>::default();
        let mut model = BTreeSet::new();
        for Edit { inserts, keys, head } in edits {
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
}
