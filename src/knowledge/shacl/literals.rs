//! The tests on literals that constraints need.

use std::cmp::Ordering;
use std::str::FromStr;

use oxigraph::model::LiteralRef;
use oxsdatatypes::{DayTimeDuration, Duration, GDay, GMonth, GMonthDay, GYear, GYearMonth, Time, YearMonthDuration};

use crate::base::vocab::XSD;
use crate::knowledge::store::Datum;

/// Whether the literal's text is valid for its datatype. Any text is valid for a datatype that we do not know.
pub fn is_well_formed(literal: LiteralRef<'_>) -> bool {
    let text = literal.value();
    match xsd_name(literal) {
        Some("time") => text.parse::<Time>().is_ok(),
        Some("duration") => text.parse::<Duration>().is_ok(),
        Some("dayTimeDuration") => text.parse::<DayTimeDuration>().is_ok(),
        Some("yearMonthDuration") => text.parse::<YearMonthDuration>().is_ok(),
        Some("gYear") => text.parse::<GYear>().is_ok(),
        Some("gYearMonth") => text.parse::<GYearMonth>().is_ok(),
        Some("gMonth") => text.parse::<GMonth>().is_ok(),
        Some("gMonthDay") => text.parse::<GMonthDay>().is_ok(),
        Some("gDay") => text.parse::<GDay>().is_ok(),
        _ => !matches!(Datum::of(literal), Datum::IllFormed),
    }
}

/// Compares two literals by value. Returns `None` if they have no order.
pub fn compare(a: LiteralRef<'_>, b: LiteralRef<'_>) -> Option<Ordering> {
    let is_duration = |name| ["duration", "dayTimeDuration", "yearMonthDuration"].contains(&name);
    match (xsd_name(a)?, xsd_name(b)?) {
        ("time", "time") => compare_as::<Time>(a, b),
        ("gYear", "gYear") => compare_as::<GYear>(a, b),
        ("gYearMonth", "gYearMonth") => compare_as::<GYearMonth>(a, b),
        (first, second) if is_duration(first) && is_duration(second) => compare_as::<Duration>(a, b),
        _ => Datum::of(a).compare(Datum::of(b)),
    }
}

/// Whether a language tag lies in a range, as `en-GB` lies in `en` and in `*`.
pub fn is_in_language_range(tag: &str, range: &str) -> bool {
    let Some((start, rest)) = tag.split_at_checked(range.len()) else { return false };
    range == "*" || (start.eq_ignore_ascii_case(range) && (rest.is_empty() || rest.starts_with('-')))
}

fn xsd_name(literal: LiteralRef<'_>) -> Option<&str> {
    literal.datatype().as_str().strip_prefix(XSD)
}

fn compare_as<T: FromStr + PartialOrd>(a: LiteralRef<'_>, b: LiteralRef<'_>) -> Option<Ordering> {
    a.value().parse::<T>().ok()?.partial_cmp(&b.value().parse().ok()?)
}
