//! Finds every node's degree, as bitmaps of rows. A clause is judged once for each distinct profile, or only three
//! times for a column of numbers or texts: below, at and above the bound.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::judge::Judge;
use crate::api::Degree;
use crate::knowledge::catalog::{Bound, Column, Condition, Population, Profile, Row};

/// The degrees from exact to near.
const LEVELS: usize = 4;

/// For each degree from exact to near, the rows that have that degree or a better one. A degree that no clause has
/// given so far has no set of its own, and shares that of the degree before.
pub struct Sieve([Option<FixedBitSet>; LEVELS]);

impl Sieve {
    /// Starts with all of `rows` as exact matches.
    pub fn new(rows: FixedBitSet) -> Self {
        Self([Some(rows), None, None, None])
    }

    /// Counts the rows that have exactly each degree, from exact to near.
    pub fn counts(&self) -> [usize; LEVELS] {
        let mut better = 0;
        self.0.each_ref().map(|rows| {
            let within = rows.as_ref().map_or(better, |rows| rows.count_ones(..));
            within - std::mem::replace(&mut better, within)
        })
    }

    /// Returns the rows whose degree is `worst` or better.
    pub fn into_rows(self, worst: usize) -> FixedBitSet {
        self.0.into_iter().take(worst + 1).flatten().last().unwrap_or_default()
    }

    /// The rows whose degree is `worst` or better.
    fn rows(&self, worst: usize) -> &FixedBitSet {
        self.0[..=worst].iter().flatten().last().expect("the exact matches have a set")
    }

    /// The rows that still match in some degree.
    fn matching(&self) -> &FixedBitSet {
        self.rows(LEVELS - 1)
    }

    /// Gives the degree a set of its own, before some row is lowered to it.
    fn tell_apart(&mut self, degree: Degree) {
        if let Some(None) = self.0.get(degree as usize) {
            self.0[degree as usize] = Some(self.rows(degree as usize).clone());
        }
    }

    /// Judges a group of clauses, and lowers each row's degree to its verdict on them if that is worse.
    pub fn apply(&mut self, judge: &Judge<'_>, group: &[&Condition], column: &Column) {
        let (order, patched) = column.order();
        let degree = |it: &Profile| judge.all(group.iter().copied(), it, None).degree;
        let ends =
            if let [Condition::Compare(comparison)] = group { ends_around(&comparison.bound, column) } else { [0; 3] };
        let degree_at = |position: usize| degree(&column.profiles()[order.codes[position] as usize]);
        // A stretch is a range of positions in the order that share a degree. Each entry holds its end and that degree.
        let mut stretches =
            Vec::from_iter(ends.into_iter().filter(|end| *end > 0).map(|end| (end, degree_at(end - 1))));
        let unjudged = stretches.last().map_or(0, |it| it.0)..order.codes.len();
        // If fewer rows still match than there are profiles to judge, it is cheaper to judge those rows one by one.
        if unjudged.len() > 64 && unjudged.len() > self.matching().count_ones(..) {
            let left: Vec<_> = self.matching().ones().collect();
            for row in left {
                self.demote(row, degree(column.profile(row as Row)));
            }
            return;
        }
        stretches.extend(unjudged.map(|at| (at + 1, degree_at(at))));
        // Merge neighbouring stretches of the same degree.
        stretches.dedup_by(|next, last| {
            let is_same_degree = next.1 == last.1;
            if is_same_degree {
                last.0 = next.0;
            }
            is_same_degree
        });

        // `passing` grows from one degree to the next, so that it holds the rows of that degree or a better one.
        let mut passing = FixedBitSet::with_capacity(self.matching().len());
        stretches.iter().for_each(|(_, degree)| self.tell_apart(*degree));
        for (level, rows) in self.0.iter_mut().enumerate().filter_map(|(level, rows)| Some((level, rows.as_mut()?))) {
            let starts = [0].into_iter().chain(stretches.iter().map(|it| it.0));
            let own = starts.zip(&stretches).filter(|(_, (_, degree))| *degree as usize == level);
            own.for_each(|(start, (end, _))| order.toggle(start..*end, &mut passing));
            // The order is out of date for patched rows, so they are kept here and judged singly below.
            let spared: Vec<_> = patched.iter().map(|row| *row as usize).filter(|row| rows.contains(*row)).collect();
            rows.intersect_with(&passing);
            rows.extend(spared);
        }
        for row in patched.iter().copied() {
            if self.matching().contains(row as usize) {
                self.demote(row as usize, degree(column.profile(row)));
            }
        }
    }

    /// Removes the row from the sets of all degrees that are better than `degree`.
    fn demote(&mut self, row: usize, degree: Degree) {
        self.tell_apart(degree);
        self.0[..degree as usize].iter_mut().flatten().for_each(|rows| rows.remove(row));
    }
}

/// Returns the positions in the column's order at which the values below the bound end, then those equal to it, and then
/// those above it. They are 0 for a bound of a kind that the order is not sorted by.
fn ends_around(bound: &Bound, column: &Column) -> [usize; 3] {
    let (order, _) = column.order();
    match bound {
        Bound::Number(bound, _) => {
            let numbers = &order.numbers;
            [numbers.partition_point(|it| it < bound), numbers.partition_point(|it| it <= bound), numbers.len()]
        }
        Bound::Text(bound) => {
            // A comparison reads all values in one way, so no numbers come before the texts in its column.
            let end_of = |is_within: &dyn Fn(&str) -> bool| {
                order.codes.partition_point(|code| column.profiles()[*code as usize].as_text().is_some_and(is_within))
            };
            [end_of(&|text| text < bound.as_str()), end_of(&|text| text <= bound.as_str()), end_of(&|_| true)]
        }
        _ => [0; 3],
    }
}

/// Returns a subset of `rows` that includes the `limit` rows with the highest numbers in the column. It includes all that
/// tie with those too, unless a population is given whose keys break the ties. Rows that were patched, or whose profile
/// is not a single number, are always kept, because the column's order cannot rank them.
pub fn highest(rows: &FixedBitSet, column: &Column, limit: usize, tie_break: Option<&Population>) -> Vec<usize> {
    let (order, patched) = column.order();
    let patched = FxHashSet::from_iter(patched.iter().copied());
    let is_wanted = |row: &&Row| rows.contains(**row as usize) && !patched.contains(row);
    let mut kept = Vec::from_iter(patched.iter().filter(|row| rows.contains(**row as usize)));
    kept.extend(order.rows(order.numbers.len()..order.codes.len()).iter().filter(is_wanted));
    let unranked = kept.len();
    for at in (0..order.numbers.len()).rev() {
        if kept.len() - unranked >= limit && order.numbers.get(at + 1) != Some(&order.numbers[at]) {
            break;
        }
        let tied = order.rows(at..at + 1);
        let (in_key_order, others) = tied.split_at(tie_break.map_or(0, |population| population.in_key_order(tied)));
        kept.extend(in_key_order.iter().filter(is_wanted).take(limit));
        kept.extend(others.iter().filter(is_wanted));
    }
    kept.into_iter().map(|row| *row as usize).collect()
}
