//! The bookings that peers have made here: whom each is for, and what the peer is told of it.

use super::draft::Draft;
use super::environment::host_of;
use super::replies::{allocation_reply, is_bound};
use super::service::BookingService;
use crate::api::lending::{LentBooking, Statement, StatementEntry, StatementRequest};
use crate::api::{Caller, Role};
use crate::base::diagnostic::Result;
use crate::base::values::{CardIdentity, Instant};
use crate::config::FederationSettings;
use crate::planning::NodeAllocation;
use crate::planning::booking::{BookingRecord, Change, FederatedUser, Guest, Leg, Stage};
use crate::storage::Scope;

impl BookingService {
    /// Records whom a peer's booking is for, unless that is known. `sender` is the id of the peer.
    pub fn name_guest(&self, caller: &Caller, id: &str, user: &FederatedUser, sender: &str) -> Result<()> {
        self.change(caller, |draft| {
            let mut booking = draft.own(id)?;
            let known = booking.customer.guest.as_ref();
            if known.is_some_and(|guest| guest.user == *user) {
                return Ok(());
            }
            let was_accepted = booking.history.iter().any(|entry| entry.change == Change::Accepted);
            booking.customer.guest = Some(Box::new(Guest {
                user: user.clone(),
                sender: sender.to_owned(),
                login: draft.settings.controls.federation.login_of(user),
                was_named_late: known.map_or(was_accepted, |guest| guest.was_named_late),
            }));
            booking.receipts.clear();
            draft.save(&booking);
            Ok(())
        })
    }

    /// Describes a booking for the peer that has made it.
    pub fn lent(&self, caller: &Caller, record: &BookingRecord) -> Result<LentBooking> {
        let is_bound = is_bound(record, self.clock.now());
        let guest = record.customer.guest.as_deref();
        let login = guest.and_then(|guest| guest.login.clone());
        let held = || record.legs.iter().flat_map(|leg| &leg.allocations);
        let last_legs = record.legs.iter().filter(|leg| leg.interval.end == record.span().end);
        let released = record.released.iter().map(|(interval, allocation)| {
            let leg = Leg { interval: *interval, allocations: Vec::new(), resources: Default::default(), step: None };
            allocation_reply(&leg, allocation, is_bound)
        });
        let all = held().chain(record.released.iter().map(|(_, allocation)| allocation));
        let reachable = held().filter(|_| is_bound && login.is_some());
        Ok(LentBooking {
            booking: self.replies()?.booking(record),
            revision: record.revision(),
            hourly: last_legs.flat_map(|leg| &leg.allocations).map(|allocation| allocation.rate).sum(),
            released: released.collect(),
            cards: all.map(kinds_of_cards).collect(),
            user: guest.map(|Guest { user, .. }| FederatedUser { route: user.route[1..].to_vec(), ..user.clone() }),
            is_charged_on: guest.is_some_and(|guest| !guest.was_named_late),
            hosts: reachable.map(|allocation| self.host(caller, allocation)).collect::<Result<_>>()?,
            login,
            environment: None,
        })
    }

    fn host(&self, caller: &Caller, allocation: &NodeAllocation) -> Result<String> {
        let bookable = self.bookable_nodes(caller)?;
        let template = bookable.settings.controls.ssh_host.as_deref();
        let node = bookable.node(&allocation.node);
        let host = template.zip(node).and_then(|(template, node)| host_of(template, &bookable.snapshot.store, node));
        Ok(host.unwrap_or_else(|| allocation.node.name.to_string()))
    }

    /// The calling peer's balance, and its bookings unless they are as the peer last saw them.
    pub fn statement(&self, caller: &Caller, request: &StatementRequest) -> Result<Statement> {
        let account = self.settings()?.controls.customer(caller.name(), None, None)?.account();
        let since = Instant::from(request.since);
        let now = self.clock.now();
        // Several brokers may call an open server, or use one user's token, under one name.
        let is_senders = |booking: &&BookingRecord| {
            caller.role() == Role::Peer || booking.customer.guest.as_ref().is_some_and(|it| it.sender == request.sender)
        };
        let entry = |booking: &BookingRecord| {
            let is_recent = booking.history.first().is_some_and(|first| first.at > since);
            let was_paid = booking.cost > 0 && !matches!(booking.stage, Stage::Held { .. });
            Some(StatementEntry {
                key: booking.peer_key()?.to_owned(),
                route: booking.forwarding.as_ref().map(|it| it.route.clone()).unwrap_or_default(),
                revision: booking.revision(),
                matters: booking.is_booked(now) || (is_recent && was_paid),
            })
        };
        let (mark, balance, bookings) = self.database.read(|tables| {
            let mark = tables.lent_mark(caller.name())?.to_string();
            let scope = Scope { owner: Some(caller.name()), ..Scope::from(since).with_forwarded() };
            let has_changed = request.mark.as_ref() != Some(&mark);
            Ok((mark, tables.balance(&account)?, has_changed.then(|| tables.booking_records(scope)).transpose()?))
        })?;
        let bookings = bookings.map(|all| all.iter().filter(is_senders).filter_map(entry).collect());
        Ok(Statement { mark, balance, bookings })
    }
}

/// The models and sizes of an allocation's cards, without what identifies each.
fn kinds_of_cards(allocation: &NodeAllocation) -> Vec<CardIdentity> {
    let cards = allocation.gpus.iter().filter_map(|name| allocation.identities.get(name));
    cards.map(|card| CardIdentity { uuid: None, bus_address: None, order: 0, ..card.clone() }).collect()
}

impl Draft {
    /// Gives the guests of the standing bookings the logins that a new configuration has for them.
    pub(super) fn give_logins(&mut self, settings: &FederationSettings) {
        let is_outdated = |guest: &Guest| guest.login != settings.login_of(&guest.user);
        let outdated = self.ledger.standing().filter(|it| it.customer.guest.as_deref().is_some_and(is_outdated));
        for mut booking in Vec::from_iter(outdated.map(|booking| BookingRecord::clone(booking))) {
            let Some(guest) = &mut booking.customer.guest else { continue };
            guest.login = settings.login_of(&guest.user);
            let note = match &guest.login {
                Some(login) => format!("its user has the login {login}"),
                None => "its user has no login any more".to_owned(),
            };
            // The agents have answered for the former login.
            booking.receipts.clear();
            self.note(&mut booking, Change::Edited, Some(note));
            self.save(&booking);
        }
    }
}
