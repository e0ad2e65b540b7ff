//! What could be booked, for a broker that is choosing among sites. Nothing is stored.

use rustc_hash::FxHashMap;

use super::job::Job;
use super::pool::{Choice, Ground};
use crate::api::BookingRequest;
use crate::api::federation::{Quote, Room};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, Seconds, is_up};
use crate::base::vocab::gm;
use crate::booking::Stage;
use crate::broker::Broker;
use crate::broker::summary::state_of;
use crate::broker::wish::Wish;
use crate::knowledge::catalog::key_of;
use crate::planning::{Access, Calendar, Window};
use crate::storage::Scope;

impl Broker {
    /// The start that `book` would take, or its refusal.
    pub(in crate::broker) fn quote(&self, request: &BookingRequest) -> Result<Quote> {
        self.with_job(request, |desk, stock, job| {
            let (planner, limits) = (desk.planner(stock, &job.client, "")?, job.firm_limits());
            let plan = planner.plan(job, limits, Choice::Best).ok_or_else(|| planner.refusal(job, limits))?;
            let agreement = plan.agreement(job, Stage::Accepted);
            desk.check_limits(stock, &agreement, agreement.cost)?;
            Ok(Quote { start: plan.span().start.timestamp() })
        })
    }

    /// How many of the request's nodes could be had from `at` on. Those that must go together count as all or none.
    pub(in crate::broker) fn room(&self, request: &BookingRequest, at: Instant) -> Result<Room> {
        let start = |nodes: usize, at: Option<Instant>, after: Option<Instant>| {
            let [at, after] = [at, after].map(|time| time.map(|it| it.to_string()));
            let nodes = if request.is_divisible() { Some(nodes) } else { request.nodes };
            match self.quote(&BookingRequest { nodes, at, after, ..request.clone() }) {
                Err(error) if error.code().exit_status() == 1 => Ok(None),
                quote => quote.map(|it| Some(it.start)),
            }
        };
        let (mut fitting, mut most) = (0, request.shares());
        while fitting < most {
            let middle = (fitting + most).div_ceil(2);
            (fitting, most) =
                if start(middle, Some(at), None)?.is_some() { (middle, most) } else { (fitting, middle - 1) };
        }
        // The second may be one too many for a deadline, which is no fault of the request.
        let next = (fitting < request.shares()).then(|| start(fitting + 1, None, Some(at + Seconds(1))).ok()?);
        Ok(Room { nodes: fitting, next: next.flatten() })
    }

    /// Whether there was capacity for the request, at each of `samples` times up to now.
    pub(in crate::broker) fn past_capacity(
        &self,
        request: &BookingRequest,
        step: Seconds,
        samples: i64,
    ) -> Result<Vec<bool>> {
        let (now, stock) = (self.now(), &*self.stock()?);
        let (job, first) = (Job::read(self, stock, request, now)?, now - Seconds(step.0 * (samples - 1)));
        let period = Interval { start: first, end: now + Seconds(1) };
        let (mut calendar, accesses) = (Calendar::default(), &vec![Access::default(); stock.regimes.len()]);
        for agreement in self.database.read(|tables| tables.agreements(Scope::during(period)))? {
            agreement.holdings_at(now).for_each(|(interval, claim)| calendar.add(interval, claim));
        }
        let ground = Ground { stock, calendar: &calendar, accesses, choice: Choice::Best };
        let moments = (0..samples).map(|at| Window::at(Interval::starting(first + Seconds(step.0 * at), Seconds(1))));
        Ok(moments.map(|moment| job.tasks.iter().all(|task| task.pool.place(ground, moment).is_some())).collect())
    }

    /// The CPUs of the wish's nodes, and how many of them are booked just now or down.
    pub(in crate::broker) fn load_of(&self, wish: &Wish) -> Result<(f64, f64)> {
        let (now, store) = (self.now(), &wish.knowledge().store);
        let (moment, mut booked) = (Interval::starting(now, Seconds(1)), FxHashMap::<_, f64>::default());
        for agreement in self.database.read(|tables| tables.agreements(Scope::during(moment)))? {
            for (_, claim) in agreement.holdings_at(now).filter(|(interval, _)| interval.overlaps(moment)) {
                *booked.entry(claim.node.clone()).or_default() += claim.amounts.cpus as f64;
            }
        }
        Ok(wish.exact_nodes().into_iter().fold((0.0, 0.0), |(all, busy), node| {
            let cpus = store.number_of(node, gm::TOTAL_CPUS).unwrap_or(0.0).clamp(0.0, 1e9);
            let used = booked.get(&key_of(store, node)).map_or(0.0, |it| it.min(cpus));
            (all + cpus, busy + if state_of(store, node).is_none_or(is_up) { used } else { cpus })
        }))
    }
}
