//! Times that come again every so many days, at the same local time.

use jiff::ToSpan;
use jiff::tz::TimeZone;

use crate::base::values::{Instant, Seconds};

#[derive(Clone, Debug)]
pub struct Repetition {
    days: i64,
    /// The zone whose local time the occurrences keep.
    zone: TimeZone,
}

impl Repetition {
    /// Reads `day`, `weekly` or `2 weeks`. Returns `None` unless the text is a whole number of days.
    pub fn parse(text: &str, zone: TimeZone) -> Option<Self> {
        let text = text.to_lowercase().replace("daily", "day").replace("weekly", "week");
        let period = Seconds::parse(&text).or_else(|_| Seconds::parse(&format!("1 {text}"))).ok()?;
        (period.0 % Seconds::DAY.0 == 0).then_some(Self { days: period.0 / Seconds::DAY.0, zone })
    }

    /// The time between two occurrences, unless the clocks change between them.
    pub fn period(&self) -> Seconds {
        Seconds(self.days * Seconds::DAY.0)
    }

    /// The occurrence that comes `count` periods after `first`, or `None` if that is past the end of the calendar.
    pub fn after(&self, first: Instant, count: i64) -> Option<Instant> {
        if count == 0 {
            return Some(first);
        }
        let local = self.zone.to_datetime(first.timestamp());
        let later = local.checked_add(0.days().try_days(count * self.days).ok()?).ok()?;
        self.zone.to_timestamp(later).ok().map(Instant::from)
    }
}
