//! Runs SPARQL on the store's own indexes, with oxigraph's evaluator.

mod bounds;
mod budget;
mod dataset;
mod describe;
mod layout;
mod plan;
mod syntax;
mod tree;
mod update;

use std::io::Write;

use oxigraph::io::RdfSerializer;

pub use oxigraph::sparql::results::QueryResultsFormat;
use oxigraph::sparql::results::QueryResultsSerializer;
use spareval::{QueryEvaluationError, QueryResults};
use spargebra::Query;

pub use budget::Limits;
pub use dataset::{Dataset, DefaultGraph};
pub use layout::pretty;
pub use syntax::{parse_query, parse_update};
pub use update::{Author, edits_of};

use super::RdfFormat;
use super::export::write_graphs;
use crate::base::diagnostic::{Code, Error, Result};

/// Runs `query`, and hands its results to `consume`, all within `limits`.
pub fn evaluate<T>(
    dataset: Dataset<'_>,
    query: &Query,
    limits: &Limits,
    consume: impl FnOnce(QueryResults<'_>) -> Result<T>,
) -> Result<T> {
    let mut query = query.clone();
    let (Query::Select { pattern, .. }
    | Query::Construct { pattern, .. }
    | Query::Describe { pattern, .. }
    | Query::Ask { pattern, .. }) = &mut query;
    let evaluator = plan::plan(pattern);
    budget::enforce(limits, || consume(evaluator.prepare(&query).execute(dataset)?))
}

/// Whether the query's result is a graph rather than rows or a truth value.
pub fn yields_graph(query: &Query) -> bool {
    matches!(query, Query::Construct { .. } | Query::Describe { .. })
}

/// Runs `query`, and serialises its result. `rows` is the format for SELECT and ASK, and `graph` the format for
/// CONSTRUCT and DESCRIBE.
pub fn answer(
    dataset: Dataset<'_>,
    query: &Query,
    rows: QueryResultsFormat,
    graph: RdfFormat,
    limits: &Limits,
) -> Result<String> {
    // A DESCRIBE with `FROM` reads graphs that hold no derived facts, so the evaluator's own description will do.
    let Query::Describe { dataset: None, pattern, base_iri } = query else {
        return evaluate(dataset, query, limits, |results| serialize(results, rows, graph, limits));
    };
    let resources = Query::Select { dataset: None, pattern: pattern.clone(), base_iri: base_iri.clone() };
    let triples = evaluate(dataset, &resources, limits, |results| describe::description(dataset, results))?;
    let mut out = CappedBuffer { bytes: Vec::new(), cap: limits.result_bytes };
    // Nesting cannot be stopped at the query's deadline, so only a small result gets it.
    const MAX_PRETTY: usize = 2_000;
    write_graphs(dataset.store, &[(None, triples)].into(), graph, MAX_PRETTY, &mut out)
        .map_err(|_| too_large(limits))?;
    String::from_utf8(out.bytes).map_err(|cause| Error::new(Code::Internal, cause.to_string()))
}

fn too_large(limits: &Limits) -> Error {
    Error::new(Code::QueryBudget, format!("the result is larger than {} MiB", limits.result_bytes >> 20))
        .with_help("add a LIMIT, or use `export` for whole sources")
}

/// Serialises the whole result in memory, so that a failure part-way never leaves output that looks complete.
fn serialize(results: QueryResults<'_>, rows: QueryResultsFormat, graph: RdfFormat, limits: &Limits) -> Result<String> {
    let mut out = CappedBuffer { bytes: Vec::new(), cap: limits.result_bytes };
    let full = |_| too_large(limits);
    let serializer = QueryResultsSerializer::from_format(rows);
    match results {
        QueryResults::Boolean(value) => {
            serializer.serialize_boolean_to_writer(&mut out, value).map_err(full)?;
        }
        QueryResults::Solutions(solutions) => {
            let mut writer =
                serializer.serialize_solutions_to_writer(&mut out, solutions.variables().to_vec()).map_err(full)?;
            for solution in solutions {
                writer.serialize(&solution?).map_err(full)?;
            }
            writer.finish().map_err(full)?;
        }
        QueryResults::Graph(triples) => {
            let mut writer = RdfSerializer::from_format(graph).for_writer(&mut out);
            for triple in triples {
                writer.serialize_triple(&triple?).map_err(full)?;
            }
            writer.finish().map_err(full)?;
        }
    }
    String::from_utf8(out.bytes).map_err(|cause| Error::new(Code::Internal, cause.to_string()))
}

/// A buffer that refuses any write that would take it past `cap` bytes.
struct CappedBuffer {
    bytes: Vec<u8>,
    cap: usize,
}

impl Write for CappedBuffer {
    fn write(&mut self, more: &[u8]) -> std::io::Result<usize> {
        if self.bytes.len() + more.len() > self.cap {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        self.bytes.write(more)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl From<QueryEvaluationError> for Error {
    fn from(cause: QueryEvaluationError) -> Self {
        match cause {
            QueryEvaluationError::UnsupportedService(name) => {
                Self::new(Code::Unsupported, format!("SERVICE {name} is refused: queries never reach the network"))
            }
            QueryEvaluationError::Unexpected(_) => Self::new(Code::Internal, cause.to_string()),
            _ => Self::new(Code::BadRequest, cause.to_string()),
        }
    }
}
