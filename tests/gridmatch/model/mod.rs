//! Random sequences of operations, with restarts and a clock that moves, against a model that only looks at replies.

mod hardware;
mod oracle;
mod promises;

use std::cell::RefCell;
use std::collections::BTreeMap;

use gridmatch::*;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use self::oracle::{Situation, Wanted};
use self::promises::{ModelSite, Promise, USERS};
use crate::fixture::*;
use crate::request;

fn hours(count: i64) -> SignedDuration {
    SignedDuration::from_hours(count)
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Book { is_open: bool, only_holds: bool },
    Wait,
    Series { skip: bool },
    Displace,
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
        3 => Just(Wait),
        2 => select(&[Series { skip: false }, Series { skip: true }, Displace][..]),
        6 => select(&[Offer, Accept, Extend, Hold][..]),
        5 => select(&[Cancel, Shorten, ReleaseCpu, ReleaseNode][..]),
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

/// What a run of steps may use.
#[derive(Clone, Copy)]
struct Features {
    /// Without open reservations the model knows each start exactly.
    has_open: bool,
    has_limits: bool,
}

/// A run of steps on one site.
struct Run<'a> {
    site: ModelSite,
    features: Features,
    /// The ids that later steps can pick.
    ids: Vec<String>,
    /// How often each kind of thing has happened.
    done: &'a mut BTreeMap<&'static str, usize>,
}

