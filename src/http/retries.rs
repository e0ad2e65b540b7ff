//! Makes a request that changes something safe to send again. Under one `Idempotency-Key` it is carried out at most
//! once, and each try gets the same reply.

use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::server::Server;
use crate::api::route::{Effect, Retry};
use crate::api::{MAX_KEY_LENGTH, Route};
use crate::base::diagnostic::{Code, Error, ErrorClass, Result};
use crate::base::secrets::digest;
use crate::storage::FirstTry;

pub const KEY_HEADER: &str = "Idempotency-Key";
/// How long a retry waits for a first try that is still under way.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(200);
/// The most bytes of a reply that are stored.
const MAX_STORED: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct StoredReply {
    status: u16,
    headers: Vec<(String, String)>,
    /// The body, unless it holds a secret or is too large.
    body: Option<String>,
}

/// Reads a request's retry key, if it has one.
pub fn retry_key(headers: &HeaderMap) -> Result<Option<&str>> {
    let Some(value) = headers.get(KEY_HEADER) else { return Ok(None) };
    let key = value.to_str().ok().map(|key| key.trim_matches('"'));
    let message = format!("an {KEY_HEADER} is from 1 to {MAX_KEY_LENGTH} bytes of printable ASCII");
    key.filter(|key| (1..=MAX_KEY_LENGTH).contains(&key.len())).map(Some).ok_or(Error::new(Code::BadValue, message))
}

/// Passes a request on to its handler, unless it repeats one that was made under the same key.
pub async fn at_most_once(server: Server, route: Route, head: Parts, body: Bytes, next: Next) -> Result<Response> {
    let has_keys = route.effect != Effect::Reads && route.retry != Retry::ByItself;
    let key = if has_keys { retry_key(&head.headers)? } else { None };
    let Some(key) = key else {
        return Ok(next.run(Request::from_parts(head, body.into())).await);
    };
    let id = digest(&format!("{}\n{}\n{key}", server.user(), server.broker.caller().actor()));
    let request = digest(&format!("{} {} {:x}", head.method, head.uri, xxh3_128(&body)));
    let key = key.to_owned();
    // The work goes on if the client leaves, so that its retry finds the reply.
    let work = tokio::spawn(async move {
        if let Some(reply) = earlier_reply(&server, &key, &id, &request).await? {
            return replayed(&reply);
        }
        let (head, body) = next.run(Request::from_parts(head, body.into())).await.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
        let stored = to_store(route, &head, &body);
        if let Err(error) = server.run_blocking(move |broker| broker.end_try(&id, stored.as_deref())).await {
            tracing::error!("a reply could not be kept for a retry: {error}");
        }
        Ok(Response::from_parts(head, body.into()))
    });
    work.await.map_err(|cause| Error::new(Code::Internal, cause.to_string()))?
}

/// Returns the reply to the first try, once it has one. Returns `None` if this request is the first try.
async fn earlier_reply(server: &Server, key: &str, id: &str, request: &str) -> Result<Option<String>> {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        let own = (id.to_owned(), request.to_owned());
        match server.run_blocking(move |broker| broker.begin_try(&own.0, &own.1)).await? {
            None => return Ok(None),
            Some(first) if first.request != request => {
                return Err(Error::new(Code::Conflict, format!("the key `{key}` was used for another request")));
            }
            Some(FirstTry { reply: Some(reply), .. }) => return Ok(Some(reply)),
            Some(_) => tokio::time::sleep(POLL).await,
        }
    }
    let error = Error::new(Code::Unreachable, "an earlier try of this request is still under way, or was cut off");
    Err(error.with_help("see whether it has taken effect, before you ask anew"))
}

/// What is kept of a reply. Nothing is kept of a failure that changed nothing, so that the request can be tried again.
fn to_store(route: Route, head: &axum::http::response::Parts, body: &Bytes) -> Option<String> {
    let may_have_changed = match head.extensions.get::<Code>() {
        Some(Code::Overloaded | Code::RateLimited) => false,
        Some(code) => code.class() == ErrorClass::OutcomeUnknown,
        None => !head.status.is_client_error(),
    };
    let header =
        |name: axum::http::HeaderName| Some((name.to_string(), head.headers.get(&name)?.to_str().ok()?.to_owned()));
    let is_secret = route.retry == Retry::WithoutReply && head.status.is_success();
    let reply = StoredReply {
        status: head.status.as_u16(),
        headers: [CONTENT_TYPE, LOCATION].into_iter().filter_map(header).collect(),
        body: (!is_secret && body.len() <= MAX_STORED).then(|| String::from_utf8_lossy(body).into_owned()),
    };
    serde_json::to_string(&reply).ok().filter(|_| may_have_changed)
}

fn replayed(stored: &str) -> Result<Response> {
    let damaged = |cause: &dyn std::fmt::Display| Error::new(Code::Storage, format!("a stored reply: {cause}"));
    let StoredReply { status, headers, body } = serde_json::from_str(stored).map_err(|cause| damaged(&cause))?;
    let message = "this was done at an earlier try, whose reply held a secret or was too large, and was not kept";
    let body = body.ok_or_else(|| Error::new(Code::Conflict, message))?;
    let response = Response::builder().status(StatusCode::from_u16(status).map_err(|cause| damaged(&cause))?);
    let response = headers.into_iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(Body::from(body)).map_err(|cause| damaged(&cause))
}
