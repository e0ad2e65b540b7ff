//! Runs tasks as processes on this machine.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Child, Stdio};

use super::gpus::visibility;
use super::logins::Logins;
use super::reporter::StatusReporter;
use super::supervisor::{Executor, Instruction, outcome};
use crate::api::agents::{Task, TaskState};
use crate::base::diagnostic::{Error, Result};

/// A shell program that reads a script's length and the script from its input, and runs the script beside a watchdog.
/// The watchdog reads signal names from the same input and sends them to the whole process group, and kills the group
/// when the input is closed. So a task ends with its worker however that ends, and a worker can stop a task that runs
/// under another login.
const WATCHDOG: &str = r#"
read -r length && script=$(dd bs=1 count="$length" 2>/dev/null) || exit
exec 3<&0 </dev/null
( (trap '' HUP INT TERM TSTP
   while read -r signal <&3; do kill -s "$signal" 0; done
   kill -s TERM 0; kill -s CONT 0; sleep 2; kill -s KILL 0) & )
exec 3<&-
eval "$script"
"#;

pub struct Processes<'a> {
    logins: Logins<'a>,
    /// The reporter, which knows this machine's cards.
    reporter: &'a StatusReporter<'a>,
    /// The child process of each task, by the task's id, with whether it is suspended.
    children: BTreeMap<String, (Child, bool)>,
}

impl<'a> Processes<'a> {
    pub fn new(logins: Logins<'a>, reporter: &'a StatusReporter<'a>) -> Self {
        Self { logins, reporter, children: BTreeMap::new() }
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
        self.logins.check(&task.user)?;
        let script = visibility(task, &self.reporter.latest().machine.gpus)? + &task.script;
        let mut command = self.logins.call(&task.user, &["sh", "-c", WATCHDOG])?.command;
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut child = spawned.map_err(|cause| Error::io(command.get_program().display(), &cause))?;
        // If the write fails, the child has already ended, and its exit status will say so.
        if let Some(input) = &mut child.stdin {
            _ = write!(input, "{}\n{script}", script.len());
        }
        self.children.insert(task.id.clone(), (child, false));
        Ok(true)
    }

    fn order(&mut self, task: &Task, order: Instruction) -> Result<()> {
        let Some((mut child, _)) = self.children.remove(&task.id) else { return Ok(()) };
        if order == Instruction::Stop {
            // `wait` closes the child's input, which makes the watchdog kill the process group.
            std::thread::spawn(move || child.wait());
        } else {
            if let Some(input) = &mut child.stdin {
                _ = writeln!(input, "{}", if order == Instruction::Suspend { "TSTP" } else { "CONT" });
            }
            self.children.insert(task.id.clone(), (child, order == Instruction::Suspend));
        }
        Ok(())
    }
}
