//! What the console's first page asks a server for.

use gridmatch::{BatchRequest, BookingRequest, Broker, Options};
use jiff::Timestamp;

use crate::server::Server;
use crate::{median, ratio};

/// When the first bookings start. The server's clock is a day later, so that some are over and some are running.
const START: i64 = 1_700_000_000;
const HOUR: i64 = 3_600;

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap()
}

/// A server whose nodes have four cards and ten bookings each. Every user has 50 of those.
fn site(nodes: usize) -> Server {
    let concepts = format!("{nodes} concept n : Node {{ cpus = 64, memory = 512GiB, 4 concept A100 }}");
    let server = Server::start(concepts, &["--now", &time(START + 24 * HOUR).to_string()]);
    let mut options = Options::default();
    options.database = Some(server.database());
    options.now = Some(time(START));
    let broker = Broker::open(options).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for number in 1..=nodes {
        let mut batch = BatchRequest::default();
        for turn in 0..10 {
            let goal = format!("name = n-{number}, {} gpu: Gpu", random.usize(1..=4));
            let mut request = BookingRequest::new(goal, format!("{}h", random.usize(1..=12)));
            request.at = Some(time(START + 12 * HOUR * turn).to_string());
            request.user = Some(format!("user-{}", number % (nodes / 5)));
            batch.requests.push(request);
        }
        assert!(broker.book_all(&batch).unwrap().outcomes.iter().all(|outcome| outcome.booking.is_some()));
    }
    server
}

pub fn run() {
    let week = format!("after={}&before={}", time(START), time(START + 168 * HOUR));
    let paths = [
        "/v1/me".to_owned(),
        "/v1/allowances".to_owned(),
        "/v1/bookings?owner=user-1".to_owned(),
        "/v1/history?owner=user-1".to_owned(),
        format!("/v1/timeline?{week}"),
    ];
    let sites = [10_000, 1_000].map(site);
    let [many, few] = sites.each_ref().map(|server| {
        let client = server.client();
        let first_page = || paths.each_ref().map(|path| client.get(path, "user-1"));
        let [.., timeline] = first_page();
        assert_eq!(timeline["nodes"][24]["slots"].as_array().unwrap().len(), 10);
        median(101, first_page)
    });
    ratio("the first page's data: 10,000 nodes and 100,000 bookings / a tenth of each", (many, few), "at most 3");
}
