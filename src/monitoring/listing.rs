//! Lists how the nodes and their cards are doing.

use std::collections::BTreeSet;

use super::row::{Row, working_cards};
use super::service::Monitor;
use crate::api::hardware::NodeDetails;
use crate::api::timeline::{Timeline, TimelineRequest};
use crate::api::{Caller, CardStatus, FreeCards, FreeRequest, NodeSelection, NodeStatus, Nodes, NodesRequest};
use crate::base::diagnostic::Result;
use crate::base::values::{Interval, Seconds, TermId};
use crate::base::vocab::{gm, rdf};
use crate::bookings::{StandingFaults, TimelinePage};
use crate::knowledge::catalog::{
    Device, FormerKeys, Goal, Schema, bad_state, devices_and_sliced_cards, iri_of_key, key_of, model_name, state_reason,
};
use crate::knowledge::store::Store;
use crate::matching::{GoalText, summary_of};
use crate::scheduler::BookableNodes;
use crate::sources::{disagreements_on, facts_about_node};

impl Monitor {
    /// The state and live values of each node, and the age of its last report.
    pub fn nodes(&self, caller: &Caller, request: &NodesRequest) -> Result<Nodes> {
        let bookable = self.bookings.bookable_nodes(caller)?;
        let goal = GoalText { goal: request.goal.as_deref().unwrap_or("Node"), ..GoalText::default() };
        let resolved = self.matcher.resolve(caller, bookable.snapshot.clone(), goal)?;
        let mut ids = resolved.exact_nodes();
        if let Some(text) = &request.name {
            ids.retain(|id| key_of(&bookable.snapshot.store, *id).contains(text));
        }
        let mut nodes = self.statuses(&bookable, &ids)?;
        nodes.retain(|node| match request.only {
            None => true,
            Some(NodeSelection::Reporting) => node.age.is_some(),
            Some(NodeSelection::OutOfService) => {
                let states = node.gpus.iter().map(|card| &*card.state).chain([&*node.state]);
                states.into_iter().any(|state| !["up", "sliced", "overloaded"].contains(&state))
            }
        });
        Ok(Nodes { nodes })
    }

    /// How one node is doing, and all that is known of it.
    pub fn node(&self, caller: &Caller, name: &str) -> Result<NodeDetails> {
        let bookable = self.bookings.bookable_nodes(caller)?;
        let store = &bookable.snapshot.store;
        let population = &bookable.population;
        // A node with no site is meant by its bare name, even if one at a site has that name too.
        let without_site = population.named(name).find(|row| population.key(*row).site.is_none());
        let id = population.id(without_site.map_or_else(|| population.find(store, name), Ok)?);
        let status = self.statuses(&bookable, &[id])?.swap_remove(0);
        Ok(NodeDetails { status, iri: store.terms.text(id).to_owned(), facts: facts_about_node(store, id) })
    }

    fn statuses(&self, bookable: &BookableNodes, ids: &[TermId]) -> Result<Vec<NodeStatus>> {
        let store = &bookable.snapshot.store;
        let schema = Schema::of(store);
        let properties: Vec<_> =
            store.facts.subjects(rdf::TYPE, gm::LIVE_PROPERTY).map(|id| schema.property_term(id)).collect();
        let now = self.clock.now();
        let moment = Interval::starting(now, Seconds(1));
        let ledger = self.bookings.ledger()?;
        let mut faults = std::collections::HashMap::<_, Vec<_>>::new();
        for fault in
            self.database.read_one(|tables| tables.open_records::<StandingFaults>())?.iter().flat_map(|it| &it.faults)
        {
            faults.entry(fault.node.clone()).or_default().push(fault.in_words());
        }
        let status = |id| {
            let key = key_of(store, id);
            let iris = iris_of(store, id);
            let live_table = self.live_table.lock();
            let rows: Vec<_> = iris.iter().flat_map(|iri| live_table.rows_on(iri)).collect();
            let fresh: Vec<_> = rows.iter().copied().filter(|row| row.until > now).collect();
            let state = bad_state(store, id)
                .or(bookable.is_closed(id, moment).then_some("maintenance"))
                .unwrap_or(if fresh.iter().any(|row| row.is_overloaded) { "overloaded" } else { "up" });
            let unbooked = working_cards(store, id)
                .into_iter()
                .filter(|it| ledger.calendar().is_card_free(&key, &it.name, moment));
            NodeStatus {
                name: key.name.to_string(),
                site: key.site.as_deref().map(str::to_owned),
                state: state.to_owned(),
                reason: state_reason(store, id),
                summary: summary_of(&schema, id, &Goal::default()),
                age: rows.iter().map(|row| (now - row.at).0.max(0) as u64).min(),
                values: properties
                    .iter()
                    .filter_map(|it| Some((it.name.clone(), store.number_of(id, it.id)?)))
                    .collect(),
                unbooked_gpus: store.parts(id, gm::HAS_GPU).next().map(|_| unbooked.count()),
                gpus: devices_and_sliced_cards(store, id).iter().map(|it| card_status(store, it, &fresh)).collect(),
                disagreements: disagreements_on(store, id),
                faults: faults.get(&Some(key.to_string())).cloned().unwrap_or_default(),
            }
        };
        Ok(ids.iter().copied().map(status).collect())
    }

