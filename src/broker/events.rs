//! What has happened to agreements and nodes, in the order of the log, and keeping up with it.

use std::collections::BTreeSet;

use super::Broker;
use super::changes::changed_nodes;
use crate::api::{Events, EventsRequest, NodeNotice, Notice, Topic};
use crate::diagnostic::Result;
use crate::storage::Listener;
use crate::store::{Edit, Store};
use crate::values::{NodeKey, TermId};
use crate::vocab::gm;

const MAX_PAGE: usize = 1_000;
const MAX_NODES: usize = 1_000;

/// What a server knows after it has caught up.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Standing {
    pub last_event: u64,
    pub has_duties: bool,
}

impl Broker {
    /// The events after the one that was last seen. Starts, ends and expiries are among them while a server runs.
    pub fn events(&self, request: &EventsRequest) -> Result<Events> {
        let after = request.after.map(|id| i64::try_from(id).unwrap_or(i64::MAX));
        self.database.read(|tables| {
            let (last, from) = (tables.last_event()?, after.unwrap_or(0));
            let events = tables.events_after::<Notice>(from, request.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE) as i64)?;
            Ok(Events {
                next: events.last().map_or(from.min(last), |(id, _)| *id) as u64,
                // An id past the last is from another database.
                missed: after.is_some() && (from > last || tables.has_forgotten_events_after(from)?),
                events: events.into_iter().map(|(id, notice)| Notice { id: id as u64, ..notice }).collect(),
            })
        })
    }

    pub(crate) fn last_event(&self) -> Result<u64> {
        self.database.glance(|tables| Ok(tables.last_event()? as u64))
    }

    /// One round of a server's background work: waits a moment for news, and does the timed duties if they are its own.
    pub(crate) fn attend(&self, listener: &mut Listener) -> Result<Standing> {
        let has_duties = listener.wait(&self.database)?;
        self.catch_up()?;
        if has_duties {
            self.do_timed_duties()?;
        }
        Ok(Standing { last_event: self.last_event()?, has_duties })
    }

    /// So that the next request does not have to.
    pub(crate) fn catch_up(&self) -> Result<()> {
        self.knowledge().map(drop)
    }

    pub(super) fn notice_of(&self, edits: &[Edit], before: &Store, after: &Store) -> Notice {
        let node = |(key, [was, is]): (NodeKey, [Option<TermId>; 2])| NodeNotice {
            node: key.name.to_string(),
            site: key.site.as_deref().map(str::to_owned),
            change: is.map_or("removed", |_| if was.is_some() { "changed" } else { "added" }).to_owned(),
            state: is.and_then(|id| after.text_of(id, gm::STATE)).map(str::to_owned),
        };
        Notice {
            by: Some(self.caller().to_owned()),
            sources: BTreeSet::from_iter(edits.iter().map(|edit| edit.source.clone())).into_iter().collect(),
            nodes: changed_nodes(before, after)
                .filter(|all| all.len() <= MAX_NODES)
                .map(|all| all.into_iter().map(node).collect()),
            ..Notice::new(Topic::Nodes, self.now().timestamp())
        }
    }
}
