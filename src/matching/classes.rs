//! Judges an individual's classes against a class that a goal asks for.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::memo::Memo;
use super::verdict::Verdict;
use crate::api::Degree;
use crate::base::values::TermId;
use crate::knowledge::catalog::{Flex, Taxonomy};

/// Judges class clauses, and caches each class's superclasses for the length of one search.
pub struct Classes<'a> {
    taxonomy: Taxonomy<'a>,
    memo: Arc<Memo>,
    heights: RefCell<FxHashMap<TermId, Rc<FxHashMap<TermId, u32>>>>,
}

impl<'a> Classes<'a> {
    pub fn new(taxonomy: Taxonomy<'a>, memo: Arc<Memo>) -> Self {
        Self { taxonomy, memo, heights: RefCell::default() }
    }

    /// Judges whether an individual is a member of the class `wanted`. `held` must be all its classes, sorted by id.
    pub fn verdict(&self, wanted: TermId, held: &[TermId], flex: Option<Flex>) -> Verdict {
        if held.binary_search(&wanted).is_ok() {
            return Verdict::EXACT;
        }
        let distance = || 2_f64.powi(self.steps(wanted, held).min(100) as i32);
        let excluded = self.memo.excluded_by(self.taxonomy, wanted);
        if held.iter().any(|class| excluded.contains(class)) {
            return Verdict::missed(flex, distance);
        }
        // The degree is `General` only if every class of the individual that is related to `wanted` is a superclass of
        // `wanted`.
        let related = self.related(wanted, held);
        if related.is_empty() || related.iter().any(|class| !self.taxonomy.is_under(wanted, *class)) {
            return Verdict::POSSIBLE;
        }
        Verdict { degree: Degree::General, distance: distance() / f64::from(flex.map_or(1, |flex| flex.level.max(1))) }
    }

    /// Returns the most specific of `held` that have a named ancestor in common with `wanted`.
    pub fn related(&self, wanted: TermId, held: &[TermId]) -> Vec<TermId> {
        let shared: Vec<_> = self.taxonomy.ancestors(wanted).filter(|above| held.contains(above)).collect();
        let is_kin = |class: &TermId| shared.iter().any(|above| self.taxonomy.is_under(*class, *above));
        self.taxonomy.most_specific(self.declared(held).filter(is_kin))
    }

    /// Leaves out the defined classes. They say nothing that the other facts do not, so they must not change a degree.
    fn declared(&self, held: &[TermId]) -> impl Iterator<Item = TermId> {
        held.iter().copied().filter(|class| !self.taxonomy.is_defined(*class))
    }

    /// Returns the length of the shortest path from the most specific of `held`, through a common ancestor, to
    /// `wanted`.
    fn steps(&self, wanted: TermId, held: &[TermId]) -> u32 {
        let heights = |class| {
            self.heights.borrow_mut().entry(class).or_insert_with(|| self.taxonomy.heights(class).into()).clone()
        };
        let mut starts = self.related(wanted, held);
        if starts.is_empty() {
            starts = self.taxonomy.most_specific(self.declared(held));
        }
        let down = heights(wanted);
        let path = |start| heights(start).iter().filter_map(|(above, up)| Some(up + down.get(above)?)).min();
        starts.into_iter().filter_map(path).min().unwrap_or(1)
    }
}
