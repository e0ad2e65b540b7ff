//! The nodes and cards that are drained.
//!
//! The source of drains lists them by their identities. Its triples give a state to whichever individuals those are at
//! present, and are written anew whenever that changes.

use std::collections::HashSet;
use std::sync::Arc;

use oxigraph::model::Literal;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{CardIdentity, NodeKey, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{
    Catalog, FormerKeys, Identified, Population, Subject, devices_and_sliced_cards, key_of, nodes_with_card,
};
use crate::knowledge::store::{Action, DocumentBuilder, Edit, SourceInfo, SourceKind, Store};
use crate::matching::MISSING;

const SOURCE: &str = "gridmatch/drains";

/// A node or a card that is out of service. It is stored as JSON, so a new field needs a default.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Drain {
    pub node: NodeKey,
    /// The card's latest name and its identity, unless the whole node is drained.
    pub card: Option<(String, CardIdentity)>,
    pub reason: Option<String>,
}

/// The drains of one snapshot.
pub struct Drains<'a> {
    store: &'a Store,
    population: Arc<Population>,
    pub all: Vec<Drain>,
}

fn stored(store: &Store) -> Result<Vec<Drain>> {
    let Some(SourceInfo { kind: SourceKind::Drains(text), .. }) = store.sources.info(SOURCE) else {
        return Ok(Vec::new());
    };
    serde_json::from_str(text).map_err(|cause| Error::new(Code::Storage, format!("the drains cannot be read: {cause}")))
}

pub fn cards_of(store: &Store, node: TermId) -> Identified {
    Identified::of(store, devices_and_sliced_cards(store, node))
}

impl Drain {
    /// What names the drain's card while that is not there: its UUID, or else its last name with a mark.
    pub fn name_of_absent_card(&self) -> Option<String> {
        let (name, identity) = self.card.as_ref()?;
        Some(identity.uuid.clone().unwrap_or_else(|| format!("{name}{MISSING}")))
    }
}

impl<'a> Drains<'a> {
    pub fn of(store: &'a Store, catalog: &Catalog) -> Result<Self> {
        Ok(Self { store, population: catalog.table(store, Subject::Node, &[]).population, all: stored(store)? })
    }

    /// Returns the edit that keeps the drains on their nodes and cards in `store`, unless they are there already.
    pub fn after_change(store: &Store, catalog: &Catalog) -> Result<Option<Edit>> {
        if store.sources.info(SOURCE).is_none() { Ok(None) } else { Drains::of(store, catalog)?.into_edit() }
    }

    fn node(&self, key: &NodeKey) -> Option<TermId> {
        let row = self.population.named(&key.name).find(|row| self.population.key(*row) == key)?;
        Some(self.population.id(row))
    }

    /// Brings a drain's names up to date, and returns its node or its card if that is there. A card that has been put
    /// into another machine takes its drain along.
    pub fn follow(&self, drain: &mut Drain) -> Option<TermId> {
        let store = self.store;
        if let Some(key) = FormerKeys::of(store).present_key(&drain.node) {
            drain.node = key;
        }
        let Some((name, identity)) = &mut drain.card else { return self.node(&drain.node) };
        let holders = identity.uuid.as_deref().map(|uuid| nodes_with_card(store, uuid)).unwrap_or_default();
        let node = if let [holder] = holders[..] { holder } else { self.node(&drain.node)? };
        let cards = cards_of(store, node);
        let (device, present) = cards.find(name, identity)?;
        *name = device.name.to_string();
        *identity = identity.updated_to(present);
        drain.node = key_of(store, node);
        Some(device.id)
    }

    /// Removes and returns the drains for which `is_meant` holds. It is given each drain with its node or card.
    pub fn take(&mut self, is_meant: impl Fn(&Drain, Option<TermId>) -> bool) -> Vec<Drain> {
        let all = std::mem::take(&mut self.all).into_iter();
        let (taken, kept) = all.partition(|drain| is_meant(drain, self.follow(&mut drain.clone())));
        self.all = kept;
        taken
    }

    /// Returns the edit that makes these the only drains, unless it would change nothing.
    pub fn into_edit(self) -> Result<Option<Edit>> {
        let store = self.store;
        let mut drains = self.all.clone();
        let mut document = DocumentBuilder::default();
        let mut add = |subject: TermId, property: TermId, text: &str| {
            document.add(store.terms.term(subject), store.terms.term(property), &Literal::from(text));
        };
        for drain in &mut drains {
            if let Some(subject) = self.follow(drain) {
                add(subject, gm::STATE, "drained");
                drain.reason.iter().for_each(|reason| add(subject, gm::STATE_REASON, reason));
            } else if let Some((node, card)) = self.node(&drain.node).zip(drain.name_of_absent_card()) {
                let reason = drain.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
                let text = format!(
                    "its card `{card}` is drained{reason}, and is not among those on offer; `resume` takes that name"
                );
                add(node, gm::DISAGREEMENT, &text);
            }
        }
        let document = document.finish();
        let stated = store.sources.graphs_of(SOURCE).flat_map(|graph| graph.triples.iter()).map(|it| store.decode(it));
        if drains == stored(store)? && stated.collect::<HashSet<_>>() == document.triples().collect() {
            return Ok(None);
        }
        let text = serde_json::to_string(&drains).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        let info = SourceInfo::of_kind(SourceKind::Drains(text));
        let action = if drains.is_empty() { Action::Remove } else { Action::Replace(info, document) };
        Ok(Some(Edit { source: SOURCE.to_owned(), action }))
    }
}
