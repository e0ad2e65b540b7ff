//! Which offers are made, under each policy. The examples are those of the book.

use gridmatch::*;
use proptest::prelude::*;

use crate::fixture::*;
use crate::request;

/// Each offer as `start nodes`, best first.
fn offered(broker: &Broker, request: &BookingRequest) -> Vec<String> {
    broker
        .offer(request)
        .unwrap()
        .offers
        .iter()
        .map(|it| format!("{} {}", clock(it.start), nodes(&it.allocations)))
        .collect()
}

#[test]
fn example_16_a_taken_slot_gets_the_nearest_on_each_side_and_the_earliest() {
    let broker = broker("concept n : Node { cpus = 2 }");
    for (cpus, start, length) in
        [(2, "08:00", "1h"), (1, "10:00", "4h"), (1, "10:00", "1h"), (1, "12:30", "2h"), (2, "16:00", "1h")]
    {
        book_at(&broker, &format!("cpus >= {cpus}"), start, length).unwrap();
    }
    let offers = broker.offer(request!("goal": "cpus >= 1", "for": "1h", "at": "13:00")).unwrap().offers;
    let shown: Vec<_> = offers.iter().map(|it| (it.kind, clock(it.start), it.gives_up.join(""))).collect();
    let expected = [
        (OfferKind::EarliestAfter, "14:00", "starts 1h later"),
        (OfferKind::LatestBefore, "11:30", "starts 1h30m earlier"),
        (OfferKind::Earliest, "09:00", "starts 4h earlier"),
    ];
    assert_eq!(shown, expected.map(|(kind, start, words)| (kind, start.to_owned(), words.to_owned())));
    assert_eq!(offers.iter().map(|it| it.distance).collect::<Vec<_>>(), [0.2, 0.3, 0.8]);
    offers.iter().for_each(|offer| assert_eq!(broker.accept(&offer.id).unwrap().allocations, offer.allocations));
}

#[test]
fn example_17_a_client_with_two_bookings_in_a_window_is_offered_only_the_next() {
    let broker =
        configured("concept n : Node { cpus = 2 }", "[[group]]\npolicy = 'progressive'\nwindow = '1d'\nbookings = 2");
    let [first, second] = ["c1", "c2"].map(|name| broker.on_behalf_of(name).unwrap());
    for (client, start) in [(&first, "10:00"), (&second, "12:00"), (&first, "14:00")] {
        book_at(client, "Node", start, "2h").unwrap();
    }
    let wish = request!("goal": "Node", "for": "1h", "at": "13:00");
    assert_eq!(offered(&second, wish), ["16:00 n", "09:00 n", "08:00 n"]);
    assert_eq!(offered(&first, wish), ["03-02 00:00 n"]);
    assert_eq!(refusal(book_at(&first, "Node", "20:00", "1h")), Code::OverQuota);
}

#[test]
fn example_21_shelves_give_a_justified_offer_a_cheap_one_and_an_early_one() {
    let policy = "[[group]]\npolicy = 'vshsh'\nborrowing = 1\n[[group.strip]]\nshare = 1\nshelf = '8h'
        [prices]\ncpu_hour = 1\nlead = [{ within = '7d', factor = 3 }, { within = '14d', factor = 2 }]";
    let broker = configured("concept n : Node { cpus = 4 }", policy);
    // Shelf 1 starts now. All are full but 1, 24 and 45.
    for (start, length) in
        [("08:00", "2h"), ("16:00", "176h"), ("2027-03-09 08:00", "160h"), ("2027-03-16 08:00", "30d")]
    {
        book_at(&broker, "Node", start, length).unwrap();
    }
    let offers = broker
        .offer(request!("goal": "cpus >= 4", "for": "2h", "at": "2027-03-09 05:00", "flex_start": 1))
        .unwrap()
        .offers;
    let shown: Vec<_> = offers.iter().map(|it| format!("{} {}", clock(it.start), it.cost)).collect();
    assert_eq!(shown, ["03-09 06:00 16", "03-09 00:00 16", "03-16 00:00 8", "10:00 24"]);
}

