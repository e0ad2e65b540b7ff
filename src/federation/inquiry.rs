//! One question, put to this broker and its peers at once and under one deadline.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::broker_filter::BrokerFilter;
use super::peer::PeerRecord;
use super::questions::Question;
use super::rounds::{Hop, Rounds, passed_over};
use super::service::Federation;
use super::survey::Survey;
use crate::api::federation::{Finding, Findings, HopContext, Inquiry};
use crate::api::{Caller, PeerStatus};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::parallel::beside;
use crate::base::secrets::secret;

/// A peer has to answer within this fraction of the time that its caller waits. So its reply arrives in time even if it
/// has waited in vain for peers of its own.
const PASSED_ON: f64 = 0.8;

impl Federation {
    /// The hop context for a request that starts at this broker.
    pub fn new_hop_context(&self) -> Result<HopContext> {
        let terms = &self.bookings.settings()?.controls.federation;
        let hops = terms.hops.get();
        let threshold = terms.threshold.0;
        let milliseconds = terms.wait().as_millis() as u64;
        Ok(HopContext {
            id: secret()?,
            through: Vec::new(),
            hops,
            weakest: 10,
            threshold,
            scope: String::new(),
            milliseconds,
        })
    }

    /// The hop context for passing a caller's request on. Each limit is the stricter of the caller's and this broker's.
    pub fn relayed(&self, caller: &Caller, hop_context: &HopContext) -> Result<HopContext> {
        if hop_context.through.is_empty() {
            return Err(Error::new(Code::BadRequest, "a peer's request names the broker that it comes from"));
        }
        let own = self.new_hop_context()?;
        Ok(HopContext {
            hops: hop_context.hops.min(own.hops),
            threshold: hop_context.threshold.max(own.threshold),
            milliseconds: hop_context.milliseconds.min(own.milliseconds),
            scope: format!("{}/{}", caller.name(), hop_context.scope),
            ..hop_context.clone()
        })
    }

    /// Puts a question to this broker and its peers, and keeps what the `brokers` that may answer say. `here` gives this
    /// broker's own answer, to the request as its user wrote it.
    pub fn survey<Q: Question>(
        &self,
        question: &Q,
        brokers: &BrokerFilter,
        here: impl FnOnce() -> Result<Q::Answer>,
    ) -> Result<Survey<Q::Answer>> {
        let mut findings = self.inquire(question, &self.new_hop_context()?, brokers, here)?;
        // A broker that was reached in several ways counts once.
        let merit = |it: &Finding<Q::Answer>| {
            (
                !it.route.is_empty(),
                it.answer.is_none(),
                !brokers.leads_through(&it.route),
                it.route.len(),
                it.status as u8,
                it.route.clone(),
            )
        };
        let mut seen = HashSet::new();
        findings.sort_by_cached_key(merit);
        findings.retain(|it| {
            it.id.clone().is_none_or(|id| seen.insert(id)) || (it.route.len() == 1 && it.answer.is_none())
        });
        // A mistake that this broker finds in the request counts whichever brokers may answer.
        findings.retain(|it| {
            let has_failed =
                it.error.as_ref().is_some_and(|error| !error.is_refusal() && error.code() != Code::UnknownName);
            brokers.allows(&it.route) || (has_failed && (it.route.is_empty() || brokers.leads_through(&it.route)))
        });
        findings.sort_by(|a, b| (a.route.len(), &a.route).cmp(&(b.route.len(), &b.route)));
        Ok(Survey(findings))
    }

    /// Answers a peer's question and passes it on to further peers. If `only` gives a route, just the broker at its end
    /// answers. A question that has been here before may get no findings.
    pub fn take_inquiry<Q: Question>(
        &self,
        caller: &Caller,
        Inquiry { hop_context, only, request }: &Inquiry<Q>,
    ) -> Result<Findings<Q::Answer>> {
        let peer_caller = self.peer_caller(caller, &hop_context.scope)?;
        let onward = self.relayed(caller, hop_context)?;
        let id = self.broker_id()?;
        if hop_context.through == [&*id] {
            return Err(Error::new(Code::Conflict, "it is the broker that asks, or has a copy of its database"));
        }
        if let Some(route) = only {
            let answer = if route.is_empty() {
                request.answer(self, &peer_caller)
            } else {
                self.ask_only(&onward, route, request)
            };
            return Ok(Findings { findings: vec![own_finding(id, answer)] });
        }
        let is_new =
            !hop_context.through.contains(&id) && self.visits.lock().is_new(hop_context, peer_caller.view.as_deref());
        Ok(Findings {
            findings: if is_new {
                self.inquire(request, &onward, &BrokerFilter::default(), || request.answer(self, &peer_caller))?
            } else {
                Vec::new()
            },
        })
    }

    /// Puts the question only to the broker at the end of the route.
    pub fn ask_only<Q: Question>(&self, hop_context: &HopContext, route: &[String], question: &Q) -> Result<Q::Answer> {
        let (peer, hop_context, wait) = self.first_hop(hop_context, route, true)?;
        let inquiry = Inquiry { hop_context, only: Some(route[1..].to_vec()), request: question };
        let mut survey = Survey(self.call::<Findings<Q::Answer>>(&peer, Q::ROUTE, &inquiry, wait)?.findings);
        survey.0.first_mut().and_then(|it| it.answer.take()).ok_or_else(|| survey.refusal())
    }

