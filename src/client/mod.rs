//! Requests to a server.

mod http;

pub use http::Client;
