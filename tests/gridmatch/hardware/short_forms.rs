//! Goals and requests as people type them.

use gridmatch::*;

use super::{LAB, book, found, lab};
use crate::fixture::*;

#[test]
fn each_short_form_is_understood_as_its_long_form() {
    let broker = lab();
    for (long, shorts) in [
        ("gpu: A100", "A100|a100|1 A100|nvidia-a100"),
        ("2 gpu: A100", "2 A100|a100:2|2 x A100|A100 x2|2 x A100|A100, gpus >= 2|gpus >= 2, A100|gpu:a100:2"),
        ("4 gpu: A100", "4 A100, gpus >= 2"),
        ("2 gpu: RTX4090", "2 RTX 4090|2x 4090"),
        ("os: Linux", "Linux"),
        ("gpu { memory >= 24GB }", "vram >= 24GB|vram >= 24G"),
        ("2 gpu: A100 { memory >= 80GB }", "2 A100, vram >= 80GB"),
        ("4 gpu: A100 { supports = Bf16 }", "4 A100, supports = bf16"),
    ] {
        for short in shorts.split('|') {
            assert_eq!(matches(&broker, short).goal, matches(&broker, long).goal, "{short}");
        }
    }
}

#[test]
fn a_condition_on_each_card_adds_no_card_to_a_booking() {
    let goal = r#"4 A100, canRun = "torch 2.8+cu128", vram >= 40GB"#;
    assert_eq!(book(&lab(), goal), "a100 gpu0 gpu1 gpu2 gpu3");
}

#[test]
fn a_condition_on_each_card_holds_for_all_the_clauses() {
    let broker = imported("csv", "name,gpus\nlarge,1 x H100 + 1 x A100\nsmall,1 x H100 + 1 x T4\n");
    assert_eq!(found(&broker, "H100, gpus >= 2"), "");
    assert_eq!(found(&broker, "H100, NvidiaGpu, vram >= 40GB"), "large");
}

#[test]
fn a_bare_g_in_a_lower_bound_on_a_cards_memory_is_as_cards_are_sold() {
    let broker =
        imported("csv", "name,memory,gpus,gpu model,gpu memory\na,24GB,1,3090,24GB\nb,24GiB,1,4090,24564 MiB\n");
    assert_eq!(found(&broker, "gpu { memory >= 24G }"), "a b");
    assert_eq!(found(&broker, "gpu { memory >= 24GiB }"), "");
    assert_eq!(found(&broker, "memory >= 24G"), "b");
}

#[test]
fn a_miss_by_gigabytes_against_gibibytes_is_pointed_out() {
    let broker = lab();
    let said = messages(&matches(&broker, "memory >= 512GiB").warnings);
    assert!(said.contains("3 more nodes would match with 512GB for 512GiB"), "{said}");
    assert_eq!(messages(&matches(&broker, "memory >= 600GiB").warnings), "");
    let refused = messages(&[book_at(&broker, "vram >= 80GiB", "09:00", "1h").unwrap_err()]);
    assert!(refused.contains("80GB for 80GiB"), "{refused}");
}

#[test]
fn a_rank_by_size_is_printed_with_units() {
    let found = matching(&lab(), "H100 or MI210", |it| it.rank = Some("memory".into()));
    assert_eq!(Vec::from_iter(found.matches.iter().map(|it| it.summary.rank.concat())), ["1TB", "512GB"]);
}

#[test]
fn a_booking_can_be_given_its_end() {
    let broker = lab();
    let until = |at: Option<&str>, end: &str| {
        let booked = broker.book(&booking("H100", "", |it| {
            it.at = at.map(str::to_owned);
            it.until = Some(end.to_owned());
        }))?;
        Ok::<_, Error>([booked.start, booked.end].map(clock))
    };
    assert_eq!(until(None, "tonight").unwrap(), ["08:00", "20:00"]);
    assert_eq!(until(Some("tonight"), "tomorrow at 9").unwrap(), ["20:00", "03-02 09:00"]);
    assert_eq!(refusal(until(Some("tomorrow at 9"), "2027-03-01 20:00")), Code::BadValue);
    let both = broker.book(&booking("H100", "1h", |it| it.until = Some("tonight".into())));
    assert!(both.unwrap_err().message().contains("until"));
}

#[test]
fn a_dry_run_says_what_would_be_booked_and_books_nothing() {
    let site = Site::new();
    site.write("lab.csv", LAB);
    site.json(&["import", "csv", "lab.csv"]);
    let tried = site.json(&["book", "8 H100", "--for", "2h", "--dry-run"]);
    assert_eq!(site.json(&["bookings"])["bookings"], serde_json::json!([]));
    let booked = site.json(&["book", "8 H100", "--for", "2h"]);
    assert_eq!(tried["allocations"], booked["allocations"]);
    assert_eq!(site.run(&["book", "8 H100", "--for", "2h", "--at", "now", "--dry-run"]).status, 1);
}
