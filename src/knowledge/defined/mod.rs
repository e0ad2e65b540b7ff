//! Classes that are defined by a goal or by an OWL expression: their members, their place in the hierarchy, and the
//! values that classes give their members.
//!
//! Rules cannot say "four distinct cards" or "only", so definitions are judged here. The conclusions go into
//! `Sources::classified`, where the reasoner takes them as given, and the two take turns until nothing changes.

mod class_values;
mod counting;
mod criterion;
mod cycles;
mod explain;
mod findings;
mod hierarchy;
mod members;
mod satisfiable;
mod set;
mod values;

use std::sync::Arc;

pub use self::explain::{Explanation, statements_of_definition};
use serde::{Deserialize, Serialize};

use self::set::DefinitionSet;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{OWL, XSD, gm, owl, rdf, rdfs};
use crate::knowledge::catalog::is_about_models;
use crate::knowledge::reason::{Doubts, Program, maintain};
use crate::knowledge::store::{Index, Store, Triple};

/// The definitions that are in force in one snapshot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DefinedClasses(Arc<DefinitionSet>);

/// A change that the reasoner has just followed.
pub struct Change<'a> {
    pub earlier: &'a Store,
    pub doubted: Doubts,
    pub are_rules_new: bool,
}

impl DefinedClasses {
    /// Brings the conclusions from definitions, and all that follows from those, up to date after a change.
    pub fn follow(&mut self, change: Change<'_>, store: &mut Store, program: &mut Program) -> Result<()> {
        let Change { earlier, doubted, are_rules_new } = change;
        if !has_foundation(store) {
            return Ok(());
        }
        let has_doubled = store.facts.len() > 2 * earlier.facts.len();
        if doubted.is_everything || are_rules_new || has_doubled {
            return self.start_afresh(store, program);
        }
        let added = earlier.facts.diff(&store.facts).added;
        // A definition is read from statements, and one that was derived before may have been stated only now.
        let stated = earlier.sources.diff(&store.sources).added;
        let mut changed = added.iter().chain(&doubted.facts).chain(&stated);
        let mut last_subject = None;
        let is_about_terms = |fact: &Triple| {
            let is_new_subject = last_subject.replace(fact[0]) != Some(fact[0]);
            builds_schema(store, fact[1])
                || [earlier, &*store].iter().any(|it| is_about_models(it, *fact))
                || (is_new_subject && [earlier, &*store].iter().any(|it| is_term(it, fact[0])))
        };
        if changed.any(is_about_terms) {
            return self.start_afresh(store, program);
        }
        members::update(&self.0, store, program, added, doubted.facts)
    }

    /// Withdraws every conclusion, reads the definitions again, and draws the conclusions anew.
    fn start_afresh(&mut self, store: &mut Store, program: &mut Program) -> Result<()> {
        withdraw_all(store, program)?;
        let mut definitions = DefinitionSet::read(store);
        let mut hierarchy = hierarchy::classify(&mut definitions, store);
        conclude(store, program, |store, _| {
            store.sources.classified.insert(hierarchy.clone());
            Ok(())
        })?;
        if let Some(fault) =
            unless_cyclic(store, program, |store, program| conclude(store, program, class_values::update_rules))?
        {
            definitions.faults.insert("the values of classes".to_owned(), fault);
            conclude(store, program, class_values::remove_rules)?;
        }
        if cycles::take_out_unstratified(&mut definitions, store, program) {
            hierarchy.retain(|[class, ..]| definitions.get(*class).is_some());
            conclude(store, program, |store, _| {
                store.sources.classified = hierarchy.into();
                Ok(())
            })?;
        }
        if let Some(fault) =
            unless_cyclic(store, program, |store, program| members::find_all(&definitions, store, program))?
        {
            definitions.faults.insert("the members of classes".to_owned(), fault);
            definitions = DefinitionSet { faults: definitions.faults, ..DefinitionSet::default() };
            withdraw_all(store, program)?;
        }
        self.0 = Arc::new(definitions);
        Ok(())
    }

    /// Fails if a definition cannot be put in force, unless it was already so in `earlier`. Such a definition is refused
    /// only when it is made, so that a database which has one still opens.
    pub fn refuse_new_faults(&self, earlier: &Self) -> Result<()> {
        let new = self.0.faults.iter().find(|(class, _)| !earlier.0.faults.contains_key(*class));
        new.map_or(Ok(()), |(_, fault)| Err(fault.clone()))
    }

