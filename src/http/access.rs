//! Who a request is from.
//!
//! Until a token is created the server is open, on loopback. A browser on this machine can reach that on any page's
//! behalf, so it then keeps pages out. A token is never sent unasked, so with tokens there is no need to.

use std::net::IpAddr;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Server;
use super::reply::Failure;
use crate::api::{USER_HEADER, ZONE_HEADER};
use crate::diagnostic::{Code, Error, Result};

/// The server, with a broker that acts for the caller.
pub type Caller = Extension<Server>;

pub async fn admit(State(server): State<Server>, mut request: Request, next: Next) -> Response {
    let caller = match identify(&server, request.method(), request.headers()).await {
        Ok(caller) => caller,
        // Where the database is, is not for a caller who is still unknown.
        Err(error) if matches!(error.code(), Code::Unreachable | Code::Storage) => {
            tracing::warn!("{error}");
            return Failure(Error::new(error.code(), "the server cannot read its database")).into_response();
        }
        Err(error) => return Failure(error).into_response(),
    };
    let identity = caller.broker.identity().clone();
    let mut response = match server.shared.rates.count(&identity.name, server.shared.settings.max_rate) {
        Ok(()) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(error) => Failure(error).into_response(),
    };
    response.extensions_mut().insert(identity);
    response
}

pub async fn identify(server: &Server, method: &Method, headers: &HeaderMap) -> Result<Server> {
    let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token =
        credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.to_owned());
    let (has_token, is_local) = (token.is_some(), server.shared.settings.address.ip().is_loopback());
    let holder = server.run(move |broker| match token.map(|token| broker.for_token(&token)).transpose()?.flatten() {
        None if is_local && !broker.has_tokens()? => Ok(None),
        None if has_token => Err(Error::new(Code::Unauthorized, "this token is unknown, or was revoked")),
        None => Err(Error::new(Code::Unauthorized, "this server needs a token")
            .with_help("give yours with `--token`, or as `Authorization: Bearer`")),
        holder => Ok(holder),
    });
    let mut broker = match holder.await? {
        Some(holder) => holder,
        None => keep_pages_out(server, method, headers).map(|()| server.broker.clone())?,
    };
    let header = |name: &str| {
        let text = headers.get(name).map(|value| percent_encoding::percent_decode(value.as_bytes()).decode_utf8());
        text.transpose().map_err(|_| Error::new(Code::BadValue, format!("the header `{name}` is not UTF-8")))
    };
    if let Some(user) = header(USER_HEADER)?.filter(|user| *user != broker.identity().name) {
        broker = broker.on_behalf_of(&user)?;
    }
    if let Some(zone) = header(ZONE_HEADER)? {
        broker = broker.in_zone(&zone)?;
    }
    Ok(Server { broker, shared: server.shared.clone() })
}

/// The host and port that the request was sent to.
pub fn host(headers: &HeaderMap) -> &str {
    headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost")
}

/// Refuses a foreign `Host`, which is DNS rebinding, and a write from an origin that is not listed.
fn keep_pages_out(server: &Server, method: &Method, headers: &HeaderMap) -> Result<()> {
    let is_loopback = |name: &str| {
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    };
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
