//! Offers and bookings on 10,000 nodes.

use std::path::Path;

use gridmatch::{BatchRequest, BookingRequest, Broker, File, LoadRequest, Options};
use jiff::Timestamp;

use crate::{median, ratio, timed};

const NODES: usize = 10_000;
/// A time in the past, because under a clock that is set ahead a broker also checks the bookings that stand in real time.
pub const NOW: i64 = 1_700_000_000;
const HOUR: i64 = 3_600;
/// Longer than any gap between two bookings.
const WANTED: i64 = 2 * HOUR;

/// For each node, the start and end of each booking, in order.
type Bookings = Vec<Vec<(i64, i64)>>;

pub fn run() {
    let [none, few, many] = [(); 3].map(|()| site(None));
    fill(&few, 1);
    let booked = fill(&many, 10);
    let offer_time = |broker: &Broker, nodes| median(51, || earliest(broker, nodes));
    ratio(
        "an offer with 100,000 bookings / with none, in memory",
        (offer_time(&many, 1), offer_time(&none, 1)),
        "at most 10",
    );
    ratio("an offer with 100,000 bookings / with 10,000", (offer_time(&many, 1), offer_time(&few, 1)), "at most 3");

    let (naively, start) = timed(|| earliest_by_trying(&booked, 8));
    assert_eq!(start, earliest(&many, 8));
    ratio("8 nodes, 90% full: each start on each node / an offer", (naively, offer_time(&many, 8)), "at least 20");

    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    durable(folder.path());
    stored(folder.path());
}

/// Every card is booked for 10 to 12 hours. One booking of an hour, ahead of those, is cancelled and made again. Each
/// waiter needs longer than that, so none can move up.
pub fn waiting() {
    let lab = |waiters: usize| {
        let broker = site(None);
        let mut random = fastrand::Rng::with_seed(1);
        let at = |start: i64| Some(Timestamp::from_second(NOW + start).unwrap().to_string());
        for number in 1..=NODES {
            let mut request = BookingRequest::new(
                format!("name = n-{number}, 4 gpu: Gpu"),
                format!("{}s", random.i64(10 * HOUR..12 * HOUR)),
            );
            request.at = at(HOUR + HOUR / 2);
            broker.book(&request).unwrap();
        }
        for number in 0..waiters {
            let goal = format!("{} gpu: {}", random.usize(1..=4), ["Gpu", "Ampere", "A100"][number % 3]);
            let mut request = BookingRequest::new(goal, format!("{}m", random.usize(120..480)));
            request.user = Some(format!("user-{}", number % 40));
            request.wait = true;
            assert!(broker.book(&request).unwrap().waiting);
        }
        broker
    };
    let cancellation = |broker: &Broker| {
        let mut request = BookingRequest::new("4 gpu: Gpu", "1h");
        request.at = Some(Timestamp::from_second(NOW + HOUR / 2).unwrap().to_string());
        let id = broker.book(&request).unwrap().id;
        timed(|| broker.cancel(&id).unwrap()).0
    };
    let labs = [lab(1_000), lab(0)];
    let starts = || {
        let pages = labs[0].bookings(&serde_json::from_value(serde_json::json!({ "owner": "user-1" })).unwrap());
        Vec::from_iter(pages.unwrap().bookings.into_iter().map(|it| it.start))
    };
    let before = starts();
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..1_001 {
        times.iter_mut().zip(&labs).for_each(|(times, lab)| times.push(cancellation(lab)));
    }
    assert_eq!(starts(), before);
    let [crowded, empty] = times.map(|mut times| *times.select_nth_unstable(500).1);
    ratio("a cancellation that helps nobody, with 1,000 waiting / with none", (crowded, empty), "at most 3");
}

pub fn open(database: Option<&Path>, now: i64) -> Broker {
    let mut options = Options::default();
    (options.database, options.now) = (database.map(Path::to_owned), Some(Timestamp::from_second(now).unwrap()));
    Broker::open(options).unwrap()
}

