//! What has happened to agreements and nodes, in the order of the log, and keeping up with it.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Broker;
use super::changes::changed_nodes;
use super::desk::Look;
use super::live::Vigil;
use super::summary::state_of;
use crate::api::{Events, EventsRequest, NodeNotice, Notice, Role, Topic};
use crate::base::diagnostic::Result;
use crate::base::values::{NodeKey, TermId};
use crate::knowledge::store::{Edit, Store};
use crate::storage::Listener;

const MAX_PAGE: usize = 1_000;
const MAX_NODES: usize = 1_000;

/// What a server knows after it has caught up.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Standing {
    pub last_event: u64,
    pub has_duties: bool,
}

/// What one round of background work leaves for the next.
#[derive(Default)]
pub(crate) struct Attendance {
    listener: Listener,
    vigil: Vigil,
    next_round: Option<std::time::Instant>,
    rounds: u64,
}

impl Broker {
    /// The events after the one that was last seen. Starts, ends and expiries are among them while a server runs.
    /// An agent is told only how its own node is doing.
    pub fn events(&self, request: &EventsRequest) -> Result<Events> {
        let after = request.after.map(|id| i64::try_from(id).unwrap_or(i64::MAX));
        let own =
            (self.caller.role == Role::Agent).then(|| self.node_called(&self.logged_knowledge()?.store, self.caller()));
        let own = own.transpose()?.map(|node| node.to_string());
        let is_told = |notice: &Notice| own.is_none() || (notice.topic == Topic::Monitor && notice.node == own);
        self.database.read(|tables| {
            let (last, from) = (tables.last_event()?, after.unwrap_or(0));
            let events = tables.events_after::<Notice>(from, request.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE) as i64)?;
            Ok(Events {
                next: events.last().map_or(from.min(last), |(id, _)| *id) as u64,
                // An id past the last is from another database.
                missed: after.is_some() && (from > last || tables.has_forgotten_events_after(from)?),
                events: events
                    .into_iter()
                    .map(|(id, notice)| Notice { id: id as u64, ..notice })
                    .filter(is_told)
                    .collect(),
            })
        })
    }

    pub(crate) fn last_event(&self) -> Result<u64> {
        self.database.glance(|tables| Ok(tables.last_event()? as u64))
    }

    /// One round of a server's background work: waits a moment for news, and does the timed duties if they are its own.
    pub(crate) fn attend(&self, attendance: &mut Attendance) -> Result<Standing> {
        let has_duties = attendance.listener.wait(&self.database)?;
        self.beat()?;
        self.catch_up()?;
        if has_duties {
            self.do_duties(attendance, true)?;
        } else {
            attendance.vigil = Vigil::default();
        }
        Ok(Standing { last_event: self.last_event()?, has_duties })
    }

    /// The same round for an agent that has the database itself, where there may be no server.
    pub(crate) fn attend_as_agent(&self, attendance: &mut Attendance) -> Result<()> {
        self.beat()?;
        self.do_duties(attendance, false)
    }

    /// Only a server hears from all agents, so only it `watches` for their silence.
    fn do_duties(&self, Attendance { vigil, next_round, rounds, .. }: &mut Attendance, watches: bool) -> Result<()> {
        self.do_timed_duties()?;
        let started = std::time::Instant::now();
        if self.options.now.is_none() && next_round.is_none_or(|next| started >= next) {
            let is_sure = vigil.is_sure(self.now(), self.settings()?.controls.monitoring.period());
            if is_sure && watches {
                self.watch_nodes()?;
            }
            *rounds += 1;
            self.advance_runs(Look { replans: rounds.is_multiple_of(5), is_sure })?;
            // However many runs there are, they take a part of one thread at most.
            *next_round =
                Some(started + (3 * started.elapsed()).clamp(Duration::from_secs(1), Duration::from_secs(60)));
        }
        Ok(())
    }

    /// So that the next request does not have to.
    pub(crate) fn catch_up(&self) -> Result<()> {
        self.knowledge().map(drop)
    }

    /// Fails unless the broker is level with its database, and could store a booking there.
    pub(crate) fn check_ready(&self) -> Result<()> {
        self.catch_up()?;
        self.database.check_writable()
    }

    /// Closes the database for all clones of this broker, which leaves an SQLite database as one whole file.
    pub(crate) fn close(&self) -> Result<()> {
        self.database.close()
    }

    pub(super) fn notice_of(&self, edits: &[Edit], before: &Store, after: &Store) -> Notice {
        let node = |(key, [was, is]): (NodeKey, [Option<TermId>; 2])| NodeNotice {
            node: key.name.to_string(),
            site: key.site.as_deref().map(str::to_owned),
            change: is.map_or("removed", |_| if was.is_some() { "changed" } else { "added" }).to_owned(),
            state: is.and_then(|id| state_of(after, id)).map(str::to_owned),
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
