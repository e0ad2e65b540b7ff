//! The functions and tests that rules may call. The engine knows only [`Builtin`]; which ones a
//! file may use is its caller's choice.

mod lists;
mod numbers;
mod owl;
mod terms;
mod text;

use std::ops::RangeInclusive;
use std::rc::Rc;

use oxigraph::model::{Literal, Term};
use regex::Regex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use lists::changed_lists;
pub use lists::read_list;
pub(super) use terms::{EQUAL, MAKE_SKOLEM, NOT_EQUAL};
pub use text::{name_key, whole_pattern};

use super::join::View;
use super::rule::Slot;
use crate::diagnostic::Result;
use crate::store::{Datum, Dictionary, Triple};
use crate::values::TermId;

/// What any rule may call.
pub fn standard() -> Vec<&'static Builtin> {
    let groups = [terms::TESTS, numbers::ALL, text::ALL, lists::ALL];
    groups.into_iter().flatten().chain([&EQUAL, &NOT_EQUAL, &MAKE_SKOLEM]).collect()
}

/// The standard ones, and those that walk the graph for the OWL rules. A walk sees a change only
/// if its rule also has a pattern for each fact it may read, so these are not for general use.
pub fn with_owl() -> Vec<&'static Builtin> {
    standard().into_iter().chain(owl::ALL).collect()
}

/// Whole tuples of arguments, end to end. The engine drops those that disagree with what is bound.
pub type Answers = SmallVec<[TermId; 8]>;

/// Answers the calls of [`Builtin::hosted`] built-ins, given the name and the arguments that are bound.
pub type Host<'a> = dyn FnMut(&str, &[Option<TermId>], &mut Dictionary) -> Answers + 'a;

/// Which arguments a built-in must be given.
#[derive(Clone, Copy, Debug)]
pub enum Needs {
    All,
    /// The first so many.
    First(usize),
    AllButLast,
    /// All but the first; given the first alone, it recovers the others if it made that term.
    AllButFirst,
    /// Any one of these sets, each a mask of positions.
    OneOf(&'static [u64]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    /// Nothing but terms that the store already has.
    Known,
    Number,
    Term,
}

#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub(super) arity: RangeInclusive<usize>,
    needs: Needs,
    pub(super) output: Output,
    /// The arguments that are RDF lists, for built-ins that read any.
    pub(super) lists: &'static [usize],
    /// Whether it reads nothing but a list, and yields its members.
    pub(super) enumerates_list: bool,
    pub(super) is_hosted: bool,
    /// Validates constant arguments when the rule is loaded.
    pub(super) check: fn(&[Slot], &Dictionary) -> Result<()>,
    /// Gives its answers to the call. `None` is only a convenient way to give none.
    pub(super) run: fn(&mut Call<'_>) -> Option<()>,
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Builtin {
    const fn test(name: &'static str, arity: usize, run: fn(&mut Call<'_>) -> Option<()>) -> Self {
        let needs = Needs::All;
        let output = Output::Known;
        Self {
            name,
            arity: arity..=arity,
            needs,
            output,
            lists: &[],
            enumerates_list: false,
            is_hosted: false,
            check: |_, _| Ok(()),
            run,
        }
    }

    /// One that a [`Host`] answers. It must be given one of the sets of arguments in `modes`, each a mask of positions.
    pub const fn hosted(name: &'static str, arity: usize, modes: &'static [u64]) -> Self {
        Self { needs: Needs::OneOf(modes), output: Output::Term, is_hosted: true, ..Self::test(name, arity, |_| None) }
    }

    /// One whose last argument is its result.
    const fn function(
        name: &'static str,
        arity: RangeInclusive<usize>,
        output: Output,
        run: fn(&mut Call<'_>) -> Option<()>,
    ) -> Self {
        Self { arity, needs: Needs::AllButLast, output, ..Self::test(name, 0, run) }
    }

    /// Whether it can run with these arguments bound.
    pub(super) fn is_ready(&self, mut bound: impl DoubleEndedIterator<Item = bool>) -> bool {
        match self.needs {
            Needs::All => bound.all(|is| is),
            Needs::First(count) => bound.take(count).all(|is| is),
            Needs::AllButLast => bound.rev().skip(1).all(|is| is),
            Needs::AllButFirst => bound.skip(1).all(|is| is),
            Needs::OneOf(sets) => {
                let given = bound.rev().fold(0, |mask, is| mask << 1 | u64::from(is));
                sets.iter().any(|set| given & set == *set)
            }
        }
    }

    pub(super) fn is_invertible(&self, mut bound: impl Iterator<Item = bool>) -> bool {
        matches!(self.needs, Needs::AllButFirst) && bound.next() == Some(true)
    }
}

/// Work that built-ins keep for the length of one change.
#[derive(Default)]
pub struct Memo {
    patterns: FxHashMap<TermId, Option<Regex>>,
    name_keys: FxHashMap<(TermId, TermId), TermId>,
    /// By the list and the address of the sources, of which a change has two versions.
    lists: FxHashMap<(TermId, usize), Option<Rc<[TermId]>>>,
}

impl Memo {
    fn pattern(&mut self, pattern: TermId, terms: &Dictionary) -> Option<&Regex> {
        self.patterns.entry(pattern).or_insert_with(|| whole_pattern(terms.text(pattern)).ok()).as_ref()
    }
}

pub struct Call<'a> {
    pub(super) arguments: &'a [Option<TermId>],
    pub(super) terms: &'a mut Dictionary,
    pub(super) view: View<'a>,
    pub(super) memo: &'a mut Memo,
    /// Where a proof wants the facts that the built-in read.
    pub(super) support: Option<&'a mut Vec<Triple>>,
    pub(super) answers: Answers,
}

impl Call<'_> {
    fn datum(&self, at: usize) -> Option<Datum<'_>> {
        self.terms.literal(self.arguments[at]?).map(Datum::of)
    }

    /// Answers with the arguments that were given, and `values` in the positions from `first` on.
    fn answer(&mut self, first: usize, values: &[TermId]) -> Option<()> {
        let value =
            |at: usize| at.checked_sub(first).and_then(|offset| values.get(offset).copied()).or(self.arguments[at]);
        let tuple: SmallVec<[TermId; 8]> = (0..self.arguments.len()).map(value).collect::<Option<_>>()?;
        self.answers.extend(tuple);
        Some(())
    }

    fn succeed_if(&mut self, holds: bool) -> Option<()> {
        holds.then(|| self.answer(0, &[]))?
    }

    fn result(&mut self, term: impl Into<Term>) -> Option<()> {
        let id = self.terms.intern(&term.into());
        self.answer(self.arguments.len() - 1, &[id])
    }

    fn integer(&mut self, value: usize) -> TermId {
        self.terms.intern(&Literal::from(value as i64))
    }

    fn rests_on(&mut self, fact: Triple) {
        if let Some(support) = &mut self.support {
            support.push(fact);
        }
    }
}

/// The same term, or two literals of the same value.
fn same_value(terms: &Dictionary, a: TermId, b: TermId) -> bool {
    let compare = || Datum::of(terms.literal(a)?).compare(Datum::of(terms.literal(b)?));
    a == b || compare().is_some_and(std::cmp::Ordering::is_eq)
}
