//! What fails on an agent's nodes. Each failure is an event, and one that keeps a node from being ready flags its
//! booking.

use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::service::BookingService;
use crate::api::agents::AgentScope;
use crate::api::faults::{Ending, EndingRequest, Fault, FaultKind, FaultReport};
use crate::api::{Caller, Notice, Topic};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::NodeKey;
use crate::planning::booking::{BookingRecord, Change, Entry};
use crate::storage::Record;

/// The most faults in one report.
const MAX_FAULTS: usize = 10_000;
/// The most characters that are kept of a fault's subject, and of its cause.
const MAX_TEXT: usize = 500;

/// The faults of one kind that one agent has at present. Each has its node filled in.
#[derive(Serialize, Deserialize)]
pub struct StandingFaults {
    id: String,
    pub faults: Vec<Fault>,
}

impl Record for StandingFaults {
    const KIND: &str = "faults";

    fn id(&self) -> String {
        self.id.clone()
    }
}

impl Fault {
    pub fn in_words(&self) -> String {
        format!("{} failed: {}", self.subject, self.cause)
    }

    /// Whether both are failures of the same thing, whatever their causes.
    fn is(&self, other: &Self) -> bool {
        (&self.subject, &self.node, &self.booking) == (&other.subject, &other.node, &other.booking)
    }
}

impl BookingService {
    /// Announces the faults that are new and those that are over, and flags or restores their bookings.
    pub fn take_faults(&self, caller: &Caller, FaultReport { scope, kind, faults }: &FaultReport) -> Result<()> {
        if faults.len() > MAX_FAULTS {
            return Err(Error::new(Code::TooLarge, format!("an agent tells of at most {MAX_FAULTS} faults at once")));
        }
        let nodes = self.nodes_of(caller, scope)?;
        let cut = |text: &String| text.chars().take(MAX_TEXT).collect();
        let own = |fault: &Fault| {
            let mut names = nodes.iter().map(ToString::to_string);
            let is_only_node = matches!(scope, AgentScope::Node(_));
            let node = names.find(|name| is_only_node || Some(name) == fault.node.as_ref())?;
            Some(Fault { subject: cut(&fault.subject), cause: cut(&fault.cause), node: Some(node), ..fault.clone() })
        };
        let faults: Vec<_> = faults.iter().filter_map(own).collect();
        let id = serde_json::json!([scope, kind]).to_string();
        self.change(caller, |draft| {
            let known = draft.record::<StandingFaults>(&id)?.map(|it| it.faults).unwrap_or_default();
            for fault in faults.iter().filter(|fault| !known.iter().any(|it| it.is(fault))) {
                draft.announce_fault(*kind, fault, false)?;
            }
            for fault in known.iter().filter(|fault| !faults.iter().any(|it| it.is(fault))) {
                draft.announce_fault(*kind, fault, true)?;
            }
            if *kind == FaultKind::Hook || faults == known {
                return Ok(());
            }
            if faults.is_empty() {
                draft.delete::<StandingFaults>(&id);
                return Ok(());
            }
            draft.put(&StandingFaults { id: id.clone(), faults: faults.clone() })
        })
    }

    /// Says why a booking no longer holds a node of the calling agent.
    pub fn ending(&self, caller: &Caller, EndingRequest { scope, booking }: &EndingRequest) -> Result<Ending> {
        let nodes = self.nodes_of(caller, scope)?;
        let now = self.clock.now();
        let Some(booking) = self.database.read_one(|tables| tables.booking_record(booking))? else {
            return Ok(Ending { reason: "lost".to_owned(), note: None });
        };
        let history = booking.history_at(now);
        let has_held = booking.holdings().any(|(_, allocation)| nodes.contains(&allocation.node));
        let is_cause =
            |entry: &&Entry| entry.change.is_an_end() || matches!(entry.change, Change::Released | Change::Moved);
        let has_step_ended = booking.legs.iter().any(|leg| {
            leg.interval.end <= now && leg.allocations.iter().any(|allocation| nodes.contains(&allocation.node))
        });
        let cause = history.iter().rfind(is_cause).filter(|entry| entry.change.is_an_end() || !has_step_ended);
        Ok(Ending {
            reason: cause.map_or(Change::Completed, |entry| entry.change).to_string(),
            // An agent is told the details only of bookings that have been on its nodes.
            note: cause.filter(|_| has_held).and_then(|entry| entry.note.clone()),
        })
    }

    fn nodes_of(&self, caller: &Caller, scope: &AgentScope) -> Result<Vec<NodeKey>> {
        let store = &self.sources.snapshot()?.store;
        self.sources.check_scope(caller, store, scope)?;
        Ok(self.sources.nodes_within(store, scope))
    }
}

impl Draft {
    fn announce_fault(&mut self, kind: FaultKind, fault: &Fault, is_over: bool) -> Result<()> {
        let node = fault.node.clone().unwrap_or_default();
        let is_on_node = |booking: &BookingRecord| booking.holdings().any(|(_, it)| it.node.to_string() == node);
        let booking = fault.booking.as_deref().map(|id| self.look_up(id)).transpose()?.flatten();
        if let Some(booking) = booking.as_ref().filter(|it| kind == FaultKind::StartHook && (is_over || is_on_node(it)))
        {
            let cause = (!is_over).then(|| format!("on {node}, {}", fault.in_words()));
            self.set_fault(&booking.id, &format!("hook {node}"), cause)?;
        }
        let booking = booking.filter(is_on_node);
        let state = match kind {
            _ if is_over => "recovered",
            FaultKind::StartHook => "start-hook-failed",
            FaultKind::Hook => "hook-failed",
            FaultKind::Benchmark => "benchmark-failed",
            FaultKind::Provider => "provider-failed",
        };
        let whose = booking.as_ref().map_or(String::new(), |booking| format!(", for `{}`", booking.id));
        let note = if is_over { format!("{} no longer fails", fault.subject) } else { fault.in_words() };
        self.announce(Notice {
            node: Some(node),
            state: Some(state.to_owned()),
            note: Some(note + &whose),
            owner: booking.as_ref().map(|it| it.customer.name.clone()),
            booking: booking.map(|it| it.id),
            ..Notice::new(Topic::Monitor, self.now.timestamp())
        });
        Ok(())
    }

    /// Flags a standing booking with the cause, or with `None` takes that flag off. `about` tells its faults apart,
    /// and ends with a space and the key of the node.
    pub fn set_fault(&mut self, id: &str, about: &str, cause: Option<String>) -> Result<()> {
        let mut booking = self.find(id)?;
        if booking.usage.faults.get(about) == cause.as_ref() || !booking.state(self.now).is_standing() {
            return Ok(());
        }
        if let Some(cause) = cause {
            booking.usage.faults.insert(about.to_owned(), cause.clone());
            self.tell(booking, Change::Flagged, Some(cause));
            return Ok(());
        }
        booking.usage.faults.remove(about);
        if booking.flag().is_some() {
            self.save(&booking);
        } else {
            self.tell(self.without_problem(booking), Change::Restored, None);
        }
        Ok(())
    }
}
