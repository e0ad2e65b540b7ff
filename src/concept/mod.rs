//! The concept language: text to syntax trees. Names are left unresolved.

pub mod ast;
mod description;
mod goal;
mod rank;
#[cfg(test)]
mod tests;
mod token;

pub use description::parse_descriptions;
pub use goal::parse_goal;
pub use rank::parse_rank;

/// Tells whether a word is a namespace prefix, which is all that tells `ex:Foo` from `os:Linux`.
pub type IsPrefix<'a> = &'a dyn Fn(&str) -> bool;

/// The name that `text` is, if all of it is one.
pub fn parse_name<'a>(text: &'a str, is_prefix: IsPrefix<'_>) -> Option<ast::Name<'a>> {
    token::Grammar::new(text, is_prefix).name(text).ok().filter(|(rest, _)| rest.is_empty()).map(|(_, name)| name)
}
