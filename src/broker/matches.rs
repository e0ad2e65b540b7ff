//! A match, from request to reply.

use super::{Broker, summary};
use crate::api::{ClauseVerdict, Counts, Match, MatchRequest, Matches};
use crate::catalog::{Formula, Goal, Population, Profile, Schema, Shape};
use crate::diagnostic::{Code, Error, Result, counted};
use crate::matching::{Candidate, Degree, Judge, Matcher, Ranking, to_sparql};
use crate::store::sparql::pretty;
use crate::store::{Prefixes, Store};

const DEFAULT_LIMIT: usize = 10;

impl Broker {
    /// The nodes or activities that meet a goal, best first. The calendar plays no part.
    pub fn matches(&self, request: &MatchRequest) -> Result<Matches> {
        let store = &self.knowledge()?.store;
        let (goal, mut warnings) = self.goal(store, &request.goal)?;
        let matcher = Matcher::new(store, &self.catalog);
        let ranking = matcher.rank(
            &goal,
            &rank_keys(store, request.rank.as_deref())?,
            Degree::Near,
            request.limit.unwrap_or(DEFAULT_LIMIT),
        );
        warnings.extend(unreadable_values(store, &ranking));
        let [exact, general, possible, near] = ranking.counts;
        let sparql = match &goal.query {
            _ if !request.sparql => None,
            Some((text, _)) => Some(text.clone()),
            None => Some(pretty(&to_sparql(store, &goal)?, &Prefixes::default())),
        };
        let reporter = Reporter::new(&matcher.judge, &goal, &ranking.population);
        Ok(Matches {
            goal: goal.to_string(),
            subject: goal.subject.noun().to_owned(),
            known: ranking.population.rows().len(),
            counts: Counts { exact, general, possible, near },
            matches: ranking.candidates.iter().map(|candidate| reporter.report(candidate)).collect(),
            sparql,
            warnings,
        })
    }
}

pub(super) fn rank_keys(store: &Store, text: Option<&str>) -> Result<Vec<Formula>> {
    text.map_or(Ok(Vec::new()), |text| Formula::resolve(store, "rank", text))
}

/// Puts candidates into words.
struct Reporter<'a> {
    judge: &'a Judge<'a>,
    schema: Schema<'a>,
    goal: &'a Goal,
    population: &'a Population,
    shape: Shape,
    clauses: Vec<String>,
}

impl<'a> Reporter<'a> {
    fn new(judge: &'a Judge<'a>, goal: &'a Goal, population: &'a Population) -> Self {
        let clauses = goal.conditions.iter().map(ToString::to_string).collect();
        Self {
            judge,
            schema: Schema::of(judge.store),
            goal,
            population,
            shape: Shape::for_conditions(&goal.conditions),
            clauses,
        }
    }

    fn report(&self, candidate: &Candidate) -> Match {
        let (store, id, key) =
            (self.judge.store, self.population.id(candidate.row), self.population.key(candidate.row));
        // Every clause of an exact match is met, so there is no need to look.
        let profile = (!candidate.verdict.is_exact()).then(|| Profile::read(store, id, &self.shape));
        let verdicts = profile.map(|profile| self.judge.by_clause(&self.goal.conditions, &profile));
        let mut verdicts = verdicts.into_iter().flatten();
        let clauses = self.clauses.iter().map(|clause| {
            let (verdict, remark) = verdicts.next().unwrap_or((candidate.verdict, None));
            ClauseVerdict { clause: clause.clone(), degree: verdict.degree, distance: verdict.distance, remark }
        });
        Match {
            name: key.name.to_string(),
            site: key.site.as_deref().map(str::to_owned),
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
                .map(|property| (property.name.clone(), summary::values(store, id, property.id)))
                .collect(),
            summary: summary::of(&self.schema, id, self.goal),
        }
    }
}

fn unreadable_values(store: &Store, ranking: &Ranking) -> Vec<Error> {
    let mut by_property = std::collections::BTreeMap::<_, Vec<_>>::new();
    ranking.unreadable.iter().for_each(|(row, property)| by_property.entry(*property).or_default().push(*row));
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
