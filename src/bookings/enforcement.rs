//! The broker's side of keeping a batch system in step. The broker says what the batch system should reserve, and
//! records what the batch system has reserved for the broker and for others.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::draft::Draft;
use super::ledger_cache::OutsideReservations;
use super::review::Suspects;
use super::service::BookingService;
use crate::api::Caller;
use crate::api::agents::{self, AgentScope, Enforcement, OutsideReservation, Reservation, Reservations, Share};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval, NodeKey};
use crate::base::vocab::gm;
use crate::config::Overrun;
use crate::knowledge::catalog::FormerKeys;
use crate::planning::booking::{BookingRecord, Change, Outside, Receipt, Stage};
use crate::planning::{Amounts, NodeAllocation};
use crate::scheduler::BookableNodes;
use crate::storage::Tables;

/// The most that one batch system may report of outside reservations, counted as nodes times occurrences.
const MAX_OUTSIDE: usize = 2_000_000;

/// The nodes of one batch system, by the names that it knows them by.
struct Cluster<'a> {
    bookable: &'a BookableNodes,
    nodes: FxHashMap<&'a str, &'a NodeKey>,
}

/// Returns the name of the batch system's reservation for one leg of a booking: `ID`, then `ID-2`, `ID-3` and so on.
pub fn reservation_name(booking: &BookingRecord, leg: usize) -> String {
    if leg == 0 { booking.id.clone() } else { format!("{}-{}", booking.id, leg + 1) }
}

impl BookingService {
    /// Records a batch system's outside reservations and its answers to ours, and returns the reservations that it
    /// should have.
    pub fn enforce(
        &self,
        caller: &Caller,
        Enforcement { source, outside, answers }: &Enforcement,
    ) -> Result<Reservations> {
        let bookable = self.bookable_nodes(caller)?;
        let scope = AgentScope::Source(source.clone());
        self.sources.check_scope(caller, &bookable.snapshot.store, &scope)?;
        if outside.iter().map(|it| it.times.len() * it.nodes.len()).sum::<usize>() > MAX_OUTSIDE {
            return Err(Error::new(
                Code::TooLarge,
                format!("others' reservations hold nodes at most {MAX_OUTSIDE} times"),
            ));
        }
        let nodes = self.sources.nodes_within(&bookable.snapshot.store, &scope);
        let cluster = Cluster { bookable: &bookable, nodes: nodes.iter().map(|key| (&*key.name, key)).collect() };
        self.set_reserved(
            caller,
            OutsideReservations {
                source: source.clone(),
                outside: outside.iter().map(|it| cluster.outside(it)).collect(),
            },
        )?;
        self.change(caller, |draft| {
            draft.take_answers(&cluster, answers)?;
            let is_flexible = draft.settings.controls.runs.overrun == Overrun::Suspend;
            let booked =
                draft.ledger.standing().filter(|it| it.stage == Stage::Accepted && it.state(draft.now).is_standing());
            let mut reservations: Vec<_> =
                booked.flat_map(|it| cluster.reservations(it, draft.now, is_flexible)).collect();
            reservations.sort_by(|a, b| (a.start, &a.name).cmp(&(b.start, &b.name)));
            Ok(Reservations { reservations })
        })
    }

    /// Deletes the outside reservations of a source that is being removed.
    pub fn forget_reserved(&self, caller: &Caller, source: &str) -> Result<()> {
        self.set_reserved(caller, OutsideReservations { source: source.to_owned(), outside: Vec::new() })
    }

    /// Puts the nodes' present keys into the outside reservations.
    pub(super) fn rename_reserved(&self, caller: &Caller, former_keys: FormerKeys<'_>) -> Result<()> {
        for mut reserved in self.database.read_one(|tables| tables.open_records::<OutsideReservations>())? {
            for allocation in reserved.outside.iter_mut().flat_map(|outside| &mut outside.allocations) {
                if let Some(key) = former_keys.present_key(&allocation.node) {
                    allocation.node = key;
                }
            }
            self.set_reserved(caller, reserved)?;
        }
        Ok(())
    }

    /// Stores a batch system's outside reservations. Bookings that collide with them are moved, or else flagged.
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
            let gone = earlier.iter().filter(|outside| !reserved.outside.contains(outside));
            let new = reserved.outside.iter().filter(|outside| !earlier.contains(outside));
            let nodes: BTreeSet<_> =
                gone.chain(new).flat_map(|outside| &outside.allocations).map(|held| held.node.clone()).collect();
            Ok(Suspects::OnNodes(nodes.into_iter().collect()))
        })
    }
}

