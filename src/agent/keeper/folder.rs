//! The files through which an agent and one keeper talk.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::api::agents::{Task, TaskState};

/// The file beside the tasks' folders on which a running agent holds a shared lock.
pub const AGENT_LOCK: &str = "agent.lock";

/// A keeper may be older than its agent, so a new field needs a default, here and in [`Task`].
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub task: Task,
    /// For how many seconds a task that the broker would start again may go on without an agent.
    pub patience: u64,
}

pub struct TaskFolder(pub PathBuf);

impl TaskFolder {
    /// The file that the keeper holds locked for as long as it lives.
    pub fn lock(&self) -> PathBuf {
        self.0.join("keeper.lock")
    }

    pub fn script(&self) -> PathBuf {
        self.0.join("script")
    }

    /// The keeper stops its task once these are gone.
    pub fn orders(&self) -> io::Result<Orders> {
        self.read("orders.json")
    }

    pub fn set_orders(&self, orders: &Orders) -> io::Result<()> {
        self.write("orders.json", orders)
    }

    pub fn set_state(&self, state: &TaskState) -> io::Result<()> {
        self.write("state.json", state)
    }

    /// The task's state as its keeper last wrote it, or `None` if no keeper was ever started.
    pub fn state(&self) -> Option<TaskState> {
        // The lock is tried first, since a keeper writes the outcome just before it ends.
        let is_kept = File::open(self.lock()).ok()?.try_lock().is_err();
        Some(match self.read::<TaskState>("state.json") {
            Ok(state) if is_kept || state.is_over() => state,
            Err(_) if is_kept => TaskState::Queued,
            _ => TaskState::Lost("its worker has lost it".to_owned()),
        })
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> io::Result<T> {
        Ok(serde_json::from_slice(&std::fs::read(self.0.join(name))?)?)
    }

    fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        let draft = self.0.join(format!("{name}.new"));
        std::fs::write(&draft, serde_json::to_vec(value)?)?;
        std::fs::rename(draft, self.0.join(name))
    }
}
