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

mod api;
mod booking;
mod bounds;
mod broker;
mod capacity;
mod catalog;
mod cli;
mod client;
mod concept;
mod diagnostic;
mod execution;
mod export;
mod federation;
mod http;
mod import;
mod link;
mod matching;
mod parallel;
mod planning;
mod reason;
mod simulation;
mod site;
mod storage;
mod store;
mod supervision;
mod synthesis;
mod trust;
mod values;
mod vocab;

pub use api::*;
pub use broker::Broker;
#[doc(hidden)]
pub use cli::main as command_line;
pub use diagnostic::{Code, Error, Location, Result};

/// The stack of each thread that handles input. SPARQL's parser and evaluator recurse along a long
/// chain of operators, and untouched stack costs nothing.
const STACK_SIZE: usize = 256 << 20;
