//! Several goals at one time, workflows, and requests that compete.

use gridmatch::*;

use crate::fixture::*;
use crate::request;

const SITES: &str =
    "concept a : Node { site = lyon, cpus = 8, concept A100 }\n concept b : Node { site = lille, cpus = 8 }";

#[test]
fn b4_two_sites_are_held_and_booked_together_or_not_at_all() {
    let broker = configured(SITES, "[prices]\ncpu_hour = 1");
    let full = book_at(&broker.on_behalf_of("other").unwrap(), "site = lille", "10:00", "3h").unwrap();
    assert_eq!(
        refusal(broker.book(request!("goal": "site = lyon", "with": "site = lille", "for": "2h", "at": "10:00"))),
        Code::NoSlot
    );
    assert_eq!(
        (broker.bookings(request!("all": true)).unwrap().bookings, balance(&broker, "operator")),
        (vec![full], 0)
    );

    let held = broker.book(request!("goal": "site = lyon", "with": "site = lille", "for": "3h", "hold": true)).unwrap();
    assert_eq!((held.start, &*nodes(&held.allocations), balance(&broker, "operator")), (at("13:00"), "a b", 0));
    assert_eq!(
        ["site = lyon", "site = lille"].map(|goal| refusal(book_at(&broker, goal, "14:00", "1h"))),
        [Code::NoSlot; 2]
    );
    assert_eq!((broker.accept(&held.id).unwrap().allocations, balance(&broker, "operator")), (held.allocations, -48));
}

#[test]
fn a_goal_that_any_node_meets_leaves_the_rare_node_to_the_one_that_needs_it() {
    let together = broker(SITES).book(request!("goal": "Node", "with": "gpu: Gpu", "for": "1h")).unwrap();
    assert_eq!(nodes(&together.allocations), "b a");
    assert_eq!(
        refusal(broker(SITES).book(request!("goal": "gpu: Gpu", "with": "site = lyon", "for": "1h"))),
        Code::NoMatch
    );

    let requests =
        ["Node", "gpu: Gpu", "Node"].map(|goal| serde_json::json!({ "goal": goal, "for": "1h", "at": "10:00" }));
    let outcomes = broker(SITES).book_all(request!("requests": requests)).unwrap().outcomes.into_iter();
    let outcomes: Vec<_> = outcomes
        .map(|it| it.booking.map(|it| nodes(&it.allocations)).ok_or_else(|| it.error.unwrap().code()))
        .collect();
    assert_eq!(outcomes, [Ok("b".into()), Ok("a".into()), Err(Code::NoSlot)]);
}

#[test]
fn an_admins_batch_books_for_each_user_and_one_mistake_books_nothing() {
    let broker = broker(SITES);
    let batch = |broker: &Broker, goal: &str| {
        broker.book_all(
            request!("requests": [{ "goal": "Node", "for": "1h", "user": "a" }, { "goal": goal, "for": "1h" }]),
        )
    };
    assert!(batch(&broker, "gpu: Hoper").unwrap_err().message().starts_with("request 2: "));
    assert_eq!(refusal(batch(&broker.on_behalf_of("b").unwrap(), "Node")), Code::Forbidden);
    batch(&broker, "Node").unwrap();
    assert_eq!(
        broker.bookings(request!()).unwrap().bookings.iter().map(|it| &*it.owner).collect::<Vec<_>>(),
        ["a", "operator"]
    );
}

#[test]
fn each_step_of_a_workflow_gets_a_node_that_runs_it_after_the_steps_that_feed_it() {
    let site = Site::with(include_str!("../../examples/rendering.concepts"));
    site.json(&["book", "name = media-1", "--at", "10:00", "--for", "1h"]);
    site.write(
        "film.json",
        site.json(&["compose", "--have", "SceneDescriptionFile", "--want", "MPEGFile"]).to_string(),
    );
    for wish in [&["--workflow", "film.json"][..], &["Activity, input: SceneDescriptionFile, output: MPEGFile"]] {
        let offers: Offers = serde_json::from_value(site.json(&[&["offer"], wish].concat())).unwrap();
        let step = |it: &Allocation| {
            format!("{} {} {}-{}", it.step.as_ref().unwrap(), it.node, clock(it.start), clock(it.end))
        };
        let steps: Vec<_> = offers.offers[0].allocations.iter().map(step).collect();
        assert_eq!(steps, ["povray render-1 08:00-10:00", "png2yuv media-1 11:00-11:10", "ffmpeg media-1 11:10-11:30"]);
    }
    assert_eq!(site.run(&["book", "--workflow", "film.json", "--before", "11:29"]).status, 1);
    assert_eq!(
        site.json(&["book", "--workflow", "film.json", "--before", "11:30"])["allocations"].as_array().unwrap().len(),
        3
    );

    site.write(
        "other.json",
        site.json(&["compose", "--have", "PNGArchiveFile", "--want", "JPGArchiveFile"]).to_string(),
    );
    let undeployed = site.run(&["book", "--workflow", "other.json"]);
    assert!(
        undeployed.status == 1 && undeployed.err.contains("the step `png2jpg`: no node meets"),
        "{}",
        undeployed.err
    );
}
