//! Reads ontologies in the syntaxes that Protégé saves, and the catalogs in which it notes where imports are.

mod catalog;
#[cfg(feature = "owl-syntaxes")]
mod convert;
#[cfg(feature = "owl-syntaxes")]
mod prepare;
mod read;
mod syntax;

pub use catalog::{CATALOG_FILE, catalog_entries};
pub use read::{Header, parse_ontology};
pub use syntax::Syntax;
