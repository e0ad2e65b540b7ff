//! When nothing is exact: which clauses are to blame, and the least that would have to give.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::loosen::{YIELDING, one_fewer};
use super::search::Lookup;
use super::{Matcher, Verdict};
use crate::catalog::{Column, Condition, Goal, Population, Profile, Row, Shape, Table};
use crate::values::TermId;

/// A set of a goal's clauses, by position.
type Clauses = u64;

const MAX_RELAXATIONS: usize = 5;
/// Subsets of clauses that are tried for the smallest conflict, before one that is merely irreducible will do.
const MAX_SUBSETS: usize = 20_000;

pub struct Findings {
    /// For each clause, how many nodes meet it.
    pub meeting: Vec<usize>,
    /// The fewest clauses that no node meets together.
    pub conflict: Vec<usize>,
    /// The smallest first.
    pub relaxations: Vec<Relaxation>,
}

pub struct Relaxation {
    /// Each clause that changes, and what takes its place, if anything does.
    pub changes: Vec<(usize, Option<Condition>)>,
    /// The exact matches that the goal would then have.
    pub count: usize,
    /// The node that it was fitted to.
    pub nearest: TermId,
    distance: f64,
}

impl Relaxation {
    pub fn applied_to(&self, goal: &Goal) -> Goal {
        Goal { conditions: changed(&goal.conditions, &self.changes), ..goal.clone() }
    }
}

fn changed(conditions: &[Condition], changes: &[(usize, Option<Condition>)]) -> Vec<Condition> {
    let now = |(at, condition): (usize, &Condition)| {
        changes.iter().find(|change| change.0 == at).map_or(Some(condition.clone()), |change| change.1.clone())
    };
    conditions.iter().enumerate().filter_map(now).collect()
}

fn members(set: Clauses) -> impl Iterator<Item = usize> + Clone {
    (0..Clauses::BITS as usize).filter(move |at| set >> at & 1 == 1)
}

/// A goal's clauses with their columns, and the rows by the set of clauses that they miss.
struct Case<'a> {
    matcher: &'a Matcher<'a>,
    population: &'a Population,
    conditions: &'a [Condition],
    /// One for each clause. Those on devices share theirs.
    columns: Vec<&'a Column>,
    devices: Clauses,
    missing: BTreeMap<Clauses, Vec<Row>>,
}

impl Matcher<'_> {
    /// `None` if there is no node, or more clauses than can be told apart.
    pub fn diagnose(&self, goal: &Goal) -> Option<Findings> {
        let conditions = &goal.conditions[..];
        let on_devices = || conditions.iter().filter(|condition| condition.device_clauses() > 0);
        let shape = |it: &Condition| {
            if it.device_clauses() > 0 { Shape::for_conditions(on_devices()) } else { Shape::for_conditions([it]) }
        };
        if !(1..Clauses::BITS as usize).contains(&conditions.len()) {
            return None;
        }
        let Table { population, columns } = self.table(goal, &conditions.iter().map(shape).collect::<Vec<_>>());
        let rows = Some(self.rows(goal, &population)).filter(|rows| !rows.is_empty())?;
        let mut misses: Vec<Clauses> = vec![0; rows.len()];
        for (at, (condition, column)) in conditions.iter().zip(&columns).enumerate() {
            let bit = Lookup::new(column, 2 * rows.len(), |profile| {
                Clauses::from(!self.judge.one(condition, profile, None).is_exact()) << at
            });
            misses.iter_mut().zip(&rows).for_each(|(missed, row)| *missed |= bit.get(*row));
        }
        let mut missing = FxHashMap::<_, Vec<_>>::default();
        misses.into_iter().zip(rows).for_each(|(missed, row)| missing.entry(missed).or_default().push(row));
        let devices = (0..conditions.len()).filter(|at| conditions[*at].device_clauses() > 0).map(|at| 1 << at).sum();
        let case = Case {
            matcher: self,
            population: &population,
            conditions,
            columns: columns.iter().map(|it| &**it).collect(),
            devices,
            missing: missing.into_iter().collect(),
        };
        let meeting =
            |at| case.missing.iter().filter(|(missed, _)| *missed >> at & 1 == 0).map(|(_, rows)| rows.len()).sum();
        Some(Findings {
            meeting: (0..conditions.len()).map(meeting).collect(),
            conflict: members(case.conflict()).collect(),
            relaxations: case.relaxations(),
        })
    }
}

