//! Reports what an author would want to know of defined classes.

use super::set::{DefinedClass, DefinitionSet};
use crate::base::diagnostic::{Code, Error, counted};
use crate::base::values::TermId;
use crate::base::vocab::{owl, rdf, rdfs};
use crate::knowledge::catalog::{Condition, Language, Schema};
use crate::knowledge::store::Store;

/// Lists the classes that can have no members, that are equivalent, that name an unknown term, or that have members
/// which do not meet their goals.
pub fn all(definitions: &DefinitionSet, store: &Store) -> Vec<Error> {
    let schema = Schema::of(store);
    let mut findings = Vec::new();
    for class in &definitions.classes {
        findings.extend(emptiness(&schema, class));
        findings.extend(equivalences(&schema, class));
        if class.definition.language == Language::Goal {
            findings.extend(unknown_terms(&schema, class));
            findings.extend(unfounded_members(&schema, class));
        }
    }
    findings
}

fn emptiness(schema: &Schema<'_>, class: &DefinedClass) -> Option<Error> {
    if class.is_satisfiable {
        return None;
    }
    let clauses: Vec<_> = class.definition.condition.clone().into_clauses().iter().map(Condition::to_string).collect();
    let message =
        format!("`{}` can have no members: nothing can meet `{}`", class.definition.class, clauses.join(", "));
    let negated =
        class.written_out.walk().into_iter().filter(|it| matches!(it, Condition::Not(_))).flat_map(Condition::inner);
    let mut named = negated.filter_map(|it| if let Condition::Is(class, _) = it { Some(class) } else { None });
    let error = Error::new(Code::Inconsistent, message);
    Some(match named.find(|open| schema.taxonomy().excluded_by(open.id).is_empty()) {
        Some(open) => error.with_help(format!(
            "`not {open}` is met only by what is known not to be one: declare `owl:disjointWith` between `{open}` and other classes, or define it by a goal"
        )),
        None => error,
    })
}

/// Reports each pair only for the class whose IRI comes first, and not if it was declared.
fn equivalences(schema: &Schema<'_>, class: &DefinedClass) -> Vec<Error> {
    let sources = &schema.store.sources;
    let own = &class.definition.class;
    let is_found = |a, b| {
        sources.classified.contains([a, rdfs::SUB_CLASS_OF, b]) && !sources.asserts([a, owl::EQUIVALENT_CLASS, b])
    };
    let equivalents =
        schema.taxonomy().ancestors(own.id).filter(|other| is_found(own.id, *other) && is_found(*other, own.id));
    let later = equivalents.map(|other| schema.term(other)).filter(|other| own.iri < other.iri);
    later
        .map(|other| {
            Error::new(
                Code::Equivalent,
                format!("`{own}` and `{other}` are equivalent: they always have the same members"),
            )
        })
        .collect()
}

/// Reports the terms of a definition that no source declares or uses, as after the one that did was unloaded.
fn unknown_terms(schema: &Schema<'_>, class: &DefinedClass) -> Vec<Error> {
    let store = schema.store;
    let is_unknown = |id: &TermId| {
        store.sources.about(*id).next().is_none()
            && !store.facts.any([None, Some(*id), None])
            && !store.facts.any([None, Some(rdf::TYPE), Some(*id)])
            && *id != owl::THING
    };
    let terms = class.definition.condition.walk().into_iter().flat_map(|clause| match clause {
        Condition::Is(class, _) => vec![class.id],
        Condition::Has(part) => vec![part.role.term.id],
        _ => clause.compared(),
    });
    let finding = |id| {
        let message = format!(
            "`{}` is defined with {}, which nothing declares or uses",
            class.definition.class,
            schema.prefixes.show_id(store, id)
        );
        Error::new(Code::UnknownName, message)
    };
    terms.filter(is_unknown).map(finding).collect()
}

fn unfounded_members(schema: &Schema<'_>, class: &DefinedClass) -> Option<Error> {
    let store = schema.store;
    let classified = &store.sources.classified;
    let members = store.facts.subjects(rdf::TYPE, class.id());
    let unfounded = members.len() - classified.subjects(rdf::TYPE, class.id()).len();
    if unfounded == 0 {
        return None;
    }
    let examples = members.filter(|id| !classified.contains([*id, rdf::TYPE, class.id()])).take(5);
    let names: Vec<_> = examples.map(|id| schema.prefixes.show_id(store, id)).collect();
    let message = format!(
        "`{}` is said to have {} that its goal does not match: {}",
        class.definition.class,
        counted(unfounded, "member"),
        names.join(", ")
    );
    Some(
        Error::new(Code::Inconsistent, message)
            .with_help("a goal that names the class matches only what meets its definition"),
    )
}
