//! The routes for agents, runs and deployments.

use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use axum::{Extension, Json};

use super::access::Caller;
use super::reply::Failure;
use super::route::{Route, json_of};
use crate::api::Role::{Agent, Provider};
use crate::api::pages::Everything;
use crate::api::{Run, RunRequest};
use crate::broker::Broker;

pub fn routes() -> Vec<Route> {
    vec![
        Route::listed("GET /v1/nodes", "How the nodes are doing", Broker::nodes),
        Route::asked("GET /v1/authorization", "Whether a user has booked a node for this moment", Broker::authorize)
            .also_for(Agent),
        Route::new("POST /v1/runs", "Book and run a command or a workflow", submit, json_of::<Run>())
            .taking(json_of::<RunRequest>())
            .answering(&[StatusCode::CREATED]),
        Route::listed("GET /v1/runs", "List the runs", Broker::runs),
        Route::named("GET /v1/runs/{id}", "Show one run", Broker::run),
        Route::named("GET /v1/runs/{id}/logs", "What its steps have printed", Broker::logs),
        Route::named("DELETE /v1/runs/{id}", "Cancel a run", Broker::cancel_run),
        Route::listed("GET /v1/deployments", "List what is installed where", |broker, _: &Everything| {
            broker.deployments()
        }),
        Route::posted("POST /v1/deployments", "Have an activity installed on a node", Broker::deploy),
        Route::posted("POST /v1/deployments/removals", "Have one removed", Broker::undeploy).only(Provider),
        Route::posted("POST /v1/agent/reports", "Say how a node is doing", Broker::take_report)
            .only(Provider)
            .also_for(Agent),
        Route::posted("POST /v1/agent/holdings", "What running bookings hold of an agent's nodes", Broker::holdings)
            .only(Provider)
            .also_for(Agent),
        Route::posted("POST /v1/agent/work", "Tell of steps and installs, and get more", Broker::work)
            .only(Provider)
            .also_for(Agent),
        Route::posted("POST /v1/agent/inventories", "Refresh an inventory", Broker::refresh)
            .only(Provider)
            .for_uploads(),
        Route::posted("POST /v1/agent/reservations", "Keep a batch system in step", Broker::enforce)
            .only(Provider)
            .for_uploads(),
    ]
}

async fn submit(Extension(server): Caller, Json(request): Json<RunRequest>) -> Result<impl IntoResponse, Failure> {
    let run = server.run_in_turn(move |broker| broker.submit(&request)).await?;
    Ok((StatusCode::CREATED, [(LOCATION, format!("/v1/runs/{}", run.id))], Json(run)))
}
