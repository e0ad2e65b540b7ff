//! A persistent, counted B+ tree of small integer tuples.
//!
//! Nodes never change: an edit copies the paths it touches and shares the rest. So a clone is a
//! snapshot, a failed change is undone by dropping it, and two versions can be compared in time
//! proportional to their difference. Each child carries its size, so a range knows its length.

mod changes;
mod edit;
mod packed;
mod saving;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

pub use self::changes::Change;

const LEAF_WIDTH: usize = 128;
const BRANCH_WIDTH: usize = 16;
const REMEMBERED_PATHS: usize = 61;

thread_local! {
    /// The child that the last look-up took at each level, for a few trees, which are told apart by their lengths.
    static LAST_PATHS: [Cell<u64>; REMEMBERED_PATHS] = const { [const { Cell::new(0) }; REMEMBERED_PATHS] };
}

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
    /// A branch of leaves that was read from an image, and is unpacked when it is first needed.
    Packed(Arc<PackedLeaves<N>>),
}

struct PackedLeaves<const N: usize> {
    first: Key<N>,
    bytes: Vec<u8>,
    leaves: OnceLock<Box<[Subtree<N>]>>,
}

impl<const N: usize> PackedLeaves<N> {
    fn leaves(&self) -> &[Subtree<N>] {
        self.leaves.get_or_init(|| {
            let keys = Vec::from_iter(packed::unpack(self.first.0, &self.bytes).into_iter().map(Key));
            even_chunks(&keys, LEAF_WIDTH).map(Subtree::leaf).collect()
        })
    }
}

