//! How an image holds a tree. The leaves under each lowest branch are packed into one run of bytes, so that opening an
//! image unpacks only the keys that are read.
//!
//! A key is packed as its differences from the key before, which are small numbers. The first number gives the first
//! component that differs and by how much. One more number follows for each later component.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Contents, Key, LEAF_WIDTH, Node, Subtree, Tree, even_chunks};
use crate::base::parallel;

/// The bits of a key's first number that say which component differs.
const COMPONENT_BITS: u32 = 2;
/// The bits at the top of an id that give its kind.
const KIND_BITS: u32 = 2;
/// How many branches one thread packs before it takes more.
const BRANCHES_PER_TASK: usize = 64;

pub struct PackedLeaves<const N: usize> {
    first: Key<N>,
    bytes: Vec<u8>,
    leaves: OnceLock<Box<[Subtree<N>]>>,
}

impl<const N: usize> PackedLeaves<N> {
    pub fn leaves(&self) -> &[Subtree<N>] {
        self.leaves
            .get_or_init(|| even_chunks(&unpack(self.first, &self.bytes), LEAF_WIDTH).map(Subtree::leaf).collect())
    }
}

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
        _ => Cow::Owned(pack(branch)),
    };
    SavedBranch { first: Key::padded(&branch.first.0, 0).0, len: branch.len, bytes }
}

/// Packs all the keys of a lowest branch but the first.
fn pack<const N: usize>(branch: &Subtree<N>) -> Vec<u8> {
    let leaves = match branch.contents() {
        Contents::Children(leaves) => leaves,
        Contents::Keys(_) => std::slice::from_ref(branch),
    };
    let mut numbers = Vec::<u64>::with_capacity(N * branch.len as usize);
    let mut last = branch.first.0;
    for leaf in leaves {
        let Contents::Keys(keys) = leaf.contents() else { continue };
        for Key(key) in keys {
            let Some(changed) = (0..N).find(|at| key[*at] != last[*at]) else { continue };
            numbers.push(u64::from(difference(last[changed], key[changed])) << COMPONENT_BITS | changed as u64);
            numbers.extend((changed + 1..N).map(|at| u64::from(difference(last[at], key[at]))));
            last = *key;
        }
    }
    postcard::to_extend(&numbers, Vec::with_capacity(2 * numbers.len())).expect("any numbers can be written")
}

fn unpack<const N: usize>(first: Key<N>, bytes: &[u8]) -> Vec<Key<N>> {
    let numbers: Vec<u64> = postcard::from_bytes(bytes).expect("the image's checksum was right");
    let mut keys = Vec::with_capacity(numbers.len() + 1);
    keys.push(first);
    let Key(mut key) = first;
    let mut numbers = numbers.into_iter();
    while let Some(number) = numbers.next() {
        let changed = number as usize % (1 << COMPONENT_BITS);
        key[changed] = with_difference(key[changed], (number >> COMPONENT_BITS) as u32);
        for (component, difference) in key[changed + 1..].iter_mut().zip(&mut numbers) {
            *component = with_difference(*component, difference as u32);
        }
        keys.push(Key(key));
    }
    keys
}

/// The difference between two ids, as a number that is small if their slots are close. For that, the bits of their
/// kinds and then the sign are moved to the low end.
fn difference(from: u32, to: u32) -> u32 {
    let signed = to.rotate_left(KIND_BITS).wrapping_sub(from.rotate_left(KIND_BITS)) as i32;
    ((signed << 1) ^ (signed >> 31)) as u32
}

/// The inverse of [`difference`].
fn with_difference(from: u32, difference: u32) -> u32 {
    let signed = (difference >> 1) ^ (difference & 1).wrapping_neg();
    from.rotate_left(KIND_BITS).wrapping_add(signed).rotate_right(KIND_BITS)
}
