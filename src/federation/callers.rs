//! Another broker as a caller: what it may ask, and what it may do.

use super::service::Federation;
use crate::api::caller::checked_name;
use crate::api::lending::{BookingChange, ChangeDetails, LentBooking, PeerChangeRequest, Statement, StatementRequest};
use crate::api::{Allocation, Booking, BookingRequest, Caller, ClaimRequest, Role, checked_note};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::key_of;
use crate::matching::{GoalText, SPARQL};
use crate::planning::booking::{BookingState, FederatedUser, Guest, PEER_KEY_PREFIX};

/// What a broker says of a key that it does not know.
pub const NO_RECORD: &str = "it has no record of the booking";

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
            return Err(error.with_command_help(format!("its admin would make one with `gridmatch peer add {name}`")));
        }
        Ok(PeerCaller {
            caller: caller.acting_as(&name, Role::User),
            view: peer.and_then(|it| it.view),
            scope: format!("{PEER_KEY_PREFIX}{scope}"),
        })
    }

    /// The calling peer's balance and bookings.
    pub fn statement(&self, caller: &Caller, request: &StatementRequest) -> Result<Statement> {
        self.peer_caller(caller, "")?;
        self.bookings.statement(caller, request)
    }

    /// Applies a peer's change to a booking here, or passes it on along its route.
    pub fn take_peer_change(&self, caller: &Caller, request: &PeerChangeRequest) -> Result<LentBooking> {
        let PeerChangeRequest { hop_context, route, key, change, details } = request;
        let mut peer_caller = self.peer_caller(caller, &hop_context.scope)?;
        let as_known_here = |user: &FederatedUser| {
            user.route.iter().chain([&user.name]).try_for_each(|name| checked_name(name).map(drop))?;
            let too_far = || Error::new(Code::TooLarge, "a user is at most 255 hops away");
            u8::try_from(user.route.len()).map(|_| user.behind(caller.name())).map_err(|_| too_far())
        };
        checked_note(details.reason.as_deref().unwrap_or_default())?;
        peer_caller.caller.relaying = details.by.as_ref().map(as_known_here).transpose()?;
        let sender = hop_context.through.last().cloned().unwrap_or_default();
        let user = details.user.as_ref().map(as_known_here).transpose()?;
        let guest = user.map(|user| Guest { user, sender, login: None, was_named_late: false });
        if !route.is_empty() {
            return self.relay(&peer_caller.caller, request, guest);
        }
        let change = match change {
            BookingChange::Reserve(request) => &BookingChange::Reserve(peer_caller.confined(request)?.into()),
            other => other,
        };
        let key = format!("{}{key}", peer_caller.scope);
        if matches!(change, BookingChange::Hold | BookingChange::Accept | BookingChange::Extend(_)) {
            let booking = self.bookings.booking(&self.id_under(&peer_caller.caller, &key)?)?;
            peer_caller.check_still_shared(self, &booking, change)?;
        }
        self.apply_change(&peer_caller.caller, &key, change, details, guest.as_ref())
    }

    /// The id of the caller's own offer, hold or booking that has this key.
    fn id_under(&self, caller: &Caller, key: &str) -> Result<String> {
        let found = self.database.read(|tables| tables.booking_by_retry_key(caller.name(), key))?;
        found.filter(|it| it.forwarding.is_none()).map(|it| it.id).ok_or_else(|| Error::new(Code::Lost, NO_RECORD))
    }

    /// Applies a change to the caller's own offer, hold or booking that has this key. `guest` is whom it is for.
    pub fn apply_change(
        &self,
        caller: &Caller,
        key: &str,
        change: &BookingChange,
        details: &ChangeDetails,
        guest: Option<&Guest>,
    ) -> Result<LentBooking> {
        let bookings = &self.bookings;
        let mut warnings = Vec::new();
        if let BookingChange::Reserve(request) = change {
            let request = BookingRequest { hold: true, key: Some(key.to_owned()), ..*request.clone() };
            warnings = bookings.book(caller, &request)?.warnings;
        }
        let id = &self.id_under(caller, key)?;
        if let Some(guest) = guest {
            bookings.name_guest(caller, id, &guest.user, &guest.sender)?;
        }
        let reason = details.reason.as_deref();
        let changed = match change {
            BookingChange::Reserve(_) | BookingChange::Show | BookingChange::Environment => None,
            BookingChange::Hold => Some(bookings.hold(caller, id)?),
            BookingChange::Accept => Some(bookings.accept(caller, id)?),
            BookingChange::Cancel => Some(bookings.give_back(caller, id, false, reason)?),
            BookingChange::CancelWithJobs => Some(bookings.give_back(caller, id, true, reason)?),
            BookingChange::Extend(request) => Some(bookings.extend_within(caller, id, request, details.max_cost)?),
            BookingChange::Shorten(request) => Some(bookings.shorten(caller, id, request)?),
            BookingChange::Release(request) => Some(bookings.release(caller, id, request)?),
            BookingChange::Claim => Some(bookings.claim(caller, id, &ClaimRequest::default())?),
            BookingChange::Complete => Some(bookings.complete(caller, id, &ClaimRequest::default())?),
        };
        let mut lent = bookings.lent(caller, &bookings.booking_record(id)?)?;
        lent.booking.warnings = changed.map_or(warnings, |booking| booking.warnings);
        if matches!(change, BookingChange::Environment) && (guest.is_none() || lent.login.is_some()) {
            lent.environment = Some(bookings.environment(caller, id)?);
        }
        Ok(lent)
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
