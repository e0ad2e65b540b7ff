//! Calling Slurm's commands, and reading the values that they print.

use jiff::Timestamp;

use crate::agent::process::Call;
use crate::base::diagnostic::Result;

/// With these variables, times in a command's arguments are read as UTC, and printed as seconds since the epoch.
pub const PLAIN_TIMES: [(&str, &str); 2] = [("TZ", "UTC"), ("SLURM_TIME_FORMAT", "%s")];

pub fn slurm(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<String> {
    let mut call = Call::of(words).with(PLAIN_TIMES);
    // These variables are a login's own defaults, which would hide jobs and nodes from a listing.
    let is_default = |name: &str| ["SQUEUE_", "SINFO_", "SCANCEL_"].iter().any(|prefix| name.starts_with(prefix));
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_default(&name.to_string_lossy())) {
        call.command.env_remove(name);
    }
    call.output()
}

/// A time as a command's argument. One that has passed is `now`, since Slurm refuses a start in the past.
pub fn time_argument(time: Timestamp) -> String {
    if time <= Timestamp::now() { "now".to_owned() } else { time.strftime("%Y-%m-%dT%H:%M:%S").to_string() }
}

pub fn time(seconds: &str) -> Option<Timestamp> {
    Timestamp::from_second(seconds.parse().ok()?).ok()
}

/// The `Name=value` pairs of one line, without those that are `(null)`.
pub struct Fields<'a>(pub Vec<(&'a str, &'a str)>);

impl<'a> Fields<'a> {
    pub fn of(line: &'a str) -> Self {
        let pairs = line.split_whitespace().filter_map(|field| field.split_once('='));
        Self(pairs.filter(|(_, value)| *value != "(null)").collect())
    }

    /// A field's first value, which is empty if the line has none.
    pub fn get(&self, name: &str) -> &'a str {
        self.0.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    /// A field's value, if it is a number and not a word such as `UNLIMITED`.
    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name).parse().ok()
    }
}
