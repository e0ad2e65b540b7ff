//! Bookings for the steps that wait. They are planned together, and again as steps end sooner or later than planned.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::record::{Run, Seat};
use super::service::RunDraft;
use super::workers::{Crew, Venues};
use crate::api::StepState;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, NodeKey, Seconds};
use crate::matching::Obstacle;
use crate::planning::booking::{Agreement, BookingState, Change, Entry, Stage};
use crate::planning::{Calendar, Flexibility, Prospect, Window};
use crate::scheduler::{Choice, Ground, Job, Plan, Planner, Pool, Stock, Task, hindered, place};

impl RunDraft<'_> {
    /// Books all the steps that wait. After an error the draft must not be committed.
    pub fn seat(&mut self, run: &mut Run) -> Result<()> {
        let stock = self.stock()?;
        let crew = Crew::for_run(self, &stock, run)?;
        let waiting = Vec::from_iter((0..run.stages.len()).filter(|at| run.stages[*at].state == StepState::Waiting));
        let mut calendar = self.ledger.calendar().clone();
        let booked: Vec<_> = run.stages.iter().map(|stage| self.standing(stage.booking.as_deref())).collect();
        waiting.iter().filter_map(|at| booked[*at].as_ref()).for_each(|agreement| agreement.leave(&mut calendar));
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
            let venues = crew.venues(self, &stock, run, step).map_err(about)?;
            if let Some(id) = &run.booking {
                self.check_own_booking(id, run, &step.name, &venues).map_err(about)?;
                continue;
            }
            let earliest =
                step.after.iter().filter_map(|it| ends[*it]).fold(self.now.max(run.not_before), Instant::max);
            let kept = booked[at].clone().filter(|it| {
                // A step that is a little late makes do with what is left.
                let is_in_time = (earliest - it.span().start).0 * 10 <= venues.length.0;
                is_in_time
                    && it.holdings().all(|(_, claim)| venues.has(&claim.node))
                    && self.scheduler(&stock).check_room(&calendar, it).is_ok()
            });
            let agreement = match kept {
                Some(kept) if !run.is_ready(at) || kept.span().start <= earliest => Agreement::clone(&kept),
                kept => match (self.plan_step(&stock, &calendar, run, at, &venues, earliest), kept) {
                    (Ok(new), Some(kept)) if new.span().start >= kept.span().start => Agreement::clone(&kept),
                    (Err(_), Some(kept)) => Agreement::clone(&kept),
                    (new, _) => self.rebook(&stock, run, booked[at].as_deref(), new.map_err(about)?)?,
                },
            };
            agreement.enter(&mut calendar);
            (ends[at], run.stages[at].booking) = (Some(agreement.span().end), Some(agreement.id));
        }
        run.stuck = None;
        Ok(())
    }

    /// One that was accepted and is not over.
    pub fn standing(&self, id: Option<&str>) -> Option<Arc<Agreement>> {
        self.ledger.get(id?).filter(|it| it.stage == Stage::Accepted && it.state(self.now).is_standing()).cloned()
    }

    /// Books the very devices of a suspended step again, at the first time that they are free, unless it has that already.
    pub fn reseat_suspended(&mut self, run: &mut Run, at: usize) -> Result<()> {
        let (stock, Some(attempt)) = (self.stock()?, run.stages[at].current()) else { return Ok(()) };
        let mut agreement = self.find(&attempt.seat.booking)?;
        let (accesses, leg) = (self.planner(&stock, &run.client, &agreement.id)?.accesses, agreement.legs[0].clone());
        let booked = self.standing(Some(&agreement.id));
        let pinned = self.scheduler(&stock).pinned(&leg)?;
        let prospects = pinned.iter().map(|it| Prospect { need: &it.need, access: &accesses[it.regime] });
        let window = Window::new(self.now, Instant::NEVER - leg.interval.length(), leg.interval.length());
        let placement = self.ledger.calendar_without(&agreement.id).place(prospects, pinned.len(), window);
        let placement = placement.ok_or_else(|| Error::new(Code::NoSlot, "its nodes will not be free again"))?;
        if booked.as_ref().is_some_and(|it| it.span().start <= placement.interval.start) {
            return Ok(());
        }
        (agreement.legs[0].interval, agreement.legs[0].claims) = (placement.interval, placement.claims);
        let cost = agreement.legs[0].worth_from(Instant(0));
        let fresh = Agreement {
            cost,
            is_claimed: false,
            problem: None,
            announced: Default::default(),
            receipts: Vec::new(),
            released: Vec::new(),
            ..agreement
        };
        let (agreement, stage) = (self.rebook(&stock, run, booked.as_deref(), fresh)?, &mut run.stages[at]);
        for attempt in stage.attempts.last_mut().into_iter() {
            attempt.seat = Seat {
                booking: agreement.id.clone(),
                start: agreement.span().start,
                nodes: attempt.seat.nodes.clone(),
            };
            attempt.suspensions += usize::from(booked.is_none());
        }
        (stage.booking, run.stuck) = (Some(agreement.id), None);
        Ok(())
    }

    /// Ends the booking that was made for a step.
    pub fn release_seat(&mut self, run: &Run, at: usize) -> Result<()> {
        let Some(agreement) = self.standing(run.stages[at].booking.as_deref()) else { return Ok(()) };
        let mut agreement = Agreement::clone(&agreement);
        // Nobody knows how long a step takes, so time that it did not use costs nothing.
        let unused = agreement.legs.iter().map(|leg| leg.worth_from(self.now)).sum::<u64>();
        let note = self.draft.refund(&mut agreement, unused as f64);
        let (state, change) = match agreement.is_claimed {
            true => (BookingState::Completed, Change::Completed),
            false => (BookingState::Cancelled, Change::Cancelled),
        };
        agreement.stage = Stage::Closed { at: self.now, state };
        agreement.history.push(Entry { at: self.now, change, by: Some(format!("run {}", run.id)), note });
        self.draft.save(&agreement);
        Ok(())
    }

    fn check_own_booking(&self, id: &str, run: &Run, step: &str, venues: &Venues) -> Result<()> {
        let over = || {
            self.find(id).map(|it| Error::new(Code::Conflict, format!("the booking `{id}` is {}", it.state(self.now))))
        };
        let agreement = self.standing(Some(id)).ok_or_else(|| over().unwrap_or_else(|error| error))?;
        let mut legs = agreement
            .legs
            .iter()
            .filter(|leg| leg.interval.end > self.now && leg.step.as_deref().is_none_or(|it| it == step));
        match legs.any(|leg| {
            leg.claims.iter().filter(|claim| venues.has(&claim.node)).count() >= run.order.nodes.unwrap_or(1)
        }) {
            true => Ok(()),
            false => {
                Err(Error::new(Code::NoMatch, format!("the booking `{id}` holds too few nodes that could run it")))
            }
        }
    }

    /// Nodes that have its tools come first, and those on which it has failed come last.
    fn plan_step(
        &self,
        stock: &Stock,
        calendar: &Calendar,
        run: &Run,
        at: usize,
        venues: &Venues,
        earliest: Instant,
    ) -> Result<Agreement> {
        let (stage, length) = (&run.stages[at], venues.length);
        let planner = self.planner(stock, &run.client, stage.booking.as_deref().unwrap_or_default())?;
        let promise = self.settings.controls.runs.promise(run.class);
        let is_first = stage.step.after.is_empty() && !run.has_begun();
        let job = |pool: &Arc<Pool>| {
            job(run, pool, length, earliest, is_first.then(|| run.not_before + promise.time_to_start + length))
        };
        let failed: FxHashSet<_> = stage.failures().flat_map(|attempt| &attempt.seat.nodes).collect();
        let plan = |avoids: bool| {
            let plans = [&venues.equipped, &venues.bare].into_iter().filter_map(|(pool, nodes)| {
                let nodes: FxHashSet<NodeKey> =
                    nodes.iter().filter(|it| !avoids || !failed.contains(it)).cloned().collect();
                let (job, ground) =
                    (job(pool), Ground { stock, calendar, accesses: &planner.accesses, choice: Choice::Among(&nodes) });
                let plan = Plan { placements: place(&job.tasks, ground, job.firm_limits())?, swapped: Vec::new() };
                Some(plan.agreement(&job, Stage::Accepted))
            });
            plans.min_by_key(|agreement| agreement.span().start)
        };
        let why_not =
            || misfit_here(stock, run, venues).unwrap_or_else(|| refusal(&planner, run, &job(&venues.bare.0)));
        let mut agreement = plan(true).or_else(|| plan(false)).ok_or_else(why_not)?;
        (agreement.goal, agreement.run) = (stage.step.name.clone(), Some(run.id.clone()));
        Ok(agreement)
    }

    /// Books it, in the place of the step's booking if it has one.
    fn rebook(&mut self, stock: &Stock, run: &Run, old: Option<&Agreement>, mut new: Agreement) -> Result<Agreement> {
        let paid = old.map_or(0, |it| it.cost);
        let (change, note) = match old {
            Some(old) => {
                (new.id, new.history, new.announced) = (old.id.clone(), old.history.clone(), old.announced);
                (Change::Moved, Some(format!("its step can start at {}", new.span().start)))
            }
            None => {
                (new.id, new.history) = (self.new_id()?, Vec::new());
                (Change::Accepted, None)
            }
        };
        self.check_limits(stock, &new, new.cost.saturating_sub(paid))?;
        self.draft.charge(&new, i64::try_from(new.cost).unwrap_or(i64::MAX) - paid as i64);
        new.history.push(Entry { at: self.now, change, by: Some(format!("run {}", run.id)), note });
        self.draft.place(stock, &new)?;
        Ok(new)
    }
}

