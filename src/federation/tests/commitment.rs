//! Two-phase commit, when messages are lost or denied.

use std::sync::Arc;

use super::network::Network;
use crate::api::enforcement::{ClusterJob, Enforcement};
use crate::api::lending::BookingChange;
use crate::api::{Booking, BookingRequest, BookingState, BookingsRequest};
use crate::base::clock::Clock;
use crate::base::diagnostic::{Code, Error, Result};
use crate::bookings::fixture::{admin, user};
use crate::federation::{BrokerFilter, Federation};

/// Decides whether a change gets through to the peer of a name.
type Filter = fn(&str, &BookingChange) -> Result<()>;

/// A home broker with no nodes, whose peers `b` and `c` have one each.
struct Brokers {
    home: Arc<Federation>,
    network: Arc<Network>,
}

impl Brokers {
    fn new(clock: &Clock, filter: Filter) -> Self {
        let network = Network::new();
        network.add_broker("home", "class Unused : Node", "[federation]\nwait = '60s'", clock);
        for name in ["b", "c"] {
            network.add_broker(name, &format!("concept {name}1 : Node {{ cpus = 8 }}"), "", clock);
            network.connect("home", name);
        }
        let brokers = Self { home: network.broker("home"), network };
        brokers.set_filter(filter);
        brokers
    }

    fn set_filter(&self, filter: Filter) {
        self.network.set_filter(move |message| message.change.map_or(Ok(()), |change| filter(message.to, change)));
    }

    fn book_both(&self) -> Result<Booking> {
        let request = BookingRequest { nodes: Some(2), federated: true, ..BookingRequest::new("Node", "1h") };
        self.home.federated_booking(&user(), &request, &[BrokerFilter::default()])
    }

    fn cancel(&self, id: &str) -> Result<Booking> {
        self.home.here_or_forwarded(&user(), id, BookingChange::Cancel, || unreachable!("it is forwarded"))
    }

    /// The state of the standing booking, if there is one, at home, at `b` and at `c`.
    fn states(&self) -> [Option<BookingState>; 3] {
        ["home", "b", "c"].map(|name| {
            let listed = self.network.broker(name).list_bookings(&admin(), &BookingsRequest::default()).unwrap();
            listed.bookings.first().map(|booking| booking.state)
        })
    }

    /// Does a round of the home server's duties, and returns how many changes that sent.
    fn do_duties(&self) -> usize {
        *self.network.changes_sent.lock() = 0;
        self.home.do_peer_duties().unwrap();
        *self.network.changes_sent.lock()
    }
}

fn fail_if(condition: bool, code: Code) -> Result<()> {
    if condition { Err(Error::new(code, "it did not get through")) } else { Ok(()) }
}

const ACCEPTED: Option<BookingState> = Some(BookingState::Accepted);
const HELD: Option<BookingState> = Some(BookingState::Held);
const C_MISSES_CONFIRMATION: Filter =
    |peer, change| fail_if(peer == "c" && matches!(change, BookingChange::Accept), Code::Unreachable);

#[test]
fn a_confirmation_that_is_lost_is_sent_again() {
    let brokers = Brokers::new(&Clock::manual().0, C_MISSES_CONFIRMATION);
    assert_eq!(brokers.book_both().unwrap_err().code(), Code::Unreachable);
    assert_eq!(brokers.states(), [HELD, ACCEPTED, HELD]);
    brokers.set_filter(|_, _| Ok(()));
    brokers.do_duties();
    assert_eq!(brokers.states(), [ACCEPTED; 3]);
}

#[test]
fn if_a_hold_lapses_before_its_confirmation_gets_through_all_is_given_back() {
    let (clock, wait) = Clock::manual();
    let brokers = Brokers::new(&clock, C_MISSES_CONFIRMATION);
    brokers.book_both().unwrap_err();
    wait("16m");
    brokers.set_filter(|_, _| Ok(()));
    brokers.do_duties();
    assert_eq!(brokers.states(), [None; 3]);
}

