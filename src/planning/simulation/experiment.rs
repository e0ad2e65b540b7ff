//! What a simulation is given, and what it asks of each policy.

use crate::base::diagnostic::Error;
use crate::base::values::Seconds;
use crate::knowledge::import::swf::Job;
use crate::planning::Need;
use crate::planning::calendar::Calendar;
use crate::planning::window::Window;

/// A workload, and the site on which it is replayed.
pub struct Experiment<'a> {
    /// The jobs, in order of submission. There must be at least one.
    pub jobs: &'a [Job],
    /// The number of CPUs on each node.
    pub nodes: &'a [u64],
    /// How far from the wanted start a client accepts an offer.
    pub patience: Seconds,
    /// The length of a shelf, for the policies that cut time into shelves.
    pub shelf: Seconds,
    /// This is called before each job. If it returns an error, the simulation stops with that error.
    pub interruption: &'a dyn Fn() -> Option<Error>,
}

/// A job that is to be placed, with the calendar as it stands when the job is submitted.
pub struct Request<'a> {
    pub job: &'a Job,
    pub calendar: &'a Calendar,
    /// What the job would take of each node.
    pub needs: &'a [Need],
    /// The starts that the job's client accepts.
    pub limits: Window,
}
