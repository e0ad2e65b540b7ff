//! The hierarchy that is derived from definitions.

use gridmatch::*;

use super::{LAB, lab_with, proof};
use crate::fixture::*;

const CLASSES: &str = "class GpuNode = gpu: Gpu\nclass HopperNode = gpu: Hopper\nclass BigHopperNode = 8 gpu: H100";

#[test]
fn classes_parts_counts_and_bounds_decide_which_class_is_under_which() {
    for (below, above, is_under) in [
        ("gpu: H100", "gpu: NvidiaGpu", true),
        ("4 gpu { memory >= 80GB }", "2 gpu { memory > 40GB }", true),
        ("2 gpu: Ampere, 2 gpu: Hopper", "4 gpu: NvidiaGpu", true),
        ("2 gpu: Ampere, 2 gpu: Hopper", "5 gpu: NvidiaGpu", false),
        ("count(gpu) = 4", "3 gpu {}", true),
        ("count(gpu) = 2, 2 gpu: Hopper", "not gpu: AmdGpu", true),
        ("2 gpu: Hopper", "not gpu: AmdGpu", false),
        ("sum(gpu.memory) >= 300GB", "sum(gpu.memory) > 200GB", true),
        ("os: Ubuntu { version >= 22.04 }", "os: Linux { version > 20 }", true),
        ("os { version >= 22 }", "os { version >= 22.04 }", false),
        ("cpus >= 8", "cpus >= 4 or memory >= 1TB", true),
        ("Node", "cpus >= 4 or cpus < 4", false),
        ("feature = a", "feature != b", false),
    ] {
        let broker = broker(&format!("class Below = {below}\nclass Above = {above}"));

        assert_eq!(ask(&broker, ":Below rdfs:subClassOf :Above"), is_under, "{below} under {above}");
    }
}

#[test]
fn a_subsumption_has_a_proof() {
    let lines = proof(&lab_with("a.concepts", CLASSES), ["HopperNode", "rdfs:subClassOf", "GpuNode"]);
    assert!(lines.iter().any(|line| line.fact == "gm:Hopper rdfs:subClassOf gm:Gpu"), "{lines:?}");
}

#[test]
fn a_subsumption_goes_when_a_definition_changes() {
    let broker = lab_with("a.concepts", CLASSES);
    load(&broker, "a.concepts", &CLASSES.replace("gpu: Gpu", "gpu: AmdGpu"));
    assert!(!ask(&broker, "{ :HopperNode rdfs:subClassOf :GpuNode } UNION { ?n gm:name 'hopper-1' ; a :GpuNode }"));
}

#[test]
fn direct_subclasses_have_a_property() {
    let broker = lab_with("a.concepts", CLASSES);
    assert_eq!(rows(&broker, "SELECT ?c { ?c gm:directSubClassOf :GpuNode }"), ["HopperNode"]);
    assert_eq!(rows(&broker, "SELECT ?c { :GpuNode gm:directSubClassOf ?c }"), ["Node"]);
}

#[test]
fn equivalent_and_empty_classes_are_reported() {
    let classes = "class A = gpu: Gpu\nclass B = count(gpu) >= 1\nclass C = 2 gpu: Hopper, not gpu: NvidiaGpu";
    let warnings = load(&broker(""), "a.concepts", classes).warnings;
    let found: Vec<_> = warnings.iter().map(|it| (it.code(), it.message().split(':').next().unwrap())).collect();
    assert_eq!(
        found,
        [(Code::Equivalent, "`A` and `B` are equivalent"), (Code::Inconsistent, "`C` can have no members")]
    );
}

#[test]
fn the_tree_shows_members_and_definitions() {
    let site = Site::with(&format!("{LAB}\n{CLASSES}\nclass WithCards = count(gpu) > 0"));
    assert_eq!(
        site.run(&["classes", "node"]).out,
        "Node (7)
  GpuNode ≡ WithCards (6) = Node, gpu: Gpu
    HopperNode (1) = Node, gpu: Hopper
      BigHopperNode (1) = Node, 8 gpu: H100
"
    );
}
