//! Finds the terms that a fixed vocabulary does not have: one of the W3C's, or the foundation ontology.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use strsim::damerau_levenshtein;

use super::standards::{STANDARDS, Standard};
use crate::base::diagnostic::{Code, Error, closest, is_slip_of};
use crate::base::values::TermId;
use crate::base::vocab::{GM, gm, rdf, rdfs};
use crate::knowledge::reason::Program;
use crate::knowledge::store::{BUILT_IN, Prefixes, Store};

/// The most edits by which a namespace may differ from a standard one, and still be taken for a misspelling of it.
const MAX_NAMESPACE_EDITS: usize = 2;

/// A term that is probably misspelt.
pub struct Slip<'a> {
    pub iri: &'a str,
    pub finding: Error,
}

/// Finds the unknown terms in the statements and the rules of `source`, the datatypes of their literals included.
pub fn unknown_terms<'a>(store: &'a Store, program: &Program, source: &str) -> Vec<Slip<'a>> {
    let built_in = store.sources.graphs().filter(|graph| graph.source.starts_with(BUILT_IN));
    let foundation: BTreeSet<_> = built_in.flat_map(|graph| graph.triples.iter().map(|fact| fact[0])).collect();
    let stated = store.sources.graphs_of(source).flat_map(|graph| graph.triples.iter().flatten());
    let mut seen = FixedBitSet::new();
    let mut datatypes = BTreeSet::new();
    let mut slips = Vec::new();
    for term in stated.chain(program.constants_in(source)).filter(|term| !term.is_blank()) {
        if seen.contains(term.slot()) {
            continue;
        }
        seen.grow_and_insert(term.slot());
        if let Some(literal) = store.terms.literal(term) {
            datatypes.insert(literal.datatype().as_str());
            continue;
        }
        let iri = store.terms.text(term);
        let finding = unknown_to_foundation(store, &foundation, term).or_else(|| unknown_to_standards(iri));
        slips.extend(finding.map(|finding| Slip { iri, finding }));
    }
    datatypes.retain(|datatype| slips.iter().all(|slip| slip.iri != *datatype));
    slips.extend(datatypes.into_iter().filter_map(|iri| Some(Slip { iri, finding: unknown_to_standards(iri)? })));
    slips
}

/// Returns the local name of a term in our own namespace.
fn our_name(store: &Store, term: TermId) -> Option<&str> {
    store.terms.text(term).strip_prefix(GM).filter(|local| term.is_iri() && !local.is_empty() && !local.contains(':'))
}

fn unknown_to_foundation(store: &Store, foundation: &BTreeSet<TermId>, term: TermId) -> Option<Error> {
    let local = our_name(store, term)?;
    // A source may declare a term of its own in our namespace. That is unwise, but it is not a misspelling.
    let declarations = [rdf::TYPE, rdfs::SUB_CLASS_OF, rdfs::SUB_PROPERTY_OF];
    let is_declared = declarations.iter().any(|property| store.sources.objects(term, *property).next().is_some());
    if foundation.is_empty() || foundation.contains(&term) || is_declared {
        return None;
    }
    let finding = Error::new(Code::UnknownName, format!("gm:{local} is not in the foundation ontology"));
    Some(match foundation.iter().find(|known| store.text_of(**known, gm::SHORT_NAME) == Some(local)) {
        Some(meant) => {
            let meant = Prefixes::default().show_id(store, *meant);
            finding.with_help(format!("`{local}` is only the short name of {meant}"))
        }
        None => finding.suggesting(local, foundation.iter().filter_map(|known| our_name(store, *known))),
    })
}

fn unknown_to_standards(iri: &str) -> Option<Error> {
    let home = STANDARDS.iter().find_map(|standard| Some((standard, iri.strip_prefix(standard.namespace)?)));
    let Some((standard, local)) = home else { return misspelt_namespace(iri) };
    if standard.has(local) {
        return None;
    }
    let hint = meant_term(standard, local).map(|term| format!("; did you mean `{term}`?")).unwrap_or_default();
    Some(Error::new(Code::UnknownName, format!("{}:{local} is not a term of {}{hint}", standard.prefix, standard.name)))
}

/// Guesses the prefixed name that was meant. The name may be misspelt, or belong to another vocabulary, or both.
fn meant_term(written_in: &Standard, local: &str) -> Option<String> {
    let name = |standard: &Standard, term: &str| format!("{}:{term}", standard.prefix);
    let same_in =
        |standard: &Standard| Some(name(standard, standard.terms().find(|it| it.eq_ignore_ascii_case(local))?));
    let nearly_in = |standard: &Standard| Some(name(standard, standard.terms().find(|it| is_slip_of(local, it))?));
    same_in(written_in)
        .or_else(|| STANDARDS.iter().find_map(same_in))
        .or_else(|| closest(local, written_in.terms()).map(|term| name(written_in, term)))
        .or_else(|| STANDARDS.iter().find_map(nearly_in))
}

/// Reports a standard's term in a namespace that is nearly the standard's, as with `https` or without the `#`.
fn misspelt_namespace(iri: &str) -> Option<Error> {
    if !iri.contains("w3.org/") {
        return None;
    }
    STANDARDS.iter().find_map(|standard| {
        let namespaces = standard.terms().filter_map(|term| iri.strip_suffix(term));
        let written = namespaces.min_by_key(|namespace| namespace.len())?;
        // SWRL's built-ins have a namespace that is one letter away from SWRL's own.
        let is_near =
            damerau_levenshtein(written, standard.namespace) <= MAX_NAMESPACE_EDITS && !written.ends_with("swrlb#");
        let message =
            format!("<{iri}> is not a term of {}; did you mean the namespace <{}>?", standard.name, standard.namespace);
        is_near.then(|| Error::new(Code::UnknownName, message))
    })
}
