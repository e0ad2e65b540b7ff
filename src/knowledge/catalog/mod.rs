//! What the store's facts mean for matching: names, classes, and a columnar view of nodes and activities.
//!
//! Some words recur. A *role* is a property that links an individual to a *part* of it, as `gm:hasGpu` links a node to
//! a GPU. A *shape* says which facts a clause needs, a *profile* holds those facts for one individual, and a *column*
//! holds the profiles of all nodes, or of all activities. "Our" terms are those in the `gm:` namespace.

mod builds;
mod column;
mod compatibility;
mod definition;
mod describe;
mod devices;
mod each_card;
mod expressions;
mod former_keys;
mod formula;
mod goal;
mod goal_size;
mod inventory;
mod measure;
mod model_values;
mod names;
mod order;
mod owl_definition;
mod owner;
mod population;
mod profile;

mod resolve;
mod review;
mod same_tool;
mod schema;
mod shared_devices;
mod short_forms;
mod taxonomy;
mod tool_version;
mod toolbox;
mod wording;
mod written_out;

use std::sync::Arc;

use parking_lot::Mutex;

pub use builds::{build_name, nearest_builds};
pub use column::Column;
pub use compatibility::{can_run, targets_where};
pub use definition::{Definition, Language, candidates_for_definition};
pub use describe::{define_classes, describe};
pub use devices::{
    Device, Identified, bad_state, devices_and_sliced_cards, devices_of, linked_sets_among, model_class, model_name,
    nodes_with_card, out_of_service, state_reason,
};
pub use former_keys::{FormerKeys, iri_of_key};
pub use formula::{Aggregate, End, Formula, Path, Total};
pub use goal::{
    Bound, Comparison, Compatibility, Condition, Flex, Goal, MeasureComparison, Part, Role, Subject, Term, alternatives,
};
pub use inventory::describe_inventory;
pub use measure::{Interval, Measure};
pub use model_values::{is_about_models, model_facts, model_property};
pub use names::{NAMING_PROPERTIES, Recogniser, names_behind, update_named_parts};
pub use population::{Population, Row, key_of, sharers};
pub use profile::{Profile, Reading, Scalar, Shape};
pub use review::{new_contradictions, review};
pub use schema::{Schema, ValueKind};
pub use taxonomy::Taxonomy;
pub use written_out::{StatedMembers, resolve_goal, why_no_longer_resolved, write_out};

use crate::knowledge::store::{Index, Store};

/// How many columns are cached for each subject. The least recently used one is evicted to make room.
const MAX_COLUMNS: usize = 64;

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
}

/// The cached population of one subject, and its columns.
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
        let cache = state.caches[subject as usize].get_or_insert_with(|| SubjectCache {
            population: Arc::new(Population::of(store, subject)),
            columns: Vec::new(),
        });
        let columns = shapes.iter().map(|shape| cache.column(store, shape)).collect();
        let table = Table { population: cache.population.clone(), columns };
        *guard = state;
        table
    }
}

impl State {
    /// Brings the caches up to date with `store`, and drops those that are cheaper to rebuild than to patch.
    fn catch_up(&mut self, store: &Store) {
        if self.epoch != store.epoch() {
            self.caches = Default::default();
        }
        if self.caches.iter().any(Option::is_some) {
            let change = self.facts.diff(&store.facts);
            let changed: Vec<_> = change.iter().collect();
            let is_cheaper_to_rebuild = changed.len() > 1_000 + store.facts.len() / 8;
            if is_cheaper_to_rebuild {
                self.caches = Default::default();
            } else if !changed.is_empty() {
                for slot in &mut self.caches {
                    *slot = slot.take().and_then(|cache| cache.patched(store, &changed));
                }
            }
        }
        self.facts = store.facts.clone();
        self.epoch = store.epoch();
    }
}

impl SubjectCache {
    /// Returns the column for `shape`, building it if need be, and marks it as the most recently used.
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

    /// Applies the changed facts. Returns `None` if the population has changed so much that it should be rebuilt.
    fn patched(mut self, store: &Store, changed: &[crate::knowledge::store::Triple]) -> Option<Self> {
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
