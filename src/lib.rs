//! A semantic resource broker: it knows a site's machines and tools as RDF, matches goals against
//! them, and books the matches.
//!
//! ```
//! use gridmatch::{BookingRequest, Broker, File, LoadRequest, MatchRequest, Options};
//!
//! let broker = Broker::open(Options::default())?; // in memory; set `database` to keep it
//! let lab = "concept n1 : Node { cpus = 64, memory = 512GiB, 4 concept A100 { memory = 40GiB } }";
//! broker.load(&LoadRequest::new([File::new("lab.concepts", lab)]))?;
//!
//! let found = broker.matches(&MatchRequest::new("2 gpu: Ampere"))?;
//! assert_eq!(found.matches[0].name, "n1");
//!
//! let booking = broker.book(&BookingRequest::new("2 gpu: Ampere", "6h"))?;
//! assert_eq!(booking.allocations[0].gpus, ["gpu0", "gpu1"]);
//! # Ok::<(), gridmatch::Error>(())
//! ```

#![warn(missing_docs)]

mod access;
mod agent;
mod api;
mod base;
mod bookings;
mod broker;
mod cli;
mod client;
mod config;
mod export;
mod federation;
mod http;
mod knowledge;
mod matching;
mod monitoring;
mod notices;
mod planning;
mod runs;
mod scheduler;
mod snapshot;
mod sources;
mod storage;
mod synthesis;

pub use api::*;
pub use base::diagnostic::{Code, Error, Location, Result};
pub use broker::Broker;
#[doc(hidden)]
pub use cli::main as command_line;
