//! Closes a transitive property by walking its graph. A join of the closure with itself would find each pair once for
//! every node between its ends.

use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::parallel;
use crate::base::values::TermId;
use crate::knowledge::store::{Index, Triple};

/// How many nodes one thread walks from before it takes more.
const SOURCES_PER_TASK: usize = 512;

/// Why a property is transitive.
#[derive(Clone, Copy, PartialEq)]
pub struct Transitivity {
    /// The position of the rule in its set.
    pub rule: usize,
    /// A node at which paths may start and end, but through which none leads.
    pub barrier: Option<TermId>,
}

/// The links of one property, of which some are new.
pub struct Graph<'a> {
    property: TermId,
    barrier: Option<TermId>,
    /// The facts with the old links. Two old links in a row must be spanned by a third, which may be old or new.
    old: &'a Index,
    /// The targets of each node's new links.
    new: FxHashMap<TermId, Vec<TermId>>,
}

impl<'a> Graph<'a> {
    pub fn new(property: TermId, barrier: Option<TermId>, old: &'a Index, new: impl Iterator<Item = Triple>) -> Self {
        let mut graph = Self { property, barrier, old, new: FxHashMap::default() };
        for [from, _, to] in new {
            graph.new.entry(from).or_default().push(to);
        }
        graph
    }

    /// Returns the links that follow from the old and new ones and are neither, grouped by subject. Returns `None` once
    /// there are more than `limit`.
    pub fn missing_links(&self, limit: usize) -> Option<Vec<Triple>> {
        let passable = self.new.keys().filter(|node| self.is_passable(**node));
        let mut sources = FxHashSet::from_iter(passable.flat_map(|node| self.old.subjects(self.property, *node)));
        sources.extend(self.new.keys());
        let mut sources = Vec::from_iter(sources);
        sources.sort_unstable();

        let total = AtomicUsize::new(0);
        let shares = parallel::map(sources.chunks(SOURCES_PER_TASK).collect(), |sources| {
            let mut found = Vec::new();
            let mut reached = FxHashSet::default();
            for source in sources {
                let before = found.len();
                self.walk_from(*source, &mut reached, &mut found);
                let more = found.len() - before;
                if total.fetch_add(more, Ordering::Relaxed) + more > limit {
                    return None;
                }
            }
            Some(found)
        });
        Some(shares.into_iter().collect::<Option<Vec<_>>>()?.concat())
    }

    /// Appends the missing links from one node. `reached` is scratch space.
    fn walk_from(&self, source: TermId, reached: &mut FxHashSet<TermId>, found: &mut Vec<Triple>) {
        reached.clear();
        // All that an old link leads on to by old links is known already, so only new links are followed from its end.
        let mut after_old_link: Vec<_> = self.old.objects(source, self.property).collect();
        reached.extend(&after_old_link);
        let mut after_new_link: Vec<_> = self.new_targets(source).filter(|node| reached.insert(*node)).collect();
        loop {
            let has_old_links_to_follow = !after_new_link.is_empty();
            let Some(node) = after_new_link.pop().or_else(|| after_old_link.pop()) else { return };
            if !self.is_passable(node) {
                continue;
            }
            if has_old_links_to_follow {
                for target in self.old.objects(node, self.property).filter(|target| reached.insert(*target)) {
                    found.push([source, self.property, target]);
                    after_old_link.push(target);
                }
            }
            for target in self.new_targets(node).filter(|target| reached.insert(*target)) {
                found.push([source, self.property, target]);
                after_new_link.push(target);
            }
        }
    }

    fn new_targets(&self, node: TermId) -> impl Iterator<Item = TermId> {
        self.new.get(&node).into_iter().flatten().copied()
    }

    fn is_passable(&self, node: TermId) -> bool {
        Some(node) != self.barrier && !node.is_literal()
    }
}
