//! Which certificates our TLS clients trust, and what to do when a handshake fails.

use std::path::Path;

use tokio_rustls::rustls::pki_types::CertificateDer;

use crate::base::diagnostic::{Code, Error, Result};

/// By what the libraries call the fault.
const ADVICE: [(&str, &str); 4] = [
    ("UnknownIssuer", "name the certificate of its authority in SSL_CERT_FILE"),
    ("CaUsedAsEndEntity", "make its certificate again with `openssl req … -addext basicConstraints=CA:FALSE`"),
    ("InvalidContentType", "it may not speak TLS: try http://"),
    ("invalid HTTP version", "it may speak TLS: try https://"),
];

/// Those in `file`; with none, those in `SSL_CERT_FILE`, or else the system's.
pub fn roots(file: Option<&Path>) -> Result<Vec<CertificateDer<'static>>> {
    let found = file.map_or_else(rustls_native_certs::load_native_certs, |_| {
        rustls_native_certs::load_certs_from_paths(file, None)
    });
    match found.errors.first().filter(|_| found.certs.is_empty()) {
        Some(cause) => Err(Error::new(Code::Io, format!("no certificate is trusted: {cause}"))),
        None => Ok(found.certs),
    }
}

pub fn with_advice(error: Error) -> Error {
    match ADVICE.iter().find(|(fault, _)| error.message().contains(fault)) {
        Some((_, advice)) => error.with_help(*advice),
        None => error,
    }
}