    /// Who holds each card, whether it is in use, and when it can next be booked.
    pub fn free(&self, caller: &Caller, request: &FreeRequest) -> Result<FreeCards> {
        let bookable = self.bookings.bookable_nodes(caller)?;
        let store = &bookable.snapshot.store;
        let now = self.clock.now();
        let mut gpus = Vec::new();
        for ([node, card], mut row) in
            self.bookings.card_availability(caller, &bookable, request.goal.as_deref(), now)?
        {
            (row.in_use, row.used_by) = self.use_of_card(store, node, card);
            gpus.push(row);
        }
        Ok(FreeCards { gpus, at: now.timestamp() })
    }

    /// Who has which card at what time, and which cards are in use now.
    pub fn timeline(&self, caller: &Caller, request: &TimelineRequest) -> Result<Timeline> {
        let bookable = self.bookings.bookable_nodes(caller)?;
        let TimelinePage { mut timeline, ids } = self.bookings.timeline(caller, &bookable, request)?;
        for (row, (node, cards)) in timeline.nodes.iter_mut().zip(ids) {
            for (lane, card) in row.cards.iter_mut().zip(cards) {
                (lane.in_use, lane.used_by) = self.use_of_card(&bookable.snapshot.store, node, card);
            }
        }
        Ok(timeline)
    }

    /// Whether a card is in use, if an agent has said so lately, and the logins that have a process on it.
    fn use_of_card(&self, store: &Store, node: TermId, card: TermId) -> (Option<bool>, Vec<String>) {
        let now = self.clock.now();
        let iris = iris_of(store, node);
        let live_table = self.live_table.lock();
        let mut reports = iris.iter().flat_map(|iri| live_table.rows_on(iri)).filter(|report| report.until > now);
        let Some((report, card_use)) = reports.find_map(|report| Some((report, report.use_of(store, card)?))) else {
            return (None, Vec::new());
        };
        let logins: BTreeSet<_> = card_use.working_processes().filter_map(|it| it.login.clone()).collect();
        (report.is_in_use(store, card), logins.into_iter().collect())
    }
}

/// The IRIs under which there may be reports on a node: that of its key, and those that it had before.
fn iris_of(store: &Store, node: TermId) -> Vec<String> {
    let former = store.same_as(node).flat_map(|same| FormerKeys::of(store).of_node(same));
    former.map(|it| store.terms.text(it).to_owned()).chain([iri_of_key(&key_of(store, node))]).collect()
}

/// Says how a card is doing, given the unexpired reports on its node.
fn card_status(store: &Store, device: &Device, reports: &[&Row]) -> CardStatus {
    let card_use = reports.iter().find_map(|row| row.use_of(store, device.id));
    let healthy = if device.role == gm::HAS_SLICED_GPU { "sliced" } else { "up" };
    CardStatus {
        name: device.name.to_string(),
        model: model_name(store, device.id).map(str::to_owned),
        uuid: store.text_of(device.id, gm::UUID).map(str::to_owned),
        state: bad_state(store, device.id).unwrap_or(healthy).to_owned(),
        reason: state_reason(store, device.id),
        utilization: card_use.and_then(|it| it.utilization),
        used_memory: card_use.and_then(|it| it.used_memory),
        processes: card_use.map(|it| it.processes.clone()).unwrap_or_default(),
    }
}
