//! Runs SPARQL queries, which are given as text or by the name of a saved query.

use oxigraph::model::NamedNode;
use spargebra::Query;
use spargebra::algebra::QueryDataset;

use super::service::SourceService;
use super::status::syntax_named;
use crate::api::{Caller, QueryReply, QueryRequest, SavedQuery};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::embed;
use crate::base::vocab::{BOOKINGS_GRAPH, GM, USER};
use crate::knowledge::catalog::Schema;
use crate::knowledge::store::sparql::{Limits, QueryResultsFormat, answer, parse_query, yields_graph};
use crate::knowledge::store::{Prefixes, RdfFormat, Store};

const SAVED: &[(&str, &str)] = &embed!("queries":
    "activities.rq" "bookings.rq" "contradictions.rq" "gpus.rq" "nodes.rq" "processors.rq" "sites.rq" "systems.rq" "unavailable.rq");

/// A function that returns a copy of a store with the graph of bookings added. It keeps within the query's limits.
pub type WithBookings<'a> = &'a dyn Fn(&Store, &Limits) -> Result<Store>;

impl SourceService {
    /// The queries that can be run by name.
    pub fn saved_queries() -> Vec<SavedQuery> {
        let saved = SAVED.iter().map(|(file, text)| SavedQuery {
            name: file.trim_end_matches(".rq").to_owned(),
            description: text.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']).to_owned(),
            text: (*text).to_owned(),
        });
        saved.collect()
    }

    pub fn query(
        &self,
        caller: &Caller,
        request: &QueryRequest,
        with_bookings: WithBookings<'_>,
    ) -> Result<QueryReply> {
        let store = &self.snapshot()?.store;
        let prefixes = Prefixes::of(store);
        let mut query = parse_query(&text_of(&request.query)?, request.base.as_deref(), &prefixes)?;
        let (Query::Select { dataset, .. }
        | Query::Construct { dataset, .. }
        | Query::Describe { dataset, .. }
        | Query::Ask { dataset, .. }) = &mut query;
        *dataset = dataset_of(&request.default_graphs, &request.named_graphs)?.or(dataset.take());
        let in_full = query.to_string();
        let limits = self.matcher.limits(caller);
        // A query can read the bookings only if it names their graph or has a variable for a graph. `in_full` spells
        // out every IRI, so a search of its text finds both cases.
        let reads_graphs = in_full.contains(&format!("<{BOOKINGS_GRAPH}>")) || in_full.contains("GRAPH ?");
        let store = if reads_graphs { &with_bookings(store, &limits)? } else { store };
        let (rows, graph) = if yields_graph(&query) {
            let syntax = request.graph_format.as_ref().or(request.format.as_ref());
            (QueryResultsFormat::Json, syntax_named(syntax.map(String::as_str))?)
        } else {
            (rows_format(request.format.as_deref())?, RdfFormat::Turtle)
        };

        let body = answer(self.matcher.dataset(store, request.asserted), &query, rows, graph, &limits)?;
        let is_for_spreadsheets =
            !yields_graph(&query) && request.format.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("csv"));
        let body = if is_for_spreadsheets { crate::export::spreadsheet(&body)? } else { body };
        Ok(QueryReply {
            media_type: if yields_graph(&query) { graph.media_type() } else { rows.media_type() }.to_owned(),
            body,
            warnings: if yields_graph(&query) { Vec::new() } else { query_warnings(store, &in_full, reads_graphs) },
            prefixes: prefixes.iter().map(|(prefix, namespace)| (prefix.to_owned(), namespace.to_owned())).collect(),
        })
    }
}

/// The text of a query. A single word can only be the name of a saved query, and is looked up.
fn text_of(query: &str) -> Result<String> {
    let name = query.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return Ok(query.to_owned());
    }
    let saved = SourceService::saved_queries();
    let found = saved.iter().find(|saved| saved.name.eq_ignore_ascii_case(name)).map(|saved| saved.text.clone());
    found.ok_or_else(|| {
        let error = Error::new(Code::UnknownName, format!("there is no saved query `{name}`"));
        error
            .suggesting(name, saved.iter().map(|saved| &saved.name))
            .with_command_help("`gridmatch query` lists them, and `-f FILE` reads a file")
    })
}

fn rows_format(name: Option<&str>) -> Result<QueryResultsFormat> {
    let name = name.unwrap_or("json");
    QueryResultsFormat::from_extension(name).or_else(|| QueryResultsFormat::from_media_type(name)).ok_or_else(|| {
        Error::new(Code::BadValue, format!("`{name}` is not a format for rows")).with_help("use json, xml, csv or tsv")
    })
}

pub fn graph_name(iri: &str) -> Result<NamedNode> {
    NamedNode::new(iri).map_err(|cause| Error::new(Code::BadValue, format!("`{iri}` is not a graph's IRI: {cause}")))
}

/// The dataset that a request names, if it names one.
pub fn dataset_of(default: &[String], named: &[String]) -> Result<Option<QueryDataset>> {
    let [default, named] =
        [default, named].map(|iris| iris.iter().map(|iri| graph_name(iri)).collect::<Result<Vec<_>>>());
    let default = default?;
    let named = named?;
    Ok((!default.is_empty() || !named.is_empty()).then_some(QueryDataset { default, named: Some(named) }))
}

/// Warns of what may make a query find less than was meant, such as unknown names. `in_full` is the query with full
/// IRIs.
fn query_warnings(store: &Store, in_full: &str, reads_graphs: bool) -> Vec<Error> {
    let iris = std::collections::BTreeSet::from_iter(
        in_full.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0)),
    );
    let warnings = iris.into_iter().filter_map(|iri| {
        let local = iri.strip_prefix(USER).or(iri.strip_prefix(GM)).filter(|local| !local.contains(':'))?;
        if local == "Agreement" && !reads_graphs {
            return Some(Error::new(Code::NotFound, "bookings are only in `GRAPH <urn:gridmatch:bookings> { … }`"));
        }
        let schema = (local != "bookings" && store.terms.find_iri(iri).is_none()).then(|| Schema::of(store))?;
        let meant = schema.class_called(local).or_else(|_| schema.property_called(local).map(|it| it.id));
        let error = Error::new(Code::UnknownName, format!("nothing is known of `{}`", schema.prefixes.shorten(iri)));
        Some(
            meant
                .into_iter()
                .fold(error, |error, id| error.with_help(format!("write `{}`", schema.prefixes.show_id(store, id)))),
        )
    });
    warnings.take(10).collect()
}
