//! Recognises the two forms of rule that have something faster than a join. Only the form counts, so users' rules gain
//! as much as those of RDFS and OWL.

use super::builtins::NOT_EQUAL;
use super::rule::{Premise, Rule};
use super::slot::{Atom, Slot};
use super::trigger::Trigger;
use crate::base::values::TermId;
use crate::base::vocab::rdf;

/// How a rule is applied to new facts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// The rule takes a single fact, at the premise `data`, and asks nothing about the individuals in it. An example is
    /// `(?p rdfs:domain ?c) (?x ?p ?y) -> (?x rdf:type ?c)`.
    Linear {
        data: usize,
    },
    /// The rule is `(?a P ?b) (?b P ?c) -> (?a P ?c)`, with those premises at the positions `links`. If there is a
    /// `barrier`, `?b` must be another term.
    Transitive {
        links: [usize; 2],
        barrier: Option<TermId>,
    },
    General,
}

impl Form {
    pub fn of(rule: &Rule) -> Self {
        let linear = || (0..rule.body.len()).rfind(|at| is_linear_in(rule, *at)).map(|data| Self::Linear { data });
        transitive(rule).or_else(linear).unwrap_or(Self::General)
    }
}

/// Whether the rule is linear, with its data premise at the position `data`.
fn is_linear_in(rule: &Rule, data: usize) -> bool {
    let Premise::Holds([subject, predicate, object]) = rule.body[data] else { return false };
    let is_free = |slot: Slot| slot == Slot::Any || (slot.variable().is_some() && occurrences(rule, slot) == 1);
    let mut others = rule.body.iter().enumerate().filter(|(at, _)| *at != data);
    is_free(subject)
        && (predicate == Slot::Constant(rdf::TYPE) || is_free(object))
        && others.all(|(_, premise)| is_about_schema(premise) || unequal_pair(premise).is_some())
}

fn transitive(rule: &Rule) -> Option<Form> {
    let [[from, property, to]] = rule.head[..] else { return None };
    let position = |is_wanted: &dyn Fn(Atom) -> bool| {
        rule.body.iter().position(|premise| matches!(premise, Premise::Holds(atom) if is_wanted(*atom)))
    };
    let first = position(&|atom| atom[..2] == [from, property])?;
    let middle = rule.body[first].slots()[2];
    let second = position(&|atom| atom == [middle, property, to])?;

    let ends = [from, middle, to];
    let are_variables = ends.iter().all(|slot| slot.variable().is_some() && *slot != property);
    if !are_variables || from == middle || middle == to || from == to {
        return None;
    }
    let mut barrier = None;
    for (_, premise) in rule.body.iter().enumerate().filter(|(at, _)| ![first, second].contains(at)) {
        match unequal_pair(premise) {
            Some([slot, Slot::Constant(id)]) if slot == middle && barrier.is_none() && !id.is_literal() => {
                barrier = Some(id);
            }
            None if is_about_schema(premise) && !premise.slots().iter().any(|slot| ends.contains(slot)) => {}
            _ => return None,
        }
    }
    let is_property_known = property.constant().is_some() || occurrences(rule, property) > 2;
    is_property_known.then_some(Form::Transitive { links: [first, second], barrier })
}

/// Whether the premise is a pattern that names its property and, for `rdf:type`, its class.
pub fn is_about_schema(premise: &Premise) -> bool {
    matches!(premise, Premise::Holds(atom) if !Trigger::of_atom(atom).is_wildcard())
}

/// The arguments of the premise, if it is a call of `notEqual`.
fn unequal_pair(premise: &Premise) -> Option<[Slot; 2]> {
    match premise {
        Premise::Call(builtin, arguments) if **builtin == NOT_EQUAL => arguments[..].try_into().ok(),
        _ => None,
    }
}

/// Counts the places in the rule's body that hold the slot.
fn occurrences(rule: &Rule, slot: Slot) -> usize {
    rule.body.iter().flat_map(Premise::slots).filter(|other| **other == slot).count()
}
