//! The classes and properties that a store knows, by the names that people give them.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use oxigraph::model::LiteralRef;
use rustc_hash::FxHashSet;

use super::{Role, Taxonomy, Term};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Dimension, TermId};
use crate::base::vocab::{self, GM, SKOS, gm, owl, rdf, rdfs};
use crate::knowledge::concept::ast::{Name, NameForm};
use crate::knowledge::concept::parse_name;
use crate::knowledge::store::{Datum, Prefixes, Store};

/// What the ontology says of a property's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueKind {
    Quantity(Dimension),
    Version,
    Text,
    /// The values are parts: individuals that belong to the subject, or at least have a class.
    Part,
    /// The values are resources other than parts. The property is an object property, but not a `gm:PartProperty`.
    Resource,
    Undeclared,
}

/// Which namespace a name is looked up in. A class and a property may have the same name.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Class,
    Property,
}

/// Maps a lower-case name to the terms that have it, each with its own spelling of the name.
type Names<'a> = HashMap<String, Vec<(TermId, &'a str)>>;

/// Looks up classes and properties by name in one snapshot, and names them for display.
pub struct Schema<'a> {
    pub store: &'a Store,
    pub prefixes: Prefixes,
    /// A source that is being replaced, whose own declarations no longer count.
    outgoing: Option<&'a str>,
    /// Whether any full IRI in the dictionary counts as known, even if no fact has it.
    trusts_iris: bool,
    /// The name indexes, by `Sort`. They are built on first use, since most goals use only our own terms.
    names: [OnceCell<Names<'a>>; 2],
}

