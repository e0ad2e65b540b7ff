//! Requests about nodes, runs and deployments, and those that agents make.

use super::facade::Broker;
use crate::api::agents::{Acknowledgement, AgentScope, Holdings, Refresh, Report, Work, WorkRequest};
use crate::api::enforcement::{CardBookings, CardFindings, Enforcement, Reservations};
use crate::api::faults::{Ending, EndingRequest, FaultReport, FaultsNoted};
use crate::api::hardware::NodeDetails;
use crate::api::timeline::{Timeline, TimelineRequest};
use crate::api::{
    Authorization, AuthorizationRequest, DeployRequest, Deployment, Deployments, DrainRequest, Drained, Events,
    EventsRequest, FreeCards, FreeRequest, Loaded, Logs, Nodes, NodesRequest, ResumeRequest, Run, RunRequest, Runs,
    RunsRequest,
};
use crate::base::diagnostic::Result;

impl Broker {
    /// The state and live values of each node, and the age of its last report.
    pub fn nodes(&self, request: &NodesRequest) -> Result<Nodes> {
        self.try_to_finish_upgrade()?;
        self.monitor.refresh_live_values()?;
        self.monitor.nodes(&self.caller, request)
    }

    /// A row for each card: who holds it, whether it is in use, and when it can next be booked.
    pub fn free(&self, request: &FreeRequest) -> Result<FreeCards> {
        self.try_to_finish_upgrade()?;
        self.monitor.refresh_live_values()?;
        self.monitor.free(&self.caller, request)
    }

    pub(crate) fn node(&self, name: &str) -> Result<NodeDetails> {
        self.try_to_finish_upgrade()?;
        self.monitor.refresh_live_values()?;
        self.monitor.node(&self.caller, name)
    }

    pub(crate) fn timeline(&self, request: &TimelineRequest) -> Result<Timeline> {
        self.try_to_finish_upgrade()?;
        self.monitor.refresh_live_values()?;
        self.monitor.timeline(&self.caller, request)
    }

    /// Takes a node or one card out of service. Its bookings move to others that meet their goals, or are flagged.
    pub fn drain(&self, request: &DrainRequest) -> Result<Drained> {
        self.change_sources(|sources, caller| sources.drain(caller, request))
    }

    /// Puts a node or a card that was drained back into service.
    pub fn resume(&self, request: &ResumeRequest) -> Result<Drained> {
        self.change_sources(|sources, caller| sources.resume(caller, request))
    }

    /// Returns the events after the last one that the caller saw. Bookings' starts, ends and expiries are included only
    /// while a server runs. An agent is told only how its own node is doing.
    pub fn events(&self, request: &EventsRequest) -> Result<Events> {
        self.monitor.events(&self.caller, request)
    }

    pub(crate) fn last_event(&self) -> Result<u64> {
        self.monitor.last_event()
    }

    /// Says whether the user has booked the node for this moment. A job prolog or an admission hook asks this.
    pub fn authorize(&self, request: &AuthorizationRequest) -> Result<Authorization> {
        self.bookings.authorize(&self.caller, request)
    }

    /// Submits a command or a workflow as a run, for agents to execute. If the nodes that it needs are busy or down,
    /// the run waits for as long as its service class allows.
    pub fn submit(&self, request: &RunRequest) -> Result<Run> {
        self.prepare_to_plan()?;
        self.runs.submit(&self.caller, request)
    }

    /// One run, whatever its state.
    pub fn run(&self, id: &str) -> Result<Run> {
        self.runs.run(id)
    }

    /// The runs that have not ended, or all.
    pub fn runs(&self, request: &RunsRequest) -> Result<Runs> {
        self.runs.runs(request)
    }

    /// Returns what a run's steps have printed. Only the run's owner and admins may read it.
    pub fn logs(&self, id: &str) -> Result<Logs> {
        self.runs.logs(&self.caller, id)
    }

    /// Stops a run's steps, and gives back their bookings. Doing so again does nothing more.
    pub fn cancel_run(&self, id: &str) -> Result<Run> {
        self.runs.cancel_run(&self.caller, id)
    }

    /// Has the node's agent install an activity, and first all that it depends on.
    pub fn deploy(&self, request: &DeployRequest) -> Result<Deployment> {
        self.monitor.refresh_live_values()?;
        self.runs.deploy(&self.caller, request)
    }

    /// Has the node's agent remove an activity that it installed. That is refused while something needs it.
    pub fn undeploy(&self, request: &DeployRequest) -> Result<Deployment> {
        self.runs.undeploy(&self.caller, request)
    }

    /// Lists the activities that are installed on each node, those being installed or removed, and the failed attempts.
    pub fn deployments(&self) -> Result<Deployments> {
        self.runs.deployments()
    }

    /// Advances a run on behalf of the process that has it in the foreground.
    pub(crate) fn advance_foreground(&self, id: &str) -> Result<Run> {
        self.monitor.refresh_live_values()?;
        self.runs.advance_foreground(&self.caller, id)
    }

    pub(crate) fn foreground_of(&self, id: &str) -> Result<Option<(String, String)>> {
        self.runs.foreground_of(&self.caller, id)
    }

    pub(crate) fn has_workers(&self) -> Result<bool> {
        self.runs.has_workers(&self.caller)
    }

    /// Forgets a worker, and what it was asked to install.
    pub(crate) fn remove_worker(&self, worker: &str) -> Result<()> {
        self.runs.remove_worker(worker)
    }

    pub(crate) fn take_report(&self, report: &Report) -> Result<Acknowledgement> {
        self.finish_upgrade()?;
        self.monitor.take_report(&self.caller, report)
    }

    pub(crate) fn take_foreground_report(&self, report: &Report) -> Result<Acknowledgement> {
        self.finish_upgrade()?;
        self.monitor.take_foreground_report(&self.caller, report)
    }

    pub(crate) fn refresh(&self, request: &Refresh) -> Result<Loaded> {
        self.finish_upgrade()?;
        self.monitor.refresh(&self.caller, request)
    }

    pub(crate) fn holdings(&self, scope: &AgentScope) -> Result<Holdings> {
        self.bookings.holdings(&self.caller, scope)
    }

    pub(crate) fn ending(&self, request: &EndingRequest) -> Result<Ending> {
        self.bookings.ending(&self.caller, request)
    }

    pub(crate) fn take_faults(&self, report: &FaultReport) -> Result<FaultsNoted> {
        self.bookings.take_faults(&self.caller, report).map(|()| FaultsNoted {})
    }

    pub(crate) fn enforce(&self, request: &Enforcement) -> Result<Reservations> {
        self.bookings.enforce(&self.caller, request)
    }

    pub(crate) fn guard_cards(&self, findings: &CardFindings) -> Result<CardBookings> {
        self.bookings.guard_cards(&self.caller, findings)
    }

    pub(crate) fn work(&self, request: &WorkRequest) -> Result<Work> {
        self.runs.work(&self.caller, request)
    }
}
