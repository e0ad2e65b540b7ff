//! Maps terms to ids and back. Like the indexes, the dictionary is persistent, so an id that one snapshot frees and
//! reuses keeps its old meaning in earlier snapshots.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use oxigraph::model::{LiteralRef, NamedNodeRef, TermRef};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::encoding::{self, TermTable};
use super::tree::{Key, Tree};
use crate::base::values::TermId;
use crate::base::vocab;

/// The number of terms in a page, which is one entry of `Dictionary::pages`. A change copies only the page that it
/// touches.
const PAGE: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Dictionary {
    /// The encoded terms, in pages. A term's slot is its position across all pages, and a free slot holds the empty
    /// string.
    pages: imbl::Vector<Arc<TermTable>>,
    /// The number of slots in `pages`, free ones included.
    slots: usize,
    /// The slots that were freed and may be reused.
    free: imbl::Vector<u32>,
    /// The hash and the id of every term, for finding a term by its encoding.
    by_hash: Tree<2>,
    /// The arguments from which the rule built-in `makeSkolem` made each of its blank nodes. Each key holds the blank
    /// node's id, the position of one argument, and that argument's id.
    skolem_arguments: Tree<3>,
    bytes: usize,
}

fn hash(encoded: &str) -> u32 {
    xxh3_64(encoded.as_bytes()) as u32
}

