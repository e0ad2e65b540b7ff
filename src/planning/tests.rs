//! The calendar against one that looks at every second and every choice of devices.

use super::*;
use crate::base::values::{Instant, Interval, Seconds};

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
        let now = held.iter().filter(|(when, claim)| {
            claim.node == need.node && when.start <= second && second < when.end + claim.cleanup
        });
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
            let window = Window::new(earliest, earliest + Seconds(random.i64(0..40)), Seconds(random.i64(1..15)));
            let window = Window {
                direction: if random.u8(..3) == 0 { Direction::Backward } else { Direction::Forward },
                ..window
            };
            let first = Interval::starting(Instant(random.i64(0..60)), Seconds(random.i64(1..10)));
            let outage = Outage { name: String::new(), first, repeats: None, until: Instant::NEVER };
            let access = &Access {
                cleanup: Seconds(random.i64(0..3)),
                outages: Outages::from_iter(random.bool().then_some(outage)),
                ..Access::default()
            };
            let with_cleanup = |interval: Interval| Interval { end: interval.end + access.cleanup, ..interval };
            let gpus: Vec<_> = (0..random.usize(..3))
                .map(|_| DeviceNeed {
                    count: random.usize(1..3),
                    among: GPUS.into_iter().filter(|_| random.u8(..4) > 0).map(Arc::from).collect(),
                })
                .collect();
            let (amounts, exclusive) =
                (Amounts { cpus: random.u64(..7), memory: random.u64(..10) }, random.u8(..8) == 0);
            let needs: Vec<_> = (0..4)
                .map(|n| Need { gpus: gpus.clone(), exclusive, ..Need::of(node(n), CAPACITY, amounts) })
                .collect();
            let count = random.usize(1..4);

            let mut starts: Vec<_> = (window.earliest.0..=window.latest.0).map(Instant).collect();
            starts.sort_by_key(|start| window.order(*start));
            let expected = starts.into_iter().find_map(|start| {
                let interval = Interval::starting(start, window.length);
                let fits = |need: &&Need| {
                    (access.outages.iter().next().is_none() || !first.overlaps(interval))
                        && free_gpus(&held, need, with_cleanup(interval))
                            .is_some_and(|free| can_assign(&need.gpus, 0, &free))
                };
                let nodes: Vec<_> = needs.iter().filter(fits).take(count).map(|need| need.node.clone()).collect();
                (nodes.len() == count).then_some((interval, nodes))
            });
            let found = calendar.place(needs.iter().map(|need| Prospect { need, access }), count, window);
            let summary =
                found.as_ref().map(|found| (found.interval, found.claims.iter().map(|c| c.node.clone()).collect()));
            assert_eq!(summary, expected, "seed {seed}");

            let Some(Placement { interval, claims, .. }) = found else {
                refused += 1;
                continue;
            };
            placed += 1;
            delayed += usize::from(interval.start != window.first());
            for claim in claims {
                let need = needs.iter().find(|need| need.node == claim.node).unwrap();
                let free = free_gpus(&held, need, with_cleanup(interval)).unwrap();
                assert!(claim.gpus.iter().all(|gpu| free.contains(gpu)) && can_assign(&gpus, 0, &claim.gpus));
                assert_eq!(claim.gpus.len(), gpus.iter().map(|need| need.count).sum::<usize>());
                calendar.add(interval, &claim);
                held.push((interval, claim));
            }
        }
    }
    assert!(placed > 400 && delayed > 200 && refused > 200, "{placed} {delayed} {refused}");
}
