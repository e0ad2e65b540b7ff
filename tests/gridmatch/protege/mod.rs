//! Working on ontologies in Protégé and in a repository: syntaxes, imports, SWRL, labels and the sources' own texts.

mod imports;
mod originals;
mod reading;
mod swrl;
#[cfg(feature = "owl-syntaxes")]
mod syntaxes;
