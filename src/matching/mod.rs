//! Matches a goal against nodes, ranks the candidates, and works out what a booking would take of each.

mod census;
mod classes;
mod diagnosis;
mod ensemble;
mod evidence;
mod impossible;
mod judge;
mod loosen;
mod needs;
mod parts;
mod remark;
mod search;
mod sieve;
mod sparql;
mod verdict;

pub use census::{Census, Cohort};
pub use diagnosis::Findings;
pub use ensemble::Ensemble;
pub use impossible::impossibility;
pub use judge::Judge;
pub use needs::{Demand, Obstacle, confine, need, need_again};
pub use search::{Candidate, Matcher, Ranking};
pub use sparql::to_sparql;
pub use verdict::{Degree, Verdict};
