//! Bookings that are made with other brokers.

use std::sync::mpsc;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::fixture::*;
use crate::peers::{Member, rows};

fn held(booking: &Value) -> Vec<String> {
    rows(&booking["allocations"], &["node", "broker"])
}

fn standing(member: &Member) -> Vec<String> {
    rows(&member.site.json(&["bookings"])["bookings"], &["state", "end"])
}

fn book(member: &Member, arguments: &[&str]) -> Value {
    member.site.json(&[&["book", "--federated", "--for", "1h"], arguments].concat())
}

#[test]
fn a_booking_two_hops_away_is_followed_changed_and_cancelled_at_home() {
    let [a, b, c] =
        [Member::of("a1"), Member::of("b1"), Member::new("concept c1 : Node { cpus = 8, 4 concept A100 }", "")];
    a.knows("b", &b.server.url, 10);
    b.knows("c", &c.server.url, 9);
    let booked = book(&a, &["3 gpu: Ampere", "--at", "11:00", "--zone", "Europe/Paris", "--key", "k", "--user", "ada"]);
    let id = booked["id"].as_str().unwrap();
    assert_eq!(
        (held(&booked), &booked["owner"], standing(&c)),
        (vec!["c1 b/c".into()], &json!("ada"), vec!["accepted 2027-03-01T11:00:00Z".into()])
    );
    assert_eq!(book(&a, &["3 gpu: Ampere", "--at", "11:00", "--key", "k", "--user", "ada"])["id"], id);
    assert_eq!(a.site.run(&["book", "Node", "--for", "1h", "--key", "k", "--user", "ada"]).status, 2);
    assert_eq!(a.site.run(&["cancel", id, "--user", "bob"]).status, 3);

    a.site.json(&["extend", id, "--by", "2h"]);
    a.site.json(&["shorten", id, "--until", "12:30"]);
    assert_eq!(a.site.json(&["release", id, "--gpu", "gpu0"])["allocations"][0]["gpus"], json!(["gpu1", "gpu2"]));
    assert_eq!([standing(&a), standing(&b), standing(&c)].concat(), ["accepted 2027-03-01T12:30:00Z"; 3]);

    // The forwarded ones come after the others, page by page.
    assert_eq!(held(&book(&a, &["Node", "--at", "15:00"])), ["a1 local"]);
    let first = a.site.json(&["bookings", "--limit", "1"]);
    let second = a.site.json(&["bookings", "--limit", "1", "--cursor", first["next"].as_str().unwrap()]);
    assert_eq!((&second["bookings"][0]["id"], &second["next"]), (&json!(id), &Value::Null));

    assert_eq!(a.site.json(&["cancel", id])["state"], "cancelled");
    assert_eq!((standing(&a).len(), standing(&c).len()), (1, 0));
    let again = book(&a, &["gpu: A100"]);
    c.site.json(&["terminate", c.site.json(&["bookings"])["bookings"][0]["id"].as_str().unwrap()]);
    assert_eq!(a.site.json(&["show", again["id"].as_str().unwrap()])["state"], "terminated");
    let refusal = a.site.run(&["book", "8 gpu: Gpu", "--for", "1h", "--federated"]);
    assert!(refusal.status == 1 && refusal.err.contains("no node meets"), "{}", refusal.err);
}

