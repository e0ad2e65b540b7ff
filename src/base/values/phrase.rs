//! Parses times as people type them.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{Timestamp, ToSpan, ZonedDateTime};
use regex::Regex;

use super::part_of_day::{ClockPhrase, with_clock_time};
use super::time::LONGEST;
use super::{Instant, Seconds};
use crate::base::diagnostic::{Code, Error, Result};

/// How long a part of the day, such as the evening, goes on after its usual start.
const PART_OF_DAY: Seconds = Seconds(4 * 3_600);
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MONTHS: &str = "january february march april may june july august september october november december";

/// Matches a time of day. Group 1 is `noon` or `midnight`, groups 2 to 4 are the parts of `2:30pm`, groups 5 to 7 those
/// of `14:30:00` or `14h30`, and group 8 is the hour of `14h`.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?:^|\s)(?:at\s+)?(?:(noon|midnight)|(\d\d?)(?:[:.](\d\d))?\s*([ap])\.?m\.?|(\d\d?)[:h](\d\d)(?::(\d\d))?|(\d\d?)h)(?:\s|$)";
    Regex::new(pattern).expect("a valid pattern")
});

/// Whether a recurring time, such as `friday` or `9:00`, means its first occurrence after an instant or its last one
/// before it.
#[derive(Clone, Copy)]
pub enum Side {
    After(Instant),
    Before(Instant),
}

/// The times that a relative phrase counts from: `now` for `tomorrow` or `in 2h`, and `side` for `friday` or `9:00`.
#[derive(Clone, Copy)]
struct Present {
    now: Instant,
    side: Side,
}

impl Instant {
    /// Reads ISO 8601, or a phrase such as `tomorrow 9:00`, `friday`, `5 March 2pm UTC` or `in 2h`.
    /// A time that names no zone is in `zone`, and a bare day is its midnight.
    pub fn parse(text: &str, zone: &TimeZone, now: Self) -> Result<Self> {
        Self::parse_near(text, zone, now, Side::After(now))
    }

    /// Works as [`Self::parse`] does, but `side` says whether a recurring time such as `friday` is looked for after or
    /// before a given instant.
    pub fn parse_near(text: &str, zone: &TimeZone, now: Self, side: Side) -> Result<Self> {
        let text = text.trim();
        match read(text, zone, Present { now, side })? {
            Some(instant) if (0..Timestamp::MAX.as_second() - 2 * LONGEST).contains(&instant.0) => Ok(instant),
            Some(_) => Err(Error::new(Code::BadValue, format!("the year of `{text}` is out of range"))),
            None => Err(Error::new(Code::BadValue, format!("`{text}` is not a time"))
                .with_help("write it as 2027-03-05, '2027-03-05 14:00', 2027-03-05T14:00Z, 'tomorrow 9:00' or friday")),
        }
    }
}

pub fn zone_named(name: &str) -> Result<TimeZone> {
    TimeZone::get(name).map_err(|_| {
        Error::new(Code::UnknownName, format!("`{name}` is not a time zone"))
            .with_help("write one like Europe/Paris or UTC")
    })
}

/// Reads a time in any of the accepted forms. Returns `None` if the text has none of those forms.
fn read(text: &str, zone: &TimeZone, present @ Present { now, .. }: Present) -> Result<Option<Instant>> {
    if let Ok(timestamp) = text.parse::<Timestamp>() {
        return Ok(Some(timestamp.into()));
    }
    if text.contains('[') {
        let Ok((local, named)) = text.parse::<DateTime>().and_then(|it| Ok((it, text.parse::<ZonedDateTime>()?)))
        else {
            return Ok(None);
        };
        return in_zone(text, local.date(), Some(local.time()), named.time_zone());
    }
    let lowered = text.to_lowercase();
    match ["in ", "+", "now+", "now +"].iter().find_map(|lead| lowered.strip_prefix(lead)) {
        Some(length) => return Ok(Some(now + Seconds::parse(length)?)),
        None if lowered == "now" => return Ok(Some(now)),
        None if let Some(length) = lowered.strip_suffix(" ago") => return Ok(Some(now - Seconds::parse(length)?)),
        None => {}
    }
    if let Some(instant) = local(text, zone, present)? {
        return Ok(Some(instant));
    }
    let Some((rest, last)) = text.rsplit_once(' ') else { return Ok(None) };
    match offset(last).map(TimeZone::fixed).or_else(|| TimeZone::get(last).ok()) {
        Some(named) => local(rest, &named, present),
        // An abbreviation such as CEST does not identify a zone. It is accepted only if it is the abbreviation of
        // `zone` at that time.
        None => Ok(local(rest, zone, present)?
            .filter(|it| zone.to_offset_info(it.timestamp()).abbreviation().eq_ignore_ascii_case(last))),
    }
}

