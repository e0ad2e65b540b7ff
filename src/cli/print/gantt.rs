//! A schedule as a Gantt chart in the terminal. Each booking is drawn in a letter, which a table below explains.

use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;

use super::table::{cell, table};
use crate::api::Schedule;
use crate::base::diagnostic::{Code, Error};
use crate::export::Axis;
use crate::export::time;

const WIDTH: usize = 72;
/// The letters that mark bookings. They are reused in a chart with more bookings than letters.
const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Warnings of the nodes and the bookings that the schedule leaves out, each with the flag that shows them.
pub fn beyond_the_page(schedule: &Schedule) -> Vec<Error> {
    let left_out =
        |message: String, flag: String| Error::new(Code::TooLarge, message).with_help(format!("add `{flag}`"));
    let nodes = schedule.next.map(|next| left_out("more nodes follow".to_owned(), format!("--offset {next}")));
    let later = schedule.later.map(|from| left_out(format!("more is booked from {from}"), format!("--after={from}")));
    nodes.into_iter().chain(later).collect()
}

pub fn gantt(schedule: &Schedule, zone: &TimeZone) -> String {
    let period = format!("{} to {}", time(schedule.start, zone), time(schedule.end, zone));
    if schedule.nodes.is_empty() {
        return format!("Nothing is booked from {period}.");
    }
    let axis = Axis::of(schedule);
    let column = |position: f64| (position * WIDTH as f64).round() as usize;
    let scale = axis
        .ticks(zone)
        .into_iter()
        .fold(String::new(), |scale, (at, label)| format!("{scale:0$}|{label}", column(at)));
    let margin = schedule.nodes.iter().map(|row| row.name().chars().count()).max().unwrap_or(0);
    let mut lines = vec![period, String::new(), format!("{:margin$} {scale}", "")];
    let mut legend = Vec::new();
    let mut letters = FxHashMap::default();
    let mut windows = Vec::new();
    for row in &schedule.nodes {
        let mut lanes = vec![['·'; WIDTH]; row.lanes()];
        for slot in &row.slots {
            let next = char::from(LETTERS[letters.len() % LETTERS.len()]);
            let mark = match (&slot.booking, &*slot.kind) {
                (Some(id), _) => *letters.entry(id).or_insert(next),
                (None, "open") => '?',
                (None, _) => '#',
            };
            // A slot that is shorter than one column of the chart still fills one.
            let from = column(axis.position(slot.start)).min(WIDTH - 1);
            lanes[slot.lane][from..column(axis.position(slot.end)).max(from + 1)].fill(mark);

            let label = slot.label.clone();
            let kind = slot.kind.clone();
            let start = time(slot.start, zone);
            let end = time(slot.end, zone);
            if mark != '#' {
                legend.push(vec![
                    mark.into(),
                    cell(slot.booking.as_ref()),
                    kind,
                    label,
                    start,
                    end,
                    row.name(),
                    slot.holds.clone(),
                ]);
            } else if !windows.contains(&(&slot.label, slot.start)) {
                windows.push((&slot.label, slot.start));
                legend.push(vec![mark.into(), String::new(), kind, label, start, end, String::new(), String::new()]);
            }
        }
        let names = [row.name()].into_iter().chain(std::iter::repeat(String::new()));
        lines.extend(names.zip(lanes).map(|(name, lane)| format!("{name:margin$} {}", String::from_iter(lane))));
    }
    if !legend.is_empty() {
        lines.push(format!("\n{}", table(&["", "ID", "STATE", "FOR", "START", "END", "NODE", "HOLDS"], &legend)));
    }
    lines.join("\n")
}
