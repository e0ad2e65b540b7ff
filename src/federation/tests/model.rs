//! Three brokers book at each other while messages are lost and databases are restored. Once they have reconciled, their
//! records have to agree.
//!
//! `a` books at `b`, and through `b` at `c`. `b` books at `c` for users of its own too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::network::Network;
use crate::api::lending::BookingChange;
use crate::api::{
    AdoptRequest, Allocation, Booking, BookingRequest, BookingState, BookingsRequest, Caller, Change, GrantRequest,
    ReleaseRequest, ResizeRequest, Role, TerminateRequest,
};
use crate::base::clock::Clock;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Seconds;
use crate::bookings::fixture::admin;
use crate::federation::delegation::Delegation;
use crate::federation::{BrokerFilter, Federation};
use crate::storage::Database;

const BROKERS: [&str; 3] = ["a", "b", "c"];
/// Each user with their broker. Ada and Bob share the project `lab`.
const USERS: [(&str, &str); 3] = [("ada", "a"), ("bob", "a"), ("cy", "b")];
const USER_HOURS: f64 = 24.0;
const USER_CARDS: usize = 4;
const PROJECT_HOURS: f64 = 40.0;
const STEPS: usize = 120;

struct World {
    network: Arc<Network>,
    clock: Clock,
    random: Rng,
    /// The brokers that cannot be reached, and the chance that any other message is lost.
    trouble: Arc<Mutex<(BTreeSet<&'static str>, f64, Rng)>>,
    backups: BTreeMap<&'static str, Vec<Vec<u8>>>,
    /// How often each thing has happened, to show that the run has tried it.
    tally: BTreeMap<String, usize>,
}

impl World {
    fn new(seed: u64, clock: Clock) -> Self {
        let network = Network::new();
        for (name, price) in BROKERS.into_iter().zip([1, 2, 3]) {
            let node = |number| format!("concept {name}{number} : Node {{ cpus = 8, 2 concept A100 }}\n");
            let nodes: String = (0..if name == "a" { 1 } else { 2 }).map(node).collect();
            let configuration = format!(
                "[federation]\nwait = '60s'\n[prices]\ngpu_hour = {price}\nnotice = '3h'\nlate_refund = 0.5\nprepaid = true
                 [users.ada.quota]\ngpu_hours = {USER_HOURS}\ngpus = {USER_CARDS}
                 [users.bob.quota]\ngpu_hours = {USER_HOURS}\ngpus = {USER_CARDS}
                 [users.cy.quota]\ngpu_hours = {USER_HOURS}\ngpus = {USER_CARDS}
                 [projects.lab]\nmembers = ['ada', 'bob']\nquota.gpu_hours = {PROJECT_HOURS}"
            );
            network.add_broker(name, &nodes, &configuration, &clock);
            for account in ["project/lab", "cy", "a", "b"] {
                let grant = GrantRequest { account: account.to_owned(), add: 2_000 };
                network.broker(name).bookings.grant(&admin(), &grant).unwrap();
            }
        }
        network.connect("a", "b");
        network.connect("b", "c");
        let trouble = Arc::new(Mutex::new((BTreeSet::new(), 0.0, Rng::with_seed(seed))));
        let shared = trouble.clone();
        network.set_filter(move |message| {
            let (down, loss, random) = &mut *shared.lock();
            let is_lost =
                (!message.is_reply && down.contains(message.to)) || (message.change.is_some() && random.f64() < *loss);
            if is_lost { Err(Error::new(Code::Unreachable, "it did not get through")) } else { Ok(()) }
        });
        let mut world = Self {
            network,
            clock,
            random: Rng::with_seed(seed),
            trouble,
            backups: BTreeMap::new(),
            tally: BTreeMap::new(),
        };
        BROKERS.into_iter().for_each(|name| world.back_up(name));
        world
    }

    fn count(&mut self, what: impl Into<String>) {
        *self.tally.entry(what.into()).or_default() += 1;
    }

    fn bookings(&self, broker: &str, all: bool) -> Vec<Booking> {
        let request = BookingsRequest { all, ..BookingsRequest::default() };
        self.network.broker(broker).list_bookings(&admin(), &request).unwrap().bookings
    }

