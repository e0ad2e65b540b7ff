//! What an agent remembers across its restarts, in one file.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::config::Config;
use crate::api::Holding;
use crate::api::agents::Installed;
use crate::api::recipe::Recipe;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::vocab::segment;

/// The contents of the state file. They are stored as JSON, so a new field needs a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentState {
    /// Each benchmark's last result and the time when it was measured, by name.
    pub benchmarks: BTreeMap<String, (String, Timestamp)>,
    /// The installed tools. Each version of a tool has a key of its own.
    pub tools: BTreeMap<String, Tool>,
    /// The allocations that have started, and whose end hooks have not run.
    pub holdings: Vec<Holding>,
    /// Those of `holdings` whose start hooks have not all succeeded yet.
    pub unready: Vec<Holding>,
    /// The id of the last event that the hooks have seen.
    pub event: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub recipe: Recipe,
    pub installed: Installed,
    pub is_healthy: bool,
    /// The name of the tool's folder. Without one, it is the activity's name alone.
    #[serde(default)]
    pub folder: Option<String>,
}

/// The agent's state, together with the folder in which it is saved.
pub struct Memory<T = AgentState> {
    pub folder: PathBuf,
    file: PathBuf,
    contents: Mutex<T>,
}

impl Memory {
    /// Reads the state file, if there is one. Nothing is written until the state first changes.
    pub fn open(config: &Config, name: &str) -> Result<Self> {
        let usual = || {
            let folder = |name: &str| Some(usual_folder()?.join(segment(name)));
            let own = folder(name)?;
            // A node keeps the folder that it had before it was given a site.
            let earlier = name.split_once('@').and_then(|(bare, _)| folder(bare));
            Some(earlier.filter(|earlier| earlier.exists() && !own.exists()).unwrap_or(own))
        };
        let none = || {
            Error::new(Code::BadRequest, "you have no data folder")
                .with_help("set `state` in the agent's configuration")
        };
        let folder = config.state.clone().or_else(usual).ok_or_else(none)?;
        Self::in_file(folder, "agent.json")
    }
}

/// The folder under which agents keep their state, unless their configurations say otherwise.
pub fn usual_folder() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("gridmatch/agent"))
}

impl<T: Clone + Default + PartialEq + Serialize + DeserializeOwned> Memory<T> {
    pub fn in_file(folder: PathBuf, name: &str) -> Result<Self> {
        let folder = std::path::absolute(&folder).map_err(|cause| Error::io(folder.display(), &cause))?;
        let path = folder.join(name);
        let contents = match std::fs::read(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(T::default()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        Ok(Self { contents: contents.map_err(|cause| Error::io(path.display(), &cause))?.into(), folder, file: path })
    }

    /// Returns a copy of the state.
    pub fn recall(&self) -> T {
        self.contents.lock().clone()
    }

    /// Applies `change` to the state, and replaces the file atomically before returning.
    pub fn amend(&self, change: impl FnOnce(&mut T)) -> Result<()> {
        let mut contents = self.contents.lock();
        let mut next = contents.clone();
        change(&mut next);
        let write = || {
            std::fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec_pretty(&next)?).and_then(|()| file.as_file().sync_all())?;
            Ok(file.persist(&self.file).map(drop)?)
        };
        if next != *contents {
            write().map_err(|cause| Error::io(self.folder.display(), &cause))?;
            *contents = next;
        }
        Ok(())
    }
}
