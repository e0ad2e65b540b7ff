//! Identifies the caller of each request.
//!
//! Until a token is created, the server listens only on loopback and identifies callers by their local login. Any web
//! page can make a browser call loopback, so in that mode the server refuses requests that foreign pages send. A
//! browser never sends a bearer token by itself, so requests with a token need no such check.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::body::holding;
use super::connections::Connection;
use super::reply::Failure;
use super::server::{Server, host};
use crate::api::{Caller, Role, USER_HEADER, ZONE_HEADER};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::trust::is_loopback;
use crate::base::values::zone_named;
use crate::broker::Broker;

/// The server, with a broker that acts for the caller.
pub type ForCaller = Extension<Server>;

/// Middleware that identifies the caller, and applies the limits on their request rate and concurrent requests.
pub async fn admit(
    State(server): State<Server>,
    Extension(connection): Extension<Arc<Connection>>,
    mut request: Request,
    next: Next,
) -> Response {
    let caller = match identify(&server, connection, request.method(), request.headers()).await {
        Ok(caller) => caller,
        Err(error) => return Failure(without_database_details(error)).into_response(),
    };
    let identity = caller.broker.caller().identity.clone();
    let shared = &server.shared;
    let slot = match shared.rates.count(&identity.name, shared.settings.max_rate) {
        Ok(()) => shared.capacity.requests.take(&identity.name).await,
        Err(error) => Err(error),
    };
    let mut response = match slot {
        Ok(slot) => {
            request.extensions_mut().insert(caller);
            holding(next.run(request).await, slot)
        }
        Err(error) => Failure(error).into_response(),
    };
    response.extensions_mut().insert(identity);
    response
}

/// Replaces an error that may say where the database is, which an unidentified caller must not learn.
pub fn without_database_details(error: Error) -> Error {
    if !matches!(error.code(), Code::Unreachable | Code::Storage) {
        return error;
    }
    tracing::warn!("{error}");
    Error::new(error.code(), "the server cannot read its database")
}

/// Returns a server whose broker acts for the caller, with the user and zone headers applied.
pub async fn identify(
    server: &Server,
    connection: Arc<Connection>,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Server> {
    let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token =
        credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.to_owned());
    let has_token = token.is_some();
    let is_local = server.shared.settings.address.ip().is_loopback();
    let look_up = move |broker: &Broker| match token.map(|token| broker.for_token(&token)).transpose()?.flatten() {
        Some(holder) => Ok((holder, true)),
        None if is_local && !broker.needs_tokens()? => Ok((for_login(broker, &connection)?, false)),
        None if has_token => Err(Error::new(Code::Unauthorized, "this token is unknown, or was revoked")),
        None => Err(Error::new(Code::Unauthorized, "this server needs a token").with_command_help(
            "run `gridmatch login URL`, or give yours in GRIDMATCH_TOKEN or as `Authorization: Bearer`",
        )),
    };
    let (mut broker, is_by_token) = server.run_blocking(look_up).await?;
    if !is_by_token {
        refuse_cross_site(server, method, headers)?;
    }
    let header = |name: &str| {
        let text = headers.get(name).map(|value| percent_encoding::percent_decode(value.as_bytes()).decode_utf8());
        text.transpose().map_err(|_| Error::new(Code::BadValue, format!("the header `{name}` is not UTF-8")))
    };
    if let Some(user) = header(USER_HEADER)?.filter(|user| *user != broker.caller().name()) {
        broker = broker.on_behalf_of(&user)?;
    }
    if let Some(zone) = header(ZONE_HEADER)? {
        broker = broker.for_caller(Caller { zone: Some(zone_named(&zone)?), ..broker.caller().clone() });
    }
    Ok(Server { broker, shared: server.shared.clone() })
}

/// Returns a broker that acts for the connection's local login. The login that started the server is an admin, and so
/// is root. Any other is a user under its own name.
fn for_login(broker: &Broker, connection: &Connection) -> Result<Broker> {
    let unknown = || {
        Error::new(Code::Unauthorized, "the system does not tell which login is calling")
            .with_command_help("the server's owner can make tokens, with `gridmatch token create`")
    };
    let (uid, name) = connection.login().ok_or_else(unknown)?;
    if *uid == nix::unistd::geteuid() {
        return Ok(broker.clone());
    }
    let role = if uid.is_root() { Role::Admin } else { Role::User };
    Ok(broker.for_caller(broker.caller().acting_as(name, role)))
}

/// Refuses a request whose `Host` is not loopback, which indicates DNS rebinding. Also refuses a write from another
/// site's page, unless the server's settings allow that page's origin.
fn refuse_cross_site(server: &Server, method: &Method, headers: &HeaderMap) -> Result<()> {
    if !host(headers).parse::<Authority>().is_ok_and(|authority| is_loopback(authority.host())) {
        let message =
            format!("with no token created, the server answers only to a loopback address, not to `{}`", host(headers));
        return Err(Error::new(Code::Forbidden, message));
    }
    let origin = headers.get(ORIGIN).filter(|origin| !server.shared.settings.origins.contains(origin));
    if origin.is_some_and(|origin| *origin != server.origin(headers)) && ![Method::GET, Method::HEAD].contains(method) {
        return Err(Error::new(Code::Forbidden, "requests from other sites' pages are refused"));
    }
    Ok(())
}
