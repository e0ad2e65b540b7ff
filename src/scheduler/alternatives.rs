//! Ways to meet a request, and what each gives up.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::compromises::{Compromise, compromises};
use super::job::{Job, JobLimits};
use super::placement::Choice;
use super::planner::{Plan, Planner, price};
use super::task::Task;
use crate::api::BookingRequest;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};
use crate::planning::booking::ResourceRequest;
use crate::planning::{Flexibility, OfferKind, alternatives};

const DEFAULT_OFFERS: usize = 5;
const MAX_OFFERS: usize = 100;

/// One way to meet a request, from which an offer is made.
pub struct Alternative<'a> {
    pub kind: OfferKind,
    /// The job as it was requested, or a changed one, such as with fewer CPUs or a weaker goal.
    pub job: Cow<'a, Job>,
    pub plan: Plan,
    /// Each thing that is given up, in words and as a distance from the request.
    pub concessions: Vec<(String, f64)>,
}

impl Alternative<'_> {
    pub fn distance(&self) -> f64 {
        self.concessions.iter().fold(0.0, |sum, (_, distance)| sum + distance)
    }
}

pub fn offer_limit(request: &BookingRequest) -> Result<usize> {
    match request.limit.unwrap_or(DEFAULT_OFFERS) {
        0 => Err(Error::new(Code::BadValue, "the limit on offers is at least 1")),
        limit => Ok(limit.min(MAX_OFFERS)),
    }
}

impl Planner<'_> {
    /// Finds ways to meet the job, the nearest to the request first: at other times, on fewer CPUs, on near matches and
    /// at lower prices. Plans on other nodes are added only while there are fewer than `limit`.
    pub fn alternatives<'a>(&self, job: &'a Job, limit: usize) -> Result<Vec<Alternative<'a>>> {
        let limits = job.soft_limits();
        let wanted = job.wanted_start();
        let alternative = |kind, plan| Alternative { kind, job: Cow::Borrowed(job), plan, concessions: Vec::new() };
        let place = |starts| self.plan(job, JobLimits { starts, ..limits }, Choice::Best);
        let times = alternatives(wanted, limits.starts, job.flex, place, |plan| &plan.placements[0]);
        let mut found: Vec<_> = times.into_iter().map(|(kind, plan)| alternative(kind, plan)).collect();
        let exact = found.iter().map(|it| it.plan.span().start).filter(|start| *start >= wanted).min();
        if exact != Some(wanted) {
            found.extend(self.narrower(job, exact)?.into_iter().chain(self.on_near_matches(job, exact)?));
        }
        let cheapest = |found: &[Alternative<'_>]| found.iter().map(|it| price(&it.plan.placements)).min().unwrap_or(0);
        let tiers = self.accesses.iter().take(1).flat_map(|access| &access.lead).map(|(until, _)| *until);
        for from in [wanted].into_iter().chain(tiers.filter(|until| *until > wanted)) {
            // Look for the first plan that is cheaper than all so far, up to three times.
            for _ in 0..3 {
                let Some(bar) = cheapest(&found).checked_sub(1) else { break };
                let cheaper = JobLimits { starts: limits.starts.onward(from), max_cost: Some(bar as f64), ..limits };
                let cheaper = JobLimits {
                    max_cost: [cheaper.max_cost, limits.max_cost].into_iter().flatten().reduce(f64::min),
                    ..cheaper
                };
                let Some(plan) = self.plan(job, cheaper, Choice::Cheapest) else { break };
                found.push(alternative(OfferKind::Cheaper, plan));
            }
        }
        let nodes = |plan: &Plan| {
            Vec::from_iter(plan.placements.iter().flat_map(|it| &it.allocations).map(|it| it.node.clone()))
        };
        let mut offered: FxHashSet<_> = found.iter().flat_map(|alternative| nodes(&alternative.plan)).collect();
        while found.len() < limit
            && exact.is_some()
            && !job.is_open
            && let Some(plan) =
                self.plan(job, JobLimits { starts: limits.starts.onward(wanted), ..limits }, Choice::Avoiding(&offered))
        {
            offered.extend(nodes(&plan));
            found.push(alternative(OfferKind::OtherNodes, plan));
        }
        let least = cheapest(&found);
        found
            .iter_mut()
            .for_each(|alternative| alternative.concessions.extend(concessions(job, &alternative.plan, least)));
        found.sort_by(|a, b| a.distance().total_cmp(&b.distance()));
        Ok(found)
    }

    /// Plans the job with the task at position `at` replaced by `task`. If `exact`, the start of the best plan so far,
    /// is given, it returns `None` unless the new plan starts sooner.
    fn variant(
        &self,
        job: &Job,
        at: usize,
        task: Task,
        exact: Option<Instant>,
        choice: Choice<'_>,
    ) -> Option<(Job, Plan)> {
        let mut job = job.clone();
        job.tasks[at] = task;
        let limits = job.soft_limits();
        let plan = self.plan(&job, JobLimits { starts: limits.starts.onward(job.wanted_start()), ..limits }, choice)?;
        exact.is_none_or(|exact| plan.span().start < exact).then_some((job, plan))
    }

    /// For a malleable job, finds each smaller number of CPUs that starts sooner than all larger ones.
    fn narrower(&self, job: &Job, mut sooner_than: Option<Instant>) -> Result<Vec<Alternative<'static>>> {
        let (Some(speedup), task) = (&job.speedup, &job.tasks[0]) else { return Ok(Vec::new()) };
        let implied = task
            .candidates
            .members
            .iter()
            .find_map(|it| Some(task.candidates.need(self.bookable, it).ok()?.amounts.cpus));
        let cpus = task.candidates.resources.cpus.or(implied).unwrap_or(0);
        let mut found = Vec::new();
        if cpus > 0 && speedup.on(cpus).is_none() {
            return Err(Error::new(Code::BadValue, format!("the speed-ups do not say how fast it is on {cpus} CPUs")));
        }
        for (fewer, length) in speedup.narrower(cpus, task.length) {
            let candidates = self.bookable.candidates(
                self.scheduler.caller,
                &ResourceRequest { cpus: Some(fewer), ..task.candidates.resources.clone() },
            )?;
            let Some((changed, plan)) =
                self.variant(job, 0, Task { candidates, length, ..task.clone() }, sooner_than, Choice::Best)
            else {
                continue;
            };
            let gaps =
                [((cpus - fewer) as f64, cpus as f64), ((length.0 - task.length.0) as f64, task.length.0 as f64)];
            let distances = gaps.map(|(gap, scale)| Flexibility::distance(gap, scale, Flexibility::MIDDLING));
            let words =
                [format!("{fewer} CPUs instead of {cpus}"), format!("runs for {length} instead of {}", task.length)];
            sooner_than = Some(plan.span().start);
            found.push(Alternative {
                kind: OfferKind::FewerCpus,
                job: Cow::Owned(changed),
                plan,
                concessions: words.into_iter().zip(distances).collect(),
            });
        }
        Ok(found)
    }

    /// Finds plans on near matches that start before `exact`. The goal is weakened just enough for a near match to meet
    /// it, so that the booking states exactly what it promises.
    fn on_near_matches(&self, job: &Job, exact: Option<Instant>) -> Result<Vec<Alternative<'static>>> {
        let mut found = Vec::new();
        for (at, task) in
            job.tasks.iter().enumerate().filter(|(_, task)| task.candidates.has_near_matches && task.step.is_none())
        {
            for Compromise { goal, words, distance, mut nodes } in compromises(&task.candidates.resolved) {
                let candidates = self.bookable.candidates(
                    self.scheduler.caller,
                    &ResourceRequest { goal, ..task.candidates.resources.clone() },
                )?;
                // A node that is nearer to the original goal also meets this weaker goal, but such a node gets an offer
                // of its own. It is avoided here, unless the request is for several nodes and may need it.
                nodes.extend(job.tasks.iter().flat_map(|task| &task.candidates.members).map(|member| member.id));
                let nearer = candidates
                    .members
                    .iter()
                    .filter(|it| candidates.is_single() && !nodes.contains(&it.id))
                    .map(|it| it.key.clone())
                    .collect();
                if let Some((changed, plan)) =
                    self.variant(job, at, Task { candidates, ..task.clone() }, exact, Choice::Avoiding(&nearer))
                {
                    found.push(Alternative {
                        kind: OfferKind::NearMatch,
                        job: Cow::Owned(changed),
                        plan,
                        concessions: vec![(words, distance)],
                    });
                }
            }
        }
        Ok(found)
    }
}

