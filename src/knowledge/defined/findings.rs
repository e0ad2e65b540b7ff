//! Reports what an author would want to know of defined classes.

use super::set::DefinitionSet;
use crate::base::diagnostic::{Code, Error, counted};
use crate::base::vocab::rdf;
use crate::knowledge::catalog::{Language, Schema};
use crate::knowledge::store::Store;

/// Lists the classes that can have no members, that are equivalent, or that have members which do not meet their goals.
pub fn all(definitions: &DefinitionSet, store: &Store) -> Vec<Error> {
    let schema = Schema::of(store);
    let taxonomy = schema.taxonomy();
    let mut findings = Vec::new();
    for class in &definitions.classes {
        let term = &class.definition.class;
        if !class.is_satisfiable {
            let message = format!("`{term}` can have no members: nothing can meet `{}`", class.definition.condition);
            findings.push(Error::new(Code::Inconsistent, message));
        }
        let is_found_equivalent = |other: &_| {
            let is_found = |a, b| store.sources.classified.contains([a, crate::base::vocab::rdfs::SUB_CLASS_OF, b]);
            let is_declared = |a, b| store.sources.asserts([a, crate::base::vocab::owl::EQUIVALENT_CLASS, b]);
            is_found(term.id, *other)
                && is_found(*other, term.id)
                && !is_declared(term.id, *other)
                && !is_declared(*other, term.id)
        };
        for other in taxonomy.ancestors(term.id).filter(is_found_equivalent).map(|other| schema.term(other)) {
            if term.iri < other.iri {
                findings.push(Error::new(
                    Code::Equivalent,
                    format!("`{term}` and `{other}` are equivalent: they always have the same members"),
                ));
            }
        }
        let members = store.facts.subjects(rdf::TYPE, term.id);
        let unfounded = members.len() - store.sources.classified.subjects(rdf::TYPE, term.id).len();
        if class.definition.language == Language::Goal && unfounded > 0 {
            let examples = members.filter(|id| !store.sources.classified.contains([*id, rdf::TYPE, term.id])).take(5);
            let names: Vec<_> = examples.map(|id| schema.prefixes.show_id(store, id)).collect();
            let message = format!(
                "`{term}` is said to have {} that its goal does not match: {}",
                counted(unfounded, "member"),
                names.join(", ")
            );
            findings.push(
                Error::new(Code::Inconsistent, message)
                    .with_help("a goal that names the class matches only what meets its definition"),
            );
        }
    }
    findings
}
