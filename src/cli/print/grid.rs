//! Formats runs, node statuses and deployments for the terminal.

use jiff::tz::TimeZone;

use super::table::{cell, table};
use crate::api::{Deployment, Deployments, Drained, NodeStatus, Nodes, Run, RunStep, Runs, StepState};
use crate::base::values::{Dimension, Seconds};
use crate::export::time;

fn length(seconds: i64) -> String {
    if seconds > 0 { Seconds(seconds).to_string() } else { "0s".to_owned() }
}

pub fn run(run: &Run, zone: &TimeZone) -> String {
    let rows = run.steps.iter().flat_map(|RunStep { name, state, booking, attempts }| {
        let tries = attempts.iter().enumerate().map(move |(at, it)| {
            let is_last = at + 1 == attempts.len() && *state != StepState::Waiting;
            let took = it.began.zip(it.ended).map(|(began, ended)| length(ended.as_second() - began.as_second()));
            let state = if is_last { state.to_string() } else { "restarted".to_owned() };
            vec![
                name.clone(),
                state,
                it.nodes.join(" "),
                cell(it.began.map(|at| time(at, zone))),
                cell(took),
                cell(it.failure.as_ref()),
            ]
        });
        let next = (attempts.is_empty() || *state == StepState::Waiting).then(|| {
            let note = booking.as_ref().filter(|_| *state == StepState::Waiting).map(|id| format!("booking {id}"));
            vec![name.clone(), state.to_string(), String::new(), String::new(), String::new(), cell(note)]
        });
        tries.chain(next)
    });
    let steps = table(&["STEP", "STATE", "NODE", "BEGAN", "TOOK", "NOTE"], &rows.collect::<Vec<_>>());
    let outputs: String = run.outputs.iter().map(|it| format!("\n{}: {}", it.class, it.path)).collect();
    let reason = cell(run.reason.as_ref().map(|reason| format!(": {reason}")));
    format!("Run {} {}{reason}\n\n{steps}\n{outputs}", run.id, run.state)
}

pub fn runs(Runs { runs }: &Runs, zone: &TimeZone) -> String {
    let row = |it: &Run| {
        let steps = it.steps.iter().filter(|step| step.state != StepState::Abandoned || it.ended.is_some());
        let steps = steps.map(|step| &*step.name).collect::<Vec<_>>().join("·");
        vec![
            it.id.clone(),
            it.state.to_string(),
            it.owner.clone(),
            it.class.to_string(),
            time(it.submitted, zone),
            steps,
            cell(it.reason.as_ref()),
        ]
    };
    match &runs[..] {
        [] => "No runs. `--all` lists those that have ended too.".to_owned(),
        _ => table(
            &["ID", "STATE", "OWNER", "CLASS", "SUBMITTED", "STEPS", "NOTE"],
            &runs.iter().map(row).collect::<Vec<_>>(),
        ),
    }
}

pub fn nodes(Nodes { nodes }: &Nodes) -> String {
    let row = |it: &NodeStatus| {
        let value =
            |(name, dimension): (&str, Dimension)| cell(it.values.get(name).map(|value| dimension.rounded(*value)));
        let [load, cpus, idle, capacity, slots] =
            ["load", "freeCPUs", "idleGPUs", "serviceCapacity", "freeSlots"].map(|name| value((name, Dimension::Pure)));
        let age = cell(it.age.map(|age| length(age as i64)));
        let memory = value(("freeMemory", Dimension::Size));
        vec![
            it.name.clone(),
            cell(it.site.as_ref()),
            it.state.clone(),
            age,
            load,
            cpus,
            memory,
            cell(it.unbooked_gpus),
            idle,
            capacity,
            slots,
        ]
    };
    let header = [
        "NODE",
        "SITE",
        "STATE",
        "AGE",
        "LOAD",
        "FREE CPUS",
        "FREE MEMORY",
        "UNBOOKED GPUS",
        "IDLE GPUS",
        "CAPACITY",
        "SLOTS",
    ];
    if nodes.is_empty() {
        return "No nodes.".to_owned();
    }
    let remarks: String = nodes.iter().flat_map(remarks_on).map(|line| format!("\n{line}")).collect();
    let gap = if remarks.is_empty() { "" } else { "\n" };
    format!("{}{gap}{remarks}", table(&header, &nodes.iter().map(row).collect::<Vec<_>>()))
}

fn node_name(name: &str, site: Option<&str>) -> String {
    site.map_or(name.to_owned(), |site| format!("{site}/{name}"))
}

fn with_reason(state: &str, reason: Option<&str>) -> String {
    reason.map_or(state.to_owned(), |reason| format!("{state} ({reason})"))
}

/// Lines that say why a node or some of its cards are out of service, where its sources disagree, and what fails
/// on it.
fn remarks_on(node: &NodeStatus) -> Vec<String> {
    let own = node.reason.as_deref().map(|reason| with_reason(&node.state, Some(reason)));
    let out: Vec<_> = node.gpus.iter().filter(|card| card.state != "up").collect();
    let cards = out.chunk_by(|a, b| (&a.state, &a.reason) == (&b.state, &b.reason)).map(|alike| {
        let names: Vec<_> = alike.iter().map(|card| &*card.name).collect();
        let verb = if alike.len() == 1 { "is" } else { "are" };
        format!("{} {verb} {}", names.join(", "), with_reason(&alike[0].state, alike[0].reason.as_deref()))
    });
    let remarks = own.into_iter().chain(cards).chain(node.disagreements.iter().chain(&node.faults).cloned());
    remarks.map(|remark| format!("{}: {remark}", node_name(&node.name, node.site.as_deref()))).collect()
}

pub fn drained(Drained { node, site, gpu, state, reason, .. }: &Drained) -> String {
    let card = cell(gpu.as_ref().map(|gpu| format!("{gpu} of ")));
    format!("{card}{} is {}", node_name(node, site.as_deref()), with_reason(state, reason.as_deref()))
}

pub fn deployments(Deployments { deployments, recipes }: &Deployments, zone: &TimeZone) -> String {
    let row = |it: &Deployment| {
        let expires = cell(it.expires.map(|at| time(at, zone)));
        vec![
            it.activity.clone(),
            it.node.clone(),
            it.state.to_string(),
            cell(it.version.as_ref()),
            cell(it.executable.as_ref()),
            expires,
            cell(it.failure.as_ref()),
        ]
    };
    let listing = match &deployments[..] {
        [] => "Nothing is deployed.".to_owned(),
        _ => table(
            &["ACTIVITY", "NODE", "STATE", "VERSION", "EXECUTABLE", "EXPIRES", "NOTE"],
            &deployments.iter().map(row).collect::<Vec<_>>(),
        ),
    };
    let recipes: Vec<_> = recipes.iter().map(|(name, allowance)| vec![name.clone(), allowance.clone()]).collect();
    listing + &cell((!recipes.is_empty()).then(|| format!("\n\n{}", table(&["RECIPE", "ALLOWED BY"], &recipes))))
}
