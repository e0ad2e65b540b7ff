//! Replies for people, or as JSON.

mod bookings;
mod gantt;
mod knowledge;
mod matches;
mod operating;
mod sources;
mod table;
mod workflows;

use std::io::{self, BufWriter, IsTerminal, Write};

use annotate_snippets::Level;
use serde::Serialize;

pub use self::bookings::{agreement, batch, booking, bookings, history, offers};
pub use self::gantt::gantt;
pub use self::knowledge::{proof, results, saved_queries, updated};
pub use self::matches::{explanation, matches, views};
pub use self::operating::{accounts, configured, simulation, usage};
pub use self::sources::{checked, loaded, status};
pub use self::workflows::workflows;
use super::progress::Bar;
use crate::diagnostic::{Error, Result};

pub struct Printer {
    is_json: bool,
    pub progress: Bar,
}

/// Standard output, on which a reader that has gone away, such as `head`, is no failure.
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
        Self { is_json, progress: Bar::new() }
    }

    pub fn reply<T: Serialize>(&mut self, reply: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        let text = match self.is_json {
            true => serde_json::to_string_pretty(reply).map_err(|cause| Error::io("standard output", &cause.into()))?,
            false => for_people(reply).lines().map(table::harmless).collect::<Vec<_>>().join("\n"),
        };
        self.text(&text)
    }

    /// A document is for another program, and is printed as it is.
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
        _ = writeln!(io::stderr(), "{}", error.render(level, in_colour));
    }
}
