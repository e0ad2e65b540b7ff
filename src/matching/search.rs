//! Counts the matches of each degree, and ranks the best few.

use std::cmp::Ordering;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::judge::{Judge, compare_value};
use super::sieve::{Sieve, highest};
use super::verdict::Verdict;
use crate::api::Degree;
use crate::base::values::TermId;
use crate::knowledge::catalog::{
    Catalog, Column, Condition, Formula, Goal, Path, Population, Profile, Row, Scalar, Shape, Table,
};

/// Runs goals against all the nodes or activities of one snapshot.
pub struct Matcher<'a> {
    pub judge: Judge<'a>,
    catalog: &'a Catalog,
    /// If this is set, only these individuals are considered.
    scope: Option<&'a [TermId]>,
}

/// The result of [`Matcher::rank`].
pub struct Ranking {
    pub population: Arc<Population>,
    /// How many rows match in each degree, from exact to near.
    pub counts: [usize; 4],
    /// The best matches, with the best first.
    pub candidates: Vec<Candidate>,
    /// The rows that have a value of the wrong kind under a property that the goal reads, each with that property.
    pub unreadable: Vec<(Row, TermId)>,
}

#[derive(Clone)]
pub struct Candidate {
    pub row: Row,
    pub verdict: Verdict,
    /// How many `prefer` clauses the candidate meets.
    pub preferred: usize,
    /// The candidate's value for each rank key, or NaN where the value is unknown.
    pub ranks: SmallVec<[f64; 2]>,
}

/// Gives the result of a function on each row's profile. If the column has at most half as many profiles as there are
/// rows to look up, the function is computed in advance for every profile.
pub(super) struct Lookup<'a, T> {
    column: &'a Column,
    table: Option<Vec<T>>,
    compute: Box<dyn Fn(&Profile) -> T + 'a>,
    /// A shortcut for `compute` on a profile that is a single number, which avoids fetching the profile.
    of_number: Option<Box<dyn Fn(f64) -> T + 'a>>,
}

impl<'a, T: Copy> Lookup<'a, T> {
    pub fn new(column: &'a Column, rows: usize, compute: impl Fn(&Profile) -> T + 'a) -> Self {
        let table = (column.profiles().len() <= rows / 2).then(|| column.profiles().iter().map(&compute).collect());
        Self { column, table, compute: Box::new(compute), of_number: None }
    }

    fn with_numbers(self, of_number: impl Fn(f64) -> T + 'a) -> Self {
        Self { of_number: Some(Box::new(of_number)), ..self }
    }

    #[inline]
    pub fn get(&self, row: Row) -> T {
        match &self.table {
            Some(table) => table[self.column.codes()[row as usize] as usize],
            None if let Some((of_number, number)) = self.of_number.as_ref().zip(self.column.number(row)) => {
                of_number(number)
            }
            None => (self.compute)(self.column.profile(row)),
        }
    }
}

/// Splits the clauses into groups that can be judged independently. Those that compete for devices form one group, and
/// every other clause is a group of its own.
fn groups(conditions: &[Condition]) -> Vec<Vec<&Condition>> {
    let (devices, others): (Vec<_>, Vec<_>) = conditions.iter().partition(|condition| condition.device_clauses() > 0);
    others.into_iter().map(|condition| vec![condition]).chain([devices]).filter(|group| !group.is_empty()).collect()
}

impl<'a> Matcher<'a> {
    pub fn new(judge: Judge<'a>, catalog: &'a Catalog) -> Self {
        Self { judge, catalog, scope: None }
    }

    pub fn confined_to(self, scope: Option<&'a [TermId]>) -> Self {
        Self { scope, ..self }
    }

    /// Counts the nodes or activities that are in scope.
    pub fn known(&self, goal: &Goal) -> usize {
        let population = self.table(goal, &[]).population;
        self.scope.map_or(population.rows().len(), |_| self.row_set(&Goal::default(), &population).count_ones(..))
    }

