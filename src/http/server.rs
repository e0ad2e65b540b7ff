//! What every handler has: the broker, the limits, and the threads that do the work.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use axum::http::header::HOST;
use axum::http::{HeaderMap, HeaderValue};
use tokio::sync::watch;

use super::{metrics, rate, slots};
use crate::api::caller::QueryGate;
use crate::api::route::Cost;
use crate::api::{Caller, File};
use crate::base::deadline::{Cancellation, Deadline};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::{Broker, ServerStatus};

#[derive(Clone)]
pub struct Server {
    /// In a handler, this broker acts for the caller.
    pub broker: Broker,
    pub shared: Arc<Shared>,
}

pub struct Shared {
    pub settings: ServerSettings,
    pub capacity: slots::Capacity,
    /// How many of the background threads panicked in their last round.
    pub failing_threads: AtomicUsize,
    pub rates: rate::Rates,
    pub metrics: metrics::Metrics,
    /// The server's status after the latest round of background work. Event streams wake when the status changes.
    pub server_status: watch::Sender<ServerStatus>,
    pub is_stopping: watch::Sender<bool>,
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Server {
    /// Runs the caller's work as its route's `cost` says: at once, in a query slot, or in a slot at low priority.
    pub async fn run_at<T: Send + 'static>(
        &self,
        cost: Cost,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        match cost {
            Cost::Light => self.run(work).await,
            Cost::Heavy => self.run_in_query_slot(work).await,
            Cost::Background => self.run_in_background(work).await,
        }
    }

    /// The caller's name.
    pub fn user(&self) -> &str {
        self.broker.caller().name()
    }

    /// Runs the caller's work on one of the threads that the caller may use. If the work has to evaluate a SPARQL goal,
    /// it waits for a query slot at that point.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Broker) -> Result<T> + Send + 'static) -> Result<T> {
        let shared = self.shared.clone();
        let user = self.user().to_owned();
        let runtime = tokio::runtime::Handle::current();
        let gate: QueryGate = Arc::new(move || Ok(Box::new(runtime.block_on(shared.capacity.queries.take(&user))?)));
        self.run_until_client_leaves(Some(gate), work).await
    }

    /// Runs the caller's work, and cancels the work's searches if this future is dropped. The future is dropped when
    /// the client disconnects.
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
    pub async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let broker = self.broker.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&broker)).await;
        outcome.unwrap_or_else(|cause| Err(Error::new(Code::Internal, format!("the request failed: {cause}"))))
    }

    /// Runs the caller's work once a query slot is free, for work that may take long. The slot is held until the work
    /// ends, even if the client leaves.
    pub async fn run_in_query_slot<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slot = self.shared.capacity.queries.take(self.user()).await?;
        self.run_until_client_leaves(None, move |broker| {
            let _slot = slot;
            work(broker)
        })
        .await
    }

    /// The origin that the request was sent to, such as `https://broker.example:7420`.
    pub fn origin(&self, headers: &HeaderMap) -> String {
        format!("{}://{}", self.shared.settings.scheme(), host(headers))
    }
}

pub struct ServerSettings {
    pub address: SocketAddr,
    pub max_queries: usize,
    /// The most requests that one user may make in a second.
    pub max_rate: u32,
    /// The origins whose web pages may call the server.
    pub origins: Vec<HeaderValue>,
    /// The chain of certificates and the key, in PEM.
    pub tls: Option<[File; 2]>,
}

impl ServerSettings {
    pub(super) fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }
}

/// The host and port that the request was sent to.
pub fn host(headers: &HeaderMap) -> &str {
    headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost")
}
