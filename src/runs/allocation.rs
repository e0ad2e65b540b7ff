//! Books nodes for a run's waiting steps. The steps are planned together, and again as others end sooner or later than
//! planned.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::record::{RunRecord, StepAllocation};
use super::service::RunDraft;
use super::workers::{EligibleNodes, Workers};
use crate::api::StepState;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, NodeKey, Seconds};
use crate::matching::Obstacle;
use crate::planning::booking::{BookingRecord, BookingState, Change, Entry, Stage};
use crate::planning::{Calendar, Flexibility, Prospect, Window};
use crate::scheduler::{
    BookableNodes, Candidates, Choice, Job, PlacementContext, Plan, Planner, Task, describe_obstacle, place,
};

impl RunDraft<'_> {
    /// Books all the steps that wait. After an error the draft must not be committed.
    pub fn allocate(&mut self, run: &mut RunRecord) -> Result<()> {
        let bookable = self.bookable_nodes()?;
        let workers = Workers::for_run(self, &bookable, run)?;
        let waiting = Vec::from_iter((0..run.stages.len()).filter(|at| run.stages[*at].state == StepState::Waiting));
        let mut calendar = self.ledger.calendar().clone();
        let booked: Vec<_> = run.stages.iter().map(|stage| self.standing(stage.booking.as_deref())).collect();
        waiting.iter().filter_map(|at| booked[*at].as_ref()).for_each(|booking| booking.remove_from(&mut calendar));
        let is_over = |at: usize| run.stages[at].state.is_over();
        let mut ends: Vec<_> = booked
            .iter()
            .enumerate()
            .map(|(at, it)| it.as_ref().filter(|_| !is_over(at)).map(|it| it.span().end))
            .collect();

        for at in waiting {
            let step = &run.stages[at].step;
            let about = |error: Error| {
                if run.program.is_some() { error } else { error.about(format!("the step `{}`", step.name)) }
            };
            let eligible = workers.eligible_nodes(self, &bookable, run, step).map_err(about)?;
            if let Some(id) = &run.booking {
                self.check_own_booking(id, run, &step.name, &eligible).map_err(about)?;
                continue;
            }
            let earliest =
                step.after.iter().filter_map(|it| ends[*it]).fold(self.now.max(run.not_before), Instant::max);
            let kept = booked[at].clone().filter(|it| {
                // A step that is late by up to a tenth of its length keeps its booking, and uses what is left.
                let is_in_time = (earliest - it.span().start).0 * 10 <= eligible.length.0;
                is_in_time
                    && it.holdings().all(|(_, allocation)| eligible.has(&allocation.node))
                    && self.scheduler(&bookable).check_room(&calendar, it).is_ok()
            });
            let booking = match kept {
                Some(kept) if !run.is_ready(at) || kept.span().start <= earliest => BookingRecord::clone(&kept),
                kept => match (self.plan_step(&bookable, &calendar, run, at, &eligible, earliest), kept) {
                    (Ok(new), Some(kept)) if new.span().start >= kept.span().start => BookingRecord::clone(&kept),
                    (Err(_), Some(kept)) => BookingRecord::clone(&kept),
                    (new, _) => self.rebook(&bookable, run, booked[at].as_deref(), new.map_err(about)?)?,
                },
            };
            booking.add_to(&mut calendar);
            ends[at] = Some(booking.span().end);
            run.stages[at].booking = Some(booking.id);
        }
        run.stuck = None;
        Ok(())
    }

    /// The booking with this id, if it was accepted and is not over.
    pub fn standing(&self, id: Option<&str>) -> Option<Arc<BookingRecord>> {
        self.ledger.get(id?).filter(|it| it.is_booked(self.now)).cloned()
    }

    /// Books a suspended step's own nodes and devices again, at the first time that they are free, unless the step
    /// already has a booking that starts no later.
    pub fn reallocate_suspended(&mut self, run: &mut RunRecord, at: usize) -> Result<()> {
        let (bookable, Some(attempt)) = (self.bookable_nodes()?, run.stages[at].current()) else { return Ok(()) };
        let mut booking = self.find(&attempt.step_allocation.booking)?;
        let accesses = self.planner(&bookable, &run.customer, &booking.id)?.accesses;
        let leg = booking.legs[0].clone();
        let booked = self.standing(Some(&booking.id));
        let pinned = self.scheduler(&bookable).pinned(&leg)?;
        let prospects = pinned.iter().map(|it| Prospect { need: &it.need, access: &accesses[it.node_policy] });
        let window = Window::new(self.now, Instant::NEVER - leg.interval.length(), leg.interval.length());
        let placement = self.ledger.calendar_without(&booking.id).place(prospects, pinned.len(), window);
        let placement = placement.ok_or_else(|| Error::new(Code::NoSlot, "its nodes will not be free again"))?;
        if booked.as_ref().is_some_and(|it| it.span().start <= placement.interval.start) {
            return Ok(());
        }
        booking.legs[0].interval = placement.interval;
        booking.legs[0].allocations = placement.allocations;
        let cost = booking.legs[0].worth_from(Instant(0));
        let fresh = BookingRecord {
            cost,
            is_claimed: false,
            problem: None,
            announced: Default::default(),
            receipts: Vec::new(),
            usage: Default::default(),
            released: Vec::new(),
            ..booking
        };
        let booking = self.rebook(&bookable, run, booked.as_deref(), fresh)?;
        let stage = &mut run.stages[at];
        if let Some(attempt) = stage.attempts.last_mut() {
            attempt.step_allocation = StepAllocation {
                booking: booking.id.clone(),
                start: booking.span().start,
                nodes: attempt.step_allocation.nodes.clone(),
            };
            attempt.suspensions += usize::from(booked.is_none());
        }
        stage.booking = Some(booking.id);
        run.stuck = None;
        Ok(())
    }

    /// Ends the booking that was made for a step.
    pub fn release_allocation(&mut self, run: &RunRecord, at: usize) -> Result<()> {
        let Some(booking) = self.standing(run.stages[at].booking.as_deref()) else { return Ok(()) };
        let mut booking = BookingRecord::clone(&booking);
        // Nobody knows beforehand how long a step takes, so the booked time that it did not use is refunded.
        let unused = booking.worth_from(self.now);
        let note = self.draft.refund(&mut booking, unused as f64);
        let (state, change) = if booking.is_claimed {
            (BookingState::Completed, Change::Completed)
        } else {
            (BookingState::Cancelled, Change::Cancelled)
        };
        booking.stage = Stage::Closed { at: self.now, state };
        booking.history.push(Entry { at: self.now, change, by: Some(format!("run {}", run.id)), note });
        self.draft.save(&booking);
        Ok(())
    }

    /// Fails unless the booking that the user gave for the run still stands, and has enough nodes that could run the
    /// step.
    fn check_own_booking(&self, id: &str, run: &RunRecord, step: &str, eligible: &EligibleNodes) -> Result<()> {
        let over = || {
            self.find(id).map(|it| Error::new(Code::Conflict, format!("the booking `{id}` is {}", it.state(self.now))))
        };
        let booking = self.standing(Some(id)).ok_or_else(|| over().unwrap_or_else(|error| error))?;
        let mut legs = booking
            .legs
            .iter()
            .filter(|leg| leg.interval.end > self.now && leg.step.as_deref().is_none_or(|it| it == step));
        let has_enough_nodes = legs.any(|leg| {
            leg.allocations.iter().filter(|allocation| eligible.has(&allocation.node)).count()
                >= run.resources.nodes.unwrap_or(1)
        });
        if has_enough_nodes {
            Ok(())
        } else {
            Err(Error::new(Code::NoMatch, format!("the booking `{id}` holds too few nodes that could run it")))
        }
    }

    /// Plans the earliest booking for a step. On a tie, nodes that already have its tools win. Nodes on which it has
    /// failed are used only if no others will do.
    fn plan_step(
        &self,
        bookable: &BookableNodes,
        calendar: &Calendar,
        run: &RunRecord,
        at: usize,
        eligible: &EligibleNodes,
        earliest: Instant,
    ) -> Result<BookingRecord> {
        let stage = &run.stages[at];
        let length = eligible.length;
        let planner = self.planner(bookable, &run.customer, stage.booking.as_deref().unwrap_or_default())?;
        let promise = self.settings.controls.runs.promise(run.class);
        let is_first = stage.step.after.is_empty() && !run.has_begun();
        let job_on = |candidates: &Arc<Candidates>| {
            job(run, candidates, length, earliest, is_first.then(|| run.not_before + promise.time_to_start + length))
        };
        let failed: FxHashSet<_> = stage.failures().flat_map(|attempt| &attempt.step_allocation.nodes).collect();
        let plan = |avoids: bool| {
            let plans = [&eligible.equipped, &eligible.bare].into_iter().filter_map(|(candidates, nodes)| {
                let nodes: FxHashSet<NodeKey> =
                    nodes.iter().filter(|it| !avoids || !failed.contains(it)).cloned().collect();
                let job = job_on(candidates);
                let context =
                    PlacementContext { bookable, calendar, accesses: &planner.accesses, choice: Choice::Among(&nodes) };
                let plan = Plan { placements: place(&job.tasks, context, job.firm_limits())?, swapped: Vec::new() };
                Some(plan.booking_record(&job, Stage::Accepted))
            });
            plans.min_by_key(|booking| booking.span().start)
        };
        let why_not = || {
            misfit_here(bookable, run, eligible).unwrap_or_else(|| refusal(&planner, run, &job_on(&eligible.bare.0)))
        };
        let mut booking = plan(true).or_else(|| plan(false)).ok_or_else(why_not)?;
        booking.goal = stage.step.name.clone();
        booking.run = Some(run.id.clone());
        Ok(booking)
    }

    /// Stores `new` as a step's booking. If the step has the booking `old`, `new` replaces it under the same id, and
    /// only the difference in cost is charged.
    fn rebook(
        &mut self,
        bookable: &BookableNodes,
        run: &RunRecord,
        old: Option<&BookingRecord>,
        mut new: BookingRecord,
    ) -> Result<BookingRecord> {
        let paid = old.map_or(0, |it| it.cost);
        let (change, note) = match old {
            Some(old) => {
                new.id = old.id.clone();
                new.history = old.history.clone();
                new.announced = old.announced;
                (Change::Moved, Some(format!("its step can start at {}", new.span().start)))
            }
            None => {
                new.id = self.new_id()?;
                new.history = Vec::new();
                (Change::Accepted, None)
            }
        };
        self.check_limits(bookable, &new, new.cost.saturating_sub(paid))?;
        self.draft.charge(&new, i64::try_from(new.cost).unwrap_or(i64::MAX) - paid as i64);
        new.history.push(Entry { at: self.now, change, by: Some(format!("run {}", run.id)), note });
        self.draft.place(bookable, &new)?;
        Ok(new)
    }
}

