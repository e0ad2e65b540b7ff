//! What could be booked, for a broker that is choosing among sites. Nothing is stored.

use rustc_hash::FxHashMap;

use super::service::BookingService;
use crate::api::federation::{Availability, Quote};
use crate::api::{BookingRequest, Caller};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, Seconds, is_up};
use crate::base::vocab::gm;
use crate::knowledge::catalog::key_of;
use crate::matching::{ResolvedGoal, state_of};
use crate::planning::{Access, Calendar, Window};
use crate::scheduler::{Choice, Job, PlacementContext};
use crate::storage::Scope;

impl BookingService {
    /// Returns the start that `book` would choose, or its refusal.
    pub fn quote(&self, caller: &Caller, request: &BookingRequest) -> Result<Quote> {
        self.with_job(caller, request, |draft, bookable, job| {
            let (booking, _) = draft.find_slot(bookable, job)?;
            draft.check_limits(bookable, &booking, booking.cost)?;
            Ok(Quote { start: booking.span().start.timestamp(), cost: booking.cost, rank: job.rank_of(&booking) })
        })
    }

    /// Finds, by binary search, how many of the request's nodes could be booked to start at `at`. A request that cannot
    /// be split among sites counts as all or none.
    pub fn availability(&self, caller: &Caller, request: &BookingRequest, at: Instant) -> Result<Availability> {
        let start = |nodes: usize, at: Option<Instant>, after: Option<Instant>| {
            let [at, after] = [at, after].map(|time| time.map(|it| it.to_string()));
            let nodes = if request.is_divisible() { Some(nodes) } else { request.nodes };
            match self.quote(caller, &BookingRequest { nodes, at, after, ..request.clone() }) {
                Err(error) if error.is_refusal() => Ok(None),
                quote => quote.map(|it| Some(it.start)),
            }
        };
        let mut fitting = 0;
        let mut most = request.shares();
        while fitting < most {
            let middle = (fitting + most).div_ceil(2);
            if start(middle, Some(at), None)?.is_some() {
                fitting = middle;
            } else {
                most = middle - 1;
            }
        }
        // Starting a second later may miss the request's deadline. That is no mistake in the request, so errors are
        // ignored.
        let next = (fitting < request.shares()).then(|| start(fitting + 1, None, Some(at + Seconds(1))).ok()?);
        Ok(Availability { nodes: fitting, next: next.flatten() })
    }

    /// Whether there was capacity for the request, at each of `samples` times up to now.
    pub fn past_capacity(
        &self,
        caller: &Caller,
        request: &BookingRequest,
        step: Seconds,
        samples: i64,
    ) -> Result<Vec<bool>> {
        let now = self.clock.now();
        let bookable = &*self.bookable_nodes(caller)?;
        let job = Job::read(caller, bookable, request, now)?;
        let first = now - Seconds(step.0 * (samples - 1));
        let period = Interval { start: first, end: now + Seconds(1) };
        let mut calendar = Calendar::default();
        let accesses = &vec![Access::default(); bookable.node_policies.len()];
        for booking in self.database.read(|tables| tables.booking_records(Scope::during(period)))? {
            booking.holdings_at(now).for_each(|(interval, allocation)| calendar.add(interval, allocation));
        }
        let context = PlacementContext { bookable, calendar: &calendar, accesses, choice: Choice::Best };
        let moments = (0..samples).map(|at| Window::at(Interval::starting(first + Seconds(step.0 * at), Seconds(1))));
        Ok(moments
            .map(|moment| job.tasks.iter().all(|task| task.candidates.place(context, moment).is_some()))
            .collect())
    }

    /// Returns the number of CPUs on the nodes that meet the goal, and how many of those are booked or down at this
    /// moment.
    pub fn load_of(&self, resolved: &ResolvedGoal) -> Result<(f64, f64)> {
        let now = self.clock.now();
        let store = &resolved.snapshot().store;
        let moment = Interval::starting(now, Seconds(1));
        let mut booked = FxHashMap::<_, f64>::default();
        for booking in self.database.read(|tables| tables.booking_records(Scope::during(moment)))? {
            for (_, allocation) in booking.holdings_at(now).filter(|(interval, _)| interval.overlaps(moment)) {
                *booked.entry(allocation.node.clone()).or_default() += allocation.amounts.cpus as f64;
            }
        }
        Ok(resolved.exact_nodes().into_iter().fold((0.0, 0.0), |(all, busy), node| {
            let cpus = store.number_of(node, gm::TOTAL_CPUS).unwrap_or(0.0).clamp(0.0, 1e9);
            let used = booked.get(&key_of(store, node)).map_or(0.0, |it| it.min(cpus));
            (all + cpus, busy + if state_of(store, node).is_none_or(is_up) { used } else { cpus })
        }))
    }
}
