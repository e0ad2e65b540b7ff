//! Locks booked cards so that only their owners and root can open them, and checks whether each lock holds.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::cards::{Card, is_ignored};
use super::device_files::DeviceFiles;
use crate::agent::config::Config;
use crate::agent::logins::{is_system_id, login_name};
use crate::base::diagnostic::Result;

/// A device file that has been given to a card's owner.
struct Lock {
    path: PathBuf,
    /// Why it may not keep others off all the same.
    doubt: Option<String>,
}

/// Locks the cards as their bookings require, and unlocks all others. Returns the name of each booked card, with the
/// reason if its lock does not hold.
pub fn align(files: &DeviceFiles, cards: &[Card<'_>], config: &Config) -> Result<BTreeMap<String, Option<String>>> {
    let kept = cards.iter().filter(|card| card.booking.is_some() || config.cards.require_booking);
    let locks: Vec<_> = kept.map(|card| (card, lock(files, card, &config.cards.system_root))).collect();
    let paths: Vec<_> = locks.iter().filter_map(|(_, lock)| Some(lock.as_ref().ok()?.path.clone())).collect();
    files.unlock_all_but(&paths)?;

    let booked: Vec<_> = locks.into_iter().filter(|(card, _)| card.booking.is_some()).collect();
    let openers = if booked.is_empty() { Vec::new() } else { openers(&paths, config) };
    let verdict = |(card, lock): (&Card<'_>, Result<Lock, String>)| {
        let fault = lock.map_or_else(Some, |Lock { path, doubt }| {
            let holders = openers.iter().filter(|(open, _)| *open == path).map(|(_, login)| &**login);
            let mut logins = holders.chain(card.processes.iter().filter_map(|it| it.login.as_deref()));
            let other = logins.find(|login| !card.is_owner(login));
            doubt.or(other.map(|login| format!("{login} has it open")))
        });
        (card.name.to_owned(), fault.map(|cause| format!("the lock on {} does not hold: {cause}", card.name)))
    };
    Ok(booked.into_iter().map(verdict).collect())
}

/// Gives a card's device file to the booking's owner, or with no booking to root.
fn lock(files: &DeviceFiles, card: &Card<'_>, root: &Path) -> Result<Lock, String> {
    let uid = match (card.booking, &card.owner) {
        (None, _) => 0,
        (Some(booking), None) => return Err(format!("the agent's configuration gives {} no login", booking.user)),
        (_, Some(owner)) => owner.uid.as_raw(),
    };
    let is_reset = card.gpu.is_some_and(|gpu| gpu.minor_number.is_some()) && !leaves_modes_alone(root);
    let reset = "NVIDIA's driver resets its device files unless it is loaded with `NVreg_ModifyDeviceFiles=0`";
    let lock = match (device_file(card, root), files.file_of(card.name)) {
        (Ok(path), _) => Lock { path, doubt: is_reset.then(|| reset.to_owned()) },
        // A driver that fails to answer for a moment must not open the card to all.
        (Err(_), Some(path)) => Lock { path, doubt: Some("the driver does not list it at present".to_owned()) },
        (Err(cause), None) => return Err(cause),
    };
    let sharers: Vec<_> = card.sharers.iter().map(|user| user.uid.as_raw()).collect();
    files.lock(card.name, &lock.path, uid, &sharers).map_err(|error| error.message().to_owned())?;
    Ok(lock)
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
        let targets = descriptors.filter_map(|it| std::fs::read_link(it.path()).ok());
        // A file that has been made anew is still open under its old name, with this mark.
        let paths = targets.map(|it| PathBuf::from(it.to_string_lossy().trim_end_matches(" (deleted)")));
        for file in paths.filter(|it| files.contains(it)) {
            let login = login_name(uid);
            let program = std::fs::read_to_string(process.path().join("comm")).unwrap_or_default();
            if !is_ignored(&process.path(), Some(&login), Some(program.trim()), config) {
                found.push((file, login));
            }
        }
    }
    found
}
