//! Runs as time passes, on a clock that the test moves. The test plays the agent.

use super::{AdvanceOptions, RunService};
use crate::api::agents::{AgentScope, Task, TaskState, TaskUpdate, WorkRequest};
use crate::api::{BookingRequest, Run, RunRequest, RunState, RunsRequest, ServiceClass};
use crate::base::clock::Clock;
use crate::base::diagnostic::Code;
use crate::bookings::fixture::{NOTHING_FORWARDED, Site, admin, user};

/// The runs of a site with one node, whose agent has just asked for work, and a function that moves the clock.
fn runs(configuration: &str) -> (RunService, impl Fn(&str) + use<>) {
    let (clock, wait) = Clock::manual();
    let site = Site::new("concept n1 : Node { cpus = 8 }", configuration, &clock, NOTHING_FORWARDED);
    let runs = RunService::new(site.database, site.sources, site.matcher, site.bookings, clock);
    ask_for_work(&runs, Vec::new());
    (runs, wait)
}

fn ask_for_work(runs: &RunService, tasks: Vec<TaskUpdate>) -> Vec<Task> {
    let request = WorkRequest {
        scope: AgentScope::Node("n1".to_owned()),
        private: None,
        users: vec![user().name().to_owned()],
        has_same_logins: false,
        recipes: Vec::new(),
        tasks,
        installs: Default::default(),
    };
    runs.work(&admin(), &request).unwrap().tasks
}

/// Reports the same news of each task that the agent has.
fn report(runs: &RunService, state: &TaskState) {
    let news = |task: Task| TaskUpdate { id: task.id, state: state.clone(), log: Some("output".to_owned()) };
    ask_for_work(runs, ask_for_work(runs, Vec::new()).into_iter().map(news).collect());
}

fn submit(runs: &RunService, class: Option<ServiceClass>) -> Run {
    let request =
        RunRequest { command: vec!["true".to_owned()], folder: "/work".to_owned(), class, ..RunRequest::default() };
    runs.submit(&user(), &request).unwrap()
}

/// One round of a server's background work. Returns the run as it is afterwards.
fn advance(runs: &RunService, run: &Run) -> Run {
    runs.advance_runs(&admin(), AdvanceOptions { replans: true, grace_has_passed: true }).unwrap();
    runs.run(&run.id).unwrap()
}

#[test]
fn a_run_waits_to_be_booked_for_as_long_as_its_class_allows() {
    let (runs, wait) = runs("[runs.classes]\ngold = { schedule = '5m', start = '10m' }");
    runs.bookings.book(&admin(), &BookingRequest::new("Node", "1h")).unwrap();
    let run = submit(&runs, Some(ServiceClass::Gold));
    wait("5m");
    assert_eq!(advance(&runs, &run).state, RunState::Pending);
    wait("1s");
    let run = advance(&runs, &run);
    assert_eq!(run.state, RunState::Failed);
    assert!(run.reason.unwrap().starts_with("it was not booked within the 5m of the class gold"));
}

#[test]
fn a_step_whose_agent_is_silent_fails_an_hour_after_its_booking() {
    let (runs, wait) = runs("");
    let run = submit(&runs, None);
    report(&runs, &TaskState::Running);
    wait("2h");
    assert_eq!(advance(&runs, &run).state, RunState::Running);
    wait("1s");
    assert_eq!(advance(&runs, &run).reason.unwrap(), "`true` failed: its agent has not been heard from");
}

#[test]
fn t8_only_runs_that_ended_before_the_retention_are_deleted_and_their_logs_with_them() {
    let (runs, wait) = runs("");
    let old = submit(&runs, None);
    report(&runs, &TaskState::Succeeded);
    wait("1m");
    let recent = submit(&runs, None);
    wait("1s");
    let bar = runs.clock.now();
    report(&runs, &TaskState::Succeeded);
    wait("1s");
    let open = submit(&runs, None);
    let listed = |limit| {
        let listed = runs.runs(&RunsRequest { all: true, limit, ..RunsRequest::default() }).unwrap();
        listed.runs.into_iter().map(|run| run.id).collect::<Vec<_>>()
    };
    assert_eq!(listed(Some(2)), [&*recent.id, &*open.id]);

    runs.delete_runs_before(bar).unwrap();
    assert_eq!(listed(None), [&*recent.id, &*open.id]);
    assert_eq!(runs.run(&old.id).unwrap_err().code(), Code::NotFound);
    let logs = runs.database.read(|tables| tables.records::<super::records::LogTail>("")).unwrap();
    assert!(logs.len() == 1 && logs[0].attempt.starts_with(&recent.id));
}
