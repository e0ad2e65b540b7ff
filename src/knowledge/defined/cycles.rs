//! Finds the definitions that depend on themselves. One that does so through a negation or a count has no meaning.

use std::collections::BTreeSet;

use super::criterion::Criterion;
use super::set::{DefinedClass, DefinitionSet};
use crate::base::diagnostic::{Code, Error};
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdfs};
use crate::knowledge::catalog::{Condition, Schema, Taxonomy};
use crate::knowledge::reason::{Dependency, Program, Relation, Rule};
use crate::knowledge::store::Store;

/// The rule that makes the members of a class members of its superclasses.
const SUBCLASS_RULE: &str = "cax-sco";

/// The rules that give the members of a restriction its value, or give their parts its class.
const RESTRICTION_RULES: [&str; 2] = ["cls-hv1", "cls-avf"];

/// Marks the recursive classes, and turns those that depend on their own negation or count into faults. Returns whether
/// there were any of the latter.
pub fn take_out_unstratified(definitions: &mut DefinitionSet, store: &Store, program: &Program) -> bool {
    if definitions.classes.is_empty() {
        return false;
    }
    // The built-in rules that read a class hold for every class, so following them would make nearly everything depend
    // on everything. A real cycle through one shows when the members never settle.
    let is_followed = |rule: &Rule, is_built_in: bool, read: Relation| match read {
        Relation::Class(class) if &*rule.name == SUBCLASS_RULE => class.is_iri() && definitions.get(class).is_none(),
        Relation::Class(_) => !is_built_in || RESTRICTION_RULES.contains(&&*rule.name),
        _ => true,
    };
    let mut dependencies = program.dependencies(store, is_followed);
    for class in &definitions.classes {
        let name = class.definition.class.name.as_str();
        let edge = |is_negative| Dependency { name: name.into(), rule: None, is_negative };
        for (read, is_negative) in dependencies_of(class, definitions) {
            dependencies.add(read, Relation::Class(class.id()), edge(is_negative));
        }
        for above in further_superclasses(store, class) {
            dependencies.add(Relation::Class(class.id()), Relation::Class(above), edge(false));
        }
    }
    let strata = dependencies.strata();
    let stratum_of = |class: &DefinedClass| strata.get(&Relation::Class(class.id()));
    let schema = Schema::of(store);
    let mut faults = Vec::new();
    for (negated, cycle) in dependencies.negative_cycles(&strata) {
        let mut names: Vec<_> = cycle.iter().map(|edge| format!("`{}`", edge.name)).collect();
        names.dedup();
        let about = match negated {
            Relation::Class(id) => format!("`{}`", schema.term(id)),
            Relation::Property(id) | Relation::Reflexive(id) => format!("`{}`", schema.property_term(id)),
            Relation::Every { .. } => "any property".to_owned(),
        };
        let message = format!(
            "it depends on its own negation or count: {about} is negated or counted, and follows from that through {}",
            names.join(", ")
        );
        let caught = definitions.classes.iter().filter(|class| stratum_of(class) == strata.get(&negated));
        faults.extend(caught.map(|class| (class.id(), Error::new(Code::NegationCycle, message.clone()))));
    }
    let is_recursive = |class: &DefinedClass| {
        dependencies_of(class, definitions).iter().any(|(read, _)| strata.get(read) == stratum_of(class))
    };
    let recursive: Vec<_> = definitions.classes.iter().map(is_recursive).collect();
    definitions.classes.iter_mut().zip(recursive).for_each(|(class, is_recursive)| class.is_recursive |= is_recursive);
    definitions.classes.retain(|class| faults.iter().all(|(faulty, _)| *faulty != class.id()));
    let has_faults = !faults.is_empty();
    faults.into_iter().rev().for_each(|(class, fault)| definitions.note_fault(&schema, class, fault));
    has_faults
}

/// Lists what the class depends on, each with whether it is negated or counted. Other defined classes are taken as they
/// were named, since writing them out could make two negations cancel.
fn dependencies_of(class: &DefinedClass, definitions: &DefinitionSet) -> Vec<(Relation, bool)> {
    let is_defined = |relation: &Relation| matches!(relation, Relation::Class(id) if definitions.get(*id).is_some());
    let named = classes_named(&class.definition.condition, false).into_iter().filter(|(it, _)| is_defined(it));
    relations_read(&class.criterion, false).into_iter().filter(|(it, _)| !is_defined(it)).chain(named).collect()
}

/// Lists the classes in the condition, each with whether it stands under a `not` or a count.
fn classes_named(condition: &Condition, is_negative: bool) -> Vec<(Relation, bool)> {
    let is_negative = match condition {
        Condition::Is(class, _) => return vec![(Relation::Class(class.id), is_negative)],
        Condition::Not(_) => true,
        Condition::Has(part) => is_negative || part.count > 1,
        _ => is_negative,
    };
    condition.inner().iter().flat_map(|inner| classes_named(inner, is_negative)).collect()
}

/// Lists what the criterion reads, each with whether it is negated or counted. `is_counted` says that the criterion
/// itself is.
fn relations_read(criterion: &Criterion, is_counted: bool) -> Vec<(Relation, bool)> {
    let each = criterion.atoms().into_iter().flat_map(|(atom, is_positive)| {
        let is_negative = is_counted || !is_positive;
        match atom {
            Criterion::Class(class) => vec![(Relation::Class(*class), is_negative)],
            Criterion::Value(test) => vec![(Relation::Property(test.comparison.property.id), is_negative)],
            Criterion::Measure(comparison, _) => {
                comparison.measure.properties().map(|id| (Relation::Property(id), true)).collect()
            }
            Criterion::AtLeast(count) => {
                let is_negative = is_negative || count.count > 1;
                [vec![(Relation::Property(count.role), is_negative)], relations_read(&count.each, is_negative)].concat()
            }
            Criterion::Linked(linked) => {
                let each = linked.demands.iter().flat_map(|(count, _)| relations_read(&count.each, true));
                each.chain([linked.role, gm::LINKED_TO].map(|id| (Relation::Property(id), true))).collect()
            }
            Criterion::Not(_) | Criterion::All(_) | Criterion::Any(_) => Vec::new(),
        }
    });
    each.collect()
}

/// The classes and restrictions that the class is stated to be under, and that its members are not in already by its
/// definition.
fn further_superclasses(store: &Store, class: &DefinedClass) -> BTreeSet<TermId> {
    let required = class.criterion.required_classes();
    let is_implied = |above: &TermId| required.iter().any(|own| Taxonomy(store).is_under(*own, *above));
    let stated = store.sources.objects(class.id(), rdfs::SUB_CLASS_OF);
    let conjuncts = |above: TermId| store.facts.objects(above, rdfs::SUB_CLASS_OF).filter(move |_| above.is_blank());
    let stated = stated.flat_map(|above| conjuncts(above).chain([above]));
    stated.filter(|above| ![owl::THING, class.id()].contains(above) && !is_implied(above)).collect()
}
