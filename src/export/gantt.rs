//! Draws a schedule as an SVG Gantt chart. Each node has a band, in which overlapping bookings get separate lanes.

use jiff::tz::TimeZone;

use super::Axis;
use super::svg::{CHARACTER_WIDTH, Picture};
use crate::api::Schedule;

/// The width of the time axis, in pixels.
const WIDTH: f64 = 900.0;
/// The height of one lane.
const LANE: f64 = 22.0;
/// The height of the title and the tick labels above the first band.
const TOP: f64 = 56.0;

pub fn gantt(schedule: &Schedule, zone: &TimeZone) -> String {
    let mut picture = Picture::default();
    let axis = Axis::of(schedule);
    let local = |time: jiff::Timestamp| time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string();
    let left =
        24.0 + CHARACTER_WIDTH * schedule.nodes.iter().map(|row| row.name().chars().count()).max().unwrap_or(0) as f64;
    let height = TOP + schedule.nodes.iter().map(|row| LANE * row.lanes() as f64 + 4.0).sum::<f64>();

    picture.text("title", [12.0, 18.0], &format!("{} to {}", local(schedule.start), local(schedule.end)));
    for (position, label) in axis.ticks(zone) {
        picture.rectangle("rule", [left + WIDTH * position, TOP - 20.0, 1.0, height - TOP + 20.0], None);
        picture.text("faint", [left + WIDTH * position + 4.0, TOP - 11.0], &label);
    }
    let mut top = TOP;
    for row in &schedule.nodes {
        picture.rectangle("rule", [12.0, top, left + WIDTH - 12.0, 1.0], None);
        picture.text("right", [left - 12.0, top + 2.0 + LANE / 2.0], &row.name());
        for slot in &row.slots {
            let [from, to] = [slot.start, slot.end].map(|time| left + WIDTH * axis.position(time));
            let y = top + 3.0 + LANE * slot.lane as f64;
            let label = format!("{}: {}", slot.label, slot.holds);
            let what = match &slot.booking {
                Some(id) => format!("{id}, {}", slot.kind),
                None => slot.kind.clone(),
            };
            let tip = format!("{label} ({what}), {} to {}", local(slot.start), local(slot.end));
            picture.rectangle(&slot.kind, [from, y, (to - from - 1.0).max(1.0), LANE - 2.0], Some(&tip));
            let fits = |text: &&String| CHARACTER_WIDTH * text.chars().count() as f64 + 6.0 <= to - from;
            if let Some(text) = [&label, &slot.label].into_iter().find(fits) {
                picture.text("label", [from + 4.0, y + LANE / 2.0 - 1.0], text);
            }
        }
        top += LANE * row.lanes() as f64 + 4.0;
    }
    picture.finish([left + WIDTH + 72.0, height + 12.0])
}
