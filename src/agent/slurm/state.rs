//! What the agent knows of its Slurm cluster from one round to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::listing::Existing;
use super::partitions::SlurmPartition;
use super::setup::Setup;
use super::shares::JobShares;
use super::verdict::Verdict;
use crate::agent::config::{self, Config};
use crate::planning::clusters::{Cluster, ClusterRules, SystemKind};

pub struct Slurm<'a> {
    pub(super) config: &'a Config,
    pub(super) settings: &'a config::Slurm,
    /// What the names of our reservations and jobs start with.
    pub(super) prefix: String,
    pub(super) setup: Setup,
    pub(super) setup_read_at: Option<Instant>,
    /// The partitions and the reservations, as the last survey found them.
    pub(super) partitions: Vec<SlurmPartition>,
    pub(super) existing: Vec<Existing>,
    pub(super) job_shares: JobShares,
    /// The ids of the jobs that are steps of runs.
    pub(super) step_ids: BTreeSet<String>,
    /// What was last found out about each of our reservations that is in place, by its name in Slurm.
    pub(super) verdicts: BTreeMap<String, Verdict>,
}

impl<'a> Slurm<'a> {
    pub fn new(config: &'a Config, settings: &'a config::Slurm) -> Self {
        Self {
            config,
            settings,
            prefix: format!("{}-", settings.prefix.0),
            setup: Setup::default(),
            setup_read_at: None,
            partitions: Vec::new(),
            existing: Vec::new(),
            job_shares: JobShares::default(),
            step_ids: BTreeSet::new(),
            verdicts: BTreeMap::new(),
        }
    }

    /// The broker's name for one of our reservations or jobs. It is `None` if Slurm's name lacks our prefix.
    pub(super) fn own<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_prefix(&self.prefix)
    }

    /// The reservations of others that will hold nodes. A floating one stays ahead of the clock, so it never starts.
    pub(super) fn others_reservations(&self) -> impl Iterator<Item = &Existing> {
        self.existing.iter().filter(|it| self.own(&it.name).is_none() && !it.has_flag("TIME_FLOAT"))
    }

    pub(super) fn cluster(&self) -> Cluster {
        let users = self.config.users.iter().map(|(user, login)| (user.clone(), login.account().map(str::to_owned)));
        let rules = ClusterRules {
            system: SystemKind::Slurm,
            prefix: self.prefix.clone(),
            counts_memory: self.setup.counts_memory,
            counts_jobs: self.settings.count_jobs,
            reserves_nodes_for: self.settings.reserve_nodes_for.clone(),
            users: users.collect(),
            has_same_logins: self.config.same_login,
        };
        let partitions = self.partitions.iter().map(|it| (it.limits.clone(), it.nodes.clone())).collect();
        Cluster { rules, partitions, gpu_types: self.setup.gpu_types.clone() }
    }
}
