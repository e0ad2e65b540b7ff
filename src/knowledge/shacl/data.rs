//! The reasoned facts, as shapes see them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::base::values::TermId;
use crate::base::vocab::{SH, owl, rdf, rdfs};
use crate::knowledge::reason::builtins::read_list;
use crate::knowledge::store::Store;

/// A set of terms, in which individuals that are `owl:sameAs` each other appear once.
pub type Nodes = BTreeSet<TermId>;

pub struct Data<'a> {
    pub store: &'a Store,
    /// Whether any individual is `owl:sameAs` another. If none is, each stands for itself without a look-up.
    has_aliases: bool,
    /// The subclasses of each class that has been asked about.
    subclasses: RefCell<FxHashMap<TermId, Rc<Nodes>>>,
}

impl<'a> Data<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store, has_aliases: store.facts.any([None, Some(owl::SAME_AS), None]), subclasses: RefCell::default() }
    }

    /// Returns the id of a term in the SHACL namespace, if the store has it.
    pub fn sh(&self, local: &str) -> Option<TermId> {
        self.store.terms.find_iri(&format!("{SH}{local}"))
    }

    /// Returns the local name of a term in the SHACL namespace.
    pub fn sh_name(&self, term: TermId) -> Option<&'a str> {
        self.store.terms.text(term).strip_prefix(SH).filter(|_| term.is_iri())
    }

    /// Returns the individual that stands for all that are the same as `node`.
    pub fn canonical(&self, node: TermId) -> TermId {
        if !self.has_aliases {
            return node;
        }
        let representative = self.store.representative(node);
        // With OWL switched off, `owl:sameAs` runs one way only, and the two individuals do not share their facts.
        if self.store.facts.contains([representative, owl::SAME_AS, node]) { representative } else { node }
    }

    pub fn objects(&self, subject: TermId, predicate: TermId) -> Nodes {
        self.store.facts.objects(subject, predicate).map(|node| self.canonical(node)).collect()
    }

    pub fn subjects(&self, predicate: TermId, object: TermId) -> Nodes {
        self.store.facts.subjects(predicate, object).map(|node| self.canonical(node)).collect()
    }

    /// Returns a node's values for the SHACL property with this local name.
    pub fn parameter(&self, node: TermId, local: &str) -> Nodes {
        self.sh(local).map(|predicate| self.objects(node, predicate)).unwrap_or_default()
    }

    /// Returns the members of a list, or `None` if `head` starts no well-formed list.
    pub fn list(&self, head: TermId) -> Option<Vec<TermId>> {
        let cells = read_list(&self.store.sources, head)?;
        Some(cells.into_iter().map(|(_, member)| self.canonical(member)).collect())
    }

    pub fn is_instance(&self, node: TermId, class: TermId) -> bool {
        if self.store.is_a(node, class) {
            return true;
        }
        let classes = self.subclasses(class);
        self.store.facts.objects(node, rdf::TYPE).any(|own| classes.contains(&own))
    }

    pub fn instances(&self, class: TermId) -> Nodes {
        self.subclasses(class).iter().flat_map(|class| self.subjects(rdf::TYPE, *class)).collect()
    }

    /// Returns a class and all under it. SHACL follows `rdfs:subClassOf` even when the reasoner is switched off.
    fn subclasses(&self, class: TermId) -> Rc<Nodes> {
        let find = || {
            let mut found = Nodes::from([class]);
            let mut pending = vec![class];
            while let Some(above) = pending.pop() {
                let below = self.store.facts.subjects(rdfs::SUB_CLASS_OF, above);
                pending.extend(below.filter(|class| *class != owl::NOTHING && found.insert(*class)));
            }
            Rc::new(found)
        };
        self.subclasses.borrow_mut().entry(class).or_insert_with(find).clone()
    }
}
