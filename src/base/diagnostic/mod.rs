//! Errors and warnings: a stable code, a sentence, and the place in the user's text.

mod location;
mod suggest;
mod toml;

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use location::{Location, Span};
pub use suggest::{closest, is_slip_of};
pub use toml::from_toml;

/// The most bytes in a message. A longer message must be quoting some huge input, so its middle is cut out.
const MAX_MESSAGE: usize = 2_000;

/// A result whose failure is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as a word that scripts can rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// Text that does not follow its grammar.
    Syntax,
    /// A class, property, prefix or built-in that nothing defines.
    UnknownName,
    /// A name or value that can be read in more than one way.
    Ambiguous,
    /// A value of the wrong kind, unit or range.
    BadValue,
    /// A request that is malformed or contradicts itself.
    BadRequest,
    /// A file, source, query or booking that does not exist.
    NotFound,
    /// A forwarded booking of which its broker has no record, as after a restore there.
    Lost,
    /// A name or key that is already in use for something else.
    Conflict,
    /// A request with no token, or one that is unknown or revoked.
    Unauthorized,
    /// A change that the caller may not make.
    Forbidden,
    /// Input past a stated limit of size or nesting.
    TooLarge,
    /// Something valid that this version does not do.
    Unsupported,
    /// Rules or definitions whose negation or count depends on itself.
    NegationCycle,
    /// Rules that kept deriving until their budget ran out.
    RuleBudget,
    /// Facts that contradict each other.
    Inconsistent,
    /// Defined classes that always have the same members.
    Equivalent,
    /// A node that violates a SHACL shape.
    ShapeViolation,
    /// A node that breaks a SHACL shape whose severity is `sh:Warning` or `sh:Info`.
    ShapeWarning,
    /// An answer that is not what a file of expectations says it should be.
    UnmetExpectation,
    /// Hardware that the ontology has no class for.
    Unclassified,
    /// No node has the hardware that was asked for.
    NoMatch,
    /// The nodes that have the hardware are down, drained or otherwise not bookable.
    Unavailable,
    /// The nodes that have the hardware are busy.
    NoSlot,
    /// A limit that the operator has set: a quota, the longest booking, or an account's credits.
    OverQuota,
    /// A fact that is neither asserted nor derived.
    NotEntailed,
    /// Some workflows were not derived as new activities, because there would be too many.
    CompoundBudget,
    /// A query that ran past its deadline or its cap on results or memory.
    QueryBudget,
    /// A server that has too much work to take more.
    Overloaded,
    /// A caller who has made too many requests this second.
    RateLimited,
    /// The database did not answer. A change may or may not have been made, so retry it with an idempotency key.
    Unreachable,
    /// The database could not be read or written.
    Storage,
    /// A file or a connection failed.
    Io,
    /// A fault in this program, or a code from a newer server.
    #[serde(other)]
    Internal,
}

/// The kind of a failure, which tells the caller whether anything changed and whether to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    /// The request is sound, but cannot be met as things stand. Nothing was changed.
    Refused,
    /// The request is at fault, and would fail again. Nothing was changed.
    Invalid,
    /// The caller may not make the request. Nothing was changed.
    Denied,
    /// The request failed for a reason other than its content, such as a lost connection. It may or may not have taken
    /// effect, and can be tried again.
    OutcomeUnknown,
}

impl Code {
    pub(crate) fn class(self) -> ErrorClass {
        use Code::*;
        match self {
            NoMatch | Unavailable | NoSlot | OverQuota | NotEntailed | QueryBudget => ErrorClass::Refused,
            Syntax | UnknownName | Ambiguous | BadValue | BadRequest | NotFound | Conflict | TooLarge | Unsupported
            | NegationCycle | RuleBudget | Inconsistent | Equivalent | Unclassified | CompoundBudget => {
                ErrorClass::Invalid
            }
            ShapeViolation | ShapeWarning | UnmetExpectation | Lost => ErrorClass::Invalid,
            Unauthorized | Forbidden => ErrorClass::Denied,
            RateLimited | Unreachable | Overloaded | Storage | Io | Internal => ErrorClass::OutcomeUnknown,
        }
    }

