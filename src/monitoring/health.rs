//! Marks nodes whose heartbeats have stopped as unreachable, and unmarks those that are back. Unlike a live value, the
//! mark goes into the log.

use oxigraph::model::{Literal, NamedNodeRef};

use super::row::{Key, Row, monitor_notice};
use super::service::Monitor;
use crate::api::Notice;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, NodeKey, Seconds};
use crate::base::vocab::{gm, ours};

use crate::knowledge::store::{Action, Document, DocumentBuilder, Edit, Store};

use crate::snapshot::Snapshot;
use crate::sources::Revision;

const UNREACHABLE: &str = "unreachable";

/// Tracks how long a server has been able to hear from agents without a break.
#[derive(Default)]
pub struct GracePeriod {
    /// When the unbroken stretch began, and when `grace_has_passed` was last called.
    since: Option<(Instant, Instant)>,
}

impl GracePeriod {
    /// Whether this server has been listening for two report periods without a break. Before that, an agent's silence
    /// may be the server's own fault.
    pub fn grace_has_passed(&mut self, now: Instant, period: Seconds) -> bool {
        let since =
            self.since.filter(|(_, last)| now - *last <= period.max(Seconds(5))).map_or(now, |(since, _)| since);
        self.since = Some((since, now));
        (now - since).0 > 2 * period.0
    }
}

/// Adds the triple that says that the node is unreachable.
pub fn add_mark(document: &mut DocumentBuilder, key: &Key) {
    document.add(NamedNodeRef::new_unchecked(&key.node), &ours("state"), &Literal::from(UNREACHABLE));
}

pub fn is_marked_down(store: &Store, key: &Key) -> bool {
    let mark = store.terms.find(&Literal::from(UNREACHABLE));
    let marked = store.terms.find_iri(&key.node).zip(mark);
    marked.is_some_and(|(id, mark)| {
        store.sources.graphs_of(&key.source).any(|it| it.triples.contains([id, gm::STATE, mark]))
    })
}

/// Whether the row's expiry means that its node is down: it is a heartbeat, and its source still exists. A batch
/// system's source must also still have the node, and not have been replaced by a file.
fn is_watched(store: &Store, Row { key, is_heartbeat, .. }: &Row) -> bool {
    let Some(info) = store.sources.info(&key.source).filter(|_| *is_heartbeat) else { return false };
    let has_node = |id| store.sources.graphs_of(&key.source).any(|it| it.triples.any([Some(id), Some(gm::NAME), None]));
    key.is_agent || (info.origin.is_none() && store.terms.find_iri(&key.node).is_some_and(has_node))
}

/// The edit that adds or removes a node's mark as unreachable.
fn marking(key: &Key, is_down: bool) -> Edit {
    let mut mark = DocumentBuilder::default();
    add_mark(&mut mark, key);
    let action = if is_down {
        Action::Patch { removed: Document::default(), added: mark.finish() }
    } else {
        Action::Patch { removed: mark.finish(), added: Document::default() }
    };
    Edit { source: key.source.clone(), action }
}

/// The edit that removes a node's mark, with the notice that the node is back.
fn unmarking(key: &Key, node: &NodeKey, now: Instant) -> (Edit, Notice) {
    (marking(key, false), monitor_notice(node, "reachable", None, now))
}

fn proposal(base: &Snapshot, changes: Vec<(Edit, Notice)>) -> Result<Revision<Vec<Notice>>> {
    let (edits, reply): (Vec<_>, _) = changes.into_iter().unzip();
    Ok(Revision::new(base.revised(&edits)?, edits, reply))
}

impl Monitor {
    /// Marks the nodes that have fallen silent, which moves their bookings, and forgets old rows.
    pub fn watch_nodes(&self) -> Result<()> {
        let snapshot = self.sources.snapshot()?;
        let now = self.clock.now();
        let silent = |store: &Store| {
            let live_table = self.live_table.lock();
            let rows = live_table
                .rows()
                .filter(|row| row.until <= now && is_watched(store, row) && !is_marked_down(store, &row.key));
            let notice = |row: &Row| {
                monitor_notice(&row.node, UNREACHABLE, Some(format!("its last report was at {}", row.at)), now)
            };
            rows.map(|row| (marking(&row.key, true), notice(row))).collect::<Vec<_>>()
        };
        if !silent(&snapshot.store).is_empty() {
            self.share_reports()?;
            self.change_sources(|base| self.read_live_table().and_then(|()| proposal(base, silent(&base.store))))?;
        }
        let is_old = |row: &&Row| row.until + Seconds::DAY < now && !is_watched(&snapshot.store, row);
        let old: Vec<_> = self.live_table.lock().rows().filter(is_old).map(|row| row.key.clone()).collect();
        if !old.is_empty() {
            let transaction = self.database.write()?;
            old.iter().try_for_each(|key| transaction.tables().unshare(&key.to_string()))?;
            transaction.commit()?;
            old.iter().for_each(|key| self.live_table.lock().forget(key));
        }
        Ok(())
    }

    /// Announces that nodes whose marks a new inventory has removed are back.
    pub fn announce_reachable(&self, nodes: &[(Key, NodeKey)]) -> Result<()> {
        let change = |(key, node): &(Key, NodeKey)| unmarking(key, node, self.clock.now());
        self.change_sources(|base| proposal(base, nodes.iter().map(change).collect())).map(drop)
    }

    pub fn mark_reachable(&self, key: &Key, node: &NodeKey) -> Result<()> {
        let change = || unmarking(key, node, self.clock.now());
        self.change_sources(|base| proposal(base, Vec::from_iter(is_marked_down(&base.store, key).then(change))))
            .map(drop)
    }
}
