//! Commits a change to the sources. Parsing and reasoning happen on a snapshot. The write lock is held only to check
//! that the log has not grown meanwhile, and to append to it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disagreements::NewDisagreements;
use super::drains::Drains;
use super::identity::Identities;
use super::owners::store_owners;
use super::providers::check_change;
use super::service::{LogHead, SourceService};
use super::versions::{hold_versions, store_versions};
use crate::api::{Caller, Consequences, Drained, Loaded, NodeNotice, Notice, Progress, Role, Topic, UpdateReply, View};
use crate::base::diagnostic::Code;
use crate::base::diagnostic::{Error, Result};
use crate::base::values::{NodeKey, Position, TermId};
use crate::knowledge::store::IDENTITIES_SOURCE;
use crate::knowledge::store::{Action, Edit, Store};
use crate::matching::{changed_nodes, state_of};
use crate::snapshot::Snapshot;
use crate::storage::Transaction;

/// A change that has been worked out, but not made.
pub struct Revision<T> {
    pub next: Snapshot,
    /// The edits that lead to `next`. If there are none, nothing is written.
    pub edits: Vec<Edit>,
    pub reply: T,
    /// Whether the edits are already known to join or rename no node.
    pub keeps_identities: bool,
}

impl<T> Revision<T> {
    pub fn new(next: Snapshot, edits: Vec<Edit>, reply: T) -> Self {
        Self { next, edits, reply, keeps_identities: false }
    }
}

/// The reply to a change, with the snapshot from before the change if anything changed. The caller uses that snapshot
/// to find the nodes whose bookings need a review.
#[must_use]
pub struct Changed<T> {
    pub reply: T,
    pub before: Option<Arc<Snapshot>>,
    /// In a dry run, the snapshot that the change would give.
    pub trial: Option<Arc<Snapshot>>,
}

impl<T> Changed<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Changed<U> {
        Changed { reply: convert(self.reply), before: self.before, trial: self.trial }
    }
}

/// A request that other processes hold back their edits to the sources until a given time. A process stores one when
/// others keep committing before it can. Unlike holding the write lock, this delays no booking.
#[derive(Serialize, Deserialize)]
struct Precedence {
    holder: u64,
    until: Timestamp,
}

/// The setting that holds the [`Precedence`].
const PRECEDENCE: &str = "log:precedence";
/// How many times a change may lose the race to commit before it asks other processes to hold back their edits.
const TRIES_WITHOUT_PRECEDENCE: usize = 2;

/// A reply that can carry warnings.
pub trait ChangeReply {
    fn warn(&mut self, warnings: Vec<Error>);

    /// Takes note of the nodes that were joined or renamed.
    fn note_identities(&mut self, Identities { joined, renamed, .. }: &Identities) {
        let joins = joined.iter().map(|key| format!("{} has no site, and was joined to {key}", key.name));
        let renames = renamed.iter().map(|(old, new)| format!("{old} is now {new}"));
        self.warn(joins.chain(renames).take(10).map(|message| Error::new(Code::Conflict, message)).collect());
    }

    /// What the change would lead to, if this is the reply to a dry run.
    fn consequences(&mut self) -> Option<&mut Consequences> {
        None
    }

    /// Returns further events to announce in the transaction that commits the change.
    fn notices(&self) -> &[Notice] {
        &[]
    }
}

impl ChangeReply for Vec<Notice> {
    fn warn(&mut self, _: Vec<Error>) {}

    fn notices(&self) -> &[Notice] {
        self
    }
}

impl ChangeReply for Drained {
    fn consequences(&mut self) -> Option<&mut Consequences> {
        self.consequences.as_mut()
    }

    fn warn(&mut self, warnings: Vec<Error>) {
        self.warnings.extend(warnings);
    }
}

