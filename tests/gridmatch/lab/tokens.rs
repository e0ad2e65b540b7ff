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
    let as_admin = site.json(&["token", "create", "ada", "--role", "admin", "--for", "1d"]);
    site.json(&["token", "create", "ada", "--for", "2d"]);
    let server = site.serve(&[]);
    let own = create(&server, text(&as_admin["token"]), json!({ "role": "admin" })).json();
    let roles = ["01", "02", "03"].map(|day| role_of(&site.serve(&["--now", &format!("2027-03-{day}T09:00Z")]), &own));
    assert_eq!(roles, [json!("admin"), json!("user"), Value::Null]);
}

#[test]
fn what_was_made_with_a_token_is_revoked_with_it_for_good() {
    let site = lab("");
    let leaked = site.json(&["token", "create", "ada"]);
    let server = site.serve(&[]);
    let child = create(&server, text(&leaked["token"]), json!({})).json();
    let grandchild = create(&server, text(&child["token"]), json!({})).json();
    let calendar = server.call(text(&grandchild["token"]), "POST /v1/subscription", Value::Null).json();
    site.json(&["token", "revoke", text(&leaked["id"])]);
    site.token("ada", "user");
    assert_eq!([role_of(&server, &child), role_of(&server, &grandchild)], [Value::Null, Value::Null]);
    assert_eq!(server.get(text(&calendar["path"])).status, 404);
}

#[test]
fn a_users_token_cannot_revoke_an_admins_of_the_same_name() {
    let site = lab("");
    let [as_admin, as_user] = ["admin", "user"].map(|role| site.json(&["token", "create", "ada", "--role", role]));
    let server = site.serve(&[]);
    server.call(text(&as_user["token"]), "DELETE /v1/tokens/ada", Value::Null);
    assert_eq!([role_of(&server, &as_admin), role_of(&server, &as_user)], [json!("admin"), Value::Null]);
}

#[test]
fn someone_who_has_not_logged_in_is_told_so() {
    assert!(at_home(&Site::new(), &["free"]).err.contains("you are not logged in"));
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
