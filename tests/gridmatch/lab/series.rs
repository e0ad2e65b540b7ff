//! A series of dates under one id.

use super::*;

fn weekly(times: usize) -> Value {
    json!({ "at": "2027-03-02 10:00", "every": "week", "times": times })
}

fn standing_dates(broker: &Broker, id: &str) -> Vec<String> {
    let dates = broker.booking(id).unwrap().dates.into_iter();
    dates.filter(|date| date.state == BookingState::Accepted).map(|date| clock(date.start)).collect()
}

#[test]
fn a_series_keeps_its_local_time_when_the_clocks_change() {
    let site = lab("zone = 'Europe/Paris'");
    let arguments = ["book", "2 T4", "--for", "2h", "--at", "2027-03-22 10:00", "--every", "week", "--times", "2"];
    let id = site.json(&arguments)["id"].clone();
    assert_eq!(standing_dates(&site.open(), text(&id)), ["03-22 09:00", "03-29 08:00"]);
}

#[test]
fn a_date_that_does_not_fit_refuses_the_whole_series_unless_it_may_be_skipped() {
    let broker = configured(LAB, "[prices]\ngpu_hour = 1");
    book(&broker, "bob", "gpu: T4", "1h", json!({ "at": "2027-03-09 11:00" }));
    let error = try_book(&broker, "ada", "2 T4", "2h", weekly(3)).unwrap_err();
    assert!(error.message().contains("date 2"), "{error}");
    assert!(broker.bookings(request!("all": true, "owner": "ada")).unwrap().bookings.is_empty());

    let mut request = weekly(3);
    request["skip"] = true.into();
    let series = book(&broker, "ada", "2 T4", "2h", request);
    assert_eq!(standing_dates(&broker, &series.id), ["03-02 10:00", "03-16 10:00"]);
    assert!(series.warnings[0].starts_with("skipped date 2"), "{:?}", series.warnings);
    assert_eq!((series.cost, balance(&broker, "ada")), (8, -8));
}

#[test]
fn one_date_is_cancelled_and_refunded_alone() {
    let site = lab("[prices]\ngpu_hour = 1");
    let broker = site.open();
    let id = &book(&broker, "ada", "2 T4", "2h", weekly(3)).id;
    site.json(&["--user", "ada", "cancel", id, "--date", "2027-03-09"]);
    assert_eq!(standing_dates(&broker, id), ["03-02 10:00", "03-16 10:00"]);
    assert_eq!(balance(&broker, "ada"), -8);
    assert_eq!(refusal(broker.cancel_date(id, request!("date": "2027-03-10"))), Code::NotFound);
    assert_eq!(clock(book(&broker, "bob", "2 T4", "2h", json!({ "at": "2027-03-09 10:00" })).start), "03-09 10:00");
}

#[test]
fn cancelling_the_series_cancels_the_dates_that_are_left() {
    let site = lab("[prices]\ngpu_hour = 1");
    let id = &book(&site.open(), "ada", "2 T4", "2h", weekly(3)).id;
    let later = site.open_at("2027-03-05T00:00Z".parse().unwrap());
    assert_eq!(refusal(user(&later, "bob").cancel(id)), Code::Forbidden);
    user(&later, "ada").cancel(id).unwrap();
    assert!(standing_dates(&later, id).is_empty());
    assert_eq!(balance(&later, "ada"), -4);
}

#[test]
fn a_series_is_listed_once_and_a_retry_books_no_second_one() {
    let broker = broker(LAB);
    let mut request = weekly(3);
    request["key"] = "course".into();
    let ids = [(); 2].map(|()| book(&broker, "ada", "gpu: T4", "2h", request.clone()).id);
    let listed = broker.bookings(request!()).unwrap().bookings;
    assert_eq!(Vec::from_iter(listed.iter().map(|it| (&it.id, it.dates.len()))), [(&ids[1], 3)]);
    assert_eq!(ids[0], ids[1]);
}

#[test]
fn all_the_dates_together_count_against_a_limit() {
    let broker = configured(LAB, "[quota.user]\nweekly_gpu_hours = 10");
    let daily = |times| json!({ "at": "10:00", "every": "day", "times": times });
    assert_eq!(refusal(try_book(&broker, "ada", "2 T4", "2h", daily(3))), Code::OverQuota);
    assert_eq!(book(&broker, "ada", "2 T4", "2h", daily(2)).dates.len(), 2);
}

#[test]
fn a_series_that_makes_no_sense_is_refused_with_the_cause() {
    let broker = broker(LAB);
    for (duration, more, cause) in [
        ("30h", json!({ "every": "day", "times": 2 }), "would overlap"),
        ("1h", json!({ "every": "blue moon", "times": 2 }), "not `blue moon`"),
        ("1h", json!({ "every": "day", "times": 401 }), "from 1 to 400"),
        ("1h", json!({ "every": "day" }), "needs `times`"),
        ("1h", json!({ "every": "day", "times": 2, "wait": true }), "cannot go with"),
    ] {
        let error = try_book(&broker, "ada", "gpu: T4", duration, more).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn a_series_is_called_shared_only_if_all_its_dates_are() {
    let broker = configured(LAB, "[projects.course]\nmembers = ['ada', 'bob']");
    let id =
        &book(&broker, "ada", "2 T4", "1h", json!({ "every": "day", "times": 2, "share": true, "note": "class" })).id;
    broker.edit(&format!("{id}.2"), request!("share": false, "note": "quiz")).unwrap();
    let series = broker.booking(id).unwrap();
    assert_eq!((series.shared, series.note), (false, Some(format!("{id}.1: class; {id}.2: quiz"))));
}

#[test]
fn cancelling_a_series_says_which_dates_went_and_what_was_refunded() {
    let site = lab("[prices]\ngpu_hour = 1");
    let id = &book(&site.open(), "ada", "2 T4", "2h", weekly(3)).id;
    let shown = site.run(&["--now", "2027-03-05T00:00Z", "cancel", id]).out;
    for words in ["(2 of 3 dates)".to_owned(), format!("{id}.1 (completed)"), format!("{id}.3: 4 credits refunded")] {
        assert!(shown.contains(&words), "{shown}");
    }
}
