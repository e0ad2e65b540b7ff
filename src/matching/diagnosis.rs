//! Explains a goal that has no exact match: which clauses conflict, and the smallest changes that would give it one.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::loosen::{ALL_FLEXIBLE, one_fewer};
use super::search::{Lookup, Matcher};
use super::verdict::Verdict;
use crate::base::values::{TermId, is_up};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Column, Condition, Goal, Population, Profile, Row, Shape, Table};

/// A set of a goal's clauses, as a bit mask of their positions.
type Clauses = u64;

const MAX_RELAXATIONS: usize = 5;
/// The most subsets of one size that are tried in the search for the smallest set of conflicting clauses. Past this
/// limit, the search settles for a conflicting set from which no single clause can be dropped.
const MAX_SUBSETS: usize = 20_000;

/// The diagnosis of a goal.
pub struct Findings {
    /// For each clause, how many nodes meet it.
    pub meeting: Vec<usize>,
    /// The positions of the fewest clauses that no node meets together.
    pub conflict: Vec<usize>,
    /// Ways to relax the goal, with the smallest change first.
    pub relaxations: Vec<Relaxation>,
}

/// A change to a goal that gives it exact matches.
pub struct Relaxation {
    /// The position of each clause that changes, with its replacement, or `None` if it is dropped.
    pub changes: Vec<(usize, Option<Condition>)>,
    /// How many exact matches the goal would then have.
    pub count: usize,
    /// The node that came closest to meeting the goal. The changes are just enough for this node to match.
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

/// The working state of one diagnosis.
struct Diagnosis<'a> {
    matcher: &'a Matcher<'a>,
    population: &'a Population,
    conditions: &'a [Condition],
    /// One column for each clause. The device clauses share a column, so that they can be judged together.
    columns: Vec<&'a Column>,
    /// The clauses that ask for devices.
    devices: Clauses,
    /// The rows, grouped by the set of clauses that they do not meet exactly.
    missing: BTreeMap<Clauses, Vec<Row>>,
    /// The rows that no relaxation is to lead to, because they cannot be booked.
    passed_over: FxHashSet<Row>,
}

impl Matcher<'_> {
    /// Diagnoses a goal. Returns `None` if there are no nodes, no clauses, or too many clauses for the bit mask.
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
        let rows = self.rows(goal, &population);
        if rows.is_empty() {
            return None;
        }
        let passed_over = self.out_of_service(conditions, &population, &rows);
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
        let diagnosis = Diagnosis {
            matcher: self,
            population: &population,
            conditions,
            columns: columns.iter().map(|it| &**it).collect(),
            devices,
            missing: missing.into_iter().collect(),
            passed_over,
        };
        let meeting = |at| {
            diagnosis.missing.iter().filter(|(missed, _)| *missed >> at & 1 == 0).map(|(_, rows)| rows.len()).sum()
        };
        Some(Findings {
            meeting: (0..conditions.len()).map(meeting).collect(),
            conflict: members(diagnosis.conflict()).collect(),
            relaxations: diagnosis.relaxations(),
        })
    }

    /// The rows that are out of service. None counts as such if all are, or if the goal itself asks about states.
    fn out_of_service(&self, conditions: &[Condition], population: &Population, rows: &[Row]) -> FxHashSet<Row> {
        let store = self.judge.store;
        let stated = store.facts.matching([None, Some(gm::STATE), None]).filter(|it| !is_up(store.plain_text(it[2])));
        let down: FxHashSet<_> = stated.filter_map(|[node, ..]| population.row_of(node)).collect();
        let is_about_state = |it: &Condition| matches!(it, Condition::Compare(it) if it.is_about_state());
        let counts = rows.iter().any(|row| !down.contains(row)) && !conditions.iter().any(is_about_state);
        if counts { down } else { FxHashSet::default() }
    }
}

