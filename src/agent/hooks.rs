//! Hooks: the owner's commands for the start and end of bookings, and for monitoring events. Each runs at least once
//! for its event, even across a restart of the agent.

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::config::{Config, Occasion, at_least_a_second};
use super::process::{Call, MINUTE};
use super::state::Memory;
use crate::api::agents::AgentScope;
use crate::api::{EventsRequest, Holding, Topic, operations as op};
use crate::base::diagnostic::Result;
use crate::broker::Service;

pub struct Hooks<'a> {
    pub service: &'a Service,
    pub config: &'a Config,
    pub memory: &'a Memory,
    pub scopes: Vec<AgentScope>,
    /// This lock is held during `follow_holdings`, since both the hooks' thread and the worker call that.
    pub turn: Mutex<()>,
}

impl Hooks<'_> {
    pub fn tend(&self) -> Result<()> {
        self.follow_holdings()?;
        if self.config.hooks.iter().any(|hook| !is_for_bookings(hook.on)) { self.follow_events() } else { Ok(()) }
    }

    /// Runs the hooks for allocations that have ended, and then for those that have started. A booking whose devices
    /// change ends and starts again; one that is extended does not.
    pub fn follow_holdings(&self) -> Result<()> {
        if !self.config.hooks.iter().any(|hook| is_for_bookings(hook.on)) {
            return Ok(());
        }
        let _turn = self.turn.lock();
        let mut held = Vec::new();
        for scope in &self.scopes {
            held.extend(self.service.call::<op::ListHoldings>(scope)?.holdings);
        }
        let same = |a: &Holding, b: &Holding| variables(a) == variables(b) && a.allocation.start == b.allocation.start;
        let begun = self.memory.recall().holdings;
        for ended in begun.iter().filter(|it| !held.iter().any(|other| same(it, other))) {
            self.fire(Occasion::End, variables(ended), json!(ended));
            self.memory.amend(|it| it.holdings.retain(|other| other != ended))?;
        }
        for started in held.iter().filter(|it| !begun.iter().any(|other| same(it, other))) {
            self.fire(Occasion::Start, variables(started), json!(started));
            self.memory.amend(|it| it.holdings.push(started.clone()))?;
        }
        Ok(())
    }

    /// Runs the hooks for new monitoring events. The first call skips all earlier events.
    fn follow_events(&self) -> Result<()> {
        let seen = self.memory.recall().event;
        // Asking for the events after the greatest possible id gives none, but tells the id of the latest.
        let request = EventsRequest { after: Some(seen.unwrap_or(i64::MAX as u64)), limit: None };
        let page = self.service.call::<op::ListEvents>(&request)?;
        for event in page.events.iter().filter(|it| it.topic == Topic::Monitor) {
            if let Ok(occasion) = serde_json::from_value(json!(event.state)) {
                self.fire(occasion, vec![("GRIDMATCH_NODE", event.node.clone().unwrap_or_default())], json!(event));
            }
            self.memory.amend(|it| it.event = Some(event.id))?;
        }
        self.memory.amend(|it| it.event = Some(page.next))
    }

    /// Runs the hooks for `occasion`, with `details` on their standard input. A hook that fails is logged and not
    /// retried.
    fn fire(&self, occasion: Occasion, mut variables: Vec<(&str, String)>, details: Value) {
        let name = json!(occasion).as_str().unwrap_or_default().to_owned();
        variables.push(("GRIDMATCH_EVENT", name.clone()));
        for hook in self.config.hooks.iter().filter(|hook| hook.on == occasion) {
            let call = Call::of(&hook.command.0).within(at_least_a_second(hook.timeout, MINUTE));
            if let Err(error) = call.with(variables.clone()).reading(format!("{details}\n")).output() {
                tracing::warn!("the hook on `{name}`: {error}");
            }
        }
    }
}

fn is_for_bookings(occasion: Occasion) -> bool {
    [Occasion::Start, Occasion::End].contains(&occasion)
}

/// The environment variables that describe an allocation to a hook.
fn variables(Holding { booking, user, allocation }: &Holding) -> Vec<(&'static str, String)> {
    vec![
        ("GRIDMATCH_BOOKING", booking.clone()),
        ("GRIDMATCH_OWNER", user.clone()),
        ("GRIDMATCH_NODE", allocation.site.iter().fold(allocation.node.clone(), |node, site| format!("{site}/{node}"))),
        ("GRIDMATCH_GPUS", allocation.gpus.join(",")),
        ("GRIDMATCH_CPUS", allocation.cpus.to_string()),
        ("GRIDMATCH_MEMORY", allocation.memory.to_string()),
    ]
}
