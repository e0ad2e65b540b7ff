//! Bookings as a read-only graph. It is laid over a snapshot for one query, so the reasoner never sees it.

use std::collections::HashMap;

use oxigraph::model::vocab::{rdf, xsd};
use oxigraph::model::{Literal, NamedNode, NamedNodeRef, Term};

use super::Broker;
use super::agreements::booking;
use crate::catalog::Subject;
use crate::diagnostic::Result;
use crate::storage::Period;
use crate::store::{Action, BUILT_IN, DocumentBuilder, Edit, SourceInfo, SourceKind, Store};
use crate::vocab::{BOOKINGS_GRAPH, GM, ours};

impl Broker {
    pub(super) fn with_bookings(&self, store: &Store) -> Result<Store> {
        let agreements = self.database.read(|tables| tables.bookings(Period::Ever, usize::MAX))?;
        let mut overlaid = store.clone();
        if agreements.is_empty() {
            return Ok(overlaid);
        }
        let nodes = self.catalog.table(store, Subject::Node, &[]).population;
        let nodes: HashMap<_, _> =
            nodes.rows().iter().map(|row| (nodes.key(*row), store.terms.term(nodes.id(*row)))).collect();
        let (mut document, now) = (DocumentBuilder::default(), self.now());
        let mut add = |subject: &NamedNode, property: &str, value: Term| {
            let predicate = if property == "type" { rdf::TYPE.into_owned() } else { ours(property) };
            let graph = NamedNodeRef::new_unchecked(BOOKINGS_GRAPH);
            document.add_to(Some(graph.into()), [subject.into(), (&predicate).into(), value.as_ref()]);
        };
        for agreement in &agreements {
            let (shown, iri) =
                (booking(agreement, now), NamedNode::new_unchecked(format!("{GM}booking:{}", agreement.id)));
            add(&iri, "type", ours("Agreement").into());
            for (property, text) in [("id", shown.id), ("state", shown.state.to_string()), ("goal", shown.goal)] {
                add(&iri, property, Literal::from(text).into());
            }
            for (property, time) in [("start", shown.start), ("end", shown.end)] {
                add(&iri, property, Literal::new_typed_literal(time.to_string(), xsd::DATE_TIME).into());
            }
            for (number, claim) in agreement.claims.iter().enumerate() {
                let part = NamedNode::new_unchecked(format!("{}/{number}", iri.as_str()));
                add(&iri, "allocation", part.clone().into());
                add(&part, "type", ours("Allocation").into());
                add(&part, "totalCPUs", Literal::from(claim.amounts.cpus).into());
                add(&part, "memory", Literal::from(claim.amounts.memory).into());
                nodes.get(&claim.node).into_iter().for_each(|node| add(&part, "node", node.into_owned()));
                let key =
                    [("name", &claim.node.name)].into_iter().chain(claim.node.site.iter().map(|site| ("site", site)));
                for (property, text) in key.chain(claim.gpus.iter().map(|gpu| ("gpuName", gpu))) {
                    add(&part, property, Literal::from(&**text).into());
                }
            }
        }
        let action = Action::Replace(SourceInfo::of_kind(SourceKind::BuiltIn), document.finish());
        overlaid.apply(&Edit { source: format!("{BUILT_IN}bookings"), action });
        Ok(overlaid)
    }
}
