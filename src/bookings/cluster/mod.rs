//! The broker's side of keeping a batch system in step. The broker says what the batch system should reserve, and
//! records what the batch system allows, what it has reserved for the broker, and what it has given to others.

mod answers;
mod card_use;
mod jobs;
mod nodes;
mod outside;
mod wanted;

use std::collections::BTreeSet;

use self::nodes::ClusterNodes;
use super::ledger_cache::{ClusterRecord, OutsideReservations};
use super::review::Suspects;
use super::service::BookingService;
use crate::api::Caller;
use crate::api::agents::AgentScope;
use crate::api::enforcement::{Enforcement, Reservations};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::NodeKey;
use crate::knowledge::catalog::FormerKeys;
use crate::storage::Tables;

/// The most that one batch system may report of others' reservations and of jobs, counted as nodes times occurrences.
const MAX_OUTSIDE: usize = 2_000_000;

impl BookingService {
    /// Takes in an agent's report on a batch system, and returns what the batch system should reserve.
    pub fn enforce(&self, caller: &Caller, report: &Enforcement) -> Result<Reservations> {
        let bookable = self.bookable_nodes(caller)?;
        let scope = AgentScope::Source(report.source.clone());
        self.sources.check_scope(caller, &bookable.snapshot.store, &scope)?;
        check_size(report)?;
        let keys = self.sources.nodes_within(&bookable.snapshot.store, &scope);
        let nodes = ClusterNodes::of(&bookable, &keys);
        let enforcer = format!("source/{}", report.source);
        self.hear_from(&enforcer, report.period)?;

        let source = report.source.clone();
        self.set_cluster(caller, ClusterRecord { source, cluster: report.cluster.clone(), nodes: nodes.capacities() })?;
        let outside = nodes.held_by_others(report, &self.ledger()?, self.clock.now());
        self.set_reserved(caller, OutsideReservations { source: report.source.clone(), outside })?;
        self.record_use_by_jobs(&nodes, report)?;
        self.change(caller, |draft| {
            draft.take_answers(&nodes, &enforcer, report);
            Ok(Reservations {
                jobs_to_cancel: draft.follow_jobs(&nodes, &report.jobs)?,
                reservations: nodes.reservations(draft),
                maintenance: nodes.maintenance(draft.now),
            })
        })
    }

    /// Forgets the batch system of a source that is being removed.
    pub fn forget_reserved(&self, caller: &Caller, source: &str) -> Result<()> {
        if self.database.read_one(|tables| tables.record::<ClusterRecord>(source))?.is_some() {
            let transaction = self.database.write()?;
            transaction.tables().delete::<ClusterRecord>(source)?;
            transaction.tables().outdate_ledgers()?;
            transaction.commit()?;
        }
        self.set_reserved(caller, OutsideReservations { source: source.to_owned(), outside: Vec::new() })
    }

    /// Puts the nodes' present keys into what is stored of batch systems.
    pub(super) fn rename_reserved(&self, caller: &Caller, former_keys: FormerKeys<'_>) -> Result<()> {
        let rename = |node: &mut NodeKey| {
            if let Some(key) = former_keys.present_key(node) {
                *node = key;
            }
        };
        for mut record in self.database.read_one(|tables| tables.open_records::<ClusterRecord>())? {
            record.nodes.iter_mut().for_each(|(node, _)| rename(node));
            self.set_cluster(caller, record)?;
        }
        for mut reserved in self.database.read_one(|tables| tables.open_records::<OutsideReservations>())? {
            let allocations = reserved.outside.iter_mut().flat_map(|outside| &mut outside.allocations);
            allocations.for_each(|allocation| rename(&mut allocation.node));
            self.set_reserved(caller, reserved)?;
        }
        Ok(())
    }

    /// Stores what a batch system allows. Bookings on nodes that it has closed are moved, or else flagged.
    fn set_cluster(&self, caller: &Caller, record: ClusterRecord) -> Result<()> {
        if self.database.read_one(|tables| tables.record::<ClusterRecord>(&record.source))?.as_ref() == Some(&record) {
            return Ok(());
        }
        self.write_and_review(caller, |tables| {
            tables.put(&record)?;
            tables.outdate_ledgers()?;
            Ok(Suspects::OnNodes(record.nodes.iter().map(|(node, _)| node.clone()).collect()))
        })
    }

    /// Stores what others hold in a batch system. Bookings that collide with it are moved, or else flagged.
    fn set_reserved(&self, caller: &Caller, reserved: OutsideReservations) -> Result<()> {
        let stored = |tables: Tables<'_>| {
            Ok(tables.record::<OutsideReservations>(&reserved.source)?.map(|it| it.outside).unwrap_or_default())
        };
        if self.database.read_one(stored)? == reserved.outside {
            return Ok(());
        }
        self.write_and_review(caller, |tables| {
            let earlier = stored(tables)?;
            tables.put(&reserved)?;
            tables.outdate_ledgers()?;
            let gone = outside::missing_from(&earlier, &reserved.outside);
            let new = outside::missing_from(&reserved.outside, &earlier);
            let nodes: BTreeSet<_> =
                gone.chain(new).flat_map(|outside| &outside.allocations).map(|held| held.node.clone()).collect();
            Ok(Suspects::OnNodes(nodes.into_iter().collect()))
        })
    }
}

fn check_size(Enforcement { outside, jobs, .. }: &Enforcement) -> Result<()> {
    let reserved = outside.iter().map(|it| it.times.len() * it.nodes.len());
    if reserved.chain(jobs.iter().map(|job| job.nodes.len())).sum::<usize>() > MAX_OUTSIDE {
        let message = format!("jobs and others' reservations hold nodes at most {MAX_OUTSIDE} times");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}
