//! Time in whole seconds of UTC, and the ways people write it.

use std::fmt;
use std::ops::Add;

use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SpanRelativeTo, Timestamp, Unit, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Code, Error, Result};

/// A century. It keeps every sum of an instant and a length far from overflow.
const LONGEST: i64 = 36_525 * 86_400;

/// Seconds since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Instant(pub i64);

/// A positive length of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seconds(pub i64);

/// From `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interval {
    pub start: Instant,
    pub end: Instant,
}

impl Instant {
    /// Reads an ISO 8601 time. One with no offset is in `zone`, and a bare date is its midnight.
    pub fn parse(text: &str, zone: &TimeZone) -> Result<Self> {
        let text = text.trim();
        let bad = |cause: &dyn fmt::Display| {
            Error::new(Code::BadValue, format!("`{text}` is not a time: {cause}"))
                .with_help("write it as 2027-03-05, '2027-03-05 14:00' or 2027-03-05T14:00Z")
        };
        let timestamp = if let Ok(timestamp) = text.parse::<Timestamp>() {
            timestamp
        } else {
            let local: DateTime = text.parse().map_err(|cause| bad(&cause))?;
            let named =
                text.contains('[').then(|| text.parse::<ZonedDateTime>()).transpose().map_err(|cause| bad(&cause))?;
            let zone = named.as_ref().map_or(zone, ZonedDateTime::time_zone);
            let is_bare_date = text.len() <= "2027-03-05".len() && text.parse::<Date>().is_ok();
            if !is_bare_date {
                refuse_clock_change(text, local, zone)?;
            }
            zone.to_timestamp(local).map_err(|cause| bad(&cause))?
        };
        if !(0..Timestamp::MAX.as_second() - 2 * LONGEST).contains(&timestamp.as_second()) {
            return Err(bad(&"the year is out of range"));
        }
        Ok(timestamp.into())
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_second(self.0).unwrap_or(Timestamp::MAX)
    }
}

fn refuse_clock_change(text: &str, local: DateTime, zone: &TimeZone) -> Result<()> {
    let name = zone.iana_name().unwrap_or("this zone");
    match zone.to_ambiguous_timestamp(local).offset() {
        AmbiguousOffset::Unambiguous { .. } => Ok(()),
        AmbiguousOffset::Gap { .. } => {
            Err(Error::new(Code::BadValue, format!("there is no such time as `{text}` in {name}: the clocks skip it")))
        }
        AmbiguousOffset::Fold { before, after } => {
            Err(Error::new(Code::Ambiguous, format!("`{text}` is ambiguous: it comes twice in {name}"))
                .with_help(format!("add an offset: {local}{before} or {local}{after}")))
        }
    }
}

impl From<Timestamp> for Instant {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_second())
    }
}

impl Add<Seconds> for Instant {
    type Output = Self;

    fn add(self, length: Seconds) -> Self {
        Self(self.0 + length.0)
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl Seconds {
    /// Reads `6h`, `1h30m`, `2 days`, `02:30:00` or `PT6H`. A day is 24 hours.
    pub fn parse(text: &str) -> Result<Self> {
        let bad = |cause: &str| {
            Error::new(Code::BadValue, format!("`{text}` {cause}"))
                .with_help("write a length of time as 90m, 6h, 1h30m or 2d")
        };
        let lowered = text.trim().to_lowercase();
        let seconds = match lowered.parse::<jiff::Span>() {
            Ok(span) => (span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())))
                .map_err(|_| bad("has no fixed length"))?,
            // Spans take no fraction of a day.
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
        Seconds(self.end.0 - self.start.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_paris(text: &str) -> Result<String> {
        let paris = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        Instant::parse(text, &paris).map(|instant| instant.to_string())
    }

    #[test]
    fn local_times_are_read_in_the_zone() {
        assert_eq!(in_paris("2027-03-05").unwrap(), "2027-03-04T23:00:00Z");
        assert_eq!(in_paris("2027-07-05 14:00").unwrap(), "2027-07-05T12:00:00Z");
        assert_eq!(in_paris("2027-03-05T14:00Z").unwrap(), "2027-03-05T14:00:00Z");
        assert_eq!(in_paris("2027-10-31T02:30+01").unwrap(), "2027-10-31T01:30:00Z");
    }

    #[test]
    fn times_that_a_clock_change_skips_or_repeats_are_refused() {
        assert!(in_paris("2027-03-28 02:30").unwrap_err().message().contains("no such time"));
        assert_eq!(in_paris("2027-10-31 02:30").unwrap_err().code(), Code::Ambiguous);
    }

    #[test]
    fn lengths_are_read_as_people_write_them() {
        for text in ["36h", "36H", "1d12h", "1.5d", "2160 minutes", "36:00:00", "PT36H"] {
            assert_eq!(Seconds::parse(text).unwrap(), Seconds(129_600), "{text}");
        }
        for text in ["6", "0h", "-2h", "1 month", "999999d", ""] {
            assert!(Seconds::parse(text).is_err(), "{text}");
        }
    }
}
