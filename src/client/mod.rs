//! The client through which the command line, agents and peers call a broker's server.

mod http;

pub use http::Client;
