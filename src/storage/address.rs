//! Where a PostgreSQL database is, and how it is reached.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::libpq::{self, Settings};
use super::tls::{self, Trusted};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::trust;

/// How long a connection is idle before TCP keepalive probes start. It decides how soon either end notices that the
/// other has gone, and so how soon a dead server's locks come free.
pub const KEEPALIVE_IDLE: Duration = Duration::from_secs(10);
const DEFAULT_PORT: u16 = 5432;

#[derive(Clone)]
pub struct Address {
    config: Config,
    tls: MakeRustlsConnect,
    /// Whether the settings make TLS optional, so that a connection that is refused over TLS is tried again without it.
    may_fall_back: bool,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let mut settings = libpq::read(url)?;
        let (mode, trusted) = take_tls_mode(&mut settings)?;
        let may_fall_back = mode == SslMode::Prefer && matches!(trusted, Trusted::Any);
        let identity = take_identity(&mut settings)?;
        let password_file = libpq::file_setting(settings.remove("passfile"), ".pgpass");
        let mut config = driver_config(settings)?;
        config.ssl_mode(mode);
        if config.get_password().is_none()
            && let Some(password) = password_file.and_then(|file| stored_password(file, &config))
        {
            config.password(password);
        }
        Ok(Self { config, tls: tls::connector(trusted, identity)?, may_fall_back })
    }

    pub fn connect(&self) -> Result<Client> {
        let cause = match self.config.connect(self.tls.clone()) {
            Ok(client) => return Ok(client),
            Err(cause) => cause,
        };
        if self.may_fall_back
            && has_answered(&cause)
            && let Ok(client) = self.config.clone().ssl_mode(SslMode::Disable).connect(NoTls)
        {
            return Ok(client);
        }
        Err(trust::with_advice(cause.into()))
    }
}

/// Whether the server refused the login or the TLS handshake, as against not being there.
fn has_answered(cause: &postgres::Error) -> bool {
    let io_error = std::error::Error::source(cause).and_then(|source| source.downcast_ref::<std::io::Error>());
    cause.as_db_error().is_some() || io_error.is_some_and(|it| it.kind() == std::io::ErrorKind::InvalidData)
}

/// Takes the TLS settings out of `settings`. With no `sslmode` it behaves as libpq does. If a mode is given, every TLS
/// connection checks the server's certificate and name.
fn take_tls_mode(settings: &mut Settings) -> Result<(SslMode, Trusted)> {
    let mode = settings.remove("sslmode");
    let given_roots = settings.remove("sslrootcert");
    let uses_system_roots = given_roots.as_deref() == Some("system");
    let root_file = libpq::file_setting(given_roots, ".postgresql/root.crt").filter(|_| !uses_system_roots);
    // Channel binding rests on the server's signature, which is only checked together with its certificate.
    let binds_channel = settings.get("channel_binding").is_some_and(|value| value == "require");
    Ok(match mode.as_deref() {
        None if uses_system_roots || binds_channel => (SslMode::Require, Trusted::Authorities(root_file)),
        None if root_file.is_none() => (SslMode::Prefer, Trusted::Any),
        Some("disable") => (SslMode::Disable, Trusted::Any),
        Some("allow") => (SslMode::Prefer, Trusted::Any),
        None | Some("prefer") => (SslMode::Prefer, Trusted::Authorities(root_file)),
        Some("require" | "verify-ca" | "verify-full") => (SslMode::Require, Trusted::Authorities(root_file)),
        Some(other) => return bad(format!("`{other}` is not an sslmode")),
    })
}

/// The files of the client's certificate and of its key, if it has a certificate.
fn take_identity(settings: &mut Settings) -> Result<Option<[std::path::PathBuf; 2]>> {
    let certificate = libpq::file_setting(settings.remove("sslcert"), ".postgresql/postgresql.crt");
    let key = libpq::file_setting(settings.remove("sslkey"), ".postgresql/postgresql.key");
    match (certificate, key) {
        (None, _) => Ok(None),
        (Some(certificate), Some(key)) => Ok(Some([certificate, key])),
        (Some(_), None) => bad("an `sslcert` needs its `sslkey`"),
    }
}

