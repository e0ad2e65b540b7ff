//! Matches a goal against nodes, ranks the candidates, and works out what a booking would take of each.

mod census;
mod changes;
mod classes;
mod compatibility;
mod device_needs;
mod diagnosis;
mod ensemble;
mod evidence;
mod impossible;
mod judge;
mod loosen;
mod matches;
mod needs;
mod parts;
mod proofs;
mod reasons;
mod remark;
mod reporter;
mod request;
mod search;
mod service;
mod sieve;
mod sparql;
mod summary;
mod units;
mod verdict;
mod viewed;
mod views;
mod vocabulary;
mod workflows;

pub use changes::{changed_nodes, nodes_with_new_values};
pub use device_needs::holds_what_it_asked_for;
pub use ensemble::Ensemble;
pub use impossible::impossibility;
pub use matches::DEFAULT_LIMIT;
pub use needs::{Demand, MISSING, Obstacle, confine, need, need_again};
pub use proofs::why;
pub use reporter::{change, diagnosis, spread};
pub use request::{GoalText, ResolvedGoal, SPARQL};
pub use service::MatchService;
pub use summary::state_of;
pub use views::{Definition, VIEW_PREFIX, assignment, view_names};
pub use vocabulary::vocabulary;

pub use views::definition;
