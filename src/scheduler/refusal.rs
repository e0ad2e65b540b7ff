//! Why there is no plan. "No such hardware", "down", "busy" and "over quota" are different answers.

use std::collections::BTreeMap;

use serde_json::json;

use super::bookable::BookableNodes;
use super::candidates::Candidates;
use super::job::{Job, JobLimits};
use super::placement::{Choice, PlacementContext};
use super::planner::{Plan, Planner, place, price};
use super::task::Task;
use super::tools::ToolGoal;
use crate::api::recipe::Recipe;
use crate::api::{Degree, Spread, Suggestion};
use crate::base::diagnostic::{Code, Error, counted};
use crate::base::values::{Instant, Interval, NodeKey};
use crate::knowledge::catalog::{Condition, Goal};
use crate::matching::{Obstacle, diagnosis, impossibility, spread};
use crate::planning::booking::ResourceRequest;
use crate::planning::{Access, Calendar, HORIZON, Outages, Window};

impl Planner<'_> {
    /// Returns the error that explains why the job has no plan within the limits.
    pub fn refusal(&self, job: &Job, limits: JobLimits) -> Error {
        let Window { earliest, .. } = limits.starts;
        let error = self.cause(job, limits).with_times([earliest].into_iter().chain(job.before));
        let Some((Spread { goal, total }, start, nodes)) = self.over_several(job, limits) else { return error };
        error
            .with_notes([format!("several nodes have them from {start}{nodes}")])
            .with_times([start])
            .with_command_help(format!("ask for '{goal}' with --total '{total}'"))
            .with_alternative("Book them over several nodes", json!({ "goal": goal, "total": total, "gpus": null }))
    }

    /// If no single node has the job's GPUs free but several do together, returns the request for those, its start, and
    /// its nodes in words.
    fn over_several(&self, job: &Job, limits: JobLimits) -> Option<(Spread, Instant, String)> {
        let [task] = &job.tasks[..] else { return None };
        let Spread { goal, total } = spread(&task.candidates.resolved.goal, task.candidates.resources.gpus)
            .filter(|_| task.candidates.is_single())?;
        let resources = ResourceRequest {
            goal: goal.clone(),
            total: Some(total.clone()),
            view: task.candidates.resources.view.clone(),
            ..ResourceRequest::default()
        };
        let job = Job {
            tasks: vec![Task {
                candidates: self.bookable.candidates(self.scheduler.caller, &resources).ok()?,
                ..task.clone()
            }],
            ..job.clone()
        };
        let plan = self.plan(&job, limits, Choice::Best)?;
        Some((Spread { goal, total }, plan.span().start, on(&job, &plan)))
    }

    /// The error for a task that has enough nodes, but too few on which a partition would run it.
    fn against_partitions(&self, Task { candidates, length, .. }: &Task) -> Option<Error> {
        let clusters = self.scheduler.ledger.calendar().clusters();
        let mut by_objection = BTreeMap::<_, Vec<_>>::new();
        let mut allowed = 0;
        for need in candidates.members.iter().filter_map(|member| candidates.need(self.bookable, member).ok()) {
            match clusters.node(&need.node).and_then(|node| node.objections(need, *length)) {
                Some(objections) => by_objection.entry(objections).or_default().push(&need.node),
                None => allowed += 1,
            }
        }
        let causes: Vec<_> =
            by_objection.iter().map(|(cause, nodes)| format!("on {}, {cause}", listed(nodes))).collect();
        let message = format!("the batch system would not run it: {}", causes.join("; "));
        (allowed < candidates.size() && !causes.is_empty())
            .then(|| Error::new(Code::NoMatch, message).despite_matching_nodes())
    }

    /// Finds what stands in the job's way, by planning again with one limit after another lifted.
    fn cause(&self, job: &Job, limits: JobLimits) -> Error {
        if let Some(task) = job.tasks.iter().find(|task| !task.candidates.is_ever_possible(self.bookable)) {
            let error = task.candidates.why_impossible(self.bookable);
            return match &task.step {
                Some(step) => error.about(format!("the step `{step}`")),
                None => error,
            };
        }
        if let Some(error) = job.tasks.iter().find_map(|task| self.against_partitions(task)) {
            return error;
        }
        let Window { earliest, latest, length, .. } = limits.starts;
        let without = |lift: fn(Access) -> Access, limits: JobLimits| {
            let accesses = self.accesses.iter().cloned().map(lift).collect();
            Planner { accesses, allowances: self.allowances.clone(), ..*self }.plan(job, limits, Choice::Best)
        };
        let later = self.plan(job, limits.without_deadline(), Choice::Best);
        let note = later.as_ref().map(|plan| format!("the earliest start is {}{}", plan.span().start, on(job, plan)));
        let node_policies = job.tasks.iter().flat_map(|task| &task.candidates.members).map(|member| member.node_policy);
        let node_policies = std::collections::BTreeSet::from_iter(node_policies);
        let accesses = node_policies.iter().map(|node_policy| &self.accesses[*node_policy]);
        let costing = |max_cost| {
            self.plan(job, JobLimits { max_cost, ..limits }, Choice::Cheapest).map(|plan| price(&plan.placements))
        };
        let prices = std::iter::successors(limits.max_cost.and_then(|_| costing(None)), |price| {
            costing(Some(price.checked_sub(1)? as f64))
        });
        let error = if let Some(least) = prices.take(8).last() {
            Error::new(Code::NoSlot, format!("it would cost {least} credits, which is over the request's limit"))
        } else if later.is_none()
            && let Some(longest) = accesses.clone().filter_map(|access| access.longest).filter(|it| *it < length).max()
            && without(|it| Access { longest: None, outages: Outages::default(), ..it }, limits.without_deadline())
                .is_some()
        {
            Error::new(Code::OverQuota, format!("the longest booking allowed is {longest}"))
        } else if let Some((_, limit)) = self.limit_in_the_way(job, limits, None) {
            let times = self.accesses.iter().filter_map(|access| access.last_start).take(1);
            Error::new(Code::OverQuota, limit).with_times(times)
        } else if accesses.clone().any(|access| access.shelving.is_some())
            && without(|it| Access { shelving: None, ..it }, limits).is_some()
        {
            let error = Error::new(
                Code::NoSlot,
                "matching nodes are free, but not within a strip and a shelf that you may use",
            );
            error.with_command_help("`gridmatch configure` shows their policy")
        } else if later.is_none() {
            let calendar = &Calendar::default();
            let accesses = &vec![Access::default(); self.accesses.len()];
            match place(
                &job.tasks,
                PlacementContext { bookable: self.bookable, calendar, accesses, choice: Choice::Best },
                limits.without_deadline(),
            ) {
                None => Error::new(Code::NoMatch, "there are too few distinct nodes for all the goals together")
                    .despite_matching_nodes(),
                Some(_) => {
                    let has_room = place(
                        &job.tasks,
                        PlacementContext {
                            bookable: self.bookable,
                            calendar,
                            accesses: &self.accesses,
                            choice: Choice::Best,
                        },
                        limits.without_deadline(),
                    );
                    let recurring =
                        node_policies.iter().flat_map(|node_policy| self.accesses[*node_policy].outages.iter());
                    let names =
                        std::collections::BTreeSet::from_iter(recurring.map(|outage| format!("`{}`", outage.name)));
                    let obstacles = match (has_room, Vec::from_iter(names.into_iter().take(5)).join(", ")) {
                        (Some(_), _) => "other bookings leave".to_owned(),
                        (None, names) if names.is_empty() => "the policy of the matching nodes leaves".to_owned(),
                        (None, names) => format!("the maintenance windows {names} leave"),
                    };
                    Error::new(
                        Code::NoSlot,
                        format!("{obstacles} no room for {length} in the {HORIZON} from {earliest}"),
                    )
                }
            }
        } else {
            let is_single = matches!(&job.tasks[..], [task] if task.candidates.is_single());
            let nodes = if is_single { "no matching node is" } else { "too few matching nodes are" };
            Error::new(
                Code::NoSlot,
                match latest.cmp(&earliest) {
                    std::cmp::Ordering::Less => {
                        format!("it is too late to run for {length} and finish by {}", limits.finish_by)
                    }
                    std::cmp::Ordering::Equal => format!("{nodes} free for {length} from {earliest}"),
                    std::cmp::Ordering::Greater => {
                        format!("{nodes} free for {length} between {earliest} and {}", limits.finish_by)
                    }
                },
            )
        };
        let period = Interval { start: earliest, end: latest + length };
        let outages = accesses.flat_map(|access| access.outages.iter());
        let occurrences =
            outages.filter_map(|outage| outage.during(period).next().map(|it| (&outage.name, it.start, it.end)));
        let mut error = error;
        for (name, start, end) in std::collections::BTreeSet::from_iter(occurrences).into_iter().take(3) {
            error = error.with_notes([format!("{name} runs from {start} to {end}")]).with_times([start, end]);
        }
        let Some(start) = later.map(|plan| plan.span().start) else { return error };
        let then = json!({ "at": start.timestamp(), "before": null });
        error.with_notes(note).with_times([start]).with_alternative("Take the earliest start", then)
    }
}

