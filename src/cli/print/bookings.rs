//! Formats bookings, offers and their history for the terminal.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::cards::ways_in;
use super::table::{cell, escape_controls, table};
use crate::api::{Allocation, Batch, Booking, Displaced, Environment, Event, Offers};
use crate::base::diagnostic::counted;
use crate::base::values::{Dimension, Seconds};
use crate::export::{day_and_time, time};
use crate::planning::booking::{BookingState, Change};

const ALLOCATION: [&str; 10] = ["STEP", "START", "END", "NODE", "SITE", "BROKER", "CPUS", "MEMORY", "GPUS", "MODEL"];

/// Formats one booking. The first word says what was last done to it, such as "Booked" or "Extended". `way` says how
/// the user reaches it.
pub fn booking(booking: &Booking, way: Option<&Environment>, zone: &TimeZone) -> String {
    let Booking { id, start, end, .. } = booking;
    let action =
        match (booking.state, booking.history.iter().rfind(|event| event.by.is_some()).map(|event| event.change)) {
            (BookingState::Accepted | BookingState::Active | BookingState::Claimed, Some(change)) => match change {
                Change::Released => "released a part of".to_owned(),
                Change::Extended | Change::Shortened | Change::Claimed | Change::Edited => change.to_string(),
                _ => "booked".to_owned(),
            },
            (state, _) => state.to_string(),
        };
    let action = action[..1].to_uppercase() + &action[1..];
    let length = match &booking.dates[..] {
        [] => Seconds(end.as_second() - start.as_second()).to_string(),
        dates => {
            let standing = dates.iter().filter(|date| date.state.is_standing() || booking.dry_run).count();
            let alike = dates.iter().filter(|date| date.state == booking.state).count();
            match if standing > 0 { standing } else { alike } {
                all if all == dates.len() => counted(all, "date"),
                some => format!("{some} of {} dates", dates.len()),
            }
        }
    };
    let submit = booking.submit.iter().map(|line| format!("{line} SCRIPT"));
    let ways: Vec<_> = submit.chain(way.iter().flat_map(|way| ways_in(id, way))).collect();
    let title = if booking.dry_run { "Nothing was booked. It would be".to_owned() } else { format!("{action} {id}") };
    let lines = [
        Some(format!("{title}: {} to {} ({length})", time(*start, zone), time(*end, zone))),
        Some(format!("Goal: {}", booking.goal)),
        booking
            .history
            .last()
            .and_then(|event| event.note.as_ref())
            .filter(|_| booking.problem.is_none() && booking.refusal.is_none() && booking.dates.is_empty())
            .map(|note| format!("Note: {note}")),
        last_change_of_series(booking),
        booking.note.as_ref().map(|note| format!("Its owner's note: {}", escape_controls(note))),
        booking.shared.then(|| format!("Shared with the members of {}.", cell(booking.project.as_ref()))),
        booking.waiting.then(|| "It moves up if an earlier slot comes free.".to_owned()),
        (booking.cost > 0).then(|| format!("Cost: {}", counted(booking.cost as usize, "credit"))),
        booking.problem.as_ref().map(|problem| format!("Problem: {problem}")),
        enforcement(booking),
        (!ways.is_empty()).then(|| format!("To use it: {}", ways.join("\n       or: "))),
        booking
            .access
            .iter()
            .map(|line| format!("Access: {}", escape_controls(line)))
            .reduce(|a, b| format!("{a}\n{b}")),
        (!booking.jobs.is_empty()).then(|| format!("Jobs in it: {}", booking.jobs.join(", "))),
        booking
            .expires
            .filter(|_| booking.state != BookingState::Expired)
            .map(|by| format!("To book it, {}", todo("accept", id, by, zone))),
        booking
            .claim_by
            .filter(|_| booking.state.is_standing())
            .map(|by| format!("Once it starts, {}", todo("claim", id, by, zone))),
    ];
    let has_times = |it: &Allocation| it.step.is_some() || !booking.dates.is_empty();
    let rows = booking.allocations.iter().map(|it| {
        let date = booking.dates.iter().find(|date| date.start == it.start);
        let date = date.map(|it| {
            if it.state.is_standing() || booking.dry_run { it.id.clone() } else { format!("{} ({})", it.id, it.state) }
        });
        [vec![cell(date)], allocation(it, has_times(it).then_some(zone))].concat()
    });
    let parts = [
        Some(lines.into_iter().flatten().collect::<Vec<_>>().join("\n")),
        (!booking.allocations.is_empty())
            .then(|| table(&[&["DATE"][..], &ALLOCATION].concat(), &rows.collect::<Vec<_>>())),
        (!booking.displaced.is_empty()).then(|| displaced(&booking.displaced, zone)),
        booking.confirmation.as_ref().map(|code| format!("To go ahead, repeat the command with `--confirm {code}`.")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// The notes of the latest change to a series, such as its refunds, each with its date.
fn last_change_of_series(booking: &Booking) -> Option<String> {
    let last = booking.history.last().filter(|_| !booking.dates.is_empty())?;
    let together = booking.history.iter().filter(|event| (event.at, event.change) == (last.at, last.change));
    let notes = together.filter_map(|event| Some(format!("Note on {}: {}", event.booking, event.note.as_ref()?)));
    notes.reduce(|above, note| format!("{above}\n{note}"))
}

fn displaced(all: &[Displaced], zone: &TimeZone) -> String {
    let row = |it: &Displaced| {
        let next = cell(it.next_start.map(|start| time(start, zone)));
        vec![
            it.id.clone(),
            it.owner.clone(),
            it.change.to_string(),
            credits(it.refund),
            next,
            cell(it.offer.as_ref()),
            it.jobs.join(" "),
        ]
    };
    table(
        &["IN THE WAY", "OWNER", "IS", "REFUND", "NEXT SLOT", "HELD AS", "JOBS"],
        &Vec::from_iter(all.iter().map(row)),
    )
}

fn enforcement(booking: &Booking) -> Option<String> {
    match &booking.refusal {
        Some(cause) => Some(format!("Not enforced: {cause}")),
        None if booking.enforced
            && booking.submit.is_empty()
            && booking.allocations.iter().all(|it| it.devices > 0) =>
        {
            Some("Enforced: others are kept off its cards.".to_owned())
        }
        None if booking.enforced => Some("Enforced: others are kept off it.".to_owned()),
        None if booking.submit.is_empty() || booking.dry_run || booking.problem.is_some() => None,
        None => Some(format!("The batch system has yet to confirm it; `gridmatch show {}` will tell.", booking.id)),
    }
}

pub fn booking_in_full(booking: &Booking, way: Option<&Environment>, zone: &TimeZone) -> String {
    let project = cell(booking.project.as_ref().map(|project| format!(", for {project}")));
    let guest = cell(booking.guest.as_ref().map(|guest| format!(" It is for {guest}.")));
    let standing = format!("It is {}, and belongs to {}{project}.{guest}", booking.state, booking.owner);
    format!("{}\n\n{standing}\n\n{}", self::booking(booking, way, zone), history(&booking.history, zone))
}

pub fn bookings(bookings: &[Booking], zone: &TimeZone) -> String {
    let rows = bookings.iter().flat_map(|it| {
        let lead = [
            it.id.clone(),
            it.state.to_string(),
            it.guest.as_ref().unwrap_or(&it.owner).clone(),
            cell(it.project.as_ref()),
        ];
        let tail = [credits(it.cost), cell(note(it))];
        if !it.allocations.is_empty() {
            return rows(lead, &it.allocations, tail, zone);
        }
        // A booking that its lender has lost holds nothing.
        let mut middle = vec![String::new(), time(it.start, zone), time(it.end, zone)];
        middle.resize(ALLOCATION.len(), String::new());
        vec![[&lead[..], &middle, &tail].concat()]
    });
    match rows.collect::<Vec<_>>() {
        rows if rows.is_empty() => "No bookings.".to_owned(),
        rows => table(&[&["ID", "STATE", "OWNER", "PROJECT"][..], &ALLOCATION, &["COST", "NOTE"]].concat(), &rows),
    }
}

pub fn offers(reply: &Offers, zone: &TimeZone) -> String {
    let rows = reply
        .offers
        .iter()
        .flat_map(|it| rows([it.id.clone()], &it.allocations, [credits(it.cost), it.gives_up.join("; ")], zone));
    let listing = table(&[&["OFFER"][..], &ALLOCATION, &["COST", "GIVES UP"]].concat(), &rows.collect::<Vec<_>>());
    let deadline = cell(reply.before.map(|before| format!(", to finish by {}", day_and_time(before, zone))));
    let first = cell(
        reply
            .offers
            .first()
            .map(|it| format!("Nothing is held. To book the first, {}", todo("accept", &it.id, it.expires, zone))),
    );
    // A remark that several offers have is printed once, after all their ids.
    let mut grouped = Vec::<(String, Vec<&str>)>::new();
    for offer in &reply.offers {
        let refusal = offer.refusal.iter().map(|cause| format!("would not be enforced: {cause}"));
        for remark in refusal.chain(offer.warnings.iter().cloned()) {
            match grouped.iter_mut().find(|(known, _)| *known == remark) {
                Some((_, ids)) => ids.push(&offer.id),
                None => grouped.push((remark, vec![&offer.id])),
            }
        }
    }
    let remarks: String = grouped.iter().map(|(remark, ids)| format!("{}: {remark}\n", ids.join(", "))).collect();
    format!(
        "Goal: {}\nWanted: from {}{deadline}\n\n{listing}\n\n{remarks}{first}",
        reply.goal,
        day_and_time(reply.start, zone)
    )
}

pub fn batch(reply: &Batch, zone: &TimeZone) -> String {
    let rows = reply.outcomes.iter().zip(1..).flat_map(|(outcome, number): (_, usize)| match &outcome.booking {
        Some(it) => rows([number.to_string(), it.id.clone()], &it.allocations, [credits(it.cost), String::new()], zone),
        None => {
            let gap = vec![String::new(); ALLOCATION.len() + 2];
            vec![[vec![number.to_string()], gap, vec![cell(outcome.error.as_ref().map(|it| it.message()))]].concat()]
        }
    });
    table(&[&["REQUEST", "ID"][..], &ALLOCATION, &["COST", "REFUSED"]].concat(), &rows.collect::<Vec<_>>())
}

pub fn history(events: &[Event], zone: &TimeZone) -> String {
    let row = |it: &Event| {
        vec![time(it.at, zone), it.booking.clone(), it.change.to_string(), cell(it.by.as_ref()), cell(it.note.as_ref())]
    };
    match events {
        [] => "Nothing has happened.".to_owned(),
        _ => table(&["TIME", "BOOKING", "CHANGE", "BY", "NOTE"], &events.iter().map(row).collect::<Vec<_>>()),
    }
}

fn todo(command: &str, id: &str, by: Timestamp, zone: &TimeZone) -> String {
    format!("run `gridmatch {command} {id}` by {}.", time(by, zone))
}

fn note(booking: &Booking) -> Option<String> {
    let enforcement = booking.refusal.as_ref().map(|cause| format!("not enforced: {cause}"));
    let enforcement = enforcement.or(booking.enforced.then(|| "enforced".to_owned()));
    let parts = [
        booking.problem.clone().or_else(|| move_of(booking)),
        booking.run.as_ref().map(|id| format!("run {id}")),
        booking.waiting.then(|| "waiting".to_owned()),
        booking.shared.then(|| "shared".to_owned()),
        enforcement,
        booking.note.clone(),
    ];
    parts.into_iter().flatten().reduce(|a, b| format!("{a}; {b}"))
}

fn move_of(booking: &Booking) -> Option<String> {
    let event = booking
        .history
        .iter()
        .rfind(|event| matches!(event.change, Change::Moved | Change::MovedUp | Change::Restored))?;
    let what =
        if booking.dates.is_empty() { event.change.to_string() } else { format!("{} {}", event.booking, event.change) };
    Some(event.note.iter().fold(what, |what, note| format!("{what}: {note}")))
}

fn credits(cost: u64) -> String {
    cell((cost > 0).then_some(cost))
}

/// Makes one table row for each allocation. Only the first row has the cells of `lead` and `tail` around it. The other
/// rows show their times only if they differ, as in a workflow or a series.
fn rows<const N: usize>(
    mut lead: [String; N],
    allocations: &[Allocation],
    mut tail: [String; 2],
    zone: &TimeZone,
) -> Vec<Vec<String>> {
    let row = |(at, it): (usize, &Allocation)| {
        let middle =
            allocation(it, (at == 0 || it.step.is_some() || it.start != allocations[at - 1].start).then_some(zone));
        lead.iter_mut().map(std::mem::take).chain(middle).chain(tail.iter_mut().map(std::mem::take)).collect()
    };
    allocations.iter().enumerate().map(row).collect()
}

/// The cells of one allocation. Its times are left empty if `zone` is `None`.
fn allocation(booked: &Allocation, zone: Option<&TimeZone>) -> Vec<String> {
    let (name, gpus) = match &*booked.node {
        "" => ("(open)", cell((booked.devices > 0).then_some(booked.devices))),
        name => (name, booked.gpus.join(" ")),
    };
    let [start, end] = [booked.start, booked.end].map(|at| cell(zone.map(|zone| time(at, zone))));
    let node = format!("{name}{}", if booked.exclusive { " (whole)" } else { "" });
    let memory = Dimension::Size.rounded(booked.memory as f64);
    let mut models: Vec<_> = booked.models.iter().map(String::as_str).filter(|model| !model.is_empty()).collect();
    models.dedup();
    vec![
        cell(booked.step.as_ref()),
        start,
        end,
        node,
        cell(booked.site.as_ref()),
        cell(booked.broker.as_ref()),
        booked.cpus.to_string(),
        memory,
        gpus,
        models.join(", "),
    ]
}
