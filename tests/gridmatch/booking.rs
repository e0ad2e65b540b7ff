//! Offers and bookings. B2 and so on are cases that users of other booking tools have met.

use gridmatch::*;

use crate::fixture::*;

const GIB: u64 = 1 << 30;
const NODE: &str = "concept n1 : Node { cpus = 64, memory = 512GiB, 8 concept H100 }";

/// CPUs, memory in GiB, GPUs, and whether the node is taken whole.
fn amounts(concepts: &str, goal: &str, adjust: impl FnOnce(&mut BookingRequest)) -> (u64, u64, String, bool) {
    let booked = broker(concepts).book(&booking(goal, "1h", adjust)).unwrap();
    let one = &booked.allocations[0];
    (one.cpus, one.memory / GIB, one.gpus.iter().map(|name| name.trim_start_matches("gpu")).collect(), one.exclusive)
}

#[test]
fn b2_an_interval_ends_before_its_last_instant() {
    let broker = broker(NODE);
    book_at(&broker, "Node", "10:00", "2h").unwrap();
    let refusal = book_at(&broker, "Node", "11:59:59", "2h1s").unwrap_err();
    assert_eq!(
        (refusal.code(), refusal.notes()),
        (Code::NoSlot, &["the earliest start is 2027-03-01T12:00:00Z, on n1".to_owned()][..])
    );
    book_at(&broker, "Node", "12:00", "2h").unwrap();
}

#[test]
fn b5_devices_must_be_free_throughout() {
    let broker = broker(NODE);
    let filler = book_at(&broker, "4 gpu: Gpu", "10:00", "4h").unwrap();
    assert_eq!(
        book_at(&broker, "4 gpu: Gpu", "12:00", "2h").unwrap().allocations[0].gpus,
        ["gpu4", "gpu5", "gpu6", "gpu7"]
    );
    broker.cancel(&filler.id).unwrap();
    book_at(&broker, "4 gpu: Gpu", "10:00", "2h").unwrap();
    assert_eq!(book_at(&broker, "4 gpu: Gpu", "11:00", "2h").unwrap_err().code(), Code::NoSlot);
}

#[test]
fn amounts_come_from_the_flags_then_the_goal_then_in_proportion() {
    assert_eq!(amounts(NODE, "2 gpu: Hopper", |_| ()), (16, 128, "01".into(), false));
    assert_eq!(amounts(NODE, "gpu: Gpu, cpus > 31", |_| ()), (32, 256, "0".into(), false));
    assert_eq!(amounts(NODE, "memory >= 100GiB, cpus <= 64", |_| ()), (12, 100, String::new(), false));
    assert_eq!(amounts(NODE, "ce { cpus >= 8 }, not gpu: AmdGpu", |_| ()), (8, 64, String::new(), false));
    assert_eq!(amounts(NODE, "3 gpu: AmdGpu or 2 gpu: H100 or 4 gpu: Gpu", |_| ()).2, "01");
    assert_eq!(
        amounts(NODE, "gpu: Gpu, cpus >= 64", |it| (it.cpus, it.gpus) = (Some(2), Some(4))),
        (2, 256, "0123".into(), false)
    );
    assert_eq!(amounts(NODE, "name = n1", |_| ()), (64, 512, "01234567".into(), true));
    assert_eq!(amounts(NODE, "gpu: Gpu", |it| it.exclusive = true), (64, 512, "01234567".into(), true));
    assert_eq!(amounts("concept n : Node { cpus = 64, freeCPUs = 10 }", "cpus >= 32, freeCPUs >= 4", |_| ()).0, 4);
}

#[test]
fn the_devices_that_are_booked_are_those_that_meet_their_clauses() {
    let mixed = "concept n : Node { concept H100, concept T4, concept A100 }";
    assert_eq!(amounts(mixed, "gpu: Gpu, gpu: Hopper", |_| ()).2, "01");
    assert_eq!(amounts(mixed, "gpu: Gpu, prefer gpu: Ampere", |_| ()).2, "2");
    assert_eq!(
        broker(mixed).book(&booking("gpu: T4", "1h", |it| it.gpus = Some(2))).unwrap_err().code(),
        Code::NoMatch
    );
}

#[test]
fn a_booking_takes_the_earliest_start_on_enough_distinct_nodes() {
    let broker = broker("3 concept n : Node { cpus = 8 }");
    book_at(&broker, "name = n-1", "08:00", "1h").unwrap();
    book_at(&broker, "name = n-2", "08:00", "3h").unwrap();
    let pair = broker.book(&booking("Node", "2h", |it| it.nodes = Some(2))).unwrap();
    assert_eq!(pair.start.to_string(), "2027-03-01T09:00:00Z");
    assert_eq!(pair.allocations.iter().map(|it| &it.node).collect::<Vec<_>>(), ["n-1", "n-3"]);
    assert_eq!(
        broker.book(&booking("Node", "2h", |it| it.before = Some("2027-03-01 12:59".into()))).unwrap_err().code(),
        Code::NoSlot
    );
}

