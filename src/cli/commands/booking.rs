//! The commands for offers and bookings.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{DONE, joined, shell, text_or_file};
use crate::api::{
    BatchRequest, Booking, BookingRequest, BookingsRequest, CalendarRequest, CancelDateRequest, Change, ClaimRequest,
    EditRequest, Environment, FreeRequest, HistoryRequest, ReleaseRequest, ResizeRequest, Run, operations as op,
};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::{Perform, Service};
use crate::cli::args::{BookingArgs, BookingCommand, Busy, Choice, Period, Resize};
use crate::cli::files;
use crate::cli::print::{self, Printer};
use crate::export::with_local_times;

/// Runs a booking command, and returns the exit status.
pub fn run(service: &Service, command: BookingCommand, printer: &mut Printer) -> Result<u8> {
    use BookingCommand::*;
    let zone = &printer.tell_times_in(service.zone()?);
    let booking = match command {
        Book { arguments, hold, dry_run, key, owner, busy: Busy { wait, every, times, skip, displace, confirm } } => {
            let request = BookingRequest {
                hold,
                dry_run,
                key,
                user: owner,
                wait,
                every,
                times,
                skip,
                displace,
                confirm,
                ..request(*arguments)?
            };
            let booking = service.call::<op::Book>(&request)?;
            print_booking(service, &booking, printer)?;
            // A preview that was not asked for must not pass for a booking.
            return Ok(if booking.dry_run && !dry_run { Code::NoSlot.exit_status() } else { DONE });
        }
        Free { goal } => {
            let cards = service.list::<op::ListCards>(&FreeRequest { goal })?;
            return printer.reply(&cards, |it| print::free(it, zone)).map(|()| DONE);
        }
        Env(place) => return shell::env(service, &place, printer).map(|()| DONE),
        Shell { place, here, command } => return shell::shell(service, &place, here, &command, printer).map(|()| DONE),
        Edit { id, note, share, wait } => service.call::<op::Edit>(&(id, EditRequest { note, share, wait }))?,
        Hold { id } => service.call::<op::Hold>(&*id)?,
        Accept { id } => service.call::<op::Accept>(&*id)?,
        Cancel { id, date: Some(date), with_jobs } => {
            service.call::<op::CancelDate>(&(id, CancelDateRequest { date, with_jobs }))?
        }
        Cancel { id, with_jobs: true, .. } => service.call::<op::CancelWithJobs>(&*id)?,
        Cancel { id, .. } => match service.call::<op::Cancel>(&*id) {
            Err(error) if error.code() == Code::NotFound => {
                return as_run::<op::CancelRun>(service, &id, error, printer);
            }
            outcome => outcome?,
        },
        Extend(Resize { id, by, until }) => service.call::<op::Extend>(&(id, ResizeRequest { by, until }))?,
        Shorten(Resize { id, by, until }) => service.call::<op::Shorten>(&(id, ResizeRequest { by, until }))?,
        Release { id, node, gpu, cpus, memory } => {
            service.call::<op::Release>(&(id, ReleaseRequest { node, gpu, cpus, memory }))?
        }
        Claim(it) => service.call::<op::Claim>(&(it.id, ClaimRequest { ticket: it.ticket }))?,
        Complete(it) => service.call::<op::Complete>(&(it.id, ClaimRequest { ticket: it.ticket }))?,
        Batch { file } => return batch(service, &file, printer),
        Offer { arguments, limit } => {
            let offers = service.call::<op::MakeOffers>(&BookingRequest { limit, ..request(*arguments)? })?;
            printer.warn(&print::absences(&offers.peers));
            return printer.reply(&offers, |it| print::offers(it, zone)).map(|()| DONE);
        }
        Bookings { all, owner, project, mine, node, limit, cursor } => {
            let bookings = service.list::<op::ListBookings>(&BookingsRequest {
                after: None,
                all,
                owner,
                project,
                mine,
                node,
                limit,
                cursor,
            })?;
            return printer.reply(&bookings, |it| print::bookings(&it.bookings, zone)).map(|()| DONE);
        }
        Show { id, format } => {
            let booking = match service.call::<op::ShowBooking>(&*id) {
                Err(error) if error.code() == Code::NotFound => {
                    let error = error.with_help("for a node, run `gridmatch match 'name = \"NAME\"'`");
                    return as_run::<op::ShowRun>(service, &id, error, printer);
                }
                booking => booking?,
            };
            let document = format.map(|_| crate::export::ws_agreement(&booking));
            let way = way_in(service, &booking, printer);
            return printer
                .document_or(document.as_deref(), &booking, |it| print::booking_in_full(it, way.as_ref(), zone))
                .map(|()| DONE);
        }
        Ticket { id } => {
            let ticket = service.call::<op::MakeTicket>(&*id)?;
            return printer.reply(&ticket, |it| it.ticket.clone()).map(|()| DONE);
        }
        Calendar { goal, period: Period { after, before }, owner, format, limit, offset } => {
            let request_is_ics = format.as_ref().is_some_and(|name| name.to_lowercase().starts_with("ic"));
            let schedule = service.call::<op::ShowCalendar>(&CalendarRequest {
                goal,
                after,
                before,
                owner,
                format,
                limit,
                offset,
            })?;
            if !request_is_ics {
                printer.warn(&print::beyond_the_page(&schedule));
            }
            return printer
                .document_or(schedule.document.as_deref(), &schedule, |it| print::gantt(it, zone))
                .map(|()| DONE);
        }
        History { period: Period { after, before }, limit, offset } => {
            let history =
                service.list::<op::ListHistory>(&HistoryRequest { after, before, owner: None, limit, offset })?;
            return printer.reply(&history, |it| print::history(&it.events, zone)).map(|()| DONE);
        }
    };
    print_booking(service, &booking, printer).map(|()| DONE)
}

