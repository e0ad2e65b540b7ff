//! What brokers tell each other of themselves.

use jiff::Timestamp;

use super::peer::Partner;
use super::service::Federation;
use crate::api::{Caller, Operation as _, SiteSummary, operations as op};
use crate::base::diagnostic::Result;
use crate::base::parallel::beside;
use crate::base::values::{Instant, Seconds};
use crate::matching::Wording;

/// The levels of free capacity that entropy tells apart.
const STATES: f64 = 5.0;

fn is_within(time: Timestamp, period: Seconds, now: Timestamp) -> bool {
    (0..period.0).contains(&(Instant::from(now) - Instant::from(time)).0)
}

impl Partner {
    /// The peer's summary, if it came within the last period. `now` is the real time, which peers go by.
    pub fn fresh_summary(&self, period: Seconds, now: Timestamp) -> Option<&(Timestamp, SiteSummary)> {
        self.summary.as_ref().filter(|(heard, _)| is_within(*heard, period, now))
    }
}

impl Federation {
    /// Of what the caller may see.
    pub fn site_summary(&self, caller: &Caller) -> Result<SiteSummary> {
        let guest = self.guest(caller, "")?;
        let wish = self.matcher.wish(
            caller,
            self.sources.snapshot()?,
            Wording { goal: "Node", view: guest.view.as_deref(), ..Wording::default() },
        )?;
        let (cpus, busy) = self.bookings.load_of(&wish)?;
        let onward = self.partners()?.into_iter().filter(|it| it.url.is_some() && it.name != caller.name());
        Ok(SiteSummary {
            id: self.broker_id()?,
            at: self.clock.now().timestamp(),
            census: wish.matcher().census(),
            cpus: cpus as u64,
            load: if cpus > 0.0 { busy / cpus } else { 0.0 },
            relays: onward.map(|it| it.confidence).max().unwrap_or(0),
        })
    }

    /// The same, after asking those that have not been asked for a period.
    pub fn refreshed(&self, mut partners: Vec<Partner>) -> Result<Vec<Partner>> {
        let terms = &self.bookings.settings()?.controls.federation;
        let is_due = |it: &Partner| {
            it.url.is_some() && it.asked.is_none_or(|at| !is_within(at, terms.period(), self.clock.real()))
        };
        let ask = |it: &&mut Partner| self.call::<SiteSummary>(it, op::AskSummary::ROUTE, &(), terms.wait());
        let due: Vec<_> = partners.iter_mut().filter(|it| is_due(it)).collect();
        let (now, (summaries, ())) = (self.clock.real(), beside(&due, ask, || ()));
        for (partner, summary) in due.into_iter().zip(summaries) {
            let take_in = |it: &mut Partner| {
                (it.asked, it.failure) = (Some(now), summary.as_ref().err().cloned());
                if let Ok(summary) = &summary {
                    it.states.push(((1.0 - summary.load) * STATES).min(STATES - 1.0) as u8);
                    it.summary = Some((now, summary.clone()));
                }
            };
            // It may have been replaced by an agreement with another server.
            self.amend_partner(&partner.name, |stored| {
                if stored.url == partner.url {
                    take_in(stored)
                }
            })?;
            take_in(partner);
        }
        Ok(partners)
    }
}
