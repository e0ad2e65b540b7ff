//! Turns the results of matching into the verdicts, suggestions and warnings of a reply.

use super::diagnosis::Findings;
use super::judge::Judge;
use super::search::{Candidate, Ranking};
use crate::api::Summary;
use crate::api::{ClauseCount, ClauseVerdict, Diagnosis, Match, Spread, Suggestion};
use crate::base::diagnostic::{Code, Error, counted};
use crate::base::values::Dimension;
use crate::base::vocab::gm;
use crate::knowledge::catalog::Formula;
use crate::knowledge::catalog::{Condition, Goal, Population, Profile, Schema, Shape, key_of};
use crate::knowledge::store::Store;

/// Puts into words why a goal has no exact match, and which changes would give it some.
pub fn diagnosis(judge: &Judge<'_>, goal: &Goal, findings: &Findings) -> Diagnosis {
    let clauses = goal.conditions.iter().zip(&findings.meeting);
    let suggestions = findings.relaxations.iter().map(|relaxation| {
        let changes = relaxation.changes.iter().map(|(at, new)| change(&goal.conditions[*at], new.as_ref()));
        let verdicts = judge.by_clause(&goal.conditions, &judge.profile(relaxation.nearest, &goal.conditions));
        let remarks: Vec<_> = verdicts.into_iter().filter_map(|(_, remark)| remark).collect();
        Suggestion {
            nearest: format!("{}: {}", key_of(judge.store, relaxation.nearest), remarks.join("; ")),
            change: changes.collect::<Vec<_>>().join(", and "),
            goal: relaxation.applied_to(goal).to_string(),
            matches: relaxation.count,
        }
    });
    Diagnosis {
        impossible: None,
        clauses: clauses.map(|(clause, count)| ClauseCount { clause: clause.to_string(), matches: *count }).collect(),
        conflict: findings.conflict.iter().map(|at| goal.conditions[*at].to_string()).collect(),
        suggestions: suggestions.collect(),
        spread: None,
    }
}

/// Rewrites a goal that asks for several GPUs on one node as a goal for one GPU, with a total over several nodes.
/// `gpus` is the request's own count, if it has one. Returns `None` unless exactly one clause is about devices.
pub fn spread(goal: &Goal, gpus: Option<usize>) -> Option<Spread> {
    let mut goal = goal.clone();
    let mut devices = goal.conditions.iter_mut().filter(|it| it.device_clauses() > 0);
    let (Some(Condition::Has(part)), None) = (devices.next(), devices.next()) else { return None };
    let count = gpus.unwrap_or(0).max(std::mem::replace(&mut part.count, 1) as usize);
    (count > 1 && part.role.term.id == gm::HAS_GPU && !part.is_linked)
        .then(|| Spread { goal: goal.to_string(), total: format!("gpus >= {count}") })
}

/// Describes how a clause is weakened or dropped, naming only the part that changes: `40GB instead of 80GB`.
pub fn change(old: &Condition, new: Option<&Condition>) -> String {
    match (old, new) {
        (_, None) => format!("without {old}"),
        (Condition::Compare(old), Some(Condition::Compare(new))) if old.operator == new.operator => {
            format!("{} {} instead of {}", old.property, new.bound, old.bound)
        }
        (Condition::Compatible(old), Some(Condition::Compatible(new))) => {
            format!("{} instead of {}", new.value, old.value)
        }
        (Condition::Has(was), Some(Condition::Has(is)))
            if was.conditions.len() == is.conditions.len() && was.is_linked == is.is_linked =>
        {
            let count = (was.count != is.count).then(|| format!("{} instead of {}", is.count, was.count));
            let inner = was
                .conditions
                .iter()
                .zip(&is.conditions)
                .filter(|(a, b)| a.to_string() != b.to_string())
                .map(|(a, b)| change(a, Some(b)));
            format!("{}: {}", was.role.term, count.into_iter().chain(inner).collect::<Vec<_>>().join(", "))
        }
        (_, Some(new)) => format!("{new} instead of {old}"),
    }
}

/// Turns ranked candidates into the matches of a reply, each with a verdict on every clause.
pub struct Reporter<'a> {
    judge: &'a Judge<'a>,
    schema: Schema<'a>,
    goal: &'a Goal,
    /// The dimension of each rank key.
    rank_dimensions: Vec<Dimension>,
    population: &'a Population,
    shape: Shape,
    clauses: Vec<String>,
}

impl<'a> Reporter<'a> {
    pub fn new(judge: &'a Judge<'a>, goal: &'a Goal, keys: &[Formula], population: &'a Population) -> Self {
        let clauses = goal.conditions.iter().map(ToString::to_string).collect();
        Self {
            judge,
            schema: Schema::of(judge.store),
            goal,
            population,
            rank_dimensions: keys.iter().map(Formula::dimension).collect(),
            shape: Shape::for_conditions(&goal.conditions),
            clauses,
        }
    }

    pub fn report(&self, candidate: &Candidate) -> Match {
        let store = self.judge.store;
        let id = self.population.id(candidate.row);
        let key = self.population.key(candidate.row);
        // Every clause of an exact match is met, so its profile need not be read.
        let profile = (!candidate.verdict.is_exact()).then(|| Profile::read(store, id, &self.shape));
        let verdicts = profile.map(|profile| self.judge.by_clause(&self.goal.conditions, &profile));
        let mut verdicts = verdicts.into_iter().flatten();
        let clauses = self.clauses.iter().map(|clause| {
            let (verdict, remark) = verdicts.next().unwrap_or((candidate.verdict, None));
            ClauseVerdict {
                clause: clause.clone(),
                degree: verdict.degree,
                distance: verdict.distance,
                remark,
                reason: None,
                evidence: Vec::new(),
            }
        });
        let in_words = |(rank, dimension): (&f64, &Dimension)| {
            if rank.is_finite() { dimension.rounded(*rank) } else { "?".to_owned() }
        };
        let rank = candidate.ranks.iter().zip(&self.rank_dimensions).map(in_words).collect();
        Match {
            name: key.name.to_string(),
            site: key.site.as_deref().map(str::to_owned),
            broker: None,
            iri: store.terms.text(id).to_owned(),
            degree: candidate.verdict.degree,
            distance: candidate.verdict.distance,
            preferred: candidate.preferred,
            rank: candidate.ranks.iter().map(|rank| rank.is_finite().then_some(*rank)).collect(),
            clauses: clauses.collect(),
            values: self
                .goal
                .select
                .iter()
                .map(|property| (property.name.clone(), super::summary::values(store, id, property.id)))
                .collect(),
            summary: Summary { rank, ..super::summary::remembered(&self.judge.memo, &self.schema, id, self.goal) },
        }
    }
}

/// Returns a warning for each property of which some nodes have a value of the wrong kind.
pub fn unreadable_values(store: &Store, ranking: &Ranking) -> Vec<Error> {
    let mut by_property = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (row, property) in &ranking.unreadable {
        by_property.entry(*property).or_default().push(*row);
    }
    let warning = |(property, rows): (_, Vec<_>)| {
        let names: Vec<_> = rows.iter().take(5).map(|row| ranking.population.key(*row).to_string()).collect();
        let others = if rows.len() > names.len() {
            format!(" and {}", counted(rows.len() - names.len(), "other"))
        } else {
            String::new()
        };
        let property = Schema::of(store).property_term(property).name;
        let message = format!(
            "{}{others}: `{property}` has a value of the wrong kind, which is taken as unknown",
            names.join(", ")
        );
        Error::new(Code::BadValue, message).with_help("a number in quotes is a text")
    };
    by_property.into_iter().map(warning).collect()
}
