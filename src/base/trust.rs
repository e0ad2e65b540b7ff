//! Which certificates our TLS clients trust, and what to do when a handshake fails.

use std::path::Path;

use tokio_rustls::rustls::pki_types::CertificateDer;

use crate::base::diagnostic::{Code, Error, Result};

/// Pairs of a fragment of a TLS or HTTP library's error message, and the advice for that error.
const ADVICE: [(&str, &str); 4] = [
    ("UnknownIssuer", "name the certificate of its authority in SSL_CERT_FILE"),
    ("CaUsedAsEndEntity", "make its certificate again with `openssl req … -addext basicConstraints=CA:FALSE`"),
    ("InvalidContentType", "it may not speak TLS: try http://"),
    ("invalid HTTP version", "it may speak TLS: try https://"),
];

/// Loads the root certificates from `file`. With no file it uses `SSL_CERT_FILE`, or else the system's store.
pub fn roots(file: Option<&Path>) -> Result<Vec<CertificateDer<'static>>> {
    let found = file.map_or_else(rustls_native_certs::load_native_certs, |_| {
        rustls_native_certs::load_certs_from_paths(file, None)
    });
    match found.errors.first().filter(|_| found.certs.is_empty()) {
        Some(cause) => Err(Error::new(Code::Io, format!("no certificate is trusted: {cause}"))),
        None => Ok(found.certs),
    }
}

/// Adds advice to the error if its message shows a well-known failure of a TLS handshake.
pub fn with_advice(error: Error) -> Error {
    match ADVICE.iter().find(|(fault, _)| error.message().contains(fault)) {
        Some((_, advice)) => error.with_help(*advice),
        None => error,
    }
}

/// Whether a host's name or address is that of this machine's loopback interface.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}
