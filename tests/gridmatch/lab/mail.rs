//! Notices reach a real mail server and a webhook.

use std::collections::BTreeSet;

use super::inbox::{Inbox, chat_messages, mails};
use super::*;

/// The lab with a mail server that runs. `controls` go before the mail server's settings.
fn lab_with_mail(controls: &str) -> (Site, Inbox) {
    let mut inbox = Inbox::new();
    let site = lab(&format!("{controls}\n{}", inbox.settings("")));
    inbox.start(&site);
    (site, inbox)
}

/// Books a T4 for a user, and terminates it. Returns the id.
fn terminated(broker: &Broker, name: &str, more: Value) -> String {
    let id = book(broker, name, "gpu: T4", "1h", more).id;
    broker.terminate(&id, request!()).unwrap();
    id
}

fn send_at(site: &Site, time: &str) -> Value {
    site.run(&["--json", "--now", &at(time).to_string(), "outbox", "--send"]).json()
}

fn subjects(site: &Site) -> Vec<String> {
    mails(site).iter().map(|mail| text(&mail["headers"]["subject"]).to_owned()).collect()
}

#[test]
#[ignore = "needs Python with aiosmtpd"]
fn each_reminder_comes_once_and_the_last_says_how_far_one_could_extend() {
    let (site, _inbox) = lab_with_mail("zone = 'Europe/Paris'\nclaim_within = '1h'");
    let id = &book(&site.open(), "ada", "2 A100", "4h", json!({ "at": at("10:00") })).id;
    book(&site.open(), "bob", "gpu: A100", "1h", json!({ "at": at("17:00") }));
    ["09:00", "09:40", "09:50", "10:10", "10:40", "10:45"].iter().for_each(|time| drop(send_at(&site, time)));
    site.open_at(at("10:50")).claim(id, request!()).unwrap();
    ["13:00", "13:40", "13:50", "14:10"].iter().for_each(|time| drop(send_at(&site, time)));
    let expected =
        ["starts at Mon 2027-03-01 11:00", "must be claimed by Mon 2027-03-01 12:00", "ends at Mon 2027-03-01 15:00"];
    assert_eq!(subjects(&site), expected.map(|news| format!("[gridmatch] Booking {id} {news} CET")));
    let last = &mails(&site)[2];
    assert_eq!(last["to"], json!(["ada@lab.example"]));
    assert!(
        text(&last["body"]).contains(&format!("until Mon 2027-03-01 18:00 CET: gridmatch extend {id} --by 3h")),
        "{last}"
    );
    assert_eq!(chat_messages(&site).len(), 3);
}

#[test]
#[ignore = "needs Python with aiosmtpd"]
fn notes_and_names_stay_text_in_headers_bodies_and_chat() {
    let (site, _inbox) = lab_with_mail("");
    let broker = site.open();
    let name = "<!channel>*é*";
    let note = "one\r\nBcc: eve@lab.example\r\n\r\n.\r\nRCPT TO:<eve@lab.example>\n```\n@all [a](http://b) <b>&amp;";
    user(&broker, name).choose_notices(request!("email": "ada@lab.example")).unwrap();
    terminated(&broker, name, json!({ "note": note }));
    assert_eq!(send_at(&site, "08:00")["messages"], json!([]));

    let [mail] = &mails(&site)[..] else { panic!("{:?}", mails(&site)) };
    assert_eq!(mail["to"], json!(["ada@lab.example"]));
    assert!(mail["headers"]["bcc"].is_null() && text(&mail["headers"]["content-type"]).starts_with("text/plain"));
    let body = text(&mail["body"]);
    assert!(body.contains(name) && body.contains(&format!("Note: {}", note.replace(['\r', '\n'], " "))), "{body}");

    let chat = chat_messages(&site).remove(0);
    let inside = text(&chat["text"]).strip_prefix("```\n").unwrap().strip_suffix("\n```").unwrap();
    assert!(!inside.contains(['`', '<', '>']) && !inside.contains("@all"), "{inside}");
    assert!(inside.contains("&lt;!channel&gt;*é*") && inside.contains("&amp;amp;"), "{inside}");
}

#[test]
#[ignore = "needs Python with aiosmtpd"]
fn a_mail_server_that_hangs_delays_no_booking_and_nothing_is_lost_over_a_restart() {
    let mut inbox = Inbox::new();
    let site = Site::live(LAB, &inbox.settings(""));
    let hanging = inbox.hang();
    let server = site.serve(&[]);
    let book_and_terminate = || {
        let booking = server.post("/v1/bookings", json!({ "goal": "gpu: T4", "for": "1h", "owner": "ada" })).json();
        assert_eq!(server.post(&format!("/v1/bookings/{}/terminate", text(&booking["id"])), json!({})).status, 200);
    };
    book_and_terminate();
    let (mut connection, _) = hanging.accept().unwrap();
    book_and_terminate();
    // The server is still waiting for the greeting, so the booking was not behind it.
    connection.set_nonblocking(true).unwrap();
    let unread = std::io::Read::read(&mut connection, &mut [0]).unwrap_err();
    assert_eq!(unread.kind(), std::io::ErrorKind::WouldBlock);

    drop((connection, hanging));
    let has_failed = || {
        let outbox = site.json(&["outbox"]);
        outbox["messages"].as_array().unwrap().iter().filter(|it| it["failure"].is_string()).count() >= 2
    };
    eventually("the tries failed", has_failed);
    let mut server = server;
    server.stop();
    inbox.start(&site);
    let _server = site.serve(&[]);
    eventually("the outbox was empty", || site.json(&["outbox"])["messages"] == json!([]));
    assert_eq!((mails(&site).len(), chat_messages(&site).len()), (2, 2));
    assert!(!site.read("server.log").contains("s3cret"));
}

