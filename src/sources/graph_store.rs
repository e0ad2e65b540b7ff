//! Reads and writes whole graphs for the SPARQL Graph Store Protocol. A graph name of `None` means the default graph.

use oxigraph::io::RdfParser;
use spargebra::algebra::GraphTarget;
use spargebra::term::{GraphName, Quad};
use spargebra::{GraphUpdateOperation as Operation, Update};

use super::commit::{Changed, Revision};
use super::queries::{WithBookings, graph_name};
use super::service::SourceService;
use crate::api::{Caller, Inference, UpdateReply};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::BOOKINGS_GRAPH;
use crate::knowledge::store::{DEFAULT_SOURCE, RdfFormat, Selection, Store, write_triples};

/// The id of the named graph, if some source has that graph.
fn existing(store: &Store, iri: &str) -> Option<TermId> {
    store.terms.find_iri(iri).filter(|name| store.sources.graphs_named(*name).next().is_some())
}

impl SourceService {
    pub fn read_graph(
        &self,
        caller: &Caller,
        graph: Option<&str>,
        format: RdfFormat,
        with_bookings: WithBookings<'_>,
    ) -> Result<Vec<u8>> {
        let store = &self.snapshot()?.store;
        let store =
            if graph == Some(BOOKINGS_GRAPH) { &with_bookings(store, &self.matcher.limits(caller))? } else { store };
        let selection = match graph {
            Some(iri) => Selection::Graph(
                existing(store, iri).ok_or_else(|| Error::new(Code::NotFound, format!("there is no graph <{iri}>")))?,
            ),
            None if self.options.inference == Inference::None => Selection::Graph(
                store
                    .terms
                    .find(&crate::knowledge::store::source_graph(DEFAULT_SOURCE))
                    .unwrap_or(crate::base::vocab::rdf::NIL),
            ),
            None => Selection::Closure,
        };
        let mut text = Vec::new();
        write_triples(store, selection, format, &mut text).map_err(|cause| Error::io("the graph", &cause))?;
        Ok(text)
    }

    /// Adds the documents' triples to the graph, or with `replace` makes them its only contents. The reply is true if
    /// the graph was created.
    pub fn write_graph(
        &self,
        caller: &Caller,
        graph: Option<&str>,
        documents: &[(RdfFormat, &[u8])],
        replace: bool,
    ) -> Result<Changed<bool>> {
        let name = graph.map(graph_name).transpose()?;
        let mut operations = Vec::from_iter(replace.then(|| Operation::Clear {
            silent: true,
            graph: name.clone().map_or(GraphTarget::DefaultGraph, Into::into),
        }));
        operations.extend(name.clone().map(|graph| Operation::Create { silent: true, graph }));
        let graph_name = name.map_or(GraphName::DefaultGraph, Into::into);
        for (format, text) in documents {
            let invalid = |cause: &dyn std::fmt::Display| {
                Error::new(Code::Syntax, format!("not valid {}: {cause}", format.name()))
            };
            if *format == RdfFormat::RdfXml {
                crate::base::xml::check_whole("the body", &String::from_utf8_lossy(text), usize::MAX)?;
            }
            let parser = RdfParser::from_format(*format).without_named_graphs();
            let parser =
                parser.with_base_iri(graph.unwrap_or(crate::base::vocab::USER)).map_err(|cause| invalid(&cause))?;
            let quads = parser.for_slice(text).map(|quad| {
                let quad = quad.map_err(|cause| invalid(&cause))?;
                Ok(Quad {
                    subject: quad.subject,
                    predicate: quad.predicate,
                    object: quad.object,
                    graph_name: graph_name.clone(),
                })
            });
            operations.push(Operation::InsertData { data: quads.collect::<Result<_>>()? });
        }
        let update = Update { base_iri: None, operations };
        self.change(caller, |base| {
            let Revision { next, edits, .. } = self.updated(caller, base, &update)?;
            Ok(Revision::new(next, edits, graph.is_some_and(|iri| existing(&base.store, iri).is_none())))
        })
    }

    pub fn drop_graph(&self, caller: &Caller, graph: Option<&str>) -> Result<Changed<UpdateReply>> {
        let graph = graph.map(graph_name).transpose()?.map_or(GraphTarget::DefaultGraph, Into::into);
        let update = Update { base_iri: None, operations: vec![Operation::Drop { silent: false, graph }] };
        self.change(caller, |base| self.updated(caller, base, &update))
    }
}
