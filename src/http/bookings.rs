//! The routes under /v1 for offers, bookings and the operator's controls.

use axum::extract::{Path, Query};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, post};
use axum::{Json, Router};

use super::caller::Caller;
use super::handlers::{asked, named, posted, posted_to, shown};
use super::reply::{Failure, document};
use super::{MAX_UPLOAD, Server};
use crate::api::{Booking, BookingRequest, CalendarRequest};
use crate::broker::Broker;
use crate::diagnostic::{Code, Error};

pub fn all() -> Router<Server> {
    Router::new()
        .route("/offers", posted(Broker::offer))
        .route("/offers/{id}/accept", post(accept))
        .route("/offers/{id}/hold", named(MethodFilter::POST, Broker::hold))
        .route("/bookings", asked(Broker::bookings).post(book))
        .route(
            "/bookings/{id}",
            named(MethodFilter::GET, Broker::booking).merge(named(MethodFilter::DELETE, Broker::cancel)),
        )
        .route("/bookings/{id}/extend", posted_to(Broker::extend))
        .route("/bookings/{id}/shorten", posted_to(Broker::shorten))
        .route("/bookings/{id}/release", posted_to(Broker::release))
        .route("/bookings/{id}/ticket", named(MethodFilter::POST, Broker::ticket))
        .route("/bookings/{id}/claim", posted_to(Broker::claim))
        .route("/bookings/{id}/complete", posted_to(Broker::complete))
        .route("/bookings/{id}/terminate", posted_to(Broker::terminate))
        .route("/bookings/{id}/agreement.xml", get(agreement))
        .route("/batches", posted(Broker::book_all))
        .route("/calendar", asked(Broker::calendar))
        .route("/calendar.ics", calendar("ics", "text/calendar"))
        .route("/calendar.svg", calendar("svg", "image/svg+xml"))
        .route("/history", asked(Broker::history))
        .route("/configuration", posted(Broker::configure).merge(shown(Broker::configuration)))
        .route("/accounts", asked(Broker::accounts))
        .route("/grants", posted(Broker::grant))
        .route("/usage", asked(Broker::usage))
        .route("/simulations", posted(Broker::simulate).layer(MAX_UPLOAD))
}

async fn book(
    Caller(server): Caller,
    headers: HeaderMap,
    Json(mut request): Json<BookingRequest>,
) -> Result<Response, Failure> {
    if let Some(key) = headers.get("idempotency-key") {
        let key = key.to_str().map_err(|_| Error::new(Code::BadValue, "an Idempotency-Key is printable ASCII"))?;
        request.key = Some(key.trim_matches('"').to_owned());
    }
    Ok(created(server.run(move |broker| broker.book(&request)).await?))
}

async fn accept(Caller(server): Caller, Path(id): Path<String>) -> Result<Response, Failure> {
    Ok(created(server.run(move |broker| broker.accept(&id)).await?))
}

fn created(booking: Booking) -> Response {
    (StatusCode::CREATED, [(LOCATION, format!("/v1/bookings/{}", booking.id))], Json(booking)).into_response()
}

async fn agreement(Caller(server): Caller, Path(id): Path<String>) -> Result<Response, Failure> {
    Ok(document("application/xml", server.run(move |broker| broker.agreement_document(&id)).await?))
}

/// The document alone, for a calendar program to subscribe to or a page to show.
fn calendar(format: &'static str, media_type: &'static str) -> MethodRouter<Server> {
    get(move |Caller(server), Query(request): Query<CalendarRequest>| async move {
        let request = CalendarRequest { format: Some(format.to_owned()), ..request };
        let schedule = server.run(move |broker| broker.calendar(&request)).await?;
        Ok::<_, Failure>(document(media_type, schedule.document.unwrap_or_default()))
    })
}