/// The scheduler's job for a single step.
fn job(
    run: &RunRecord,
    candidates: &Arc<Candidates>,
    length: Seconds,
    earliest: Instant,
    before: Option<Instant>,
) -> Job {
    Job {
        tasks: vec![Task { candidates: candidates.clone(), length, step: None, after: Vec::new() }],
        customer: run.customer.clone(),
        at: None,
        earliest,
        before,
        max_cost: None,
        flex: Flexibility { start: 0, end: 0, cost: 0 },
        is_thrifty: false,
        speedup: None,
        is_open: false,
        note: None,
        is_shared: false,
        waits: false,
    }
}

/// Why a run in the foreground will never fit this machine, however long it waits and whatever other nodes there are.
fn misfit_here(bookable: &BookableNodes, run: &RunRecord, eligible: &EligibleNodes) -> Option<Error> {
    run.worker.as_ref()?;
    let (candidates, nodes) = [&eligible.equipped, &eligible.bare].into_iter().find(|(_, nodes)| !nodes.is_empty())?;
    let node = nodes.iter().next()?;
    let cause = match candidates.need(bookable, candidates.member(node)?) {
        Err(Obstacle::NotUp(..)) => return None,
        Err(obstacle) => describe_obstacle(obstacle, &[node]),
        Ok(_) => format!("it needs {} nodes", run.resources.nodes.filter(|count| *count > nodes.len())?),
    };
    Some(Error::new(Code::NoMatch, format!("it does not fit this machine: {cause}")))
}

/// Why a step could not be placed. If no slot was found before the class's deadline, the error names that deadline.
fn refusal(planner: &Planner<'_>, run: &RunRecord, job: &Job) -> Error {
    match (planner.refusal(job, job.firm_limits()), job.before) {
        (error, Some(before)) if error.code() == Code::NoSlot => {
            let deadline = before - job.length();
            Error::new(
                Code::NoSlot,
                format!("no node that could run it is free by {deadline}, as the class {} asks", run.class),
            )
        }
        (error, _) => error,
    }
}
