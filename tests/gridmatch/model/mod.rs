//! Random sequences of operations, with restarts and a clock that moves, against a model that only looks at replies.

mod hardware;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use gridmatch::*;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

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

#[derive(Clone, Copy, Debug)]
enum Operation {
    Book { is_open: bool, only_holds: bool },
    Offer,
    Accept,
    Hold,
    Cancel,
    Extend,
    Shorten,
    ReleaseCpu,
    ReleaseNode,
    Complete,
    Terminate,
    Restart { hours_later: i64 },
}

fn operation() -> impl Strategy<Value = Operation> {
    use Operation::*;
    let book =
        (any::<bool>(), prop::bool::weighted(0.25)).prop_map(|(is_open, only_holds)| Book { is_open, only_holds });
    prop_oneof![
        6 => book,
        6 => select(&[Offer, Accept, Extend][..]),
        5 => select(&[Hold, Cancel, Shorten, ReleaseCpu, ReleaseNode][..]),
        1 => select(&[Complete, Terminate][..]),
        2 => (0..3_i64).prop_map(|hours_later| Restart { hours_later }),
    ]
}

/// An operation, with the user who asks for it and the arguments that it may need.
#[derive(Clone, Debug)]
struct Step {
    operation: Operation,
    user: &'static str,
    /// Picks one of the latest eight bookings.
    target: prop::sample::Index,
    model: &'static str,
    cpus: u64,
    gpus: usize,
    nodes: usize,
    length: i64,
    /// The hours from the present to the earliest start.
    delay: i64,
}

prop_compose! {
    fn step()(
        operation in operation(),
        user in select(&USERS[..]),
        target in any::<prop::sample::Index>(),
        model in select(&["Gpu", "Gpu", "A100", "T4"][..]),
        cpus in 1..=6_u64,
        gpus in 1..=2_usize,
        nodes in select(&[1_usize, 1, 2][..]),
        length in 1..=4_i64,
        delay in 0..6_i64,
    ) -> Step {
        Step { operation, user, target, model, cpus, gpus, nodes, length, delay }
    }
}

/// Takes the steps on a new site, and checks every promise between them. `done` counts the operations that succeed.
fn check_steps(steps: Vec<Step>, allows_open: bool, done: &mut BTreeMap<&'static str, usize>) {
    let site = Site::with(SITE);
    let broker = site.open();
    let future = site.open_at(at("08:00") + hours(10_000));
    configure(&broker, CONTROLS).unwrap();
    USERS.iter().for_each(|user| drop(broker.grant(request!("account": user, "add": GRANT)).unwrap()));
    let mut run = Run { site, broker, now: at("08:00"), promised: BTreeMap::new() };
    let mut ids = vec![String::new()];
    for Step { operation, user, target, model, cpus, gpus, nodes, length, delay } in steps {
        let held = run.held(&future);
        let before = run.broker.bookings(request!()).unwrap().bookings;
        run.check(&held);
        let wish = Wish { model, cpus, gpus, nodes, hours: length, after: run.now + hours(delay) };
        let user = run.broker.on_behalf_of(user).unwrap();
        let id = &ids[ids.len() - 1 - target.index(ids.len().min(8))].clone();
        // An open reservation that makes way can only bring a start forward.
        let has_open = before.iter().any(|it| it.open && it.start > run.now);
        let mut note = |id: &str, start: Timestamp| {
            let earliest = wish.earliest(&held).unwrap();
            assert!(start == earliest || (has_open && start < earliest), "{start}, not {earliest}");
            *done.entry(if start < earliest { "swap" } else { "place" }).or_default() += 1;
            run.promised.insert(id.to_owned(), (wish.model, start));
            ids.push(id.to_owned());
        };
        let (name, outcome) = match operation {
            Operation::Book { is_open, only_holds } => {
                let booked = user.book(&wish.request(allows_open && is_open, only_holds));
                ("book", booked.map(|it| note(&it.id, it.start)))
            }
            Operation::Offer => {
                let offered = user.offer(&wish.request(false, false));
                ("offer", offered.map(|it| note(&it.offers[0].id, it.offers[0].start)))
            }
            Operation::Accept => ("accept", run.broker.accept(id).map(drop)),
            Operation::Hold => ("hold", run.broker.hold(id).map(drop)),
            Operation::Cancel => ("cancel", user.cancel(id).map(drop)),
            Operation::Extend => ("extend", run.broker.extend(id, request!("by": "2h")).map(drop)),
            Operation::Shorten => ("shorten", run.broker.shorten(id, request!("by": "1h")).map(drop)),
            Operation::ReleaseCpu => ("release", run.broker.release(id, request!("cpus": 1)).map(drop)),
            Operation::ReleaseNode => ("release a node", run.broker.release(id, request!("node": "b")).map(drop)),
            Operation::Complete => ("end", run.broker.complete(id, request!()).map(drop)),
            Operation::Terminate => ("end", run.broker.terminate(id, request!()).map(drop)),
            Operation::Restart { hours_later } => {
                run.now += hours(hours_later);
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

#[test]
fn no_sequence_of_operations_breaks_a_promise() {
    let done = RefCell::new(BTreeMap::new());
    // Without open reservations the model knows each start exactly, so some sequences have none.
    for (cases, allows_open) in [(2, false), (4, true)] {
        let config = ProptestConfig { rng_seed: RngSeed::Fixed(cases.into()), ..seeded(cases) };
        proptest!(config, |(steps in sequence(step(), 160))| check_steps(steps, allows_open, &mut done.borrow_mut()));
    }
    let done = done.into_inner();
    assert!(done.len() == 13 && done.values().all(|count| *count >= 3), "{done:?}");
}
