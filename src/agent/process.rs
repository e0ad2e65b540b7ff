//! Running a program: by its list of arguments, in a process group of its own, and for a limited time.

use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Seconds;

/// The default time limit of a program. It is also the longest that a benchmark may be given, as in the Mage grid
/// middleware.
pub const MINUTE: Seconds = Seconds(60);
/// The environment variables that hold secrets. They are removed from every program that the agent starts.
pub const SECRETS: [&str; 5] =
    ["GRIDMATCH_TOKEN", "GRIDMATCH_PEER_TOKEN", "GRIDMATCH_DB", "GRIDMATCH_TICKET", "PGPASSWORD"];
/// The most bytes that a program may print before it is killed.
const MAX_OUTPUT: u64 = 256 << 20;

/// A program that is ready to run, with its standard input and its time limit.
pub struct Call {
    pub command: Command,
    input: String,
    limit: Seconds,
    complains_on_output: bool,
}

impl Call {
    pub fn of(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut words = words.into_iter().map(|word| word.as_ref().to_owned());
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).process_group(0);
        for name in SECRETS {
            command.env_remove(name);
        }
        Self { command, input: String::new(), limit: MINUTE, complains_on_output: false }
    }

    /// Quotes the program's standard output in the error, if it fails and prints nothing on standard error.
    pub fn complaining_on_output(self) -> Self {
        Self { complains_on_output: true, ..self }
    }

    pub fn within(self, limit: Seconds) -> Self {
        Self { limit, ..self }
    }

    pub fn reading(self, input: impl Into<String>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn with(mut self, variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        for (name, value) in variables {
            self.command.env(name.as_ref(), value.as_ref());
        }
        self
    }

    /// Runs the program, and returns its standard output if it succeeds. Output goes to temporary files: unlike pipes,
    /// they need no reader thread, and a background process that inherits them cannot make us wait.
    pub fn output(mut self) -> Result<String> {
        let name = format!("`{}`", self.command.get_program().display());
        let mut run = || {
            let [mut input, output, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
            input.write_all(self.input.as_bytes()).and_then(|()| input.rewind())?;
            let mut child =
                self.command.stdin(input).stdout(output.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
            let is_too_much =
                || [&output, &stderr].iter().any(|it| it.metadata().is_ok_and(|it| it.len() > MAX_OUTPUT));
            Ok((finish(&mut child, self.limit, is_too_much)?, tail(output, MAX_OUTPUT)?, tail(stderr, 400)?))
        };
        match run().map_err(|cause: std::io::Error| Error::new(Code::Io, format!("{name} cannot be run: {cause}")))? {
            (Ok(()), output, _) => Ok(output),
            (Err(cause), output, stderr) => {
                let complaint = if stderr.trim().is_empty() && self.complains_on_output { output } else { stderr };
                let words: String =
                    complaint.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(400).collect();
                let colon = if words.is_empty() { "" } else { ": " };
                Err(Error::new(Code::Io, format!("{name} {cause}{colon}{words}")))
            }
        }
    }
}

/// Reads the last `bytes` bytes of a file.
fn tail(mut file: std::fs::File, bytes: u64) -> std::io::Result<String> {
    let mut text = Vec::new();
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(length.saturating_sub(bytes)))?;
    file.take(bytes).read_to_end(&mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Waits for the leader of a process group, and then kills the group. The wait ends early after `limit`, or once
/// `is_too_much` says that the output is too large. The inner error says how the program failed.
pub fn finish(
    child: &mut Child,
    limit: Seconds,
    is_too_much: impl Fn() -> bool,
) -> std::io::Result<Result<(), String>> {
    let started = Instant::now();
    let id = Pid::from_child(child);
    // The child is not reaped here, so that its id cannot pass to another process group before the kill.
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

/// Describes an unsuccessful exit status, as in `exited with 3`. Returns `None` for success.
pub fn failure(status: ExitStatus) -> Option<String> {
    match (status.code(), status.signal()) {
        (Some(0), _) => None,
        (Some(code), _) => Some(format!("exited with {code}")),
        (_, signal) => Some(format!("was killed by signal {}", signal.unwrap_or(0))),
    }
}
