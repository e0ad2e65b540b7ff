//! Submits and cancels runs.

use super::assumptions::check_affirmed;
use super::record::{Flow, RunRecord, StepRecord};
use super::replies::shown;
use super::service::{AdvanceOptions, RunDraft, RunService};
use crate::api::agents::{EndWarning, WarningSignal};
use crate::api::federation::broker_at;
use crate::api::{self, BookingRequest, Caller, RunRequest, RunState, Step};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::shell::check_variable;
use crate::base::values::Seconds;
use crate::config::Overrun;
use crate::knowledge::catalog::{Schema, Subject};
use crate::knowledge::import::File;
use crate::knowledge::import::requests::{Program, program};
use crate::planning::booking::{BookingRecord, Customer, ResourceRequest};
use crate::scheduler::resource_request_of;

const MAX_OPEN_RUNS: usize = 10_000;
/// The most bytes in a run's arguments, paths and variables together. They go into a script, which may have to be
/// passed to a program as one argument.
const MAX_COMMAND: usize = 64 << 10;

impl RunService {
    /// Books a command or a workflow, for agents to run. If its nodes are busy or down, it waits for as long as its
    /// class allows.
    pub fn submit(&self, caller: &Caller, request: &RunRequest) -> Result<api::Run> {
        let mut run = self.new_run(caller, request)?;
        let stored = match self.store_new(caller, &run, true) {
            Err(error) if matches!(error.code(), Code::NoSlot | Code::Unavailable) && !error.needs_setup() => {
                run.stuck = Some((self.clock.now(), error.message().to_owned()));
                self.store_new(caller, &run, false)?
            }
            outcome => outcome?,
        };
        self.advance(caller, &stored.id, AdvanceOptions { replans: false, grace_has_passed: false })
            .map(|run| shown(&run))
    }

    /// Stores the run under a new id. If `books` is set, its steps are booked in the same change.
    fn store_new(&self, caller: &Caller, run: &RunRecord, books: bool) -> Result<RunRecord> {
        self.bookings.plan(
            caller,
            |_, _| Ok(()),
            |draft, _, ()| {
                let mut draft = RunDraft { draft, runs: self };
                if draft.read_unrecorded(|tables| tables.count_open::<RunRecord>())? >= MAX_OPEN_RUNS {
                    return Err(Error::new(Code::Overloaded, format!("{MAX_OPEN_RUNS} runs are under way already")));
                }
                let mut run = RunRecord { id: draft.new_id()?, ..run.clone() };
                if books {
                    draft.allocate(&mut run)?;
                }
                draft.save_run(&run, true)?;
                Ok(run)
            },
        )
    }

    /// Stops a run's steps, and gives back their bookings. Doing so again does nothing more.
    pub fn cancel_run(&self, caller: &Caller, id: &str) -> Result<api::Run> {
        let run = self.stored_run(id)?;
        caller.check_owner(id, &run.customer.name)?;
        let is_unheard =
            run.stages.iter().filter_map(StepRecord::current).any(|it| it.began.is_some() && it.waiting.is_some());
        let delay = if is_unheard { "; it goes on until its agent is back, or its booked time is up" } else { "" };
        let cause = Some(format!("{} cancelled it{delay}", caller.actor()));
        match self.amend_run(caller, id, |draft, run| draft.end_run(run, RunState::Cancelled, cause.clone()))? {
            run if run.state() == RunState::Cancelled => Ok(shown(&run)),
            run => Err(Error::new(Code::Conflict, format!("`{id}` has {}, and cannot be cancelled", run.state()))),
        }
    }

