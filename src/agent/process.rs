//! Running a program: by its list of arguments, in a process group of its own, and for a limited time.

use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Seconds;

/// Mage's limit on a benchmark, and ours on all that states no other.
pub const MINUTE: Seconds = Seconds(60);
/// The variables of this process that no program which it starts gets to see.
pub const SECRETS: [&str; 5] =
    ["GRIDMATCH_TOKEN", "GRIDMATCH_PEER_TOKEN", "GRIDMATCH_DB", "GRIDMATCH_TICKET", "PGPASSWORD"];
/// In bytes, of what a program prints.
const MAX_OUTPUT: u64 = 256 << 20;

pub struct Call {
    pub command: Command,
    input: String,
    limit: Seconds,
}

impl Call {
    pub fn of(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut words = words.into_iter().map(|word| word.as_ref().to_owned());
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).process_group(0);
        SECRETS.iter().for_each(|name| _ = command.env_remove(name));
        Self { command, input: String::new(), limit: MINUTE }
    }

    pub fn within(self, limit: Seconds) -> Self {
        Self { limit, ..self }
    }

    pub fn reading(self, input: impl Into<String>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn with(mut self, variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        variables.into_iter().for_each(|(name, value)| _ = self.command.env(name.as_ref(), value.as_ref()));
        self
    }

    /// What it prints, if it succeeds. Files, unlike pipes, need no reader and are not held open by what it leaves behind.
    pub fn output(mut self) -> Result<String> {
        let name = format!("`{}`", self.command.get_program().display());
        let mut run = || {
            let [mut input, output, complaints] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
            input.write_all(self.input.as_bytes()).and_then(|()| input.rewind())?;
            let mut child =
                self.command.stdin(input).stdout(output.try_clone()?).stderr(complaints.try_clone()?).spawn()?;
            let is_too_much =
                || [&output, &complaints].iter().any(|it| it.metadata().is_ok_and(|it| it.len() > MAX_OUTPUT));
            Ok((finish(&mut child, self.limit, is_too_much)?, ending(output, MAX_OUTPUT)?, ending(complaints, 400)?))
        };
        match run().map_err(|cause: std::io::Error| Error::new(Code::Io, format!("{name} cannot be run: {cause}")))? {
            (Ok(()), output, _) => Ok(output),
            (Err(cause), _, complaints) if complaints.trim().is_empty() => {
                Err(Error::new(Code::Io, format!("{name} {cause}")))
            }
            (Err(cause), _, complaints) => Err(Error::new(
                Code::Io,
                format!("{name} {cause}: {}", complaints.split_whitespace().collect::<Vec<_>>().join(" ")),
            )),
        }
    }
}

fn ending(mut file: std::fs::File, bytes: u64) -> std::io::Result<String> {
    let mut text = Vec::new();
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(bytes)))?;
    file.take(bytes).read_to_end(&mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Waits for the leader of a process group, and then kills the group. Says how it failed, if it did.
pub fn finish(
    child: &mut Child,
    limit: Seconds,
    is_too_much: impl Fn() -> bool,
) -> std::io::Result<Result<(), String>> {
    let started = Instant::now();
    let id = Pid::from_child(child);
    // It is not reaped yet, so that its number cannot pass to another group before the kill.
    let has_ended = || waitid(WaitId::Pid(id), WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT);
    let cut_short = loop {
        match has_ended()? {
            _ if is_too_much() => break Some("printed too much".to_owned()),
            Some(_) => break None,
            None if started.elapsed() >= limit.duration() => break Some(format!("was killed after {limit}")),
            None => {
                std::thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)))
            }
        }
    };
    _ = kill_process_group(id, Signal::KILL);
    let status = child.wait()?;
    Ok(cut_short.or_else(|| failure(status)).map_or(Ok(()), Err))
}

/// Such as `exited with 3`.
pub fn failure(status: ExitStatus) -> Option<String> {
    match (status.code(), status.signal()) {
        (Some(0), _) => None,
        (Some(code), _) => Some(format!("exited with {code}")),
        (_, signal) => Some(format!("was killed by signal {}", signal.unwrap_or(0))),
    }
}
