//! Taking nodes and cards out of service.

use super::*;

const LAB: &str =
    "concept n1 : Node { cpus = 8, 3 concept A100 \n concept T4 } \n concept n2 : Node { cpus = 8, concept A100 }";

fn drain(broker: &Broker, gpu: &str) -> Drained {
    broker.drain(request!("node": "n1", "gpu": gpu, "reason": "bad fan")).unwrap()
}

#[test]
fn a_booking_keeps_its_good_card_and_gets_another_for_the_drained_one() {
    for start in ["now", "10:00"] {
        let broker = broker(LAB);
        let id = book_at(&broker, "2 gpu: A100", start, "2h").unwrap().id;
        let reply = drain(&broker, "gpu0");
        assert_eq!(held(&broker, &id), "n1 gpu1 gpu2");
        assert!(
            messages(&reply.warnings)
                .contains("without gpu0, which is drained (bad fan), so it is now on gpu1, gpu2 of n1")
        );
    }
}

#[test]
fn a_booking_moves_to_another_node_and_never_to_a_card_that_misses_its_goal() {
    let broker = broker(LAB);
    let ids = ["gpu: A100, name = n1", "gpu: A100, name = n1", "gpu: A100"].map(|goal| book(&broker, goal).unwrap());
    drain(&broker, "gpu2");
    drain(&broker, "gpu1");
    assert_eq!(ids.each_ref().map(|id| held(&broker, id)), ["n1 gpu0", "!n1 gpu1", "n2 gpu0"]);
    broker.resume(request!("node": "n1", "gpu": "gpu1")).unwrap();
    assert_eq!(held(&broker, &ids[1]), "n1 gpu1");
}

#[test]
fn a_drained_node_is_not_booked_until_it_is_resumed_and_a_reload_does_not_resume_it() {
    let site = Site::with(LAB);
    assert_eq!(site.run(&["drain", "n1", "--reason", "new disks"]).out.trim(), "n1 is drained (new disks)");
    site.write("site.concepts", LAB.replace('8', "16"));
    site.json(&["load", "site.concepts"]);
    assert!(site.run(&["nodes"]).out.contains("n1: drained (new disks)"));
    assert!(site.run(&["book", "gpu: T4", "--for", "1h"]).err.contains("n1 is drained (new disks)"));
    assert_eq!(site.run(&["resume", "n1"]).out.trim(), "n1 is up");
    site.json(&["book", "gpu: T4", "--for", "1h"]);
}

#[test]
fn a_drain_stays_with_its_card_and_its_node() {
    let broker = broker("");
    probe(&broker, "n1", &[(1, "A100"), (2, "A100")]);
    drain(&broker, &uuid(2));
    probe(&broker, "n1", &[(1, "A100")]);
    sheet(&broker, "name,site\nn1,lyon\n");
    assert_eq!(card_states(&broker), ["gpu0 up"]);
    probe(&broker, "n1", &[(2, "A100"), (1, "A100")]);
    assert_eq!(card_states(&broker), ["gpu0 drained", "gpu1 up"]);
}

#[test]
fn resuming_a_node_leaves_its_drained_cards_drained() {
    let broker = broker(LAB);
    drain(&broker, "gpu3");
    broker.drain(request!("node": "n1")).unwrap();
    assert_eq!(broker.resume(request!("node": "n1")).unwrap().state, "up");
    assert_eq!(card_states(&broker)[3], "gpu3 drained");
}

#[test]
fn resume_does_not_claim_to_undo_what_a_source_says() {
    let broker = broker("concept n1 : Node { state = down }");
    let error = broker.resume(request!("node": "n1")).unwrap_err();
    assert_eq!(error.message(), "n1: it is down by the word of `site.concepts`, which `resume` cannot change");
}

#[test]
fn an_unknown_node_or_card_is_named() {
    let broker = broker(LAB);
    assert_eq!(refusal(broker.drain(request!("node": "n3"))), Code::NotFound);
    let error = broker.drain(request!("node": "n2", "gpu": "gpu1")).unwrap_err();
    assert_eq!(error.message(), "n2 has no card `gpu1`; it has gpu0");
}

#[test]
fn only_an_admin_or_the_nodes_provider_may_drain_it() {
    let site = Site::with(LAB);
    let [user, provider] = ["user", "provider"].map(|role| site.token(role, role));
    let server = site.serve(&[]);
    let own = serde_json::json!({ "format": "csv", "files": [{ "path": "x", "text": "name,cpus\nown,4" }] });
    server.call(&provider, "POST /v1/imports", own);
    let status = |token, node| server.call(token, "POST /v1/drain", serde_json::json!({ "node": node })).status;
    assert_eq!([status(&user, "own"), status(&provider, "n1"), status(&provider, "own")], [403, 403, 200]);
    assert_eq!(server.call(&provider, "DELETE /v1/sources/gridmatch%2Fdrains", serde_json::Value::Null).status, 403);
}

#[test]
fn a_drain_stays_when_mig_is_turned_on() {
    let broker = broker("");
    probe(&broker, "n1", &[(1, "A100"), (2, "T4")]);
    drain(&broker, "gpu0");
    try_probe(&broker, "n1", &super::drivers::sliced_and_whole().0).unwrap();
    assert_eq!(card_states(&broker), ["gpu1 up", "mig0 drained", "mig1 drained", "gpu0 drained"]);
}

#[test]
fn a_drained_card_is_still_drained_in_another_machine() {
    let broker = broker("");
    probe(&broker, "n1", &[(1, "A100"), (2, "A100")]);
    drain(&broker, "gpu1");
    probe(&broker, "n1", &[(1, "A100")]);
    assert!(disagreements(&broker).contains(&format!("n1: its card `{}` is drained (bad fan)", uuid(2))));
    probe(&broker, "n0", &[(2, "A100"), (3, "A100")]);
    assert_eq!(
        (card_states(&broker), disagreements(&broker)),
        (vec!["gpu0 drained".into(), "gpu1 up".into()], String::new())
    );
}

#[test]
fn a_drain_keeps_its_uuid_while_no_source_gives_one() {
    let broker = broker("concept n1 : Node { 3 concept A100 }");
    let cards = [(1, "A100"), (2, "A100"), (3, "A100")];
    probe(&broker, "n1", &cards[1..]);
    drain(&broker, &uuid(3));
    broker.unload("nvidia-smi/n1").unwrap();
    probe(&broker, "n1", &cards);
    assert_eq!(card_states(&broker), ["gpu0 up", "gpu1 up", "gpu2 drained"]);
}

#[test]
fn a_card_that_is_not_on_offer_is_drained_and_resumed_by_its_uuid() {
    let broker = broker("concept n1 : Node { concept A100 }");
    probe(&broker, "n1", &[(1, "A100"), (2, "A100")]);
    drain(&broker, &uuid(2));
    probe(&broker, "n1", &[(2, "A100")]);
    assert_eq!(card_states(&broker), ["gpu0 drained"]);
    probe(&broker, "n1", &[(3, "A100")]);
    assert!(
        messages(&broker.resume(request!("node": "n1", "gpu": "gpu0")).unwrap().warnings)
            .contains("it was not drained")
    );
    assert_eq!(broker.resume(request!("node": "n1", "gpu": uuid(2))).unwrap().state, "gone");
    assert_eq!(disagreements(&broker), "");
}
