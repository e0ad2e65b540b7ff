//! The routes for running a site.

use axum::body::Bytes;
use axum::extract::Query;
use axum::response::Response;
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::access::Caller;
use super::reply::{Failure, document};
use super::route::{Content, Route, json, json_of};
use super::{events, openapi};
use crate::api::Role::{Admin, Agent};
use crate::api::pages::Everything;
use crate::api::{RestoreRequest, Status};
use crate::base::diagnostic::{Code, Error};
use crate::broker::Broker;

const BACKUP: &str = "application/vnd.sqlite3";
const METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes() -> Vec<Route> {
    let description = || async { Json(openapi::document(&super::routes())) };
    vec![
        Route::shown("GET /v1/me", "Who the caller is", Broker::me),
        Route::listed("GET /v1/tokens", "List the tokens", |broker, _: &Everything| broker.tokens()).only(Admin),
        Route::posted("POST /v1/tokens", "Create a token", Broker::create_token).only(Admin),
        Route::named("DELETE /v1/tokens/{id}", "Revoke a token, or all those of one name", Broker::revoke_token)
            .only(Admin),
        Route::shown("GET /v1/configuration", "Show the operator's controls", Broker::configuration),
        Route::posted("POST /v1/configuration", "Replace the operator's controls", Broker::configure).only(Admin),
        Route::posted("POST /v1/maintenance", "Close some nodes for a while", Broker::add_maintenance).only(Admin),
        Route::listed("GET /v1/accounts", "List the accounts, or show one", Broker::accounts),
        Route::posted("POST /v1/grants", "Add credits to an account", Broker::grant).only(Admin),
        Route::listed("GET /v1/usage", "Add up what was booked", Broker::usage),
        Route::in_background("POST /v1/simulations", "Replay a workload under each policy", Broker::simulate_until)
            .for_uploads(),
        Route::in_background(
            "POST /v1/simulations/network",
            "Compare adaptive neighbours with fixed ones",
            Broker::simulate_network_until,
        ),
        Route::asked("GET /v1/changes", "A page of events", Broker::events).also_for(Agent),
        events::route(),
        Route::new("GET /v1/backup", "Make a backup", backup, Content::Document(&[BACKUP])).only(Admin),
        Route::new("POST /v1/restore", "Restore a backup", restore, json_of::<Status>())
            .asking::<RestoreRequest>()
            .taking(Content::Document(&["application/octet-stream"]))
            .only(Admin)
            .for_uploads(),
        Route::new(
            "GET /readyz",
            "Whether the server is level with its database, and can write to it",
            readiness,
            json_of::<Value>(),
        ),
        Route::new("GET /metrics", "Metrics for Prometheus", metrics, Content::Document(&[METRICS])),
        Route::new("GET /openapi.json", "This document", description, json_of::<Value>()),
    ]
}

async fn backup(Extension(server): Caller) -> Result<Response, Failure> {
    Ok(document(BACKUP, server.run_in_turn(Broker::backup).await?))
}

async fn restore(
    Extension(server): Caller,
    Query(request): Query<RestoreRequest>,
    backup: Bytes,
) -> Result<Json<Status>, Failure> {
    json(server.run(move |broker| broker.restore(&backup, &request)).await)
}

async fn readiness(Extension(server): Caller) -> Result<Json<Value>, Failure> {
    if *server.shared.is_stopping.borrow() {
        return Err(Error::new(Code::Overloaded, "the server is stopping").into());
    }
    if server.shared.failing_threads.load(std::sync::atomic::Ordering::Relaxed) > 0 {
        return Err(Error::new(Code::Overloaded, "the server's background work is failing; its log says why").into());
    }
    let outcome = server.run(Broker::check_ready).await.map_err(|error| match error.code() {
        Code::Storage => Error::new(Code::Unreachable, error.message()),
        _ => error,
    });
    json(outcome.map(|()| json!({ "status": "ready" })))
}

async fn metrics(Extension(server): Caller) -> Result<Response, Failure> {
    let status = server.run(Broker::status).await?;
    let standing = *server.shared.standing.borrow();
    Ok(document(METRICS, server.shared.metrics.text(&status, standing)?))
}
