//! The small records that go with runs: the workers, and what each has been given to do.

use serde::{Deserialize, Serialize};

use crate::api::agents::{AgentScope, Install};
use crate::base::values::{Instant, NodeKey, Seconds};
use crate::storage::Record;

/// What a worker has been asked to install or remove. It is deleted once that is done, and kept if it fails.
#[derive(Serialize, Deserialize)]
pub struct InstallTask {
    pub worker: String,
    pub node: NodeKey,
    pub activity: String,
    pub install: Install,
    pub failure: Option<(Instant, String)>,
    /// The user who has asked for it, or whose run or booking needs it.
    #[serde(default)]
    pub owner: Option<String>,
}

impl Record for InstallTask {
    const KIND: &str = "errand";

    fn id(&self) -> String {
        let id = install_task_id(&self.worker, &self.activity);
        // One version may be removed while another is installed.
        self.install.digest.iter().fold(id, |id, digest| format!("{id}\t{digest}"))
    }

    fn is_open(&self) -> bool {
        self.failure.is_none()
    }
}

pub fn install_task_id(worker: &str, activity: &str) -> String {
    format!("{worker}\t{activity}")
}

/// The interval at which a worker's record is written again. A worker counts as present until three such intervals have
/// passed without that.
pub const RENEWAL: Seconds = Seconds(30);

/// An agent, or a foreground process, that asks for steps to run and tools to install.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Worker {
    pub name: String,
    #[serde(rename = "reach")]
    pub scope: AgentScope,
    /// Whether the worker takes only the runs that name it, as a foreground process does.
    pub is_private: bool,
    /// The users whose steps the worker runs.
    pub users: Vec<String>,
    /// Whether it also runs the steps of any user who has a login of the same name.
    #[serde(default)]
    pub has_same_logins: bool,
    /// The recipes that the machine's owner allows the worker to install.
    pub recipes: Vec<String>,
    pub seen: Instant,
}

impl Record for Worker {
    const KIND: &str = "worker";

    fn id(&self) -> String {
        self.name.clone()
    }
}

impl Worker {
    pub fn serves(&self, user: &str) -> bool {
        self.has_same_logins || self.users.iter().any(|it| it == user)
    }

    pub fn is_present(&self, now: Instant) -> bool {
        (now - self.seen).0 <= 3 * RENEWAL.0
    }
}

/// An attempt that a worker is to have under way. It is deleted when the attempt ends.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub worker: String,
    pub attempt: String,
    pub run: String,
    pub stage: usize,
    pub script: String,
}

impl Record for Assignment {
    const KIND: &str = "assignment";

    fn id(&self) -> String {
        assignment_id(&self.worker, &self.attempt)
    }
}

pub fn assignment_id(worker: &str, attempt: &str) -> String {
    format!("{worker}\t{attempt}")
}

/// The end of what one attempt printed.
#[derive(Serialize, Deserialize)]
pub struct LogTail {
    pub attempt: String,
    pub text: String,
}

impl Record for LogTail {
    const KIND: &str = "log";

    fn id(&self) -> String {
        self.attempt.clone()
    }

    fn is_open(&self) -> bool {
        false
    }
}
