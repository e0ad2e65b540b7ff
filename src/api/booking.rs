//! Requests for offers and bookings, and their replies.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use super::workflow_steps::Workflow;
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::planning::OfferKind;
use crate::planning::booking::{BookingState, Change};

/// The most characters in a booking's note.
const MAX_NOTE: usize = 1_000;

/// What to offer or book. A time is ISO 8601, or a phrase such as `tomorrow 9:00`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BookingRequest {
    /// What each node must meet, in any form that [`MatchRequest`](super::MatchRequest) takes.
    pub goal: String,
    /// How long to book for, such as `6h` or `1d12h`. In JSON, a number is seconds.
    #[serde(alias = "for", deserialize_with = "super::lenient::seconds")]
    pub duration: String,
    /// When to end, in place of a duration. The booking then starts at `at`, or else at `after`, or else now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// The wanted start. A booking starts exactly then, while offers may start earlier or later.
    pub at: Option<String>,
    /// Start no earlier than this time.
    pub after: Option<String>,
    /// Finish by this time.
    pub before: Option<String>,
    /// How many distinct nodes; by default one.
    pub nodes: Option<usize>,
    /// Take the whole of each node.
    pub exclusive: bool,
    /// CPUs on each node, instead of what the goal implies.
    pub cpus: Option<u64>,
    /// Memory on each node, such as `64GiB`. In JSON, a number is bytes.
    #[serde(deserialize_with = "super::lenient::bytes")]
    pub memory: Option<String>,
    /// GPUs on each node.
    pub gpus: Option<usize>,
    /// Expressions, separated by commas, that order equally good nodes. The highest value is tried first.
    pub rank: Option<String>,
    /// Properties, such as `site` or `network`, that all the nodes must have in common.
    #[serde(deserialize_with = "super::lenient::one_or_many")]
    pub same: Vec<String>,
    /// Totals to reach with as few nodes as possible, such as `gpus >= 16, memory >= 2TiB`.
    pub total: Option<String>,
    /// Look at the nodes through this view.
    pub view: Option<String>,
    /// Goals for further nodes at the same time, one node each.
    #[serde(deserialize_with = "super::lenient::one_or_many")]
    pub with: Vec<String>,
    /// A workflow to book. Each step gets a node, after the steps that it depends on. In JSON, a whole reply of
    /// `compose` may be given, and its first workflow is used.
    #[serde(deserialize_with = "super::lenient::first_workflow")]
    pub workflow: Option<Workflow>,
    /// The most that the booking may cost, in credits.
    #[serde(alias = "max-cost")]
    pub max_cost: Option<f64>,
    /// How readily offers may start at another time than is wanted, from 0 to 10; by default 5.
    #[serde(alias = "flex-start")]
    pub flex_start: Option<u8>,
    /// How readily offers may finish after `before`, from 0 to 10; by default 0.
    #[serde(alias = "flex-end")]
    pub flex_end: Option<u8>,
    /// How readily offers may cost more than `max_cost`, from 0 to 10; by default not at all. This number also sets the
    /// customer's class, unless the operator has set one.
    #[serde(alias = "flex-cost")]
    pub flex_cost: Option<u8>,
    /// Lets the job run on fewer CPUs for longer, by Amdahl's law. The value is the job's serial fraction.
    pub amdahl: Option<f64>,
    /// Lets the job run on fewer CPUs for longer. Each pair is a CPU count and its speed: `1:1, 8:6.5, 16:11`.
    pub speedups: Option<String>,
    /// Make an open reservation: nodes that meet the goal are promised, but may be swapped until the start.
    pub open: bool,
    /// Only hold the slot. The hold expires unless it is accepted soon.
    pub hold: bool,
    /// Only say what would be booked, or why it would be refused. Nothing is held, stored or charged.
    #[serde(alias = "dry-run", skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// How to lease the deployments that the goal asks for with `runs`: `shared`, which is the default, or `exclusive`.
    pub lease: Option<String>,
    /// The user who is to own the booking, if an admin makes it for someone else.
    #[serde(alias = "owner")]
    pub user: Option<String>,
    /// The project whose quota and account the booking counts against.
    pub project: Option<String>,
    /// The id of an offer or a hold to turn down. Fields that this request leaves unset are taken from the request that
    /// led to that offer or hold.
    pub counter: Option<String>,
    /// How many offers to make; by default 5.
    pub limit: Option<usize>,
    /// An idempotency key. Repeating a request under the same key returns the first booking, and books nothing more.
    pub key: Option<String>,
    /// Ask this broker's peers too.
    pub federated: bool,
    /// A remark on the booking, which anyone can read.
    pub note: Option<String>,
    /// Let the members of the booking's project use it too.
    pub share: bool,
    /// Take the earliest slot, and move up when an earlier one comes free. `at` is then the earliest start.
    pub wait: bool,
    /// Book a series under one id, at the same local time every `day`, `week`, `2 weeks` and so on.
    pub every: Option<String>,
    /// How many dates the series has.
    pub times: Option<usize>,
    /// Leave out the dates of a series that cannot be booked. Otherwise all are booked, or none.
    pub skip: bool,
    /// For an admin: book at the wanted start, over others' bookings. If any are in the way and `confirm` is not given,
    /// the reply is a preview.
    pub displace: bool,
    /// The `confirmation` of a preview, to go ahead as it showed.
    pub confirm: Option<String>,
}

