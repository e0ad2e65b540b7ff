//! Books the lost parts of a forwarded booking again, for the rest of their time.

use jiff::Timestamp;

use super::coordinator::{Coordinator, refusal_in};
use super::delegation::Delegation;
use super::part::{Loss, Part, Purpose};
use super::placing::PeerPath;
use crate::api::federation::{QuoteRequest, set_fields};
use crate::api::lending::BookingChange;
use crate::api::{Allocation, BookingRequest};
use crate::base::diagnostic::{Result, counted};
use crate::base::secrets::secret;
use crate::base::values::{Instant, Seconds};
use crate::bookings::Draft;
use crate::planning::booking::Change;

/// A part that starts within this time is booked from now, since its start could pass before a lender is asked.
const IMMINENT: Seconds = Seconds(10);

impl Coordinator<'_> {
    pub fn replace_lost_parts(&mut self) -> Result<()> {
        let now = self.now();
        for key in self.keys(|part| self.delegation.awaits_replacement(part, now)) {
            let Some(lost) = self.delegation.part(&key).cloned() else { continue };
            let Some(request) = self.delegation.request_to_replace(&lost, now) else { continue };
            for route in self.brokers_with_room(&lost, &request)? {
                if self.replace(&key, route, &request)? {
                    break;
                }
            }
        }
        self.settle()
    }

    /// The request in the form that a peer takes, or with `is_here` this broker.
    fn request_for(&self, is_here: bool, request: &BookingRequest) -> BookingRequest {
        let Delegation { project, view, .. } = &self.delegation;
        let (project, view) = if is_here { (project.clone(), view.clone()) } else { (None, None) };
        BookingRequest { project, view, ..request.clone() }
    }

    /// The brokers that could book the request: first the one that has lost the part, and then the cheapest.
    fn brokers_with_room(&self, lost: &Part, request: &BookingRequest) -> Result<Vec<PeerPath>> {
        let federation = self.federation;
        let question = QuoteRequest { booking: self.request_for(false, request) };
        let here = || federation.bookings.quote(&self.caller(), &self.request_for(true, request));
        let brokers = self.delegation.brokers.for_goals_at(&lost.route);
        let mut quotes: Vec<_> = federation.survey(&question, &brokers, here)?.into_answers().collect();
        quotes.retain(|(route, _)| *route != lost.route || lost.loss() == Some(Loss::Forgotten));
        quotes.sort_by_key(|(route, quote)| (*route != lost.route, quote.cost, route.len()));
        Ok(quotes.into_iter().map(|(route, _)| route).collect())
    }

    /// Holds the request at one broker, and puts that in the place of the lost part. Returns whether it did.
    fn replace(&mut self, lost: &str, route: PeerPath, request: &BookingRequest) -> Result<bool> {
        let reserve = BookingChange::Reserve(self.request_for(route.is_empty(), request).into());
        let candidate = Part {
            request: set_fields(request),
            purpose: Purpose::Candidate { until: self.federation.deadline_for(1)? },
            ..Part::new(route, secret()?)
        };
        let is_first = self.update(|delegation, _| {
            let is_first = delegation.parts.iter().all(|part| !matches!(part.purpose, Purpose::Candidate { .. }));
            delegation.parts.extend(is_first.then(|| candidate.clone()));
            Ok(is_first)
        })?;
        if !is_first {
            return Ok(false);
        }
        _ = self.hold(&candidate.key, &reserve);
        self.update(|delegation, draft| {
            let Some(replaced) = delegation.with_replacement(draft, lost, &candidate.key)? else {
                delegation.part_mut(&candidate.key).into_iter().for_each(Part::drop_candidate);
                return Ok(false);
            };
            *delegation = replaced;
            Ok(true)
        })
    }
}

impl Delegation {
    /// The request for what a lost part would still hold. There is none for a workflow that has begun.
    fn request_to_replace(&self, lost: &Part, now: Timestamp) -> Option<BookingRequest> {
        let seen = lost.current()?;
        let mut request: BookingRequest = serde_json::from_value(lost.request.clone().into()).ok()?;
        let is_unknown = request.goal.is_empty() && request.workflow.is_none();
        if is_unknown {
            let mut goals = seen.goal.split("; with ").map(str::to_owned);
            request.goal = goals.next()?;
            request.with = goals.collect();
        }
        let has_shrunk = seen.history.iter().any(|event| event.change == Change::Released);
        if (is_unknown || has_shrunk) && request.with.is_empty() && request.workflow.is_none() {
            let most = |amount: fn(&Allocation) -> u64| seen.allocations.iter().map(amount).max();
            request.nodes = Some(seen.allocations.len());
            request.total = None;
            request.exclusive = seen.allocations.iter().all(|held| held.exclusive);
            request.cpus = most(|held| held.cpus).filter(|cpus| *cpus > 0);
            request.memory = most(|held| held.memory).filter(|bytes| *bytes > 0).map(|bytes| format!("{bytes}B"));
            request.gpus = most(|held| held.devices as u64).map(|count| count as usize);
        }
        let start = Some(Instant::from(seen.start)).filter(|start| *start > Instant::from(now) + IMMINENT);
        request.at = start.map(|start| start.to_string());
        request.after = None;
        request.before = None;
        if request.workflow.is_some() {
            start?;
            request.before = Some(Instant::from(seen.end).to_string());
        } else {
            request.duration.clear();
            request.until = Some(Instant::from(seen.end).to_string());
        }
        // The owner has agreed to the part's price, and to any bound, which was for all the parts and before any extension.
        let within_bound = request.max_cost.map_or(0.0, |most| most - self.price() as f64);
        request.max_cost = Some(within_bound.max(seen.cost as f64));
        Some(request)
    }

    /// This delegation with the held candidate in the place of the lost part, if that is still wanted and is allowed.
    fn with_replacement(&self, draft: &Draft, lost: &str, candidate: &str) -> Result<Option<Self>> {
        let now = draft.now.timestamp();
        let Some((old, new)) = self.part(lost).zip(self.part(candidate)) else { return Ok(None) };
        let taken: Vec<_> = self.wanted().filter(|part| part.stands(now)).flat_map(Part::allocations).collect();
        let is_taken = |held: Allocation| {
            taken.iter().any(|it| (&it.broker, &it.site, &it.node) == (&held.broker, &held.site, &held.node))
        };
        let is_candidate = matches!(new.purpose, Purpose::Candidate { .. }) && new.is_only_held();
        if !self.awaits_replacement(old, now) || !is_candidate || new.allocations().any(is_taken) {
            return Ok(None);
        }
        let nodes: Vec<_> = new.allocations().map(|held| format!(" {}", held.node)).collect();
        let cost = new.current().map_or(0, |seen| seen.cost);
        let price = if cost > 0 { format!(", for {}", counted(cost as usize, "credit")) } else { String::new() };
        let note = format!(
            "what it had at {} is booked again at {}, on{}{price}",
            old.broker(),
            new.broker(),
            nodes.join(",")
        );
        let mut replaced = self.clone();
        replaced.part_mut(lost).into_iter().for_each(|part| part.purpose = Purpose::Dropped);
        replaced.part_mut(candidate).into_iter().for_each(|part| part.purpose = Purpose::Wanted);
        replaced.tell(Change::Moved, note, now);
        Ok(refusal_in(replaced.admit(draft, 0))?.is_none().then_some(replaced))
    }
}
