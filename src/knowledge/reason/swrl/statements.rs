//! Looks up the statements of one source. A rule is read from its own source alone, so it changes only when that does.

use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{OWL, rdf};
use crate::knowledge::store::{Index, Prefixes, Store};

pub const SWRL: &str = "http://www.w3.org/2003/11/swrl#";

/// The most members of a list in a rule. It also ends a list that runs in a circle.
const MAX_LIST: usize = 1_000;

pub struct Statements<'a> {
    pub store: &'a Store,
    graphs: Vec<&'a Index>,
}

impl<'a> Statements<'a> {
    pub fn of(store: &'a Store, source: &str) -> Self {
        Self { store, graphs: store.sources.graphs_of(source).map(|graph| &graph.triples).collect() }
    }

    /// The members of the class `swrl:Imp`, which are the rules.
    pub fn rules(&self) -> Vec<TermId> {
        self.term(SWRL, "Imp").map_or_else(Vec::new, |class| self.subjects(rdf::TYPE, class))
    }

    pub fn text(&self, id: TermId) -> &'a str {
        self.store.terms.text(id)
    }

    /// Writes a term for a message.
    pub fn show(&self, id: TermId) -> String {
        Prefixes::of(self.store).show_id(self.store, id)
    }

    pub fn is_variable(&self, id: TermId) -> bool {
        self.term(SWRL, "Variable").is_some_and(|class| self.objects(id, rdf::TYPE).any(|it| it == class))
    }

    /// The local names of the subject's classes in SWRL's namespace.
    pub fn swrl_classes(&self, subject: TermId) -> impl Iterator<Item = &'a str> {
        self.objects(subject, rdf::TYPE).filter_map(|class| self.text(class).strip_prefix(SWRL))
    }

    /// The properties of the subject, each with its value.
    pub fn about(&self, subject: TermId) -> impl Iterator<Item = (TermId, TermId)> {
        let triples = self.graphs.iter().flat_map(move |graph| graph.matching([Some(subject), None, None]));
        triples.map(|[_, property, value]| (property, value))
    }

    /// The subject's value for the property `local` of `namespace`.
    pub fn value(&self, subject: TermId, namespace: &str, local: &str) -> Option<TermId> {
        self.objects(subject, self.term(namespace, local)?).next()
    }

    /// The subject's value for a property of SWRL that it must have.
    pub fn required(&self, subject: TermId, local: &str) -> Result<TermId> {
        self.value(subject, SWRL, local).ok_or_else(|| Error::new(Code::BadValue, format!("swrl:{local} is missing")))
    }

    /// The text of an annotation, which is on the rule itself or on an `owl:Axiom` that stands for the rule.
    pub fn annotation(&self, rule: TermId, namespace: &str, local: &str) -> Option<&'a str> {
        let axioms = self.term(OWL, "annotatedSource").map_or_else(Vec::new, |source| self.subjects(source, rule));
        let value = [rule].into_iter().chain(axioms).find_map(|holder| self.value(holder, namespace, local));
        value.map(|value| self.text(value))
    }

    /// The members of the list that starts at `cell`.
    pub fn list(&self, mut cell: TermId) -> Result<Vec<TermId>> {
        let malformed = || Error::new(Code::BadValue, format!("a list is broken, or has over {MAX_LIST} members"));
        let mut members = Vec::new();
        while cell != rdf::NIL {
            let member = self.objects(cell, rdf::FIRST).next().filter(|_| members.len() < MAX_LIST);
            members.push(member.ok_or_else(malformed)?);
            cell = self.objects(cell, rdf::REST).next().ok_or_else(malformed)?;
        }
        Ok(members)
    }

    fn term(&self, namespace: &str, local: &str) -> Option<TermId> {
        self.store.terms.find_iri(&format!("{namespace}{local}"))
    }

    fn objects(&self, subject: TermId, property: TermId) -> impl Iterator<Item = TermId> {
        self.graphs.iter().flat_map(move |graph| graph.objects(subject, property))
    }

    fn subjects(&self, property: TermId, value: TermId) -> Vec<TermId> {
        self.graphs.iter().flat_map(|graph| graph.subjects(property, value)).collect()
    }
}