enum Contents<'a, const N: usize> {
    Keys(&'a [Key<N>]),
    Children(&'a [Subtree<N>]),
}

/// A node that is not empty, with its least key and the number of keys below it.
#[derive(Clone)]
struct Subtree<const N: usize> {
    first: Key<N>,
    len: u32,
    node: Node<N>,
}

#[derive(Clone, Default)]
pub struct Tree<const N: usize>(Option<Subtree<N>>);

impl<const N: usize> Tree<N> {
    /// Makes a tree of `keys`, which must be sorted and distinct.
    pub fn of_sorted(keys: &[Key<N>]) -> Self {
        let mut tree = Self(None);
        tree.insert_absent(keys);
        tree
    }

    /// Makes a tree by building branches over subtrees of one height.
    fn above(mut level: Vec<Subtree<N>>) -> Self {
        while level.len() > 1 {
            level = even_chunks(&level, BRANCH_WIDTH).map(Subtree::branch).collect();
        }
        Self(level.pop())
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |root| root.len as usize)
    }

    pub fn contains(&self, key: Key<N>) -> bool {
        self.seek(key).0.first() == Some(&key)
    }

    /// The keys that start with `prefix`, in order.
    pub fn range(&self, prefix: &[u32]) -> Range<'_, N> {
        let last = Key::padded(prefix, u32::MAX);
        let (tail, following) = self.seek(Key::padded(prefix, 0));
        // Most ranges are short, so look near their start before searching the whole leaf.
        let near = tail.iter().take(4).position(|key| *key > last);
        let within = near.unwrap_or_else(|| tail.partition_point(|key| *key <= last));
        let leaf = tail[..within].iter();
        match following.filter(|following| following.first <= last) {
            Some(following) => {
                Range { tree: self, leaf, next: self.rank(following.first).start, end: self.rank(last).end }
            }
            None => Range { tree: self, leaf, next: 0, end: 0 },
        }
    }

    /// Lists the distinct values of the component after `prefix`, among the keys that start with `prefix`. It seeks
    /// from each value to the next, and does not scan the keys in between.
    pub fn distinct_after<'a>(&'a self, prefix: &[u32]) -> impl Iterator<Item = u32> + use<'a, N> {
        let start = Key::padded(prefix, 0);
        let depth = prefix.len();
        let at_least = move |value: u32| {
            let mut probe = start;
            probe.0[depth] = value;
            let (tail, following) = self.seek(probe);
            let found = tail.first().or(following.map(|subtree| &subtree.first))?;
            (found.0[..depth] == start.0[..depth]).then_some(found.0[depth])
        };
        std::iter::successors(at_least(0), move |value| at_least(value.checked_add(1)?))
    }

    /// Finds the leaf that has `key` or would take it. Returns that leaf's keys from `key` on, and the subtree that
    /// follows the leaf.
    fn seek(&self, key: Key<N>) -> (&[Key<N>], Option<&Subtree<N>>) {
        let Some(mut subtree) = self.0.as_ref() else { return (&[], None) };
        let mut following = None;
        // Most look-ups are near the last one in their tree, so its path is tried before each branch is searched.
        let slot = subtree.len as usize % REMEMBERED_PATHS;
        let last_path = LAST_PATHS.with(|paths| paths[slot].get());
        let mut path = 0;
        let mut shift = 0;
        loop {
            match subtree.contents() {
                Contents::Children(children) => {
                    let guess = (last_path >> shift) as usize % BRANCH_WIDTH;
                    let is_right = children.get(guess).is_some_and(|child| child.first <= key)
                        && children.get(guess + 1).is_none_or(|next| key < next.first);
                    let at = if is_right { guess } else { children[1..].partition_point(|child| child.first <= key) };
                    path |= (at as u64) << shift;
                    shift = (shift + BRANCH_WIDTH.ilog2()) % u64::BITS;
                    following = children.get(at + 1).or(following);
                    subtree = &children[at];
                }
                Contents::Keys(keys) => {
                    if path != last_path {
                        LAST_PATHS.with(|paths| paths[slot].set(path));
                    }
                    return (&keys[keys.partition_point(|held| *held < key)..], following);
                }
            }
        }
    }

    /// Returns the positions in the whole tree that `key` takes up. If it is absent, that is an empty range at the place
    /// where it would go.
    fn rank(&self, key: Key<N>) -> std::ops::Range<usize> {
        let Some(mut subtree) = self.0.as_ref() else { return 0..0 };
        let mut rank = 0;
        loop {
            match subtree.contents() {
                Contents::Children(children) => {
                    let at = children[1..].partition_point(|child| child.first <= key);
                    rank += children[..at].iter().map(|child| child.len as usize).sum::<usize>();
                    subtree = &children[at];
                }
                Contents::Keys(keys) => {
                    let at = keys.partition_point(|held| *held < key);
                    return rank + at..rank + at + usize::from(keys.get(at) == Some(&key));
                }
            }
        }
    }

    /// Returns a slice that runs from the key at position `rank` in the whole tree to the end of that key's leaf.
    fn leaf_from(&self, mut rank: usize) -> &[Key<N>] {
        let mut level = self.0.as_slice();
        while let [subtree, siblings @ ..] = level {
            if let Some(beyond) = rank.checked_sub(subtree.len as usize) {
                level = siblings;
                rank = beyond;
                continue;
            }
            match subtree.contents() {
                Contents::Children(children) => level = children,
                Contents::Keys(keys) => return &keys[rank..],
            }
        }
        &[]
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

    #[inline]
    fn contents(&self) -> Contents<'_, N> {
        match &self.node {
            Node::Leaf(keys) => Contents::Keys(keys),
            Node::Branch(children) => Contents::Children(children),
            Node::Packed(packed) => Contents::Children(packed.leaves()),
        }
    }

    fn is_shared_with(&self, other: &Self) -> bool {
        match (&self.node, &other.node) {
            (Node::Leaf(a), Node::Leaf(b)) => Arc::ptr_eq(a, b),
            (Node::Branch(a), Node::Branch(b)) => Arc::ptr_eq(a, b),
            (Node::Packed(a), Node::Packed(b)) => Arc::ptr_eq(a, b),
            _ => false,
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
