//! Decides whether a node with no site is the same machine as a node of that name that has one.

use std::collections::BTreeSet;

use oxigraph::model::Literal;

use super::evidence::{Evidence, nodes_named};
use super::notes::{Notes, term_of_key};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, owl};
use crate::knowledge::catalog::{FormerKeys, iri_of_key, key_of};
use crate::knowledge::import::is_same_inventory;
use crate::knowledge::merge::Observer;
use crate::knowledge::store::{Edit, IDENTITIES_SOURCE, Store};
use crate::snapshot::Snapshot;

/// The properties with which the source of identities joins a node or marks it, apart from `gm:nowKnownAs`.
const MARKS: [TermId; 4] = [owl::SAME_AS, gm::STATE, gm::STATE_REASON, gm::DISAGREEMENT];

/// Whether nodes may be joined, or are only to be reported.
#[derive(Clone, Copy, PartialEq)]
pub enum Joining {
    Allowed,
    ReportOnly,
}

/// What a node with no site turns out to be.
enum Verdict {
    /// No other node has its name.
    Alone,
    /// It is this node.
    Joined(TermId),
    /// It was joined to this node, and stays so although others have got its name since. The text says that.
    StillJoined(TermId, String),
    /// It is a node of its own, for a reason that people should know.
    Apart(String),
    /// It could be one of several nodes, and is not booked.
    Ambiguous(String),
}

/// The nodes of one name, as they would be if none were joined.
struct Namesakes<'a> {
    snapshot: &'a Snapshot,
    bare_key: NodeKey,
    /// The individuals that have no site of their own.
    unsited: Vec<TermId>,
    /// The nodes that have a site.
    sited: Vec<TermId>,
}

/// Whether several nodes may have the name, or may have had it before they were joined.
pub fn may_be_shared(store: &Store, name: &str) -> bool {
    !FormerKeys::of(store).is_empty() || nodes_named(store, name).len() > 1
}

/// Looks again at the nodes of each name, and clears the marks of the `touched` individuals that have none. Returns the
/// edit to the source of identities, and the new key of each node that it joins.
pub fn review_joins(
    snapshot: &Snapshot,
    names: &BTreeSet<&str>,
    touched: &[TermId],
    joining: Joining,
) -> (Option<Edit>, Vec<NodeKey>) {
    let store = &snapshot.store;
    let former_keys = FormerKeys::of(store);
    let mut notes = Notes::on(store);
    let mut joined = Vec::new();
    let noted = store.sources.graphs_of(IDENTITIES_SOURCE).next();
    let is_noted = |id: &TermId| noted.is_some_and(|graph| graph.triples.any([Some(*id), None, None]));
    for individual in touched.iter().copied().filter(is_noted) {
        MARKS.into_iter().for_each(|property| _ = notes.clear(notes.term(individual), property));
    }
    for name in names {
        let namesakes = Namesakes::of(snapshot, name, nodes_named(store, name));
        if namesakes.unsited.is_empty() {
            continue;
        }
        let verdict = namesakes.verdict(joining);
        if let Verdict::Joined(node) = verdict {
            let key = key_of(store, node);
            joined.extend((former_keys.present_key(&namesakes.bare_key).as_ref() != Some(&key)).then_some(key));
        }
        namesakes.note(&verdict, &mut notes);
    }
    (notes.into_edit(), joined)
}

