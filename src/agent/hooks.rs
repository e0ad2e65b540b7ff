//! Hooks: the owner's commands for the start, the changes and the end of bookings, and for monitoring events. Each runs
//! at least once for its event, even across a restart of the agent. Start hooks are tried until they succeed.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::config::{Config, Hook, Occasion, at_least_a_second};
use super::faults::FaultSender;
use super::process::{Call, MINUTE};
use super::state::Memory;
use crate::api::agents::{AgentScope, Task};
use crate::api::faults::{Ending, EndingRequest, Fault, FaultKind, FaultReport};
use crate::api::{EventsRequest, Holding, Topic, operations as op};
use crate::base::diagnostic::Result;
use crate::broker::Service;

/// The longest pause before a failed start hook is tried again. The pauses double from the agent's `poll` on.
const MAX_PAUSE: Duration = Duration::from_secs(60);

type Variables = Vec<(&'static str, String)>;

pub struct Hooks<'a> {
    service: &'a Service,
    config: &'a Config,
    memory: &'a Memory,
    scopes: Vec<AgentScope>,
    /// This lock is held while bookings are followed, since the hooks' own thread and the workers all do that.
    turn: Mutex<()>,
    /// The start hooks that are failing, by booking and node.
    retries: Mutex<BTreeMap<(String, String), Retry>>,
    /// The failures of other hooks that the broker has not been told of.
    untold: Mutex<Vec<Fault>>,
    sender: FaultSender,
}

struct Retry {
    /// How many of the start hooks have succeeded.
    done: usize,
    pause: Duration,
    due: Instant,
    fault: Fault,
}

impl<'a> Hooks<'a> {
    pub fn new(service: &'a Service, config: &'a Config, memory: &'a Memory, scopes: Vec<AgentScope>) -> Self {
        let (turn, retries, untold, sender) = Default::default();
        Self { service, config, memory, scopes, turn, retries, untold, sender }
    }

    pub fn tend(&self) -> Result<()> {
        self.follow_holdings()?;
        if self.config.hooks.iter().any(|hook| !is_for_bookings(hook.on)) {
            self.follow_events()?;
        }
        self.tell_of_faults()
    }

    /// Runs the start hooks first if a task `is_new`. Returns the ids of the tasks whose bookings' start hooks have not
    /// succeeded, each with the reason.
    pub fn hold_back(&self, tasks: &[Task], is_new: impl Fn(&Task) -> bool) -> Result<BTreeMap<String, String>> {
        if tasks.iter().any(is_new) {
            self.follow_holdings()?;
        }
        let unready = self.memory.recall().unready;
        let reason = |task: &Task| {
            let holding = unready.iter().find(|holding| holding.booking == task.booking)?;
            let failure = self.retries.lock().get(&place(holding)).map(|retry| retry.fault.in_words());
            Some((task.id.clone(), failure.unwrap_or_else(|| "it waits for the start hook".to_owned())))
        };
        Ok(tasks.iter().filter_map(reason).collect())
    }

    /// Runs the hooks for the allocations that have ended, then for those that have changed, and then for those that
    /// have started.
    fn follow_holdings(&self) -> Result<()> {
        if !self.config.hooks.iter().any(|hook| is_for_bookings(hook.on)) {
            // The owner may have removed a start hook that was failing.
            let has_unready = !self.memory.recall().unready.is_empty();
            return if has_unready { self.memory.amend(|state| state.unready.clear()) } else { Ok(()) };
        }
        let _turn = self.turn.lock();
        let mut started = Vec::new();
        for scope in &self.scopes {
            started.extend(self.service.call::<op::ListHoldings>(scope)?.holdings);
        }
        let mut ended = self.memory.recall().holdings;
        let mut going_on = pairs(&mut ended, &mut started, |before, after| {
            before.allocation.start == after.allocation.start && node_of(before) == node_of(after)
        });
        // A booking keeps its node when the node is renamed, or when it is given other cards there.
        let has_one_node = matches!(self.scopes[..], [AgentScope::Node(_)]);
        let now = jiff::Timestamp::now();
        going_on.extend(pairs(&mut ended, &mut started, |before, after| {
            before.allocation.end > now && (has_one_node || node_of(before) == node_of(after))
        }));
        ended.iter().try_for_each(|holding| self.end(holding))?;
        going_on.iter().try_for_each(|(before, after)| self.change(before, after))?;
        self.memory.amend(|state| {
            state.holdings.extend(started.clone());
            state.unready.extend(started);
        })?;
        self.memory.recall().unready.iter().try_for_each(|holding| self.start(holding))
    }

