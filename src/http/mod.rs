//! The HTTP front end. It translates requests and replies, identifies callers, and shares out the server's threads and
//! query slots.

mod access;
mod background;
mod body;
mod connections;
mod console;
mod description;
mod documents;
mod endpoint;
mod entrance;
mod events;
mod graphs;
mod login;
mod metrics;
mod negotiation;
mod observation;
mod openapi;
mod operations;
mod probes;
mod rate;
mod reply;
mod retries;
mod router;
mod server;
mod serving;
mod slots;
mod sparql;
mod tls;

pub use self::server::ServerSettings;
pub use self::serving::serve;
