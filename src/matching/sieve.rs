//! Finds every node's degree, as bitmaps of rows. A clause is judged once for each distinct profile, or only three
//! times for a column of numbers: below, at and above the bound.

use fixedbitset::FixedBitSet;

use super::judge::{Judge, compare_value};
use crate::api::Degree;
use crate::knowledge::catalog::{Bound, Column, Comparison, Condition, Profile, Row, Scalar};

/// For each degree from exact to near, the rows that have that degree or a better one. So the last set holds all the
/// rows that still match.
pub struct Sieve([FixedBitSet; 4]);

impl Sieve {
    /// Starts with all of `rows` as exact matches.
    pub fn new(rows: FixedBitSet) -> Self {
        Self(std::array::repeat(rows))
    }

    /// Counts the rows that have exactly each degree, from exact to near.
    pub fn counts(&self) -> [usize; 4] {
        let within = self.0.each_ref().map(|set| set.count_ones(..));
        std::array::from_fn(|degree| within[degree] - degree.checked_sub(1).map_or(0, |better| within[better]))
    }

    /// Returns the rows whose degree is `worst` or better.
    pub fn into_rows(self, worst: usize) -> FixedBitSet {
        self.0.into_iter().nth(worst).unwrap_or_default()
    }

    /// Judges a group of clauses, and lowers each row's degree to its verdict on them if that is worse.
    pub fn apply(&mut self, judge: &Judge<'_>, group: &[&Condition], column: &Column) {
        let (order, patched) = column.order();
        let degree = |it: &Profile| judge.all(group.iter().copied(), it, None).degree;
        // A stretch is a range of positions in the order that share a degree. Each entry holds its end and that degree.
        let mut stretches = Vec::new();
        if let [Condition::Compare(comparison @ Comparison { bound: Bound::Number(bound, _), .. })] = group {
            let ends = [
                order.numbers.partition_point(|it| it < bound),
                order.numbers.partition_point(|it| it <= bound),
                order.numbers.len(),
            ];
            let verdict =
                |end: usize| compare_value(comparison, &Scalar::Number(order.numbers[end.checked_sub(1)?]), None);
            stretches.extend(ends.into_iter().filter_map(|end| Some((end, verdict(end)?.degree))));
        }
        let unjudged = stretches.last().map_or(0, |it| it.0)..order.codes.len();
        // If fewer rows still match than there are profiles to judge, it is cheaper to judge those rows one by one.
        if unjudged.len() > 64 && unjudged.len() > self.0[3].count_ones(..) {
            let left: Vec<_> = self.0[3].ones().collect();
            for row in left {
                self.demote(row, degree(column.profile(row as Row)));
            }
            return;
        }
        stretches.extend(unjudged.map(|at| (at + 1, degree(&column.profiles()[order.codes[at] as usize]))));
        // Merge neighbouring stretches of the same degree.
        stretches.dedup_by(|next, last| {
            let is_same_degree = next.1 == last.1;
            if is_same_degree {
                last.0 = next.0;
            }
            is_same_degree
        });

        // `passing` grows from one degree to the next, so that it holds the rows of that degree or a better one.
        let mut passing = FixedBitSet::with_capacity(self.0[3].len());
        for (level, rows) in self.0.iter_mut().enumerate() {
            let starts = [0].into_iter().chain(stretches.iter().map(|it| it.0));
            let own = starts.zip(&stretches).filter(|(_, (_, degree))| *degree as usize == level);
            own.for_each(|(start, (end, _))| order.toggle(start..*end, &mut passing));
            // The order is out of date for patched rows, so they are kept here and judged singly below.
            let spared: Vec<_> = patched.iter().map(|row| *row as usize).filter(|row| rows.contains(*row)).collect();
            rows.intersect_with(&passing);
            rows.extend(spared);
        }
        for row in patched.iter().copied() {
            if self.0[3].contains(row as usize) {
                self.demote(row as usize, degree(column.profile(row)));
            }
        }
    }

    /// Removes the row from the sets of all degrees that are better than `degree`.
    fn demote(&mut self, row: usize, degree: Degree) {
        self.0[..degree as usize].iter_mut().for_each(|rows| rows.remove(row));
    }
}

/// Returns a subset of `rows` that includes the `limit` rows with the highest numbers in the column, and any that tie
/// with them. Rows that were patched, or whose profile is not a single number, are always kept, because the column's
/// order cannot rank them.
pub fn highest(rows: &FixedBitSet, column: &Column, limit: usize) -> FixedBitSet {
    let (order, patched) = column.order();
    let mut kept = FixedBitSet::with_capacity(rows.len());
    let is_wanted = |row: &usize| rows.contains(*row);
    let among = |some: &'_ [Row]| Vec::from_iter(some.iter().map(|row| *row as usize).filter(is_wanted));
    kept.extend(among(patched).into_iter().chain(among(order.rows(order.numbers.len()..order.codes.len()))));
    let mut found = 0;
    for at in (0..order.numbers.len()).rev() {
        if found >= limit && order.numbers.get(at + 1) != Some(&order.numbers[at]) {
            break;
        }
        for row in order.rows(at..at + 1).iter().map(|row| *row as usize).filter(is_wanted) {
            let was_kept = kept.put(row);
            if !was_kept {
                found += 1;
            }
        }
    }
    kept
}