    /// Runs the start hooks that have not succeeded for an allocation, unless they have only just failed.
    fn start(&self, holding: &Holding) -> Result<()> {
        let (done, pause) = match self.retries.lock().get(&place(holding)) {
            Some(retry) if retry.due > Instant::now() => return Ok(()),
            Some(retry) => (retry.done, (2 * retry.pause).min(MAX_PAUSE)),
            None => (0, self.config.poll().duration()),
        };
        for (done, hook) in self.hooks_on(Occasion::Start).enumerate().skip(done) {
            if let Err(fault) = run(hook, &variables(holding), &json!(holding)) {
                self.retries.lock().insert(place(holding), Retry { done, pause, due: Instant::now() + pause, fault });
                return Ok(());
            }
        }
        self.retries.lock().remove(&place(holding));
        self.memory.amend(|state| state.unready.retain(|other| other != holding))
    }

    fn change(&self, before: &Holding, after: &Holding) -> Result<()> {
        let is_ready = !self.memory.recall().unready.contains(before);
        if is_ready && variables(before) != variables(after) {
            let mut details = json!(after);
            details["before"] = json!(before);
            let released = before.allocation.gpus.iter().filter(|gpu| !after.allocation.gpus.contains(gpu));
            let released = ("GRIDMATCH_RELEASED_GPUS", Vec::from_iter(released.cloned()).join(","));
            self.fire(Occasion::Change, &[variables(after), vec![released]].concat(), &details);
        }
        // Start hooks that have not all succeeded begin again, so that each sees what the booking holds now.
        if variables(before) != variables(after) {
            self.retries.lock().remove(&place(before));
        }
        self.memory.amend(|state| {
            for known in state.holdings.iter_mut().chain(&mut state.unready).filter(|known| *known == before) {
                known.clone_from(after);
            }
        })
    }

    /// Runs the end hooks. They run even if the start hooks never succeeded, since those may have done a part.
    fn end(&self, holding: &Holding) -> Result<()> {
        let mut endings = Vec::new();
        for scope in self.scopes.iter().filter(|_| self.hooks_on(Occasion::End).next().is_some()) {
            let request = EndingRequest { scope: scope.clone(), booking: holding.booking.clone() };
            endings.push(self.service.call::<op::ShowEnding>(&request)?);
        }
        if let Some(Ending { reason, note }) = endings.into_iter().max_by_key(|ending| ending.note.is_some()) {
            let mut details = json!(holding);
            details["reason"] = json!(reason);
            details["note"] = json!(note);
            let why =
                vec![("GRIDMATCH_REASON", reason), ("GRIDMATCH_NOTE", note.unwrap_or_default().replace('\0', ""))];
            self.fire(Occasion::End, &[variables(holding), why].concat(), &details);
        }
        self.retries.lock().remove(&place(holding));
        self.memory.amend(|state| {
            state.holdings.retain(|other| other != holding);
            state.unready.retain(|other| other != holding);
        })
    }

    /// Runs the hooks for new monitoring events. The first call skips all earlier events.
    fn follow_events(&self) -> Result<()> {
        let seen = self.memory.recall().event;
        // Asking for the events after the greatest possible id gives none, but tells the id of the latest.
        let request = EventsRequest { after: Some(seen.unwrap_or(i64::MAX as u64)), limit: None };
        let page = self.service.call::<op::ListEvents>(&request)?;
        for event in page.events.iter().filter(|it| it.topic == Topic::Monitor) {
            if let Ok(occasion) = serde_json::from_value(json!(event.state)) {
                self.fire(occasion, &vec![("GRIDMATCH_NODE", event.node.clone().unwrap_or_default())], &json!(event));
            }
            self.memory.amend(|it| it.event = Some(event.id))?;
        }
        self.memory.amend(|it| it.event = Some(page.next))
    }

