//! Which cards are free, and finding one's own bookings.

use super::*;

/// Each card as `node card holder until next-free`.
fn cards(broker: &Broker, goal: Option<&str>) -> Vec<String> {
    let time = |time: Option<jiff::Timestamp>| time.map_or("-".to_owned(), clock);
    let row = |it: CardAvailability| {
        let holder = it.booked_by.as_deref().unwrap_or("-");
        format!("{} {} {holder} {} {}", it.node, it.name, time(it.until), time(it.next_free))
    };
    broker.free(request!("goal": goal)).unwrap().gpus.into_iter().map(row).collect()
}

#[test]
fn a_card_is_next_free_after_all_the_bookings_that_follow_one_another() {
    let broker = configured(LAB, "cleanup = '10m'");
    book(&broker, "ada", "2 A100", "2h", json!({}));
    book(&broker, "bob", "gpu: A100", "1h", json!({}));
    let expected =
        ["big gpu0 ada 10:00 11:20", "big gpu1 ada 10:00 10:10", "small gpu0 - - 08:00", "small gpu1 - - 08:00"];
    assert_eq!(cards(&broker, None), expected);
}

#[test]
fn a_goal_selects_cards_and_not_only_nodes() {
    let broker = broker("concept mixed : Node { cpus = 8, concept A100, concept T4 }");
    let models = |goal| {
        let rows = broker.free(request!("goal": goal)).unwrap().gpus;
        Vec::from_iter(rows.into_iter().filter_map(|it| it.model))
    };
    assert_eq!(models("gpu: Turing"), ["T4"]);
    assert_eq!(models("cpus >= 8"), ["A100", "T4"]);
    assert!(models("gpu: Hopper").is_empty());
}

#[test]
fn a_card_that_is_drained_or_in_maintenance_is_not_free() {
    let broker = configured(
        LAB,
        "zone = 'UTC'\n[[maintenance]]\nname = 'fans'\nnodes = 'name = small'\nstart = '2027-03-01T07:00Z'\nfor = '3h'",
    );
    broker.drain(request!("node": "big", "gpu": "gpu1")).unwrap();
    let expected = ["big gpu0 - - 08:00", "big gpu1 - - -", "small gpu0 - - 10:00", "small gpu1 - - 10:00"];
    assert_eq!(cards(&broker, None), expected);
}

#[test]
fn use_is_unknown_without_an_agent() {
    assert!(broker(LAB).free(request!()).unwrap().gpus.iter().all(|card| card.in_use.is_none()));
}

#[test]
fn an_allocation_names_the_model_of_each_card() {
    assert_eq!(book(&broker(LAB), "ada", "2 T4", "1h", json!({})).allocations[0].models, ["T4", "T4"]);
}

#[test]
fn bookings_are_filtered_to_mine_or_to_a_node() {
    let broker = broker(LAB);
    let ids = [("ada", "gpu: A100"), ("ada", "gpu: T4"), ("bob", "gpu: T4")]
        .map(|(name, goal)| book(&broker, name, goal, "1h", json!({})).id);
    let listed = |request: &BookingsRequest| {
        let bookings = user(&broker, "ada").bookings(request).unwrap().bookings;
        ids.each_ref().map(|id| bookings.iter().any(|it| it.id == *id))
    };
    assert_eq!(listed(request!("mine": true)), [true, true, false]);
    assert_eq!(listed(request!("node": "small")), [false, true, true]);
    assert_eq!(listed(request!("node": "small", "mine": true)), [false, true, false]);
    assert_eq!(refusal(broker.bookings(request!("node": "smal"))), Code::UnknownName);
}

#[test]
fn only_its_owner_changes_a_note() {
    let broker = broker(LAB);
    let id = &book(&broker, "ada", "gpu: T4", "1h", json!({ "note": " thesis " })).id;
    assert_eq!(refusal(user(&broker, "bob").edit(id, request!("note": "mine"))), Code::Forbidden);
    assert_eq!(broker.booking(id).unwrap().note.as_deref(), Some("thesis"));
    assert_eq!(user(&broker, "ada").edit(id, request!("note": "")).unwrap().note, None);
}

#[test]
fn a_note_cannot_steer_a_terminal() {
    let site = lab("");
    site.json(&["book", "gpu: T4", "--for", "1h", "--note", "a\u{1b}[2J\nbig gpu0 b"]);
    for command in ["free", "bookings"] {
        let shown = site.run(&[command]).out;
        assert!(!shown.contains('\u{1b}') && !shown.contains("\nbig gpu0 b"), "{shown}");
    }
}
