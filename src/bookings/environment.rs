//! How to get to work in a booking: the host to log in to or the job to start, and the variables that select its cards.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::replies::is_bound;
use super::service::BookingService;
use crate::api::{Caller, Environment, NodeEnvironment};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{gm, ours};
use crate::export::{job_launcher, job_variables};
use crate::knowledge::catalog::{Identified, Schema, devices_of};
use crate::knowledge::store::Store;
use crate::planning::NodeAllocation;
use crate::planning::booking::BookingState;
use crate::scheduler::tools::{Pins, Versions, folder_of, name_of};
use crate::synthesis::Requirements;

/// A property's name in the operator's `ssh_host`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^{}]*)\}").expect("a valid pattern"));

impl BookingService {
    /// Says how to work in a booking of the caller's, or in one that is shared with the caller.
    pub fn environment(&self, caller: &Caller, id: &str) -> Result<Environment> {
        let id = &self.current_date(id)?.id;
        let draft = self.draft(caller)?;
        let booking = draft.usable(id)?;
        let now = draft.now;
        let span = booking.span();
        if !booking.is_booked(now) {
            let error = draft.too_late(&booking, "used");
            let is_unaccepted = matches!(booking.state(now), BookingState::Offered | BookingState::Held);
            return Err(if is_unaccepted {
                error.with_command_help(format!("book it with `gridmatch accept {id}`"))
            } else {
                error
            });
        }
        if !is_bound(&booking, now) {
            let message =
                format!("`{id}` is an open reservation, whose nodes are named only at its start, {}", span.start);
            return Err(Error::new(Code::Conflict, message).with_times([span.start]));
        }
        let bookable = draft.bookable_nodes()?;
        let store = &bookable.snapshot.store;
        let clusters = draft.ledger.calendar().clusters();
        let mut warnings = Vec::from_iter(booking.flag().map(|problem| format!("it is at risk: {problem}")));

        // Of a workflow, only the steps that are running count, or else those that come next.
        let ahead = booking.legs.iter().filter(|leg| leg.interval.end > now);
        let start = ahead.map(|leg| leg.interval.start).min().unwrap_or(span.start);
        let is_current =
            |at: &usize| booking.legs[*at].interval.start <= start.max(now) && booking.legs[*at].interval.end > now;
        let legs: Vec<_> = (0..booking.legs.len()).filter(is_current).collect();
        let names: Vec<_> =
            legs.iter().flat_map(|at| &booking.legs[*at].allocations).map(|it| &*it.node.name).collect();
        let mut nodes = Vec::new();
        for &at in &legs {
            let leg = &booking.legs[at];
            for allocation in &leg.allocations {
                let node = bookable.node(&allocation.node);
                let host = node.and_then(|node| host_of(draft.settings.controls.ssh_host.as_deref()?, store, node));
                let mut environment = NodeEnvironment {
                    node: allocation.node.name.to_string(),
                    site: allocation.node.site.as_deref().map(str::to_owned),
                    broker: None,
                    host: host.unwrap_or_else(|| allocation.node.name.to_string()),
                    variables: booking_variables(id, &names, allocation),
                    unset: Vec::new(),
                    path: Vec::new(),
                    launcher: Vec::new(),
                };
                for tool in node.iter().flat_map(|node| bookable.tools_for(&leg.resources, *node)) {
                    let name = name_of(store, tool.activity);
                    if tool.outdated.is_some() {
                        let node = &allocation.node;
                        warnings.push(format!(
                            "`{name}` on {node} is outdated, and is used until its new version is installed"
                        ));
                    }
                    let Some(deployment) = tool.deployment.or(tool.outdated) else {
                        let message = format!("`{name}` is not yet installed on {}", allocation.node);
                        if start <= now {
                            let error = Error::new(Code::Unavailable, message).with_notes(booking.flag());
                            return Err(error.with_command_help("`gridmatch deployments` shows how that is going"));
                        }
                        warnings.push(message);
                        continue;
                    };
                    environment
                        .path
                        .extend(node.iter().flat_map(|node| path_of(store, *node, tool.activity, deployment)));
                }
                if let Some(on_cluster) = clusters.node(&allocation.node) {
                    let no_job = |cause| Error::new(Code::Unavailable, cause);
                    let mut job = clusters.job(&booking, at, &[allocation]).map_err(no_job)?;
                    if caller.name() != booking.customer.name {
                        job.account = on_cluster.rules.users.get(caller.name()).cloned().flatten();
                    }
                    environment.launcher =
                        job_launcher(&job, job.minutes(leg.interval.end - leg.interval.start.max(now)));
                    environment.variables.extend(job_variables(&job));
                } else if let Some(node) = node {
                    warnings.extend(select_cards(&mut environment, store, node, allocation)?);
                } else {
                    return Err(Error::new(Code::Unavailable, format!("{} is gone", allocation.node)));
                }
                nodes.push(environment);
            }
        }
        let is_running = start <= now;
        Ok(Environment {
            id: id.clone(),
            is_running,
            start: start.timestamp(),
            end: span.end.timestamp(),
            nodes,
            warnings,
        })
    }
}

