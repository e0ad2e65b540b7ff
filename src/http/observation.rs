//! What an operator sees of each request: a line in the log, and the metrics.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;

use super::server::Server;
use crate::api::Identity;
use crate::base::diagnostic::Code;

pub const REQUEST_ID: &str = "x-request-id";
const MAX_ID_LENGTH: usize = 64;

/// Middleware that gives each request an id, logs it and counts it. Only the route's pattern is logged, because a path
/// or a query could hold a secret.
pub async fn observe(State(server): State<Server>, request: Request, next: Next) -> Response {
    let is_plain =
        |id: &&str| id.len() <= MAX_ID_LENGTH && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let given =
        request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain).filter(|id| !id.is_empty());
    let id = given.map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned);
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let is_usual = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::DELETE, Method::OPTIONS]
        .contains(request.method());
    let method = if is_usual { request.method().as_str() } else { "other" }.to_owned();

    let started = Instant::now();
    let mut response = next.run(request).instrument(tracing::info_span!("request", request_id = id)).await;
    let status = response.status().as_u16();
    let seconds = started.elapsed().as_secs_f64();
    let user = response.extensions().get::<Identity>().map(|identity| &*identity.name);
    let code = response.extensions().get::<Code>().map(|code| serde_json::json!(code));
    let code = code.as_ref().and_then(serde_json::Value::as_str);
    tracing::info!(request_id = id, method, route, status, code, user, milliseconds = (seconds * 1e5).round() / 1e2);

    let metrics = &server.shared.metrics;
    let [method, route] = [("method", method), ("route", route)];
    metrics.durations.get_or_create(&[method.clone(), route.clone()]).observe(seconds);
    metrics.requests.get_or_create(&[method, route, ("status", status.to_string())]).inc();
    if let Ok(id) = HeaderValue::from_str(&id) {
        response.headers_mut().insert(axum::http::HeaderName::from_static(REQUEST_ID), id);
    }
    response
}
