//! Looks up the classes of one family, such as the GPUs, by their keys and their patterns.

use std::cell::OnceCell;
use std::sync::{Arc, LazyLock};

use oxigraph::model::LiteralRef;
use quick_cache::sync::Cache;
use regex::Regex;

use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::taxonomy::Taxonomy;
use crate::knowledge::reason::builtins::{name_key, whole_pattern};
use crate::knowledge::store::Store;

/// Compiled patterns, by their text. Each change to a part needs the same ones again.
static NOISES: LazyLock<Cache<String, Arc<Regex>>> = LazyLock::new(|| Cache::new(64));
static PATTERNS: LazyLock<Cache<String, Arc<regex_lite::Regex>>> = LazyLock::new(|| Cache::new(1_024));

/// What a name says of a part.
#[derive(Clone, Debug, Default)]
pub struct Recognition {
    pub classes: Vec<TermId>,
    /// Whether the name stands for these very classes. Otherwise they are only what can be told, such as the maker.
    pub is_exact: bool,
    /// The size that a card's name gives, in bytes.
    pub size: Option<f64>,
    /// The models that an ambiguous name may stand for.
    pub candidates: Vec<TermId>,
}

impl Recognition {
    pub(super) fn exactly(classes: Vec<TermId>) -> Self {
        Self { classes, is_exact: true, ..Self::default() }
    }

    pub(super) fn roughly(classes: Vec<TermId>) -> Self {
        Self { classes, ..Self::default() }
    }
}

/// Compiles a `gm:namePattern`, so that it matches whole words anywhere in a name. There are many, and each is tried on
/// few names, so they use the engine that is quickest to compile.
pub fn compile_name_pattern(pattern: &str) -> Result<Arc<regex_lite::Regex>, regex_lite::Error> {
    PATTERNS.get_or_insert_with(pattern, || regex_lite::Regex::new(&format!(r"\b(?:{pattern})\b")).map(Arc::new))
}

/// Splits a name into its words, in lower case.
pub(super) fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

pub(super) struct NameIndex<'a> {
    pub store: &'a Store,
    /// The class that all the others are under.
    pub family: TermId,
    /// Matches the words that are ignored when names are compared, such as "intel" for processors.
    noise: Arc<Regex>,
    patterns: OnceCell<Vec<(TermId, Arc<regex_lite::Regex>)>>,
    /// Each `gm:ambiguousName` as a key, with a class that it may stand for.
    ambiguous: OnceCell<Vec<(String, TermId)>>,
}

impl<'a> NameIndex<'a> {
    /// Returns `None` if `noise` is no regular expression.
    pub fn new(store: &'a Store, family: TermId, noise: &str) -> Option<Self> {
        let noise = NOISES.get_or_insert_with(noise, || whole_pattern(noise).map(Arc::new)).ok()?;
        Some(Self { store, family, noise, patterns: OnceCell::new(), ambiguous: OnceCell::new() })
    }

    pub fn taxonomy(&self) -> Taxonomy<'a> {
        Taxonomy(self.store)
    }

    pub fn is_noise(&self, word: &str) -> bool {
        self.noise.is_match(word)
    }

    /// Returns a name without its case, punctuation and noise words.
    pub fn key(&self, name: &str) -> String {
        name_key(name, &self.noise)
    }

    pub fn with_key(&self, key: &str) -> Vec<TermId> {
        let key = self.store.terms.find(LiteralRef::new_simple_literal(key));
        let classes = key.into_iter().flat_map(|key| self.store.facts.subjects(gm::NAME_KEY, key));
        classes.filter(|class| self.taxonomy().is_under(*class, self.family)).collect()
    }

    /// The classes that the key may stand for, if it is that of an ambiguous name.
    pub fn with_ambiguous_key(&self, key: &str) -> Vec<TermId> {
        let all = self
            .ambiguous
            .get_or_init(|| self.texts(gm::AMBIGUOUS_NAME).map(|(class, name)| (self.key(name), class)).collect());
        all.iter().filter(|(own, _)| own == key).map(|(_, class)| *class).collect()
    }

    /// Lists each class of the family with each text that it has under `property`.
    pub fn texts(&self, property: TermId) -> impl Iterator<Item = (TermId, &'a str)> {
        let facts = self.store.facts.matching([None, Some(property), None]);
        let in_family = facts.filter(|[class, ..]| self.taxonomy().is_under(*class, self.family));
        in_family.map(|[class, _, text]| (class, self.store.terms.text(text)))
    }

    /// The classes with a pattern that matches some of the words. Where they exclude each other, as in `Pascal/Volta`, only
    /// what they have in common is left.
    pub fn matching(&self, words: &[String]) -> Vec<TermId> {
        let patterns = self.patterns.get_or_init(|| {
            let compiled = |(class, pattern)| Some((class, compile_name_pattern(pattern).ok()?));
            self.texts(gm::NAME_PATTERN).filter_map(compiled).collect()
        });
        let name = words.join(" ");
        let found = patterns.iter().filter(|(_, pattern)| pattern.is_match(&name)).map(|(class, _)| *class);
        let found: Vec<_> = found.collect();
        let (mut agreed, disputed): (Vec<_>, Vec<_>) = found.iter().partition(|class| self.agrees(**class, &found));
        agreed.extend(self.common_superclasses(&disputed));
        agreed
    }

    /// Whether a part can be in `class` beside all of `known`.
    pub fn agrees(&self, class: TermId, known: &[TermId]) -> bool {
        let taxonomy = self.taxonomy();
        let are_related = |other: TermId| taxonomy.is_under(class, other) || taxonomy.is_under(other, class);
        known.iter().all(|other| are_related(*other) || !taxonomy.exclude_each_other(*other, class))
    }

    /// The most specific classes below the family that all of `classes` are in or under.
    pub fn common_superclasses(&self, classes: &[TermId]) -> Vec<TermId> {
        let taxonomy = self.taxonomy();
        let of_first = classes.iter().take(1).flat_map(|first| taxonomy.ancestors(*first));
        let is_common = |above: &TermId| classes.iter().all(|class| taxonomy.is_under(*class, *above));
        let is_telling = |above: &TermId| {
            *above != self.family && taxonomy.is_under(*above, self.family) && !taxonomy.is_defined(*above)
        };
        taxonomy.most_specific(of_first.filter(is_common).filter(is_telling))
    }
}
