//! Finds the node that a former site and name now stand for.
//!
//! The source of identities links the IRI of each former key to the node, by `gm:nowKnownAs`. A node that is renamed
//! again gets a further link, so links form chains.

use super::key_of;
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, node_iri};
use crate::knowledge::store::{IDENTITIES_SOURCE, Index, SourceKind, Store};

/// The most links of a chain that are followed.
const MAX_LINKS: usize = 64;

#[derive(Clone, Copy)]
pub struct FormerKeys<'a> {
    store: &'a Store,
    links: Option<&'a Index>,
}

/// Returns the IRI that an inventory gives the node with this key.
pub fn iri_of_key(key: &NodeKey) -> String {
    node_iri(key.site.as_deref(), &key.name)
}

impl<'a> FormerKeys<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store, links: store.sources.graphs_of(IDENTITIES_SOURCE).next().map(|graph| &graph.triples) }
    }

    pub fn is_empty(self) -> bool {
        self.links.is_none_or(Index::is_empty)
    }

    pub fn differ_from(self, other: Self) -> bool {
        match self.links.zip(other.links) {
            Some((own, others)) => own.differs_from(others),
            None => self.is_empty() != other.is_empty(),
        }
    }

    /// The individual that `former` is linked to, whether or not that still exists.
    pub fn link_of(self, former: TermId) -> Option<TermId> {
        self.links?.objects(former, gm::NOW_KNOWN_AS).next()
    }

    /// Whether a source that people gave says something about the individual, under this very name.
    pub fn is_described(self, individual: TermId) -> bool {
        let sources = &self.store.sources;
        let is_ours =
            |kind: &SourceKind| matches!(kind, SourceKind::Live | SourceKind::Identities | SourceKind::Drains(_));
        let mut graphs = sources.graphs_about(individual).filter(|graph| !is_ours(sources.kind_of(graph)));
        // The IRIs of keys are described by a name. Other individuals may have theirs under a site's own property.
        let property = self.store.terms.text(individual).starts_with(crate::base::vocab::GM).then_some(gm::NAME);
        graphs.any(|graph| graph.triples.any([Some(individual), property, None]))
    }

    /// The node that the IRI of a former key stands for: the last in its chain that some source describes.
    pub fn node_of(self, former: TermId) -> Option<TermId> {
        let next = |id: &TermId| self.link_of(*id).filter(|next| next != id && *next != former);
        let chain = std::iter::successors(self.link_of(former), next).take(MAX_LINKS);
        chain.filter(|id| self.is_described(*id)).last()
    }

    /// The IRIs of the node's former keys.
    pub fn of_node(self, node: TermId) -> Vec<TermId> {
        let Some(links) = self.links else { return Vec::new() };
        let mut found = Vec::new();
        let mut pending = vec![node];
        while let Some(later) = pending.pop() {
            for former in links.subjects(gm::NOW_KNOWN_AS, later) {
                if former != node && !found.contains(&former) {
                    found.push(former);
                    pending.push(former);
                }
            }
        }
        found.retain(|former| self.node_of(*former) == Some(node));
        found
    }

    /// The individual that an IRI stands for now. That is the IRI itself, unless it is a former key's.
    pub fn individual(self, iri: &str) -> Option<TermId> {
        self.store.terms.find_iri(iri).map(|id| self.node_of(id).unwrap_or(id))
    }

    /// The present key of the node that had `key`, or `None` if that key is no former one.
    pub fn present_key(self, key: &NodeKey) -> Option<NodeKey> {
        self.links?;
        let node = self.node_of(self.store.terms.find_iri(&iri_of_key(key))?)?;
        Some(key_of(self.store, node)).filter(|present| present != key && self.store.is_a(node, gm::NODE))
    }
}
