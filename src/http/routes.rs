//! The JSON routes under /v1 for what the broker knows.

use axum::extract::{Query, State};
use axum::response::Response;
use axum::routing::{MethodFilter, get, post};
use axum::{Json, Router};

use super::handlers::{json, named, posted, shown};
use super::reply::{Failure, document};
use super::{MAX_UPLOAD, Server, sparql};
use crate::api::ExportRequest;
use crate::broker::{Broker, syntax_named};

pub fn all() -> Router<Server> {
    let query = |State(server), Json(request)| async move { json(sparql::query(&server, request).await) };
    let update = |State(server), Json(request)| async move { json(sparql::update(&server, request).await) };
    Router::new()
        .route("/match", posted(Broker::matches))
        .route("/compose", posted(Broker::compose))
        .route("/explain", posted(Broker::explain))
        .route("/views", posted(Broker::define_view).merge(shown(Broker::views)))
        .route("/views/{name}", named(MethodFilter::DELETE, Broker::remove_view))
        .route("/sources", posted(Broker::load).layer(MAX_UPLOAD))
        .route("/sources/{name}", named(MethodFilter::DELETE, Broker::unload))
        .route("/check", posted(Broker::check).layer(MAX_UPLOAD))
        .route("/imports", posted(Broker::import).layer(MAX_UPLOAD))
        .route("/status", shown(Broker::status))
        .route("/export", get(export))
        .route("/query", post(query))
        .route("/update", post(update).layer(MAX_UPLOAD))
        .route("/why", posted(Broker::why))
}

async fn export(State(server): State<Server>, Query(request): Query<ExportRequest>) -> Result<Response, Failure> {
    let (format, mut text) = (syntax_named(request.format.as_deref())?, Vec::new());
    Ok(document(
        format.media_type(),
        server.run(move |broker| broker.export(&request, &mut text).map(|()| text)).await?,
    ))
}
