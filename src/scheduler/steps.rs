//! Turns a workflow or an activity goal into tasks, one for each step.

use super::bookable::BookableNodes;
use super::task::{MAX_TASKS, Task};
use crate::api::{Caller, Step};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Seconds, TermId};
use crate::base::vocab::gm;
use crate::matching::ResolvedGoal;
use crate::planning::booking::ResourceRequest;
use crate::synthesis::{Tool, node_goal};

/// How many matches of an activity goal are tried in the search for one whose steps can all be run.
const MAX_ACTIVITIES: usize = 50;

pub struct Steps<'a> {
    pub caller: &'a Caller,
    pub bookable: &'a BookableNodes,
    /// The resource request that applies to every step. Its goal may be empty.
    pub resources: ResourceRequest,
    /// The duration of any step whose tool states none.
    pub length: Option<Seconds>,
}

impl Steps<'_> {
    /// Makes a task for each step. If no node can run a step's tool, the step uses the first of its alternative tools
    /// (`choices`) that some node can run.
    pub fn of_workflow<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Result<Vec<Task>> {
        let steps = Vec::from_iter(steps);
        let snapshot = &self.bookable.snapshot;
        if !(1..=MAX_TASKS).contains(&steps.len()) {
            return Err(Error::new(Code::BadValue, format!("a workflow has from 1 to {MAX_TASKS} steps")));
        }
        let tools = &snapshot.synthesis.registry.tools;
        let named = |name: &str| tools.iter().find(|tool| tool.name == name);
        let task = |(at, step): (usize, &&Step)| {
            if step.after.iter().any(|earlier| *earlier >= at) {
                return Err(Error::new(
                    Code::BadValue,
                    format!("the step `{}` waits for one that is not before it", step.name),
                ));
            }
            let own =
                tools.iter().find(|tool| snapshot.store.terms.text(tool.id) == step.iri).or_else(|| named(&step.name));
            let unknown = || Error::new(Code::UnknownName, format!("`{}` is not a known activity", step.name));
            // A bare list of names states no dependencies, so each step waits for the one before it.
            let after = if step.layer == 0 && step.after.is_empty() {
                Vec::from_iter(at.checked_sub(1))
            } else {
                step.after.clone()
            };
            let own = self.task(own.ok_or_else(unknown)?, after.clone());
            let choices = step.choices.iter().filter_map(|name| self.task(named(name)?, after.clone()).ok());
            own.iter()
                .cloned()
                .chain(choices)
                .find(|task| task.candidates.is_ever_possible(self.bookable))
                .map_or(own, Ok)
        };
        steps.iter().enumerate().map(task).collect()
    }

    /// Makes the tasks of the matching activity that has the fewest steps, among those that can be run.
    pub fn of_activity(mut self, resolved: &ResolvedGoal) -> Result<Vec<Task>> {
        let store = &self.bookable.snapshot.store;
        let mut found = resolved.exact_nodes();
        self.resources.goal = String::new();
        self.resources.rank = None;
        found.sort_by_key(|activity| store.facts.objects(*activity, gm::STEP).len());
        let mut outcomes = found.into_iter().take(MAX_ACTIVITIES).map(|activity| self.of_compound(activity)).peekable();
        let none = || Error::new(Code::NoMatch, format!("no activity meets `{}`", resolved.goal));
        let first = outcomes.peek().ok_or_else(none)?.clone();
        outcomes
            .flatten()
            .find(|tasks| tasks.iter().all(|it| it.candidates.is_ever_possible(self.bookable)))
            .map_or(first, Ok)
    }

    /// Makes a task for each step of an activity, in topological order. An activity with no steps is its own only step.
    fn of_compound(&self, activity: TermId) -> Result<Vec<Task>> {
        let store = &self.bookable.snapshot.store;
        let registry = &self.bookable.snapshot.synthesis.registry;
        let end = |wire, property| store.facts.objects(wire, property).next();
        let wires =
            store.facts.objects(activity, gm::WIRE).filter_map(|it| end(it, gm::FROM_STEP).zip(end(it, gm::TO_STEP)));
        let wires = Vec::from_iter(wires);
        let mut waiting = Vec::from_iter(store.facts.objects(activity, gm::STEP));
        if waiting.is_empty() {
            waiting.push(activity);
        }
        let mut order = Vec::new();
        let mut tasks = Vec::new();
        let before = |step: TermId| wires.iter().filter(move |(_, to)| *to == step).map(|(from, _)| *from);
        while let Some(at) = waiting.iter().position(|step| before(*step).all(|it| order.contains(&it))) {
            let step = waiting.remove(at);
            let unfit = || Error::new(Code::NoMatch, format!("<{}> cannot be a step", store.terms.text(step)));
            let after = before(step).filter_map(|earlier| order.iter().position(|it| *it == earlier)).collect();
            tasks.push(self.task(&registry.tools[registry.position(step).ok_or_else(unfit)?], after)?);
            order.push(step);
        }
        waiting.is_empty().then_some(tasks).ok_or_else(|| Error::new(Code::BadValue, "the steps wait for each other"))
    }

    fn task(&self, tool: &Tool, after: Vec<usize>) -> Result<Task> {
        let length = stated_length(tool)?.or(self.length).ok_or_else(|| {
            let error = Error::new(Code::BadRequest, format!("the step `{}` states no duration", tool.name));
            error.with_command_help("give one for such steps with `--for`")
        })?;
        let goal = format!("{}\n{}", node_goal(&self.bookable.snapshot.store, tool.id), self.resources.goal);
        let candidates = self.bookable.candidates(self.caller, &ResourceRequest { goal, ..self.resources.clone() });
        let candidates = candidates.map_err(|error| error.about(format!("the step `{}`", tool.name)))?;
        Ok(Task { candidates, length, step: Some(tool.name.clone()), after })
    }
}

/// Returns the duration that a tool states, rounded up to whole seconds.
pub fn stated_length(tool: &Tool) -> Result<Option<Seconds>> {
    tool.duration.map(|seconds| Seconds::parse(&format!("{}s", seconds.ceil().max(1.0)))).transpose()
}
