//! A set of triples that answers any pattern.
//!
//! Two orders are enough. Subject-predicate-object serves every pattern with a subject, and
//! predicate-object-subject the rest; an object alone is looked up once for each predicate, of
//! which there are few. The second order is built when it is first asked for.

use std::cmp::Reverse;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::tree::{Key, Range, Tree};
use crate::base::parallel;
use crate::base::values::TermId;

/// The fewest triples for which it pays to update the two orders on two cores.
const MIN_PARALLEL_TRIPLES: usize = 1 << 12;

pub type Triple = [TermId; 3];

/// A triple pattern: a subject, a predicate and an object, each of which is `None` if it matches any term.
pub type Pattern = [Option<TermId>; 3];

/// The triples that were removed and added between two versions of a set.
#[derive(Debug, Default)]
pub struct Difference {
    pub removed: Vec<Triple>,
    pub added: Vec<Triple>,
}

impl Difference {
    pub fn len(&self) -> usize {
        self.removed.len() + self.added.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = Triple> + Clone {
        self.removed.iter().chain(&self.added).copied()
    }
}

/// A persistent set of triples. Cloning it takes a snapshot.
#[derive(Clone, Default)]
pub struct Index {
    /// The triples in subject-predicate-object order.
    spo: Tree<3>,
    /// The triples in predicate-object-subject order, built on first use.
    pos: OnceLock<Tree<3>>,
}

fn keys(triples: Vec<Triple>) -> Vec<Key<3>> {
    triples.into_iter().map(|triple| Key(triple.map(|id| id.0))).collect()
}

fn triples(keys: Vec<Key<3>>) -> Vec<Triple> {
    keys.into_iter().map(|key| key.0.map(TermId)).collect()
}

/// Turns a triple into its key in predicate-object-subject order.
fn rotated([s, p, o]: [u32; 3]) -> Key<3> {
    Key([p, o, s])
}

/// Returns sorted triples as sorted keys in predicate-object-subject order.
fn by_predicate(triples: impl ExactSizeIterator<Item = [u32; 3]>) -> Vec<Key<3>> {
    let mut keys = Vec::with_capacity(triples.len());
    if triples.len() < MIN_PARALLEL_TRIPLES {
        keys.extend(triples.map(rotated));
        keys.sort_unstable();
        return keys;
    }
    // The subjects are in order already, so each predicate's triples need only a stable sort by their objects.
    let mut groups = FxHashMap::<u32, Vec<[u32; 2]>>::default();
    for [subject, predicate, object] in triples {
        groups.entry(predicate).or_default().push([object, subject]);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_unstable_by_key(|(_, pairs)| Reverse(pairs.len()));
    parallel::map(groups.iter_mut().collect(), |(_, pairs)| pairs.sort_by_key(|[object, _]| *object));
    groups.sort_unstable_by_key(|(predicate, _)| *predicate);
    for (predicate, pairs) in groups {
        keys.extend(pairs.into_iter().map(|[object, subject]| Key([predicate, object, subject])));
    }
    keys
}

impl Index {
    pub fn len(&self) -> usize {
        self.spo.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn contains(&self, triple: Triple) -> bool {
        self.spo.contains(Key(triple.map(|id| id.0)))
    }

    pub fn iter(&self) -> Matches<'_> {
        self.matching([None; 3])
    }

    pub fn matching(&self, pattern: Pattern) -> Matches<'_> {
        let (range, scan) = match pattern.map(|id| id.map(|id| id.0)) {
            [Some(s), Some(p), Some(o)] => (self.spo.range(&[s, p, o]), Scan::BySubject),
            [Some(s), Some(p), None] => (self.spo.range(&[s, p]), Scan::BySubject),
            [Some(s), None, Some(o)] => (self.spo.range(&[s]), Scan::BySubjectKeeping(o)),
            [Some(s), None, None] => (self.spo.range(&[s]), Scan::BySubject),
            [None, None, None] => (self.spo.range(&[]), Scan::BySubject),
            [None, Some(p), Some(o)] => (self.pos().range(&[p, o]), Scan::ByPredicate),
            [None, Some(p), None] => (self.pos().range(&[p]), Scan::ByPredicate),
            [None, None, Some(object)] => {
                let predicates = Box::new(self.pos().distinct_after(&[]));
                // The range starts out empty. As it is read, `Matches` replaces it with the range of each predicate in
                // turn.
                (self.spo.range(&[u32::MAX]), Scan::EachPredicate { pos: self.pos(), predicates, object })
            }
        };
        Matches { range, scan }
    }

    pub fn any(&self, pattern: Pattern) -> bool {
        self.matching(pattern).next().is_some()
    }

    pub fn objects(&self, subject: TermId, predicate: TermId) -> impl ExactSizeIterator<Item = TermId> + Clone {
        self.spo.range(&[subject.0, predicate.0]).map(|[.., object]| TermId(object))
    }

    pub fn subjects(&self, predicate: TermId, object: TermId) -> impl ExactSizeIterator<Item = TermId> + Clone {
        self.pos().range(&[predicate.0, object.0]).map(|[.., subject]| TermId(subject))
    }

    pub fn distinct_subjects(&self) -> impl Iterator<Item = TermId> {
        self.spo.distinct_after(&[]).map(TermId)
    }

    pub fn predicates(&self) -> impl Iterator<Item = TermId> {
        self.pos().distinct_after(&[]).map(TermId)
    }

    /// Lists the distinct objects of `predicate` over all subjects: IRIs, then blank nodes, then literals.
    pub fn values_of(&self, predicate: TermId) -> impl Iterator<Item = TermId> {
        self.pos().distinct_after(&[predicate.0]).map(TermId)
    }

    /// Adds `batch`, and returns the triples that were new.
    pub fn insert(&mut self, batch: Vec<Triple>) -> Vec<Triple> {
        let mut added = keys(batch);
        self.spo.retain_absent(&mut added);
        self.spo.insert_absent(&added);
        if let Some(pos) = self.pos.get_mut() {
            pos.insert_absent(&by_predicate(added.iter().map(|key| key.0)));
        }
        triples(added)
    }

    /// Adds triples that are sorted, distinct and not yet in the index, and returns an index of just those.
    pub fn insert_absent(&mut self, absent: Vec<Triple>) -> Self {
        let by_subject = keys(absent);
        let by_predicate = by_predicate(by_subject.iter().map(|key| key.0));
        let mut pos = self.pos().clone();
        let grow = |tree: &mut Tree<3>, keys: &[Key<3>]| {
            let added = Tree::of_sorted(keys);
            if tree.len() == 0 {
                *tree = added.clone()
            } else {
                tree.insert_absent(keys)
            }
            added
        };
        let is_large = by_subject.len() > MIN_PARALLEL_TRIPLES;
        let (added_spo, added_pos) =
            parallel::both(is_large, || grow(&mut self.spo, &by_subject), || grow(&mut pos, &by_predicate));
        self.pos = pos.into();
        Self { spo: added_spo, pos: added_pos.into() }
    }

    /// Removes `batch`, and returns the triples that were there.
    pub fn remove(&mut self, batch: Vec<Triple>) -> Vec<Triple> {
        let removed = self.spo.remove(keys(batch));
        if let Some(pos) = self.pos.get_mut() {
            pos.remove(removed.iter().map(|key| rotated(key.0)).collect());
        }
        triples(removed)
    }

    /// Returns the triples of `batch` that this index lacks, sorted and without duplicates.
    pub fn absent(&self, batch: Vec<Triple>) -> Vec<Triple> {
        let mut batch = keys(batch);
        self.spo.retain_absent(&mut batch);
        triples(batch)
    }

    /// Does the work of [`Self::absent`] for two batches together, of which the first is a result of that method.
    pub fn absent_with(&self, mut absent: Vec<Triple>, batch: Vec<Triple>) -> Vec<Triple> {
        if batch.is_empty() {
            return absent;
        }
        absent.extend(self.absent(batch));
        let mut all = keys(absent);
        all.sort();
        all.dedup();
        triples(all)
    }

    pub fn diff(&self, newer: &Self) -> Difference {
        let (removed, added) = self.spo.diff(&newer.spo);
        Difference { removed: triples(removed), added: triples(added) }
    }

    /// Lists the triples that were removed or added, as they are needed.
    pub fn changed_in<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = Triple> {
        self.spo.changes(&newer.spo).map(|(_, key)| key.0.map(TermId))
    }

    /// Returns the triples with one of these predicates that were removed or added, in no particular order.
    pub fn changed_under(&self, newer: &Self, predicates: &[TermId]) -> Vec<Triple> {
        let with_predicates =
            |index| predicates.iter().map(move |predicate| Self::matching(index, [None, Some(*predicate), None]));
        // After a large change it is less work to look at all the triples with those predicates.
        let growth = self.len().abs_diff(newer.len());
        let is_large = growth > MIN_PARALLEL_TRIPLES
            && growth > with_predicates(self).map(|all| 8 * all.estimate()).sum::<usize>();
        if !is_large {
            return self.changed_in(newer).filter(|triple| predicates.contains(&triple[1])).collect();
        }
        let mut changed = Vec::new();
        for (old, new) in with_predicates(self).zip(with_predicates(newer)) {
            let old = FxHashSet::from_iter(old);
            changed.extend(old.iter().filter(|triple| !newer.contains(**triple)));
            changed.extend(new.filter(|triple| !old.contains(triple)));
        }
        changed
    }

    /// Returns the triples that were removed or added, unless they are more than `limit`.
    pub fn few_changed_in(&self, newer: &Self, limit: usize) -> Option<Vec<Triple>> {
        let may_be_few = self.len().abs_diff(newer.len()) <= limit;
        let changed = may_be_few.then(|| Vec::from_iter(self.changed_in(newer).take(limit + 1)));
        changed.filter(|changed| changed.len() <= limit)
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        self.changed_in(other).next().is_some()
    }

    fn pos(&self) -> &Tree<3> {
        self.pos.get_or_init(|| Tree::of_sorted(&by_predicate(self.spo.range(&[]))))
    }
}

impl Serialize for Index {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.spo, self.pos.get()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Index {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (spo, pos): (_, Option<Tree<3>>) = Deserialize::deserialize(deserializer)?;
        Ok(Self { spo, pos: pos.map_or_else(OnceLock::new, OnceLock::from) })
    }
}

impl From<Vec<Triple>> for Index {
    fn from(batch: Vec<Triple>) -> Self {
        let mut index = Self::default();
        index.insert(batch);
        index
    }
}

/// How [`Matches`] turns the keys of its range into matching triples.
enum Scan<'a> {
    /// The keys are in subject order, and all of them match.
    BySubject,
    /// The keys are in subject order, and only those with this object match.
    BySubjectKeeping(u32),
    /// The keys are in predicate order, and all of them match.
    ByPredicate,
    /// Only the object is given, so it is looked up under each predicate in turn.
    EachPredicate { pos: &'a Tree<3>, predicates: Box<dyn Iterator<Item = u32> + 'a>, object: u32 },
}