/// Reads an offset from UTC, such as `+02:00`, `-0530` or `UTC+2`.
fn offset(word: &str) -> Option<Offset> {
    static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(?:(?:utc|gmt)([+-])(\d\d?)(?::?([0-5]\d))?|([+-])(\d\d):?([0-5]\d))$")
            .expect("a valid pattern")
    });
    let found = OFFSET.captures(word)?;
    let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str());
    let sign = if parts.next()? == "-" { -1 } else { 1 };
    let seconds: Option<i32> = parts.zip([3600, 60]).map(|(part, unit)| Some(unit * part.parse::<i32>().ok()?)).sum();
    Offset::from_seconds(sign * seconds?).ok()
}

/// Reads a day, a time of day, or both, as a local time in `zone`.
fn local(text: &str, zone: &TimeZone, Present { now, side }: Present) -> Result<Option<Instant>> {
    if let Ok(local) = text.parse::<DateTime>() {
        return in_zone(text, local.date(), (text.len() > "2027-03-05".len()).then_some(local.time()), zone);
    }
    let Some(ClockPhrase { text: lowered, is_after_midnight, is_rough }) = with_clock_time(text)? else {
        return Ok(None);
    };
    let time = CLOCK.captures(&lowered).map(|found| {
        let number = |groups: &[usize]| groups.iter().find_map(|at| found.get(*at)?.as_str().parse::<i8>().ok());
        let hour = match (found.get(1), found.get(4), number(&[2, 5, 8])) {
            (Some(word), ..) => 12 * i8::from(word.as_str() == "noon"),
            (_, Some(half), Some(hour @ 1..=12)) => hour % 12 + 12 * i8::from(half.as_str() == "p"),
            (_, None, Some(hour)) => hour,
            _ => return None,
        };
        Time::new(hour, number(&[3, 6]).unwrap_or(0), number(&[7]).unwrap_or(0), 0).ok()
    });
    if time == Some(None) || text.is_empty() {
        return Ok(None);
    }
    let time = time.flatten();
    let day = CLOCK.replace(&lowered, " ");
    let words: Vec<_> = day.split_whitespace().filter(|word| !["on", "of", "the", "this"].contains(word)).collect();
    let (Side::After(base) | Side::Before(base)) = side;
    let base = zone.to_datetime(base.timestamp());
    let today = zone.to_datetime(now.timestamp()).date();
    let looks_back = matches!(side, Side::Before(_));
    // Given a time that recurs every `every` days and next falls in `days` days, this returns the offset in days of its
    // nearest occurrence on the wanted side of `base`. A day that is written with no time of day can mean the day of
    // `base` itself.
    let nearest = |days: i64, every: i64| match (looks_back, days) {
        (false, 0) if !is_after_midnight && time.is_some_and(|time| time < base.time()) => every,
        (true, _) if days > 0 || time.is_some_and(|time| time > base.time()) => days - every,
        _ => days,
    };
    let days_until = |name: &str, from: Date| {
        Some((position(WEEKDAYS, name)? as i64 - i64::from(from.weekday().to_monday_zero_offset())).rem_euclid(7))
    };
    let ahead = match words[..] {
        [] => Some((base.date(), nearest(0, 1))),
        ["today"] => Some((today, 0)),
        ["tomorrow"] => Some((today, 1)),
        ["yesterday"] => Some((today, -1)),
        ["next", name] => days_until(name, today).map(|days| (today, if days == 0 { 7 } else { days })),
        ["last", name] => days_until(name, today).map(|days| (today, days - 7)),
        [name] => days_until(name, base.date()).map(|days| (base.date(), nearest(days, 7))),
        _ => None,
    };
    let date = match ahead {
        Some((from, days)) => from.checked_add(days.days()).ok(),
        None => date(text, &words.join(" "), base.date(), looks_back)?,
    };
    let date = if is_after_midnight { date.and_then(|date| date.tomorrow().ok()) } else { date };
    let instant = date.map_or(Ok(None), |date| in_zone(text, date, time, zone))?;
    // Once the evening has begun, `tonight` is now.
    let has_begun = |start: Instant| is_rough && !looks_back && start < now && now < start + PART_OF_DAY;
    Ok(instant.map(|start| if has_begun(start) { now } else { start }))
}

