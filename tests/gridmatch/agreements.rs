//! The life of an agreement, changes to it, and what becomes of it when its nodes change.

use gridmatch::*;

use crate::fixture::*;
use crate::request;

const NODE: &str = "concept n1 : Node { cpus = 64, memory = 512GiB, 8 concept H100 }";
const PRICES: &str = "[prices]\ngpu_hour = 10";

fn story(booking: &Booking) -> String {
    let told = |it: &Event| format!("{} {} {}", clock(it.at), it.change, it.by.as_deref().unwrap_or("-"));
    booking.history.iter().map(told).collect::<Vec<_>>().join(", ")
}

#[test]
fn an_agreement_goes_from_offer_to_completion_and_its_history_says_by_whom() {
    let site = Site::with(NODE);
    let as_user = |name: &str, time: &str| site.open_at(at(time)).on_behalf_of(name).unwrap();
    let owner = as_user("owner", "08:00");
    let id = &owner.offer(request!("goal": "Node", "for": "4h", "at": "10:00")).unwrap().offers[0].id;
    assert_eq!(
        [owner.hold(id), owner.accept(id)].map(|it| it.unwrap().state),
        [BookingState::Held, BookingState::Accepted]
    );
    let ticket = owner.ticket(id).unwrap().ticket;
    assert_eq!(refusal(owner.claim(id, request!())), Code::Conflict, "it has not started");

    let guest = as_user("guest", "10:30");
    assert_eq!(guest.booking(id).unwrap().state, BookingState::Active);
    assert_eq!(
        [guest.claim(id, request!()), guest.claim(id, request!("ticket": "guess"))].map(refusal),
        [Code::Forbidden; 2]
    );
    assert_eq!(guest.claim(id, request!("ticket": ticket)).unwrap().state, BookingState::Claimed);

    let owner = as_user("owner", "11:00");
    assert_eq!(
        story(&owner.complete(id, request!()).unwrap()),
        "08:00 offered owner, 08:00 held owner, 08:00 accepted owner, 08:00 delegated owner, 10:00 started -, \
         10:30 claimed guest, 11:00 completed owner"
    );
    book_at(&owner, "Node", "11:00", "1h").unwrap();
    let stored =
        ["site.db", "site.db-wal"].into_iter().flat_map(|name| std::fs::read(site.path(name)).unwrap_or_default());
    assert!(!String::from_utf8_lossy(&stored.collect::<Vec<_>>()).contains(&ticket));
}

#[test]
fn holds_and_offers_expire_and_a_no_show_is_reclaimed() {
    let site = Site::with(NODE);
    let broker = site.open();
    configure(&broker, "hold = '10m'\noffer_life = '5m'\nclaim_within = '30m'").unwrap();
    let offer = broker.offer(request!("goal": "Node", "for": "1h", "at": "20:00")).unwrap().offers.remove(0);
    let hold = broker.book(request!("goal": "Node", "for": "1h", "at": "15:00", "hold": true)).unwrap();
    let absent = book_at(&broker, "Node", "08:00", "6h").unwrap();
    assert_eq!(refusal(book_at(&site.open_at(at("08:09")), "Node", "15:00", "1h")), Code::NoSlot);

    let later = site.open_at(at("08:30"));
    assert_eq!([later.accept(&offer.id), later.accept(&hold.id)].map(refusal), [Code::NoSlot; 2]);
    assert_eq!(later.booking(&absent.id).unwrap().state, BookingState::Terminated);
    assert_eq!(refusal(later.claim(&absent.id, request!())), Code::Conflict);
    assert_eq!(later.usage(request!()).unwrap().rows[0].no_shows, 1);
    assert_eq!(
        site.open().booking(&hold.id).unwrap().state,
        BookingState::Held,
        "a replaced clock stores no transition"
    );
    assert_eq!(later.book(&BookingRequest::new("Node", "9h")).unwrap().start, at("08:30"));
}

#[test]
fn b2_one_bookings_end_comes_before_the_next_ones_start() {
    let site = Site::with(NODE);
    let [second, first] = ["12:00", "10:00"].map(|start| book_at(&site.open(), "Node", start, "2h").unwrap().id);
    let events = site.open_at(at("13:00")).history(request!("after": "12:00")).unwrap().events;
    assert_eq!(
        events.into_iter().map(|it| (it.booking, it.change)).collect::<Vec<_>>(),
        [(first, Change::Completed), (second, Change::Started)]
    );
}