fn print_booking(service: &Service, booking: &Booking, printer: &mut Printer) -> Result<()> {
    let zone = service.zone()?;
    let warning = |text: &String| Error::new(Code::Conflict, with_local_times(text, &zone));
    printer.warn(&print::absences(&booking.peers));
    printer.warn(&Vec::from_iter(booking.warnings.iter().map(warning)));
    let is_new =
        booking.history.iter().rfind(|event| event.by.is_some()).is_some_and(|it| it.change == Change::Accepted);
    let way = is_new.then(|| way_in(service, booking, printer)).flatten();
    printer.reply(booking, |it| print::booking(it, way.as_ref(), &zone))
}

/// How the caller reaches a booking, for a reply in words. It is `None` if they cannot, or not yet.
fn way_in(service: &Service, booking: &Booking, printer: &Printer) -> Option<Environment> {
    let is_wanted = !printer.is_json() && booking.state.is_standing() && booking.run.is_none();
    is_wanted.then(|| service.call::<op::ShowEnvironment>(&*booking.id).ok()).flatten()
}

/// Applies the run operation `O` to an id that names no booking, in case the id names a run. If it names no run either,
/// the error `unknown` is returned.
fn as_run<O: Perform<Request = str, Reply = Run>>(
    service: &Service,
    id: &str,
    unknown: Error,
    printer: &mut Printer,
) -> Result<u8> {
    let run = service.call::<O>(id).map_err(|it| if it.code() == Code::NotFound { unknown } else { it })?;
    let zone = service.zone()?;
    printer.reply(&run, |it| print::run(it, &zone)).map(|()| DONE)
}

fn request(arguments: BookingArgs) -> Result<BookingRequest> {
    let Choice { rank, nodes, same, total, view, federated } = arguments.choice;
    let with_workflow = arguments.workflow.map(|path| from_json(&path, |workflow| json!({ "workflow": workflow })));
    Ok(BookingRequest {
        goal: text_or_file(arguments.goal, arguments.file.as_deref())?,
        duration: arguments.duration.unwrap_or_default(),
        until: arguments.until,
        at: arguments.at,
        after: arguments.after,
        before: arguments.before,
        exclusive: arguments.exclusive,
        cpus: arguments.cpus,
        memory: arguments.memory,
        gpus: arguments.gpus,
        with: arguments.with,
        max_cost: arguments.max_cost,
        flex_start: arguments.flex_start,
        flex_end: arguments.flex_end,
        flex_cost: arguments.flex_cost,
        amdahl: arguments.amdahl,
        speedups: arguments.speedups,
        open: arguments.open,
        note: arguments.note,
        share: arguments.share,
        lease: arguments.lease,
        project: arguments.project,
        counter: arguments.counter,
        total: joined(total),
        rank,
        nodes,
        same,
        view,
        federated,
        ..with_workflow.transpose()?.unwrap_or_default()
    })
}

/// Books the requests in a JSON file. The exit status is the highest that any of them would have had alone.
fn batch(service: &Service, path: &Path, printer: &mut Printer) -> Result<u8> {
    let request: BatchRequest =
        from_json(path, |value| if value.is_array() { json!({ "requests": value }) } else { value })?;
    let reply = service.call::<op::BookAll>(&request)?;
    let zone = service.zone()?;
    printer.reply(&reply, |reply| print::batch(reply, &zone))?;
    Ok(reply
        .outcomes
        .iter()
        .filter_map(|outcome| Some(outcome.error.as_ref()?.code().exit_status()))
        .max()
        .unwrap_or(DONE))
}

/// Reads a JSON file, transforms its value with `shape`, and deserialises the result as a request.
pub(super) fn from_json<Q: DeserializeOwned>(path: &Path, shape: impl FnOnce(Value) -> Value) -> Result<Q> {
    let file = files::read(path)?;
    let no_json = |cause| {
        Error::new(Code::Syntax, format!("{}: {cause}", file.path))
            .with_help("it has to be JSON, which `compose` prints with `--json`")
    };
    let request = serde_path_to_error::deserialize(shape(serde_json::from_str(&file.text).map_err(no_json)?));
    request.map_err(|cause| Error::new(Code::BadValue, format!("{}: {cause}", file.path)))
}
