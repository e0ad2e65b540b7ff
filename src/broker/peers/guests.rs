//! Another broker as a caller: what it may ask, and what it may do.

use crate::api::federation::{Deed, Mandate};
use crate::api::*;
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::Broker;
use crate::broker::wish::{SPARQL, Wording};
use crate::knowledge::catalog::key_of;

/// Keeps the keys of federated bookings apart from those that users choose.
pub const KEY_PREFIX: &str = "federation/";

/// The caller, with a user's rights and within its view.
pub(crate) struct Guest {
    pub(super) broker: Broker,
    pub(super) view: Option<String>,
    /// What goes before its keys.
    pub(super) scope: String,
}

impl Broker {
    /// A peer's token counts for nothing without an agreement of its name. A user can read all anyway.
    pub(super) fn guest(&self, scope: &str) -> Result<Guest> {
        let (name, partner) = (self.caller().to_owned(), self.partner(self.caller())?);
        if partner.is_none() && self.caller.role < Role::User {
            let error = Error::new(Code::Forbidden, format!("this broker has no agreement with `{name}`"));
            return Err(error.with_help(format!("its admin would make one with `gridmatch peer add {name}`")));
        }
        let broker = Self { caller: Identity { name, role: Role::User }, ..self.clone() };
        Ok(Guest { broker, view: partner.and_then(|it| it.view), scope: format!("{KEY_PREFIX}{scope}") })
    }

    /// Does the deed, or passes it on along its route. A relay keeps nothing of it.
    pub(crate) fn take_mandate(&self, Mandate { journey, route, key, deed }: &Mandate) -> Result<Booking> {
        let guest = self.guest(&journey.scope)?;
        let deed = match deed {
            _ if !route.is_empty() => return self.send_mandate(&self.relayed(journey)?, route, key, deed),
            Deed::Reserve(request) => &Deed::Reserve(guest.confined(request)?.into()),
            other => other,
        };
        let key = format!("{}{key}", guest.scope);
        if matches!(deed, Deed::Hold | Deed::Accept | Deed::Extend(_)) {
            guest.check_still_shared(&guest.broker.do_deed(&key, &Deed::Show)?, deed)?;
        }
        guest.broker.do_deed(&key, deed)
    }

    /// To the caller's own agreement under that key.
    pub(super) fn do_deed(&self, key: &str, deed: &Deed) -> Result<Booking> {
        let id = || {
            let found = self.database.read(|tables| tables.agreement_under(self.caller(), key))?;
            found.map(|it| it.id).ok_or_else(|| Error::new(Code::NotFound, "it has no such offer or booking"))
        };
        match deed {
            Deed::Reserve(request) => {
                self.book(&BookingRequest { hold: true, key: Some(key.to_owned()), ..*request.clone() })
            }
            Deed::Hold => self.hold(&id()?),
            Deed::Accept => self.accept(&id()?),
            Deed::Show => self.booking(&id()?),
            Deed::Cancel => self.cancel(&id()?),
            Deed::Extend(request) => self.extend(&id()?, request),
            Deed::Shorten(request) => self.shorten(&id()?, request),
            Deed::Release(request) => self.release(&id()?, request),
            Deed::Claim => self.claim(&id()?, &ClaimRequest::default()),
            Deed::Complete => self.complete(&id()?, &ClaimRequest::default()),
        }
    }
}

impl Guest {
    /// A query could test any fact, whichever nodes it returns.
    pub(super) fn view_for<'a>(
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
    fn check_still_shared(&self, booking: &Booking, deed: &Deed) -> Result<()> {
        let takes_more = booking.state == BookingState::Offered || matches!(deed, Deed::Extend(_));
        let Some(view) = self.view.as_deref().filter(|_| takes_more) else { return Ok(()) };
        let wish = self
            .broker
            .wish(self.broker.knowledge()?, Wording { goal: "Node", view: Some(view), ..Wording::default() })?;
        let shared: Vec<_> = wish.exact_nodes().into_iter().map(|id| key_of(&wish.real.store, id)).collect();
        let is_shared = |held: &&Allocation| {
            shared.iter().any(|key| (&*key.name, key.site.as_deref()) == (&held.node, held.site.as_deref()))
        };
        let gone = booking.allocations.iter().find(|held| !held.node.is_empty() && !is_shared(held));
        gone.map_or(Ok(()), |held| Err(Error::new(Code::Unavailable, format!("{} is no longer shared", held.node))))
    }

    pub(super) fn confined(&self, request: &BookingRequest) -> Result<BookingRequest> {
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