#[test]
fn b4_an_extension_that_does_not_fit_changes_nothing_and_says_how_far_one_would() {
    let broker = configured(NODE, PRICES);
    let first = book_at(&broker, "Node", "10:00", "2h").unwrap();
    book_at(&broker, "Node", "13:00", "2h").unwrap();
    let refused = broker.extend(&first.id, request!("until": "14:00")).unwrap_err();
    assert_eq!(
        (refused.code(), &*refused.notes().join("")),
        (Code::NoSlot, "it can be extended until 2027-03-01T13:00:00Z")
    );
    assert_eq!((broker.booking(&first.id).unwrap(), balance(&broker, "operator")), (first.clone(), -320));
    let longer = broker.extend(&first.id, request!("by": "1h")).unwrap();
    assert_eq!((longer.end, longer.cost, balance(&broker, "operator")), (at("13:00"), 240, -400));
}

#[test]
fn b5_an_open_reservation_gives_way_and_is_still_backed() {
    let site = Site::with(NODE);
    let broker = site.open();
    let filler = book_at(&broker, "4 gpu: Gpu", "10:00", "4h").unwrap();
    let open = broker.book(request!("goal": "4 gpu: Gpu", "for": "2h", "at": "12:00", "open": true)).unwrap();
    assert_eq!((&*open.allocations[0].node, open.allocations[0].gpus.len(), open.allocations[0].devices), ("", 0, 4));
    broker.shorten(&filler.id, request!("until": "12:00")).unwrap();
    assert_eq!(
        book_at(&broker, "4 gpu: Gpu", "11:00", "2h").unwrap().allocations[0].gpus,
        ["gpu4", "gpu5", "gpu6", "gpu7"]
    );
    assert_eq!(refusal(book_at(&broker, "gpu: Gpu", "12:30", "1h")), Code::NoSlot);
    assert_eq!(
        site.open_at(at("12:00")).booking(&open.id).unwrap().allocations[0].gpus,
        ["gpu0", "gpu1", "gpu2", "gpu3"]
    );
}

#[test]
fn b6_the_longest_booking_cannot_be_passed_by_extending() {
    let broker = configured(NODE, "longest = '7d'");
    assert_eq!(refusal(book_at(&broker, "Node", "10:00", "8d")), Code::OverQuota);
    let id = &book_at(&broker, "Node", "10:00", "6d").unwrap().id;
    assert_eq!(refusal(broker.extend(id, request!("by": "2d"))), Code::OverQuota);
    broker.extend(id, request!("by": "1d")).unwrap();
}

#[test]
fn b7_a_user_changes_only_their_own_and_none_of_the_operators_controls() {
    let broker = broker(NODE);
    let (id, other) = (
        &book_at(&broker.on_behalf_of("owner").unwrap(), "Node", "08:00", "2h").unwrap().id,
        broker.on_behalf_of("other").unwrap(),
    );
    let tries = [
        other.cancel(id),
        other.extend(id, request!("by": "1h")),
        other.shorten(id, request!("by": "1h")),
        other.release(id, request!("cpus": 1)),
        other.claim(id, request!()),
        other.complete(id, request!()),
        other.terminate(id, request!()),
    ];
    assert_eq!(tries.map(refusal), [Code::Forbidden; 7]);
    assert_eq!(
        [
            refusal(other.ticket(id)),
            refusal(configure(&other, "")),
            refusal(other.grant(request!("account": "other", "add": 1)))
        ],
        [Code::Forbidden; 3]
    );
    assert_eq!(broker.terminate(id, request!("reason": "fire drill")).unwrap().state, BookingState::Terminated);
}

