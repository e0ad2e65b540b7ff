//! Tests expectations against a snapshot.

use std::sync::Arc;

use oxigraph::sparql::QueryResults;

use super::syntax::{Expectation, entries, parse};
use crate::api::{Caller, File, Match, MatchRequest, Matches, WhyRequest};
use crate::base::diagnostic::{Code, Error, Location, Result, counted};
use crate::knowledge::store::Prefixes;
use crate::knowledge::store::sparql::{evaluate, parse_query};
use crate::matching::{MatchService, why};
use crate::snapshot::Snapshot;

/// The most names that a message lists.
const MAX_LISTED: usize = 20;

pub struct Examiner<'a> {
    pub matcher: &'a MatchService,
    pub caller: &'a Caller,
    pub snapshot: &'a Arc<Snapshot>,
}

impl Examiner<'_> {
    /// Returns the outcome of each expectation in the file. One that cannot be read or answered fails too, and so does
    /// a file that has none.
    pub fn test_all(&self, file: &File) -> Vec<Result<()>> {
        let entries = entries(&file.text);
        if entries.is_empty() {
            return vec![Err(Error::new(Code::Syntax, "the file holds no expectations").about(&file.path))];
        }
        let outcomes = entries.into_iter().map(|entry| {
            let outcome = parse(&entry.text).and_then(|expectation| self.test(expectation));
            outcome.map_err(|failure| failure.located(Location::of_span(&file.path, &file.text, entry.place)))
        });
        outcomes.collect()
    }

    fn test(&self, expectation: Expectation<'_>) -> Result<()> {
        self.caller.deadline.check()?;
        match expectation {
            Expectation::Matches { goal, names } => self.test_matches(goal, &names),
            Expectation::Count { goal, count } => self.test_count(goal, count),
            Expectation::Fact { terms, follows } => self.test_fact(terms, follows),
            Expectation::Ask { query, answer } => self.test_ask(query, answer),
        }
    }

    fn best_matches(&self, goal: &str, limit: usize) -> Result<Matches> {
        let request = MatchRequest { limit: Some(limit.max(1)), ..MatchRequest::new(goal) };
        self.matcher.matches(self.caller, self.snapshot.clone(), &request)
    }

    fn exact_matches(&self, goal: &str) -> Result<Vec<Match>> {
        let count = self.best_matches(goal, 1)?.counts.exact;
        let mut matches = self.best_matches(goal, count)?.matches;
        matches.truncate(count);
        Ok(matches)
    }

    fn test_matches(&self, goal: &str, names: &[&str]) -> Result<()> {
        let mut unexpected = self.exact_matches(goal)?;
        let got = list(unexpected.iter().map(full_name));
        let mut missing = Vec::new();
        // A name with a site takes its match first, because a bare name could take the same one.
        let (with_site, bare): (Vec<&str>, Vec<&str>) = names.iter().partition(|name| name.contains('/'));
        for name in with_site.into_iter().chain(bare) {
            match unexpected.iter().position(|found| found.name == name || full_name(found) == name) {
                Some(position) => _ = unexpected.remove(position),
                None => missing.push(name.to_owned()),
            }
        }
        if missing.is_empty() && unexpected.is_empty() {
            return Ok(());
        }
        let mut notes = Vec::new();
        if !missing.is_empty() {
            notes.push(format!("missing: {}", list(missing.into_iter())));
        }
        if !unexpected.is_empty() {
            notes.push(format!("not expected: {}", list(unexpected.iter().map(full_name))));
        }
        let expected = list(names.iter().map(|name| (*name).to_owned()));
        Err(unmet(format!("expected {expected}, but got {got}")).with_notes(notes))
    }

    fn test_count(&self, goal: &str, expected: usize) -> Result<()> {
        let Matches { counts, matches, .. } = self.best_matches(goal, MAX_LISTED + 1)?;
        if counts.exact == expected {
            return Ok(());
        }
        let best = list(matches.iter().take(counts.exact).map(full_name));
        let failure = unmet(format!("expected {}, but got {}", counted(expected, "exact match"), counts.exact));
        Err(failure.with_notes((counts.exact > 0).then(|| format!("they are {best}"))))
    }

    fn test_fact(&self, terms: [&str; 3], should_follow: bool) -> Result<()> {
        let fact = terms.join(" ");
        let [subject, predicate, object] = terms.map(str::to_owned);
        match (why(self.snapshot.clone(), &WhyRequest { subject, predicate, object }), should_follow) {
            (Err(error), _) if error.code() != Code::NotEntailed => Err(error),
            (Ok(_), true) | (Err(_), false) => Ok(()),
            (Err(error), true) => {
                Err(unmet(format!("expected `{fact}` to follow, but it does not")).with_notes(error.notes().to_vec()))
            }
            (Ok(proof), false) => {
                let asserted = proof.proof.iter().filter(|line| !line.sources.is_empty()).take(MAX_LISTED);
                let notes = asserted.map(|line| format!("{} ({})", line.fact, line.sources.join(", ")));
                Err(unmet(format!("expected `{fact}` not to follow, but it does")).with_notes(notes))
            }
        }
    }

    fn test_ask(&self, query: &str, expected: bool) -> Result<()> {
        let store = &self.snapshot.store;
        let query = parse_query(query, None, &Prefixes::of(store))?;
        let limits = self.matcher.limits(self.caller);
        let dataset = self.matcher.dataset(store, false);
        let answer = evaluate(dataset, &query, &limits, |results| Ok(matches!(results, QueryResults::Boolean(true))))?;
        if answer == expected { Ok(()) } else { Err(unmet(format!("expected {expected}, but got {answer}"))) }
    }
}

fn unmet(message: String) -> Error {
    Error::new(Code::UnmetExpectation, message)
}

/// A match's name, after its site if it has one.
fn full_name(found: &Match) -> String {
    found.site.as_ref().map_or_else(|| found.name.clone(), |site| format!("{site}/{}", found.name))
}

/// Lists the first few names in alphabetical order.
fn list(names: impl Iterator<Item = String>) -> String {
    let mut names: Vec<_> = names.collect();
    names.sort();
    match names.len() {
        0 => "none".to_owned(),
        count if count > MAX_LISTED => format!("{}, …", names[..MAX_LISTED].join(", ")),
        _ => names.join(", "),
    }
}
