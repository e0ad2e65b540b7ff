//! The options with which a broker is opened.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

/// How a [`Broker`](crate::Broker) is set up.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// An SQLite file, which is created on the first write, or a `postgres://` URL. With `None`, all is kept in memory.
    pub database: Option<PathBuf>,
    /// A time that replaces the clock.
    pub now: Option<Timestamp>,
    /// The IANA zone for times that are written without an offset. By default it is the configured zone, or else the
    /// machine's.
    pub zone: Option<String>,
    /// The user name under which the broker's own calls are made. That user has an admin's rights.
    pub operator: String,
    /// Which rules and ontologies are built in.
    pub inference: Inference,
    /// How long a query, or a search for a slot or a workflow, may run.
    pub query_time: Duration,
    /// The most bytes that a query's intermediate results may hold.
    pub query_memory: usize,
    /// The most bytes that a query's result may have.
    pub result_size: usize,
    /// A limit on compounds, which are the workflows that synthesis derives as new activities. It is the most steps,
    /// summed over all compounds, for one group of activities that can feed each other. At 0 none are derived.
    pub compound_budget: usize,
    pub(crate) reporter: Option<Reporter>,
}

impl Options {
    pub(crate) fn report(&self, progress: Progress<'_>) {
        if let Some(reporter) = &self.reporter {
            reporter(progress);
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            database: None,
            now: None,
            zone: None,
            operator: "operator".to_owned(),
            inference: Inference::Full,
            query_time: Duration::from_secs(60),
            query_memory: 1 << 30,
            result_size: 256 << 20,
            compound_budget: 20_000,
            reporter: None,
        }
    }
}

/// Which rules and ontologies are built in. The choice is not stored, so one database can be opened in any of these
/// ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Inference {
    /// OWL 2 RL and the foundation ontology, which goals and imports need.
    Full,
    /// OWL 2 RL alone.
    Owl,
    /// RDF Schema, with its axiomatic triples.
    Rdfs,
    /// A plain triple store, whose default graph holds only what updates put there.
    None,
}

/// A callback that is told of the progress of a long change.
pub(crate) type Reporter = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// How far a long change has come.
#[derive(Clone, Copy)]
pub(crate) enum Progress<'a> {
    Parsing { file: &'a str, done: usize, total: usize },
    Reasoning,
    Saving,
}
