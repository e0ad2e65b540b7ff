//! Finds the bindings that satisfy a rule's body.
//!
//! The join order is not planned in advance. At each step the join asks the indexes how many facts match each remaining
//! pattern under the bindings so far, and takes the pattern with the fewest. So the order in which premises are written
//! never matters, and a rule with a variable predicate adapts to whatever schema is loaded.

use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::builtins::{Answers, Builtin, Call, Host, Memo, same_value};
use super::rule::{Equality, Premise, PremiseSet, Rule};
use super::slot::{Atom, Slot};
use super::view::View;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::store::{Dictionary, Index, Matches, Pattern, Triple};

/// Restricts a join to the bindings under which `atom` matches one of `triples`. This is how semi-naive evaluation
/// finds only the solutions that involve a changed fact.
#[derive(Clone, Copy)]
pub struct Driver<'a> {
    pub atom: Atom,
    pub triples: &'a Index,
    /// The position in the rule's body of the premise that is the same pattern as `atom`, if there is one. The join
    /// skips that premise, because a match in `triples` satisfies it.
    pub replaces: Option<usize>,
    /// The facts from before `triples` were added. If they are given, the premises before the replaced one match only
    /// those. A solution with several new facts is then found once, by the join that its first new fact drives.
    pub earlier: Option<&'a Index>,
}

/// One of several equal parts of a join, which threads can work on apart.
#[derive(Clone, Copy)]
pub struct Share {
    pub number: usize,
    pub of: usize,
}

impl Share {
    pub const WHOLE: Self = Self { number: 0, of: 1 };

    fn within(self, matches: Matches<'_>) -> impl Iterator<Item = Triple> {
        let length = matches.estimate().div_ceil(self.of);
        matches.skip(self.number * length).take(length)
    }
}

/// The mutable state that successive joins share.
pub struct Workspace<'a> {
    pub terms: &'a mut Dictionary,
    pub memo: Memo,
    /// The number of candidate matches that may still be tried. A join that runs out of fuel stops.
    pub fuel: u64,
}

/// Why a join ended early.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// The caller has found what it wanted.
    Satisfied,
    OutOfFuel,
    TooManyFacts,
    TooManyTerms,
}

pub type Flow = ControlFlow<Stop>;

/// The value of each of a rule's variables, where it has one so far.
#[derive(Clone)]
pub struct Bindings(SmallVec<[Option<TermId>; 12]>);

impl Bindings {
    pub fn new(rule: &Rule) -> Self {
        Self(SmallVec::from_elem(None, rule.variables))
    }

    pub fn get(&self, slot: Slot) -> Option<TermId> {
        match slot {
            Slot::Variable(variable) => self.0[variable],
            Slot::Constant(id) => Some(id),
            Slot::Any => None,
        }
    }

    pub fn pattern(&self, atom: &Atom) -> Pattern {
        atom.map(|slot| self.get(slot))
    }

    /// Returns the triple that an atom stands for. `None` if a slot is unbound, or if the subject or the predicate is a
    /// literal.
    pub fn fact(&self, atom: &Atom) -> Option<Triple> {
        let [s, p, o] = self.pattern(atom);
        Some([s?, p?, o?]).filter(|[s, p, _]| !s.is_literal() && !p.is_literal())
    }

    /// Binds variables so that `slots` equal `values`. Returns a bit mask of the positions that were newly bound, which
    /// `undo` takes. If a slot already has a different value, nothing is changed and the result is `None`.
    pub fn unify(&mut self, slots: &[Slot], values: &[TermId]) -> Option<u64> {
        let mut bound = 0;
        for (position, (slot, value)) in slots.iter().zip(values).enumerate() {
            match (*slot, self.get(*slot)) {
                (Slot::Variable(variable), None) => {
                    self.0[variable] = Some(*value);
                    bound |= 1 << position;
                }
                (_, Some(known)) if known != *value => {
                    self.undo(slots, bound);
                    return None;
                }
                _ => {}
            }
        }
        Some(bound)
    }

    fn undo(&mut self, slots: &[Slot], bound: u64) {
        for variable in set_bits(bound.into()).filter_map(|position| slots[position].variable()) {
            self.0[variable] = None;
        }
    }
}

/// Lists the positions of the bits that are set, lowest first.
fn set_bits(mut set: PremiseSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// A backtracking search for the solutions of one rule's body.
pub struct Join<'a, 'w, 't> {
    rule: &'a Rule,
    view: View<'a>,
    driver: Option<Driver<'a>>,
    pub bindings: Bindings,
    pub workspace: &'w mut Workspace<'t>,
    /// The callback that answers hosted built-ins. Without one, they have no answers.
    pub host: Option<&'w mut Host<'w>>,
    /// Which of the matches to try, at the first pattern that has several.
    pub share: Share,
}