#[test]
fn offers_come_from_all_and_a_request_too_large_for_any_is_spread_at_the_first_common_time() {
    let [a, b, c] = [
        Member::of("a1"),
        Member::new("concept b1 : Node { cpus = 8 } concept b2 : Node { cpus = 8, concept H100 }", ""),
        Member::of("c1"),
    ];
    a.knows("b", &b.server.url, 5);
    a.knows("c", &c.server.url, 5);
    let start = a.site.json(&["book", "Node", "--for", "2h"])["end"].clone();
    let offers = a.site.json(&["offer", "Node", "--for", "1h", "--federated", "--limit", "9"]);
    let offers = offers["offers"].as_array().unwrap();
    assert_eq!(offers.iter().flat_map(held).collect::<Vec<_>>(), ["b1 b", "b2 b", "c1 c", "a1 local"]);
    let id = offers[2]["id"].as_str().unwrap();
    assert_eq!(
        ["hold", "accept", "accept"].map(|deed| a.site.json(&[deed, id])["state"].clone()),
        ["held", "accepted", "accepted"]
    );

    let offer = a.site.json(&["offer", "Node", "--nodes", "4", "--for", "1h", "--federated"])["offers"][0].clone();
    assert_eq!(
        (held(&offer), &offer["start"]),
        (["a1 local", "b1 b", "b2 b", "c1 c"].map(String::from).into(), &start)
    );
    let all = book(&a, &["Node", "--nodes", "3", "--with", "gpu: Hopper"]);
    assert_eq!((held(&all).len(), &all["start"], standing(&a).len()), (4, &start, 3));
    assert_eq!(a.site.run(&["accept", offer["id"].as_str().unwrap()]).status, 1);

    // An extension that one broker refuses is taken back from the others.
    let (id, end) = (all["id"].as_str().unwrap(), all["end"].as_str().unwrap());
    c.site.json(&["book", "Node", "--at", end, "--for", "1h"]);
    assert!(a.site.run(&["extend", id, "--by", "1h"]).err.contains("c: "));
    assert_eq!((&a.site.json(&["show", id])["end"], standing(&b)), (&json!(end), vec![format!("accepted {end}")]));
    assert_eq!(held(&a.site.json(&["release", id, "--node", "c1", "--node", "b1"])), ["a1 local", "b2 b"]);
    b.site.json(&["cancel", b.site.json(&["bookings"])["bookings"][0]["id"].as_str().unwrap()]);
    assert_eq!(a.site.json(&["show", id])["problem"], "its part at b is cancelled");
    a.site.write("site.toml", "[quota.user]\nbookings = 3");
    a.site.json(&["configure", "site.toml"]);
    assert!(a.site.run(&["book", "gpu: Gpu", "--for", "1h", "--federated"]).err.contains("would hold 4 bookings"));
    assert_eq!(a.site.run(&["book", "Node", "--nodes", "5", "--for", "1h", "--federated"]).status, 1);
}

/// Two holds and two confirmations, each before and after it has arrived.
const STEPS: usize = 8;

/// Counts the steps of a co-allocation down. At zero, the test is told, and the line goes dead once it has had its say.
#[derive(Clone, Default)]
struct Fuse(Arc<Mutex<Option<Countdown>>>);

type Countdown = (usize, mpsc::SyncSender<()>);

impl Fuse {
    fn relay(&self, member: &Member) -> Relay {
        let fuse = self.clone();
        Relay::to(&member.server.url, move |request, _| {
            let mut fuse = fuse.0.lock().unwrap();
            // A server also retries the cancellations of earlier attempts, which are no steps of this one.
            let is_step =
                request.contains("/bookings") && ["\"reserve\"", "\"accept\""].iter().any(|it| request.contains(it));
            let Some((steps, signal)) = fuse.take_if(|_| is_step) else { return true };
            *fuse = steps.checked_sub(1).map(|steps| (steps, signal.clone()));
            steps > 0 || (0..2).any(|_| signal.send(()).is_err())
        })
    }

    fn blow_at(&self, step: usize, start: impl FnOnce(), kill: impl FnOnce()) {
        let (signal, signals) = mpsc::sync_channel(0);
        *self.0.lock().unwrap() = Some((step, signal));
        start();
        signals.recv_timeout(std::time::Duration::from_secs(120)).expect("the step never came");
        kill();
        signals.recv().unwrap();
    }
}

#[test]
fn after_a_kill_at_any_step_a_co_allocation_is_wholly_booked_or_wholly_released() {
    let (mut members, fuse) = (
        ["a1", "b1", "c1"].map(|name| Member::new(&format!("concept {name} : Node {{ cpus = 8 }}"), "")),
        Fuse::default(),
    );
    let relays = [fuse.relay(&members[1]), fuse.relay(&members[2])];
    relays.iter().zip(["b", "c"]).for_each(|(relay, name)| members[0].knows(name, &relay.url, 5));
    members[0].site.write("site.toml", "[federation]\nwait = '4s'");
    members[0].site.json(&["configure", "site.toml"]);
    // The home broker at every step, and then the peer whose step it is.
    for (step, victim) in (0..STEPS).map(|step| (step, 0)).chain((0..STEPS).map(|step| (step, 1 + step / 2 % 2))) {
        let (url, request) = (
            format!("{}/v1/bookings", members[0].server.url),
            json!({ "goal": "name != a1", "nodes": 2, "for": "1h", "federated": true }),
        );
        let send = move || {
            try_send("POST", &url, &[("content-type", "application/json")], request.to_string().as_bytes()).is_ok()
        };
        fuse.blow_at(step, || _ = std::thread::spawn(send), || members[victim].server.process.kill().unwrap());
        members[victim].server = members[victim].site.serve(&[]);
        relays
            .iter()
            .zip(&members[1..])
            .for_each(|(relay, peer)| relay.target.lock().unwrap().clone_from(&peer.server.url));

        let is_decided = step >= STEPS / 2;
        let states =
            || members.each_ref().map(|it| rows(&it.server.get("/v1/bookings").json()["bookings"], &["state"]));
        eventually(&format!("step {step} of {victim} was settled"), || {
            states().iter().all(|it| it[..] == ["accepted"][..is_decided.into()])
        });
        for id in rows(&members[0].site.json(&["bookings"])["bookings"], &["id"]) {
            members[0].site.json(&["cancel", &id]);
        }
    }
}

