//! Lists the classes and properties that a goal can use.

use crate::api::{ClassEntry, PropertyEntry, Vocabulary};
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::{RDFS, SKOS, rdf, rdfs};
use crate::knowledge::catalog::{Schema, Term, ValueKind};
use crate::knowledge::store::Store;
use crate::snapshot::Snapshot;

/// The classes and properties that are known, apart from those of RDF and OWL themselves.
pub fn vocabulary(snapshot: &Snapshot) -> Result<Vocabulary> {
    let store = &snapshot.store;
    let schema = Schema::of(store);
    let is_own = |term: &Term| !term.iri.starts_with("http://www.w3.org/");
    let names =
        |ids: Vec<TermId>| ids.into_iter().map(|id| schema.term(id)).filter(is_own).map(|term| term.name).collect();
    let label = |term: &Term| annotation(store, term.id, [(RDFS, "label"), (SKOS, "prefLabel")]);
    let comment = |term: &Term| annotation(store, term.id, [(RDFS, "comment"), (SKOS, "definition")]);
    let about = |term: &Term| comment(term).or(label(term).filter(|label| !label.eq_ignore_ascii_case(&term.name)));
    let classes = schema.classes().filter(is_own).map(|term| ClassEntry {
        about: about(&term),
        label: label(&term),
        comment: comment(&term),
        parents: names(schema.taxonomy().parents(term.id)),
        inferred_parents: names(inferred_parents(&schema, term.id)),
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
        label: label(&term),
        comment: comment(&term),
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

/// The direct superclasses that no source states as such.
fn inferred_parents(schema: &Schema<'_>, class: TermId) -> Vec<TermId> {
    let mut parents = schema.taxonomy().parents(class);
    parents.retain(|parent| !schema.store.sources.asserts([class, rdfs::SUB_CLASS_OF, *parent]));
    parents
}

/// The term's text for the first of `properties` that it has. A text in English, or in no language, wins over others.
fn annotation(store: &Store, term: TermId, properties: [(&str, &str); 2]) -> Option<String> {
    properties.into_iter().find_map(|(namespace, local)| {
        let property = store.terms.find_iri(&format!("{namespace}{local}"))?;
        let texts = store.facts.objects(term, property).filter_map(|text| store.terms.literal(text));
        let best = texts.min_by_key(|text| (text.language().is_some_and(|tag| !tag.starts_with("en")), text.value()));
        best.map(|text| text.value().to_owned())
    })
}