#[test]
fn no_such_hardware_down_and_busy_are_different_answers() {
    let broker = broker(
        "concept up : Node { concept T4 }\n concept off : Node { state = down, concept H100 }\n concept vague : Node { concept NvidiaGpu }",
    );
    book_at(&broker, "gpu: T4", "10:00", "1h").unwrap();
    let code = |goal| book_at(&broker, goal, "10:00", "1h").unwrap_err().code();
    assert_eq!(
        [code("gpu: A100"), code("gpu: H100"), code("gpu: T4")],
        [Code::NoMatch, Code::Unavailable, Code::NoSlot]
    );
}

#[test]
fn m7_a_drained_node_is_never_booked() {
    let site = Site::with(NODE);
    let broker = site.open();
    let offer = broker.offer(&BookingRequest::new("gpu: H100", "1h")).unwrap().offers.remove(0);
    update(&broker, "INSERT DATA { :n1 gm:state 'drained' }");
    for broker in [broker, site.open()] {
        let by_goal = ["gpu: H100", "name = n1"].map(|goal| broker.book(&BookingRequest::new(goal, "1h")));
        for refusal in by_goal.into_iter().chain([broker.accept(&offer.id)]).map(Result::unwrap_err) {
            assert!(refusal.message().ends_with("n1 is drained"), "{refusal}");
        }
    }
}

#[test]
fn nodes_that_share_a_device_are_reported_and_not_booked() {
    let broker = broker("");
    let loaded = load(&broker, "shared.ttl", ":a a gm:Node ; gm:hasGpu :g . :b a gm:Node ; gm:hasGpu :g .");
    assert!(messages(&loaded.warnings).contains("share the device :g"));
    assert_eq!(broker.book(&BookingRequest::new("gpu: Gpu", "1h")).unwrap_err().code(), Code::Unavailable);
}

#[test]
fn an_offer_holds_nothing_and_is_booked_as_it_was_shown() {
    let broker = broker("2 concept n : Node { cpus = 8, 2 concept T4 }");
    let offers = broker.offer(&BookingRequest::new("gpu: T4", "1h")).unwrap().offers;
    assert_eq!(offers.iter().map(|it| &it.allocations[0].node).collect::<Vec<_>>(), ["n-1", "n-2"]);
    assert!(broker.bookings(&BookingsRequest::default()).unwrap().bookings.is_empty());
    broker.book(&BookingRequest::new("gpu: T4", "1h")).unwrap();
    assert_eq!(broker.accept(&offers[0].id).unwrap_err().code(), Code::NoSlot, "its very device was taken");
    let booking = broker.accept(&offers[1].id).unwrap();
    assert_eq!((booking.start, &booking.allocations), (offers[1].start, &offers[1].allocations));
    assert_eq!(broker.accept(&offers[1].id).unwrap(), booking);
}

#[test]
fn one_key_books_once() {
    let broker = broker(NODE);
    let keyed = |duration| broker.book(&booking("gpu: Gpu", duration, |it| it.key = Some("k".into())));
    assert_eq!(keyed("1h").unwrap(), keyed("1h").unwrap());
    assert_eq!(keyed("2h").unwrap_err().code(), Code::Conflict);
    assert_eq!(broker.status().unwrap().bookings, 1);
}

#[test]
fn a_booking_outlives_the_reload_of_its_node_and_is_readable_but_not_writable_in_sparql() {
    let broker = broker(NODE);
    book_at(&broker, "8 gpu: Gpu", "10:00", "1h").unwrap();
    broker.unload("site").unwrap();
    load(&broker, "other.ttl", "ex:x a gm:Node ; gm:name 'n1' ; gm:hasGpu [ gm:name 'gpu3' ] .");
    assert_eq!(book_at(&broker, "gpu: Gpu", "10:00", "1h").unwrap_err().code(), Code::NoSlot);
    assert_eq!(
        rows(&broker, "SELECT ?n { GRAPH <urn:gridmatch:bookings> { ?b gm:allocation/gm:node ?n } }"),
        ["urn:example:x"]
    );
    assert!(!ask(&broker, "?b a gm:Agreement"));
    assert_eq!(
        broker.update(&UpdateRequest::new("DROP GRAPH <urn:gridmatch:bookings>")).unwrap_err().code(),
        Code::Forbidden
    );
}

#[test]
fn a_request_that_contradicts_itself_is_bad_input() {
    let broker = broker(NODE);
    let adjustments: [fn(&mut BookingRequest); 6] = [
        |it| it.at = Some("2027-02-01".into()),
        |it| (it.after, it.before) = (Some("2027-03-02".into()), Some("2027-03-02 00:30".into())),
        |it| it.duration = "6".into(),
        |it| it.nodes = Some(0),
        |it| it.memory = Some("64".into()),
        |it| it.flex_start = Some(11),
    ];
    for adjust in adjustments {
        assert_eq!(broker.book(&booking("Node", "1h", adjust)).unwrap_err().code().exit_status(), 2);
    }
}
