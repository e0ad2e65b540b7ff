//! Parses the concept language into syntax trees. Names are left unresolved.

pub mod ast;
mod constraints;
mod description;
mod goal;
mod parts;
mod rank;
#[cfg(test)]
mod tests;
mod token;

pub use description::parse_descriptions;
pub use goal::parse_goal;
pub use rank::parse_rank;

/// A callback that tells whether a word is a namespace prefix. The parser needs it to tell a prefixed name such as
/// `ex:Foo` from a role and a class such as `os:Linux`, which look alike.
pub type IsPrefix<'a> = &'a dyn Fn(&str) -> bool;

/// Parses `text` as one name. Returns `None` if it is not a name, or if anything follows the name.
pub fn parse_name<'a>(text: &'a str, is_prefix: IsPrefix<'_>) -> Option<ast::Name<'a>> {
    token::Grammar::new(text, is_prefix).name(text).ok().filter(|(rest, _)| rest.is_empty()).map(|(_, name)| name)
}
