//! Random sequences of operations, with restarts and a clock that moves, against a model that only looks at replies.

use std::collections::{BTreeMap, BTreeSet};

use gridmatch::*;
use jiff::{SignedDuration, Timestamp};

use crate::fixture::*;
use crate::request;

const SITE: &str = "concept a : Node { cpus = 8, 4 concept A100 }\n concept b : Node { cpus = 8, 2 concept A100 }\n concept c : Node { cpus = 12, 2 concept T4 }";
/// Each node's CPUs, GPUs and their model.
const NODES: [(&str, u64, usize, &str); 3] = [("a", 8, 4, "A100"), ("b", 8, 2, "A100"), ("c", 12, 2, "T4")];
const CONTROLS: &str =
    "hold = '2h'\n[prices]\ncpu_hour = 0.7\ngpu_hour = 3\nnotice = '3h'\nlate_refund = 0.3\nprepaid = true";
const USERS: [&str; 2] = ["one", "two"];
const GRANT: i64 = 1_200;

struct Wish {
    model: &'static str,
    cpus: u64,
    gpus: usize,
    nodes: usize,
    hours: i64,
    after: Timestamp,
}

fn hours(count: i64) -> SignedDuration {
    SignedDuration::from_hours(count)
}

impl Wish {
    fn request(&self, is_open: bool, only_holds: bool) -> BookingRequest {
        booking(&format!("{} gpu: {}", self.gpus, self.model), &format!("{}h", self.hours), |it| {
            (it.cpus, it.nodes, it.after, it.open, it.hold) =
                (Some(self.cpus), Some(self.nodes), Some(self.after.to_string()), is_open, only_holds);
        })
    }

    /// By trying each hour on each node.
    fn earliest(&self, held: &[Allocation]) -> Option<Timestamp> {
        let fits = |(name, cpus, gpus, model): (&str, u64, usize, &str), start: Timestamp| {
            let during = |hour| {
                held.iter().filter(move |it| it.node == name && (it.start..it.end).contains(&(start + hours(hour))))
            };
            let taken: BTreeSet<_> = (0..self.hours).flat_map(during).flat_map(|it| &it.gpus).collect();
            let has_cpus = (0..self.hours).all(|hour| during(hour).map(|it| it.cpus).sum::<u64>() + self.cpus <= cpus);
            ["Gpu", model].contains(&self.model) && has_cpus && taken.len() + self.gpus <= gpus
        };
        (0..500)
            .map(|hour| self.after + hours(hour))
            .find(|start| NODES.into_iter().filter(|node| fits(*node, *start)).count() >= self.nodes)
    }
}

struct Run {
    site: Site,
    broker: Broker,
    now: Timestamp,
    /// What each agreement was promised: the GPU's model, and its start.
    promised: BTreeMap<String, (&'static str, Timestamp)>,
}

impl Run {
    /// What is held from now on. A clock set far ahead shows the nodes that back the open reservations.
    fn held(&self, future: &Broker) -> Vec<Allocation> {
        let standing = self.broker.bookings(request!()).unwrap().bookings;
        let bound = standing.iter().flat_map(|booking| {
            let (model, start) = self.promised[&booking.id];
            assert!(booking.start == start && booking.problem.is_none(), "{booking:?}");
            assert!(booking.state != BookingState::Held || booking.expires.unwrap() > self.now, "{booking:?}");
            let allocations = future.booking(&booking.id).unwrap().allocations;
            for (bound, shown) in allocations.iter().zip(&booking.allocations) {
                let (.., own) = NODES.iter().find(|node| node.0 == bound.node).expect("it is backed");
                assert!(
                    ["Gpu", own].contains(&model) && (bound.cpus, bound.gpus.len()) == (shown.cpus, shown.devices),
                    "{booking:?}"
                );
            }
            assert_eq!(BTreeSet::from_iter(allocations.iter().map(|it| &it.node)).len(), allocations.len());
            allocations
        });
        bound.collect()
    }

