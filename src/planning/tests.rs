//! The calendar against one that looks at every second and every choice of devices.

use super::*;
use crate::values::{Instant, Interval, Seconds};

const CAPACITY: Amounts = Amounts { cpus: 8, memory: 16 };
const GPUS: [&str; 4] = ["gpu0", "gpu1", "gpu2", "gpu3"];

fn node(number: usize) -> NodeKey {
    NodeKey { name: format!("n{number}").into(), site: None }
}

/// Whether each demand can take its devices from `free`, by trying every way.
fn can_assign(demands: &[DeviceNeed], taken: usize, free: &[Arc<str>]) -> bool {
    let [first, rest @ ..] = demands else { return true };
    if taken == first.count {
        return can_assign(rest, 0, free);
    }
    free.iter().filter(|gpu| first.among.contains(gpu)).any(|gpu| {
        let others: Vec<_> = free.iter().filter(|other| *other != gpu).cloned().collect();
        can_assign(demands, taken + 1, &others)
    })
}

/// The GPUs that are free throughout, if everything else about the need fits at every second.
fn free_gpus(held: &[(Interval, Claim)], need: &Need, interval: Interval) -> Option<Vec<Arc<str>>> {
    let mut free: Vec<Arc<str>> = GPUS.map(Arc::from).to_vec();
    for second in (interval.start.0..interval.end.0).map(Instant) {
        let now =
            held.iter().filter(|(when, claim)| claim.node == need.node && when.start <= second && second < when.end);
        let now: Vec<_> = now.map(|(_, claim)| claim).collect();
        free.retain(|gpu| now.iter().all(|claim| !claim.gpus.contains(gpu)));
        if now.iter().any(|claim| claim.exclusive || need.exclusive)
            || now.iter().map(|claim| claim.amounts.cpus).sum::<u64>() + need.amounts.cpus > CAPACITY.cpus
            || now.iter().map(|claim| claim.amounts.memory).sum::<u64>() + need.amounts.memory > CAPACITY.memory
        {
            return None;
        }
    }
    Some(free)
}

#[test]
fn the_calendar_agrees_with_a_second_by_second_one() {
    let (mut placed, mut delayed, mut refused) = (0, 0, 0);
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut calendar, mut held) = (Calendar::default(), Vec::<(Interval, Claim)>::new());
        for _ in 0..50 {
            if random.u8(..5) == 0 && !held.is_empty() {
                let (interval, claim) = held.swap_remove(random.usize(..held.len()));
                calendar.remove(interval, &claim);
            }
            let earliest = Instant(random.i64(..40).rem_euclid(40));
            let window =
                Window { earliest, latest: earliest + Seconds(random.i64(0..40)), length: Seconds(random.i64(1..15)) };
            let gpus: Vec<_> = (0..random.usize(..3))
                .map(|_| DeviceNeed {
                    count: random.usize(1..3),
                    among: GPUS.into_iter().filter(|_| random.u8(..4) > 0).map(Arc::from).collect(),
                })
                .collect();
            let (amounts, exclusive) =
                (Amounts { cpus: random.u64(..7), memory: random.u64(..10) }, random.u8(..8) == 0);
            let needs: Vec<_> = (0..4)
                .map(|n| Need { node: node(n), capacity: CAPACITY, amounts, gpus: gpus.clone(), exclusive })
                .collect();
            let count = random.usize(1..4);

            let expected = (window.earliest.0..=window.latest.0).map(Instant).find_map(|start| {
                let interval = Interval::starting(start, window.length);
                let fits = |need: &&Need| {
                    free_gpus(&held, need, interval).is_some_and(|free| can_assign(&need.gpus, 0, &free))
                };
                let nodes: Vec<_> = needs.iter().filter(fits).take(count).map(|need| need.node.clone()).collect();
                (nodes.len() == count).then_some((interval, nodes))
            });
            let found = calendar.earliest(needs.iter().cloned(), count, window);
            let summary =
                found.as_ref().map(|found| (found.interval, found.claims.iter().map(|c| c.node.clone()).collect()));
            assert_eq!(summary, expected, "seed {seed}");

            let Some(Placement { interval, claims }) = found else {
                refused += 1;
                continue;
            };
            placed += 1;
            delayed += usize::from(interval.start > earliest);
            for claim in claims {
                let need = needs.iter().find(|need| need.node == claim.node).unwrap();
                let free = free_gpus(&held, need, interval).unwrap();
                assert!(claim.gpus.iter().all(|gpu| free.contains(gpu)) && can_assign(&gpus, 0, &claim.gpus));
                assert_eq!(claim.gpus.len(), gpus.iter().map(|need| need.count).sum::<usize>());
                calendar.add(interval, &claim);
                held.push((interval, claim));
            }
        }
    }
    assert!(placed > 400 && delayed > 200 && refused > 200, "{placed} {delayed} {refused}");
}

/// Case B5.
#[test]
fn gpus_that_are_free_at_every_instant_but_not_throughout_do_not_count() {
    let mut calendar = Calendar::default();
    let claim = |gpus: &[&str]| Claim {
        node: node(1),
        amounts: Amounts::default(),
        gpus: gpus.iter().map(|&gpu| gpu.into()).collect(),
        exclusive: false,
    };
    calendar.add(Interval::starting(Instant(10), Seconds(2)), &claim(&GPUS[..2]));
    calendar.add(Interval::starting(Instant(12), Seconds(2)), &claim(&GPUS[2..]));
    let gpus = vec![DeviceNeed { count: 2, among: GPUS.map(Arc::from).to_vec() }];
    let need = Need { node: node(1), capacity: CAPACITY, amounts: Amounts::default(), gpus, exclusive: false };
    let window = Window { earliest: Instant(11), latest: Instant(20), length: Seconds(2) };
    let found = calendar.earliest([need].into_iter(), 1, window).unwrap();
    assert_eq!((found.interval.start, found.claims), (Instant(12), vec![claim(&GPUS[..2])]));
}