    fn back_up(&mut self, name: &'static str) {
        self.backups.entry(name).or_default().push(self.network.broker(name).database.image().unwrap());
    }

    fn restore(&mut self, name: &'static str) {
        let backup = self.random.choice(self.backups[name].iter().rev().take(2)).unwrap();
        let database = &self.network.broker(name).database;
        let transaction = database.write().unwrap();
        Database::from_image(backup).unwrap().read(|tables| transaction.tables().replace_with(tables)).unwrap();
        transaction.commit().unwrap();
    }

    fn step(&mut self, wait: &dyn Fn(&str)) {
        let broker = self.random.choice(BROKERS).unwrap();
        let (what, outcome) = match self.random.u8(..100) {
            0..30 => ("book", self.book()),
            30..54 => self.amend(),
            54..62 => self.amend_and_roll_back(),
            62..65 => ("terminate at the lender", self.terminate()),
            65..73 => {
                self.back_up(broker);
                ("back up", Ok(()))
            }
            73..81 => {
                self.restore(broker);
                self.count(format!("restore {broker}"));
                ("restore", Ok(()))
            }
            81..87 => {
                let down = BTreeSet::from_iter(Some(broker).filter(|_| self.random.u8(..3) == 0));
                let trouble = &mut *self.trouble.lock();
                trouble.0 = down;
                trouble.1 = self.random.choice([0.0, 0.0, 0.2]).unwrap();
                ("change the weather", Ok(()))
            }
            87..94 => ("reconcile", self.network.broker(broker).reconcile(&admin()).map(drop)),
            _ => {
                wait(self.random.choice(["1m", "20m", "2h"]).unwrap());
                ("wait", Ok(()))
            }
        };
        wait("1s");
        match outcome {
            Ok(()) => self.count(what),
            Err(error) if matches!(error.code(), Code::Internal | Code::Storage | Code::Syntax) => {
                panic!("{what}: {error}")
            }
            Err(error) => self.count(format!("{:?}", error.code())),
        }
    }

    fn book(&mut self) -> Result<()> {
        let (user, home) = self.random.choice(USERS).unwrap();
        let start = self.clock.now() + Seconds(3_600 * self.random.i64(0..12) + 60);
        let request = BookingRequest {
            at: Some(start.to_string()),
            nodes: self.random.choice([None, None, Some(2), Some(3)]).unwrap(),
            hold: self.random.u8(..6) == 0,
            federated: true,
            ..BookingRequest::new(format!("{} gpu: Gpu", self.random.u8(1..3)), format!("{}h", self.random.u8(1..4)))
        };
        let far = if home == "a" { "b/c" } else { "c" };
        let brokers = match self.random.u8(..3) {
            0 => BrokerFilter::default(),
            1 => BrokerFilter::Not(BrokerFilter::Is("local".to_owned()).into()),
            _ => BrokerFilter::Is(far.to_owned()),
        };
        let caller = &Caller::new(user, Role::User);
        let home = self.network.broker(home);
        if self.random.u8(..5) > 0 {
            return home.federated_booking(caller, &request, &[brokers]).map(drop);
        }
        let offer = home.federated_offers(caller, &request, &[brokers])?.offers.remove(0);
        home.here_or_forwarded(caller, &offer.id, BookingChange::Accept, || home.bookings.accept(caller, &offer.id))
            .map(drop)
    }

