//! Writes replies as documents for other programs: SVG, iCalendar, CSV and WS-Agreement.

mod axis;
mod gantt;
mod icalendar;
mod job_options;
mod local_time;
mod plot;
mod spreadsheet;
mod svg;
mod usage;
mod ws_agreement;

pub use self::axis::Axis;
pub use self::gantt::gantt;
pub use self::icalendar::{icalendar, personal_calendar};
pub use self::job_options::{job_launcher, job_options, job_variables, submit_line};
pub use self::local_time::{day_and_time, time, with_local_times};
pub use self::plot::plot;
pub use self::spreadsheet::spreadsheet;
pub use self::usage::usage_csv;
pub use self::ws_agreement::ws_agreement;

/// Escapes a text for an XML element or attribute. Control characters become spaces, because XML has no way to write
/// most of them.
fn escaped(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&apos;")
}
