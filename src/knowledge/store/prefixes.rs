//! Expands prefixed names to IRIs, and shortens IRIs for display.

use std::collections::BTreeMap;

use oxigraph::model::TermRef;

use super::{Datum, Store, Triple};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab;

/// The prefixes that a text may use without declaring them: the built-in ones, and those of the loaded sources. A
/// prefix has several namespaces if sources declare it differently.
#[derive(Clone)]
pub struct Prefixes(BTreeMap<String, Vec<String>>);

impl Default for Prefixes {
    fn default() -> Self {
        Self(vocab::PREFIXES.iter().map(|(prefix, iri)| ((*prefix).to_owned(), vec![(*iri).to_owned()])).collect())
    }
}

impl Prefixes {
    /// Collects the built-in prefixes and those of the store's sources. A source cannot redefine a built-in prefix.
    pub fn of(store: &Store) -> Self {
        let mut prefixes = Self::default();
        let ours = |prefix: &str| vocab::PREFIXES.iter().any(|(name, _)| *name == prefix);
        for (prefix, namespace) in store.sources.prefixes().filter(|(prefix, _)| !ours(prefix)) {
            let namespaces = prefixes.0.entry(prefix.to_owned()).or_default();
            if !namespaces.iter().any(|known| known == namespace) {
                namespaces.push(namespace.to_owned());
            }
        }
        prefixes
    }

    /// Adds a prefix that the text being read declares itself. It replaces any other declaration of that prefix.
    pub fn declare(&mut self, prefix: &str, namespace: &str) {
        self.0.insert(prefix.to_owned(), vec![namespace.to_owned()]);
    }

    pub fn contains(&self, prefix: &str) -> bool {
        self.0.contains_key(prefix)
    }

    /// Lists each prefix with its namespace, leaving out prefixes that sources declare differently.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter(|(_, namespaces)| namespaces.len() == 1).map(|(prefix, iris)| (&**prefix, &*iris[0]))
    }

    pub fn expand(&self, prefix: &str, local: &str) -> Result<String> {
        match self.0.get(prefix).map(Vec::as_slice) {
            Some([namespace]) => Ok(format!("{namespace}{local}")),
            Some(several) => Err(Error::new(Code::Ambiguous, format!("sources disagree on the prefix `{prefix}:`"))
                .with_help(format!("write <{}{local}>", several.join(&format!("{local}> or <"))))),
            None => Err(Error::new(Code::UnknownName, format!("the prefix `{prefix}:` is not declared"))
                .suggesting(prefix, self.0.keys())),
        }
    }

    /// Writes an IRI as a prefixed name if a prefix fits, and otherwise in angle brackets.
    pub fn shorten(&self, iri: &str) -> String {
        let is_plain = |local: &str| {
            !local.ends_with('.')
                && !local.is_empty()
                && local.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        };
        let mut names = self.iter().filter_map(|(prefix, namespace)| Some((prefix, iri.strip_prefix(namespace)?)));
        names.find(|(_, local)| is_plain(local)).map_or_else(|| format!("<{iri}>"), |(p, local)| format!("{p}:{local}"))
    }

    /// Writes a term in Turtle's notation.
    pub fn show(&self, term: TermRef<'_>) -> String {
        match term {
            TermRef::NamedNode(iri) => self.shorten(iri.as_str()),
            TermRef::Literal(literal) => {
                match (Datum::of(literal), literal.datatype().as_str().strip_prefix(vocab::XSD)) {
                    (Datum::IllFormed, _) | (_, None) if literal.language().is_some() => term.to_string(),
                    (Datum::Text(_), Some("string")) => term.to_string(),
                    (
                        Datum::Integer(_) | Datum::Decimal(_) | Datum::Boolean(_),
                        Some("integer" | "decimal" | "boolean"),
                    ) => literal.value().to_owned(),
                    _ => format!("{:?}^^{}", literal.value(), self.shorten(literal.datatype().as_str())),
                }
            }
            _ => term.to_string(),
        }
    }

    pub fn show_id(&self, store: &Store, id: TermId) -> String {
        self.show(store.terms.term(id))
    }

    pub fn show_triple(&self, store: &Store, triple: Triple) -> String {
        triple.map(|id| self.show_id(store, id)).join(" ")
    }
}