impl ChangeReply for Loaded {
    fn consequences(&mut self) -> Option<&mut Consequences> {
        self.consequences.as_mut()
    }
    fn note_identities(&mut self, Identities { joined, renamed, .. }: &Identities) {
        self.joined = joined.iter().map(ToString::to_string).collect();
        self.renamed = renamed.iter().map(|(old, new)| (old.to_string(), new.to_string())).collect();
    }
    fn warn(&mut self, warnings: Vec<Error>) {
        self.warnings.extend(warnings);
    }
}

impl ChangeReply for UpdateReply {
    fn warn(&mut self, warnings: Vec<Error>) {
        self.warnings.extend(warnings);
    }
}

/// A reply with no room for warnings drops them. The owners of affected bookings still see the problem in those
/// bookings.
impl ChangeReply for () {
    fn warn(&mut self, _: Vec<Error>) {}
}

impl ChangeReply for bool {
    fn warn(&mut self, _: Vec<Error>) {}
}

impl ChangeReply for View {
    fn warn(&mut self, _: Vec<Error>) {}
}

impl SourceService {
    /// Makes the change that `propose` works out from the latest snapshot. If another process edits the sources
    /// meanwhile, the change is worked out again.
    pub fn change<T: ChangeReply>(
        &self,
        caller: &Caller,
        propose: impl Fn(&Snapshot) -> Result<Revision<T>>,
    ) -> Result<Changed<T>> {
        let _editing = self.editing.lock();
        let own_number = fastrand::u64(..);
        let mut tries = 0;
        loop {
            let started = std::time::Instant::now();
            let base = self.snapshot()?;
            let proposing = std::time::Instant::now();
            let mut revision = propose(&base)?;
            let work = proposing.elapsed();
            if revision.edits.is_empty() {
                let trial = revision.reply.consequences().is_some().then(|| Arc::new(revision.next));
                return Ok(Changed { reply: revision.reply, before: None, trial });
            }
            revision.next.defined.refuse_new_faults(&base.defined)?;
            self.admit(caller, &base, &mut revision)?;
            self.follow_identities(&base, &mut revision)?;
            let after = revision.next.store.clone();
            let disagreements = NewDisagreements::between(&base.store, &after);
            revision.reply.warn(disagreements.warnings());
            if let LogHead::Counted(edits) = &self.head {
                revision.next.position = Position(base.position.0 + 1);
                edits.store(revision.next.position.0, std::sync::atomic::Ordering::SeqCst);
                hold_versions(&base, &mut revision.next, &revision.edits);
                self.publish(revision.next);
                return Ok(Changed { reply: revision.reply, before: Some(base), trial: None });
            }
            self.options.report(Progress::Saving);
            let notice = self.notice_of(caller, &revision.edits, &base.store, &revision.next.store);
            let transaction = self.write_in_turn(own_number)?;
            let tables = transaction.tables();
            if tables.last_edit()? == base.position {
                let Revision { mut next, edits, reply, .. } = revision;
                next.position = tables.append(&edits, |source| next.store.restatement(source))?;
                store_versions(tables, &base, &mut next, &edits)?;
                if next.owners != base.owners {
                    store_owners(tables, &next.owners)?;
                }
                [&notice].into_iter().chain(reply.notices()).try_for_each(|it| tables.announce(it))?;
                disagreements.notices(self.clock.now()).try_for_each(|it| tables.announce(&it))?;
                tables.unset(PRECEDENCE)?;
                // While this lock is held, readers that see the commit wait for `next` to be published, and so do not
                // derive the same snapshot again from the log.
                let _following = self.following.lock();
                transaction.commit()?;
                self.publish(next);
                self.image_lag.lock().work += work;
                return Ok(Changed { reply, before: Some(base), trial: None });
            }
            tries += 1;
            if tries >= TRIES_WITHOUT_PRECEDENCE {
                let until = self.clock.real() + (2 * started.elapsed() + Duration::from_secs(1));
                tables.set(PRECEDENCE, &Precedence { holder: own_number, until })?;
                transaction.commit()?;
            }
        }
    }

