//! The server's certificate and key.

use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::api::File;
use crate::base::diagnostic::{Code, Error, Result};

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
