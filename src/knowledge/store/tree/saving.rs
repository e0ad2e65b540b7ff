//! How an image holds a tree. The leaves under each lowest branch are packed into one run of bytes, so that opening an
//! image unpacks only the keys that are read.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::packed::pack;
use super::{Contents, Key, Node, PackedLeaves, Subtree, Tree};
use crate::base::parallel;

/// How many branches one thread packs before it takes more.
const BRANCHES_PER_TASK: usize = 64;

/// One lowest branch as it is saved.
#[derive(Serialize, Deserialize)]
struct SavedBranch<'a> {
    /// The least key, padded with zeros.
    first: [u32; 4],
    len: u32,
    #[serde(serialize_with = "serde_bytes::serialize", deserialize_with = "owned_bytes")]
    bytes: Cow<'a, [u8]>,
}

fn owned_bytes<'de, 'a, D: Deserializer<'de>>(deserializer: D) -> Result<Cow<'a, [u8]>, D::Error> {
    serde_bytes::deserialize(deserializer).map(Cow::Owned)
}

impl<const N: usize> Serialize for Tree<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut branches = Vec::new();
        self.0.iter().for_each(|root| list_lowest_branches(root, &mut branches));
        let tasks = branches.chunks(BRANCHES_PER_TASK).collect();
        let saved = parallel::map(tasks, |branches| Vec::from_iter(branches.iter().map(|branch| saved(branch))));
        Vec::from_iter(saved.into_iter().flatten()).serialize(serializer)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Tree<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let subtree = |SavedBranch { first, len, bytes }| {
            let first = Key::padded(&first, 0);
            let packed = PackedLeaves { first, bytes: bytes.into_owned(), leaves: OnceLock::new() };
            Subtree { first, len, node: Node::Packed(Arc::new(packed)) }
        };
        Ok(Self::above(Vec::deserialize(deserializer)?.into_iter().map(subtree).collect()))
    }
}

/// Appends the branches whose children are leaves. A tree that is only a leaf counts as one.
fn list_lowest_branches<'a, const N: usize>(subtree: &'a Subtree<N>, found: &mut Vec<&'a Subtree<N>>) {
    match &subtree.node {
        Node::Branch(children) if !matches!(children[0].node, Node::Leaf(_)) => {
            children.iter().for_each(|child| list_lowest_branches(child, found));
        }
        _ => found.push(subtree),
    }
}

fn saved<const N: usize>(branch: &Subtree<N>) -> SavedBranch<'_> {
    let bytes = match &branch.node {
        Node::Packed(packed) => Cow::Borrowed(&packed.bytes[..]),
        _ => Cow::Owned(pack(branch.first.0, keys_of(branch))),
    };
    SavedBranch { first: Key::padded(&branch.first.0, 0).0, len: branch.len, bytes }
}

fn keys_of<const N: usize>(branch: &Subtree<N>) -> impl Iterator<Item = [u32; N]> {
    let leaves = match branch.contents() {
        Contents::Children(leaves) => leaves,
        Contents::Keys(_) => std::slice::from_ref(branch),
    };
    let keys = leaves.iter().flat_map(|leaf| if let Contents::Keys(keys) = leaf.contents() { keys } else { &[] });
    keys.map(|key| key.0)
}