/// An iterator over the triples that match a pattern.
pub struct Matches<'a> {
    range: Range<'a, 3>,
    scan: Scan<'a>,
}

impl Matches<'_> {
    /// An upper bound on the number of matches. It is exact unless the object is given without the predicate.
    pub fn estimate(&self) -> usize {
        match &self.scan {
            Scan::EachPredicate { pos, .. } => pos.len(),
            _ => self.range.len(),
        }
    }
}

impl Iterator for Matches<'_> {
    type Item = Triple;

    fn next(&mut self) -> Option<Triple> {
        let unrotated = |[p, o, s]: [u32; 3]| [s, p, o];
        let found = match &mut self.scan {
            Scan::BySubject => self.range.next()?,
            Scan::BySubjectKeeping(object) => self.range.find(|key| key[2] == *object)?,
            Scan::ByPredicate => unrotated(self.range.next()?),
            Scan::EachPredicate { pos, predicates, object } => loop {
                match self.range.next() {
                    Some(key) => break unrotated(key),
                    None => self.range = pos.range(&[predicates.next()?, *object]),
                }
            },
        };
        Some(found.map(TermId))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::property_tests::{seeded, sequence};

    /// A change to the index, and the pattern that is looked up after it.
    #[derive(Clone, Debug)]
    struct Step {
        removed: Vec<Triple>,
        added: Vec<Triple>,
        pattern: Pattern,
    }

    fn triple() -> impl Strategy<Value = Triple> {
        prop::array::uniform3(0..12_u32).prop_map(|ids| ids.map(TermId))
    }

    fn step() -> impl Strategy<Value = Step> {
        let pattern = prop::array::uniform3(prop::option::of((0..12_u32).prop_map(TermId)));
        (sequence(triple(), 20), sequence(triple(), 20), pattern).prop_map(|(removed, added, pattern)| Step {
            removed,
            added,
            pattern,
        })
    }

    fn check_patterns(initial: Vec<Triple>, steps: Vec<Step>) {
        let mut index = Index::from(initial);
        for Step { removed, added, pattern } in steps {
            index.remove(removed);
            index.insert(added);
            let fits = |found: &Triple| (0..3).all(|at| pattern[at].is_none_or(|id| id == found[at]));
            let mut found: Vec<_> = index.matching(pattern).collect();
            found.sort();
            assert_eq!(found, index.iter().filter(fits).collect::<Vec<_>>());
            assert!(index.matching(pattern).estimate() >= found.len());
        }
    }

    #[test]
    fn every_pattern_agrees_with_a_scan() {
        proptest!(seeded(1), |(steps in sequence(step(), 80), initial in sequence(triple(), 900))| {
            check_patterns(initial, steps);
        });
    }
}
