//! The HTTP front end. It translates, and decides nothing.

mod bookings;
mod caller;
mod description;
mod graphs;
mod guard;
mod handlers;
mod negotiation;
mod reply;
mod routes;
mod sparql;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::routing::{any, get};
use axum::{Router, middleware};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::broker::Broker;
use crate::diagnostic::{Code, Error, Result};

pub use self::caller::{USER_HEADER, ZONE_HEADER};

/// For routes that take files or graphs; the others keep axum's 2 MiB.
const MAX_UPLOAD: DefaultBodyLimit = DefaultBodyLimit::max(1 << 30);
/// How long a query waits for its turn.
const QUEUE_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
struct Server {
    broker: Broker,
    /// One permit for each SPARQL request that may run at once.
    turns: Arc<Semaphore>,
}

impl Server {
    /// Runs work that blocks, off the threads that serve connections.
    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Broker) -> Result<T> + Send + 'static) -> Result<T> {
        let broker = self.broker.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&broker)).await;
        outcome.unwrap_or_else(|cause| Err(Error::new(Code::Internal, format!("the request failed: {cause}"))))
    }

    async fn turn(&self) -> Result<OwnedSemaphorePermit> {
        let turn = tokio::time::timeout(QUEUE_TIME, self.turns.clone().acquire_owned()).await;
        turn.ok()
            .and_then(Result::ok)
            .ok_or_else(|| Error::new(Code::Overloaded, "too many queries are running; try again shortly"))
    }
}

/// Serves until the process is interrupted. `on_ready` is told the address once requests can come.
pub fn serve(broker: Broker, address: SocketAddr, max_queries: usize, on_ready: impl FnOnce(SocketAddr)) -> Result<()> {
    if !address.ip().is_loopback() {
        return Err(Error::new(
            Code::BadValue,
            format!("{address} is not a loopback address, and the server has no access control"),
        )
        .with_help("listen on 127.0.0.1, and put a proxy that authenticates in front of it"));
    }
    let failed = |cause| Error::io(address, &cause);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(crate::STACK_SIZE)
        .enable_all()
        .build()
        .map_err(failed)?;
    // The first request should not have to wait for the database to be read.
    broker.status()?;
    let server = Server { broker, turns: Arc::new(Semaphore::new(max_queries)) };
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::bind(address).await.map_err(failed)?;
        on_ready(listener.local_addr().map_err(failed)?);
        let interrupted = async { _ = tokio::signal::ctrl_c().await };
        axum::serve(listener, router(server)).with_graceful_shutdown(interrupted).await.map_err(failed)
    })
}

fn router(server: Server) -> Router {
    let sparql = get(sparql::handle).post(sparql::handle).layer(MAX_UPLOAD);
    let graphs = any(graphs::handle).layer(MAX_UPLOAD);
    Router::new()
        .route("/healthz", get(|| async { axum::Json(serde_json::json!({ "status": "ok" })) }))
        .route("/sparql", sparql.clone())
        .route("/sparql/", sparql)
        .route("/graphs", graphs.clone())
        .route("/graphs/{*name}", graphs)
        .nest("/v1", routes::all().merge(bookings::all()))
        .layer(middleware::from_fn(guard::same_machine_only))
        .layer(middleware::from_fn(reply::finish))
        .with_state(server)
}
