//! The HTTP front end. It translates, and decides nothing but who is calling.

mod access;
mod background;
mod body;
mod bookings;
mod connections;
mod console;
mod description;
mod events;
mod graphs;
mod grid;
mod knowledge;
mod login;
mod negotiation;
mod observation;
mod openapi;
mod operation;
mod peers;
mod rate;
mod reply;
mod route;
mod serving;
mod slots;
mod sparql;
mod tls;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use axum::http::{HeaderName, HeaderValue, Method, header};
use axum::routing::get;
use axum::{Json, Router, middleware};
use tokio::sync::watch;
use tower_http::cors::CorsLayer;

use self::route::Route;
pub use self::serving::{Settings, serve};
use crate::api::{USER_HEADER, ZONE_HEADER};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::{Broker, Standing};

#[derive(Clone)]
struct Server {
    /// In a handler it acts for the caller.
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
    standing: watch::Sender<Standing>,
    is_stopping: watch::Sender<bool>,
}

impl Server {
    /// The caller's name.
    fn user(&self) -> &str {
        &self.broker.identity().name
    }

    /// Runs the caller's work on one of their share of the threads.
    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Broker) -> Result<T> + Send + 'static) -> Result<T> {
        let thread = self.shared.capacity.threads.take(self.user()).await?;
        self.run_blocking(move |broker| (work(broker), thread).0).await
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

    /// The same for work that may take long. It keeps its turn until it ends, even if its client goes.
    async fn run_in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.shared.capacity.queries.take(self.user()).await?;
        self.run(move |broker| (work(broker), turn).0).await
    }

    /// What the request was sent to, such as `https://broker.example:7420`.
    fn origin(&self, headers: &axum::http::HeaderMap) -> String {
        format!("{}://{}", self.shared.settings.scheme(), access::host(headers))
    }
}

/// All that needs a token. The router and the OpenAPI document are both made from this.
fn routes() -> Vec<Route> {
    [
        knowledge::routes(),
        bookings::routes(),
        grid::routes(),
        peers::routes(),
        operation::routes(),
        sparql::routes(),
        graphs::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn router(server: Server) -> Router {
    let aliases =
        sparql::routes().into_iter().filter(|route| route.path == "/sparql").map(|route| route.also_at("/sparql/"));
    let guarded = routes().into_iter().chain(aliases).fold(Router::new(), Route::add_to);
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
