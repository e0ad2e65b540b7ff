//! The commands for offers and bookings.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{DONE, joined, text_or_file};
use crate::api::{
    BatchRequest, BookingRequest, BookingsRequest, CalendarRequest, ClaimRequest, HistoryRequest, ReleaseRequest,
    ResizeRequest, Run,
};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::Broker;
use crate::cli::args::{BookingCommand, Choice, Period, Resize, Wish};
use crate::cli::files;
use crate::cli::print::{self, Printer};
use crate::link::Service;

/// Returns the exit status.
pub fn run(service: &Service, command: BookingCommand, printer: &mut Printer) -> Result<u8> {
    use BookingCommand::*;
    let zone = &printer.tell_times_in(service.zone()?);
    let booking = match command {
        Book { wish, hold, key } => {
            service.call("POST /v1/bookings", &BookingRequest { hold, key, ..request(*wish)? }, Broker::book)?
        }
        Hold { id } => service.call("POST /v1/offers/{}/hold", &*id, Broker::hold)?,
        Accept { id } => service.call("POST /v1/offers/{}/accept", &*id, Broker::accept)?,
        Cancel { id } => match service.call("DELETE /v1/bookings/{}", &*id, Broker::cancel) {
            Err(error) if error.code() == Code::NotFound => {
                return as_run(service, "DELETE /v1/runs/{}", &id, Broker::cancel_run, error, printer);
            }
            outcome => outcome?,
        },
        Extend(Resize { id, by, until }) => {
            service.amend("extend", &id, &ResizeRequest { by, until }, Broker::extend)?
        }
        Shorten(Resize { id, by, until }) => {
            service.amend("shorten", &id, &ResizeRequest { by, until }, Broker::shorten)?
        }
        Release { id, node, gpu, cpus, memory } => {
            service.amend("release", &id, &ReleaseRequest { node, gpu, cpus, memory }, Broker::release)?
        }
        Claim(it) => service.amend("claim", &it.id, &ClaimRequest { ticket: it.ticket }, Broker::claim)?,
        Complete(it) => service.amend("complete", &it.id, &ClaimRequest { ticket: it.ticket }, Broker::complete)?,
        Batch { file } => return batch(service, &file, printer),
        Offer { wish, limit } => {
            let offers =
                service.call("POST /v1/offers", &BookingRequest { limit, ..request(*wish)? }, Broker::offer)?;
            printer.warn(&print::absences(&offers.peers));
            return printer.reply(&offers, |it| print::offers(it, zone)).map(|()| DONE);
        }
        Bookings { all, owner, project, limit, cursor } => {
            let bookings = service.list(
                "GET /v1/bookings",
                &BookingsRequest { all, owner, project, limit, cursor },
                Broker::bookings,
            )?;
            return printer.reply(&bookings, |it| print::bookings(&it.bookings, zone)).map(|()| DONE);
        }
        Show { id, format } => {
            let booking = match service.call("GET /v1/bookings/{}", &*id, Broker::booking) {
                Err(error) if error.code() == Code::NotFound => {
                    let error = error.with_help("for a node, run `gridmatch match 'name = \"NAME\"'`");
                    return as_run(service, "GET /v1/runs/{}", &id, Broker::run, error, printer);
                }
                booking => booking?,
            };
            let document = format.map(|_| crate::export::ws_agreement(&booking));
            return printer.document_or(document.as_deref(), &booking, |it| print::agreement(it, zone)).map(|()| DONE);
        }
        Ticket { id } => {
            let ticket = service.call("POST /v1/bookings/{}/ticket", &*id, Broker::ticket)?;
            return printer.reply(&ticket, |it| it.ticket.clone()).map(|()| DONE);
        }
        Calendar { goal, period: Period { after, before }, owner, format, limit, offset } => {
            let request_is_ics = format.as_ref().is_some_and(|name| name.to_lowercase().starts_with("ic"));
            let schedule = service.call(
                "GET /v1/calendar",
                &CalendarRequest { goal, after, before, owner, format, limit, offset },
                Broker::calendar,
            )?;
            if !request_is_ics {
                printer.warn(&print::beyond_the_page(&schedule));
            }
            return printer
                .document_or(schedule.document.as_deref(), &schedule, |it| print::gantt(it, zone))
                .map(|()| DONE);
        }
        History { period: Period { after, before }, limit, offset } => {
            let history =
                service.list("GET /v1/history", &HistoryRequest { after, before, limit, offset }, Broker::history)?;
            return printer.reply(&history, |it| print::history(&it.events, zone)).map(|()| DONE);
        }
    };
    printer.warn(&print::absences(&booking.peers));
    printer.reply(&booking, |it| print::booking(it, zone)).map(|()| DONE)
}

/// For an id that is no booking's.
fn as_run(
    service: &Service,
    route: &str,
    id: &str,
    deed: fn(&Broker, &str) -> Result<Run>,
    unknown: Error,
    printer: &mut Printer,
) -> Result<u8> {
    let run = service.call(route, id, deed).map_err(|it| if it.code() == Code::NotFound { unknown } else { it })?;
    let zone = service.zone()?;
    printer.reply(&run, |it| print::run(it, &zone)).map(|()| DONE)
}

fn request(wish: Wish) -> Result<BookingRequest> {
    let Choice { rank, nodes, same, total, view, federated } = wish.choice;
    let with_workflow = wish.workflow.map(|path| from_json(&path, |workflow| json!({ "workflow": workflow })));
    Ok(BookingRequest {
        goal: text_or_file(wish.goal, wish.file.as_deref())?,
        duration: wish.duration.unwrap_or_default(),
        at: wish.at,
        after: wish.after,
        before: wish.before,
        exclusive: wish.exclusive,
        cpus: wish.cpus,
        memory: wish.memory,
        gpus: wish.gpus,
        with: wish.with,
        max_cost: wish.max_cost,
        flex_start: wish.flex_start,
        flex_end: wish.flex_end,
        flex_cost: wish.flex_cost,
        amdahl: wish.amdahl,
        speedups: wish.speedups,
        open: wish.open,
        lease: wish.lease,
        project: wish.project,
        counter: wish.counter,
        total: joined(total),
        rank,
        nodes,
        same,
        view,
        federated,
        ..with_workflow.transpose()?.unwrap_or_default()
    })
}

/// Exits as the worst of its requests would have.
fn batch(service: &Service, path: &Path, printer: &mut Printer) -> Result<u8> {
    let request: BatchRequest =
        from_json(path, |value| if value.is_array() { json!({ "requests": value }) } else { value })?;
    let (reply, zone) = (service.call("POST /v1/batches", &request, Broker::book_all)?, service.zone()?);
    printer.reply(&reply, |reply| print::batch(reply, &zone))?;
    Ok(reply
        .outcomes
        .iter()
        .filter_map(|outcome| Some(outcome.error.as_ref()?.code().exit_status()))
        .max()
        .unwrap_or(DONE))
}

/// The request that `shape` makes of a file's JSON.
pub(super) fn from_json<Q: DeserializeOwned>(path: &Path, shape: impl FnOnce(Value) -> Value) -> Result<Q> {
    let file = files::read(path)?;
    let no_json = |cause| {
        Error::new(Code::Syntax, format!("{}: {cause}", file.path))
            .with_help("it has to be JSON, which `compose` prints with `--json`")
    };
    let request = serde_path_to_error::deserialize(shape(serde_json::from_str(&file.text).map_err(no_json)?));
    request.map_err(|cause| Error::new(Code::BadValue, format!("{}: {cause}", file.path)))
}