    /// The run that a request asks for, with no id and no bookings yet.
    fn new_run(&self, caller: &Caller, request: &RunRequest) -> Result<RunRecord> {
        let bookable = self.bookings.bookable_nodes(caller)?;
        let now = self.clock.now();
        let program = program_of(request)?;
        if !request.folder.starts_with('/') {
            return Err(Error::new(Code::BadValue, "a run needs a `folder`, as an absolute path that its nodes share"));
        }
        if self.clock.is_replaced() {
            return Err(Error::new(Code::BadRequest, "a run goes by the real clock, and cannot go with `--now`"));
        }
        let RunRequest { goal, duration, nodes, cpus, memory, gpus, exclusive, rank, .. } = request.clone();
        let goal = if goal.trim().is_empty() { "Node".to_owned() } else { goal };
        let (resources, length) = resource_request_of(&BookingRequest {
            goal,
            duration,
            nodes,
            cpus,
            memory,
            gpus,
            exclusive,
            rank,
            ..BookingRequest::default()
        })?;
        let candidates = bookable.candidates(caller, &resources)?;
        if candidates.resolved.goal.subject != Subject::Node {
            return Err(Error::new(Code::BadRequest, "a run's goal is about nodes")
                .with_command_help("name data with `--have` and `--want`"));
        }
        let schema = Schema::of(&bookable.snapshot.store);
        let controls = &bookable.settings.controls;
        let affirmed = request.assume.iter().map(|name| Ok(schema.term(schema.class_called(name)?).name));
        let booking = request.booking.as_deref().map(|id| self.bookings.current_date(id)).transpose()?;
        if let Some(booking) = booking.as_ref().filter(|it| !controls.may_use(caller.name(), it)) {
            return Err(Error::new(Code::Forbidden, format!("`{}` belongs to {}", booking.id, booking.customer.name)));
        }
        if let Some(BookingRecord { id, forwarding: Some(forwarding), .. }) = &booking {
            let message =
                format!("`{id}` is at {}, and a run can use only this broker's nodes", broker_at(&forwarding.route));
            return Err(Error::new(Code::Unsupported, message)
                .with_command_help(format!("run `gridmatch shell {id} -- COMMAND`")));
        }
        let mut run = RunRecord {
            id: String::new(),
            customer: booking.as_ref().map_or_else(
                || controls.customer(caller.name(), request.project.as_deref(), None),
                |it| Ok(Customer { name: caller.name().to_owned(), guest: None, ..it.customer.clone() }),
            )?,
            class: request.class.unwrap_or_default(),
            runs_once: program.is_some() && request.class.is_none(),
            overrun: if booking.is_some() { Overrun::Stop } else { controls.runs.overrun },
            warning: warning_of(request, program.is_none())?,
            folder: request.folder.clone(),
            submitted: now,
            not_before: self
                .bookings
                .instant(caller, request.after.as_deref())?
                .into_iter()
                .chain(booking.as_ref().filter(|it| it.waiting.is_none()).map(|it| it.span().start))
                .fold(now, Ord::max),
            resources: ResourceRequest::clone(&candidates.resources),
            length: length.or(program.as_ref().and_then(|it| it.wall_time)).unwrap_or(Seconds::HOUR),
            booking: booking.as_ref().map(|it| it.id.clone()),
            worker: request.worker.clone(),
            environment: request.env.clone(),
            facts: affirmed.collect::<Result<_>>()?,
            stages: Vec::from_iter(program.iter().map(|it| StepRecord::of(step_of(it)))),
            program,
            flow: Flow::default(),
            pins: Default::default(),
            stuck: None,
            end: None,
        };
        if run.program.is_none() {
            self.lay_out(caller, &bookable, &mut run, request)?;
            check_affirmed(&schema, &run)?;
        }
        let has_own_length = run.program.is_some() && run.booking.is_none();
        if has_own_length && run.warning.is_some_and(|warning| warning.before >= run.length.0) {
            return Err(Error::new(Code::BadValue, format!("`warn` has to be shorter than the run's {}", run.length)));
        }
        check_texts(&run).map(|()| run)
    }
}

/// The single command that a request gives, directly or as a JSDL job. Returns `None` if it asks for a workflow.
fn program_of(request: &RunRequest) -> Result<Option<Program>> {
    let has_data = [&request.have, &request.may_use, &request.want].iter().any(|data| !data.is_empty());
    let is_workflow = request.workflow.is_some() || has_data;
    match (request.command.is_empty(), is_workflow) {
        (false, false) => Ok(Some(Program { words: request.command.clone(), ..Program::default() })),
        (true, true) => Ok(None),
        (true, false) if request.goal.trim_start().starts_with('<') => {
            program(File { path: "goal", origin: "goal", text: &request.goal }).map(Some)
        }
        _ => Err(Error::new(Code::BadRequest, "a run is one of a command, a workflow and a JSDL job")
            .with_command_help("write `gridmatch run -- COMMAND`, or give `--have` and `--want`, or `-f job.jsdl`")),
    }
}

/// The signal that a request asks for before the end of each booking.
fn warning_of(request: &RunRequest, is_workflow: bool) -> Result<Option<EndWarning>> {
    let bad = |message: &str| Error::new(Code::BadValue, message);
    if request.warn.is_empty() {
        return request.signal.as_ref().map_or(Ok(None), |_| Err(bad("`signal` goes with `warn`, which says when")));
    }
    let name = request.signal.as_deref().unwrap_or("USR1").to_uppercase();
    let signal = serde_json::from_value(name.trim_start_matches("SIG").into());
    let signal = signal.map_err(|_| bad("`signal` is one of USR1, USR2, TERM, INT and HUP"))?;
    // The other signals would also end the program by which the agent changes user.
    if is_workflow && ![WarningSignal::Usr1, WarningSignal::Usr2].contains(&signal) {
        return Err(bad("a workflow's `signal` is USR1 or USR2"));
    }
    Ok(Some(EndWarning { signal, before: Seconds::parse(&request.warn)?.0, is_for_all: is_workflow }))
}

fn step_of(program: &Program) -> Step {
    Step { name: program.words[0].rsplit('/').next().unwrap_or_default().to_owned(), ..Step::default() }
}

/// Checks that the run's arguments, paths and variables can go into a script.
fn check_texts(run: &RunRecord) -> Result<()> {
    let variables = run.program.iter().flat_map(|it| &it.environment).chain(&run.environment);
    variables.clone().try_for_each(|(name, _)| check_variable(name))?;
    let targets = run.flow.outputs.iter().filter_map(|(_, target)| target.as_ref());
    let words = run.program.iter().flat_map(|it| &it.words).chain(run.flow.given.iter().flatten()).chain(targets);
    let texts = words.chain(variables.flat_map(|(name, value)| [name, value])).chain([&run.folder]);
    if texts.clone().any(|text| text.contains('\0')) {
        return Err(Error::new(Code::BadValue, "an argument, a path or a variable cannot hold the character NUL"));
    }
    if texts.map(|text| text.len() + 3).sum::<usize>() > MAX_COMMAND {
        return Err(Error::new(Code::TooLarge, "a run's arguments, paths and variables are at most 64 KiB together"));
    }
    Ok(())
}
