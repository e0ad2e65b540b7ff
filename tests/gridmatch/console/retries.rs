//! Requests that are sent again under a retry key.

use super::*;

fn keyed(server: &Server, key: &str, path: &str, body: &Value) -> Reply {
    server.send("POST", path, &[("content-type", "application/json"), ("idempotency-key", key)], &body.to_string())
}

fn an_extension_is_made_once(site: Site) {
    let (server, site) = served(site, LAB, PRICED);
    let other = site.serve(&[]);
    let path = &format!("/v1/bookings/{}/extend", server.book(json!({ "goal": "A100", "for": "1h" })));
    let extend = |server| keyed(server, "k", path, &json!({ "by": "1h" })).body;
    let replies = std::thread::scope(|scope| {
        let threads = [&server, &other, &server, &other].map(|server| scope.spawn(move || extend(server)));
        threads.map(|thread| thread.join().unwrap())
    });
    drop((server, other));
    assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
    assert_eq!(keyed(&site.serve(&[]), "k", path, &json!({ "by": "1h" })).body, replies[0]);
    assert_eq!(balance(&site.open(), "operator"), -20);
}

#[test]
fn an_extension_is_made_once_by_two_servers_at_a_time_and_after_a_restart() {
    an_extension_is_made_once(Site::new());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_extension_is_made_once_on_postgresql() {
    an_extension_is_made_once(Site::on_postgres());
}

#[test]
fn a_key_is_for_one_request_of_one_user_and_is_free_again_after_a_refusal() {
    let (server, site) = served(Site::new(), LAB, "");
    let grant = |key, add: i64| keyed(&server, key, "/v1/grants", &json!({ "account": "ada", "add": add }));
    assert_eq!([grant("a", 5).status, grant("a", 5).status, grant("a", 6).status], [200, 200, 409]);
    assert_eq!(keyed(&server, "b", "/v1/grants", &json!({ "account": "a/b", "add": 1 })).status, 400);
    assert_eq!((grant("b", 1).status, balance(&site.open(), "ada")), (200, 6));

    let headers = [("content-type", "application/json"), ("idempotency-key", "a"), ("gridmatch-user", "bob")];
    assert_eq!(server.send("POST", "/v1/notices", &headers, "{}").json()["user"], "bob");
}

#[test]
fn a_secret_is_made_once_and_is_not_stored() {
    let (server, site) = served(Site::new(), LAB, "");
    let id = server.book(json!({ "goal": "A100", "for": "1h" }));
    let [first, second] = [(); 2].map(|()| keyed(&server, "k", &format!("/v1/bookings/{id}/ticket"), &json!({})));
    assert!(second.body.contains("done at an earlier try"), "{}", second.body);
    let database = rusqlite::Connection::open(site.path("site.db")).unwrap();
    let stored: String = database.query_row("SELECT reply FROM retries", [], |row| row.get(0)).unwrap();
    assert!(!stored.contains(first.json()["ticket"].as_str().unwrap()));
    assert_eq!(
        server.post(&format!("/v1/bookings/{id}/claim"), json!({ "ticket": first.json()["ticket"] })).status,
        200
    );
}

#[test]
fn every_route_that_changes_something_takes_a_key() {
    let (server, _site) = served(Site::new(), LAB, "");
    let document = server.get("/openapi.json").json();
    let mut without_key = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let changing = methods.as_object().unwrap().iter().filter(|(method, _)| *method != "get");
        let lacks_key = |operation: &Value| !operation["parameters"].to_string().contains("Idempotency-Key");
        without_key.extend(changing.filter(|(_, operation)| lacks_key(operation)).map(|_| path.clone()));
    }
    without_key.retain(|path| !path.contains("/agent/") && !path.contains("/federation/"));
    without_key.sort();
    let only_read =
        "bookings/{id}/preview check compose explain match query simulations simulations/network why workflows/export";
    assert_eq!(without_key, Vec::from_iter(only_read.split(' ').map(|path| format!("/v1/{path}"))));
}