    /// Returns the rows that are in scope, in ascending order. For a goal in SPARQL, only the rows that its query found
    /// are returned.
    pub fn rows(&self, goal: &Goal, population: &Population) -> Vec<Row> {
        self.row_set(goal, population).into_ones().map(|row| row as Row).collect()
    }

    fn row_set(&self, goal: &Goal, population: &Population) -> FixedBitSet {
        let mut rows = population.row_set().clone();
        for allowed in self.scope.into_iter().chain(goal.query.as_ref().map(|(_, found)| &found[..])) {
            rows.intersect_with(&allowed.iter().filter_map(|id| Some(population.row_of(*id)? as usize)).collect());
        }
        rows
    }

    pub fn table(&self, goal: &Goal, shapes: &[Shape]) -> Table {
        self.catalog.table(self.judge.store, goal.subject, shapes)
    }

    /// Counts the matches of each degree, and keeps the best `limit` that are no worse than `worst`.
    pub fn rank(&self, goal: &Goal, keys: &[Formula], worst: Degree, limit: usize) -> Ranking {
        let groups = groups(&goal.conditions);
        // Each path in the rank keys gets a column, and is replaced by its index in `paths`.
        let mut paths = Vec::new();
        let mut index_of = |path| {
            paths.push(path);
            paths.len() - 1
        };
        let keys: Vec<Formula<usize>> = keys.iter().map(|key| key.map(&mut index_of)).collect();
        let shapes = groups.iter().map(|group| Shape::for_conditions(group.iter().copied()));
        let shapes = shapes.chain(goal.preferences.iter().map(|it| Shape::for_conditions([it])));
        let Table { population, columns } =
            self.table(goal, &shapes.chain(paths.iter().map(|path| path.shape())).collect::<Vec<_>>());
        let (required, rest) = columns.split_at(groups.len());
        let (preferred, ranked) = rest.split_at(goal.preferences.len());

        let mut groups: Vec<_> = groups.iter().zip(required).collect();
        groups.sort_by_key(|(_, column)| column.profiles().len());
        let mut sieve = Sieve::new(self.row_set(goal, &population));
        groups.iter().for_each(|(group, column)| sieve.apply(&self.judge, group, column));
        // Only the best degrees that together fill the limit are ranked. `needed` is the worst of them.
        let counts = sieve.counts();
        let needed = (0..worst as usize).find(|degree| counts[..=*degree].iter().sum::<usize>() >= limit);
        let needed = needed.unwrap_or(worst as usize);
        let rows = sieve.into_rows(needed);
        // If the exact matches alone overfill the limit and nothing is preferred, only rank and name decide. An index
        // can then often narrow the rows down to a few.
        let only_rank_decides = needed == 0 && goal.preferences.is_empty() && limit < counts[0];
        let rows: Vec<_> = match &keys[..] {
            [] if only_rank_decides => population.first_of(&rows, limit).collect(),
            [Formula::Value(0), further @ ..] if only_rank_decides && paths[0].is_own_number() => {
                highest(&rows, &ranked[0], limit, further.is_empty().then_some(&population))
            }
            _ => rows.into_ones().take(if limit > 0 { usize::MAX } else { 0 }).collect(),
        };
        // Verdicts are looked up only if some of the rows may not be exact.
        let graded: Vec<_> = if needed > 0 {
            groups.iter().map(|(group, column)| self.verdicts(group, column, rows.len())).collect()
        } else {
            Vec::new()
        };
        let preferences = goal.preferences.iter().zip(preferred);
        let preferences =
            preferences.map(|(it, column)| Lookup::new(column, rows.len(), |p| self.judge.one(it, p, None).is_exact()));
        let preferences: Vec<_> = preferences.collect();
        let values = paths.iter().zip(ranked).map(|(path, column)| {
            Lookup::new(column, rows.len(), |profile| path.value(profile)).with_numbers(|number| path.of_number(number))
        });
        let values: Vec<_> = values.collect();
        let overall = |(path, lookup): (&&Path, &Lookup<'_, f64>)| {
            path.overall
                .then(|| path.over(self.rows(&Goal::default(), &population).into_iter().map(|row| lookup.get(row))))
        };
        let constants: Vec<_> = paths.iter().zip(&values).map(overall).collect();

        let mut best = TopK { kept: Vec::new(), limit, is_full: false, population: &population };
        for row in rows.into_iter().map(|row| row as Row) {
            let verdict = graded.iter().fold(Verdict::EXACT, |verdict, lookup| verdict.and(lookup.get(row)));
            if best.may_take(verdict) {
                let preferred = preferences.iter().filter(|lookup| lookup.get(row)).count();
                let ranks = keys
                    .iter()
                    .map(|key| key.evaluate(&|at| constants[*at].unwrap_or_else(|| values[*at].get(row))))
                    .collect();
                best.offer(Candidate { row, verdict, preferred, ranks });
            }
        }
        let doubtful = required.iter().filter(|column| column.has_unreadable());
        let unreadable = doubtful.flat_map(|column| {
            let rows = self.rows(&Goal::default(), &population).into_iter();
            rows.filter_map(|row| Some((row, column.profile(row).unreadable()?)))
        });
        Ranking { counts, candidates: best.finish(), unreadable: unreadable.collect(), population: population.clone() }
    }

