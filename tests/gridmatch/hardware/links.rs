//! Goals for linked cards, and the cards that bookings choose.

use gridmatch::*;

use super::{book, degree, found, reason};
use crate::fixture::*;
use crate::twins::check_against_sparql;

/// A node as Turtle, with `count` A100s. The cards of each set are all linked to each other.
pub fn linked_node(name: &str, count: usize, sets: &[&[usize]]) -> String {
    let mut text = format!(":{name} a gm:Node ; gm:name '{name}' ; gm:totalCPUs 32 .\n");
    for card in 0..count {
        text += &format!(":{name} gm:hasGpu :{name}_{card} . :{name}_{card} a gm:A100 ; gm:name 'gpu{card}' .\n");
    }
    for set in sets {
        for (at, card) in set.iter().enumerate() {
            set[..at].iter().for_each(|other| text += &format!(":{name}_{card} gm:linkedTo :{name}_{other} .\n"));
        }
    }
    text
}

fn site(nodes: &[String]) -> Broker {
    let broker = broker("");
    load(&broker, "nodes.ttl", &nodes.concat());
    broker
}

fn mixed_site() -> Broker {
    site(&[
        linked_node("bare", 4, &[]),
        linked_node("pairs", 4, &[&[0, 2], &[1, 3]]),
        linked_node("ring", 4, &[&[0, 1], &[1, 2], &[2, 3], &[3, 0]]),
        linked_node("switch", 8, &[&[0, 1, 2, 3, 4, 5, 6, 7]]),
    ])
}

#[test]
fn linked_cards_are_all_joined_to_each_other() {
    let broker = mixed_site();
    assert_eq!(found(&broker, "2 linked gpu: Ampere"), "pairs ring switch");
    assert_eq!(found(&broker, "3 linked A100"), "switch");
    assert_eq!(found(&broker, "2 linked A100, 2 linked A100"), "pairs ring switch");
    assert_eq!(reason(&broker, "4 linked A100", "ring"), "at most 2 such are all linked to each other");
}

#[test]
fn a_node_that_states_no_links_is_only_a_possible_match() {
    assert_eq!(degree(&mixed_site(), "2 linked A100", "bare"), Degree::Possible);
}

#[test]
fn sparql_finds_the_same_linked_cards() {
    let broker = mixed_site();
    for count in [2, 3, 4, 8] {
        assert!(check_against_sparql(&broker, &format!("{count} linked gpu: A100")));
    }
}

#[test]
fn a_booking_of_linked_cards_waits_for_a_whole_set() {
    let broker = site(&[linked_node("n", 4, &[&[0, 2], &[1, 3]])]);
    assert_eq!(book(&broker, r#"gpu { name = "gpu0" }, gpu { name = "gpu1" }"#), "n gpu0 gpu1");
    assert!(book_at(&broker, "2 linked A100", "09:00", "1h").is_err());
    let later = broker.book(&booking("2 linked A100", "1h", |it| it.after = Some("09:00".into()))).unwrap();
    assert_eq!((clock(later.start), later.allocations[0].gpus.join(" ")), ("10:00".into(), "gpu0 gpu2".into()));
}

#[test]
fn a_booking_of_several_cards_prefers_linked_ones() {
    let broker = site(&[linked_node("n", 5, &[&[1, 3], &[2, 4]])]);
    assert_eq!([book(&broker, "2 A100"), book(&broker, "gpus >= 2")], ["n gpu1 gpu3", "n gpu2 gpu4"]);
}

#[test]
fn a_booking_of_several_cards_takes_unlinked_ones_rather_than_wait() {
    let broker = site(&[linked_node("n", 4, &[&[0, 2], &[1, 3]])]);
    book(&broker, r#"gpu { name = "gpu0" }, gpu { name = "gpu1" }"#);
    assert_eq!(book(&broker, "2 A100"), "n gpu2 gpu3");
}

#[test]
fn a_booking_of_one_card_leaves_free_sets_whole() {
    let broker = site(&[linked_node("n", 5, &[&[0, 2], &[1, 3]])]);
    let booked = [(); 3].map(|()| book(&broker, "A100"));
    assert_eq!(booked, ["n gpu4", "n gpu0", "n gpu2"]);
}

#[test]
fn links_also_decide_between_equal_nodes() {
    let nodes = [linked_node("a", 2, &[]), linked_node("b", 2, &[&[0, 1]]), linked_node("c", 2, &[])];
    assert_eq!(book(&site(&nodes), "2 A100"), "b gpu0 gpu1");
    let broker = site(&nodes[1..]);
    assert_eq!([book(&broker, "A100"), book(&broker, "A100")], ["c gpu0", "c gpu1"]);
}

#[test]
fn a_count_of_cards_in_the_request_keeps_them_linked() {
    let broker = site(&[linked_node("n", 6, &[&[0, 1], &[2, 3, 4]])]);
    let booking_of = |count| broker.book(&booking("2 linked A100", "1h", |it| it.gpus = Some(count)));
    assert!(booking_of(4).is_err());
    assert_eq!(booking_of(3).unwrap().allocations[0].gpus, ["gpu2", "gpu3", "gpu4"]);
}
