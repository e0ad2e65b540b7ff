//! Files of expected answers, with which the author of an extension tests it.

mod examiner;
mod syntax;

pub use examiner::Examiner;
