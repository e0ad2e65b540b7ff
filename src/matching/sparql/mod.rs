//! Translates a goal to a SPARQL query for its exact matches. Tests also use it as a reference for the fast matcher.
//!
//! `not` needs to know when a clause has failed, not only when it is met. So each clause has two translations: that it
//! certainly holds, and that it possibly does.

mod links;
mod measures;
mod models;
mod scope;
mod values;

use std::collections::BTreeMap;

use oxigraph::model::{NamedNode, Variable};
use spargebra::Query;
use spargebra::algebra::{AggregateFunction, Expression, Function, GraphPattern};

use self::scope::{Scope, all, any, call, integer, not};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{owl, rdf};
use crate::knowledge::catalog::{Condition, Goal, Part, Taxonomy, alternatives};
use crate::knowledge::store::Store;

/// The most clauses on one device role. The query needs a count for each subset of them, so it grows exponentially.
const MAX_DEVICE_CLAUSES: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Certainly,
    Possibly,
}

pub fn to_sparql(store: &Store, goal: &Goal) -> Result<Query> {
    let subject = Variable::new_unchecked(goal.subject.noun());
    let mut translator = Translator { store, subject: subject.clone(), variables: 0 };
    let mut scope = Scope::default();
    scope.triple(&subject, translator.iri(rdf::TYPE), translator.iri(goal.subject.class()));
    translator.count_once(&mut scope, &subject);
    translator.require(&mut scope, &subject, &goal.conditions.iter().collect::<Vec<_>>(), Mode::Certainly)?;
    let mut variables = vec![subject.clone()];
    for property in &goal.select {
        let value =
            Variable::new(crate::base::vocab::local_name(&property.iri)).ok().filter(|it| !variables.contains(it));
        let value = value.unwrap_or_else(|| translator.fresh("value"));
        let mut optional = Scope::default();
        optional.triple(&subject, translator.iri(property.id), value.clone());
        scope.optional(optional.pattern());
        variables.push(value);
    }
    let inner = Box::new(GraphPattern::Project { inner: Box::new(scope.pattern()), variables });
    Ok(Query::Select { dataset: None, pattern: GraphPattern::Distinct { inner }, base_iri: None })
}

struct Translator<'a> {
    store: &'a Store,
    /// The variable for the goal's own node or activity.
    subject: Variable,
    variables: usize,
}

