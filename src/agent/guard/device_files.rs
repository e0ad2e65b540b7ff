//! Changes who may open the cards' device files, and changes it back. What a file was like is saved before it is
//! changed, so any later agent can put it back, with or without a broker.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::access_list;
use crate::agent::config::{CardPolicy, Config};
use crate::agent::state::{Memory, usual_folder};
use crate::base::diagnostic::{Code, Error, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Ownership {
    uid: u32,
    mode: u32,
    #[serde(default)]
    access_list: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Locked {
    card: String,
    original: Ownership,
}

pub struct DeviceFiles {
    locked: Memory<BTreeMap<PathBuf, Locked>>,
    /// A locked file that keeps a second agent's hands off the device files. It is `None` once this agent is stopping.
    /// The mutex is held during each change.
    turn: Mutex<Option<File>>,
}

impl Ownership {
    fn of(path: &Path) -> io::Result<Self> {
        std::fs::metadata(path).map(|it| Self {
            uid: it.uid(),
            mode: it.mode() & 0o7777,
            access_list: access_list::read(path),
        })
    }

    fn give(&self, path: &Path) -> io::Result<()> {
        std::os::unix::fs::chown(path, Some(self.uid), None)?;
        access_list::write(path, self.access_list.as_deref())?;
        std::fs::set_permissions(path, PermissionsExt::from_mode(self.mode))
    }
}

impl DeviceFiles {
    /// Takes charge of the device files if the policy is to lock them. Under any other policy, this only unlocks what
    /// an earlier agent has left locked.
    pub fn open(config: &Config) -> Result<Option<Self>> {
        let locks = config.cards.policy == CardPolicy::Lock;
        let Some(folder) = config.state.clone().or_else(usual_folder) else { return Ok(None) };
        let locked = Memory::<BTreeMap<_, _>>::in_file(folder, "locks.json")?;
        if !locks && locked.recall().is_empty() {
            return Ok(None);
        }
        let turn =
            std::fs::create_dir_all(&locked.folder).and_then(|()| File::create(locked.folder.join("locks.lock")));
        let turn = turn.map_err(|cause| Error::io(locked.folder.display(), &cause))?;
        if turn.try_lock().is_err() {
            let conflict = Error::new(Code::Conflict, "another agent locks this machine's cards");
            return if locks { Err(conflict) } else { Ok(None) };
        }
        let files = Self { locked, turn: Some(turn).into() };
        if locks { Ok(Some(files)) } else { files.unlock_all_but(&[]).map(|()| None) }
    }

    pub fn are_locked(&self) -> bool {
        !self.locked.recall().is_empty()
    }

    /// The file that is locked for a card.
    pub fn file_of(&self, card: &str) -> Option<PathBuf> {
        self.locked.recall().into_iter().find(|(_, locked)| locked.card == card).map(|(path, _)| path)
    }

    /// Lets only `uid`, `sharers` and root open a card's file.
    pub fn lock(&self, card: &str, path: &Path, uid: u32, sharers: &[u32]) -> Result<()> {
        let turn = self.turn.lock();
        if turn.is_none() {
            return Err(Error::new(Code::Unavailable, "the agent is stopping"));
        }
        let fault = |cause| Error::io(path.display(), &cause);
        // With an access list, the mode's bits for the group are the most that the list may give.
        let wanted = match sharers {
            [] => Ownership { uid, mode: 0o600, access_list: None },
            _ => Ownership { uid, mode: 0o660, access_list: Some(access_list::letting_in(sharers)) },
        };
        let present = Ownership::of(path).map_err(fault)?;
        self.locked.amend(|all| {
            let original = all.get(path).map_or(&present, |earlier| &earlier.original).clone();
            all.insert(path.to_owned(), Locked { card: card.to_owned(), original });
        })?;
        if present == wanted { Ok(()) } else { wanted.give(path).map_err(fault) }
    }

    pub fn unlock_all_but(&self, kept: &[PathBuf]) -> Result<()> {
        let _turn = self.turn.lock();
        for (path, Locked { original, .. }) in self.locked.recall().into_iter().filter(|(path, _)| !kept.contains(path))
        {
            // A file that is gone, or that we never managed to change, needs nothing.
            if Ownership::of(&path).is_ok_and(|present| present != original) {
                original.give(&path).map_err(|cause| Error::io(path.display(), &cause))?;
            }
            self.locked.amend(|all| _ = all.remove(&path))?;
        }
        Ok(())
    }

    /// Unlocks all files, and locks none again.
    pub fn release(&self) -> Result<()> {
        let _turn = self.turn.lock().take();
        self.unlock_all_but(&[])
    }
}
