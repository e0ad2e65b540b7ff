//! A GPU lab's daily life.

mod displacing;
mod free;
mod inbox;
mod invitations;
mod limits;
mod mail;
mod notices;
mod series;
mod sharing;
mod shell;
mod sign_in;
mod tokens;
mod usage;
mod waiting;
mod walk_through;

use gridmatch::*;
use serde_json::{Value, json};

use crate::fixture::*;
use crate::request;

const LAB: &str = "concept big : Node { cpus = 16, 2 concept A100 }\n concept small : Node { cpus = 16, 2 concept T4 }";

/// A mail server that nothing here tries to reach.
const MAIL: &str = "[notices.mail]\nhost = '127.0.0.1'\nport = 1\nfrom = 'gpus@lab.example'\ndomain = 'lab.example'";

/// A site with the lab, and these controls.
fn lab(controls: &str) -> Site {
    let site = Site::with(LAB);
    configure(&site.open(), controls).unwrap_or_else(|error| panic!("{error}"));
    site
}

fn user(broker: &Broker, name: &str) -> Broker {
    broker.on_behalf_of(name).unwrap()
}

/// Books for a user. `more` has the request's other fields.
fn try_book(broker: &Broker, name: &str, goal: &str, duration: &str, mut more: Value) -> Result<Booking> {
    more["goal"] = goal.into();
    more["duration"] = duration.into();
    user(broker, name).book(&serde_json::from_value(more).unwrap())
}

fn book(broker: &Broker, name: &str, goal: &str, duration: &str, more: Value) -> Booking {
    try_book(broker, name, goal, duration, more).unwrap_or_else(|error| panic!("{error}"))
}

fn start_of(broker: &Broker, booking: &Booking) -> String {
    clock(broker.booking(&booking.id).unwrap().start)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("no text: {value}"))
}
