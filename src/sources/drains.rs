//! Takes nodes and cards out of service, and back.
//!
//! The source of drains lists them by their identities. Its triples give a state to whichever individuals those are at
//! present, and are written anew whenever that changes.

use std::collections::HashSet;

use oxigraph::model::Literal;
use serde::{Deserialize, Serialize};

use super::commit::{Changed, Revision};
use super::service::SourceService;
use crate::api::{Caller, DrainRequest, Drained, ResumeRequest, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{CardIdentity, NodeKey, TermId, is_same_uuid};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{
    FormerKeys, Identified, Population, Subject, bad_state, devices_and_sliced_cards, key_of, out_of_service,
};
use crate::knowledge::store::{Action, DocumentBuilder, Edit, SourceInfo, SourceKind, Store};
use crate::snapshot::Snapshot;

const SOURCE: &str = "gridmatch/drains";
const MAX_REASON: usize = 1_000;

/// A node or a card that is out of service. It is stored as JSON, so a new field needs a default.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Drain {
    node: NodeKey,
    /// The card's latest name and its identity, unless the whole node is drained.
    card: Option<(String, CardIdentity)>,
    reason: Option<String>,
}

fn stored(store: &Store) -> Result<Vec<Drain>> {
    let Some(SourceInfo { kind: SourceKind::Drains(text), .. }) = store.sources.info(SOURCE) else {
        return Ok(Vec::new());
    };
    serde_json::from_str(text).map_err(|cause| Error::new(Code::Storage, format!("the drains cannot be read: {cause}")))
}

fn cards_of(store: &Store, node: TermId) -> Identified {
    Identified::of(store, devices_and_sliced_cards(store, node))
}

impl Drain {
    /// Brings the names up to date, and returns the node or the card if it is there.
    fn follow(&mut self, store: &Store, population: &Population) -> Option<TermId> {
        if let Some(key) = FormerKeys::of(store).present_key(&self.node) {
            self.node = key;
        }
        let node = population.id(population.named(&self.node.name).find(|row| *population.key(*row) == self.node)?);
        let Some((name, identity)) = &mut self.card else { return Some(node) };
        let cards = cards_of(store, node);
        let (device, present) = cards.find(name, identity)?;
        *name = device.name.to_string();
        *identity = present.clone();
        Some(device.id)
    }
}

impl SourceService {
    /// Returns the edit that keeps the drains on their nodes and cards in `store`, unless they are there already.
    pub(super) fn drains_after_change(&self, store: &Store) -> Result<Option<Edit>> {
        let drains = stored(store)?;
        if drains.is_empty() { Ok(None) } else { self.storing(store, drains) }
    }

