//! The operator's controls.

use gridmatch::*;

use crate::fixture::*;
use crate::request;

const NODE: &str = "concept n1 : Node { cpus = 8, 4 concept T4 }";
const SUNDAYS: &str = "zone = 'Europe/Paris'\n[[maintenance]]\nstart = 'sunday 9:00'\nend = '10:00'\nevery = 'week'\n";

#[test]
fn b2_a_clean_up_gap_follows_each_booking() {
    let broker = configured(NODE, "cleanup = '10m'");
    book_at(&broker, "Node", "10:00", "2h").unwrap();
    assert_eq!(
        broker.offer(request!("goal": "Node", "for": "2h", "after": "10:00")).unwrap().offers[0].start,
        at("12:10")
    );
    assert_eq!(refusal(book_at(&broker, "Node", "09:00", "1h")), Code::NoSlot);
    book_at(&broker, "Node", "09:00", "50m").unwrap();
}

#[test]
fn b3_times_and_maintenance_follow_the_configured_zone_across_a_clock_change() {
    let site = Site::with(NODE);
    site.write("site.toml", SUNDAYS);
    let preview = site.run(&["configure", "site.toml", "--dry-run"]).out;
    assert!(preview.contains("2027-03-07 09:00 CET"), "{preview}");
    site.json(&["configure", "site.toml"]);
    let book = |start: &str, length: &str| site.run(&["book", "Node", "--at", start, "--for", length, "--json"]).json();
    assert_eq!(book("2027-03-28 00:00", "6h")["end"], "2027-03-28T05:00:00Z");
    assert!(book("2027-03-28 02:30", "1h")["error"]["message"].as_str().unwrap().contains("no such time"));
    assert!(book("2027-10-31 02:30", "1h")["error"]["help"].as_str().unwrap().starts_with("add an offset"));
    assert_eq!(book("2027-03-28 07:00Z", "1h")["error"]["code"], "no-slot");
    assert_eq!(book("2027-03-28 08:00Z", "1h")["state"], "accepted");
    assert_eq!(book("2027-03-21 08:00Z", "1h")["error"]["code"], "no-slot");
    let echo = site.run(&["offer", "Node", "--at", "tomorrow 9:00", "--for", "1h"]).out;
    assert!(echo.contains("Wanted: from Tue 2027-03-02 09:00 CET"), "{echo}");
    assert!(book("2027-04-05", "8d")["error"]["message"].as_str().unwrap().contains("leave no room for 8d"));
}

#[test]
fn a_preview_of_maintenance_says_who_is_hit_and_changes_nothing() {
    let broker = broker("2 concept n : Node { cpus = 8 }");
    let before = [("Node", "10:00"), ("name = n-1", "11:00"), ("name = n-1", "12:00")]
        .map(|(goal, at)| book_at(&broker, goal, at, "1h").unwrap());
    let file = "zone = 'UTC'\n[[maintenance]]\nnodes = 'name = n-1'\nstart = 2027-03-01T10:30:00\nfor = '90m'";
    let hit = |reply: Configured| {
        std::collections::BTreeSet::from_iter(
            reply.hit.iter().map(|it| (it.start, nodes(&it.allocations), it.problem.is_some())),
        )
    };
    let preview =
        hit(broker.configure(request!("file": { "path": "site.toml", "text": file }, "dry_run": true)).unwrap());
    assert_eq!(preview, [(at("10:00"), "n-2".into(), false), (at("11:00"), "n-1".into(), true)].into());
    assert_eq!(
        (broker.bookings(request!()).unwrap().bookings, broker.configuration().unwrap().text),
        (before.to_vec(), String::new())
    );
    assert_eq!(refusal(book_at(&broker, "name = n-1", "10:00", "10m")), Code::NoSlot);
    assert_eq!(hit(configure(&broker, file).unwrap()), preview);
}

#[test]
fn editing_the_file_moves_no_maintenance_window_that_is_written_as_before() {
    let (site, window) = (Site::with(NODE), "[[maintenance]]\nzone = 'UTC'\nstart = '9:00'\nfor = '3h'");
    configure(&site.open(), window).unwrap();
    let during = configure(&site.open_at(at("09:30")), &format!("longest = '7d'\n{window}")).unwrap();
    assert_eq!(during.maintenance[0].start, at("09:00"));
    let after = configure(&site.open_at(at("13:00")), window).unwrap();
    assert!(after.maintenance.is_empty() && messages(&after.warnings).contains("lies in the past"));
}

