//! Connections that have shaken hands.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener as Connections;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::server::TlsStream;

use crate::api::File;
use crate::diagnostic::{Code, Error, Result};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

pub fn acceptor([chain, key]: &[File; 2]) -> Result<TlsAcceptor> {
    let bad =
        |file: &File, cause: &dyn std::fmt::Display| Error::new(Code::BadValue, format!("{}: {cause}", file.path));
    let certificates = CertificateDer::pem_slice_iter(chain.text.as_bytes()).collect::<Result<Vec<_>, _>>();
    let certificates =
        certificates.ok().filter(|all| !all.is_empty()).ok_or_else(|| bad(chain, &"there is no certificate in PEM"))?;
    let secret = PrivateKeyDer::from_pem_slice(key.text.as_bytes())
        .map_err(|_| bad(key, &"there is no unencrypted private key in PEM"))?;
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|it| it.with_no_client_auth().with_single_cert(certificates, secret));
    Ok(Arc::new(config.map_err(|cause| bad(key, &cause))?).into())
}

/// Each handshake is a task, so a slow one holds up no other.
pub struct Listener<L: Connections> {
    plain: L,
    acceptor: TlsAcceptor,
    handshakes: JoinSet<Option<(TlsStream<L::Io>, SocketAddr)>>,
}

impl<L: Connections> Listener<L> {
    pub fn new(plain: L, acceptor: TlsAcceptor) -> Self {
        Self { plain, acceptor, handshakes: JoinSet::new() }
    }
}

impl<L: Connections<Addr = SocketAddr>> Connections for Listener<L> {
    type Io = TlsStream<L::Io>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                (stream, address) = self.plain.accept() => {
                    let handshake = tokio::time::timeout(HANDSHAKE_TIME, self.acceptor.accept(stream));
                    self.handshakes.spawn(async move { Some((handshake.await.ok()?.ok()?, address)) });
                }
                Some(outcome) = self.handshakes.join_next() => {
                    if let Ok(Some(connection)) = outcome {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.plain.local_addr()
    }
}
