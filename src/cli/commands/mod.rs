//! Runs each command: turns its arguments into a request, and hands the reply to the printer.

mod booking;
mod check;
mod grid;
mod operating;
mod people;
mod runs;
mod serve;
mod shell;

use std::path::Path;

use super::args::{Arguments, Choice, Command, Compose, Files, Import, Match, PeopleCommand, ViewCommand};
use super::print::{self, Printer};
use super::{connection, files, login, ontologies};
use crate::api::pages::Everything;
use crate::api::{operations as op, *};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::{Broker, Service};

const DONE: u8 = 0;

/// Connects to the broker, runs the command, and returns the exit status.
pub fn run(Arguments { command, global }: Arguments, printer: &mut Printer) -> Result<u8> {
    match &command {
        Command::Keep { folder, command } => return crate::agent::keep(folder, command).map(|()| DONE),
        Command::Login { url } => return login::login(url, &global, printer).map(|()| DONE),
        Command::Logout => return login::logout(printer).map(|()| DONE),
        _ => {}
    }
    let may_use_login = !matches!(command, Command::Serve(_));
    let mut service = connection::connect(&global, may_use_login, printer.progress.reporter())?;
    if let (Service::Local(broker), [_, ..]) = (&service, &global.load[..]) {
        let scratch = broker.scratch()?;
        let (request, warnings) = ontologies::gather(&global.load, None)?;
        printer.warn(&warnings);
        printer.warn(&scratch.load_over(&request)?.warnings);
        service = Service::Scratch(scratch.into());
    }
    if global.db.is_none() && global.load.is_empty() && is_everyday(&command) {
        warn_if_no_site(&service, printer)?;
    }
    match command {
        Command::Match(arguments) => return find(&service, arguments, printer),
        Command::Explain { goal, node, view, proof } => {
            let goal = text_or_file(goal.goal, goal.file.as_deref())?;
            let proof = Some(proof || printer.is_json());
            return explain(&service, &ExplainRequest { goal, node, view, proof }, printer);
        }
        Command::Compose(arguments) => return compose(&service, arguments, printer),
        Command::View(command) => view(&service, command, printer),
        Command::Booking(command) => return booking::run(&service, command, printer),
        Command::Grid(command) => return grid::run(&service, command, printer),
        Command::Operator(command) => operating::run(&service, command, printer),
        Command::People(command) => return people::run(&service, command, printer),
        Command::Import(arguments) => {
            let request = import_request(arguments)?;
            loaded(&service.call::<op::Import>(&request)?, request.dry_run, printer)
        }
        Command::Load { files, if_version, dry_run } => {
            let request = LoadRequest { if_version, dry_run, ..load_request(files, printer)? };
            loaded(&service.call::<op::Load>(&request)?, dry_run, printer)
        }
        Command::Check { files, strict, report } => {
            return check::run(&service, &LoadRequest { strict, report, ..load_request(files, printer)? }, printer);
        }
        Command::Unload { name } => loaded(&service.call::<op::Unload>(&*name)?, false, printer),
        Command::Status => printer.reply(&service.call::<op::ShowStatus>(&())?, print::status),
        Command::Export { source, inferred, original, foundation, format } => {
            let format = if global.json && !original { Some("jsonld".to_owned()) } else { format };
            printer.stream(|out| service.export(&ExportRequest { source, inferred, original, foundation, format }, out))
        }
        Command::Query { text: None, file: None, .. } => printer
            .reply(&serde_json::json!({ "queries": Broker::saved_queries() }), |_| {
                print::saved_queries(&Broker::saved_queries())
            }),
        Command::Query { text, file, asserted, format } => {
            let is_for_people = format.is_none() && !global.json;
            let (format, graph_format) = if global.json { (None, Some("jsonld".to_owned())) } else { (format, None) };
            let query = text_or_file(text, file.as_deref())?;
            let base = file.as_deref().map(|path| crate::knowledge::store::file_iri(&files::absolute(path)));
            let request = QueryRequest { query, asserted, format, graph_format, base, ..QueryRequest::default() };
            let reply = service.call::<op::Query>(&request)?;
            printer.warn(&reply.warnings);
            printer.text(&if is_for_people { print::results(&reply) } else { reply.body })
        }
        Command::Update(text) => {
            let reply =
                service.call::<op::Update>(&UpdateRequest::new(text_or_file(text.text, text.file.as_deref())?))?;
            printer.warn(&reply.warnings);
            printer.reply(&reply, print::updated)
        }
        Command::Classes { class, all } => {
            let classes = print::select_classes(service.call::<op::ShowVocabulary>(&())?, class.as_deref(), all)?;
            printer.reply(&serde_json::json!({ "classes": classes }), |_| print::class_tree(&classes))
        }
        Command::Why { subject, predicate, object } => printer
            .reply(&service.call::<op::Prove>(&WhyRequest { subject, predicate, object })?, |it| {
                print::proof(&it.proof)
            }),
        Command::Keep { .. } | Command::Login { .. } | Command::Logout => {
            unreachable!("these need no broker, and have returned above")
        }
        Command::Serve(arguments) => serve::run(service, arguments, printer),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <Arguments as clap::CommandFactory>::command(),
                "gridmatch",
                &mut script,
            );
            let script = String::from_utf8_lossy(&script);
            printer.document_or(Some(&script), &serde_json::json!({ "script": script }), |_| String::new())
        }
    }
    .map(|()| DONE)
}