#[test]
fn strips_keep_cpus_for_their_classes_and_a_long_booking_borrows_at_a_price() {
    let policy = |borrowing: &str| {
        format!(
            "[[group]]\npolicy = 'vshsh'\n{borrowing}
            [[group.strip]]\nshare = 0.5\nshelf = '4h'
            [[group.strip]]\nshare = 0.5\nprice = 3\nshelf = '4h'\nclasses = ['privileged']
            [prices]\ncpu_hour = 1\n[users.boss]\nclass = 'privileged'"
        )
    };
    let broker = configured("concept n : Node { cpus = 8 }", &policy("borrowing = 2"));
    let book = |broker: &Broker, length: &str| {
        broker.book(&BookingRequest::new("cpus >= 4", length)).map(|it| (clock(it.start), it.cost))
    };
    assert_eq!(book(&broker, "3h").unwrap(), ("08:00".into(), 12));
    assert_eq!(
        book(&broker, "2h").unwrap(),
        ("12:00".into(), 8),
        "its own strip is full, and it may not cross a shelf's edge"
    );
    assert_eq!(book(&broker.on_behalf_of("boss").unwrap(), "1h").unwrap(), ("08:00".into(), 12));
    assert_eq!(book(&broker, "5h").unwrap(), ("14:00".into(), 40));
    let short = book_at(&broker, "cpus >= 4", "friday 3:00", "1h").unwrap().id;
    assert_eq!(broker.extend(&short, request!("by": "1h")).unwrap().cost, 16);
    let whole = |broker: &Broker| {
        book_at(broker, "Node", "saturday", "1h")
            .map(|it| it.cost)
            .map_err(|it| it.message().contains("within a strip"))
    };
    assert_eq!([whole(&broker), whole(&broker.on_behalf_of("boss").unwrap())], [Err(true), Ok(48)]);
    configure(&broker, &policy("")).unwrap();
    assert_eq!(refusal(book(&broker, "5h")), Code::NoSlot);
}

#[test]
fn a_shelf_of_variable_height_starts_wherever_its_strip_is_idle() {
    let broker = configured("concept n : Node { cpus = 8 }", "[[group]]\npolicy = 'vshsh'\n[[group.strip]]\nshare = 1");
    book_at(&broker, "cpus >= 4", "10:00", "4h").unwrap();
    assert_eq!(offered(&broker, request!("goal": "cpus >= 4", "for": "1h", "at": "15:17"))[0], "15:17 n");
    assert_eq!(
        offered(&broker, request!("goal": "cpus >= 4", "for": "1h", "at": "10:20")),
        ["10:00 n", "08:00 n", "13:00 n"]
    );
}

#[test]
fn the_share_policy_takes_the_node_with_the_most_to_spare() {
    let site = "concept a : Node { cpus = 16 }\n concept b : Node { cpus = 32 }";
    let taken = |broker: Broker| {
        [(); 3].map(|()| nodes(&broker.book(&BookingRequest::new("cpus >= 8", "1h")).unwrap().allocations))
    };
    assert_eq!(taken(broker(site)), ["a", "a", "b"]);
    assert_eq!(taken(configured(site, "[[group]]\npolicy = 'share'")), ["b", "a", "b"]);
}

#[test]
fn a_malleable_job_is_offered_fewer_cpus_for_longer() {
    let broker = broker("concept n : Node { cpus = 16 }");
    book_at(&broker, "cpus >= 8", "08:00", "20h").unwrap();
    let best = |request: &BookingRequest| broker.offer(request).unwrap().offers.remove(0);
    // (0.1 + 0.9 / 8) / (0.1 + 0.9 / 16) = 1.36
    let offer = best(request!("goal": "cpus >= 16", "for": "100m", "amdahl": 0.1));
    assert_eq!(
        (offer.kind, &*offer.gives_up.join("; ")),
        (OfferKind::FewerCpus, "8 CPUs instead of 16; runs for 2h16m instead of 1h40m")
    );
    assert_eq!(clock(best(request!("goal": "cpus >= 16", "for": "1h", "speedups": "1:1, 8:6, 16:9")).end), "09:30");
    assert_eq!(clock(best(request!("goal": "cpus >= 16", "for": "1h")).start), "03-02 04:00");
    assert_eq!(broker.accept(&offer.id).unwrap().allocations[0].cpus, 8);
}

#[test]
fn a_near_match_that_is_free_sooner_is_offered_but_never_booked_unasked() {
    let broker = broker(
        "concept big : Node { concept A100 { memory = 80GiB } }\n concept small : Node { concept A100 { memory = 40GiB } }",
    );
    book_at(&broker, "name = big", "08:00", "10h").unwrap();
    let wish = &BookingRequest::new("gpu: A100 { memory >= 80GiB flex 5 }", "1h");
    assert_eq!(offered(&broker, wish), ["08:00 small", "18:00 big"]);
    let near = broker.offer(wish).unwrap().offers.remove(0);
    assert!(near.kind == OfferKind::NearMatch && near.gives_up[0].contains("40GiB instead of 80GiB"), "{near:?}");
    assert_eq!(nodes(&broker.book(wish).unwrap().allocations), "big");
    assert_eq!(nodes(&broker.accept(&near.id).unwrap().allocations), "small");
}

