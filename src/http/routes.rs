//! The JSON routes under /v1.

use axum::extract::{Path, Query, State};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, delete, get, post};
use axum::{Json, Router};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::reply::{Failure, document};
use super::{MAX_UPLOAD, Server, sparql};
use crate::api::{Booking, BookingRequest, BookingsRequest, ExportRequest};
use crate::broker::{Broker, syntax_named};
use crate::diagnostic::{Code, Error, Result};

pub fn all() -> Router<Server> {
    Router::new()
        .route("/match", posted(Broker::matches))
        .route("/compose", posted(Broker::compose))
        .route("/explain", posted(Broker::explain))
        .route(
            "/views",
            posted(Broker::define_view)
                .get(|State(server): State<Server>| async move { json(server.run(Broker::views).await) }),
        )
        .route("/views/{name}", delete(|server, name| by_name(server, name, Broker::remove_view)))
        .route("/offers", posted(Broker::offer))
        .route("/offers/{id}/accept", post(accept))
        .route("/bookings", get(bookings).post(book))
        .route(
            "/bookings/{id}",
            get(|server, id| by_name(server, id, Broker::booking))
                .delete(|server, id| by_name(server, id, Broker::cancel)),
        )
        .route("/sources", posted(Broker::load).layer(MAX_UPLOAD))
        .route("/sources/{name}", delete(|server, name| by_name(server, name, Broker::unload)))
        .route("/check", posted(Broker::check).layer(MAX_UPLOAD))
        .route("/imports", posted(Broker::import).layer(MAX_UPLOAD))
        .route("/status", get(|State(server): State<Server>| async move { json(server.run(Broker::status).await) }))
        .route("/export", get(export))
        .route(
            "/query",
            post(|State(server), Json(request)| async move { json(sparql::query(&server, request).await) }),
        )
        .route(
            "/update",
            post(|State(server), Json(request)| async move { json(sparql::update(&server, request).await) })
                .layer(MAX_UPLOAD),
        )
        .route("/why", posted(Broker::why))
}

fn json<R>(outcome: Result<R>) -> Result<Json<R>, Failure> {
    Ok(Json(outcome?))
}

/// A route that hands its body to one method of the broker.
fn posted<Q, R>(call: fn(&Broker, &Q) -> Result<R>) -> MethodRouter<Server>
where
    Q: DeserializeOwned + Send + 'static,
    R: Serialize + Send + 'static,
{
    post(move |State(server): State<Server>, Json(request): Json<Q>| async move {
        json(server.run(move |broker| call(broker, &request)).await)
    })
}

async fn by_name<R: Send + 'static>(
    State(server): State<Server>,
    Path(name): Path<String>,
    call: fn(&Broker, &str) -> Result<R>,
) -> Result<Json<R>, Failure> {
    json(server.run(move |broker| call(broker, &name)).await)
}

async fn book(
    State(server): State<Server>,
    headers: HeaderMap,
    Json(mut request): Json<BookingRequest>,
) -> Result<Response, Failure> {
    if let Some(key) = headers.get("idempotency-key") {
        let key = key.to_str().map_err(|_| Error::new(Code::BadValue, "an Idempotency-Key is printable ASCII"))?;
        request.key = Some(key.trim_matches('"').to_owned());
    }
    Ok(created(server.run(move |broker| broker.book(&request)).await?))
}

async fn accept(State(server): State<Server>, Path(id): Path<String>) -> Result<Response, Failure> {
    Ok(created(server.run(move |broker| broker.accept(&id)).await?))
}

fn created(booking: Booking) -> Response {
    (StatusCode::CREATED, [(LOCATION, format!("/v1/bookings/{}", booking.id))], Json(booking)).into_response()
}

async fn bookings(State(server): State<Server>, Query(request): Query<BookingsRequest>) -> impl IntoResponse {
    json(server.run(move |broker| broker.bookings(&request)).await)
}

async fn export(State(server): State<Server>, Query(request): Query<ExportRequest>) -> Result<Response, Failure> {
    let (format, mut text) = (syntax_named(request.format.as_deref())?, Vec::new());
    Ok(document(
        format.media_type(),
        server.run(move |broker| broker.export(&request, &mut text).map(|()| text)).await?,
    ))
}
