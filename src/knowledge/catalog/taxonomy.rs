//! Queries on the class hierarchy: subclasses, disjointness, and the number of steps between classes.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdfs};
use crate::knowledge::store::Store;

/// A store's class hierarchy. It relies on the reasoner having made `rdfs:subClassOf` transitive.
#[derive(Clone, Copy)]
pub struct Taxonomy<'a>(pub &'a Store);

/// Whether the class is a named one other than `owl:Thing` and `owl:Nothing`.
fn is_proper(class: &TermId) -> bool {
    class.is_iri() && ![owl::THING, owl::NOTHING].contains(class)
}

impl<'a> Taxonomy<'a> {
    /// Whether `class` is `other` or below it.
    pub fn is_under(self, class: TermId, other: TermId) -> bool {
        class == other || self.0.facts.contains([class, rdfs::SUB_CLASS_OF, other])
    }

    /// Returns the class itself and its named superclasses.
    pub fn ancestors(self, class: TermId) -> impl Iterator<Item = TermId> + Clone + use<'a> {
        let above = self.0.facts.objects(class, rdfs::SUB_CLASS_OF);
        std::iter::once(class).chain(above.filter(move |other| *other != class && is_proper(other)))
    }

    /// Returns the class itself and its named subclasses.
    pub fn descendants(self, class: TermId) -> impl Iterator<Item = TermId> + use<'a> {
        let below = self.0.facts.subjects(rdfs::SUB_CLASS_OF, class);
        std::iter::once(class).chain(below.filter(move |other| *other != class && is_proper(other)))
    }

    /// Returns the named classes among `classes` that have no strict subclass among the others.
    pub fn most_specific(self, classes: impl Iterator<Item = TermId>) -> Vec<TermId> {
        let classes: Vec<_> = classes.filter(is_proper).collect();
        let is_above = |upper: TermId, lower: TermId| self.is_under(lower, upper) && !self.is_under(upper, lower);
        classes.iter().copied().filter(|class| !classes.iter().any(|other| is_above(*class, *other))).collect()
    }

    /// Returns the direct superclasses.
    pub fn parents(self, class: TermId) -> Vec<TermId> {
        self.most_specific(self.ancestors(class).filter(|other| !self.is_under(*other, class)))
    }

    /// Maps this class and each superclass to the fewest steps up to it. `owl:Thing` is one step above every root.
    pub fn heights(self, class: TermId) -> FxHashMap<TermId, u32> {
        let mut heights = FxHashMap::from_iter([(class, 0)]);
        let mut queue = std::collections::VecDeque::from([(class, 0)]);
        while let Some((class, height)) = queue.pop_front() {
            let parents = self.parents(class);
            if parents.is_empty() {
                heights.entry(owl::THING).or_insert(height + 1);
            }
            for parent in parents {
                heights.entry(parent).or_insert_with(|| {
                    queue.push_back((parent, height + 1));
                    height + 1
                });
            }
        }
        heights
    }

    /// Returns the classes whose members cannot be in `class`. These are the classes that are declared disjoint with
    /// `class` or an ancestor of it. Under a `gm:ExclusiveTaxonomy`, they also include each primitive class (one that
    /// no class expression defines) that shares no subclass with `class`.
    pub fn excluded_by(self, class: TermId) -> FxHashSet<TermId> {
        let facts = &self.0.facts;
        let declared = self.ancestors(class).flat_map(|above| {
            facts.objects(above, owl::DISJOINT_WITH).chain(facts.subjects(owl::DISJOINT_WITH, above))
        });
        let mut excluded: FxHashSet<_> = declared.filter(is_proper).collect();
        for own in self.most_specific(self.ancestors(class).filter(|above| self.is_primitive(*above))) {
            let roots = self.ancestors(own).filter(|root| *root != own && self.0.is_a(*root, gm::EXCLUSIVE_TAXONOMY));
            for root in roots {
                let declared = self
                    .descendants(own)
                    .filter(|below| self.0.sources.objects(*below, gm::DEFINITION).next().is_none());
                let related: FxHashSet<_> = declared.flat_map(|below| self.ancestors(below)).collect();
                excluded.extend(
                    self.descendants(root).filter(|other| !related.contains(other) && self.is_primitive(*other)),
                );
            }
        }
        excluded
    }

    /// Whether no individual can be a member of both classes.
    pub fn exclude_each_other(self, a: TermId, b: TermId) -> bool {
        let excluded = self.excluded_by(a);
        self.ancestors(b).any(|above| excluded.contains(&above))
    }

    /// Whether a user's definition, as a goal or in OWL, is in force for the class.
    pub fn is_defined(self, class: TermId) -> bool {
        self.0.facts.objects(class, gm::DEFINED_AS).len() > 0
    }

    /// Whether the class is primitive: its members are declared, and not defined by a goal or by an equivalent class
    /// expression.
    fn is_primitive(self, class: TermId) -> bool {
        let facts = &self.0.facts;
        facts.objects(class, gm::DEFINITION).len() == 0
            && facts.objects(class, owl::EQUIVALENT_CLASS).all(|same| {
                same.is_iri()
                    && [owl::INTERSECTION_OF, owl::UNION_OF].iter().all(|p| facts.objects(same, *p).len() == 0)
            })
    }
}
