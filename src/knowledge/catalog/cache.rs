//! The cache of the populations and columns that goals have needed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Column, Population, Shape, Subject};
use crate::knowledge::store::{Index, Store, Triple};

/// How many columns are cached for each subject. The least recently used one is evicted to make room.
const MAX_COLUMNS: usize = 64;
/// How many of the most recently used columns of each subject go into an image.
const MAX_SAVED_COLUMNS: usize = 16;

/// A cache of the columns that goals have needed.
///
/// A column is built when a goal first needs it. The cache catches up with the store when it is next read, from the
/// difference between two snapshots, so a change costs nothing here until then.
///
/// All the stores that are passed to one catalog must be snapshots of one history.
#[derive(Default)]
pub struct Catalog(Mutex<State>);

#[derive(Default)]
struct State {
    /// The facts of the snapshot that the caches reflect.
    facts: Index,
    /// The epoch of the snapshot that the caches reflect. In another epoch the same id may mean another term, so the
    /// caches are dropped when the epoch changes.
    epoch: u64,
    /// One cache for nodes and one for activities, indexed by `Subject`.
    caches: [Option<SubjectCache>; 2],
    /// The time that has gone into building the caches, since it was last asked for.
    work: Duration,
}

/// The caches as an image holds them.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedColumns([Option<SubjectCache>; 2]);

/// The cached population of one subject, and its columns.
#[derive(Clone, Serialize, Deserialize)]
struct SubjectCache {
    population: Arc<Population>,
    /// The columns, from the least to the most recently used.
    columns: Vec<(Shape, Arc<Column>)>,
}

/// A population and some of its columns, as of one snapshot.
pub struct Table {
    pub population: Arc<Population>,
    pub columns: Vec<Arc<Column>>,
}

impl Catalog {
    /// Returns the subject's population, and one column for each of `shapes`, in their order.
    pub fn table(&self, store: &Store, subject: Subject, shapes: &[Shape]) -> Table {
        let mut guard = self.0.lock();
        // The state is taken out of the mutex, so that a panic leaves an empty catalog and not a wrong one.
        let mut state = std::mem::take(&mut *guard);
        state.catch_up(store);
        let started = Instant::now();
        let known = &mut state.caches[subject as usize];
        let has_all = known.as_ref().is_some_and(|cache| shapes.iter().all(|shape| cache.position(shape).is_some()));
        let cache = known.get_or_insert_with(|| SubjectCache {
            population: Arc::new(Population::of(store, subject)),
            columns: Vec::new(),
        });
        let columns = shapes.iter().map(|shape| cache.column(store, shape)).collect();
        let table = Table { population: cache.population.clone(), columns };
        if !has_all {
            state.work += started.elapsed();
        }
        *guard = state;
        table
    }

    /// Returns the time that has gone into building populations and columns since the last call.
    pub fn take_work(&self) -> Duration {
        std::mem::take(&mut self.0.lock().work)
    }

    /// Returns a copy of the caches that is right for `store`.
    pub fn saved_for(&self, store: &Store) -> SavedColumns {
        let own = self.0.lock();
        let mut copy = State { facts: own.facts.clone(), caches: own.caches.clone(), ..*own };
        drop(own);
        for cache in copy.caches.iter_mut().flatten() {
            cache.columns.drain(..cache.columns.len().saturating_sub(MAX_SAVED_COLUMNS));
        }
        copy.catch_up(store);
        SavedColumns(copy.caches)
    }

    /// Replaces the caches with those that were saved for `store`.
    pub fn restore(&self, store: &Store, SavedColumns(caches): SavedColumns) {
        *self.0.lock() = State { facts: store.facts.clone(), epoch: store.epoch(), caches, work: Duration::ZERO };
    }
}

impl State {
    /// Brings the caches up to date with `store`, and drops those that are cheaper to rebuild than to patch.
    fn catch_up(&mut self, store: &Store) {
        if self.epoch != store.epoch() {
            self.caches = Default::default();
        }
        if self.caches.iter().any(Option::is_some) {
            match self.facts.few_changed_in(&store.facts, 1_000 + store.facts.len() / 8) {
                None => self.caches = Default::default(),
                Some(changed) if changed.is_empty() => {}
                Some(changed) => {
                    for slot in &mut self.caches {
                        *slot = slot.take().and_then(|cache| cache.patched(store, &changed));
                    }
                }
            }
        }
        self.facts = store.facts.clone();
        self.epoch = store.epoch();
    }
}

impl SubjectCache {
    fn position(&self, shape: &Shape) -> Option<usize> {
        self.columns.iter().position(|(known, _)| known == shape)
    }

    /// Returns the column for `shape`, building it if need be, and marks it as the most recently used.
    fn column(&mut self, store: &Store, shape: &Shape) -> Arc<Column> {
        let column = match self.position(shape) {
            Some(at) => self.columns.remove(at).1,
            None => Arc::new(Column::of(store, &self.population, shape)),
        };
        if self.columns.len() == MAX_COLUMNS {
            self.columns.remove(0);
        }
        self.columns.push((shape.clone(), column.clone()));
        column
    }

    /// Applies the changed facts. Returns `None` if the population has changed so much that it should be rebuilt.
    fn patched(mut self, store: &Store, changed: &[Triple]) -> Option<Self> {
        let arrivals = Population::catch_up(&mut self.population, store, changed)?;
        let population = &self.population;
        self.columns.retain_mut(|(shape, column)| {
            let touched = shape.touched(store, changed).into_iter().filter_map(|id| population.row_of(id));
            let rows: std::collections::BTreeSet<_> = touched.chain(arrivals.iter().copied()).collect();
            rows.is_empty() || Arc::make_mut(column).patch(store, population, shape, rows)
        });
        Some(self)
    }
}
