//! The requests `drain` and `resume`.

use super::commit::{Changed, Revision};
use super::drains::{Drain, Drains, cards_of};
use super::identity::uuids_of;
use super::service::SourceService;
use crate::api::{Caller, Consequences, DrainRequest, Drained, ResumeRequest, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{CardIdentity, NodeKey, TermId, is_same_uuid, is_up};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Subject, bad_state, key_of, out_of_service, state_reason};
use crate::knowledge::import::drivers::bus_address;
use crate::knowledge::store::Store;
use crate::snapshot::Snapshot;

const MAX_REASON: usize = 1_000;

/// What a request to drain or resume is about.
struct Target {
    key: NodeKey,
    /// The card's name and identity, unless the request is about the whole node.
    card: Option<(String, CardIdentity)>,
    /// The node or the card, if it is on offer.
    id: Option<TermId>,
}

impl SourceService {
    /// Takes a node or one card out of service. Draining it again replaces the reason, if there is a new one.
    pub fn drain(&self, caller: &Caller, request: &DrainRequest) -> Result<Changed<Drained>> {
        let reason = request.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
        if reason.is_some_and(|reason| reason.len() > MAX_REASON || reason.contains(char::is_control)) {
            return Err(Error::new(Code::BadValue, format!("a reason is one line of at most {MAX_REASON} bytes")));
        }
        self.change_drains(caller, |base| {
            let node = self.drainable_node(caller, base, &request.node)?;
            let target = Target::of(&base.store, node, request.gpu.as_deref())?;
            let mut drains = Drains::of(&base.store, &self.matcher.catalog)?;
            let earlier = drains.take(|drain, id| id == target.id && (id.is_some() || drain.card == target.card));
            let reason = reason.map(str::to_owned).or(earlier.into_iter().find_map(|drain| drain.reason));
            drains.all.push(Drain { node: target.key.clone(), card: target.card.clone(), reason });
            let mut revision = revision(base, drains, target, "drained")?;
            if request.dry_run {
                revision.edits.clear();
                revision.reply.consequences = Some(Consequences::default());
            }
            Ok(revision)
        })
    }

    /// Puts a node or a card that was drained back into service. The node's drained cards stay drained.
    pub fn resume(&self, caller: &Caller, request: &ResumeRequest) -> Result<Changed<Drained>> {
        self.change_drains(caller, |base| {
            let mut drains = Drains::of(&base.store, &self.matcher.catalog)?;
            let node = self.drainable_node(caller, base, &request.node);
            let key = node.as_ref().map(|node| key_of(&base.store, *node));
            let is_on_node = |drain: &Drain| match &key {
                Ok(key) => drain.node == *key,
                Err(_) => {
                    caller.role() == Role::Admin
                        && drain.node.to_string().rsplit('/').next() == request.node.split('@').next()
                }
            };
            let absent = drains
                .take(|drain, id| id.is_none() && is_on_node(drain) && drain.name_of_absent_card() == request.gpu);
            if let Some(Drain { node, card, .. }) = absent.into_iter().next() {
                return revision(base, drains, Target { key: node, card, id: None }, "gone");
            }
            let target = Target::of(&base.store, node?, request.gpu.as_deref())?;
            let id = target.id;
            let was_drained = !drains.take(|_, drained| drained.is_some() && drained == id).is_empty();
            let mut revision = revision(base, drains, target, "gone")?;
            match id.and_then(|id| kept_out_by_others(&revision.next.store, id)) {
                Some(error) if !was_drained => return Err(error.about(request.gpu.as_ref().unwrap_or(&request.node))),
                Some(warning) => revision.reply.warnings.push(warning),
                None if !was_drained => revision.reply.warnings.push(Error::new(Code::Conflict, "it was not drained")),
                None => {}
            }
            Ok(revision)
        })
    }

    /// Commits a change to the source of drains, which no provider owns. `propose` checks the caller's right to the node.
    fn change_drains(
        &self,
        caller: &Caller,
        propose: impl Fn(&Snapshot) -> Result<Revision<Drained>>,
    ) -> Result<Changed<Drained>> {
        caller.require(Role::Provider, "drain or resume a node")?;
        self.change(&Caller::new(caller.name(), Role::Admin), propose)
    }

