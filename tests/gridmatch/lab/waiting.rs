//! Bookings that move up when time comes free.

use super::*;

fn wait(broker: &Broker, name: &str, duration: &str) -> Booking {
    book(broker, name, "2 A100", duration, json!({ "wait": true }))
}

#[test]
fn the_command_that_frees_time_moves_those_who_wait_in_their_order() {
    let site = lab("");
    let broker = site.open();
    let blocker = book(&broker, "ada", "2 A100", "10h", json!({}));
    let waiters = [wait(&broker, "bob", "2h"), wait(&broker, "eve", "1h")];
    assert_eq!(waiters.each_ref().map(|it| clock(it.start)), ["18:00", "20:00"]);
    site.json(&["--user", "ada", "shorten", &blocker.id, "--by", "8h"]);
    assert_eq!(waiters.each_ref().map(|it| start_of(&site.open(), it)), ["10:00", "12:00"]);
    assert_eq!(broker.booking(&waiters[0].id).unwrap().history.last().unwrap().change, Change::MovedUp);
}

#[test]
fn nobody_is_moved_to_a_start_too_soon_to_hear_of() {
    for (controls, start) in [("", "08:30"), ("move_up_notice = '2h'", "10:00")] {
        let broker = configured(LAB, controls);
        let blocker = book(&broker, "ada", "2 A100", "10h", json!({}));
        let waiter = wait(&broker, "bob", "2h");
        broker.cancel(&blocker.id).unwrap();
        assert_eq!(start_of(&broker, &waiter), start);
    }
}

#[test]
fn a_later_waiter_takes_a_gap_that_an_earlier_one_does_not_fit() {
    let broker = broker(LAB);
    let blockers = ["2h", "1h", "5h"].map(|length| book(&broker, "ada", "2 A100", length, json!({})));
    let waiters = [wait(&broker, "bob", "2h"), wait(&broker, "eve", "1h")];
    broker.cancel(&blockers[1].id).unwrap();
    assert_eq!(waiters.each_ref().map(|it| start_of(&broker, it)), ["16:00", "10:00"]);
}

#[test]
fn a_booking_that_does_not_wait_stays_until_it_is_told_to() {
    let broker = broker(LAB);
    let blocker = book(&broker, "ada", "2 A100", "4h", json!({}));
    let later = book(&broker, "bob", "2 A100", "1h", json!({}));
    broker.cancel(&blocker.id).unwrap();
    assert_eq!(start_of(&broker, &later), "12:00");
    assert_eq!(clock(user(&broker, "bob").edit(&later.id, request!("wait": true)).unwrap().start), "08:30");
}

#[test]
fn a_waiter_never_starts_before_the_time_that_it_asked_for() {
    let broker = broker(LAB);
    let blocker = book(&broker, "ada", "2 A100", "10h", json!({}));
    let waiter = book(&broker, "bob", "2 A100", "1h", json!({ "wait": true, "after": "13:00" }));
    broker.cancel(&blocker.id).unwrap();
    assert_eq!(start_of(&broker, &waiter), "13:00");
}

#[test]
fn a_new_node_and_a_resumed_one_serve_the_waiting_list() {
    let broker = broker(LAB);
    book(&broker, "ada", "2 A100", "10h", json!({}));
    let waiter = wait(&broker, "bob", "1h");
    load(&broker, "new.concepts", "concept new : Node { cpus = 16, 2 concept A100 }");
    assert_eq!(start_of(&broker, &waiter), "08:30");

    broker.drain(request!("node": "small")).unwrap();
    let waiter = book(&broker, "eve", "2 gpu: Gpu", "1h", json!({ "wait": true }));
    assert_eq!(clock(waiter.start), "09:30");
    broker.resume(request!("node": "small")).unwrap();
    assert_eq!(start_of(&broker, &waiter), "08:30");
}

#[test]
fn the_time_of_a_no_show_goes_to_a_waiter_and_not_to_a_newcomer() {
    let site = lab("claim_within = '1h'");
    book(&site.open(), "ada", "2 A100", "10h", json!({}));
    let waiter = wait(&site.open(), "bob", "2h");
    let later = site.open_at(at("09:30"));
    let newcomer = book(&later, "eve", "2 A100", "2h", json!({}));
    assert_eq!([start_of(&later, &waiter), clock(newcomer.start)], ["10:00", "12:00"]);
}

#[test]
fn moving_up_costs_no_more_than_was_paid() {
    let broker = configured(LAB, "[prices]\ngpu_hour = 1\nlead = [{ within = '2h', factor = 3 }]");
    let blocker = book(&broker, "ada", "2 A100", "10h", json!({}));
    let waiter = wait(&broker, "bob", "2h");
    broker.cancel(&blocker.id).unwrap();
    assert_eq!((start_of(&broker, &waiter), balance(&broker, "bob")), ("08:30".to_owned(), -4));
}

#[test]
fn moving_up_keeps_to_the_limit_on_cards() {
    let broker = configured(LAB, "[quota.user]\ngpus = 2");
    let blocker = book(&broker, "ada", "2 A100", "10h", json!({}));
    let own = book(&broker, "bob", "2 T4", "4h", json!({}));
    let waiter = wait(&broker, "bob", "2h");
    broker.cancel(&blocker.id).unwrap();
    assert_eq!(start_of(&broker, &waiter), "12:00");
    broker.cancel(&own.id).unwrap();
    assert_eq!(start_of(&broker, &waiter), "08:30");
}

#[test]
fn a_hold_that_waits_moves_up_when_it_is_accepted() {
    let broker = broker(LAB);
    let blocker = book(&broker, "ada", "2 A100", "10h", json!({}));
    let hold = book(&broker, "bob", "2 A100", "2h", json!({ "wait": true, "hold": true }));
    broker.cancel(&blocker.id).unwrap();
    assert_eq!(clock(broker.accept(&hold.id).unwrap().start), "08:30");
}

#[test]
fn a_booking_that_is_told_to_wait_keeps_to_the_start_that_it_asked_for() {
    let broker = broker(LAB);
    let blocker = book(&broker, "ada", "2 A100", "10h", json!({}));
    let after = book(&broker, "bob", "2 A100", "1h", json!({ "after": "13:00" }));
    let fixed = book(&broker, "bob", "2 A100", "1h", json!({ "at": "20:00" }));
    broker.cancel(&blocker.id).unwrap();
    assert_eq!(clock(broker.edit(&after.id, request!("wait": true)).unwrap().start), "13:00");
    assert_eq!(refusal(broker.edit(&fixed.id, request!("wait": true))), Code::Conflict);
}

#[test]
fn moving_up_refunds_nothing_that_was_forfeited() {
    let broker = configured(LAB, "[prices]\ngpu_hour = 1\nnotice = '2d'\nlate_refund = 0");
    let blocker = book(&broker, "ada", "2 A100", "10h", json!({}));
    let waiter = wait(&broker, "bob", "10h");
    user(&broker, "bob").shorten(&waiter.id, request!("by": "9h")).unwrap();
    broker.cancel(&blocker.id).unwrap();
    assert_eq!((start_of(&broker, &waiter), balance(&broker, "bob")), ("08:30".to_owned(), -20));
}
