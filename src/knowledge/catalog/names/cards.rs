//! Reads the name of a card, as drivers, `lspci`, schedulers, clouds and people write it.
//!
//! A wrong class is worse than none. So a model is recognised only if every word of the name is accounted for, and if it
//! agrees with the maker and the chip that the name gives. Any other name gets what is certain, such as the generation.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::index::{NameIndex, Recognition, words};
use crate::base::values::TermId;
use crate::base::vocab::{gm, is_ours};
use crate::knowledge::store::Datum;

/// The longest name that is taken apart. Those that `lspci` gives have up to about 150 characters.
const MAX_LENGTH: usize = 256;

/// Matches a size, such as `80GB`, `24 GiB` or `24G`. In `40/80GB`, the first group holds the other size.
static SIZE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b([0-9]{2} ?/ ?)?([0-9]{1,3}(?:\.[0-9])?) ?(gib|gb|g)\b").expect("a valid pattern")
});
/// Matches what `lspci` puts in brackets. The group is the product, unless the brackets hold ids or the maker.
static BRACKETS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[(?:[0-9a-f]{4}(?::[0-9a-f]{4})?|AMD/ATI|([^\]]+))\]").expect("a valid pattern"));

/// Matches what says nothing of the model: the revision of a chip, as in `(rev a1)`, and the ending of `V100's`.
static ASIDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\brev\.? ?[0-9a-f]{1,2}\b|['’]s\b").expect("a valid pattern"));

/// Returns a card's name without the sizes in it, and the size in bytes if it gives exactly one. A bare `G` is 10⁹, since
/// that is how cards are sold.
pub fn split_size(name: &str) -> (String, Option<f64>) {
    let name = name.replace('_', " ");
    let sizes = SIZE.captures_iter(&name).filter_map(|found| {
        let unit = if found[3].eq_ignore_ascii_case("gib") { f64::from(1 << 30) } else { 1e9 };
        found.get(1).is_none().then_some(found[2].parse::<f64>().ok()? * unit)
    });
    let mut sizes: Vec<_> = sizes.collect();
    sizes.dedup();
    (SIZE.replace_all(&name, " ").into_owned(), sizes.first().copied().filter(|_| sizes.len() == 1))
}

/// Reads the name of a card that is known to be in the classes `known`.
pub(super) fn recognise(index: &NameIndex<'_>, name: &str, known: &[TermId]) -> Recognition {
    let mut own = index.with_key(&index.key(name));
    own.retain(|class| !is_ours(index.store.terms.text(*class)) && index.agrees(*class, known));
    if name.len() > MAX_LENGTH {
        return Recognition { is_exact: !own.is_empty(), ..Recognition::roughly(own) };
    }

    let (without_size, size) = split_size(name);
    let plain = ASIDE.replace_all(&without_size, " ").replace(" or ", "/");
    let mut told = index.matching(&words(&plain));
    told.retain(|class| index.agrees(*class, known));
    let reader = Reader { index, clues: [known, &told].concat() };
    let mut found = reader.name(&plain);
    found.size = size.or(found.size);
    if let Some(size) = size
        && let [model] = Vec::from_iter(found.candidates.iter().filter(|it| reader.is_sold_with(**it, size)))[..]
    {
        found = Recognition { size: Some(size), ..Recognition::exactly(vec![*model]) };
    }

    // In `A100/MI250`, the maker that one alternative tells does not hold for the card.
    let listed = Reader { index, clues: known.to_vec() }.listed_models(&plain);
    told.retain(|class| index.agrees(*class, &listed));

    // A site's own class for the whole name settles what we could only guess.
    if !own.is_empty() && !found.is_exact {
        return Recognition { size: found.size, ..Recognition::exactly(own) };
    }
    found.classes = index.taxonomy().most_specific(found.classes.into_iter().chain(told).chain(own));
    found.classes.sort_unstable();
    found.classes.dedup();
    found
}

struct Reader<'a> {
    index: &'a NameIndex<'a>,
    /// The classes that the card is known to be in. A model has to agree with them.
    clues: Vec<TermId>,
}

