//! The time axis of a Gantt chart.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::api::Schedule;
use crate::base::values::Seconds;

const MAX_TICKS: i64 = 6;
/// The distances between ticks to choose from.
const STEPS_IN_MINUTES: [i64; 15] =
    [1, 5, 15, 30, 60, 120, 180, 360, 720, DAY, 2 * DAY, 7 * DAY, 14 * DAY, 28 * DAY, 91 * DAY];
const DAY: i64 = 24 * 60;

pub struct Axis {
    start: Timestamp,
    end: Timestamp,
}

impl Axis {
    pub fn of(schedule: &Schedule) -> Self {
        Self { start: schedule.start, end: schedule.end }
    }

    /// Where `time` lies on the axis, from 0 at the start to 1 at the end. A time outside is moved to the nearer end.
    pub fn position(&self, time: Timestamp) -> f64 {
        ((time.as_second() - self.start.as_second()) as f64 / self.seconds() as f64).clamp(0.0, 1.0)
    }

    /// Chooses a few round times in `zone` as ticks. Returns the position and the label of each.
    pub fn ticks(&self, zone: &TimeZone) -> Vec<(f64, String)> {
        let least = self.seconds() / MAX_TICKS;
        let step = STEPS_IN_MINUTES.iter().map(|minutes| minutes * 60).find(|step| *step >= least).unwrap_or(least);
        let format = match step / Seconds::DAY.0 {
            0 => "%a %H:%M",
            1..28 => "%a %-d %b",
            _ => "%Y-%m-%d",
        };
        let midnight = zone.to_datetime(self.start).start_of_day();
        let locals = (0..).map_while(|number| midnight.checked_add(SignedDuration::from_secs(number * step)).ok());
        let times = locals.map_while(|local| zone.to_timestamp(local).ok()).skip_while(|time| *time < self.start);
        let label = |time| zone.to_datetime(time).strftime(format).to_string();
        times.take_while(|time| *time < self.end).map(|time| (self.position(time), label(time))).collect()
    }

    fn seconds(&self) -> i64 {
        (self.end.as_second() - self.start.as_second()).max(1)
    }
}
