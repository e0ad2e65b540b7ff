//! Reads the type of a tool's input or output from the store.
//!
//! A type is a list of classes. The pattern of a secondary file, such as `.bai`, counts as a class too, so that an input
//! which needs that file is fed only by an output which has it.

use serde::{Deserialize, Serialize};

use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::catalog::Taxonomy;
use crate::knowledge::store::{Datum, Store};

/// How much an input says about the data that it takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Typing {
    /// It names a class of data.
    ByClass,
    /// It names only a format, or secondary files.
    ByFormat,
    /// It takes any data at all.
    Untyped,
}

/// Whether `subject` has the boolean value true for `property`.
pub fn is_true(store: &Store, subject: TermId, property: TermId) -> bool {
    let mut values = store.facts.objects(subject, property).filter_map(|value| store.terms.literal(value));
    values.any(|value| matches!(Datum::of(value), Datum::Boolean(true)))
}

/// The argument and its formats. The classes of a format count as classes of the argument.
pub fn argument_and_formats(store: &Store, argument: TermId) -> impl Iterator<Item = TermId> {
    [argument].into_iter().chain(store.facts.objects(argument, gm::FORMAT))
}

/// The patterns of the secondary files that an argument, or each member of a class, is sure to have.
pub fn secondary_files(store: &Store, holder: TermId) -> impl Iterator<Item = TermId> {
    store.facts.objects(holder, gm::SECONDARY_FILE).filter(|pattern| !store.terms.text(*pattern).ends_with('?'))
}

/// Whether the class says nothing of what a datum means.
pub fn is_any_data(store: &Store, class: TermId) -> bool {
    class == gm::ARGUMENT || store.facts.contains([gm::ARGUMENT, gm::ANY_DATA, class])
}

/// All the classes that an argument's datum is in.
pub fn classes_of(store: &Store, argument: TermId) -> Vec<TermId> {
    let own = argument_and_formats(store, argument).flat_map(|it| store.facts.objects(it, rdf::TYPE));
    own.chain(inherited_formats(store, argument)).chain(secondary_files(store, argument)).collect()
}

/// The formats that an output has because it takes an input's. Those are what all of that input's formats share.
fn inherited_formats(store: &Store, output: TermId) -> Vec<TermId> {
    let inputs = store.facts.objects(output, gm::SAME_FORMAT_AS);
    let formats: Vec<_> = inputs.flat_map(|input| store.facts.objects(input, gm::FORMAT)).collect();
    let of_first = formats.iter().take(1).flat_map(|first| store.facts.objects(*first, rdf::TYPE));
    of_first.filter(|class| formats.iter().all(|format| store.is_a(*format, *class))).collect()
}

/// Reads what an input asks for: lists of classes, of each of which a datum must be in one. Asserted classes are
/// preferred to inferred ones, and superclasses are dropped, because they add nothing.
pub fn choices_of(store: &Store, argument: TermId) -> Vec<Vec<TermId>> {
    let alternatives = |choice| store.facts.objects(choice, gm::ALTERNATIVE).collect();
    let mut choices: Vec<Vec<TermId>> = store.facts.objects(argument, gm::ACCEPTS).map(alternatives).collect();
    let is_telling = |class: &TermId| {
        ![gm::ARGUMENT, owl::THING].contains(class) && !store.terms.text(*class).ends_with("owl#NamedIndividual")
    };
    let mut classes: Vec<_> = argument_and_formats(store, argument)
        .flat_map(|it| store.sources.objects(it, rdf::TYPE))
        .filter(is_telling)
        .collect();
    if classes.is_empty() {
        classes.extend(store.facts.objects(argument, rdf::TYPE).filter(|class| class.is_iri() && is_telling(class)));
    }
    classes.dedup();
    classes.retain(|class| !choices.iter().flatten().any(|alternative| alternative == class));
    let taxonomy = Taxonomy(store);
    let all = classes.clone();
    classes.retain(|class| !all.iter().any(|it| taxonomy.is_under(*it, *class) && !taxonomy.is_under(*class, *it)));
    choices.extend(classes.into_iter().chain(secondary_files(store, argument)).map(|class| vec![class]));
    choices
        .sort_by_cached_key(|choice| choice.iter().map(|class| (class.is_literal(), store.terms.text(*class))).min());
    choices
}

/// Tells how much an input with these `choices` says about its data.
pub fn typing_of(store: &Store, input: TermId, choices: &[Vec<TermId>]) -> Typing {
    let own: Vec<_> = choices.iter().flatten().filter(|class| store.is_a(input, **class)).collect();
    if own.iter().any(|class| !is_any_data(store, **class)) {
        Typing::ByClass
    } else if own.is_empty() && !choices.is_empty() {
        Typing::ByFormat
    } else {
        Typing::Untyped
    }
}
