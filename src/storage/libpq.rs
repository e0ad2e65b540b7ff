//! The settings of a PostgreSQL connection, read from a URL, the environment and the password file as libpq reads them.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::base::diagnostic::{Code, Error, Result};

/// The settings that we honour, each with the variable that gives its default, if it has one.
const SUPPORTED: [(&str, Option<&str>); 26] = [
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("passfile", Some("PGPASSFILE")),
    ("options", Some("PGOPTIONS")),
    ("application_name", Some("PGAPPNAME")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("keepalives", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("keepalives_count", None),
    ("keepalives_retries", None),
    ("tcp_user_timeout", None),
    ("fallback_application_name", None),
];

/// The environment variables of libpq that we do not support. Setting one is an error, because it would make psql reach
/// another server, or check the server more strictly.
const UNSUPPORTED_VARIABLES: [&str; 8] = [
    "PGSERVICE",
    "PGREQUIREAUTH",
    "PGREQUIREPEER",
    "PGREQUIRESSL",
    "PGSSLCRL",
    "PGSSLCRLDIR",
    "PGSSLCERTMODE",
    "PGSSLMINPROTOCOLVERSION",
];

/// Connection settings by libpq's names for them. No value is empty.
pub type Settings = BTreeMap<String, String>;

/// Reads `postgres://user:password@host:port,host:port/dbname?name=value`. Every part may be left out. A parameter
/// wins over the part of the same name, and the environment fills in what the URL does not give.
pub fn read(url: &str) -> Result<Settings> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let mut settings = parse_url(url)?;
    if let Some(name) = settings.keys().find(|name| SUPPORTED.iter().all(|(known, _)| known != name)) {
        let error = Error::new(Code::Unsupported, format!("the database's URL: `{name}` is not supported"));
        return Err(error.suggesting(name, SUPPORTED.map(|(known, _)| known)));
    }
    if let Some(name) = UNSUPPORTED_VARIABLES.into_iter().find(|name| variable(name).is_some()) {
        let error = Error::new(Code::Unsupported, format!("the variable {name} is not supported"));
        return Err(error.with_help("unset it, and give the settings in the database's URL"));
    }
    for (name, source) in SUPPORTED {
        if let Some(value) = source.and_then(variable) {
            settings.entry(name.to_owned()).or_insert(value);
        }
    }
    Ok(settings)
}

fn parse_url(url: &str) -> Result<Settings> {
    let not_a_url = || Error::new(Code::Unsupported, "a database is the path of an SQLite file, or a postgres:// URL");
    let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")).ok_or_else(not_a_url)?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (servers, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    let hosts = hosts.join(",");
    let ports = if ports.iter().all(|port| port.is_empty()) { String::new() } else { ports.join(",") };

    let mut pairs =
        vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", dbname)];
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        // The error does not show the parameter, since it may be the rest of a password with a `?` or a `&` in it.
        let no_value = || Error::new(Code::BadValue, "the database's URL: a parameter is not NAME=VALUE");
        pairs.push(parameter.split_once('=').ok_or_else(no_value)?);
    }
    let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    Ok(given.map(|(name, value)| (decoded(name), decoded(value))).collect())
}

/// Splits `host:port` or `[::1]:port`. A part that is left out is empty.
fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, rest)) => (address, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

/// The file that a setting names, or else the one that libpq looks for in the home folder, if that is there.
pub fn file_setting(given: Option<String>, in_home: &str) -> Option<PathBuf> {
    given.map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(in_home)).filter(|path| path.exists()))
}

/// The password on the first line of a password file that fits the host, the port, the database and the user.
/// Like libpq, we pass over a file that others can read.
pub fn password_in(file: PathBuf, wanted: [&str; 4]) -> Option<String> {
    let is_private = file.metadata().ok()?.permissions().mode() & 0o077 == 0;
    let text = std::fs::read_to_string(file).ok().filter(|_| is_private)?;
    let fits = |fields: &Vec<String>| fields.iter().zip(wanted).all(|(field, value)| field == "*" || field == value);
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.map(fields_of).filter(fits).find_map(|fields| fields.into_iter().nth(4))
}

/// Splits a line of a password file at its colons. A backslash makes the next character plain.
fn fields_of(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}