    /// Changes one of the forwarded bookings that stand.
    fn amend(&mut self) -> (&'static str, Result<()>) {
        let mut forwarded = Vec::new();
        for (user, name) in USERS {
            let home = self.network.broker(name);
            let own = self.bookings(name, false).into_iter().filter(|booking| booking.owner == user);
            forwarded.extend(own.filter(|it| home.delegation(&it.id).unwrap().is_some()).map(|it| (name, it)));
        }
        forwarded.sort_by_key(|(_, booking)| booking.history.first().map(|event| event.at));
        let Some((home, booking)) = self.random.choice(forwarded) else { return ("nothing to amend", Ok(())) };
        let home = self.network.broker(home);
        let by = |text: &str| ResizeRequest { by: Some(text.to_owned()), until: None };
        let held = self.random.choice(&booking.allocations);
        let node = Vec::from_iter(held.map(|it| format!("{}/{}", it.broker.as_deref().unwrap(), it.node)));
        let gpu = Vec::from_iter(held.and_then(|it| it.gpus.first().cloned()));
        let (what, change) = match self.random.u8(..10) {
            _ if booking.state == BookingState::Held => ("accept", BookingChange::Accept),
            0..4 => ("extend", BookingChange::Extend(by("2h"))),
            4..6 => ("shorten", BookingChange::Shorten(by("30m"))),
            6 => ("release", BookingChange::Release(ReleaseRequest { node, ..ReleaseRequest::default() })),
            7 => ("release", BookingChange::Release(ReleaseRequest { node, gpu, ..ReleaseRequest::default() })),
            _ => ("cancel", BookingChange::Cancel),
        };
        let caller = &Caller::new(&booking.owner, Role::User);
        (what, home.here_or_forwarded(caller, &booking.id, change, || unreachable!("it is forwarded")).map(drop))
    }

    /// Changes a booking, and has a lender forget just that.
    fn amend_and_roll_back(&mut self) -> (&'static str, Result<()>) {
        let lender = self.random.choice(["b", "c"]).unwrap();
        self.backups.remove(lender);
        self.back_up(lender);
        let outcome = self.amend();
        self.restore(lender);
        outcome
    }

    fn terminate(&mut self) -> Result<()> {
        let lender = self.random.choice(["b", "c"]).unwrap();
        let mut lent = self.bookings(lender, false);
        lent.retain(|booking| booking.guest.is_some());
        lent.sort_by_key(|booking| booking.history.first().map(|event| event.at));
        let Some(booking) = self.random.choice(lent) else { return Ok(()) };
        self.network.broker(lender).terminate(&admin(), &booking.id, &TerminateRequest::default()).map(drop)
    }

    /// Ends the outages, and waits for the holds that nobody knows of to lapse.
    fn calm_down(&mut self, wait: &dyn Fn(&str)) {
        let trouble = &mut *self.trouble.lock();
        trouble.0.clear();
        trouble.1 = 0.0;
        wait("16m");
    }

    /// Has the brokers reconcile until nothing changes. The admins adopt what strays they can.
    fn reconcile_all(&mut self) {
        for _ in 0..3 {
            for name in ["b", "a"] {
                let broker = self.network.broker(name);
                for peer in broker.reconcile(&admin()).unwrap().peers {
                    assert_eq!(peer.error.filter(|_| peer.url.is_some()), None, "{name} with {}", peer.name);
                    peer.strays.iter().for_each(|id| self.take_in_stray(&broker, id));
                }
            }
        }
    }

    fn take_in_stray(&mut self, broker: &Federation, id: &str) {
        if broker.adopt(&admin(), id, &AdoptRequest::default()).is_ok() {
            self.count("adopt");
        } else {
            broker.here_or_forwarded(&admin(), id, BookingChange::Cancel, || unreachable!("it is a stray")).unwrap();
            self.count("cancel a stray");
        }
    }

    /// What the homes show as sound is what the lenders hold for them, card by card, and the lenders hold no more.
    fn check_holdings(&self) {
        let line =
            |user: &str, held: &Allocation| format!("{user} {} {:?} {} {}", held.node, held.gpus, held.start, held.end);
        let mut real = Vec::new();
        let mut sound = Vec::new();
        let mut shown = Vec::new();
        for broker in BROKERS {
            for booking in self.bookings(broker, false) {
                for held in &booking.allocations {
                    let is_here = held.broker.as_deref().is_none_or(|it| it == "local");
                    match &booking.guest {
                        Some(guest) if is_here => real.push(line(guest.split('@').next().unwrap(), held)),
                        None if !is_here && booking.owner != "a" => {
                            shown.push(line(&booking.owner, held));
                            sound.extend(booking.problem.is_none().then(|| line(&booking.owner, held)));
                        }
                        _ => {}
                    }
                }
            }
        }
        assert!(sound.iter().all(|line| real.contains(line)), "sound: {sound:#?}\nreal: {real:#?}");
        real.sort();
        shown.sort();
        assert_eq!(shown, real);
    }

