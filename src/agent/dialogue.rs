//! A command on a terminal of its own, whose prompts are answered.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pty_process::blocking::{Command, Pty, open};

use super::process::{SECRETS, finish};
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;

/// The bytes that are kept of what it prints.
const KEPT: usize = 2_000;

/// Each dialogue is used once, when its prompt appears. A failure comes with the end of what was printed.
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
    // A program may close its side before it exits, and closing ours then would hang it up.
    let terminal = Arc::new(terminal);
    let ours = terminal.clone();
    std::thread::spawn(move || ended.send(answer(&ours, dialogues, &record)));
    let outcome = finish(&mut child, limit, || false).map_err(|cause| unstarted(&cause))?;
    // A daemon that it has started may keep the terminal open.
    _ = has_ended.recv_timeout(Duration::from_secs(1));
    outcome.map_err(|cause| {
        let printed = String::from_utf8_lossy(&printed.lock()).split_whitespace().collect::<Vec<_>>().join(" ");
        format!("`{name}` {cause}{}{printed}", if printed.is_empty() { "" } else { ": " })
    })
}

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
