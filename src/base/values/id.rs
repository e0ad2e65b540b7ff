//! The integer ids that stand for RDF terms.

use serde::{Deserialize, Serialize};

/// The three kinds of RDF term, in the order in which their ids sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    Iri,
    Blank,
    Literal,
}

/// A term's place in the dictionary. The top two bits give its kind, so that joins can tell a
/// literal from a resource without a look-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TermId(pub u32);

impl TermId {
    const SLOT_BITS: u32 = 30;
    /// The highest slot that an id can have. No dictionary comes near it.
    pub const MAX_SLOT: usize = (1 << Self::SLOT_BITS) - 1;

    pub const fn new(kind: TermKind, slot: usize) -> Self {
        assert!(slot < 1 << Self::SLOT_BITS, "memory runs out long before a billion terms");
        Self((kind as u32) << Self::SLOT_BITS | slot as u32)
    }

    /// The term's position in the dictionary, which is the id without the two bits that give its kind.
    pub const fn slot(self) -> usize {
        (self.0 & ((1 << Self::SLOT_BITS) - 1)) as usize
    }

    pub const fn is_iri(self) -> bool {
        self.0 >> Self::SLOT_BITS == TermKind::Iri as u32
    }

    pub const fn is_blank(self) -> bool {
        self.0 >> Self::SLOT_BITS == TermKind::Blank as u32
    }

    pub const fn is_literal(self) -> bool {
        self.0 >> Self::SLOT_BITS == TermKind::Literal as u32
    }
}
