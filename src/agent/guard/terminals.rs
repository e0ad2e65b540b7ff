//! Writes a message to a login's terminals.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rustix::fs::OFlags;

use crate::agent::logins::find_login;

/// Writes to each pseudo-terminal that the login owns. Unlike the record of logins, that includes those inside `tmux`.
/// A terminal that is blocked or closed to us is passed over.
pub fn tell(login: &str, message: &str) {
    let Some(user) = find_login(login) else { return };
    // A user's name is part of some messages, and must not carry control sequences onto another's screen.
    let message: String = message.chars().filter(|c| !c.is_control()).collect();
    for entry in std::fs::read_dir("/dev/pts").into_iter().flatten().flatten().filter(|it| it.file_name() != "ptmx") {
        if entry.metadata().is_ok_and(|it| it.uid() == user.uid.as_raw()) {
            let flags = (OFlags::NOCTTY | OFlags::NONBLOCK).bits() as i32;
            let terminal = File::options().write(true).custom_flags(flags).open(entry.path());
            _ = terminal.and_then(|mut it| it.write_all(format!("\r\n\x07gridmatch: {message}\r\n").as_bytes()));
        }
    }
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%H:%M %Z").to_string()
}
