//! Bookings while the machines change under them. The model knows which physical card each name stands for.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use gridmatch::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::hours;
use crate::fixture::*;
use crate::inventory::{nvidia_xml, scontrol};
use crate::request;

#[derive(Clone)]
struct Card {
    serial: usize,
    model: &'static str,
    is_drained: bool,
}

struct Machine {
    name: String,
    /// The site that a sheet gives the machine. Its observer gives none.
    site: Option<&'static str>,
    /// Whether its driver lists the cards, with their UUIDs. Otherwise Slurm lists only their models.
    is_probed: bool,
    cards: Vec<Card>,
    /// The cards that have fallen off the bus, the latest last.
    removed: Vec<Card>,
    is_drained: bool,
    /// The models as the sheet has them, which is as they first were, but backwards.
    on_sheet: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Operation {
    Book,
    Cancel,
    Rename,
    Resite,
    Reorder,
    RemoveCard,
    ReturnCard,
    DrainCard,
    DrainNode,
    ResumeAll,
    Restart,
}

#[derive(Clone, Debug)]
struct Step {
    operation: Operation,
    machine: usize,
    pick: Index,
    model: &'static str,
    count: usize,
    delay: i64,
}

prop_compose! {
    fn step()(
        operation in prop_oneof![
            3 => Just(Operation::Book),
            6 => select(&[
                Operation::Rename, Operation::Resite, Operation::Reorder, Operation::RemoveCard, Operation::ReturnCard,
                Operation::DrainCard, Operation::ResumeAll,
            ][..]),
            2 => select(&[Operation::Cancel, Operation::DrainNode, Operation::Restart][..]),
        ],
        machine in 0..3_usize,
        pick in any::<Index>(),
        model in select(&["Gpu", "A100", "T4"][..]),
        count in 1..=2_usize,
        delay in 0..3_i64,
    ) -> Step {
        Step { operation, machine, pick, model, count, delay }
    }
}

/// What a booking asked for, and the cards that it had when it was made or last moved.
struct Promise {
    model: &'static str,
    moves: usize,
    serials: BTreeSet<usize>,
}

struct World {
    site: Site,
    broker: Broker,
    now: jiff::Timestamp,
    machines: Vec<Machine>,
    promises: BTreeMap<String, Promise>,
}

impl World {
    fn new() -> Self {
        let site = Site::new();
        let layouts = [
            (true, ["A100", "T4", "A100", "T4"]),
            (true, ["T4", "A100", "A100", "A100"]),
            (false, ["A100", "A100", "T4", "T4"]),
        ];
        let machines = layouts.into_iter().enumerate().map(|(at, (is_probed, models))| Machine {
            name: format!("m{at}"),
            site: None,
            is_probed,
            cards: (10 * at..).zip(models).map(|(serial, model)| Card { serial, model, is_drained: false }).collect(),
            removed: Vec::new(),
            is_drained: false,
            on_sheet: models.into_iter().rev().collect(),
        });
        let world = Self {
            broker: site.open(),
            site,
            now: at("08:00"),
            machines: machines.collect(),
            promises: BTreeMap::new(),
        };
        (0..3).for_each(|at| world.observe(at));
        world
    }

    fn import(&self, format: &str, source: String, node: Option<&str>, text: String) {
        let mut request = ImportRequest::new(format, [File::new("input", text)]);
        request.source = Some(source);
        request.node = node.map(str::to_owned);
        self.broker.import(&request).unwrap();
    }

    fn observe(&self, at: usize) {
        let Machine { name, is_probed, cards, .. } = &self.machines[at];
        if *is_probed {
            let cards: Vec<_> = cards.iter().map(|card| (card.serial, card.model)).collect();
            self.import("nvidia-smi", format!("observer{at}"), Some(name), nvidia_xml(&cards));
        } else {
            let gres: Vec<_> = cards
                .chunk_by(|a, b| a.model == b.model)
                .map(|run| format!("gpu:{}:{}", run[0].model, run.len()))
                .collect();
            self.import("slurm", format!("observer{at}"), None, scontrol(name, &gres.join(",")));
        }
    }

    fn describe(&self, at: usize) {
        let Machine { name, site, on_sheet, .. } = &self.machines[at];
        let gpus = Vec::from_iter(on_sheet.iter().map(|model| format!("1 x {model}"))).join(" + ");
        self.import(
            "csv",
            format!("sheet{at}"),
            None,
            format!("name,site,gpus\n{name},{},{gpus}\n", site.unwrap_or("")),
        );
    }

