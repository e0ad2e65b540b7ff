//! The `serve` command: turns its flags into the server's settings, and starts the server.

use std::net::ToSocketAddrs;

use axum::http::{HeaderValue, Uri};

use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::{Service, load_is_read_only};
use crate::cli::args::Serve;
use crate::cli::files;
use crate::cli::print::Printer;
use crate::http::{ServerSettings, serve};

pub fn run(service: Service, arguments: Serve, printer: &mut Printer) -> Result<()> {
    let broker = match service {
        Service::Local(broker) => broker,
        Service::Scratch(_) => return Err(load_is_read_only()),
        Service::Remote(_) => return Err(Error::new(Code::BadRequest, "`serve` needs a database, not `--server`")),
    };
    let Serve { listen, tls_cert, tls_key, allow_origin, max_queries, max_rate, log_format } = arguments;
    let no_address =
        || Error::new(Code::BadValue, format!("`{listen}` is not an address and a port, such as 127.0.0.1:7420"));
    let settings = ServerSettings {
        address: listen.to_socket_addrs().ok().and_then(|mut addresses| addresses.next()).ok_or_else(no_address)?,
        tls: tls_cert
            .zip(tls_key)
            .map(|(chain, key)| Ok::<_, Error>([files::read(&chain)?, files::read(&key)?]))
            .transpose()?,
        origins: allow_origin.iter().map(|text| origin(text)).collect::<Result<_>>()?,
        max_queries: max_queries.into(),
        max_rate,
    };
    printer.start_log(log_format == "json");
    serve(*broker, settings, |url| {
        tracing::info!("listening on {url}");
        _ = printer.reply(&serde_json::json!({ "url": url }), |_| String::new());
    })
}

fn origin(text: &str) -> Result<HeaderValue> {
    let plain = text.trim().trim_end_matches('/').to_lowercase();
    let is_origin =
        plain.parse::<Uri>().is_ok_and(|uri| uri.scheme().is_some() && uri.path() == "/" && !plain.contains('*'));
    let value = HeaderValue::from_str(&plain).ok().filter(|_| is_origin);
    value
        .ok_or_else(|| Error::new(Code::BadValue, format!("`{text}` is not an origin, such as https://portal.example")))
}
