//! Compares two versions of a tree, in time proportional to the parts that they do not share.

use std::cmp::Ordering;

use super::{Contents, Key, Subtree, Tree};

/// Which of two versions has a key that the other lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Removed,
    Added,
}

/// What is left to read of one version: the rest of a leaf, and then whole subtrees, of which the first is on top.
struct Unread<'a, const N: usize> {
    keys: &'a [Key<N>],
    subtrees: Vec<&'a Subtree<N>>,
}

impl<'a, const N: usize> Unread<'a, N> {
    fn of(tree: &'a Tree<N>) -> Self {
        let mut subtrees = Vec::with_capacity(64);
        subtrees.extend(&tree.0);
        Self { keys: &[], subtrees }
    }

    fn first(&self) -> Option<&'a Key<N>> {
        self.keys.first().or_else(|| self.subtrees.last().map(|subtree| &subtree.first))
    }

    /// The subtree that comes next, unless some keys come before it.
    fn next_subtree(&self) -> Option<&'a Subtree<N>> {
        self.subtrees.last().copied().filter(|_| self.keys.is_empty())
    }

    /// Replaces the next subtree with its contents.
    fn open(&mut self) {
        match self.subtrees.pop().map(Subtree::contents) {
            Some(Contents::Children(children)) => self.subtrees.extend(children.iter().rev()),
            Some(Contents::Keys(keys)) => self.keys = keys,
            None => {}
        }
    }

    fn take_key(&mut self) -> Option<Key<N>> {
        while self.next_subtree().is_some() {
            self.open();
        }
        self.keys.split_off_first().copied()
    }
}

impl<const N: usize> Tree<N> {
    /// Lists, in order, the keys that are in only one of `self` and `newer`.
    pub fn changes<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = (Change, Key<N>)> + use<'a, N> {
        let mut old = Unread::of(self);
        let mut new = Unread::of(newer);
        std::iter::from_fn(move || {
            loop {
                let order = match (old.first(), new.first()) {
                    (Some(old), Some(new)) => old.cmp(new),
                    (Some(_), None) => Ordering::Less,
                    (None, _) => Ordering::Greater,
                };
                match order {
                    Ordering::Less => return Some((Change::Removed, old.take_key()?)),
                    Ordering::Greater => return Some((Change::Added, new.take_key()?)),
                    Ordering::Equal => pass_common_start(&mut old, &mut new),
                }
            }
        })
    }

    /// Returns the keys that are only in `self`, and those that are only in `newer`.
    pub fn diff(&self, newer: &Self) -> (Vec<Key<N>>, Vec<Key<N>>) {
        let mut removed = Vec::with_capacity(self.len().saturating_sub(newer.len()));
        let mut added = Vec::with_capacity(newer.len().saturating_sub(self.len()));
        for (change, key) in self.changes(newer) {
            if change == Change::Removed { removed.push(key) } else { added.push(key) }
        }
        (removed, added)
    }
}

/// Takes one step past what two versions have in common, given that they go on with the same key.
fn pass_common_start<const N: usize>(old: &mut Unread<'_, N>, new: &mut Unread<'_, N>) {
    match (old.next_subtree(), new.next_subtree()) {
        (Some(left), Some(right)) if left.is_shared_with(right) => {
            old.subtrees.pop();
            new.subtrees.pop();
        }
        // The larger subtree is opened first, since it may contain the other.
        (Some(left), Some(right)) if left.len < right.len => new.open(),
        (Some(_), _) => old.open(),
        (None, Some(_)) => new.open(),
        (None, None) => {
            let common = old.keys.iter().zip(new.keys).take_while(|(left, right)| left == right).count();
            old.keys = &old.keys[common..];
            new.keys = &new.keys[common..];
        }
    }
}
