//! The router: all the endpoints, and the layers that each request passes through.

use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::routing::get;
use axum::{Json, Router, middleware};
use tower_http::cors::CorsLayer;

use super::endpoint::{Endpoint, json_of};
use super::server::Server;
use super::{
    access, console, documents, entrance, events, graphs, observation, openapi, operations, probes, reply, sparql,
};
use crate::api::Method::Get;
use crate::api::{Route, USER_HEADER, ZONE_HEADER};

/// Every endpoint that needs an identified caller. The router and the OpenAPI document are both made from this list.
fn endpoints() -> Vec<Endpoint> {
    let description = || async { Json(openapi::document(&endpoints())) };
    [
        operations::endpoints(),
        documents::endpoints(),
        probes::endpoints(),
        vec![
            Endpoint::new(
                Route::new(Get, "/openapi.json", "This document"),
                description,
                json_of::<serde_json::Value>(),
            ),
            events::endpoint(),
        ],
        sparql::endpoints(),
        graphs::endpoints(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub fn router(server: Server) -> Router {
    let aliases = sparql::endpoints().into_iter().map(|endpoint| endpoint.also_at("/sparql/"));
    let guarded = endpoints().into_iter().chain(aliases).fold(Router::new(), Endpoint::add_to);
    let open = console::files()
        .merge(entrance::routes())
        .route("/healthz", get(|| async { Json(serde_json::json!({ "status": "ok" })) }));
    open.merge(guarded.layer(middleware::from_fn_with_state(server.clone(), access::admit)))
        .layer(middleware::from_fn(reply::finish))
        .layer(cors(&server.shared.settings.origins))
        .layer(middleware::from_fn_with_state(server.clone(), observation::observe))
        .with_state(server)
}

fn cors(origins: &[HeaderValue]) -> CorsLayer {
    let ours = ["idempotency-key", "last-event-id", observation::REQUEST_ID, USER_HEADER, ZONE_HEADER]
        .map(HeaderName::from_static);
    CorsLayer::new()
        .allow_origin(origins.to_vec())
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers([&[header::AUTHORIZATION, header::CONTENT_TYPE][..], &ours].concat())
        .expose_headers([header::LOCATION, header::RETRY_AFTER, HeaderName::from_static(observation::REQUEST_ID)])
}
