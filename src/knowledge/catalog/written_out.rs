//! Puts definitions in the place of the defined classes that a goal names. A defined class then has the degrees, the
//! diagnosis and the booked amounts of its definition, because it is its definition.

use super::each_card::fold_into_cards;
use super::goal_size::check_size;
use super::resolve::resolve_as_written;
use super::shared_devices::sharing_devices;
use super::{Condition, Definition, Flex, Goal, Language, Part, Schema, Term};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::rdf;
use crate::knowledge::store::Store;

/// The most clauses that definitions may add to a goal. A few classes that each name the next twice would add billions.
const MAX_CLAUSES: usize = 5_000;
/// The most definitions that may stand one inside another.
const MAX_DEPTH: usize = 32;

/// Parses and resolves a goal, and returns it with any warnings. `file` is the name that errors give the text.
pub fn resolve_goal(store: &Store, file: &str, text: &str) -> Result<(Goal, Vec<Error>)> {
    let (mut goal, warnings) = resolve_as_written(store, file, text)?;
    let taxonomy = super::Taxonomy(store);
    let mut clauses = goal.conditions.iter().chain(&goal.preferences).flat_map(Condition::walk);
    if clauses.any(|clause| matches!(clause, Condition::Is(class, _) if taxonomy.is_defined(class.id))) {
        let schema = Schema::trusting(store);
        let definition_of = |class| {
            Some(class).filter(|it| taxonomy.is_defined(*it)).and_then(|it| Definition::read(&schema, it).ok()?)
        };
        let mut writer = Writer::new(store, &definition_of, StatedMembers::WhereThereAreSome);
        let place = Place { subject: Some(goal.subject.class()), ..Place::default() };
        let conditions = writer.clauses(&goal.conditions, place)?;
        let preferences = goal.preferences.iter().map(|it| writer.condition(it, place)).collect::<Result<_>>()?;
        goal = Goal { conditions, preferences, original: Some(Box::new(goal.clone())), ..goal };
    }
    let within = |error: Error| error.within(file, text);
    goal.conditions = fold_into_cards(goal.conditions).map_err(within)?;
    let preferences = goal.preferences.into_iter().map(|it| fold_into_cards(vec![it]).map(Condition::all));
    goal.preferences = preferences.collect::<Result<_>>().map_err(within)?;
    check_size(&goal.conditions, &goal.preferences).map_err(within)?;
    Ok((goal, warnings))
}

/// Returns the error that a stored goal gives in the store `new`, if it gave none in `old`.
pub fn why_no_longer_resolved(goal: &str, old: &Store, new: &Store) -> Option<Error> {
    resolve_goal(new, "goal", goal).err().filter(|_| resolve_goal(old, "goal", goal).is_ok())
}

/// Writes out the definition of a class, for judging membership. `definition_of` gives those of other classes.
pub fn write_out(
    store: &Store,
    definition: &Definition,
    definition_of: &dyn Fn(TermId) -> Option<Definition>,
    stated: StatedMembers,
) -> Result<Condition> {
    let mut writer = Writer::new(store, definition_of, stated);
    writer.open.push(definition.class.id);
    let is_owl = definition.language != Language::Goal;
    let place = Place { is_owl, is_outside_goals: is_owl, ..Place::default() };
    let condition = Condition::all(fold_into_cards(vec![writer.condition(&definition.condition, place)?])?);
    check_size(std::slice::from_ref(&condition), &[])?;
    Ok(condition)
}

/// When a class that is defined in OWL also admits the individuals that are only stated to be its members.
#[derive(Clone, Copy, PartialEq)]
pub enum StatedMembers {
    /// If the store has any just now.
    WhereThereAreSome,
    Always,
    /// If the definition is only one way into the class. Every member of an equivalent class is taken to meet it.
    UnlessEquivalent,
}

