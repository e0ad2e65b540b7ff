//! Clocks and zones: `--now`, what counts as used, and the zone that times are shown in.

use gridmatch::*;

use crate::fixture::*;
use crate::request;

const LAB: &str = "concept n1 : Node { cpus = 8, 2 concept A100 }";

#[test]
fn a11_a_write_under_a_later_clock_respects_what_holds_by_the_real_one() {
    for flags in [&["--hold"][..], &[]] {
        let site = Site::live(LAB, "claim_within = '10m'");
        let first = site.json(&[&["book", "2 gpu: A100", "--for", "4h"], flags].concat());
        let second = site.json(&["--now", "in 1h", "book", "2 gpu: A100", "--for", "1h"]);
        assert_eq!(second["start"], first["end"], "{flags:?}");
    }
}

#[test]
fn a11_a_no_show_that_only_a_later_clock_made_is_ended_when_its_place_is_taken() {
    let site = Site::live(LAB, "claim_within = '10m'");
    let first = site.json(&["--now", "in 1h", "book", "2 gpu: A100", "--for", "4h"]);
    site.json(&["--now", "in 2h", "book", "2 gpu: A100", "--for", "1h"]);
    assert_eq!(site.json(&["show", first["id"].as_str().unwrap()])["state"], "terminated");
}

#[test]
fn a14_usage_ends_now_unless_an_end_is_given() {
    let site = Site::with(LAB);
    for start in ["08:00", "20:00"] {
        book_at(&site.open(), "2 gpu: A100", start, "4h").unwrap();
    }
    let used = |request: &UsageRequest| {
        let row = site.open_at(at("09:00")).usage(request).unwrap().rows.remove(0);
        (row.bookings, row.gpu_hours)
    };
    assert_eq!([used(request!()), used(request!("before": "2027-04-01"))], [(1, 2.0), (2, 16.0)]);
}

#[test]
fn a15_through_a_server_times_are_shown_in_the_zone_that_they_were_read_in() {
    let site = Site::with(LAB);
    configure(&site.open(), "zone = 'America/Chicago'").unwrap();
    let server = site.serve(&[]);
    let remote = |arguments: &[&str]| site.run(&[&["--server", &server.url], arguments].concat());
    let book = ["book", "Node", "--at", "8pm", "--for", "1h"];
    assert!(remote(&book).out.contains("20:00"));
    assert!(remote(&book).err.contains("21:00"));
    for command in ["bookings", "calendar", "history"] {
        assert_eq!(remote(&[command]).out, site.run(&[command]).out);
    }
    assert!(remote(&["--zone", "Asia/Tokyo", "bookings"]).out.contains("11:00"));
}
