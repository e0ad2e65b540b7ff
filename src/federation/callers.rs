//! Another broker as a caller: what it may ask, and what it may do.

use super::service::Federation;
use crate::api::federation::{Deed, Mandate};
use crate::api::{Allocation, Booking, BookingRequest, Caller, ClaimRequest, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::key_of;
use crate::matching::{SPARQL, Wording};
use crate::planning::booking::BookingState;

/// Keeps the keys of federated bookings apart from those that users choose.
pub const KEY_PREFIX: &str = "federation/";

/// The caller, with a user's rights and within its view.
pub struct Guest {
    pub caller: Caller,
    pub view: Option<String>,
    /// What goes before its keys.
    pub scope: String,
}

impl Federation {
    /// A peer's token counts for nothing without an agreement of its name. A user can read all anyway.
    pub fn guest(&self, caller: &Caller, scope: &str) -> Result<Guest> {
        let (name, partner) = (caller.name().to_owned(), self.partner(caller.name())?);
        if partner.is_none() && caller.role() < Role::User {
            let error = Error::new(Code::Forbidden, format!("this broker has no agreement with `{name}`"));
            return Err(error.with_help(format!("its admin would make one with `gridmatch peer add {name}`")));
        }
        Ok(Guest {
            caller: caller.acting_as(&name, Role::User),
            view: partner.and_then(|it| it.view),
            scope: format!("{KEY_PREFIX}{scope}"),
        })
    }

    /// Does the deed, or passes it on along its route. A relay keeps nothing of it.
    pub fn take_mandate(&self, caller: &Caller, Mandate { journey, route, key, deed }: &Mandate) -> Result<Booking> {
        let guest = self.guest(caller, &journey.scope)?;
        let deed = match deed {
            _ if !route.is_empty() => return self.send_mandate(&self.relayed(caller, journey)?, route, key, deed),
            Deed::Reserve(request) => &Deed::Reserve(guest.confined(request)?.into()),
            other => other,
        };
        let key = format!("{}{key}", guest.scope);
        if matches!(deed, Deed::Hold | Deed::Accept | Deed::Extend(_)) {
            guest.check_still_shared(self, &self.do_deed(&guest.caller, &key, &Deed::Show)?, deed)?;
        }
        self.do_deed(&guest.caller, &key, deed)
    }

    /// To the caller's own agreement under that key.
    pub fn do_deed(&self, caller: &Caller, key: &str, deed: &Deed) -> Result<Booking> {
        let id = || {
            let found = self.database.read(|tables| tables.agreement_under(caller.name(), key))?;
            found.map(|it| it.id).ok_or_else(|| Error::new(Code::NotFound, "it has no such offer or booking"))
        };
        match deed {
            Deed::Reserve(request) => self
                .bookings
                .book(caller, &BookingRequest { hold: true, key: Some(key.to_owned()), ..*request.clone() }),
            Deed::Hold => self.bookings.hold(caller, &id()?),
            Deed::Accept => self.bookings.accept(caller, &id()?),
            Deed::Show => self.bookings.booking(&id()?),
            Deed::Cancel => self.bookings.cancel(caller, &id()?),
            Deed::Extend(request) => self.bookings.extend(caller, &id()?, request),
            Deed::Shorten(request) => self.bookings.shorten(caller, &id()?, request),
            Deed::Release(request) => self.bookings.release(caller, &id()?, request),
            Deed::Claim => self.bookings.claim(caller, &id()?, &ClaimRequest::default()),
            Deed::Complete => self.bookings.complete(caller, &id()?, &ClaimRequest::default()),
        }
    }
}

impl Guest {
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
    fn check_still_shared(&self, federation: &Federation, booking: &Booking, deed: &Deed) -> Result<()> {
        let takes_more = booking.state == BookingState::Offered || matches!(deed, Deed::Extend(_));
        let Some(view) = self.view.as_deref().filter(|_| takes_more) else { return Ok(()) };
        let wish = federation.matcher.wish(
            &self.caller,
            federation.sources.snapshot()?,
            Wording { goal: "Node", view: Some(view), ..Wording::default() },
        )?;
        let shared: Vec<_> = wish.exact_nodes().into_iter().map(|id| key_of(&wish.real.store, id)).collect();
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