    /// Fails if the caller could not make the revision, so that a dry run is refused as the change would be.
    pub(super) fn check_admission<T>(&self, caller: &Caller, base: &Snapshot, revision: &Revision<T>) -> Result<()> {
        self.admit(caller, base, &mut Revision::new(revision.next.clone(), revision.edits.clone(), ()))
    }

    /// Fails unless the caller may make the revision, and records in it who then owns each source.
    fn admit<T: ChangeReply>(&self, caller: &Caller, base: &Snapshot, revision: &mut Revision<T>) -> Result<()> {
        let Revision { next, edits, reply, keeps_identities } = revision;
        self.check_ownership(caller, &base.store, edits.iter().map(|edit| &*edit.source))?;
        next.owners = self.owners_after(caller, &base.owners, edits).into();
        // A provider may always withdraw a whole source, whatever others have built on it.
        let is_withdrawal = edits.iter().all(|edit| edit.action == Action::Remove);
        if caller.role() == Role::Provider && !is_withdrawal {
            return check_change(caller.name(), edits, base, next, &self.matcher.catalog);
        }
        reply.warn(next.withhold_foreign_changes(base)?);
        *keeps_identities &= !next.has_withheld;
        Ok(())
    }

    /// Adds to a revision what it means for the identities of nodes, and for the drains that refer to those. These
    /// edits are the broker's own, so they come after the caller's have been admitted.
    fn follow_identities<T: ChangeReply>(&self, base: &Snapshot, revision: &mut Revision<T>) -> Result<()> {
        // An edit to the identities themselves is taken as it is.
        if revision.edits.iter().any(|edit| edit.source == IDENTITIES_SOURCE) {
            return Ok(());
        }
        let mut identities = if revision.keeps_identities {
            Identities::of(&revision.next)
        } else {
            Identities::after(base, &revision.next, &revision.edits)?
        };
        identities.apply(Drains::after_change(&identities.snapshot.store, &self.matcher.catalog)?)?;
        revision.reply.note_identities(&identities);
        revision.edits.extend(identities.edits);
        revision.next = identities.snapshot;
        Ok(())
    }

    /// Reports the nodes of a format 2 database that may be one machine, and returns a warning for each.
    pub fn report_namesakes(&self, caller: &Caller) -> Result<Changed<Loaded>> {
        self.change(caller, |base| {
            let Identities { snapshot, edits, .. } = Identities::reported(base)?;
            Ok(Revision::new(snapshot, edits, Loaded::default()))
        })
    }

    /// Waits until no other process is asking for edits to be held back, and returns a transaction with the write lock.
    fn write_in_turn(&self, own_number: u64) -> Result<Transaction<'_>> {
        loop {
            let transaction = self.database.write()?;
            let precedence = transaction.tables().setting::<Precedence>(PRECEDENCE)?;
            if precedence.is_none_or(|it| it.holder == own_number || it.until <= self.clock.real()) {
                return Ok(transaction);
            }
            drop(transaction);
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

/// The most nodes that one event lists.
const MAX_NODES: usize = 1_000;

impl SourceService {
    /// The event for a change to the sources. It lists the nodes that changed, unless there are too many.
    pub fn notice_of(&self, caller: &Caller, edits: &[Edit], before: &Store, after: &Store) -> Notice {
        let node = |(key, [was, is]): (NodeKey, [Option<TermId>; 2])| NodeNotice {
            node: key.name.to_string(),
            site: key.site.as_deref().map(str::to_owned),
            change: is.map_or("removed", |_| if was.is_some() { "changed" } else { "added" }).to_owned(),
            state: is.and_then(|id| state_of(after, id)).map(str::to_owned),
        };
        Notice {
            by: Some(caller.name().to_owned()),
            sources: BTreeSet::from_iter(edits.iter().map(|edit| edit.source.clone())).into_iter().collect(),
            nodes: changed_nodes(before, after)
                .filter(|all| all.len() <= MAX_NODES)
                .map(|all| all.into_iter().map(node).collect()),
            ..Notice::new(Topic::Nodes, self.clock.now().timestamp())
        }
    }
}
