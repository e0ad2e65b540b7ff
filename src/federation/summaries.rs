//! Makes and fetches summaries, in which a broker tells its peers what nodes it has and how busy they are.

use jiff::Timestamp;

use super::peer::PeerRecord;
use super::service::Federation;
use crate::api::{Caller, Operation as _, SiteSummary, operations as op};
use crate::base::diagnostic::Result;
use crate::base::parallel::beside;
use crate::base::values::{Instant, Seconds};
use crate::matching::GoalText;

/// The number of levels into which a peer's free share of CPUs is rounded, for computing the entropy of its reports.
const STATES: f64 = 5.0;

pub fn is_within(time: Timestamp, period: Seconds, now: Timestamp) -> bool {
    (0..period.0).contains(&(Instant::from(now) - Instant::from(time)).0)
}

impl PeerRecord {
    /// The peer's summary, if it arrived within the last `period`. `now` must be the real time, and not one given by
    /// `--now`.
    pub fn fresh_summary(&self, period: Seconds, now: Timestamp) -> Option<&(Timestamp, SiteSummary)> {
        self.summary.as_ref().filter(|(heard, _)| is_within(*heard, period, now))
    }
}

impl Federation {
    /// Summarises the nodes that the calling peer may see.
    pub fn site_summary(&self, caller: &Caller) -> Result<SiteSummary> {
        let peer_caller = self.peer_caller(caller, "")?;
        let resolved = self.matcher.resolve(
            caller,
            self.sources.snapshot()?,
            GoalText { goal: "Node", view: peer_caller.view.as_deref(), ..GoalText::default() },
        )?;
        let (cpus, busy) = self.bookings.load_of(&resolved)?;
        let onward = self.peer_records()?.into_iter().filter(|it| it.url.is_some() && it.name != caller.name());
        Ok(SiteSummary {
            id: self.broker_id()?,
            at: self.clock.now().timestamp(),
            census: resolved.matcher().census(),
            cpus: cpus as u64,
            load: if cpus > 0.0 { busy / cpus } else { 0.0 },
            relays: onward.map(|it| it.confidence).max().unwrap_or(0),
        })
    }

    /// Fetches a new summary from each peer that has not been asked for a period, and returns the updated records.
    pub fn refreshed(&self, mut peers: Vec<PeerRecord>) -> Result<Vec<PeerRecord>> {
        let terms = &self.bookings.settings()?.controls.federation;
        let is_due = |it: &PeerRecord| {
            it.url.is_some() && it.asked.is_none_or(|at| !is_within(at, terms.period(), self.clock.real()))
        };
        let ask = |it: &&mut PeerRecord| self.call::<SiteSummary>(it, op::AskSummary::ROUTE, &(), terms.wait());
        let due: Vec<_> = peers.iter_mut().filter(|it| is_due(it)).collect();
        let now = self.clock.real();
        let (summaries, ()) = beside(&due, ask, || ());
        for (peer, summary) in due.into_iter().zip(summaries) {
            let take_in = |it: &mut PeerRecord| {
                it.asked = Some(now);
                it.failure = summary.as_ref().err().cloned();
                if let Ok(summary) = &summary {
                    it.states.push(((1.0 - summary.load) * STATES).min(STATES - 1.0) as u8);
                    it.summary = Some((now, summary.clone()));
                }
            };
            // The agreement's URL may have changed meanwhile. The reply is then from the wrong server, and is not
            // stored.
            self.amend_peer(&peer.name, |stored| {
                if stored.url == peer.url {
                    take_in(stored)
                }
            })?;
            take_in(peer);
        }
        Ok(peers)
    }
}