fn text_or_file(text: Option<String>, file: Option<&Path>) -> Result<String> {
    file.map_or(Ok(text.unwrap_or_default()), |path| files::read(path).map(|file| file.text))
}

fn find(service: &Service, Match { goal, limit, offset, choice, sparql }: Match, printer: &mut Printer) -> Result<u8> {
    let Choice { rank, nodes, same, total, view, federated } = choice;
    let text = text_or_file(goal.goal, goal.file.as_deref())?;
    let request =
        MatchRequest { goal: text, limit, offset, rank, nodes, same, total: joined(total), view, sparql, federated };
    let reply = service.call::<op::FindMatches>(&request)?;
    printer.warn(&reply.warnings);
    printer.warn(&print::absences(&reply.peers));
    printer.reply(&reply, |reply| reply.sparql.clone().unwrap_or_else(|| print::matches(reply)))?;
    let is_found = reply.counts.exact > 0 && reply.ensembles.as_ref().is_none_or(|sets| !sets.is_empty());
    let has_outage = reply.peers.iter().any(|peer| peer.status == crate::api::PeerStatus::Silent);
    let cause = if has_outage { Code::Unreachable } else { Code::NoMatch };
    Ok(if is_found || sparql { DONE } else { cause.exit_status() })
}

fn explain(service: &Service, request: &ExplainRequest, printer: &mut Printer) -> Result<u8> {
    let reply = service.call::<op::Explain>(request)?;
    printer.reply(&reply, print::explanation)?;
    Ok(if reply.node.degree == Degree::Exact { DONE } else { Code::NoMatch.exit_status() })
}

