//! Collects changes to the source of identities, and makes an edit of them.

use std::collections::BTreeMap;

use oxigraph::model::{NamedNode, Term, TermRef};

use crate::base::values::{NodeKey, TermId};
use crate::knowledge::catalog::iri_of_key;
use crate::knowledge::store::{Action, DocumentBuilder, Edit, IDENTITIES_SOURCE, SourceInfo, SourceKind, Store};

/// The values that some properties of some subjects are to have in the source of identities.
pub struct Notes<'a> {
    store: &'a Store,
    /// Each subject with its values, by the subject's text and the property.
    wanted: BTreeMap<(String, TermId), (Term, Vec<Term>)>,
}

impl<'a> Notes<'a> {
    pub fn on(store: &'a Store) -> Self {
        Self { store, wanted: BTreeMap::new() }
    }

    pub fn term(&self, id: TermId) -> Term {
        self.store.terms.term(id).into_owned()
    }

    /// Removes the subject's values of a property, apart from those that are added to these notes.
    pub fn clear(&mut self, subject: Term, property: TermId) -> &mut Vec<Term> {
        &mut self.wanted.entry((subject.to_string(), property)).or_insert((subject, Vec::new())).1
    }

    pub fn add(&mut self, subject: Term, property: TermId, value: impl Into<Term>) {
        self.clear(subject, property).push(value.into());
    }

    /// Returns the edit that makes the source say what these notes do, or `None` if it does so already.
    pub fn into_edit(self) -> Option<Edit> {
        let terms = &self.store.terms;
        let graph = self.store.sources.graphs_of(IDENTITIES_SOURCE).next();
        let mut removed = DocumentBuilder::default();
        let mut added = DocumentBuilder::default();
        for ((_, property), (subject, values)) in &self.wanted {
            let stated =
                graph.zip(terms.find(subject)).into_iter().flat_map(|(it, id)| it.triples.objects(id, *property));
            let stated: Vec<TermRef<'_>> = stated.map(|value| terms.term(value)).collect();
            let wanted: Vec<_> = values.iter().map(Term::as_ref).collect();
            for (document, these, those) in [(&mut removed, &stated, &wanted), (&mut added, &wanted, &stated)] {
                for value in these.iter().filter(|value| !those.contains(value)) {
                    document.add(subject, terms.term(*property), *value);
                }
            }
        }
        let action = match graph {
            _ if removed.statements() + added.statements() == 0 => return None,
            Some(_) => Action::Patch { removed: removed.finish(), added: added.finish() },
            None => Action::Replace(SourceInfo::of_kind(SourceKind::Identities), added.finish()),
        };
        Some(Edit { source: IDENTITIES_SOURCE.to_owned(), action })
    }
}

/// The IRI under which a key is noted.
pub fn term_of_key(key: &NodeKey) -> Term {
    NamedNode::new_unchecked(iri_of_key(key)).into()
}
