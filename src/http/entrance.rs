//! The routes that are called without a token: signing in, exchanging an invitation, and reading a calendar by its
//! secret address. None of them uses a cookie, so another site's page cannot act through them for anyone.

use axum::extract::{DefaultBodyLimit, Path, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};

use super::access::without_database_details;
use super::reply::{Failure, document};
use super::server::Server;
use crate::api::people::{Redemption, SignInFinish, SignInMethods, SignInStart};
use crate::api::{Caller, Role, Token, operations as op};
use crate::base::diagnostic::Result;
use crate::broker::Broker;

const MAX_BODY: usize = 16 << 10;
/// How many requests a second all callers together may make to one of these routes.
const MAX_RATE: u32 = 100;

pub fn routes() -> Router<Server> {
    Router::new()
        .route("/auth/methods", get(methods))
        .route("/auth/start", post(start))
        .route("/auth/finish", post(finish))
        .route(op::REDEEM.path, post(redeem))
        .route("/calendars/{secret}", get(calendar))
        .layer(DefaultBodyLimit::max(MAX_BODY))
}

/// Runs a stranger's request. All callers of one route share the limits of one user, under a name that nobody can have.
async fn for_stranger<T: Send + 'static>(
    server: Server,
    route: &str,
    work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
) -> Result<T, Failure> {
    server.shared.rates.count(route, MAX_RATE)?;
    let stranger = Server { broker: server.broker.for_caller(Caller::new(route, Role::Peer)), shared: server.shared };
    Ok(stranger.run(work).await.map_err(without_database_details)?)
}

async fn methods(State(server): State<Server>) -> Result<Json<SignInMethods>, Failure> {
    for_stranger(server, "/auth/methods", Broker::sign_in_methods).await.map(Json)
}

async fn start(State(server): State<Server>) -> Result<Json<SignInStart>, Failure> {
    for_stranger(server, "/auth/start", Broker::start_sign_in).await.map(Json)
}

async fn finish(State(server): State<Server>, Json(request): Json<SignInFinish>) -> Result<Json<Token>, Failure> {
    for_stranger(server, "/auth/finish", move |broker| broker.finish_sign_in(&request)).await.map(Json)
}

async fn redeem(State(server): State<Server>, Json(request): Json<Redemption>) -> Result<Json<Token>, Failure> {
    for_stranger(server, op::REDEEM.path, move |broker| broker.redeem(&request)).await.map(Json)
}

async fn calendar(State(server): State<Server>, Path(secret): Path<String>) -> Result<Response, Failure> {
    let read = move |broker: &Broker| broker.subscribed_calendar(secret.trim_end_matches(".ics"));
    Ok(document("text/calendar", for_stranger(server, "/calendars", read).await?))
}
