//! Reads Slurm's jobs, and what each holds of each node.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::Slurm;
use super::commands::{Fields, slurm, time};
use crate::api::enforcement::{ClusterJob, JobShare, Share};
use crate::base::diagnostic::Result;
use crate::knowledge::import::{gpus_in_gres, hostlist};

/// Up to this many new jobs are asked about one by one. For more, one listing of all jobs is cheaper.
const FEW: usize = 10;
/// Slurm ends a job within this many seconds of its limit. One that is still there after that is taken to go on.
const ENDING: i64 = 90;

/// What a job holds of each node, by the node's name.
type Shares = BTreeMap<String, JobShare>;

/// The shares of the jobs that have started. They are kept, since they stay the same while the key does.
#[derive(Default)]
pub struct JobShares(BTreeMap<Started, Shares>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Started {
    id: String,
    start: Timestamp,
    nodes: String,
}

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

/// Reads the shares out of `scontrol --details show job`, by the job's id. A job's name or comment could imitate such
/// lines, so where two tell of one node, the greater amounts count.
fn shares_in(listing: &str) -> BTreeMap<&str, Shares> {
    let mut jobs = BTreeMap::<_, Shares>::new();
    let mut id = "";
    for line in listing.lines() {
        if line.starts_with("JobId=") {
            id = Fields::of(line).get("JobId");
        } else if line.trim_start().starts_with("Nodes=") && line.contains(" CPU_IDs=") {
            let fields = Fields::of(line);
            let cpus = hostlist::expand(&format!("[{}]", fields.get("CPU_IDs"))).map_or(0, |ids| ids.len() as u64);
            let memory = fields.number::<u64>("Mem").unwrap_or(0).saturating_mul(1 << 20);
            let gpus = gpus_in_gres(fields.get("GRES"));
            for node in hostlist::expand(fields.get("Nodes")).unwrap_or_default() {
                let share = jobs.entry(id).or_default().entry(node).or_default();
                share.cpus = share.cpus.max(cpus);
                share.memory = share.memory.max(memory);
                if gpus.len() > share.gpus.len() {
                    share.gpus = gpus.clone();
                }
            }
        }
    }
    jobs
}

impl JobShares {
    /// Forgets the jobs that have ended, and asks about those that are new.
    fn follow(&mut self, started: &BTreeSet<&Started>) -> Result<()> {
        self.0.retain(|job, _| started.contains(job));
        let new: Vec<_> = started.iter().filter(|job| !self.0.contains_key(job)).collect();
        let show = ["scontrol", "--all", "--details", "show", "job"];
        let listing = if new.len() > FEW {
            slurm(show)?
        } else {
            // This fails for a job that has ended meanwhile.
            new.iter().filter_map(|job| slurm(show.iter().chain([&&*job.id])).ok()).collect()
        };
        let mut found = shares_in(&listing);
        self.0.extend(new.into_iter().filter_map(|job| Some((Started::clone(job), found.remove(&*job.id)?))));
        Ok(())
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
            is_step: self.step_ids.contains(job.id),
            is_suspended: job.is_suspended,
            times: job.started.as_ref().map(|started| (started.start, self.latest_end(job, started))),
            nodes: job.started.as_ref().map(|started| self.shares(job, started)).unwrap_or_default(),
        };
        Ok(jobs.iter().map(job).collect())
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
        let known = self.job_shares.0.get(started);
        let reservation = self.others_reservations().find(|it| it.name == job.reservation);
        let mut shares = Shares::new();
        for node in hostlist::expand(&started.nodes).unwrap_or_default() {
            let mut share = known.and_then(|shares| shares.get(&node)).cloned().unwrap_or_else(|| self.all_of(&node));
            share.cpus = share.cpus.div_ceil(self.setup.uncounted_threads.get(&node).copied().unwrap_or(1));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jobs_name_cannot_make_its_share_look_smaller() {
        let listing = "JobId=7 JobName=x\n     Nodes=a1 CPU_IDs=0 Mem=1 GRES=\n   JOB_GRES=gpu:t4:2\n     \
            Nodes=a[1-2] CPU_IDs=0-3,8 Mem=1024 GRES=gpu:t4:2(IDX:0,2)\n     Nodes=b CPU_IDs=0-1 Mem=2 GRES=\n   \
            Comment=\n Nodes=a2 CPU_IDs=0 Mem=1\n";
        let shares = &shares_in(listing)["7"];
        let gpus = [0, 2].map(|index| (Some("t4".to_owned()), Some(index))).into();
        assert_eq!(shares["a1"], JobShare { cpus: 5, memory: 1 << 30, gpus });
        assert_eq!((&shares["a2"], shares["b"].cpus), (&shares["a1"], 2));
    }
}
