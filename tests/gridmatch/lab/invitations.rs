//! Inviting a list of people, where there is no provider.

use super::tokens::at_home;
use super::*;

fn invite(site: &Site, list: &str, flags: &[&str]) -> Value {
    site.write("people.csv", list);
    site.json(&[&["invite", "people.csv"], flags].concat())["invitations"].clone()
}

#[test]
fn an_invitation_is_exchanged_once_for_a_token_with_its_role() {
    let site = Site::live(LAB, "");
    let invitations = invite(&site, "Login;Role\nada;Admin\nbob;\n", &[]);
    let server = site.serve(&[]);
    let code = text(&invitations[0]["code"]);
    assert_eq!(server.call(code, "GET /v1/me", Value::Null).status, 401);
    let login = || at_home(&site, &["--json", "login", &server.url, "--token", code]).json();
    let me = login();
    assert_eq!([&me["name"], &me["role"], &invitations[1]["role"]], ["ada", "admin", "user"]);
    assert!(text(&login()["error"]["message"]).contains("has been used"));
    assert_eq!(at_home(&site, &["people", "list"]).status, 0);
}

#[test]
fn an_invitation_expires() {
    let site = lab("");
    let code = invite(&site, "ada\n", &[])[0]["code"].clone();
    let later = site.serve(&["--now", "2027-03-15T08:00Z"]);
    assert_eq!(later.post("/auth/invitation", json!({ "code": code })).status, 401);
}

#[test]
fn a_longer_list_invites_only_the_new_people() {
    let site = lab("");
    invite(&site, "ada\n", &[]);
    let second = invite(&site, "ada\nbob\n", &[]);
    assert_eq!((second.as_array().unwrap().len(), &second[0]["name"]), (1, &json!("bob")));
}

#[test]
fn a_dry_run_and_a_list_with_a_mistake_invite_nobody() {
    let site = lab("");
    assert_eq!(invite(&site, "ada\n", &["--dry-run"])[0]["code"], Value::Null);
    site.write("people.csv", "login,role\nada,user\nbob,boss\n");
    let outcome = site.run(&["invite", "people.csv"]);
    assert!(outcome.status == 2 && outcome.err.contains("people.csv:3"), "{}", outcome.err);
    assert_eq!(site.json(&["people", "list"])["people"], json!([]));
}

#[test]
fn someone_who_is_blocked_loses_every_way_in() {
    let site = lab("");
    let code = invite(&site, "ada\n", &[])[0]["code"].clone();
    let token = site.token("ada", "user");
    let server = site.serve(&[]);
    let calendar = server.call(&token, "POST /v1/subscription", Value::Null).json();
    site.json(&["people", "block", "ada"]);
    let replies = [
        server.call(&token, "GET /v1/me", Value::Null),
        server.post("/auth/invitation", json!({ "code": code })),
        server.get(text(&calendar["path"])),
    ];
    assert_eq!(replies.map(|reply| reply.status), [401, 401, 404]);
}

#[test]
fn a_restore_lifts_no_block() {
    let site = lab("");
    site.token("eve", "user");
    site.json(&["backup", "before.db"]);
    site.json(&["people", "block", "eve"]);
    site.json(&["restore", "before.db", "--replace"]);
    assert_eq!(site.json(&["people", "list"])["people"][0]["state"], "blocked");
}

#[test]
fn a_new_invitation_replaces_the_old_mail_and_ignores_an_address_that_a_tokens_holder_chose() {
    let site = lab(&format!("url = 'https://gpus.lab.example'\n{MAIL}"));
    invite(&site, "ada,ada@lab.example", &[]);
    site.json(&["--user", "ada", "notices", "--email", "eve@elsewhere.example"]);
    invite(&site, "ada", &["--again"]);
    let addresses = site.open().outbox().unwrap().messages.into_iter().map(|message| message.to);
    assert_eq!(Vec::from_iter(addresses), ["ada@lab.example"]);
}