    fn check(&self, held: &[Allocation]) {
        for ((name, cpus, ..), time) in
            NODES.iter().flat_map(|node| held.iter().map(move |it| (node, it.start.max(self.now))))
        {
            let there = || held.iter().filter(|it| it.node == *name && (it.start..it.end).contains(&time));
            assert!(there().map(|it| it.cpus).sum::<u64>() <= *cpus, "{name} is overbooked at {time}");
            assert_eq!(
                there().flat_map(|it| &it.gpus).count(),
                BTreeSet::from_iter(there().flat_map(|it| &it.gpus)).len()
            );
        }
        for user in USERS {
            let own = self.broker.bookings(request!("all": true, "owner": user)).unwrap().bookings;
            let paid: u64 = own
                .iter()
                .filter(|it| it.history.iter().any(|event| event.change == Change::Accepted))
                .map(|it| it.cost)
                .sum();
            let account = self.broker.accounts(request!("account": user)).unwrap().accounts.remove(0);
            assert_eq!([account.balance, account.postings.iter().map(|it| it.amount).sum()], [GRANT - paid as i64; 2]);
            assert!(account.balance >= 0);
        }
    }
}

#[test]
fn no_sequence_of_operations_breaks_a_promise() {
    let mut done = BTreeMap::<_, usize>::new();
    for seed in 0..6 {
        let (site, mut random) = (Site::with(SITE), fastrand::Rng::with_seed(seed));
        let (broker, future) = (site.open(), site.open_at(at("08:00") + hours(10_000)));
        configure(&broker, CONTROLS).unwrap();
        USERS.iter().for_each(|user| drop(broker.grant(request!("account": user, "add": GRANT)).unwrap()));
        let (mut run, mut ids) =
            (Run { site, broker, now: at("08:00"), promised: BTreeMap::new() }, vec![String::new()]);
        for _ in 0..160 {
            let (held, before) = (run.held(&future), run.broker.bookings(request!()).unwrap().bookings);
            run.check(&held);
            let wish = Wish {
                model: random.choice(["Gpu", "Gpu", "A100", "T4"]).unwrap(),
                cpus: random.u64(1..=6),
                gpus: random.usize(1..=2),
                nodes: random.choice([1, 1, 2]).unwrap(),
                hours: random.i64(1..=4),
                after: run.now + hours(random.i64(0..6)),
            };
            let (user, id) = (
                run.broker.on_behalf_of(random.choice(USERS).unwrap()).unwrap(),
                &ids[ids.len() - 1 - random.usize(..ids.len().min(8))].clone(),
            );
            // An open reservation that makes way can only bring a start forward.
            let has_open = before.iter().any(|it| it.open && it.start > run.now);
            let mut note = |id: &str, start: Timestamp, is_earliest: bool| {
                let earliest = wish.earliest(&held).unwrap();
                assert!(
                    !is_earliest || start == earliest || (has_open && start < earliest),
                    "seed {seed}: {start}, not {earliest}"
                );
                *done.entry(if is_earliest && start < earliest { "swap" } else { "place" }).or_default() += 1;
                run.promised.insert(id.to_owned(), (wish.model, start));
                ids.push(id.to_owned());
            };
            let (name, outcome) = match random.u8(..20) {
                0..6 => (
                    "book",
                    user.book(&wish.request(seed % 3 > 0 && random.bool(), random.u8(..4) == 0))
                        .map(|it| note(&it.id, it.start, true)),
                ),
                6..8 => (
                    "offer",
                    user.offer(&wish.request(false, false)).map(|it| note(&it.offers[0].id, it.offers[0].start, true)),
                ),
                8..10 => ("accept", run.broker.accept(id).map(drop)),
                10 => ("hold", run.broker.hold(id).map(drop)),
                11 => ("cancel", user.cancel(id).map(drop)),
                12..14 => ("extend", run.broker.extend(id, request!("by": "2h")).map(drop)),
                14 => ("shorten", run.broker.shorten(id, request!("by": "1h")).map(drop)),
                15 => ("release", run.broker.release(id, request!("cpus": 1)).map(drop)),
                16 => ("release a node", run.broker.release(id, request!("node": "b")).map(drop)),
                17 => (
                    "end",
                    if random.bool() {
                        run.broker.complete(id, request!())
                    } else {
                        run.broker.terminate(id, request!())
                    }
                    .map(drop),
                ),
                _ => {
                    run.now += hours(random.i64(0..3));
                    run.broker = run.site.open_at(run.now);
                    ("restart", Ok(()))
                }
            };
            match outcome {
                Ok(()) => *done.entry(name).or_default() += 1,
                Err(error) => {
                    assert!(![Code::Internal, Code::Storage].contains(&error.code()), "{error}");
                    assert!(
                        !["book", "offer"].contains(&name)
                            || error.code() == Code::OverQuota
                            || wish.earliest(&held).is_none(),
                        "{error}"
                    );
                    assert_eq!(
                        (run.held(&future), run.broker.bookings(request!()).unwrap().bookings),
                        (held, before),
                        "a refused {name} changed something"
                    );
                }
            }
        }
    }
    assert!(done.len() == 13 && done.values().all(|count| *count >= 3), "{done:?}");
}
