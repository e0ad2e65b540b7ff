//! What has happened to bookings, nodes and runs, in the order of the log.

use super::service::Monitor;
use crate::api::{Caller, Events, EventsRequest, Notice, Role, Topic};
use crate::base::diagnostic::Result;

const MAX_PAGE: usize = 1_000;

impl Monitor {
    /// The events after the one that was last seen. Starts, ends and expiries are among them while a server runs.
    /// An agent is told only how its own node is doing.
    pub fn events(&self, caller: &Caller, request: &EventsRequest) -> Result<Events> {
        let after = request.after.map(|id| i64::try_from(id).unwrap_or(i64::MAX));
        let own = (caller.role() == Role::Agent)
            .then(|| self.sources.node_called(&self.sources.snapshot()?.store, caller.name()));
        let own = own.transpose()?.map(|node| node.to_string());
        let is_told = |notice: &Notice| own.is_none() || (notice.topic == Topic::Monitor && notice.node == own);
        self.database.read(|tables| {
            let last = tables.last_event()?;
            let from = after.unwrap_or(0);
            let events = tables.events_after::<Notice>(from, request.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE) as i64)?;
            Ok(Events {
                next: events.last().map_or(from.min(last), |(id, _)| *id) as u64,
                // The caller has missed events if some were deleted, or if its id is past the last and so is from
                // another database.
                missed: after.is_some() && (from > last || tables.has_forgotten_events_after(from)?),
                events: events
                    .into_iter()
                    .map(|(id, notice)| Notice { id: id as u64, ..notice })
                    .filter(is_told)
                    .collect(),
            })
        })
    }

    pub fn last_event(&self) -> Result<u64> {
        self.database.read_one(|tables| Ok(tables.last_event()? as u64))
    }
}
