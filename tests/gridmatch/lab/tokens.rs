//! The tokens that users make for themselves, and the login that stores one.

use super::*;

fn create(server: &Server, token: &str, request: Value) -> Reply {
    server.call(token, "POST /v1/tokens", request)
}

fn role_of(server: &Server, token: &Value) -> Value {
    server.call(text(&token["token"]), "GET /v1/me", Value::Null).json()["role"].clone()
}

/// Runs a command as someone at their own machine, who has no database.
pub fn at_home(site: &Site, arguments: &[&str]) -> Outcome {
    let mut command = site.command(arguments);
    command.env_remove("GRIDMATCH_DB").env_remove("GRIDMATCH_NOW").env("XDG_CONFIG_HOME", site.path("config"));
    command.output().unwrap().into()
}

#[test]
fn a_personal_token_expires() {
    let site = lab("longest_token = '30d'");
    let first = site.token("ada", "user");
    let server = site.serve(&[]);
    let made = create(&server, &first, json!({ "label": "laptop" })).json();
    assert_eq!((&made["expires"], role_of(&server, &made)), (&json!("2027-03-31T08:00:00Z"), json!("user")));
    assert_eq!(create(&server, &first, json!({ "for": "31d" })).status, 400);
    let later = site.serve(&["--now", "2027-03-31T08:00Z"]);
    let refused = later.call(text(&made["token"]), "GET /v1/me", Value::Null);
    assert!(refused.status == 401 && refused.body.contains("expired"), "{}", refused.body);
}

#[test]
fn a_personal_token_cannot_make_one_that_outlives_it() {
    let site = lab("");
    let first = site.token("ada", "user");
    let server = site.serve(&[]);
    let short = create(&server, &first, json!({ "for": "1d" })).json();
    assert_eq!(create(&server, text(&short["token"]), json!({})).json()["expires"], short["expires"]);
}

#[test]
fn a_user_makes_no_token_for_another_name_or_role() {
    let site = lab("");
    let token = site.token("ada", "user");
    let server = site.serve(&[]);
    for request in [
        json!({ "name": "bob" }),
        json!({ "role": "provider" }),
        json!({ "name": "ada", "role": "admin" }),
        json!({ "role": "agent" }),
        json!({ "role": "peer" }),
    ] {
        assert_eq!(create(&server, &token, request.clone()).status, 403, "{request}");
    }
}

#[test]
fn a_personal_token_never_exceeds_its_makers_present_role() {
    let site = lab("");
    let [as_admin, as_user] = ["admin", "user"].map(|role| site.json(&["token", "create", "ada", "--role", role]));
    let server = site.serve(&[]);
    let own = create(&server, text(&as_admin["token"]), json!({ "role": "admin" })).json();
    assert_eq!(role_of(&server, &own), "admin");
    site.json(&["token", "revoke", text(&as_admin["id"])]);
    assert_eq!(role_of(&server, &own), "user");
    site.json(&["token", "revoke", text(&as_user["id"])]);
    assert_eq!(role_of(&server, &own), Value::Null);
}

#[test]
fn users_list_and_revoke_only_their_own_tokens() {
    let site = lab("");
    let [ada, bob] = ["ada", "bob"].map(|name| site.json(&["token", "create", name]));
    let server = site.serve(&[]);
    let as_ada = |route: &str| server.call(text(&ada["token"]), route, Value::Null);
    let own = create(&server, text(&ada["token"]), json!({})).json();
    assert_eq!(as_ada("GET /v1/tokens").json()["tokens"].as_array().unwrap().len(), 2);
    let revocations = [text(&bob["id"]), "bob", text(&own["id"])];
    assert_eq!(revocations.map(|which| as_ada(&format!("DELETE /v1/tokens/{which}")).status), [404, 404, 200]);
    assert_eq!([role_of(&server, &bob), role_of(&server, &own)], [json!("user"), Value::Null]);
}

#[test]
fn login_stores_the_server_and_the_token_privately() {
    let mut site = Site::live(LAB, "");
    let token = site.token("ada", "user");
    let server = site.serve(&[]);
    site.set_umask("000");
    assert_eq!(at_home(&site, &["login", &server.url, "--token", "gm_wrong"]).status, 3);
    assert!(!site.path("config/gridmatch/login.json").exists());
    assert_eq!(at_home(&site, &["login", &server.url, "--token", &token]).status, 0);
    assert_eq!(site.mode("config/gridmatch/login.json"), 0o600);
    assert_eq!(at_home(&site, &["--json", "book", "gpu: T4", "--for", "1h"]).json()["owner"], "ada");
    at_home(&site, &["logout"]);
    assert_eq!(at_home(&site, &["--json", "bookings"]).json()["bookings"], json!([]));
}

#[test]
fn a_stored_token_goes_to_no_other_server() {
    let site = Site::live(LAB, "");
    let token = site.token("ada", "user");
    let servers = [(); 2].map(|()| site.serve(&[]));
    at_home(&site, &["login", &servers[0].url, "--token", &token]);
    let statuses = servers.each_ref().map(|server| at_home(&site, &["--server", &server.url, "bookings"]).status);
    assert_eq!(statuses, [0, 3]);
}
