//! Composition as a search over wirings. It starts from the wanted data, and feeds one open input at a time: from a given
//! datum, from a step that is there already, or from a new step. So it knows what each datum is derived from.
//!
//! A *mark* stands for something that the result has to depend on: a given datum, or one of the method's uses. A datum
//! carries the marks of all that it is derived from.

mod bits;
mod bounds;
mod domain;
mod draft;
mod mates;
mod ranking;
mod reach;
mod rules;
mod search;
mod sequence;
mod wiring;

pub use self::bits::CAPACITY as MAX_MARKS;
pub use self::domain::{Rules, relevant_tools};
pub use self::search::Search;
