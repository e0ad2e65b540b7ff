//! Where a PostgreSQL database is, and how it is reached. The names of the settings are libpq's.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::postgresql::words;
use crate::diagnostic::{Code, Error, Result};
use crate::trust;

/// How soon either end notices that the other has gone, and so how soon a dead server's locks come free.
pub const SILENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Address {
    config: Config,
    roots: RootCertStore,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err(Error::new(
                Code::Unsupported,
                "a database is the path of an SQLite file, or a postgres:// URL",
            ));
        }
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let mut parameters: Vec<_> = query.split('&').filter(|pair| !pair.is_empty()).collect();
        let mut take = |name: &str| {
            let given = parameters.extract_if(.., |pair| pair.split('=').next() == Some(name)).last();
            let given = given.and_then(|pair| pair.split_once('='));
            let given =
                given.map(|(_, value)| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned());
            given.or_else(|| std::env::var(format!("PG{}", name.to_uppercase())).ok()).filter(|value| !value.is_empty())
        };
        let (mode, root_file, password) = (take("sslmode"), take("sslrootcert"), take("password"));
        // Whenever there is TLS, the certificate and its name are checked.
        let mode = match mode.as_deref() {
            None | Some("disable" | "allow") => SslMode::Disable,
            Some("prefer") => SslMode::Prefer,
            Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(other) => return Err(Error::new(Code::BadValue, format!("`{other}` is not an sslmode"))),
        };
        let config = format!("{place}?{}", parameters.join("&")).parse::<Config>();
        let mut config =
            config.map_err(|cause| Error::new(Code::BadValue, format!("the database's URL: {}", words(&cause))))?;
        if let (None, Some(password)) = (config.get_password(), password) {
            config.password(password);
        }
        config.ssl_mode(mode).application_name("gridmatch");
        config.connect_timeout(SILENCE).keepalives_idle(SILENCE).tcp_user_timeout(3 * SILENCE);
        let mut roots = RootCertStore::empty();
        if mode != SslMode::Disable {
            roots.add_parsable_certificates(trust::roots(
                root_file.as_deref().filter(|it| *it != "system").map(Path::new),
            )?);
        }
        Ok(Self { config, roots })
    }

    pub fn connect(&self) -> Result<Client> {
        let tls = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions();
        let tls = tls.map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        let tls = MakeRustlsConnect::new(tls.with_root_certificates(self.roots.clone()).with_no_client_auth());
        self.config.connect(tls).map_err(|cause| trust::with_advice(cause.into()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = if let Some(Host::Tcp(name)) = self.config.get_hosts().first() { name } else { "" };
        let port = self.config.get_ports().first().map(|port| format!(":{port}")).unwrap_or_default();
        write!(f, "postgres://{host}{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}
