//! Finds the classes and properties of an author's own that are used once and never declared.

use std::collections::{BTreeMap, BTreeSet};

use super::unknown_terms::Slip;
use crate::base::diagnostic::{Code, Error, closest, is_slip_of};
use crate::base::values::TermId;
use crate::base::vocab::{GM, OWL, RDF, RDFS, SH, USER, local_name, rdf, rdfs};
use crate::knowledge::reason::Program;
use crate::knowledge::reason::builtins::read_list;
use crate::knowledge::store::{Pattern, Prefixes, SourceKind, Store};

/// The properties whose value is a class, by namespace.
const TAKE_A_CLASS: [(&str, &[&str]); 5] = [
    (RDF, &["type"]),
    (RDFS, &["subClassOf", "domain", "range"]),
    (OWL, &["equivalentClass", "disjointWith", "complementOf", "someValuesFrom", "allValuesFrom", "onClass"]),
    (SH, &["class", "targetClass"]),
    ("http://www.w3.org/2003/11/swrl#", &["classPredicate"]),
];
/// The properties whose value is a list of classes.
const TAKE_CLASSES: [(&str, &[&str]); 1] = [(OWL, &["intersectionOf", "unionOf", "disjointUnionOf"])];
/// The properties whose value is a property.
const TAKE_A_PROPERTY: [(&str, &[&str]); 4] = [
    (RDFS, &["subPropertyOf"]),
    (OWL, &["onProperty", "inverseOf", "equivalentProperty"]),
    (SH, &["path", "inversePath", "targetSubjectsOf", "targetObjectsOf"]),
    ("http://www.w3.org/2003/11/swrl#", &["propertyPredicate"]),
];
/// The hosts of public vocabularies. An ontology often declares a few of their terms, and uses others as they are.
const PUBLIC_HOSTS: [&str; 5] =
    ["//www.w3.org/", "//purl.org/", "//xmlns.com/", "//schema.org/", "//purl.obolibrary.org/"];
/// The most terms that are searched for a suggestion. Each search reads all the known names.
const MAX_SEARCHES: usize = 200;

/// Finds the classes that `source` uses and that nothing else mentions, and such properties too if their names are one
/// letter away from a declared one. A term counts only if its namespace is the author's.
pub fn undeclared_terms<'a>(store: &'a Store, program: &Program, source: &str) -> Vec<Slip<'a>> {
    let known = Known::of(store, program);
    let uses = Uses::of(store, program, source);
    let is_suspect = |term: &TermId| term.is_iri() && known.is_own(*term) && known.is_lone(*term);
    let prefixes = Prefixes::of(store);
    let slip = |term: TermId, kind: &str, meant: Option<TermId>| {
        let name = prefixes.show_id(store, term);
        let hint = meant.map(|it| format!("; did you mean `{}`?", prefixes.show_id(store, it))).unwrap_or_default();
        let finding = Error::new(Code::UnknownName, format!("the {kind} {name} is used once and never declared{hint}"));
        let declaration = if kind == "class" { "owl:Class" } else { "rdf:Property" };
        let help = format!("if it is meant, declare it: `{name} a {declaration}`");
        Slip { iri: store.terms.text(term), finding: finding.with_help(help) }
    };
    let mut slips = Vec::new();
    for class in uses.classes.into_iter().filter(is_suspect) {
        let meant = if slips.len() < MAX_SEARCHES { known.class_like(class) } else { None };
        slips.push(slip(class, "class", meant));
    }
    for property in uses.properties.into_iter().filter(is_suspect).take(MAX_SEARCHES) {
        slips.extend(known.property_like(property).map(|meant| slip(property, "property", Some(meant))));
    }
    slips
}

fn namespace(iri: &str) -> &str {
    &iri[..iri.len() - local_name(iri).len()]
}

fn ids(store: &Store, names: &[(&str, &[&str])]) -> BTreeSet<TermId> {
    let iris =
        names.iter().flat_map(|(namespace, locals)| locals.iter().map(move |local| format!("{namespace}{local}")));
    iris.filter_map(|iri| store.terms.find_iri(&iri)).collect()
}

/// The terms that a source uses as classes, and as properties.
#[derive(Default)]
struct Uses {
    classes: BTreeSet<TermId>,
    properties: BTreeSet<TermId>,
}