pub fn site(database: Option<&Path>) -> Broker {
    let (broker, nodes) =
        (open(database, NOW), format!("{NODES} concept n : Node {{ cpus = 64, memory = 512GiB, 4 concept A100 }}"));
    broker.load(&LoadRequest::new([File::new("site.concepts", nodes)])).unwrap();
    broker
}

/// Every node is busy now. Bookings take 1 to 8 hours and leave gaps of up to one, which makes the calendar 90% full.
pub fn fill(broker: &Broker, each: usize) -> Bookings {
    let mut random = fastrand::Rng::with_seed(1);
    let on_node = |number: usize| {
        let (mut batch, mut start) = (BatchRequest::default(), NOW);
        let booking = |_| {
            let (length, from) = (random.i64(HOUR..8 * HOUR), start);
            let mut request = BookingRequest::new(format!("name = n-{number}, 4 gpu: Gpu"), format!("{length}s"));
            request.at = Some(Timestamp::from_second(from).unwrap().to_string());
            batch.requests.push(request);
            start += length + random.i64(1..HOUR);
            (from, from + length)
        };
        let intervals = (0..each).map(booking).collect();
        assert!(broker.book_all(&batch).unwrap().outcomes.iter().all(|outcome| outcome.booking.is_some()));
        intervals
    };
    (1..=NODES).map(on_node).collect()
}

fn earliest(broker: &Broker, nodes: usize) -> i64 {
    let mut request = BookingRequest::new("2 gpu: Ampere", format!("{WANTED}s"));
    (request.nodes, request.limit) = (Some(nodes), Some(1));
    broker.offer(&request).unwrap().offers[0].start.as_second()
}

/// Only the end of a booking can be the earliest start. A node is tried by binary search.
fn earliest_by_trying(booked: &Bookings, nodes: usize) -> i64 {
    let starts = std::collections::BTreeSet::from_iter(booked.iter().flatten().map(|(_, end)| *end));
    let is_free = |own: &[(i64, i64)], start| {
        own.get(own.partition_point(|it| it.1 <= start)).is_none_or(|it| it.0 >= start + WANTED)
    };
    starts.into_iter().find(|start| booked.iter().filter(|own| is_free(own, *start)).nth(nodes - 1).is_some()).unwrap()
}

/// The two take turns, so that both meet the disk in the same mood.
fn durable(folder: &Path) {
    let (broker, request) = (site(Some(&folder.join("durable.db"))), BookingRequest::new("gpu: Ampere", "1h"));
    let row = serde_json::to_string(&broker.book(&request).unwrap()).unwrap();
    let bare = rusqlite::Connection::open(folder.join("bare.db")).unwrap();
    bare.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (body TEXT)").unwrap();
    let mut insert = bare.prepare("INSERT INTO rows VALUES (?)").unwrap();
    let turns =
        (0..2_000).map(|_| (timed(|| insert.execute([&row]).unwrap()).0, timed(|| broker.book(&request).unwrap()).0));
    let times = turns.reduce(|sum, turn| (sum.0 + turn.0, sum.1 + turn.1)).unwrap();
    ratio("2,000 bare SQLite commits / 2,000 durable bookings", times, "at least 0.5");
}

/// Offers from a database file, while its bookings stand and once they are over.
fn stored(folder: &Path) {
    let [unused, used] = ["unused.db", "used.db"].map(|name| folder.join(name));
    site(Some(&unused));
    fill(&site(Some(&used)), 10);
    let offer = |broker: Broker| median(201, || earliest(&broker, 1));
    let standing = (offer(open(Some(&used), NOW)), offer(open(Some(&unused), NOW)));
    ratio("an offer with 100,000 bookings / with none, in a database file", standing, "at most 10");
    let later = |database: &Path| open(Some(database), NOW + 1_000 * HOUR);
    let start_up = |database: &Path| median(5, || earliest(&later(database), 1));
    ratio(
        "start-up and a first offer, with 100,000 finished bookings / with none",
        (start_up(&used), start_up(&unused)),
        "about 1",
    );
    ratio("a later offer, likewise", (offer(later(&used)), offer(later(&unused))), "about 1");
}
