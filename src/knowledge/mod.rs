//! The engines that hold and understand facts: the RDF store, the reasoner, the concept language, the catalog of what
//! the facts mean, defined classes, the readers of outside formats, and the merging of sources that describe one
//! machine. None of them touches a clock, a file or the network.

pub mod catalog;
pub mod concept;
pub mod defined;
pub mod import;
pub mod merge;
pub mod ontology;
pub mod reason;
pub mod shacl;
pub mod spelling;
pub mod store;