    /// Finds the node that a request names. Fails unless the caller is an admin or one of its providers.
    fn drainable_node(&self, caller: &Caller, snapshot: &Snapshot, text: &str) -> Result<TermId> {
        let store = &snapshot.store;
        let population = self.matcher.catalog.table(store, Subject::Node, &[]).population;
        let (name, site) = text.split_once('@').map_or((text, None), |(name, site)| (name, Some(site)));
        let exact = population.named(name).find(|row| population.key(*row).site.as_deref() == site);
        let node = population.id(exact.map_or_else(|| population.find(store, text), Ok)?);
        if caller.role() != Role::Admin && !snapshot.providers_of(node).contains(caller.name()) {
            let message = format!("only an admin or a provider of `{text}` can drain or resume it");
            return Err(Error::new(Code::Forbidden, message));
        }
        Ok(node)
    }
}

impl Target {
    /// Finds the node itself, or its card with this name, number, UUID or bus address.
    fn of(store: &Store, node: TermId, gpu: Option<&str>) -> Result<Self> {
        let key = key_of(store, node);
        let Some(text) = gpu else { return Ok(Self { key, card: None, id: Some(node) }) };
        let cards = cards_of(store, node);
        let address = bus_address(text);
        let found = cards.0.iter().find(|(device, identity)| {
            device.name.eq_ignore_ascii_case(text)
                || device.name.strip_prefix("gpu") == Some(text)
                || identity.uuid.as_ref().is_some_and(|uuid| is_same_uuid(uuid, text))
                || (address.is_some() && identity.bus_address == address)
        });
        if let Some((device, identity)) = found {
            return Ok(Self { key, card: Some((device.name.to_string(), identity.clone())), id: Some(device.id) });
        }
        // A card that a shorter list withholds has no name, but may come into service later.
        if let Some(uuid) = uuids_of(store, node).into_iter().find(|uuid| is_same_uuid(uuid, text)) {
            let role = store.terms.text(gm::HAS_GPU).to_owned();
            let identity = CardIdentity { role, uuid: Some(uuid.to_owned()), ..CardIdentity::default() };
            return Ok(Self { key, card: Some((uuid.to_owned(), identity)), id: None });
        }
        let names: Vec<_> = cards.0.iter().map(|(device, _)| &*device.name).collect();
        let has = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        Err(Error::new(Code::NotFound, format!("{key} has no card `{text}`; it has {has}")))
    }
}

/// Returns the revision that stores the drains. Its reply has the target's state, or `if_absent` if it is not on offer.
fn revision(
    base: &Snapshot,
    drains: Drains<'_>,
    Target { key, card, id }: Target,
    if_absent: &str,
) -> Result<Revision<Drained>> {
    let edits = Vec::from_iter(drains.into_edit()?);
    let next = base.revised(&edits)?;
    let reply = Drained {
        node: key.name.to_string(),
        site: key.site.as_deref().map(str::to_owned),
        gpu: card.map(|(name, _)| name),
        state: id.map_or(if_absent, |id| bad_state(&next.store, id).unwrap_or("up")).to_owned(),
        reason: id.and_then(|id| state_reason(&next.store, id)),
        warnings: Vec::new(),
        consequences: None,
    };
    Ok(Revision::new(next, edits, reply))
}

/// Returns an error that says what else keeps a node or a card out of service, if anything does.
fn kept_out_by_others(store: &Store, subject: TermId) -> Option<Error> {
    let state = out_of_service(store, subject)?;
    let facts = store.facts.matching([Some(subject), Some(gm::STATE), None]);
    let bad = facts.filter(|fact| !is_up(store.plain_text(fact[2])));
    let source = bad.flat_map(|fact| store.sources.graphs_asserting(fact)).next();
    let origin = source.map(|graph| format!(" by the word of `{}`", graph.source)).unwrap_or_default();
    Some(Error::new(Code::Conflict, format!("it is {state}{origin}, which `resume` cannot change")))
}