/// The position of the first name that starts with `word`, which must have at least three letters.
fn position<'a>(names: impl IntoIterator<Item = &'a str>, word: &str) -> Option<usize> {
    names.into_iter().position(|name| word.len() >= 3 && name.starts_with(word))
}

/// Reads a date such as `5 march`, `friday march 5th 2027`, `2027/03/05` or `5.3.2027`. A date with no year is the
/// first such day from 60 days before `today` on, because a recent day is more likely meant than next year's. If
/// `looks_back` is set, it is the last such day up to `today`.
fn date(text: &str, words: &str, today: Date, looks_back: bool) -> Result<Option<Date>> {
    let mut numbers = Vec::new();
    let mut month = None;
    let mut weekday = None;
    for word in words.split([' ', '/', '.', '-']).filter(|word| !word.is_empty()) {
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
        match (digits.parse::<i16>(), position(MONTHS.split(' '), word), position(WEEKDAYS, word)) {
            (Ok(number), ..) => numbers.push(number),
            (_, Some(at), _) if month.is_none() => month = Some(at as i16 + 1),
            (.., Some(at)) => weekday = Some(at as i8),
            _ => return Ok(None),
        }
    }
    let of = |year: i16, month: i16, day: i16| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
    let date = match (month, &numbers[..]) {
        (Some(month), &[day]) if looks_back => {
            (0..9).filter_map(|back| of(today.year() - back, month, day)).find(|it| *it <= today)
        }
        (Some(month), &[day]) => (today.year() - 1..)
            .take(10)
            .filter_map(|it| of(it, month, day))
            .find(|it| *it >= today.saturating_sub(60.days())),
        (Some(month), &[day, year @ 1000..=9999] | &[year @ 1000..=9999, day]) => of(year, month, day),
        (None, &[year @ 1000..=9999, month, day]) => of(year, month, day),
        (None, &[day, month, year @ 1000..=9999]) if words.contains('.') => of(year, month, day),
        (None, &[a, b, year @ 1000..=9999]) => match (of(year, b, a), of(year, a, b)) {
            (Some(one), Some(other)) if one != other => {
                return Err(Error::new(Code::Ambiguous, format!("`{text}` could be {one} or {other}"))
                    .with_help("write the year first"));
            }
            (one, other) => one.or(other),
        },
        _ => None,
    };
    match date.zip(weekday).filter(|(date, weekday)| date.weekday().to_monday_zero_offset() != *weekday) {
        Some((date, _)) => Err(Error::new(Code::BadValue, format!("`{text}`: {date} is a {:?}", date.weekday()))),
        None => Ok(date),
    }
}

