//! Handing the steps whose bookings have started to workers.

use std::collections::BTreeMap;

use super::record::{Attempt, RunRecord, StepAllocation};
use super::records::Assignment;
use super::records::install_task_id;
use super::script::Surroundings;
use super::service::RunDraft;
use super::tools::{Pending, RequiredTools};
use super::workers::{EligibleNodes, Workers};
use crate::api::StepState;
use crate::base::diagnostic::Result;
use crate::base::values::{Interval, NodeKey, Seconds};
use crate::planning::NodeAllocation;
use crate::planning::booking::{BookingRecord, Change, Entry, Leg};
use crate::scheduler::BookableNodes;
use crate::scheduler::tools::folder_of;

/// Finds a step's allocation in its booking. Returns the position of the leg, the leg, and the allocations of the
/// step's nodes in it, or `None` if the booking no longer has them all.
pub fn allocations_of<'a>(
    booking: &'a BookingRecord,
    step_allocation: &StepAllocation,
) -> Option<(usize, &'a Leg, Vec<&'a NodeAllocation>)> {
    booking.legs.iter().enumerate().filter(|(_, leg)| leg.interval.start == step_allocation.start).find_map(
        |(at, leg)| {
            let allocations = step_allocation
                .nodes
                .iter()
                .map(|node| leg.allocations.iter().find(|it| it.node == *node || it.former_keys.contains(node)));
            Some((at, leg, allocations.collect::<Option<_>>()?))
        },
    )
}

impl RunDraft<'_> {
    /// Begins an attempt at each step that is ready and whose booking has started.
    pub fn dispatch(&mut self, run: &mut RunRecord) -> Result<()> {
        let bookable = self.bookable_nodes()?;
        let moment = Interval::starting(self.now, Seconds(1));
        let mut workers = None;
        for at in 0..run.stages.len() {
            let booking = self.standing(run.booking.as_deref().or(run.stages[at].booking.as_deref()));
            let is_due = |it: &std::sync::Arc<BookingRecord>| it.span().overlaps(moment) && self.now >= run.not_before;
            let Some(booking) = booking.filter(|it| run.is_ready(at) && is_due(it)) else { continue };
            let workers = match &workers {
                Some(workers) => workers,
                None => workers.insert(Workers::for_run(self, &bookable, run)?),
            };
            // If no node is eligible, the next call of `allocate` reports why.
            let Ok(eligible) = workers.eligible_nodes(self, &bookable, run, &run.stages[at].step) else { continue };
            let step_allocation = booking.legs.iter().filter(|leg| leg.interval.overlaps(moment)).find_map(|leg| {
                let nodes = free_nodes(&bookable, run, at, leg, &eligible)?;
                Some(StepAllocation { booking: booking.id.clone(), start: leg.interval.start, nodes })
            });
            if let Some(step_allocation) =
                step_allocation.filter(|_| booking.problem.is_none() || run.booking.is_some())
            {
                self.begin_attempt(&bookable, workers, run, at, &eligible, step_allocation)?;
            }
        }
        Ok(())
    }

    /// Adds an attempt at a step. If its nodes lack tools, their installation is requested. Otherwise its script is
    /// assigned to the worker of its first node, and its booking is claimed.
    fn begin_attempt(
        &mut self,
        bookable: &BookableNodes,
        workers: &Workers,
        run: &mut RunRecord,
        at: usize,
        eligible: &EligibleNodes,
        step_allocation: StepAllocation,
    ) -> Result<()> {
        let store = &bookable.snapshot.store;
        let worker = workers.runners[&step_allocation.nodes[0]].name.clone();
        let nodes = step_allocation.nodes.clone();
        let attempt = Attempt {
            worker: worker.clone(),
            step_allocation: step_allocation.clone(),
            dispatched: self.now,
            began: None,
            ended: None,
            failure: None,
            status: None,
            counts: false,
            suspensions: 0,
            waiting: None,
            install_tasks: Vec::new(),
        };
        run.stages[at].attempts.push(attempt);
        run.stages[at].state = StepState::Queued;
        if let Some(cause) = self.unmet_assumption(bookable, run, &run.stages[at].step, &nodes)? {
            return self.fail_attempt(run, at, cause);
        }
        let pending = Pending::of(self)?;
        let mut tools = Vec::new();
        for (key, id) in nodes.iter().filter_map(|key| Some((key, bookable.node(key)?))) {
            let required = self.tools_of_step(bookable, run, &eligible.tools, id);
            let installer = workers.installers.get(key).map(|it| &**it);
            let install = match required.lacking(key, installer, &pending) {
                Ok(install) => install,
                Err(error) => return self.fail_attempt(run, at, error.message().to_owned()),
            };
            if let Some((installer, name)) = installer.zip(install.recipes.last().map(|recipe| recipe.name.clone())) {
                self.send_install_task(installer, key, &name, install, &run.customer.name)?;
                let stage = &mut run.stages[at];
                stage.state = StepState::Deploying;
                if let Some(attempt) = stage.attempts.last_mut() {
                    attempt.install_tasks.push(install_task_id(&installer.name, &name));
                }
            }
            tools.push(required);
        }
        if run.stages[at].state == StepState::Deploying {
            return Ok(());
        }

        let mut booking = self.find(&step_allocation.booking)?;
        let allocations =
            allocations_of(&booking, &step_allocation).map(|(.., allocations)| allocations).unwrap_or_default();
        let deployments = tools.first().into_iter().flat_map(RequiredTools::deployments);
        let path = deployments.filter_map(|deployment| folder_of(store, deployment)).map(str::to_owned).collect();
        run.pins.extend(tools.iter().flat_map(RequiredTools::pins));
        let script =
            run.script(at, &Surroundings { variables: variables(run, &step_allocation, &allocations), path })?;
        let attempt = run.attempt_id(at, run.stages[at].attempts.len() - 1);
        self.draft.put(&Assignment { worker, attempt, run: run.id.clone(), stage: at, script })?;
        if !booking.is_claimed {
            booking.is_claimed = true;
            booking.history.push(Entry {
                at: self.now,
                change: Change::Claimed,
                by: Some(format!("run {}", run.id)),
                note: None,
            });
            self.draft.save(&booking);
        }
        Ok(())
    }
}

