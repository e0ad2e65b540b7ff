//! The matching service, which owns the caches of columns and views that searches share.

use std::sync::Arc;

use super::judge::Judge;
use super::memo::LatestMemo;
use super::search::Matcher;
use super::viewed::AppliedView;
use crate::api::{Caller, Inference, Options};
use crate::base::clock::Clock;
use crate::knowledge::catalog::{Catalog, Shape, resolve_goal};
use crate::knowledge::store::Store;
use crate::knowledge::store::sparql::{Dataset, DefaultGraph, Limits};

/// The most views that are cached with their overrides applied.
const MAX_READY_VIEWS: usize = 8;

/// A column depends on what a clause reads, and not on its class or its bound.
const COMMON_CLAUSES: [&str; 7] =
    ["cpus > 0", "memory > 0B", "cpu: X86_64", "os: Linux", "gpu: Gpu", "gpu: Gpu { memory > 0B }", "vram > 0B"];

pub struct MatchService {
    pub catalog: Arc<Catalog>,
    /// The views that were used lately, by name.
    pub(super) views: quick_cache::sync::Cache<String, Arc<AppliedView>>,
    pub(super) memo: LatestMemo,
    pub(super) clock: Clock,
    pub(super) options: Arc<Options>,
}

impl MatchService {
    pub fn new(options: Arc<Options>, clock: Clock) -> Self {
        let views = quick_cache::sync::Cache::new(MAX_READY_VIEWS);
        Self { catalog: Arc::default(), views, memo: LatestMemo::default(), clock, options }
    }

    /// Makes a matcher with caches of its own, for a snapshot that is not published. The caches of this one follow the
    /// published snapshots.
    pub fn separate(&self) -> Self {
        Self::new(self.options.clone(), self.clock.clone())
    }

    /// Builds the columns that most goals need, if they are not cached yet.
    pub fn prepare_common_columns(&self, store: &Store) {
        let matcher = Matcher::new(Judge::new(store), &self.catalog);
        // Without the foundation these names mean nothing, and no column is built.
        for (goal, _) in COMMON_CLAUSES.iter().filter_map(|clause| resolve_goal(store, "goal", clause).ok()) {
            matcher.table(&goal, &[Shape::for_conditions(&goal.conditions)]);
        }
    }

    /// The limits of a SPARQL query that starts now.
    pub fn limits(&self, caller: &Caller) -> Limits {
        let deadline = caller.deadline.within(self.options.query_time, "query");
        let interruption = Arc::new(move || deadline.check().err());
        Limits { memory: self.options.query_memory, result_bytes: self.options.result_size, interruption }
    }

    /// Returns the dataset that a SPARQL query sees. Its default graph includes the derived facts, unless inference is
    /// off or `is_asserted_only` is set.
    pub fn dataset<'a>(&self, store: &'a Store, is_asserted_only: bool) -> Dataset<'a> {
        let default_graph = match self.options.inference {
            Inference::None => DefaultGraph::Own,
            _ if is_asserted_only => DefaultGraph::Asserted,
            _ => DefaultGraph::Closure,
        };
        Dataset { store, default_graph }
    }
}
