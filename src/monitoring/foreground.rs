//! The machine on which a user runs a command in the foreground. Running there does not put it into the inventory.

use oxigraph::model::{Literal, NamedNode};

use super::reports::add_deployment;
use super::service::Monitor;
use crate::api::Caller;
use crate::api::agents::{Acknowledgement, Description, Report};
use crate::base::diagnostic::Result;
use crate::base::values::NodeKey;
use crate::base::vocab::{self, gm, ours};
use crate::knowledge::catalog::describe_inventory;
use crate::knowledge::import::{Inventory, local};
use crate::knowledge::store::{Action, DocumentBuilder, Edit, SourceInfo, SourceKind, Store, number_literal};
use crate::sources::{Revision, agent_name};

/// The source that describes this machine. It is in this process's memory alone.
const SOURCE: &str = "this machine";

impl Monitor {
    /// Takes the report of the machine that this process runs on. Unless an agent has already put the machine into the
    /// inventory, only the tools that are deployed on it are stored.
    pub fn take_foreground_report(&self, caller: &Caller, report: &Report) -> Result<Acknowledgement> {
        let store = &self.sources.snapshot()?.store;
        let node = self.sources.own_node(caller, store, report.node.as_deref().unwrap_or(&report.host))?;
        let source = format!("agent/{}", agent_name(&node));
        let stored =
            store.sources.graphs_of(&source).any(|it| it.triples.any([None, Some(vocab::rdf::TYPE), Some(gm::NODE)]));
        if stored {
            // The machine's agent has put it into the inventory, so this report updates that description as any other
            // would.
            return self.take_report(caller, report);
        }
        if let Some(description) = &report.description {
            if !self.sources.has_node(store, &node) {
                self.bookings.note_private_node();
            }
            self.show_this_machine(&node, report, description)?;
            self.store_deployments(&node, &source, description)?;
        }
        Ok(Acknowledgement {
            node: agent_name(&node),
            is_described: report.description.is_some(),
            ..Acknowledgement::default()
        })
    }

    /// Adds the machine's live values to this process's snapshot, and its hardware unless the inventory has that.
    fn show_this_machine(&self, node: &NodeKey, report: &Report, description: &Description) -> Result<()> {
        let mut machine = local::machine(local::Report { name: node.name.to_string(), ..description.machine.clone() });
        machine.site = node.site.as_deref().map(str::to_owned);
        let inventory = Inventory {
            machines: Vec::from_iter(self.bookings.has_private_node().then_some(machine)),
            ..Inventory::default()
        };
        self.sources.unlogged_editor().revise(|base| {
            let (mut document, _) = describe_inventory(&base.store, SOURCE, &inventory)?;
            for (property, value) in &report.values {
                document.add(&iri_of(node), &ours(property), &number_literal(*value));
            }
            for entry in &description.recipes {
                document.add(&iri_of(node), &ours("allowsRecipe"), &Literal::from(&**entry));
            }
            base.revised(&[Edit { source: SOURCE.to_owned(), action: replacement(document) }])
        })
    }

    /// Stores the tools that are deployed on the machine as the source `source`, or removes that if there are none.
    fn store_deployments(&self, node: &NodeKey, source: &str, description: &Description) -> Result<()> {
        let action = |store: &Store| {
            if description.deployments.is_empty() {
                return Action::Remove;
            }
            let mut document = DocumentBuilder::default();
            for (property, text) in
                [("name", &node.name)].into_iter().chain(node.site.iter().map(|site| ("site", site)))
            {
                document.add(&iri_of(node), &ours(property), &Literal::from(&**text));
            }
            description.deployments.iter().for_each(|it| add_deployment(&mut document, store, &iri_of(node), it));
            replacement(document)
        };
        self.change_sources(|base| {
            let mut edits = vec![Edit { source: source.to_owned(), action: action(&base.store) }];
            let next = base.revised(&edits)?;
            if base.store.sources.diff(&next.store.sources).iter().next().is_none() {
                edits.clear();
            }
            Ok(Revision::new(next, edits, ()))
        })
    }
}

fn iri_of(node: &NodeKey) -> NamedNode {
    NamedNode::new_unchecked(vocab::node_iri(node.site.as_deref(), &node.name))
}

fn replacement(document: DocumentBuilder) -> Action {
    Action::Replace(SourceInfo::of_kind(SourceKind::Import(local::FORMAT.name.to_owned())), document.finish())
}
