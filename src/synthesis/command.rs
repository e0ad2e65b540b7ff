//! Parses a step's command into words, placeholders and redirections. No shell reads the command.

use std::sync::LazyLock;

use regex::Regex;

use crate::api::Step;
use crate::base::diagnostic::{Code, Error, Result};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([\w.-]+)\}").expect("a valid pattern"));

/// A part of a word: literal text, or a placeholder for one of the step's arguments.
#[derive(Clone, PartialEq)]
pub enum Piece {
    Text(String),
    /// An index into the step's inputs.
    Input(usize),
    /// An index into the step's outputs.
    Output(usize),
}

pub type Word = Vec<Piece>;

#[derive(Default)]
pub struct CommandLine {
    pub words: Vec<Word>,
    /// The file that standard input is redirected from.
    pub input: Option<Word>,
    /// The file that standard output is redirected to.
    pub output: Option<Word>,
}

/// Splits a command into words, reading quotes as a shell does. Operators that need a shell, such as `|`, are refused.
pub fn words_of(command: &str) -> Result<Vec<String>> {
    let words = shlex::split(command).filter(|words| !words.is_empty());
    let words = words.ok_or_else(|| Error::new(Code::BadValue, "it is empty, or a quote is not closed"))?;
    match words.iter().find(|word| ["|", "&&", "||", ">>"].contains(&word.as_str())) {
        Some(word) => Err(Error::new(Code::BadValue, format!("`{word}` needs a shell"))
            .with_help("write `sh -c '… \"$1\"' sh {Input}`")),
        None => Ok(words),
    }
}

impl CommandLine {
    /// Parses the command of `step`. Input files that the command does not name are appended as its last words, and an
    /// output that it does not name is taken from its standard output.
    pub fn of(step: &Step, command: &str) -> Result<Self> {
        let bad = |message: &str| Error::new(Code::BadValue, message);
        let mut line = Self::default();
        let mut words = words_of(command)?.into_iter();
        while let Some(word) = words.next() {
            let mut target = || pieces(step, &words.next().ok_or_else(|| bad("no file follows `<` or `>`"))?);
            match &*word {
                "<" => line.input = target()?,
                ">" => line.output = target()?,
                _ => line.words.extend(pieces(step, &word)?),
            }
        }
        let used = Vec::from_iter(line.words.iter().chain(&line.input).chain(&line.output).flatten().cloned());
        let files = (0..step.inputs.len()).filter(|at| step.inputs[*at].from.is_some() && step.inputs[*at].file);
        line.words.extend(files.map(Piece::Input).filter(|it| !used.contains(it)).map(|it| vec![it]));
        for (at, output) in step.outputs.iter().enumerate().filter(|(at, _)| !used.contains(&Piece::Output(*at))) {
            if output.collection || line.output.replace(vec![Piece::Output(at)]).is_some() {
                let error = bad(&format!("it does not say where the output `{}` goes", output.name));
                return Err(error.with_help(format!("put `{{{}}}` in it", output.name)));
            }
        }
        Ok(line)
    }
}

/// Splits a word into text and placeholders. Returns `None` if the word names an input that has neither a source nor a
/// default, in which case the whole word is left out.
fn pieces(step: &Step, word: &str) -> Result<Option<Word>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for found in PLACEHOLDER.captures_iter(word) {
        let whole = found.get_match();
        let name = &found[1];
        let piece = match [&step.inputs, &step.outputs].map(|all| all.iter().position(|it| it.name == name)) {
            [Some(_), Some(_)] => {
                let error = Error::new(Code::Ambiguous, format!("`{{{name}}}` is both an input and an output"));
                return Err(error.with_help("give one of them a `name`"));
            }
            [Some(at), _] if step.inputs[at].from.is_none() && step.inputs[at].default.is_none() => return Ok(None),
            [Some(at), _] => Piece::Input(at),
            [_, Some(at)] => Piece::Output(at),
            // Braces that name no argument are the program's own, as in awk.
            [None, None] => continue,
        };
        pieces.extend([Piece::Text(word[done..whole.start()].to_owned()), piece]);
        done = whole.end();
    }
    pieces.push(Piece::Text(word[done..].to_owned()));
    if pieces.len() > 1 {
        pieces.retain(|piece| *piece != Piece::Text(String::new()));
    }
    Ok(Some(pieces))
}
