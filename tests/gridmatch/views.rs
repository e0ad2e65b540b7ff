//! Views: a filter, overrides and an expiry.

use gridmatch::*;
use serde_json::json;

use crate::fixture::*;

const GRID: &str =
    "concept small : Node { cpus = 12, concept Debian }\n concept sun : Node { cpus = 12, concept Solaris }
    concept big : Node { concept ComputingElement { cpus = 64 }, concept Debian }";

fn with_view(goal: &str, set: &[&str]) -> Broker {
    let (broker, mut request) = (broker(GRID), ViewRequest::new("v"));
    (request.goal, request.set) = (Some(goal.into()), set.iter().map(|it| it.to_string()).collect());
    broker.define_view(&request).unwrap();
    broker
}

fn seen(broker: &Broker, goal: &str) -> Vec<String> {
    matching(broker, goal, |it| it.view = Some("v".into()))
        .matches
        .iter()
        .map(|it| format!("{} {}", it.name, it.summary.cpus.unwrap()))
        .collect()
}

#[test]
fn a_view_filters_overrides_and_follows_the_data_while_others_see_the_truth() {
    let broker = with_view("cpus >= 10, cpus <= 16, os: Linux", &["big: cpus = 35"]);
    assert_eq!(seen(&broker, "Node"), ["big 35", "small 12"]);
    assert!(seen(&broker, "ce { cpus > 35 }").is_empty());
    assert_eq!(exact(&broker, "cpus = 64"), ["big"]);
    load(&broker, "more.concepts", "concept new : Node { cpus = 16, concept Rocky }");
    assert_eq!(seen(&broker, "cpus < 20"), ["new 16", "small 12"]);
}

#[test]
fn a_booking_through_a_view_is_held_to_the_lesser_of_the_shown_and_the_real() {
    let broker = with_view("os: Linux", &["cpus = 32"]);
    let book = |goal| broker.book(&booking(goal, "1h", |it| (it.view, it.at) = (Some("v".into()), Some(NOW.into()))));
    assert_eq!(book("cpus >= 20").unwrap().allocations[0].node, "big");
    assert_eq!(book("cpus >= 20").unwrap_err().code(), Code::NoSlot, "big shows only 32, and small has only 12");
    assert_eq!(book("os: Solaris").unwrap_err().code(), Code::NoMatch);
}

#[test]
fn a_view_is_stored_until_it_expires_or_is_removed() {
    let site = Site::with(GRID);
    assert_eq!(
        site.json(&["view", "create", "course", "os: Solaris", "--for", "2h"])["expires"],
        "2027-03-01T10:00:00Z"
    );
    assert_eq!(site.json(&["match", "Node", "--view", "course"])["counts"]["exact"], 1);
    assert!(site.run(&["match", "Node", "--view", "course", "--now", "2027-03-01T10:00Z"]).err.contains("expired"));
    assert_eq!(site.run(&["view", "create", "bad", "--set", "nobody: cpus = 1"]).status, 2);
    site.json(&["view", "remove", "course"]);
    assert_eq!(site.json(&["view", "list"]), json!({ "views": [] }));
}
