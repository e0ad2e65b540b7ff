//! Keeps web pages out. A browser on this machine can reach a loopback port on any page's behalf.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method};
use axum::middleware::Next;
use axum::response::Response;

use super::reply::Failure;
use crate::diagnostic::{Code, Error};

/// The host and port that the request was sent to.
pub fn host(headers: &HeaderMap) -> &str {
    headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost")
}

/// Refuses a foreign `Host`, which is DNS rebinding, and a write from another origin.
pub async fn same_machine_only(request: Request, next: Next) -> Result<Response, Failure> {
    let host = host(request.headers());
    let is_loopback = |name: &str| {
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    };
    if !host.parse::<Authority>().is_ok_and(|authority| is_loopback(authority.host())) {
        return Err(Error::new(
            Code::Forbidden,
            format!("the server answers only to a loopback address, not to `{host}`"),
        )
        .into());
    }
    let is_foreign = request.headers().get(ORIGIN).is_some_and(|origin| *origin != format!("http://{host}"));
    if is_foreign && ![Method::GET, Method::HEAD].contains(request.method()) {
        return Err(Error::new(Code::Forbidden, "requests from other sites' pages are refused").into());
    }
    Ok(next.run(request).await)
}
