//! Keeps one worker's tasks in step with what the broker wants. The supervisor enforces the ends of bookings by itself
//! and keeps the tasks' outcomes, so it goes on working while the broker is unreachable.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;

use jiff::Timestamp;

use super::logins::Logins;
use crate::api::StepState;
use crate::api::agents::{EndWarning, Task, TaskState, TaskUpdate};
use crate::base::diagnostic::Result;
use crate::config::Overrun;

/// How many bytes from the end of a task's log are sent to the broker.
const TAIL: &str = "65536";

#[derive(Clone, Copy, PartialEq)]
pub enum Instruction {
    Suspend,
    Resume,
    Stop,
    Warn(EndWarning),
}

/// A back end that runs tasks: processes on this machine, or a batch system.
pub trait Executor {
    /// Returns the state of each of `tasks` that the back end knows, by id.
    fn observe(&mut self, tasks: &[&Task]) -> Result<BTreeMap<String, TaskState>>;

    /// Starts a task. Returns false if it cannot be started yet.
    fn start(&mut self, task: &Task) -> Result<bool>;

    fn order(&mut self, task: &Task, order: Instruction) -> Result<()>;

    /// Stops and forgets the tasks that are not `wanted`, those of an earlier agent included.
    fn sweep(&mut self, wanted: &[&str]) -> Result<()>;
}

pub struct TaskSupervisor<'a, E: ?Sized> {
    pub executor: Box<E>,
    /// The tasks that may not start yet, by id, each with the reason.
    pub held: BTreeMap<String, String>,
    logins: Logins<'a>,
    /// The tasks by id, each with its state, which is `None` until it is started.
    tasks: BTreeMap<String, (Task, Option<TaskState>)>,
    /// For each task that needs no further warning, the end that this holds for. An extension brings a new warning.
    warned: BTreeMap<String, Timestamp>,
    has_swept: bool,
}

/// What a script's exit status means.
pub fn outcome(status: std::process::ExitStatus) -> TaskState {
    match status.code() {
        Some(0) => TaskState::Succeeded,
        Some(code) => TaskState::Exited(code as u8),
        None => TaskState::Killed(status.signal().unwrap_or(0) as u8),
    }
}

impl<'a, E: Executor + ?Sized> TaskSupervisor<'a, E> {
    pub fn new(executor: Box<E>, logins: Logins<'a>) -> Self {
        Self {
            executor,
            held: BTreeMap::new(),
            logins,
            tasks: BTreeMap::new(),
            warned: BTreeMap::new(),
            has_swept: false,
        }
    }

    pub fn state_of(&self, id: &str) -> Option<&TaskState> {
        self.tasks.get(id)?.1.as_ref()
    }

    pub fn is_idle(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn has(&self, id: &str) -> bool {
        self.tasks.contains_key(id)
    }

    /// Observes each unfinished task, and starts, stops, warns, suspends or resumes it as its booking requires.
    pub fn tend(&mut self) -> Result<()> {
        let open = self.tasks.values_mut().filter(|(_, state)| state.as_ref().is_none_or(|it| !it.is_over()));
        let open: Vec<_> = open.collect();
        if open.is_empty() {
            return Ok(());
        }
        let mut found = self.executor.observe(&open.iter().map(|(task, _)| task).collect::<Vec<_>>())?;
        for (task, state) in open {
            let is_booked = task.is_booked(Timestamp::now());
            let executor = &mut self.executor;
            let is_due = |warning: &EndWarning| task.end().as_second() - Timestamp::now().as_second() <= warning.before;
            let warning = task.warning.filter(|it| is_due(it) && self.warned.get(&task.id) != Some(&task.end()));
            let has_run = *state == Some(TaskState::Running) || (state.is_none() && task.state == StepState::Running);
            let too_late = || TaskState::Lost("it did not start within its booking".to_owned());
            *state = Some(match found.remove(&task.id) {
                None if state.is_some() || task.state != StepState::Queued => {
                    TaskState::Lost("its worker has lost it".to_owned())
                }
                None if !is_booked => too_late(),
                None if self.held.contains_key(&task.id) => continue,
                None => match executor.start(task) {
                    Ok(true) => TaskState::Queued,
                    Ok(false) => continue,
                    Err(error) => TaskState::Failed(error.message().to_owned()),
                },
                Some(TaskState::Queued | TaskState::Waiting(_)) if !is_booked => {
                    executor.order(task, Instruction::Stop).map(|()| too_late())?
                }
                Some(TaskState::Running) if !is_booked => match task.overrun {
                    Overrun::Stop => executor.order(task, Instruction::Stop).map(|()| TaskState::Overran)?,
                    Overrun::Suspend => executor.order(task, Instruction::Suspend).map(|()| TaskState::Suspended)?,
                },
                Some(TaskState::Suspended) if is_booked => {
                    executor.order(task, Instruction::Resume).map(|()| TaskState::Running)?
                }
                Some(state) => state,
            });
            if let Some(warning) = warning.filter(|_| *state == Some(TaskState::Running)) {
                // A task that has only just started has nothing to save, and may not yet be ready for the signal.
                if has_run {
                    executor.order(task, Instruction::Warn(warning))?;
                }
                self.warned.insert(task.id.clone(), task.end());
            }
        }
        Ok(())
    }

    /// The changes of state that the broker has not seen yet. A finished task comes with the end of its log.
    pub fn news(&self) -> Vec<TaskUpdate> {
        let news = self.tasks.values().filter_map(|(task, state)| {
            let held = || self.held.get(&task.id).cloned().map(TaskState::Waiting);
            let state = state.clone().or_else(held).filter(|state| task.is_news(state))?;
            let tail = || self.logins.call(&task.user, &["tail", "-c", TAIL, "--", &task.log])?.output();
            Some(TaskUpdate { id: task.id.clone(), log: state.is_over().then(tail).and_then(Result::ok), state })
        });
        news.collect()
    }

    /// Takes `wanted` as the list of tasks, and stops and forgets all others.
    pub fn align(&mut self, wanted: Vec<Task>) -> Result<()> {
        let unwanted: Vec<_> =
            self.tasks.keys().filter(|id| wanted.iter().all(|task| task.id != **id)).cloned().collect();
        for task in wanted {
            let state = self.tasks.remove(&task.id).and_then(|(_, state)| state);
            self.tasks.insert(task.id.clone(), (task, state));
        }
        self.has_swept &= unwanted.is_empty();
        for id in unwanted {
            self.tasks.remove(&id);
            self.warned.remove(&id);
        }
        if !self.has_swept {
            self.executor.sweep(&Vec::from_iter(self.tasks.keys().map(String::as_str)))?;
            self.has_swept = true;
        }
        Ok(())
    }
}
