//! Another broker as a caller: what it may ask, and what it may do.

use super::service::Federation;
use crate::api::federation::{BookingChange, PeerChangeRequest};
use crate::api::{Allocation, Booking, BookingRequest, Caller, ClaimRequest, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::key_of;
use crate::matching::{GoalText, SPARQL};
use crate::planning::booking::BookingState;

/// Keeps the keys of federated bookings apart from those that users choose.
pub const KEY_PREFIX: &str = "federation/";

/// The caller, with a user's rights and within its view.
pub struct PeerCaller {
    pub caller: Caller,
    pub view: Option<String>,
    /// What goes before its keys.
    pub scope: String,
}

impl Federation {
    /// A peer's token counts for nothing without an agreement of its name. A user can read all anyway.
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

    /// Does the deed, or passes it on along its route. A relay keeps nothing of it.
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

    /// To the caller's own agreement under that key.
    pub fn apply_change(&self, caller: &Caller, key: &str, change: &BookingChange) -> Result<Booking> {
        let id = || {
            let found = self.database.read(|tables| tables.booking_under(caller.name(), key))?;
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
            BookingChange::Extend(request) => self.bookings.extend(caller, &id()?, request),
            BookingChange::Shorten(request) => self.bookings.shorten(caller, &id()?, request),
            BookingChange::Release(request) => self.bookings.release(caller, &id()?, request),
            BookingChange::Claim => self.bookings.claim(caller, &id()?, &ClaimRequest::default()),
            BookingChange::Complete => self.bookings.complete(caller, &id()?, &ClaimRequest::default()),
        }
    }
}

impl PeerCaller {
    /// A query could test any fact, whichever nodes it returns.
    pub fn view_for<'a>(
        &self,
        asked: Option<&str>,
        mut goals: impl Iterator<Item = &'a String>,
    ) -> Result<Option<String>> {
        match () {
            () if asked.is_some() => {
                Err(Error::new(Code::Forbidden, "a peer gets the view of its agreement, and names none"))
            }
            () if self.view.is_some() && goals.any(|goal| SPARQL.is_match(goal)) => {
                Err(Error::new(Code::Forbidden, "a peer that is shown a view cannot give a goal in SPARQL"))
            }
            () => Ok(self.view.clone()),
        }
    }

    /// What it holds is kept, but it takes no more of a node that has left its view.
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