#[test]
fn b8_when_a_node_goes_or_shrinks_its_future_bookings_move_or_are_flagged() {
    let site = Site::new();
    let (broker, import) =
        (site.open(), |broker: &Broker, rows: &str| try_import(broker, "csv", &format!("name,cpus\n{rows}")).unwrap());
    import(&broker, "a,16\nb,8\n");
    let [running, small, large] = [(4, "08:00"), (8, "12:00"), (16, "14:00")]
        .map(|(cpus, start)| book_at(&broker, &format!("cpus >= {cpus}"), start, "2h").unwrap().id);
    let broker = site.open_at(at("09:00"));
    let standing = |id: &String| broker.booking(id).map(|it| (nodes(&it.allocations), it.problem.is_some())).unwrap();

    let told = messages(&import(&broker, "a,4\nb,8\n").warnings);
    assert!(
        told.contains(&format!("`{small}` of operator is moved"))
            && told.contains(&format!("`{large}` of operator is flagged")),
        "{told}"
    );
    assert_eq!(
        [&running, &small, &large].map(standing),
        [("a".into(), false), ("b".into(), false), ("a".into(), true)]
    );
    import(&broker, "b,8\n");
    assert_eq!(standing(&running), ("a".into(), true));
    import(&broker, "a,16\nb,8\n");
    assert_eq!(
        [&running, &small, &large].map(standing),
        [("a".into(), false), ("b".into(), false), ("a".into(), false)]
    );
}

#[test]
fn the_bookings_of_a_drained_node_move_only_to_nodes_that_meet_their_goals() {
    let broker = broker(
        "concept a : Node { concept A100 }\n concept b : Node { concept T4 }\n concept c : Node { concept A30 }",
    );
    let id = &book_at(&broker, "gpu: Ampere", "10:00", "1h").unwrap().id;
    update(&broker, "INSERT DATA { :a gm:state 'drained' }");
    let moved = broker.booking(id).unwrap();
    assert_eq!(
        (&*nodes(&moved.allocations), moved.history[1].note.as_deref()),
        ("c", Some("a is drained, so it is now on c"))
    );
    update(&broker, "INSERT DATA { :c gm:state 'down' }");
    assert_eq!(broker.booking(id).unwrap().problem.as_deref(), Some("c is down"));
}

#[test]
fn room_that_comes_free_goes_to_a_flagged_booking() {
    let broker = broker("2 concept n : Node { cpus = 8 }");
    let [first, second] = [(); 2].map(|()| book_at(&broker, "Node", "10:00", "1h").unwrap().id);
    update(&broker, "INSERT { ?n gm:state 'drained' } WHERE { ?n gm:name 'n-1' }");
    assert!(broker.booking(&first).unwrap().problem.is_some());
    broker.cancel(&second).unwrap();
    let moved = broker.booking(&first).unwrap();
    assert_eq!((&*nodes(&moved.allocations), moved.problem), ("n-2", None));
}

#[test]
fn an_open_reservation_is_extended_on_other_nodes_and_a_bare_time_is_on_its_own_day() {
    let broker = broker("2 concept n : Node { cpus = 8 }");
    let id = &broker
        .book(request!("goal": "Node", "for": "2h", "after": "friday 10:00", "before": "12:00", "open": true))
        .unwrap()
        .id;
    ["n-1", "n-2"]
        .into_iter()
        .zip(["friday 12:00", "friday 18:00"])
        .for_each(|(name, start)| drop(book_at(&broker, &format!("name = {name}"), start, "1h").unwrap()));
    assert_eq!(clock(broker.extend(id, request!("until": "15:00")).unwrap().end), "03-05 15:00");
    assert!(!broker.extend(id, request!("until": "19:00")).unwrap_err().message().contains("n-2"));
    assert_eq!(clock(broker.shorten(id, request!("until": "11:00")).unwrap().end), "03-05 11:00");
}

#[test]
fn a_part_that_is_released_is_free_at_once_and_refunded() {
    let broker = configured("2 concept n : Node { cpus = 8, 4 concept T4 }", PRICES);
    let whole = broker.book(request!("goal": "4 gpu: T4", "for": "2h", "at": "10:00", "nodes": 2)).unwrap();
    assert_eq!(refusal(broker.release(&whole.id, request!("gpu": ["gpu1", "gpu9"]))), Code::NotFound);
    assert_eq!(refusal(broker.release(&whole.id, request!("gpu": "gpu1", "cpus": 9))), Code::BadValue);
    assert_eq!(broker.booking(&whole.id).unwrap(), whole);
    assert_eq!(broker.release(&whole.id, request!("node": "n-2")).unwrap().cost, 80);
    assert_eq!(broker.release(&whole.id, request!("gpu": "gpu1", "cpus": 2)).unwrap().cost, 60);
    let rest = broker.book(request!("goal": "gpu: T4", "for": "2h", "at": "10:00", "nodes": 2)).unwrap();
    assert_eq!((&*rest.allocations[0].gpus[0], balance(&broker, "operator")), ("gpu1", -100));
}
