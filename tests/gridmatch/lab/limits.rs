//! The limits that a lab would write.

use super::*;

fn first_offer(broker: &Broker, name: &str, goal: &str, duration: &str) -> Offer {
    user(broker, name).offer(&BookingRequest::new(goal, duration)).unwrap().offers.remove(0)
}

#[test]
fn an_offer_that_waits_for_ones_own_cards_says_so() {
    let broker = configured(LAB, "[quota.user]\ngpus = 3");
    book(&broker, "ada", "2 A100", "4h", json!({}));
    let offer = first_offer(&broker, "ada", "2 T4", "1h");
    assert_eq!(clock(offer.start), "12:00");
    assert!(offer.warnings.concat().contains("4 cards at once, and the quota is 3"), "{:?}", offer.warnings);
    assert!(first_offer(&broker, "bob", "2 A100", "1h").warnings.is_empty());
    assert_eq!(refusal(try_book(&broker, "ada", "2 T4", "1h", json!({ "at": "09:00" }))), Code::OverQuota);
}

#[test]
fn a_project_has_its_own_limit_on_cards() {
    let broker = configured(LAB, "[projects.vision]\nmembers = ['ada', 'bob']\nquota = { gpus = 2 }");
    book(&broker, "ada", "2 A100", "4h", json!({}));
    let starts = ["bob", "eve"].map(|name| clock(first_offer(&broker, name, "gpu: T4", "1h").start));
    assert_eq!(starts, ["12:00", "08:00"]);
}

#[test]
fn hours_that_are_past_count_until_they_are_a_week_old() {
    let site = lab("[quota.user]\nweekly_gpu_hours = 20");
    book(&site.open(), "ada", "2 A100", "10h", json!({}));
    let later = site.open_at("2027-03-04T00:00Z".parse().unwrap());
    let offer = first_offer(&later, "ada", "2 T4", "3h");
    assert_eq!(clock(offer.start), "03-08 08:00");
    assert!(offer.warnings.concat().contains("within 7 days"), "{:?}", offer.warnings);
}

#[test]
fn an_extension_keeps_to_the_limits() {
    let broker = configured(LAB, "[quota.user]\nweekly_gpu_hours = 10\ngpus = 2");
    let first = book(&broker, "ada", "gpu: A100", "1h", json!({}));
    let second = book(&broker, "ada", "2 T4", "2h", json!({ "at": "10:00" }));
    let extend = |booking: &Booking, by| user(&broker, "ada").extend(&booking.id, request!("by": by));
    assert_eq!([extend(&first, "2h"), extend(&second, "3h")].map(refusal), [Code::OverQuota; 2]);
    assert_eq!(clock(extend(&second, "2h").unwrap().end), "14:00");
}

#[test]
fn nobody_books_further_ahead_than_allowed() {
    let broker = configured(LAB, "[quota.user]\nahead = '7d'\n[users.bob]\nquota = { ahead = '30d' }");
    let far = json!({ "at": "2027-03-20 10:00" });
    let error = try_book(&broker, "ada", "gpu: T4", "1h", far.clone()).unwrap_err();
    assert!(error.message().contains("at most 7d ahead"), "{error}");
    assert_eq!(clock(book(&broker, "bob", "gpu: T4", "1h", far).start), "03-20 10:00");
}

#[test]
fn a_class_of_card_has_its_own_weight_and_price() {
    let classes = "[[cards]]\ngoal = 'gpu: Ampere'\nweight = 4\ngpu_hour = 10";
    let broker = configured(LAB, &format!("[quota.user]\nweekly_gpu_hours = 10\n[prices]\ngpu_hour = 1\n{classes}"));
    assert_eq!(refusal(try_book(&broker, "ada", "gpu: A100", "3h", json!({}))), Code::OverQuota);
    assert_eq!(book(&broker, "ada", "gpu: A100", "2h", json!({})).cost, 20);
    assert_eq!(book(&broker, "bob", "gpu: T4", "10h", json!({})).cost, 10);
}

#[test]
fn a_class_goes_by_the_card_and_not_by_its_neighbours() {
    let node = "concept mixed : Node { cpus = 8, concept A100, concept T4 }";
    let broker = configured(node, "[prices]\ngpu_hour = 1\n[[cards]]\ngoal = 'gpu: Ampere'\ngpu_hour = 10");
    assert_eq!(["gpu: T4", "gpu: A100"].map(|goal| book(&broker, "ada", goal, "1h", json!({})).cost), [1, 10]);
}

#[test]
fn a_mistyped_class_of_card_is_refused_at_its_line() {
    let error = configure(&broker(LAB), "\n[[cards]]\ngoal = 'gpu: Ampeer'").unwrap_err();
    assert!(error.to_string().contains("site.toml:3"), "{error}");
}

#[test]
fn an_offer_that_waits_for_two_limits_names_both() {
    let broker = configured(LAB, "[quota.user]\ngpus = 2\nweekly_gpu_hours = 24");
    book(&broker, "ada", "2 A100", "10h", json!({}));
    let warning = first_offer(&broker, "ada", "gpu: T4", "10h").warnings.concat();
    assert!(warning.contains("3 cards at once") && warning.contains("within 7 days"), "{warning}");
}

#[test]
fn an_extension_that_a_limit_refuses_says_how_far_it_could_go() {
    let broker = configured(LAB, "[quota.user]\nweekly_gpu_hours = 10");
    let id = book(&broker, "ada", "2 A100", "3h", json!({})).id;
    let error = broker.extend(&id, request!("by": "5h")).unwrap_err();
    assert!(error.notes().concat().contains("until 2027-03-01T13:00"), "{:?}", error.notes());
}
