//! Checks the calendar against a naive search that looks at every second and every choice of devices.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::base::property_tests::{seeded, sequence};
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
fn free_gpus(held: &[(Interval, NodeAllocation)], need: &Need, interval: Interval) -> Option<Vec<Arc<str>>> {
    let mut free: Vec<Arc<str>> = GPUS.map(Arc::from).to_vec();
    for second in (interval.start.0..interval.end.0).map(Instant) {
        let now = held.iter().filter(|(when, allocation)| {
            allocation.node == need.node && when.start <= second && second < when.end + allocation.cleanup
        });
        let now: Vec<_> = now.map(|(_, allocation)| allocation).collect();
        free.retain(|gpu| now.iter().all(|allocation| !allocation.gpus.contains(gpu)));
        if now.iter().any(|allocation| allocation.exclusive || need.exclusive)
            || now.iter().map(|allocation| allocation.amounts.cpus).sum::<u64>() + need.amounts.cpus > CAPACITY.cpus
            || now.iter().map(|allocation| allocation.amounts.memory).sum::<u64>() + need.amounts.memory
                > CAPACITY.memory
        {
            return None;
        }
    }
    Some(free)
}

/// One request for a placement, which may follow the release of an earlier allocation.
#[derive(Clone, Debug)]
struct Request {
    released: Option<Index>,
    earliest: i64,
    /// The seconds from the earliest start to the latest one.
    slack: i64,
    length: i64,
    is_backward: bool,
    /// The start and the length of an outage of all nodes.
    outage: Option<(i64, i64)>,
    cleanup: i64,
    /// For each demand, how many GPUs it needs and which of `GPUS` it accepts.
    gpus: Vec<(usize, [bool; 4])>,
    amounts: Amounts,
    exclusive: bool,
    count: usize,
}

prop_compose! {
    fn request()(
        released in prop::option::weighted(0.2, any::<Index>()),
        (earliest, slack, length) in (0..40_i64, 0..40_i64, 1..15_i64),
        is_backward in prop::bool::weighted(1.0 / 3.0),
        outage in prop::option::of((0..60_i64, 1..10_i64)),
        cleanup in 0..3_i64,
        gpus in prop::collection::vec((1..3_usize, [prop::bool::weighted(0.75); 4]), 0..3),
        amounts in (0..7_u64, 0..10_u64).prop_map(|(cpus, memory)| Amounts { cpus, memory }),
        exclusive in prop::bool::weighted(0.125),
        count in 1..4_usize,
    ) -> Request {
        Request { released, earliest, slack, length, is_backward, outage, cleanup, gpus, amounts, exclusive, count }
    }
}

/// Counts the outcomes of all requests, to show that each kind occurs often.
#[derive(Debug, Default)]
struct Tally {
    placed: usize,
    delayed: usize,
    refused: usize,
}

/// Places the requests in turn, and compares each placement with the one that trying every start finds.
fn check_placements(requests: Vec<Request>, tally: &mut Tally) {
    let mut calendar = Calendar::default();
    let mut held = Vec::<(Interval, NodeAllocation)>::new();
    for request in requests {
        if let Some(released) = request.released.filter(|_| !held.is_empty()) {
            let (interval, allocation) = held.swap_remove(released.index(held.len()));
            calendar.remove(interval, &allocation);
        }
        let earliest = Instant(request.earliest);
        let window = Window {
            direction: if request.is_backward { Direction::Backward } else { Direction::Forward },
            ..Window::new(earliest, earliest + Seconds(request.slack), Seconds(request.length))
        };
        let closed = request.outage.map(|(start, length)| Interval::starting(Instant(start), Seconds(length)));
        let outage = closed.map(|first| Outage { name: String::new(), first, repeats: None, until: Instant::NEVER });
        let access =
            &Access { cleanup: Seconds(request.cleanup), outages: Outages::from_iter(outage), ..Access::default() };
        let with_cleanup = |interval: Interval| Interval { end: interval.end + access.cleanup, ..interval };
        let demand = |&(count, accepts): &(usize, [bool; 4])| {
            let accepted = GPUS.into_iter().zip(accepts).filter(|(_, is_accepted)| *is_accepted);
            DeviceNeed::of(count, accepted.map(|(gpu, _)| Arc::from(gpu)).collect())
        };
        let gpus: Vec<_> = request.gpus.iter().map(demand).collect();
        let Request { amounts, exclusive, count, .. } = request;
        let needs: Vec<_> =
            (0..4).map(|n| Need { gpus: gpus.clone(), exclusive, ..Need::of(node(n), CAPACITY, amounts) }).collect();

        let mut starts: Vec<_> = (window.earliest.0..=window.latest.0).map(Instant).collect();
        starts.sort_by_key(|start| window.order(*start));
        let expected = starts.into_iter().find_map(|start| {
            let interval = Interval::starting(start, window.length);
            let fits = |need: &&Need| {
                closed.is_none_or(|closed| !closed.overlaps(interval))
                    && free_gpus(&held, need, with_cleanup(interval))
                        .is_some_and(|free| can_assign(&need.gpus, 0, &free))
            };
            let nodes: Vec<_> = needs.iter().filter(fits).take(count).map(|need| need.node.clone()).collect();
            (nodes.len() == count).then_some((interval, nodes))
        });
        let found = calendar.place(needs.iter().map(|need| Prospect { need, access }), count, window);
        let summary =
            found.as_ref().map(|found| (found.interval, found.allocations.iter().map(|c| c.node.clone()).collect()));
        assert_eq!(summary, expected);

        let Some(Placement { interval, allocations, .. }) = found else {
            tally.refused += 1;
            continue;
        };
        tally.placed += 1;
        tally.delayed += usize::from(interval.start != window.first());
        for allocation in allocations {
            let need = needs.iter().find(|need| need.node == allocation.node).unwrap();
            let free = free_gpus(&held, need, with_cleanup(interval)).unwrap();
            assert!(allocation.gpus.iter().all(|gpu| free.contains(gpu)) && can_assign(&gpus, 0, &allocation.gpus));
            assert_eq!(allocation.gpus.len(), gpus.iter().map(|need| need.count).sum::<usize>());
            calendar.add(interval, &allocation);
            held.push((interval, allocation));
        }
    }
}

#[test]
fn the_calendar_agrees_with_a_second_by_second_one() {
    let tally = RefCell::new(Tally::default());
    proptest!(seeded(40), |(requests in sequence(request(), 50))| check_placements(requests, &mut tally.borrow_mut()));
    let tally = tally.into_inner();
    assert!(tally.placed > 400 && tally.delayed > 200 && tally.refused > 200, "{tally:?}");
}