fn compose(service: &Service, arguments: Compose, printer: &mut Printer) -> Result<u8> {
    let request = ComposeRequest {
        have: arguments.have,
        may_use: arguments.may_use,
        want: arguments.want,
        minimize: arguments.minimize,
        limit: arguments.limit,
        uses: arguments.method.uses,
        avoid: arguments.method.avoid,
        order: arguments.method.order,
        all_tools: arguments.method.all_tools,
        ape: files::read_ape(&arguments.ape)?,
        min_reliability: arguments.min_reliability,
        deployed: arguments.deployed,
        budget: arguments.budget,
        format: arguments.format,
        federated: arguments.federated,
    };
    let reply = service.call::<op::Compose>(&request)?;
    printer.warn(&print::absences(&reply.peers));
    printer.warn(&reply.warnings);
    if let Some(first) = reply.workflows.first().filter(|it| reply.document.is_some() && !it.unused.is_empty()) {
        printer.warn(&[Error::new(Code::NoMatch, format!("this workflow does not use {}", first.unused.join(", ")))]);
    }
    let exported = reply.workflows.iter().take(1).filter(|_| reply.document.is_some()).flat_map(|first| &first.steps);
    let unknown: Vec<_> = exported.filter(|step| step.command.is_none()).map(|step| &*step.name).collect();
    if !unknown.is_empty() {
        let message = format!("this workflow cannot be run: no command is known for {}", unknown.join(", "));
        printer.warn(&[Error::new(Code::NotFound, message)]);
    }
    printer.reply(&reply, |reply| reply.document.clone().unwrap_or_else(|| print::workflows(reply)))?;
    Ok(if reply.workflows.is_empty() { Code::NoMatch.exit_status() } else { DONE })
}

fn view(service: &Service, command: ViewCommand, printer: &mut Printer) -> Result<()> {
    printer.tell_times_in(service.zone()?);
    match command {
        ViewCommand::Create { name, goal, set, until, duration } => {
            let view = service.call::<op::DefineView>(&ViewRequest { name, goal, set, until, duration })?;
            printer.reply(&view, |view| print::views(std::slice::from_ref(view)))
        }
        ViewCommand::List => {
            printer.reply(&service.list::<op::ListViews>(&Everything {})?, |it| print::views(&it.views))
        }
        ViewCommand::Remove { name } => {
            let view = service.call::<op::RemoveView>(&*name)?;
            printer.warn(&view.warnings);
            printer.reply(&view, |it| format!("{}: removed", it.name))
        }
    }
}

fn joined(texts: Vec<String>) -> Option<String> {
    (!texts.is_empty()).then(|| texts.join(", "))
}

fn load_request(Files { paths, source, format, base }: Files, printer: &mut Printer) -> Result<LoadRequest> {
    let (request, warnings) = ontologies::gather(&paths, format.as_deref())?;
    printer.warn(&warnings);
    Ok(LoadRequest { source, base, ..request })
}

fn import_request(Import { format, path, source, site, node, dry_run }: Import) -> Result<ImportRequest> {
    let known = crate::knowledge::import::format(&format)?;
    let files = match (&path, known.name) {
        (None, "local") => vec![File::new("local", serde_json::json!(crate::agent::probe()).to_string())],
        (Some(_), "local") => {
            return Err(Error::new(Code::BadRequest, "`import local` describes this machine, and takes no path"));
        }
        (Some(path), _) => files::read_all(path, known)?,
        (None, name) => {
            return Err(Error::new(
                Code::BadRequest,
                format!("`import {name}` needs a path, or `-` for standard input"),
            ));
        }
    };
    let path = path.filter(|path| !files::is_standard_input(path)).map(|path| files::absolute(&path));
    Ok(ImportRequest { format, path, files, source, site, node, dry_run, ..ImportRequest::default() })
}

fn loaded(reply: &Loaded, is_dry_run: bool, printer: &mut Printer) -> Result<()> {
    printer.warn(&reply.warnings);
    printer.reply(reply, |reply| print::loaded(reply, is_dry_run))
}

/// Whether the command is one that a lab's users run before they know that they have to log in.
fn is_everyday(command: &Command) -> bool {
    matches!(
        command,
        Command::Booking(_) | Command::People(PeopleCommand::Notices { .. } | PeopleCommand::Subscribe { .. })
    )
}

fn warn_if_no_site(service: &Service, printer: &mut Printer) -> Result<()> {
    if let Service::Local(broker) = service
        && !broker.has_stored_anything()?
    {
        let warning = Error::new(Code::NotFound, "you are not logged in to a server, and your own database is empty");
        printer.warn(&[warning.with_help("run `gridmatch login URL`, or describe a site with `gridmatch import`")]);
    }
    Ok(())
}
