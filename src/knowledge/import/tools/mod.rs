//! Imports registries of tools, and the taxonomies that come with them.

pub mod ape;
pub mod biotools;
pub mod cwl;
pub mod wsc;
