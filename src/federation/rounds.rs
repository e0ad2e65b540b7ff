//! Which peers to ask, and in which order.

use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;

use super::neighbours::{Kind, Neighbours};
use super::peer::PeerRecord;
use super::service::Federation;
use crate::api::PeerStatus;
use crate::api::federation::{Finding, HopContext};
use crate::base::diagnostic::{Code, Error, Result};
use crate::config::FederationSettings;
use crate::knowledge::catalog::{Goal, resolve_goal};

/// The name of the setting that holds the adaptive neighbours.
const NEIGHBOURS: &str = "neighbours";
static IRI: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<[^<>\s]+>").expect("a valid pattern"));

/// A peer that could be asked, and the hop context with which the request would reach it.
pub struct Hop {
    pub peer: PeerRecord,
    pub hop_context: HopContext,
}

/// The peers that are still to be asked one question, and what the answers so far say about the neighbours.
pub struct Rounds<'a> {
    terms: &'a FederationSettings,
    kind: Kind,
    /// The adaptive neighbours, or `None` if all peers are asked at once.
    neighbours: Option<Neighbours<String>>,
    /// The outcomes that `learn` has noted: a peer's name, and whether its answer satisfied the question.
    lessons: Vec<(String, bool)>,
    /// The peers not yet asked whose summaries do not rule an answer out.
    hopeful: Vec<Hop>,
    /// The peers whose summaries show no match. They may have changed since, so they are asked if no other has an
    /// answer.
    ruled_out: Vec<Hop>,
    /// The peers that the limits on hops and confidence exclude, each with the reason.
    untrusted: Vec<(PeerRecord, String)>,
    /// The name and broker id of every peer that has a URL.
    allowed: Vec<(String, Option<String>)>,
}

impl Federation {
    pub fn stored_neighbours(&self) -> Result<Option<Neighbours<String>>> {
        let is_adaptive = self.bookings.settings()?.controls.federation.neighbours.is_some();
        Ok(self.database.read_one(|tables| tables.setting(NEIGHBOURS))?.filter(|_| is_adaptive))
    }

    /// Reads a question's subject as a goal. Returns `None` if it is not a goal that this broker can read.
    pub fn goal_in(&self, subject: &str) -> Result<Option<Goal>> {
        Ok(resolve_goal(&self.sources.snapshot()?.store, "goal", subject)
            .ok()
            .filter(|_| !subject.is_empty())
            .map(|it| it.0))
    }
}

impl<'a> Rounds<'a> {
    /// Groups the peers into those worth asking, those whose summaries show no match, and those that the limits on hops
    /// and confidence exclude. Peers that the request has passed through are left out.
    pub fn plan(
        federation: &Federation,
        terms: &'a FederationSettings,
        hop_context: &HopContext,
        own_id: &str,
        subject: &str,
    ) -> Result<Self> {
        let names: String =
            std::collections::BTreeSet::from_iter(IRI.find_iter(subject).map(|it| it.as_str())).into_iter().collect();
        let kind = Kind(xxhash_rust::xxh3::xxh3_64(names.as_bytes()) as u32);
        let goal = federation.goal_in(subject)?;
        let mut peers = federation.peer_records()?;
        peers.retain(|it| it.url.is_some());
        let allowed: Vec<_> = peers.iter().map(|it| (it.name.clone(), it.broker_id().cloned())).collect();
        let (hopeful, ruled_out, untrusted) = Default::default();
        let mut rounds =
            Self { terms, kind, neighbours: None, lessons: Vec::new(), hopeful, ruled_out, untrusted, allowed };
        if let Some(degree) = terms.neighbours {
            let stored = federation.stored_neighbours()?;
            let names = rounds.names();
            rounds.neighbours.insert(stored.unwrap_or(Neighbours::new([]))).fit(
                &names,
                degree.get().into(),
                &mut Rng::new(),
            );
        }
        for peer in peers.into_iter().filter(|it| it.broker_id().is_none_or(|id| !hop_context.through.contains(id))) {
            match hop_context.onward(own_id, peer.confidence) {
                Err(cause) => rounds.untrusted.push((peer, cause)),
                Ok(hop_context) => {
                    // A summary says nothing of the brokers behind the peer, and those may be newer than it. So a peer
                    // that is trusted enough to relay is never ruled out.
                    let is_out =
                        peer.fresh_summary(terms.period(), federation.clock.real()).zip(goal.as_ref()).is_some_and(
                            |((_, it), goal)| it.census.rules_out(goal) && hop_context.onward("", u8::MAX).is_err(),
                        );
                    let group = if is_out { &mut rounds.ruled_out } else { &mut rounds.hopeful };
                    group.push(Hop { peer, hop_context });
                }
            }
        }
        Ok(rounds)
    }

