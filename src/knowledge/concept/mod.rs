//! Parses the concept language into syntax trees. Names are left unresolved.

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

/// Tells whether a word is a namespace prefix. Only this distinguishes the prefixed name `ex:Foo` from the role and
/// class `os:Linux`.
pub type IsPrefix<'a> = &'a dyn Fn(&str) -> bool;

/// Parses `text` as one name. Returns `None` if it is not a name, or if anything follows the name.
pub fn parse_name<'a>(text: &'a str, is_prefix: IsPrefix<'_>) -> Option<ast::Name<'a>> {
    token::Grammar::new(text, is_prefix).name(text).ok().filter(|(rest, _)| rest.is_empty()).map(|(_, name)| name)
}