    /// Makes a lookup of each row's verdict on a group of clauses. `rows` is how many rows will be looked up.
    fn verdicts<'s>(&'s self, group: &'s [&Condition], column: &'s Column, rows: usize) -> Lookup<'s, Verdict> {
        let lookup = Lookup::new(column, rows, |profile| self.judge.all(group.iter().copied(), profile, None));
        let [Condition::Compare(comparison)] = group else { return lookup };
        lookup.with_numbers(|number| {
            compare_value(comparison, &Scalar::Number(number), None).unwrap_or(Verdict::POSSIBLE)
        })
    }
}

/// Keeps the best `limit` candidates. Each time twice that many have gathered, the worse half is dropped.
struct TopK<'a> {
    kept: Vec<Candidate>,
    limit: usize,
    /// Whether candidates have been dropped yet. From then on, a new one must beat the one at `limit - 1`.
    is_full: bool,
    population: &'a Population,
}

impl TopK<'_> {
    /// Whether a candidate with this verdict could be kept. The caller need not compute ranks for one that could not.
    fn may_take(&self, verdict: Verdict) -> bool {
        self.limit > 0 && (!self.is_full || verdict.compare(&self.kept[self.limit - 1].verdict).is_le())
    }

    fn offer(&mut self, candidate: Candidate) {
        if !self.is_full || order(self.population, &candidate, &self.kept[self.limit - 1]).is_lt() {
            self.kept.push(candidate);
        }
        if self.kept.len() >= self.limit.saturating_mul(2) {
            self.kept.select_nth_unstable_by(self.limit - 1, |a, b| order(self.population, a, b));
            self.kept.truncate(self.limit);
            self.is_full = true;
        }
    }

    fn finish(mut self) -> Vec<Candidate> {
        self.kept.sort_by(|a, b| order(self.population, a, b));
        self.kept.truncate(self.limit);
        self.kept
    }
}

/// Orders candidates, best first: by degree, distance, preferences met, rank (highest first, unknown last), and name.
fn order(population: &Population, a: &Candidate, b: &Candidate) -> Ordering {
    let by_rank = |(a, b): (&f64, &f64)| b.partial_cmp(a).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()));
    (a.verdict.compare(&b.verdict).then(b.preferred.cmp(&a.preferred)))
        .then_with(|| a.ranks.iter().zip(&b.ranks).map(by_rank).find(|order| order.is_ne()).unwrap_or(Ordering::Equal))
        .then_with(|| population.compare(a.row, b.row))
}
