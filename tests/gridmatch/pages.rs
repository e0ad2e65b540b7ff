//! Lists and the calendar are bounded, and come in pages.

use gridmatch::*;
use serde_json::{Value, json};

use crate::fixture::*;
use crate::request;

fn length(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

fn busy_calendar() -> Broker {
    let weekly = "zone = 'UTC'\n[[maintenance]]\nstart = 'sunday 9:00'\nfor = '2h'\nevery = 'week'";
    let broker = configured("1200 concept n : Node { cpus = 1 }", weekly);
    book_at(&broker, "Node", "2037-03-03", "1h").unwrap();
    broker
}

#[test]
fn a9_a_far_booking_does_not_stretch_the_calendar() {
    let broker = busy_calendar();
    let page = broker.calendar(request!()).unwrap();
    assert_eq!((clock(page.end), page.later), ("03-02 08:00".to_owned(), "2037-03-03T00:00Z".parse().ok()));
    assert_eq!(broker.calendar(request!("after": page.later)).unwrap().nodes[0].slots[0].kind, "accepted");
    assert!(broker.calendar(request!("format": "ics")).unwrap().document.unwrap().contains("20370303"));
}

#[test]
fn a9_a_long_period_is_cut_and_its_nodes_come_in_pages() {
    let broker = busy_calendar();
    let mut names = std::collections::BTreeSet::new();
    let mut offset = Some(0);
    while offset.is_some() {
        let page = broker.calendar(request!("before": "2040-01-01", "limit": 1_000_000, "offset": offset)).unwrap();
        assert_eq!(page.end.to_string(), "2028-03-01T08:00:00Z");
        assert!(page.nodes.iter().map(|row| row.slots.len()).sum::<usize>() < 20_100);
        names.extend(page.nodes.into_iter().map(|row| row.node));
        offset = page.next;
    }
    assert_eq!(names.len(), 1200);
}

#[test]
fn a9_a_server_gives_a_page_and_the_command_line_all() {
    let site = Site::with("concept n : Node { cpus = 2000 }");
    configure(&site.open(), "[prices]\ncpu_hour = 1").unwrap();
    for _ in 0..2 {
        site.open()
            .book_all(request!("requests": vec![json!({ "goal": "Node", "cpus": 1, "for": "1h" }); 510]))
            .unwrap();
    }
    let server = site.serve(&[]);
    let lists = [
        ("/v1/bookings?", &["bookings"][..], "/bookings"),
        ("/v1/history?", &["history"], "/events"),
        ("/v1/accounts?account=operator&", &["credits", "operator"], "/accounts/0/postings"),
    ];
    for (path, command, list) in lists {
        for limit in ["", "limit=1000000"] {
            let page = server.get(&format!("{path}{limit}")).json();
            assert!(length(page.pointer(list).unwrap()) == 1000 && !page["next"].is_null(), "{path}{limit}");
        }
        let whole = site.json(&[&["--server", &server.url], command].concat());
        assert_eq!(length(whole.pointer(list).unwrap()), 1020);
        assert_eq!(whole, site.json(command));
    }
}

#[test]
fn a9_a_large_limit_is_never_an_error() {
    let site = Site::with(&format!("3 concept n : Node {{ cpus = 1 }}\n{}", tools("t: A > B")));
    let server = site.serve(&[]);
    for list in ["nodes", "runs", "usage", "accounts", "tokens", "views", "deployments", "changes", "calendar"] {
        assert_eq!(server.get(&format!("/v1/{list}?limit=1000000000")).status, 200, "{list}");
    }
    let requests = [
        ("match", json!({ "goal": "Node", "limit": 1_000_000_000 })),
        ("offers", json!({ "goal": "Node", "for": "1h", "limit": 1_000_000_000 })),
        ("compose", json!({ "have": "A", "want": "B", "limit": 1_000_000_000 })),
    ];
    for (route, request) in requests {
        assert_eq!(server.post(&format!("/v1/{route}"), request).status, 200, "{route}");
    }
    let page = server.get("/v1/nodes?limit=1&offset=1").json();
    assert_eq!((&page["nodes"][0]["name"], &page["next"]), (&json!("n-2"), &json!(2)));
}
