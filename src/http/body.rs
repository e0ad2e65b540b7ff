//! Receiving a request's body within the limits on size, memory and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::Response;
use http_body_util::BodyExt;

use super::server::Server;
use super::slots::Slot;
use crate::base::diagnostic::{Code, Error, Result};

/// The most bytes in a body, for most routes.
pub const MAX_BODY: usize = 2 << 20;
/// The most bytes in a body, for the routes that take files or graphs.
pub const MAX_UPLOAD: usize = 1 << 30;
/// A body of up to this many bytes does not count against the server's limit on large bodies held at once.
const SMALL_BODY: usize = 64 << 10;
/// How long a client may send nothing in the middle of a request, or read nothing of a reply.
pub const STALL_TIME: Duration = Duration::from_secs(30);

/// Reads all of a body. A large body counts against the caller's share of the server's memory until the returned slots
/// are dropped.
pub async fn receive(server: &Server, mut body: Body, max_bytes: usize) -> Result<(Bytes, Vec<Slot>)> {
    let capacity = &server.shared.capacity;
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut thresholds = [(SMALL_BODY, &capacity.bodies), (MAX_BODY, &capacity.uploads)].into_iter().peekable();
    let mut slots = Vec::new();
    let mut bytes = Vec::new();
    loop {
        // A body that declares its length is checked before any of it is read. Any other is checked as it grows.
        let length = declared.max(bytes.len());
        if length > max_bytes {
            return Err(Error::new(
                Code::TooLarge,
                format!("the body of this request is at most {} MiB", max_bytes >> 20),
            ));
        }
        while let Some((_, kind)) = thresholds.next_if(|(threshold, _)| length > *threshold) {
            slots.push(kind.take(server.user()).await?);
        }
        let cut_off =
            |cause: &dyn std::fmt::Display| Error::new(Code::BadRequest, format!("the body was cut off: {cause}"));
        match tokio::time::timeout(STALL_TIME, body.frame()).await {
            Ok(None) => return Ok((bytes.into(), slots)),
            Ok(Some(Ok(frame))) => bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data)),
            Ok(Some(Err(cause))) => return Err(cut_off(&cause)),
            Err(_) => return Err(cut_off(&format!("nothing came for {STALL_TIME:?}"))),
        }
    }
}

/// Keeps `guard` alive until the last byte of the response's body has been handed to the connection.
pub fn holding(response: Response, guard: impl Send + 'static) -> Response {
    // `map_err` is used only to own the guard. Unlike the other body adapters, it keeps the body's length known.
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _held = &guard;
            error
        }))
    })
}
