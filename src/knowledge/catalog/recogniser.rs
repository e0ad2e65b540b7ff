//! Finds the class that an inventory's name for a part stands for, as the rule `recognise` does.

use oxigraph::model::LiteralRef;
use regex::Regex;

use super::Taxonomy;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::reason::builtins::{name_key, whole_pattern};
use crate::knowledge::store::Store;

/// Classifies the parts under one role by their names.
pub struct Recogniser<'a> {
    store: &'a Store,
    /// The class under which the role's parts are classified.
    pub family: TermId,
    /// The property of a part that holds its name.
    pub named_by: TermId,
    /// Matches the words that are ignored when names are compared, such as "intel" for processors.
    noise: Regex,
}

impl<'a> Recogniser<'a> {
    /// Returns `None` if the parts under `role` are not classified by name.
    pub fn for_role(store: &'a Store, role: TermId) -> Option<Self> {
        let value = |property| store.facts.objects(role, property).next();
        let noise = whole_pattern(store.terms.text(value(gm::NAME_NOISE)?)).ok()?;
        Some(Self { store, family: value(gm::NAMES)?, named_by: value(gm::NAMED_BY)?, noise })
    }

    /// Returns a name without its case, punctuation and noise words.
    pub fn key(&self, name: &str) -> String {
        name_key(name, &self.noise)
    }

    /// Returns the classes in the family that have this name, ignoring case, punctuation and noise words.
    pub fn classes(&self, name: &str) -> Vec<TermId> {
        let key = self.store.terms.find(LiteralRef::new_simple_literal(&self.key(name)));
        let classes = key.into_iter().flat_map(|key| self.store.facts.subjects(gm::NAME_KEY, key));
        classes.filter(|class| Taxonomy(self.store).is_under(*class, self.family)).collect()
    }
}
