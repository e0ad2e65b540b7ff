//! The command line. It translates and prints, and decides nothing.

mod args;
mod commands;
mod connection;
mod files;
mod login;
mod ontologies;
mod print;
mod progress;
mod secrets;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches};

use self::args::Arguments;
use self::print::Printer;
use crate::base::diagnostic::{Code, Error};

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let thread = std::thread::Builder::new().stack_size(crate::base::STACK_SIZE).spawn(run);
    ExitCode::from(thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Code::Internal.exit_status()))
}

fn run() -> u8 {
    let arguments = match parse() {
        Ok(arguments) => arguments,
        Err(cause)
            if cause.use_stderr()
                && wants_json()
                && cause.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            let text = cause.to_string();
            let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            return Printer::new(true)
                .fail(&Error::new(Code::BadRequest, message.split_whitespace().collect::<Vec<_>>().join(" ")));
        }
        Err(cause) => cause.exit(),
    };
    if arguments.command.may_run_for_long() {
        secrets::move_to_environment(&arguments.global);
    }
    let mut printer = Printer::new(arguments.global.json);
    let text_file = arguments.command.text_file();
    commands::run(arguments, &mut printer).unwrap_or_else(|error| printer.fail(&error.in_file(text_file.as_deref())))
}

/// Parses the command line. A `--db` flag on the command line overrides a server that only the environment names.
fn parse() -> Result<Arguments, clap::Error> {
    let matches = args::grouped_by_task(Arguments::command()).try_get_matches()?;
    let is_typed = |flag| matches.value_source(flag) == Some(ValueSource::CommandLine);
    let mut arguments = Arguments::from_arg_matches(&matches)?;
    arguments.global.server.take_if(|_| is_typed("db") && !is_typed("server"));
    Ok(arguments)
}

/// Whether JSON output was asked for. This is for reporting arguments that clap could not parse.
fn wants_json() -> bool {
    let is_set = std::env::var("GRIDMATCH_JSON")
        .is_ok_and(|value| !["", "0", "false", "no", "off"].contains(&&*value.to_lowercase()));
    is_set || std::env::args_os().any(|argument| argument == "--json")
}
