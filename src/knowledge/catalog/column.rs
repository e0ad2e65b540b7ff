//! A column holds one shape's profile for every node, or for every activity. Each distinct profile is stored once.
//!
//! A site has far fewer kinds of GPU set-up or system than it has nodes. So a clause is judged once for each distinct
//! profile, and the column's `Order` turns the verdicts into sets of nodes.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::order::Order;
use super::{Population, Profile, Row, Shape};
use crate::base::parallel;
use crate::knowledge::store::Store;

/// How many rows one thread reads before it takes more.
const ROWS_PER_TASK: usize = 4_096;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Column {
    /// Each row's code, which is the index of its profile in `profiles`.
    codes: Vec<u32>,
    profiles: Vec<Profile>,
    /// For each row, the number if its profile is a single number, and otherwise NaN. Empty if no row has a number.
    numbers: Vec<f64>,
    /// The rows sorted by profile, as they were when the column was built. Patches do not update it.
    order: Arc<Order>,
    /// The rows that have been read again since the build. Each got a new profile, which may duplicate another.
    patched: Vec<Row>,
    has_unreadable: bool,
}

impl Column {
    pub(super) fn of(store: &Store, population: &Population, shape: &Shape) -> Self {
        let mut column = Self::default();
        let mut known = FxHashMap::<Profile, u32>::default();
        let shares = Vec::from_iter(population.rows().chunks(ROWS_PER_TASK));
        let read = parallel::map(shares.clone(), |rows| read_profiles(store, population, shape, rows));
        for (rows, (profiles, positions)) in shares.into_iter().zip(read) {
            let code = |profile| *known.entry(profile).or_insert_with_key(|profile| column.push(profile.clone()));
            let codes = Vec::from_iter(profiles.into_iter().map(code));
            rows.iter().zip(positions).for_each(|(row, position)| column.set(*row, codes[position]));
        }
        Self { order: Order::of(&column.profiles, &column.codes).into(), ..column }
    }

    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// Returns the index of the rows by profile, and the rows that have been patched since that index was built.
    pub fn order(&self) -> (&Order, &[Row]) {
        (&self.order, &self.patched)
    }

    pub fn profiles(&self) -> &[Profile] {
        &self.profiles
    }

    pub fn profile(&self, row: Row) -> &Profile {
        &self.profiles[self.codes[row as usize] as usize]
    }

    /// The row's value, if its profile is just one number.
    #[inline]
    pub fn number(&self, row: Row) -> Option<f64> {
        self.numbers.get(row as usize).copied().filter(|number| !number.is_nan())
    }

    /// Whether some row may have a value of the wrong kind.
    pub fn has_unreadable(&self) -> bool {
        self.has_unreadable
    }

    /// Reads the profiles of `rows` again. Returns false if so many rows have been patched that the column should be
    /// rebuilt; the caller must then discard it.
    pub(super) fn patch(&mut self, store: &Store, population: &Population, shape: &Shape, rows: BTreeSet<Row>) -> bool {
        self.patched.extend(&rows);
        if self.patched.len() > 64 + self.codes.len() / 16 {
            return false;
        }
        for row in rows {
            let code = self.push(Profile::read(store, population.id(row), shape));
            self.set(row, code);
        }
        true
    }

    /// Stores a profile and returns its code.
    fn push(&mut self, profile: Profile) -> u32 {
        self.has_unreadable |= profile.unreadable().is_some();
        self.profiles.push(profile);
        self.profiles.len() as u32 - 1
    }

    fn set(&mut self, row: Row, code: u32) {
        self.codes.resize(self.codes.len().max(row as usize + 1), 0);
        self.codes[row as usize] = code;
        let number = self.profiles[code as usize].as_number();
        if number.is_some() || !self.numbers.is_empty() {
            self.numbers.resize(self.codes.len(), f64::NAN);
            self.numbers[row as usize] = number.unwrap_or(f64::NAN);
        }
    }
}

/// Returns the distinct profiles of the rows in order of appearance, and the position of each row's among them.
fn read_profiles(store: &Store, population: &Population, shape: &Shape, rows: &[Row]) -> (Vec<Profile>, Vec<usize>) {
    let mut known = FxHashMap::default();
    let position = |row: &Row| {
        let next = known.len();
        *known.entry(Profile::read(store, population.id(*row), shape)).or_insert(next)
    };
    let positions = rows.iter().map(position).collect();
    let mut profiles = Vec::from_iter(known);
    profiles.sort_unstable_by_key(|(_, position)| *position);
    (profiles.into_iter().map(|(profile, _)| profile).collect(), positions)
}
