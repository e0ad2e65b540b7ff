//! Using a forwarded booking, and ending it.

use serde_json::json;

use super::*;

#[test]
fn a_guest_has_no_login_until_the_lender_gives_one() {
    let home = Lab::home("", "");
    let lyon = Lab::with_cards("lyon", "ssh_host = '{name}.lyon.example'");
    home.borrows_from(&lyon);
    let id = home.book("'2 A100' --for 2h");
    let may_log_in = |user: &str| lyon.run(&format!("authorize {user} lyon1")).status == 0;
    assert_eq!(["ada@home", "ada", "home", "visitor"].map(may_log_in), [true, false, false, false]);
    assert_eq!(rows(&lyon.json("history")["events"], &["change", "by"]), ["held ada@home", "accepted ada@home"]);
    assert!(home.refusal(&format!("env {id}")).contains("lyon has given ada no login"));

    lyon.configure(
        "ssh_host = '{name}.lyon.example'\n[federation.logins]\n'*@home' = 'nobody'\n'ada@home' = 'visitor'",
    );
    assert_eq!(["ada", "nobody", "visitor"].map(may_log_in), [false, false, true]);
    assert_eq!(home.json(&format!("show {id}"))["access"], json!(["at lyon: ssh -l visitor -- lyon1.lyon.example"]));
    let node = &home.json(&format!("env {id} --user ada"))["nodes"][0];
    assert_eq!(
        (&node["host"], &node["variables"]["CUDA_VISIBLE_DEVICES"]),
        (&json!("visitor@lyon1.lyon.example"), &json!("0,1"))
    );
    assert_eq!(home.run(&format!("env {id} --user bob")).status, 3);
}

#[test]
fn a_lenders_agent_tells_its_hooks_the_guests_login() {
    let live = |name, concepts| Lab {
        name,
        site: Site::live(concepts, "federation.logins.'*@home' = 'visitor'"),
        server: None,
    };
    let home = live("home", "class Unused : Node");
    let mut lyon = live("lyon", "class Unused : Node");
    lyon.server = Some(lyon.site.serve(&[]));
    let hook = "[[hook]]\non = 'start'\ncommand = ['sh', '-c', 'echo $GRIDMATCH_OWNER > started']";
    let _agent = lyon.site.agent(lyon.server.as_ref().unwrap(), "n", hook);
    home.borrows_from(&lyon);
    home.book("'cpus >= 1' --for 1h");
    eventually("the hook ran", || lyon.site.read("started") == "visitor\n");
}

#[test]
fn f7_a_node_is_named_with_its_broker_where_two_have_one_name() {
    let home = Lab::home("", "");
    let lenders = ["lyon", "nancy"].map(|name| Lab::lender(name, "concept n1 : Node { cpus = 8 }", ""));
    lenders.iter().for_each(|lender| home.borrows_from(lender));
    let id = home.book("Node --nodes 2 --for 2h --at 12:00");
    assert!(home.refusal(&format!("release {id} --node n1")).contains("write `lyon/n1` or `nancy/n1`"));
    let rest = home.json(&format!("release {id} --node nancy/n1"));
    assert_eq!((held(&rest), &rest["problem"]), (vec!["n1 lyon".into()], &Value::Null));
    assert_eq!(changes(&rest), ["held", "accepted", "released"]);
}

#[test]
fn f7_a_termination_keeps_its_admin_and_its_reason_on_both_sides() {
    let home = Lab::home("", "");
    let lyon = Lab::with_cards("lyon", "");
    home.borrows_from(&lyon);
    let id = home.book("A100 --for 2h");
    let ended = home.json(&format!("terminate {id} --reason misuse"));
    let admin = ended["history"][2]["by"].as_str().unwrap();
    assert!(!admin.contains("lyon") && admin != "ada", "{admin}");
    assert_eq!(ended["state"], "terminated");
    assert_eq!(rows(&ended["history"], &["change", "note"])[2], "terminated at lyon: misuse");
    assert_eq!(rows(&lyon.json("history")["events"], &["by", "note"])[2], format!("{admin}@home misuse"));
}

#[test]
fn f7_a_lender_that_ends_an_agreement_is_told_what_still_stands() {
    let home = Lab::home("", "");
    let lyon = Lab::with_cards("lyon", "");
    home.borrows_from(&lyon);
    home.book("A100 --for 2h");
    let id = lyon.standing()[0]["id"].clone();
    let warning = format!("the booking `{}` of ada@home still stands here", id.as_str().unwrap());
    assert!(lyon.run("peer remove home").err.contains(&warning));
}
