//! What happens to a draft when something else is committed while it is being worked out.

use super::fixture::{NOTHING_FORWARDED, Site, admin, user};
use crate::api::{Booking, BookingRequest};
use crate::base::clock::Clock;
use crate::base::diagnostic::{Code, Result};

const NODES: &str = "concept n1 : Node { cpus = 8, rack = 1 } concept n2 : Node { cpus = 8, rack = 2 }";

fn site(configuration: &str) -> Site {
    Site::new(NODES, configuration, &Clock::manual().0, NOTHING_FORWARDED)
}

/// Books the goal, and runs `meanwhile` between the first search and its commit. Also returns how many searches it took.
fn book_while(site: &Site, goal: &str, meanwhile: impl FnOnce()) -> (Result<Booking>, usize) {
    let request = BookingRequest::new(goal, "1h");
    let mut meanwhile = Some(meanwhile);
    let mut searches = 0;
    let outcome = site.bookings.with_job(&user(), &request, |draft, bookable, job| {
        searches += 1;
        let (booking, swapped) = draft.find_slot(bookable, job)?;
        let reply = draft.take_slot(bookable, booking, &swapped, &request)?;
        if let Some(meanwhile) = meanwhile.take() {
            meanwhile();
        }
        Ok(reply)
    });
    (outcome, searches)
}

fn book(site: &Site, goal: &str) {
    site.bookings.book(&user(), &BookingRequest::new(goal, "1h")).unwrap();
}

#[test]
fn a_booking_on_another_node_leaves_a_draft_standing() {
    let site = site("");
    let (booking, searches) = book_while(&site, "name = n1", || book(&site, "name = n2"));
    assert_eq!((&*booking.unwrap().allocations[0].node, searches), ("n1", 1));
}

#[test]
fn a_draft_whose_node_was_taken_is_planned_again() {
    let site = site("");
    let (booking, searches) = book_while(&site, "Node", || book(&site, "name = n1"));
    assert_eq!((&*booking.unwrap().allocations[0].node, searches), ("n2", 2));
}

#[test]
fn a_change_to_the_sources_stops_a_draft_only_if_it_touches_its_node() {
    let site = site("");
    let (booking, searches) = book_while(&site, "rack = 1", || site.load(&NODES.replace("rack = 2", "rack = 3")));
    site.bookings.cancel(&user(), &booking.unwrap().id).unwrap();
    assert_eq!(searches, 1);
    let (booking, _) = book_while(&site, "rack = 1", || site.load(&NODES.replace("rack = 1", "rack = 4")));
    assert_eq!(booking.unwrap_err().code(), Code::NoMatch);
}

#[test]
fn a_quota_that_was_used_up_meanwhile_refuses_a_draft() {
    let site = site("[quota.user]\nbookings = 1");
    let (booking, _) = book_while(&site, "name = n1", || book(&site, "name = n2"));
    assert_eq!(booking.unwrap_err().code(), Code::OverQuota);
}

#[test]
fn a_booking_between_an_edit_and_its_undoing_is_reviewed() {
    let site = site("");
    book(&site, "rack = 1");
    site.load(&NODES.replace("rack = 2", "rack = 3"));
    let unreviewed = crate::api::LoadRequest::new([crate::api::File::new("site.concepts", NODES)]);
    _ = site.sources.load(&admin(), &unreviewed).unwrap();
    book(&site, "rack = 2");
    site.load(&NODES.replace("rack = 2", "rack = 3"));
    assert_eq!(site.bookings.ledger().unwrap().flagged().count(), 1);
}

#[test]
fn t7_freed_room_is_offered_only_to_the_flagged_bookings_that_could_use_it() {
    let site = site("");
    book(&site, "rack = 1");
    let other = site.bookings.book(&admin(), &BookingRequest::new("rack = 2", "1h")).unwrap();
    site.load(&NODES.replace("rack = 1", "rack = 1, state = down"));
    let draft = site.bookings.draft(&admin()).unwrap();
    let bookable = draft.bookable_nodes().unwrap();
    let waiting_for = |id: &str| {
        let freed = draft.find(id).unwrap();
        let room: Vec<_> = freed.holdings().map(|(interval, held)| (held.node.clone(), interval)).collect();
        draft.flagged_waiting_for(&bookable, &room).len()
    };
    let flagged = draft.ledger.flagged().next().unwrap();
    assert_eq!([waiting_for(&other.id), waiting_for(&flagged.id)], [0, 1]);
}

#[test]
#[should_panic(expected = "under the database's write lock")]
fn the_matcher_cannot_be_reached_under_the_write_lock() {
    let site = site("");
    let snapshot = site.sources.snapshot().unwrap();
    let _transaction = site.database.write().unwrap();
    _ = site.matcher.matches(&user(), snapshot, &crate::api::MatchRequest::new("Node"));
}
