//! The built-ins, which are the functions and tests that rules may call. The engine knows only the type [`Builtin`].
//! The code that compiles a rule file chooses which built-ins that file may use.

mod aggregates;
mod lists;
mod math;
mod numbers;
mod owl;
mod strings;
mod terms;
mod text;
mod versions;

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

use super::slot::Slot;
use super::view::View;
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::knowledge::store::{Datum, Dictionary, Triple};

/// Returns the built-ins that any rule may call.
pub fn standard() -> Vec<&'static Builtin> {
    let groups = [terms::TESTS, numbers::ALL, math::ALL, text::ALL, strings::ALL, lists::ALL, aggregates::ALL];
    groups.into_iter().flatten().chain(versions::ALL).chain([&EQUAL, &NOT_EQUAL, &MAKE_SKOLEM]).collect()
}

/// Returns the standard built-ins, and the extra ones that read facts for the OWL rules. The extra ones are not for
/// users' rules. The engine does not know which facts they read, so it calls one again after a change only if its rule
/// also has a pattern that matches the changed fact.
pub fn with_owl() -> Vec<&'static Builtin> {
    standard().into_iter().chain(owl::ALL).collect()
}

/// The answers to a call, concatenated. Each answer has a value for every argument. The engine drops the answers that
/// disagree with the arguments that were bound.
pub type Answers = SmallVec<[TermId; 8]>;

/// A callback through which the engine's caller implements built-ins of its own, which are called hosted. It is given
/// the built-in's name and its arguments, of which the unbound ones are `None`.
pub type Host<'a> = dyn FnMut(&str, &[Option<TermId>], &mut Dictionary) -> Answers + 'a;

/// Which arguments a built-in must be given.
#[derive(Clone, Copy, Debug)]
pub enum Needs {
    /// Every argument must be bound.
    All,
    /// This many arguments at the start must be bound.
    First(usize),
    /// Every argument must be bound except the last, which is the result.
    AllButLast,
    /// Every argument must be bound except the first, which is the result. The built-in can also run backwards: given a
    /// result that it made earlier, it recovers the other arguments.
    AllButFirst,
    /// All the arguments of any one of these sets must be bound. Each set is a bit mask of positions.
    OneOf(&'static [u64]),
}

/// The kind of terms that a built-in's answers may add to the dictionary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    /// The built-in answers only with terms that the dictionary already has.
    Known,
    /// The built-in's last argument is a number that it computes. The number is compared with others by value, not by
    /// spelling.
    Number,
    /// The built-in may make any term.
    Term,
}

/// A function or a test that rules may call.
#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub(super) arity: RangeInclusive<usize>,
    needs: Needs,
    pub(super) output: Output,
    /// The positions of the arguments that are RDF lists.
    pub(super) lists: &'static [usize],
    /// Whether the built-in reads nothing but a list, and yields its members.
    pub(super) enumerates_list: bool,
    /// Whether a [`Host`] answers its calls, in place of `run`.
    pub(super) is_hosted: bool,
    /// Whether the built-in counts or adds up facts. Its arguments are a subject, one or two properties and the result.
    pub(super) is_aggregate: bool,
    /// Validates constant arguments when the rule is loaded.
    pub(super) check: fn(&[Slot], &Dictionary) -> Result<()>,
    /// Adds the built-in's answers to the call. The return value is ignored: it is an `Option` only so that `?` can be
    /// used.
    pub(super) run: fn(&mut Call<'_>) -> Option<()>,
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Builtin {
    /// Defines a built-in that needs all its arguments, and only succeeds or fails.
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
            is_aggregate: false,
            check: |_, _| Ok(()),
            run,
        }
    }

    /// Defines a built-in that a [`Host`] answers. One of the sets of arguments in `modes`, each a bit mask of
    /// positions, must be bound.
    pub const fn hosted(name: &'static str, arity: usize, modes: &'static [u64]) -> Self {
        Self { needs: Needs::OneOf(modes), output: Output::Term, is_hosted: true, ..Self::test(name, arity, |_| None) }
    }

    /// Defines a built-in whose last argument is its result.
    const fn function(
        name: &'static str,
        arity: RangeInclusive<usize>,
        output: Output,
        run: fn(&mut Call<'_>) -> Option<()>,
    ) -> Self {
        Self { arity, needs: Needs::AllButLast, output, ..Self::test(name, 0, run) }
    }

    /// Whether the built-in can run. `bound` tells for each argument whether it is bound.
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

    /// Whether the built-in can run backwards, from its first argument to the others.
    pub(super) fn is_invertible(&self, mut bound: impl Iterator<Item = bool>) -> bool {
        matches!(self.needs, Needs::AllButFirst) && bound.next() == Some(true)
    }
}

