//! Locks cards by the owners and modes of their device files, so that only a booking's owner and root can open them.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::unistd::User;
use parking_lot::Mutex;

use super::cards::{Card, is_ignored};
use crate::agent::config::Config;
use crate::agent::logins::is_system_id;
use crate::agent::reporter::StatusReporter;
use crate::agent::state::{Memory, Ownership};
use crate::api::enforcement::CardFindings;
use crate::api::operations as op;
use crate::base::diagnostic::{Error, Result};
use crate::broker::Service;

/// The locks of one machine. What a file was like is saved before it is changed, so any later agent can put it back.
pub struct Locks {
    memory: Arc<Memory>,
    service: Service,
    node: String,
    /// Whether the agent is stopping, after which nothing is locked. The mutex is held during each change of the files.
    is_released: Mutex<bool>,
}

impl Ownership {
    fn of(path: &Path) -> io::Result<Self> {
        std::fs::metadata(path).map(|it| Self { uid: it.uid(), mode: it.mode() & 0o7777 })
    }

    fn give(self, path: &Path) -> io::Result<()> {
        std::os::unix::fs::chown(path, Some(self.uid), None)?;
        std::fs::set_permissions(path, PermissionsExt::from_mode(self.mode))
    }
}

impl Locks {
    pub fn new(reporter: &StatusReporter<'_>) -> Self {
        Self {
            memory: reporter.memory.clone(),
            service: reporter.service.clone(),
            node: reporter.node.clone(),
            is_released: false.into(),
        }
    }

    pub fn are_set(&self) -> bool {
        !self.memory.recall().locked.is_empty()
    }

    /// Unlocks all cards for good, and tells the broker so.
    pub fn release(&self) -> Result<()> {
        let mut is_released = self.is_released.lock();
        *is_released = true;
        if self.are_set() {
            self.unlock_all_but(&[])?;
            let findings = CardFindings { node: self.node.clone(), has_stopped: true, ..CardFindings::default() };
            self.service.call::<op::GuardCards>(&findings)?;
        }
        Ok(())
    }

    /// Locks the cards as their bookings require, and unlocks all others. Returns the name of each booked card, with
    /// the reason if its lock does not hold.
    pub fn align(&self, cards: &[Card<'_>], config: &Config) -> Result<BTreeMap<String, Option<String>>> {
        let is_released = self.is_released.lock();
        let kept =
            cards.iter().filter(|card| !*is_released && (card.booking.is_some() || config.cards.require_booking));
        let locks: Vec<_> = kept.map(|card| (card, self.lock(card, config))).collect();
        let paths: Vec<_> =
            locks.iter().filter_map(|(_, lock)| lock.as_ref().ok()).map(|(path, _)| path.clone()).collect();
        self.unlock_all_but(&paths)?;
        let booked: Vec<_> = locks.into_iter().filter(|(card, _)| card.booking.is_some()).collect();
        let openers = if booked.is_empty() { Vec::new() } else { openers(&paths, config) };
        let verdict = |(card, lock): (&Card<'_>, Result<(PathBuf, Option<String>), String>)| {
            let fault = lock.map_or_else(Some, |(path, doubt)| {
                let holders = openers.iter().filter(|(open, _)| *open == path).map(|(_, login)| &**login);
                let mut logins = holders.chain(card.processes.iter().filter_map(|it| it.login.as_deref()));
                let other = logins.find(|login| !card.is_owner(login));
                doubt.or(other.map(|login| format!("{login} has it open")))
            });
            (card.name.to_owned(), fault.map(|cause| format!("the lock on {} does not hold: {cause}", card.name)))
        };
        Ok(booked.into_iter().map(verdict).collect())
    }

    /// Gives a card's device file to the booking's owner, or with no booking to root. Returns the file, with the reason
    /// if the driver may undo that.
    fn lock(&self, card: &Card<'_>, config: &Config) -> Result<(PathBuf, Option<String>), String> {
        let root = &config.cards.system_root;
        let path = device_file(card, root)?;
        let uid = match (card.booking, &card.owner) {
            (None, _) => 0,
            (Some(booking), None) => return Err(format!("the agent's configuration gives {} no login", booking.user)),
            (_, Some(login)) => {
                User::from_name(login).ok().flatten().ok_or(format!("there is no login `{login}`"))?.uid.as_raw()
            }
        };
        let cannot = |cause: io::Error| format!("{}: {cause}", path.display());
        let wanted = Ownership { uid, mode: 0o600 };
        let present = Ownership::of(&path).map_err(cannot)?;
        if present != wanted {
            let saved = self.memory.amend(|state| _ = state.locked.entry(path.clone()).or_insert(present));
            saved.map_err(|error| error.message().to_owned())?;
            wanted.give(&path).map_err(cannot)?;
        }
        let is_nvidia = card.gpu.is_some_and(|gpu| gpu.minor_number.is_some());
        let doubt = "NVIDIA's driver resets its device files unless it is loaded with `NVreg_ModifyDeviceFiles=0`";
        Ok((path, (is_nvidia && !leaves_modes_alone(root)).then(|| doubt.to_owned())))
    }

    fn unlock_all_but(&self, kept: &[PathBuf]) -> Result<()> {
        for (path, original) in self.memory.recall().locked.into_iter().filter(|(path, _)| !kept.contains(path)) {
            // A file that is gone, or that we never managed to change, needs nothing.
            if Ownership::of(&path).is_ok_and(|present| present != original) {
                original.give(&path).map_err(|cause| Error::io(path.display(), &cause))?;
            }
            self.memory.amend(|state| _ = state.locked.remove(&path))?;
        }
        Ok(())
    }
}

/// The file that a program must open to compute on a card.
fn device_file(card: &Card<'_>, root: &Path) -> Result<PathBuf, String> {
    let gpu = card.gpu.ok_or("it is a slice, or the driver does not list it")?;
    let path = match (gpu.minor_number, &gpu.bus_address) {
        (Some(number), _) => root.join(format!("dev/nvidia{number}")),
        (None, Some(address)) if gpu.vendor != "NVIDIA" => root.join(format!("dev/dri/by-path/pci-{address}-render")),
        _ => return Err("its driver does not name its device file".to_owned()),
    };
    path.canonicalize().map_err(|cause| format!("{}: {cause}", path.display()))
}

fn leaves_modes_alone(root: &Path) -> bool {
    let parameters = std::fs::read_to_string(root.join("proc/driver/nvidia/params")).unwrap_or_default();
    parameters.lines().any(|line| line.split_whitespace().eq(["ModifyDeviceFiles:", "0"]))
}

/// The people's logins that have one of these files open, each with the file. A lock does nothing about those.
fn openers(files: &[PathBuf], config: &Config) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(uid) = process.metadata().ok().map(|it| it.uid()).filter(|uid| !is_system_id(*uid)) else { continue };
        let descriptors = std::fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten();
        for file in descriptors.filter_map(|it| std::fs::read_link(it.path()).ok()).filter(|it| files.contains(it)) {
            let login = User::from_uid(uid.into()).ok().flatten().map_or(uid.to_string(), |user| user.name);
            let program = std::fs::read_to_string(process.path().join("comm")).unwrap_or_default();
            if !is_ignored(Some(&login), Some(program.trim()), config) {
                found.push((file, login));
            }
        }
    }
    found
}
