//! Reads all the definitions of a store, and prepares them for judging.

use std::collections::{BTreeMap, BTreeSet};

use oxigraph::model::NamedNode;
use serde::{Deserialize, Serialize};

use super::criterion::{Compiler, Criterion};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::model_property;
use crate::knowledge::catalog::{
    Bound, Condition, Definition, Language, Schema, Shape, StatedMembers, candidates_for_definition, write_out,
};
use crate::knowledge::store::Store;

/// The most defined classes. Classifying them compares every pair.
const MAX_DEFINITIONS: usize = 2_000;

/// The definitions in force.
#[derive(Default, Serialize, Deserialize)]
pub struct DefinitionSet {
    /// The classes, sorted by id.
    pub classes: Vec<DefinedClass>,
    /// All the facts that the definitions read.
    pub shape: Shape,
    /// Every member of a defined class has one of these.
    pub marks: BTreeSet<Mark>,
    /// The classes that the definitions test the individual itself for.
    pub tested_classes: BTreeSet<TermId>,
    /// The classes that the definitions test the individual or any of its parts for.
    pub classes_read: BTreeSet<TermId>,
    /// Why each definition that is not in force cannot be, by the IRI of its class or by what else is left out.
    /// A snapshot that has any is never saved as an image.
    #[serde(skip)]
    pub faults: BTreeMap<String, Error>,
    pub constants: Vec<TermId>,
}

#[derive(Serialize, Deserialize)]
pub struct DefinedClass {
    pub definition: Definition,
    /// The definition with the other defined classes in it written out.
    pub written_out: Condition,
    /// What makes an individual a member.
    pub criterion: Criterion,
    /// The same, but taking it that the stated members of equivalent classes meet their definitions too.
    pub meaning: Criterion,
    pub is_satisfiable: bool,
    /// Whether a member may come to meet the definition through what follows from its being a member.
    pub is_recursive: bool,
}

/// A kind of fact by which the candidates for a class can be listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mark {
    Class(TermId),
    Property(TermId),
}

impl DefinedClass {
    pub fn id(&self) -> TermId {
        self.definition.class.id
    }
}

impl DefinitionSet {
    pub fn get(&self, class: TermId) -> Option<&DefinedClass> {
        self.classes.binary_search_by_key(&class, DefinedClass::id).ok().map(|at| &self.classes[at])
    }

    pub fn read(store: &mut Store) -> Self {
        let mut set = Self { constants: intern_named_terms(store), ..Self::default() };
        let schema = Schema::trusting(store);
        let mut definitions = BTreeMap::new();
        for class in candidates_for_definition(store) {
            match Definition::read(&schema, class) {
                Ok(definition) => definitions.extend(definition.map(|it| (class, it))),
                Err(fault) => set.note_fault(&schema, class, fault),
            }
        }
        if definitions.len() > MAX_DEFINITIONS
            && let Some(last) = definitions.values().map(|it| &it.class).max_by_key(|class| &class.iri)
        {
            let fault = Error::new(Code::TooLarge, format!("at most {MAX_DEFINITIONS} classes can be defined"));
            set.note_fault(&schema, last.id, fault);
            return set;
        }
        let mut compiler = Compiler::new(&schema);
        for (class, definition) in &definitions {
            match prepare(&schema, &mut compiler, definition, &definitions) {
                Ok(prepared) => set.classes.push(prepared),
                Err(fault) => set.note_fault(&schema, *class, fault),
            }
        }
        set.shape = Shape::for_conditions(set.classes.iter().map(|class| &class.written_out));
        for class in &set.classes {
            set.marks.extend(marks(&class.criterion).into_iter().flatten());
            let atoms = class.criterion.atoms().into_iter();
            set.tested_classes
                .extend(atoms.filter_map(|(atom, _)| if let Criterion::Class(id) = atom { Some(*id) } else { None }));
            set.classes_read.extend(class.criterion.classes_read());
            set.constants.extend(class.written_out.walk().into_iter().flat_map(terms_of));
        }
        set
    }

