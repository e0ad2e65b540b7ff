//! Runs a command on a pseudo-terminal of its own, and answers its prompts.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pty_process::blocking::{Command, Pty, open};

use super::process::{SECRETS, finish};
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;

/// How many bytes from the end of a command's output are kept for the error message.
const KEPT: usize = 2_000;

/// Runs the command `words` and answers its prompts. Each of the `dialogues` is a prompt with its answer, and is used
/// once. On failure, the message includes the end of the command's output.
pub fn converse(
    words: &[String],
    folder: &Path,
    variables: &[(String, String)],
    dialogues: &[(String, String)],
    limit: Seconds,
) -> Result<(), String> {
    let name = words.first().map_or("", String::as_str);
    let unstarted = |cause: &dyn std::fmt::Display| format!("`{name}` cannot be run: {cause}");
    let (terminal, its_side) = open().map_err(|cause| unstarted(&cause))?;
    let command = Command::new(name).args(words.iter().skip(1)).current_dir(folder).env("TERM", "dumb");
    let command = SECRETS.iter().fold(command, Command::env_remove).envs(variables.iter().cloned());
    let mut child = command.spawn(its_side).map_err(|cause| unstarted(&cause))?;

    let printed = Arc::<Mutex<Vec<u8>>>::default();
    let dialogues = dialogues.to_vec();
    let (ended, has_ended) = std::sync::mpsc::channel();
    let record = printed.clone();
    // A program may close its side of the terminal before it exits. Closing our side then would send it SIGHUP, so the
    // terminal is kept open until this function returns.
    let terminal = Arc::new(terminal);
    let ours = terminal.clone();
    std::thread::spawn(move || ended.send(answer(&ours, dialogues, &record)));
    let outcome = finish(&mut child, limit, || false).map_err(|cause| unstarted(&cause))?;
    // The wait for the last output is limited, because a daemon that the command started may keep the terminal open.
    _ = has_ended.recv_timeout(Duration::from_secs(1));
    outcome.map_err(|cause| {
        let printed = String::from_utf8_lossy(&printed.lock()).split_whitespace().collect::<Vec<_>>().join(" ");
        format!("`{name}` {cause}{}{printed}", if printed.is_empty() { "" } else { ": " })
    })
}

/// Reads the terminal until it closes, answers each prompt as it appears, and keeps the end of the output in `printed`.
fn answer(mut terminal: &Pty, mut dialogues: Vec<(String, String)>, printed: &Mutex<Vec<u8>>) -> std::io::Result<()> {
    let longest = dialogues.iter().map(|(prompt, _)| prompt.len()).max().unwrap_or(0);
    let mut buffer = [0; 4096];
    let mut unanswered = Vec::new();
    loop {
        let length = terminal.read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        unanswered.extend(&buffer[..length]);
        let end_of = |text: &[u8], prompt: &str| {
            Some(text.windows(prompt.len().max(1)).position(|it| it == prompt.as_bytes())? + prompt.len())
        };
        while let Some((end, at)) =
            dialogues.iter().enumerate().filter_map(|(at, it)| Some((end_of(&unanswered, &it.0)?, at))).min()
        {
            unanswered.drain(..end);
            writeln!(terminal, "{}", dialogues.remove(at).1)?;
        }
        keep_last(&mut unanswered, longest);
        let mut printed = printed.lock();
        printed.extend(&buffer[..length]);
        keep_last(&mut printed, KEPT);
    }
}

fn keep_last(bytes: &mut Vec<u8>, count: usize) {
    bytes.drain(..bytes.len().saturating_sub(count));
}
