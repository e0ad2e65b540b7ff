//! Collects an importer's warnings, so that a thing which many nodes share is reported once.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::{Code, Error, counted};

/// The most values that one warning quotes.
const MAX_QUOTED: usize = 4;

/// Something that was not understood about a node.
#[derive(Clone)]
pub struct Notice {
    /// The value at fault, which is quoted before `text`. Notices that differ only in this make one warning.
    pub value: Option<String>,
    pub text: String,
}

impl From<String> for Notice {
    fn from(text: String) -> Self {
        Self { value: None, text }
    }
}

impl From<&str> for Notice {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// The nodes and values for which one text holds.
#[derive(Default)]
struct Cases {
    first_node: String,
    nodes: usize,
    values: BTreeSet<String>,
}

#[derive(Default)]
pub struct Notices {
    by_text: BTreeMap<String, Cases>,
}

impl Notices {
    /// Records that each of `notices` holds for `node`.
    pub fn add(&mut self, node: &str, notices: Vec<impl Into<Notice>>) {
        let mut texts = BTreeSet::new();
        for Notice { value, text } in notices.into_iter().map(Into::into) {
            let cases = self.by_text.entry(text.clone()).or_default();
            if cases.nodes == 0 {
                cases.first_node = node.to_owned();
            }
            cases.nodes += usize::from(texts.insert(text));
            cases.values.extend(value);
        }
    }

    pub fn into_warnings(self) -> impl Iterator<Item = Error> {
        self.by_text.into_iter().map(|(text, Cases { first_node, nodes, values })| {
            let others = if nodes > 1 { format!(" and {}", counted(nodes - 1, "other node")) } else { String::new() };
            let mut quoted: Vec<_> = values.iter().take(MAX_QUOTED).map(|value| format!("`{value}` ")).collect();
            if values.len() > MAX_QUOTED {
                quoted.push("another value ".to_owned());
            }
            Error::new(Code::Unsupported, format!("{first_node}{others}: {}{text}", quoted.join("or ")))
        })
    }
}
