//! Another broker as a caller: what it may ask, and what it may do.

use super::service::Federation;
use crate::api::federation::{BookingChange, PeerChangeRequest};
use crate::api::{Allocation, Booking, BookingRequest, Caller, ClaimRequest, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::key_of;
use crate::matching::{GoalText, SPARQL};
use crate::planning::booking::BookingState;

/// The prefix of the keys of federated bookings, which keeps them apart from the keys that users choose.
pub const KEY_PREFIX: &str = "federation/";

/// A peer that is making a request. It has a user's rights, and sees only the view that its agreement names.
pub struct PeerCaller {
    pub caller: Caller,
    pub view: Option<String>,
    /// The prefix of the keys of this peer's offers and bookings.
    pub scope: String,
}

impl Federation {
    /// Treats the caller as a peer. A peer's token is refused unless there is an agreement of its name. A user needs no
    /// agreement, because a user can read everything anyway.
    pub fn peer_caller(&self, caller: &Caller, scope: &str) -> Result<PeerCaller> {
        let name = caller.name().to_owned();
        let peer = self.peer_record(caller.name())?;
        if peer.is_none() && caller.role() < Role::User {
            let error = Error::new(Code::Forbidden, format!("this broker has no agreement with `{name}`"));
            return Err(error.with_help(format!("its admin would make one with `gridmatch peer add {name}`")));
        }
        Ok(PeerCaller {
            caller: caller.acting_as(&name, Role::User),
            view: peer.and_then(|it| it.view),
            scope: format!("{KEY_PREFIX}{scope}"),
        })
    }

    /// Applies a peer's change to a booking here, or passes it on along its route. A broker that relays a change stores
    /// nothing about it.
    pub fn take_peer_change(
        &self,
        caller: &Caller,
        PeerChangeRequest { hop_context, route, key, change }: &PeerChangeRequest,
    ) -> Result<Booking> {
        let peer_caller = self.peer_caller(caller, &hop_context.scope)?;
        let change = match change {
            _ if !route.is_empty() => return self.send_change(&self.relayed(caller, hop_context)?, route, key, change),
            BookingChange::Reserve(request) => &BookingChange::Reserve(peer_caller.confined(request)?.into()),
            other => other,
        };
        let key = format!("{}{key}", peer_caller.scope);
        if matches!(change, BookingChange::Hold | BookingChange::Accept | BookingChange::Extend(_)) {
            peer_caller.check_still_shared(
                self,
                &self.apply_change(&peer_caller.caller, &key, &BookingChange::Show)?,
                change,
            )?;
        }
        self.apply_change(&peer_caller.caller, &key, change)
    }

    /// Applies a change to the caller's own offer, hold or booking that has this key.
    pub fn apply_change(&self, caller: &Caller, key: &str, change: &BookingChange) -> Result<Booking> {
        let id = || {
            let found = self.database.read(|tables| tables.booking_by_retry_key(caller.name(), key))?;
            found.map(|it| it.id).ok_or_else(|| Error::new(Code::NotFound, "it has no such offer or booking"))
        };
        match change {
            BookingChange::Reserve(request) => self
                .bookings
                .book(caller, &BookingRequest { hold: true, key: Some(key.to_owned()), ..*request.clone() }),
            BookingChange::Hold => self.bookings.hold(caller, &id()?),
            BookingChange::Accept => self.bookings.accept(caller, &id()?),
            BookingChange::Show => self.bookings.booking(&id()?),
            BookingChange::Cancel => self.bookings.cancel(caller, &id()?),
            BookingChange::CancelWithJobs => self.bookings.cancel_with_jobs(caller, &id()?),
            BookingChange::Extend(request) => self.bookings.extend(caller, &id()?, request),
            BookingChange::Shorten(request) => self.bookings.shorten(caller, &id()?, request),
            BookingChange::Release(request) => self.bookings.release(caller, &id()?, request),
            BookingChange::Claim => self.bookings.claim(caller, &id()?, &ClaimRequest::default()),
            BookingChange::Complete => self.bookings.complete(caller, &id()?, &ClaimRequest::default()),
        }
    }
}

impl PeerCaller {
    /// The view in which to answer the peer. Fails if the peer names a view itself, or if it is confined to a view and
    /// gives a goal in SPARQL, since a query could test facts outside the view.
    pub fn view_for<'a>(
        &self,
        asked: Option<&str>,
        mut goals: impl Iterator<Item = &'a String>,
    ) -> Result<Option<String>> {
        if asked.is_some() {
            return Err(Error::new(Code::Forbidden, "a peer gets the view of its agreement, and names none"));
        }
        if self.view.is_some() && goals.any(|goal| SPARQL.is_match(goal)) {
            return Err(Error::new(Code::Forbidden, "a peer that is shown a view cannot give a goal in SPARQL"));
        }
        Ok(self.view.clone())
    }

    /// Fails if the change would take up an offer of, or more time on, a node that has left the peer's view. The peer
    /// keeps what it already holds.
    fn check_still_shared(&self, federation: &Federation, booking: &Booking, change: &BookingChange) -> Result<()> {
        let takes_more = booking.state == BookingState::Offered || matches!(change, BookingChange::Extend(_));
        let Some(view) = self.view.as_deref().filter(|_| takes_more) else { return Ok(()) };
        let resolved = federation.matcher.resolve(
            &self.caller,
            federation.sources.snapshot()?,
            GoalText { goal: "Node", view: Some(view), ..GoalText::default() },
        )?;
        let shared: Vec<_> = resolved.exact_nodes().into_iter().map(|id| key_of(&resolved.real.store, id)).collect();
        let is_shared = |held: &&Allocation| {
            shared.iter().any(|key| (&*key.name, key.site.as_deref()) == (&held.node, held.site.as_deref()))
        };
        let gone = booking.allocations.iter().find(|held| !held.node.is_empty() && !is_shared(held));
        gone.map_or(Ok(()), |held| Err(Error::new(Code::Unavailable, format!("{} is no longer shared", held.node))))
    }

    /// Restricts a peer's booking request to the peer's view and to this broker. Fails if it asks what a peer may not.
    pub fn confined(&self, request: &BookingRequest) -> Result<BookingRequest> {
        if request.user.is_some() || request.project.is_some() || request.counter.is_some() {
            return Err(Error::new(
                Code::Forbidden,
                "a peer books under its own name, with no `user`, `project` or `counter`",
            ));
        }
        let view = self.view_for(request.view.as_deref(), request.with.iter().chain([&request.goal]))?;
        Ok(BookingRequest { view, federated: false, ..request.clone() })
    }
}
