//! Answers a request for the matches of a goal, or for an explanation of how one node or activity meets it.

use std::sync::Arc;

use super::impossible::impossibility;
use super::proofs::proof_lines;
use super::reporter::{Reporter, diagnosis, spread, unreadable_values};
use super::request::{GoalText, ResolvedGoal};
use super::search::{Candidate, Matcher, Ranking};
use super::service::MatchService;
use super::sparql::to_sparql;
use super::units::OtherUnits;
use super::verdict::Verdict;
use crate::api::{
    Caller, Counts, Degree, Diagnosis, Ensemble, ExplainRequest, Explanation, MatchRequest, Matches, Spread,
};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::Subject;
use crate::knowledge::import::requests::Terms;
use crate::knowledge::store::Prefixes;
use crate::knowledge::store::sparql::pretty;
use crate::snapshot::Snapshot;

pub const DEFAULT_LIMIT: usize = 10;
/// The most nodes that are considered when checking whether a request could be met by spreading it over several nodes.
const MAX_SPREAD: usize = 256;

impl MatchService {
    /// The nodes or activities that meet a goal, best first. The calendar plays no part.
    pub fn matches(&self, caller: &Caller, snapshot: Arc<Snapshot>, request: &MatchRequest) -> Result<Matches> {
        let terms =
            Terms { nodes: request.nodes, exclusive: false, total: request.total.clone(), rank: request.rank.clone() };
        let resolved = self.resolve(
            caller,
            snapshot,
            GoalText { goal: &request.goal, view: request.view.as_deref(), same: &request.same, terms },
        )?;
        let goal = &resolved.goal;
        let matcher = resolved.matcher();
        let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
        let store = matcher.judge.store;
        let mut reply = Matches {
            goal: goal.to_string(),
            subject: goal.subject.noun().to_owned(),
            warnings: resolved.warnings.clone(),
            ..Matches::default()
        };
        reply.sparql = match &goal.query {
            _ if !request.sparql => None,
            Some((text, _)) => Some(text.clone()),
            None => Some(pretty(&to_sparql(store, goal)?, &Prefixes::default())),
        };
        reply.known = matcher.known(goal);
        let cuts = resolved.snapshot().synthesis.cuts.iter().filter(|_| goal.subject == Subject::Activity);
        reply.warnings.extend(cuts.take(3).map(|cut| {
            Error::new(Code::CompoundBudget, cut.to_string())
                .with_command_help("`gridmatch compose` has no bound on length")
        }));
        if let Some(cause) = impossibility(store, goal) {
            return Ok(Matches {
                diagnosis: Some(Diagnosis { impossible: Some(cause), ..Diagnosis::default() }),
                ..reply
            });
        }
        let is_ensemble = resolved.ensemble.size.is_some()
            || !resolved.ensemble.same.is_empty()
            || !resolved.ensemble.totals.is_empty();
        let mut ranking = if is_ensemble {
            matcher.rank(goal, &resolved.keys, Degree::Exact, usize::MAX)
        } else {
            matcher.rank(goal, &resolved.keys, Degree::Near, limit.saturating_add(request.offset))
        };
        if is_ensemble {
            reply.ensembles = Some(ensembles(&resolved, &matcher, &mut ranking, limit));
        }
        let [exact, general, possible, near] = ranking.counts;
        let reporter = Reporter::new(&matcher.judge, goal, &resolved.keys, &ranking.population);
        // A second search is worth its time only if there are too few exact matches to fill the reply.
        if exact < limit.max(resolved.ensemble.size.unwrap_or(1)) {
            reply.warnings.extend(matcher.missed_by_units(goal, exact));
        }
        reply.warnings.extend(unreadable_values(store, &ranking));
        Ok(Matches {
            counts: Counts { exact, general, possible, near },
            matches: ranking
                .candidates
                .iter()
                .skip(request.offset)
                .map(|candidate| reporter.report(candidate))
                .collect(),
            diagnosis: (exact == 0).then(|| matcher.diagnose(goal)).flatten().map(|findings| {
                let spread = spread(goal, None)
                    .filter(|it| !is_ensemble && self.can_spread(caller, resolved.real.clone(), it, request));
                Diagnosis { spread, ..diagnosis(&matcher.judge, goal, &findings) }
            }),
            ..reply
        })
    }

    /// Whether some set of nodes meets the goal once its GPUs are spread over several nodes.
    fn can_spread(&self, caller: &Caller, snapshot: Arc<Snapshot>, spread: &Spread, request: &MatchRequest) -> bool {
        let terms = Terms { total: Some(spread.total.clone()), ..Terms::default() };
        let goal_text = GoalText { goal: &spread.goal, view: request.view.as_deref(), terms, ..GoalText::default() };
        self.resolve(caller, snapshot, goal_text).is_ok_and(|resolved| {
            let mut ranking = resolved.matcher().rank(&resolved.goal, &[], Degree::Exact, MAX_SPREAD);
            !ensembles(&resolved, &resolved.matcher(), &mut ranking, 1).is_empty()
        })
    }

