//! What a site has promised, and the checks that it keeps to that.

use std::collections::{BTreeMap, BTreeSet};

use gridmatch::*;
use jiff::Timestamp;

use super::hours;
use super::oracle::{CardUse, LIMITS, NODES, SITE, Situation, Wanted, keeps_to_limits};
use crate::fixture::*;
use crate::request;

const CONTROLS: &str = "hold = '2h'\nmove_up_notice = '1h'\n\
    [prices]\ncpu_hour = 0.7\ngpu_hour = 3\nnotice = '3h'\nlate_refund = 0.3\nprepaid = true";
pub const USERS: [&str; 2] = ["one", "two"];
const GRANT: i64 = 1_200;

pub struct Promise {
    pub model: &'static str,
    pub start: Timestamp,
    /// For a booking that waits, the earliest start that it asked for.
    pub waiting: Option<Timestamp>,
}

pub struct ModelSite {
    site: Site,
    pub broker: Broker,
    /// A broker whose clock is set far ahead, which shows the nodes that back the open reservations.
    future: Broker,
    pub now: Timestamp,
    has_limits: bool,
    pub promised: BTreeMap<String, Promise>,
    /// The cards that each booking has held in the hours that are past, with its owner.
    past: Vec<(String, String, CardUse)>,
}

impl ModelSite {
    pub fn new(has_limits: bool) -> Self {
        let site = Site::with(SITE);
        let broker = site.open();
        let future = site.open_at(at("08:00") + hours(10_000));
        configure(&broker, &format!("{CONTROLS}\n{}", if has_limits { LIMITS } else { "" })).unwrap();
        USERS.iter().for_each(|user| drop(broker.grant(request!("account": user, "add": GRANT)).unwrap()));
        Self { site, broker, future, now: at("08:00"), has_limits, promised: BTreeMap::new(), past: Vec::new() }
    }

    pub fn restart(&mut self, hours_later: i64) {
        let later = self.now + hours(hours_later);
        for booking in self.standing() {
            let uses = booking.allocations.iter().filter_map(|it| CardUse::of(it, self.now, later));
            self.past.extend(uses.map(|it| (booking.id.clone(), booking.owner.clone(), it)));
        }
        self.now = later;
        self.broker = self.site.open_at(later);
        // With no server, the room of holds that have expired is passed on by the next command that looks for room.
        self.broker.offer(request!("goal": "name = nowhere", "for": "1h")).unwrap_err();
    }

    /// The bookings that a request lists, with each date of a series by itself.
    fn listed(&self, request: &BookingsRequest) -> Vec<Booking> {
        let dates = |booking: Booking| match &booking.dates[..] {
            [] => vec![booking],
            dates => dates.iter().map(|date| self.broker.booking(&date.id).unwrap()).collect(),
        };
        self.broker.bookings(request).unwrap().bookings.into_iter().flat_map(dates).collect()
    }

    /// The bookings that hold anything from now on, with the nodes that back them.
    pub fn standing(&self) -> Vec<Booking> {
        use BookingState::*;
        let mut standing = self.listed(request!());
        standing.retain(|it| [Held, Accepted, Active, Claimed].contains(&it.state));
        for booking in &mut standing {
            let backed = self.future.booking(&booking.id).unwrap().allocations;
            for (bound, shown) in backed.iter().zip(&booking.allocations) {
                assert_eq!((bound.cpus, bound.gpus.len()), (shown.cpus, shown.devices), "{booking:?}");
            }
            booking.allocations = backed;
        }
        standing
    }

