//! Finds the runs, the bookings and the other deployments that need a deployment.

use std::sync::Arc;

use super::record::{RunRecord, StepRecord};
use super::service::RunDraft;
use super::tools::RequiredTools;
use crate::base::diagnostic::Result;
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::key_of;
use crate::planning::booking::{BookingRecord, Leg};
use crate::scheduler::BookableNodes;
use crate::scheduler::tools::{Pins, Versions, activity_of, deployments_on, digest_of, name_of};
use crate::synthesis::Requirements;

/// Something that needs a deployment.
pub enum Dependent {
    /// A run, with the id of the booking that it has on the node.
    Run(Box<RunRecord>, String),
    Booking(Arc<BookingRecord>),
    /// Another deployment on the node, by the name of its activity.
    Deployment(String),
}

impl Dependent {
    pub fn in_words(&self) -> String {
        match self {
            Self::Run(run, _) => format!("the run `{}` of {}", run.id, run.customer.name),
            Self::Booking(booking) => format!("the booking `{}` of {}", booking.id, booking.customer.login()),
            Self::Deployment(name) => format!("the deployment of `{name}`"),
        }
    }
}

impl RunDraft<'_> {
    /// The standing bookings that lease a tool on the node, apart from those that were made for a run.
    pub fn leasing(&self, key: &NodeKey) -> Vec<Arc<BookingRecord>> {
        let is_leasing = |booking: &&Arc<BookingRecord>| {
            booking.state(self.now).is_standing()
                && booking.run.is_none()
                && self.legs_on(booking, key).next().is_some()
        };
        self.ledger.on_node(key).filter(is_leasing).cloned().collect()
    }

    /// The legs of a booking that are not over, and lease a tool on the node.
    fn legs_on<'b>(&self, booking: &'b BookingRecord, key: &'b NodeKey) -> impl Iterator<Item = &'b Leg> + use<'b> {
        let now = self.now;
        let leases = move |leg: &Leg| leg.allocations.iter().any(|it| it.node == *key && !it.leases.is_empty());
        booking.legs.iter().filter(move |leg| leg.interval.end > now && leases(leg))
    }

    /// The tools that a booking needs on the node.
    pub fn tools_of_booking<'a>(
        &self,
        bookable: &'a BookableNodes,
        booking: &BookingRecord,
        node: TermId,
    ) -> RequiredTools<'a> {
        let store = &bookable.snapshot.store;
        let key = key_of(store, node);
        let chosen: Vec<_> =
            self.legs_on(booking, &key).flat_map(|leg| bookable.tools_for(&leg.resources, node)).collect();
        RequiredTools::new(store, node, &[], &chosen, Pins::new())
    }

    /// All that needs one of the node's deployments.
    pub fn dependents(&self, bookable: &BookableNodes, node: TermId, deployment: TermId) -> Result<Vec<Dependent>> {
        let store = &bookable.snapshot.store;
        let key = key_of(store, node);
        let Some(activity) = activity_of(store, deployment) else { return Ok(Vec::new()) };
        let mut dependents = Vec::new();
        for run in self.open_records::<RunRecord>()? {
            let mut stages = run.stages.iter().filter(|stage| !stage.state.is_over());
            let booking = stages.find_map(|stage| {
                let booking = self.booking_on(&run, stage, &key)?;
                let tool = store.terms.find_iri(&stage.step.iri);
                let own = tool.into_iter().flat_map(|tool| Requirements::of(store, tool).activities).map(|it| it.0);
                let tools = self.tools_of_step(bookable, &run, &Vec::from_iter(own), node);
                // A step keeps the tool that it began with, even if its goal would now get another.
                let is_pinned = run.pins.values().any(|pin| Some(&*pin.digest) == digest_of(store, deployment));
                let is_needed = tools.deployments().any(|needed| needed == deployment);
                (is_needed || (is_pinned && stage.state.is_under_way())).then_some(booking)
            });
            dependents.extend(booking.map(|booking| Dependent::Run(run.into(), booking)));
        }
        for booking in self.leasing(&key) {
            let tools = self.tools_of_booking(bookable, &booking, node);
            // A booking's shells keep the version that they began with, and so may have any.
            let has_begun = self.legs_on(&booking, &key).any(|leg| leg.interval.start <= self.now);
            let mut leases = booking.holdings().filter(|(_, it)| it.node == key).flat_map(|(_, it)| &it.leases);
            let is_leased = leases.any(|lease| lease.activity == key_of(store, activity).name);
            let may_use = is_leased || tools.activities().contains(&activity);
            let is_only_one = deployments_on(store, node, activity).all(|other| other == deployment);
            if (may_use && (has_begun || is_only_one)) || tools.deployments().any(|needed| needed == deployment) {
                dependents.push(Dependent::Booking(booking.clone()));
            }
        }
        let versions = Versions::new(store, Pins::new());
        for other in store.facts.objects(node, gm::HAS_DEPLOYMENT) {
            let Some(tool) = activity_of(store, other).filter(|tool| *tool != activity) else { continue };
            let mut built_with = store.facts.objects(other, gm::BUILT_WITH).map(|digest| store.terms.text(digest));
            let is_built_with = built_with.any(|digest| Some(digest) == digest_of(store, deployment));
            let would_use = |dependency: TermId| match versions.current_on(node, dependency) {
                Some(current) if current == deployment => true,
                current => {
                    (is_built_with || current.is_none())
                        && deployments_on(store, node, dependency).any(|it| it == deployment)
                }
            };
            if Requirements::of(store, tool).activities.into_iter().any(|(id, _)| id != tool && would_use(id)) {
                dependents.push(Dependent::Deployment(name_of(store, tool).to_owned()));
            }
        }
        Ok(dependents)
    }

    /// The id of the booking in which a step runs on the node, or is going to.
    fn booking_on(&self, run: &RunRecord, stage: &StepRecord, key: &NodeKey) -> Option<String> {
        if let Some(attempt) = stage.current().filter(|attempt| attempt.step_allocation.nodes.contains(key)) {
            return Some(attempt.step_allocation.booking.clone());
        }
        let booking = self.standing(run.booking.as_deref().or(stage.booking.as_deref()))?;
        booking.holdings().any(|(_, allocation)| allocation.node == *key).then(|| booking.id.clone())
    }
}