    /// Why one node or activity does or does not meet a goal, with proofs of the facts that decide it.
    pub fn explain(&self, caller: &Caller, snapshot: Arc<Snapshot>, request: &ExplainRequest) -> Result<Explanation> {
        let resolved = self.resolve(
            caller,
            snapshot,
            GoalText { goal: &request.goal, view: request.view.as_deref(), ..GoalText::default() },
        )?;
        let goal = &resolved.goal;
        let matcher = resolved.matcher();
        let judge = &matcher.judge;
        let population = matcher.table(goal, &[]).population;
        let row = population.find(judge.store, &request.node)?;
        let id = population.id(row);
        let is_considered = matcher.rows(goal, &population).contains(&row);
        let verdict = if is_considered { judge.individual(id, &goal.conditions) } else { Verdict::NONE };
        let preferred =
            goal.preferences.iter().filter(|preference| judge.individual(id, [*preference]).is_exact()).count();
        let mut node = Reporter::new(judge, goal, &[], &population).report(&Candidate {
            row,
            verdict,
            preferred,
            ranks: Default::default(),
        });
        let prefixes = Prefixes::of(judge.store);
        for (clause, condition) in node.clauses.iter_mut().zip(&goal.conditions) {
            clause.reason = Some(clause.remark.clone().unwrap_or_else(|| judge.reason(id, condition)));
            if request.proof != Some(false) {
                let facts = judge.evidence(id, condition).into_iter();
                clause.evidence = facts.flat_map(|fact| proof_lines(resolved.snapshot(), &prefixes, fact)).collect();
            }
        }
        let left_out = (!is_considered).then(|| {
            if goal.query.is_some() { "it is not among the query's rows" } else { "it is not in the view" }.to_owned()
        });
        let by_units = || {
            let other = OtherUnits::of(goal).filter(|_| !verdict.is_exact())?;
            judge.individual(id, &other.goal.conditions).is_exact().then(|| other.remark("it"))
        };
        let note = left_out.or_else(|| impossibility(judge.store, goal)).or_else(by_units);
        Ok(Explanation { goal: goal.to_string(), node, note })
    }
}

/// Returns the best set of nodes from each group of nodes that agree on the `same` properties, best first. A group with
/// no suitable set is left out. `ranking` is cut down to the members of the first set.
fn ensembles(resolved: &ResolvedGoal, matcher: &Matcher<'_>, ranking: &mut Ranking, limit: usize) -> Vec<Ensemble> {
    let wanted = &resolved.ensemble;
    let judge = &matcher.judge;
    let nodes: Vec<_> = ranking.candidates.iter().map(|candidate| ranking.population.id(candidate.row)).collect();
    let contributions: Vec<_> = nodes.iter().map(|node| wanted.contribution(judge, &resolved.goal, *node)).collect();
    let is_open_ended = wanted.size.is_none() && wanted.totals.is_empty();
    let chosen = wanted.groups(judge, &resolved.goal, &nodes).into_iter().filter_map(|(key, members)| {
        let (chosen, is_fewest) = if is_open_ended {
            (members.iter().copied().take(limit.max(1)).collect(), true)
        } else {
            wanted.choose(&members, &contributions)?
        };
        Some((chosen, is_fewest, key, members.len()))
    });
    let mut chosen: Vec<(Vec<usize>, _, _, _)> = chosen.collect();
    chosen.sort_by_key(|(members, ..)| {
        (if is_open_ended { usize::MAX - members.len() } else { members.len() }, members.iter().sum::<usize>())
    });
    let ensembles = chosen.iter().take(limit.max(1)).map(|(members, fewest, key, matching)| {
        let totals = wanted
            .totals
            .iter()
            .enumerate()
            .map(|(at, total)| (total, members.iter().map(|it| contributions[*it][at]).sum::<f64>()));
        Ensemble {
            nodes: members
                .iter()
                .map(|at| ranking.population.key(ranking.candidates[*at].row).name.to_string())
                .collect(),
            shared: wanted.same.iter().map(|property| property.name.clone()).zip(key.iter().cloned()).collect(),
            totals: totals.clone().map(|(total, sum)| (total.name.clone(), sum)).collect(),
            summary: totals
                .map(|(total, sum)| format!("{} {}", total.name, total.path.dimension.rounded(sum)))
                .chain(key.iter().cloned())
                .collect::<Vec<_>>()
                .join(", "),
            matching: *matching,
            fewest: *fewest,
            broker: None,
        }
    });
    let ensembles = ensembles.collect();
    ranking.candidates =
        chosen.iter().take(1).flat_map(|(members, ..)| members).map(|at| ranking.candidates[*at].clone()).collect();
    ensembles
}