    pub fn note_fault(&mut self, schema: &Schema<'_>, class: TermId, fault: Error) {
        let class = schema.term(class);
        self.faults.insert(class.iri, fault.about(format!("the class `{}`", class.name)));
    }
}

fn prepare(
    schema: &Schema<'_>,
    compiler: &mut Compiler<'_, '_>,
    definition: &Definition,
    all: &BTreeMap<TermId, Definition>,
) -> Result<DefinedClass> {
    let written = |stated| write_out(schema.store, definition, &|class| all.get(&class).cloned(), stated);
    let mut written_out = written(StatedMembers::Always)?;
    let mut criterion = compiler.compile(&written_out)?;
    let mut meaning = compiler.compile(&written(StatedMembers::UnlessEquivalent)?)?;
    // An expression such as `not GpuNode` holds of anything at all, so it is taken to be about nodes.
    if marks(&criterion).is_none() {
        written_out = Condition::All(vec![Condition::Is(schema.term(gm::NODE), None), written_out]);
        criterion = Criterion::All(vec![Criterion::Class(gm::NODE), criterion]);
        meaning = Criterion::All(vec![Criterion::Class(gm::NODE), meaning]);
    }
    // OWL's rules draw conclusions from `only`, `max`, `not` and `value`, and those conclusions meet the restriction.
    let is_enforced = |it: &&Condition| matches!(it, Condition::Not(_) | Condition::Compare(_));
    let is_recursive =
        definition.language == Language::OwlEquivalent && definition.condition.walk().iter().any(is_enforced);
    Ok(DefinedClass {
        definition: definition.clone(),
        written_out,
        criterion,
        meaning,
        is_satisfiable: true,
        is_recursive,
    })
}

/// Returns marks of which every individual that meets the criterion has one, or `None` if it could have none.
fn marks(criterion: &Criterion) -> Option<Vec<Mark>> {
    match criterion {
        Criterion::Class(class) => Some(vec![Mark::Class(*class)]),
        // A card may have the value from its model, and not state it.
        Criterion::Value(test) if model_property(test.comparison.property.id).is_some() => {
            Some(vec![Mark::Property(test.comparison.property.id), Mark::Class(gm::GPU)])
        }
        Criterion::Value(test) => Some(vec![Mark::Property(test.comparison.property.id)]),
        Criterion::Linked(linked) => Some(vec![Mark::Property(linked.role)]),
        Criterion::AtLeast(count) => Some(vec![Mark::Property(count.role)]),
        Criterion::All(inner) => inner.iter().filter_map(marks).min(),
        Criterion::Any(inner) => Some(inner.iter().map(marks).collect::<Option<Vec<_>>>()?.concat()),
        Criterion::Not(_) | Criterion::Measure(..) => None,
    }
}

fn terms_of(condition: &Condition) -> Vec<TermId> {
    match condition {
        Condition::Is(class, _) | Condition::Member(class) => vec![class.id],
        Condition::Has(part) => vec![part.role.term.id],
        Condition::Compare(it) if let Bound::Resource(value) = &it.bound => vec![it.property.id, value.id],
        Condition::Compare(it) if let Bound::Among(values) = &it.bound => [&[it.property.id], &values[..]].concat(),
        Condition::Compatible(it) => vec![it.property.id, it.value.id],
        _ => condition.compared(),
    }
}

/// Puts the IRIs in the texts of definitions into the dictionary, where they would be missing if no fact had them.
fn intern_named_terms(store: &mut Store) -> Vec<TermId> {
    let texts = store.facts.values_of(gm::DEFINITION).map(|text| store.terms.text(text));
    let bracketed = texts.flat_map(|text| text.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0)));
    let iris: Vec<_> = bracketed.filter_map(|iri| NamedNode::new(iri).ok()).collect();
    iris.iter().map(|iri| store.terms.intern(iri)).collect()
}