impl<'a> Namesakes<'a> {
    fn of(snapshot: &'a Snapshot, name: &str, nodes: Vec<TermId>) -> Self {
        let store = &snapshot.store;
        let former_keys = FormerKeys::of(store);
        let bare_key = NodeKey { name: name.into(), site: None };
        let (sited, bare): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|node| key_of(store, *node).site.is_some());
        let noted = store.sources.graphs_of(IDENTITIES_SOURCE).next();
        let is_joined =
            |id: &TermId| noted.is_some_and(|graph| graph.triples.any([Some(*id), Some(owl::SAME_AS), None]));
        let joined_by_key = store.terms.find_iri(&iri_of_key(&bare_key)).filter(|id| {
            let node = former_keys.node_of(*id).filter(|node| node != id).map(|node| store.representative(node));
            former_keys.is_described(*id) && node.is_some_and(|node| sited.contains(&node))
        });
        let unsited = bare.iter().flat_map(|node| store.same_as(*node));
        let joined_by_iri = sited.iter().flat_map(|node| store.same_as(*node)).filter(is_joined);
        let unsited =
            unsited.chain(joined_by_iri).chain(joined_by_key).filter(|id| former_keys.is_described(*id)).collect();
        Self { snapshot, bare_key, unsited, sited }
    }

    /// The individuals that stand for a node with a site, apart from those that were joined to it.
    fn own_names(&self, node: TermId) -> impl Iterator<Item = TermId> {
        self.snapshot.store.same_as(node).filter(|same| !self.unsited.contains(same))
    }

    fn verdict(&self, joining: Joining) -> Verdict {
        let store = &self.snapshot.store;
        let name = &self.bare_key;
        let (foreign, mut candidates): (Vec<_>, Vec<_>) =
            self.sited.iter().copied().partition(|node| self.is_anothers(*node));
        if let [only] = Vec::from_iter(candidates.iter().copied().filter(|node| self.is_shown_to_be(*node)))[..] {
            candidates = vec![only];
        }
        let listed = |nodes: &[TermId]| {
            let keys = BTreeSet::from_iter(nodes.iter().map(|node| key_of(store, *node).to_string()));
            let more = if keys.len() > 5 { " or another" } else { "" };
            Vec::from_iter(keys.into_iter().take(5)).join(" or ") + more
        };
        let apart = |nodes: &[TermId], reason: &str| {
            Verdict::Apart(format!("{name} has no site, and is kept apart from {}: {reason}", listed(nodes)))
        };
        match candidates[..] {
            [] if foreign.is_empty() => Verdict::Alone,
            [] => apart(&foreign, "they belong to different providers"),
            [only] => match self.reason_to_keep_apart(only) {
                Some(reason) => apart(&candidates, &reason),
                None if joining == Joining::Allowed => Verdict::Joined(only),
                None => apart(&candidates, "they are probably one machine, and importing either again joins them"),
            },
            _ if let Some(node) = self.joined_so_far().filter(|node| self.reason_to_keep_apart(*node).is_none()) => {
                let text = format!(
                    "{name} has no site, and stays joined to it, but could be {}; give it a site",
                    listed(&candidates)
                );
                Verdict::StillJoined(node, text)
            }
            _ => Verdict::Ambiguous(format!(
                "{name} has no site, and could be {}; it is not booked until it is imported with one",
                listed(&candidates)
            )),
        }
    }

    /// The node with a site that the one with none is joined to at present.
    fn joined_so_far(&self) -> Option<TermId> {
        let store = &self.snapshot.store;
        let key = FormerKeys::of(store).present_key(&self.bare_key)?;
        self.sited.iter().copied().find(|node| key_of(store, *node) == key)
    }

    /// Whether the node with no site has a card in common with this one, or its inventory was imported again at this
    /// one's site.
    fn is_shown_to_be(&self, node: TermId) -> bool {
        let store = &self.snapshot.store;
        let bare = Evidence::on(store, self.unsited.iter().copied());
        let sited = Evidence::on(store, self.own_names(node));
        let is_imported_again =
            |own: &&str| sited.sources.iter().any(|other| own != other && is_same_inventory(own, other));
        bare.shares_a_card_with(&sited).unwrap_or_else(|| bare.sources.iter().any(is_imported_again))
    }

    /// Whether the node and the one with no site have providers, none of whom may change the other's.
    fn is_anothers(&self, node: TermId) -> bool {
        let snapshot = self.snapshot;
        let is_refused = |own: TermId, other: TermId| {
            let providers = snapshot.providers_of(own);
            !providers.is_empty() && providers.iter().all(|provider| snapshot.check_provider(provider, other).is_err())
        };
        self.unsited.iter().any(|bare| is_refused(*bare, node) && is_refused(node, *bare))
    }

    fn reason_to_keep_apart(&self, node: TermId) -> Option<String> {
        let store = &self.snapshot.store;
        let bare = Evidence::on(store, self.unsited.iter().copied());
        let sited = Evidence::on(store, self.own_names(node));
        if let Some(shares_a_card) = bare.shares_a_card_with(&sited) {
            return (!shares_a_card).then(|| "the UUIDs of their cards differ".to_owned());
        }
        let mut pairs = bare.observers.iter().flat_map(|own| sited.observers.iter().map(move |other| (own, other)));
        pairs.find_map(|(&(observer, own), &(other_observer, other))| {
            let kind = match observer {
                _ if observer != other_observer || own == other => return None,
                Observer::Agent => "agents",
                Observer::Scheduler if !is_same_inventory(own, other) => "schedulers",
                Observer::Scheduler | Observer::Probe => return None,
            };
            Some(format!("two different {kind} observe them, `{own}` and `{other}`"))
        })
    }

    fn note(&self, verdict: &Verdict, notes: &mut Notes<'_>) {
        let store = &self.snapshot.store;
        let bare_iri = iri_of_key(&self.bare_key);
        notes.clear(term_of_key(&self.bare_key), gm::NOW_KNOWN_AS);
        for &individual in &self.unsited {
            let subject = notes.term(individual);
            MARKS.into_iter().for_each(|property| _ = notes.clear(subject.clone(), property));
            match verdict {
                Verdict::Alone => {}
                Verdict::Joined(node) | Verdict::StillJoined(node, _) => {
                    if let Verdict::StillJoined(_, text) = verdict {
                        notes.add(subject.clone(), gm::DISAGREEMENT, Literal::from(&**text));
                    }
                    // The IRI that inventories give the node is preferred, so that precedence applies among them.
                    let sited_iri = iri_of_key(&key_of(store, *node));
                    let by_preference = |id: &TermId| (store.terms.text(*id) != sited_iri, store.terms.text(*id));
                    let target = notes.term(self.own_names(*node).min_by_key(by_preference).unwrap_or(*node));
                    *notes.clear(term_of_key(&self.bare_key), gm::NOW_KNOWN_AS) = vec![target.clone()];
                    // A node that RDF knows by an IRI of its own keeps that.
                    if store.terms.text(individual) != bare_iri {
                        notes.add(subject, owl::SAME_AS, target);
                    }
                }
                Verdict::Apart(text) => notes.add(subject, gm::DISAGREEMENT, Literal::from(&**text)),
                Verdict::Ambiguous(text) => {
                    notes.add(subject.clone(), gm::DISAGREEMENT, Literal::from(&**text));
                    notes.add(subject.clone(), gm::STATE, Literal::from("ambiguous"));
                    notes.add(subject, gm::STATE_REASON, Literal::from("several sites have a node of its name"));
                }
            }
        }
    }
}
