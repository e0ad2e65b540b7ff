//! Checks a source once it is in the store, and warns of likely mistakes in it.

mod axioms;
mod conflicts;
mod hardware;
mod terms;

use super::Schema;
use crate::base::diagnostic::{Code, Error};
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::reason::Program;
use crate::knowledge::store::{Store, Triple};

/// How many findings of one kind are reported in full. The rest are only counted.
const MAX_OF_A_KIND: usize = 10;

/// Collects the findings. Each check looks at the current `source`.
struct Review<'a> {
    schema: Schema<'a>,
    store: &'a Store,
    source: &'a str,
    findings: Vec<Error>,
}

/// Returns warnings of likely mistakes in `sources`, and of the contradictions that are in `store` but not in
/// `earlier`.
pub fn review(earlier: &Store, store: &Store, program: &Program, sources: &[&str]) -> Vec<Error> {
    let mut review = Review { schema: Schema::of(store), store, source: "", findings: Vec::new() };
    for source in sources {
        review.source = source;
        review.wrong_values();
        review.unreadable_requirements();
        review.unsatisfiable_classes();
        review.unsupported_axioms();
        review.missing_imports();
        review.unclassified_parts();
        review.unreadable_patterns();
        review.unreadable_targets();
        review.shared_devices();
        review.conflicts();
    }
    review.findings.extend(new_contradictions(earlier, store, program));
    review.findings
}

/// Returns a warning for each contradiction that is in `store` but not in `earlier`, with the facts that clash.
pub fn new_contradictions(earlier: &Store, store: &Store, program: &Program) -> Vec<Error> {
    let all = store.facts.matching([None, Some(gm::CONTRADICTION), None]);
    let new: Vec<_> = all.filter(|fact| !earlier.facts.contains(*fact)).collect();
    if new.is_empty() {
        return Vec::new();
    }
    let mut review = Review { schema: Schema::of(store), store, source: "", findings: Vec::new() };
    review.report(new, |review, fact| review.contradiction(program, fact));
    review.findings
}

impl<'a> Review<'a> {
    /// The source's statements.
    fn statements(&self) -> impl Iterator<Item = Triple> + use<'a> {
        self.store.sources.graphs_of(self.source).flat_map(|graph| graph.triples.iter())
    }

    /// Returns the source's statements with this predicate. If the predicate is rare, they are found through the
    /// store's index, without reading the whole source.
    fn statements_with(&self, predicate: TermId) -> impl Iterator<Item = Triple> + use<'a> {
        let graphs: Vec<_> = self.store.sources.graphs_of(self.source).collect();
        let all = self.store.facts.matching([None, Some(predicate), None]);
        let from_store = all.estimate() < graphs.iter().map(|graph| graph.triples.len()).sum::<usize>() / 8;
        let few = from_store.then(|| all.filter(move |fact| graphs.iter().any(|graph| graph.triples.contains(*fact))));
        let many = (!from_store).then(|| self.statements().filter(move |fact| fact[1] == predicate));
        few.into_iter().flatten().chain(many.into_iter().flatten())
    }

    fn show(&self, id: TermId) -> String {
        self.schema.prefixes.show_id(self.store, id)
    }

    /// Adds a finding, made by `to_finding`, for each of the first few culprits, and one more that counts the rest.
    fn report<T>(&mut self, culprits: Vec<T>, to_finding: impl Fn(&Self, T) -> Error) {
        let others = culprits.len().saturating_sub(MAX_OF_A_KIND);
        let mut findings: Vec<_> =
            culprits.into_iter().take(MAX_OF_A_KIND).map(|culprit| to_finding(self, culprit)).collect();
        if others > 0
            && let Some(last) = findings.last()
        {
            findings.push(Error::new(last.code(), format!("and {others} more of that kind")));
        }
        self.findings.extend(findings);
    }

    /// Makes a finding about the current source.
    fn finding(&self, code: Code, message: String) -> Error {
        Error::new(code, message).about(self.source)
    }

    /// Makes the warning for a contradiction. Its notes list the asserted facts from which the contradiction follows.
    fn contradiction(&self, program: &Program, fact: Triple) -> Error {
        let store = self.store;
        let proof = program.prove(store, fact).unwrap_or_default();
        let mut pending = vec![fact];
        let mut seen = rustc_hash::FxHashSet::default();
        let mut notes = Vec::new();
        while let Some(fact) = pending.pop() {
            match proof.get(&fact) {
                Some(step) => pending.extend(step.premises.iter().rev().filter(|premise| seen.insert(**premise))),
                None if store.sources.recognised.contains(fact) && !store.sources.asserts(fact) => {
                    pending.extend(super::names_behind(store, fact[0]).into_iter().filter(|name| seen.insert(*name)));
                }
                None if store.sources.repeats.contains(fact) => {}
                None => {
                    let sources: Vec<_> = store.sources.graphs_asserting(fact).map(|graph| &*graph.source).collect();
                    // The blank nodes inside built-in axioms would mean nothing to the reader.
                    let is_detail = fact[0].is_blank()
                        && sources.iter().all(|source| source.starts_with(crate::knowledge::store::BUILT_IN));
                    if !is_detail {
                        let statement = self.schema.prefixes.show_triple(store, fact);
                        notes.push(format!("{statement} ({})", sources.join(", ")));
                    }
                }
            }
        }
        Error::new(Code::Inconsistent, format!("{} {}", self.show(fact[0]), store.terms.text(fact[2])))
            .with_notes(notes)
    }
}
