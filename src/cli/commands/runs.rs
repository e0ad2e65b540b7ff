//! The `run` and `logs` commands: submitting a run, and following it to its end.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::json;

use super::booking::from_json;
use super::{DONE, text_or_file};
use crate::agent::{Foreground, interruption};
use crate::api::{Log, Logs, Run, RunRequest, RunState, StepState, operations as op};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::Service;
use crate::cli::args;
use crate::cli::files::read_config;
use crate::cli::print::{self, Printer};

/// Submits or resumes a run, follows it unless it is detached, and returns the exit status.
pub fn run(service: &Service, arguments: args::Run, printer: &mut Printer) -> Result<u8> {
    let config = read_config(&arguments.config)?;
    let resumed = arguments.resume.clone();
    let is_detached = arguments.detach;
    let here = arguments.here;
    let request = request(arguments)?;
    let start = |worker: Option<String>| match &resumed {
        Some(id) => service.call::<op::ShowRun>(&**id),
        None => service.call::<op::Submit>(&RunRequest { worker, ..request.clone() }),
    };
    // `own` is set if this process is to do the work itself. It holds the broker, the name of the run's earlier worker
    // if the run is resumed, and the run's folder.
    let own = match (service.broker(), &resumed) {
        (Some(broker), Some(id)) => broker.foreground_of(id)?.map(|(worker, folder)| (broker, Some(worker), folder)),
        (Some(broker), None) => {
            (here || !(is_detached || broker.has_workers()?)).then(|| (broker, None, request.folder.clone()))
        }
        (None, _) if here => {
            return Err(Error::new(Code::BadRequest, "`--here` needs a database, not `--server`"));
        }
        (None, _) => None,
    };
    let mut watch = Watch {
        service,
        printer,
        is_command: request.want.is_empty() && request.workflow.is_none(),
        printed: BTreeMap::new(),
    };
    let run = match own {
        Some((broker, worker, folder)) => {
            let earlier = resumed.as_deref().map(|id| lock_run(&folder, id)).transpose()?;
            Foreground::with(broker, &config, worker, |foreground| {
                std::fs::metadata(&folder).map_err(|cause| Error::io(&folder, &cause))?;
                let run = start(Some(foreground.name.clone()))?;
                let _lock = earlier
                    .map_or_else(|| lock_run(&folder, &run.id), Ok)
                    .inspect_err(|_| _ = broker.cancel_run(&run.id))?;
                let end = watch.follow(run, |id| foreground.tend().and_then(|()| broker.advance_foreground(id)))?;
                foreground.tend().map(|()| end)
            })?
        }
        None if is_detached => start(None)?,
        None => watch.follow(start(None)?, |id| service.call::<op::ShowRun>(id))?,
    };
    watch.conclude(&run)
}

fn request(arguments: args::Run) -> Result<RunRequest> {
    let args::Run {
        command,
        have,
        may_use,
        want,
        method,
        assume,
        after,
        booking,
        nodes,
        cpus,
        memory,
        gpus,
        exclusive,
        rank,
        project,
        ..
    } = arguments;
    let folder = arguments.folder.unwrap_or_else(|| ".".into());
    let folder =
        std::path::absolute(&folder).map_err(|cause| Error::io(folder.display(), &cause))?.display().to_string();
    let variable = |text: &String| {
        let pair = text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
        pair.ok_or_else(|| Error::new(Code::BadValue, format!("`--env {text}` is not NAME=VALUE")))
    };
    let with_workflow = arguments.workflow.map(|path| from_json(&path, |workflow| json!({ "workflow": workflow })));
    Ok(RunRequest {
        goal: text_or_file(arguments.goal, arguments.file.as_deref())?,
        env: arguments.env.iter().map(variable).collect::<Result<_>>()?,
        duration: arguments.duration.unwrap_or_default(),
        warn: arguments.warn.unwrap_or_default(),
        signal: arguments.signal,
        class: arguments.class.and_then(|name| serde_json::from_value(name.to_lowercase().into()).ok()),
        command,
        have,
        may_use,
        want,
        uses: method.uses,
        avoid: method.avoid,
        order: method.order,
        all_tools: method.all_tools,
        assume,
        folder,
        after,
        booking,
        nodes,
        cpus,
        memory,
        gpus,
        exclusive,
        rank,
        project,
        ..with_workflow.transpose()?.unwrap_or_default()
    })
}

/// Locks the run's folder, so that two processes do not both run its steps. The lock lasts until the file is dropped.
fn lock_run(folder: &str, id: &str) -> Result<std::fs::File> {
    let path = Path::new(folder).join(format!("gridmatch-{id}"));
    let file = std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&path)
        .and_then(|()| std::fs::File::open(&path))
        .map_err(|cause| Error::io(path.display(), &cause))?;
    match file.try_lock() {
        Err(std::fs::TryLockError::WouldBlock) => {
            Err(Error::new(Code::Conflict, format!("another process has `{id}` in the foreground")))
        }
        // Some network file systems have no locks, so any other failure to lock is ignored.
        _ => Ok(file),
    }
}