impl Run<'_> {
    fn count(&mut self, what: &'static str, times: usize) {
        *self.done.entry(what).or_default() += times;
    }

    fn note(&mut self, id: &str, wanted: &Wanted, start: Timestamp) {
        self.site.promise(id, wanted.model, start);
        self.ids.push(id.to_owned());
    }

    /// Checks that a request got its earliest start. An open reservation that makes way can only bring that forward.
    fn note_earliest(&mut self, id: &str, start: Timestamp, wanted: &Wanted, situation: &Situation) {
        let earliest = wanted.earliest(situation);
        let is_swapped = !wanted.fits(situation, start);
        assert!(start >= wanted.after && earliest.is_none_or(|it| start <= it), "{start}, not {earliest:?}");
        assert!(!is_swapped || self.features.has_open, "it does not fit at {start}");
        self.count(if is_swapped { "swap" } else { "place" }, 1);
        let unlimited = Situation { own: None, held: situation.held.clone(), now: situation.now };
        self.count("wait for a limit", usize::from(wanted.earliest(&unlimited) < Some(start)));
        self.note(id, wanted, start);
    }

    /// Books three days. Exactly the dates that have room are booked, unless credits, a limit or a swap have a say.
    fn book_series(&mut self, user: &Broker, wanted: &Wanted, situation: &Situation, skip: bool) -> Result<()> {
        let outcome = user.book(&wanted.request(|it| {
            it.at = it.after.take();
            it.every = Some("day".into());
            it.times = Some(3);
            it.skip = skip;
        }));
        let starts = [0, 24, 48].map(|later| wanted.after + hours(later));
        let fitting: Vec<_> = starts.into_iter().filter(|start| wanted.fits(situation, *start)).collect();
        let dates = outcome.as_ref().map_or(&[][..], |series| &series.dates);
        assert!(skip || [0, 3].contains(&dates.len()), "{dates:?}");
        let causes = outcome.as_ref().map_or_else(ToString::to_string, |series| series.warnings.concat());
        if !(self.features.has_open || self.features.has_limits || causes.contains("credits")) {
            let expected = if skip || fitting.len() == 3 { &fitting[..] } else { &[] };
            assert_eq!(Vec::from_iter(dates.iter().map(|date| date.start)), expected);
        }
        dates.iter().for_each(|date| self.note(&date.id, wanted, date.start));
        outcome.map(|series| self.ids.push(series.id))
    }

    /// Books for the user over others. Only those whom the preview named may lose anything.
    fn displace(&mut self, user: &str, wanted: &Wanted, before: &[Booking]) -> Result<()> {
        let mut request = wanted.request(|it| {
            it.at = it.after.take();
            it.user = Some(user.into());
            it.displace = true;
        });
        let mut booked = self.site.broker.book(&request)?;
        if booked.dry_run {
            assert_eq!(self.site.standing(), before, "a preview changed something");
            request.confirm = booked.confirmation;
            booked = self.site.broker.book(&request).unwrap();
        }
        assert_eq!(booked.start, wanted.after);
        self.note(&booked.id, wanted, booked.start);
        for old in before {
            let new = self.site.broker.booking(&old.id).unwrap();
            let displaced = booked.displaced.iter().find(|it| it.id == old.id);
            let Some(displaced) = displaced.filter(|it| it.change != Change::Moved) else {
                assert_eq!(
                    (new.state, new.end.duration_since(new.start)),
                    (old.state, old.end.duration_since(old.start))
                );
                continue;
            };
            self.count("displace a booking", 1);
            assert!(
                old.start <= self.site.now
                    || old.state == BookingState::Held
                    || (displaced.refund, new.cost) == (old.cost, 0),
                "{new:?}"
            );
            if let Some((offer, start)) = displaced.offer.as_ref().zip(displaced.next_start) {
                let Promise { model, waiting, .. } = self.site.promised[&old.id];
                self.note(offer, &Wanted { model, ..*wanted }, start);
                self.site.promised.get_mut(offer).unwrap().waiting = waiting.map(|_| old.start.max(wanted.after));
            }
        }
        Ok(())
    }

    fn take(&mut self, Step { operation, user: name, target, model, cpus, gpus, nodes, length, delay }: Step) {
        let before = self.site.standing();
        let moved_up = self.site.check(&before);
        self.count("move up", moved_up);
        let situation = &self.site.situation(&before, name);
        let wanted = &Wanted { model, cpus, gpus, nodes, hours: length, after: self.site.now + hours(delay) };
        let admin = &self.site.broker.clone();
        let user = &admin.on_behalf_of(name).unwrap();
        let id = &self.ids[self.ids.len() - 1 - target.index(self.ids.len().min(8))].clone();
        let (what, outcome) = match operation {
            Operation::Book { is_open, only_holds } => {
                let is_open = is_open && self.features.has_open;
                let booked = user.book(&wanted.request(|it| (it.open, it.hold) = (is_open, only_holds)));
                ("book", booked.map(|it| self.note_earliest(&it.id, it.start, wanted, situation)))
            }
            Operation::Wait => {
                let note = |booking: Booking| {
                    self.note_earliest(&booking.id, booking.start, wanted, situation);
                    self.site.promised.get_mut(&booking.id).unwrap().waiting = Some(wanted.after);
                };
                ("wait", user.book(&wanted.request(|it| it.wait = true)).map(note))
            }
            Operation::Offer => {
                let offered = user.offer(&wanted.request(|_| {})).map(|mut it| it.offers.remove(0));
                ("offer", offered.map(|it| self.note_earliest(&it.id, it.start, wanted, situation)))
            }
            Operation::Series { skip } => ("book a series", self.book_series(user, wanted, situation, skip)),
            Operation::Displace => ("book over others", self.displace(name, wanted, &before)),
            Operation::Accept => ("accept", admin.accept(id).map(drop)),
            Operation::Hold => ("hold", admin.hold(id).map(drop)),
            Operation::Cancel => ("cancel", user.cancel(id).map(drop)),
            Operation::Extend => ("extend", admin.extend(id, request!("by": "2h")).map(drop)),
            Operation::Shorten => ("shorten", admin.shorten(id, request!("by": "1h")).map(drop)),
            Operation::ReleaseCpu => ("release", admin.release(id, request!("cpus": 1)).map(drop)),
            Operation::ReleaseNode => ("release a node", admin.release(id, request!("node": "b")).map(drop)),
            Operation::Complete => ("end", admin.complete(id, request!()).map(drop)),
            Operation::Terminate => ("end", admin.terminate(id, request!()).map(drop)),
            Operation::Restart { hours_later } => {
                self.site.restart(hours_later);
                ("restart", Ok(()))
            }
        };
        let Err(error) = outcome else { return self.count(what, 1) };
        assert!(![Code::Internal, Code::Storage].contains(&error.code()), "{error}");
        let wants_earliest = ["book", "wait", "offer"].contains(&what);
        assert!(
            !wants_earliest || error.message().contains("credits") || wanted.earliest(situation).is_none(),
            "{error}"
        );
        assert_eq!(self.site.standing(), before, "a refused {what} changed something");
    }
}

/// Takes random steps on new sites, and checks every promise between them. All but `absent` must happen often.
fn check_sequences(cases: u32, features: Features, absent: &[&str]) {
    let done = RefCell::new(BTreeMap::new());
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(cases.into()), ..seeded(cases) };
    proptest!(config, |(steps in sequence(step(), 160))| {
        let site = ModelSite::new(features.has_limits);
        let mut run = Run { site, features, ids: vec![String::new()], done: &mut done.borrow_mut() };
        steps.into_iter().for_each(|step| run.take(step));
    });
    let mut done = done.into_inner();
    done.retain(|what, _| !absent.contains(what));
    assert!(done.len() + absent.len() == 19 && done.values().all(|count| *count >= 2), "{done:?}");
}

#[test]
fn no_sequence_of_operations_breaks_a_promise() {
    check_sequences(3, Features { has_open: false, has_limits: false }, &["swap", "wait for a limit"]);
}

#[test]
fn no_sequence_with_open_reservations_breaks_a_promise() {
    check_sequences(4, Features { has_open: true, has_limits: false }, &["wait for a limit"]);
}

#[test]
fn no_sequence_under_limits_breaks_a_promise() {
    check_sequences(3, Features { has_open: false, has_limits: true }, &["swap"]);
}