/// Caches that built-ins share while one change is reasoned about.
#[derive(Default)]
pub struct Memo {
    /// The compiled form of each regular expression, or `None` if it is invalid.
    patterns: FxHashMap<TermId, Option<Regex>>,
    /// The compiled form of each expression that may match any part of a text, keyed by the expression and its flags.
    searches: FxHashMap<(TermId, Option<TermId>), Option<Rc<Regex>>>,
    /// The cached result of the built-in `nameKey`, for each name and each pattern of words to ignore.
    name_keys: FxHashMap<(TermId, TermId), TermId>,
    /// The cached answers of the built-in `listsTarget`, for each list and each kind of code.
    listed_targets: FxHashMap<(TermId, TermId), Rc<[TermId]>>,
    /// The members of each RDF list. The key is the list and the address of the `Sources` that it was read from,
    /// because reasoning about a change reads both the old and the new sources.
    lists: FxHashMap<(TermId, usize), Option<Rc<[TermId]>>>,
}

impl Memo {
    fn pattern(&mut self, pattern: TermId, terms: &Dictionary) -> Option<&Regex> {
        self.patterns.entry(pattern).or_insert_with(|| whole_pattern(terms.text(pattern)).ok()).as_ref()
    }
}

/// One call of a built-in: its arguments, the data that it may read, and its answers so far.
pub struct Call<'a> {
    pub(super) arguments: &'a [Option<TermId>],
    pub(super) terms: &'a mut Dictionary,
    pub(super) view: View<'a>,
    pub(super) memo: &'a mut Memo,
    /// Collects the facts that the built-in relies on. It is set only while a proof is being built.
    pub(super) support: Option<&'a mut Vec<Triple>>,
    pub(super) answers: Answers,
}

impl Call<'_> {
    fn datum(&self, at: usize) -> Option<Datum<'_>> {
        self.terms.literal(self.arguments[at]?).map(Datum::of)
    }

    /// Adds an answer that has `values` at the positions from `first` on, and the call's own arguments elsewhere.
    fn answer(&mut self, first: usize, values: &[TermId]) -> Option<()> {
        let value =
            |at: usize| at.checked_sub(first).and_then(|offset| values.get(offset).copied()).or(self.arguments[at]);
        let tuple: SmallVec<[TermId; 8]> = (0..self.arguments.len()).map(value).collect::<Option<_>>()?;
        self.answers.extend(tuple);
        Some(())
    }

    /// Answers with the arguments as they were given, if `holds` is true.
    fn succeed_if(&mut self, holds: bool) -> Option<()> {
        if holds { self.answer(0, &[]) } else { None }
    }

    /// Answers with `term` as the last argument.
    fn result(&mut self, term: impl Into<Term>) -> Option<()> {
        let id = self.terms.intern(&term.into());
        self.answer(self.arguments.len() - 1, &[id])
    }

    fn integer(&mut self, value: usize) -> TermId {
        self.terms.intern(&Literal::from(value as i64))
    }

    /// Notes that the answer relies on `fact`, for proofs.
    fn add_support(&mut self, fact: Triple) {
        if let Some(support) = &mut self.support {
            support.push(fact);
        }
    }
}

/// Whether `a` and `b` are the same term, or two literals with the same value.
pub(super) fn same_value(terms: &Dictionary, a: TermId, b: TermId) -> bool {
    let compare = || Datum::of(terms.literal(a)?).compare(Datum::of(terms.literal(b)?));
    a == b || compare().is_some_and(std::cmp::Ordering::is_eq)
}
