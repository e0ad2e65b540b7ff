//! Media types: the one that a body has, and the one that a client would like back.

use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use headers_accept::Accept;
use mediatype::MediaType;

use crate::knowledge::store::{RdfFormat, rdf_format};

const FOR_ROWS: &[&str] = &[
    "application/sparql-results+json",
    "application/sparql-results+xml",
    "text/csv",
    "text/tab-separated-values",
    "application/json",
    "application/xml",
];
pub const FOR_GRAPHS: &[&str] = &[
    "text/turtle",
    "application/n-triples",
    "application/rdf+xml",
    "application/ld+json",
    "application/trig",
    "application/n-quads",
    "text/n3",
];

/// Returns the media type in `offered` that the client's `Accept` header prefers, or the earliest of them in a tie. A
/// client that accepts none of them gets the first.
fn preferred(headers: &HeaderMap, offered: &'static [&'static str]) -> &'static str {
    let ranges: Vec<_> = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok()).collect();
    let types: Vec<_> = offered.iter().filter_map(|name| MediaType::parse(name).ok()).collect();
    let chosen =
        ranges.join(",").parse::<Accept>().ok().and_then(|accept| accept.negotiate(&types).map(ToString::to_string));
    offered.iter().find(|name| Some(**name) == chosen.as_deref()).unwrap_or(&offered[0])
}

pub fn for_rows(headers: &HeaderMap) -> &'static str {
    preferred(headers, FOR_ROWS)
}

pub fn for_graphs(headers: &HeaderMap) -> RdfFormat {
    rdf_format(preferred(headers, FOR_GRAPHS)).unwrap_or(RdfFormat::Turtle)
}

/// The body's media type, in lower case and without parameters.
pub fn content_type(headers: &HeaderMap) -> String {
    let value = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim().to_lowercase()
}
