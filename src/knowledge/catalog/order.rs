//! A column's rows sorted by profile, so that any range of profiles turns into a set of rows without a scan.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::{Profile, Row};

/// The most bitmaps that `Order::prefixes` holds. More would take more memory, and leave `Order::toggle` fewer rows to
/// flip one by one between the end of a range and the nearest bitmap.
const CHECKPOINTS: usize = 64;

/// An index over a column. Its methods take *positions*, which are indexes into `codes`.
#[derive(Default, Serialize, Deserialize)]
pub struct Order {
    /// The index of each profile in the column. Profiles that are a single number come first, sorted by that number.
    /// Those that are a single text come next, sorted by that text.
    pub codes: Vec<u32>,
    /// The values of the single-number profiles, by position.
    pub numbers: Vec<f64>,
    /// For each position, the index in `rows` at which its rows start. A last entry marks the end of `rows`.
    starts: Vec<u32>,
    /// All rows, sorted by the position of their profile.
    rows: Vec<Row>,
    /// Bitmaps of the first `stride` entries of `rows`, of the first 2 × `stride`, and so on.
    prefixes: Vec<FixedBitSet>,
    stride: usize,
}

impl Order {
    /// Builds the order. `codes` gives each row's index into `profiles`.
    pub(super) fn of(profiles: &[Profile], codes: &[u32]) -> Self {
        let mut sorted: Vec<_> = profiles.iter().map(Profile::as_number).zip(0..).collect();
        sorted.sort_by(|a, b| a.0.zip(b.0).map_or(b.0.is_some().cmp(&a.0.is_some()), |(a, b)| a.total_cmp(&b)));
        let numbers: Vec<_> = sorted.iter().map_while(|it| it.0).collect();
        sorted[numbers.len()..].sort_by_key(|(_, code)| {
            let text = profiles[*code as usize].as_text();
            (text.is_none(), text)
        });
        // This is a counting sort. `places` first counts each profile's rows, and then holds where its next row goes.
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
        Self { codes: sorted.into_iter().map(|it| it.1).collect(), numbers, starts, rows, prefixes, stride }
    }

    /// Returns the rows whose profiles are at these positions.
    pub fn rows(&self, positions: Range<usize>) -> &[Row] {
        &self.rows[self.starts[positions.start] as usize..self.starts[positions.end] as usize]
    }

    /// Flips in `set` the rows whose profiles are at these positions. `set` must have room for all rows.
    pub fn toggle(&self, positions: Range<usize>, set: &mut FixedBitSet) {
        let flip = |rows: &[Row], set: &mut FixedBitSet| rows.iter().for_each(|row| set.toggle(*row as usize));
        if self.rows(positions.clone()).len() <= self.stride {
            return flip(self.rows(positions), set);
        }
        // The rows of a range are the symmetric difference of two prefixes of `self.rows`, one for each end. For each
        // end, flip the nearest stored bitmap, and then the rows by which that bitmap is too long or too short.
        for end in [positions.start, positions.end].map(|at| self.starts[at] as usize) {
            let nearest =
                if end == self.rows.len() { self.prefixes.len() } else { (end + self.stride / 2) / self.stride };
            if nearest > 0 {
                set.symmetric_difference_with(&self.prefixes[nearest - 1]);
            }
            let covered = self.rows.len().min(nearest * self.stride);
            flip(&self.rows[covered.min(end)..covered.max(end)], set);
        }
    }
}
