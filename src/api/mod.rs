//! Requests and replies. The library, the command line and HTTP all speak in these, and their JSON
//! is what `--json` prints.
//!
//! Later versions add fields. So make a request with `new` or `default`, and then set what you need.

mod booking;
mod knowledge;
mod matching;
mod options;
mod sources;
mod views;
mod workflows;

pub use booking::{Allocation, Booking, BookingRequest, BookingState, Bookings, BookingsRequest, Offer, Offers};
pub use knowledge::{Proof, ProofLine, QueryReply, QueryRequest, SavedQuery, UpdateReply, UpdateRequest, WhyRequest};
pub use matching::{
    ClauseCount, ClauseVerdict, Counts, Diagnosis, Ensemble, ExplainRequest, Explanation, Match, MatchRequest, Matches,
    Suggestion, Summary,
};
pub use options::{Inference, Options};
pub(crate) use options::{Progress, Reporter};
pub use sources::{
    ChangedNode, ExportRequest, File, ImportRequest, LoadRequest, Loaded, Source, SourceChange, Status, Totals,
};
pub use views::{View, ViewRequest, Views};
pub use workflows::{ComposeRequest, Workflows};

pub use crate::matching::Degree;
pub use crate::synthesis::{Argument, Cut, MissingInput, Origin, Step, Workflow};
