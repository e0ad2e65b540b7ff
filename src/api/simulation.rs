//! Requests to simulate booking policies or a federation, and their replies.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sources::File;
use crate::planning::simulation::Score;

/// A workload to replay under each policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SimulateRequest {
    /// A trace in the Standard Workload Format. By default, a random workload of advance reservations is used.
    pub trace: Option<File>,
    /// How many jobs to replay, from the start of the trace. By default all of a trace, or 1,000 random jobs.
    pub jobs: Option<usize>,
    /// The seed of the random workload; by default 1.
    pub seed: Option<u64>,
    /// The CPUs of each node; by default those of the trace's machine, or 16, 32, 32 and 64.
    pub nodes: Vec<u64>,
    /// How far from the wanted start a client accepts an offer; by default 12h.
    pub patience: Option<String>,
    /// The length of a shelf, one of the blocks of time into which the shelf policies divide a node; by default 4h.
    pub shelf: Option<String>,
}

/// The answer to a [`SimulateRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Simulation {
    /// How many jobs were replayed.
    pub jobs: usize,
    /// How many jobs were left out because they have no run time or no CPUs.
    pub skipped: usize,
    /// The CPUs of each node.
    pub nodes: Vec<u64>,
    /// One score for each policy, and one each for first fit, next fit and best fit.
    pub scores: Vec<Score>,
    /// The scores as SVG.
    pub plot: String,
}

/// Asks to simulate a federation, to compare brokers that adapt their choice of neighbours with brokers that do not. A
/// broker's neighbours are the peers that it asks first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NetworkRequest {
    /// How many brokers; by default 300.
    pub brokers: Option<u32>,
    /// How many jobs; by default two for every three brokers.
    pub jobs: Option<u32>,
    /// How many kinds of resource there are; by default 30. Each broker has one kind.
    pub kinds: Option<u32>,
    /// How many neighbours each broker keeps; by default 4.
    pub neighbours: Option<u32>,
    /// How many neighbours a broker asks at a time; by default 2.
    pub fanout: Option<u32>,
    /// The chance that a broker asks some other broker instead of a neighbour; by default 0.1.
    pub exploration: Option<f64>,
    /// How many runs to average, each with its own seed; by default 10.
    pub seeds: Option<u32>,
}

/// The answer to a [`NetworkRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NetworkSimulation {
    /// How many brokers there were.
    pub brokers: u32,
    /// How many jobs each run had.
    pub jobs: usize,
    /// Four scores: fixed and adaptive neighbours, each on a uniform and on a repetitive workload.
    pub scores: Vec<NetworkScore>,
}

/// How one way of keeping neighbours does on one workload. The figures are means over the seeds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NetworkScore {
    /// True if most jobs ask for a few kinds of resource, and false if all kinds are equally likely.
    pub repetitive: bool,
    /// True if brokers adapt their choice of neighbours, and false if the neighbours are fixed.
    pub adaptive: bool,
    /// The mean number of queries for a job.
    pub queries: f64,
    /// The mean number of rounds of queries until a job has found its resource.
    pub steps: f64,
    /// The most rounds that any job of a run took.
    pub most_steps: f64,
    /// The number of connected components in the graph of neighbours at the end of a run.
    pub parts: f64,
}
