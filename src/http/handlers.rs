//! The shapes of route that hand a request to one method of the broker, and answer with its reply as JSON.

use axum::Json;
use axum::extract::{Path, Query};
use axum::routing::{MethodFilter, MethodRouter, get, on, post};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Server;
use super::caller::Caller;
use super::reply::Failure;
use crate::broker::Broker;
use crate::diagnostic::Result;

pub fn json<R>(outcome: Result<R>) -> Result<Json<R>, Failure> {
    Ok(Json(outcome?))
}

/// The request is the body.
pub fn posted<Q, R>(call: fn(&Broker, &Q) -> Result<R>) -> MethodRouter<Server>
where
    Q: DeserializeOwned + Send + 'static,
    R: Serialize + Send + 'static,
{
    post(move |Caller(server), Json(request): Json<Q>| async move {
        json(server.run(move |broker| call(broker, &request)).await)
    })
}

/// The request is the query of a GET.
pub fn asked<Q, R>(call: fn(&Broker, &Q) -> Result<R>) -> MethodRouter<Server>
where
    Q: DeserializeOwned + Send + 'static,
    R: Serialize + Send + 'static,
{
    get(move |Caller(server), Query(request): Query<Q>| async move {
        json(server.run(move |broker| call(broker, &request)).await)
    })
}

/// A GET with no request.
pub fn shown<R: Serialize + Send + 'static>(call: fn(&Broker) -> Result<R>) -> MethodRouter<Server> {
    get(move |Caller(server)| async move { json(server.run(call).await) })
}

/// The request is a name in the path.
pub fn named<R: Serialize + Send + 'static>(
    method: MethodFilter,
    call: fn(&Broker, &str) -> Result<R>,
) -> MethodRouter<Server> {
    on(method, move |Caller(server), Path(name): Path<String>| async move {
        json(server.run(move |broker| call(broker, &name)).await)
    })
}

/// A name in the path, and a body that may be left out.
pub fn posted_to<Q, R>(call: fn(&Broker, &str, &Q) -> Result<R>) -> MethodRouter<Server>
where
    Q: DeserializeOwned + Default + Send + 'static,
    R: Serialize + Send + 'static,
{
    post(move |Caller(server), Path(name): Path<String>, body: Option<Json<Q>>| async move {
        json(server.run(move |broker| call(broker, &name, &body.unwrap_or_default())).await)
    })
}
