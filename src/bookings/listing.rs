//! Listing the bookings at this site.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};

use super::service::BookingService;
use crate::api::{Booking, BookingsRequest, Caller};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::key_of;
use crate::planning::booking::BookingRecord;
use crate::storage::Scope;

/// Whether a booking is known to hold a part of the node that is given as `NAME`, `NAME@SITE` or `SITE/NAME`.
pub fn is_on_node(booking: &Booking, node: &str) -> bool {
    booking.allocations.iter().any(|it| is_called(&it.node, it.site.as_deref(), node))
}

fn is_called(name: &str, site: Option<&str>, text: &str) -> bool {
    let with_site = site.iter().flat_map(|site| [format!("{name}@{site}"), format!("{site}/{name}")]);
    !name.is_empty() && with_site.chain([name.to_owned()]).any(|it| it.eq_ignore_ascii_case(text))
}

impl BookingService {
    /// Fails if no node is called so, so that a mistyped name is not taken for a node with no bookings.
    pub fn check_node_is_known(&self, caller: &Caller, node: &str) -> Result<()> {
        let store = &self.bookable_nodes(caller)?.snapshot.store;
        let mut keys = store.facts.subjects(rdf::TYPE, gm::NODE).map(|id| key_of(store, id));
        if keys.any(|key| is_called(&key.name, key.site.as_deref(), node)) {
            return Ok(());
        }
        Err(Error::new(Code::UnknownName, format!("no node is called `{node}`"))
            .with_command_help("`gridmatch nodes` lists them"))
    }

    /// The time by which a booking must not be over, if the request is to list it.
    pub fn listed_from(&self, caller: &Caller, request: &BookingsRequest) -> Result<Instant> {
        let since = self.past_period(caller, request.after.as_deref(), None, Instant(-1))?.start;
        Ok(if request.all { since } else { self.clock.now() })
    }

    /// Up to `limit` of the holds and bookings that the request asks for, in order of start, leaving out `hidden`. A
    /// series is listed once, in the place of the first of its dates that is asked for.
    pub fn list(
        &self,
        caller: &Caller,
        request: &BookingsRequest,
        hidden: &HashSet<String>,
        limit: usize,
    ) -> Result<Vec<Booking>> {
        let BookingsRequest { all, owner, project, mine, node, cursor, .. } = request;
        let now = self.clock.now();
        let settings = self.settings()?;
        let replies = self.replies()?;
        let is_wanted = |it: &BookingRecord| {
            (*all || it.state(now).is_standing())
                && !hidden.contains(&it.id)
                && (!*mine || settings.controls.may_use(caller.name(), it))
                && node.as_ref().is_none_or(|node| is_on_node(&replies.booking(it), node))
        };
        let following = match cursor {
            Some(id) => {
                let dates = self.records_called(id)?;
                dates.iter().find(|date| is_wanted(date)).or(dates.first()).map(|record| record.id.clone())
            }
            None => None,
        };
        let scope = Scope {
            owner: owner.as_deref(),
            project: project.as_deref(),
            ..Scope::from(self.listed_from(caller, request)?)
        };
        // The series that an earlier page has listed are not known here, so a page may need further rounds to fill up.
        let mut found = Vec::new();
        let mut seen_series = HashSet::new();
        let mut passed = following;
        while found.len() < limit {
            let mut records = Vec::new();
            let mut last = None;
            self.database.read(|tables| {
                tables.each_booking(Scope { following: passed.as_deref(), ..scope }, |record| {
                    if is_wanted(&record) && record.series().is_none_or(|series| seen_series.insert(series.to_owned()))
                    {
                        records.push(record);
                    }
                    let is_full = found.len() + records.len() == limit;
                    last = records.last().filter(|_| is_full).map(|record| record.id.clone());
                    Ok(if is_full { Break(()) } else { Continue(()) })
                })
            })?;
            for record in records {
                let Some(series) = record.series() else {
                    found.push(replies.booking(&record));
                    continue;
                };
                let dates = self.records_called(series)?;
                if dates.iter().find(|date| is_wanted(date)).is_some_and(|first| first.id == record.id) {
                    found.extend(replies.series(series, &dates));
                }
            }
            if last.is_none() {
                break;
            }
            passed = last;
        }
        Ok(found)
    }

    /// Passes every stored hold and booking to `visit`, one at a time, until `visit` fails.
    pub fn each_booking(&self, mut visit: impl FnMut(Booking) -> Result<()>) -> Result<()> {
        let replies = self.replies()?;
        self.database.read(|tables| {
            tables.each_booking(Scope::from(Instant(-1)), |it| visit(replies.booking(&it)).map(Continue))
        })
    }
}