/// Lists what a plan gives up in start, end and cost. A gap in time is measured against the job's length.
fn concessions(job: &Job, plan: &Plan, cheapest: u64) -> impl Iterator<Item = (String, f64)> + use<> {
    let span = plan.span();
    let scale = job.length().0 as f64;
    let cost = price(&plan.placements) as f64;
    let shift = span.start - job.wanted_start();
    let late = job.before.map(|before| span.end - before);
    let amount = Seconds(shift.0.abs());
    let side = if shift.0 < 0 { "earlier" } else { "later" };
    let shown = if amount >= Seconds::HOUR { Seconds((amount.0 + 30) / 60 * 60) } else { amount };
    let fair = job.max_cost.or(job.is_thrifty.then_some(cheapest as f64)).filter(|fair| cost > *fair);
    let against = if job.max_cost.is_some() { "is wanted" } else { "the cheapest" };
    [
        (shift.0 != 0)
            .then(|| (format!("starts {shown} {side}"), Flexibility::distance(amount.0 as f64, scale, job.flex.start))),
        late.filter(|late| late.0 > 0)
            .map(|late| (format!("ends {late} late"), Flexibility::distance(late.0 as f64, scale, job.flex.end))),
        fair.map(|fair| {
            (
                format!("costs {} more than {against}", cost - fair),
                Flexibility::distance(cost - fair, fair, job.flex.cost),
            )
        }),
    ]
    .into_iter()
    .flatten()
}