impl Reader<'_> {
    fn name(&self, name: &str) -> Recognition {
        if let Some(found) = self.model(name) {
            return found;
        }
        let bracketed = BRACKETS.captures_iter(name).filter_map(|found| found.get(1)).last();
        let product = bracketed.map_or(name, |it| it.as_str());
        self.model(product).or_else(|| self.any_of(product)).or_else(|| self.variant(product)).unwrap_or_default()
    }

    /// The models of those alternatives in a name that can be read on their own.
    fn listed_models(&self, name: &str) -> Vec<TermId> {
        let alternatives = name.split('/').filter(|it| *it != name && it.trim_start().starts_with(char::is_alphabetic));
        let read = |alternative| {
            let clues = [self.clues.clone(), self.index.matching(&words(alternative))].concat();
            Reader { index: self.index, clues }.model(alternative)
        };
        alternatives.filter_map(read).flat_map(|found| found.classes).collect()
    }

    /// The words of a name that tell one model from another.
    fn telling_words(&self, name: &str) -> Vec<String> {
        words(name).into_iter().filter(|word| !self.index.is_noise(word)).collect()
    }

    /// The words that the ontology lists under `property`.
    fn listed_words(&self, property: TermId) -> impl Iterator<Item = &str> {
        let store = self.index.store;
        store.facts.objects(self.index.family, property).map(|word| store.terms.text(word))
    }

    /// Reads a name in which every word is a part of one model's name, noise, or a generation.
    fn model(&self, name: &str) -> Option<Recognition> {
        let words = self.telling_words(name);
        if words.is_empty() {
            return self.by_key(&self.index.key(name));
        }
        self.by_words(&words)
            .or_else(|| self.with_bare_size(&words))
            .or_else(|| self.run_together(&words))
            .or_else(|| self.beside_generation(&words))
            .or_else(|| self.in_plural(&words))
    }

    /// Reads a name such as `A100s`. A model that ends in an S, such as the L40S, has been found before.
    fn in_plural(&self, words: &[String]) -> Option<Recognition> {
        let [word] = words else { return None };
        let singular = word.strip_suffix('s').filter(|it| it.ends_with("00"))?;
        self.by_words(&[singular.to_owned()])
    }

    fn is_sold_with(&self, model: TermId, size: f64) -> bool {
        let store = self.index.store;
        let mut sizes = store.facts.objects(model, gm::MODEL_MEMORY).filter_map(|it| store.terms.literal(it));
        sizes.any(|it| Datum::of(it).number() == Some(size))
    }

    /// Reads a name such as `Volta V100`. The generation is among the clues already, so its word can be dropped.
    fn beside_generation(&self, words: &[String]) -> Option<Recognition> {
        let is_generation = |class: &TermId| self.index.store.facts.any([None, Some(gm::GENERATION), Some(*class)]);
        let names_generation =
            |word: &String| self.index.matching(std::slice::from_ref(word)).iter().any(is_generation);
        self.by_words(&Vec::from_iter(words.iter().filter(|word| !names_generation(word)).cloned()))
    }

    /// Looks the words up as they are, and then as those of a version for laptops.
    fn by_words(&self, words: &[String]) -> Option<Recognition> {
        let look_up = |words: &[String]| self.by_key(&self.key_for(words)?);
        look_up(words).or_else(|| {
            let is_mobile = |word: &String| self.listed_words(gm::MOBILE_WORD).any(|mobile| mobile == word);
            let mut others: Vec<_> = words.iter().filter(|word| !is_mobile(word)).cloned().collect();
            (others.len() < words.len()).then_some(())?;
            others.push("mobile".to_owned());
            look_up(&others)
        })
    }

    /// The key that the words stand for. A word for a series, such as `RTX`, may be missing before them or be one too many.
    fn key_for(&self, words: &[String]) -> Option<String> {
        let whole = words.concat();
        if words.is_empty() || !self.candidates(&whole).is_empty() {
            return Some(whole);
        }
        let series = || self.listed_words(gm::SERIES_WORD);
        let shorter = series().any(|word| word == words[0]).then(|| words[1..].concat());
        let longer = series().map(|word| format!("{word}{whole}"));
        let known: Vec<_> = shorter.into_iter().chain(longer).filter(|key| !self.candidates(key).is_empty()).collect();
        // Where only the series would tell two models apart, a name without it stays unknown.
        let covers_all = |key: &&String| {
            let own = self.candidates(key);
            known.iter().flat_map(|other| self.candidates(other)).all(|class| own.contains(&class))
        };
        known.iter().find(covers_all).cloned()
    }

    /// The classes that a key may stand for and that agree with the clues.
    fn candidates(&self, key: &str) -> Vec<TermId> {
        let mut classes = self.index.with_ambiguous_key(key);
        if classes.is_empty() {
            classes = self.index.with_key(key);
        }
        classes.retain(|class| self.index.agrees(*class, &self.clues));
        classes
    }

    fn by_key(&self, key: &str) -> Option<Recognition> {
        match self.candidates(key) {
            classes if classes.is_empty() => None,
            classes if classes.len() > 1 && !self.index.with_ambiguous_key(key).is_empty() => {
                let common = Recognition::roughly(self.index.common_superclasses(&classes));
                Some(Recognition { candidates: classes, ..common })
            }
            classes => Some(Recognition::exactly(classes)),
        }
    }

    /// Reads a name such as `a100_80`, whose last number is a size that the model is sold in.
    fn with_bare_size(&self, words: &[String]) -> Option<Recognition> {
        let (last, others) = words.split_last()?;
        let size = f64::from(last.parse::<u16>().ok()?) * 1e9;
        let found = self.by_words(others)?;
        let is_sold = found.classes.iter().any(|model| self.is_sold_with(*model, size));
        is_sold.then_some(Recognition { size: Some(size), ..found })
    }

    /// Reads a name in which a noise word is joined to the model on either side, as in `TeslaV100` or `a10080gb`.
    fn run_together(&self, words: &[String]) -> Option<Recognition> {
        let whole = Some(words.concat()).filter(|it| it.is_ascii())?;
        let is_spare = |text: &str| text.is_empty() || (text.len() > 2 && self.index.is_noise(text));
        let starts = (0..whole.len()).filter(|at| is_spare(&whole[..*at]));
        let ends: Vec<_> = (1..=whole.len()).filter(|at| is_spare(&whole[*at..])).collect();
        let spans = starts.flat_map(|start| ends.iter().filter(move |end| **end > start).map(move |end| (start, *end)));
        let mut readings = spans.filter_map(|(start, end)| {
            let found = self.by_words(&[whole[start..end].to_owned()])?;
            Some(Recognition { size: split_size(&whole[end..]).1, ..found })
        });
        let first = readings.next()?;
        readings.all(|other| other.classes == first.classes).then_some(first)
    }

    /// Reads a name for several models, such as `Quadro RTX 6000/8000`, as what those have in common.
    fn any_of(&self, name: &str) -> Option<Recognition> {
        if !name.contains('/') {
            return None;
        }
        let mut series = Vec::new();
        let mut classes = Vec::new();
        for alternative in name.split('/') {
            let mut words = words(alternative);
            // An alternative that starts with its number is of the series of the one before it.
            if words.first()?.starts_with(|c: char| c.is_ascii_digit()) {
                words.splice(0..0, series);
            }
            series = words.iter().take_while(|word| !word.contains(|c: char| c.is_ascii_digit())).cloned().collect();
            let Some(found) = self.model(&words.join(" ")).filter(|it| !it.classes.is_empty()) else {
                return Some(Recognition::default());
            };
            classes.extend(found.classes);
        }
        let is_exact = classes.iter().all(|class| *class == classes[0]);
        Some(Recognition { is_exact, ..Recognition::roughly(self.index.common_superclasses(&classes)) })
    }

    /// Reads a name that starts with a model's and goes on with unknown words, such as `A10-24Q`. It may be a variant with
    /// other facts, so it gets only what that model has in common with its known variants, and never a model.
    fn variant(&self, name: &str) -> Option<Recognition> {
        let words = self.telling_words(name);
        let is_known = |key: &String| !self.candidates(key).is_empty();
        let key = (1..words.len()).rev().find_map(|length| self.key_for(&words[..length]).filter(is_known))?;
        // Other makers also have products called `M4` or `A16`.
        if self.clues.is_empty() && key.len() < 4 {
            return None;
        }
        let is_variant =
            |other: &str| other.strip_prefix(&key).is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        let variants = self.index.texts(gm::NAME_KEY).filter(|(_, other)| is_variant(other)).map(|(class, _)| class);
        let mut models = self.candidates(&key);
        models.extend(variants.filter(|class| self.index.agrees(*class, &self.clues)));
        // The further words may name another model, as in `V100 A100`.
        let others = words.iter().filter(|word| word.contains(char::is_alphabetic) && word.contains(char::is_numeric));
        models.extend(others.skip(1).flat_map(|word| self.candidates(word)));
        let above: Vec<_> = models.iter().flat_map(|model| self.index.taxonomy().parents(*model)).collect();
        Some(Recognition::roughly(self.index.common_superclasses(&above)))
    }
}
