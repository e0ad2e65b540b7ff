//! Requests for offers and bookings, and for lists of bookings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::workflow_steps::Workflow;
use crate::base::diagnostic::{Code, Error, Result, bad};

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

/// Which bookings to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BookingsRequest {
    /// Also list the bookings that are over or cancelled.
    pub all: bool,
    /// With `all`, leave out the bookings that were over by this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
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