impl Translator<'_> {
    fn iri(&self, id: TermId) -> NamedNode {
        NamedNode::new_unchecked(self.store.terms.text(id))
    }

    /// Makes a new variable, named after `hint`.
    fn fresh(&mut self, hint: &str) -> Variable {
        self.variables += 1;
        let hint: String = hint.chars().filter(char::is_ascii_alphabetic).collect();
        Variable::new_unchecked(format!("{hint}_{}", self.variables))
    }

    /// Adds a conjunction to the scope: as joins where that is possible, and otherwise as filters.
    fn require(&mut self, scope: &mut Scope, x: &Variable, conditions: &[&Condition], mode: Mode) -> Result<()> {
        let competing = conditions.iter().filter(|condition| condition.device_clauses() > 0).count() > 1;
        let (devices, others): (Vec<&Condition>, Vec<&Condition>) =
            conditions.iter().copied().partition(|it| competing && it.device_clauses() > 0);
        for condition in others {
            match (condition, mode) {
                (Condition::Is(class, _), Mode::Certainly) => scope.triple(x, self.iri(rdf::TYPE), self.iri(class.id)),
                (Condition::Compare(comparison), Mode::Certainly)
                    if self.of_model(x, comparison).is_none() && !comparison.is_about_state() =>
                {
                    self.meet(scope, x, comparison)
                }
                (Condition::Has(part), Mode::Certainly) if part.count == 1 => {
                    self.link(scope, x, &[part], mode)?;
                }
                _ => {
                    let test = self.holds(scope, x, condition, mode)?;
                    scope.filter(test);
                }
            }
        }
        if competing {
            let ways = alternatives(devices).into_iter().map(|way| self.on_distinct_devices(scope, x, &way, mode));
            let test = any(ways.collect::<Result<Vec<_>>>()?);
            scope.filter(test);
        }
        Ok(())
    }

    /// Returns an expression that tests the condition on `x`. The subqueries for its counts are added to the scope.
    fn holds(&mut self, scope: &mut Scope, x: &Variable, condition: &Condition, mode: Mode) -> Result<Expression> {
        let mut inner = Scope::default();
        Ok(match (condition, mode) {
            (Condition::Not(it), Mode::Certainly) => not(self.holds(scope, x, it, Mode::Possibly)?),
            (Condition::Not(it), Mode::Possibly) => not(self.holds(scope, x, it, Mode::Certainly)?),
            (Condition::Any(each), _) => {
                any(each.iter().map(|it| self.holds(scope, x, it, mode)).collect::<Result<Vec<_>>>()?)
            }
            (Condition::All(each), _) => any(alternatives(each)
                .iter()
                .map(|way| self.on_distinct_devices(scope, x, way, mode))
                .collect::<Result<Vec<_>>>()?),
            (Condition::Member(class), _) => {
                inner.triple(x, self.iri(rdf::TYPE), self.iri(class.id));
                inner.exists()
            }
            (Condition::Measure(comparison), _) => self.measure(scope, x, comparison, mode)?,
            (Condition::Compatible(compatibility), _) => self.holds(scope, x, &compatibility.meaning, mode)?,
            (Condition::Compare(comparison), _) if comparison.is_about_state() => self.has_state(x, comparison),
            (Condition::Compare(comparison), _) if let Some(of_model) = self.of_model(x, comparison) => {
                self.own_or_models_value(x, comparison, of_model, mode)
            }
            (Condition::Has(part), _) if part.needs_links() => self.with_links(scope, x, &[part], mode)?,
            (Condition::Has(part), _) => {
                let enough = self.has_at_least(scope, x, &[part], mode)?;
                inner.triple(x, self.iri(part.role.term.id), self.fresh("any"));
                if mode == Mode::Certainly || part.role.is_device { enough } else { any([enough, not(inner.exists())]) }
            }
            (_, Mode::Certainly) => {
                self.require(&mut inner, x, &[condition], mode)?;
                inner.exists()
            }
            (Condition::Compare(comparison), Mode::Possibly) => {
                self.read(&mut inner, x, comparison);
                any([self.holds(scope, x, condition, Mode::Certainly)?, not(inner.exists())])
            }
            (Condition::Is(class, _), Mode::Possibly) => {
                let mut excluded: Vec<_> =
                    Taxonomy(self.store).excluded_by(class.id).into_iter().map(|id| self.iri(id)).collect();
                excluded.sort();
                let other = self.fresh("class");
                inner.triple(x, self.iri(rdf::TYPE), other.clone());
                inner.filter(Expression::In(Box::new(other.into()), excluded.into_iter().map(Into::into).collect()));
                any([self.holds(scope, x, condition, Mode::Certainly)?, not(inner.exists())])
            }
        })
    }

    /// Returns a SPARQL test that the conditions hold with no device serving two clauses.
    fn on_distinct_devices(
        &mut self,
        scope: &mut Scope,
        x: &Variable,
        conditions: &[&Condition],
        mode: Mode,
    ) -> Result<Expression> {
        let mut by_role = BTreeMap::<_, Vec<_>>::new();
        let mut tests = Vec::new();
        for condition in conditions {
            match condition {
                Condition::Has(part) if part.role.is_device => by_role.entry(part.role.term.id).or_default().push(part),
                _ => tests.push(self.holds(scope, x, condition, mode)?),
            }
        }
        for parts in by_role.values() {
            let is_linked = parts.iter().any(|part| part.needs_links());
            tests.push(if is_linked {
                self.with_links(scope, x, parts, mode)?
            } else {
                self.enough_for_all(scope, x, parts, mode)?
            });
        }
        Ok(all(tests))
    }

    /// Returns a test that clauses on one role can each have devices of their own, whatever their links. By Hall's theorem
    /// they can if, for every subset of the clauses, the devices that suit any of them are as many as they ask for in all.
    fn enough_for_all(&mut self, scope: &mut Scope, x: &Variable, parts: &[&Part], mode: Mode) -> Result<Expression> {
        if parts.len() > MAX_DEVICE_CLAUSES {
            let message =
                format!("a goal with more than {MAX_DEVICE_CLAUSES} clauses on one kind of device is not translated");
            return Err(Error::new(Code::TooLarge, message));
        }
        let mut tests = Vec::new();
        for subset in 1..1_u32 << parts.len() {
            let chosen: Vec<_> = (0..parts.len()).filter(|at| subset >> at & 1 == 1).map(|at| parts[at]).collect();
            tests.push(self.has_at_least(scope, x, &chosen, mode)?);
        }
        Ok(all(tests))
    }

    /// Returns a test that the parts of `x` which meet any of the clauses number at least the sum of the clauses'
    /// counts.
    fn has_at_least(&mut self, scope: &mut Scope, x: &Variable, parts: &[&Part], mode: Mode) -> Result<Expression> {
        let role = &parts[0].role;
        let listed = self.lists_at_least(scope, x, parts, mode)?;
        if mode == Mode::Certainly || !role.is_device {
            return Ok(listed);
        }
        let mut unread = Scope::default();
        unread.triple(x, self.iri(crate::base::vocab::gm::MAY_HAVE), self.iri(role.term.id));
        Ok(any([listed, unread.exists()]))
    }

    /// Like `has_at_least`, but counts only the parts that the sources list.
    fn lists_at_least(&mut self, scope: &mut Scope, x: &Variable, parts: &[&Part], mode: Mode) -> Result<Expression> {
        let wanted: u32 = parts.iter().map(|part| part.count).sum();
        let mut inner = Scope::default();
        let part = self.link(&mut inner, x, parts, mode)?;
        if wanted == 1 && !inner.has_optionals() {
            return Ok(inner.exists());
        }
        self.count_once(&mut inner, &part);
        let count = self.fresh("count");
        scope.optional(inner.aggregating(AggregateFunction::Count, &part, x, &count));
        Ok(Expression::GreaterOrEqual(
            Box::new(Expression::Coalesce(vec![count.into(), integer(0)])),
            Box::new(integer(wanted.into())),
        ))
    }

    /// Binds a variable to each part of `x` that meets one or other of `parts`, which share a role.
    fn link(&mut self, scope: &mut Scope, x: &Variable, parts: &[&Part], mode: Mode) -> Result<Variable> {
        let part = self.fresh(&parts[0].role.term.name);
        scope.triple(x, self.iri(parts[0].role.term.id), part.clone());
        if let [only] = parts {
            self.require(scope, &part, &only.conditions.iter().collect::<Vec<_>>(), mode)?;
        } else {
            let kinds = parts.iter().map(|it| self.holds(scope, &part, &Condition::All(it.conditions.clone()), mode));
            let test = any(kinds.collect::<Result<Vec<_>>>()?);
            scope.filter(test);
        }
        Ok(part)
    }

    /// Adds a filter so that, of individuals that are `owl:sameAs` each other, `x` takes only the alphabetically first
    /// IRI. The filter is left out if the store has no `owl:sameAs`.
    fn count_once(&mut self, scope: &mut Scope, x: &Variable) {
        if self.store.facts.any([None, Some(owl::SAME_AS), None]) {
            let mut inner = Scope::default();
            let other = self.fresh("same");
            inner.triple(x, self.iri(owl::SAME_AS), other.clone());
            let [own, others] = [x, &other].map(|it| Box::new(call(Function::Str, [it.clone().into()])));
            let is_earlier = any([call(Function::IsBlank, [x.clone().into()]), Expression::Less(others, own)]);
            inner.filter(all([call(Function::IsIri, [other.into()]), is_earlier]));
            scope.filter(not(inner.exists()));
        }
    }
}
