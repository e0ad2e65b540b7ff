//! Slurm as a batch system. It is driven through the text of its commands, which every version has.

mod access;
mod commands;
mod jobs;
mod listing;
mod partitions;
mod reconcile;
mod reservations;
mod setup;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use self::jobs::JobShares;
use self::listing::Existing;
use self::partitions::SlurmPartition;
use self::reconcile::Verdict;
use self::setup::Setup;
use super::config::{self, Config, at_least_a_second};
use super::connector::{BatchSystem, Reserved, Survey};
use crate::api::enforcement::Reservations;
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;
use crate::planning::clusters::{Cluster, ClusterRules, SystemKind};

pub struct Slurm<'a> {
    config: &'a Config,
    settings: &'a config::Slurm,
    /// What the names of our reservations and jobs start with.
    prefix: String,
    setup: Setup,
    setup_read_at: Option<Instant>,
    /// The partitions and the reservations, as the last survey found them.
    partitions: Vec<SlurmPartition>,
    existing: Vec<Existing>,
    job_shares: JobShares,
    /// The ids of the jobs that are steps of runs.
    step_ids: BTreeSet<String>,
    /// What was last found out about each of our reservations that is in place, by its name in Slurm.
    verdicts: BTreeMap<String, Verdict>,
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
    fn own<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_prefix(&self.prefix)
    }

    /// The reservations of others that will hold nodes. A floating one stays ahead of the clock, so it never starts.
    fn others_reservations(&self) -> impl Iterator<Item = &Existing> {
        self.existing.iter().filter(|it| self.own(&it.name).is_none() && !it.has_flag("TIME_FLOAT"))
    }

    fn cluster(&self) -> Cluster {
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

impl BatchSystem for Slurm<'_> {
    fn survey(&mut self) -> Result<Survey> {
        let period = at_least_a_second(self.settings.every, Seconds(30)).duration();
        if self.setup_read_at.is_none_or(|at| at.elapsed() >= period) {
            self.setup = Setup::read()?;
            self.setup_read_at = Some(Instant::now());
        }
        self.partitions = partitions::read(&self.setup)?;
        self.existing = listing::reservations()?;
        let outside = self.others_reservations().map(Existing::as_outside).collect();
        Ok(Survey { cluster: self.cluster(), outside, jobs: self.jobs()? })
    }

    fn reserve(&mut self, wanted: &Reservations) -> Result<Reserved> {
        self.reconcile(wanted)
    }
}
