//! The matching service, which owns the caches of columns and views that searches share.

use std::sync::Arc;

use super::viewed::AppliedView;
use crate::api::{Caller, Inference, Options};
use crate::base::clock::Clock;
use crate::knowledge::catalog::Catalog;
use crate::knowledge::store::Store;
use crate::knowledge::store::sparql::{Dataset, DefaultGraph, Limits};

/// The most views that are cached with their overrides applied.
const MAX_READY_VIEWS: usize = 8;

pub struct MatchService {
    pub catalog: Arc<Catalog>,
    /// The views that were used lately, by name.
    pub(super) views: quick_cache::sync::Cache<String, Arc<AppliedView>>,
    pub(super) clock: Clock,
    pub(super) options: Arc<Options>,
}

impl MatchService {
    pub fn new(options: Arc<Options>, clock: Clock) -> Self {
        Self { catalog: Arc::default(), views: quick_cache::sync::Cache::new(MAX_READY_VIEWS), clock, options }
    }

    /// Makes a matcher with caches of its own, for a snapshot that is not published. The caches of this one follow the
    /// published snapshots.
    pub fn separate(&self) -> Self {
        Self::new(self.options.clone(), self.clock.clone())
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
