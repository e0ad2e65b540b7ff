//! Classifies parts by their names. The names, the patterns and the words to ignore are all in the ontology.

mod cards;
mod index;
mod parts;
mod recogniser;

pub use cards::split_size;
pub use index::{Recognition, compile_name_pattern};
pub use parts::{NAMING_PROPERTIES, names_behind, update_named_parts};
pub use recogniser::Recogniser;
