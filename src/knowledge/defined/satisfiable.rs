//! Decides whether any individual could meet some criteria, by trying to describe one.
//!
//! The search picks a branch of each alternative. What is left is a set of plain demands, whose classes, values and
//! parts can each be checked alone.

use rustc_hash::{FxHashMap, FxHashSet};

use super::counting::{Limit, can_be_counted};
use super::criterion::{Count, Criterion};
use super::values::{can_have_measures, can_have_values};
use crate::base::values::TermId;
use crate::base::vocab::rdfs;
use crate::knowledge::catalog::Schema;

/// The most steps for one question. Past them the criteria count as satisfiable, so nothing false is concluded.
const MAX_STEPS: u64 = 200_000;

/// A criterion, with whether it must hold or must fail.
type Demand<'c> = (&'c Criterion, bool);

pub struct Solver<'a, 's> {
    schema: &'a Schema<'s>,
    excluded: FxHashMap<TermId, FxHashSet<TermId>>,
    steps_left: u64,
}

impl<'a, 's> Solver<'a, 's> {
    pub fn new(schema: &'a Schema<'s>) -> Self {
        Self { schema, excluded: FxHashMap::default(), steps_left: 0 }
    }

    pub fn is_satisfiable(&mut self, criterion: &Criterion) -> bool {
        self.steps_left = MAX_STEPS;
        self.search(vec![(criterion, true)], Vec::new(), Vec::new())
    }

    pub fn implies(&mut self, given: &Criterion, wanted: &Criterion) -> bool {
        self.steps_left = MAX_STEPS;
        !self.search(vec![(given, true), (wanted, false)], Vec::new(), Vec::new())
    }

    /// Whether an individual can meet the `new` demands, the plain ones in `atoms`, and one branch of each of `choices`.
    fn search<'c>(
        &mut self,
        mut new: Vec<Demand<'c>>,
        mut atoms: Vec<Demand<'c>>,
        mut choices: Vec<(&'c [Criterion], bool)>,
    ) -> bool {
        let Some(steps_left) = self.steps_left.checked_sub(1) else { return true };
        self.steps_left = steps_left;
        while let Some((criterion, holds)) = new.pop() {
            match (criterion, holds) {
                (Criterion::Not(inner), _) => new.push((inner, !holds)),
                (Criterion::All(inner), true) | (Criterion::Any(inner), false) => {
                    new.extend(inner.iter().map(|it| (it, holds)))
                }
                (Criterion::All(inner) | Criterion::Any(inner), _) if inner.len() == 1 => new.push((&inner[0], holds)),
                (Criterion::All(inner) | Criterion::Any(inner), _) => choices.push((inner, holds)),
                _ => atoms.push((criterion, holds)),
            }
        }
        if !self.can_have_classes(&atoms) || !can_have_values(self.schema, &atoms) || !can_have_measures(&atoms) {
            return false;
        }
        let Some(shortest) = (0..choices.len()).min_by_key(|at| choices[*at].0.len()) else {
            return self.can_have_parts(&atoms);
        };
        let (branches, holds) = choices.swap_remove(shortest);
        branches.iter().any(|branch| self.search(vec![(branch, holds)], atoms.clone(), choices.clone()))
    }

    fn can_have_classes(&mut self, atoms: &[Demand<'_>]) -> bool {
        let taxonomy = self.schema.taxonomy();
        let classes = |wanted: bool| {
            atoms.iter().filter_map(move |atom| match atom {
                (Criterion::Class(class), holds) if *holds == wanted => Some(*class),
                _ => None,
            })
        };
        let held: FxHashSet<_> = classes(true).flat_map(|class| taxonomy.ancestors(class)).collect();
        let is_excluded = |class: TermId| {
            !self.excluded.entry(class).or_insert_with(|| taxonomy.excluded_by(class)).is_disjoint(&held)
        };
        !classes(false).any(|class| held.contains(&class)) && !classes(true).any(is_excluded)
    }

    /// Whether the demands on numbers of parts can be met. A part under a role is also one under each role above it.
    fn can_have_parts(&mut self, atoms: &[Demand<'_>]) -> bool {
        let counts =
            atoms.iter().filter_map(
                |(atom, holds)| if let Criterion::AtLeast(count) = atom { Some((count, *holds)) } else { None },
            );
        let mut counts: Vec<_> = counts.collect();
        while let Some(first) = counts.pop() {
            let mut group = vec![first];
            while let Some(at) =
                counts.iter().position(|(other, _)| group.iter().any(|(own, _)| self.are_related(own.role, other.role)))
            {
                group.push(counts.swap_remove(at));
            }
            if !self.can_have_group(&group) {
                return false;
            }
        }
        true
    }

    fn is_under(&self, role: TermId, other: TermId) -> bool {
        role == other || self.schema.store.facts.contains([role, rdfs::SUB_PROPERTY_OF, other])
    }

    fn are_related(&self, role: TermId, other: TermId) -> bool {
        self.is_under(role, other) || self.is_under(other, role)
    }

    /// Whether the demands on a group of related roles can be met.
    fn can_have_group(&mut self, group: &[(&Count, bool)]) -> bool {
        let mut roles: Vec<_> = group.iter().map(|(count, _)| count.role).collect();
        roles.sort_unstable();
        roles.dedup();
        if group.len() > u64::BITS as usize || roles.len() > 6 {
            return true;
        }
        let mut kinds = Vec::new();
        for subset in 1..1_u32 << roles.len() {
            let links: Vec<_> = (0..roles.len()).filter(|at| subset >> at & 1 == 1).map(|at| roles[at]).collect();
            let ranges = links.iter().flat_map(|role| self.schema.ranges(*role));
            let in_range = Criterion::All(ranges.map(Criterion::Class).collect());
            let is_linked = |at: &usize| links.iter().any(|link| self.is_under(*link, group[*at].0.role));
            let open: Vec<_> = (0..group.len()).filter(is_linked).collect();
            self.list_kinds(group, &open, vec![(&in_range, true)], 0, &mut kinds);
        }
        let limits: Vec<_> = group
            .iter()
            .map(|(count, holds)| if *holds { Limit::AtLeast(count.count) } else { Limit::AtMost(count.count - 1) })
            .collect();
        can_be_counted(&limits, kinds, &mut self.steps_left)
    }

    /// Lists each kind of part that can exist, as the set of the group's demands that count it. The part meets `so_far`,
    /// which puts it in the set `counted_by`, and the demands at the positions in `open` are still undecided.
    fn list_kinds<'c>(
        &mut self,
        group: &[(&'c Count, bool)],
        open: &[usize],
        so_far: Vec<Demand<'c>>,
        counted_by: u64,
        kinds: &mut Vec<u64>,
    ) {
        if self.steps_left == 0 || !self.search(so_far.clone(), Vec::new(), Vec::new()) {
            return;
        }
        let Some((next, rest)) = open.split_first() else { return kinds.push(counted_by) };
        let (count, is_wanted) = group[*next];
        // Nothing is demanded of a part that is left out of a least number, or is charged to a greatest one.
        let helping = [&so_far[..], &[(&*count.each, is_wanted)]].concat();
        let bit = |is_counted: bool| u64::from(is_counted) << next;
        self.list_kinds(group, rest, helping, counted_by | bit(is_wanted), kinds);
        self.list_kinds(group, rest, so_far, counted_by | bit(!is_wanted), kinds);
    }
}