impl<'a> Schema<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store, prefixes: Prefixes::of(store), outgoing: None, trusts_iris: false, names: Default::default() }
    }

    /// Makes a schema that ignores the terms which only `source` describes, because that source is being replaced.
    pub fn without(store: &'a Store, source: &'a str) -> Self {
        Self { outgoing: Some(source), ..Self::of(store) }
    }

    /// Makes a schema for reading stored definitions. These stay readable when the last fact that uses one of their
    /// terms goes.
    pub fn trusting(store: &'a Store) -> Self {
        Self { trusts_iris: true, ..Self::of(store) }
    }

    pub fn taxonomy(&self) -> Taxonomy<'a> {
        Taxonomy(self.store)
    }

    pub fn class(&self, name: Name<'_>) -> Result<TermId> {
        self.find(Sort::Class, name)
    }

    /// Whether this is a bare name that no class has. Unlike a failed look-up, it spends no time on a suggestion.
    pub fn is_new_class(&self, name: Name<'_>) -> bool {
        matches!(name.form, NameForm::Local(local) if matches!(self.find_local(Sort::Class, local), Ok(None)))
    }

    pub fn is_known_class(&self, id: TermId) -> bool {
        self.is(Sort::Class, id)
    }

    /// Looks up a class that is named in another program's file. If exactly one class outside our namespace has that
    /// local name, it wins over ours.
    pub fn foreign_class(&self, name: Name<'_>) -> Result<TermId> {
        let named = self.names(Sort::Class).get(&name.text.to_lowercase()).into_iter().flatten().map(|(id, _)| *id);
        let mut foreign =
            named.filter(|id| self.store.plain_text(*id) == name.text && !self.store.terms.text(*id).starts_with(GM));
        match foreign.next() {
            Some(first) if foreign.all(|other| other == first) => Ok(first),
            _ => self.class(name),
        }
    }

    /// Looks up a class that is named outside a goal, such as in a flag's value. `text` may be any of the class's
    /// names, or its label.
    pub fn class_called(&self, text: &str) -> Result<TermId> {
        let form =
            if text.contains("://") { NameForm::Iri(text.trim_matches(['<', '>'])) } else { NameForm::Local(text) };
        self.class(parse_name(text, &|prefix| self.prefixes.contains(prefix)).unwrap_or(Name { text, form }))
    }

    /// Looks up a class of data, as [`Self::class_called`] does. If several classes share the name, and only one of
    /// them has members that are not activities, that one is chosen.
    pub fn data_class_called(&self, text: &str) -> Result<TermId> {
        self.class_called(text).or_else(|error| {
            let has_data = |class: &TermId| {
                self.store.facts.subjects(rdf::TYPE, *class).any(|it| !self.store.is_a(it, gm::ACTIVITY))
            };
            let found = Vec::from_iter(self.namesakes(text).into_iter().filter(has_data));
            found.first().copied().filter(|_| found.len() == 1).ok_or(error)
        })
    }

    /// The classes that have this name or label, in any letter case, and are not deprecated.
    pub fn namesakes(&self, text: &str) -> BTreeSet<TermId> {
        let named = self.names(Sort::Class).get(&text.to_lowercase()).into_iter().flatten().map(|(id, _)| *id);
        named.filter(|id| self.store.text_of(*id, owl::DEPRECATED) != Some("true")).collect()
    }

    /// The names and labels of all classes.
    pub fn class_names(&self) -> impl Iterator<Item = &'a str> {
        self.names(Sort::Class).values().flatten().map(|(_, spelling)| *spelling)
    }

    pub fn property(&self, name: Name<'_>) -> Result<TermId> {
        self.find(Sort::Property, name)
    }

    /// Looks up a property that is named outside a goal, such as in a flag's value.
    pub fn property_called(&self, text: &str) -> Result<Term> {
        let name = parse_name(text, &|prefix| self.prefixes.contains(prefix))
            .unwrap_or(Name { text, form: NameForm::Local(text) });
        self.property(name).map(|id| self.property_term(id))
    }

    /// The role that a word such as `gpus` is the plural of.
    pub fn role_in_plural(&self, word: &str) -> Option<TermId> {
        let role = self.property_called(word.strip_suffix(['s', 'S'])?).ok()?.id;
        (self.value_kind(role) == ValueKind::Part).then_some(role)
    }

    /// Returns the property of ours that this one is equivalent to, or else the property itself. A goal in a mapped
    /// vocabulary then has our units, and books what ours would.
    pub fn in_our_terms(&self, property: TermId) -> TermId {
        if self.is_ours(property) {
            return property;
        }
        let equivalents = self.store.facts.objects(property, owl::EQUIVALENT_PROPERTY);
        equivalents.filter(|other| self.is_ours(*other)).min().unwrap_or(property)
    }

    /// Whether the term is in the `gm:` namespace, and not among the terms that users' concept files make.
    pub fn is_ours(&self, id: TermId) -> bool {
        vocab::is_ours(self.store.terms.text(id))
    }

    /// Whether an individual is taken to have at most one value of the property. Amounts and versions are.
    pub fn has_one_value(&self, property: TermId) -> bool {
        matches!(self.value_kind(property), ValueKind::Quantity(_) | ValueKind::Version)
            || self.store.is_a(property, owl::FUNCTIONAL_PROPERTY)
    }

    /// The names that a goal may use for properties.
    pub fn property_names(&self) -> impl Iterator<Item = &'a str> {
        self.spellings(Sort::Property)
    }

    pub fn classes(&self) -> impl Iterator<Item = Term> {
        self.all(Sort::Class)
    }

    pub fn properties(&self) -> impl Iterator<Item = Term> {
        self.all(Sort::Property)
    }

    /// Returns the full IRI of a name, or `None` for a bare local name.
    pub fn iri(&self, name: Name<'_>) -> Result<Option<String>> {
        match name.form {
            NameForm::Local(_) => Ok(None),
            NameForm::Prefixed { prefix, local } => self.prefixes.expand(prefix, local).map(Some),
            NameForm::Iri(iri) => Ok(Some(iri.to_owned())),
        }
    }

    /// A class, or any other resource, with the shortest name that a goal can call it by.
    pub fn term(&self, id: TermId) -> Term {
        self.named(Sort::Class, id)
    }

    pub fn property_term(&self, id: TermId) -> Term {
        self.named(Sort::Property, id)
    }

    pub fn role(&self, id: TermId) -> Role {
        let is_device = self.store.is_a(id, gm::DEVICE_PROPERTY);
        let is_inherited = self.store.is_a(id, gm::INHERITING_PROPERTY);
        Role { term: self.property_term(id), is_device, is_inherited }
    }

    pub fn value_kind(&self, property: TermId) -> ValueKind {
        let store = self.store;
        match store.text_of(property, gm::DIMENSION) {
            _ if store.is_a(property, gm::VERSION_PROPERTY) => ValueKind::Version,
            Some("Text") => ValueKind::Text,
            Some(name) => Dimension::named(name).map_or(ValueKind::Undeclared, ValueKind::Quantity),
            None if store.is_a(property, gm::PART_PROPERTY) => ValueKind::Part,
            None if store.is_a(property, owl::OBJECT_PROPERTY) => ValueKind::Resource,
            None => ValueKind::Undeclared,
        }
    }

    /// Formats a value of the property for a message. An amount is rounded, and is given with its unit.
    pub fn value_in_words(&self, property: TermId, value: TermId) -> String {
        match (self.value_kind(property), self.store.terms.literal(value).and_then(|it| Datum::of(it).number())) {
            (ValueKind::Quantity(dimension), Some(number)) => dimension.rounded(number),
            _ => self.store.plain_text(value).to_owned(),
        }
    }

    /// The classes that a property's values are declared to be in.
    pub fn ranges(&self, property: TermId) -> Vec<TermId> {
        self.taxonomy().most_specific(self.store.facts.objects(property, rdfs::RANGE))
    }

    /// Infers the role for a part that is a member of all of `classes`: the property with the most specific range that
    /// the part fits. `what` is the name that errors give the part.
    pub fn role_for(&self, classes: &[TermId], what: &str) -> Result<TermId> {
        let taxonomy = self.taxonomy();
        let store = self.store;
        let ranges = classes.iter().flat_map(|class| taxonomy.ancestors(*class));
        let links = ranges.flat_map(|range| store.facts.subjects(rdfs::RANGE, range).map(move |role| (role, range)));
        let links: BTreeSet<_> =
            links.filter(|(role, range)| store.sources.asserts([*role, rdfs::RANGE, *range])).collect();
        let tightest = taxonomy.most_specific(links.iter().map(|(_, range)| *range));
        let mut roles: Vec<_> =
            links.iter().filter(|(_, range)| tightest.contains(range)).map(|(role, _)| *role).collect();
        if roles.iter().any(|role| store.is_a(*role, gm::PART_PROPERTY)) {
            roles.retain(|role| store.is_a(*role, gm::PART_PROPERTY));
        }
        roles.dedup();
        let names: Vec<_> = roles.iter().map(|role| format!("`as {}`", self.property_term(*role).name)).collect();
        match roles[..] {
            [role] => Ok(role),
            [] => Err(Error::new(Code::UnknownName, format!("no property is known to link to `{what}`"))
                .with_help("name one with `as`")),
            _ => Err(Error::new(Code::Ambiguous, format!("more than one property could link to `{what}`"))
                .with_help(format!("add {}", names.join(" or ")))),
        }
    }

    fn all(&self, sort: Sort) -> impl Iterator<Item = Term> {
        BTreeSet::from_iter(self.names(sort).values().flatten().map(|(id, _)| *id))
            .into_iter()
            .map(move |id| self.named(sort, id))
    }

    /// Makes a [`Term`]. It takes the short name if that resolves back to `id`, and otherwise the prefixed IRI.
    fn named(&self, sort: Sort, id: TermId) -> Term {
        let iri = self.store.terms.text(id);
        let short = self.store.text_of(id, gm::SHORT_NAME).unwrap_or_else(|| vocab::local_name(iri));
        let is_word = short.chars().all(|c| c.is_alphanumeric() || c == '_');
        let name = if is_word && self.find_local(sort, short).is_ok_and(|found| found == Some(id)) {
            short.to_owned()
        } else {
            self.prefixes.shorten(iri)
        };
        Term { id, name, iri: iri.to_owned() }
    }

    fn find(&self, sort: Sort, name: Name<'_>) -> Result<TermId> {
        let iri = match name.form {
            NameForm::Local(local) => {
                return self.find_local(sort, local)?.ok_or_else(|| self.unknown(sort, local, local));
            }
            _ => self.iri(name)?.unwrap_or_default(),
        };
        let found = self.store.terms.find_iri(&iri).filter(|id| self.trusts_iris || self.is(sort, *id));
        found.ok_or_else(|| self.unknown(sort, name.text, vocab::local_name(&iri)))
    }

    /// Looks up a bare name. Among the candidates, a name wins over a label, then the exact letter case over another,
    /// then our terms over others', then a term in use over a deprecated one, and then an
    /// `rdfs:label` over other labels.
    fn find_local(&self, sort: Sort, local: &str) -> Result<Option<TermId>> {
        let Store { terms, facts, .. } = self.store;
        let is_ours = |id: &TermId| self.is_ours(*id);
        let short = terms.find(LiteralRef::new_simple_literal(local)).into_iter();
        let short = short.flat_map(|name| facts.subjects(gm::SHORT_NAME, name)).filter(is_ours);
        if let Some(id) = short.chain(terms.find_iri(&format!("{GM}{local}"))).find(|id| self.is(sort, *id)) {
            return Ok(Some(id));
        }
        let is_deprecated = |id| self.store.text_of(id, owl::DEPRECATED) == Some("true");
        let candidates = self.names(sort).get(&local.to_lowercase()).map_or(&[][..], Vec::as_slice);
        let rank = |(id, spelling): &(TermId, &str)| {
            let is_name = self.is_name(*id, spelling);
            let is_other_label = !is_name && facts.objects(*id, rdfs::LABEL).all(|it| terms.text(it) != *spelling);
            (!is_name, *spelling != local, !is_ours(id), is_deprecated(*id), is_other_label)
        };
        let best = candidates.iter().map(rank).min();
        let tied: BTreeSet<_> = candidates.iter().filter(|it| Some(rank(it)) == best).map(|(id, _)| *id).collect();
        if tied.len() <= 1 {
            return Ok(tied.first().copied());
        }
        let mut names: Vec<_> = tied.iter().map(|id| self.prefixes.show_id(self.store, *id)).collect();
        names.sort();
        let error = Error::new(Code::Ambiguous, format!("more than one term is called `{local}`"));
        Err(error.with_help(format!("write {}", names.join(" or "))))
    }

    fn unknown(&self, sort: Sort, written: &str, local: &str) -> Error {
        let noun = if sort == Sort::Class { "class" } else { "property" };
        Error::new(Code::UnknownName, format!("`{written}` is not a known {noun}"))
            .suggesting(local, self.spellings(sort))
    }

    /// Returns the local and short names of all terms of this sort, without their labels.
    fn spellings(&self, sort: Sort) -> impl Iterator<Item = &'a str> {
        let names = self.names(sort).values().flatten();
        names.filter(|(id, spelling)| self.is_name(*id, spelling)).map(|(_, spelling)| *spelling)
    }

    /// Whether `spelling` is the term's local or short name, and not only a label or a `gm:spelling`.
    fn is_name(&self, id: TermId, spelling: &str) -> bool {
        self.store.plain_text(id) == spelling || self.store.text_of(id, gm::SHORT_NAME) == Some(spelling)
    }

    /// Returns the RDF types that declare a term to be of this sort.
    fn kinds(sort: Sort) -> &'static [TermId] {
        match sort {
            Sort::Class => &[owl::CLASS, rdfs::RDFS_CLASS],
            Sort::Property => &[owl::OBJECT_PROPERTY, owl::DATATYPE_PROPERTY, owl::ANNOTATION_PROPERTY, rdf::PROPERTY],
        }
    }

    /// Whether the term is declared or used as one of this sort.
    fn is(&self, sort: Sort, id: TermId) -> bool {
        let facts = &self.store.facts;
        let it = Some(id);
        let is_used = || match sort {
            Sort::Class => {
                let below = Some(rdfs::SUB_CLASS_OF);
                [[it, below, None], [None, below, it], [None, Some(rdf::TYPE), it]]
                    .into_iter()
                    .any(|usage| facts.any(usage))
            }
            Sort::Property => facts.any([None, it, None]) || facts.any([it, Some(rdfs::RANGE), None]),
        };
        (Self::kinds(sort).iter().any(|kind| self.store.is_a(id, *kind)) || is_used()) && !self.is_outgoing(id)
    }

    /// Whether the source that is being replaced is the only one that describes the term.
    fn is_outgoing(&self, id: TermId) -> bool {
        let Some(outgoing) = self.outgoing else { return false };
        let sources = &self.store.sources;
        let mut owners = sources.about(id).flat_map(|fact| sources.graphs_asserting(fact)).peekable();
        owners.peek().is_some() && owners.all(|graph| *graph.source == *outgoing)
    }

    /// Returns the name index of this sort, building it on first use.
    fn names(&self, sort: Sort) -> &Names<'a> {
        self.names[sort as usize].get_or_init(|| {
            let Store { facts, terms, .. } = self.store;
            let mut ids: FxHashSet<_> =
                Self::kinds(sort).iter().flat_map(|kind| facts.subjects(rdf::TYPE, *kind)).collect();
            let subjects_of = |predicate| facts.matching([None, Some(predicate), None]).map(|fact| fact[0]);
            match sort {
                Sort::Class => ids.extend(
                    facts
                        .values_of(rdf::TYPE)
                        .chain(facts.values_of(rdfs::SUB_CLASS_OF))
                        .chain(subjects_of(rdfs::SUB_CLASS_OF)),
                ),
                Sort::Property => ids.extend(facts.predicates().chain(subjects_of(rdfs::RANGE))),
            }
            let skos = ["prefLabel", "altLabel", "hiddenLabel"].map(|it| terms.find_iri(&format!("{SKOS}{it}")));
            let mut label_properties = vec![gm::SHORT_NAME, rdfs::LABEL, gm::SPELLING];
            label_properties.extend(skos.into_iter().flatten());
            let mut ids = Vec::from_iter(ids);
            ids.sort_unstable();
            let mut names = Names::with_capacity(ids.len());
            for id in ids.into_iter().filter(|id| id.is_iri() && !self.is_outgoing(*id)) {
                let labels = facts.matching([Some(id), None, None]).filter(|fact| label_properties.contains(&fact[1]));
                for spelling in labels.map(|[.., label]| terms.text(label)).chain([self.store.plain_text(id)]) {
                    names.entry(spelling.to_lowercase()).or_default().push((id, spelling));
                }
            }
            names
        })
    }
}