/// Converts a local date and time to an instant. It refuses a time that a clock change skips or repeats.
fn in_zone(text: &str, date: Date, time: Option<Time>, zone: &TimeZone) -> Result<Option<Instant>> {
    let local = date.to_datetime(time.unwrap_or_default());
    let name = zone.iana_name().unwrap_or("this zone");
    match zone.to_ambiguous_timestamp(local).offset() {
        AmbiguousOffset::Gap { .. } if time.is_some() => {
            Err(Error::new(Code::BadValue, format!("there is no such time as `{text}` in {name}: the clocks skip it")))
        }
        AmbiguousOffset::Fold { before, after } if time.is_some() => {
            Err(Error::new(Code::Ambiguous, format!("`{text}` is ambiguous: it comes twice in {name}"))
                .with_help(format!("add an offset: {local}{before} or {local}{after}")))
        }
        _ => Ok(zone.to_timestamp(local).ok().map(Instant::from)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `text` in the time zone of Paris, where the current time is taken to be 9:00 on Monday, 1 March 2027.
    fn in_paris(text: &str) -> Result<String> {
        let now = "2027-03-01T08:00Z".parse::<Timestamp>().unwrap().into();
        Instant::parse(text, &TimeZone::get("Europe/Paris").unwrap(), now).map(|instant| instant.to_string())
    }

    #[test]
    fn times_are_read_as_people_type_them() {
        let cases = [
            (
                "03-04T23:00",
                "2027-03-05|friday|Fri|next Friday|5 March|March 5th, 2027|5.3.2027|2027/3/5|friday midnight",
            ),
            ("03-02T08:00", "tomorrow 9:00|Tomorrow at 9am|9 AM tomorrow|tue 9h|in 1d|+24h|tomorrow 8:00 UTC"),
            ("03-01T13:30", "14:30|today 2:30pm|monday 14h30|2027-03-01 14:30 CET|2027-03-01 15:30 +02:00"),
            ("03-01T13:30", "15:30 UTC+2|19:00 gmt+5:30|8:30 UTC-05|10:00 -0330"),
            ("07-05T12:00", "2027-07-05 14:00|2027-07-05T12:00Z|5 Jul 14:00 CEST|2027-07-05 8:00 America/New_York"),
            ("03-07T23:00", "next monday|monday 0:00"),
            ("02-28T23:00", "monday|1 March"),
            ("02-19T23:00", "20 feb"),
            ("03-02T07:00", "8:00"),
            ("03-01T08:00", "now|this morning"),
            (
                "03-02T08:00",
                "tomorrow at 9|at 9 tomorrow|tomorrow 9|tomorrow morning|tomorrow at 9 o'clock|2 March at 9",
            ),
            ("03-01T19:00", "tonight|this evening at 8|tonight at 8pm|tonight 20:00|8 tonight|at 20"),
            ("03-01T23:00", "tonight at midnight|midnight tonight|tonight at 12"),
            ("03-02T00:30", "tonight at 1:30|monday night 1:30am"),
            ("03-05T14:00", "friday afternoon at 3|friday at 3 in the afternoon|friday at 15"),
            ("03-05T17:00", "friday evening"),
            ("03-24T23:00", "25/03/2027|03/25/2027"),
            ("10-31T01:30", "2027-10-31T02:30+01"),
        ];
        for (expected, texts) in cases {
            texts.split('|').for_each(|it| assert_eq!(in_paris(it).unwrap(), format!("2027-{expected}:00Z"), "{it}"));
        }
    }

    #[test]
    fn looking_back_a_day_or_a_time_of_day_is_the_last_one() {
        let now: Instant = "2027-03-01T08:00Z".parse::<Timestamp>().unwrap().into();
        let cases = [
            ("friday", "2027-02-26T00"),
            ("monday", "2027-03-01T00"),
            ("last monday", "2027-02-22T00"),
            ("9:00", "2027-02-28T09"),
            ("8:00", "2027-03-01T08"),
            ("5 march", "2026-03-05T00"),
            ("2h ago", "2027-03-01T06"),
            ("tomorrow", "2027-03-02T00"),
        ];
        for (text, expected) in cases {
            assert_eq!(
                Instant::parse_near(text, &TimeZone::UTC, now, Side::Before(now)).unwrap().to_string(),
                format!("{expected}:00:00Z")
            );
        }
    }

    #[test]
    fn what_is_no_time_or_could_be_two_is_refused() {
        assert!(in_paris("2027-03-28 02:30").unwrap_err().message().contains("no such time"));
        for text in ["2027-10-31 02:30", "05/03/2027", "tomorrow at 3"] {
            assert_eq!(in_paris(text).unwrap_err().code(), Code::Ambiguous, "{text}");
        }
        for text in
            ["", "soon", "9", "25:00", "13pm", "2027-02-30", "thursday 5 march", "friday 9:00 PDT", "9999-01-01"]
        {
            assert_eq!(in_paris(text).unwrap_err().code(), Code::BadValue, "{text}");
        }
    }
}