    fn hooks_on(&self, occasion: Occasion) -> impl Iterator<Item = &Hook> {
        self.config.hooks.iter().filter(move |hook| hook.on == occasion)
    }

    /// Runs each hook for `occasion` once.
    fn fire(&self, occasion: Occasion, variables: &Variables, details: &Value) {
        let faults: Vec<_> = self.hooks_on(occasion).filter_map(|hook| run(hook, variables, details).err()).collect();
        self.untold.lock().extend(faults);
    }

    fn tell_of_faults(&self) -> Result<()> {
        let failing: Vec<_> = self.retries.lock().values().map(|retry| retry.fault.clone()).collect();
        let untold = self.untold.lock().clone();
        for scope in &self.scopes {
            let is_own = |fault: &&Fault| match scope {
                AgentScope::Node(node) => {
                    self.scopes.len() == 1 || fault.node.as_ref().is_some_and(|it| is_same_node(it, node))
                }
                AgentScope::Source(_) => true,
            };
            for (kind, faults) in [(FaultKind::StartHook, &failing), (FaultKind::Hook, &untold)] {
                if kind == FaultKind::StartHook || !faults.is_empty() {
                    let faults = faults.iter().filter(is_own).cloned().collect();
                    self.sender.send(self.service, FaultReport { scope: scope.clone(), kind, faults })?;
                }
            }
        }
        self.untold.lock().drain(..untold.len());
        Ok(())
    }
}

/// Whether `SITE/NAME` or `NAME` is the node that an agent calls `NAME@SITE` or `NAME`.
fn is_same_node(key: &str, agent_name: &str) -> bool {
    key.rsplit('/').next() == agent_name.split('@').next()
}

/// Runs one hook, with `details` on its standard input.
fn run(hook: &Hook, variables: &Variables, details: &Value) -> Result<(), Fault> {
    let name = json!(hook.on).as_str().unwrap_or_default().to_owned();
    let call = Call::of(&hook.command.0).within(at_least_a_second(hook.timeout, MINUTE));
    let call = call.with(variables.clone()).with([("GRIDMATCH_EVENT", &name)]).reading(format!("{details}\n"));
    let value = |wanted: &str| variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.clone());
    call.output().map(drop).map_err(|error| {
        tracing::warn!("the hook on `{name}`: {error}");
        let fault = Fault::of(format!("the hook on `{name}`"), &error);
        Fault { node: value("GRIDMATCH_NODE"), booking: value("GRIDMATCH_BOOKING"), ..fault }
    })
}

/// Takes out of both lists the allocations that belong together: those of one booking and step for which `is_same` holds.
fn pairs(
    before: &mut Vec<Holding>,
    after: &mut Vec<Holding>,
    is_same: impl Fn(&Holding, &Holding) -> bool,
) -> Vec<(Holding, Holding)> {
    let mut pairs = Vec::new();
    before.retain(|old| {
        let is_pair = |new: &Holding| {
            old.booking == new.booking && old.allocation.step == new.allocation.step && is_same(old, new)
        };
        let found = after.iter().position(is_pair);
        pairs.extend(found.map(|at| (old.clone(), after.remove(at))));
        found.is_none()
    });
    pairs
}

fn is_for_bookings(occasion: Occasion) -> bool {
    [Occasion::Start, Occasion::Change, Occasion::End].contains(&occasion)
}

fn node_of(Holding { allocation, .. }: &Holding) -> String {
    allocation.site.iter().fold(allocation.node.clone(), |node, site| format!("{site}/{node}"))
}

/// An allocation's booking and node.
fn place(holding: &Holding) -> (String, String) {
    (holding.booking.clone(), node_of(holding))
}

/// The environment variables that describe an allocation to a hook.
fn variables(holding: &Holding) -> Variables {
    let Holding { booking, user, allocation } = holding;
    vec![
        ("GRIDMATCH_BOOKING", booking.clone()),
        ("GRIDMATCH_OWNER", user.clone()),
        ("GRIDMATCH_NODE", node_of(holding)),
        ("GRIDMATCH_GPUS", allocation.gpus.join(",")),
        ("GRIDMATCH_CPUS", allocation.cpus.to_string()),
        ("GRIDMATCH_MEMORY", allocation.memory.to_string()),
        ("GRIDMATCH_END", allocation.end.to_string()),
    ]
}