impl BookingRequest {
    /// Makes a request for one node that meets `goal`, for `duration`, as early as possible.
    pub fn new(goal: impl Into<String>, duration: impl Into<String>) -> Self {
        Self { goal: goal.into(), duration: duration.into(), ..Self::default() }
    }

    /// Fails if the request has flags that cannot go together, or lacks one that another needs.
    pub(crate) fn check_flags(&self) -> Result<()> {
        let wait = ("wait", self.wait);
        let every = ("every", self.every.is_some());
        let displace = ("displace", self.displace);
        let federated = ("federated", self.federated);
        let hold = ("hold", self.hold);
        let counter = ("counter", self.counter.is_some());
        let workflow = ("workflow", self.workflow.is_some());
        let exclusions = [
            (wait, vec![every, displace, federated, ("until", self.until.is_some())]),
            (every, vec![federated, hold, counter, workflow, ("before", self.before.is_some())]),
            (displace, vec![federated, hold, counter, workflow]),
            (("share", self.share), vec![federated]),
        ];
        for ((flag, _), others) in exclusions.iter().filter(|((_, is_set), _)| *is_set) {
            if let Some((other, _)) = others.iter().find(|(_, is_set)| *is_set) {
                return Err(Error::new(Code::BadRequest, format!("`{flag}` cannot go with `{other}`")));
            }
        }
        let times = ("times", self.times.is_some());
        let needs = [
            (every, times),
            (times, every),
            (("skip", self.skip), every),
            (("confirm", self.confirm.is_some()), displace),
        ];
        match needs.iter().find(|((_, is_set), (_, is_there))| *is_set && !is_there) {
            Some(((flag, _), (other, _))) => Err(Error::new(Code::BadRequest, format!("`{flag}` needs `{other}`"))),
            None => Ok(()),
        }
    }

    /// Whether the request is one that only `book` takes, and neither `offer` nor `batch`.
    pub(crate) fn is_for_book_alone(&self) -> bool {
        self.every.is_some() || self.displace
    }

    /// Whether the request's nodes may come from several brokers.
    pub(crate) fn is_divisible(&self) -> bool {
        self.same.is_empty() && self.total.is_none()
    }

    /// The most parts into which the request can be divided among brokers.
    pub(crate) fn shares(&self) -> usize {
        self.nodes.filter(|_| self.is_divisible()).unwrap_or(1)
    }
}