/// Returns `, on n1, n2` for a message, or nothing for an open reservation, whose nodes are hidden.
fn on(job: &Job, plan: &Plan) -> String {
    let nodes: Vec<_> = plan
        .placements
        .iter()
        .flat_map(|placement| &placement.allocations)
        .map(|allocation| &allocation.node)
        .collect();
    if job.is_open { String::new() } else { format!(", on {}", listed(&nodes)) }
}

impl Candidates {
    /// The error for a goal that some node would meet, if it could have the present version of the goal's tools.
    fn why_not_installed(&self) -> Option<Error> {
        let resolved = &self.resolved;
        let tools = ToolGoal::of(&resolved.snapshot().store, &resolved.goal.conditions)?;
        let recipes = Some(tools.recipes_in_version()).filter(|recipes| !recipes.is_empty())?;
        let bare = Goal { conditions: tools.without_tools(), ..resolved.goal.clone() };
        resolved.matcher().rank(&bare, &[], Degree::Exact, 1).candidates.first()?;
        let version = |recipe: &Recipe| recipe.version.as_ref().map_or(String::new(), |version| format!(" {version}"));
        let names: Vec<_> = recipes.iter().map(|recipe| format!("`{}`{}", recipe.name, version(recipe))).collect();
        let entries: Vec<_> = recipes.iter().map(|recipe| format!("\"{}@{}\"", recipe.name, recipe.digest())).collect();
        let message = format!("no node meets `{}`, and no agent can install what it lacks", resolved.goal);
        let error =
            Error::new(Code::NoMatch, message).with_notes([format!("there is a recipe for {}", names.join(", "))]);
        Some(error.with_help(format!(
            "a node's owner allows it with `recipes = [{}]` in the agent's configuration",
            entries.join(", ")
        )))
    }