#[test]
fn a_booking_costs_the_same_however_it_came_to_its_length() {
    let broker = configured(NODE, "[prices]\ngpu_hour = 10.01\nlead = [{ within = '1d', factor = 2 }]\nnotice = '12h'");
    let id = &book_at(&broker, "gpu: T4", "09:00", "1m").unwrap().id;
    assert_eq!(
        broker.extend(id, request!("until": "2027-03-31 09:00")).unwrap().cost,
        book_at(&broker, "gpu: T4", "09:00", "30d").unwrap().cost
    );
    assert_eq!(
        broker.shorten(id, request!("by": "29d")).unwrap().cost,
        book_at(&broker, "gpu: T4", "09:00", "1d").unwrap().cost
    );
    // Of the 24 hours that cost 481, the 11 before 20:00 are given back late.
    assert_eq!(broker.cancel(id).unwrap().cost, 111);
    let refusal = broker.book(request!("goal": "gpu: T4", "for": "2h", "max_cost": 5)).unwrap_err();
    assert!(refusal.message().starts_with("it would cost 21 credits"), "{refusal}");
}

#[test]
fn quotas_count_what_a_user_or_a_project_still_holds_of_the_future() {
    let site = Site::with(NODE);
    configure(
        &site.open(),
        "[quota.user]\ngpu_hours = 8\n[projects.vision]\nmembers = ['a', 'b']\nquota = { bookings = 2 }",
    )
    .unwrap();
    let book = |user: &str, now: &str, length: &str| {
        site.open_at(at(now)).on_behalf_of(user).unwrap().book(&BookingRequest::new("2 gpu: T4", length))
    };
    book("a", "08:00", "3h").unwrap();
    assert_eq!(book("a", "08:00", "2h").unwrap_err().message(), "a would hold 10 GPU hours, and the quota is 8");
    book("a", "09:00", "2h").unwrap();
    assert_eq!(book("b", "09:00", "1h").unwrap_err().message(), "vision would hold 3 bookings, and the quota is 2");
    book("c", "09:00", "1h").unwrap();
    assert_eq!(
        refusal(
            site.open().on_behalf_of("c").unwrap().book(request!("goal": "Node", "for": "1h", "project": "vision"))
        ),
        Code::Forbidden
    );
}

#[test]
fn a_deployment_is_leased_to_as_many_as_it_has_seats_or_to_one_alone() {
    let broker = configured(
        "concept solver : Activity { }\n concept n : Node { cpus = 64, concept solver as runs }",
        "[seats]\nsolver = 2",
    );
    let start = |lease| {
        clock(broker.book(request!("goal": "runs: solver, cpus >= 1", "for": "1h", "lease": lease)).unwrap().start)
    };
    assert_eq!(
        ["shared", "shared", "shared", "exclusive", "shared", "shared"].map(start),
        ["08:00", "08:00", "09:00", "10:00", "09:00", "11:00"]
    );
    book_at(&broker, "cpus >= 1", "10:00", "1h").unwrap();
}

