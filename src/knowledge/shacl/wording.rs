//! Puts the results of a validation into words.

use super::constraints::Failure;
use super::flaws::shape_name;
use super::shape::{Constraint, ShapeId};
use super::validate::{Validation, ValidationResult};
use crate::base::diagnostic::{Code, Error, counted};
use crate::base::values::TermId;
use crate::base::vocab::{SH, gm};
use crate::knowledge::catalog::key_of;
use crate::knowledge::store::Prefixes;

/// The most members of `sh:in` or `sh:languageIn` that a message lists.
const MAX_LISTED: usize = 8;

/// Returns a warning for each of the first `limit` violations and one that counts the rest, and then the same for the
/// milder results.
pub fn warnings(validation: &Validation<'_>, limit: usize) -> Vec<Error> {
    let wording = Wording::of(validation);
    let (violations, milder): (Vec<_>, Vec<_>) = validation.results.iter().partition(|it| validation.is_violation(it));
    let mut warnings = Vec::new();
    for (code, results) in [(Code::ShapeViolation, violations), (Code::ShapeWarning, milder)] {
        warnings.extend(results.iter().take(limit).map(|result| wording.warning(code, result)));
        if results.len() > limit {
            let rest = Error::new(code, format!("and {} more of that kind", results.len() - limit));
            warnings.push(rest.with_command_help("`gridmatch check --report` lists them all"));
        }
    }
    warnings
}

pub struct Wording<'a> {
    validation: &'a Validation<'a>,
    prefixes: Prefixes,
}

impl<'a> Wording<'a> {
    pub fn of(validation: &'a Validation<'a>) -> Self {
        let mut prefixes = Prefixes::of(validation.data.store);
        prefixes.declare("sh", SH);
        Self { validation, prefixes }
    }

    fn warning(&self, code: Code, result: &ValidationResult<'_>) -> Error {
        let store = self.validation.data.store;
        let focus = if store.is_a(result.focus, gm::NODE) {
            key_of(store, result.focus).to_string()
        } else {
            self.show(result.focus)
        };
        let verb = if code == Code::ShapeViolation { "violates" } else { "falls short of" };
        let shape = shape_name(&self.validation.data, &self.prefixes, result.root.node);
        let messages = result.shape.messages.iter().map(|message| store.terms.text(*message).to_owned());
        Error::new(code, format!("{focus} {verb} {shape}: {}", self.cause(result))).with_notes(messages)
    }

    /// Says what is wrong with the result's focus node, without naming that node.
    pub fn cause(&self, result: &ValidationResult<'_>) -> String {
        let path = result.shape.path.as_ref().map(|path| path.to_sparql(&|property| self.show(property)));
        let subject = match (result.failure, path) {
            (Failure::Property { property, .. }, _) => self.show(property),
            (Failure::Value(value), Some(path)) => format!("the value {} of {path}", self.show(value)),
            (Failure::Count(count), Some(path)) if result.constraint.shapes().is_empty() => {
                format!("{path} has {}, but", counted(count, "value"))
            }
            (Failure::Count(count), Some(path)) => format!("{path} has {}, but", counted(count, "fitting value")),
            (Failure::Values, Some(path)) => path,
            (_, None) => "it".to_owned(),
        };
        format!("{subject} {}", self.demand(result.constraint))
    }

    /// Says what a constraint asks for.
    fn demand(&self, constraint: &Constraint) -> String {
        match constraint {
            Constraint::Class(class) => format!("must be an instance of {}", self.show(*class)),
            Constraint::Datatype(datatype) => format!("must be a valid {}", self.show(*datatype)),
            Constraint::NodeKind(kind, _) => format!("must be of the kind {}", self.show(*kind)),
            Constraint::MinCount(count) => format!("needs at least {count}"),
            Constraint::MaxCount(count) => format!("may have at most {count}"),
            Constraint::MinExclusive(bound) => format!("must be over {}", self.show(*bound)),
            Constraint::MinInclusive(bound) => format!("must be at least {}", self.show(*bound)),
            Constraint::MaxExclusive(bound) => format!("must be under {}", self.show(*bound)),
            Constraint::MaxInclusive(bound) => format!("must be at most {}", self.show(*bound)),
            Constraint::MinLength(length) => format!("must have at least {}", counted(*length, "character")),
            Constraint::MaxLength(length) => format!("must have at most {}", counted(*length, "character")),
            Constraint::Pattern(pattern, _) => format!("must match {}", self.show(*pattern)),
            Constraint::LanguageIn(ranges) => format!("must be in one of the languages {}", self.list(ranges.iter())),
            Constraint::UniqueLang => "may have only one value in each language".to_owned(),
            Constraint::Equals(other) => format!("must be shared with {}", self.show(*other)),
            Constraint::Disjoint(other) => format!("must not also be a value of {}", self.show(*other)),
            Constraint::LessThan(other) => format!("must be under each value of {}", self.show(*other)),
            Constraint::LessThanOrEquals(other) => format!("must be at most each value of {}", self.show(*other)),
            Constraint::Not(shape) => format!("must not conform to {}", self.shape(*shape)),
            Constraint::And(_) => "must conform to all the shapes of sh:and".to_owned(),
            Constraint::Or(_) => "must conform to one of the shapes of sh:or".to_owned(),
            Constraint::Xone(_) => "must conform to exactly one of the shapes of sh:xone".to_owned(),
            Constraint::Node(shape) | Constraint::Property(shape) => format!("must conform to {}", self.shape(*shape)),
            Constraint::QualifiedMinCount(qualifier, count) => {
                format!("needs at least {count} conforming to {}", self.shape(qualifier.shape))
            }
            Constraint::QualifiedMaxCount(qualifier, count) => {
                format!("may have at most {count} conforming to {}", self.shape(qualifier.shape))
            }
            Constraint::Closed(_) => "is not among the properties that the closed shape allows".to_owned(),
            Constraint::HasValue(value) => format!("must have the value {}", self.show(*value)),
            Constraint::In(members) => format!("must be one of {}", self.list(members.iter())),
        }
    }

    fn show(&self, term: TermId) -> String {
        self.prefixes.show_id(self.validation.data.store, term)
    }

    fn shape(&self, id: ShapeId) -> String {
        shape_name(&self.validation.data, &self.prefixes, self.validation.shapes.all[id].node)
    }

    fn list<'t>(&self, terms: impl ExactSizeIterator<Item = &'t TermId>) -> String {
        let rest = if terms.len() > MAX_LISTED { ", …" } else { "" };
        let shown: Vec<_> = terms.take(MAX_LISTED).map(|term| self.show(*term)).collect();
        shown.join(", ") + rest
    }
}