    fn names(&self) -> Vec<String> {
        self.allowed.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn is_adaptive(&self) -> bool {
        self.neighbours.is_some()
    }

    /// Whether any peer whose summary does not rule an answer out is still to be asked.
    pub fn has_hope(&self) -> bool {
        !self.hopeful.is_empty()
    }

    /// Takes the next round's peers from those whose summaries do not rule an answer out. It takes all of them, or with
    /// adaptive neighbours at most the configured `fanout`.
    pub fn next_hopeful(&mut self) -> Vec<Hop> {
        let Some(neighbours) = &self.neighbours else { return std::mem::take(&mut self.hopeful) };
        let allowed = self.names();
        let random = &mut Rng::new();
        let next = |_| {
            let place = |name: &String| self.hopeful.iter().position(|hop| hop.peer.name == *name);
            let name =
                neighbours.choose(self.kind, &allowed, self.terms.exploration.0, |it| place(it).is_some(), random)?;
            Some(self.hopeful.remove(place(&name)?))
        };
        (0..self.terms.fanout.get()).filter_map(next).collect()
    }

    /// Takes the peers for the next round. Those whose summaries show no match are taken only when no others are left.
    pub fn next(&mut self) -> Vec<Hop> {
        if self.has_hope() { self.next_hopeful() } else { std::mem::take(&mut self.ruled_out) }
    }

    /// Notes whether a finding satisfied the question, so that `finish` can adapt the neighbours. A relayed success is
    /// credited to the broker that gave it if that is a peer too, and otherwise to the relaying peer. A relayed failure
    /// counts against nobody.
    pub fn learn<A>(&mut self, finding: &Finding<A>, is_met: bool) {
        let Some(first) = finding.route.first() else { return };
        let known = self.allowed.iter().find(|(_, id)| id.is_some() && *id == finding.id);
        if is_met {
            self.lessons.push((known.map_or(first, |(name, _)| name).clone(), true));
        } else if finding.route.len() == 1 {
            self.lessons.push((first.clone(), false));
        }
    }

    /// Stores what was learnt about the neighbours. Returns a finding for each peer that was not asked, with the
    /// reason.
    pub fn finish<A>(self, federation: &Federation) -> Result<Vec<Finding<A>>> {
        if let (Some(own), Some(degree)) = (&self.neighbours, self.terms.neighbours) {
            let transaction = federation.database.write()?;
            // Other requests may have changed the neighbours meanwhile, so the noted outcomes are applied to the
            // neighbours as they are stored now.
            let mut neighbours = transaction.tables().setting(NEIGHBOURS)?.unwrap_or_else(|| own.clone());
            neighbours.fit(&self.names(), degree.get().into(), &mut Rng::new());
            for (peer, has_answered) in &self.lessons {
                if *has_answered { neighbours.answered(self.kind, peer) } else { neighbours.declined(self.kind, peer) }
            }
            transaction.tables().set(NEIGHBOURS, &neighbours)?;
            transaction.commit()?;
        }
        let unasked = self.hopeful.into_iter().map(|it| passed_over(&it.peer, PeerStatus::NotAsked, None));
        let ruled_out = self.ruled_out.into_iter().map(|Hop { peer, .. }| {
            let heard = peer.summary.iter().map(|(at, _)| crate::base::values::Instant::from(*at));
            let error = heard.map(|at| Error::new(Code::NoMatch, format!("its summary of {at} shows no match"))).next();
            passed_over(&peer, PeerStatus::RuledOut, error)
        });
        let untrusted = self.untrusted.into_iter();
        let untrusted = untrusted
            .map(|(it, cause)| passed_over(&it, PeerStatus::Untrusted, Some(Error::new(Code::Forbidden, cause))));
        Ok(unasked.chain(ruled_out).chain(untrusted).collect())
    }
}

/// The entry in a question's results for a peer that gave no answer, or was not asked.
pub fn passed_over<A>(peer: &PeerRecord, status: PeerStatus, error: Option<Error>) -> Finding<A> {
    Finding { route: vec![peer.name.clone()], id: peer.broker_id().cloned(), status, answer: None, error }
}
