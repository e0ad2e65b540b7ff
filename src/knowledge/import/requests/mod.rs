//! Translates other systems' resource requests into goals, written as clauses such as `cpus >= 4, os: Linux`.

mod jsdl;
mod mage;
mod posix;

pub use self::posix::{Program, program};
use super::{File, xml};
use crate::base::diagnostic::{Code, Error, Result};

/// What a request asks for besides its goal. Each field is written like the command-line flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub nodes: Option<usize>,
    pub exclusive: bool,
    pub total: Option<String>,
    pub rank: Option<String>,
}

/// The result of a translation, as it is being built.
#[derive(Default)]
struct Translation {
    clauses: Vec<String>,
    terms: Terms,
    /// The requirements that a goal cannot express.
    refused: Vec<Error>,
}

/// Translates a JSDL document or a Mage resource request into a goal's text, and the `Terms` that a goal cannot hold,
/// such as the number of nodes. No requirement is dropped silently: if one cannot be honoured, the whole request is
/// refused.
pub fn translate(file: File<'_>) -> Result<(String, Terms)> {
    let document = xml::parse(file)?;
    let mut translation = Translation::default();
    match document.root_element() {
        root if xml::name(root) == "resource-request" => mage::translate(file, root, &mut translation)?,
        root => jsdl::translate(file, root, &mut translation)?,
    }
    let goal = if translation.clauses.is_empty() { "Node".to_owned() } else { translation.clauses.join(", ") };
    let Some((first, others)) = translation.refused.split_first() else { return Ok((goal, translation.terms)) };
    Err(first
        .clone()
        .with_notes(others.iter().map(ToString::to_string))
        .with_help(format!("the rest of it is the goal `{goal}`")))
}

impl Translation {
    /// Records that the requirement at `element` cannot be honoured. Translation goes on, so that all such requirements
    /// are reported together.
    fn refuse(&mut self, file: File<'_>, element: roxmltree::Node<'_, '_>, what: impl std::fmt::Display) {
        self.refused.push(xml::error(file, element, Code::Unsupported, format!("{what} cannot be honoured")));
    }
}

/// Quotes and escapes a text, so that it can stand as a value in a goal.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// Keeps only the letters, digits and underscores of a text, so that it can stand as one name in a goal.
fn word(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric() || *c == '_').collect()
}

fn number(file: File<'_>, element: roxmltree::Node<'_, '_>) -> Result<f64> {
    let text = xml::text(element);
    let number = text.parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| xml::error(file, element, Code::BadValue, format!("`{text}` is not a number")))
}
