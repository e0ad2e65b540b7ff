//! Applies all the linear rules to new facts in one step.
//!
//! What follows by those rules from a fact depends only on its property or its class. So the rules are run to the end
//! once, on a fact with placeholders for its subject and object. The results are templates that serve for every fact of
//! that kind.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::Overrun;
use super::form::Form;
use super::join::{Flow, Join, Stop, Workspace};
use super::rule_set::{RuleSet, Side};
use super::trigger::Trigger;
use super::view::View;
use crate::base::values::{TermId, TermKind};
use crate::base::vocab::rdf;
use crate::knowledge::store::Triple;

const SUBJECT: TermId = TermId::new(TermKind::Iri, TermId::MAX_SLOT);
const RESOURCE_OBJECT: TermId = TermId::new(TermKind::Iri, TermId::MAX_SLOT - 1);
const LITERAL_OBJECT: TermId = TermId::new(TermKind::Literal, TermId::MAX_SLOT - 1);

/// The templates that have been worked out, by the general form of the fact that they follow from.
#[derive(Default)]
pub struct Expansions {
    /// What one application of a rule gives.
    direct: FxHashMap<Triple, Arc<[Triple]>>,
    /// What any number of applications give. It is `None` if that depends on the fact's very subject or object, as for
    /// a subproperty of `rdf:type`.
    complete: FxHashMap<Triple, Option<Templates>>,
    /// The rule that has given the most templates in one application, and their number.
    most_productive: (usize, usize),
}

/// The consequences of one kind of fact, by the placeholders in them.
#[derive(Default)]
struct Templates {
    of_neither: Vec<Triple>,
    of_subject: Vec<Triple>,
    of_object: Vec<Triple>,
    of_both: Vec<Triple>,
}

/// The expansion of one batch of facts.
pub struct Expansion<'a, 'w, 't> {
    known: &'w mut Expansions,
    rules: &'a RuleSet,
    view: View<'a>,
    workspace: &'w mut Workspace<'t>,
    /// The most consequences that one fact may have.
    limit: usize,
    /// The consequences for a subject, by the kinds of fact that it has. Most subjects are like many others.
    by_description: FxHashMap<Vec<Triple>, Vec<Triple>>,
    /// Each kind of fact with an object, once the consequences for that object have been given.
    objects_done: FxHashSet<(TermId, TermId)>,
    /// Scratch space for the kinds of fact of one subject.
    description: Vec<Triple>,
}

impl<'a, 'w, 't> Expansion<'a, 'w, 't> {
    pub fn new(
        known: &'w mut Expansions,
        rules: &'a RuleSet,
        view: View<'a>,
        workspace: &'w mut Workspace<'t>,
        limit: usize,
    ) -> Self {
        let (by_description, objects_done, description) = Default::default();
        Self { known, rules, view, workspace, limit, by_description, objects_done, description }
    }

    /// Blames a rule for there being too many consequences.
    pub fn too_many_facts(&self) -> Overrun {
        Overrun { rule: self.known.most_productive.0, stop: Stop::TooManyFacts }
    }

    /// Appends what follows from some facts with one subject. The result may have duplicates and known facts.
    pub fn expand(&mut self, facts: &[Triple], found: &mut Vec<Triple>) -> Result<(), Overrun> {
        self.description.clear();
        for &fact in facts {
            let kind = generalised(fact);
            if !self.known.complete.contains_key(&kind) {
                let templates = self.closure(kind)?.map(Templates::of);
                self.known.complete.insert(kind, templates);
            }
            let Some(templates) = &self.known.complete[&kind] else {
                found.extend(self.closure(fact)?.unwrap_or_default());
                continue;
            };
            found.extend(templates.of_both.iter().map(|template| filled(*template, fact)));
            if !templates.of_object.is_empty() && self.objects_done.insert((fact[1], fact[2])) {
                found.extend(templates.of_object.iter().map(|template| filled(*template, fact)));
            }
            let has_more = !templates.of_subject.is_empty() || !templates.of_neither.is_empty();
            if has_more && self.description.last() != Some(&kind) {
                self.description.push(kind);
            }
        }
        if self.description.is_empty() {
            return Ok(());
        }
        if !self.by_description.contains_key(&self.description) {
            let each = self.description.iter().filter_map(|kind| self.known.complete[kind].as_ref());
            found.extend(each.clone().flat_map(|templates| &templates.of_neither));
            let mut merged: Vec<_> = each.flat_map(|templates| &templates.of_subject).copied().collect();
            merged.sort_unstable();
            merged.dedup();
            self.by_description.insert(self.description.clone(), merged);
        }
        found.extend(self.by_description[&self.description].iter().map(|template| filled(*template, facts[0])));
        Ok(())
    }

