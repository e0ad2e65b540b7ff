//! What a card's classes say of a value that the card does not state: it is one of those that the model comes with.

use super::taxonomy::Taxonomy;
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::store::{Store, Triple};

/// Each property of cards, with the property under which their classes list its possible values.
const MODEL_PROPERTIES: [(TermId, TermId); 3] = [
    (gm::MEMORY, gm::MODEL_MEMORY),
    (gm::CODE_TARGET, gm::POSSIBLE_TARGET),
    (gm::COMPUTE_CAPABILITY, gm::POSSIBLE_CAPABILITY),
];

/// The property under which classes of cards list the possible values of `property`, if they do.
pub fn model_property(property: TermId) -> Option<TermId> {
    MODEL_PROPERTIES.iter().find(|(own, _)| *own == property).map(|(_, of_model)| *of_model)
}

/// The facts about a card's most specific classes that list its possible values of `property`. There are none if the card
/// has a value of its own.
pub fn model_facts(store: &Store, card: TermId, property: TermId) -> Vec<Triple> {
    let facts = &store.facts;
    let of_model = model_property(property).filter(|_| store.is_a(card, gm::GPU));
    let Some(of_model) = of_model.filter(|_| facts.objects(card, property).len() == 0) else { return Vec::new() };
    let listing = facts.objects(card, rdf::TYPE).filter(|class| facts.objects(*class, of_model).len() > 0);
    let classes = Taxonomy(store).most_specific(listing);
    classes.into_iter().flat_map(|class| facts.matching([Some(class), Some(of_model), None])).collect()
}

/// Whether a change to the fact can change what a card meets while the card's own facts stay the same.
pub fn is_about_models(store: &Store, [subject, property, _]: Triple) -> bool {
    match property {
        gm::RUNS_BINARY_OF | gm::RUNS_PTX_OF | gm::SUPPORTS => true,
        gm::RUNS_CODE_FOR => store.is_a(subject, gm::CODE_TARGET_CLASS),
        gm::CUDA => store.is_a(subject, gm::GPU_BUILD),
        _ => MODEL_PROPERTIES.iter().any(|(_, of_model)| *of_model == property),
    }
}
