//! Lists Slurm's jobs, each with what it holds and for how long.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::commands::{slurm, time};
use super::partitions::SlurmPartition;
use super::shares::{Shares, Started};
use super::state::Slurm;
use crate::api::enforcement::{ClusterJob, JobShare, Share};
use crate::base::diagnostic::Result;
use crate::knowledge::import::hostlist;

/// Slurm ends a job within this many seconds of its limit. One that is still there after that is taken to go on.
const ENDING: i64 = 90;

/// A line of `squeue`. It has no field that a user can fill with text of their own.
struct Listed<'a> {
    id: &'a str,
    started: Option<Started>,
    is_suspended: bool,
    end: Option<Timestamp>,
    partition: &'a str,
    reservation: &'a str,
}

fn listed(line: &str) -> Option<Listed<'_>> {
    let [id, state, start, end, nodes, partition, reservation] = line.splitn(7, '|').collect::<Vec<_>>()[..] else {
        return None;
    };
    let start = time(start).filter(|_| state != "PENDING");
    let started = start.map(|start| Started { id: id.to_owned(), start, nodes: nodes.to_owned() });
    Some(Listed { id, started, is_suspended: state == "SUSPENDED", end: time(end), partition, reservation })
}

/// Leaves a card that several jobs share only with the job that ends last.
fn count_shared_cards_once(jobs: &mut [ClusterJob]) {
    let mut latest_first: Vec<_> = jobs.iter_mut().collect();
    latest_first.sort_by_key(|job| Reverse(job.times.map(|(_, end)| end)));
    let mut taken = BTreeSet::new();
    for (node, share) in latest_first.into_iter().flat_map(|job| &mut job.nodes) {
        share.gpus.retain(|(_, position)| position.is_none_or(|at| taken.insert((node, at))));
    }
}

impl Slurm<'_> {
    /// The jobs that hold something, and those that wait in one of our reservations.
    pub(super) fn jobs(&mut self) -> Result<Vec<ClusterJob>> {
        let states = "--states=pending,configuring,running,stopped,suspended";
        let listing = slurm(["squeue", "--all", "--noheader", "--sort=i", states, "--format=%A|%T|%S|%e|%N|%P|%v"])?;
        let mut jobs: Vec<_> = listing.lines().filter_map(listed).collect();
        jobs.retain(|job| job.started.is_some() || self.own(job.reservation).is_some());
        self.job_shares.follow(&jobs.iter().filter_map(|job| job.started.as_ref()).collect())?;
        let ids: BTreeSet<_> = jobs.iter().map(|job| job.id).collect();
        self.step_ids.retain(|id| ids.contains(&**id));
        let job = |job: &Listed<'_>| ClusterJob {
            id: job.id.to_owned(),
            reservation: self.own(job.reservation).map(str::to_owned),
            partition: job.partition.to_owned(),
            is_step: self.step_ids.contains(job.id),
            is_suspended: job.is_suspended,
            times: job.started.as_ref().map(|started| (started.start, self.latest_end(job, started))),
            nodes: job.started.as_ref().map(|started| self.shares(job, started)).unwrap_or_default(),
        };
        let mut jobs: Vec<_> = jobs.iter().map(job).collect();
        count_shared_cards_once(&mut jobs);
        Ok(jobs)
    }

    /// When a job will have been ended. One with no time limit counts for a year, as it does for Slurm.
    fn latest_end(&self, job: &Listed<'_>, started: &Started) -> Timestamp {
        let partition = self.partitions.iter().find(|it| it.limits.name == job.partition);
        let overtime = 60 * partition.map_or(0, |it| it.overtime);
        let by_limit =
            job.end.map_or(started.start.as_second() + SignedDuration::from_hours(365 * 24).as_secs(), |end| {
                end.as_second() + overtime
            });
        let own_reservation =
            self.existing.iter().find(|it| it.name == job.reservation && self.own(&it.name).is_some());
        let end = own_reservation.map_or(by_limit, |it| by_limit.min(it.end.as_second()));
        let now = Timestamp::now().as_second();
        // The guess for a late job changes only once in five minutes, since each change is stored.
        let end = if now > end + ENDING { (now / 300 + 2) * 300 } else { end };
        Timestamp::from_second(end).unwrap_or(Timestamp::MAX)
    }

    /// What a job holds beyond any reservation of someone else's that it runs in, which is counted already.
    fn shares(&self, job: &Listed<'_>, started: &Started) -> Shares {
        let is_for_one_user = |it: &SlurmPartition| it.limits.name == job.partition && it.limits.is_for_one_user;
        let is_alone = self.own(job.reservation).is_none() && self.partitions.iter().any(is_for_one_user);
        let known = self.job_shares.of(started).filter(|_| !is_alone);
        let reservation = self.others_reservations().find(|it| it.name == job.reservation);
        let mut shares = Shares::new();
        for node in hostlist::expand(&started.nodes).unwrap_or_default() {
            let mut share = known.and_then(|shares| shares.get(&node)).cloned().unwrap_or_else(|| self.all_of(&node));
            share.cpus = share.cpus.div_ceil(self.setup.uncounted_threads.get(&node).copied().unwrap_or(1));
            let types = self.setup.gpu_types.get(&node).map_or(&[][..], Vec::as_slice);
            for (gpu_type, position) in share.gpus.iter_mut().filter(|(gpu_type, _)| gpu_type.is_none()) {
                *gpu_type = position.and_then(|at| types.get(at)).cloned().flatten();
            }
            if !self.setup.counts_memory {
                share.memory = 0;
            }
            match reservation.and_then(|it| it.nodes.get(&node)) {
                Some(Share::Whole) => continue,
                Some(Share::Cores(_)) => share.cpus = 0,
                None => {}
            }
            shares.insert(node, share);
        }
        shares
    }

    /// The share of a job about which Slurm gives no details.
    fn all_of(&self, node: &str) -> JobShare {
        let gpus = self.setup.gpu_types.get(node).into_iter().flatten().map(|gpu_type| (gpu_type.clone(), None));
        JobShare { cpus: u32::MAX.into(), memory: 1 << 52, gpus: gpus.collect() }
    }
}
