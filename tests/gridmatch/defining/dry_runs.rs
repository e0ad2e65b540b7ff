//! What a dry run says would follow.

use gridmatch::*;

use super::{LAB, TRAINING, lab_with};
use crate::fixture::*;

fn dry_run(broker: &Broker, name: &str, text: &str) -> Consequences {
    let mut request = LoadRequest::new([File::new(name, text)]);
    request.dry_run = true;
    broker.load(&request).unwrap().consequences.unwrap()
}

#[test]
fn a_tighter_definition_names_the_members_that_go_and_the_booking_that_moves() {
    let broker = lab_with("a.concepts", &format!("class TrainingNode = {TRAINING}"));
    let booking = book_at(&broker, "TrainingNode", "09:00", "1h").unwrap();
    assert_eq!(nodes(&booking.allocations), "ampere-1");
    let tighter = "class TrainingNode = 4 gpu { memory >= 80GB }, network: InfiniBand";

    let foreseen = dry_run(&broker, "a.concepts", tighter);
    let class = &foreseen.classes[0];
    assert_eq!(
        (&*class.class, class.gains, &class.lost[..]),
        ("TrainingNode", 0, &["ampere-1".to_owned(), "ampere-2".to_owned()][..])
    );
    assert_eq!((&foreseen.bookings[0].id, foreseen.bookings[0].moves_to.as_deref()), (&booking.id, Some("hopper-1")));
    assert_eq!(nodes(&broker.booking(&booking.id).unwrap().allocations), "ampere-1");

    load(&broker, "a.concepts", tighter);
    assert_eq!(nodes(&broker.booking(&booking.id).unwrap().allocations), "hopper-1");
}

#[test]
fn a_booking_moves_to_the_cards_of_a_new_definition_although_its_node_stays_a_member() {
    let broker = lab_with("a.concepts", "class Mine = gpu: T4");
    let booking = book_at(&broker, "Mine", "09:00", "1h").unwrap();
    load(&broker, "a.concepts", "class Mine = gpu: L40S");
    assert_ne!(broker.booking(&booking.id).unwrap().allocations[0].gpus, booking.allocations[0].gpus);
}

#[test]
fn a_booking_with_nowhere_to_go_is_said_to_be_flagged() {
    let site = Site::with(LAB);
    site.json(&["book", "gpu: Hopper", "--for", "1h"]);
    site.write("site.concepts", LAB.replace("H100", "A100"));
    let out = site.run(&["load", "site.concepts", "--dry-run"]).out;
    assert!(out.contains("Hopper would lose 8 members") && out.contains("would be flagged"), "{out}");
}

#[test]
fn the_rules_that_come_change_and_go_are_named() {
    let rule = |name: &str, value: u8| format!("[{name}: (?n rdf:type gm:Node) -> (?n :{name} {value})]");
    let broker = lab_with("a.rules", &[rule("kept", 1), rule("edited", 1), rule("dropped", 1)].concat());
    let foreseen = dry_run(&broker, "a.rules", &[rule("kept", 1), rule("edited", 2), rule("new", 1)].concat());
    assert_eq!(
        [foreseen.rules_added, foreseen.rules_changed, foreseen.rules_removed],
        [["new"], ["edited"], ["dropped"]]
    );
}
