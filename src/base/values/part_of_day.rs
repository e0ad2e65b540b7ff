//! Turns loose times of day, such as `tonight` and `tomorrow at 9`, into times on the clock.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::base::diagnostic::{Code, Error, Result};

/// Each part of the day, with the hour at which it is taken to start.
const PARTS: [(&str, u8); 5] = [("morning", 9), ("afternoon", 14), ("evening", 18), ("night", 20), ("tonight", 20)];
/// The last hour that still belongs to the night before.
const LAST_SMALL_HOUR: u8 = 6;

/// Matches an hour that is not part of a date, with its minutes and its `am` or `pm`. The hour follows `at` or the name of
/// a day, or has a word such as `tonight` after it.
static HOUR: LazyLock<Regex> = LazyLock::new(|| {
    let hour = r"(\d\d?)(:\d\d)?(?: ?([ap])\.?m\.?)?(?: o'?clock)?";
    let before = r"(?:^| )at |(?:day|tomorrow|morning|afternoon|evening|night) ";
    let ends = [format!(r"(?:{before}){hour}(?: |$)"), format!(r"^{hour} (?:tonight|tomorrow|today|this|in the)")];
    Regex::new(&ends.join("|")).expect("a valid pattern")
});

/// A phrase in lower case, whose time of day, if it has one, is written as on a clock.
pub(super) struct ClockPhrase {
    pub text: String,
    /// Whether the time is in the night after the day that is named, as in `tonight at 1`.
    pub is_after_midnight: bool,
    /// Whether the phrase gave only a part of the day.
    pub is_rough: bool,
}

/// Rewrites the time of day in a phrase. Returns `None` if its hour is none.
pub(super) fn with_clock_time(phrase: &str) -> Result<Option<ClockPhrase>> {
    let lowered = Vec::from_iter(phrase.to_lowercase().replace(',', " ").split_whitespace()).join(" ");
    let part = PARTS.into_iter().find(|(name, _)| lowered.split(' ').any(|word| word == *name));
    let found = HOUR.captures(&lowered);
    let group = |at: usize| found.as_ref().and_then(|found| found.get(at).or(found.get(at + 3)));
    let (hour, minutes, half) = (group(1), group(2), group(3));
    // In `friday 5 march`, the number is a day.
    let is_day = |end: usize| !lowered[end..].is_empty() && lowered.split(' ').all(|word| word != "at");
    let is_plain =
        minutes.is_some() || half.is_some() || hour.is_none_or(|hour| hour.start() > 0 && is_day(hour.end()));
    if part.is_none() && is_plain {
        return Ok(Some(ClockPhrase { text: lowered, is_after_midnight: false, is_rough: false }));
    }

    let is_night = part.is_some_and(|(_, start)| start >= 18);
    let says_midnight = lowered.split(' ').any(|word| word == "midnight");
    let written = hour.and_then(|hour| hour.as_str().parse::<u8>().ok());
    let on_clock = match (written, half.map(|it| it.as_str()), part) {
        (None, _, _) if says_midnight => 0,
        (None, _, part) => part.map_or(0, |(_, start)| start),
        (Some(hour @ 1..=12), Some(half), _) => hour % 12 + if half == "p" { 12 } else { 0 },
        (Some(_), Some(_), _) | (Some(24..), ..) => return Ok(None),
        (Some(12), _, _) if is_night => 0,
        (Some(hour @ 1..LAST_SMALL_HOUR), _, Some((_, 20))) => hour,
        (Some(hour @ 1..12), _, Some((_, 12..))) => hour + 12,
        (Some(hour @ 1..=LAST_SMALL_HOUR), _, None) => {
            return Err(Error::new(Code::Ambiguous, format!("`{phrase}` could be {hour}:00 or {}:00", hour + 12))
                .with_help(format!("write {hour}am or {hour}pm")));
        }
        (Some(hour), ..) => hour,
    };

    let end = [half, minutes, hour].into_iter().flatten().next().map(|last| last.end());
    let rest = hour
        .zip(end)
        .map_or(lowered.clone(), |(hour, end)| format!("{} {}", &lowered[..hour.start()], &lowered[end..]));
    let is_spent = |word: &&str| {
        ["at", "in", "m", ".m.", ".m", "m.", "o'clock", "oclock", "midnight"].contains(word)
            || part.is_some_and(|it| it.0 == *word)
    };
    let mut day: Vec<_> = rest.split_whitespace().filter(|word| !is_spent(word)).collect();
    if part.is_some() && day.iter().all(|word| ["this", "the"].contains(word)) {
        day.push("today");
    }
    Ok(Some(ClockPhrase {
        text: format!("{} {on_clock}{}", day.join(" "), minutes.map_or(":00", |it| it.as_str())),
        is_after_midnight: is_night && on_clock <= LAST_SMALL_HOUR,
        is_rough: written.is_none() && !says_midnight,
    }))
}
