//! Handing the steps whose bookings have started to workers.

use std::collections::BTreeMap;

use super::record::{Attempt, Run, Seat};
use super::records::Assignment;
use super::script::Surroundings;
use super::service::RunDraft;
use super::workers::{Crew, Venues};
use crate::api::StepState;
use crate::base::diagnostic::Result;
use crate::base::values::{Interval, NodeKey, Seconds};
use crate::planning::Claim;
use crate::planning::booking::{Agreement, Change, Entry, Leg};
use crate::scheduler::Stock;

/// The position of the seat's leg, that leg, and the seat's claims in it; `None` if the booking no longer has them all.
pub fn claims_of<'a>(agreement: &'a Agreement, seat: &Seat) -> Option<(usize, &'a Leg, Vec<&'a Claim>)> {
    agreement.legs.iter().enumerate().filter(|(_, leg)| leg.interval.start == seat.start).find_map(|(at, leg)| {
        let claims = seat.nodes.iter().map(|node| leg.claims.iter().find(|claim| claim.node == *node));
        Some((at, leg, claims.collect::<Option<_>>()?))
    })
}

impl RunDraft<'_> {
    pub fn dispatch(&mut self, run: &mut Run) -> Result<()> {
        let (stock, moment) = (self.stock()?, Interval::starting(self.now, Seconds(1)));
        let mut crew = None;
        for at in 0..run.stages.len() {
            let booking = self.standing(run.booking.as_deref().or(run.stages[at].booking.as_deref()));
            let is_due = |it: &std::sync::Arc<Agreement>| it.span().overlaps(moment) && self.now >= run.not_before;
            let Some(agreement) = booking.filter(|it| run.is_ready(at) && is_due(it)) else { continue };
            let crew = match &crew {
                Some(crew) => crew,
                None => crew.insert(Crew::for_run(self, &stock, run)?),
            };
            // Why there is none is for the next round of seating to say.
            let Ok(venues) = crew.venues(self, &stock, run, &run.stages[at].step) else { continue };
            let seat = agreement.legs.iter().filter(|leg| leg.interval.overlaps(moment)).find_map(|leg| {
                let nodes = free_nodes(&stock, run, at, leg, &venues)?;
                Some(Seat { booking: agreement.id.clone(), start: leg.interval.start, nodes })
            });
            if let Some(seat) = seat.filter(|_| agreement.problem.is_none() || run.booking.is_some()) {
                self.begin_attempt(&stock, crew, run, at, &venues, seat)?;
            }
        }
        Ok(())
    }

    fn begin_attempt(
        &mut self,
        stock: &Stock,
        crew: &Crew,
        run: &mut Run,
        at: usize,
        venues: &Venues,
        seat: Seat,
    ) -> Result<()> {
        let (store, worker, nodes) =
            (&stock.knowledge.store, crew.runners[&seat.nodes[0]].name.clone(), seat.nodes.clone());
        let attempt = Attempt {
            worker: worker.clone(),
            seat: seat.clone(),
            dispatched: self.now,
            began: None,
            ended: None,
            failure: None,
            status: None,
            counts: false,
            suspensions: 0,
        };
        run.stages[at].attempts.push(attempt);
        run.stages[at].state = StepState::Queued;
        if let Some(cause) = self.unmet_assumption(stock, run, &run.stages[at].step, &nodes)? {
            return self.fail_attempt(run, at, cause);
        }
        for (key, id) in
            nodes.iter().filter(|key| !venues.equipped.1.contains(key)).filter_map(|key| Some((key, stock.node(key)?)))
        {
            let installer = crew.installers.get(key).map(|it| &**it);
            let recipes = venues.kit.lacking(store, id, key, installer)?;
            if let Some(installer) = installer.filter(|_| !recipes.is_empty()) {
                self.send_errand(installer, key, &run.stages[at].step.name, recipes, None)?;
                run.stages[at].state = StepState::Deploying;
            }
        }
        if run.stages[at].state == StepState::Deploying {
            return Ok(());
        }

        let mut agreement = self.find(&seat.booking)?;
        let claims = claims_of(&agreement, &seat).map(|(.., claims)| claims).unwrap_or_default();
        let executables = stock.node(&nodes[0]).map(|id| venues.kit.executables(store, id)).unwrap_or_default();
        let path = executables.iter().filter_map(|it| Some(it.rsplit_once('/')?.0.to_owned())).collect();
        let script = run.script(at, &Surroundings { variables: variables(run, &seat, &claims), path })?;
        let attempt = run.attempt_id(at, run.stages[at].attempts.len() - 1);
        self.draft.put(&Assignment { worker, attempt, run: run.id.clone(), stage: at, script })?;
        if !std::mem::replace(&mut agreement.is_claimed, true) {
            agreement.history.push(Entry {
                at: self.now,
                change: Change::Claimed,
                by: Some(format!("run {}", run.id)),
                note: None,
            });
            self.draft.save(&agreement);
        }
        Ok(())
    }
}

/// Within a booking of the user's own, steps take turns on each node.
fn free_nodes(stock: &Stock, run: &Run, at: usize, leg: &Leg, venues: &Venues) -> Option<Vec<NodeKey>> {
    let stage = &run.stages[at];
    let is_sound = |claim: &&Claim| {
        venues.has(&claim.node) && stock.node(&claim.node).is_some_and(|id| stock.need_again(id, claim).is_ok())
    };
    let mut nodes: Vec<_> = leg.claims.iter().filter(is_sound).map(|claim| claim.node.clone()).collect();
    if run.booking.is_none() {
        return (nodes.len() == leg.claims.len()).then_some(nodes);
    }
    let taken = Vec::from_iter(run.stages.iter().filter_map(|it| it.current()).flat_map(|it| &it.seat.nodes));
    nodes.retain(|node| !taken.contains(&node));
    nodes.sort_by_key(|node| {
        (stage.failures().any(|it| it.seat.nodes.contains(node)), !venues.equipped.1.contains(node))
    });
    let is_meant = leg.step.as_ref().is_none_or(|name| *name == stage.step.name);
    Some(nodes.get(..run.order.nodes.unwrap_or(1)).filter(|_| is_meant)?.to_vec())
}

fn variables(run: &Run, seat: &Seat, claims: &[&Claim]) -> BTreeMap<&'static str, String> {
    let nodes: Vec<_> = seat.nodes.iter().map(|node| &*node.name).collect();
    let own = claims.iter().take(1).flat_map(|claim| {
        [("GRIDMATCH_CPUS", claim.amounts.cpus.to_string()), ("GRIDMATCH_GPUS", claim.gpus.join(","))]
    });
    let general = [
        ("GRIDMATCH_RUN", run.id.clone()),
        ("GRIDMATCH_BOOKING", seat.booking.clone()),
        ("GRIDMATCH_NODES", nodes.join(",")),
    ];
    own.chain(general).collect()
}