    /// Returns the edit that makes `drains` the only ones, unless it would change nothing.
    fn storing(&self, store: &Store, mut drains: Vec<Drain>) -> Result<Option<Edit>> {
        let population = self.matcher.catalog.table(store, Subject::Node, &[]).population;
        let mut document = DocumentBuilder::default();
        for drain in &mut drains {
            let Some(subject) = drain.follow(store, &population) else { continue };
            let values = [(gm::STATE, Some("drained")), (gm::STATE_REASON, drain.reason.as_deref())];
            for (property, text) in values.into_iter().filter_map(|(property, text)| Some((property, text?))) {
                document.add(store.terms.term(subject), store.terms.term(property), &Literal::from(text));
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

    /// Takes a node or one card out of service. Draining it again replaces the reason, if there is a new one.
    pub fn drain(&self, caller: &Caller, request: &DrainRequest) -> Result<Changed<Drained>> {
        let reason = request.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
        if reason.is_some_and(|reason| reason.len() > MAX_REASON || reason.contains(char::is_control)) {
            return Err(Error::new(Code::BadValue, format!("a reason is one line of at most {MAX_REASON} bytes")));
        }
        self.change(&Caller::new(caller.name(), Role::Admin), |base| {
            let target = self.target(caller, base, &request.node, request.gpu.as_deref())?;
            let card = target.card?;
            let (same, mut drains) =
                self.split_drains(&base.store, card.as_ref().map_or(target.node, |(id, ..)| *id))?;
            let reason = reason.map(str::to_owned).or(same.into_iter().find_map(|drain| drain.reason));
            let node = key_of(&base.store, target.node);
            let subject = card.as_ref().map_or(target.node, |(id, ..)| *id);
            let gpu = card.as_ref().map(|(_, name, _)| name.clone());
            drains.push(Drain { node, card: card.map(|(_, name, identity)| (name, identity)), reason });
            self.revision(base, drains, target.node, gpu, Some(subject))
        })
    }

    /// Puts a node or a card that was drained back into service. The node's drained cards stay drained.
    pub fn resume(&self, caller: &Caller, request: &ResumeRequest) -> Result<Changed<Drained>> {
        self.change(&Caller::new(caller.name(), Role::Admin), |base| {
            let store = &base.store;
            let target = self.target(caller, base, &request.node, request.gpu.as_deref())?;
            let subject = target.card.as_ref().ok().map(|card| card.as_ref().map_or(target.node, |(id, ..)| *id));
            let (mut ended, mut drains) = self.split_drains(store, subject.unwrap_or(gm::NODE))?;
            if ended.is_empty() {
                // A card that has gone since it was drained is still known by its last name.
                let key = key_of(store, target.node);
                let is_meant = |it: &mut Drain| {
                    it.node == key
                        && it.card.as_ref().zip(request.gpu.as_ref()).is_some_and(|((name, _), gpu)| name == gpu)
                };
                ended.extend(drains.extract_if(.., is_meant));
            }
            let gpu = match target.card {
                Err(error) if ended.is_empty() => return Err(error),
                card => card.ok().flatten().map(|(_, name, _)| name).or(request.gpu.clone()),
            };
            let revision = self.revision(base, drains, target.node, gpu, subject)?;
            match subject.and_then(|subject| kept_out_by_others(&revision.next.store, subject)) {
                Some(error) if ended.is_empty() => Err(error.about(request.gpu.as_ref().unwrap_or(&request.node))),
                warning => {
                    Ok(Revision { reply: Drained { warnings: Vec::from_iter(warning), ..revision.reply }, ..revision })
                }
            }
        })
    }

    /// Splits the stored drains into those of `subject` and the rest.
    fn split_drains(&self, store: &Store, subject: TermId) -> Result<(Vec<Drain>, Vec<Drain>)> {
        let population = self.matcher.catalog.table(store, Subject::Node, &[]).population;
        Ok(stored(store)?.into_iter().partition(|drain| drain.clone().follow(store, &population) == Some(subject)))
    }

    /// Returns the revision that stores `drains`, and replies with the state that `subject` is then in.
    fn revision(
        &self,
        base: &Snapshot,
        drains: Vec<Drain>,
        node: TermId,
        gpu: Option<String>,
        subject: Option<TermId>,
    ) -> Result<Revision<Drained>> {
        let edits = Vec::from_iter(self.storing(&base.store, drains)?);
        let next = base.revised(&edits)?;
        let store = &next.store;
        let NodeKey { name, site } = key_of(store, node);
        let reply = Drained {
            node: name.to_string(),
            site: site.as_deref().map(str::to_owned),
            gpu,
            state: subject.map_or("gone", |subject| bad_state(store, subject).unwrap_or("up")).to_owned(),
            reason: subject.and_then(|subject| crate::knowledge::catalog::state_reason(store, subject)),
            warnings: Vec::new(),
        };
        Ok(Revision { next, edits, reply })
    }

    /// Finds the node and the card that a request names. Fails unless the caller is an admin or the node's provider.
    fn target(&self, caller: &Caller, snapshot: &Snapshot, node: &str, gpu: Option<&str>) -> Result<Target> {
        caller.require(Role::Provider, "drain or resume a node")?;
        let store = &snapshot.store;
        let population = self.matcher.catalog.table(store, Subject::Node, &[]).population;
        let (name, site) = node.split_once('@').map_or((node, None), |(name, site)| (name, Some(site)));
        let exact = population.named(name).find(|row| population.key(*row).site.as_deref() == site);
        let id = population.id(exact.map_or_else(|| population.find(store, node), Ok)?);
        if caller.role() != Role::Admin && !snapshot.providers_of(id).contains(caller.name()) {
            return Err(Error::new(
                Code::Forbidden,
                format!("only an admin or a provider of `{node}` can drain or resume it"),
            ));
        }
        Ok(Target { node: id, card: gpu.map(|gpu| card_called(store, id, gpu)).transpose() })
    }
}

/// What a request to drain or resume is about.
struct Target {
    node: TermId,
    /// The card with its name and identity, if the request names one, or the error if the node has no such card.
    card: Result<Option<(TermId, String, CardIdentity)>>,
}

/// Finds a card by its name, its number, its UUID or its bus address.
fn card_called(store: &Store, node: TermId, text: &str) -> Result<(TermId, String, CardIdentity)> {
    let cards = cards_of(store, node);
    let address = crate::knowledge::import::drivers::bus_address(text);
    let found = cards.0.iter().find(|(device, identity)| {
        device.name.eq_ignore_ascii_case(text)
            || device.name.strip_prefix("gpu") == Some(text)
            || identity.uuid.as_ref().is_some_and(|uuid| is_same_uuid(uuid, text))
            || (address.is_some() && identity.bus_address == address)
    });
    found.map(|(device, identity)| (device.id, device.name.to_string(), identity.clone())).ok_or_else(|| {
        let names: Vec<_> = cards.0.iter().map(|(device, _)| &*device.name).collect();
        let has = if names.is_empty() { "it has none".to_owned() } else { format!("it has {}", names.join(", ")) };
        Error::new(Code::NotFound, format!("{} has no card `{text}`; {has}", key_of(store, node)))
    })
}

/// Returns an error that says what else keeps a node or a card out of service, if anything does.
fn kept_out_by_others(store: &Store, subject: TermId) -> Option<Error> {
    let state = out_of_service(store, subject)?;
    let facts = store.facts.matching([Some(subject), Some(gm::STATE), None]);
    let bad = facts.filter(|fact| !crate::base::values::is_up(store.plain_text(fact[2])));
    let source = bad.flat_map(|fact| store.sources.graphs_asserting(fact)).next();
    let origin = source.map(|graph| format!(" by the word of `{}`", graph.source)).unwrap_or_default();
    Some(Error::new(Code::Conflict, format!("it is {state}{origin}, which `resume` cannot change")))
}
