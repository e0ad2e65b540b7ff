//! The built-ins for strings that SWRL has and Jena lacks, as XPath defines them. They take literals of any datatype.

use std::rc::Rc;

use oxigraph::model::Literal;
use regex::{Regex, RegexBuilder};

use super::{Builtin, Call, Output};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::reason::slot::Slot;
use crate::knowledge::store::Dictionary;

/// The longest result of `replace`, in bytes. One call can square the length of a text, which would fill the memory
/// before the budget on terms is next checked.
const MAX_REPLACED: usize = 1 << 20;

/// Defines a built-in that makes one string from `operands` other arguments.
const fn textual(name: &'static str, operands: usize, run: fn(&mut Call<'_>) -> Option<()>) -> Builtin {
    Builtin::function(name, operands + 1..=operands + 1, Output::Term, run)
}

pub static ALL: &[Builtin] = &[
    Builtin::test("stringEqualIgnoreCase", 2, |call| test(call, |a, b| a.to_lowercase() == b.to_lowercase())),
    Builtin::test("contains", 2, |call| test(call, |a, b| a.contains(b))),
    Builtin::test("containsIgnoreCase", 2, |call| test(call, |a, b| a.to_lowercase().contains(&b.to_lowercase()))),
    Builtin::test("startsWith", 2, |call| test(call, |a, b| a.starts_with(b))),
    Builtin::test("endsWith", 2, |call| test(call, |a, b| a.ends_with(b))),
    Builtin::function("stringLength", 2..=2, Output::Number, |call| {
        call.result(Literal::from(text(call, 0)?.chars().count() as i64))
    }),
    textual("upperCase", 1, |call| call.result(Literal::from(text(call, 0)?.to_uppercase()))),
    textual("lowerCase", 1, |call| call.result(Literal::from(text(call, 0)?.to_lowercase()))),
    textual("normalizeSpace", 1, |call| {
        call.result(Literal::from(Vec::from_iter(text(call, 0)?.split_ascii_whitespace()).join(" ")))
    }),
    textual("substringBefore", 2, |call| call.result(Literal::from(halves(call)?.0))),
    textual("substringAfter", 2, |call| call.result(Literal::from(halves(call)?.1))),
    textual("translate", 3, translate),
    Builtin::function("substring", 3..=4, Output::Term, substring),
    Builtin { arity: 2..=3, check: check_pattern, ..Builtin::test("matches", 2, matches) },
    Builtin { check: check_pattern, ..Builtin::function("replace", 4..=5, Output::Term, replace) },
    Builtin { check: check_pattern, ..Builtin::function("tokenize", 3..=4, Output::Term, tokenize) },
];

/// The text of the argument at position `at`, if that is a literal.
fn text<'a>(call: &'a Call<'_>, at: usize) -> Option<&'a str> {
    Some(call.terms.literal(call.arguments[at]?)?.value())
}

fn test(call: &mut Call<'_>, holds: fn(&str, &str) -> bool) -> Option<()> {
    call.succeed_if(holds(text(call, 0)?, text(call, 1)?))
}

/// What the first argument has before and after the second. Both are empty if it does not contain the second.
fn halves<'a>(call: &'a Call<'_>) -> Option<(&'a str, &'a str)> {
    Some(text(call, 0)?.split_once(text(call, 1)?).unwrap_or_default())
}

/// `translate(?text, ?from, ?to, ?result)` replaces each character of `?from` with the one at its position in `?to`,
/// or drops it if `?to` is too short.
fn translate(call: &mut Call<'_>) -> Option<()> {
    let mut substitutes = rustc_hash::FxHashMap::default();
    let mut to = text(call, 2)?.chars();
    for from in text(call, 1)?.chars() {
        substitutes.entry(from).or_insert(to.next());
    }
    let translated = text(call, 0)?.chars().filter_map(|c| substitutes.get(&c).copied().unwrap_or(Some(c)));
    call.result(Literal::from(translated.collect::<String>()))
}

/// `substring(?text, ?start, ?length, ?result)` counts characters from 1. With no `?length` it runs to the end.
fn substring(call: &mut Call<'_>) -> Option<()> {
    let rounded = |at| Some((call.datum(at)?.number()? + 0.5).floor());
    let start = rounded(1)?;
    let end = if call.arguments.len() == 4 { start + rounded(2)? } else { f64::INFINITY };
    let kept = text(call, 0)?.chars().zip(1_u32..).filter(|(_, position)| (start..end).contains(&f64::from(*position)));
    call.result(Literal::from(kept.map(|(c, _)| c).collect::<String>()))
}

/// Refuses a rule whose second argument is a constant that is no regular expression.
fn check_pattern(arguments: &[Slot], terms: &Dictionary) -> Result<()> {
    match arguments[1].constant().map(|pattern| Regex::new(terms.text(pattern))) {
        Some(Err(cause)) => {
            Err(Error::new(Code::BadValue, "not a valid regular expression").with_notes([cause.to_string()]))
        }
        _ => Ok(()),
    }
}

/// Compiles the second argument as a pattern that may match any part of a text. `flags_at` is the position of the
/// argument that holds XPath's flags, if there is one.
fn pattern(call: &mut Call<'_>, flags_at: Option<usize>) -> Option<Rc<Regex>> {
    let pattern = call.arguments[1]?;
    let flags = flags_at.and_then(|at| call.arguments[at]);
    let terms = &*call.terms;
    let compile = || {
        let has = |flag| flags.is_some_and(|flags| terms.text(flags).contains(flag));
        let mut builder = RegexBuilder::new(terms.text(pattern));
        builder.case_insensitive(has('i')).multi_line(has('m'));
        builder.dot_matches_new_line(has('s')).ignore_whitespace(has('x'));
        builder.build().ok().map(Into::into)
    };
    call.memo.searches.entry((pattern, flags)).or_insert_with(compile).clone()
}

/// `matches(?text, ?pattern, ?flags)` holds if the pattern matches some part of the text.
fn matches(call: &mut Call<'_>) -> Option<()> {
    let pattern = pattern(call, (call.arguments.len() == 3).then_some(2))?;
    call.succeed_if(pattern.is_match(text(call, 0)?))
}

/// `replace(?text, ?pattern, ?replacement, ?flags, ?result)` replaces every match. `$1` stands for the first group.
fn replace(call: &mut Call<'_>) -> Option<()> {
    let pattern = pattern(call, (call.arguments.len() == 5).then_some(3))?;
    let whole = text(call, 0)?;
    let mut result = String::new();
    let mut copied = 0;
    for groups in pattern.captures_iter(whole) {
        result += &whole[copied..groups.get_match().start()];
        copied = groups.get_match().end();
        let mut replacement = text(call, 2)?.chars();
        while let Some(character) = replacement.next() {
            match character {
                '$' => result += groups.get(replacement.next()?.to_digit(10)? as usize).map_or("", |it| it.as_str()),
                '\\' => result.push(replacement.next()?),
                _ => result.push(character),
            }
            if result.len() > MAX_REPLACED {
                return None;
            }
        }
    }
    result += &whole[copied..];
    call.result(Literal::from(result))
}

/// `tokenize(?text, ?pattern, ?flags, ?token)` has one answer for each piece of the text between matches.
fn tokenize(call: &mut Call<'_>) -> Option<()> {
    let pattern = pattern(call, (call.arguments.len() == 4).then_some(2))?;
    let whole = text(call, 0).filter(|whole| !whole.is_empty())?;
    let tokens: Vec<_> = pattern.split(whole).map(Literal::from).collect();
    tokens.into_iter().try_for_each(|token| call.result(token))
}
