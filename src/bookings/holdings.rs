//! Says who holds which nodes at this moment, for agents and for the hooks that admit jobs.

use rustc_hash::FxHashSet;

use super::replies::allocation_reply;
use super::service::BookingService;
use crate::api::agents::{AgentScope, Holdings};
use crate::api::{Authorization, AuthorizationRequest, Caller, Holding, Role};
use crate::base::diagnostic::Result;
use crate::base::values::{Interval, NodeKey, Seconds};
use crate::planning::booking::BookingState;
use crate::storage::Scope;

impl BookingService {
    /// Says whether the user has booked the node for this moment. A job prolog or an admission hook asks this.
    pub fn authorize(
        &self,
        caller: &Caller,
        AuthorizationRequest { user, node, or_unbooked }: &AuthorizationRequest,
    ) -> Result<Authorization> {
        let store = &self.sources.snapshot()?.store;
        let node = if caller.role() == Role::Agent {
            self.sources.own_node(caller, store, node)?
        } else {
            self.sources.known_node(store, node)?
        };
        let settings = self.settings()?;
        let mut holdings = Vec::new();
        let mut others = Vec::new();
        for mut holding in self.held_of(std::slice::from_ref(&node))? {
            let booking = self.booking_record(&holding.booking)?;
            let may_use = match &booking.customer.guest {
                Some(guest) => *user == holding.user || *user == guest.user.to_string(),
                None => settings.controls.may_use(user, &booking),
            };
            if may_use && booking.customer.guest.is_some() {
                holding.user.clone_from(user);
            }
            if may_use { &mut holdings } else { &mut others }.push(holding);
        }
        let (allowed, reason) = match (holdings.first(), others.first()) {
            (Some(shared), _) if shared.user != *user => {
                (true, format!("{} shares {node} with {user} until {}", shared.user, shared.allocation.end))
            }
            (Some(own), _) => (true, format!("{user} has booked {node} until {}", own.allocation.end)),
            (None, None) if *or_unbooked => (true, format!("nobody has booked {node}")),
            (None, None) => (false, format!("{user} has not booked {node}")),
            (None, Some(other)) => (false, format!("{user} has not booked {node}, and {} has", other.user)),
        };
        Ok(Authorization { allowed, reason, holdings })
    }

    pub fn holdings(&self, caller: &Caller, scope: &AgentScope) -> Result<Holdings> {
        let store = &self.sources.snapshot()?.store;
        self.sources.check_scope(caller, store, scope)?;
        Ok(Holdings { holdings: self.held_of(&self.sources.nodes_within(store, scope))? })
    }

    /// Returns the allocations that accepted bookings have on these nodes at this moment.
    fn held_of(&self, nodes: &[NodeKey]) -> Result<Vec<Holding>> {
        let now = self.clock.now();
        let nodes = FxHashSet::from_iter(nodes);
        let moment = Interval::starting(now, Seconds(1));
        let mut holdings = Vec::new();
        for booking in self.database.read(|tables| tables.booking_records(Scope::during(moment)))? {
            let state = booking.state(now);
            for leg in booking
                .legs
                .iter()
                .filter(|leg| leg.interval.overlaps(moment) && state.is_standing() && state != BookingState::Held)
            {
                holdings.extend(leg.allocations.iter().filter(|allocation| nodes.contains(&allocation.node)).map(
                    |allocation| Holding {
                        booking: booking.id.clone(),
                        user: booking.customer.login(),
                        allocation: allocation_reply(leg, allocation, true),
                    },
                ));
            }
        }
        Ok(holdings)
    }
}
