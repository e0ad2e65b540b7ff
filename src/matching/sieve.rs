//! Every node's degree, as sets of rows. A clause is judged once for each distinct profile, or three times for a column of numbers.

use fixedbitset::FixedBitSet;

use super::judge::compare_value;
use super::{Degree, Judge};
use crate::catalog::{Bound, Column, Comparison, Condition, Profile, Row, Scalar};

/// By degree, from exact to near, the rows that have it or a better one.
pub struct Sieve([FixedBitSet; 4]);

impl Sieve {
    pub fn new(rows: FixedBitSet) -> Self {
        Self(std::array::repeat(rows))
    }

    pub fn counts(&self) -> [usize; 4] {
        let within = self.0.each_ref().map(|set| set.count_ones(..));
        std::array::from_fn(|degree| within[degree] - degree.checked_sub(1).map_or(0, |better| within[better]))
    }

    pub fn into_rows(self, worst: usize) -> FixedBitSet {
        self.0.into_iter().nth(worst).unwrap_or_default()
    }

    /// Makes each row no better than its verdict on these clauses.
    pub fn apply(&mut self, judge: &Judge<'_>, group: &[&Condition], column: &Column) {
        let (order, patched) = column.order();
        let degree = |it: &Profile| judge.all(group.iter().copied(), it, None).degree;
        // The position after each stretch of profiles, and their degree.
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
        if unjudged.len() > 64 && unjudged.len() > self.0[3].count_ones(..) {
            let left: Vec<_> = self.0[3].ones().collect();
            return left.into_iter().for_each(|row| self.demote(row, degree(column.profile(row as Row))));
        }
        stretches.extend(unjudged.map(|at| (at + 1, degree(&column.profiles()[order.codes[at] as usize]))));
        stretches.dedup_by(|next, last| (next.1 == last.1).then(|| last.0 = next.0).is_some());

        let mut passing = FixedBitSet::with_capacity(self.0[3].len());
        for (level, rows) in self.0.iter_mut().enumerate() {
            let starts = [0].into_iter().chain(stretches.iter().map(|it| it.0));
            let own = starts.zip(&stretches).filter(|(_, (_, degree))| *degree as usize == level);
            own.for_each(|(start, (end, _))| order.toggle(start..*end, &mut passing));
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

    fn demote(&mut self, row: usize, degree: Degree) {
        self.0[..degree as usize].iter_mut().for_each(|rows| rows.remove(row));
    }
}

/// Those of `rows` that may be among the `limit` with the highest number in the column, ties included.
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
        found += order
            .rows(at..at + 1)
            .iter()
            .map(|row| *row as usize)
            .filter(|row| is_wanted(row) && !kept.put(*row))
            .count();
    }
    kept
}