#[test]
fn t6_a_peer_that_denies_a_confirmation_is_not_asked_again() {
    let (clock, wait) = Clock::manual();
    let denies: Filter =
        |peer, change| fail_if(peer == "c" && !matches!(change, BookingChange::Reserve(_)), Code::Forbidden);
    let brokers = Brokers::new(&clock, denies);
    let error = brokers.book_both().unwrap_err();
    assert_eq!(error.code(), Code::Forbidden);
    assert!(serde_json::to_string(&error).unwrap().contains("a hold is left to lapse"));
    assert_eq!((brokers.states(), brokers.do_duties()), ([None, None, HELD], 0));
    wait("16m");
    assert_eq!(brokers.states(), [None; 3]);
}

#[test]
fn t6_a_cancellation_that_is_denied_fails_and_the_booking_stands() {
    let brokers = Brokers::new(&Clock::manual().0, |_, change| {
        fail_if(matches!(change, BookingChange::Cancel), Code::Unauthorized)
    });
    let booking = brokers.book_both().unwrap();
    assert_eq!(brokers.cancel(&booking.id).unwrap_err().code(), Code::Unauthorized);
    assert_eq!((brokers.states(), brokers.do_duties()), ([ACCEPTED; 3], 0));
}

#[test]
fn a_booking_with_batch_jobs_in_one_part_stands_whole_until_its_owner_cancels_those_too() {
    let brokers = Brokers::new(&Clock::manual().0, |_, _| Ok(()));
    let id = brokers.book_both().unwrap().id;
    let peer = brokers.network.broker("b");
    let part = peer.list_bookings(&admin(), &BookingsRequest::default()).unwrap().bookings.remove(0);
    let job = ClusterJob {
        id: "77".to_owned(),
        reservation: Some(part.id),
        partition: "main".to_owned(),
        is_step: false,
        is_suspended: false,
        times: None,
        nodes: Default::default(),
    };
    let report = Enforcement { source: "site.concepts".to_owned(), jobs: vec![job], ..Enforcement::default() };
    let jobs_to_cancel = || peer.bookings.enforce(&admin(), &report).unwrap().jobs_to_cancel;
    assert!(jobs_to_cancel().is_empty());

    let refusal = serde_json::to_string(&brokers.cancel(&id).unwrap_err()).unwrap();
    assert!(refusal.contains("killed with it: 77") && refusal.contains(&format!("{id} --with-jobs")), "{refusal}");
    assert_eq!((brokers.states(), jobs_to_cancel().len()), ([ACCEPTED; 3], 0));

    brokers.home.here_or_forwarded(&user(), &id, BookingChange::CancelWithJobs, || unreachable!()).unwrap();
    assert_eq!((brokers.states(), jobs_to_cancel()), ([None; 3], vec!["77".to_owned()]));
}

#[test]
fn a_part_that_its_broker_has_ended_does_not_hold_up_a_cancellation() {
    let brokers = Brokers::new(&Clock::manual().0, |_, _| Ok(()));
    let id = brokers.book_both().unwrap().id;
    let peer = brokers.network.broker("b");
    let part = peer.list_bookings(&admin(), &BookingsRequest::default()).unwrap().bookings.remove(0);
    peer.bookings.terminate(&admin(), &part.id, &Default::default()).unwrap();
    brokers.cancel(&id).unwrap();
    assert_eq!(brokers.states(), [None; 3]);
}

#[test]
fn t8_a_forwarded_booking_is_deleted_only_once_it_has_been_over_for_the_retention() {
    let (clock, wait) = Clock::manual();
    let brokers = Brokers::new(&clock, |_, _| Ok(()));
    let id = brokers.book_both().unwrap().id;
    let is_kept_by_a_purge = || {
        brokers.home.delete_forwarded_before(clock.now()).unwrap();
        brokers.home.delegation(&id).unwrap().is_some()
    };
    wait("1s");
    assert!(is_kept_by_a_purge());
    brokers.cancel(&id).unwrap();
    assert!(is_kept_by_a_purge());
    wait("1s");
    assert!(!is_kept_by_a_purge());
}
