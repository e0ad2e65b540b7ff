//! The agent's side: starts a keeper for each task, and passes on what the broker wants of it.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::folder::{AGENT_LOCK, Orders, TaskFolder};
use crate::agent::jobs::{WATCHDOG, local_script};
use crate::agent::logins::Logins;
use crate::agent::reporter::StatusReporter;
use crate::agent::supervisor::{Executor, Instruction};
use crate::api::agents::{Task, TaskState};
use crate::base::diagnostic::{Error, Result};
use crate::base::vocab::segment;

pub struct Keepers<'a> {
    reporter: &'a StatusReporter<'a>,
    /// The folder that has a folder for each task.
    folder: PathBuf,
    /// The lock that tells keepers that an agent is there. It is taken with the first task.
    presence: Option<File>,
}

impl<'a> Keepers<'a> {
    pub fn new(reporter: &'a StatusReporter<'a>) -> Self {
        Self { reporter, folder: reporter.memory.folder.join("tasks"), presence: None }
    }

    fn folder_of(&self, task: &str) -> TaskFolder {
        TaskFolder(self.folder.join(segment(task)))
    }

    fn fault(&self, cause: &io::Error) -> Error {
        Error::io(self.folder.display(), cause)
    }

    fn give_orders(&mut self, task: &Task) -> io::Result<()> {
        if self.presence.is_none() {
            let file = File::create(self.folder.join(AGENT_LOCK))?;
            file.lock_shared()?;
            self.presence = Some(file);
        }
        let folder = self.folder_of(&task.id);
        // The broker gives up on a node after two missed reports.
        let orders = Orders { task: task.clone(), patience: 2 * self.reporter.latest().acknowledgement.period.max(1) };
        let is_known = folder.orders().is_ok_and(|known| serde_json::json!(known) == serde_json::json!(orders));
        if is_known { Ok(()) } else { folder.set_orders(&orders) }
    }

    fn start_keeper(&mut self, task: &Task, script: &str, mut keeper: Command) -> io::Result<()> {
        let folder = self.folder_of(&task.id);
        std::fs::create_dir_all(&self.folder)?;
        // A script may hold its user's secrets.
        DirBuilder::new().recursive(true).mode(0o700).create(&folder.0)?;
        std::fs::write(folder.script(), script)?;
        self.give_orders(task)?;
        // The keeper inherits the lock as its input, so there is no moment at which it runs without it.
        let lock = File::create(folder.lock())?;
        lock.lock()?;
        let mut child = keeper.arg0("gridmatch").stdin(lock).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        std::thread::spawn(move || child.wait());
        Ok(())
    }
}

/// The path of this program. On Linux it is one that still works after an upgrade has replaced the file.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

impl Executor for Keepers<'_> {
    fn observe(&mut self, tasks: &[&Task]) -> Result<BTreeMap<String, TaskState>> {
        let mut states = BTreeMap::new();
        for task in tasks {
            if let Some(state) = self.folder_of(&task.id).state() {
                self.give_orders(task).map_err(|cause| self.fault(&cause))?;
                states.insert(task.id.clone(), state);
            }
        }
        Ok(states)
    }

    fn start(&mut self, task: &Task) -> Result<bool> {
        let logins = Logins::Mapped(self.reporter.config);
        logins.check(&task.user)?;
        let program = own_program().map_err(|cause| Error::io("this program", &cause))?;
        let folder = self.folder_of(&task.id).0;
        let keeper = [&*program.to_string_lossy(), "keep", &*folder.to_string_lossy(), "--"].map(str::to_owned);
        let command = logins.call_through(&keeper, &task.user, &WATCHDOG)?.command;
        let script = local_script(task, self.reporter)?;
        self.start_keeper(task, &script, command).map(|()| true).map_err(|cause| self.fault(&cause))
    }

    /// A keeper has the task's booking in its orders, and does all these things by itself.
    fn order(&mut self, _: &Task, _: Instruction) -> Result<()> {
        Ok(())
    }

    fn sweep(&mut self, wanted: &[&str]) -> Result<()> {
        let wanted: Vec<_> = wanted.iter().map(|id| self.folder_of(id).0).collect();
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut unwanted = entries.map(|entry| entry.path()).filter(|path| path.is_dir() && !wanted.contains(path));
        unwanted.try_for_each(std::fs::remove_dir_all).map_err(|cause| self.fault(&cause))
    }
}
