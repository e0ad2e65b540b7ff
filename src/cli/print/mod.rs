//! Prints replies and errors, as text for people or as JSON.

mod bookings;
mod cards;
mod classes;
mod gantt;
mod grid;
mod knowledge;
mod matches;
mod operating;
mod peers;
mod people;
mod sources;
mod table;
mod workflows;

use std::io::{self, BufWriter, IsTerminal, Write};

use annotate_snippets::Level;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::progress::Bar;
use crate::base::diagnostic::{Error, Result};
use crate::export::{day_and_time, with_local_times};

pub use self::bookings::{batch, booking, booking_in_full, bookings, history, offers};
pub use self::cards::{export_lines, free};
pub use self::classes::{class_tree, select_classes};
pub use self::gantt::{beyond_the_page, gantt};
pub use self::grid::{deployments, drained, nodes, run, runs};
pub use self::knowledge::{proof, results, saved_queries, updated};
pub use self::matches::{explanation, matches, views};
pub use self::operating::{accounts, configured, events, simulation, usage};
pub use self::peers::{absences, network, peers};
pub use self::people::{invitations, notice_choices, outbox, people, tokens};
pub use self::sources::{loaded, status};
pub use self::workflows::workflows;

pub struct Printer {
    is_json: bool,
    /// The zone in which times within messages are shown.
    zone: Option<TimeZone>,
    pub progress: Bar,
}

/// A writer to standard output that notes when the reader, such as `head`, has closed the pipe, so that this is not
/// reported as a failure.
struct Output {
    is_closed: bool,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).inspect_err(|cause| self.is_closed |= cause.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().inspect_err(|cause| self.is_closed |= cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl Printer {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, zone: None, progress: Bar::new() }
    }

    /// Starts logging to standard error, for a long-running command.
    pub fn start_log(&mut self, as_json: bool) {
        self.progress.clear();
        let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false);
        // A log on a full disk must not panic the thread that writes to it.
        let log = log.log_internal_errors(false);
        if as_json {
            log.json().flatten_event(true).with_span_list(false).init();
        } else {
            log.with_ansi(io::stderr().is_terminal()).init();
        }
    }

    pub fn is_json(&self) -> bool {
        self.is_json
    }

    /// Prints a progress line to standard error, if that is a terminal.
    pub fn remark(&mut self, line: &str) {
        self.progress.clear();
        if io::stderr().is_terminal() {
            _ = writeln!(io::stderr(), "{}", table::escape_controls(&self.with_local_times(line)));
        }
    }

    /// Sets the zone for times within messages, and returns it.
    pub fn tell_times_in(&mut self, zone: TimeZone) -> TimeZone {
        self.zone.insert(zone).clone()
    }

    fn with_local_times(&self, text: &str) -> String {
        self.zone.as_ref().map_or_else(|| text.to_owned(), |zone| with_local_times(text, zone))
    }

    pub fn reply<T: Serialize>(&mut self, reply: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        let text = if self.is_json {
            serde_json::to_string_pretty(reply).map_err(|cause| Error::io("standard output", &cause.into()))?
        } else {
            self.with_local_times(&for_people(reply)).lines().map(table::escape_controls).collect::<Vec<_>>().join("\n")
        };
        self.text(&text)
    }

    /// Prints `document` unchanged, since it is meant for another program. With no document, or with `--json`, prints
    /// the reply.
    pub fn document_or<T: Serialize>(
        &mut self,
        document: Option<&str>,
        reply: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        match document.filter(|_| !self.is_json) {
            Some(document) => self.text(document),
            None => self.reply(reply, for_people),
        }
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        self.stream(|out| write!(out, "{text}{end}").map_err(|cause| Error::io("standard output", &cause)))
    }

    pub fn stream(&mut self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.progress.clear();
        let mut out = BufWriter::with_capacity(1 << 16, Output { is_closed: false });
        let outcome = write(&mut out).and_then(|()| out.flush().map_err(|cause| Error::io("standard output", &cause)));
        if out.get_ref().is_closed { Ok(()) } else { outcome }
    }

    pub fn warn(&mut self, warnings: &[Error]) {
        warnings.iter().for_each(|warning| self.diagnose(warning, Level::WARNING));
    }

    /// Reports the error, and returns the exit status for it.
    pub fn fail(&mut self, error: &Error) -> u8 {
        if !self.is_json || self.reply(&serde_json::json!({ "error": error }), |_| String::new()).is_err() {
            self.diagnose(error, Level::ERROR);
        }
        error.code().exit_status()
    }

    fn diagnose(&mut self, error: &Error, level: Level<'static>) {
        self.progress.clear();
        let in_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let spell = |time| self.zone.as_ref().map_or_else(|| format!("{time}"), |zone| day_and_time(time, zone));
        _ = writeln!(io::stderr(), "{}", error.with_times_spelt(spell).render(level, in_colour));
    }
}
