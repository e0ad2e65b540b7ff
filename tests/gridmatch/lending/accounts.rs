//! One count and one account, wherever a booking is.

use serde_json::json;

use super::*;

#[test]
fn f3_an_extension_a_project_and_a_local_booking_all_count_what_is_forwarded() {
    let quotas = "[quota.user]\ngpu_hours = 40\n[projects.vision]\nmembers = ['ada', 'bob']\nquota.gpu_hours = 50";
    let home = Lab::home("concept h1 : Node { cpus = 8, 4 concept V100 }", quotas);
    let lyon = Lab::with_cards("lyon", "");
    home.borrows_from(&lyon);
    let id = home.book("'4 A100' --for 9h");
    assert!(home.refusal(&format!("extend {id} --by 12h")).contains("ada would hold 84 GPU hours"));
    assert!(home.refusal("book '4 V100' --for 2h --user ada").contains("ada would hold 44 GPU hours"));
    assert!(home.refusal("book '4 A100' --for 4h --user bob --federated").contains("vision would hold 52 GPU hours"));
    assert_eq!(rows(&json!(lyon.standing()), &["end"]), ["2027-03-01T17:00:00Z"]);
}

#[test]
fn the_longest_booking_and_the_weight_of_a_card_apply_at_a_peer_too() {
    let settings = "longest = '12h'\n[quota.user]\ngpu_hours = 40\n[[cards]]\ngoal = 'gpu: Ampere'\nweight = 4";
    let home = Lab::home("", settings);
    let lyon = Lab::with_cards("lyon", "");
    home.borrows_from(&lyon);
    assert!(home.refusal("book 'cpus >= 1' --for 13h --federated").contains("the longest booking allowed is 12h"));
    assert!(home.refusal("book '2 A100' --for 6h --federated").contains("would hold 48 GPU hours"));
    assert!(lyon.standing().is_empty());
}

#[test]
fn f4_a_forwarded_booking_is_paid_for_and_refunded_out_of_its_owners_credits() {
    let home = Lab::home("", "[prices]\nprepaid = true");
    let lyon = Lab::with_cards("lyon", PRICED);
    home.borrows_from(&lyon);
    let refusal = home.refusal("book A100 --for 2h --federated --user ada");
    assert!(refusal.contains("it costs 20 credits, and the account of ada has 0"), "{refusal}");
    assert_eq!((lyon.standing().len(), lyon.balance("home")), (0, 0));

    home.json("credits ada --add 50");
    let id = home.book("A100 --for 2h --at 12:00");
    home.json(&format!("extend {id} --by 2h"));
    assert!(home.refusal(&format!("extend {id} --by 2h")).contains("the account of ada has 10"));
    assert_eq!((home.balance("ada"), &home.json("peer list")["peers"][0]["balance"]), (10, &json!(-40)));
    let usage = home.json("usage --before 2027-03-02");
    assert_eq!(rows(&usage["rows"], &["name", "bookings", "gpu_hours", "credits"]), ["ada 1 4.0 40"]);

    home.json(&format!("cancel {id} --user ada"));
    assert_eq!((home.balance("ada"), lyon.balance("home")), (50, 0));
    let expected = ["held", "accepted", "extended", "cancelled"];
    assert_eq!(rows(&home.json("history")["events"], &["change"]), expected);
    let events = home.site.open().events(&Default::default()).unwrap().events;
    assert_eq!(Vec::from_iter(events.iter().filter_map(|event| Some(event.change?.to_string()))), expected);
}

#[test]
fn f6_a_relay_records_a_booking_and_passes_the_charge_on() {
    let home = Lab::home("concept h1 : Node { cpus = 8, concept A100 }", "");
    let relay = Lab::lender("relay", "concept r1 : Node { cpus = 8 }", "[users.home.quota]\ngpu_hours = 5");
    let nancy = Lab::with_cards("nancy", PRICED);
    home.borrows_from(&relay);
    // The relay's summary at home is fresh, and older than its agreement with Nancy.
    relay.borrows_from(&nancy);
    assert_eq!(
        rows(&home.json("match A100 --federated")["matches"], &["name", "broker"]),
        ["h1 local", "nancy1 relay/nancy"]
    );

    let id = home.book("'2 A100' --for 2h --at 12:00");
    assert_eq!(held(&home.json(&format!("show {id}"))), ["nancy1 relay/nancy"]);
    assert_eq!(rows(&json!(relay.standing()), &["owner", "guest", "cost"]), ["home ada@home 40"]);
    assert_eq!(rows(&json!(nancy.standing()), &["owner", "guest", "cost"]), ["relay ada@relay/home 40"]);
    assert_eq!([home.balance("ada"), relay.balance("home"), nancy.balance("relay")], [-40; 3]);
    assert!(home.refusal(&format!("extend {id} --by 1h")).contains("home would hold 6 GPU hours"));
    home.json(&format!("cancel {id}"));
    assert_eq!([home.balance("ada"), relay.balance("home"), nancy.balance("relay")], [0; 3]);
}

#[test]
fn f5_an_exclusive_booking_takes_only_what_the_view_lends() {
    let home = Lab::home("", "");
    let lyon = Lab::lender("lyon", "concept big : Node { cpus = 96, memory = 384GiB }", "");
    home.borrows_from(&lyon);
    lyon.json("view create lent Node --set 'cpus = 16'");
    lyon.json("peer add home --view lent");
    let booking = home.json("book Node --exclusive --for 1h --federated");
    assert_eq!(rows(&booking["allocations"], &["cpus", "memory", "exclusive"]), [format!("16 {} false", 64_u64 << 30)]);
    assert_eq!(lyon.json("book 'cpus >= 80' --for 1h")["start"], booking["start"]);
    assert_eq!(home.json("book 'cpus >= 1' --for 1h --federated")["start"], booking["end"]);
}
