//! Time in whole seconds of UTC.

use std::fmt;
use std::ops::{Add, Sub};

use jiff::{SpanRelativeTo, Timestamp, Unit};
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Code, Error, Result};

/// The longest length of time that is accepted: a century, in seconds. The limit keeps every sum of an instant and a
/// length far from overflow.
pub(super) const LONGEST: i64 = 36_525 * 86_400;

/// Seconds since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Instant(pub i64);

/// A length of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seconds(pub i64);

/// From `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interval {
    pub start: Instant,
    pub end: Instant,
}

/// A length of time as a configuration gives it: a text with a unit, or `0`.
#[derive(Clone, Copy, Debug)]
pub struct Length(pub Seconds);

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match &*String::deserialize(input)? {
            text if text.trim_end_matches(char::is_alphabetic).trim() == "0" => Ok(Self(Seconds(0))),
            text => Seconds::parse(text).map(Self).map_err(serde::de::Error::custom),
        }
    }
}

impl Instant {
    /// An instant that stands for "never". It is later than any time that a user can write, but small enough that
    /// adding to it does not overflow.
    pub const NEVER: Self = Self(i64::MAX / 4);

    /// The start of the last day that a reply can show, late in the year 9999. Much later instants cannot be converted
    /// to timestamps, and would be shown as earlier than they are.
    pub const LAST: Self = Self(253_402_128_000);

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_second(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl From<Timestamp> for Instant {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_second())
    }
}

impl From<Instant> for Timestamp {
    fn from(instant: Instant) -> Self {
        instant.timestamp()
    }
}

impl Add<Seconds> for Instant {
    type Output = Self;

    fn add(self, length: Seconds) -> Self {
        Self(self.0 + length.0)
    }
}

impl Sub<Seconds> for Instant {
    type Output = Self;

    fn sub(self, length: Seconds) -> Self {
        Self(self.0 - length.0)
    }
}

impl Sub for Instant {
    type Output = Seconds;

    fn sub(self, earlier: Self) -> Seconds {
        Seconds(self.0 - earlier.0)
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl Seconds {
    pub const HOUR: Self = Self(3_600);
    pub const DAY: Self = Self(86_400);

    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::from_secs(self.0.max(0) as u64)
    }

    pub fn hours(self) -> f64 {
        self.0 as f64 / 3_600.0
    }

    /// Reads `6h`, `1h30m`, `2 days`, `02:30:00`, `1-12:00:00` or `PT6H`. A day is 24 hours.
    pub fn parse(text: &str) -> Result<Self> {
        let bad = |cause: &str| {
            Error::new(Code::BadValue, format!("`{text}` {cause}"))
                .with_help("write a length of time as 90m, 6h, 1h30m or 2d")
        };
        let mut lowered = text.trim().to_lowercase();
        if let Some((days, clock)) = lowered.split_once('-').filter(|(days, _)| days.parse::<u32>().is_ok()) {
            if clock.split(':').count() > 3 {
                return Err(bad("has more than hours, minutes and seconds after its days"));
            }
            lowered = clock
                .split(':')
                .zip(['h', 'm', 's'])
                .fold(format!("{days}d"), |all, (n, unit)| format!("{all}{n}{unit}"));
        }
        let seconds = match lowered.parse::<jiff::Span>() {
            Ok(span) => (span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())))
                .map_err(|_| bad("has no fixed length"))?,
            // jiff's `Span` cannot parse a fraction of a day, such as `1.5d`, so the text is tried as a quantity of
            // time.
            Err(_) if lowered.ends_with(char::is_alphabetic) => {
                let quantity = super::Quantity::parse(&lowered, Some(super::Dimension::Time));
                quantity.map_err(|_| bad("is not a length of time"))?.value
            }
            Err(_) => return Err(bad("is not a length of time with a unit")),
        };
        if seconds < 1.0 {
            return Err(bad("is shorter than a second"));
        }
        if seconds > LONGEST as f64 {
            return Err(bad("is longer than a century"));
        }
        Ok(Self(seconds.round() as i64))
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [(self.0 / 86_400, 'd'), (self.0 / 3_600 % 24, 'h'), (self.0 / 60 % 60, 'm'), (self.0 % 60, 's')];
        parts.iter().filter(|(count, _)| *count != 0).try_for_each(|(count, unit)| write!(f, "{count}{unit}"))
    }
}

impl Interval {
    pub fn starting(start: Instant, length: Seconds) -> Self {
        Self { start, end: start + length }
    }

    pub fn length(self) -> Seconds {
        self.end - self.start
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// The intersection of the two intervals, or `None` if it is empty.
    pub fn within(self, other: Self) -> Option<Self> {
        Some(Self { start: self.start.max(other.start), end: self.end.min(other.end) }).filter(|it| it.start < it.end)
    }

    /// All time from `start` on.
    pub fn onward(start: Instant) -> Self {
        Self { start, end: Instant::NEVER }
    }

    /// All time from the Unix epoch up to `end`.
    pub fn until(end: Instant) -> Self {
        Self { start: Instant(0), end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_read_as_people_write_them() {
        for text in ["36h", "36H", "1d12h", "1.5d", "2160 minutes", "36:00:00", "1-12:00:00", "1-12", "PT36H"] {
            assert_eq!(Seconds::parse(text).unwrap(), Seconds(129_600), "{text}");
        }
        for text in ["6", "0h", "-2h", "1 month", "999999d", ""] {
            assert!(Seconds::parse(text).is_err(), "{text}");
        }
    }
}