fn job(run: &Run, pool: &Arc<Pool>, length: Seconds, earliest: Instant, before: Option<Instant>) -> Job {
    Job {
        tasks: vec![Task { pool: pool.clone(), length, step: None, after: Vec::new() }],
        client: run.client.clone(),
        at: None,
        earliest,
        before,
        max_cost: None,
        flex: Flexibility { start: 0, end: 0, cost: 0 },
        is_thrifty: false,
        speedup: None,
        is_open: false,
    }
}

/// Why a run in the foreground will never fit this machine, however long it waits and whatever other nodes there are.
fn misfit_here(stock: &Stock, run: &Run, venues: &Venues) -> Option<Error> {
    run.worker.as_ref()?;
    let (pool, nodes) = [&venues.equipped, &venues.bare].into_iter().find(|(_, nodes)| !nodes.is_empty())?;
    let node = nodes.iter().next()?;
    let cause = match pool.need(stock, pool.member(node)?) {
        Err(Obstacle::NotUp(_)) => return None,
        Err(obstacle) => hindered(&obstacle, &[node]),
        Ok(_) => format!("it needs {} nodes", run.order.nodes.filter(|count| *count > nodes.len())?),
    };
    Some(Error::new(Code::NoMatch, format!("it does not fit this machine: {cause}")))
}

fn refusal(planner: &Planner<'_>, run: &Run, job: &Job) -> Error {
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
