//! The keeper's side: supervises one task until it is over or no longer wanted.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT};

use super::folder::{AGENT_LOCK, TaskFolder};
use crate::agent::jobs::Processes;
use crate::agent::logins::Logins;
use crate::agent::process::Call;
use crate::agent::supervisor::TaskSupervisor;
use crate::api::agents::TaskState;
use crate::base::diagnostic::{Error, Result};

const PAUSE: Duration = Duration::from_millis(100);

/// Keeps the task that `folder` describes. `command` runs the watchdog under the task's login. When this process ends,
/// the watchdog stops whatever is left of the task.
pub fn keep(folder: &Path, command: &[String]) -> Result<()> {
    let fault = |cause| Error::io(folder.display(), &cause);
    // A task would inherit a signal that is ignored, as under `nohup`, but starts with the default for one that is caught.
    for signal in [SIGHUP, SIGINT] {
        signal_hook::flag::register(signal, Arc::<AtomicBool>::default()).map_err(fault)?;
    }
    let files = TaskFolder(folder.to_owned());
    let script = std::fs::read_to_string(files.script()).map_err(fault)?;
    let mut orders = files.orders().map_err(fault)?;
    let processes = Processes::new(move |_| Ok((Call::of(command).command, script.clone())));
    let mut supervisor = TaskSupervisor::new(Box::new(processes), Logins::Own);
    let mut agent_seen = Instant::now();
    let mut written = None;
    loop {
        supervisor.align(vec![orders.task.clone()])?;
        supervisor.tend()?;
        let mut state = supervisor.state_of(&orders.task.id).cloned().unwrap_or(TaskState::Queued);
        if is_agent_there(folder) {
            agent_seen = Instant::now();
        } else if orders.task.is_restartable && !state.is_over() && agent_seen.elapsed().as_secs() >= orders.patience {
            state = TaskState::Lost("its agent was away for too long".to_owned());
        }
        // A full disk must not end the task, so a failed write is only tried again.
        if written.as_ref() != Some(&state) && files.set_state(&state).is_ok() {
            written = Some(state.clone());
        }
        if written.as_ref().is_some_and(TaskState::is_over) {
            return Ok(());
        }
        std::thread::sleep(if state == TaskState::Queued { PAUSE / 10 } else { PAUSE });
        match files.orders() {
            Ok(latest) => orders = latest,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            Err(_) => {}
        }
    }
}

fn is_agent_there(folder: &Path) -> bool {
    File::open(folder.with_file_name(AGENT_LOCK)).is_ok_and(|file| file.try_lock().is_err())
}
