//! Parses a step's command into words, placeholders and redirections. No shell reads the command.

mod shell;
mod word;

use std::sync::LazyLock;

use regex::Regex;
use strsim::damerau_levenshtein;

use self::shell::with_file_names_as_text;
pub use self::word::{Piece, Word};
use crate::api::{Argument, Step};
use crate::base::diagnostic::{Code, Error, Result};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([\w.-]+)\}").expect("a valid pattern"));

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
    match words
        .iter()
        .find(|word| ["|", "&&", "||", ">>", "2>", "2>>", "2>&1", "2>/dev/null", "&>"].contains(&word.as_str()))
    {
        Some(word) => Err(Error::new(Code::BadValue, format!("`{word}` needs a shell"))
            .with_help("write `sh -c '… \"$1\"' sh {Input}`")),
        None => Ok(words),
    }
}

impl CommandLine {
    /// Parses the command of `step`. Input files that the command does not name are appended as its last words, and an
    /// output that it does not name is taken from its standard output. An input that is left out takes the flag before it
    /// along.
    pub fn of(step: &Step, command: &str) -> Result<Self> {
        let bad = |message: &str| Error::new(Code::BadValue, message);
        let mut line = Self::default();
        let mut words = words_of(command)?.into_iter();
        let mut follows_flag = false;
        while let Some(word) = words.next() {
            let mut target = || pieces(step, &words.next().ok_or_else(|| bad("no file follows `<` or `>`"))?);
            match &*word {
                "<" => line.input = target()?,
                ">" => line.output = target()?,
                _ => match pieces(step, &word)? {
                    Some(pieces) => line.words.push(pieces),
                    None if follows_flag && !is_flag(&word) => _ = line.words.pop(),
                    None => {}
                },
            }
            follows_flag = is_flag(&word) && !word.contains(['=', '{']);
        }
        let used = Vec::from_iter(line.words.iter().chain(&line.input).chain(&line.output).flatten().cloned());
        check_spelling(step, command, &used)?;
        let files = (0..step.inputs.len()).filter(|at| step.inputs[*at].from.is_some() && step.inputs[*at].file);
        line.words.extend(files.map(Piece::Input).filter(|it| !used.contains(it)).map(|it| vec![it]));
        for (at, output) in step.outputs.iter().enumerate().filter(|(at, _)| !used.contains(&Piece::Output(*at))) {
            if output.collection || line.output.replace(vec![Piece::Output(at)]).is_some() {
                let error = bad(&format!("it does not say where the output `{}` goes", output.name));
                return Err(error.with_help(format!("put `{{{}}}` in it", output.name)));
            }
        }
        line.words = with_file_names_as_text(step, line.words);
        Ok(line)
    }
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && !["-", "--"].contains(&word)
}

/// Each argument of the step, with its placeholder.
fn arguments(step: &Step) -> impl Iterator<Item = (Piece, &Argument)> {
    let inputs = step.inputs.iter().enumerate().map(|(at, input)| (Piece::Input(at), input));
    inputs.chain(step.outputs.iter().enumerate().map(|(at, output)| (Piece::Output(at), output)))
}

/// The names of an argument's classes, with `_` for a space.
fn class_names(argument: &Argument) -> impl Iterator<Item = String> {
    let classes = argument.class.trim_end_matches("[]").split('+');
    classes.flat_map(|choice| choice.trim_matches(['(', ')']).split(" or ")).map(|name| name.replace(' ', "_"))
}

/// Finds the argument that `{name}` stands for: that of this name, or else of this class, or else at a place such as
/// `input2`.
fn argument_called(step: &Step, name: &str) -> Result<Option<Piece>> {
    let place = |piece: &Piece| match piece {
        Piece::Input(at) => format!("input{}", at + 1),
        Piece::Output(at) => format!("output{}", at + 1),
        Piece::Text(_) => String::new(),
    };
    let mut found: Vec<_> = arguments(step).filter(|(_, argument)| argument.name == name).collect();
    if found.is_empty() {
        let is_meant = |(piece, it): &(Piece, &Argument)| class_names(it).any(|it| it == name) || place(piece) == name;
        found = arguments(step).filter(is_meant).collect();
    }
    match &found[..] {
        [] => Ok(None),
        [(piece, _)] => Ok(Some(piece.clone())),
        _ => {
            let places: Vec<_> = found.iter().map(|(piece, _)| format!("`{{{}}}`", place(piece))).collect();
            let error = Error::new(Code::Ambiguous, format!("`{{{name}}}` stands for more than one argument"));
            Err(error.with_help(format!("give each a `name` and use that, or write {}", places.join(" or "))))
        }
    }
}

/// Fails if braces in the command nearly name an argument that it does not otherwise name.
fn check_spelling(step: &Step, command: &str, used: &[Piece]) -> Result<()> {
    for found in PLACEHOLDER.captures_iter(command) {
        let name = &found[1];
        let is_near =
            |own: &str| damerau_levenshtein(&own.to_lowercase(), &name.to_lowercase()) <= usize::from(name.len() > 2);
        let is_needed = |it: &(Piece, &Argument)| {
            !used.contains(&it.0) && (it.1.from.is_some() || matches!(it.0, Piece::Output(_)))
        };
        let is_variable = command[..found.get_match().start()].ends_with('$');
        if let Some((_, meant)) = arguments(step).filter(is_needed).find(|(_, it)| is_near(&it.name))
            && !is_variable
            && argument_called(step, name)?.is_none()
        {
            let message = format!("`{{{name}}}` names no argument; did you mean `{{{}}}`?", meant.name);
            return Err(Error::new(Code::UnknownName, message));
        }
    }
    Ok(())
}

/// Splits a word into text and placeholders. Returns `None` if the word names an input that has neither a source nor a
/// default, in which case the whole word is left out.
fn pieces(step: &Step, word: &str) -> Result<Option<Word>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for found in PLACEHOLDER.captures_iter(word) {
        let whole = found.get_match();
        let piece = match argument_called(step, &found[1])? {
            Some(Piece::Input(at)) if step.inputs[at].from.is_none() && step.inputs[at].default.is_none() => {
                return Ok(None);
            }
            Some(piece) => piece,
            // Braces that name no argument are the program's own, as in awk.
            None => continue,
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
