//! Starts a server, follows the log in the background, and at the end gives requests in flight 30 seconds to finish.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::watch;

use super::connections::{Acceptor, connection_limit};
use super::router::router;
use super::server::{Server, ServerSettings, Shared};
use super::slots::Capacity;
use super::{login, tls};
use crate::agent::stop_signal;
use crate::api::{Role, TokenRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::supervision::surviving_panics;
use crate::broker::{BackgroundState, Broker, ServerStatus};

/// How long requests in flight get to finish.
const GRACE: Duration = Duration::from_secs(30);
/// The pause between tries to reach a database that was lost.
const RETRY: Duration = Duration::from_millis(500);

/// Serves until the process is told to stop. `on_ready` is told the URL once requests can come.
pub fn serve(broker: Broker, settings: ServerSettings, on_ready: impl FnOnce(&str)) -> Result<()> {
    let address = settings.address;
    let scheme = settings.scheme();
    if !address.ip().is_loopback() && !broker.needs_tokens()? {
        let error =
            Error::new(Code::BadValue, format!("{address} is not a loopback address, and there is no token yet"));
        return Err(error.with_command_help("create one with `gridmatch token create NAME --role admin`"));
    }
    if !address.ip().is_loopback() && settings.tls.is_none() {
        tracing::warn!(
            "tokens will cross the network in the clear: add --tls-cert and --tls-key, or a proxy that has TLS"
        );
    }
    let acceptor = settings.tls.as_ref().map(tls::acceptor).transpose()?;
    let failed = |cause| Error::io(address, &cause);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(crate::base::STACK_SIZE)
        .enable_all()
        .build()
        .map_err(failed)?;
    broker.catch_up()?;
    let listener = runtime.block_on(async { bind(address) }).map_err(failed)?;
    if !broker.needs_tokens()? && !login::can_identify_callers(address) {
        make_owners_token(&broker)?;
    }
    let connections = connection_limit();
    let shared = Shared {
        capacity: Capacity::new(connections, settings.max_queries),
        failing_threads: AtomicUsize::new(0),
        rates: Default::default(),
        metrics: Default::default(),
        server_status: watch::Sender::default(),
        is_stopping: watch::Sender::default(),
        settings,
    };
    // `server` is made outside the async runtime and outlives it, because a connection to PostgreSQL cannot be closed
    // inside a runtime.
    let server = Server { broker, shared: Arc::new(shared) };
    let spawn = |work: fn(&Server)| {
        let server = server.clone();
        std::thread::Builder::new().stack_size(crate::base::STACK_SIZE).spawn(move || work(&server)).map_err(failed)
    };
    spawn(follow)?;
    spawn(do_peer_duties)?;
    spawn(save_images)?;
    let notices = spawn(send_notices)?;
    let outcome = runtime.block_on(async {
        let told_to_stop = stop_signal()?;
        on_ready(&format!("{scheme}://{}", listener.local_addr()?));
        let acceptor = Acceptor {
            router: router(server.clone()),
            tls: acceptor,
            is_stopping: server.shared.is_stopping.subscribe(),
        };
        let out_of_patience = async {
            told_to_stop.await;
            tracing::info!("stopping");
            server.shared.is_stopping.send_replace(true);
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
        () = acceptor.run(listener, connections) => Ok(()),
        () = out_of_patience => Ok(()),
        }
    });
    runtime.shutdown_timeout(RETRY);
    // A message that is on its way is seen through, or the next server would send it again.
    server.shared.is_stopping.send_replace(true);
    notices.thread().unpark();
    let stopped_at = std::time::Instant::now();
    while !notices.is_finished() && stopped_at.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(10));
    }
    outcome.map_err(failed).and(server.broker.close())
}

/// Keeps the image recent, so that a server that was killed starts again quickly.
fn save_images(server: &Server) {
    const PERIOD: Duration = Duration::from_secs(600);
    while !*server.shared.is_stopping.borrow() {
        if server.broker.catch_up().is_ok() {
            server.broker.save_image_if_due();
        }
        std::thread::sleep(PERIOD);
    }
}

/// Listens with a queue that is long enough for a burst of connections.
fn bind(address: SocketAddr) -> std::io::Result<tokio::net::TcpListener> {
    let socket = if address.is_ipv4() { tokio::net::TcpSocket::new_v4() } else { tokio::net::TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4_096)
}