    /// The exit status of a command that fails with this code.
    pub fn exit_status(self) -> u8 {
        match self.class() {
            ErrorClass::Refused if self != Self::QueryBudget => 1,
            ErrorClass::Invalid => 2,
            _ => 3,
        }
    }
}

/// A failure, or a warning that comes with a success.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct Details {
    code: Code,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    location: Option<Location>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    help: Option<String>,
    /// Whether `help` names a command or a flag, and so is of use only at the command line.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    help_is_command: bool,
    /// Changed requests that might succeed where this one did not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    alternatives: Vec<Alternative>,
    /// The times that the message and the notes mention in UTC, so that a client can show them in its user's zone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    times: Vec<jiff::Timestamp>,
    /// For `no-match`, whether some nodes meet the goal, and it is something else that they cannot give.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_matching_nodes: bool,
    /// Whether the request will be refused until somebody sets something up, so that waiting is of no use.
    #[serde(skip)]
    needs_setup: bool,
    /// The byte range of the cause in the input, which is set by code that does not have the whole text.
    /// [`Error::within`] turns it into `location`.
    #[serde(skip)]
    span: Option<Span>,
}

/// Advice that a program can apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Alternative {
    /// The advice, in words that could stand on a button.
    label: String,
    /// The keys of the request to set, with their values. The key `concepts` gives the text of a file to load instead.
    set: serde_json::Value,
}

