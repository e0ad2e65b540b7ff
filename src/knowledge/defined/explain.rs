//! Gives the grounds for a conclusion from definitions, as one step of a proof.

use super::criterion::Criterion;
use super::set::{DefinedClass, DefinitionSet};
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf, rdfs};
use crate::knowledge::catalog::model_facts;
use crate::knowledge::catalog::{Profile, Scalar, Schema, Shape};
use crate::knowledge::store::{Store, Triple};

/// The most parts that are cited for one count.
const MAX_PARTS: usize = 16;

pub struct Explanation {
    /// The name of the kind of step, which stands where a rule's name would.
    pub name: &'static str,
    pub premises: Vec<Triple>,
    /// What the conclusion needs not to be so, in words.
    pub absences: Vec<String>,
}

pub fn explain(
    definitions: &DefinitionSet,
    store: &Store,
    [subject, predicate, object]: Triple,
) -> Option<Explanation> {
    let defined_as = |class| store.facts.matching([Some(class), Some(gm::DEFINED_AS), None]);
    let mut explanation = Explanation { name: "definition", premises: Vec::new(), absences: Vec::new() };
    match predicate {
        rdf::TYPE if let Some(class) = definitions.get(object) => {
            explanation.name = "meets-definition";
            explanation.premises.extend(defined_as(object));
            let mut grounds = Grounds { schema: Schema::of(store), explanation: &mut explanation };
            grounds.add(&class.criterion, true, subject, &Shape::for_conditions([&class.written_out]));
        }
        rdfs::SUB_CLASS_OF => {
            explanation.name = "implied-by-definition";
            explanation.premises.extend(defined_as(subject).chain(defined_as(object)));
            explanation.premises.extend(subclass_links(
                store,
                definitions.get(subject)?,
                definitions.get(object),
                object,
            ));
        }
        _ => explanation.premises.extend(statements_of_definition(store, subject)),
    }
    let mut seen = rustc_hash::FxHashSet::default();
    explanation.premises.retain(|fact| seen.insert(*fact));
    explanation.absences.dedup();
    Some(explanation)
}

/// The statements that make the class a defined one.
pub fn statements_of_definition(store: &Store, class: TermId) -> impl Iterator<Item = Triple> {
    let defining = [gm::DEFINITION, owl::EQUIVALENT_CLASS, owl::INTERSECTION_OF, owl::UNION_OF];
    let own = store.sources.about(class).filter(move |fact| defining.contains(&fact[1]));
    let incoming = [owl::EQUIVALENT_CLASS, rdfs::SUB_CLASS_OF]
        .into_iter()
        .flat_map(move |it| store.facts.matching([None, Some(it), Some(class)]));
    own.chain(incoming.filter(|fact| fact[0].is_blank() && store.sources.asserts(*fact)))
}

/// The facts that put a class which one definition names under a class which the other names.
fn subclass_links(store: &Store, below: &DefinedClass, above: Option<&DefinedClass>, above_id: TermId) -> Vec<Triple> {
    let upper = above.map_or(vec![above_id], |class| class.meaning.classes_read());
    let pairs = below
        .meaning
        .classes_read()
        .into_iter()
        .flat_map(|own| upper.iter().map(move |other| [own, rdfs::SUB_CLASS_OF, *other]));
    pairs.filter(|fact| fact[0] != fact[2] && store.facts.contains(*fact)).take(MAX_PARTS).collect()
}

/// Collects the facts by which an individual meets a criterion.
struct Grounds<'a> {
    schema: Schema<'a>,
    explanation: &'a mut Explanation,
}

impl Grounds<'_> {
    /// Adds the grounds on which the criterion holds of the individual, or on which it fails if `holds` is unset.
    /// `shape` has the facts that the criterion reads.
    fn add(&mut self, criterion: &Criterion, holds: bool, individual: TermId, shape: &Shape) {
        let store = self.schema.store;
        let name = self.schema.prefixes.show_id(store, individual);
        match (criterion, holds) {
            (Criterion::Not(inner), _) => self.add(inner, !holds, individual, shape),
            (Criterion::All(inner), true) | (Criterion::Any(inner), false) => {
                inner.iter().for_each(|it| self.add(it, holds, individual, shape));
            }
            (Criterion::All(inner) | Criterion::Any(inner), _) => {
                let profile = Profile::read(store, individual, shape);
                if let Some(deciding) = inner.iter().find(|it| it.holds(&profile) == holds) {
                    self.add(deciding, holds, individual, shape);
                }
            }
            (Criterion::Class(class), true) => self.explanation.premises.push([individual, rdf::TYPE, *class]),
            (Criterion::Class(class), false) => {
                self.explanation.absences.push(format!("{name} a {}", self.show(*class)))
            }
            (Criterion::Value(test), true) => {
                let values = store.facts.matching([Some(individual), Some(test.comparison.property.id), None]);
                let mut passing = values
                    .filter(|fact| test.is_passed_by(&Scalar::read(store, fact[2], test.comparison.bound.reading())));
                self.explanation.premises.extend(passing.next());
                let of_model = model_facts(store, individual, test.comparison.property.id);
                self.explanation.premises.extend(of_model.first().map(|[model, ..]| [individual, rdf::TYPE, *model]));
                self.explanation.premises.extend(of_model.into_iter().take(MAX_PARTS));
            }
            (Criterion::Value(test), false) if test.comparison.property.id == gm::MAY_HAVE => {
                self.explanation.absences.push(format!("devices of {name} that could not be read"));
            }
            (Criterion::Value(test), false) => {
                let comparison = &test.comparison;
                let not = if test.is_met { "" } else { "not " };
                let property = self.show(comparison.property.id);
                self.explanation.absences.push(format!(
                    "{name} {property} {not}{} {}",
                    comparison.operator.symbol(),
                    comparison.bound
                ));
            }
            (Criterion::Measure(comparison, _), _) => {
                self.explanation.premises.extend(comparison.measure.facts(store, individual))
            }
            (Criterion::Linked(linked), true) => {
                let links = store
                    .parts(individual, linked.role)
                    .flat_map(|part| store.facts.matching([Some(part), Some(gm::LINKED_TO), None]));
                self.explanation.premises.extend(links.filter(|link| link[0] < link[2]).take(MAX_PARTS));
            }
            (Criterion::Linked(_), false) => self.explanation.absences.push(format!("enough linked devices of {name}")),
            (Criterion::AtLeast(count), _) => {
                let of_parts = shape.clone().with_parts(count.role).clone();
                let is_cited = |part: &TermId| count.each.holds(&Profile::read(store, *part, &of_parts)) == holds;
                let most = if holds { MAX_PARTS.min(count.count as usize) } else { MAX_PARTS };
                for part in store.parts(individual, count.role).filter(is_cited).take(most) {
                    self.explanation.premises.push([individual, count.role, part]);
                    self.add(&count.each, holds, part, &of_parts);
                }
                if !holds {
                    self.explanation.absences.push(format!(
                        "{name} {} {} or more that would count",
                        self.show(count.role),
                        count.count
                    ));
                }
            }
        }
    }

    fn show(&self, id: TermId) -> String {
        self.schema.prefixes.show_id(self.schema.store, id)
    }
}
