//! TLS for connections to PostgreSQL.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::{self, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::trust;

/// Which certificates the server may show.
pub enum Trusted {
    /// The connection is encrypted, but the server is not identified.
    Any,
    /// The certificate must be for the server's name, and from an authority in this file. With no file, the system's
    /// authorities are trusted.
    Authorities(Option<PathBuf>),
}

/// Builds the TLS connector. `identity` names the files of our own certificate and of its key, for a server that asks
/// for them.
pub fn connector(trusted: Trusted, identity: Option<[PathBuf; 2]>) -> Result<MakeRustlsConnect> {
    let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
    let builder = match trusted {
        Trusted::Any => builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate)),
        Trusted::Authorities(file) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trust::roots(file.as_deref())?);
            builder.with_root_certificates(roots)
        }
    };
    let Some([certificate, key]) = identity else { return Ok(MakeRustlsConnect::new(builder.with_no_client_auth())) };
    let unusable = |setting: &str, path: &Path, cause: &dyn std::fmt::Display| {
        Error::new(Code::BadValue, format!("the {setting} {} cannot be used: {cause}", path.display()))
    };
    let chain = CertificateDer::pem_file_iter(&certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|cause| unusable("sslcert", &certificate, &cause))?;
    let secret = PrivateKeyDer::from_pem_file(&key).map_err(|cause| unusable("sslkey", &key, &cause))?;
    let config = builder.with_client_auth_cert(chain, secret);
    Ok(MakeRustlsConnect::new(config.map_err(|cause| unusable("sslcert", &certificate, &cause))?))
}

/// A verifier that accepts any server certificate, as libpq does by default. It skips the handshake's signatures too,
/// because rustls cannot read X.509 version 1 certificates. Checking them would prove nothing, since an impostor could
/// present a key of its own.
#[derive(Debug)]
struct AnyCertificate;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        aws_lc_rs::default_provider().signature_verification_algorithms.supported_schemes()
    }
}
