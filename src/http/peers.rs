//! The routes for agreements with other brokers, and those that they call.

use super::route::{Route, Wire};
use crate::api::Role::{Admin, Peer};
use crate::api::federation::{Findings, Inquiry, QuoteRequest, RoomsRequest};
use crate::api::{BookingRequest, ComposeRequest, MatchRequest};
use crate::broker::{Broker, Question};

pub fn routes() -> Vec<Route> {
    vec![
        Route::shown("GET /v1/peers", "List the agreements with other brokers", Broker::peers),
        Route::posted("POST /v1/peers", "Make or change an agreement", Broker::add_peer).only(Admin),
        Route::named("DELETE /v1/peers/{name}", "End an agreement", Broker::remove_peer).only(Admin),
        Route::shown("GET /v1/federation/summary", "What is shared, in aggregate", Broker::site_summary).also_for(Peer),
        inquiry::<MatchRequest>("A peer's goal"),
        Route::queued(ComposeRequest::ROUTE, "A peer's composition", Broker::take_inquiry::<ComposeRequest>)
            .also_for(Peer),
        inquiry::<BookingRequest>("Offers for a peer"),
        inquiry::<QuoteRequest>("When all of a peer's request could start"),
        inquiry::<RoomsRequest>("How much of a peer's request could be had at one time"),
        Route::posted("POST /v1/federation/bookings", "Hold, confirm or change a peer's booking", Broker::take_mandate)
            .also_for(Peer),
    ]
}

fn inquiry<Q: Question>(summary: &'static str) -> Route
where
    Inquiry<Q>: Wire,
    Findings<Q::Answer>: Wire,
{
    Route::posted(Q::ROUTE, summary, Broker::take_inquiry::<Q>).also_for(Peer)
}
