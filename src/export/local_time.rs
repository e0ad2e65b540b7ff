//! Writes times for people, in their zone.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::{Captures, Regex};

pub fn time(time: Timestamp, zone: &TimeZone) -> String {
    let format = if time.as_second() % 60 == 0 { "%Y-%m-%d %H:%M %Z" } else { "%Y-%m-%d %H:%M:%S %Z" };
    time.to_zoned_datetime(zone.clone()).strftime(format).to_string()
}

pub fn day_and_time(instant: Timestamp, zone: &TimeZone) -> String {
    format!("{} {}", zone.to_datetime(instant).strftime("%a"), time(instant, zone))
}

/// Rewrites the UTC times in `text` in a zone. Each time gets its weekday, so that the user can see how a word such as
/// `friday` was understood. A time in backquotes is the user's own text, and is left alone.
pub fn with_local_times(text: &str, zone: &TimeZone) -> String {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)").expect("a valid pattern"));
    let local = |found: &Captures<'_>| match found[1].parse() {
        Ok(time) => format!(" {}", day_and_time(time, zone)),
        Err(_) => found[0].to_owned(),
    };
    TIME.replace_all(text, local).into_owned()
}
