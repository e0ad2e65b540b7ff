//! Resolves the input that matches, offers and bookings share: a goal in the concept language, SPARQL or XML, and the
//! request's terms, such as the number of nodes and the ranking.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use spareval::QueryResults;

use super::ensemble::Ensemble;
use super::judge::Judge;
use super::memo::Memo;
use super::search::Matcher;
use super::service::MatchService;
use super::viewed::AppliedView;
use crate::api::{Caller, Degree};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::knowledge::catalog::{Catalog, Formula, Goal, Schema, Subject, Total, resolve_goal};
use crate::knowledge::import::File;
use crate::knowledge::import::requests::{Terms, translate};
use crate::knowledge::store::sparql::{evaluate, parse_query};
use crate::knowledge::store::{Prefixes, Store};
use crate::snapshot::Snapshot;

/// Recognises a goal in SPARQL: any comments and declarations, and then the keyword that starts a query.
pub static SPARQL: LazyLock<Regex> = LazyLock::new(|| {
    let start = r"select\s*[?$*(]|select\s+(distinct|reduced)\b|(ask|construct)\s*(\{|where\b)|describe\s+[?<]";
    Regex::new(&format!(r"(?i)^(\s|#.*\n|(prefix\s[^<]*|base\s*)<[^>]*>)*({start})")).expect("a valid pattern")
});

/// Recognises a goal in XML, by a declaration, a comment or a closed tag. A leading `<` is not enough, since a goal may
/// start with an IRI.
static XML: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^\s*<([?!]|.*(</[\w:.-]+\s*>|[\x22'\s]/>)\s*(<!--.*)?$)").expect("a valid pattern")
});

/// A goal as text, with the view and the terms that its request gives. No name has been looked up yet.
#[derive(Default)]
pub struct GoalText<'a> {
    pub goal: &'a str,
    pub view: Option<&'a str>,
    pub same: &'a [String],
    pub terms: Terms,
}

/// A [`GoalText`] whose names have been resolved against one snapshot.
pub struct ResolvedGoal {
    catalog: Arc<Catalog>,
    /// The memo of the snapshot as the view shows it.
    memo: Arc<Memo>,
    /// The snapshot without any view applied.
    pub real: Arc<Snapshot>,
    view: Option<Arc<AppliedView>>,
    pub goal: Goal,
    /// The formulas by which matches are ranked.
    pub keys: Vec<Formula>,
    pub ensemble: Ensemble,
    /// The request's terms, such as the number of nodes. If the goal is written in XML, it supplies the terms that the
    /// request leaves unset.
    pub terms: Terms,
    pub warnings: Vec<Error>,
}

impl ResolvedGoal {
    /// Returns the snapshot as the view shows it, or the real one if there is no view.
    pub fn snapshot(&self) -> &Snapshot {
        self.view.as_ref().map_or(&self.real, |view| &view.snapshot)
    }

    /// Returns the exact matches, best first.
    pub fn exact_nodes(&self) -> Vec<TermId> {
        let ranking = self.matcher().rank(&self.goal, &self.keys, Degree::Exact, usize::MAX);
        ranking.candidates.iter().map(|candidate| ranking.population.id(candidate.row)).collect()
    }

    /// A judge of single individuals, which searches nothing.
    pub fn judge(&self) -> Judge<'_> {
        Judge::with_memo(&self.snapshot().store, self.memo.clone())
    }

    pub fn matcher(&self) -> Matcher<'_> {
        match &self.view {
            Some(view) => Matcher::new(self.judge(), &view.catalog).confined_to(view.nodes.as_deref()),
            None => Matcher::new(self.judge(), &self.catalog),
        }
    }
}

impl MatchService {
    /// Parses a goal, which may also be in SPARQL or XML, and resolves it against a snapshot. The request's own terms
    /// win over those in its goal.
    pub fn resolve(&self, caller: &Caller, real: Arc<Snapshot>, goal_text: GoalText<'_>) -> Result<ResolvedGoal> {
        crate::base::write_lock::assert_not_held();
        caller.deadline.check()?;
        let view = goal_text.view.map(|name| self.viewed(caller, &real, name)).transpose()?;
        let store = &view.as_ref().map_or(&*real, |view| &view.snapshot).store;
        let memo = if view.is_some() { Arc::default() } else { self.memo.of(&real) };
        let ((goal, warnings), own) = match goal_text.goal {
            text if SPARQL.is_match(text) => ((self.sparql_goal(caller, store, text)?, Vec::new()), Terms::default()),
            text if XML.is_match(text) => {
                let (text, terms) = translate(File { path: "goal", origin: "goal", text })?;
                (resolve_goal(store, "the request as a goal", &text)?, terms)
            }
            text => (memo.goal(store, text)?, Terms::default()),
        };
        let Terms { nodes, exclusive, total, rank } = goal_text.terms;
        let terms = Terms {
            nodes: nodes.or(own.nodes),
            exclusive: exclusive || own.exclusive,
            total: total.or(own.total),
            rank: rank.or(own.rank),
        };
        let keys = terms.rank.as_ref().map_or(Ok(Vec::new()), |text| Formula::resolve(store, "rank", text))?;
        let totals = terms.total.as_ref().map_or(Ok(Vec::new()), |text| Total::resolve(store, text))?;
        let same = goal_text
            .same
            .iter()
            .flat_map(|list| list.split(','))
            .map(|name| Schema::of(store).property_called(name.trim()));
        let ensemble = Ensemble { size: terms.nodes, same: same.collect::<Result<_>>()?, totals };
        if ensemble.size == Some(0) {
            return Err(Error::new(Code::BadValue, "the number of nodes must be above zero"));
        }
        Ok(ResolvedGoal { catalog: self.catalog.clone(), memo, real, view, goal, keys, ensemble, terms, warnings })
    }

    /// Makes a goal from a SPARQL query, whose results are the exact matches. The query may first wait for a query
    /// slot.
    fn sparql_goal(&self, caller: &Caller, store: &Store, text: &str) -> Result<Goal> {
        let query = parse_query(text, None, &Prefixes::of(store))?;
        let unfit = || Error::new(Code::BadRequest, "a goal in SPARQL is a SELECT that projects ?node or ?activity");
        let _slot = caller.query_gate.as_ref().map(|wait_for_slot| wait_for_slot()).transpose()?;
        evaluate(self.dataset(store, false), &query, &self.limits(caller), |results| {
            let QueryResults::Solutions(rows) = results else { return Err(unfit()) };
            let is_projected =
                |subject: &Subject| rows.variables().iter().any(|variable| variable.as_str() == subject.noun());
            let subject = [Subject::Node, Subject::Activity].into_iter().find(is_projected).ok_or_else(unfit)?;
            let mut found = std::collections::BTreeSet::new();
            for row in rows {
                if let Some(id) = row?.get(subject.noun()).and_then(|term| store.terms.find(term)) {
                    found.insert(store.representative(id));
                }
            }
            Ok(Goal { subject, query: Some((text.to_owned(), found.into_iter().collect())), ..Goal::default() })
        })
    }
}