impl<'a, 'w, 't> Join<'a, 'w, 't> {
    pub fn new(rule: &'a Rule, view: View<'a>, driver: Option<Driver<'a>>, workspace: &'w mut Workspace<'t>) -> Self {
        Self { rule, view, driver, bindings: Bindings::new(rule), workspace, host: None, share: Share::WHOLE }
    }

    /// Calls `found` with each solution of the whole body.
    pub fn run(&mut self, found: &mut impl FnMut(&mut Self) -> Flow) -> Flow {
        self.run_without(0, found)
    }

    /// Calls `found` with each solution of the body without the `skipped` premises.
    pub fn run_without(&mut self, skipped: PremiseSet, found: &mut impl FnMut(&mut Self) -> Flow) -> Flow {
        // The set of pending premises gets an extra bit, after that of the last premise, for the driver's pattern. The
        // bit of the premise that the driver replaces is cleared.
        let driver =
            self.driver.map_or(0, |driver| 1 << self.rule.body.len() | driver.replaces.map_or(0, |at| 1 << at));
        self.solve((self.rule.all_premises() ^ driver) & !skipped, found)
    }

    /// Whether the `pending` premises have a solution. Returns `None` if the fuel runs out first.
    pub fn has_solution(&mut self, pending: PremiseSet) -> Option<bool> {
        match self.solve(pending, &mut |_| Flow::Break(Stop::Satisfied)) {
            Flow::Continue(()) => Some(false),
            Flow::Break(stop) => (stop == Stop::Satisfied).then_some(true),
        }
    }

    /// Calls `found` with each solution of the `pending` premises.
    pub fn solve(&mut self, mut pending: PremiseSet, found: &mut impl FnMut(&mut Self) -> Flow) -> Flow {
        let body = &self.rule.body;
        // Negations and built-ins go before patterns as soon as their arguments are bound: they are cheap, and can only
        // narrow the search. A built-in that reads lists is put aside in `generator` instead.
        let mut generator = None;
        for at in set_bits(pending & self.rule.all_premises()) {
            match &body[at] {
                Premise::Holds(_) => {}
                Premise::Absent(atom, equality)
                | Premise::Unstated(atom, equality)
                | Premise::NoOther(atom, equality) => {
                    if atom.iter().all(|slot| *slot == Slot::Any || self.bindings.get(*slot).is_some()) {
                        if self.refutes(&body[at], atom, *equality) {
                            return Flow::Continue(());
                        }
                        pending &= !(1 << at);
                    }
                }
                Premise::Call(builtin, arguments) => {
                    let bound = arguments.iter().map(|slot| self.bindings.get(*slot).is_some());
                    if builtin.is_ready(bound.clone()) || builtin.is_invertible(bound) {
                        if builtin.lists.is_empty() {
                            return self.call(builtin, arguments, pending & !(1 << at), found);
                        }
                        generator = generator.or(Some((at, *builtin, arguments)));
                    }
                }
            }
        }
        // A built-in that reads lists may have many answers, so a pattern with at most one match goes before it.
        match (self.most_selective(pending), generator) {
            (Some((at, atom, matches)), _) if generator.is_none() || matches.estimate() <= 1 => {
                let rest = pending & !(1 << at);
                if self.share.of > 1 && matches.estimate() > 1 {
                    let mut own = std::mem::replace(&mut self.share, Share::WHOLE).within(matches);
                    return own.try_for_each(|triple| self.try_candidate(&atom, &triple, rest, found));
                }
                matches.into_iter().try_for_each(|triple| self.try_candidate(&atom, &triple, rest, found))
            }
            (_, Some((at, builtin, arguments))) => self.call(builtin, arguments, pending & !(1 << at), found),
            _ => found(self),
        }
    }

