//! Takes in an inventory that an agent sends periodically. Only changes to it are logged, and its live values never
//! are.

use super::health::is_marked_down;
use super::row::{Key, Row};
use super::service::Monitor;
use crate::api::agents::Refresh;
use crate::api::{Caller, Loaded};
use crate::base::diagnostic::Result;
use crate::base::values::{NodeKey, Seconds};
use crate::base::vocab::{self, gm, ours};
use crate::sources::Import;

impl Monitor {
    /// Imports an inventory again. Its live values go to the live table, where they expire unless it is sent again.
    pub fn refresh(
        &self,
        caller: &Caller,
        Refresh { inventory, period, has_reservations, heartbeat }: &Refresh,
    ) -> Result<Loaded> {
        let mut import = Import::read(inventory)?;
        for machine in import.inventory.machines.iter_mut().filter(|_| *has_reservations) {
            // The node's reservation closes it for just as long as the maintenance lasts.
            let texts = &mut machine.properties.texts;
            if texts.extract_if(.., |(property, text)| *property == "state" && text == "maintenance").count() > 0 {
                texts.retain(|(property, _)| *property != "stateReason");
                texts.push(("state", "up".to_owned()));
            }
        }
        let snapshot = self.sources.snapshot()?;
        let now = self.clock.now();
        let until = now + self.bookings.settings()?.controls.monitoring.validity(Seconds((*period).into()));
        let store = &snapshot.store;
        let is_live = |name: &str| store.terms.find(&ours(name)).is_some_and(|id| store.is_a(id, gm::LIVE_PROPERTY));
        let rows = import.inventory.machines.iter_mut().map(|machine| {
            let node = vocab::node_iri(machine.site.as_deref(), &machine.name);
            let key = Key { node, is_agent: false, source: import.source.clone() };
            let node = NodeKey { name: machine.name.as_str().into(), site: machine.site.as_deref().map(Into::into) };
            let mut row = Row::new(key.clone(), node, now, until);
            row.is_heartbeat = *heartbeat;
            let live = machine.properties.numbers.extract_if(.., |(name, _)| is_live(name));
            row.values
                .extend(live.filter(|(_, value)| value.is_finite()).map(|(name, value)| (name.to_owned(), value)));
            (key, row)
        });
        let rows: Vec<_> = rows.collect();
        let marked = rows.iter().filter(|(key, _)| is_marked_down(store, key));
        let returned: Vec<_> = marked.map(|(key, row)| (key.clone(), row.node.clone())).collect();
        let changed = self.sources.add_import(caller, &import, inventory)?;
        let reply = self.bookings.follow(caller, changed);
        if !inventory.dry_run {
            self.inbox.lock().extend(rows);
            self.publish_reports()?;
            if !returned.is_empty() {
                self.announce_reachable(&returned)?;
            }
        }
        Ok(reply)
    }
}
