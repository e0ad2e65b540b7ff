//! Random goals about what cards are and run, on random sites. The matcher, the goal's SPARQL, the class that the goal
//! defines and a booking all agree.

use std::cell::Cell;

use gridmatch::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::fixture::*;
use crate::twins::check_against_sparql;

const CARDS: [&str; 10] = ["Gpu", "NvidiaGpu", "Ampere", "P100", "V100", "A100", "A100", "RTX4090", "H100", "MI210"];

fn pick(options: &'static [&'static str]) -> impl Strategy<Value = &'static str> {
    select(options)
}

prop_compose! {
    /// Generates a node as Turtle, in which `@` stands for its name.
    fn node()(
        cards in vec((pick(&CARDS), prop::option::weighted(0.3, select(&[16_u64, 40, 80][..]))), 0..5),
        links in vec((0..4_usize, 0..4_usize), 0..7),
        cuda in prop::option::weighted(0.8, pick(&["11.4", "12.2", "12.8", "13.0"])),
    ) -> String {
        let mut text = ":@ a gm:Node ; gm:name '@' ; gm:totalCPUs 8 .\n".to_owned();
        text.extend(cuda.map(|version| format!(":@ gm:hasSoftware [ a gm:Cuda ; gm:version '{version}' ] .\n")));
        for (at, (class, memory)) in cards.iter().enumerate() {
            text += &format!(":@ gm:hasGpu :@_{at} . :@_{at} a gm:{class} .\n");
            text.extend(memory.map(|size| format!(":@_{at} gm:memory {size}000000000 .\n")));
        }
        let links = links.into_iter().filter(|(a, b)| a != b && *a.max(b) < cards.len());
        text.extend(links.map(|(a, b)| format!(":@_{a} gm:linkedTo :@_{b} .\n")));
        text
    }
}

fn about_a_card() -> impl Strategy<Value = String> {
    prop_oneof![
        pick(&["Fp16", "Bf16", "Fp8"]).prop_map(|format| format!("supports = {format}")),
        pick(&["sm_70", "sm_80", "sm_86", "gfx90a"]).prop_map(|target| format!("runsCodeFor = {target}")),
        pick(&["2.8+cu128", "2.4+cu118", "2.7+cu128"]).prop_map(|build| format!("canRun = \"torch {build}\"")),
    ]
}

prop_compose! {
    fn clause()(
        form in 0..10_u8,
        count in 1..4_u8,
        class in pick(&CARDS),
        test in about_a_card(),
        operator in pick(&[">=", ">=", "<", "=", "!="]),
        size in select(&[16, 24, 40, 80, 120][..]),
        measure in pick(&["sum", "min", "max"]),
    ) -> String {
        match form {
            0 => format!("{count} {class}"),
            1 => format!("{} linked {class}", 2 + count % 2),
            2 => format!("2 linked gpu {{ {test} }}"),
            3 => test,
            4 => format!("{count} gpu {{ not {test} }}"),
            5 => format!("vram >= {size}GB"),
            6 => format!("gpu {{ memory {operator} {size}GB }}"),
            7 => format!("{measure}(gpu.memory) {operator} {size}GB"),
            8 => format!("gpus >= {count}"),
            _ => format!("cuda {operator} 12.2"),
        }
    }
}

fn goal() -> impl Strategy<Value = String> {
    let clauses = vec(clause(), 1..3).prop_map(|clauses| clauses.join(", "));
    (clauses, 0..5).prop_map(|(goal, form)| if form == 0 { format!("not ({goal})") } else { goal })
}

fn site(nodes: &[String]) -> Broker {
    let broker = broker("");
    let named = nodes.iter().enumerate().map(|(at, node)| node.replace('@', &format!("n{at}")));
    load(&broker, "nodes.ttl", &named.collect::<String>());
    broker
}

#[test]
fn the_matcher_and_the_goals_sparql_agree() {
    let telling = Cell::new(0);
    proptest!(seeded(2), |(goals in sequence(goal(), 100), nodes in sequence(node(), 30))| {
        let broker = site(&nodes);
        goals.iter().for_each(|goal| telling.update(|count| count + usize::from(check_against_sparql(&broker, goal))));
    });
    assert!(telling.get() > 100, "only {} goals split the nodes", telling.get());
}

#[test]
fn a_goal_and_the_class_that_it_defines_agree() {
    proptest!(seeded(2), |(goals in sequence(goal(), 30), nodes in sequence(node(), 30))| {
        let broker = site(&nodes);
        let classes = goals.iter().enumerate().map(|(at, goal)| format!("class X{at} = Node, {goal}\n"));
        load(&broker, "classes.concepts", &classes.collect::<String>());
        for (at, goal) in goals.iter().enumerate() {
            let members = rows(&broker, &format!("SELECT ?node {{ ?node a :X{at} }}"));
            assert_eq!(members.join(" "), super::found(&broker, goal), "{goal}");
        }
    });
}

#[test]
fn a_goal_as_it_was_understood_is_the_same_goal() {
    let broker = super::lab();
    proptest!(seeded(200), |(goal in goal())| {
        let first = matches(&broker, &goal);
        let again = matches(&broker, &first.goal);
        assert_eq!((again.goal, again.counts), (first.goal, first.counts), "{goal}");
    });
}

#[test]
fn a_goal_can_be_booked_on_just_the_nodes_that_match_it() {
    let booked = Cell::new(0);
    proptest!(seeded(2), |(goals in sequence(goal(), 60), nodes in sequence(node(), 8))| {
        let broker = site(&nodes);
        for goal in goals {
            let matching = exact(&broker, &goal);
            let tried = broker.book(&booking(&goal, "1h", |it| it.dry_run = true));
            assert_eq!(tried.is_ok(), !matching.is_empty(), "{goal}: {tried:?}");
            if let Ok(booking) = tried {
                assert!(matching.contains(&booking.allocations[0].node), "{goal}");
                booked.update(|count| count + 1);
            }
        }
    });
    assert!(booked.get() > 40);
}
