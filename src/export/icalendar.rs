//! Writes bookings as iCalendar events (RFC 5545).

use ics::components::{Parameter, Property};
use ics::properties::{Description, DtEnd, DtStart, Location, Sequence, Status, Summary, Trigger};
use ics::{Alarm, Event, ICalendar};
use jiff::Timestamp;

use crate::api::Booking;
use crate::base::values::Seconds;
use crate::planning::booking::{BookingState, Change};

pub fn icalendar(bookings: impl Iterator<Item = Booking>) -> String {
    let mut calendar = ICalendar::new("2.0", "-//gridmatch//bookings//EN");
    for booking in bookings {
        calendar.add_event(event(&booking));
    }
    calendar.to_string()
}

/// A calendar to subscribe to. Each booking has an alarm `remind` before its start, and another before its end.
pub fn personal_calendar(bookings: &[Booking], remind: Seconds) -> String {
    let mut calendar = ICalendar::new("2.0", "-//gridmatch//bookings//EN");
    calendar.push(Property::new("X-WR-CALNAME", "gridmatch"));
    // Calendar programs read how often to look again from one or the other of these.
    calendar.push(Property::new("X-PUBLISHED-TTL", "PT15M"));
    let mut refresh = Property::new("REFRESH-INTERVAL", "PT15M");
    refresh.add(Parameter::new("VALUE", "DURATION"));
    calendar.push(refresh);
    for booking in bookings {
        let mut event = event(booking);
        for (edge, verb) in [("START", "starts"), ("END", "ends")] {
            let mut trigger = Trigger::new(format!("-PT{}M", remind.0 / 60));
            trigger.add(Parameter::new("RELATED", edge));
            event.add_alarm(Alarm::display(trigger, Description::new(format!("Booking {} {verb} soon", booking.id))));
        }
        calendar.add_event(event);
    }
    calendar.to_string()
}

fn event(booking: &Booking) -> Event<'static> {
    // The event is revised by each change that somebody made to the booking, and by each move of the booking.
    let decided =
        || booking.history.iter().filter(|it| it.by.is_some() || matches!(it.change, Change::Moved | Change::MovedUp));
    let mut event =
        Event::new(format!("{}@gridmatch", booking.id), utc(decided().next_back().map_or(booking.start, |it| it.at)));
    // A calendar program accepts a changed event only if its sequence number has gone up.
    event.push(Sequence::new(decided().count().saturating_sub(1).to_string()));
    event.push(DtStart::new(utc(booking.start)));
    event.push(DtEnd::new(utc(booking.end)));
    event.push(Summary::new(text(&format!("{}: {}", booking.owner, booking.goal))));
    let nodes = booking.allocations.iter().filter(|it| !it.node.is_empty());
    let nodes = nodes.map(|it| it.gpus.iter().fold(it.node.clone(), |all, gpu| format!("{all} {gpu}")));
    event.push(Location::new(text(&nodes.collect::<Vec<_>>().join(", "))));
    let mut description = format!("Booking {}, {}", booking.id, booking.state);
    if let Some(problem) = &booking.problem {
        description = format!("{description}: {problem}");
    }
    if let Some(note) = &booking.note {
        description = format!("{description}. {note}");
    }
    event.push(Description::new(text(&description)));
    event.push(match booking.state {
        BookingState::Held => Status::tentative(),
        BookingState::Cancelled | BookingState::Terminated => Status::cancelled(),
        _ => Status::confirmed(),
    });
    event
}

fn utc(time: Timestamp) -> String {
    time.strftime("%Y%m%dT%H%M%SZ").to_string()
}

/// Escapes a text value. Control characters become spaces.
fn text(text: &str) -> String {
    ics::escape_text(text.replace(char::is_control, " ")).into_owned()
}
