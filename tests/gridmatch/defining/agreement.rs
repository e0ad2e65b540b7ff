//! A random goal, the class that it defines and SPARQL on that class agree, on random sites that keep changing.

use std::cell::Cell;

use gridmatch::*;
use proptest::prelude::*;

use super::{members, reply};
use crate::fixture::*;
use crate::twins::{change, facts, goal, site};

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

/// Returns whether the goal matches some nodes but not all.
fn check(broker: &Broker, goal: &str, number: usize) -> bool {
    let exact_matches = sorted(exact(broker, goal));
    assert_eq!(members(broker, &format!("X{number}")), exact_matches, "{goal}");
    assert_eq!(
        members(broker, &format!("Not{number}")),
        sorted(exact(broker, &format!("not ({goal})"))),
        "not ({goal})"
    );
    let degrees = |goal: &str| {
        Vec::from_iter(matches(broker, goal).matches.into_iter().map(|it| (it.name, it.degree, it.distance)))
    };
    assert_eq!(degrees(&format!("not X{number}")), degrees(&format!("not ({goal})")), "not ({goal})");
    assert_eq!(reply(broker, &format!("X{number}")), reply(broker, goal), "{goal}");
    (1..20).contains(&exact_matches.len())
}

#[test]
fn a_goal_its_class_and_sparql_on_the_class_find_the_same_nodes() {
    let telling = Cell::new(0);
    proptest!(seeded(6), |(goals in sequence(goal(), 8), changes in sequence(change(), 24), nodes in sequence(facts(), 25))| {
        let broker = site(&nodes);
        let goals: Vec<_> = goals.iter().map(|goal| goal.replace(" flex 3", "")).collect();
        let classes = goals.iter().enumerate().map(|(at, goal)| format!("class X{at} = {goal}\nclass Not{at} = not X{at}\n"));
        load(&broker, "classes.concepts", &classes.collect::<String>());
        for some in changes.chunks(6) {
            some.iter().for_each(|change| _ = update(&broker, change));
            for (at, goal) in goals.iter().enumerate() {
                telling.update(|count| count + usize::from(check(&broker, goal, at)));
            }
        }
    });
    assert!(telling.get() > 60, "only {} goals split the nodes", telling.get());
}
