//! The calendar as a chart, and as documents for other programs.

use gridmatch::*;

use crate::fixture::*;
use crate::request;

const AWKWARD: &str = "<b>&\"a\";,";

fn busy() -> (Broker, Booking) {
    let broker =
        configured("2 concept n : Node { cpus = 8 }", "zone = 'UTC'\n[[maintenance]]\nstart = '18:00'\nfor = '1h'");
    let booked = broker
        .on_behalf_of(AWKWARD)
        .unwrap()
        .book(request!("goal": "cpus >= 4", "for": "6h", "at": "10:00", "nodes": 2));
    (broker, booked.unwrap())
}

#[test]
fn the_terminal_chart_has_a_lane_for_each_booking_that_a_node_has_at_once() {
    let site = Site::with("concept n1 : Node { cpus = 8 }");
    for (start, length) in [("09:00", "3h"), ("11:00", "2h"), ("12:00", "30m")] {
        site.json(&["book", "cpus >= 4", "--at", start, "--for", length]);
    }
    let chart = site.run(&["calendar", "--before", "14:00"]).out;
    let lanes = [[("·", 12), ("A", 36), ("C", 6), ("·", 18)], [("·", 36), ("B", 24), ("·", 12), ("", 0)]];
    let [first, second] = lanes.map(|lane| lane.map(|(mark, cells)| mark.repeat(cells)).concat());
    assert!(
        chart.contains(&format!("|Mon 13:00\nn1 {first}\n   {second}\n"))
            && chart.contains("   |Mon 08:00  |Mon 09:00"),
        "{chart}"
    );
}

#[test]
fn the_svg_chart_draws_each_slot_to_scale_and_keeps_names_as_text() {
    let svg = busy().0.calendar(request!("format": "svg", "before": "20:00")).unwrap().document.unwrap();
    let svg = roxmltree::Document::parse(&svg).unwrap();
    let widths = |class| {
        Vec::from_iter(
            svg.descendants().filter(|it| it.attribute("class") == Some(class)).filter_map(|it| it.attribute("width")),
        )
    };
    assert_eq!((widths("accepted"), widths("maintenance")), (vec!["449.0"; 2], vec!["74.0"; 2]));
    assert!(svg.descendants().any(|it| it.text() == Some(&format!("{AWKWARD}: 4 CPUs"))));
}

#[test]
fn icalendar_has_one_event_for_a_booking_and_counts_its_changes() {
    let (broker, booked) = busy();
    broker.extend(&booked.id, request!("by": "1h")).unwrap();
    let text = broker.calendar(request!("format": "ics")).unwrap().document.unwrap();
    let lines: Vec<_> = text.split("\r\n").collect();
    let expected = [
        "BEGIN:VEVENT",
        "SEQUENCE:1",
        "DTSTART:20270301T100000Z",
        "DTEND:20270301T170000Z",
        r"LOCATION:n-1\, n-2",
        r#"SUMMARY:<b>&"a"\;\,: cpus >= 4"#,
    ];
    expected.iter().for_each(|line| assert_eq!(lines.iter().filter(|it| *it == line).count(), 1, "{line} in {text}"));
}

#[test]
fn ws_agreement_has_a_term_and_a_guarantee_for_each_node() {
    let (broker, booked) = busy();
    let text = broker.agreement_document(&booked.id).unwrap();
    let document = roxmltree::Document::parse(&text).unwrap();
    let texts =
        |tag| Vec::from_iter(document.descendants().filter(|it| it.has_tag_name(tag)).filter_map(|it| it.text()));
    assert!(document.root_element().has_tag_name(("http://schemas.ggf.org/graap/2007/03/ws-agreement", "Agreement")));
    assert_eq!(
        [texts("AgreementInitiator"), texts("HostName"), texts("end")],
        [vec![AWKWARD], vec!["n-1", "n-2"], vec!["2027-03-01T16:00:00Z"; 2]]
    );
}

#[test]
fn an_open_reservation_shows_its_node_in_no_document() {
    let broker = broker("concept secret : Node { cpus = 8 }");
    let open = broker.book(request!("goal": "Node", "for": "1h", "at": "10:00", "open": true)).unwrap();
    let documents = [
        broker.agreement_document(&open.id).unwrap(),
        broker.calendar(request!("format": "ics")).unwrap().document.unwrap(),
    ];
    assert!(documents.iter().all(|text| text.contains(&open.id) && !text.contains("secret")));
    assert!(!ask(&broker, "GRAPH <urn:gridmatch:bookings> { ?a gm:node ?n }"));
}

#[test]
fn a_name_stays_text_in_a_spreadsheet_a_chart_a_calendar_and_a_graph() {
    let broker = broker("class A : Argument\n class B : Argument");
    let name = r#""=1+1\"<img onerror=x>\nEND:VEVENT""#;
    load(
        &broker,
        "odd.ttl",
        &format!(
            ":n a gm:Node ; gm:name {name} ; gm:load -1 . :t a gm:Activity ; gm:name {name} ; gm:input [ a :A ] ; gm:output [ a :B ] ."
        ),
    );
    book_at(&broker, "Node", "10:00", "1h").unwrap();
    let table = |format| {
        broker
            .query(request!("query": "SELECT ?name ?load { :n gm:name ?name ; gm:load ?load }", "format": format))
            .unwrap()
            .body
    };
    assert_eq!(table("csv"), "name,load\r\n\"'=1+1\"\"<img onerror=x>\nEND:VEVENT\",-1\r\n");
    assert!(table("text/csv").contains("\"=1+1"), "the standard's format is for programs");
    let [svg, ics] =
        ["svg", "ics"].map(|format| broker.calendar(request!("format": format)).unwrap().document.unwrap());
    assert!(
        roxmltree::Document::parse(&svg)
            .unwrap()
            .descendants()
            .any(|it| it.text() == Some("=1+1\"<img onerror=x> END:VEVENT"))
    );
    assert_eq!(ics.lines().filter(|line| line.starts_with("END:VEVENT")).count(), 1);
    let dot = composing(&broker, "A", "B", |it| it.format = Some("dot".into())).document.unwrap();
    assert!(dot.contains(r#"label="=1+1\"<img onerror=x> END:VEVENT\n"#), "{dot}");
}
