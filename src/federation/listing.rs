//! Listing the bookings here together with the forwarded ones, as those were last seen.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow::Continue;

use super::delegation::{Delegation, Phase, delegations_since};
use super::service::Federation;
use crate::api::{Booking, Bookings, BookingsRequest, Caller, Role};
use crate::base::diagnostic::Result;
use crate::bookings::{BookingsGraph, is_on_node};
use crate::knowledge::store::Store;
use crate::knowledge::store::sparql::Limits;

impl Federation {
    /// One page of holds and bookings: first those here and then the forwarded ones, each in order of start.
    pub fn list_bookings(&self, caller: &Caller, request: &BookingsRequest) -> Result<Bookings> {
        let now = self.clock.now().timestamp();
        let limit = request.limit.unwrap_or(usize::MAX);
        // One booking more than the limit is fetched, to tell whether there is a next page.
        let enough = limit.saturating_add(1);
        let cursor = request.cursor.as_deref().map(|id| self.delegation(id)).transpose()?.flatten();
        let place = |booking: &Booking| (booking.start, booking.id.clone());
        let after = cursor.as_ref().and_then(|delegation| delegation.shown(now)).map(|booking| place(&booking));
        let since = self.bookings.listed_from(caller, request)?.timestamp();
        let is_wanted = |booking: &Booking| {
            (booking.state.is_standing() || (request.all && booking.end > since))
                && request.owner.as_ref().is_none_or(|owner| *owner == booking.owner)
                && (request.project.is_none() || request.project == booking.project)
                && (!request.mine || booking.owner == caller.name())
                && request.node.as_ref().is_none_or(|node| is_on_node(booking, node))
                && Some(place(booking)) > after
        };
        let mut forwarded = BTreeMap::new();
        let parts_here = self.each_forwarded(request.all, caller.role() == Role::Admin, |booking| {
            if is_wanted(&booking) {
                forwarded.insert(place(&booking), booking);
            }
            if forwarded.len() > enough {
                forwarded.pop_last();
            }
            Ok(())
        })?;
        let mut bookings =
            if cursor.is_some() { Vec::new() } else { self.bookings.list(caller, request, &parts_here, enough)? };
        bookings.extend(forwarded.into_values());
        let has_more = bookings.len() > limit;
        bookings.truncate(limit);
        Ok(Bookings { next: bookings.last().filter(|_| has_more).map(|last| last.id.clone()), bookings })
    }

    /// A copy of the store with the graph of all bookings in it. Building that counts against the query's limits.
    pub fn with_bookings_graph(&self, store: &Store, limits: &Limits) -> Result<Store> {
        let mut graph = BookingsGraph::new(store, &self.matcher.catalog, limits);
        let parts_here = self.each_forwarded(true, false, |booking| graph.add(booking))?;
        self.bookings
            .each_booking(|booking| if parts_here.contains(&booking.id) { Ok(()) } else { graph.add(booking) })?;
        Ok(graph.finish())
    }

    /// Calls `visit` with each forwarded booking, including the closed ones if `all` is set. Returns the ids of the
    /// local bookings that are only parts of them.
    fn each_forwarded(
        &self,
        all: bool,
        with_strays: bool,
        mut visit: impl FnMut(Booking) -> Result<()>,
    ) -> Result<HashSet<String>> {
        let now = self.clock.now();
        let mut parts_here = HashSet::new();
        let mut take = |delegation: Delegation| {
            let here = delegation.parts.iter().filter(|part| part.is_here());
            parts_here.extend(here.filter_map(|part| Some(part.seen.as_ref()?.id.clone())));
            let was_booked = !matches!(delegation.phase, Phase::Offered { .. }) && !delegation.is_void();
            let is_listed = was_booked && (with_strays || !delegation.is_stray());
            delegation.shown(now.timestamp()).filter(|_| is_listed).map_or(Ok(()), &mut visit)
        };
        self.database.read(|tables| {
            if all {
                tables.each_record(|delegation| take(delegation).map(Continue))
            } else {
                delegations_since(tables, now)?.into_iter().try_for_each(take)
            }
        })?;
        Ok(parts_here)
    }
}