impl Uses {
    fn of(store: &Store, program: &Program, source: &str) -> Self {
        let take_a_class = ids(store, &TAKE_A_CLASS);
        let take_classes = ids(store, &TAKE_CLASSES);
        let take_a_property = ids(store, &TAKE_A_PROPERTY);
        let stated = store.sources.graphs_of(source).flat_map(|graph| graph.triples.iter()).map(|fact| fact.map(Some));
        let mut uses = Self::default();
        for [_, property, value] in stated.chain(program.patterns_in(source)) {
            let Some(property) = property else { continue };
            uses.properties.insert(property);
            if take_a_class.contains(&property) {
                uses.classes.extend(value);
            } else if take_a_property.contains(&property) {
                uses.properties.extend(value);
            } else if take_classes.contains(&property) {
                let cells = value.and_then(|head| read_list(&store.sources, head)).unwrap_or_default();
                uses.classes.extend(cells.into_iter().map(|(_, member)| member));
            }
        }
        uses
    }
}

/// What all the sources say of terms.
struct Known<'a> {
    store: &'a Store,
    /// The terms that a statement or a rule's conclusion is about.
    declared: BTreeSet<TermId>,
    /// The namespaces in which sources declare terms, or rules conclude them.
    namespaces: BTreeSet<&'a str>,
    /// How often files of rules mention each term.
    mentions_in_rules: BTreeMap<TermId, usize>,
}

impl<'a> Known<'a> {
    fn of(store: &'a Store, program: &Program) -> Self {
        let rule_files = store.sources.iter().filter(|(_, info)| matches!(info.kind, SourceKind::Rules(_)));
        let mut mentions_in_rules = BTreeMap::new();
        let mut conclusions = Vec::<Pattern>::new();
        for (source, _) in rule_files {
            for term in program.constants_in(source) {
                *mentions_in_rules.entry(term).or_default() += 1;
            }
            conclusions.extend(program.conclusions_in(source));
        }
        let subjects = store.sources.graphs().flat_map(|graph| graph.triples.distinct_subjects());
        let subjects = subjects.chain(conclusions.iter().filter_map(|pattern| pattern[0]));
        let declared: BTreeSet<_> = subjects.filter(|term| term.is_iri()).collect();
        let introduced = declared.iter().chain(conclusions.iter().flatten().flatten()).filter(|term| term.is_iri());
        let namespaces = introduced.map(|term| namespace(store.terms.text(*term))).chain([USER]).collect();
        Self { store, declared, namespaces, mentions_in_rules }
    }

    fn is_own(&self, term: TermId) -> bool {
        let namespace = namespace(self.store.terms.text(term));
        namespace != GM && self.namespaces.contains(namespace) && !PUBLIC_HOSTS.iter().any(|it| namespace.contains(it))
    }

    /// Whether the term is not declared, and only one statement or rule mentions it.
    fn is_lone(&self, term: TermId) -> bool {
        if self.declared.contains(&term) {
            return false;
        }
        let Store { facts, sources, .. } = self.store;
        let mentions = facts.matching([None, Some(term), None]).chain(facts.matching([None, None, Some(term)]));
        let stated = mentions.filter(|fact| sources.asserts(*fact)).take(2).count();
        stated + self.mentions_in_rules.get(&term).unwrap_or(&0) < 2
    }

    /// Finds the class whose name is closest to that of `term`. One in the same namespace is preferred.
    fn class_like(&self, term: TermId) -> Option<TermId> {
        let Store { facts, terms, .. } = self.store;
        let in_use = facts.values_of(rdf::TYPE).chain(facts.values_of(rdfs::SUB_CLASS_OF));
        let classes = in_use.chain(self.mentions_in_rules.keys().copied()).chain(self.declared.iter().copied());
        let (own, foreign): (Vec<_>, Vec<_>) = classes
            .filter(|class| class.is_iri() && *class != term)
            .partition(|class| namespace(terms.text(*class)) == namespace(terms.text(term)));
        [own, foreign].into_iter().find_map(|classes| {
            let name = closest(self.store.plain_text(term), classes.iter().map(|class| self.store.plain_text(*class)))?;
            classes.into_iter().find(|class| self.store.plain_text(*class) == name)
        })
    }

    /// Finds a declared term of the same namespace whose name is one letter away from that of `term`.
    fn property_like(&self, term: TermId) -> Option<TermId> {
        let iri = self.store.terms.text(term);
        let written = local_name(iri);
        let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
        // A property is often named after a class, as `rack` is after `Rack`, so the first letters must agree in case.
        let is_capitalised = |name: &str| name.starts_with(char::is_uppercase);
        self.declared.iter().copied().find(|other| {
            self.store.terms.text(*other).strip_prefix(namespace(iri)).is_some_and(|name| {
                let is_close = is_slip_of(written, name) || written.eq_ignore_ascii_case(name);
                is_close && digits(written) == digits(name) && is_capitalised(written) == is_capitalised(name)
            })
        })
    }
}
