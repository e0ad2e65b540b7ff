//! What the store's facts mean for matching: names, classes, and a columnar view of nodes and activities.

mod column;
mod describe;
mod formula;
mod goal;
mod inventory;
mod order;
mod owner;
mod population;
mod profile;
mod recogniser;
mod resolve;
mod review;
mod schema;
mod taxonomy;
mod toolbox;
mod wording;

use std::sync::{Arc, Mutex, PoisonError};

pub use column::Column;
pub use describe::describe;
pub use formula::{Formula, Path, Total};
pub use goal::{Bound, Comparison, Condition, Flex, Goal, Operator, Part, Role, Subject, Term, alternatives};
pub use inventory::describe_inventory;
pub use population::{Population, Row, key_of, sharers};
pub use profile::{Profile, Reading, Scalar, Shape};
pub use resolve::resolve_goal;
pub use review::{new_contradictions, review};
pub use schema::{Schema, ValueKind};
pub use taxonomy::Taxonomy;

use crate::store::{Index, Store};

/// Columns kept for each subject; the one that was used longest ago makes room.
const MAX_COLUMNS: usize = 64;

/// Columns are built when a goal first needs them. They follow the store when they are next read,
/// by the difference between two snapshots, so a change costs nothing here until then.
///
/// All the stores that one catalog is shown must be snapshots of one history.
#[derive(Default)]
pub struct Catalog(Mutex<State>);

#[derive(Default)]
struct State {
    /// What the shelves agree with.
    facts: Index,
    epoch: u64,
    /// By subject.
    shelves: [Option<Shelf>; 2],
}

struct Shelf {
    population: Arc<Population>,
    /// The most recently used last.
    columns: Vec<(Shape, Arc<Column>)>,
}

/// A population and some of its columns, as of one snapshot.
pub struct Table {
    pub population: Arc<Population>,
    pub columns: Vec<Arc<Column>>,
}

impl Catalog {
    /// One column for each of `shapes`, in their order.
    pub fn table(&self, store: &Store, subject: Subject, shapes: &[Shape]) -> Table {
        let mut guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Taken out, so that a panic leaves an empty catalog and not a wrong one.
        let mut state = std::mem::take(&mut *guard);
        state.follow(store);
        let shelf = state.shelves[subject as usize]
            .get_or_insert_with(|| Shelf { population: Arc::new(Population::of(store, subject)), columns: Vec::new() });
        let columns = shapes.iter().map(|shape| shelf.column(store, shape)).collect();
        let table = Table { population: shelf.population.clone(), columns };
        *guard = state;
        table
    }
}

impl State {
    fn follow(&mut self, store: &Store) {
        if self.epoch != store.epoch() {
            self.shelves = Default::default();
        }
        if self.shelves.iter().any(Option::is_some) {
            let change = self.facts.diff(&store.facts);
            let changed: Vec<_> = change.iter().collect();
            for slot in self.shelves.iter_mut().filter(|_| !changed.is_empty()) {
                let is_cheaper_anew = changed.len() > 1_000 + store.facts.len() / 8;
                *slot = slot.take().filter(|_| !is_cheaper_anew).and_then(|shelf| shelf.following(store, &changed));
            }
        }
        self.facts = store.facts.clone();
        self.epoch = store.epoch();
    }
}

impl Shelf {
    fn column(&mut self, store: &Store, shape: &Shape) -> Arc<Column> {
        let column = match self.columns.iter().position(|(known, _)| known == shape) {
            Some(at) => self.columns.remove(at).1,
            None => Arc::new(Column::of(store, &self.population, shape)),
        };
        if self.columns.len() == MAX_COLUMNS {
            self.columns.remove(0);
        }
        self.columns.push((shape.clone(), column.clone()));
        column
    }

    /// `None` once so much has been patched that a fresh build pays.
    fn following(mut self, store: &Store, changed: &[crate::store::Triple]) -> Option<Self> {
        let arrivals = Population::follow(&mut self.population, store, changed)?;
        let population = &self.population;
        self.columns.retain_mut(|(shape, column)| {
            let touched = shape.touched(store, changed).into_iter().filter_map(|id| population.row_of(id));
            let rows: std::collections::BTreeSet<_> = touched.chain(arrivals.iter().copied()).collect();
            rows.is_empty() || Arc::make_mut(column).patch(store, population, shape, rows)
        });
        Some(self)
    }
}