    /// What a request of the user's is placed among. A hold that has come to nothing leaves no past.
    pub fn situation<'a>(&self, standing: impl IntoIterator<Item = &'a Booking> + Clone, user: &str) -> Situation {
        let own = || {
            let counts = |id: &str| standing.clone().into_iter().any(|it| it.id == id) || self.was_accepted(id);
            let past = self.past.iter().filter(|(id, owner, _)| owner == user && counts(id)).map(|it| it.2);
            let allocations = standing.clone().into_iter().filter(|it| it.owner == user).flat_map(|it| &it.allocations);
            past.chain(allocations.filter_map(|it| CardUse::of(it, self.now, Timestamp::MAX))).collect()
        };
        let held = standing.clone().into_iter().flat_map(|it| it.allocations.clone()).collect();
        Situation { now: self.now, held, own: self.has_limits.then(own) }
    }

    fn was_accepted(&self, id: &str) -> bool {
        is_paid(&self.broker.booking(id).unwrap())
    }

    /// Notes that a slot was offered or booked.
    pub fn promise(&mut self, id: &str, model: &'static str, start: Timestamp) {
        self.promised.insert(id.to_owned(), Promise { model, start, waiting: None });
    }

    /// Checks every promise, and returns how many bookings have moved up since the last check.
    pub fn check(&mut self, standing: &[Booking]) -> usize {
        let mut moved_up = 0;
        for booking in standing {
            let promise = self.promised.get_mut(&booking.id).unwrap();
            if let Some(earliest) = promise.waiting.filter(|_| booking.start < promise.start) {
                assert!(booking.start >= earliest.max(self.now + hours(1)), "{booking:?} starts too soon");
                promise.start = booking.start;
                moved_up += 1;
            }
            assert!(booking.start == promise.start && booking.problem.is_none(), "{booking:?}");
            assert!(booking.state != BookingState::Held || booking.expires.unwrap() > self.now, "{booking:?}");
            for allocation in &booking.allocations {
                let (.., own) = NODES.iter().find(|node| node.0 == allocation.node).expect("it is backed");
                assert!(["Gpu", own].contains(&promise.model), "{booking:?}");
            }
            let nodes = BTreeSet::from_iter(booking.allocations.iter().map(|it| &it.node));
            assert_eq!(nodes.len(), booking.allocations.len());
        }
        self.check_capacity(&Vec::from_iter(standing.iter().flat_map(|it| &it.allocations)));
        self.check_waiting_list(standing);
        for user in USERS {
            assert!(self.situation(standing, user).own.is_none_or(|own| keeps_to_limits(&own)), "{user} has too much");
            self.check_credits(user);
        }
        moved_up
    }

    fn check_capacity(&self, held: &[&Allocation]) {
        for (name, cpus, ..) in NODES {
            for time in held.iter().map(|it| it.start.max(self.now)) {
                let there = || held.iter().filter(|it| it.node == name && (it.start..it.end).contains(&time));
                let cards = || there().flat_map(|it| &it.gpus);
                assert!(there().map(|it| it.cpus).sum::<u64>() <= cpus, "{name} is overbooked at {time}");
                assert_eq!(cards().count(), BTreeSet::from_iter(cards()).len());
            }
        }
    }

    /// No booking waits while it could start sooner.
    fn check_waiting_list(&self, standing: &[Booking]) {
        for booking in standing {
            let promise = &self.promised[&booking.id];
            let Some(earliest) = promise.waiting.filter(|_| booking.start > self.now && is_paid(booking)) else {
                continue;
            };
            let allocations = &booking.allocations;
            let wanted = Wanted {
                model: promise.model,
                cpus: allocations[0].cpus,
                gpus: allocations[0].gpus.len(),
                nodes: allocations.len(),
                hours: booking.end.duration_since(booking.start).as_hours(),
                after: earliest.max(self.now + hours(1)),
            };
            let others = self.situation(standing.iter().filter(|it| it.id != booking.id), &booking.owner);
            let start = wanted.earliest(&others);
            assert!(start.is_none_or(|start| start >= booking.start), "{booking:#?} could start at {start:?}");
        }
    }

    fn check_credits(&self, user: &str) {
        let own = self.listed(request!("all": true, "owner": user));
        let paid: u64 = own.iter().filter(|it| is_paid(it)).map(|it| it.cost).sum();
        let account = self.broker.accounts(request!("account": user)).unwrap().accounts.remove(0);
        assert_eq!([account.balance, account.postings.iter().map(|it| it.amount).sum()], [GRANT - paid as i64; 2]);
        assert!(account.balance >= 0);
    }
}

fn is_paid(booking: &Booking) -> bool {
    booking.history.iter().any(|event| event.change == Change::Accepted)
}