/// Returns a note without the space around it, or `None` if it is empty.
pub(crate) fn checked_note(text: &str) -> Result<Option<String>> {
    if text.chars().count() > MAX_NOTE {
        return bad(format!("a note has at most {MAX_NOTE} characters"));
    }
    Ok(Some(text.trim().to_owned()).filter(|note| !note.is_empty()))
}

/// Requests that compete for nodes, and are booked with the most constrained first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BatchRequest {
    /// The requests, each of which is booked or refused on its own.
    pub requests: Vec<BookingRequest>,
}

/// The answer to a [`BatchRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Batch {
    /// The outcomes, in the order of the requests.
    pub outcomes: Vec<BatchOutcome>,
}

/// What became of one request in a batch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BatchOutcome {
    /// The booking, if the request was booked.
    pub booking: Option<Booking>,
    /// The reason, if the request was not booked.
    pub error: Option<Error>,
}

/// Ways to meet a request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Offers {
    /// The goal as it was understood.
    pub goal: String,
    /// The start that is wanted, as it was understood.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// The time to finish by, as it was understood.
    #[schemars(with = "Option<Time>")]
    pub before: Option<Timestamp>,
    /// The offers, best first.
    pub offers: Vec<Offer>,
    /// In the reply to a federated request, whether each broker answered, and if not, why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}

/// A slot that was free when it was offered. It holds nothing until it is accepted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Offer {
    /// The id by which the offer is accepted. It then becomes the booking's id.
    pub id: String,
    /// When the offered slot starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the offered slot ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The time from which the offer can no longer be accepted.
    #[schemars(with = "Time")]
    pub expires: Timestamp,
    /// How the offer was found.
    pub kind: OfferKind,
    /// How far the offer is from the request in time, amounts, hardware and cost. Lower is nearer.
    pub distance: f64,
    /// How the offer differs from the request, in words.
    pub gives_up: Vec<String>,
    /// The cost, in credits.
    pub cost: u64,
    /// What the offer would take of each node.
    pub allocations: Vec<Allocation>,
    /// Why a batch system could not enforce the booking, if that is known already.
    #[serde(default)]
    pub refusal: Option<String>,
    /// What the user should know before accepting, such as that a card is in use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// An offer, a hold or a booking, at any point of its life cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Booking {
    /// The id by which the booking is shown, changed or cancelled.
    pub id: String,
    /// The booking's state.
    pub state: BookingState,
    /// When the booking starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the booking ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The goal as it was understood.
    pub goal: String,
    /// What the booking holds of each node.
    pub allocations: Vec<Allocation>,
    /// The user who owns the booking.
    pub owner: String,
    /// The project whose quota and account the booking counts against.
    pub project: Option<String>,
    /// The cost in credits, less refunds.
    pub cost: u64,
    /// Whether this is an open reservation, whose nodes may be swapped until it starts.
    pub open: bool,
    /// For an offer or a hold, when it can no longer be accepted.
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
    /// When the booking will be terminated, unless it is claimed first.
    #[schemars(with = "Option<Time>")]
    pub claim_by: Option<Timestamp>,
    /// Why the booking's nodes can no longer provide what was booked, if they cannot.
    pub problem: Option<String>,
    /// Whether others are kept off all that the booking holds, by a batch system or by locks on its cards.
    #[serde(default)]
    pub enforced: bool,
    /// Why the booking is not enforced, on a node where bookings should be.
    pub refusal: Option<String>,
    /// On a cluster, the commands that submit jobs which take what was booked. A script's name goes after each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub submit: Vec<String>,
    /// The ids of the first few batch jobs that were submitted by hand in the booking, and have not ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<String>,
    /// In the reply that makes or changes the booking, what its owner should know, such as that a card is in use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The id of the run that the booking was made for, if any.
    pub run: Option<String>,
    /// Whether this only shows what would be booked. If so, it has no id and no history, and its state is `offered`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The owner's remark on the booking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Whether the members of the booking's project may use it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// Whether the booking will move up if an earlier slot comes free.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waiting: bool,
    /// For a series, its dates. The other fields then cover those that stand, or all if none does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dates: Vec<SeriesDate>,
    /// In the reply to a request with `displace`, what becomes of the bookings that were in the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<Displaced>,
    /// In a preview of displacing others, the value of `confirm` that goes ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<String>,
    /// What has happened to the booking, oldest first.
    pub history: Vec<Event>,
    /// In the reply to a federated request, whether each broker answered, and if not, why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}