    /// Returns the error that explains why the request could not be booked even on an empty calendar.
    pub fn why_impossible(&self, bookable: &BookableNodes) -> Error {
        let goal = &self.resolved.goal;
        let matcher = self.resolved.matcher();
        let judge = &matcher.judge;
        if let Some(cause) = impossibility(judge.store, goal) {
            return Error::new(Code::NoMatch, format!("no machine could meet this goal: {cause}"));
        }
        if let Some(error) = self.why_not_installed().filter(|_| self.members.is_empty()) {
            return error;
        }
        if self.members.is_empty() {
            let error = Error::new(Code::NoMatch, format!("no node meets `{goal}`"));
            let Some(findings) = matcher.diagnose(goal) else {
                return error.with_command_help("`gridmatch status` says what is known");
            };
            let suggestions = diagnosis(judge, goal, &findings).suggestions;
            // What a card can run is not plain from the goal, so the reason is given for the nearest node.
            let is_about_code =
                goal.conditions.iter().flat_map(Condition::walk).any(|it| matches!(it, Condition::Compatible(_)));
            let reason = suggestions.first().filter(|_| is_about_code).map(|it| it.nearest.clone());
            let by_units = matcher.missed_by_units(goal, 0).map(|warning| warning.message().to_owned());
            return with_suggestions(error.with_notes(reason.into_iter().chain(by_units)), suggestions);
        }
        let mut by_obstacle = BTreeMap::<_, Vec<_>>::new();
        let mut large_enough = Vec::new();
        for member in &self.members {
            let obstacle = self.need(bookable, member).err();
            if !matches!(obstacle, Some(Obstacle::TooSmall | Obstacle::Unstated(_))) {
                large_enough.push(member.id);
            }
            if let Some(obstacle) = obstacle {
                by_obstacle.entry(obstacle).or_default().push(&member.key);
            }
        }
        let amounts: Vec<_> = large_enough.iter().map(|id| self.ensemble.contribution(judge, goal, *id)).collect();
        let groups = self.ensemble.groups(judge, goal, &large_enough);
        let would_do = groups.values().any(|members| self.ensemble.choose(members, &amounts).is_some());
        let shortfall = (!would_do && !self.is_single())
            .then(|| format!("no such set can be made of {}", counted(self.members.len(), "matching node")));
        let reasons =
            shortfall.into_iter().chain(by_obstacle.iter().map(|(obstacle, nodes)| describe_obstacle(obstacle, nodes)));
        let message = format!("too few nodes can be booked: {}", reasons.collect::<Vec<_>>().join("; "));
        let error =
            Error::new(if would_do { Code::Unavailable } else { Code::NoMatch }, message).despite_matching_nodes();
        let are_all_down = by_obstacle.keys().all(|it| matches!(it, Obstacle::NotUp(..)));
        match (are_all_down && self.is_single()).then(|| matcher.diagnose(goal)).flatten() {
            Some(findings) => with_suggestions(error, diagnosis(judge, goal, &findings).suggestions),
            None => error,
        }
    }
}

