//! SQLite files: damaged ones, foreign ones, and those of every format version.

use gridmatch::*;

use crate::fixture::*;

#[test]
fn a_damaged_or_foreign_file_is_named_as_such() {
    let site = Site::with("concept n : Node { }");
    rusqlite::Connection::open(site.path("site.db")).unwrap().execute("UPDATE log SET checksum = 1", []).unwrap();
    assert!(site.open().status().unwrap_err().message().contains("`site.concepts` does not match its checksum"));
    site.write("notes.txt", "not a database, but somebody's notes");
    let outcome = site.run(&["--db", "notes.txt", "load", "site.concepts"]);
    assert_eq!((outcome.status, outcome.err.trim()), (3, "error: notes.txt: this is not a gridmatch database"));
    assert_eq!(std::fs::read_to_string(site.path("notes.txt")).unwrap(), "not a database, but somebody's notes");
}

#[test]
fn a_database_of_every_format_version_opens_whole() {
    let newest = broker("").status().unwrap().format;
    for version in 1..=newest {
        let site = Site::new();
        site.write("site.db", std::fs::read(repository().join(format!("tests/formats/{version}.db"))).unwrap());
        let broker = site.open();
        let loaded = broker.status().unwrap().sources.into_iter().filter(|source| source.kind != "built-in");
        let loaded: Vec<_> =
            loaded.map(|source| format!("{} {} {}", source.name, source.triples, source.rules)).collect();
        assert_eq!(
            loaded,
            ["csv 5 0", "default 2 0", "lab.concepts 10 0", "notes.trig 2 0", "tag.rules 0 1", "view/small 0 0"]
        );
        assert_eq!(exact(&broker, "2 gpu: Ampere, cost = 3, rack = 7, Tagged"), ["n1"]);
        assert!(ask(&broker, "GRAPH <urn:g> { [] ?p 'é'@fr, '01'^^xsd:int } GRAPH <urn:kept> { ?s ?q 1 }"));
        assert_eq!(matching(&broker, "cpus = 2", |it| it.view = Some("small".into())).counts.exact, 1);
        let mut all = BookingsRequest::default();
        all.all = true;
        let bookings = broker.bookings(&all).unwrap().bookings;
        assert_eq!(
            bookings.iter().map(|it| (it.state, it.allocations[0].gpus.len())).collect::<Vec<_>>(),
            [(BookingState::Accepted, 1), (BookingState::Cancelled, 1)]
        );
        assert_eq!(broker.book(&booking("gpu: A100", "2h", |it| it.key = Some("k".into()))).unwrap(), bookings[0]);
        assert_eq!(
            (balance(&broker, "operator"), broker.configuration().unwrap().text.lines().next()),
            (97, Some("cleanup = '10m'"))
        );
        assert_eq!(
            ["10:05", "friday 9:00"].map(|start| refusal(book_at(&broker, "Node", start, "1h"))),
            [Code::NoSlot; 2]
        );
        assert_eq!(broker.tokens().unwrap().tokens[0].role, Role::Provider);
        assert_eq!(broker.events(&EventsRequest::default()).unwrap().events[2].change, Some(Change::Cancelled));
    }
}

#[test]
fn every_kind_of_record_of_format_2_opens_whole() {
    let site = Site::new();
    site.write("site.db", include_bytes!("../formats/2-records.db"));
    let listed = |command: &[&str], list: &str, keys: &[&str]| crate::peers::rows(&site.json(command)[list], keys);
    assert_eq!(listed(&["runs", "--all"], "runs", &["id"]), ["n3hwyh6674", "w6ex7b74g3"]);
    assert!(site.run(&["logs", "n3hwyh6674"]).out.contains("hello\n"));
    assert_eq!(
        listed(&["deployments"], "deployments", &["activity", "node", "state"]),
        ["tool n1 deployed", "viewer n1 installing"]
    );
    // Its batch system has given the node to others from 8:00 to 12:00.
    let broker = site.open();
    assert_eq!(refusal(book_at(&broker, "Node", "tomorrow 11:00", "1h")), Code::NoSlot);
    book_at(&broker, "Node", "tomorrow 12:00", "1h").unwrap();
    assert_eq!(listed(&["peer", "list"], "peers", &["name", "confidence"]), ["lyon 9"]);
    assert_eq!(listed(&["show", "7d90a0dd4c16"], "allocations", &["node", "broker"]), ["far lyon"]);
}

#[test]
fn a_forwarded_booking_of_format_2_counts_towards_quotas_and_is_not_charged() {
    let site = Site::new();
    site.write("site.db", include_bytes!("../formats/2-records.db"));
    // Its one forwarded booking is made to stand, for the whole of the second of March and at a price.
    let standing = "UPDATE records SET is_open = 1, body = json_remove(json_set(body, '$.phase', 'booked',
        '$.parts[0].seen.state', 'accepted', '$.parts[0].seen.cost', 24,
        '$.parts[0].seen.start', :start, '$.parts[0].seen.allocations[0].start', :start,
        '$.parts[0].seen.end', :end, '$.parts[0].seen.allocations[0].end', :end), '$.parts[0].seen.history[2]')
        WHERE kind = 'delegation'";
    let times = [(":start", "2027-03-02T00:00:00Z"), (":end", "2027-03-03T00:00:00Z")];
    rusqlite::Connection::open(site.path("site.db")).unwrap().execute(standing, &times).unwrap();
    let broker = site.open();
    let before = balance(&broker, "operator");
    load(&broker, "hopper.concepts", "concept h1 : Node { cpus = 8, concept H100 }");
    configure(&broker, "[quota.user]\ngpu_hours = 25").unwrap();
    let error = broker.book(&booking("H100", "2h", |it| it.user = Some("operator".into()))).unwrap_err();
    assert!(error.message().contains("operator would hold 26 GPU hours"), "{error}");
    let shown = broker.booking("7d90a0dd4c16").unwrap();
    assert_eq!((shown.state, shown.cost, shown.history.len()), (BookingState::Accepted, 24, 2));
    assert_eq!(balance(&broker, "operator"), before);
}
