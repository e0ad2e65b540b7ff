//! Which broker gets a booking, and what is said when none does.

use super::*;

#[test]
fn broker_clauses_rank_and_price_decide_among_peers() {
    let home = Lab::home("concept h1 : Node { cpus = 8 }", "");
    let node =
        |name: &str, memory: &str| format!("concept {name} : Node {{ cpus = 8, memory = {memory}, 4 concept A100 }}");
    let dear = Lab::lender("dear", &[node("d1", "512GiB"), node("d2", "64GiB")].join("\n"), PRICED);
    let cheap = Lab::lender("cheap", &node("c1", "128GiB"), "[prices]\ngpu_hour = 1");
    home.borrows_from(&dear);
    home.borrows_from(&cheap);
    let booked = |arguments: &str| held(&home.json(&format!("book --for 1h {arguments}")));
    assert_eq!(booked("A100 --federated"), ["c1 cheap"]);
    assert_eq!(booked("A100 --federated --rank memory"), ["d1 dear"]);
    assert_eq!(booked("'A100, broker = dear, memory < 100GiB'"), ["d2 dear"]);
    assert_eq!(booked("'broker = local'"), ["h1 null"]);
    assert_eq!(booked("'broker = cheap' --with 'broker = local' --at 15:00"), ["h1 local", "c1 cheap"]);
    assert_eq!(held(&home.json("offer A100 --for 1h --federated --at 18:00")["offers"][0]), ["c1 cheap"]);

    let found = |goal: &str| rows(&home.json(&format!("match '{goal}'"))["matches"], &["name"]);
    assert_eq!(found("broker != dear"), ["c1", "h1"]);
    assert_eq!(found("not (broker = local or broker = cheap) and cpus >= 8"), ["d1", "d2"]);
    assert_eq!(found("(broker = cheap) or (broker = local), A100"), ["c1"]);
    assert!(home.refusal("match 'broker = deer'").contains("there is no peer `deer`; did you mean `dear`?"));
    assert!(home.refusal("match 'broker = dear or cpus > 1'").contains("in a clause about brokers alone"));
}

#[test]
fn f8_a_refusal_gives_the_true_cause() {
    let home = Lab::home("concept h1 : Node { cpus = 8 }", "");
    let mut lyon = Lab::with_cards("lyon", "");
    home.borrows_from(&lyon);
    let too_small = home.refusal("book A100 --cpus 64 --for 1h --federated");
    assert!(too_small.contains("lyon1 is too small") && !too_small.contains("no node meets"), "{too_small}");

    lyon.server = None;
    for line in ["book A100 --for 1h --federated", "offer A100 --for 1h --federated", "match A100 --federated"] {
        let Outcome { status, out, err } = home.run(line);
        let said = out + &err;
        assert!(status == 3 && said.contains("lyon did not answer") && !said.contains("no node meets"), "{said}");
    }
}

#[test]
fn f8_a_run_in_a_forwarded_booking_is_told_where_that_is() {
    let live = |name, concepts| Lab { name, site: Site::live(concepts, ""), server: None };
    let home = live("home", "class Unused : Node");
    let mut lyon = live("lyon", "concept n1 : Node { cpus = 8 }");
    lyon.server = Some(lyon.site.serve(&[]));
    home.borrows_from(&lyon);
    let id = home.book("Node --for 1h");
    let refusal = home.refusal(&format!("run --user ada --booking {id} -- true"));
    assert!(refusal.contains(&format!("`{id}` is at lyon")), "{refusal}");
}
