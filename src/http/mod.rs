//! The HTTP front end. It translates, and decides nothing but who is calling.

mod access;
mod background;
mod body;
mod connections;
mod console;
mod description;
mod documents;
mod endpoint;
mod events;
mod graphs;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::routing::get;
use axum::{Json, Router, middleware};
use tokio::sync::watch;
use tower_http::cors::CorsLayer;

use self::endpoint::Endpoint;
use crate::api::caller::QueryGate;
use crate::api::route::Cost;
use crate::api::{Caller, USER_HEADER, ZONE_HEADER};
use crate::base::deadline::{Cancellation, Deadline};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::{Broker, ServerStatus};

mod login;
mod negotiation;
mod observation;
mod openapi;
mod operations;
mod probes;
mod rate;
mod reply;

mod serving;
mod slots;
mod sparql;
mod tls;

pub use self::serving::{Settings, serve};

#[derive(Clone)]
struct Server {
    /// In a handler, this broker acts for the caller.
    broker: Broker,
    shared: Arc<Shared>,
}

struct Shared {
    settings: Settings,
    capacity: slots::Capacity,
    /// How many of the background threads panicked in their last round.
    failing_threads: AtomicUsize,
    rates: rate::Rates,
    metrics: observation::Metrics,
    /// The status after the latest background round. Event streams wake when it changes.
    server_status: watch::Sender<ServerStatus>,
    is_stopping: watch::Sender<bool>,
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Server {
    /// Runs the caller's work in the way that its route asks for.
    async fn run_at<T: Send + 'static>(
        &self,
        cost: Cost,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match cost {
            Cost::Light => self.run(work).await,
            Cost::Heavy => self.run_in_turn(work).await,
            Cost::Background => self.run_in_background(work).await,
        }
    }

    /// The caller's name.
    fn user(&self) -> &str {
        self.broker.caller().name()
    }

    /// Runs the caller's work on a thread from their share. If the work has to evaluate a SPARQL goal, it then waits
    /// for a query slot, as a query does.
    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Broker) -> Result<T> + Send + 'static) -> Result<T> {
        let shared = self.shared.clone();
        let user = self.user().to_owned();
        let runtime = tokio::runtime::Handle::current();
        let gate: QueryGate = Arc::new(move || Ok(Box::new(runtime.block_on(shared.capacity.queries.take(&user))?)));
        self.run_until_client_leaves(Some(gate), work).await
    }

    /// Runs work whose searches stop if this future is dropped, which it is when the client goes away.
    async fn run_until_client_leaves<T: Send + 'static>(
        &self,
        query_gate: Option<QueryGate>,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let thread = self.shared.capacity.threads.take(self.user()).await?;
        let cancellation = CancelOnDrop(Cancellation::default());
        let deadline = Deadline::on_cancellation(cancellation.0.clone());
        self.run_blocking(move |broker| {
            let _thread = thread;
            work(&broker.for_caller(Caller { deadline, query_gate, ..broker.caller().clone() }))
        })
        .await
    }

    /// Runs work that blocks, off the threads that serve connections.
    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let broker = self.broker.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&broker)).await;
        outcome.unwrap_or_else(|cause| Err(Error::new(Code::Internal, format!("the request failed: {cause}"))))
    }

    /// Runs the caller's work once a query slot is free, for work that may take long. The slot is held until the work
    /// ends, even if the client leaves.
    async fn run_in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.shared.capacity.queries.take(self.user()).await?;
        self.run_until_client_leaves(None, move |broker| {
            let _turn = turn;
            work(broker)
        })
        .await
    }

    /// The origin that the request was sent to, such as `https://broker.example:7420`.
    fn origin(&self, headers: &axum::http::HeaderMap) -> String {
        format!("{}://{}", self.shared.settings.scheme(), access::host(headers))
    }
}

/// Every endpoint that needs an identified caller. The router and the OpenAPI document are both made from this list.
fn endpoints() -> Vec<Endpoint> {
    [
        operations::endpoints(),
        documents::endpoints(),
        probes::endpoints(),
        vec![events::endpoint()],
        sparql::endpoints(),
        graphs::endpoints(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn router(server: Server) -> Router {
    let aliases = sparql::endpoints().into_iter().map(|endpoint| endpoint.also_at("/sparql/"));
    let guarded = endpoints().into_iter().chain(aliases).fold(Router::new(), Endpoint::add_to);
    let open = console::files().route("/healthz", get(|| async { Json(serde_json::json!({ "status": "ok" })) }));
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
