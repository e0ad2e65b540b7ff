//! The routes for what the broker knows.

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;

use super::access::Caller;
use super::negotiation::FOR_GRAPHS;
use super::reply::{Failure, document};
use super::route::{Content, Route};
use crate::api::Role::Provider;
use crate::api::pages::{Everything, MAX_NODES_PAGE};
use crate::api::{ExportRequest, MatchRequest, SavedQuery};
use crate::broker::{Broker, syntax_named};

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct SavedQueries {
    queries: Vec<SavedQuery>,
}

pub fn routes() -> Vec<Route> {
    vec![
        Route::posted(
            "POST /v1/match",
            "List the nodes or activities that meet a goal",
            |broker, request: &MatchRequest| {
                broker.matches(&MatchRequest {
                    limit: request.limit.map(|limit| limit.min(MAX_NODES_PAGE)),
                    ..request.clone()
                })
            },
        ),
        Route::posted("POST /v1/explain", "Say why one node does or does not meet a goal", Broker::explain),
        Route::queued("POST /v1/compose", "Find the shortest workflows", Broker::compose),
        Route::shown("GET /v1/vocabulary", "List the classes and properties that goals can use", Broker::vocabulary),
        Route::shown("GET /v1/status", "List the sources, and how much they describe", Broker::status),
        Route::posted("POST /v1/sources", "Add or replace sources", Broker::load).only(Provider).for_uploads(),
        Route::named("DELETE /v1/sources/{name}", "Remove a source", Broker::unload).only(Provider),
        Route::posted("POST /v1/imports", "Add or replace an inventory", Broker::import).only(Provider).for_uploads(),
        Route::queued("POST /v1/check", "Look for mistakes in files without loading them", Broker::check).for_uploads(),
        Route::new("GET /v1/export", "Write out triples", export, Content::Document(FOR_GRAPHS))
            .asking::<ExportRequest>(),
        Route::listed("GET /v1/views", "List the views", |broker, _: &Everything| broker.views()),
        Route::posted("POST /v1/views", "Create or replace a view", Broker::define_view).only(Provider),
        Route::named("DELETE /v1/views/{name}", "Remove a view", Broker::remove_view).only(Provider),
        Route::shown("GET /v1/queries", "List the saved queries", |_| {
            Ok(SavedQueries { queries: Broker::saved_queries() })
        }),
        Route::in_background("POST /v1/query", "Run a SPARQL query, or a saved one", Broker::query_until),
        Route::queued("POST /v1/update", "Run a SPARQL update", Broker::update).only(Provider).for_uploads(),
        Route::posted("POST /v1/why", "Prove a fact", Broker::why),
    ]
}

async fn export(Extension(server): Caller, Query(request): Query<ExportRequest>) -> Result<Response, Failure> {
    let (format, mut text) = (syntax_named(request.format.as_deref())?, Vec::new());
    Ok(document(
        format.media_type(),
        server.run_in_turn(move |broker| broker.export(&request, &mut text).map(|()| text)).await?,
    ))
}
