//! Requests and replies. The library, the command line and HTTP all speak in these, and their JSON
//! is what `--json` prints.
//!
//! Later versions add fields. So make a request with `new` or `default`, and then set what you need.

mod access;
pub(crate) mod agents;
mod amendments;
mod booking;
mod booking_request;
pub(crate) mod caller;
mod cards;
mod checking;
mod consequences;
pub(crate) mod enforcement;
mod events;
pub(crate) mod faults;
pub(crate) mod federation;
mod grid;
pub(crate) mod hardware;
mod knowledge;
pub(crate) mod lending;
mod lenient;
mod matching;
mod notices;
mod operating;
pub(crate) mod operations;
mod options;
pub(crate) mod pages;
mod peers;
pub(crate) mod people;
pub(crate) mod previews;
mod reading;
pub(crate) mod recipe;
pub(crate) mod route;
mod runs;
mod schedule;
mod simulation;
mod sources;
pub(crate) mod timeline;
mod views;
mod vocabulary;
mod workflow_steps;
mod workflows;

pub use crate::knowledge::import::drivers::GpuProcess;
pub(crate) use access::Me;
pub use access::{Identity, RestoreRequest, Role, Token, TokenKind, TokenRequest, Tokens};
pub use agents::Holding;
pub use amendments::{
    CancelDateRequest, ClaimRequest, EditRequest, ReleaseRequest, ResizeRequest, TerminateRequest, Ticket,
};
pub use booking::{Allocation, Batch, BatchOutcome, Booking, Bookings, Displaced, Event, Offer, Offers, SeriesDate};
pub(crate) use booking_request::checked_note;
pub use booking_request::{BatchRequest, BookingRequest, BookingsRequest};
pub(crate) use caller::Caller;
pub use cards::{CardAvailability, Environment, FreeCards, FreeRequest, NodeEnvironment};
pub use checking::CheckVerdict;
pub use consequences::{AffectedBooking, Consequences, MembershipChange};
pub use events::{Events, EventsRequest, NodeNotice, Notice, Topic};
pub use grid::NodeSelection;
pub use grid::{
    Authorization, AuthorizationRequest, CardStatus, DeployRequest, Deployment, DeploymentState, Deployments,
    DrainRequest, Drained, NodeStatus, Nodes, NodesRequest, ResumeRequest,
};
pub(crate) use knowledge::SavedQueries;
pub use knowledge::{Proof, ProofLine, QueryReply, QueryRequest, SavedQuery, UpdateReply, UpdateRequest, WhyRequest};
pub use matching::{
    ClauseCount, ClauseVerdict, Counts, Diagnosis, Ensemble, ExplainRequest, Explanation, Match, MatchRequest, Matches,
    Spread, Suggestion, Summary,
};
pub use notices::{NoticeChoices, NoticesRequest, Outbox, OutboxMessage, Subscription};
pub use operating::{
    Account, Accounts, AccountsRequest, ConfigureRequest, Configured, GrantRequest, Maintenance, MaintenanceRequest,
    Posting, Usage, UsageRequest, UsageRow,
};
pub(crate) use operating::{MaintenanceList, MaintenanceRemoval};
pub use options::{Inference, Options};
pub(crate) use options::{Progress, Reporter};
pub use peers::{AdoptRequest, Peer, PeerOutcome, PeerRequest, PeerStatus, Peers, SiteSummary};
pub use people::{Invitation, Invitations, InviteRequest, LinkRequest, People, Person};
pub use reading::{ColumnReading, InventoryReading, ModelReading};
pub(crate) use route::{Method, Operation, Route};
pub use runs::{Attempt, Log, Logs, Run, RunOutput, RunRequest, RunStep, Runs, RunsRequest};
pub use schedule::{CalendarRequest, History, HistoryRequest, NodeSchedule, Schedule, Slot};
pub use simulation::{NetworkRequest, NetworkSimulation, SimulateRequest, Simulation};
pub(crate) use sources::UnloadRequest;
pub use sources::Upload;
pub use sources::{
    ChangedNode, Disagreement, ExportRequest, File, ImportRequest, LoadRequest, Loaded, Source, SourceChange, Status,
    Totals,
};
pub use views::{View, ViewRequest, Views};
pub use vocabulary::{ClassEntry, PropertyEntry, Vocabulary};
pub(crate) use workflows::WorkflowExport;
pub use workflows::{ComposeRequest, LeftOut, Workflows};

pub use matching::Degree;
pub use peers::{Census, Cohort};
pub use runs::{RunState, StepState};
pub use simulation::NetworkScore;
pub use sources::Cut;
pub use workflow_steps::{Argument, CwlTool, MissingInput, Origin, Step, Workflow};

pub use crate::config::{NoticeKind, ServiceClass};
pub use crate::planning::OfferKind;
pub use crate::planning::booking::{BookingState, Change};
pub use crate::planning::simulation::Score;

/// The header that names the user for whom an admin acts. Its value is percent-encoded.
pub(crate) const USER_HEADER: &str = "gridmatch-user";
/// The header that gives the caller's time zone. Its value is percent-encoded.
pub(crate) const ZONE_HEADER: &str = "gridmatch-zone";
/// The most bytes in a retry key.
pub(crate) const MAX_KEY_LENGTH: usize = 255;

/// The schema of a timestamp.
#[derive(schemars::JsonSchema)]
#[schemars(inline, extend("format" = "date-time"), description = "")]
#[expect(dead_code, reason = "it is only ever a schema")]
pub(crate) struct Time(String);
