//! Scores one replay of a workload by acceptance, utilisation, displacement and fairness.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::experiment::Experiment;
use crate::base::values::{Instant, Interval};

/// How one policy did.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Score {
    /// The name of the policy.
    pub policy: String,
    /// The fraction of the jobs that were booked.
    pub acceptance: f64,
    /// The fraction of CPU time that was used, from the first start that was wanted to the last end.
    pub utilisation: f64,
    /// The mean gap between a booked job's start and the one that was wanted, in hours.
    pub displacement: f64,
    /// Jain's index of the fraction of their CPU time that each user got. It is 1 if all got the same.
    pub fairness: f64,
}

impl Score {
    /// Scores a replay. `starts` holds each job's booked start, or `None` if the job was refused.
    pub(super) fn of(
        policy: &str,
        Experiment { jobs, nodes, .. }: &Experiment<'_>,
        starts: &[Option<Instant>],
    ) -> Self {
        let start = jobs.iter().map(|job| job.wanted).fold(Instant::NEVER, Instant::min);
        let period = Interval { start, end: jobs.iter().map(|job| job.wanted + job.used).fold(start, Instant::max) };
        let mut booked = 0.0_f64;
        let mut used = 0.0;
        let mut displaced = 0.0;
        // For each user, the CPU hours that they asked for and those that they got.
        let mut users = BTreeMap::<i64, (f64, f64)>::new();
        for (job, start) in jobs.iter().zip(starts) {
            let (asked, got) = users.entry(job.user).or_default();
            let work = job.cpus as f64 * job.used.hours();
            *asked += work;
            let Some(start) = *start else { continue };
            *got += work;
            booked += 1.0;
            displaced += (start - job.wanted).hours().abs();
            used += Interval::starting(start, job.used)
                .within(period)
                .map_or(0.0, |it| job.cpus as f64 * it.length().hours());
        }
        let shares = || users.values().map(|(asked, got)| got / asked);
        let sum = shares().sum::<f64>();
        let squares = shares().map(|share| share * share).sum::<f64>();
        Self {
            policy: policy.to_owned(),
            acceptance: booked / jobs.len() as f64,
            utilisation: used / (nodes.iter().sum::<u64>() as f64 * period.length().hours()),
            displacement: displaced / booked.max(1.0),
            fairness: if squares == 0.0 { 1.0 } else { sum * sum / (users.len() as f64 * squares) },
        }
    }
}