/// Turns the remaining settings into the driver's configuration. It adds our defaults, and renames the settings that
/// the driver spells differently from libpq.
fn driver_config(mut settings: Settings) -> Result<Config> {
    let refused = |setting: &str, value: &str, reason: &str| {
        Err(Error::new(Code::Unsupported, format!("`{setting}={value}` is not supported: {reason}")))
    };
    match settings.remove("gssencmode").as_deref() {
        None | Some("disable" | "prefer") => {}
        Some(mode) => return refused("gssencmode", mode, "gridmatch does not speak GSSAPI"),
    }
    match settings.get_mut("target_session_attrs") {
        Some(kind) if kind == "primary" => *kind = "read-write".to_owned(),
        Some(kind) if kind.ends_with("standby") => return refused("target_session_attrs", kind, "gridmatch writes"),
        _ => {}
    }
    if let Some(count) = settings.remove("keepalives_count") {
        settings.insert("keepalives_retries".to_owned(), count);
    }
    let name = settings.remove("fallback_application_name").unwrap_or_else(|| "gridmatch".to_owned());
    let user_timeout = match settings.remove("tcp_user_timeout").map(|text| text.parse()) {
        None => 3 * KEEPALIVE_IDLE,
        Some(Ok(milliseconds)) => Duration::from_millis(milliseconds),
        Some(Err(_)) => return bad("`tcp_user_timeout` is a number of milliseconds"),
    };
    if !settings.contains_key("hostaddr") {
        let socket_folder = ["/var/run/postgresql"].into_iter().find(|it| Path::new(it).is_dir()).unwrap_or("/tmp");
        settings.entry("host".to_owned()).or_insert(socket_folder.to_owned());
    }
    settings.entry("application_name".to_owned()).or_insert(name);
    for setting in ["connect_timeout", "keepalives_idle"] {
        settings.entry(setting.to_owned()).or_insert(KEEPALIVE_IDLE.as_secs().to_string());
    }
    let pairs =
        settings.iter().map(|(name, value)| format!("{name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'")));
    let parsed = pairs.collect::<String>().parse::<Config>();
    let mut config =
        parsed.map_err(|cause| Error::new(Code::BadValue, format!("the database's URL: {}", words(&cause))))?;
    config.tcp_user_timeout(user_timeout);
    Ok(config)
}

/// Looks up the password for this connection in a libpq password file.
fn stored_password(file: std::path::PathBuf, config: &Config) -> Option<String> {
    let login = || Some(nix::unistd::User::from_uid(nix::unistd::geteuid()).ok()??.name);
    let user = config.get_user().map(str::to_owned).or_else(login)?;
    let port = config.get_ports().first().unwrap_or(&DEFAULT_PORT).to_string();
    let host = first_host(config).unwrap_or_else(|| "localhost".to_owned());
    libpq::password_in(file, [&host, &port, config.get_dbname().unwrap_or(&user), &user])
}

/// The name or the address of the first server, unless that is reached through a Unix socket.
fn first_host(config: &Config) -> Option<String> {
    match config.get_hosts().first() {
        Some(Host::Tcp(name)) => Some(name.clone()),
        _ => config.get_hostaddrs().first().map(ToString::to_string),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = first_host(&self.config).unwrap_or_default();
        let port = self.config.get_ports().first().map(|port| format!(":{port}")).unwrap_or_default();
        write!(f, "postgres://{host}{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}

/// Describes a driver error: the server's own message if there is one, or else the error with its source.
pub fn words(cause: &postgres::Error) -> String {
    match (cause.as_db_error(), std::error::Error::source(cause)) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(source)) => format!("{cause}: {source}"),
        (None, None) => cause.to_string(),
    }
}
