//! The words of a notice, before they are put into a mail or a chat message.

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::api::{Allocation, Booking};
use crate::base::values::Instant;
use crate::export::with_local_times;

/// The most nodes that a notice lists.
const MAX_NODES: usize = 8;

/// A subject and some lines. None has a line break or another control character, whatever users wrote.
#[derive(Clone, Serialize, Deserialize)]
pub struct Letter {
    subject: String,
    lines: Vec<String>,
}

impl Letter {
    /// Times in the texts are given in UTC, and are rewritten in `zone`.
    pub fn new(subject: &str, lines: impl IntoIterator<Item = String>, zone: &TimeZone) -> Self {
        let is_break = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        let plain = |text: &str| with_local_times(text, zone).replace(is_break, " ");
        Self { subject: plain(subject), lines: lines.into_iter().map(|line| plain(&line)).collect() }
    }

    /// A letter about a booking. It has the `news` first, and then what the booking is, if that is known.
    pub(super) fn about(booking: Option<&Booking>, subject: &str, mut news: Vec<String>, zone: &TimeZone) -> Self {
        if let Some(booking) = booking {
            let [start, end] = [booking.start, booking.end].map(Instant::from);
            news.push(String::new());
            news.push(format!("Booking: {} of {}, for {}", booking.id, booking.owner, booking.goal));
            news.push(format!("Time: {start} to {end}"));
            let named = booking.allocations.iter().filter(|it| !it.node.is_empty());
            news.extend(named.take(MAX_NODES).map(|allocation| format!("Node: {}", described(allocation))));
            news.extend(booking.note.iter().map(|note| format!("Note: {note}")));
        }
        Self::new(subject, news, zone)
    }

    pub(super) fn subject(&self) -> &str {
        &self.subject
    }

    pub(super) fn body(&self) -> String {
        self.lines.join("\n").trim().to_owned()
    }
}

/// A node with the cards that are held of it, as in `gpu01, gpu0 (A100), gpu1 (A100)`.
fn described(Allocation { node, gpus, models, .. }: &Allocation) -> String {
    let card =
        |(name, model): (&String, &String)| if model.is_empty() { name.clone() } else { format!("{name} ({model})") };
    [node.clone()].into_iter().chain(gpus.iter().zip(models).map(card)).collect::<Vec<_>>().join(", ")
}
