//! Runs tasks as children of this process.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Child, Command, Stdio};

use super::gpus::visibility;
use super::reporter::StatusReporter;
use super::supervisor::{Executor, Instruction, outcome};
use crate::api::agents::{Task, TaskState};
use crate::base::diagnostic::{Error, Result};

/// The command that runs a script beside a watchdog, as `watchdog.sh` describes. So a task ends with its parent however
/// that ends, and the parent can stop a task that runs under another login.
pub const WATCHDOG: [&str; 3] = ["sh", "-c", include_str!("watchdog.sh")];

/// Gives the command that runs [`WATCHDOG`] under a task's login, and the script for it.
type Launch<'a> = Box<dyn Fn(&Task) -> Result<(Command, String)> + Send + 'a>;

pub struct Processes<'a> {
    launch: Launch<'a>,
    /// The child process of each task, by the task's id, with whether it is suspended.
    children: BTreeMap<String, (Child, bool)>,
}

/// A task's script, after the lines that select its cards on this machine.
pub fn local_script(task: &Task, reporter: &StatusReporter<'_>) -> Result<String> {
    Ok(visibility(task, &reporter.latest().machine.gpus)? + &task.script)
}

impl<'a> Processes<'a> {
    pub fn new(launch: impl Fn(&Task) -> Result<(Command, String)> + Send + 'a) -> Self {
        Self { launch: Box::new(launch), children: BTreeMap::new() }
    }

    fn stop(&mut self, is_stopped: impl Fn(&str) -> bool) {
        for (_, (mut child, _)) in self.children.extract_if(.., |id, _| is_stopped(id)) {
            // `wait` closes the child's input, which makes the watchdog kill the task's processes.
            std::thread::spawn(move || child.wait());
        }
    }
}

impl Executor for Processes<'_> {
    fn observe(&mut self, _: &[&Task]) -> Result<BTreeMap<String, TaskState>> {
        let states = self.children.iter_mut().map(|(id, (child, is_suspended))| {
            let running = if *is_suspended { TaskState::Suspended } else { TaskState::Running };
            Ok((id.clone(), child.try_wait().map_err(|cause| Error::io(id, &cause))?.map_or(running, outcome)))
        });
        let states = states.collect::<Result<BTreeMap<_, _>>>()?;
        self.children.retain(|id, _| !states[id].is_over());
        Ok(states)
    }

    fn start(&mut self, task: &Task) -> Result<bool> {
        let (mut command, script) = (self.launch)(task)?;
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut child = spawned.map_err(|cause| Error::io(command.get_program().display(), &cause))?;
        // If the write fails, the child has already ended, and its exit status will say so.
        if let Some(input) = &mut child.stdin {
            _ = write!(input, "{} {}\n{script}", script.len(), task.id);
        }
        self.children.insert(task.id.clone(), (child, false));
        Ok(true)
    }

    fn order(&mut self, task: &Task, order: Instruction) -> Result<()> {
        let line = match order {
            Instruction::Stop => {
                self.stop(|id| id == task.id);
                return Ok(());
            }
            Instruction::Suspend => "TSTP".to_owned(),
            Instruction::Resume => "CONT".to_owned(),
            Instruction::Warn(warning) if warning.is_for_all => warning.signal.to_string(),
            Instruction::Warn(warning) => format!("{} alone", warning.signal),
        };
        if let Some((Child { stdin: Some(input), .. }, is_suspended)) = self.children.get_mut(&task.id) {
            _ = writeln!(input, "{line}");
            *is_suspended = order == Instruction::Suspend;
        }
        Ok(())
    }

    fn sweep(&mut self, wanted: &[&str]) -> Result<()> {
        self.stop(|id| !wanted.contains(&id));
        Ok(())
    }
}
