//! Turns errors into HTTP responses, and adds the headers that every response carries.

use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use crate::base::diagnostic::{Code, Error};

/// The content security policy. It allows inline styles because the SVG charts use them.
const POLICY: &str =
    "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// An error on its way to a client. The wrapper keeps axum out of the public API.
pub struct Failure(pub Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        use Code::*;
        let status = match self.0.code() {
            Syntax | UnknownName | Ambiguous | BadValue | BadRequest | Unsupported => StatusCode::BAD_REQUEST,
            Unauthorized => StatusCode::UNAUTHORIZED,
            RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Forbidden => StatusCode::FORBIDDEN,
            NotFound | NotEntailed | Lost => StatusCode::NOT_FOUND,
            Conflict | NoMatch | Unavailable | NoSlot | OverQuota => StatusCode::CONFLICT,
            TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            NegationCycle | RuleBudget | QueryBudget | Inconsistent | Equivalent | ShapeViolation | ShapeWarning
            | UnmetExpectation | Unclassified | CompoundBudget => StatusCode::UNPROCESSABLE_ENTITY,
            Overloaded | Unreachable => StatusCode::SERVICE_UNAVAILABLE,
            Storage | Io | Internal => {
                tracing::error!("{}", self.0);
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, "1")]),
            _ => None,
        };
        (status, advice, Extension(self.0.code()), Json(serde_json::json!({ "error": self.0 }))).into_response()
    }
}

/// Makes a response with the given media type, and declares UTF-8 for a text type that names no charset.
pub fn document(media_type: &str, body: impl IntoResponse) -> Response {
    let charset =
        if media_type.starts_with("text/") && !media_type.contains("charset") { "; charset=utf-8" } else { "" };
    ([(CONTENT_TYPE, format!("{media_type}{charset}"))], body).into_response()
}

/// Middleware that rewrites axum's own refusals as our JSON errors, and adds the security and cache headers.
pub async fn finish(request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let path = request.uri().path().to_owned();
    let mut response = next.run(request).await;
    let status = response.status();
    if status.is_client_error() && response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "application/json") {
        let (mut head, body) = response.into_parts();
        let cause =
            String::from_utf8_lossy(&axum::body::to_bytes(body, 1 << 16).await.unwrap_or_default()).into_owned();
        let error = match status {
            StatusCode::NOT_FOUND => Error::new(Code::NotFound, format!("there is no route {path}")),
            StatusCode::METHOD_NOT_ALLOWED => Error::new(Code::BadRequest, format!("{path} does not take {method}")),
            StatusCode::PAYLOAD_TOO_LARGE => Error::new(Code::TooLarge, "the request's body is too large"),
            _ => Error::new(Code::BadRequest, cause),
        };
        if status == StatusCode::UNPROCESSABLE_ENTITY {
            head.status = StatusCode::BAD_REQUEST;
        }
        head.headers.remove(CONTENT_LENGTH);
        head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response = Response::from_parts(head, Failure(error).into_response().into_body());
    }
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