/// Returns a log's bytes from `offset` on. They come from the log's file if this machine can read it, and otherwise
/// from the text that the broker has sent.
fn text_from(log: &Log, offset: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(&log.path)
        .and_then(|mut file| file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_to_end(&mut bytes)));
    read.map_or_else(|_| log.text.iter().flat_map(|text| text.bytes()).skip(offset as usize).collect(), |_| bytes)
}

fn logs_of(service: &Service, id: &str) -> Result<Logs> {
    service.call::<op::ShowLogs>(id)
}

pub fn logs(service: &Service, id: &str, printer: &mut Printer) -> Result<()> {
    let Logs { logs } = logs_of(service, id)?;
    let whole = |log: &Log| Log { text: Some(String::from_utf8_lossy(&text_from(log, 0)).into_owned()), ..log.clone() };
    printer.reply(&Logs { logs: logs.iter().map(whole).collect() }, |it| {
        let headed = |log: &Log| {
            let text = log.text.as_deref().unwrap_or_default().replace('\t', "    ");
            if it.logs.len() == 1 { text } else { format!("== {}, attempt {}\n{text}", log.step, log.attempt) }
        };
        it.logs.iter().map(headed).collect::<Vec<_>>().join("\n")
    })
}

/// Follows a run, and shows its progress to the user.
struct Watch<'a> {
    service: &'a Service,
    printer: &'a mut Printer,
    /// Whether the run is a single command. If so, the command's output is printed as it comes, and its exit status
    /// becomes this process's.
    is_command: bool,
    /// How many bytes of each log have been printed, by the log's path.
    printed: BTreeMap<String, u64>,
}

impl Watch<'_> {
    /// Polls the run with `next` until it ends. Ctrl-C cancels the run, and an unreachable server is waited for.
    fn follow(&mut self, mut run: Run, next: impl Fn(&str) -> Result<Run>) -> Result<Run> {
        let is_interrupted = interruption()?;
        let started = std::time::Instant::now();
        let mut told = String::new();
        self.is_command &= run.steps.len() == 1;
        self.printer.warn(&Vec::from_iter(run.warnings.iter().map(|text| Error::new(Code::Conflict, text))));
        while run.ended.is_none() {
            let steps =
                run.steps.iter().filter(|it| it.state.is_under_way()).map(|it| format!(", {} {}", it.name, it.state));
            let line = format!(
                "run {}: {}{}",
                run.id,
                run.reason.clone().unwrap_or(run.state.to_string()),
                steps.collect::<String>()
            );
            if line != told {
                self.printer.remark(&line);
                told = line;
            }
            std::thread::sleep((started.elapsed() / 20).clamp(Duration::from_millis(20), Duration::from_millis(500)));
            let latest = if is_interrupted.load(Ordering::Relaxed) {
                self.service.call::<op::CancelRun>(&*run.id).or_else(|_| next(&run.id))
            } else {
                next(&run.id)
            };
            match latest.and_then(|latest| self.pass_on(&latest).map(|()| latest)) {
                Err(error)
                    if matches!(self.service, Service::Remote(_))
                        && [Code::Io, Code::Unreachable].contains(&error.code()) => {}
                latest => run = latest?,
            }
        }
        Ok(run)
    }

    /// Prints what a single command has written to its log since the last call.
    fn pass_on(&mut self, run: &Run) -> Result<()> {
        if !self.is_command || self.printer.is_json() {
            return Ok(());
        }
        for log in logs_of(self.service, &run.id)?.logs {
            if !self.printed.is_empty() && !self.printed.contains_key(&log.path) {
                self.printer
                    .warn(&[Error::new(Code::Io, format!("it is started again, as the class {} allows", run.class))]);
            }
            let printed = self.printed.entry(log.path.clone()).or_default();
            let bytes = text_from(&log, *printed);
            *printed += bytes.len() as u64;
            self.printer.stream(|out| out.write_all(&bytes).map_err(|cause| Error::io("standard output", &cause)))?;
        }
        Ok(())
    }

    /// Prints the run's result, and returns the exit status.
    fn conclude(self, run: &Run) -> Result<u8> {
        let zone = self.service.zone()?;
        let has_failed = matches!(run.state, RunState::Failed | RunState::Cancelled);
        if self.printed.is_empty() {
            self.printer.reply(run, |it| print::run(it, &zone))?;
        }
        if has_failed && !self.printer.is_json() {
            let failed = run.steps.iter().rfind(|it| it.state == StepState::Failed).filter(|_| self.printed.is_empty());
            let log = logs_of(self.service, &run.id)?
                .logs
                .into_iter()
                .rfind(|log| failed.is_some_and(|it| it.name == log.step));
            let text = log.and_then(|log| log.text).unwrap_or_default();
            let lines: Vec<_> = text.lines().rev().take(5).map(str::to_owned).collect();
            self.printer.fail(
                &Error::new(Code::Io, run.reason.clone().unwrap_or_default()).with_notes(lines.into_iter().rev()),
            );
        }
        let last_attempt = run.steps.first().and_then(|step| step.attempts.last());
        let own_status =
            last_attempt.and_then(|it| it.status).filter(|_| self.is_command && run.state == RunState::Failed);
        Ok(if has_failed { own_status.unwrap_or(Code::Io.exit_status()) } else { DONE })
    }
}