    /// Says what is stored but is not in force, and why.
    pub fn faults(&self) -> impl Iterator<Item = Error> {
        self.0.faults.values().map(|fault| fault.clone().about("not applied"))
    }

    /// Warns of the defined classes that have come to be equivalent or empty, or to have a member that is only stated.
    pub fn findings(&self, store: &Store, earlier: (&Self, &Store)) -> Vec<Error> {
        let known = findings::all(&earlier.0.0, earlier.1);
        findings::all(&self.0, store).into_iter().filter(|finding| !known.contains(finding)).collect()
    }

    /// Whether the class is defined so that nothing can be a member.
    pub fn is_empty_by_definition(&self, class: TermId) -> bool {
        self.0.get(class).is_some_and(|it| !it.is_satisfiable)
    }

    /// Says why a fact holds, if it is one that was concluded from definitions.
    pub fn explain(&self, store: &Store, fact: Triple) -> Option<Explanation> {
        store.sources.classified.contains(fact).then(|| explain::explain(&self.0, store, fact))?
    }

    /// The terms that the definitions name, which must stay in the dictionary.
    pub fn constants(&self) -> impl Iterator<Item = TermId> {
        self.0.constants.iter().copied()
    }
}

/// Without the foundation, reasoning is that of the standards alone.
fn has_foundation(store: &Store) -> bool {
    store.is_a(gm::DEFINITION, owl::ANNOTATION_PROPERTY)
}

/// Adds the rules for the values of classes to the program of a store that has their conclusions already.
pub fn restore_rules(store: &mut Store, program: &mut Program) -> Result<()> {
    if has_foundation(store) { class_values::update_rules(store, program) } else { Ok(()) }
}

fn withdraw_all(store: &mut Store, program: &mut Program) -> Result<()> {
    conclude(store, program, |store, _| {
        store.sources.classified = Index::default();
        Ok(())
    })
}

/// Does the work, unless it runs into a cycle through negation. Then nothing is changed, and that error is returned as a
/// fault, so that a database which has such a cycle still opens.
fn unless_cyclic(
    store: &mut Store,
    program: &mut Program,
    work: impl FnOnce(&mut Store, &mut Program) -> Result<()>,
) -> Result<Option<Error>> {
    let before = (store.clone(), program.clone());
    match work(store, program) {
        Err(error) if error.code() == Code::NegationCycle => {
            (*store, *program) = before;
            Ok(Some(error))
        }
        outcome => outcome.map(|()| None),
    }
}

/// Makes a change to the given facts or to the rules, and derives what follows.
fn conclude(
    store: &mut Store,
    program: &mut Program,
    change: impl FnOnce(&mut Store, &mut Program) -> Result<()>,
) -> Result<()> {
    let store_before = store.clone();
    let program_before = program.clone();
    change(store, program)?;
    let are_rules_the_same = std::ptr::eq(program_before.rules(), program.rules());
    if !are_rules_the_same || store_before.sources.classified.differs_from(&store.sources.classified) {
        maintain((&store_before, &program_before), store, program)?;
    }
    Ok(())
}

/// Whether facts with this predicate make up class expressions or hierarchies.
fn builds_schema(store: &Store, predicate: TermId) -> bool {
    let structural =
        [rdf::FIRST, rdf::REST, rdfs::SUB_CLASS_OF, rdfs::SUB_PROPERTY_OF, rdfs::RANGE, gm::DEFINITION, gm::DIMENSION];
    let iri = store.terms.text(predicate);
    structural.contains(&predicate) || (predicate != owl::SAME_AS && (iri.starts_with(OWL) || iri.starts_with(XSD)))
}

/// Whether the subject is a class or a property.
fn is_term(store: &Store, subject: TermId) -> bool {
    let kinds = [
        owl::CLASS,
        owl::OBJECT_PROPERTY,
        owl::DATATYPE_PROPERTY,
        owl::FUNCTIONAL_PROPERTY,
        gm::PART_PROPERTY,
        gm::DEVICE_PROPERTY,
        gm::LIVE_PROPERTY,
        gm::VERSION_PROPERTY,
        gm::EXCLUSIVE_TAXONOMY,
    ];
    store.facts.objects(subject, rdf::TYPE).any(|class| kinds.contains(&class))
}