/// Adds the best few changes to a goal, as notes and as alternatives.
fn with_suggestions(mut error: Error, suggestions: Vec<Suggestion>) -> Error {
    for Suggestion { change, goal, matches, .. } in suggestions.into_iter().filter(|it| !it.change.is_empty()).take(3) {
        error = error
            .with_notes([format!("{change}: {} would meet `{goal}`", counted(matches, "node"))])
            .with_alternative(format!("Ask for {goal}"), json!({ "goal": goal }));
    }
    error
}

/// Puts an obstacle into words, such as `n1, n2 are drained`.
pub fn describe_obstacle(obstacle: &Obstacle, nodes: &[&NodeKey]) -> String {
    let state = match obstacle {
        Obstacle::NotUp(_, with_reason) => with_reason,
        Obstacle::DeviceOut(name, state) => &format!("without {name}, which is {state}"),
        Obstacle::SharedDevice => "sharing a device with another node",
        Obstacle::Unstated(amount) => &format!("described without {amount}"),
        Obstacle::TooSmall => "too small for the amounts asked for, counting only the devices that meet the goal",
    };
    format!("{} {} {state}", listed(nodes), if nodes.len() == 1 { "is" } else { "are" })
}

/// Names the first five nodes, and counts the rest.
pub fn listed(nodes: &[&NodeKey]) -> String {
    let others = nodes.len().saturating_sub(5);
    let names = nodes.iter().take(5).map(ToString::to_string).chain((others > 0).then(|| counted(others, "other")));
    names.collect::<Vec<_>>().join(", ")
}
