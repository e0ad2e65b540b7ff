//! A booking that a project's members may use.

use super::*;

const COURSE: &str = "[projects.course]\nmembers = ['ada', 'bob']";

#[test]
fn members_may_use_a_shared_booking_and_nobody_else_may() {
    let site = lab(COURSE);
    let broker = site.open();
    let id = &book(&broker, "ada", "2 T4", "1h", json!({})).id;
    let may_use = |name: &str| {
        let is_authorized = site.run(&["authorize", name, "small"]).status == 0;
        let is_listed = !user(&broker, name).bookings(request!("mine": true)).unwrap().bookings.is_empty();
        [is_authorized, is_listed, user(&broker, name).environment(id).is_ok()]
    };
    assert_eq!([may_use("ada"), may_use("bob")], [[true; 3], [false; 3]]);
    user(&broker, "ada").edit(id, request!("share": true)).unwrap();
    assert_eq!([may_use("bob"), may_use("eve")], [[true; 3], [false; 3]]);
    configure(&broker, "[projects.course]\nmembers = ['ada', 'eve']").unwrap();
    assert_eq!([may_use("bob"), may_use("eve")], [[false; 3], [true; 3]]);
}

#[test]
fn a_member_may_claim_it_but_not_change_it() {
    let broker = configured(LAB, COURSE);
    let id = &book(&broker, "ada", "2 T4", "2h", json!({ "share": true })).id;
    let bob = user(&broker, "bob");
    assert_eq!(bob.claim(id, request!()).unwrap().state, BookingState::Claimed);
    let changes = [
        bob.cancel(id),
        bob.complete(id, request!()),
        bob.extend(id, request!("by": "1h")),
        bob.shorten(id, request!("by": "1h")),
        bob.edit(id, request!("share": false)),
    ];
    assert_eq!(changes.map(refusal), [Code::Forbidden; 5]);
}

#[test]
fn sharing_with_nobody_is_refused() {
    let error = try_book(&configured(LAB, COURSE), "eve", "2 T4", "1h", json!({ "share": true })).unwrap_err();
    assert!(error.message().contains("has none"), "{error}");
}
