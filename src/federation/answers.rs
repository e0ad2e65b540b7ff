//! Merges several brokers' matches and workflows, in the order that a single broker would give.

use std::cmp::{Ordering, Reverse};

use super::broker_filter::BrokerFilter;
use super::service::Federation;
use crate::api::federation::broker_at;
use crate::api::{Caller, ComposeRequest, Degree, Ensemble, Match, MatchRequest, Matches, Workflows};
use crate::base::diagnostic::Result;
use crate::matching::DEFAULT_LIMIT;
use crate::synthesis::{Objective, settings};

impl Federation {
    /// Matches a goal here and at the peers, and merges the answers.
    pub fn federated_matches(
        &self,
        caller: &Caller,
        request: &MatchRequest,
        brokers: &BrokerFilter,
    ) -> Result<Matches> {
        let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
        let abroad = self.match_for_peers(caller, request)?;
        // If the request is for a number of nodes that need have nothing in common, they may come from different
        // brokers. Each broker is then asked for single nodes, and the set is put together here.
        let loose = abroad.nodes.filter(|size| *size > 0 && abroad.same.is_empty() && abroad.total.is_none());
        let nodes = abroad.nodes.filter(|_| loose.is_none());
        let each = loose.unwrap_or(limit.saturating_add(request.offset));
        let abroad = MatchRequest { nodes, limit: Some(each), offset: 0, ..abroad };
        let goal = if loose.is_some() { &abroad.goal } else { &request.goal }.clone();
        let here = MatchRequest { goal, view: request.view.clone(), sparql: request.sparql, ..abroad.clone() };
        let survey = self
            .survey(&abroad, brokers, || self.matcher.matches(caller, self.sources.snapshot()?, &here))?
            .answered()?;
        let peers = survey.outcomes();
        let answers = survey.into_answers().map(|(route, answer)| labelled(answer, &route));
        let mut all = Matches { peers, ..answers.reduce(joined).unwrap_or_default() };
        all.matches.sort_by(order);
        all.diagnosis.take_if(|_| all.counts.exact > 0);
        if let Some(size) = loose {
            all.matches.retain(|it| it.degree == Degree::Exact && all.counts.exact >= size);
            all.matches.truncate(size);
            let nodes = all.matches.iter().map(|it| it.name.clone()).collect();
            let (shared, totals, summary) = Default::default();
            let set =
                Ensemble { nodes, shared, totals, summary, matching: all.counts.exact, fewest: true, broker: None };
            all.ensembles = Some(Vec::from_iter((all.counts.exact >= size).then_some(set)));
        } else if let Some(sets) = &mut all.ensembles {
            let is_open_ended = abroad.nodes.is_none() && abroad.total.is_none();
            let best_member = |set: &Ensemble| all.matches.iter().position(|it| it.broker == set.broker);
            sets.sort_by_key(|set| {
                (if is_open_ended { usize::MAX - set.nodes.len() } else { set.nodes.len() }, best_member(set))
            });
            sets.truncate(limit.max(1));
            all.matches.retain(|it| sets.first().is_some_and(|best| best.broker == it.broker));
        }
        let listed = if all.ensembles.is_some() { usize::MAX } else { limit };
        Ok(Matches { matches: all.matches.into_iter().skip(request.offset).take(listed).collect(), ..all })
    }

    /// Composes workflows here and at the peers, and merges the answers. Each workflow uses one broker's tools only.
    pub fn federated_workflows(&self, caller: &Caller, request: &ComposeRequest) -> Result<Workflows> {
        let (objective, export) = settings(request)?;
        let abroad = self.composition_for_peers(request)?;
        let here = ComposeRequest { format: None, federated: false, ..request.clone() };
        let survey = self
            .survey(&abroad, &BrokerFilter::default(), || {
                self.matcher.compose(caller, self.sources.snapshot()?, &here)
            })?
            .answered()?;
        let peers = survey.outcomes();
        let mut answers = Vec::new();
        for (route, mut answer) in survey.into_answers() {
            answer.workflows.iter_mut().for_each(|it| it.broker = Some(broker_at(&route)));
            answers.push(answer);
        }
        let complete = answers.iter().all(|it| it.complete);
        let minimal = answers.iter().all(|it| it.minimal);
        let most = request.limit.or(answers.iter().map(|it| it.workflows.len()).max()).unwrap_or(0);
        answers.sort_by_key(|it| (it.workflows.is_empty(), it.suggested, Reverse(it.missing.len().min(1))));
        let mut all = answers.remove(0);
        all.workflows
            .extend(answers.into_iter().filter(|it| it.suggested == all.suggested).flat_map(|it| it.workflows));
        all.workflows.sort_by_key(|it| {
            (!it.unused.is_empty(), if objective == Objective::Layers { it.layers } else { 0 }, it.steps.len())
        });
        all.workflows.truncate(most);
        let document = all.workflows.first().zip(export).map(|(first, export)| export(first)).transpose()?;
        Ok(Workflows { complete, minimal, document, peers, ..all })
    }
}

/// Marks each match, set, suggestion and warning in an answer with the broker that gave it.
fn labelled(mut answer: Matches, route: &[String]) -> Matches {
    let broker = broker_at(route);
    answer.matches.iter_mut().for_each(|it| it.broker = Some(broker.clone()));
    answer.ensembles.iter_mut().flatten().for_each(|it| it.broker = Some(broker.clone()));
    for suggestion in answer.diagnosis.iter_mut().flat_map(|it| &mut it.suggestions) {
        suggestion.nearest = format!("at {broker}, {}", suggestion.nearest);
    }
    if !route.is_empty() {
        answer.warnings = answer.warnings.into_iter().map(|it| it.about(&broker)).collect();
    }
    answer
}

/// Merges two brokers' answers. A diagnosis's conflict is a set of clauses that no node meets together. The merged
/// conflict is the union of both, since neither broker can meet all of those clauses.
fn joined(mut all: Matches, other: Matches) -> Matches {
    match (&mut all.diagnosis, other.diagnosis) {
        (Some(own), Some(more)) if own.impossible.is_none() => {
            own.clauses
                .iter_mut()
                .zip(more.clauses)
                .for_each(|(own, more)| own.matches = own.matches.saturating_add(more.matches));
            own.conflict.extend(Vec::from_iter(more.conflict.into_iter().filter(|it| !own.conflict.contains(it))));
            own.suggestions.extend(more.suggestions);
        }
        (own, more) => *own = more.or(own.take()),
    }
    let own = &mut all.counts;
    let more = other.counts;
    let sums = [
        (&mut own.exact, more.exact),
        (&mut own.general, more.general),
        (&mut own.possible, more.possible),
        (&mut own.near, more.near),
    ];
    sums.into_iter().chain([(&mut all.known, other.known)]).for_each(|(sum, more)| *sum = sum.saturating_add(more));
    all.matches.extend(other.matches);
    all.warnings.extend(other.warnings);
    if let Some(sets) = other.ensembles {
        all.ensembles.get_or_insert_default().extend(sets);
    }
    all
}

/// Orders matches best first, as a single broker would.
fn order(a: &Match, b: &Match) -> Ordering {
    (a.degree.cmp(&b.degree).then(a.distance.total_cmp(&b.distance)).then(b.preferred.cmp(&a.preferred)))
        .then_with(|| b.rank.partial_cmp(&a.rank).unwrap_or(Ordering::Equal))
        .then_with(|| (&a.name, &a.site).cmp(&(&b.name, &b.site)))
}