    /// Returns the first peer of a route, the hop context to send to it, and how long to wait for it. If `needs_trust`
    /// is set, the limits on hops and confidence apply.
    pub fn first_hop(
        &self,
        hop_context: &HopContext,
        route: &[String],
        needs_trust: bool,
    ) -> Result<(PeerRecord, HopContext, Duration)> {
        let name = &route[0];
        let id = self.broker_id()?;
        let wait = Duration::from_millis(hop_context.milliseconds);
        let forbidden = |message: String| Error::new(Code::Forbidden, message);
        let peer = self.peer_record(name)?.ok_or_else(|| forbidden(format!("there is no agreement with `{name}`")))?;
        let hop_context = if hop_context.through.contains(&id) {
            Err("its route goes round in a circle".to_owned())
        } else if needs_trust {
            hop_context.onward(&id, peer.confidence)
        } else {
            Ok(HopContext { through: [&hop_context.through[..], &[id]].concat(), ..hop_context.clone() })
        };
        Ok((peer, passed_on(hop_context.map_err(forbidden)?, wait), wait))
    }

    /// Asks the peers in rounds until an answer satisfies the question, no peer is left, or the time is up. `here`
    /// works out this broker's own answer during the first round.
    fn inquire<Q: Question>(
        &self,
        question: &Q,
        hop_context: &HopContext,
        brokers: &BrokerFilter,
        here: impl FnOnce() -> Result<Q::Answer>,
    ) -> Result<Vec<Finding<Q::Answer>>> {
        let deadline = Instant::now() + Duration::from_millis(hop_context.milliseconds);
        let settings = self.bookings.settings()?;
        let id = self.broker_id()?;
        let mut rounds = Rounds::plan(self, &settings.controls.federation, hop_context, &id, &question.subject())?;
        // While peers that are worth asking remain for later rounds, a round gets only half of the time that is left.
        let time = |rounds: &Rounds<'_>| {
            deadline.saturating_duration_since(Instant::now()) / (1 + u32::from(rounds.has_hope()))
        };
        // With adaptive neighbours, a relaying broker asks its peers only if it has no answer itself.
        let first =
            if rounds.is_adaptive() && !hop_context.through.is_empty() { Vec::new() } else { rounds.next_hopeful() };
        let wait = time(&rounds);
        let (heard, own) = beside(&first, |hop| self.ask(hop, question, wait), here);
        let mut findings = vec![own_finding(id, own)];
        findings.extend(heard.into_iter().flatten());
        let is_met = |finding: &Finding<Q::Answer>| finding.answer.as_ref().is_some_and(Q::is_met);
        while !findings.iter().any(|finding| is_met(finding) && brokers.allows(&finding.route))
            && Instant::now() < deadline
            && let next_hops @ [_, ..] = &rounds.next()[..]
        {
            let wait = time(&rounds);
            findings.extend(beside(next_hops, |hop| self.ask(hop, question, wait), || ()).0.into_iter().flatten());
        }
        findings.iter().for_each(|finding| rounds.learn(finding, is_met(finding)));
        findings.extend(rounds.finish(self)?);
        Ok(findings)
    }

    /// Asks one peer. Returns its findings with the peer's name put before their routes, or one that says why it
    /// failed.
    fn ask<Q: Question>(
        &self,
        Hop { peer, hop_context }: &Hop,
        question: &Q,
        wait: Duration,
    ) -> Vec<Finding<Q::Answer>> {
        let inquiry = Inquiry { hop_context: passed_on(hop_context.clone(), wait), only: None, request: question };
        match self.call::<Findings<Q::Answer>>(peer, Q::ROUTE, &inquiry, wait) {
            Ok(Findings { mut findings }) => {
                findings.iter_mut().for_each(|it| it.route.insert(0, peer.name.clone()));
                findings
            }
            Err(error) if error.code() == Code::Unreachable => {
                vec![passed_over(peer, PeerStatus::Silent, Some(error))]
            }
            Err(error) => vec![passed_over(peer, PeerStatus::Refused, Some(error))],
        }
    }
}

fn own_finding<A>(id: String, outcome: Result<A>) -> Finding<A> {
    let status = if outcome.is_ok() { PeerStatus::Answered } else { PeerStatus::Refused };
    let (answer, error) = outcome.map_or_else(|error| (None, Some(error)), |answer| (Some(answer), None));
    Finding { route: Vec::new(), id: Some(id), status, answer, error }
}

/// Returns the hop context to send to a peer for which this broker will wait as long as `wait`. The peer's time limit
/// is the fraction [`PASSED_ON`] of that.
fn passed_on(hop_context: HopContext, wait: Duration) -> HopContext {
    HopContext { milliseconds: wait.mul_f64(PASSED_ON).as_millis() as u64, ..hop_context }
}
