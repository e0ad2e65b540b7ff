//! When nodes change: bookings that they can no longer honour are moved, or else flagged.

use rustc_hash::FxHashSet;

use super::refusal::listed;
use super::{Desk, Stock};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::NodeKey;
use crate::booking::{Agreement, Change, Entry};
use crate::broker::Broker;
use crate::broker::changes::changed_nodes;
use crate::broker::knowledge::Knowledge;
use crate::storage::Position;

/// The setting that holds the last edit which the agreements were checked against.
const REVIEWED: &str = "log:reviewed";
const MAX_NOTICES: usize = 20;

impl Broker {
    /// A warning for each booking that the change from `base` moved or flagged.
    pub(in crate::broker) fn review_after(&self, base: &Knowledge) -> Result<Vec<Error>> {
        if !self.database.read(|tables| tables.has_agreements_after(self.now()))? {
            return Ok(Vec::new());
        }
        let hit = self.at_desk(|desk| desk.review_if_due(Some(base)))?;
        let notice = |agreement: &Agreement| {
            let Entry { change, note, .. } = agreement.history.last().filter(|it| it.change != Change::Restored)?;
            let (id, owner, note) = (&agreement.id, &agreement.client.name, note.as_deref()?);
            Some(Error::new(Code::Unavailable, format!("the booking `{id}` of {owner} is {change}: {note}")))
        };
        let mut notices: Vec<_> = hit.iter().filter_map(notice).collect();
        if let Some(others) = notices.len().checked_sub(MAX_NOTICES).filter(|others| *others > 0) {
            notices.truncate(MAX_NOTICES);
            notices.push(Error::new(Code::Unavailable, format!("and {others} more, which `gridmatch history` lists")));
        }
        Ok(notices)
    }
}

impl Desk<'_> {
    /// Checks the agreements on the nodes that have changed since that was last done. `base` is a recent snapshot.
    pub(super) fn review_if_due(&mut self, base: Option<&Knowledge>) -> Result<Vec<Agreement>> {
        if self.broker.has_private_node() {
            return Ok(Vec::new());
        }
        let (latest, marker) = (self.broker.knowledge()?, self.tables.setting::<Position>(REVIEWED)?);
        let is_shared = self.broker.database.is_shared();
        let marked =
            [Some(&*latest).filter(|_| is_shared), base].into_iter().flatten().find(|it| Some(it.position) == marker);
        // Taken, so that a transaction that fails leaves all to be checked again.
        let checked = marked.filter(|_| is_shared).map(|it| it.store.clone()).or(self.books.reviewed.take());
        let suspects = checked
            .and_then(|earlier| changed_nodes(&earlier, &latest.store))
            .map(|nodes| FxHashSet::from_iter(nodes.into_keys()));
        let is_idle = suspects.as_ref().is_some_and(|nodes| nodes.is_empty());
        let hit = if is_idle { Vec::new() } else { self.review(&*self.stock()?, suspects.as_ref())? };
        if marker != Some(latest.position) {
            self.tables.set(REVIEWED, &latest.position)?;
        }
        self.books.reviewed = hit.is_empty().then(|| latest.store.clone());
        Ok(hit)
    }

    /// Whether the booking is for a run in the foreground, on a machine that only the run's own process knows.
    fn is_on_private_node(&self, stock: &Stock, agreement: &Agreement) -> Result<bool> {
        let Some(id) = &agreement.run else { return Ok(false) };
        let is_foreground = self.tables.record::<crate::execution::Run>(id)?.is_some_and(|run| run.worker.is_some());
        Ok(is_foreground && agreement.holdings().all(|(_, claim)| stock.node(&claim.node).is_none()))
    }

    /// Room that has come free goes first to the bookings that have lost theirs.
    pub(super) fn retry_flagged(&mut self) -> Result<()> {
        if self.ledger().has_flagged() && !self.broker.has_private_node() {
            self.review(&*self.stock()?, Some(&FxHashSet::default()))?;
        }
        Ok(())
    }

    /// Checks the agreements on `nodes`, or on all, and those that are flagged. Returns those whose owners are told.
    pub(super) fn review(&mut self, stock: &Stock, nodes: Option<&FxHashSet<NodeKey>>) -> Result<Vec<Agreement>> {
        let is_suspect = |it: &Agreement| {
            it.problem.is_some() || it.holdings().any(|(_, claim)| nodes.is_none_or(|all| all.contains(&claim.node)))
        };
        let suspects = self.ledger().standing().filter(|it| it.state(self.now).is_standing() && is_suspect(it));
        let mut suspects: Vec<_> = suspects.cloned().collect();
        // Where a node has shrunk, what is running keeps its place, and then what was agreed first.
        suspects.sort_by_cached_key(|it| {
            (it.span().start > self.now, it.history.first().map(|it| it.at), it.span().start, it.id.clone())
        });
        let mut sound = self.ledger().calendar().clone();
        suspects.iter().for_each(|agreement| agreement.leave(&mut sound));
        let (mut broken, mut told) = (Vec::new(), Vec::new());
        for agreement in suspects {
            match self.check_room(stock, &sound, &agreement) {
                Err(_) if self.is_on_private_node(stock, &agreement)? => {}
                Err(error) => broken.push((agreement, error.message().to_owned())),
                Ok(()) => {
                    agreement.enter(&mut sound);
                    let restored =
                        agreement.problem.is_some().then(|| Agreement { problem: None, ..(*agreement).clone() });
                    told.extend(restored.map(|it| self.tell(it, Change::Restored, None)).transpose()?);
                }
            }
        }
        let nodes_for = |it: &Agreement| {
            it.legs.iter().map(|leg| stock.pool(self.broker, &leg.order).map_or(0, |it| it.members.len())).min()
        };
        broken.sort_by_cached_key(|(agreement, _)| nodes_for(agreement));
        for (agreement, cause) in broken {
            let calendar = self.ledger().calendar_without(&agreement.id);
            match self.reseated(stock, &calendar, &agreement).filter(|it| self.check_room(stock, &calendar, it).is_ok())
            {
                Some(moved) if moved.is_open && agreement.problem.is_none() => self.save(&moved)?,
                Some(moved) => {
                    let nodes: Vec<_> = moved.holdings().map(|(_, claim)| &claim.node).collect();
                    let note = (!moved.is_open).then(|| format!("{cause}, so it is now on {}", listed(&nodes)));
                    told.push(self.tell(moved, Change::Moved, note)?);
                }
                None if agreement.problem.as_ref() == Some(&cause) => {}
                None => told.push(self.tell(
                    Agreement { problem: Some(cause.clone()), ..(*agreement).clone() },
                    Change::Flagged,
                    Some(cause),
                )?),
            }
        }
        Ok(told)
    }
}