impl Draft {
    /// Stores the batch system's answers as receipts, and notes in a booking's history when it becomes enforced or is
    /// refused. Each answer is a reservation, with the reason if it was refused.
    fn take_answers(&mut self, cluster: &Cluster<'_>, answers: &[(Reservation, Option<String>)]) -> Result<()> {
        let mut by_booking = BTreeMap::<&str, Vec<Receipt>>::new();
        for (reservation, refusal) in answers {
            let interval = Interval { start: reservation.start.into(), end: reservation.end.into() };
            let receipts = reservation.nodes.iter().filter_map(|it| {
                let refusal = refusal.as_ref().map(|text| text.chars().take(500).collect());
                Some(Receipt { interval, node: (*cluster.nodes.get(&*it.node)?).clone(), cpus: it.cpus, refusal })
            });
            by_booking.entry(&reservation.booking).or_default().extend(receipts);
        }
        for (id, receipts) in by_booking {
            let Some(before) = self.ledger.get(id).filter(|it| it.stage == Stage::Accepted) else { continue };
            if receipts.iter().all(|receipt| before.receipts.contains(receipt)) {
                continue;
            }
            let mut after = BookingRecord::clone(before);
            after.receipts.retain(|receipt| !cluster.has(&receipt.node));
            after.receipts.extend(receipts);
            let refusal = after.refusal(self.now).map(str::to_owned);
            if refusal.is_some() && before.refusal(self.now) != refusal.as_deref() {
                self.tell(after, Change::Refused, refusal);
            } else if after.is_enforced(self.now) && !before.is_enforced(self.now) {
                self.tell(after, Change::Enforced, None);
            } else {
                self.save(&after);
            }
        }
        Ok(())
    }
}

impl Cluster<'_> {
    fn has(&self, node: &NodeKey) -> bool {
        self.nodes.get(&*node.name) == Some(&node)
    }

    /// Returns the node's number of CPUs, and the number of CPUs in each core.
    fn cpus_of(&self, node: &NodeKey) -> (u64, u64) {
        let number =
            |property| self.bookable.node(node).and_then(|id| self.bookable.snapshot.store.number_of(id, property));
        let cpus = number(gm::TOTAL_CPUS).unwrap_or(1.0);
        (cpus as u64, number(gm::CORES).map_or(1.0, |cores| (cpus / cores.max(1.0)).round().max(1.0)) as u64)
    }

    /// Returns a reservation for each leg of the booking that is not over and has nodes in this cluster.
    fn reservations(&self, booking: &BookingRecord, now: Instant, is_flexible: bool) -> Vec<Reservation> {
        let reserved = |allocation: &NodeAllocation| {
            let (all, threads) = self.cpus_of(&allocation.node);
            let cpus = allocation.amounts.cpus;
            let node = allocation.node.name.to_string();
            let is_whole = allocation.exclusive || cpus >= all;
            agents::Reserved { node, cpus, cores: cpus.div_ceil(threads).max(1), gpus: allocation.gpus.len(), is_whole }
        };
        let ahead = booking.legs.iter().enumerate().filter(|(_, leg)| leg.interval.end > now);
        let all = ahead.map(|(at, leg)| Reservation {
            name: reservation_name(booking, at),
            booking: booking.id.clone(),
            user: booking.customer.name.clone(),
            start: leg.interval.start.timestamp(),
            end: leg.interval.end.timestamp(),
            nodes: leg.allocations.iter().filter(|allocation| self.has(&allocation.node)).map(reserved).collect(),
            is_flexible: is_flexible && booking.run.is_some(),
        });
        all.filter(|reservation| !reservation.nodes.is_empty()).collect()
    }

    /// Turns an outside reservation into allocations, leaving out the nodes that are not in this cluster.
    fn outside(&self, OutsideReservation { name, times, nodes }: &OutsideReservation) -> Outside {
        let allocation = |(name, share): (&String, &Share)| {
            let node = (*self.nodes.get(&**name)?).clone();
            let (all, threads) = self.cpus_of(&node);
            let cpus = match *share {
                Share::Whole => all,
                Share::Cores(cores) => u64::from(cores) * threads,
                Share::Cpus(cpus) => cpus.into(),
            };
            let amounts = Amounts { cpus: cpus.min(all), memory: 0 };
            Some(NodeAllocation { exclusive: cpus >= all, ..NodeAllocation::of(node, amounts) })
        };
        let intervals = times.iter().map(|(start, end)| Interval { start: (*start).into(), end: (*end).into() });
        Outside {
            name: name.clone(),
            intervals: intervals.filter(|it| it.start < it.end).collect(),
            allocations: nodes.iter().filter_map(allocation).collect(),
        }
    }
}