impl Case<'_> {
    fn all(&self) -> Clauses {
        (1 << self.conditions.len()) - 1
    }

    /// The rows that meet each of the clauses, taken one by one.
    fn meeting(&self, clauses: Clauses) -> impl Iterator<Item = Row> {
        self.missing.iter().filter(move |(missed, _)| *missed & clauses == 0).flat_map(|(_, rows)| rows.iter().copied())
    }

    fn can_be_met(&self, clauses: Clauses) -> bool {
        let rivals: Vec<_> = members(clauses & self.devices).collect();
        let [first, _, ..] = rivals[..] else { return self.meeting(clauses).next().is_some() };
        let column = self.columns[first];
        let mut tried = FxHashSet::default();
        let suffices =
            |profile| self.matcher.judge.all(rivals.iter().map(|at| &self.conditions[*at]), profile, None).is_exact();
        self.meeting(clauses).any(|row| tried.insert(column.codes()[row as usize]) && suffices(column.profile(row)))
    }

    fn conflict(&self) -> Clauses {
        let mut sets: Vec<Clauses> = vec![0];
        while !sets.is_empty() && sets.len() * self.conditions.len() <= MAX_SUBSETS {
            let larger = |set: &Clauses| {
                (Clauses::BITS - set.leading_zeros()..self.conditions.len() as u32)
                    .map(|at| set | 1 << at)
                    .collect::<Vec<_>>()
            };
            sets = sets.iter().flat_map(larger).collect();
            if let Some(set) = sets.iter().find(|set| !self.can_be_met(**set)) {
                return *set;
            }
        }
        members(self.all())
            .fold(self.all(), |set, at| if self.can_be_met(set & !(1 << at)) { set } else { set & !(1 << at) })
    }

    /// One for each least set of clauses that some node misses, fitted to the nearest such node.
    fn relaxations(&self) -> Vec<Relaxation> {
        let mut sets: Vec<_> = self.missing.keys().copied().collect();
        sets.sort_by_key(|set| set.count_ones());
        let mut least: Vec<Clauses> = Vec::new();
        for set in sets {
            if least.len() < 2 * MAX_RELAXATIONS
                && least.iter().all(|smaller| *smaller == 0 || smaller & set != *smaller)
            {
                least.push(set);
            }
        }
        let mut relaxations: Vec<_> = least.into_iter().filter_map(|set| self.relaxation(set)).collect();
        relaxations.sort_by(|a, b| {
            a.changes.len().cmp(&b.changes.len()).then(a.distance.total_cmp(&b.distance)).then(b.count.cmp(&a.count))
        });
        let mut seen = FxHashSet::default();
        relaxations.retain(|it| {
            seen.insert(changed(self.conditions, &it.changes).iter().map(ToString::to_string).collect::<Vec<_>>())
        });
        relaxations.truncate(MAX_RELAXATIONS);
        relaxations
    }

    fn relaxation(&self, missed: Clauses) -> Option<Relaxation> {
        let judge = &self.matcher.judge;
        let rows = &self.missing[&missed];
        // A fact that is unknown is further off than a bound that is missed by half.
        let gap = |verdict: Verdict| {
            if verdict.degree == super::Degree::Near { verdict.distance } else { verdict.distance.max(1.0) }
        };
        let gaps = members(missed).map(|at| {
            Lookup::new(self.columns[at], rows.len(), move |it| gap(judge.one(&self.conditions[at], it, YIELDING)))
        });
        let gaps: Vec<_> = gaps.collect();
        let distances = rows.iter().map(|row| (gaps.iter().map(|gap| gap.get(*row)).sum::<f64>(), *row));
        let (distance, nearest) = distances.min_by(|a, b| a.0.total_cmp(&b.0))?;

        let mut changes: BTreeMap<_, _> = members(missed)
            .map(|at| (at, judge.loosen(&self.conditions[at], self.columns[at].profile(nearest))))
            .collect();
        let rivals = |changes: &BTreeMap<usize, Option<Condition>>| {
            members(self.devices)
                .filter_map(|at| Some((at, changes.get(&at).cloned().unwrap_or(Some(self.conditions[at].clone()))?)))
                .collect::<Vec<_>>()
        };
        let suffice = |rivals: &[(usize, Condition)], profile: &Profile| {
            judge.all(rivals.iter().map(|it| &it.1), profile, None).is_exact()
        };
        while let [.., (at, last)] = &rivals(&changes)[..]
            && !suffice(&rivals(&changes), self.columns[*at].profile(nearest))
        {
            changes.insert(*at, one_fewer(last));
        }

        let rivals = rivals(&changes);
        let changed_set = changes.keys().map(|at| 1 << at).sum::<Clauses>();
        let rows: Vec<_> = self.meeting(self.all() & !changed_set).collect();
        let others = changes
            .iter()
            .filter(|(at, _)| self.devices >> **at & 1 == 0)
            .filter_map(|(at, condition)| Some((*at, condition.as_ref()?)));
        let mut tests: Vec<_> = others
            .map(|(at, it)| {
                Lookup::new(self.columns[at], rows.len(), move |profile| judge.one(it, profile, None).is_exact())
            })
            .collect();
        tests.extend(
            rivals
                .first()
                .map(|(at, _)| Lookup::new(self.columns[*at], rows.len(), |profile| suffice(&rivals, profile))),
        );
        let count = rows.iter().filter(|row| tests.iter().all(|test| test.get(**row))).count();
        drop(tests);
        Some(Relaxation {
            changes: changes.into_iter().collect(),
            count,
            nearest: self.population.id(nearest),
            distance,
        })
    }
}
