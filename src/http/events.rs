//! Server-sent events. They are read from the log, so a client can resume on any server that shares the database.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;

use super::access::{self, ForCaller};
use super::connections::Connection;
use super::endpoint::{Content, Endpoint};
use super::reply::Failure;
use super::server::Server;
use super::slots::Slot;
use crate::api::Method::Get;
use crate::api::{EventsRequest, Notice, Route};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::{Broker, ServerStatus};

/// How often a stream with no events checks its caller's token again, so that it ends soon after a revocation.
const RECHECK: Duration = Duration::from_secs(15);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Start {
    /// The id of the last event that the client has seen. A `Last-Event-ID` header overrides it. By default the stream
    /// starts from now.
    after: Option<u64>,
}

struct Subscription {
    server: Server,
    headers: HeaderMap,
    after: u64,
    news: watch::Receiver<ServerStatus>,
    connection: Arc<Connection>,
    _slot: Slot,
}

pub fn endpoint() -> Endpoint {
    Endpoint::new(
        Route::new(Get, "/v1/events", "Stream the changes to bookings and nodes"),
        subscribe,
        Content::Document(&["text/event-stream"]),
    )
    .asking::<Start>()
}

async fn subscribe(
    State(server): State<Server>,
    Extension(caller): ForCaller,
    Extension(connection): Extension<Arc<Connection>>,
    headers: HeaderMap,
    Query(start): Query<Start>,
) -> Result<Response, Failure> {
    let resumed = headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.trim().parse().ok()));
    let resumed = resumed
        .map(|id| id.ok_or_else(|| Error::new(Code::BadValue, "Last-Event-ID is a whole number")))
        .transpose()?;
    let slot = server.shared.capacity.streams.take(caller.user()).await?;
    let after = match resumed.or(start.after) {
        Some(id) => id,
        None => caller.run(Broker::last_event).await?,
    };
    // The stream opens with an id, so that a client that is cut off before any event can resume too.
    let opening = Event::default().id(after.to_string()).retry(Duration::from_secs(1));
    let subscription =
        Subscription { news: server.shared.server_status.subscribe(), server, headers, after, connection, _slot: slot };
    let batches = stream::unfold(subscription, |mut it| async { Some((stream::iter(it.next().await?), it)) });
    Ok(Sse::new(stream::iter([opening]).chain(batches.flatten()).map(Ok::<_, Infallible>))
        .keep_alive(KeepAlive::default())
        .into_response())
}

impl Subscription {
    /// Waits for the next batch of events. Returns `None`, which ends the stream, on an error or when the server stops.
    /// The client then reconnects, and learns of a lasting error from the reply to its new request.
    async fn next(&mut self) -> Option<Vec<Event>> {
        let mut is_stopping = self.server.shared.is_stopping.subscribe();
        while !*is_stopping.borrow() {
            let request = EventsRequest { after: Some(self.after), limit: None };
            let page = self.server.run_blocking(move |broker| broker.events(&request)).await.ok()?;
            // The caller is checked after the read, so that no event from after a revocation gets through.
            access::identify(&self.server, self.connection.clone(), &Method::GET, &self.headers).await.ok()?;
            self.after = page.next;
            let gap = page.missed.then(|| Event::default().event("missed").data("{}"));
            let events: Vec<_> = gap.into_iter().chain(page.events.iter().filter_map(event)).collect();
            if !events.is_empty() {
                return Some(events);
            }
            tokio::select! {
                _ = self.news.changed() => {}
                _ = is_stopping.changed() => {}
                () = tokio::time::sleep(RECHECK) => {}
            }
        }
        None
    }
}

fn event(notice: &Notice) -> Option<Event> {
    Event::default().id(notice.id.to_string()).json_data(notice).ok()
}
