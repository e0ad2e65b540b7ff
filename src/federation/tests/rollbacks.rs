//! A lender is restored so late that the clock has overtaken what it forgot.

use std::sync::Arc;

use super::network::Network;
use crate::api::lending::BookingChange;
use crate::api::{AccountsRequest, Booking, BookingRequest, Change, ResizeRequest};
use crate::base::clock::Clock;
use crate::bookings::fixture::{admin, user};
use crate::federation::BrokerFilter;
use crate::storage::Database;

/// Books a card at the lender for two hours, makes a change, waits for three, and has the lender forget the change.
fn after_losing(change: BookingChange) -> (Arc<Network>, Booking) {
    let (clock, wait) = Clock::manual();
    let network = Network::new();
    network.add_broker("home", "class Unused : Node", "[federation]\nwait = '60s'", &clock);
    network.add_broker("lyon", "concept n : Node { cpus = 8, concept A100 }", "[prices]\ngpu_hour = 10", &clock);
    network.connect("home", "lyon");
    let home = network.broker("home");
    let lender = &network.broker("lyon").database;
    let request = BookingRequest { federated: true, ..BookingRequest::new("A100", "2h") };
    let id = home.federated_booking(&user(), &request, &[BrokerFilter::default()]).unwrap().id;
    let backup = Database::from_image(&lender.image().unwrap()).unwrap();
    let apply = |change| home.here_or_forwarded(&user(), &id, change, || unreachable!("it is forwarded")).unwrap();
    apply(change);

    wait("3h");
    let transaction = lender.write().unwrap();
    backup.read(|tables| transaction.tables().replace_with(tables)).unwrap();
    transaction.commit().unwrap();
    home.reconcile(&admin()).unwrap();
    let booking = apply(BookingChange::Show);
    (network, booking)
}

#[test]
fn the_rest_of_a_lost_extension_is_booked_again() {
    let (_, booking) = after_losing(BookingChange::Extend(ResizeRequest { by: Some("4h".to_owned()), until: None }));
    let changes: Vec<_> = booking.history.iter().map(|event| event.change).collect();
    assert!(changes.contains(&Change::Flagged) && changes.contains(&Change::Moved), "{changes:?}");
    assert!(booking.state.is_standing() && booking.problem.is_none(), "{booking:?}");
    assert_eq!(booking.cost, 20 + 30);
}

#[test]
fn a_user_keeps_the_refund_of_a_cancellation_that_was_lost() {
    let (network, booking) = after_losing(BookingChange::Cancel);
    let balances = ["home", "lyon"]
        .map(|name| network.broker(name).bookings.accounts(&AccountsRequest::default()).unwrap().accounts[0].balance);
    assert_eq!((booking.cost, balances), (0, [0, -20]));
}