    /// Takes a step, and returns whether it applied.
    fn take(&mut self, Step { operation, machine: at, pick, model, count, delay }: Step) -> bool {
        let machine = &mut self.machines[at];
        let node = machine.name.clone();
        let card = pick.index(machine.cards.len());
        match operation {
            Operation::Book => {
                let start = (self.now + hours(delay)).to_string();
                let Ok(booked) = book_at(&self.broker, &format!("{count} gpu: {model}"), &start, "3h") else {
                    return false;
                };
                let serials = self.cards_of(&booked).map(|card| card.serial).collect();
                self.promises.insert(booked.id, Promise { model, moves: 0, serials });
            }
            Operation::Cancel => {
                let standing = self.broker.bookings(request!()).unwrap().bookings;
                return !standing.is_empty() && self.broker.cancel(&pick.get(&standing).id).is_ok();
            }
            // Only its cards' UUIDs can tell that a machine has been renamed. The sheet is corrected afterwards.
            Operation::Rename if machine.is_probed => {
                machine.name += "x";
                self.observe(at);
                self.check();
                self.describe(at);
            }
            Operation::Resite => {
                machine.site = *pick.get(&[None, Some("lyon"), Some("paris")]);
                self.describe(at);
            }
            Operation::Reorder => {
                if machine.is_probed {
                    machine.cards.rotate_left(card);
                } else {
                    let first = machine.cards[0].model;
                    machine.cards.sort_by_key(|card| card.model == first);
                }
                self.observe(at);
            }
            Operation::RemoveCard if machine.cards.len() > 1 => {
                // Slurm only counts cards, so there it is the last of a model that goes.
                let last = machine.cards.iter().rposition(|it| it.model == machine.cards[card].model).unwrap();
                let gone = machine.cards.remove(if machine.is_probed { card } else { last });
                machine.removed.push(gone);
                self.observe(at);
            }
            Operation::ReturnCard if let Some(back) = machine.removed.pop() => {
                machine.cards.push(back);
                self.observe(at);
            }
            Operation::DrainCard => {
                machine.cards[card].is_drained = true;
                self.broker.drain(request!("node": node, "gpu": format!("gpu{card}"))).unwrap();
            }
            Operation::DrainNode => {
                machine.is_drained = true;
                self.broker.drain(request!("node": node)).unwrap();
            }
            Operation::ResumeAll => {
                for (position, card) in machine.cards.iter_mut().enumerate().filter(|(_, card)| card.is_drained) {
                    card.is_drained = false;
                    self.broker.resume(request!("node": node, "gpu": format!("gpu{position}"))).unwrap();
                }
                machine.is_drained = false;
                self.broker.resume(request!("node": node)).unwrap();
            }
            Operation::Restart => {
                self.now += hours(1);
                self.broker = self.site.open_at(self.now);
            }
            Operation::Rename | Operation::RemoveCard | Operation::ReturnCard => return false,
        }
        true
    }

    /// The physical cards that an unflagged booking holds. Their machine must be in service.
    fn cards_of<'a>(&'a self, booking: &'a Booking) -> impl Iterator<Item = &'a Card> {
        booking.allocations.iter().flat_map(move |allocation| {
            let machine = self.machines.iter().find(|machine| machine.name == allocation.node);
            let machine = machine.filter(|it| !it.is_drained).unwrap_or_else(|| panic!("{booking:#?}"));
            allocation.gpus.iter().map(move |name| &machine.cards[name["gpu".len()..].parse::<usize>().unwrap()])
        })
    }

    fn check(&mut self) {
        let totals = self.broker.status().unwrap().totals;
        assert_eq!((totals.nodes, totals.gpus), (3, self.machines.iter().map(|it| it.cards.len()).sum()));
        let mut standing = self.broker.bookings(request!()).unwrap().bookings;
        standing.retain(|booking| booking.problem.is_none());
        for (at, booking) in standing.iter().enumerate() {
            let cards: Vec<_> = self.cards_of(booking).cloned().collect();
            let serials: BTreeSet<_> = cards.iter().map(|card| card.serial).collect();
            for other in standing[..at].iter().filter(|it| it.start < booking.end && booking.start < it.end) {
                assert!(self.cards_of(other).all(|card| !serials.contains(&card.serial)), "{booking:#?} {other:#?}");
            }
            let promise = self.promises.get_mut(&booking.id).unwrap();
            assert!(
                cards.iter().all(|it| !it.is_drained && ["Gpu", it.model].contains(&promise.model)),
                "{booking:#?}"
            );
            let moves = booking.history.iter().filter(|event| event.change == Change::Moved).count();
            assert!(
                serials == promise.serials || (moves > promise.moves && serials.len() == promise.serials.len()),
                "{booking:#?}"
            );
            *promise = Promise { moves, serials, ..*promise };
        }
    }
}

#[test]
fn no_change_to_the_machines_puts_a_card_into_two_bookings_or_a_wrong_card_into_one() {
    let done = RefCell::new(BTreeMap::<_, usize>::new());
    let moves = RefCell::new(0);
    proptest!(seeded(6), |(steps in sequence(step(), 70))| {
        let mut world = World::new();
        for step in steps {
            let operation = step.operation;
            *done.borrow_mut().entry(operation).or_default() += usize::from(world.take(step));
            world.check();
        }
        *moves.borrow_mut() += world.promises.values().map(|promise| promise.moves).sum::<usize>();
    });
    let done = done.into_inner();
    assert!(done.len() == 11 && done.values().all(|count| *count >= 3), "{done:?}");
    assert!(moves.into_inner() >= 5);
}