impl Error {
    /// The error's code, which scripts can rely on.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// One sentence that names the cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where in the input the cause is, when it has a place.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// Facts that back the message, such as why each node was passed over.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// Advice on what to do about the error.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        let mut message: String = message.into();
        if message.len() > MAX_MESSAGE {
            let [head, tail] =
                [MAX_MESSAGE / 2, message.len() - MAX_MESSAGE / 4].map(|at| message.floor_char_boundary(at));
            message.replace_range(head..tail, " … ");
        }
        Self(Box::new(Details {
            code,
            message,
            location: None,
            notes: Vec::new(),
            help: None,
            help_is_command: false,
            alternatives: Vec::new(),
            times: Vec::new(),
            has_matching_nodes: false,
            needs_setup: false,
            span: None,
        }))
    }

    pub(crate) fn class(&self) -> ErrorClass {
        self.code().class()
    }

    /// Whether the request is sound, but cannot be met as things stand.
    pub(crate) fn is_refusal(&self) -> bool {
        self.class() == ErrorClass::Refused
    }

    /// Whether the request is known to have had no effect, and asking again at once would not help.
    pub(crate) fn is_definite(&self) -> bool {
        self.class() != ErrorClass::OutcomeUnknown
    }

    pub(crate) fn has_matching_nodes(&self) -> bool {
        self.0.has_matching_nodes
    }

    /// Marks a refusal as one that is not for lack of nodes which meet the goal.
    pub(crate) fn despite_matching_nodes(mut self) -> Self {
        self.0.has_matching_nodes = true;
        self
    }

    pub(crate) fn needs_setup(&self) -> bool {
        self.0.needs_setup
    }

    /// Adds help that says what has to be set up before the request can succeed, and marks the error as one that
    /// waiting will not cure.
    pub(crate) fn with_setup_help(mut self, help: impl Into<String>) -> Self {
        self.0.needs_setup = true;
        self.with_command_help(help)
    }

    /// The times that the message and the notes mention.
    pub(crate) fn times(&self) -> &[jiff::Timestamp] {
        &self.0.times
    }

    /// Records times that the message or the notes mention.
    pub(crate) fn with_times(mut self, times: impl IntoIterator<Item = impl Into<jiff::Timestamp>>) -> Self {
        self.0.times.extend(times.into_iter().map(Into::into));
        self
    }

    /// Returns a copy in which `spell` has rewritten each time that the message and the notes mention.
    pub(crate) fn with_times_spelt(&self, spell: impl Fn(jiff::Timestamp) -> String) -> Self {
        let mut error = self.clone();
        for text in error.0.notes.iter_mut().chain([&mut error.0.message]) {
            *text = self.times().iter().fold(std::mem::take(text), |text, time| {
                text.replace(&format!(" {time}"), &format!(" {}", spell(*time)))
            });
        }
        error
    }

    /// An operating system's error while working on `subject`.
    pub(crate) fn io(subject: impl fmt::Display, cause: &std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        let code = match cause.kind() {
            NotFound => Code::NotFound,
            InvalidData | InvalidInput | UnexpectedEof | IsADirectory => Code::BadValue,
            FileTooLarge => Code::TooLarge,
            _ => Code::Io,
        };
        Self::new(code, format!("{subject}: {cause}"))
    }

    /// Points the error at `span`, unless it has a span already. The span that was set first is the more precise.
    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Gives the error a location. One that has no line is named in the message instead, with its text as a note.
    pub(crate) fn located(mut self, location: Location) -> Self {
        if location.line == 0 {
            return self.about(&location.file).with_notes([location.text]);
        }
        self.0.location = Some(location);
        self
    }

    /// Turns the error's span, if it has one, into a location: a line and a column of `text`, which is called `file`.
    pub(crate) fn within(mut self, file: &str, text: &str) -> Self {
        match self.0.span.take() {
            Some(span) if self.0.location.is_none() => self.located(Location::of_span(file, text, span)),
            _ => self,
        }
    }

    /// If the error's location is in a text called `goal`, `query` or `update`, and that text was read from `path`, the
    /// location is changed to name the file.
    pub(crate) fn in_file(mut self, path: Option<&std::path::Path>) -> Self {
        if let Some((place, path)) =
            self.0.location.as_mut().filter(|place| ["goal", "query", "update"].contains(&&*place.file)).zip(path)
        {
            place.file = path.display().to_string();
        }
        self
    }

    /// Prefixes the message with `subject`, which names what was being read, such as a file or a column.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// Replaces the id `theirs` in the message and the help with `ours`, the id that the user knows.
    pub(crate) fn renaming(mut self, theirs: &str, ours: &str) -> Self {
        self.0.message = self.0.message.replace(&format!("`{theirs}`"), &format!("`{ours}`"));
        self.0.help = self.0.help.take().map(|help| help.replace(theirs, ours));
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self.0.help_is_command = false;
        self
    }

    /// Adds help that names a command or a flag. The console leaves it out.
    pub(crate) fn with_command_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self.0.help_is_command = true;
        self
    }

    /// Offers the same request with the keys in `set` changed.
    pub(crate) fn with_alternative(mut self, label: impl Into<String>, set: serde_json::Value) -> Self {
        self.0.alternatives.push(Alternative { label: label.into(), set });
        self
    }

    pub(crate) fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.0.notes.extend(notes);
        self
    }

    /// Adds "did you mean" if one of `known` is close to `written`.
    pub(crate) fn suggesting<S: AsRef<str>>(mut self, written: &str, known: impl IntoIterator<Item = S>) -> Self {
        if let Some(name) = closest(written, known) {
            self.0.message += &format!("; did you mean `{}`?", name.as_ref());
        }
        self
    }

    /// Formats the error for a terminal: the message, the line of input with the cause underlined, the notes and the
    /// help.
    pub(crate) fn render(&self, level: Level<'static>, colour: bool) -> String {
        let mut group = Group::with_title(level.primary_title(self.message()));
        if let Some(place) = self.location() {
            let snippet = Snippet::source(&place.text).line_start(place.line).path(&place.file);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(place.underline())));
        }
        group = group.elements(self.notes().iter().map(|note| Level::NOTE.message(note)));
        group = group.elements(self.help().map(|help| Level::HELP.message(help)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Location { file, line, column, .. }) = self.location() {
            write!(f, "{file}:{line}:{column}: ")?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// The failure for a value of the wrong kind, unit or range.
pub fn bad<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(Code::BadValue, message))
}

/// Writes a count with its noun in the right number: "1 node", "2 nodes".
pub fn counted(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        _ if noun.ends_with(['s', 'h']) => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}
