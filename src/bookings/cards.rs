//! The broker's side of guarding a plain server's cards. It takes in what the node's agent has found, and tells it who
//! has booked which card.

use super::draft::Draft;
use super::enforcers::Enforcer;
use super::service::BookingService;
use crate::api::enforcement::{BookedCard, BookingFindings, CardBooking, CardBookings, CardFindings, Intrusion};
use crate::api::{Caller, Notice, Topic};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Interval, NodeKey, Seconds};
use crate::base::vocab::gm;
use crate::config::SOON;
use crate::knowledge::catalog::{Identified, devices_of};
use crate::planning::booking::{Leg, Receipt};
use crate::sources::agent_name;

/// The most intrusions and bookings that one node's findings may tell of, and the most bytes in a name.
const MAX_FINDINGS: usize = 1_000;

impl BookingService {
    pub fn guard_cards(&self, caller: &Caller, findings: &CardFindings) -> Result<CardBookings> {
        check_size(findings)?;
        let snapshot = self.sources.snapshot()?;
        let store = &snapshot.store;
        let node = self.sources.own_node(caller, store, &findings.node)?;
        let id = self.bookable_nodes(caller)?.node(&node);
        let Some(id) = id.filter(|id| store.facts.objects(*id, gm::HAS_LRM).len() == 0) else {
            return Ok(CardBookings::default());
        };
        let enforcer = format!("node/{}", agent_name(&node));
        if findings.has_stopped {
            self.store_enforcer(&Enforcer { name: enforcer.clone(), until: Some(self.clock.now()) })?;
        } else if findings.bookings.values().any(|it| it.lock.is_some()) {
            self.hear_from(&enforcer, Some(findings.period))?;
        }
        let mut cards = Identified::of(store, devices_of(store, id)).0;
        cards.retain(|(_, identity)| identity.is_gpu());
        self.change(caller, |draft| {
            for intrusion in &findings.intrusions {
                draft.announce_intrusion(&node, intrusion);
            }
            for id in Vec::from_iter(draft.ledger.on_node(&node).map(|booking| booking.id.clone())) {
                if let Some(found) = findings.bookings.get(&id) {
                    draft.take_findings(&id, &node, &enforcer, found)?;
                }
            }
            let booked = cards.iter().map(|(device, identity)| BookedCard {
                name: device.name.to_string(),
                identity: identity.clone(),
                bookings: draft.bookings_of_card(&node, &device.name),
            });
            Ok(CardBookings { cards: booked.collect() })
        })
    }
}

fn check_size(CardFindings { intrusions, bookings, .. }: &CardFindings) -> Result<()> {
    let mut names = intrusions.iter().flat_map(|it| it.login.iter().chain([&it.card]));
    if intrusions.len() + bookings.len() > MAX_FINDINGS || names.any(|name| name.len() > MAX_FINDINGS) {
        let message = format!("a node's findings tell of at most {MAX_FINDINGS} things, with names of as many bytes");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(())
}

impl Draft {
    fn announce_intrusion(&mut self, node: &NodeKey, Intrusion { login, card, booking, is_stopped }: &Intrusion) {
        let login = login.as_deref().unwrap_or("someone");
        let booking = self.ledger.on_node(node).find(|it| Some(&it.id) == booking.as_ref()).cloned();
        let in_the_way = booking.as_ref().map_or("; nobody has booked it".to_owned(), |it| {
            format!(", in the way of {}'s booking `{}`", it.customer.login(), it.id)
        });
        let (state, note) = if *is_stopped {
            ("use-stopped", format!("the processes of {login} on {card} were stopped{in_the_way}"))
        } else {
            ("unbooked-use", format!("{login} uses {card} without a booking{in_the_way}"))
        };
        self.announce(Notice {
            node: Some(node.to_string()),
            state: Some(state.to_owned()),
            note: Some(note),
            booking: booking.as_ref().map(|it| it.id.clone()),
            owner: booking.map(|it| it.customer.name.clone()),
            ..Notice::new(Topic::Monitor, self.now.timestamp())
        });
    }

    fn take_findings(&mut self, id: &str, node: &NodeKey, enforcer: &str, found: &BookingFindings) -> Result<()> {
        if found.is_used {
            self.claim_by_use(id, format!("its cards on {node} are in use"))?;
        }
        let booking = self.find(id)?;
        let moment = Interval::starting(self.now, Seconds(1));
        let running =
            booking.legs.iter().flat_map(Leg::parts).filter(|(it, held)| it.overlaps(moment) && held.node == *node);
        let receipts = running.filter_map(|(interval, allocation)| {
            let (locked, refusal) = found.lock.as_ref()?;
            let mut gpus = allocation.cards().filter(|(_, card)| card.is_gpu()).peekable();
            let is_answered = gpus.peek().is_some() && gpus.all(|(name, _)| locked.iter().any(|it| **it == **name));
            is_answered.then(|| Receipt::of(enforcer, interval, allocation, refusal.clone()))
        });
        self.take_receipts(id, enforcer, receipts.collect());
        self.follow_idleness(id, node, &found.idle)
    }

    /// The accepted bookings of a card that are running or start soon, in order.
    fn bookings_of_card(&self, node: &NodeKey, card: &str) -> Vec<CardBooking> {
        let soon = Interval::starting(self.now, SOON);
        let mut found = Vec::new();
        for booking in self.ledger.on_node(node).filter(|it| it.is_booked(self.now)) {
            for (interval, allocation) in booking.legs.iter().flat_map(Leg::parts) {
                if interval.overlaps(soon) && allocation.node == *node && allocation.gpus.iter().any(|it| **it == *card)
                {
                    found.push(CardBooking {
                        id: booking.id.clone(),
                        user: booking.customer.login(),
                        sharers: self.settings.controls.sharers(booking).cloned().collect(),
                        start: interval.start.timestamp(),
                        end: interval.end.timestamp(),
                        reclaimed_at: self.reclaimed_at(booking, node, card).map(|at| at.timestamp()),
                    });
                }
            }
        }
        found.sort_by_key(|booking| booking.start);
        found
    }
}
