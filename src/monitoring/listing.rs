//! Lists how the nodes and their cards are doing.

use super::row::Row;
use super::service::Monitor;
use crate::api::{Caller, CardStatus, NodeStatus, Nodes, NodesRequest};
use crate::base::diagnostic::Result;
use crate::base::values::{Interval, Seconds};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{
    Device, FormerKeys, Schema, bad_state, devices_and_sliced_cards, iri_of_key, key_of, model_class, state_reason,
};
use crate::knowledge::store::Store;
use crate::matching::GoalText;
use crate::sources::disagreements_on;

impl Monitor {
    /// The state and live values of each node, and the age of its last report.
    pub fn nodes(&self, caller: &Caller, request: &NodesRequest) -> Result<Nodes> {
        let bookable = self.bookings.bookable_nodes(caller)?;
        let goal = GoalText { goal: request.goal.as_deref().unwrap_or("Node"), ..GoalText::default() };
        let resolved = self.matcher.resolve(caller, bookable.snapshot.clone(), goal)?;
        let store = &resolved.real.store;
        let ids = resolved.exact_nodes();
        let schema = Schema::of(store);
        let properties: Vec<_> =
            store.facts.subjects(rdf::TYPE, gm::LIVE_PROPERTY).map(|id| schema.property_term(id)).collect();
        let now = self.clock.now();
        let status = |id| {
            let key = key_of(store, id);
            let former = store.same_as(id).flat_map(|same| FormerKeys::of(store).of_node(same));
            let iris: Vec<_> = former.map(|it| store.terms.text(it).to_owned()).chain([iri_of_key(&key)]).collect();
            let live_table = self.live_table.lock();
            let rows: Vec<_> = iris.iter().flat_map(|iri| live_table.rows_on(iri)).collect();
            let fresh: Vec<_> = rows.iter().copied().filter(|row| row.until > now).collect();
            let state = bad_state(store, id)
                .or(bookable.is_closed(id, Interval::starting(now, Seconds(1))).then_some("maintenance"))
                .unwrap_or(if fresh.iter().any(|row| row.is_overloaded) { "overloaded" } else { "up" });
            NodeStatus {
                name: key.name.to_string(),
                site: key.site.as_deref().map(str::to_owned),
                state: state.to_owned(),
                reason: state_reason(store, id),
                age: rows.iter().map(|row| (now - row.at).0.max(0) as u64).min(),
                values: properties
                    .iter()
                    .filter_map(|it| Some((it.name.clone(), store.number_of(id, it.id)?)))
                    .collect(),
                gpus: devices_and_sliced_cards(store, id).iter().map(|it| card_status(store, it, &fresh)).collect(),
                disagreements: disagreements_on(store, id),
            }
        };
        Ok(Nodes { nodes: ids.into_iter().map(status).collect() })
    }
}

/// Says how a card is doing, given the unexpired reports on its node.
fn card_status(store: &Store, device: &Device, reports: &[&Row]) -> CardStatus {
    let card_use = reports.iter().flat_map(|row| &row.cards).find(|it| it.card == store.terms.text(device.id));
    let class = || model_class(store, device.id).map(|class| store.plain_text(class));
    let healthy = if device.role == gm::HAS_SLICED_GPU { "sliced" } else { "up" };
    CardStatus {
        name: device.name.to_string(),
        model: store.text_of(device.id, gm::MODEL).or_else(class).map(str::to_owned),
        uuid: store.text_of(device.id, gm::UUID).map(str::to_owned),
        state: bad_state(store, device.id).unwrap_or(healthy).to_owned(),
        reason: state_reason(store, device.id),
        utilization: card_use.and_then(|it| it.utilization),
        used_memory: card_use.and_then(|it| it.used_memory),
        processes: card_use.map(|it| it.processes.clone()).unwrap_or_default(),
    }
}
