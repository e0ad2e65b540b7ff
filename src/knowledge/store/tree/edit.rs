//! Inserts and removes keys in batches. An edit copies the paths that it touches, and shares the rest.

use super::{BRANCH_WIDTH, Contents, Key, LEAF_WIDTH, Node, Subtree, Tree, even_chunks};

#[derive(Clone, Copy, PartialEq)]
enum Edit {
    Insert,
    Remove,
}

impl<const N: usize> Tree<N> {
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
                _ => self.seek(*key).0,
            };
            (tail.first() == Some(key)) == present
        });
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
        *self = Self::above(level);
        while let Some(Subtree { node: Node::Branch(children), .. }) = &self.0
            && let [only] = &**children
        {
            self.0 = Some(only.clone());
        }
    }
}

impl<const N: usize> Subtree<N> {
    /// Applies the edit to a copy of this subtree, and appends the result to `level` as zero or more subtrees of the
    /// same height. `keys` must meet the conditions of [`Tree::apply`].
    fn edited(&self, mut keys: &[Key<N>], edit: Edit, level: &mut Vec<Self>) {
        if keys.is_empty() {
            return self.clone().append_to(level);
        }
        match self.contents() {
            Contents::Keys(held) => {
                let mut merged = Vec::with_capacity(held.len() + keys.len());
                let mut rest = held;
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
            Contents::Children(children) => {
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