impl Default for Dictionary {
    fn default() -> Self {
        let mut dictionary = Self {
            pages: imbl::Vector::new(),
            slots: 0,
            free: imbl::Vector::new(),
            by_hash: Tree::default(),
            skolem_arguments: Tree::default(),
            bytes: 0,
        };
        let mut reserved = TermTable::default();
        vocab::RESERVED.iter().for_each(|(namespace, local)| reserved.push(&format!("<{namespace}{local}")));
        dictionary.intern_all(&reserved);
        dictionary
    }
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.by_hash.len()
    }

    /// The total size in bytes of all encoded terms.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn term(&self, id: TermId) -> TermRef<'_> {
        encoding::decode(self.encoded(id))
    }

    pub fn literal(&self, id: TermId) -> Option<LiteralRef<'_>> {
        match id.is_literal().then(|| self.term(id))? {
            TermRef::Literal(literal) => Some(literal),
            _ => None,
        }
    }

    /// Returns the term's text: an IRI, a blank node's label, or a literal's lexical form.
    pub fn text(&self, id: TermId) -> &str {
        self.literal(id).map_or_else(|| &self.encoded(id)[1..], LiteralRef::value)
    }

    pub fn find<'a>(&self, term: impl Into<TermRef<'a>>) -> Option<TermId> {
        let mut encoded = String::new();
        encoding::encode(term.into(), &mut encoded);
        self.find_encoded(&encoded)
    }

    pub fn find_iri(&self, iri: &str) -> Option<TermId> {
        self.find(NamedNodeRef::new_unchecked(iri))
    }

    /// Returns the term's id, adding the term if it is new.
    pub fn intern<'a>(&mut self, term: impl Into<TermRef<'a>>) -> TermId {
        let mut encoded = String::new();
        encoding::encode(term.into(), &mut encoded);
        self.find_encoded(&encoded).unwrap_or_else(|| {
            let id = self.allocate(&encoded);
            self.by_hash.insert(vec![Key([hash(&encoded), id.0])]);
            id
        })
    }

    /// Interns every term of `table` and returns their ids in the same order. The terms must be distinct.
    pub(super) fn intern_all(&mut self, table: &TermTable) -> Vec<TermId> {
        let mut new = Vec::new();
        let ids = table.iter().map(|encoded| {
            self.find_encoded(encoded).unwrap_or_else(|| {
                let id = self.allocate(encoded);
                new.push(Key([hash(encoded), id.0]));
                id
            })
        });
        let ids = ids.collect();
        self.by_hash.insert(new);
        ids
    }

    /// Records the arguments from which the Skolem term `made` was built, so that `makeSkolem` can be inverted.
    pub fn record_skolem_arguments(&mut self, made: TermId, skolem_arguments: &[TermId]) {
        self.skolem_arguments
            .insert(skolem_arguments.iter().zip(0..).map(|(id, at)| Key([made.0, at, id.0])).collect());
    }

    /// Lists, in order, the arguments from which `makeSkolem` built the term `made`. The list is empty for other terms.
    pub fn skolem_arguments(&self, made: TermId) -> impl ExactSizeIterator<Item = TermId> {
        self.skolem_arguments.range(&[made.0]).map(|[.., id]| TermId(id))
    }

    /// Frees every term except those that `vocab::RESERVED` lists, those in `used`, and those from which `makeSkolem`
    /// built a term that is kept.
    pub(super) fn retain(&mut self, used: impl Iterator<Item = TermId>) {
        let mut live = FixedBitSet::with_capacity(self.slots);
        live.insert_range(..vocab::RESERVED.len());
        used.for_each(|id| live.insert(id.slot()));
        let mut pending: Vec<_> =
            self.skolem_arguments.distinct_after(&[]).map(TermId).filter(|id| live[id.slot()]).collect();
        while let Some(made) = pending.pop() {
            for argument in self.skolem_arguments(made) {
                let was_live = live.put(argument.slot());
                if !was_live {
                    pending.push(argument);
                }
            }
        }
        let is_dead = |id: u32| !live[TermId(id).slot()];
        self.skolem_arguments.remove(self.skolem_arguments.range(&[]).filter(|key| is_dead(key[0])).map(Key).collect());
        let dead = self.by_hash.range(&[]).filter(|key| is_dead(key[1])).map(Key).collect();
        let mut freed: Vec<_> = self.by_hash.remove(dead).iter().map(|key| TermId(key.0[1]).slot()).collect();
        // Free slots are reused from the back. Pushing the highest first gives a later load rising ids, which keeps its
        // terms close together in the indexes.
        freed.sort_unstable_by(|a, b| b.cmp(a));
        for slot in freed {
            self.overwrite(slot, "");
            self.free.push_back(slot as u32);
        }
    }

    pub(super) fn encoded(&self, id: TermId) -> &str {
        self.pages[id.slot() / PAGE].get(id.slot() % PAGE)
    }

    fn find_encoded(&self, encoded: &str) -> Option<TermId> {
        self.by_hash.range(&[hash(encoded)]).map(|[_, id]| TermId(id)).find(|id| self.encoded(*id) == encoded)
    }

    /// Stores a new term in a free slot, or else in a new one. The caller must add it to `by_hash`.
    fn allocate(&mut self, encoded: &str) -> TermId {
        if let Some(slot) = self.free.pop_back() {
            self.overwrite(slot as usize, encoded);
            return TermId::new(encoding::kind(encoded), slot as usize);
        }
        let slot = self.slots;
        if slot.is_multiple_of(PAGE) {
            self.pages.push_back(Arc::default());
        }
        let page = Arc::make_mut(&mut self.pages[slot / PAGE]);
        page.push(encoded);
        if page.len() == PAGE {
            page.shrink();
        }
        self.slots += 1;
        self.bytes += encoded.len();
        TermId::new(encoding::kind(encoded), slot)
    }

    fn overwrite(&mut self, slot: usize, encoded: &str) {
        let page = Arc::make_mut(&mut self.pages[slot / PAGE]);
        self.bytes = self.bytes - page.get(slot % PAGE).len() + encoded.len();
        page.replace(slot % PAGE, encoded);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(value: &str) -> LiteralRef<'_> {
        LiteralRef::new_simple_literal(value)
    }

    #[test]
    fn a_freed_id_is_reused_without_disturbing_a_snapshot() {
        let mut terms = Dictionary::default();
        let kept = terms.intern(text("kept"));
        let dropped = terms.intern(text("dropped"));
        let snapshot = terms.clone();
        terms.retain([kept].into_iter());
        assert_eq!(terms.find(text("dropped")), None);
        assert_eq!(terms.intern(text("new")), dropped);
        assert_eq!((terms.text(kept), terms.text(dropped), snapshot.text(dropped)), ("kept", "new", "dropped"));
    }

    #[test]
    fn reserved_terms_have_their_fixed_ids() {
        assert_eq!(Dictionary::default().find_iri("urn:gridmatch:hasGpu"), Some(vocab::gm::HAS_GPU));
    }
}
