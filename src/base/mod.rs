//! What every layer uses: ids, quantities, times, our IRIs, errors and bounds.

pub mod assignment;
pub mod bounds;
pub mod clock;
pub mod deadline;
pub mod diagnostic;
pub mod links;
pub mod parallel;
#[cfg(test)]
pub mod property_tests;
pub mod secrets;
pub mod shell;
pub mod supervision;
pub mod trust;
pub mod values;
pub mod vocab;
pub mod write_lock;
pub mod xml;

/// The stack size, in bytes, of each thread that handles users' input. It is large because SPARQL's parser and
/// evaluator recurse once for each operator in a chain. Stack that is never touched takes no memory.
pub const STACK_SIZE: usize = 256 << 20;

/// Compiles in files from a folder at the top of the repository, as an array of their names and texts.
macro_rules! embed {
    ($folder:literal: $($name:literal)*) => {
        [$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name)))),*]
    };
}
pub(crate) use embed;
