//! From a goal to ranked candidates, and from a candidate to what a booking would take of it.

mod classes;
mod judge;
mod needs;
mod parts;
mod remark;
mod search;
mod sparql;
mod verdict;

pub use judge::Judge;
pub use needs::{Demand, Obstacle, need, need_again};
pub use search::{Candidate, Matcher, Ranking};
pub use sparql::to_sparql;
pub use verdict::{Degree, Verdict};
