//! What agents and the broker tell each other to make bookings hold, on a batch system and on a plain server.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use crate::base::values::CardIdentity;
use crate::planning::booking::{Extent, JobShape};
use crate::planning::clusters::{Cluster, GpuType};

/// An agent's report on a batch system.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Enforcement {
    /// The source that describes the batch system's nodes.
    pub source: String,
    /// Seconds until the next report, if there will be one.
    pub period: Option<u32>,
    pub cluster: Cluster,
    /// The reservations that others have made in the batch system.
    pub outside: Vec<OutsideReservation>,
    /// The jobs that hold something, and those that wait in one of the broker's reservations.
    pub jobs: Vec<ClusterJob>,
    /// The reservations that the broker last asked for. Each that the batch system does not have comes with the reason.
    pub answers: Vec<(Reservation, Option<String>)>,
}

/// A reservation that someone other than the broker made in a batch system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutsideReservation {
    pub name: String,
    /// The start and the end of each occurrence.
    #[schemars(with = "Vec<(Time, Time)>")]
    pub times: Vec<(Timestamp, Timestamp)>,
    /// How much is taken of each node, keyed by the node's name.
    pub nodes: BTreeMap<String, Share>,
}

/// How much of a node a reservation takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Share {
    Whole,
    Cores(u32),
}

/// A job in a batch system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterJob {
    pub id: String,
    /// The broker's name for the job's reservation, if that is one of the broker's.
    pub reservation: Option<String>,
    pub partition: String,
    /// Whether an agent submitted the job, for a step of a run.
    pub is_step: bool,
    pub is_suspended: bool,
    /// When the job started, and when it will be ended at the latest. A job that waits has neither.
    #[schemars(with = "Option<(Time, Time)>")]
    pub times: Option<(Timestamp, Timestamp)>,
    /// What the job holds of each node, keyed by the node's name.
    pub nodes: BTreeMap<String, JobShare>,
}

/// What a job holds of one node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobShare {
    pub cpus: u64,
    /// The memory, in bytes.
    pub memory: u64,
    /// The type of each of the job's GPUs, with its position among the node's if that is known.
    pub gpus: Vec<(GpuType, Option<usize>)>,
}

/// What the broker wants of a batch system.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reservations {
    pub reservations: Vec<Reservation>,
    pub maintenance: Vec<MaintenanceReservation>,
    /// The ids of the jobs that are to be cancelled, because their bookings are over.
    pub jobs_to_cancel: Vec<String>,
}

/// One leg of a booking, as a batch system should reserve it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reservation {
    /// The booking's id, followed by the leg's number for each leg after the first.
    pub name: String,
    pub booking: String,
    pub user: String,
    /// The other users whom the booking is shared with.
    pub sharers: Vec<String>,
    #[schemars(with = "Time")]
    pub start: Timestamp,
    #[schemars(with = "Time")]
    pub end: Timestamp,
    pub extent: Extent,
    /// How many cores the booking has of each node, keyed by the node's name.
    pub cores: BTreeMap<String, u64>,
    /// The jobs that the user must be able to submit.
    pub jobs: Vec<JobShape>,
    /// Whether a job may stay in the batch system, suspended, after the reservation ends.
    pub is_flexible: bool,
}

/// One occurrence of a maintenance window, in which no job may run on some nodes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MaintenanceReservation {
    pub name: String,
    #[schemars(with = "Time")]
    pub start: Timestamp,
    #[schemars(with = "Time")]
    pub end: Timestamp,
    pub nodes: Vec<String>,
}

/// What a node's agent has found by comparing the use of its cards with their bookings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CardFindings {
    /// The node, as `NAME` or `NAME@SITE`.
    pub node: String,
    /// Seconds until the next findings.
    pub period: u32,
    /// Whether the agent has unlocked the cards and is stopping.
    pub has_stopped: bool,
    /// The cases of use without a booking that the broker has not heard of yet.
    pub intrusions: Vec<Intrusion>,
    /// What is known of each running booking, by its id.
    pub bookings: BTreeMap<String, BookingFindings>,
}

/// A login's use of a card that it has not booked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Intrusion {
    /// The login, if the agent can see it.
    pub login: Option<String>,
    /// The card's name.
    pub card: String,
    /// The id of the booking that the use is in the way of.
    pub booking: Option<String>,
    /// Whether the agent has stopped the login's processes.
    pub is_stopped: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BookingFindings {
    /// Whether the owner uses one of the booking's cards.
    pub is_used: bool,
    /// For how many seconds each card has been seen idle without a break, by its name. A card that cannot be read is
    /// left out.
    pub idle: BTreeMap<String, u64>,
    /// If the agent locks cards, the names of those that it has tried to lock, and the reason if the lock does not hold.
    pub lock: Option<(Vec<String>, Option<String>)>,
}

/// A node's cards with their bookings. There are none for a node whose cards a batch system hands out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CardBookings {
    pub cards: Vec<BookedCard>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BookedCard {
    pub name: String,
    pub identity: CardIdentity,
    /// The card's bookings that are running or start soon, in order.
    pub bookings: Vec<CardBooking>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CardBooking {
    pub id: String,
    pub user: String,
    /// The other users whom the booking is shared with.
    pub sharers: Vec<String>,
    #[schemars(with = "Time")]
    pub start: Timestamp,
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// When the card will be taken back if it stays idle, once its owner is to be warned of that.
    #[schemars(with = "Option<Time>")]
    pub reclaimed_at: Option<Timestamp>,
}
