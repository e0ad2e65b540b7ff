//! Handles a worker's call, in which it reports on its tasks and is told all the work that it should have.

use super::dispatch::allocations_of;
use super::record::RunRecord;
use super::records::{Assignment, InstallTask, LogTail, RENEWAL, Worker, assignment_id};
use super::script::NO_FOLDER;
use super::service::{AdvanceOptions, RunService};
use super::step_script::failed_check;
use crate::api::agents::{AgentScope, Task, TaskState, TaskUpdate, Work, WorkRequest};
use crate::api::{Caller, Role};
use crate::base::diagnostic::Result;
use crate::bookings::allocation_reply;
use crate::knowledge::catalog::{FormerKeys, iri_of_key};
use crate::knowledge::store::Store;
use crate::planning::booking::Stage;
use crate::planning::clusters::Clusters;
use crate::sources::agent_name;
use crate::storage::{Record, Tables};

/// The bytes that are kept of a log.
const MAX_TAIL: usize = 64 << 10;

fn tail(text: &str) -> String {
    text[text.ceil_char_boundary(text.len().saturating_sub(MAX_TAIL))..].to_owned()
}

impl RunService {
    /// Takes in a worker's news of its attempts and installs, and returns all those that it should have under way.
    pub fn work(&self, caller: &Caller, request: &WorkRequest) -> Result<Work> {
        let worker = self.register_worker(caller, request)?;
        let name = &worker.name;
        request.tasks.iter().try_for_each(|news| self.take_task_news(caller, name, news))?;
        let prefix = format!("{name}\t");
        if !request.installs.is_empty() {
            self.take_install_news(caller, name, &request.installs)?;
        }
        if let Err(error) = self.keep_up_tools(caller, &worker) {
            tracing::warn!("the tools of `{name}` are not kept up: {error}");
        }
        let clusters = match request.scope {
            AgentScope::Source(_) => Some(self.bookings.ledger()?.calendar().clusters().clone()),
            AgentScope::Node(_) => None,
        };
        self.database.read(|tables| {
            let tasks = tables
                .records(&prefix)?
                .into_iter()
                .filter_map(|assignment| task(tables, assignment, clusters.as_ref()).transpose());
            let install_tasks = tables.records::<InstallTask>(&prefix)?.into_iter().filter(Record::is_open);
            Ok(Work {
                tasks: tasks.collect::<Result<_>>()?,
                installs: install_tasks.map(|install_task| install_task.install).collect(),
            })
        })
    }

    /// Whether some agent runs the caller's jobs.
    pub fn has_workers(&self, caller: &Caller) -> Result<bool> {
        let is_mine = |it: &Worker| !it.is_private && it.is_present(self.clock.now()) && it.serves(caller.name());
        Ok(self.database.read(|tables| tables.open_records::<Worker>())?.iter().any(is_mine))
    }

    /// Returns the name of the worker that is a node's own agent. It keeps its name, and so its tasks, when the node is
    /// given a site.
    fn worker_of_node(&self, store: &Store, node: &str) -> Result<String> {
        let key = self.sources.node_once_called(store, node)?;
        let name = format!("node/{}", agent_name(&key));
        let former_keys = FormerKeys::of(store);
        if former_keys.individual(&iri_of_key(&key)).is_none_or(|id| former_keys.of_node(id).is_empty()) {
            return Ok(name);
        }
        let namesakes = self.database.read_one(|tables| tables.records::<Worker>(&format!("node/{}", key.name)))?;
        let is_this_nodes = |worker: &Worker| self.sources.nodes_within(store, &worker.scope).first() == Some(&key);
        Ok(namesakes
            .into_iter()
            .filter(is_this_nodes)
            .max_by_key(|worker| worker.seen)
            .map_or(name, |worker| worker.name))
    }

