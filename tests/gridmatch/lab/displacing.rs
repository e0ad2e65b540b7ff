//! An admin books over others.

use super::*;

const PRICES: &str = "[prices]\ngpu_hour = 1\nnotice = '7d'\nlate_refund = 0";

fn displace(broker: &Broker, goal: &str, confirm: Option<&str>) -> Result<Booking> {
    broker.book(request!("goal": goal, "duration": "2h", "at": "10:00", "displace": true, "confirm": confirm))
}

fn displace_confirmed(broker: &Broker, goal: &str) -> Booking {
    displace(broker, goal, displace(broker, goal, None).unwrap().confirmation.as_deref()).unwrap()
}

#[test]
fn a_preview_says_who_is_in_the_way_and_changes_nothing() {
    let broker = configured(LAB, PRICES);
    let victim = book(&broker, "ada", "2 A100", "3h", json!({ "at": "11:00" }));
    let before = broker.bookings(request!("all": true)).unwrap().bookings;
    let preview = displace(&broker, "2 A100", None).unwrap();
    let displaced = &preview.displaced[0];
    assert!(preview.dry_run);
    assert_eq!((&displaced.id, displaced.change, displaced.refund), (&victim.id, Change::Terminated, 6));
    assert_eq!((broker.bookings(request!("all": true)).unwrap().bookings, balance(&broker, "ada")), (before, -6));
}

#[test]
fn those_displaced_are_refunded_in_full_and_offered_the_next_slot() {
    let broker = configured(LAB, PRICES);
    let victim = book(&broker, "ada", "2 A100", "3h", json!({ "at": "11:00" }));
    let booked = displace_confirmed(&broker, "2 A100");
    assert_eq!((clock(booked.start), booked.state), ("10:00".to_owned(), BookingState::Accepted));
    assert_eq!((broker.booking(&victim.id).unwrap().state, balance(&broker, "ada")), (BookingState::Terminated, 0));
    assert_eq!(clock(book(&broker, "bob", "2 A100", "3h", json!({})).start), "15:00");
    let again = user(&broker, "ada").accept(booked.displaced[0].offer.as_ref().unwrap()).unwrap();
    assert_eq!([clock(again.start), clock(again.end)], ["12:00", "15:00"]);
    assert_eq!(balance(&broker, "ada"), -6);
}

#[test]
fn a_booking_that_fits_elsewhere_is_only_moved() {
    let broker = configured(LAB, PRICES);
    let victim = book(&broker, "ada", "2 gpu: Gpu", "3h", json!({ "at": "11:00" }));
    let node = &victim.allocations[0].node;
    let booked = displace_confirmed(&broker, &format!("name = {node}, 2 gpu: Gpu"));
    let moved = broker.booking(&victim.id).unwrap();
    assert_eq!((booked.displaced[0].change, moved.start, moved.state), (Change::Moved, victim.start, victim.state));
    assert_ne!(moved.allocations[0].node, *node);
}

#[test]
fn a_running_booking_keeps_its_cards_until_they_are_needed() {
    let broker = configured(LAB, PRICES);
    let victim = book(&broker, "ada", "2 A100", "5h", json!({}));
    displace_confirmed(&broker, "2 A100");
    assert_eq!((clock(broker.booking(&victim.id).unwrap().end), balance(&broker, "ada")), ("10:00".to_owned(), -4));
}

#[test]
fn a_confirmation_does_not_cover_someone_who_came_after_the_preview() {
    let broker = configured(LAB, PRICES);
    book(&broker, "ada", "gpu: A100", "3h", json!({ "at": "11:00" }));
    let preview = displace(&broker, "2 A100", None).unwrap();
    book(&broker, "bob", "gpu: A100", "3h", json!({ "at": "11:00" }));
    assert_eq!(refusal(displace(&broker, "2 A100", preview.confirmation.as_deref())), Code::Conflict);
    assert_eq!(broker.bookings(request!()).unwrap().bookings.len(), 2);
}

#[test]
fn only_an_admin_displaces() {
    let broker = broker(LAB);
    book(&broker, "ada", "2 A100", "5h", json!({}));
    assert_eq!(refusal(displace(&user(&broker, "bob"), "2 A100", None)), Code::Forbidden);
}

#[test]
fn a_confirmation_does_not_cover_another_request() {
    let broker = broker(LAB);
    book(&broker, "ada", "2 A100", "1h", json!({ "at": "11:00" }));
    let code = displace(&broker, "2 A100", None).unwrap().confirmation;
    let longer = request!("goal": "2 A100", "duration": "40h", "at": "10:00", "displace": true, "confirm": code);
    assert_eq!(refusal(broker.book(longer)), Code::Conflict);
}

#[test]
fn the_next_slot_costs_no_more_than_the_one_that_was_lost() {
    let site = lab("[prices]\ngpu_hour = 1\nlead = [{ within = '1d', factor = 3 }]");
    book(&site.open_at("2027-02-20T08:00Z".parse().unwrap()), "ada", "2 A100", "3h", json!({ "at": at("11:00") }));
    let offer = displace_confirmed(&site.open(), "2 A100").displaced.remove(0).offer.unwrap();
    assert_eq!((site.open().accept(&offer).unwrap().cost, balance(&site.open(), "ada")), (6, -6));
}

#[test]
fn a_booking_that_displaces_at_once_is_not_put_at_risk_by_the_cleaning_up() {
    let site = lab("cleanup = '10m'");
    book(&site.open(), "ada", "2 A100", "5h", json!({}));
    let broker = site.open_at(at("10:00"));
    let id = displace_confirmed(&broker, "2 A100").id;
    configure(&broker, "cleanup = '10m'\nlongest = '5d'").unwrap();
    assert_eq!(broker.booking(&id).unwrap().problem, None);
}
