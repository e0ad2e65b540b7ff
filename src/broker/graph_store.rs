//! Whole graphs, as the Graph Store Protocol reads and writes them. `None` is the default graph.

use oxigraph::io::RdfParser;
use spargebra::algebra::GraphTarget;
use spargebra::term::{GraphName, Quad};
use spargebra::{GraphUpdateOperation as Operation, Update};

use super::Broker;
use super::commit::Proposal;
use super::queries::graph_name;
use crate::api::Inference;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::knowledge::store::{DEFAULT_SOURCE, RdfFormat, Selection, Store, write_triples};

fn existing(store: &Store, iri: &str) -> Option<TermId> {
    store.terms.find_iri(iri).filter(|name| store.sources.graphs_named(*name).next().is_some())
}

impl Broker {
    pub(crate) fn read_graph(&self, graph: Option<&str>, format: RdfFormat) -> Result<Vec<u8>> {
        let store = &self.knowledge()?.store;
        let store = if graph == Some(crate::base::vocab::BOOKINGS_GRAPH) { &self.with_bookings(store)? } else { store };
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

    /// Adds the documents to the graph, or puts them in its place. True if that created it.
    pub(crate) fn write_graph(
        &self,
        graph: Option<&str>,
        documents: &[(RdfFormat, &[u8])],
        replace: bool,
    ) -> Result<bool> {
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
        self.change(|base| {
            let Proposal { next, edits, .. } = self.updated(base, &update)?;
            Ok(Proposal { next, edits, reply: graph.is_some_and(|iri| existing(&base.store, iri).is_none()) })
        })
    }

    pub(crate) fn drop_graph(&self, graph: Option<&str>) -> Result<()> {
        let graph = graph.map(graph_name).transpose()?.map_or(GraphTarget::DefaultGraph, Into::into);
        let update = Update { base_iri: None, operations: vec![Operation::Drop { silent: false, graph }] };
        self.change(|base| self.updated(base, &update)).map(drop)
    }
}
