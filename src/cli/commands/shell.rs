//! The commands `env` and `shell`, which get a user to work on the cards that they have booked.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::agent::host_name;
use crate::api::{ClaimRequest, Environment, NodeEnvironment, operations as op};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::shell::typed;
use crate::broker::Service;
use crate::cli::args::Workplace;
use crate::cli::print::{self, Printer};

/// The words that start the user's own login shell, whichever that is on the node.
const LOGIN_SHELL: [&str; 3] = ["sh", "-c", r#"exec "${SHELL:-sh}" -l"#];

pub fn env(service: &Service, place: &Workplace, printer: &mut Printer) -> Result<()> {
    let environment = service.call::<op::ShowEnvironment>(&*place.id)?;
    let node = chosen_node(&environment, place.node.as_deref())?;
    let mut warnings = environment.warnings.clone();
    if environment.nodes.len() > 1 && place.node.is_none() && !is_this_machine(node) {
        warnings.push(format!("these are the variables for {}; `--node` names another of its nodes", node.node));
    }
    let mut warnings: Vec<_> = warnings.into_iter().map(|text| Error::new(Code::Conflict, text)).collect();
    warnings.extend((!environment.is_running).then(|| not_started(&environment)));
    printer.warn(&warnings);
    printer.document_or(Some(&print::export_lines(node).join("\n")), &environment, |_| String::new())
}

/// Claims the booking, and replaces this process with a shell in it, or with `program`. Returns only on a failure.
pub fn shell(
    service: &Service,
    place: &Workplace,
    is_here: bool,
    program: &[String],
    printer: &mut Printer,
) -> Result<()> {
    let environment = service.call::<op::ShowEnvironment>(&*place.id)?;
    if !environment.is_running {
        return Err(not_started(&environment));
    }
    let node = chosen_node(&environment, place.node.as_deref())?;
    let mut command = if node.broker.is_some() && !is_here {
        over_ssh(node, program)
    } else if !node.launcher.is_empty() {
        through_batch_system(node, program)
    } else if is_here || is_this_machine(node) {
        on_this_machine(node, program)
    } else {
        over_ssh(node, program)
    };
    printer.warn(&Vec::from_iter(environment.warnings.iter().map(|text| Error::new(Code::Conflict, text))));
    service.call::<op::Claim>(&(environment.id.clone(), ClaimRequest::default()))?;
    printer.remark(&format!("Booking {} on {}, until {}", environment.id, node.node, environment.end));
    if let Some(broker) = service.broker() {
        broker.close()?;
    }
    let cause = command.exec();
    Err(Error::io(command.get_program().display(), &cause))
}

fn not_started(Environment { id, start, .. }: &Environment) -> Error {
    Error::new(Code::Conflict, format!("`{id}` does not start until {start}")).with_times([*start])
}

fn chosen_node<'a>(environment: &'a Environment, name: Option<&str>) -> Result<&'a NodeEnvironment> {
    let mut nodes = environment.nodes.iter();
    let chosen = match name {
        Some(name) => nodes.find(|node| node.node.eq_ignore_ascii_case(name)),
        None => nodes.find(|node| is_this_machine(node)).or(environment.nodes.first()),
    };
    chosen.ok_or_else(|| {
        let names: Vec<_> = environment.nodes.iter().map(|node| &*node.node).collect();
        let message = format!("`{}` has {}, and not `{}`", environment.id, names.join(", "), name.unwrap_or_default());
        Error::new(Code::NotFound, message)
    })
}

/// Whether the node has this machine's host name. One of the two may lack the domain.
fn is_this_machine(node: &NodeEnvironment) -> bool {
    let own = host_name().to_lowercase();
    let is_short_for =
        |short: &str, long: &str| long.strip_prefix(short).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    node.broker.is_none()
        && [&node.node, &node.host]
            .map(|name| name.to_lowercase())
            .iter()
            .any(|it| is_short_for(it, &own) || is_short_for(&own, it))
}

fn on_this_machine(node: &NodeEnvironment, program: &[String]) -> Command {
    let shell = std::env::var("SHELL").ok().filter(|shell| !shell.is_empty()).unwrap_or_else(|| "sh".to_owned());
    let mut command = Command::new(program.first().unwrap_or(&shell));
    command.args(program.iter().skip(1)).envs(&node.variables);
    if !node.path.is_empty() {
        command.env("PATH", Vec::from_iter(node.path.iter().cloned().chain(std::env::var("PATH"))).join(":"));
    }
    node.unset.iter().for_each(|name| _ = command.env_remove(name));
    command
}

fn over_ssh(node: &NodeEnvironment, program: &[String]) -> Command {
    let unset = node.unset.iter().flat_map(|name| ["-u".to_owned(), name.clone()]);
    let set = node.variables.iter().map(|(name, value)| format!("{name}={value}"));
    let terminal = (is_interactive() && !node.launcher.is_empty()).then(|| "--pty".to_owned());
    let launcher = node.launcher.iter().cloned().chain(terminal);
    let words =
        ["env".to_owned()].into_iter().chain(unset).chain(set).chain(launcher).chain(program_or_shell(node, program));
    // ssh hands the remote shell one line, so each word is quoted for that.
    let line: Vec<_> = words.map(|word| typed(&word)).collect();
    let mut command = Command::new("ssh");
    command.args(is_interactive().then_some("-t")).arg("--").arg(&node.host).arg(line.join(" "));
    command
}

fn through_batch_system(node: &NodeEnvironment, program: &[String]) -> Command {
    let mut command = Command::new(&node.launcher[0]);
    command.args(&node.launcher[1..]).args(is_interactive().then_some("--pty"));
    command.args(program_or_shell(node, program)).envs(&node.variables);
    command
}

/// The words that start the program, or else a shell, with the booking's tools first on the PATH.
fn program_or_shell(node: &NodeEnvironment, program: &[String]) -> Vec<String> {
    let owned = |words: &[&str]| Vec::from_iter(words.iter().map(|word| (*word).to_owned()));
    match (&node.path[..], program) {
        ([], []) => owned(&LOGIN_SHELL),
        ([], program) => program.to_vec(),
        // A login shell would set the PATH anew.
        (path, []) => owned(&["sh", "-c", r#"PATH="$0:$PATH" exec "${SHELL:-sh}""#, &path.join(":")]),
        (path, program) => {
            [owned(&["sh", "-c", r#"export PATH="$0:$PATH"; exec "$@""#, &path.join(":")]), program.to_vec()].concat()
        }
    }
}

fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}