/// One date of a series. It is a booking of its own, which can be changed or cancelled by its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SeriesDate {
    /// The id of the series, a dot and the date's number.
    pub id: String,
    /// The date's state.
    pub state: BookingState,
    /// When the date starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the date ends.
    #[schemars(with = "Time")]
    pub end: Timestamp,
}

/// A booking that gives way to an admin's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Displaced {
    /// The booking's id.
    pub id: String,
    /// The user who owns it.
    pub owner: String,
    /// `moved` to other nodes or cards at the same time, `shortened`, or `terminated`.
    pub change: Change,
    /// The credits that are given back.
    pub refund: u64,
    /// The id of the hold that keeps the next slot for the owner, if one was found. A preview has none.
    pub offer: Option<String>,
    /// When that slot starts.
    #[schemars(with = "Option<Time>")]
    pub next_start: Option<Timestamp>,
    /// The ids of the batch jobs that were submitted by hand in the booking.
    pub jobs: Vec<String>,
}

/// Something that happened to an offer, a hold or a booking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// When the event happened.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// The booking's id.
    pub booking: String,
    /// What happened.
    pub change: Change,
    /// Who caused the event. It is absent if the broker or the passing of time did.
    pub by: Option<String>,
    /// Details of the event, in words.
    pub note: Option<String>,
}

/// What a booking holds of one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Allocation {
    /// The node's name. In an open reservation that has not started, the name, the site and the GPUs' names are empty.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// In a federation, the broker that has the node: `local`, a peer's name, or `PEER/NAME` for a peer's peer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<String>,
    /// How many of the node's CPUs are held.
    pub cpus: u64,
    /// The memory, in bytes.
    pub memory: u64,
    /// The names of the GPUs that are held.
    pub gpus: Vec<String>,
    /// The model of each of those GPUs, in the same order. It is empty for one whose model is not known.
    #[serde(default)]
    pub models: Vec<String>,
    /// How many GPUs are held, even if they are not named yet.
    pub devices: usize,
    /// Whether the booking holds the whole node, so that no other booking may share it.
    pub exclusive: bool,
    /// When the allocation starts. It differs from the booking's start only in a workflow or a series.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the allocation ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// In a workflow, the activity of the step that the allocation is for.
    pub step: Option<String>,
    /// The activities whose deployments on the node are leased to the booking.
    pub leases: Vec<String>,
}

/// Which bookings to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BookingsRequest {
    /// Also list the bookings that are over or cancelled.
    pub all: bool,
    /// List only this user's bookings.
    pub owner: Option<String>,
    /// List only this project's bookings.
    pub project: Option<String>,
    /// List only the caller's bookings, and those that are shared with the caller.
    pub mine: bool,
    /// List only the bookings of this node, given as `NAME`, `NAME@SITE` or `SITE/NAME`.
    pub node: Option<String>,
    /// The most bookings to list.
    pub limit: Option<usize>,
    /// Where to continue the list: the `next` of the previous page.
    pub cursor: Option<String>,
}

/// The answer to a [`BookingsRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Bookings {
    /// The bookings in order of start. Those that were forwarded to peers come after the others.
    pub bookings: Vec<Booking>,
    /// If the limit left some bookings out, the `cursor` that asks for the next page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