/// Creates an admin token, and writes it to a file that only this login can read. Once a token exists, the server
/// refuses callers without one.
fn make_owners_token(broker: &Broker) -> Result<()> {
    let no_folder = || {
        Error::new(Code::BadRequest, "there is no data folder for the owner's token")
            .with_command_help("create one with `gridmatch token create NAME --role admin`")
    };
    let folder = dirs::data_dir().ok_or_else(no_folder)?.join("gridmatch");
    let failed = |cause| Error::io(folder.display(), &cause);
    std::fs::create_dir_all(&folder).map_err(failed)?;
    let mut file = tempfile::Builder::new().prefix("token-").tempfile_in(&folder).map_err(failed)?;
    let token = broker.create_token(&TokenRequest {
        name: broker.caller().name().to_owned(),
        role: Role::Admin,
        ..TokenRequest::default()
    })?;
    writeln!(file, "{}", token.token.unwrap_or_default()).map_err(failed)?;
    let (_, path) = file.keep().map_err(|cause| failed(cause.error))?;
    tracing::warn!(
        "this system does not tell who is calling, so every request needs a token; yours is in {}",
        path.display()
    );
    Ok(())
}

/// Runs the rounds of one background thread. The thread is counted in `failing_threads` while its latest round has
/// ended in a panic or another internal error.
struct Rounds<'a> {
    failing_threads: &'a AtomicUsize,
    is_failing: bool,
}

impl Rounds<'_> {
    fn run<T>(&mut self, round: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = surviving_panics(round);
        let is_failing = outcome.as_ref().is_err_and(|error| error.code() == Code::Internal);
        match (self.is_failing, is_failing) {
            (false, true) => {
                self.failing_threads.fetch_add(1, Ordering::Relaxed);
            }
            (true, false) => {
                self.failing_threads.fetch_sub(1, Ordering::Relaxed);
            }
            _ => {}
        }
        self.is_failing = is_failing;
        outcome
    }
}

/// Runs the broker's background rounds, which apply new entries of the log, until the server stops. Each change of the
/// server's status is published in `server_status`.
fn follow(Server { broker, shared }: &Server) {
    let mut background = BackgroundState::default();
    let mut was_lost = false;
    let mut rounds = Rounds { failing_threads: &shared.failing_threads, is_failing: false };
    while !*shared.is_stopping.borrow() {
        let outcome = rounds.run(|| broker.do_background_round(&mut background));
        let before = *shared.server_status.borrow();
        match &outcome {
            _ if *shared.is_stopping.borrow() => {}
            Ok(_) if was_lost => tracing::info!("following the log again"),
            Err(error) if !was_lost => tracing::warn!("cannot follow the log: {error}"),
            _ => {}
        }
        was_lost = outcome.is_err();
        let server_status = outcome.unwrap_or_else(|_| {
            background = BackgroundState::default();
            std::thread::sleep(RETRY);
            ServerStatus { is_leader: false, ..before }
        });
        if server_status != before {
            shared.server_status.send_replace(server_status);
        }
    }
}

/// Does the periodic work with peers. It runs on a thread of its own, since a peer may take long to answer. After each
/// round the thread sleeps for as long as the round took, but from one to ten seconds, so that many peers cannot keep
/// it busy all the time.
fn do_peer_duties(Server { broker, shared }: &Server) {
    let mut rounds = Rounds { failing_threads: &shared.failing_threads, is_failing: false };
    while !*shared.is_stopping.borrow() {
        let started = std::time::Instant::now();
        let is_leader = shared.server_status.borrow().is_leader;
        if is_leader && let Err(error) = rounds.run(|| broker.do_peer_duties()) {
            tracing::warn!("cannot keep up with the peers: {error}");
        }
        std::thread::sleep(started.elapsed().clamp(Duration::from_secs(1), Duration::from_secs(10)));
    }
}

/// Writes and delivers notices. It runs on a thread of its own, so that a mail server which hangs delays nothing else.
fn send_notices(Server { broker, shared }: &Server) {
    let mut rounds = Rounds { failing_threads: &shared.failing_threads, is_failing: false };
    let is_stopping = || *shared.is_stopping.borrow();
    while !is_stopping() {
        let started = std::time::Instant::now();
        let is_leader = shared.server_status.borrow().is_leader;
        if is_leader && let Err(error) = rounds.run(|| broker.do_notice_round(is_stopping)) {
            tracing::warn!("cannot send notices: {error}");
        }
        std::thread::park_timeout(started.elapsed().clamp(Duration::from_secs(1), Duration::from_secs(10)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a18_a_thread_goes_on_after_a_panic_and_counts_as_failing_until_a_round_ends_well() {
        let failing_threads = AtomicUsize::new(0);
        let mut rounds = Rounds { failing_threads: &failing_threads, is_failing: false };
        for _ in 0..2 {
            let error = rounds.run::<()>(|| panic!("out of bounds")).unwrap_err();
            assert_eq!(error.message(), "background work panicked: out of bounds");
            assert_eq!(failing_threads.load(Ordering::Relaxed), 1);
        }
        assert_eq!(rounds.run(|| Ok(7)), Ok(7));
        assert_eq!(failing_threads.load(Ordering::Relaxed), 0);
    }
}
