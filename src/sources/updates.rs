//! SPARQL Update.

use spargebra::{GraphUpdateOperation, Update};

use super::commit::{Changed, Revision};
use super::queries::dataset_of;
use super::service::SourceService;
use crate::api::{Caller, UpdateReply, UpdateRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::new_contradictions;
use crate::knowledge::reason::swrl::swrl_warnings;
use crate::knowledge::store::Prefixes;
use crate::knowledge::store::sparql::{Author, edits_of, parse_update};
use crate::snapshot::Snapshot;

impl SourceService {
    /// Runs an update. Each operation sees the consequences of those before it.
    pub fn update(&self, caller: &Caller, request: &UpdateRequest) -> Result<Changed<UpdateReply>> {
        let mut update =
            parse_update(&request.update, request.base.as_deref(), &Prefixes::of(&self.snapshot()?.store))?;
        let dataset = dataset_of(&request.default_graphs, &request.named_graphs)?;
        for operation in update.operations.iter_mut().filter(|_| dataset.is_some()) {
            if let GraphUpdateOperation::DeleteInsert { using, .. } = operation
                && std::mem::replace(using, dataset.clone()).is_some()
            {
                return Err(Error::new(Code::BadRequest, "the dataset is given both in the update and in the request"));
            }
        }
        self.change(caller, |base| self.updated(caller, base, &update))
    }

    /// Works out the revision that an update makes to `base`, without committing it.
    pub fn updated(&self, caller: &Caller, base: &Snapshot, update: &Update) -> Result<Revision<UpdateReply>> {
        let limits = self.matcher.limits(caller);
        let may_write = self.may_write(caller, &base.store)?;
        let author = Author { may_write: &may_write, home: &self.home_source(caller) };
        let mut materialised = base.clone();
        let mut next = base.clone();
        let mut edits = Vec::new();
        for operation in &update.operations {
            // Only an operation with a `WHERE` pattern can read derived facts. So the consequences of earlier
            // operations are derived just before such an operation, and not after each one.
            if matches!(operation, GraphUpdateOperation::DeleteInsert { .. }) && !edits.is_empty() {
                next = next.materialised(&materialised)?;
                materialised = next.clone();
            }
            for edit in edits_of(
                self.matcher.dataset(&next.store, false),
                operation,
                update.base_iri.as_ref(),
                &limits,
                author,
            )? {
                next.apply(&edit)?;
                edits.push(edit);
            }
        }
        let next = next.materialised(&materialised)?;
        let change = base.store.sources.diff(&next.store.sources);
        let mut warnings = new_contradictions(&base.store, &next.store, &next.program);
        for source in std::collections::BTreeSet::from_iter(edits.iter().map(|edit| &edit.source)) {
            let known = swrl_warnings(&base.store, source);
            let is_new = |warning: &Error| known.iter().all(|it| it.message() != warning.message());
            warnings.extend(swrl_warnings(&next.store, source).into_iter().filter(is_new));
        }
        let reply = UpdateReply { added: change.added.len(), removed: change.removed.len(), warnings };
        Ok(Revision::new(next, edits, reply))
    }
}
