//! Listing the bookings at this site.

use std::collections::HashSet;
use std::ops::ControlFlow::Continue;

use super::service::BookingService;
use crate::api::{Booking, BookingsRequest};
use crate::base::diagnostic::Result;
use crate::base::values::Instant;
use crate::planning::booking::BookingRecord;
use crate::storage::Scope;

impl BookingService {
    /// Up to `limit` of the holds and bookings that the request asks for, in order of start, leaving out `hidden`.
    pub fn list(&self, request: &BookingsRequest, hidden: &HashSet<String>, limit: usize) -> Result<Vec<Booking>> {
        let BookingsRequest { all, owner, project, cursor, .. } = request;
        let now = self.clock.now();
        let scope = Scope {
            owner: owner.as_deref(),
            project: project.as_deref(),
            following: cursor.as_deref(),
            ..Scope::from(if *all { Instant(-1) } else { now })
        };
        cursor.as_deref().map(|id| self.booking_record(id)).transpose()?;
        let is_wanted = |it: &BookingRecord| (*all || it.state(now).is_standing()) && !hidden.contains(&it.id);
        let bookings = self.database.read(|tables| tables.first_bookings(scope, limit, is_wanted))?;
        let replies = self.replies()?;
        Ok(bookings.iter().map(|booking| replies.booking(booking)).collect())
    }

    /// Passes every stored hold and booking to `visit`, one at a time, until `visit` fails.
    pub fn each_booking(&self, mut visit: impl FnMut(Booking) -> Result<()>) -> Result<()> {
        let replies = self.replies()?;
        self.database.read(|tables| {
            tables.each_booking(Scope::from(Instant(-1)), |it| visit(replies.booking(&it)).map(Continue))
        })
    }
}
