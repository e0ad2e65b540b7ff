//! Which nodes are one machine, and what becomes of bookings when a node's key changes.

use super::*;

const AT_LYON: &str = "name,site,rack\nn1,lyon,7\n";

#[test]
fn an_inventory_that_is_imported_again_with_a_site_has_one_node_and_its_bookings_follow() {
    let broker = broker("");
    slurm(&broker, "gpu:a100:2");
    let id = book(&broker, "2 gpu: A100").unwrap();
    let reply = import_file(&broker, "slurm", "slurm.conf", Some("lyon"), &scontrol("n1", "gpu:a100:2"));
    assert_eq!((reply.joined, reply.totals.nodes), (vec!["lyon/n1".to_owned()], 1));
    assert_eq!(node_keys(&broker), ["lyon/n1"]);
    assert_eq!(held(&broker, &id), "lyon/n1 gpu0 gpu1");
    assert_eq!(refusal(book(&broker, "gpu: A100")), Code::NoSlot);
    assert_eq!(broker.booking(&id).unwrap().history.pop().unwrap().note.unwrap(), "n1 is now lyon/n1");
}

#[test]
fn a_sheet_with_a_site_is_joined_in_either_order_and_both_sources_count() {
    for is_sheet_first in [false, true] {
        let broker = broker("");
        let replies = if is_sheet_first {
            [sheet(&broker, AT_LYON), slurm(&broker, "gpu:a100:2")]
        } else {
            [slurm(&broker, "gpu:a100:2"), sheet(&broker, AT_LYON)]
        };
        assert_eq!(replies[1].joined, ["lyon/n1"]);
        assert_eq!(exact(&broker, "2 gpu: A100, rack = 7, cpus = 32, site = lyon"), ["n1"]);
        assert_eq!(rows(&broker, "SELECT ?node { ?node a gm:Node }"), ["node:lyon/n1"]);
    }
}

#[test]
fn precedence_holds_between_joined_sources() {
    let broker = broker("");
    slurm(&broker, "");
    let reply = sheet(&broker, "name,site,cpus\nn1,lyon,16\n");
    assert_eq!(rows(&broker, "SELECT ?cpus { ?node gm:totalCPUs ?cpus }"), ["16"]);
    assert!(messages(&reply.warnings).contains("cpus is 16 in lab.csv, which overrides 32 in slurm.conf"));
}

#[test]
fn a_dry_run_says_what_it_would_join_and_joins_nothing() {
    let broker = broker("");
    slurm(&broker, "");
    let mut request = ImportRequest::new("csv", [File::new("lab.csv", AT_LYON)]);
    request.dry_run = true;
    assert_eq!(broker.import(&request).unwrap().joined, ["lyon/n1"]);
    assert_eq!(node_keys(&broker), ["n1"]);
}

#[test]
fn bookings_follow_a_node_to_another_site_and_back_to_none() {
    let broker = broker("");
    slurm(&broker, "gpu:a100:2");
    sheet(&broker, AT_LYON);
    let id = book_at(&broker, "gpu: A100", "now", "2h").unwrap().id;
    sheet(&broker, "name,site\nn1,paris\n");
    assert_eq!((node_keys(&broker), held(&broker, &id)), (vec!["paris/n1".to_owned()], "paris/n1 gpu0".to_owned()));
    broker.unload("lab.csv").unwrap();
    assert_eq!((node_keys(&broker), held(&broker, &id)), (vec!["n1".to_owned()], "n1 gpu0".to_owned()));
}

#[test]
fn a_booking_does_not_follow_to_a_namesake_that_was_there_before() {
    let broker = broker("");
    sheet(&broker, "name,site,cpus\nn1,lyon,4\nn1,paris,4\n");
    let id = book_at(&broker, "site = lyon", "now", "2h").unwrap().id;
    sheet(&broker, "name,site,cpus\nn1,paris,4\n");
    assert_eq!(held(&broker, &id), "!lyon/n1");
}