/// The nodes of a leg on which the step can start now. If the booking was made for the step, all its nodes have to be
/// usable. If the user gave the booking, each node runs one of the run's steps at a time.
fn free_nodes(
    bookable: &BookableNodes,
    run: &RunRecord,
    at: usize,
    leg: &Leg,
    eligible: &EligibleNodes,
) -> Option<Vec<NodeKey>> {
    let stage = &run.stages[at];
    let is_sound = |allocation: &&NodeAllocation| {
        eligible.has(&allocation.node)
            && bookable.node(&allocation.node).is_some_and(|id| bookable.need_again(id, allocation).is_ok())
    };
    let mut nodes: Vec<_> = leg.allocations.iter().filter(is_sound).map(|allocation| allocation.node.clone()).collect();
    if run.booking.is_none() {
        return (nodes.len() == leg.allocations.len()).then_some(nodes);
    }
    let taken =
        Vec::from_iter(run.stages.iter().filter_map(|it| it.current()).flat_map(|it| &it.step_allocation.nodes));
    nodes.retain(|node| !taken.contains(&node));
    nodes.sort_by_key(|node| {
        (stage.failures().any(|it| it.step_allocation.nodes.contains(node)), !eligible.equipped.1.contains(node))
    });
    let is_meant = leg.step.as_ref().is_none_or(|name| *name == stage.step.name);
    Some(nodes.get(..run.resources.nodes.unwrap_or(1)).filter(|_| is_meant)?.to_vec())
}

/// The environment variables that tell a step of its run, its booking and what it has on its first node.
fn variables(
    run: &RunRecord,
    step_allocation: &StepAllocation,
    allocations: &[&NodeAllocation],
) -> BTreeMap<&'static str, String> {
    let nodes: Vec<_> = step_allocation.nodes.iter().map(|node| &*node.name).collect();
    let own = allocations.iter().take(1).flat_map(|allocation| {
        [("GRIDMATCH_CPUS", allocation.amounts.cpus.to_string()), ("GRIDMATCH_GPUS", allocation.gpus.join(","))]
    });
    let general = [
        ("GRIDMATCH_RUN", run.id.clone()),
        ("GRIDMATCH_BOOKING", step_allocation.booking.clone()),
        ("GRIDMATCH_NODES", nodes.join(",")),
    ];
    own.chain(general).collect()
}
