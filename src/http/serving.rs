//! A server's life: it starts, follows the log in the background, and stops without cutting a request short.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderValue;
use axum::serve::{Listener, ListenerExt};
use tokio::sync::{Semaphore, watch};

use super::{Server, Shared, router, tls};
use crate::api::File;
use crate::broker::{Attendance, Broker, Standing};
use crate::diagnostic::{Code, Error, Result};
use crate::site::stop_signal;

/// How long requests in flight get to finish.
const GRACE: Duration = Duration::from_secs(30);
/// Between tries to reach a database that was lost.
const RETRY: Duration = Duration::from_millis(500);
const MAX_STREAMS: usize = 1_000;

pub struct Settings {
    pub address: SocketAddr,
    pub max_queries: usize,
    /// Requests a second, for one name.
    pub max_rate: u32,
    /// Those whose pages may call it.
    pub origins: Vec<HeaderValue>,
    /// The chain of certificates and the key, in PEM.
    pub tls: Option<[File; 2]>,
}

impl Settings {
    pub(super) fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }
}

/// Serves until the process is told to stop. `on_ready` is told the URL once requests can come.
pub fn serve(broker: Broker, settings: Settings, on_ready: impl FnOnce(&str)) -> Result<()> {
    let (address, scheme) = (settings.address, settings.scheme());
    if !address.ip().is_loopback() && !broker.has_tokens()? {
        let error =
            Error::new(Code::BadValue, format!("{address} is not a loopback address, and there is no token yet"));
        return Err(error.with_help("create one with `gridmatch token create NAME --role admin`"));
    }
    if !address.ip().is_loopback() && settings.tls.is_none() {
        tracing::warn!(
            "tokens will cross the network in the clear: add --tls-cert and --tls-key, or a proxy that has TLS"
        );
    }
    let (acceptor, failed) =
        (settings.tls.as_ref().map(tls::acceptor).transpose()?, |cause| Error::io(address, &cause));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(crate::STACK_SIZE)
        .enable_all()
        .build()
        .map_err(failed)?;
    broker.catch_up()?;
    let shared = Shared {
        turns: Semaphore::new(settings.max_queries).into(),
        streams: Semaphore::new(MAX_STREAMS).into(),
        rates: Default::default(),
        metrics: Default::default(),
        standing: watch::Sender::default(),
        is_stopping: watch::Sender::default(),
        settings,
    };
    // It outlives the runtime, inside which a connection to PostgreSQL cannot be closed.
    let server = Server { broker, shared: Arc::new(shared) };
    for (work, server) in [follow, tend_peers].map(|work: fn(&Server)| (work, server.clone())) {
        std::thread::Builder::new().stack_size(crate::STACK_SIZE).spawn(move || work(&server)).map_err(failed)?;
    }
    let outcome = runtime.block_on(async {
        let (listener, told_to_stop) = (tokio::net::TcpListener::bind(address).await?, stop_signal()?);
        on_ready(&format!("{scheme}://{}", listener.local_addr()?));
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        match acceptor {
            Some(acceptor) => answer(tls::Listener::new(listener, acceptor), &server, told_to_stop).await,
            None => answer(listener, &server, told_to_stop).await,
        }
    });
    runtime.shutdown_timeout(RETRY);
    outcome.map_err(failed)
}

async fn answer(
    connections: impl Listener<Addr = SocketAddr>,
    server: &Server,
    told_to_stop: impl Future,
) -> std::io::Result<()> {
    let mut is_stopping = server.shared.is_stopping.subscribe();
    let serving = axum::serve(connections, router(server.clone()))
        .with_graceful_shutdown(async move { _ = is_stopping.changed().await });
    let out_of_patience = async {
        told_to_stop.await;
        tracing::info!("stopping");
        server.shared.is_stopping.send_replace(true);
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        outcome = serving.into_future() => outcome,
        () = out_of_patience => Ok(()),
    }
}

fn follow(Server { broker, shared }: &Server) {
    let (mut attendance, mut was_lost) = (Attendance::default(), false);
    while !*shared.is_stopping.borrow() {
        let (outcome, before) = (broker.attend(&mut attendance), *shared.standing.borrow());
        match &outcome {
            Ok(_) if was_lost => tracing::info!("following the log again"),
            Err(error) if !was_lost => tracing::warn!("cannot follow the log: {error}"),
            _ => {}
        }
        was_lost = outcome.is_err();
        let standing = outcome.unwrap_or_else(|_| {
            attendance = Attendance::default();
            std::thread::sleep(RETRY);
            Standing { has_duties: false, ..before }
        });
        if standing != before {
            shared.standing.send_replace(standing);
        }
    }
}

/// On a thread of its own, since a peer may take long to answer. However many there are, they take a part of it at most.
fn tend_peers(Server { broker, shared }: &Server) {
    while !*shared.is_stopping.borrow() {
        let (started, has_duties) = (std::time::Instant::now(), shared.standing.borrow().has_duties);
        if has_duties && let Err(error) = broker.tend_peers() {
            tracing::warn!("cannot keep up with the peers: {error}");
        }
        std::thread::sleep(started.elapsed().clamp(Duration::from_secs(1), Duration::from_secs(10)));
    }
}