    /// Returns all that follows from a fact by the linear rules. Returns `None` if a placeholder comes to stand for a
    /// property or a class, since the rules that apply are then unknown.
    fn closure(&mut self, start: Triple) -> Result<Option<Vec<Triple>>, Overrun> {
        let mut seen = FxHashSet::from_iter([start]);
        let mut all = vec![start];
        let mut next = 0;
        while let Some(&fact) = all.get(next) {
            let kind = generalised(fact);
            if is_placeholder(fact[1]) || (fact[1] == rdf::TYPE && is_placeholder(fact[2])) {
                return Ok(None);
            }
            let consequences = self.direct(kind)?;
            all.extend(consequences.iter().map(|template| filled(*template, fact)).filter(|it| seen.insert(*it)));
            if all.len() > self.limit {
                return Err(self.too_many_facts());
            }
            next += 1;
        }
        Ok(Some(all.split_off(1)))
    }

    /// Returns what one application of a linear rule concludes from a fact in its general form.
    fn direct(&mut self, kind: Triple) -> Result<Arc<[Triple]>, Overrun> {
        if let Some(known) = self.known.direct.get(&kind) {
            return Ok(known.clone());
        }
        let of_class = (kind[1] == rdf::TYPE).then_some([Trigger::Class(kind[2]), Trigger::AnyClass]);
        let triggers =
            [Trigger::Property(kind[1]), Trigger::AnyProperty].into_iter().chain(of_class.into_iter().flatten());
        let mut found = FxHashSet::default();
        for &place in triggers.flat_map(|trigger| self.rules.places(Side::Body, trigger)) {
            if self.rules.forms[place.rule] != (Form::Linear { data: place.at }) {
                continue;
            }
            let rule = &self.rules.rules[place.rule];
            let before = found.len();
            let mut join = Join::new(rule, self.view, None, self.workspace);
            if join.bindings.unify(&self.rules.atom(Side::Body, place), &kind).is_some() {
                let flow = join.solve(rule.all_premises() & !(1 << place.at), &mut |join| {
                    found.extend(rule.head.iter().filter_map(|atom| join.bindings.fact(atom)));
                    if found.len() > self.limit { Flow::Break(Stop::TooManyFacts) } else { Flow::Continue(()) }
                });
                if let Flow::Break(stop) = flow {
                    return Err(Overrun { rule: place.rule, stop });
                }
            }
            if found.len() - before > self.known.most_productive.1 {
                self.known.most_productive = (place.rule, found.len() - before);
            }
        }
        Ok(self.known.direct.entry(kind).or_insert(found.into_iter().collect()).clone())
    }
}

impl Templates {
    fn of(consequences: Vec<Triple>) -> Self {
        let mut templates = Self::default();
        for template in consequences {
            let has_object = template.contains(&RESOURCE_OBJECT) || template.contains(&LITERAL_OBJECT);
            match (template.contains(&SUBJECT), has_object) {
                (false, false) => templates.of_neither.push(template),
                (true, false) => templates.of_subject.push(template),
                (false, true) => templates.of_object.push(template),
                (true, true) => templates.of_both.push(template),
            }
        }
        templates
    }
}

fn is_placeholder(id: TermId) -> bool {
    [SUBJECT, RESOURCE_OBJECT, LITERAL_OBJECT].contains(&id)
}

/// Puts placeholders in the place of the fact's subject and, unless that is a class, its object.
fn generalised([_, predicate, object]: Triple) -> Triple {
    match predicate {
        rdf::TYPE => [SUBJECT, predicate, object],
        _ if object.is_literal() => [SUBJECT, predicate, LITERAL_OBJECT],
        _ => [SUBJECT, predicate, RESOURCE_OBJECT],
    }
}

/// Puts the fact's subject and object in the place of the template's placeholders.
fn filled(template: Triple, [subject, _, object]: Triple) -> Triple {
    template.map(|id| match id {
        SUBJECT => subject,
        RESOURCE_OBJECT | LITERAL_OBJECT => object,
        constant => constant,
    })
}
