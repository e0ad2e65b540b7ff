//! What a change would cost, and what a user may still have.

use super::*;

#[test]
fn each_preview_changes_nothing_and_says_what_the_change_then_does() {
    let (server, site) = served(Site::new(), LAB, PRICED);
    let broker = site.open();
    let changes = [
        ("extend", json!({ "by": "90m" }), 30),
        ("shorten", json!({ "by": "2h" }), -30),
        ("release", json!({ "gpu": "gpu1" }), -25),
        ("complete", json!({}), -50),
        ("cancel-with-jobs", json!({}), -50),
        ("terminate", json!({ "reason": "repair" }), -80),
    ];
    for (name, request, charge) in changes {
        let id = server.book(json!({ "goal": "2 A100", "for": "4h" }));
        let before = (broker.booking(&id).unwrap(), balance(&broker, "operator"));
        let preview = server.post(&format!("/v1/bookings/{id}/preview"), json!({ name: request })).json();
        assert_eq!((broker.booking(&id).unwrap(), balance(&broker, "operator")), before, "{name}");

        let after = server.post(&format!("/v1/bookings/{id}/{name}"), request).json();
        assert_eq!((&preview["booking"], &preview["charge"]), (&after, &json!(charge)), "{name}");
        assert_eq!(preview["balance"], balance(&broker, "operator"), "{name}");
        _ = broker.cancel(&id);
    }
}

#[test]
fn a_preview_names_who_would_move_up_and_covers_all_dates_of_a_series() {
    let (server, _site) = served(Site::new(), "concept n : Node { concept A100 }", PRICED);
    let id = server.book(json!({ "goal": "A100", "for": "20h", "at": "12:00", "every": "day", "times": 2 }));
    server.book(json!({ "goal": "A100", "for": "8h", "at": "12:00", "wait": true, "user": "bob" }));
    let preview = server.post(&format!("/v1/bookings/{id}/preview"), json!({ "cancel": {} })).json();
    assert_eq!(preview["charge"], -400);
    assert_eq!(rows(&preview["affected"], &["owner", "change"]), ["bob moved-up"]);
}

#[test]
fn a_preview_is_refused_as_the_change_would_be_with_what_would_work() {
    let (server, _site) = served(Site::new(), "concept n : Node { concept A100 }", "");
    let path = format!("/v1/bookings/{}/preview", server.book(json!({ "goal": "A100", "for": "1h" })));
    server.book(json!({ "goal": "A100", "for": "1h", "at": "10:00" }));
    let error = &server.post(&path, json!({ "extend": { "by": "3h" } })).json()["error"];
    assert_eq!(error["alternatives"][0]["set"]["until"], "2027-03-01T10:00:00Z");
    let as_bob = [("content-type", "application/json"), ("gridmatch-user", "bob")];
    assert_eq!(server.send("POST", &path, &as_bob, r#"{"cancel": {}}"#).status, 403);
}

#[test]
fn allowances_count_what_the_limits_count() {
    let limits =
        "[quota.user]\ngpus = 3\ngpu_hours = 50\nweekly_gpu_hours = 40\n[projects.lab]\nmembers = ['operator']";
    let (server, _site) = served(Site::new(), LAB, &format!("{PRICED}\n{limits}"));
    for (goal, at) in [("2 A100", "10:00"), ("A100", "12:00"), ("A100", "2027-04-01 10:00")] {
        server.book(json!({ "goal": goal, "for": "4h", "at": at }));
    }
    let parties = &server.get("/v1/allowances").json()["parties"];
    assert_eq!(rows(parties, &["account", "balance"]), ["operator 0", "project/lab -160"]);
    let taken = ["gpu_hours 16.0 50", "gpus 3.0 3", "weekly_gpu_hours 12.0 40"];
    assert_eq!(rows(&parties[0]["limits"], &["limit", "held", "most"]), taken);
}

#[test]
fn a_maintenance_window_is_taken_out_and_the_rest_of_the_file_stays_as_it_was_written() {
    let window = |name: &str| format!("[[maintenance]]\nname = '{name}'\nstart = '2027-03-02T08:00Z'\nfor = '1h'\n");
    let rest = format!("\n# Ask before moving this.\n{}[prices]\ngpu_hour = 1\n", window("power"));
    let (server, site) = served(Site::new(), LAB, &format!("zone = 'UTC'\n{}{rest}", window("fans")));
    assert_eq!(rows(&server.get("/v1/maintenance").json()["maintenance"], &["name", "nodes"]), ["fans 3", "power 3"]);
    let remove = || server.post("/v1/maintenance/removals", json!({ "name": "fans", "start": "2027-03-02T08:00:00Z" }));
    assert_eq!([remove().status, remove().status], [200, 404]);
    assert_eq!(site.open().configuration().unwrap().text, format!("zone = 'UTC'\n{rest}"));
}

#[test]
fn windows_of_one_name_and_start_are_told_apart_by_their_nodes() {
    let window = |node| format!("[[maintenance]]\nnodes = 'name = {node}'\nstart = '2027-03-02T08:00Z'\nfor = '1h'\n");
    let (server, _site) = served(Site::new(), LAB, &format!("zone = 'UTC'\n{}{}", window("n-1"), window("n-2")));
    let mut request = json!({ "name": "maintenance", "start": "2027-03-02T08:00:00Z" });
    assert_eq!(server.post("/v1/maintenance/removals", request.clone()).json()["error"]["code"], "ambiguous");
    request["goal"] = json!("name = n-2");
    let left = &server.post("/v1/maintenance/removals", request).json()["maintenance"];
    assert_eq!(rows(left, &["goal"]), ["name = n-1"]);
}

#[test]
fn a_dry_run_of_a_drain_names_the_bookings_that_would_move() {
    let (server, site) = served(Site::new(), LAB, "");
    let id = server.book(json!({ "goal": "2 A100", "for": "1h", "at": "12:00" }));
    let reply = server.post("/v1/drain", json!({ "node": "n-1", "dry_run": true })).json();
    assert_eq!(rows(&reply["consequences"]["bookings"], &["id", "cause"]), [format!("{id} n-1 is drained")]);
    assert_eq!(nodes(&site.open().booking(&id).unwrap().allocations), "n-1");
    assert!(exact(&site.open(), "state = drained").is_empty());
}
