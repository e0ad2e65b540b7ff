//! The endpoints that give or take a document other than JSON.

use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::response::Response;
use axum::{Extension, Json};

use super::access::ForCaller;
use super::endpoint::{Content, Endpoint, json, json_of};
use super::negotiation::FOR_GRAPHS;
use super::reply::{Failure, document};
use crate::api::Method::Get;
use crate::api::{CalendarRequest, ExportRequest, RestoreRequest, Route, Status, UsageRequest, operations as op};
use crate::base::diagnostic::Result;
use crate::broker::Broker;
use crate::export::usage_csv;

const SQLITE: &str = "application/vnd.sqlite3";

pub fn endpoints() -> Vec<Endpoint> {
    let as_agreement = Route::new(Get, "/v1/bookings/{id}/agreement.xml", "A booking as WS-Agreement");
    let as_table = Route::new(Get, "/v1/usage.csv", "What was booked and used, for a spreadsheet");
    vec![
        Endpoint::new(op::EXPORT, export, Content::Document(FOR_GRAPHS)).asking::<ExportRequest>(),
        Endpoint::new(op::BACKUP, backup, Content::Document(&[SQLITE])),
        Endpoint::new(op::RESTORE, restore, json_of::<Status>())
            .asking::<RestoreRequest>()
            .taking(Content::Document(&["application/octet-stream"])),
        Endpoint::new(as_agreement, agreement, Content::Document(&["application/xml"])),
        Endpoint::new(as_table, usage, Content::Document(&["text/csv"])).asking::<UsageRequest>(),
        calendar("/v1/calendar.ics", "ics", &["text/calendar"]),
        calendar("/v1/calendar.svg", "svg", &["image/svg+xml"]),
    ]
}

async fn export(Extension(server): ForCaller, Query(request): Query<ExportRequest>) -> Result<Response, Failure> {
    let mut text = Vec::new();
    let write =
        move |broker: &Broker| broker.export_with_type(&request, &mut text).map(|media_type| (media_type, text));
    let (media_type, text) = server.run_at(op::EXPORT.cost, write).await?;
    Ok(document(media_type, text))
}

async fn backup(Extension(server): ForCaller) -> Result<Response, Failure> {
    Ok(document(SQLITE, server.run_at(op::BACKUP.cost, Broker::backup).await?))
}

async fn restore(
    Extension(server): ForCaller,
    Query(request): Query<RestoreRequest>,
    backup: Bytes,
) -> Result<Json<Status>, Failure> {
    json(server.run_at(op::RESTORE.cost, move |broker| broker.restore(&backup, &request)).await)
}

async fn agreement(Extension(server): ForCaller, Path(id): Path<String>) -> Result<Response, Failure> {
    Ok(document("application/xml", server.run(move |broker| broker.agreement_document(&id)).await?))
}

async fn usage(Extension(server): ForCaller, Query(request): Query<UsageRequest>) -> Result<Response, Failure> {
    let table = server.run(move |broker| usage_csv(&broker.usage(&request)?, request.by.as_deref())).await?;
    Ok(document("text/csv", table))
}

fn calendar(path: &'static str, format: &'static str, media_type: &'static [&'static str; 1]) -> Endpoint {
    let handler = move |Extension(server): ForCaller, Query(request): Query<CalendarRequest>| async move {
        let request = CalendarRequest { format: Some(format.to_owned()), ..request };
        let schedule = server.run(move |broker| broker.calendar(&request)).await?;
        Ok::<_, Failure>(document(media_type[0], schedule.document.unwrap_or_default()))
    };
    Endpoint::new(Route::new(Get, path, "The calendar as a document"), handler, Content::Document(media_type))
        .asking::<CalendarRequest>()
}
