//! A column's rows in the order of their profiles, so that any run of profiles turns into a set of rows without a scan.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::{Profile, Row};

/// A run then costs two passes over a bitmap, and at most one row in this many at each end.
const CHECKPOINTS: usize = 64;

#[derive(Default)]
pub struct Order {
    /// The codes of the profiles: first those that are one number, rising, and then the others.
    pub codes: Vec<u32>,
    /// The numbers of the first.
    pub numbers: Vec<f64>,
    /// By position among the codes, where its rows start; and last, where they all end.
    starts: Vec<u32>,
    rows: Vec<Row>,
    /// The set of the first `stride` rows, of the first 2 × `stride`, and so on.
    prefixes: Vec<FixedBitSet>,
    stride: usize,
}

impl Order {
    /// `codes` is by row.
    pub(super) fn of(profiles: &[Profile], codes: &[u32]) -> Self {
        let mut sorted: Vec<_> = profiles.iter().map(Profile::as_number).zip(0..).collect();
        sorted.sort_by(|a, b| a.0.zip(b.0).map_or(b.0.is_some().cmp(&a.0.is_some()), |(a, b)| a.total_cmp(&b)));
        let mut places = vec![0; profiles.len()];
        codes.iter().for_each(|code| places[*code as usize] += 1);
        let mut starts = vec![0];
        for (_, code) in &sorted {
            let start = starts[starts.len() - 1];
            starts.push(start + std::mem::replace(&mut places[*code as usize], start));
        }
        let mut rows = vec![0; codes.len()];
        for (row, code) in (0..).zip(codes) {
            rows[places[*code as usize] as usize] = row;
            places[*code as usize] += 1;
        }
        let stride = rows.len().div_ceil(CHECKPOINTS).max(64);
        let prefixes = rows.chunks(stride).scan(FixedBitSet::with_capacity(rows.len()), |set, more| {
            set.extend(more.iter().map(|row| *row as usize));
            Some(set.clone())
        });
        let prefixes = prefixes.collect();
        let numbers = sorted.iter().map_while(|it| it.0).collect();
        Self { codes: sorted.into_iter().map(|it| it.1).collect(), numbers, starts, rows, prefixes, stride }
    }

    /// Those of the profiles at these positions.
    pub fn rows(&self, positions: Range<usize>) -> &[Row] {
        &self.rows[self.starts[positions.start] as usize..self.starts[positions.end] as usize]
    }

    /// Flips the same rows in `set`, which must have room for all.
    pub fn toggle(&self, positions: Range<usize>, set: &mut FixedBitSet) {
        let flip = |rows: &[Row], set: &mut FixedBitSet| rows.iter().for_each(|row| set.toggle(*row as usize));
        if self.rows(positions.clone()).len() <= self.stride {
            return flip(self.rows(positions), set);
        }
        for end in [positions.start, positions.end].map(|at| self.starts[at] as usize) {
            let nearest =
                if end == self.rows.len() { self.prefixes.len() } else { (end + self.stride / 2) / self.stride };
            nearest.checked_sub(1).into_iter().for_each(|at| set.symmetric_difference_with(&self.prefixes[at]));
            let covered = self.rows.len().min(nearest * self.stride);
            flip(&self.rows[covered.min(end)..covered.max(end)], set);
        }
    }
}