    /// Stores the worker's record if that has changed or is due for renewal, and returns it.
    fn register_worker(
        &self,
        caller: &Caller,
        WorkRequest { scope, private, users, has_same_logins, recipes, .. }: &WorkRequest,
    ) -> Result<Worker> {
        let store = &self.sources.snapshot()?.store;
        self.sources.check_scope(caller, store, scope)?;
        let name = match (private, scope) {
            (Some(name), _) => caller.require(Role::Admin, "be a private worker").map(|()| name.clone())?,
            (_, AgentScope::Node(node)) => self.worker_of_node(store, node)?,
            (_, AgentScope::Source(source)) => format!("source/{source}"),
        };
        let scope = scope.clone();
        let users = users.clone();
        let recipes = recipes.clone();
        let worker = Worker {
            name: name.clone(),
            scope,
            is_private: private.is_some(),
            users,
            has_same_logins: *has_same_logins,
            recipes,
            seen: self.clock.now(),
        };
        let known = self.database.read_one(|tables| tables.record::<Worker>(&name))?;
        if known.is_none_or(|it| worker.seen - it.seen >= RENEWAL || worker != Worker { seen: worker.seen, ..it }) {
            let transaction = self.database.write()?;
            transaction.tables().put(&worker)?;
            transaction.commit()?;
        }
        Ok(worker)
    }

    /// Applies a worker's news of one attempt, and advances its run. News of an attempt that has ended, or that is
    /// another worker's, changes nothing.
    fn take_task_news(&self, caller: &Caller, worker: &str, TaskUpdate { id, state, log }: &TaskUpdate) -> Result<()> {
        let run = self.change(caller, |draft| {
            let Some(Assignment { run, stage, .. }) = draft.record(&assignment_id(worker, id))? else {
                return Ok(None);
            };
            if let Some(text) = log {
                draft.draft.put(&LogTail { attempt: id.clone(), text: tail(text) })?;
            }
            // The script exits with `NO_FOLDER` if it cannot create its log. If there is a log, the status came from
            // the user's command instead.
            let no_folder = TaskState::Failed("its folder is not there, or cannot be written".to_owned());
            let state = if *state == TaskState::Exited(NO_FOLDER) && log.is_none() { &no_folder } else { state };
            let outcome = draft.amend_run(&run, |draft, run| match failed_check(state, log.as_deref()) {
                Some(cause) if run.program.is_none() => draft.fail_step(run, stage, cause),
                _ => draft.take_update(run, stage, state),
            });
            outcome.map(Some)
        })?;
        if let Some(run) = run {
            self.advance(caller, &run.id, AdvanceOptions { replans: true, grace_has_passed: false })?;
        }
        Ok(())
    }
}

/// Turns an assignment into the task that its worker is sent. Returns `None` if its attempt or its booking is gone.
/// `clusters` is given if the worker is a batch system's.
fn task(tables: Tables<'_>, assignment: Assignment, clusters: Option<&Clusters>) -> Result<Option<Task>> {
    let Assignment { attempt: id, run, stage, script, .. } = assignment;
    let Some(run) = tables.record::<RunRecord>(&run)? else { return Ok(None) };
    let Some(attempt) = run.stages[stage].current() else { return Ok(None) };
    let booking = tables.booking_record(&attempt.step_allocation.booking)?.filter(|it| it.stage == Stage::Accepted);
    Ok(booking.and_then(|booking| {
        let (at, leg, allocations) = allocations_of(&booking, &attempt.step_allocation)?;
        let cards =
            allocations.iter().take(1).flat_map(|it| it.cards()).map(|(name, card)| (name.to_string(), card.clone()));
        let cards = cards.collect();
        Some(Task {
            cards,
            id,
            booking: booking.id.clone(),
            user: run.customer.name.clone(),
            state: run.stages[stage].state,
            script,
            log: format!("{}.log", run.attempt_path(stage, run.stages[stage].attempts.len() - 1)),
            job: clusters.map(|clusters| clusters.job(&booking, at, &allocations)),
            waiting: attempt.waiting.clone(),
            is_restartable: !run.outlasts_silence(attempt),
            warning: run.warning,
            allocations: allocations.into_iter().map(|allocation| allocation_reply(leg, allocation, true)).collect(),
            overrun: run.overrun,
        })
    }))
}
