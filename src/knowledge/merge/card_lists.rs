//! Reads what each source says of a machine's cards, and how far its word counts.

use std::collections::BTreeMap;

use super::pairing::{Listed, Models};
use super::precedence::rank;
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdfs};
use crate::knowledge::import;
use crate::knowledge::store::{AGENT_SOURCES, Graph, SourceKind, Store};

/// The properties that link a node to its cards and their slices.
pub const ROLES: [TermId; 3] = [gm::HAS_GPU, gm::HAS_SLICED_GPU, gm::HAS_MIG_SLICE];

/// A source that sees a machine's cards, where others only describe them. The earlier ones see better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Observer {
    Agent,
    /// What the machine reported at one time, as with `import local`.
    Probe,
    Scheduler,
}

pub fn observer_of(store: &Store, graph: &Graph) -> Option<Observer> {
    match store.sources.kind_of(graph) {
        SourceKind::Import(_) if graph.source.starts_with(AGENT_SOURCES) => Some(Observer::Agent),
        SourceKind::Import(format) if import::is_probe(format) => Some(Observer::Probe),
        SourceKind::Import(format) if import::is_scheduler(format) => Some(Observer::Scheduler),
        _ => None,
    }
}

/// The cards and slices that one graph gives one node.
pub struct CardList<'a> {
    pub graph: &'a Graph,
    /// The node, as the graph names it.
    pub node: TermId,
    /// The cards, in the order of their names.
    pub cards: Vec<Listed<'a>>,
    /// What kind of observer the source is, if it is one and has seen all the cards.
    pub observer: Option<Observer>,
    /// Whether the source says that these are all the node's cards. Plain RDF only adds to a list.
    pub is_whole: bool,
    /// Whether the source is an inventory.
    pub is_inventory: bool,
}

/// Returns the one of `ROLES` that a property is, or is under.
fn role_of(store: &Store, property: TermId) -> Option<TermId> {
    ROLES.into_iter().find(|role| *role == property || store.facts.contains([property, rdfs::SUB_PROPERTY_OF, *role]))
}

/// Whether the graph says anything of which cards the node has.
pub fn may_list_cards(store: &Store, graph: &Graph, node: TermId) -> bool {
    let mut properties = graph.triples.matching([Some(node), None, None]).map(|fact| fact[1]);
    properties.any(|property| [gm::HAS_NO, gm::MAY_HAVE].contains(&property) || role_of(store, property).is_some())
}

/// Returns the lists of one machine, in the order of their sources' precedence. `members` maps each name of the machine
/// to the one that is in force.
pub fn card_lists<'a>(store: &'a Store, models: &Models<'a>, members: &BTreeMap<TermId, TermId>) -> Vec<CardList<'a>> {
    let mut lists = Vec::new();
    for &node in members.keys() {
        for graph in store.sources.graphs_about(node).filter(|graph| may_list_cards(store, graph, node)) {
            let links = graph.triples.matching([Some(node), None, None]).filter(|link| !link[2].is_literal());
            let cards = links.filter_map(|[_, link, card]| Some(models.read(graph, role_of(store, link)?, card)));
            let mut cards: Vec<_> = cards.collect();
            cards.sort_by_key(|card| (card.name.len(), card.name, card.id));
            cards.dedup_by_key(|card| card.id);
            let kind = store.sources.kind_of(graph);
            let is_inventory = rank(kind).is_some();
            let is_whole = (is_inventory || *kind == SourceKind::Concepts)
                && !graph.triples.contains([node, gm::MAY_HAVE, gm::HAS_GPU]);
            let observer = observer_of(store, graph).filter(|_| is_whole);
            lists.push(CardList { graph, node, cards, observer, is_whole, is_inventory });
        }
    }
    lists.sort_by_key(|it| (rank(store.sources.kind_of(it.graph)), members[&it.node] != it.node, &it.graph.source));
    lists
}
