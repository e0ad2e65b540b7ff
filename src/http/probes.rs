//! The endpoints that describe the server itself: its readiness and its metrics.

use axum::response::Response;
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::access::ForCaller;
use super::endpoint::{Content, Endpoint, json_of};
use super::reply::{Failure, document};
use crate::api::Method::Get;
use crate::api::Route;
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::Broker;

const METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new(
            Route::new(Get, "/readyz", "Whether the server is level with its database, and can write to it"),
            readiness,
            json_of::<Value>(),
        ),
        Endpoint::new(Route::new(Get, "/metrics", "Metrics for Prometheus"), metrics, Content::Document(&[METRICS])),
    ]
}

async fn readiness(Extension(server): ForCaller) -> Result<Json<Value>, Failure> {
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
    outcome?;
    Ok(Json(json!({ "status": "ready" })))
}

async fn metrics(Extension(server): ForCaller) -> Result<Response, Failure> {
    let status = server.run(Broker::status).await?;
    let server_status = *server.shared.server_status.borrow();
    Ok(document(METRICS, server.shared.metrics.text(&status, server_status)?))
}
