//! Finds the classes that the names of a part stand for.

use super::cards;
use super::index::{NameIndex, Recognition, words};
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::store::Store;

/// The most words in a class's name that are looked for within a longer description.
const MAX_PHRASE: usize = 3;

/// Classifies the parts under one role by their names.
pub struct Recogniser<'a> {
    index: NameIndex<'a>,
    /// The property of a part that holds its name.
    pub named_by: TermId,
    /// The property that holds a longer description, such as a processor's model.
    pub also_named_by: Option<TermId>,
}

impl<'a> Recogniser<'a> {
    /// Returns `None` if the parts under `role` are not classified by name.
    pub fn for_role(store: &'a Store, role: TermId) -> Option<Self> {
        let value = |role, property| store.facts.objects(role, property).next();
        let family = value(role, gm::NAMES)?;
        // A role with no noise words of its own shares those of another role for the same family.
        let mut roles = std::iter::once(role).chain(store.facts.subjects(gm::NAMES, family));
        let noise = roles.find_map(|role| value(role, gm::NAME_NOISE))?;
        let index = NameIndex::new(store, family, store.terms.text(noise))?;
        Some(Self { index, named_by: value(role, gm::NAMED_BY)?, also_named_by: value(role, gm::ALSO_NAMED_BY) })
    }

    /// The class under which the role's parts are classified.
    pub fn family(&self) -> TermId {
        self.index.family
    }

    /// Returns a name without its case, punctuation and noise words.
    pub fn key(&self, name: &str) -> String {
        self.index.key(name)
    }

    /// The noise words that follow the model in a name, such as `sxm4`. They say more than the class does.
    pub fn details(&self, name: &str) -> Vec<String> {
        let from_model = words(name).into_iter().skip_while(|word| self.index.is_noise(word));
        from_model
            .filter(|word| self.index.is_noise(word) && !self.index.with_key(word).contains(&self.family()))
            .collect()
    }

    /// Reads the name of a part that is known to be in the classes `known`. The result agrees with those.
    pub fn recognise(&self, name: &str, known: &[TermId]) -> Recognition {
        if self.family() == gm::GPU {
            return cards::recognise(&self.index, name, known);
        }
        let key = self.index.key(name);
        let mut classes = self.index.with_ambiguous_key(&key);
        let is_ambiguous = !classes.is_empty();
        classes = if is_ambiguous { self.index.common_superclasses(&classes) } else { self.index.with_key(&key) };
        classes.retain(|class| self.index.agrees(*class, known));
        let is_exact = !is_ambiguous && !classes.is_empty();
        self.add_agreeing(&mut classes, self.index.matching(&words(name)), known);
        Recognition { classes, is_exact, ..Recognition::default() }
    }

    /// Reads a description such as `AMD Zen 3 at 2.4GHz`, in which only some of the words name a class.
    pub fn recognise_within(&self, description: &str, known: &[TermId]) -> Vec<TermId> {
        let mut classes = self.recognise(description, known).classes;
        let words: Vec<_> = description.split_whitespace().collect();
        for phrase in (1..=MAX_PHRASE).rev().flat_map(|length| words.windows(length)) {
            self.add_agreeing(&mut classes, self.index.with_key(&self.index.key(&phrase.join(" "))), known);
        }
        classes
    }

    /// Adds each of `more` to `classes` that is new, and agrees with those and with `known`.
    fn add_agreeing(&self, classes: &mut Vec<TermId>, more: Vec<TermId>, known: &[TermId]) {
        for class in more {
            let is_new = !classes.iter().any(|own| self.index.taxonomy().is_under(*own, class));
            if is_new && self.index.agrees(class, classes) && self.index.agrees(class, known) {
                classes.push(class);
            }
        }
    }
}
