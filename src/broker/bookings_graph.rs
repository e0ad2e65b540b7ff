//! Bookings as a read-only graph. It is laid over a snapshot for one query, so the reasoner never sees it.

use std::collections::HashMap;

use oxigraph::model::vocab::{rdf, xsd};
use oxigraph::model::{Literal, NamedNode, NamedNodeRef, Term};

use super::Broker;

use crate::api::BookingsRequest;
use crate::base::diagnostic::Result;
use crate::base::values::NodeKey;
use crate::base::vocab::{BOOKINGS_GRAPH, GM, ours};
use crate::knowledge::catalog::Subject;
use crate::knowledge::store::{Action, BUILT_IN, DocumentBuilder, Edit, SourceInfo, SourceKind, Store};

impl Broker {
    pub(super) fn with_bookings(&self, store: &Store) -> Result<Store> {
        let bookings = self.bookings(&BookingsRequest { all: true, ..BookingsRequest::default() })?.bookings;
        let mut overlaid = store.clone();
        if bookings.is_empty() {
            return Ok(overlaid);
        }
        let nodes = self.catalog.table(store, Subject::Node, &[]).population;
        let nodes: HashMap<_, _> =
            nodes.rows().iter().map(|row| (nodes.key(*row), store.terms.term(nodes.id(*row)))).collect();
        let mut document = DocumentBuilder::default();
        let mut add = |subject: &NamedNode, property: &str, value: Term| {
            let predicate = if property == "type" { rdf::TYPE.into_owned() } else { ours(property) };
            let graph = NamedNodeRef::new_unchecked(BOOKINGS_GRAPH);
            document.add_to(Some(graph.into()), [subject.into(), (&predicate).into(), value.as_ref()]);
        };
        let time = |time: jiff::Timestamp| Literal::new_typed_literal(time.to_string(), xsd::DATE_TIME);
        for shown in bookings {
            let iri = NamedNode::new_unchecked(format!("{GM}booking:{}", shown.id));
            add(&iri, "type", ours("Agreement").into());
            let texts =
                [("id", shown.id), ("state", shown.state.to_string()), ("goal", shown.goal), ("bookedBy", shown.owner)];
            let optional = [("bookedFor", shown.project), ("problem", shown.problem)];
            for (property, text) in
                texts.into_iter().chain(optional.into_iter().filter_map(|(it, text)| Some((it, text?))))
            {
                add(&iri, property, Literal::from(text).into());
            }
            for (property, value) in
                [("start", time(shown.start)), ("end", time(shown.end)), ("cost", shown.cost.into())]
            {
                add(&iri, property, value.into());
            }
            for (number, held) in shown.allocations.iter().enumerate() {
                let part = NamedNode::new_unchecked(format!("{}/{number}", iri.as_str()));
                add(&iri, "allocation", part.clone().into());
                add(&part, "type", ours("Allocation").into());
                let amounts = [("totalCPUs", held.cpus.into()), ("memory", held.memory.into())];
                for (property, value) in
                    amounts.into_iter().chain([("start", time(held.start)), ("end", time(held.end))])
                {
                    add(&part, property, value.into());
                }
                let key = NodeKey { name: held.node.as_str().into(), site: held.site.as_deref().map(Into::into) };
                nodes.get(&key).into_iter().for_each(|node| add(&part, "node", node.into_owned()));
                let texts = [("name", &held.node)].into_iter().chain(held.site.iter().map(|site| ("site", site)));
                for (property, text) in
                    texts.chain(held.gpus.iter().map(|gpu| ("gpuName", gpu))).filter(|it| !it.1.is_empty())
                {
                    add(&part, property, Literal::from(&**text).into());
                }
            }
        }
        let action = Action::Replace(SourceInfo::of_kind(SourceKind::BuiltIn), document.finish());
        overlaid.apply(&Edit { source: format!("{BUILT_IN}bookings"), action });
        Ok(overlaid)
    }
}
