//! Who has which card at what time.

use gridmatch::DrainRequest;

use super::*;

/// Each slot as `NODE KIND LABEL CARDS`.
fn slots(server: &Server, query: &str) -> Vec<String> {
    let timeline = server.get(&format!("/v1/timeline?{query}")).json();
    let of_node = |node: &Value| {
        let name = node["name"].as_str().unwrap();
        Vec::from_iter(rows(&node["slots"], &["kind", "label", "gpus"]).iter().map(|slot| format!("{name} {slot}")))
    };
    timeline["nodes"].as_array().unwrap().iter().flat_map(of_node).collect()
}

fn names(server: &Server, query: &str) -> Vec<String> {
    rows(&server.get(&format!("/v1/timeline?{query}")).json()["nodes"], &["name"])
}

#[test]
fn it_shows_the_past_and_follows_moves_and_cancellations() {
    let (server, site) = served(Site::new(), LAB, "");
    site.open_at(at("06:00")).book(&booking("name = n-2, A100", "1h", |it| it.user = Some("ada".into()))).unwrap();
    server.book(json!({ "goal": "2 A100", "for": "1h", "at": "12:00", "user": "bob" }));
    let cancelled = server.book(json!({ "goal": "A100", "for": "1h", "at": "14:00" }));
    server.book(json!({ "goal": "A100", "for": "1h", "at": "2027-06-01 14:00" }));
    site.open().cancel(&cancelled).unwrap();
    assert_eq!(slots(&server, ""), [r#"n-1 accepted bob ["gpu0","gpu1"]"#]);

    let mut drain = DrainRequest::default();
    drain.node = "n-1".into();
    site.open().drain(&drain).unwrap();
    let expected = [r#"n-2 completed ada ["gpu0"]"#, r#"n-2 accepted bob ["gpu0","gpu1"]"#];
    assert_eq!(slots(&server, "after=2027-03-01T00:00Z"), expected);
}

#[test]
fn nodes_are_chosen_by_goal_by_name_or_for_being_free_and_come_in_pages() {
    let (server, _site) = served(Site::new(), &format!("{LAB}\nconcept n-10 : Node {{ concept T4 }}"), "");
    server.book(json!({ "goal": "name = n-1, 2 A100", "for": "1h" }));
    server.book(json!({ "goal": "name = n-2, A100", "for": "1h" }));
    assert_eq!(names(&server, ""), ["n-1", "n-2", "n-10", "cpu"]);
    assert_eq!(names(&server, "limit=2&offset=1"), ["n-2", "n-10"]);
    assert_eq!(names(&server, "name=N-1"), ["n-1", "n-10"]);
    assert_eq!(names(&server, "free=true"), ["n-2", "n-10", "cpu"]);
    assert_eq!(names(&server, "free=true&goal=A100"), ["n-2"]);
}

#[test]
fn a_cards_clause_books_that_card_however_it_is_named() {
    let (server, site) = served(Site::new(), LAB, "");
    let node = ":m a gm:Node ; gm:name 'm' ; gm:hasGpu :left, :right, [ a gm:T4 ; gm:name 'a \"b\"' ] . :left a gm:A10 . :right a gm:H100 .";
    update(&site.open(), &format!("INSERT DATA {{ {node} }}"));
    for node in server.get("/v1/timeline?goal=Gpu").json()["nodes"].as_array().unwrap() {
        for card in node["cards"].as_array().unwrap().iter().rev() {
            let goal = format!("name = {}, {}", node["name"], card["clause"].as_str().unwrap());
            let reply = server.post("/v1/bookings", json!({ "goal": goal, "for": "1h", "dry_run": true })).json();
            assert_eq!(reply["allocations"][0]["gpus"], json!([card["name"]]), "{goal}: {reply}");
        }
    }
}

#[test]
fn the_bookings_of_format_2_are_on_it() {
    let site = Site::new();
    site.write("site.db", include_bytes!("../../formats/2.db"));
    let token = site.token("ada", "user");
    let timeline = site.serve(&[]).call(&token, "GET /v1/timeline", Value::Null).json();
    assert_eq!(rows(&timeline["nodes"][0]["slots"], &["kind", "label"])[0], "accepted operator");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_migration_lists_bookings_by_node_on_postgresql() {
    let (server, site) = served(Site::on_postgres(), LAB, "");
    update(&site.open(), r#"INSERT DATA { :odd a gm:Node ; gm:name 'é "x\\' ; gm:hasGpu [ a gm:T4 ] }"#);
    server.book(json!({ "goal": "Gpu", "nodes": 3, "for": "1h" }));
    let before = slots(&server, "");
    let migration = include_str!("../../../src/storage/migrations/postgresql/3.sql");
    let filling = &migration[migration.find("INSERT INTO holdings").unwrap()..];
    site.postgres.as_ref().unwrap().execute(&format!("SET search_path = gridmatch; DELETE FROM holdings; {filling}"));
    assert_eq!((before.len(), slots(&server, "")), (3, before));
}
