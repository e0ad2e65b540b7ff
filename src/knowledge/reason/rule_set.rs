//! The rules in force, indexed by the facts that they read and conclude.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::form::{Form, is_about_schema};
use super::rule::{Premise, PremiseSet, Rule};
use super::slot::{Atom, Slot};
use super::trigger::{Trigger, selector};
use crate::base::values::TermId;

/// One pattern of a rule, by the rule's position in its set and the pattern's position in the rule's body or head.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub rule: usize,
    pub at: usize,
}

/// Which side of a rule a pattern is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Body,
    Head,
}

#[derive(Default)]
pub struct RuleSet {
    pub rules: Vec<Arc<Rule>>,
    /// The form of each rule.
    pub forms: Vec<Form>,
    /// The rules with a premise that can change its truth without a change to a fact that the rule matches: a negation,
    /// an aggregate, or a call that reads lists.
    pub conditional: Vec<Arc<Rule>>,
    /// How many rules use `noValue` or an aggregate.
    pub negations: usize,
    /// For each property that `noOtherValue` tests, the rules that do so. They supply its defaults.
    pub suppliers: BTreeMap<TermId, Vec<Arc<Rule>>>,
    places: FxHashMap<(Side, Trigger), Vec<Place>>,
    /// The kinds of fact that make up the schema. These are the facts that tell rules which properties and classes to
    /// read and conclude.
    schema: FxHashSet<Trigger>,
    /// For each rule, the premises that match facts of the schema.
    schema_premises: Vec<PremiseSet>,
    /// The properties whose asserted values some negation looks up among the facts, or `None` for all properties.
    negated_without_subject: Vec<Option<TermId>>,
    /// The properties that `unstated` and `noOtherValue` test, or `None` for all properties.
    tested_for_absence: FxHashSet<Option<TermId>>,
}

impl RuleSet {
    pub fn new(rules: Vec<Arc<Rule>>) -> Self {
        let mut set = Self { forms: rules.iter().map(|rule| Form::of(rule)).collect(), ..Self::default() };
        for (position, rule) in rules.iter().enumerate() {
            let body = patterns(rule).map(|(at, atom)| (Side::Body, at, atom));
            let head = rule.head.iter().enumerate().map(|(at, atom)| (Side::Head, at, atom));
            for (side, at, atom) in body.chain(head) {
                set.places.entry((side, Trigger::of_atom(atom))).or_default().push(Place { rule: position, at });
            }
            set.schema.extend(schema_triggers(rule, set.forms[position]));
            set.negated_without_subject.extend(rule.body.iter().filter_map(negated_without_subject));
            for premise in &rule.body {
                if let Premise::Unstated(atom, _) | Premise::NoOther(atom, _) = premise {
                    set.tested_for_absence.insert(atom[1].constant());
                }
                if let Premise::NoOther([_, Slot::Constant(property), _], _) = premise {
                    set.suppliers.entry(*property).or_default().push(rule.clone());
                }
            }
        }
        for rule in &rules {
            let in_schema = patterns(rule).filter(|(_, atom)| set.schema.contains(&Trigger::of_atom(atom)));
            set.schema_premises.push(in_schema.map(|(at, _)| 1 << at).sum());
        }
        set.conditional = rules.iter().filter(|rule| rule.body.iter().any(is_conditional)).cloned().collect();
        set.negations = rules.iter().filter(|rule| rule.negates()).count();
        Self { rules, ..set }
    }

    /// The patterns that wait for exactly this trigger.
    pub fn places(&self, side: Side, trigger: Trigger) -> &[Place] {
        self.places.get(&(side, trigger)).map_or(&[], Vec::as_slice)
    }

    pub fn atom(&self, side: Side, Place { rule, at }: Place) -> Atom {
        let rule = &self.rules[rule];
        let slots = if side == Side::Head { &rule.head[at] } else { rule.body[at].slots() };
        [slots[0], slots[1], slots[2]]
    }

    pub fn is_schema(&self, trigger: Trigger) -> bool {
        self.schema.contains(&trigger)
    }

    pub fn schema_premises(&self, rule: usize) -> PremiseSet {
        self.schema_premises[rule]
    }

    pub fn is_tested_for_absence(&self, property: TermId) -> bool {
        self.tested_for_absence.contains(&Some(property)) || self.tested_for_absence.contains(&None)
    }

    /// Whether the asserted facts with this property must be among the facts before any rule is joined.
    pub fn is_negated_among_facts(&self, property: TermId) -> bool {
        self.negated_without_subject.iter().any(|negated| negated.is_none_or(|id| id == property))
    }
}

/// Lists the patterns that the rule's body matches, each with its position.
fn patterns(rule: &Rule) -> impl Iterator<Item = (usize, &Atom)> {
    rule.body.iter().enumerate().filter_map(|(at, premise)| match premise {
        Premise::Holds(atom) => Some((at, atom)),
        _ => None,
    })
}

/// Lists the triggers of the premises to which the rule is specialised.
fn schema_triggers(rule: &Rule, form: Form) -> Vec<Trigger> {
    let atoms = patterns(rule).map(|(_, atom)| atom).chain(&rule.head);
    let selectors: Vec<_> = atoms.filter_map(selector).collect();
    let is_wanted = |(at, atom): &(usize, &Atom)| match form {
        Form::Linear { data } => *at != data,
        Form::Transitive { links, .. } => !links.contains(at),
        Form::General => is_about_schema(&rule.body[*at]) && atom.iter().any(|slot| selectors.contains(slot)),
    };
    patterns(rule).filter(is_wanted).map(|(_, atom)| Trigger::of_atom(atom)).collect()
}

fn is_conditional(premise: &Premise) -> bool {
    match premise {
        Premise::Holds(_) => false,
        Premise::Call(builtin, _) => builtin.is_aggregate || !builtin.lists.is_empty(),
        Premise::Absent(..) | Premise::Unstated(..) | Premise::NoOther(..) => true,
    }
}

/// The sources can be searched only by subject and property. So a test for asserted facts that leaves one of those open
/// looks among all the facts. This returns the property of such a test, which is `None` unless it is a constant.
fn negated_without_subject(premise: &Premise) -> Option<Option<TermId>> {
    match premise {
        Premise::Unstated(atom, _) | Premise::NoOther(atom, _) if atom[..2].contains(&Slot::Any) => {
            Some(atom[1].constant())
        }
        _ => None,
    }
}
