//! Accepting and closing connections. Idle and stalled connections time out. When the server has as many as it can
//! hold, it closes the one that has been idle the longest.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use nix::unistd::Uid;
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore, watch};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;

use super::body::{STALL_TIME, holding};
use super::login;

const MAX_CONNECTIONS: u64 = 65_536;
/// The most file descriptors that are kept for the database, for calls to peers and the like.
const RESERVED_FILES: u64 = 512;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// The pause between tries to find room for a connection.
const RETRY: Duration = Duration::from_millis(50);

/// Raises the process's limit on open files as far as it may, and returns how many connections fit in the new limit.
pub fn connection_limit() -> usize {
    let limits = getrlimit(Resource::Nofile);
    let wanted = limits.maximum.unwrap_or(u64::MAX).min(MAX_CONNECTIONS + RESERVED_FILES);
    let is_raised = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limits }).is_ok();
    let files = if is_raised { wanted } else { limits.current.unwrap_or(wanted) };
    (files - RESERVED_FILES.min(files / 4)) as usize
}

/// The connections that have no request under way.
#[derive(Default)]
struct IdleQueue {
    /// The signal that closes each idle connection, keyed in the order in which they fell idle.
    closers: Mutex<BTreeMap<u64, Arc<Notify>>>,
    next_number: AtomicU64,
}

impl IdleQueue {
    fn close_oldest(&self) {
        if let Some((_, closer)) = self.closers.lock().pop_first() {
            closer.notify_one();
        }
    }
}

/// One client's connection. Each request carries it as an extension.
pub struct Connection {
    client: SocketAddr,
    server: SocketAddr,
    login: OnceLock<Option<(Uid, String)>>,
    closer: Arc<Notify>,
    queue: Arc<IdleQueue>,
    /// The key that this connection got in the queue when it last fell idle.
    idle_number: AtomicU64,
}

impl Connection {
    /// The id and the name of the local login at the other end, if the system tells. This may block.
    pub fn login(&self) -> Option<&(Uid, String)> {
        let look_up = || login::owner_of(self.client, self.server).map(|uid| (uid, login::name_of(uid)));
        self.login.get_or_init(look_up).as_ref()
    }

    fn join_idle_queue(&self) {
        let number = self.queue.next_number.fetch_add(1, Ordering::Relaxed);
        self.idle_number.store(number, Ordering::Relaxed);
        self.queue.closers.lock().insert(number, self.closer.clone());
    }

    fn leave_idle_queue(&self) {
        self.queue.closers.lock().remove(&self.idle_number.load(Ordering::Relaxed));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.leave_idle_queue();
    }
}

/// Marks a connection as having a request under way. The connection is idle again when this value is dropped.
struct Busy(Arc<Connection>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.leave_idle_queue();
        self.0.join_idle_queue();
    }
}

/// Accepts connections, and serves each with the router.
#[derive(Clone)]
pub struct Acceptor {
    pub router: Router,
    pub tls: Option<TlsAcceptor>,
    pub is_stopping: watch::Receiver<bool>,
}

impl Acceptor {
    /// Serves up to `limit` connections at once until the server stops, and then waits for their requests to end.
    pub async fn run(mut self, listener: TcpListener, limit: usize) {
        let room = Arc::new(Semaphore::new(limit));
        let accepting = self.clone().accept(listener, room.clone());
        tokio::select! {
            () = accepting => {}
            _ = self.is_stopping.wait_for(|is_stopping| *is_stopping) => {}
        }
        _ = room.acquire_many(limit as u32).await;
    }

    async fn accept(self, listener: TcpListener, room: Arc<Semaphore>) {
        let queue = Arc::new(IdleQueue::default());
        loop {
            let Ok((stream, client)) = listener.accept().await else {
                // `accept` usually fails because the process has no file descriptors left. Closing a connection frees
                // one.
                queue.close_oldest();
                tokio::time::sleep(RETRY).await;
                continue;
            };
            let place = loop {
                if room.available_permits() == 0 {
                    queue.close_oldest();
                }
                if let Ok(place) = tokio::time::timeout(RETRY, room.clone().acquire_owned()).await {
                    break place;
                }
            };
            let Ok(server) = stream.local_addr() else { continue };
            let connection = Arc::new(Connection {
                client,
                server,
                login: OnceLock::new(),
                closer: Arc::default(),
                queue: queue.clone(),
                idle_number: AtomicU64::default(),
            });
            connection.join_idle_queue();
            let acceptor = self.clone();
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    () = connection.closer.notified() => {}
                    () = acceptor.shake_hands(stream, connection.clone()) => {}
                }
                drop(place);
            });
        }
    }

    async fn shake_hands(self, stream: TcpStream, connection: Arc<Connection>) {
        _ = stream.set_nodelay(true);
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(STALL_TIME));
        let stream = Box::pin(stream);
        let Some(tls) = &self.tls else { return self.serve(stream, connection).await };
        if let Ok(Ok(stream)) = tokio::time::timeout(HANDSHAKE_TIME, tls.accept(stream)).await {
            self.serve(stream, connection).await;
        }
    }

    async fn serve(
        mut self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        connection: Arc<Connection>,
    ) {
        let router = TowerToHyperService::new(self.router);
        let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            connection.leave_idle_queue();
            let busy = Busy(connection.clone());
            request.extensions_mut().insert(connection.clone());
            let reply = router.call(request);
            async move { Ok::<_, Infallible>(holding(reply.await?, busy)) }
        });
        // The timeout for a request's head starts at the end of the previous reply, so it also closes idle connections.
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(STALL_TIME);
        let mut serving = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = serving.as_mut() => return,
            _ = self.is_stopping.wait_for(|is_stopping| *is_stopping) => {}
        }
        serving.as_mut().graceful_shutdown();
        _ = serving.await;
    }
}
