//! Reads what each running job holds of each of its nodes.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::commands::{Fields, slurm};
use crate::api::enforcement::JobShare;
use crate::base::diagnostic::Result;
use crate::knowledge::import::{gpus_in_gres, hostlist};

/// Up to this many new jobs are asked about one by one. For more, one listing of all jobs is cheaper.
const FEW: usize = 10;
/// How a job that was submitted with `--exclusive=user` or the like is listed.
const KEEPS_OTHERS_OFF: [&str; 4] = ["OverSubscribe=USER", "OverSubscribe=MCS", "Exclusive=USER", "Exclusive=MCS"];

/// What a job holds of each node, by the node's name.
pub type Shares = BTreeMap<String, JobShare>;

/// The shares of the jobs that have started. They are kept, since they stay the same while the key does.
#[derive(Default)]
pub struct JobShares(BTreeMap<Started, Shares>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Started {
    pub id: String,
    pub start: Timestamp,
    pub nodes: String,
}

/// The positions of the cards of which a list of resources has a share, as in `mps:50(IDX:1)` or `shard:1(0/4,1/4)`.
fn shared_cards(resources: &str) -> Vec<usize> {
    let shares = resources.split_inclusive(')').filter(|it| it.contains("shard:") || it.contains("mps:"));
    let details = shares.filter_map(|it| it.rsplit_once('(')?.1.strip_suffix(')'));
    let positions = |details: &str| match details.strip_prefix("IDX:") {
        Some(list) => hostlist::numbers(list).unwrap_or_default(),
        None => {
            Vec::from_iter(details.split(',').enumerate().filter(|(_, it)| !it.starts_with("0/")).map(|(at, _)| at))
        }
    };
    details.flat_map(positions).collect()
}

/// Reads the shares out of `scontrol --details show job`, by the job's id. A job's name or comment could imitate such
/// lines, so where two tell of one node, the greater amounts count. A job that keeps other users off its nodes gets no
/// shares, and so counts as holding all of them.
fn shares_in(listing: &str) -> BTreeMap<&str, Shares> {
    let mut jobs = BTreeMap::<_, Shares>::new();
    let mut id = "";
    let mut unshared = BTreeSet::new();
    for line in listing.lines() {
        if line.starts_with("JobId=") {
            id = Fields::of(line).get("JobId");
        } else if line.split(' ').any(|field| KEEPS_OTHERS_OFF.contains(&field)) {
            unshared.insert(id);
        } else if line.trim_start().starts_with("Nodes=") && line.contains(" CPU_IDs=") {
            let fields = Fields::of(line);
            let cpus = hostlist::numbers(fields.get("CPU_IDs")).map_or(0, |ids| ids.len() as u64);
            let memory = fields.number::<u64>("Mem").unwrap_or(0).saturating_mul(1 << 20);
            let mut gpus = gpus_in_gres(fields.get("GRES"));
            gpus.extend(shared_cards(fields.get("GRES")).into_iter().map(|position| (None, Some(position))));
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
    for (_, shares) in jobs.iter_mut().filter(|(id, _)| unshared.contains(*id)) {
        shares.clear();
    }
    jobs
}

impl JobShares {
    pub fn of(&self, job: &Started) -> Option<&Shares> {
        self.0.get(job)
    }

    /// Forgets the jobs that have ended, and asks about those that are new.
    pub fn follow(&mut self, started: &BTreeSet<&Started>) -> Result<()> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_of_a_card_is_found_in_both_spellings() {
        assert_eq!(shared_cards("shard:a100:3(0/4,1/4,2/4)"), [1, 2]);
        assert_eq!(shared_cards("gpu:1(IDX:0),mps:50(IDX:1-2)"), [1, 2]);
        assert!(shared_cards("gpu:t4:2(IDX:0,2)").is_empty());
    }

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
