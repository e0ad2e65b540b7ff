//! Says which of a client's limits keeps a job from a slot that the nodes have free.

use super::job::{Job, JobLimits};
use super::placement::Choice;
use super::planner::{Plan, Planner};
use crate::base::values::{Instant, Seconds};
use crate::planning::{Access, Window};

impl Planner<'_> {
    /// If the job could start before `start` but for a limit of its client's, says when and which limit. `start` is
    /// `None` if the job has no slot at all.
    pub fn limit_in_the_way(&self, job: &Job, limits: JobLimits, start: Option<Instant>) -> Option<(Instant, String)> {
        let has_window_quota = self.accesses.iter().any(|access| access.window_quota.is_some());
        if (self.allowances.is_empty() && !has_window_quota) || start == Some(limits.starts.earliest) {
            return None;
        }
        let lift = |access: &Access| Access {
            window_quota: None,
            card_limits: Vec::new(),
            last_start: None,
            ..access.clone()
        };
        let unlimited = Planner { accesses: self.accesses.iter().map(lift).collect(), allowances: Vec::new(), ..*self };
        let plan = unlimited.plan(job, limits, Choice::Best)?;
        let free_from = plan.span().start;
        if start.is_some_and(|start| start <= free_from) {
            return None;
        }
        let mut words = self.limit_passed_by(job, &plan)?;
        // Another limit may be what holds the job back in the end.
        let just_before = start.and_then(|start| {
            let starts = Window { earliest: start - Seconds(1), latest: start - Seconds(1), ..limits.starts };
            self.excess_of(&unlimited.plan(job, JobLimits { starts, ..limits }, Choice::Best)?.placements)
        });
        let first = self.excess_of(&plan.placements).map(|(name, _, excess)| (name, excess.limit));
        if let Some((name, _, last)) = just_before.filter(|(name, _, last)| first != Some((name, last.limit))) {
            words += &format!("; after that, {name} {}", last.words);
        }
        Some((free_from, words))
    }

    /// Words for why a slot that starts at `start` is later than the nodes are free, if a limit is the reason.
    pub fn delay(&self, job: &Job, limits: JobLimits, start: Instant) -> Option<String> {
        let (free_from, limit) = self.limit_in_the_way(job, limits, Some(start))?;
        Some(format!("nodes are free from {free_from}, but then {limit}"))
    }

    fn limit_passed_by(&self, job: &Job, plan: &Plan) -> Option<String> {
        if let Some((name, _, excess)) = self.excess_of(&plan.placements) {
            return Some(format!("{name} {}", excess.words));
        }
        let last_start = plan.placements.iter().map(|it| it.interval.start).max()?;
        let too_far = self.allowances.iter().find_map(|allowance| {
            let excess = allowance.quota.excess_ahead(last_start, self.scheduler.now)?;
            Some(format!("{} {excess}", allowance.name))
        });
        too_far.or_else(|| {
            let mut nodes = plan.placements.iter().flat_map(|it| &it.allocations);
            let access = |node| &self.accesses[self.bookable.node_policy(node)];
            let window_quota = nodes.find_map(|it| access(self.bookable.node(&it.node)?).window_quota.as_ref())?;
            Some(window_quota.in_words(&job.customer.name))
        })
    }
}