#[test]
fn each_policy_chooses_its_own_peer_and_midlands_keep_work_that_is_likely_to_fit_soon() {
    let nodes = |name: &str, count| {
        String::from_iter((0..count).map(|at| format!("concept {name}{at} : Node {{ cpus = 8 }}\n")))
    };
    let [a, big, loyal, steady] =
        [("a", 1), ("big", 9), ("loyal", 3), ("steady", 2)].map(|(name, count)| Member::new(&nodes(name, count), ""));
    let introduce = || {
        [("big", &big, 3), ("loyal", &loyal, 7), ("steady", &steady, 5)]
            .map(|(name, it, confidence)| a.knows(name, &it.server.url, confidence))
    };
    introduce();
    big.site.json(&["book", "Node", "--nodes", "3", "--for", "1h"]);
    loyal.site.json(&["book", "Node", "--for", "1h"]);
    introduce();
    let chosen = |choice: &str| {
        a.site.write("site.toml", format!("[federation]\nchoice = '{choice}'\nwait = '60s'"));
        a.site.json(&["configure", "site.toml"]);
        let booking = book(&a, &["Node"]);
        a.site.json(&["cancel", booking["id"].as_str().unwrap()]);
        booking["allocations"][0]["broker"].as_str().unwrap().to_owned()
    };
    assert_eq!(["rank", "confidence", "entropy"].map(chosen), ["local"; 3]);
    a.site.json(&["book", "Node", "--for", "30m"]);
    assert_eq!(["confidence", "entropy", "rank"].map(chosen), ["loyal", "steady", "big"]);
    assert_eq!(rows(&a.site.json(&["peer", "list"])["peers"], &["success"]), ["0.65", "0.85", "0.75"]);

    // In the past, this node has always been free again soon.
    for hour in 1..5 {
        a.site.json(&["--now", &format!("2027-02-28T0{hour}:00Z"), "book", "Node", "--for", "30m"]);
    }
    assert_eq!(["confidence", "entropy", "rank"].map(chosen), ["local", "local", "big"]);
}

#[test]
fn removing_a_peer_or_its_view_says_what_that_cuts_off() {
    let [a, b, c] = ["a1", "b1", "c1"].map(Member::of);
    a.knows("b", &b.server.url, 5);
    a.knows("c", &c.server.url, 5);
    let [at_b, at_c] = ["b1", "c1"].map(|node| book(&a, &[&format!("name = \"{node}\"")])["id"].clone());
    a.site.json(&["cancel", at_c.as_str().unwrap()]);
    assert_eq!(a.site.run(&["peer", "remove", "c"]).err, "");
    let warning = a.site.run(&["peer", "remove", "b"]).err;
    assert!(warning.contains(&format!("`{}` still stands at `b`", at_b.as_str().unwrap())), "{warning}");
    a.knows("b", &b.server.url, 5);
    a.site.json(&["cancel", at_b.as_str().unwrap()]);
    assert!(standing(&b).is_empty());

    for view in ["lent", "own"] {
        a.site.json(&["view", "create", view, "Node"]);
    }
    a.site.json(&["peer", "add", "b", "--view", "lent"]);
    assert_eq!(a.site.run(&["view", "remove", "own"]).err, "");
    assert!(a.site.run(&["view", "remove", "lent"]).err.contains("the peer `b` had this view"));
}
