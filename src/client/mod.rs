//! The client through which the command line, agents and peers call a broker's server.

mod agent;
mod http;

pub use agent::service_agent;
pub use http::Client;
