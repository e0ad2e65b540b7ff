//! Keeps a node's tools in step with its bookings: has its agent install what they lack, and remove what has expired or
//! been replaced once nothing needs it.

use super::records::{InstallTask, Worker, install_task_id};
use super::service::{RunDraft, RunService};
use super::tools::Pending;
use crate::api::Caller;
use crate::api::agents::{AgentScope, Install};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, NodeKey, Seconds, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::key_of;
use crate::knowledge::store::Store;
use crate::planning::booking::BookingRecord;
use crate::scheduler::BookableNodes;
use crate::scheduler::tools::{Pins, Versions, activity_of, digest_of, name_of};
use crate::storage::Record;

/// How long after a failure the same install or removal is tried again.
const RETRY: Seconds = Seconds(5 * 60);

/// The name of a booking's fault for a tool that cannot be installed on the node.
fn install_fault(node: &NodeKey) -> String {
    format!("install {node}")
}

/// The name of a booking's fault for a tool that an admin has removed from the node. Nothing is installed for the
/// booking there while it has that.
pub fn removal_fault(node: &NodeKey) -> String {
    format!("removal {node}")
}

pub fn expiry_of(store: &Store, deployment: TermId) -> Option<jiff::Timestamp> {
    store.text_of(deployment, gm::EXPIRES)?.parse().ok()
}

impl RunService {
    /// Does what the tools on a worker's node need, if the worker is a node's own.
    pub fn keep_up_tools(&self, caller: &Caller, worker: &Worker) -> Result<()> {
        if !matches!(worker.scope, AgentScope::Node(_)) {
            return Ok(());
        }
        let store = &self.sources.snapshot()?.store;
        let Some(key) = self.sources.nodes_within(store, &worker.scope).pop() else { return Ok(()) };
        // Most nodes have no recipes, and their agents call every few seconds.
        if worker.recipes.is_empty() && !store.facts.any([None, Some(gm::RECIPE_DIGEST), None]) {
            return Ok(());
        }
        self.change(caller, |draft| {
            let bookable = draft.bookable_nodes()?;
            let Some(node) = bookable.node(&key) else { return Ok(()) };
            if !worker.is_private {
                for booking in draft.leasing(&key).iter().filter(|booking| booking.expiry().is_none()) {
                    draft.equip(&bookable, worker, node, booking)?;
                }
            }
            draft.clear_out(&bookable, worker, node)
        })
    }
}

impl RunDraft<'_> {
    /// Has the tools that a booking lacks on the node installed, and flags it while that fails.
    fn equip(
        &mut self,
        bookable: &BookableNodes,
        worker: &Worker,
        node: TermId,
        booking: &BookingRecord,
    ) -> Result<()> {
        let key = &key_of(&bookable.snapshot.store, node);
        let tools = self.tools_of_booking(bookable, booking, node);
        let fault = match tools.lacking(key, Some(worker), &Pending::of(self)?) {
            Ok(install) if install.recipes.is_empty() => {
                if tools.deployments().next().is_some() {
                    self.draft.set_fault(&booking.id, &removal_fault(key), None)?;
                }
                None
            }
            _ if booking.usage.faults.contains_key(&removal_fault(key)) => None,
            Ok(install) => {
                let name = install.recipes.last().map(|recipe| recipe.name.clone()).unwrap_or_default();
                let known = self.record::<InstallTask>(&install_task_id(&worker.name, &name))?;
                // One task of a name is under way at a time, so that two bookings do not keep replacing each other's.
                if known.as_ref().is_some_and(Record::is_open) {
                    return Ok(());
                }
                match recent_failure(known, &install, self.now) {
                    Some(cause) => Some(format!("`{name}` could not be installed on {key}: {cause}")),
                    None => return self.send_install_task(worker, key, &name, install, &booking.customer.name),
                }
            }
            Err(error) => Some(error.message().to_owned()),
        };
        self.draft.set_fault(&booking.id, &install_fault(key), fault)
    }

    /// Has the deployments removed that have expired or been replaced, and that nothing needs.
    fn clear_out(&mut self, bookable: &BookableNodes, worker: &Worker, node: TermId) -> Result<()> {
        let store = &bookable.snapshot.store;
        let key = &key_of(store, node);
        let versions = Versions::new(store, Pins::new());
        for deployment in store.facts.objects(node, gm::HAS_DEPLOYMENT) {
            let Some((digest, activity)) = digest_of(store, deployment).zip(activity_of(store, deployment)) else {
                continue;
            };
            let has_expired = expiry_of(store, deployment).is_some_and(|at| at <= self.now.timestamp());
            let is_replaced = versions.is_outdated(deployment) && versions.current_on(node, activity).is_some();
            if !(has_expired || is_replaced) {
                continue;
            }
            let name = name_of(store, activity);
            let removal = Some(store.terms.text(activity).to_owned());
            let install = Install { removal, digest: Some(digest.to_owned()), ..Install::default() };
            let known = self.record::<InstallTask>(&format!("{}\t{digest}", install_task_id(&worker.name, name)))?;
            if recent_failure(known, &install, self.now).is_none()
                && self.dependents(bookable, node, deployment)?.is_empty()
            {
                self.send_install_task(worker, key, name, install, "")?;
            }
        }
        Ok(())
    }
}

/// Why a task that does the same as `install` has failed, if it did so lately.
fn recent_failure(task: Option<InstallTask>, install: &Install, now: Instant) -> Option<String> {
    let (at, cause) = task.filter(|task| task.install.does_the_same_as(install))?.failure?;
    (now < at + RETRY).then_some(cause)
}
