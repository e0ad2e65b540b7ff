//! Where an individual's classes stand to one that a goal asks for.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Degree, Verdict};
use crate::catalog::{Flex, Taxonomy};
use crate::values::TermId;

/// Remembers what it works out about each class, for the length of one search.
pub struct Classes<'a> {
    taxonomy: Taxonomy<'a>,
    excluded: Memo<FxHashSet<TermId>>,
    heights: Memo<FxHashMap<TermId, u32>>,
}

type Memo<T> = RefCell<FxHashMap<TermId, Rc<T>>>;

fn recall<T>(memo: &Memo<T>, class: TermId, compute: impl FnOnce() -> T) -> Rc<T> {
    memo.borrow_mut().entry(class).or_insert_with(|| Rc::new(compute())).clone()
}

impl<'a> Classes<'a> {
    pub fn new(taxonomy: Taxonomy<'a>) -> Self {
        Self { taxonomy, excluded: Memo::default(), heights: Memo::default() }
    }

    /// `held` is all the individual's classes, in order of id.
    pub fn verdict(&self, wanted: TermId, held: &[TermId], flex: Option<Flex>) -> Verdict {
        if held.binary_search(&wanted).is_ok() {
            return Verdict::EXACT;
        }
        let distance = || 2_f64.powi(self.steps(wanted, held).min(100) as i32);
        let excluded = recall(&self.excluded, wanted, || self.taxonomy.excluded_by(wanted));
        if held.iter().any(|class| excluded.contains(class)) {
            return Verdict::missed(flex, distance);
        }
        let kin = self.kin(wanted, held);
        if kin.is_empty() || kin.iter().any(|class| !self.taxonomy.is_under(wanted, *class)) {
            return Verdict::POSSIBLE;
        }
        Verdict { degree: Degree::General, distance: distance() / f64::from(flex.map_or(1, |flex| flex.level.max(1))) }
    }

    /// The most specific of `held` that have a named ancestor in common with `wanted`.
    pub fn kin(&self, wanted: TermId, held: &[TermId]) -> Vec<TermId> {
        let shared: Vec<_> = self.taxonomy.ancestors(wanted).filter(|above| held.contains(above)).collect();
        let is_kin = |class: &TermId| shared.iter().any(|above| self.taxonomy.is_under(*class, *above));
        self.taxonomy.most_specific(held.iter().copied().filter(is_kin))
    }

    /// The shortest path to `wanted` through a common ancestor, from the most specific of `held`.
    fn steps(&self, wanted: TermId, held: &[TermId]) -> u32 {
        let heights = |class| recall(&self.heights, class, || self.taxonomy.heights(class));
        let mut starts = self.kin(wanted, held);
        if starts.is_empty() {
            starts = self.taxonomy.most_specific(held.iter().copied());
        }
        let down = heights(wanted);
        let path = |start| heights(start).iter().filter_map(|(above, up)| Some(up + down.get(above)?)).min();
        starts.into_iter().filter_map(path).min().unwrap_or(1)
    }
}