/// Where a condition stands.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The class of all nodes or of all activities, if the condition is about the goal's own subject.
    subject: Option<TermId>,
    /// Whether the condition comes from OWL, where one device may meet several restrictions.
    is_owl: bool,
    /// Whether no goal stands around the condition, so that it matters only whether it holds, and not on which devices.
    is_outside_goals: bool,
    /// The flexibility that was given to the defined class that the condition comes from.
    flex: Option<Flex>,
}

struct Writer<'a> {
    store: &'a Store,
    definition_of: &'a dyn Fn(TermId) -> Option<Definition>,
    stated: StatedMembers,
    /// The classes whose definitions are being written out, outermost first.
    open: Vec<TermId>,
    added_clauses: usize,
}

impl<'a> Writer<'a> {
    fn new(store: &'a Store, definition_of: &'a dyn Fn(TermId) -> Option<Definition>, stated: StatedMembers) -> Self {
        Self { store, definition_of, stated, open: Vec::new(), added_clauses: 0 }
    }

    /// Writes out a conjunction. The clauses of a definition join those around it.
    fn clauses(&mut self, conditions: &[Condition], place: Place) -> Result<Vec<Condition>> {
        let each = conditions.iter().map(|it| self.condition(it, place)).collect::<Result<Vec<_>>>()?;
        if place.is_outside_goals {
            // A clause under `not` takes no device from the others, and two `not`s keep its meaning.
            let not = |condition| Condition::Not(Box::new(condition));
            return Ok(each.into_iter().map(|it| if it.device_clauses() > 0 { not(not(it)) } else { it }).collect());
        }
        if place.is_owl {
            return Ok(sharing_devices(super::Taxonomy(self.store), each)?.into_clauses());
        }
        Ok(each.into_iter().flat_map(Condition::into_clauses).collect())
    }

    fn condition(&mut self, condition: &Condition, place: Place) -> Result<Condition> {
        let mut written = match condition {
            Condition::Is(class, _) if Some(class.id) == place.subject && !self.open.is_empty() => {
                Condition::All(Vec::new())
            }
            Condition::Is(class, _) if self.open.contains(&class.id) => Condition::Member(class.clone()),
            Condition::Is(class, flex) if let Some(definition) = (self.definition_of)(class.id) => {
                return self.class(class, &definition, Place { flex: flex.or(place.flex), ..place });
            }
            Condition::Has(part) => {
                let conditions = self.clauses(&part.conditions, Place { subject: None, flex: None, ..place })?;
                Condition::Has(Part { conditions, ..part.clone() })
            }
            Condition::Not(inner) => Condition::Not(Box::new(self.condition(inner, place)?)),
            Condition::All(inner) => Condition::all(self.clauses(inner, place)?),
            Condition::Any(inner) => {
                Condition::Any(inner.iter().map(|it| self.condition(it, place)).collect::<Result<_>>()?)
            }
            _ => condition.clone(),
        };
        written.default_flex(place.flex);
        Ok(written)
    }

    fn class(&mut self, class: &Term, definition: &Definition, place: Place) -> Result<Condition> {
        self.added_clauses += definition.condition.walk().len();
        if self.added_clauses > MAX_CLAUSES || self.open.len() == MAX_DEPTH {
            let message =
                format!("written out, definitions have at most {MAX_CLAUSES} clauses and nest {MAX_DEPTH} deep");
            return Err(Error::new(Code::TooLarge, message));
        }
        self.open.push(class.id);
        let is_owl = definition.language != Language::Goal;
        let inside = Place { is_owl, is_outside_goals: is_owl && place.is_outside_goals, ..place };
        let written = self.condition(&definition.condition, inside);
        self.open.pop();
        let members = |facts: &crate::knowledge::store::Index| facts.subjects(rdf::TYPE, class.id).len();
        let admits_stated = match (definition.language, self.stated) {
            (Language::Goal, _) | (Language::OwlEquivalent, StatedMembers::UnlessEquivalent) => false,
            (_, StatedMembers::WhereThereAreSome) => {
                members(&self.store.facts) > members(&self.store.sources.classified)
            }
            _ => true,
        };
        Ok(if admits_stated { Condition::Any(vec![written?, Condition::Member(class.clone())]) } else { written? })
    }
}
