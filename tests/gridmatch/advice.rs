//! What a newcomer is told when a first try does not work.

use crate::fixture::*;

fn lab() -> Site {
    let site = Site::new();
    site.write("lab.csv", "name,cpus,RAM (GB),gpus,cpu model,rack\na1,64,512,4 x A100,AMD EPYC 7763,B2\na2,64,512,4 x A100,Intel Xeon Platinum 8480+,B3\n");
    assert!(site.run(&["import", "csv", "lab.csv"]).err.contains("512 there falls short of 512GiB"));
    site
}

#[test]
fn gpus_that_no_node_has_are_offered_over_several() {
    let site = lab();
    assert!(site.run(&["match", "8 gpu: Ampere"]).out.contains("gridmatch match 'gpu: Ampere' --total 'gpus >= 8'"));
    let refusal =
        |count: &str| site.run(&["book", "gpu: Ampere", "--gpus", count, "--for", "6h", "--before", "friday"]).err;
    assert!(
        refusal("8").contains("on a1, a2\n = help: ask for 'gpu: Ampere' with --total 'gpus >= 8'")
            && !refusal("9").contains("--total")
    );
}

#[test]
fn a_rack_is_closed_by_one_command_and_a_file_that_drops_that_says_so() {
    let site = lab();
    let id = site.json(&["book", "Node", "--at", "10:00", "--for", "1h"])["id"].clone();
    let closed = site.json(&["maintenance", "rack = \"B2\"", "--until", "17:00"]);
    assert_eq!((&closed["hit"][0]["id"], closed["hit"][0]["allocations"][0]["node"].as_str()), (&id, Some("a2")));
    assert_eq!(crate::peers::rows(&site.json(&["nodes"])["nodes"], &["name", "state"]), ["a1 maintenance", "a2 up"]);
    assert_eq!(site.json(&["calendar"])["nodes"][0]["slots"][0]["kind"], "maintenance");
    site.write("site.toml", "longest = '7d'");
    assert!(
        site.run(&["configure", "site.toml", "--dry-run"])
            .err
            .contains("it drops what was set for the maintenance `rack = \"B2\"`")
    );
}

#[test]
fn a_processor_is_known_by_its_number_and_a_query_hears_of_a_wrong_prefix() {
    let site = lab();
    assert_eq!(
        ["Zen3", "SapphireRapids"].map(|design| exact(&site.open(), &format!("cpu: {design}"))),
        [["a1"], ["a2"]]
    );
    assert!(site.run(&["query", "SELECT * { ?n gm:rack ?r }"]).err.contains("write `:rack`"));
    assert_eq!(site.run(&["query", "SELECT * { ?n :rack ?r ; gm:name ?x }"]).err, "");
}

#[test]
fn a_format_alone_is_told_which_types_of_data_would_do() {
    let site = Site::new();
    let port = |data: &str, format: &str| serde_json::json!([{ "data": { "uri": format!("urn:e:{data}") }, "format": [{ "uri": format!("urn:e:{format}") }] }]);
    site.write("tools.json", serde_json::json!({ "biotoolsID": "call", "function": [{ "input": port("Reads", "FASTQ"), "output": port("Variants", "VCF") }] }).to_string());
    site.json(&["import", "biotools", "tools.json"]);
    assert!(
        site.run(&["compose", "--have", "FASTQ", "--want", "VCF"])
            .out
            .contains("There are workflows for --have 'Reads+FASTQ'")
    );
}

#[test]
fn a_deadline_is_told_with_its_weekday_and_a_node_is_no_booking() {
    let site = lab();
    let offered = site.run(&["offer", "Node", "--for", "1h", "--before", "friday"]).out;
    let refused = site.run(&["book", "Node", "--for", "9d", "--before", "friday"]).err;
    for text in [offered, refused] {
        assert!(text.contains("finish by Fri 2027-03-05 00:00 UTC"), "{text}");
    }
    assert!(site.run(&["show", "a1"]).err.contains("for a node, run `gridmatch match"));
}

#[test]
fn a_file_that_is_not_there_is_refused_before_anything_is_booked() {
    let site = Site::live(&std::fs::read_to_string(repository().join("examples/words.concepts")).unwrap(), "");
    let refused = site.run(&["run", "--have", "Prose=absent.txt", "--want", "WordCounts=counts.txt"]);
    assert!(refused.status == 2 && refused.err.contains("absent.txt: No such file"), "{}", refused.err);
    assert_eq!(site.json(&["bookings", "--all"])["bookings"], serde_json::json!([]));
}
