//! Keeps a file's name from being read as code, where a command such as `sh -c 'cat {Bam} | wc -l'` puts it into a script.

use super::word::{Piece, Word};
use crate::api::Step;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];

/// If the command gives a script to a shell, this makes the script read each input file's name from a variable, which
/// `env` sets. A value stays part of the script, since it may be meant as several words.
pub fn with_file_names_as_text(step: &Step, mut words: Vec<Word>) -> Vec<Word> {
    let Some(position) = script_position(&words) else { return words };
    let mut assignments = Vec::new();
    let mut quote = None;
    for piece in &mut words[position] {
        match *piece {
            Piece::Text(ref text) => quote = open_quote(text, quote),
            Piece::Input(at)
                if step.inputs[at].file && step.inputs[at].from.is_some() && !step.inputs[at].collection =>
            {
                let variable = format!("GRIDMATCH_INPUT{}", at + 1);
                assignments.push(vec![Piece::Text(format!("{variable}=")), Piece::Input(at)]);
                *piece = Piece::Text(match quote {
                    None => format!("\"${{{variable}}}\""),
                    Some('"') => format!("${{{variable}}}"),
                    Some(_) => format!("'\"${{{variable}}}\"'"),
                });
            }
            _ => {}
        }
    }
    if assignments.is_empty() {
        return words;
    }
    [vec![vec![Piece::Text("env".to_owned())]], assignments, words].concat()
}

/// The position of the word after `-c` or the like, if the program is a shell.
fn script_position(words: &[Word]) -> Option<usize> {
    let texts = words.iter().map_while(|word| if let [Piece::Text(text)] = &word[..] { Some(text) } else { None });
    let texts: Vec<_> = texts.collect();
    let program = texts.first()?.rsplit('/').next()?;
    let flag = texts.iter().position(|it| it.starts_with('-') && !it.starts_with("--") && it.contains('c'))?;
    (SHELLS.contains(&program) && flag + 1 < words.len()).then_some(flag + 1)
}

/// The quotation mark that is open after `text`, given the one that is open before it.
fn open_quote(text: &str, mut open: Option<char>) -> Option<char> {
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (open, character) {
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '"' | '\'') => open = Some(character),
            (Some(mark), _) if mark == character => open = None,
            _ => {}
        }
    }
    open
}