#[test]
fn each_near_node_is_offered_once_with_no_more_given_up_than_it_lacks() {
    let broker = broker(
        "concept a : Node { 2 concept V100 }\n concept b : Node { 4 concept H100 }\n concept none : Node { cpus = 8 }",
    );
    let offers = broker.offer(&BookingRequest::new("4 gpu: Ampere flex 5", "1h")).unwrap().offers;
    let mut shown: Vec<_> = offers.iter().map(|it| (nodes(&it.allocations), it.allocations[0].devices)).collect();
    shown.sort();
    assert_eq!(shown, [("a".into(), 2), ("b".into(), 4)]);
}

#[test]
fn start_end_and_cost_are_hard_or_flexible_as_the_request_says() {
    let broker = configured("concept n : Node { cpus = 10 }", "[prices]\ncpu_hour = 1");
    book_at(&broker, "Node", "08:00", "4h").unwrap();
    let given_up = |request: &BookingRequest| {
        broker.offer(request).map(|reply| reply.offers[0].gives_up.join("; ")).map_err(|error| error.code())
    };
    assert_eq!(given_up(request!("goal": "Node", "for": "1h", "flex_start": 0)), Err(Code::NoSlot));
    assert_eq!(given_up(request!("goal": "Node", "for": "1h", "before": "12:30")), Err(Code::NoSlot));
    assert_eq!(
        given_up(request!("goal": "Node", "for": "1h", "before": "12:30", "flex_end": 2)).unwrap(),
        "starts 4h later; ends 30m late"
    );
    assert_eq!(given_up(request!("goal": "Node", "for": "1h", "at": "13:00", "max_cost": 8)), Err(Code::NoSlot));
    assert_eq!(
        given_up(request!("goal": "Node", "for": "1h", "at": "13:00", "max_cost": 8, "flex_cost": 3)).unwrap(),
        "costs 2 more than is wanted"
    );
}

#[test]
fn a_counter_offer_turns_the_offer_down_and_keeps_what_it_does_not_change() {
    let broker = broker("concept n : Node { 4 concept T4 }");
    let first = broker.offer(request!("goal": "2 gpu: T4", "for": "1h", "at": "10:00")).unwrap().offers.remove(0);
    let second = broker.offer(request!("counter": first.id, "for": "3h")).unwrap().offers.remove(0);
    assert_eq!((second.start, second.end, second.allocations[0].devices), (at("10:00"), at("13:00"), 2));
    assert_eq!(broker.booking(&first.id).unwrap().state, BookingState::Declined);
    assert_eq!(refusal(broker.accept(&first.id)), Code::Conflict);
    assert!(broker.accept(&second.id).unwrap().history[0].note.as_ref().unwrap().contains(&first.id));
}

/// Generates a SPARQL update of one node's CPUs, cost, state or GPUs.
fn node_change() -> impl Strategy<Value = String> {
    (0..4_u8, 1..=3_u8, 1..9_u8).prop_map(|(form, node, number)| {
        let node = format!("?n a gm:Node ; gm:name 'n-{node}'");
        let set = |property: &str, value: &str| {
            format!(
                "DELETE {{ ?n {property} ?old }} INSERT {{ ?n {property} {value} }} WHERE {{ {node} OPTIONAL {{ ?n {property} ?old }} }}"
            )
        };
        match form {
            0 => set("gm:totalCPUs", &(2 * number).to_string()),
            1 => set("gm:cost", &number.to_string()),
            2 => set("gm:state", if number < 3 { "'drained'" } else { "'up'" }),
            _ => format!("INSERT {{ ?n gm:hasGpu [ a gm:T4 ; gm:name 'extra{number}' ] }} WHERE {{ {node} }}"),
        }
    })
}

#[test]
fn after_any_change_the_offers_are_those_of_a_broker_that_has_worked_nothing_out_yet() {
    let offered = |broker: &Broker| {
        let reply = broker.offer(request!("goal": "gpu: Turing", "for": "1h", "limit": 3));
        reply
            .map(|it| Vec::from_iter(it.offers.into_iter().map(|it| (it.start, it.cost, it.allocations))))
            .map_err(|it| it.to_string())
    };
    proptest!(seeded(1), |(changes in sequence(node_change(), 40))| {
        let site = Site::with("3 concept n : Node { cpus = 8, memory = 64GiB, 2 concept T4 }");
        let broker = site.open();
        for change in changes {
            update(&broker, &change);
            prop_assert_eq!(offered(&broker), offered(&broker.scratch().unwrap()));
        }
    });
}
