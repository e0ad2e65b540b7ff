//! The requests that brokers pass to their peers, and how a broker answers each for a peer caller.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::callers::PeerCaller;
use super::service::Federation;
use crate::api::federation::{Availabilities, AvailabilityRequest, Quote, QuoteRequest};
use crate::api::{
    BookingRequest, ComposeRequest, MatchRequest, Matches, Offers, Operation as _, Route, Workflows, operations as op,
};
use crate::base::diagnostic::Result;

/// A request that can be put to this broker and its peers at once.
pub trait Question: Serialize + Clone + Sync {
    type Answer: Serialize + DeserializeOwned + Send;
    const ROUTE: Route;

    fn answer(&self, federation: &Federation, peer_caller: &PeerCaller) -> Result<Self::Answer>;

    /// Whether the answer is good enough that no further peers need be asked.
    fn is_met(answer: &Self::Answer) -> bool;

    /// The text of what the question is about. If it is a goal, peers whose summaries show no match for it are asked
    /// last.
    fn subject(&self) -> String;
}

impl Question for MatchRequest {
    type Answer = Matches;
    const ROUTE: Route = op::AskMatches::ROUTE;

    fn answer(&self, federation: &Federation, peer_caller: &PeerCaller) -> Result<Matches> {
        let view = peer_caller.view_for(self.view.as_deref(), [&self.goal].into_iter())?;
        federation.matcher.matches(
            &peer_caller.caller,
            federation.sources.snapshot()?,
            &Self { view, federated: false, ..self.clone() },
        )
    }

    fn is_met(answer: &Matches) -> bool {
        answer.counts.exact > 0 && answer.ensembles.as_ref().is_none_or(|sets| !sets.is_empty())
    }

    fn subject(&self) -> String {
        self.goal.clone()
    }
}

impl Question for ComposeRequest {
    type Answer = Workflows;
    const ROUTE: Route = op::AskWorkflows::ROUTE;

    fn answer(&self, federation: &Federation, peer_caller: &PeerCaller) -> Result<Workflows> {
        federation.matcher.compose_among(
            &peer_caller.caller,
            federation.sources.snapshot()?,
            self,
            peer_caller.view.as_deref(),
            |_, _| true,
        )
    }

    fn is_met(answer: &Workflows) -> bool {
        !answer.workflows.is_empty()
    }

    fn subject(&self) -> String {
        format!("? {}", self.want.join(" "))
    }
}

impl Question for BookingRequest {
    type Answer = Offers;
    const ROUTE: Route = op::AskOffers::ROUTE;

    fn answer(&self, federation: &Federation, peer_caller: &PeerCaller) -> Result<Offers> {
        federation.bookings.offer(&peer_caller.caller, &peer_caller.confined(self)?, Some(&peer_caller.scope))
    }

    fn is_met(answer: &Offers) -> bool {
        !answer.offers.is_empty()
    }

    fn subject(&self) -> String {
        self.goal.clone()
    }
}

impl Question for QuoteRequest {
    type Answer = Quote;
    const ROUTE: Route = op::AskQuote::ROUTE;

    fn answer(&self, federation: &Federation, peer_caller: &PeerCaller) -> Result<Quote> {
        federation.bookings.quote(&peer_caller.caller, &peer_caller.confined(&self.booking)?)
    }

    fn is_met(_: &Quote) -> bool {
        true
    }

    fn subject(&self) -> String {
        self.booking.goal.clone()
    }
}

impl Question for AvailabilityRequest {
    type Answer = Availabilities;
    const ROUTE: Route = op::AskAvailability::ROUTE;

    fn answer(&self, federation: &Federation, peer_caller: &PeerCaller) -> Result<Availabilities> {
        let goals = self.goals.iter().map(|it| peer_caller.confined(&it.booking));
        federation.availabilities(&peer_caller.caller, &goals.collect::<Result<Vec<_>>>()?, self.at.into())
    }

    /// No answer is enough, since any further broker may have the nodes that are lacking.
    fn is_met(_: &Availabilities) -> bool {
        false
    }

    fn subject(&self) -> String {
        String::new()
    }
}
