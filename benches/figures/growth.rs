//! What size costs: opening a large database, and loading ten times as much.

use std::time::Duration;

use gridmatch::*;

use crate::planning::{NOW, open};
use crate::{challenge, heap, matching, median, planning, ratio, timed};

pub fn opening() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (database, request) =
        (folder.path().join("site.db"), LoadRequest::new([File::new("site.concepts", matching::site(100_000))]));
    let (loading, _) = timed(|| open(Some(&database), NOW).load(&request).unwrap());
    let opening = median(3, || open(Some(&database), NOW).query(&QueryRequest::new("ASK {}")).unwrap());
    ratio("100,000 nodes: first loading / opening", (loading, opening), "at least 3");
}

pub fn scaling() {
    compare(
        "nodes",
        [10_000, 100_000].map(|count| {
            let request = LoadRequest::new([File::new("site.concepts", matching::site(count))]);
            cost(|broker| _ = broker.load(&request).unwrap(), None)
        }),
    );
    compare(
        "activities",
        [2_000, 20_000].map(|count| {
            let [taxonomy, services, _] = challenge::generated(count, 1);
            let request =
                ImportRequest::new("wsc", [File::new("taxonomy.xml", taxonomy), File::new("services.xml", services)]);
            cost(|broker| _ = broker.import(&request).unwrap(), None)
        }),
    );
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    compare(
        "bookings",
        [1, 10].map(|each| {
            let database = folder.path().join(format!("{each}.db"));
            planning::fill(&planning::site(Some(&database)), each);
            cost(|broker| _ = broker.offer(&BookingRequest::new("Node", "1h")).unwrap(), Some(&database))
        }),
    );
}

/// The time and the peak heap of the work, on a broker that has already read its sources.
fn cost(work: impl Fn(&Broker), database: Option<&std::path::Path>) -> (Duration, usize) {
    let ready = || {
        let broker = open(database, NOW);
        broker.query(&QueryRequest::new("ASK {}")).map(|_| broker).unwrap()
    };
    let (time, broker) = ((0..3).map(|_| ready()).map(|broker| timed(|| work(&broker)).0).min().unwrap(), ready());
    heap::start_counting();
    work(&broker);
    heap::stop_counting();
    (time, heap::peak())
}

fn compare(what: &str, [small, large]: [(Duration, usize); 2]) {
    ratio(&format!("ten times the {what}"), (large.0, small.0), "at most 12");
    let [small, large] = [small, large].map(|(_, bytes)| bytes as f64 / 1e6);
    println!("  peak heap: {large:.0} / {small:.0} MB = {:.2} (target: at most 12)", large / small);
}