    fn check_quotas(&self) {
        let now = self.clock.now().timestamp();
        let hours = |held: &Allocation| {
            held.devices as f64 * held.end.duration_since(held.start.max(now)).as_secs_f64().max(0.0) / 3_600.0
        };
        let mut of_project = 0.0;
        for (user, home) in USERS {
            let own = self.bookings(home, false).into_iter().filter(|booking| booking.owner == user);
            let held: Vec<_> = own.flat_map(|booking| booking.allocations).collect();
            let cards_at = |time: Timestamp| {
                held.iter().filter(|it| it.start <= time && time < it.end).map(|it| it.devices).sum::<usize>()
            };
            let total: f64 = held.iter().map(hours).sum();
            assert!(total <= USER_HOURS + 1e-6, "{user} holds {total} GPU hours: {held:#?}");
            assert!(held.iter().all(|it| cards_at(it.start.max(now)) <= USER_CARDS), "{user} holds {held:#?}");
            of_project += if home == "a" { total } else { 0.0 };
        }
        assert!(of_project <= PROJECT_HOURS + 1e-6, "the project holds {of_project} GPU hours");
    }

    /// What a broker has charged for forwarded bookings is what its lender has charged it, less what the lender charged
    /// for parts after they had ended.
    fn check_accounts(&self) {
        let charged = |broker: &str, accounts: &[&str], only_forwarded: bool| {
            let broker = self.network.broker(broker);
            let postings =
                accounts.iter().flat_map(|name| broker.database.read(|tables| tables.postings(name)).unwrap());
            let is_counted = |id: &String| !only_forwarded || broker.delegation(id).unwrap().is_some();
            postings.filter(|it| it.booking.as_ref().is_some_and(is_counted)).map(|it| -it.amount).sum::<i64>()
        };
        let borne = |broker: &str| {
            let all = self.network.broker(broker).database.read(|tables| tables.records::<Delegation>("")).unwrap();
            let parts = all.iter().flat_map(|it| &it.parts).filter(|part| !part.is_missing && !part.is_here());
            parts.map(|part| part.borne as i64).sum::<i64>()
        };
        assert_eq!(charged("a", &["project/lab"], true) + borne("a"), charged("b", &["a"], false), "between a and b");
        assert_eq!(charged("b", &["a", "cy"], true) + borne("b"), charged("c", &["b"], false), "between b and c");
        let listed = self.network.broker("a").peers().unwrap().peers.remove(0).balance;
        assert_eq!(listed, Some(2_000 - charged("b", &["a"], false)));
    }

    fn count_events(&mut self) {
        for event in self.bookings("a", true).into_iter().flat_map(|booking| booking.history) {
            if matches!(event.change, Change::Moved | Change::Restored | Change::Flagged) {
                self.count(event.change.to_string());
            }
        }
    }
}

fn run(seed: u64) -> BTreeMap<String, usize> {
    let (clock, wait) = Clock::manual();
    let mut world = World::new(seed, clock);
    for step in 1..=STEPS {
        world.step(&wait);
        if step % 30 == 0 {
            eprintln!("seed {seed}, step {step}");
            world.calm_down(&wait);
            world.reconcile_all();
            world.check_holdings();
            world.check_quotas();
            world.check_accounts();
            world.count_events();
        }
    }
    world.tally
}

#[test]
fn three_brokers_agree_after_outages_and_restores_on_any_side() {
    let count = std::env::var("GRIDMATCH_TEST_SEEDS").map_or(3, |text| text.parse().unwrap());
    let mut tally = BTreeMap::<String, usize>::new();
    for (what, times) in (0..count).flat_map(run) {
        *tally.entry(what).or_default() += times;
    }
    eprintln!("{tally:?}");
    let wanted = ["book", "extend", "shorten", "release", "cancel", "restore a", "restore b", "restore c", "adopt"];
    let outcomes = ["OverQuota", "Unreachable", "flagged", "moved", "restored"];
    assert!(wanted.iter().chain(&outcomes).all(|what| tally.contains_key(*what)), "{tally:?}");
}