#[test]
fn nodes_that_two_schedulers_observe_stay_apart_and_are_reported() {
    let broker = broker("");
    slurm(&broker, "gpu:a100:2");
    let reply = import_file(&broker, "slurm", "other.conf", Some("lyon"), &scontrol("n1", "gpu:a100:2"));
    assert!(messages(&reply.warnings).contains("kept apart from lyon/n1: two different schedulers"));
    assert!(disagreements(&broker).contains("`slurm.conf` and `other.conf@lyon`"));
    assert!([(); 2].iter().all(|()| book(&broker, "2 gpu: A100").is_ok()));
}

#[test]
fn the_uuids_of_their_cards_decide_between_two_probed_nodes() {
    for (serial, keys) in [(1, &["lyon/n1"][..]), (2, &["n1", "lyon/n1"])] {
        let broker = broker("");
        probe(&broker, "n1", &[(1, "T4")]);
        probe(&broker, "n1@lyon", &[(serial, "T4")]);
        assert_eq!(node_keys(&broker), keys);
        assert_eq!(disagreements(&broker).contains("the UUIDs of their cards differ"), serial == 2);
        assert_eq!(disagreements(&broker).is_empty(), serial == 1);
    }
}

#[test]
fn a_node_that_could_be_at_several_sites_is_not_booked_until_it_is_given_one() {
    for says_by_update in [false, true] {
        let broker = broker("");
        sheet(&broker, "name,site\nn1,lyon\nn1,paris\n");
        let reply = slurm(&broker, "gpu:a100:2");
        assert!(messages(&reply.warnings).contains("could be lyon/n1 or paris/n1"));
        assert_eq!(refusal(book(&broker, "gpu: A100")), Code::Unavailable);
        if says_by_update {
            update(&broker, "INSERT DATA { :n1 gm:site 'paris' }");
        } else {
            import_file(&broker, "slurm", "slurm.conf", Some("paris"), &scontrol("n1", "gpu:a100:2"));
        }
        assert_eq!(node_keys(&broker), ["lyon/n1", "paris/n1"]);
        assert_eq!(held(&broker, &book(&broker, "gpu: A100").unwrap()), "paris/n1 gpu0");
        assert_eq!(disagreements(&broker), "");
    }
}

#[test]
fn an_rdf_node_keeps_its_iri_when_it_is_joined() {
    let broker = broker("");
    load(&broker, "lab.ttl", "ex:box a gm:Node ; gm:name 'n1' ; gm:totalCPUs 8 .");
    let id = book(&broker, "cpus >= 8").unwrap();
    sheet(&broker, AT_LYON);
    assert_eq!((node_keys(&broker), held(&broker, &id)), (vec!["lyon/n1".to_owned()], "lyon/n1".to_owned()));
    assert!(ask(&broker, "<urn:example:box> gm:totalCPUs 8 ; :rack 7"));
}

#[test]
fn bookings_follow_an_rdf_node_that_is_renamed() {
    let broker = broker("");
    load(&broker, "lab.ttl", "ex:box a gm:Node ; gm:name 'old' ; gm:totalCPUs 8 .");
    let id = book_at(&broker, "cpus >= 8", "now", "2h").unwrap().id;
    load(&broker, "lab.ttl", "ex:box a gm:Node ; gm:name 'new' ; gm:totalCPUs 8 .");
    assert_eq!(held(&broker, &id), "new");
    // Another machine may take the old name.
    sheet(&broker, "name,cpus\nold,8\n");
    assert_eq!(
        [held(&broker, &id), held(&broker, &book_at(&broker, "cpus >= 8", "now", "1h").unwrap().id)],
        ["new", "old"]
    );
}

#[test]
fn cards_that_two_nodes_list_are_booked_on_neither_until_the_old_name_is_unloaded() {
    let broker = broker("");
    probe(&broker, "old", &[(1, "T4"), (2, "T4")]);
    let id = book_at(&broker, "gpu: T4", "now", "4h").unwrap().id;
    assert!(messages(&probe(&broker, "new", &[(1, "T4"), (2, "T4")]).warnings).contains("lists the same cards"));
    assert_eq!(refusal(book(&broker, "gpu: T4")), Code::Unavailable);
    broker.unload("nvidia-smi/old").unwrap();
    assert_eq!([held(&broker, &id), held(&broker, &book(&broker, "gpu: T4").unwrap())], ["new gpu0", "new gpu1"]);
}

