//! A restore on either side, and what reconciling makes of it.

use serde_json::json;

use super::*;

fn pair() -> (Lab, Lab) {
    let home = Lab::home("", "");
    let lyon = Lab::with_cards("lyon", PRICED);
    home.borrows_from(&lyon);
    (home, lyon)
}

#[test]
fn f1_a_booking_that_its_peer_has_lost_is_flagged_refunded_and_can_be_cancelled() {
    let (home, lyon) = pair();
    lyon.back_up();
    let id = home.book("'4 A100' --for 2h --at 12:00");
    lyon.restore();
    lyon.json("book '4 A100' --for 2h --at 12:00");
    home.json("peer reconcile");
    assert_eq!(rows(&json!(home.standing()), &["problem", "cost"]), ["lyon has lost it 0"]);
    assert_eq!(home.balance("ada"), 0);
    assert!(home.run("bookings").out.contains("lyon has lost it"));
    assert!(home.refusal(&format!("env {id}")).contains("lyon has lost it"));

    let cancelled = home.run(&format!("cancel {id} --user ada"));
    assert!(cancelled.out.starts_with("Cancelled"), "{}{}", cancelled.out, cancelled.err);
    assert_eq!(changes(&home.json(&format!("show {id}"))), ["held", "accepted", "flagged", "cancelled"]);
    assert!(home.standing().is_empty());
}

#[test]
fn a_server_books_a_lost_booking_again_by_itself() {
    let (home, lyon) = pair();
    home.site.write("site.toml", "[federation]\nwait = '60s'\nperiod = '1s'");
    home.json("configure site.toml");
    lyon.back_up();
    let id = home.book("'3 A100' --for 2h --at 12:00");
    home.json(&format!("release {id} --gpu gpu0"));
    lyon.restore();
    let _server = home.site.serve(&[]);
    eventually("it was booked again", || rows(&json!(lyon.standing()), &["state"]) == ["accepted"]);
    let booking = home.json(&format!("show {id}"));
    assert_eq!(changes(&booking), ["held", "accepted", "released", "flagged", "moved"]);
    assert_eq!((&booking["problem"], &booking["allocations"][0]["devices"]), (&Value::Null, &json!(2)));
    assert_eq!([home.balance("ada"), lyon.balance("home")], [-40; 2]);
}

#[test]
fn changes_and_a_cancellation_that_a_peer_has_lost_are_made_again() {
    let (home, lyon) = pair();
    let [changed, cancelled] = ["'2 A100'", "A100"].map(|goal| home.book(&format!("{goal} --for 2h --at 12:00")));
    lyon.back_up();
    home.json(&format!("extend {changed} --by 1h"));
    home.json(&format!("release {changed} --gpu gpu1"));
    home.json(&format!("cancel {cancelled}"));
    lyon.restore();
    home.json("peer reconcile");
    assert_eq!(rows(&json!(lyon.standing()), &["end", "cost"]), ["2027-03-01T15:00:00Z 30"]);
    assert_eq!(rows(&json!(home.standing()), &["end", "cost", "problem"]), ["2027-03-01T15:00:00Z 30 null"]);
    assert_eq!([home.balance("ada"), lyon.balance("home")], [-30; 2]);
}

#[test]
fn f2_bookings_that_home_has_lost_are_shown_to_its_admin_who_adopts_or_cancels_them() {
    let (home, lyon) = pair();
    home.back_up();
    home.book("'2 A100' --for 2h --at 12:00");
    home.book("A100 --for 2h --at 13:00");
    home.restore();
    assert!(home.run("peer list").out.contains("lyon has 2 bookings that this broker had no record of"));
    assert_eq!(home.json("bookings --user ada")["bookings"], json!([]));
    let strays = home.standing();
    let [kept, dropped] = [0, 1].map(|at| strays[at]["id"].as_str().unwrap());
    assert_eq!(home.run(&format!("peer adopt {kept} --user ada")).status, 3);

    assert_eq!(
        rows(&json!([home.json(&format!("peer adopt {kept}"))]), &["owner", "cost", "problem"]),
        ["ada 40 null"]
    );
    home.json(&format!("cancel {dropped}"));
    home.json(&format!("shorten {kept} --by 1h --user ada"));
    assert_eq!([home.balance("ada"), lyon.balance("home")], [-20; 2]);
    assert_eq!((&home.json("peer list")["peers"][0]["strays"], lyon.standing().len()), (&json!([]), 1));
}

#[test]
fn the_lost_part_of_a_co_allocation_is_replaced_if_it_can_be_and_otherwise_flagged() {
    let (home, lyon) = pair();
    let [nancy, lille] = ["nancy", "lille"].map(|name| Lab::with_cards(name, ""));
    home.borrows_from(&nancy);
    let id = home.book("'4 A100' --nodes 2 --for 2h --at 12:00");
    nancy.json(&format!("terminate {} --reason flood", nancy.standing()[0]["id"].as_str().unwrap()));
    home.json("peer reconcile");
    let flagged = home.json(&format!("show {id}"));
    assert_eq!(
        (held(&flagged), &flagged["problem"]),
        (vec!["lyon1 lyon".into()], &json!("its part at nancy is terminated"))
    );
    assert_eq!(rows(&flagged["history"], &["change", "note"])[2], "flagged its part at nancy is terminated: flood");

    home.borrows_from(&lille);
    home.json("peer reconcile");
    let mended = home.json(&format!("show {id}"));
    assert_eq!((held(&mended), &mended["problem"]), (vec!["lyon1 lyon".into(), "lille1 lille".into()], &Value::Null));
    assert_eq!([&lyon, &nancy, &lille].map(|lab| lab.standing().len()), [1, 0, 1]);
}

#[test]
fn the_lost_part_of_a_co_allocation_is_booked_again_at_the_broker_that_its_goal_names() {
    let (home, lyon) = pair();
    let nancy = Lab::with_cards("nancy", "");
    home.borrows_from(&nancy);
    lyon.back_up();
    let id = home.book("'A100, broker = lyon' --with 'A100, broker = nancy' --for 2h --at 12:00");
    lyon.restore();
    home.json("peer reconcile");
    assert_eq!(held(&home.json(&format!("show {id}"))), ["nancy1 nancy", "lyon1 lyon"]);
}

#[test]
fn a_lost_booking_is_not_booked_again_for_more_than_its_owner_agreed_to() {
    let (home, lyon) = pair();
    lyon.back_up();
    home.book("A100 --for 2h --at 12:00");
    home.book("A100 --for 2h --at 12:00 --max-cost 60");
    lyon.restore();
    lyon.configure("[prices]\ngpu_hour = 30");
    home.json("peer reconcile");
    let mut outcomes = rows(&json!(home.standing()), &["cost", "problem"]);
    outcomes.sort();
    assert_eq!(outcomes, ["0 lyon has lost it", "60 null"]);
}

#[test]
fn an_admin_writes_off_a_booking_whose_lender_has_ended_the_agreement() {
    let (home, lyon) = pair();
    let id = home.book("A100 --for 2h --at 12:00");
    lyon.json("peer remove home");
    home.refusal(&format!("cancel {id}"));
    assert!(home.run(&format!("terminate {id}")).out.contains("written off"));
    assert_eq!((home.standing().len(), home.balance("ada")), (0, 0));
}
