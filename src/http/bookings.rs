//! The routes for offers and bookings.

use axum::extract::{Path, Query};
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use super::access::Caller;
use super::reply::{Failure, document};
use super::route::{Content, Route, json_of};
use crate::api::pages::MAX_PAGE;
use crate::api::{Booking, BookingRequest, BookingsRequest, CalendarRequest, Role};
use crate::base::diagnostic::{Code, Error};
use crate::broker::Broker;

pub fn routes() -> Vec<Route> {
    let (booking, created) = (json_of::<Booking>(), &[StatusCode::CREATED]);
    vec![
        Route::posted("POST /v1/offers", "Show slots that could be booked", Broker::offer),
        Route::named("POST /v1/offers/{id}/hold", "Keep an offer's slot free for a few minutes", Broker::hold),
        Route::new("POST /v1/offers/{id}/accept", "Book an offer or a hold", accept, booking).answering(created),
        Route::new("POST /v1/bookings", "Book the earliest slot", book, booking)
            .reading_header("Idempotency-Key", "A request that is repeated under it returns its first booking")
            .taking(json_of::<BookingRequest>())
            .answering(created),
        Route::posted("POST /v1/batches", "Book requests that compete for nodes", Broker::book_all),
        Route::asked("GET /v1/bookings", "List the bookings", |broker, request: &BookingsRequest| {
            let limit = Some(request.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE));
            broker.bookings(&BookingsRequest { limit, ..request.clone() })
        }),
        Route::named("GET /v1/bookings/{id}", "Show one booking or offer", Broker::booking),
        Route::named("DELETE /v1/bookings/{id}", "Cancel a booking, or turn an offer down", Broker::cancel),
        Route::posted_to("POST /v1/bookings/{id}/extend", "Keep the same devices for longer", Broker::extend),
        Route::posted_to("POST /v1/bookings/{id}/shorten", "End a booking sooner", Broker::shorten),
        Route::posted_to("POST /v1/bookings/{id}/release", "Give back a part of a booking", Broker::release),
        Route::named(
            "POST /v1/bookings/{id}/ticket",
            "Make a secret with which others can claim a booking",
            Broker::ticket,
        ),
        Route::posted_to("POST /v1/bookings/{id}/claim", "Take a booking up", Broker::claim),
        Route::posted_to("POST /v1/bookings/{id}/complete", "End a booking whose work is done", Broker::complete),
        Route::posted_to("POST /v1/bookings/{id}/terminate", "End anyone's booking", Broker::terminate)
            .only(Role::Admin),
        Route::new(
            "GET /v1/bookings/{id}/agreement.xml",
            "A booking as WS-Agreement",
            agreement,
            Content::Document(&["application/xml"]),
        ),
        Route::asked("GET /v1/calendar", "What is held of which node", Broker::calendar),
        calendar("GET /v1/calendar.ics", "ics", &["text/calendar"]),
        calendar("GET /v1/calendar.svg", "svg", &["image/svg+xml"]),
        Route::listed("GET /v1/history", "List who did what to which booking", Broker::history),
    ]
}

async fn book(
    Extension(server): Caller,
    headers: HeaderMap,
    Json(mut request): Json<BookingRequest>,
) -> Result<Response, Failure> {
    if let Some(key) = headers.get("idempotency-key") {
        let key = key.to_str().map_err(|_| Error::new(Code::BadValue, "an Idempotency-Key is printable ASCII"))?;
        request.key = Some(key.trim_matches('"').to_owned());
    }
    Ok(created(server.run(move |broker| broker.book(&request)).await?))
}

async fn accept(Extension(server): Caller, Path(id): Path<String>) -> Result<Response, Failure> {
    Ok(created(server.run(move |broker| broker.accept(&id)).await?))
}

fn created(booking: Booking) -> Response {
    (StatusCode::CREATED, [(LOCATION, format!("/v1/bookings/{}", booking.id))], Json(booking)).into_response()
}

async fn agreement(Extension(server): Caller, Path(id): Path<String>) -> Result<Response, Failure> {
    Ok(document("application/xml", server.run(move |broker| broker.agreement_document(&id)).await?))
}

fn calendar(line: &'static str, format: &'static str, media_type: &'static [&'static str; 1]) -> Route {
    let handler = move |Extension(server): Caller, Query(request): Query<CalendarRequest>| async move {
        let request = CalendarRequest { format: Some(format.to_owned()), ..request };
        let schedule = server.run(move |broker| broker.calendar(&request)).await?;
        Ok::<_, Failure>(document(media_type[0], schedule.document.unwrap_or_default()))
    };
    Route::new(line, "The calendar as a document", handler, Content::Document(media_type)).asking::<CalendarRequest>()
}
