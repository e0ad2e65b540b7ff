//! What every layer speaks in: ids, quantities, times, our IRIs, errors and bounds.

pub mod bounds;
pub mod diagnostic;
pub mod parallel;
pub mod supervision;
pub mod trust;
pub mod values;
pub mod vocab;

/// The stack of each thread that handles input. SPARQL's parser and evaluator recurse along a long
/// chain of operators, and untouched stack costs nothing.
pub const STACK_SIZE: usize = 256 << 20;
