//! Keeping secrets off the command line, which every login on the machine can read for as long as the process runs.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::args::Global;

/// If a token or a database's URL was typed as a flag, replaces this process with one that has the secret in its
/// environment instead. Returns only if there is no such secret, or if the program cannot be started again.
pub fn move_to_environment(global: &Global) {
    let url = global.db.as_ref().and_then(|db| db.to_str()).filter(|db| db.contains("://"));
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let mut variables = Vec::new();
    for (flag, variable, secret) in
        [("--token", "GRIDMATCH_TOKEN", global.token.as_deref()), ("--db", "GRIDMATCH_DB", url)]
    {
        if let Some(secret) = secret
            && remove_flag(&mut words, flag, secret)
        {
            variables.push((variable, secret));
        }
    }
    let Some(program) = std::env::current_exe().ok().filter(|_| !variables.is_empty()) else { return };
    let mut command = Command::new(program);
    command.arg0(&words[0]).args(&words[1..]).envs(variables);
    // A typed `--db` overrides GRIDMATCH_SERVER, but GRIDMATCH_DB does not. So if no server is in use, the variable is
    // removed, or the new process would use that server.
    if global.server.is_none() {
        command.env_remove("GRIDMATCH_SERVER");
    }
    _ = command.exec();
}

/// Removes `FLAG VALUE` or `FLAG=VALUE` from the words before `--`, and returns whether the flag was found.
fn remove_flag(words: &mut Vec<OsString>, flag: &str, value: &str) -> bool {
    let own = &words[..words.iter().position(|word| word == "--").unwrap_or(words.len())];
    let joined = own.iter().position(|word| *word == *format!("{flag}={value}")).map(|at| at..at + 1);
    let apart = own.windows(2).position(|pair| pair[0] == flag && pair[1] == value).map(|at| at..at + 2);
    let Some(place) = joined.or(apart) else { return false };
    words.drain(place);
    true
}
