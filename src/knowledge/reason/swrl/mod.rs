//! Compiles the SWRL rules that a source states as triples. Each rule is written out in the syntax of rule files, and
//! then goes through the same compiler as those.

mod builtins;
mod expressions;
mod rules;
mod statements;
mod translate;

pub use rules::{compile_swrl, has_swrl, swrl_warnings};
