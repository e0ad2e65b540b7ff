//! Keeps the published knowledge level with the log, and adds to both.

use std::sync::Arc;

use super::knowledge::Knowledge;
use super::ownership::{store_owners, stored_owners};
use super::{Broker, foundation, lock, providers};
use crate::api::{Loaded, Notice, Progress, Role, UpdateReply};
use crate::base::diagnostic::{Error, Result};
use crate::knowledge::store::Edit;
use crate::storage::Transaction;

/// Tries at a change outside the database's lock, before it is made under it.
const OPTIMISTIC_TRIES: usize = 3;

/// A change that has been worked out, but not made.
pub struct Proposal<T> {
    pub next: Knowledge,
    /// What leads there. With none, nothing is written.
    pub edits: Vec<Edit>,
    pub reply: T,
}

/// A reply that can carry warnings.
pub trait Warned {
    fn warn(&mut self, warnings: Vec<Error>);

    /// What is announced together with the change.
    fn notices(&self) -> &[Notice] {
        &[]
    }
}

impl Warned for Vec<Notice> {
    fn warn(&mut self, _: Vec<Error>) {}

    fn notices(&self) -> &[Notice] {
        self
    }
}

impl Warned for Loaded {
    fn warn(&mut self, warnings: Vec<Error>) {
        self.warnings.extend(warnings);
    }
}

impl Warned for UpdateReply {
    fn warn(&mut self, warnings: Vec<Error>) {
        self.warnings.extend(warnings);
    }
}

/// Those who are hit still find it in their bookings.
impl Warned for () {
    fn warn(&mut self, _: Vec<Error>) {}
}

impl Warned for bool {
    fn warn(&mut self, _: Vec<Error>) {}
}

impl Broker {
    /// The latest state, with all that any process has committed, and live values that are seconds old at most.
    pub(super) fn knowledge(&self) -> Result<Arc<Knowledge>> {
        self.refresh_live_values()?;
        self.logged_knowledge()
    }

    /// Publishes what follows from a change that is not for the log. The caller holds `editing`.
    pub(super) fn revise_unlogged(&self, revise: impl FnOnce(&Knowledge) -> Result<Knowledge>) -> Result<()> {
        let loaded = self.logged_knowledge()?;
        let _following = lock(&self.shared.following);
        let base = lock(&self.shared.published).clone().unwrap_or(loaded);
        let mut next = revise(&base)?;
        next.withhold_trespasses(&base)?;
        self.publish(next);
        Ok(())
    }

    /// The latest of the log, with the live values as they were.
    pub(super) fn logged_knowledge(&self) -> Result<Arc<Knowledge>> {
        let is_shared = self.database.is_shared();
        let head = if is_shared { self.database.glance(|tables| tables.last_edit())? } else { Default::default() };
        let current = || lock(&self.shared.published).clone();
        if let Some(knowledge) = current().filter(|knowledge| knowledge.position >= head) {
            return Ok(knowledge);
        }
        let _following = lock(&self.shared.following);
        let (earlier, mut next) = match current() {
            Some(knowledge) if knowledge.position >= head => return Ok(knowledge),
            Some(knowledge) => (knowledge.clone(), Knowledge::clone(&knowledge)),
            None => (Arc::default(), foundation::unsettled(&self.options)?),
        };
        if is_shared {
            next.position = self.database.read(|tables| {
                tables.edits_after(earlier.position, |edit| next.apply(&edit))?;
                next.owners = stored_owners(tables)?.into();
                tables.last_edit()
            })?;
        }
        let mut next = next.settled(&earlier)?;
        next.withhold_trespasses(&earlier)?;
        Ok(self.publish(next))
    }

    /// Makes the change that `propose` works out from the latest state, and says which bookings it moved or flagged.
    ///
    /// Parsing and reasoning happen before the database is locked, so they hold up no booking.
    /// If another process changed the sources meanwhile, they happen again.
    pub(super) fn change<T: Warned>(&self, propose: impl Fn(&Knowledge) -> Result<Proposal<T>>) -> Result<T> {
        let (mut reply, base) = self.commit(propose)?;
        // The change stands whatever happens here, and the next booking would finish the review.
        let notices = base.map(|base| self.review_after(&base).unwrap_or_else(|error| vec![error]));
        reply.warn(notices.unwrap_or_default());
        Ok(reply)
    }

    /// Also returns the state before, if anything changed.
    fn commit<T: Warned>(
        &self,
        propose: impl Fn(&Knowledge) -> Result<Proposal<T>>,
    ) -> Result<(T, Option<Arc<Knowledge>>)> {
        let _editing = lock(&self.shared.editing);
        let mut tries = 0;
        loop {
            tries += 1;
            let locked = (tries > OPTIMISTIC_TRIES).then(|| self.database.write()).transpose()?;
            let base = self.logged_knowledge()?;
            let Proposal { mut next, edits, mut reply } = propose(&base)?;
            if edits.is_empty() {
                return Ok((reply, None));
            }
            self.check_ownership(&base.store, edits.iter().map(|edit| &*edit.source))?;
            next.owners = self.owners_after(&base.owners, &edits).into();
            if self.caller.role == Role::Provider {
                providers::check_change(self.caller(), &edits, &base, &next, &self.catalog)?;
            } else {
                reply.warn(next.withhold_trespasses(&base)?);
            }
            if !self.database.is_shared() {
                self.publish(next);
                return Ok((reply, Some(base)));
            }
            self.report(Progress::Saving);
            let notice = self.notice_of(&edits, &base.store, &next.store);
            let transaction: Transaction<'_> = locked.map_or_else(|| self.database.write(), Ok)?;
            if transaction.tables().last_edit()? == base.position {
                next.position = transaction.tables().append(&edits, |source| next.store.restatement(source))?;
                if next.owners != base.owners {
                    store_owners(transaction.tables(), &next.owners)?;
                }
                [&notice].into_iter().chain(reply.notices()).try_for_each(|it| transaction.tables().announce(it))?;
                // Readers that see the commit wait for its result, and do not work it out again.
                let _following = lock(&self.shared.following);
                transaction.commit()?;
                self.publish(next);
                return Ok((reply, Some(base)));
            }
        }
    }

    fn publish(&self, mut knowledge: Knowledge) -> Arc<Knowledge> {
        knowledge.collect_garbage();
        let knowledge = Arc::new(knowledge);
        let _earlier = lock(&self.shared.published).replace(knowledge.clone());
        let _stale = lock(&self.shared.stock).take_if(|stock| !stock.is_close_to(&knowledge));
        knowledge
    }
}
