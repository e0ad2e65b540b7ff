//! The shipped facts, checked against each other, and what a card inherits from its model.

use std::collections::BTreeMap;

use gridmatch::*;

use super::{degree, found, lab};
use crate::fixture::*;

/// The values in the second column, by the value in the first.
fn grouped(broker: &Broker, query: &str) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in rows(broker, query) {
        let (key, value) = row.split_once(' ').unwrap();
        groups.entry(key.to_owned()).or_default().push(value.to_owned());
    }
    groups
}

fn capability(text: &str) -> (u32, u32) {
    let (major, minor) = text.split_once('.').unwrap();
    (major.parse().unwrap(), minor.parse().unwrap())
}

#[test]
fn each_nvidia_models_capability_is_one_of_its_generation() {
    let broker = broker("");
    let above = grouped(&broker, "SELECT ?model ?above { ?model gm:modelCapability ?any ; rdfs:subClassOf ?above }");
    let capabilities = grouped(&broker, "SELECT ?model ?capability { ?model gm:modelCapability ?capability }");
    assert!(capabilities.len() > 200);
    for (model, stated) in capabilities {
        assert_eq!(stated.len(), 1, "{model}");
        let generation = match capability(&stated[0]) {
            (2, _) => "Fermi",
            (3, _) => "Kepler",
            (5, _) => "Maxwell",
            (6, _) => "Pascal",
            (7, 5) => "Turing",
            (7, _) => "Volta",
            (8, 9) => "AdaLovelace",
            (8, _) => "Ampere",
            (9, _) => "Hopper",
            (10..=12, _) => "Blackwell",
            other => panic!("{model}: {other:?}"),
        };
        assert!(above[&model].iter().any(|class| class == generation), "{model} is not {generation}");
    }
}

#[test]
fn each_model_has_a_target_of_its_own_generation() {
    let broker = broker("");
    let with_target = "{ ?model gm:modelTarget ?target } UNION
        { ?model gm:modelCapability ?version . ?target gm:targetCapability ?version }";
    let agreeing = format!("{with_target} ?target gm:generation ?generation . ?model rdfs:subClassOf ?generation");
    let models =
        rows(&broker, "SELECT DISTINCT ?model { ?model gm:modelTarget|gm:modelCapability|gm:modelMemory ?any }");
    assert_eq!(rows(&broker, &format!("SELECT DISTINCT ?model {{ {agreeing} }}")), models);
}

#[test]
fn each_cuda_targets_formats_are_those_of_its_capability() {
    let broker = broker("");
    let formats =
        grouped(&broker, "SELECT ?version ?format { ?target gm:targetCapability ?version ; gm:supports ?format }");
    let versions = rows(&broker, "SELECT ?version { ?target gm:targetCapability ?version }");
    assert!(versions.len() > 20);
    for version in versions {
        let first = [("Bf16", (8, 0)), ("Fp16", (5, 3)), ("Fp4", (10, 0)), ("Fp8", (8, 9)), ("Tf32", (8, 0))];
        let expected = first.iter().filter(|(_, first)| *first <= capability(&version)).map(|(format, _)| *format);
        assert_eq!(formats.get(&version).cloned().unwrap_or_default(), Vec::from_iter(expected), "{version}");
    }
}

#[test]
fn no_shipped_build_has_code_that_its_cuda_cannot_compile() {
    let broker = broker("");
    assert!(rows(&broker, "SELECT ?build { ?build a gm:GpuBuild ; gm:cuda ?cuda }").len() > 40);
    assert_eq!(rows(&broker, "SELECT * { ?thing gm:contradiction ?why }"), [""; 0]);
    load(&broker, "odd.concepts", r#"concept odd : GpuBuild { cuda = 11.4; targets = "9.0" }"#);
    assert!(ask(&broker, "?thing gm:contradiction ?why"));
}

#[test]
fn each_file_of_hardware_facts_credits_its_sources_and_says_how_current_it_is() {
    for name in ["nvidia", "amd", "intel", "cuda", "pytorch", "processors"] {
        let text = std::fs::read_to_string(repository().join(format!("ontologies/{name}.ttl"))).unwrap();
        let header: Vec<_> = text.lines().map_while(|line| line.strip_prefix('#')).collect();
        assert!(["Sources:", "Current to"].iter().all(|words| header.concat().contains(words)), "{name}");
    }
}

#[test]
fn a_card_that_states_no_memory_meets_a_bound_that_all_of_its_models_sizes_meet() {
    let broker = lab();
    let degrees = [">= 40GB", ">= 80GB", ">= 81GB", "<= 80GB", "< 40GB"]
        .map(|test| degree(&broker, &format!("gpu {{ memory {test} }}"), "a100"));
    assert_eq!(degrees, [Degree::Exact, Degree::Possible, Degree::None, Degree::Exact, Degree::None]);
    assert_eq!(degree(&broker, "sum(gpu.memory) >= 160GB", "a100"), Degree::Exact);
    assert_eq!(degree(&broker, "sum(gpu.memory) >= 161GB", "a100"), Degree::Possible);
}

#[test]
fn a_stated_value_wins_over_the_models() {
    let broker = broker(
        "concept modified : Node { concept RTX4090 { memory = 48GB } }
         concept small : Node { concept A100 { memory = 20GB } }",
    );
    assert_eq!(found(&broker, "vram >= 40GB"), "modified");
    assert_eq!(found(&broker, "gpu { memory <= 24GB }"), "small");
}

#[test]
fn a_models_facts_are_reachable_from_sparql() {
    let broker = lab();
    let nodes = |pattern: &str| {
        rows(&broker, &format!("SELECT DISTINCT ?name {{ ?node gm:name ?name ; gm:hasGpu ?card . {pattern} }}"))
    };
    assert_eq!(nodes("?card gm:codeTarget/gm:supports gm:Fp8"), ["h100", "rtx"]);
    assert_eq!(nodes("?card a/gm:modelMemory ?size FILTER(?size = 24e9)"), ["rtx"]);
    assert_eq!(nodes("?card gm:codeTarget/gm:runsCodeFor gm:gfx90a"), ["mi210"]);
}

#[test]
fn a_card_has_no_triple_for_each_size_format_or_build() {
    let broker = lab();
    let properties =
        grouped(&broker, "SELECT ?property ?value { ?node gm:name 'rtx' ; gm:hasGpu ?card . ?card ?property ?value }");
    for (property, values) in properties.iter().filter(|(property, _)| !property.ends_with("#type")) {
        assert!(values.len() <= 2, "two cards have {values:?} under {property}");
    }
}
