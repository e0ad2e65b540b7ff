//! Outside formats to descriptions of machines. One module for each format; none knows any
//! hardware, so parts keep the names that their inventory gave them and the ontology classifies them.

mod grid5000;
pub mod local;
mod machine;

pub use machine::{Inventory, Machine, Part, Properties};

use crate::diagnostic::{Code, Error, Result};

/// One file of an inventory.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

pub struct Format {
    pub name: &'static str,
    /// Whether a file that is found in a folder belongs to the inventory.
    pub wants: fn(path: &str) -> bool,
    pub read: fn(&[File<'_>]) -> Result<Inventory>,
}

const FORMATS: &[Format] = &[grid5000::FORMAT, local::FORMAT];

pub fn format(name: &str) -> Result<&'static Format> {
    let names = || FORMATS.iter().map(|format| format.name);
    FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::new(Code::UnknownName, format!("`{name}` is not a format that can be imported"))
            .suggesting(name, names())
            .with_help(format!("the formats are {}", names().collect::<Vec<_>>().join(", ")))
    })
}

/// A fault in a JSON file, at its line and column.
fn json_error(file: File<'_>, cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let place = crate::diagnostic::Location::of_position(file.path, file.text, cause.line(), cause.column());
    Error::new(if cause.is_data() { Code::BadValue } else { Code::Syntax }, message).located(place)
}