#[test]
fn one_providers_node_is_not_joined_to_anothers() {
    let site = Site::new();
    let [first, second] = ["first", "second"].map(|name| site.token(name, "provider"));
    let server = site.serve(&[]);
    for (token, source, text) in [(first, "a", "name,cpus\nn1,4"), (second, "b", AT_LYON)] {
        let body = serde_json::json!({ "format": "csv", "source": source, "files": [{ "path": "x", "text": text }] });
        assert_eq!(server.call(&token, "POST /v1/imports", body).status, 200);
    }
    assert_eq!(node_keys(&site.open()), ["n1", "lyon/n1"]);
    assert!(disagreements(&site.open()).contains("different providers"));
}

#[test]
fn a_join_is_stored_and_the_command_line_tells_of_it() {
    let site = Site::new();
    site.write("slurm.conf", scontrol("n1", "gpu:a100:2"));
    site.write("lab.csv", AT_LYON);
    site.json(&["import", "slurm", "slurm.conf"]);
    assert!(
        site.run(&["import", "csv", "lab.csv"])
            .out
            .contains("joined 1 node with no site to the same name at a site: lyon/n1")
    );
    assert_eq!(exact(&site.open(), "2 gpu: A100, rack = 7"), ["n1"]);
    assert!(site.run(&["import", "slurm", "slurm.conf"]).out.contains("unchanged"));
}

#[test]
fn a_card_that_is_put_into_another_machine_does_not_make_the_two_one() {
    for others in [&[][..], &[(2, "T4")]] {
        let broker = broker("");
        sheet(&broker, "name,cpus\nws1,8\nws2,64\n");
        probe(&broker, "ws1", &[(1, "A100")]);
        probe(&broker, "ws2", &[others, &[(1, "A100")]].concat());
        broker.unload("nvidia-smi/ws1").unwrap();
        assert_eq!(node_keys(&broker), ["ws1", "ws2"]);
    }
}

#[test]
fn a_join_stays_when_a_further_site_gets_the_name() {
    let broker = broker("");
    sheet(&broker, "name,site,gpus\nn1,lyon,2 x A100\n");
    slurm(&broker, "gpu:a100:1");
    import_file(&broker, "csv", "paris.csv", Some("paris"), "name,cpus\nn1,8\n");
    assert_eq!(refusal(book(&broker, "2 gpu: A100")), Code::NoMatch);
    assert!(
        disagreements(&broker)
            .contains("lyon/n1: n1 has no site, and stays joined to it, but could be lyon/n1 or paris/n1")
    );
}

#[test]
fn what_other_sources_say_follows_a_node_that_one_source_moves() {
    let broker = broker("");
    let at = |site: &str| load(&broker, "lab.ttl", &format!("ex:box a gm:Node ; gm:name 'n1' ; gm:site '{site}' ."));
    at("lyon");
    import_file(&broker, "slurm", "slurm.conf", Some("lyon"), &scontrol("n1", "gpu:a100:1"));
    let id = book(&broker, "gpu: A100").unwrap();
    assert_eq!(at("paris").renamed, [("lyon/n1".to_owned(), "paris/n1".to_owned())]);
    assert_eq!((node_keys(&broker), held(&broker, &id)), (vec!["paris/n1".to_owned()], "paris/n1 gpu0".to_owned()));
}

#[test]
fn bookings_follow_when_a_mistyped_site_is_corrected() {
    let broker = broker("");
    let at = |site| import_file(&broker, "slurm", "slurm.conf", Some(site), &scontrol("n1", "gpu:a100:1"));
    at("lyno");
    let id = book_at(&broker, "gpu: A100", "now", "4h").unwrap().id;
    at("lyon");
    broker.unload("slurm.conf@lyno").unwrap();
    assert_eq!(held(&broker, &id), "lyon/n1 gpu0");
}

#[test]
fn names_that_differ_only_in_case_or_by_a_domain_are_reported() {
    let broker = broker("");
    slurm(&broker, "");
    let reply = sheet(&broker, "name\nN1\nn1.lab.org\nn2.a.org\nn2.b.org\n10.0.0.1\n10.0.0.2\n");
    assert_eq!(reply.warnings.len(), 2, "{}", messages(&reply.warnings));
    assert!(disagreements(&broker).contains("n1.lab.org: it is probably the same machine as"));
}
