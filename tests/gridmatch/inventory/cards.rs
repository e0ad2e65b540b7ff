//! A booking holds cards, and not positions in a list.

use super::*;

#[test]
fn a_booking_keeps_its_model_when_the_list_is_reordered() {
    let broker = broker("");
    slurm(&broker, "gpu:a100:2,gpu:t4:2");
    let id = book_at(&broker, "2 gpu: A100", "now", "4h").unwrap().id;
    slurm(&broker, "gpu:t4:2,gpu:a100:2");
    assert_eq!(held(&broker, &id), "n1 gpu2 gpu3");
    assert_eq!(refusal(book(&broker, "gpu: A100")), Code::NoSlot);
    assert_eq!(held(&broker, &book(&broker, "2 gpu: T4").unwrap()), "n1 gpu0 gpu1");
}

#[test]
fn two_sizes_of_one_model_are_told_apart() {
    let broker = broker("");
    slurm(&broker, "gpu:a100_40gb:1,gpu:a100_80gb:1");
    let id = book(&broker, "gpu: A100").unwrap();
    slurm(&broker, "gpu:a100_80gb:1,gpu:a100_40gb:1");
    assert_eq!(held(&broker, &id), "n1 gpu1");
}

#[test]
fn an_offer_is_accepted_for_the_cards_that_it_showed() {
    let broker = broker("");
    slurm(&broker, "gpu:a100:1,gpu:t4:1");
    let offer = broker.offer(&booking("gpu: Gpu", "1h", |_| {})).unwrap().offers.remove(0);
    slurm(&broker, "gpu:t4:1,gpu:a100:1");
    assert_eq!(broker.accept(&offer.id).unwrap().allocations[0].gpus, ["gpu1"]);
}

#[test]
fn when_a_card_falls_off_the_bus_only_its_booking_is_flagged_and_it_is_restored_with_the_card() {
    let broker = broker("");
    let cards = [(1, "A100"), (2, "A100"), (3, "A100"), (4, "A100")];
    probe(&broker, "n1", &cards);
    let ids = [(); 4].map(|()| book(&broker, "gpu: A100").unwrap());
    let all_held = || ids.each_ref().map(|id| held(&broker, id));
    let reply = probe(&broker, "n1", &[cards[0], cards[2], cards[3]]);
    assert_eq!(all_held(), ["n1 gpu0", "!n1 gpu1 (missing)", "n1 gpu1", "n1 gpu2"]);
    assert!(messages(&reply.warnings).contains(&format!("n1 is without gpu1 ({}), which is gone", uuid(2))));
    probe(&broker, "n1", &cards);
    assert_eq!(all_held(), ["n1 gpu0", "n1 gpu1", "n1 gpu2", "n1 gpu3"]);
}

#[test]
fn a_booking_of_described_cards_takes_on_their_uuids() {
    let broker = broker("");
    sheet(&broker, "name,gpus\nn1,1 x RTX 4090 + 2 x T4\n");
    let id = book_at(&broker, "gpu: T4", "now", "4h").unwrap().id;
    probe(&broker, "n1", &[(1, "T4"), (2, "T4"), (3, "GeForce RTX 4090")]);
    assert_eq!(held(&broker, &id), "n1 gpu0");
    probe(&broker, "n1", &[(2, "T4"), (3, "GeForce RTX 4090"), (1, "T4")]);
    assert_eq!(held(&broker, &id), "n1 gpu2");
}

#[test]
fn a_booking_leaves_a_card_that_misses_its_goal_although_the_node_still_meets_it() {
    let broker = broker("concept n1 : Node { 2 concept A100 { memory = 40GB } }");
    let id = book(&broker, "gpu { memory >= 40GB }").unwrap();
    load(
        &broker,
        "site.concepts",
        "concept n1 : Node { concept A100 { memory = 39GB } \n concept A100 { memory = 40GB } }",
    );
    assert_eq!(held(&broker, &id), "n1 gpu1");
}

#[test]
fn a_booking_stays_on_the_second_branch_of_its_goal_when_the_first_becomes_possible() {
    let broker = broker("");
    slurm(&broker, "gpu:t4:1");
    let id = book(&broker, "gpu: A100 or gpu: T4").unwrap();
    slurm(&broker, "gpu:t4:1,gpu:a100:1");
    assert_eq!(held(&broker, &id), "n1 gpu0");
}

#[test]
fn a_card_whose_state_is_down_is_not_booked() {
    let broker = broker("concept n1 : Node { cpus = 8, 2 concept A100 }");
    update(&broker, "INSERT { ?card gm:state 'down' } WHERE { ?card gm:name 'gpu0' }");
    let error = book(&broker, "2 gpu: A100").unwrap_err();
    assert_eq!(
        (error.code(), error.message()),
        (Code::Unavailable, "too few nodes can be booked: n1 is without gpu0, which is down")
    );
    assert_eq!(held(&broker, &book(&broker, "Node").unwrap()), "n1 gpu1");
}

#[test]
fn a_total_counts_only_the_cards_that_work() {
    let broker = broker(
        "concept n1 : Node { 2 concept A100 \n concept A100 { state = down } } \n concept n2 : Node { concept A100 }",
    );
    let booked = broker.book(&booking("gpu: A100", "1h", |it| it.total = Some("gpus >= 3".into()))).unwrap();
    assert_eq!(booked.allocations.iter().map(|it| it.gpus.len()).sum::<usize>(), 3);
}

#[test]
fn a_goal_takes_its_second_branch_if_the_cards_of_the_first_are_down() {
    let broker = broker("concept n1 : Node { concept A100 { state = down } \n concept T4 }");
    assert_eq!(held(&broker, &book(&broker, "gpu: A100 or gpu: T4").unwrap()), "n1 gpu1");
}

#[test]
fn a_booking_that_comes_before_the_review_does_not_get_a_renamed_card() {
    let site = Site::new();
    let broker = site.open();
    slurm(&broker, "gpu:a100:1,gpu:t4:1");
    book(&broker, "gpu: A100").unwrap();
    let database = rusqlite::Connection::open(site.path("site.db")).unwrap();
    let body: String = database.query_row("SELECT body FROM agreements", [], |row| row.get(0)).unwrap();
    slurm(&broker, "gpu:t4:1,gpu:a100:1");
    // This is the database as it would be had the importing process died before its review. A server leaves an
    // unfinished review to that process for a while.
    database.execute("UPDATE agreements SET body = ?", [body]).unwrap();
    database.execute("DELETE FROM settings WHERE name = 'log:reviewed'", []).unwrap();
    let server = site.serve(&[]);
    eventually("the server was ready", || server.get("/readyz").status == 200);
    let reply =
        server.post("/v1/bookings", serde_json::json!({ "goal": "gpu: A100", "duration": "1h", "at": "10:00" }));
    assert_eq!(reply.json()["error"]["code"], "no-slot", "{}", reply.body);
}
