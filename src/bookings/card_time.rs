//! How much of their booked time cards were really at work, as agents have seen it. It is kept by the hour.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, NodeKey, Seconds};
use crate::planning::booking::Ledger;
use crate::storage::{Record, Tables};

/// What one booking's cards on one node did on one day, in UTC.
#[derive(Serialize, Deserialize)]
pub struct CardTime {
    id: String,
    pub node: NodeKey,
    /// The time up to which readings have been counted, so that none is counted twice.
    counted_until: Instant,
    /// The hours that have readings, by the model of card and then by the hour's start.
    models: BTreeMap<String, BTreeMap<i64, Hour>>,
}

#[derive(Serialize, Deserialize)]
struct Hour {
    /// The part of the hour from its first reading to its last.
    span: Interval,
    /// The seconds for which cards were seen, and for which they were at work, summed over the cards.
    seen: i64,
    used: i64,
}

impl Record for CardTime {
    const KIND: &str = "card-time";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn is_open(&self) -> bool {
        false
    }
}

impl CardTime {
    pub fn of_booking(tables: Tables<'_>, id: &str) -> Result<Vec<Self>> {
        tables.records(&format!("{id} "))
    }

    /// Yields each model with the GPU hours for which it was seen, and was at work, in each hour of the period.
    pub fn within(&self, period: Interval) -> impl Iterator<Item = (&str, f64, f64)> {
        let hours = self.models.iter().flat_map(|(model, hours)| hours.values().map(move |hour| (&**model, hour)));
        hours.filter_map(move |(model, Hour { span, seen, used })| {
            let share = span.within(period)?.length().hours() / span.length().hours();
            Some((model, share * Seconds(*seen).hours(), share * Seconds(*used).hours()))
        })
    }
}

/// What a node's cards were doing between two reports.
pub struct CardReading {
    pub node: NodeKey,
    pub interval: Interval,
    /// Whether each card that could be read was at work, by its name.
    pub cards: BTreeMap<String, bool>,
}

/// Adds a reading to the times of the bookings that held those cards.
pub fn record_card_time(tables: Tables<'_>, ledger: &Ledger, reading: &CardReading) -> Result<()> {
    for booking in ledger.on_node(&reading.node).filter(|it| it.expiry().is_none()) {
        for (held, allocation) in booking.holdings().filter(|(_, allocation)| allocation.node == reading.node) {
            let Some(interval) = held.within(reading.interval) else { continue };
            let read =
                allocation.cards().filter_map(|(name, card)| Some((card.model_group(), *reading.cards.get(&**name)?)));
            let cards: Vec<_> = read.collect();
            if !cards.is_empty() {
                add_time(tables, &booking.id, &reading.node, interval, &cards)?;
            }
        }
    }
    Ok(())
}

/// `cards` has the model of each card, and whether it was at work throughout the interval.
fn add_time(
    tables: Tables<'_>,
    booking: &str,
    node: &NodeKey,
    interval: Interval,
    cards: &[(&str, bool)],
) -> Result<()> {
    let hour = Seconds::HOUR.0;
    for hour_start in (interval.start.0 / hour..=(interval.end.0 - 1) / hour).map(|number| number * hour) {
        let id = format!("{booking} {} {node}", hour_start / Seconds::DAY.0);
        let new =
            || CardTime { id: id.clone(), node: node.clone(), counted_until: Instant(0), models: BTreeMap::new() };
        let mut record = tables.record::<CardTime>(&id)?.unwrap_or_else(new);
        let uncounted =
            Interval { start: record.counted_until.max(Instant(hour_start)), end: Instant(hour_start + hour) };
        let Some(part) = interval.within(uncounted) else { continue };
        for (model, is_at_work) in cards {
            let hours = record.models.entry((*model).to_owned()).or_default();
            let counted = hours.entry(hour_start).or_insert(Hour { span: part, seen: 0, used: 0 });
            counted.span.end = part.end;
            counted.seen += part.length().0;
            counted.used += if *is_at_work { part.length().0 } else { 0 };
        }
        record.counted_until = part.end;
        tables.put(&record)?;
    }
    Ok(())
}
