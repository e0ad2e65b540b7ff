//! Lists the classes and properties that a goal can use.

use crate::api::{ClassEntry, PropertyEntry, Vocabulary};
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::{rdf, rdfs};
use crate::knowledge::catalog::{Schema, Term, ValueKind};
use crate::snapshot::Snapshot;

/// The classes and properties that are known, apart from those of RDF and OWL themselves.
pub fn vocabulary(snapshot: &Snapshot) -> Result<Vocabulary> {
    let store = &snapshot.store;
    let schema = Schema::of(store);
    let is_own = |term: &Term| !term.iri.starts_with("http://www.w3.org/");
    let names =
        |ids: Vec<TermId>| ids.into_iter().map(|id| schema.term(id)).filter(is_own).map(|term| term.name).collect();
    let comment = store.terms.find_iri("http://www.w3.org/2000/01/rdf-schema#comment");
    let about = |term: &Term| {
        let label = store.text_of(term.id, rdfs::LABEL).filter(|label| !label.eq_ignore_ascii_case(&term.name));
        comment.and_then(|comment| store.text_of(term.id, comment)).or(label).map(str::to_owned)
    };
    let classes = schema.classes().filter(is_own).map(|term| ClassEntry {
        about: about(&term),
        parents: names(schema.taxonomy().parents(term.id)),
        members: store.facts.subjects(rdf::TYPE, term.id).filter(|it| store.representative(*it) == *it).count(),
        definition: store.text_of(term.id, crate::base::vocab::gm::DEFINED_AS).map(str::to_owned),
        equivalents: names(
            schema
                .taxonomy()
                .ancestors(term.id)
                .skip(1)
                .filter(|it| schema.taxonomy().is_under(*it, term.id))
                .collect(),
        ),
        unsatisfiable: snapshot.defined.is_empty_by_definition(term.id),
        name: term.name,
        iri: term.iri,
    });
    let properties = schema.properties().filter(is_own).map(|term| PropertyEntry {
        about: about(&term),
        part: schema.value_kind(term.id) == ValueKind::Part,
        ranges: names(schema.ranges(term.id)),
        name: term.name,
        iri: term.iri,
    });
    let mut all = Vocabulary { classes: classes.collect(), properties: properties.collect() };
    all.classes.sort_by_cached_key(|class| class.name.to_lowercase());
    all.properties.sort_by_cached_key(|property| property.name.to_lowercase());
    Ok(all)
}
