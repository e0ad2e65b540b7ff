//! Places defined classes in the class hierarchy. One class is under another if no individual could meet the first
//! definition without meeting the second.

use oxigraph::model::Literal;

use super::criterion::Criterion;
use super::satisfiable::Solver;
use super::set::{DefinedClass, DefinitionSet};
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf, rdfs};
use crate::knowledge::catalog::{Condition, Language, Schema, Taxonomy};
use crate::knowledge::store::{Store, Triple};

/// Marks the classes that can have no members, and returns what the definitions say of the classes themselves.
pub fn classify(definitions: &mut DefinitionSet, store: &mut Store) -> Vec<Triple> {
    let mut facts = Vec::new();
    for class in &definitions.classes {
        let clauses = class.definition.condition.clone().into_clauses();
        let text = clauses.iter().map(Condition::to_string).collect::<Vec<_>>().join(", ");
        facts.push([class.id(), gm::DEFINED_AS, store.terms.intern(&Literal::from(text))]);
        facts.push([class.id(), rdf::TYPE, owl::CLASS]);
    }
    let schema = Schema::of(store);
    let mut solver = Solver::new(&schema);
    let mut empty = Vec::new();
    // A class with only a way into it may have any other members, so nothing is known of them all.
    for class in definitions.classes.iter().filter(|class| class.definition.language != Language::OwlSubclass) {
        let given = known_of_members(class, definitions, schema.taxonomy());
        let is_satisfiable = solver.is_satisfiable(&given);
        // An empty class is under every class, which would only clutter the hierarchy.
        let above = if is_satisfiable {
            superclasses(class, &given, definitions, &mut solver, schema.taxonomy())
        } else {
            empty.push(class.id());
            class.meaning.required_classes()
        };
        // A class whose source has been unloaded must not stay known through this fact alone.
        let known = above.into_iter().filter(|above| schema.is_known_class(*above));
        facts.extend(known.map(|above| [class.id(), rdfs::SUB_CLASS_OF, above]));
    }
    definitions.classes.iter_mut().for_each(|class| class.is_satisfiable = !empty.contains(&class.id()));
    facts
}

/// What holds of every member: the definition, and the classes that the class is declared to be under.
fn known_of_members(class: &DefinedClass, definitions: &DefinitionSet, taxonomy: Taxonomy<'_>) -> Criterion {
    let is_declared =
        |above: &TermId| definitions.get(*above).is_none_or(|it| it.definition.language == Language::OwlSubclass);
    let declared = taxonomy.ancestors(class.id()).filter(is_declared).map(Criterion::Class);
    Criterion::All(declared.chain([class.meaning.clone()]).collect())
}

fn superclasses(
    class: &DefinedClass,
    given: &Criterion,
    definitions: &DefinitionSet,
    solver: &mut Solver<'_, '_>,
    taxonomy: Taxonomy<'_>,
) -> Vec<TermId> {
    let named = class.meaning.atoms().into_iter().filter_map(|atom| match atom {
        (Criterion::Class(named), true) => Some(*named),
        _ => None,
    });
    let mut above: Vec<_> = named.flat_map(|named| taxonomy.ancestors(named)).collect();
    above.sort_unstable();
    above.dedup();
    above.retain(|primitive| solver.implies(given, &Criterion::Class(*primitive)));
    let others = definitions.classes.iter().filter(|other| other.id() != class.id());
    above.extend(others.filter(|other| solver.implies(given, &other.meaning)).map(DefinedClass::id));
    above
}
