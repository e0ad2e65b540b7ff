//! Outside formats to descriptions of machines and tools. One module for each format; none knows any
//! hardware, so parts keep the names that their inventory gave them and the ontology classifies them.

mod csv;
mod glue;
mod grid5000;
pub mod hostlist;
mod htcondor;
mod kubernetes;
pub mod local;
mod machine;
mod parts;
pub mod requests;
mod slurm;
pub mod swf;
mod tools;
mod xml;

pub use machine::{Extra, Inventory, Machine, Part, Properties};
pub use tools::{Signature, Tool};

use crate::diagnostic::{Code, Error, Result, Span};

/// One file of an inventory.
#[derive(Clone, Copy)]
pub struct File<'a> {
    /// What messages call it.
    pub path: &'a str,
    /// Its absolute path, if it has one.
    pub origin: &'a str,
    pub text: &'a str,
}

pub struct Format {
    pub name: &'static str,
    /// Whether a file that is found in a folder belongs to the inventory.
    pub wants: fn(path: &str) -> bool,
    pub read: fn(&[File<'_>]) -> Result<Inventory>,
}

/// In order of precedence: where two describe one machine and disagree, the earlier is believed.
const FORMATS: &[Format] = &[
    csv::FORMAT,
    local::FORMAT,
    grid5000::FORMAT,
    slurm::FORMAT,
    kubernetes::FORMAT,
    htcondor::FORMAT,
    glue::FORMAT,
    tools::biotools::FORMAT,
    tools::ape::FORMAT,
    tools::wsc::FORMAT,
];

/// The lower, the more it is believed.
pub fn precedence(format: &str) -> usize {
    FORMATS.iter().position(|known| known.name == format).unwrap_or(FORMATS.len())
}

impl File<'_> {
    /// An error that points at `culprit`, which is a slice of the text.
    fn error(self, code: Code, message: impl Into<String>, culprit: &str) -> Error {
        self.locate(Error::new(code, message), culprit)
    }

    fn locate(self, error: Error, culprit: &str) -> Error {
        error.at(Span::of(culprit, self.text)).within(self.path, self.text)
    }
}

pub fn format(name: &str) -> Result<&'static Format> {
    let names = || FORMATS.iter().map(|format| format.name);
    FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::new(Code::UnknownName, format!("`{name}` is not a format that can be imported"))
            .suggesting(name, names())
            .with_help(format!(
                "the formats are {}; RDF, concept files and rules are for `gridmatch load`",
                names().collect::<Vec<_>>().join(", ")
            ))
    })
}

const MEBIBYTE: f64 = 1_048_576.0;

impl<'a> File<'a> {
    fn json<T: serde::Deserialize<'a>>(self) -> Result<T> {
        serde_json::from_str(self.text).map_err(|cause| json_error(self, &cause))
    }
}

/// A fault in a JSON file, at its line and column.
fn json_error(file: File<'_>, cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let place = crate::diagnostic::Location::of_position(file.path, file.text, cause.line(), cause.column());
    Error::new(if cause.is_data() { Code::BadValue } else { Code::Syntax }, message).located(place)
}