impl Diagnosis<'_> {
    fn all(&self) -> Clauses {
        (1 << self.conditions.len()) - 1
    }

    /// Returns the rows that meet each of the clauses separately, ignoring competition for devices.
    fn meeting(&self, clauses: Clauses) -> impl Iterator<Item = Row> {
        self.missing.iter().filter(move |(missed, _)| *missed & clauses == 0).flat_map(|(_, rows)| rows.iter().copied())
    }

    /// Whether some node meets the clauses together, with distinct devices for the device clauses.
    fn can_be_met(&self, clauses: Clauses) -> bool {
        let competing: Vec<_> = members(clauses & self.devices).collect();
        let [first, _, ..] = competing[..] else { return self.meeting(clauses).next().is_some() };
        let column = self.columns[first];
        let mut tried = FxHashSet::default();
        let suffices = |profile| {
            self.matcher.judge.all(competing.iter().map(|at| &self.conditions[*at]), profile, None).is_exact()
        };
        self.meeting(clauses).any(|row| tried.insert(column.codes()[row as usize]) && suffices(column.profile(row)))
    }

    /// Finds a smallest set of clauses that no node meets together, by trying the subsets in order of size.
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
        // The search ended without a result. Drop each clause in turn, if the rest still conflict without it.
        let mut conflict = self.all();
        for at in members(self.all()) {
            let rest = conflict & !(1 << at);
            if !self.can_be_met(rest) {
                conflict = rest;
            }
        }
        conflict
    }

    /// Returns the best few relaxations. Each comes from a minimal set of clauses that some node misses.
    fn relaxations(&self) -> Vec<Relaxation> {
        let with_bookable =
            self.missing.iter().filter(|(_, rows)| rows.iter().any(|it| !self.passed_over.contains(it)));
        let mut sets: Vec<_> = with_bookable.map(|(missed, _)| *missed).collect();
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

    /// Among the nodes that miss exactly the clauses in `missed`, finds the closest to the goal, and loosens the goal
    /// just enough for that node to match.
    fn relaxation(&self, missed: Clauses) -> Option<Relaxation> {
        let judge = &self.matcher.judge;
        let rows = &self.missing[&missed];
        // An unknown fact counts as a distance of 1, so it is further off than a bound that is missed by half.
        let gap = |verdict: Verdict| {
            if verdict.degree == crate::api::Degree::Near { verdict.distance } else { verdict.distance.max(1.0) }
        };
        let gaps = members(missed).map(|at| {
            Lookup::new(self.columns[at], rows.len(), move |it| gap(judge.one(&self.conditions[at], it, ALL_FLEXIBLE)))
        });
        let gaps: Vec<_> = gaps.collect();
        let bookable = rows.iter().filter(|row| !self.passed_over.contains(row));
        let distances = bookable.map(|row| (gaps.iter().map(|gap| gap.get(*row)).sum::<f64>(), *row));
        let (distance, nearest) = distances.min_by(|a, b| a.0.total_cmp(&b.0))?;

        let mut changes: BTreeMap<_, _> = members(missed)
            .map(|at| (at, judge.loosen(&self.conditions[at], self.columns[at].profile(nearest))))
            .collect();
        let competing = |changes: &BTreeMap<usize, Option<Condition>>| {
            members(self.devices)
                .filter_map(|at| Some((at, changes.get(&at).cloned().unwrap_or(Some(self.conditions[at].clone()))?)))
                .collect::<Vec<_>>()
        };
        let suffice = |competing: &[(usize, Condition)], profile: &Profile| {
            judge.all(competing.iter().map(|it| &it.1), profile, None).is_exact()
        };
        // The device clauses may each hold alone, but need more devices together than the node has. Lower the count of
        // the last such clause until they hold together.
        while let [.., (at, last)] = &competing(&changes)[..]
            && !suffice(&competing(&changes), self.columns[*at].profile(nearest))
        {
            changes.insert(*at, one_fewer(last));
        }

        // Count the nodes that meet the relaxed goal.
        let competing = competing(&changes);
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
        if let Some((at, _)) = competing.first() {
            tests.push(Lookup::new(self.columns[*at], rows.len(), |profile| suffice(&competing, profile)));
        }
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
