//! Importers that turn outside formats into descriptions of machines and tools, with one module for each format.
//!
//! No importer knows about particular hardware models. Parts keep the names that their inventory gave them, and the
//! ontology classifies them.

mod archive;
mod csv;
mod decoding;
pub mod drivers;
mod glue;
mod grid5000;
pub mod hostlist;
mod htcondor;
mod inventory;
mod kubernetes;
pub mod local;
mod notices;
mod parts;
pub mod requests;
mod slurm;
pub mod swf;
mod tools;
mod workbook;
pub mod xml;

pub use archive::{is_hidden, visit_archive};
pub use decoding::{decode, texts_in};
pub use inventory::{Extra, GpuList, Inventory, Machine, Part, Properties, Signature, Tool, ToolArgument};
pub use slurm::gpus_in as gpus_in_gres;
pub use tools::cwl::{is_includable, referenced_files};

use crate::base::diagnostic::{Code, Error, Result, Span};

/// One file of an inventory.
#[derive(Clone, Copy)]
pub struct File<'a> {
    /// The name by which error messages refer to the file.
    pub path: &'a str,
    /// The file's absolute path if it has one, and otherwise the same as `path`.
    pub origin: &'a str,
    pub text: &'a str,
}

/// An importer: the name by which users choose it, and the functions that select and parse its files.
pub struct Format {
    pub name: &'static str,
    /// Whether a file that is found in a folder belongs to the inventory.
    pub wants: fn(path: &str) -> bool,
    pub read: fn(&[File<'_>]) -> Result<Inventory>,
}

/// All formats, in order of precedence: where two describe one machine and disagree, the earlier one wins.
const FORMATS: &[Format] = &[
    csv::FORMAT,
    local::FORMAT,
    drivers::NVIDIA_SMI,
    drivers::ROCM_SMI,
    grid5000::FORMAT,
    slurm::FORMAT,
    kubernetes::FORMAT,
    htcondor::FORMAT,
    glue::FORMAT,
    tools::biotools::FORMAT,
    tools::ape::FORMAT,
    tools::cwl::FORMAT,
    tools::wsc::FORMAT,
];

/// The rank of a format when inventories disagree. The lower rank wins, and an unknown format ranks last.
pub fn precedence(format: &str) -> usize {
    FORMATS.iter().position(|known| known.name == format).unwrap_or(FORMATS.len())
}

/// Whether the format is a machine's report on itself.
pub fn is_probe(format: &str) -> bool {
    [local::FORMAT.name, drivers::NVIDIA_SMI.name, drivers::ROCM_SMI.name].contains(&format)
}

/// Whether the format is a scheduler's list of what it hands out.
pub fn is_scheduler(format: &str) -> bool {
    [slurm::FORMAT.name, kubernetes::FORMAT.name, htcondor::FORMAT.name].contains(&format)
}

/// Whether two sources are one inventory, imported with and without a site: `nodes.txt` and `nodes.txt@lyon`.
pub fn is_same_inventory(a: &str, b: &str) -> bool {
    let without_site = |name| str::rsplit_once(name, '@').map_or(name, |(stem, _)| stem);
    without_site(a) == b || a == without_site(b)
}

impl File<'_> {
    /// Makes an error that points at `culprit`, which must be a slice of the file's text.
    fn error(self, code: Code, message: impl Into<String>, culprit: &str) -> Error {
        self.locate(Error::new(code, message), culprit)
    }

    fn locate(self, error: Error, culprit: &str) -> Error {
        error.at(Span::of(culprit, self.text)).within(self.path, self.text)
    }
}

/// Looks up a format by its name, ignoring case.
pub fn format(name: &str) -> Result<&'static Format> {
    let names = || FORMATS.iter().map(|format| format.name);
    FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::new(Code::UnknownName, format!("`{name}` is not a format that can be imported"))
            .suggesting(name, names())
            .with_command_help(format!(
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

    pub fn yaml<T: serde::Deserialize<'a>>(self) -> Result<T> {
        crate::base::bounds::check_nesting(self.path, self.text)?;
        serde_norway::from_str(self.text).map_err(|cause| yaml_error(self, &cause))
    }
}

/// Converts a JSON parser's error into one of ours that points at the same line and column of `file`.
fn json_error(file: File<'_>, cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let place = crate::base::diagnostic::Location::of_position(file.path, file.text, cause.line(), cause.column());
    Error::new(if cause.is_data() { Code::BadValue } else { Code::Syntax }, message).located(place)
}

/// Converts a YAML parser's error into one of ours that points at the same line and column of `file`.
fn yaml_error(file: File<'_>, cause: &serde_norway::Error) -> Error {
    let (line, column) = cause.location().map_or((1, 1), |place| (place.line(), place.column()));
    let place = crate::base::diagnostic::Location::of_position(file.path, file.text, line, column);
    Error::new(Code::Syntax, format!("not valid YAML: {cause}")).located(place)
}
