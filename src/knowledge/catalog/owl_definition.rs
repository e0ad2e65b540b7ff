//! Translates OWL class expressions into conditions.

use super::goal::Operator;
use super::{Bound, Comparison, Condition, Part, Schema, ValueKind};
use crate::base::values::{Dimension, TermId, Version};
use crate::base::vocab::{GM, OWL, XSD, owl, rdfs};
use crate::knowledge::reason::builtins::read_list;
use crate::knowledge::store::{Datum, Store};

/// The most expressions within one definition. Expressions may be shared, so a small file could otherwise unfold to a
/// huge condition.
const MAX_EXPRESSIONS: usize = 500;
const MAX_DEPTH: usize = 32;

/// The local names of OWL's cardinalities, each with whether it sets the least and the greatest number.
const CARDINALITIES: [(&str, bool, bool); 6] = [
    ("minCardinality", true, false),
    ("minQualifiedCardinality", true, false),
    ("maxCardinality", false, true),
    ("maxQualifiedCardinality", false, true),
    ("cardinality", true, true),
    ("qualifiedCardinality", true, true),
];

const FACETS: [(&str, Operator); 4] = [
    ("minInclusive", Operator::AtLeast),
    ("minExclusive", Operator::Greater),
    ("maxInclusive", Operator::AtMost),
    ("maxExclusive", Operator::Less),
];

/// The properties that make their subject a class expression.
pub(super) fn constructors(store: &Store) -> impl Iterator<Item = TermId> {
    let names = ["intersectionOf", "unionOf", "complementOf", "onProperty"];
    names.into_iter().filter_map(|local| store.terms.find_iri(&format!("{OWL}{local}")))
}

pub(super) fn is_expression(store: &Store, id: TermId) -> bool {
    constructors(store).any(|constructor| store.sources.objects(id, constructor).next().is_some())
}

/// Reads the expressions of one definition. Each method returns `None` for what no condition can say.
pub(super) struct OwlReader<'a, 's> {
    schema: &'a Schema<'s>,
    expressions: usize,
    depth: usize,
    /// Whether the expressions count something, or use a class or a property that is related to ours. Other definitions
    /// belong to ontologies about something else, and are left to the rules of OWL 2 RL.
    is_relevant: bool,
}

impl<'a, 's> OwlReader<'a, 's> {
    pub fn new(schema: &'a Schema<'s>) -> Self {
        Self { schema, expressions: 0, depth: 0, is_relevant: false }
    }

    pub fn read_all(mut self, expressions: &[TermId]) -> Option<Vec<Condition>> {
        let conditions = expressions.iter().map(|id| self.expression(*id)).collect::<Option<Vec<_>>>()?;
        self.is_relevant.then_some(conditions)
    }

    /// The stated value of one of OWL's properties.
    fn argument(&self, subject: TermId, local: &str) -> Option<TermId> {
        let store = self.schema.store;
        store.sources.objects(subject, store.terms.find_iri(&format!("{OWL}{local}"))?).next()
    }

    fn list(&self, head: TermId) -> Option<Vec<TermId>> {
        Some(read_list(&self.schema.store.sources, head)?.into_iter().map(|(_, member)| member).collect())
    }

    /// Notes whether the term, or one that `hierarchy` puts above it, is ours or comes from a concept file.
    fn note_relevance(&mut self, term: TermId, hierarchy: TermId) {
        let store = self.schema.store;
        let mut related = store.facts.objects(term, hierarchy).chain([term]);
        self.is_relevant |= related.any(|id| store.terms.text(id).starts_with(GM));
    }

    fn class(&mut self, id: TermId) -> Option<Condition> {
        match id {
            owl::THING => Some(Condition::All(Vec::new())),
            _ if id.is_iri() => {
                self.note_relevance(id, rdfs::SUB_CLASS_OF);
                Some(Condition::Is(self.schema.term(id), None))
            }
            _ => self.expression(id),
        }
    }

    fn expression(&mut self, id: TermId) -> Option<Condition> {
        self.expressions += 1;
        if self.expressions > MAX_EXPRESSIONS || self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let condition = self.constructed(id);
        self.depth -= 1;
        condition
    }

    fn constructed(&mut self, id: TermId) -> Option<Condition> {
        if let Some(list) = self.argument(id, "intersectionOf") {
            return Some(Condition::all(self.classes(list)?.into_iter().flat_map(Condition::into_clauses).collect()));
        }
        if let Some(list) = self.argument(id, "unionOf") {
            return Some(self.classes(list)?).filter(|ways| !ways.is_empty()).map(Condition::any);
        }
        if let Some(class) = self.argument(id, "complementOf") {
            return self.class(class).map(negated);
        }
        let property = self.argument(id, "onProperty").filter(|property| property.is_iri())?;
        let property = self.schema.in_our_terms(property);
        self.note_relevance(property, rdfs::SUB_PROPERTY_OF);
        self.restriction(id, property)
    }

