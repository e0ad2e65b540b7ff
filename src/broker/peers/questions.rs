//! The requests that travel, and how a broker answers each for a guest.

use super::guests::Guest;
use crate::api::federation::{Quote, QuoteRequest, Rooms, RoomsRequest};
use crate::api::*;
use crate::base::diagnostic::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A request that travels.
pub(crate) trait Question: Serialize + Clone + Sync {
    type Answer: Serialize + DeserializeOwned + Send;
    const ROUTE: &'static str;

    fn answer(&self, guest: &Guest) -> Result<Self::Answer>;

    /// Whether there is no need to look further.
    fn is_met(answer: &Self::Answer) -> bool;

    /// What it is about. If that is a goal, a broker with no match has no answer worth having.
    fn subject(&self) -> String;
}

impl Question for MatchRequest {
    type Answer = Matches;
    const ROUTE: &'static str = "POST /v1/federation/matches";

    fn answer(&self, guest: &Guest) -> Result<Matches> {
        let view = guest.view_for(self.view.as_deref(), [&self.goal].into_iter())?;
        guest.broker.matches(&Self { view, federated: false, ..self.clone() })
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
    const ROUTE: &'static str = "POST /v1/federation/workflows";

    fn answer(&self, guest: &Guest) -> Result<Workflows> {
        guest.broker.compose_among(self, guest.view.as_deref(), |_, _| true)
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
    const ROUTE: &'static str = "POST /v1/federation/offers";

    fn answer(&self, guest: &Guest) -> Result<Offers> {
        guest.broker.offer_here(&guest.confined(self)?, Some(&guest.scope))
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
    const ROUTE: &'static str = "POST /v1/federation/quotes";

    fn answer(&self, guest: &Guest) -> Result<Quote> {
        guest.broker.quote(&guest.confined(&self.booking)?)
    }

    fn is_met(_: &Quote) -> bool {
        true
    }

    fn subject(&self) -> String {
        self.booking.goal.clone()
    }
}

impl Question for RoomsRequest {
    type Answer = Rooms;
    const ROUTE: &'static str = "POST /v1/federation/rooms";

    fn answer(&self, guest: &Guest) -> Result<Rooms> {
        let goals = self.goals.iter().map(|it| guest.confined(&it.booking));
        guest.broker.rooms(&goals.collect::<Result<Vec<_>>>()?, self.at.into())
    }

    /// Any broker's may be the nodes that are lacking.
    fn is_met(_: &Rooms) -> bool {
        false
    }

    fn subject(&self) -> String {
        String::new()
    }
}
