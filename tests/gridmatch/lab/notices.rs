//! Who is told of what, as the outbox shows it, and the calendar that apps subscribe to.

use super::*;

/// Each message as `address: subject`, with `ID` for the booking's id.
fn told(broker: &Broker, booking: &Booking) -> Vec<String> {
    let messages = broker.outbox().unwrap().messages.into_iter();
    messages.map(|it| format!("{}: {}", it.to, it.subject.replace(&booking.id, "ID"))).collect()
}

#[test]
fn what_others_do_to_a_booking_is_told_and_what_its_owner_does_is_not() {
    let broker = configured(LAB, MAIL);
    let booking = book(&broker, "ada", "2 gpu: Gpu", "3h", json!({ "at": "12:00" }));
    user(&broker, "ada").shorten(&booking.id, request!("by": "1h")).unwrap();
    assert_eq!(told(&broker, &booking), [""; 0]);

    broker.drain(request!("node": booking.allocations[0].node)).unwrap();
    let other = broker.booking(&booking.id).unwrap().allocations.remove(0).node;
    broker.drain(request!("node": other)).unwrap();
    broker.resume(request!("node": other)).unwrap();
    assert_eq!(told(&broker, &booking).len(), 3);
    broker.terminate(&booking.id, request!()).unwrap();
    let expected = ["has moved", "is at risk", "is no longer at risk", "was terminated"];
    assert_eq!(told(&broker, &booking), expected.map(|news| format!("ada@lab.example: Booking ID {news}")));
}

#[test]
fn those_who_move_up_or_are_displaced_are_told() {
    let broker = configured(LAB, MAIL);
    let blocker = book(&broker, "bob", "2 A100", "9h", json!({}));
    let booking = book(&broker, "ada", "2 A100", "3h", json!({ "wait": true }));
    user(&broker, "bob").cancel(&blocker.id).unwrap();
    let mut request = json!({ "goal": "2 A100", "duration": "9h", "displace": true });
    request["confirm"] = broker.book(&serde_json::from_value(request.clone()).unwrap()).unwrap().confirmation.into();
    broker.book(&serde_json::from_value(request).unwrap()).unwrap();
    let expected = ["has moved up to an earlier start", "was terminated"];
    assert_eq!(told(&broker, &booking), expected.map(|news| format!("ada@lab.example: Booking ID {news}")));
}

#[test]
fn users_choose_what_they_get_and_where() {
    let broker = configured(LAB, &format!("{MAIL}\n[[notices.webhook]]\nurl = 'http://127.0.0.1:1/hook'"));
    let choices = request!("email": "ada@home.example", "mail": ["at-risk"], "chat": ["terminated"]);
    user(&broker, "ada").choose_notices(choices).unwrap();
    let booking = book(&broker, "ada", "2 A100", "3h", json!({ "at": "12:00" }));
    broker.drain(request!("node": "big")).unwrap();
    assert_eq!(told(&broker, &booking).len(), 1);
    broker.terminate(&booking.id, request!()).unwrap();
    let expected = ["ada@home.example: Booking ID is at risk", "webhook 1: Booking ID was terminated"];
    assert_eq!(told(&broker, &booking), expected);
}

#[test]
fn an_address_with_a_line_break_is_refused() {
    let choices = request!("email": "ada@home.example\r\nBcc: eve@home.example");
    assert_eq!(refusal(user(&configured(LAB, MAIL), "ada").choose_notices(choices)), Code::BadValue);
}

#[test]
fn nobody_is_told_of_what_happened_before_there_was_a_mail_server() {
    let site = lab("");
    let booking = book(&site.open(), "ada", "2 A100", "3h", json!({}));
    site.open().terminate(&booking.id, request!()).unwrap();
    let later = site.open_at(at("09:00"));
    configure(&later, MAIL).unwrap();
    assert_eq!(told(&later, &booking), [""; 0]);
}

#[test]
fn users_do_not_see_the_operators_secrets() {
    let hook = "[[notices.webhook]]\nurl = 'https://chat.example/hooks/s3cret'";
    let broker = configured(LAB, &format!("longest = '5d'\n{MAIL}\nuser = 'lab'\npassword = 's3cret'\n{hook}"));
    let shown = |broker: &Broker| json!(broker.configuration().unwrap()).to_string();
    let for_user = shown(&user(&broker, "ada"));
    assert!(for_user.contains("5d") && !for_user.contains("s3cret"), "{for_user}");
    assert!(shown(&broker).contains("s3cret"));
}

#[test]
fn a_calendar_address_shows_ones_own_bookings_with_alarms_and_opens_nothing_else() {
    let site = lab("");
    let [own, other] = ["ada", "bob"].map(|name| book(&site.open(), name, "gpu: T4", "1h", json!({ "at": "12:00" })));
    let token = site.token("ada", "user");
    let server = site.serve(&[]);
    let subscribe = || text(&server.call(&token, "POST /v1/subscription", Value::Null).json()["path"]).to_owned();
    let first = subscribe();
    let feed = server.get(&first);
    assert!(feed.header("content-type").starts_with("text/calendar"));
    assert!(feed.body.contains(&own.id) && !feed.body.contains(&other.id) && feed.body.contains("BEGIN:VALARM"));

    let secret = first.trim_start_matches("/calendars/").trim_end_matches(".ics");
    assert_eq!(server.call(secret, "GET /v1/bookings", Value::Null).status, 401);
    assert_eq!(server.get(&format!("/calendars/{token}.ics")).status, 404);
    let second = subscribe();
    assert_eq!([&first, &second].map(|path| server.get(path).status), [404, 200]);
    server.call(&token, "DELETE /v1/subscription", Value::Null);
    assert_eq!(server.get(&second).status, 404);
    assert!(!site.read("server.log").contains(secret));
}

#[test]
fn a_secret_that_is_commented_out_is_not_shown_to_users() {
    let broker = configured(LAB, "longest = '5d'\n# [notices.mail]\n# password = 's3cret'");
    assert_eq!(user(&broker, "ada").configuration().unwrap().text, "longest = \"5d\"\n");
}

#[test]
fn an_owner_is_told_when_an_admin_completes_their_booking() {
    let site = lab(MAIL);
    let booking = book(&site.open(), "ada", "2 A100", "3h", json!({}));
    site.open_at(at("09:00")).complete(&booking.id, request!()).unwrap();
    assert_eq!(told(&site.open(), &booking), ["ada@lab.example: Booking ID was ended early"]);
}

#[test]
fn members_get_one_mail_when_the_owner_cancels_a_shared_series() {
    let broker = configured(LAB, &format!("[projects.course]\nmembers = ['ada', 'bob']\n{MAIL}"));
    let series =
        book(&broker, "ada", "2 T4", "1h", json!({ "at": "12:00", "every": "day", "times": 3, "share": true }));
    user(&broker, "ada").cancel(&series.id).unwrap();
    assert_eq!(told(&broker, &series), ["bob@lab.example: Booking ID.1 was cancelled"]);
    assert_eq!(told(&user(&broker, "eve"), &series), [""; 0]);
}

#[test]
fn a_backup_has_the_notices_of_all_that_has_happened() {
    let site = lab(MAIL);
    let booking = book(&site.open(), "ada", "2 A100", "3h", json!({}));
    site.open().terminate(&booking.id, request!()).unwrap();
    let elsewhere = Site::new();
    elsewhere.open().restore(&site.open().backup().unwrap(), request!()).unwrap();
    assert_eq!(told(&elsewhere.open(), &booking), ["ada@lab.example: Booking ID was terminated"]);
}