    fn classes(&mut self, list: TermId) -> Option<Vec<Condition>> {
        self.list(list)?.into_iter().map(|member| self.class(member)).collect()
    }

    fn restriction(&mut self, id: TermId, property: TermId) -> Option<Condition> {
        let schema = self.schema;
        if let Some(value) = self.argument(id, "hasValue") {
            return self.comparison(property, Operator::Equal, value);
        }
        let has_parts =
            matches!(schema.value_kind(property), ValueKind::Part | ValueKind::Resource | ValueKind::Undeclared)
                && !schema.store.is_a(property, owl::DATATYPE_PROPERTY);
        let at_least =
            |count, each: Condition| Condition::Has(Part::new(count, schema.role(property), each.into_clauses()));
        if let Some(filler) = self.argument(id, "someValuesFrom") {
            return match has_parts && !self.is_data_range(filler) {
                true => Some(at_least(1, self.class(filler)?)),
                false => self.data_range(property, filler),
            };
        }
        if let Some(filler) = self.argument(id, "allValuesFrom") {
            return match has_parts && !self.is_data_range(filler) {
                true => Some(negated(at_least(1, negated(self.class(filler)?)))),
                false => self.data_range(property, filler).filter(|_| schema.has_one_value(property)),
            };
        }
        let (count, sets_least, sets_most) = CARDINALITIES
            .into_iter()
            .find_map(|(local, least, most)| Some((self.argument(id, local)?, least, most)))?;
        let count: u32 = schema.store.terms.text(count).trim().parse().ok()?;
        if !has_parts || self.argument(id, "onDataRange").is_some() {
            return None;
        }
        self.is_relevant = true;
        let each = self.class(self.argument(id, "onClass").unwrap_or(owl::THING))?;
        let least = (sets_least && count > 0).then(|| at_least(count, each.clone()));
        let most = sets_most.then(|| negated(at_least(count.saturating_add(1), each)));
        Some(Condition::all(least.into_iter().chain(most).collect()))
    }

    fn is_data_range(&self, id: TermId) -> bool {
        let store = self.schema.store;
        let datatype = store.terms.find_iri("http://www.w3.org/2000/01/rdf-schema#Datatype");
        self.argument(id, "onDatatype").is_some()
            || store.terms.text(id).starts_with(XSD)
            || datatype.is_some_and(|datatype| store.is_a(id, datatype))
    }

    /// Returns the condition that the property has a value in a range, which is a list of values or a set of bounds.
    fn data_range(&self, property: TermId, range: TermId) -> Option<Condition> {
        if let Some(list) = self.argument(range, "oneOf") {
            let each = self.list(list)?.into_iter().map(|value| self.comparison(property, Operator::Equal, value));
            return each.collect::<Option<Vec<_>>>().filter(|ways| !ways.is_empty()).map(Condition::any);
        }
        let store = self.schema.store;
        let restrictions = self.list(self.argument(range, "withRestrictions")?)?;
        let mut bounds = Vec::new();
        for [_, facet, value] in restrictions.into_iter().flat_map(|restriction| store.sources.about(restriction)) {
            let Some(facet) = store.terms.text(facet).strip_prefix(XSD) else { continue };
            let (_, operator) = FACETS.into_iter().find(|(name, _)| *name == facet)?;
            Datum::of(store.terms.literal(value)?).number()?;
            bounds.push(self.comparison(property, operator, value)?);
        }
        // Two comparisons could be met by two values, where OWL asks for one value that meets both.
        let is_exact = bounds.len() == 1 || (bounds.len() > 1 && self.schema.has_one_value(property));
        is_exact.then(|| Condition::all(bounds))
    }

    fn comparison(&self, property: TermId, operator: Operator, value: TermId) -> Option<Condition> {
        let terms = &self.schema.store.terms;
        let text = terms.text(value);
        let bound = match (terms.literal(value).map(Datum::of), self.schema.value_kind(property)) {
            (None, _) if value.is_iri() => Bound::Resource(self.schema.term(value)),
            (Some(_), ValueKind::Version) => Bound::Version(Version::parse(text)?, text.to_owned()),
            (Some(datum), ValueKind::Quantity(dimension)) => Bound::Number(datum.number()?, dimension),
            (Some(Datum::Text(_) | Datum::Boolean(_)), ValueKind::Text | ValueKind::Undeclared) => {
                Bound::Text(text.to_owned())
            }
            (Some(datum), ValueKind::Undeclared) => Bound::Number(datum.number()?, Dimension::Pure),
            _ => return None,
        };
        let property = self.schema.property_term(property);
        Some(Condition::Compare(Comparison { property, operator, bound, flex: None }))
    }
}

fn negated(condition: Condition) -> Condition {
    match condition {
        Condition::Not(inner) => *inner,
        _ => Condition::Not(Box::new(condition)),
    }
}
