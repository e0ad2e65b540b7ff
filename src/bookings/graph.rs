//! Bookings as a read-only graph. It is laid over a snapshot for one query, so the reasoner never sees it.

use std::collections::HashMap;

use oxigraph::model::vocab::{rdf, xsd};
use oxigraph::model::{Literal, NamedNode, NamedNodeRef, Term};

use crate::api::Booking;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{BOOKINGS_GRAPH, GM, ours};
use crate::knowledge::catalog::{Catalog, Subject};
use crate::knowledge::store::sparql::Limits;
use crate::knowledge::store::{Action, BUILT_IN, DocumentBuilder, Edit, SourceInfo, SourceKind, Store};

/// Roughly the bytes that one statement takes, with its terms and its entries in the indexes.
const BYTES_FOR_A_STATEMENT: usize = 200;

/// The graph while it is being built, which counts against the limits of the query that needs it.
pub struct BookingsGraph<'a> {
    store: &'a Store,
    limits: &'a Limits,
    nodes: HashMap<NodeKey, TermId>,
    document: DocumentBuilder,
    statements: usize,
}

impl<'a> BookingsGraph<'a> {
    pub fn new(store: &'a Store, catalog: &Catalog, limits: &'a Limits) -> Self {
        let population = catalog.table(store, Subject::Node, &[]).population;
        let nodes = population.rows().iter().map(|row| (population.key(*row).clone(), population.id(*row))).collect();
        Self { store, limits, nodes, document: DocumentBuilder::default(), statements: 0 }
    }

    pub fn add(&mut self, shown: Booking) -> Result<()> {
        if let Some(error) = (self.limits.interruption)() {
            return Err(error);
        }
        if self.statements * BYTES_FOR_A_STATEMENT > self.limits.memory {
            return Err(Error::new(Code::QueryBudget, "the graph of bookings takes more memory than a query may"));
        }
        let Self { store, nodes, document, statements, .. } = self;
        let mut add = |subject: &NamedNode, property: &str, value: Term| {
            let predicate = if property == "type" { rdf::TYPE.into_owned() } else { ours(property) };
            *statements += 1;
            let graph = NamedNodeRef::new_unchecked(BOOKINGS_GRAPH);
            document.add_to(Some(graph.into()), [subject.into(), (&predicate).into(), value.as_ref()]);
        };
        let time = |time: jiff::Timestamp| Literal::new_typed_literal(time.to_string(), xsd::DATE_TIME);

        let iri = NamedNode::new_unchecked(format!("{GM}booking:{}", shown.id));
        add(&iri, "type", ours("Agreement").into());
        let texts =
            [("id", shown.id), ("state", shown.state.to_string()), ("goal", shown.goal), ("bookedBy", shown.owner)];
        let optional = [("bookedFor", shown.project), ("problem", shown.problem)];
        for (property, text) in
            texts.into_iter().chain(optional.into_iter().filter_map(|(key, text)| Some((key, text?))))
        {
            add(&iri, property, Literal::from(text).into());
        }
        for (property, value) in [("start", time(shown.start)), ("end", time(shown.end)), ("cost", shown.cost.into())] {
            add(&iri, property, value.into());
        }
        for (number, held) in shown.allocations.iter().enumerate() {
            let part = NamedNode::new_unchecked(format!("{}/{number}", iri.as_str()));
            add(&iri, "allocation", part.clone().into());
            add(&part, "type", ours("Allocation").into());
            let amounts = [("totalCPUs", held.cpus.into()), ("memory", held.memory.into())];
            for (property, value) in amounts.into_iter().chain([("start", time(held.start)), ("end", time(held.end))]) {
                add(&part, property, value.into());
            }
            let key = NodeKey { name: held.node.as_str().into(), site: held.site.as_deref().map(Into::into) };
            if let Some(node) = nodes.get(&key) {
                add(&part, "node", store.terms.term(*node).into_owned());
            }
            let texts = [("name", &held.node)].into_iter().chain(held.site.iter().map(|site| ("site", site)));
            for (property, text) in
                texts.chain(held.gpus.iter().map(|gpu| ("gpuName", gpu))).filter(|it| !it.1.is_empty())
            {
                add(&part, property, Literal::from(&**text).into());
            }
        }
        Ok(())
    }

    /// Returns a copy of the store with the graph in it.
    pub fn finish(self) -> Store {
        let mut overlaid = self.store.clone();
        if self.statements > 0 {
            let action = Action::Replace(SourceInfo::of_kind(SourceKind::BuiltIn), self.document.finish());
            overlaid.apply(&Edit { source: format!("{BUILT_IN}bookings"), action });
        }
        overlaid
    }
}