    /// Returns the facts that the current solution rests on. The solution must be complete.
    pub fn support(&mut self) -> Vec<Triple> {
        let mut support = Vec::new();
        for premise in &self.rule.body {
            match premise {
                Premise::Holds(atom) => support.extend(self.bindings.fact(atom)),
                Premise::Call(builtin, arguments) if !builtin.lists.is_empty() || builtin.is_aggregate => {
                    self.answers(builtin, arguments, Some(&mut support));
                }
                _ => {}
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        support.retain(|triple| seen.insert(*triple));
        support
    }

    /// Picks the pending pattern with the fewest matches under the current bindings, or the first with at most one.
    fn most_selective(&self, pending: PremiseSet) -> Option<(usize, Atom, Matches<'a>)> {
        let mut rarest: Option<(usize, Atom, Matches<'a>)> = None;
        let driver = self.driver.filter(|_| pending >> self.rule.body.len() != 0);
        let patterns = set_bits(pending & self.rule.all_premises()).filter_map(|at| match self.rule.body[at] {
            Premise::Holds(atom) => Some((at, atom, self.facts_for(at))),
            _ => None,
        });
        for (at, atom, index) in driver.map(|d| (self.rule.body.len(), d.atom, d.triples)).into_iter().chain(patterns) {
            let matches = index.matching(self.bindings.pattern(&atom));
            if matches.estimate() <= 1 {
                return Some((at, atom, matches));
            }
            if rarest.as_ref().is_none_or(|(.., best)| matches.estimate() < best.estimate()) {
                rarest = Some((at, atom, matches));
            }
        }
        rarest
    }

    /// The facts that the premise at this position may match.
    fn facts_for(&self, at: usize) -> &'a Index {
        match self.driver {
            Some(Driver { replaces: Some(replaced), earlier: Some(earlier), .. }) if at < replaced => earlier,
            _ => self.view.facts,
        }
    }

    /// Whether some fact matches `atom`, and so makes this negated premise false.
    fn refutes(&self, premise: &Premise, atom: &Atom, equality: Equality) -> bool {
        let View { facts, sources, negated } = self.view;
        let object = self.bindings.get(atom[2]);
        let fits = |found: TermId| {
            object.is_none_or(|object| match equality {
                Equality::Term => object == found,
                Equality::Value => same_value(self.workspace.terms, object, found),
            })
        };
        match (premise, self.bindings.pattern(&equality.lookup(*atom))) {
            (Premise::Absent(_, Equality::Term), pattern) => negated.any(pattern),
            (Premise::Absent(_, Equality::Value), pattern) => negated.matching(pattern).any(|fact| fits(fact[2])),
            (Premise::NoOther(..), pattern) if sources.other_values.matching(pattern).any(|fact| fits(fact[2])) => true,
            (_, pattern @ [_, Some(gm::REPEATS), _]) if sources.repeats.any(pattern) => true,
            (_, [Some(s), Some(p), _]) => sources.objects(s, p).any(fits),
            (_, pattern) => facts.matching(pattern).any(|fact| fits(fact[2]) && sources.asserts(fact)),
        }
    }

    /// Calls a built-in, and solves the `rest` of the premises for each of its answers.
    fn call(
        &mut self,
        builtin: &Builtin,
        slots: &[Slot],
        rest: PremiseSet,
        found: &mut impl FnMut(&mut Self) -> Flow,
    ) -> Flow {
        self.answers(builtin, slots, None)
            .chunks(slots.len())
            .try_for_each(|answer| self.try_candidate(slots, answer, rest, found))
    }

    /// Runs a built-in under the current bindings. If `support` is given, the facts that it relies on are added to it.
    fn answers(&mut self, builtin: &Builtin, slots: &[Slot], support: Option<&mut Vec<Triple>>) -> Answers {
        let arguments: SmallVec<[_; 8]> = slots.iter().map(|slot| self.bindings.get(*slot)).collect();
        let Workspace { terms, memo, .. } = self.workspace;
        if builtin.is_hosted {
            return self.host.as_mut().map(|host| host(builtin.name, &arguments, terms)).unwrap_or_default();
        }
        let mut call = Call { arguments: &arguments, terms, view: self.view, memo, support, answers: SmallVec::new() };
        (builtin.run)(&mut call);
        call.answers
    }

    /// Spends one unit of fuel to bind `slots` to `values`, solves the `rest` of the premises, and undoes the binding.
    fn try_candidate(
        &mut self,
        slots: &[Slot],
        values: &[TermId],
        rest: PremiseSet,
        found: &mut impl FnMut(&mut Self) -> Flow,
    ) -> Flow {
        let Some(fuel) = self.workspace.fuel.checked_sub(1) else { return Flow::Break(Stop::OutOfFuel) };
        self.workspace.fuel = fuel;
        let Some(bound) = self.bindings.unify(slots, values) else { return Flow::Continue(()) };
        let flow = if rest == 0 { found(self) } else { self.solve(rest, found) };
        self.bindings.undo(slots, bound);
        flow
    }
}
