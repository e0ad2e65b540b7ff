//! The defaults on a registry such as bio.tools, and concept files that add to its tools.

use gridmatch::*;
use serde_json::json;

use super::{best, strings};
use crate::fixture::*;

/// A few classes in the manner of EDAM. `data_0006` is its root of all data.
const TERMS: &str = "@prefix e: <http://edamontology.org/> .
    e:Reads rdfs:subClassOf e:data_0006 . e:Counts rdfs:subClassOf e:data_0006 . e:Plot rdfs:subClassOf e:data_0006 .
    e:Aligned rdfs:subClassOf e:data_0006 . e:BAM rdfs:subClassOf e:format_1915 . e:SAM rdfs:subClassOf e:format_1915 .
    e:Virology rdfs:subClassOf e:Biology . e:Botany rdfs:subClassOf e:Biology . e:Retroviruses rdfs:subClassOf e:Virology .
    e:Mapping rdfs:subClassOf e:Operation . e:Operation owl:disjointWith e:Obsolete .
    e:Old rdfs:subClassOf e:Obsolete ; owl:deprecated 'true' .";

/// bio.tools records, each from `name; tool type; topic; operations; input; output`. Formats follow a `+`.
fn records(lines: &[&str]) -> String {
    let terms = |names: &str| {
        Vec::from_iter(names.split_whitespace().map(|it| json!({ "uri": format!("http://edamontology.org/{it}") })))
    };
    let port = |text: &str| {
        let (data, formats) = text.split_once('+').unwrap_or((text, ""));
        json!([{ "data": terms(data)[0], "format": terms(formats) }])
    };
    let record = |line: &&str| {
        let [name, sort, topic, operations, input, output] = Vec::from_iter(line.split(';').map(str::trim))[..] else {
            panic!()
        };
        let function = json!({ "operation": terms(operations), "input": port(input), "output": port(output) });
        format!(
            "{}\n",
            json!({ "biotoolsID": name, "toolType": [sort], "topic": terms(topic), "function": [function] })
        )
    };
    lines.iter().map(record).collect()
}

fn registry(lines: &[&str]) -> Broker {
    let broker = broker("");
    load(&broker, "terms.ttl", TERMS);
    try_import(&broker, "biotools", &records(lines)).unwrap();
    broker
}

const COUNTING: [&str; 4] = [
    "portal; Web application; ; ; Reads; Counts",
    "anything; Command-line tool; ; ; data_0006; Counts",
    "map; Command-line tool; ; Mapping; Reads; Aligned",
    "count; Library; ; ; Aligned; Counts",
];

#[test]
fn portals_and_tools_that_take_any_data_are_left_out_and_the_reply_says_so() {
    let reply = composing(&registry(&COUNTING), "Reads", "Counts", |_| ());
    assert_eq!((reply.workflows.len(), best(&reply)), (1, "count(map(0))".to_owned()));
    assert_eq!(Vec::from_iter(reply.left_out.iter().map(|it| it.examples.concat())), ["portal", "anything"]);
    assert!(reply.note.unwrap().contains("fit by type"));
}

#[test]
fn a_tool_that_is_left_out_can_be_asked_for() {
    let broker = registry(&COUNTING);
    let using = |name: &str| best(&composing(&broker, "Reads", "Counts", |it| it.uses = strings(&[name])));
    assert_eq!(["portal", "web application", "anything"].map(using), ["portal(0)", "portal(0)", "anything(0)"]);
    assert_eq!(best(&composing(&broker, "Reads", "Counts", |it| it.all_tools = true)), "portal(0)");
    assert_eq!(best(&composing_from(&broker, "Reads", "Counts", |_| ())), "portal(0)");
    let none = best(&composing(&broker, "Reads", "Counts", |it| it.avoid = strings(&["Library"])));
    assert!(none.contains("left out, such as portal"), "{none}");
}

#[test]
fn a_topic_covers_its_subtopics() {
    let broker = registry(&["first; Script; Retroviruses; ; Reads; Counts", "second; Script; Botany; ; Reads; Counts"]);
    assert_eq!(best(&composing(&broker, "Reads", "Counts", |it| it.avoid = strings(&["Virology"]))), "second(0)");
    assert_eq!(best(&composing(&broker, "Reads", "Counts", |it| it.uses = strings(&["Botany"]))), "second(0)");
}

#[test]
fn a_format_counts_as_used_only_where_it_can_pass() {
    let broker = registry(&[
        "map; Script; ; ; Reads; Aligned+BAM SAM",
        "from_sam; Script; ; ; Aligned+SAM; Counts",
        "of_bam; Script; ; ; Aligned+BAM; Counts",
    ]);
    let using = |name: &str| best(&composing(&broker, "Reads", "Counts", |it| it.uses = strings(&[name])));
    assert_eq!(["BAM", "SAM"].map(using), ["of_bam(map(0))", "from_sam(map(0))"]);
}

const RIVALS: [&str; 4] = [
    "a_map; Script; Botany; ; Reads; Aligned",
    "b_map; Script; Virology; ; Reads; Aligned",
    "c_count; Script; Obsolete; ; Aligned; Counts",
    "d_count; Script; Retroviruses; ; Aligned; Counts",
];

#[test]
fn among_equals_tools_whose_topics_agree_come_first() {
    assert_eq!(best(&composing(&registry(&RIVALS), "Reads", "Counts", |_| ())), "d_count(b_map(0))");
}

#[test]
fn a_command_in_a_concept_file_goes_to_the_imported_tool_which_then_comes_first() {
    let concept = r#"concept c_count : PosixActivity { command = "wc -l {Aligned}" }"#;
    let before = broker(concept);
    load(&before, "terms.ttl", TERMS);
    for _ in 0..2 {
        try_import(&before, "biotools", &records(&RIVALS)).unwrap();
    }
    let after = registry(&RIVALS);
    for _ in 0..2 {
        load(&after, "site.concepts", concept);
    }
    for broker in [before, after] {
        assert_eq!(broker.status().unwrap().totals.activities, 4);
        let reply = composing(&broker, "Reads", "Counts", |it| it.format = Some("cwl".into()));
        assert_eq!(reply.workflows[0].steps[1].command.as_deref(), Some("wc -l {Aligned}"));
        assert!(reply.document.unwrap().contains("$(inputs.in1_Aligned.path)"));
    }
}

#[test]
fn a_whole_activity_of_the_sites_own_stays_apart_from_an_imported_namesake() {
    let broker = registry(&RIVALS);
    let loaded = load(&broker, "own.concepts", &commands(&["a_map: Mine > Yours = cat"]));
    assert!(messages(&loaded.warnings).contains("kept apart"));
    assert_eq!(best(&composing(&broker, "Mine", "Yours", |_| ())), "a_map(0)");
}

#[test]
fn importing_before_the_ontology_gives_the_same_facts_as_after() {
    let lines = ["map; Script; Botany; Mapping Old; Reads; Aligned+BAM"];
    let first = imported("biotools", &records(&lines));
    assert_eq!(messages(&load(&first, "terms.ttl", TERMS).warnings), "");
    let facts = |broker: &Broker| rows(broker, "SELECT ?p ?o { ?tool gm:name 'map' ; ?p ?o }");
    assert_eq!(facts(&first), facts(&registry(&lines)));
    assert!(ask(&first, "?tool gm:obsoleteOperation ?old ; a <http://edamontology.org/Mapping>"));
}
