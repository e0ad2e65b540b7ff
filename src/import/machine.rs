//! What every importer produces. Properties and roles go by their local names in our namespace.

use crate::diagnostic::Error;
use crate::values::Quantity;

#[derive(Default)]
pub struct Inventory {
    pub machines: Vec<Machine>,
    pub tools: Vec<super::Tool>,
    /// The classes that come with the tools.
    pub taxonomies: Vec<crate::store::Document>,
    pub prefixes: Vec<(String, String)>,
    pub warnings: Vec<Error>,
}

#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub name: String,
    pub site: Option<String>,
    pub properties: Properties,
    pub parts: Vec<Part>,
    /// Properties of the site's own, by their local names in the user's namespace.
    pub extras: Vec<(String, Extra)>,
}

#[derive(Clone, Debug)]
pub enum Extra {
    Quantity(Quantity),
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Part {
    pub role: &'static str,
    pub properties: Properties,
    /// Vaguer names for it, such as its maker or generation. They place a model that the ontology
    /// does not know, and give way to one that it does.
    pub hints: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub numbers: Vec<(&'static str, f64)>,
    pub texts: Vec<(&'static str, String)>,
}

impl Properties {
    pub fn number(mut self, property: &'static str, value: impl Into<Option<f64>>) -> Self {
        self.numbers.extend(value.into().map(|value| (property, value)));
        self
    }

    /// Adds each of `values` that is not blank.
    pub fn text(mut self, property: &'static str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let values = values.into_iter().map(|value| value.as_ref().trim().to_owned());
        self.texts.extend(values.filter(|value| !value.is_empty()).map(|value| (property, value)));
        self
    }
}

impl Part {
    pub fn new(role: &'static str, properties: Properties) -> Self {
        Self { role, properties, hints: Vec::new() }
    }

    pub fn hinting(mut self, hints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hints.extend(hints.into_iter().map(Into::into));
        self
    }
}