/// The folders of a tool's deployment, and then of the tools that it depends on.
fn path_of(store: &Store, node: TermId, activity: TermId, deployment: TermId) -> Vec<String> {
    let versions = Versions::new(store, Pins::new());
    let dependencies = Requirements::of(store, activity).activities.into_iter().rev().filter(|(id, _)| *id != activity);
    let deployments = [deployment].into_iter().chain(dependencies.filter_map(|(id, _)| versions.current_on(node, id)));
    deployments.filter_map(|deployment| folder_of(store, deployment)).map(str::to_owned).collect()
}

/// The variables that a run's step gets too.
fn booking_variables(id: &str, nodes: &[&str], allocation: &NodeAllocation) -> BTreeMap<String, String> {
    let variables = [
        ("GRIDMATCH_BOOKING", id.to_owned()),
        ("GRIDMATCH_NODES", nodes.join(",")),
        ("GRIDMATCH_CPUS", allocation.amounts.cpus.to_string()),
        ("GRIDMATCH_GPUS", allocation.gpus.join(",")),
    ];
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Sets the variables that show programs only the allocation's cards. A card goes by its UUID if that is known, and
/// otherwise by its number. Returns a warning if numbers may select cards of another model.
fn select_cards(
    environment: &mut NodeEnvironment,
    store: &Store,
    node: TermId,
    allocation: &NodeAllocation,
) -> Result<Option<String>> {
    let devices = Identified::of(store, devices_of(store, node));
    let amd_gpu = store.terms.find(&ours("AmdGpu"));
    let is_amd = |card: TermId| amd_gpu.is_some_and(|class| store.is_a(card, class));
    let whole_cards = || devices.0.iter().filter(|(device, _)| device.role == gm::HAS_GPU);
    let mut nvidia = Vec::new();
    let mut amd = Vec::new();
    let mut is_doubtful = false;
    for name in &allocation.gpus {
        let unknown = |cause: &str| Error::new(Code::Unavailable, format!("{name} of {} {cause}", allocation.node));
        let (device, identity) = devices.named(name).ok_or_else(|| unknown("is gone"))?;
        if !identity.is_gpu() {
            continue;
        }
        // Each maker's runtime numbers only that maker's cards.
        let mut of_maker = whole_cards().filter(|(other, _)| is_amd(other.id) == is_amd(device.id));
        let is_mixed = of_maker.clone().any(|(_, other)| !other.is_alike(identity));
        is_doubtful |= identity.uuid.is_none() && identity.bus_address.is_none() && is_mixed;
        let number = of_maker.position(|(other, _)| other.id == device.id).map(|number| number.to_string());
        let selector = identity.uuid.clone().or(number);
        let selector =
            selector.ok_or_else(|| unknown("is a slice whose UUID is not known; an agent on the node finds it"))?;
        if is_amd(device.id) { &mut amd } else { &mut nvidia }.push(selector);
    }

    let mut set = |name: &str, value: String| environment.variables.insert(name.to_owned(), value);
    set("CUDA_DEVICE_ORDER", "PCI_BUS_ID".to_owned());
    if whole_cards().any(|(device, _)| is_amd(device.id)) {
        set("ROCR_VISIBLE_DEVICES", amd.join(","));
    }
    if nvidia.is_empty() && !amd.is_empty() {
        // AMD's runtime applies these two on top of its own variable, to the cards that that leaves.
        environment.unset = vec!["CUDA_VISIBLE_DEVICES".to_owned(), "HIP_VISIBLE_DEVICES".to_owned()];
    } else {
        set("CUDA_VISIBLE_DEVICES", nvidia.join(","));
    }
    let doubt = "has cards of several models and no agent, so they are numbered as its description lists them";
    Ok(is_doubtful.then(|| format!("{} {doubt}; check with `nvidia-smi -L`", allocation.node)))
}

/// Fills a node's values into the operator's `ssh_host`. Returns `None` if the node lacks one of them.
pub(super) fn host_of(template: &str, store: &Store, node: TermId) -> Option<String> {
    let schema = Schema::of(store);
    let key = crate::knowledge::catalog::key_of(store, node);
    let mut host = template.to_owned();
    for found in PLACEHOLDER.captures_iter(template) {
        let value = match schema.property_called(&found[1]).ok()?.id {
            gm::NAME => &*key.name,
            property => store.facts.objects(node, property).map(|value| store.plain_text(value)).min()?,
        };
        host = host.replace(&found[0], value);
    }
    Some(host)
}

/// Fails if the operator's `ssh_host` names a property that is not known.
pub fn check_host_template(template: &str, store: &Store) -> Result<()> {
    let schema = Schema::of(store);
    PLACEHOLDER.captures_iter(template).try_for_each(|found| schema.property_called(&found[1]).map(drop))
}
