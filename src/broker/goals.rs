//! A goal in any of its forms to the one form that matching takes.

use std::sync::LazyLock;

use regex::Regex;
use spareval::QueryResults;

use super::{Broker, Cancellation};
use crate::catalog::{Goal, Subject, resolve_goal};
use crate::diagnostic::{Code, Error, Result};
use crate::store::sparql::{evaluate, parse_query};
use crate::store::{Prefixes, Store};

/// Comments and declarations, and then the word that starts a query.
static SPARQL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(\s|#.*\n|(prefix\s[^<]*|base\s*)<[^>]*>)*(select\s*[?$*(]|select\s+(distinct|reduced)\b|(ask|construct)\s*(\{|where\b)|describe\s+[?<])").expect("a valid pattern")
});

impl Broker {
    /// The goal, and warnings about it.
    pub(super) fn goal(&self, store: &Store, text: &str) -> Result<(Goal, Vec<Error>)> {
        if SPARQL.is_match(text) {
            Ok((self.sparql_goal(store, text)?, Vec::new()))
        } else {
            resolve_goal(store, "goal", text)
        }
    }

    /// Runs the query; its rows are the exact matches.
    fn sparql_goal(&self, store: &Store, text: &str) -> Result<Goal> {
        let query = parse_query(text, None, &Prefixes::of(store))?;
        let unfit = || Error::new(Code::BadRequest, "a goal in SPARQL is a SELECT that projects ?node or ?activity");
        evaluate(self.dataset(store, false), &query, &self.limits(Cancellation::default()), |results| {
            let QueryResults::Solutions(rows) = results else { return Err(unfit()) };
            let is_projected =
                |subject: &Subject| rows.variables().iter().any(|variable| variable.as_str() == subject.noun());
            let subject = [Subject::Node, Subject::Activity].into_iter().find(is_projected).ok_or_else(unfit)?;
            let mut found = std::collections::BTreeSet::new();
            for row in rows {
                found.extend(
                    row?.get(subject.noun()).and_then(|term| store.terms.find(term)).map(|id| store.representative(id)),
                );
            }
            Ok(Goal { subject, query: Some((text.to_owned(), found.into_iter().collect())), ..Goal::default() })
        })
    }
}