#[test]
#[ignore = "needs PostgreSQL, and Python with aiosmtpd"]
fn replicas_send_each_notice_once() {
    let mut inbox = Inbox::new();
    let mut site = Site::on_postgres();
    site.is_live = true;
    let site = site.having(LAB);
    site.write("site.toml", inbox.settings(""));
    site.json(&["configure", "site.toml"]);
    inbox.start(&site);
    let servers = [(); 3].map(|()| site.serve(&[]));
    for server in servers.iter().cycle().take(30) {
        let request = json!({ "goal": "gpu: T4", "for": "1h", "owner": "ada", "after": "tomorrow" });
        let id = server.post("/v1/bookings", request).json()["id"].clone();
        server.post(&format!("/v1/bookings/{}/terminate", text(&id)), json!({}));
    }
    std::thread::scope(|scope| servers.iter().for_each(|it| _ = scope.spawn(|| it.post("/v1/outbox/send", json!({})))));
    eventually("the outbox was empty", || site.json(&["outbox"])["messages"] == json!([]));
    let subjects = subjects(&site);
    assert_eq!([subjects.len(), BTreeSet::from_iter(&subjects).len(), chat_messages(&site).len()], [30; 3]);
}

#[test]
#[ignore = "needs Python with aiosmtpd"]
fn an_address_that_is_refused_holds_up_no_other_mail() {
    let (site, _inbox) = lab_with_mail("");
    ["unknown", "ada"].iter().for_each(|name| drop(terminated(&site.open(), name, json!({}))));
    let left = send_at(&site, "08:00")["messages"].clone();
    assert!(left.as_array().unwrap().len() == 1 && text(&left[0]["failure"]).contains("no such user"), "{left}");
    assert_eq!(mails(&site)[0]["to"], json!(["ada@lab.example"]));
}

#[test]
#[ignore = "needs Python with aiosmtpd"]
fn starttls_needs_a_trusted_certificate_and_the_right_password() {
    let mut inbox = Inbox::new();
    let with_password = |word| inbox.settings(&format!("security = 'starttls'\nuser = 'lab'\npassword = '{word}'"));
    let [right, wrong] = ["s3cret", "wrong"].map(with_password);
    let site = lab(&wrong);
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    site.write("chain.pem", made.cert.pem());
    site.write("key.pem", made.signing_key.serialize_pem());
    inbox.start(&site);
    terminated(&site.open(), "ada", json!({}));
    let send_trusting = || {
        let output = site.command(&["--json", "outbox", "--send"]).env("SSL_CERT_FILE", "chain.pem").output();
        Outcome::from(output.unwrap()).json()["messages"].clone()
    };
    assert!(text(&send_trusting()[0]["failure"]).contains("535"));
    configure(&site.open(), &right).unwrap();
    assert!(text(&send_at(&site, "08:00")["messages"][0]["failure"]).contains("certificate"));
    assert_eq!((send_trusting(), mails(&site).len()), (json!([]), 1));
}

#[test]
#[ignore = "needs Python with aiosmtpd"]
fn an_invitation_comes_by_mail_and_works() {
    let (site, _inbox) = lab_with_mail("url = 'https://gpus.lab.example'");
    site.write("people.csv", "login,email\nada,ada@home.example\n");
    site.json(&["invite", "people.csv"]);
    send_at(&site, "08:00");
    let mail = &mails(&site)[0];
    let code = text(&mail["body"]).split_whitespace().find(|word| word.starts_with("gmi_")).unwrap();
    assert_eq!(mail["to"], json!(["ada@home.example"]));
    assert_eq!(site.serve(&[]).post("/auth/invitation", json!({ "code": code })).json()["name"], "ada");
    assert!(chat_messages(&site).is_empty());
}

#[test]
#[ignore = "needs Python with aiosmtpd"]
fn a_waiting_message_follows_a_corrected_url_but_goes_to_no_other_channel() {
    let mut inbox = Inbox::new();
    let mistyped = "[[notices.webhook]]\nurl = 'http://127.0.0.1:1/hook'\n";
    let site = lab(&format!("{mistyped}{}kinds = []", inbox.settings("")));
    inbox.start(&site);
    terminated(&site.open(), "ada", json!({}));
    send_at(&site, "08:00");
    configure(&site.open(), &inbox.settings("")).unwrap();
    send_at(&site, "08:00");
    assert!(chat_messages(&site).is_empty());
    configure(&site.open(), &inbox.settings("").replace("/hooks/", "/corrected/")).unwrap();
    assert_eq!((send_at(&site, "08:00")["messages"].clone(), chat_messages(&site).len()), (json!([]), 1));
}
