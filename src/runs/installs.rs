//! Asks workers to install and remove tools, and takes in how that has gone.

use std::collections::BTreeMap;

use super::records::{InstallTask, Worker};
use super::service::{RunDraft, RunService};
use crate::api::agents::Install;
use crate::api::{Caller, Notice, Topic};
use crate::base::diagnostic::Result;
use crate::base::values::NodeKey;
use crate::storage::Record;

/// The most characters that are kept of the cause of a failed install. Its end is the part that tells.
const MAX_CAUSE: usize = 2_000;

impl RunDraft<'_> {
    /// Asks a worker for an install or a removal, under the name `activity` and for the user `owner`. Does nothing if
    /// the same is already under way.
    pub fn send_install_task(
        &mut self,
        worker: &Worker,
        node: &NodeKey,
        activity: &str,
        install: Install,
        owner: &str,
    ) -> Result<()> {
        let task = InstallTask {
            worker: worker.name.clone(),
            node: node.clone(),
            activity: activity.to_owned(),
            install: Install { id: format!("{:016x}", fastrand::u64(..)), ..install },
            failure: None,
            owner: Some(owner.to_owned()).filter(|name| !name.is_empty()),
        };
        match self.record::<InstallTask>(&task.id())? {
            Some(known) if known.is_open() && known.install.does_the_same_as(&task.install) => Ok(()),
            _ => self.draft.put(&task),
        }
    }
}

impl Install {
    /// Whether both remove the same, or lead to the same versions.
    pub fn does_the_same_as(&self, other: &Self) -> bool {
        (&self.removal, &self.digest, &self.uses) == (&other.removal, &other.digest, &other.uses)
    }
}

impl RunService {
    /// Takes in a worker's finished installs, by id, each with the cause if it failed. A failure is an event.
    pub fn take_install_news(
        &self,
        caller: &Caller,
        worker: &str,
        news: &BTreeMap<String, Option<String>>,
    ) -> Result<()> {
        self.change(caller, |RunDraft { draft, .. }| {
            for task in draft.read(|tables| tables.records::<InstallTask>(&format!("{worker}\t")))? {
                match news.get(&task.install.id).filter(|_| task.is_open()) {
                    Some(None) => draft.delete::<InstallTask>(&task.id()),
                    Some(Some(cause)) => {
                        let cause: String =
                            cause.chars().skip(cause.chars().count().saturating_sub(MAX_CAUSE)).collect();
                        let what = if task.install.removal.is_some() { "removed" } else { "installed" };
                        draft.announce(Notice {
                            node: Some(task.node.to_string()),
                            state: Some("install-failed".to_owned()),
                            owner: task.owner.clone(),
                            note: Some(format!("`{}` could not be {what}: {cause}", task.activity)),
                            ..Notice::new(Topic::Monitor, draft.now.timestamp())
                        });
                        draft.put(&InstallTask { failure: Some((draft.now, cause)), ..task })?;
                    }
                    None => {}
                }
            }
            Ok(())
        })
    }
}
