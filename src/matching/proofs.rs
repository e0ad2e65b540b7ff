//! Explains why a fact holds, as a proof from rules and asserted facts.

use std::sync::Arc;

use oxigraph::model::{BlankNodeRef, LiteralRef, Term};
use rustc_hash::FxHashSet;
use spargebra::GraphUpdateOperation;

use crate::api::{Proof, ProofLine, WhyRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Quantity, TermId};
use crate::base::vocab::{USER, gm, rdf};
use crate::knowledge::catalog::{Schema, names_behind};
use crate::knowledge::concept::ast::{Name, NameForm};
use crate::knowledge::store::sparql::parse_update;
use crate::knowledge::store::{Datum, Prefixes, Store, Triple};
use crate::snapshot::Snapshot;

/// A proof of a fact, down to asserted facts and their sources.
pub fn why(snapshot: Arc<Snapshot>, request: &WhyRequest) -> Result<Proof> {
    let store = &snapshot.store;
    let schema = Schema::of(&snapshot.store);
    let written = [&request.subject, &request.predicate, &request.object].map(|text| text.trim());
    let subjects = meanings(&schema, written[0], false)?;
    let predicates = meanings(&schema, written[1], true)?;
    let objects = meanings(&schema, written[2], false);
    let stated = || {
        subjects.iter().flat_map(|s| predicates.iter().flat_map(|p| store.facts.matching([Some(*s), Some(*p), None])))
    };
    let is_meant =
        |fact: &Triple| objects.as_ref().is_ok_and(|ids| ids.contains(&fact[2])) || spells(store, written[2], fact[2]);
    if let Some(fact) = stated().find(is_meant) {
        return Ok(Proof { proof: proof_lines(&snapshot, &schema.prefixes, fact) });
    }
    let others: Vec<_> = stated()
        .filter(|fact| !fact[2].is_blank())
        .take(12)
        .map(|fact| schema.prefixes.show_id(store, fact[2]))
        .collect();
    let error = Error::new(Code::NotEntailed, format!("`{}` is neither asserted nor derived", written.join(" ")));
    match objects {
        Err(unknown) if predicates == [rdf::TYPE] => Err(unknown),
        _ => Err(error.with_notes((!others.is_empty()).then(|| format!("it does hold for {}", others.join(", "))))),
    }
}

/// Returns the lines of the fact's proof in depth-first order. A fact that is needed twice is proved only once.
pub fn proof_lines(snapshot: &Snapshot, prefixes: &Prefixes, fact: Triple) -> Vec<ProofLine> {
    let store = &snapshot.store;
    let mut proof = snapshot.program.prove(store, fact).unwrap_or_default();
    let mut lines = Vec::new();
    let mut shown = FxHashSet::default();
    let mut pending = vec![(0, fact)];
    while let Some((depth, fact)) = pending.pop() {
        let mut line = ProofLine { depth, fact: prefixes.show_triple(store, fact), ..ProofLine::default() };
        line.sources = store.sources.graphs_asserting(fact).map(|graph| graph.source.to_string()).collect();
        if line.sources.is_empty()
            && !proof.contains_key(&fact)
            && let Some(step) = snapshot.synthesis.explain(store, fact)
        {
            for (premise, step) in step.premises.iter().flat_map(|it| snapshot.program.prove(store, *it)).flatten() {
                proof.entry(premise).or_insert(step);
            }
            proof.insert(fact, step);
        }
        if let Some(explanation) = snapshot.defined.explain(store, fact).filter(|_| line.sources.is_empty()) {
            line.rule = Some(explanation.name.to_owned());
            line.absent = explanation.absences;
            line.repeated = !shown.insert(fact);
            for premise in explanation.premises.into_iter().rev().filter(|_| !line.repeated) {
                for (derived, step) in snapshot.program.prove(store, premise).unwrap_or_default() {
                    proof.entry(derived).or_insert(step);
                }
                pending.push((depth + 1, premise));
            }
        } else if line.sources.is_empty() && store.sources.recognised.contains(fact) {
            line.rule = Some("recognise".to_owned());
            line.repeated = !shown.insert(fact);
            for name in names_behind(store, fact[0]).into_iter().rev().filter(|_| !line.repeated) {
                proof.extend(snapshot.program.prove(store, name).unwrap_or_default());
                pending.push((depth + 1, name));
            }
        } else if store.sources.repeats.contains(fact) {
            line.rule = Some("same-restriction".to_owned());
        } else if let Some(step) = proof.get(&fact) {
            let show = |term: Option<TermId>| term.map_or("?".to_owned(), |id| prefixes.show_id(store, id));
            line.rule = Some(step.rule.name.to_string());
            line.rule_location = Some(step.rule.location.file_and_line());
            line.absent = step.absences.iter().map(|pattern| pattern.map(show).join(" ")).collect();
            line.repeated = !shown.insert(fact);
            pending.extend(step.premises.iter().rev().filter(|_| !line.repeated).map(|premise| (depth + 1, *premise)));
        }
        lines.push(line);
    }
    lines
}

/// The terms that a word may stand for: as SPARQL reads it, or as the name of a class, a property or an individual.
fn meanings(schema: &Schema<'_>, text: &str, is_predicate: bool) -> Result<Vec<TermId>> {
    let Store { terms, facts, .. } = schema.store;
    let unknown = || Error::new(Code::UnknownName, format!("nothing is known of `{text}`"));
    if let Some(label) = text.strip_prefix("_:") {
        return terms.find(BlankNodeRef::new_unchecked(label)).map(|id| vec![id]).ok_or_else(unknown);
    }
    if let Some(term) = sparql_term(text, &schema.prefixes) {
        return terms.find(&term).map(|id| vec![id]).ok_or_else(unknown);
    }
    let name = Name { text, form: NameForm::Local(text) };
    if is_predicate {
        return if text == "a" { Ok(vec![rdf::TYPE]) } else { schema.property(name).map(|id| vec![id]) };
    }
    let named =
        terms.find(LiteralRef::new_simple_literal(text)).into_iter().flat_map(|name| facts.subjects(gm::NAME, name));
    let by_iri = [text.to_owned(), format!("{USER}{text}")].into_iter().filter_map(|iri| terms.find_iri(&iri));
    let mut found: Vec<_> = named.chain(by_iri).chain(schema.class(name)).chain(schema.property(name)).collect();
    found.sort_unstable();
    found.dedup();
    if found.is_empty() {
        found.extend(facts.distinct_subjects().filter(|id| id.is_iri() && schema.store.plain_text(*id) == text));
    }
    if found.is_empty() {
        Err(schema.class(name).err().filter(|it| it.message().ends_with('?')).unwrap_or_else(unknown))
    } else {
        Ok(found)
    }
}

/// Parses the text as one RDF term in SPARQL's syntax.
fn sparql_term(text: &str, prefixes: &Prefixes) -> Option<Term> {
    match &parse_update(&format!("INSERT DATA {{ <urn:s> <urn:p> {text} }}"), None, prefixes).ok()?.operations[..] {
        [GraphUpdateOperation::InsertData { data }] if data.len() == 1 => Some(data[0].object.clone()),
        _ => None,
    }
}

/// Whether a literal has the value that the text gives, in whatever spelling or unit.
fn spells(store: &Store, text: &str, value: TermId) -> bool {
    store.terms.literal(value).is_some_and(|literal| {
        literal.value() == text
            || Quantity::parse(text, None).is_ok_and(|it| Some(it.value) == Datum::of(literal).number())
    })
}
