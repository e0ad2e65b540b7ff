use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::table::{cell, table};
use crate::api::{Allocation, Booking, BookingState, Bookings, Offers};
use crate::values::{Dimension, Seconds};

const ALLOCATION: [&str; 5] = ["NODE", "SITE", "CPUS", "MEMORY", "GPUS"];

pub fn booking(booking: &Booking, zone: &TimeZone) -> String {
    let verb = if booking.state == BookingState::Cancelled { "Cancelled" } else { "Booked" };
    let length = Seconds(booking.end.as_second() - booking.start.as_second());
    let (start, end) = (time(booking.start, zone), time(booking.end, zone));
    let rows: Vec<_> = booking.allocations.iter().map(allocation).collect();
    format!(
        "{verb} {}: {start} to {end} ({length})\nGoal: {}\n\n{}",
        booking.id,
        booking.goal,
        table(&ALLOCATION, &rows)
    )
}

pub fn bookings(reply: &Bookings, zone: &TimeZone) -> String {
    let rows = reply.bookings.iter().flat_map(|it| {
        rows([it.id.clone(), it.state.to_string(), time(it.start, zone), time(it.end, zone)], &it.allocations)
    });
    match rows.collect::<Vec<_>>() {
        rows if rows.is_empty() => "No bookings.".to_owned(),
        rows => table(&[&["ID", "STATE", "START", "END"][..], &ALLOCATION].concat(), &rows),
    }
}

pub fn offers(reply: &Offers, zone: &TimeZone) -> String {
    let rows: Vec<_> = reply
        .offers
        .iter()
        .flat_map(|it| rows([it.id.clone(), time(it.start, zone), time(it.end, zone)], &it.allocations))
        .collect();
    let listing = table(&[&["OFFER", "START", "END"][..], &ALLOCATION].concat(), &rows);
    let first = reply.offers.first().map(|it| {
        format!("Nothing is held. To book the first, run `gridmatch accept {}` by {}.", it.id, time(it.expires, zone))
    });
    format!("Goal: {}\n\n{listing}\n\n{}", reply.goal, cell(first))
}

/// One row for each allocation, with `lead` before the first.
fn rows<const N: usize>(
    lead: [String; N],
    allocations: &[Allocation],
) -> impl Iterator<Item = Vec<String>> + use<'_, N> {
    let leads = std::iter::once(lead.to_vec()).chain(std::iter::repeat(vec![String::new(); N]));
    leads.zip(allocations).map(|(lead, one)| [lead, allocation(one)].concat())
}

fn allocation(allocation: &Allocation) -> Vec<String> {
    let node = format!("{}{}", allocation.node, if allocation.exclusive { " (whole)" } else { "" });
    let memory = Dimension::Size.rounded(allocation.memory as f64);
    vec![node, cell(allocation.site.as_ref()), allocation.cpus.to_string(), memory, allocation.gpus.join(" ")]
}

fn time(time: Timestamp, zone: &TimeZone) -> String {
    let format = if time.as_second() % 60 == 0 { "%Y-%m-%d %H:%M %Z" } else { "%Y-%m-%d %H:%M:%S %Z" };
    time.to_zoned_datetime(zone.clone()).strftime(format).to_string()
}