#[test]
fn credits_are_charged_by_lead_time_and_refunded_by_notice() {
    let prices = "[prices]\ngpu_hour = 10\nlead = [{ within = '1d', factor = 1.5 }]\nnotice = '1d'\nlate_refund = 0.25\nprepaid = true";
    let broker = configured(NODE, prices);
    let user = broker.on_behalf_of("a").unwrap();
    assert_eq!(refusal(book_at(&user, "gpu: T4", "10:00", "2h")), Code::OverQuota);
    broker.grant(request!("account": "a", "add": 100)).unwrap();
    let booked = ["10:00", "friday", "12:00", "saturday"].map(|start| book_at(&user, "gpu: T4", start, "2h").unwrap());
    assert_eq!((booked.each_ref().map(|it| it.cost), balance(&broker, "a")), ([30, 20, 30, 20], 0));
    let ended = [user.cancel(&booked[0].id), user.cancel(&booked[1].id), broker.terminate(&booked[2].id, request!())];
    assert_eq!((ended.map(|it| it.unwrap().cost), balance(&broker, "a")), ([23, 0, 0], 57));
    let usage = broker.usage(request!("before": "2028-01-01")).unwrap().rows.remove(0);
    assert_eq!((&*usage.name, usage.gpu_hours, usage.cpu_hours, usage.credits), ("a", 2.0, 4.0, 43));
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_line_and_leaves_the_last_good_one() {
    let broker = configured(NODE, "longest = '1d'");
    let mistakes = [
        ("cleanup = '10m'\nlongets = '7d'", "longets"),
        ("zone = 'UTC'\nlongest = '7'", "unit"),
        ("\nzone = 'Europe/Pariss'", "Pariss"),
        ("[[group]]\npolicy = 'fair'", "fair"),
        ("[[group]]\nnodes = 'gpu: Hoper'", "Hoper"),
        ("\n[[maintenance]]\nstart = 'friday'\nfor = '1h'", "zone"),
        ("[prices]\ngpu_hour = -1", "from 0"),
    ];
    for (text, cause) in mistakes {
        let error = configure(&broker, text).unwrap_err();
        assert!(error.message().contains(cause) && error.location().unwrap().line == 2, "{text}: {error}");
    }
    assert_eq!(broker.configuration().unwrap().text, "longest = '1d'");
}

#[test]
fn every_booking_command_works_through_a_server_for_the_user_who_runs_it() {
    let site = Site::with(NODE);
    let server = site.serve(&[]);
    let run = |line: &str| {
        site.run(&[&["--server", &server.url, "--json"], &line.split(' ').collect::<Vec<_>>()[..]].concat()).json()
    };
    site.write("site.toml", "[prices]\ngpu_hour = 1");
    site.write("batch.json", r#"[{"goal": "gpu: T4", "for": "1h", "at": "20:00"}]"#);
    assert_eq!(run("configure site.toml --user é")["error"]["code"], "forbidden");
    run("configure site.toml");
    assert_eq!(run("configure")["text"], "[prices]\ngpu_hour = 1");
    run("credits é --add 50");
    let offer = run("offer Node --for 2h --at 9:00 --zone Europe/Paris --user é")["offers"][0].clone();
    let id = offer["id"].as_str().unwrap();
    let steps = [
        ("hold", "held"),
        ("accept", "accepted"),
        ("extend --by 2h", "accepted"),
        ("shorten --by 1h", "accepted"),
        ("release --gpu gpu3", "accepted"),
    ];
    steps.iter().for_each(|(command, state)| {
        assert_eq!(run(&format!("{command} {id} --user é"))["state"], *state, "{command}")
    });
    let ticket = run(&format!("ticket {id} --user é"))["ticket"].as_str().unwrap().to_owned();
    assert_eq!(run(&format!("claim {id} --user b --ticket {ticket}"))["state"], "claimed");
    assert_eq!(
        (&run(&format!("show {id}"))["end"], &run("credits é")["accounts"][0]["balance"]),
        (&"2027-03-01T11:00:00Z".into(), &41.into())
    );
    assert_eq!(run("usage --by node --before 2028-01-01")["rows"][0]["gpu_hours"], 9.0);
    assert_eq!(run("calendar --owner é")["nodes"][0]["slots"][0]["booking"], id);
    assert_eq!(run(&format!("complete {id} --user é"))["state"], "completed");
    let other = run("batch batch.json")["outcomes"][0]["booking"]["id"].as_str().unwrap().to_owned();
    assert_eq!(server.send("POST", &format!("/v1/bookings/{other}/terminate"), &[], "").json()["state"], "terminated");
    assert_eq!(run("history")["events"].as_array().unwrap().len(), 12);
    assert_eq!(run("simulate --jobs 10")["jobs"], 10);
    assert_eq!(server.send("GET", "/v1/calendar.ics", &[], "").header("content-type"), "text/calendar; charset=utf-8");
    assert!(
        server.send("GET", &format!("/v1/bookings/{id}/agreement.xml"), &[], "").body.contains("<gm:state>completed<")
    );
}
