//! The concept language as printed in Siddiqui and Fahringer's *Grid Resource Management*.

use super::{shared, text};
use crate::fixture::*;

/// The first listing after `heading`.
fn listing(heading: &str) -> String {
    let book = text(shared("papers/gridarm.txt"));
    book[book.find(heading).unwrap()..].split("```").nth(1).unwrap().trim().to_owned()
}

#[test]
#[ignore = "needs ../shared"]
fn example_22_describes_a_node_that_the_goal_of_example_23_finds() {
    let (broker, description, goal) = (broker(""), listing("Example 22.\n"), listing("Example 23.\n"));
    let stray_brace = try_load(&broker, "node.concepts", &description).unwrap_err();
    assert_eq!(
        (stray_brace.message(), stray_brace.location().unwrap().line),
        ("this bracket closes nothing", description.lines().count())
    );
    let loaded = load(&broker, "node.concepts", description.strip_suffix('}').unwrap());
    assert_eq!(loaded.warnings.iter().filter(|it| it.message().ends_with("is ignored")).count(), loaded.warnings.len());
    assert_eq!(loaded.warnings.len(), 3);
    assert_eq!(
        exact(&broker, "cpus = 16, os: Redhat, cpu: Itanium { model = Centrino Duo }, arch: IA64, gatekeeper: GRAM"),
        ["node"]
    );

    assert_eq!(matches(&broker, &goal).counts.possible, 1, "its free CPUs are left to a provider");
    update(&broker, "INSERT { ?ce gm:freeCPUs 2 } WHERE { :node gm:hasComputingElement ?ce }");
    let found = matches(&broker, &goal);
    assert_eq!((found.counts.exact, &found.matches[0].values["cpus"][..]), (1, &[16.into()][..]));
}

#[test]
#[ignore = "needs ../shared"]
fn the_application_of_7_4_3_is_an_activity_with_its_arguments() {
    let broker = broker(&listing("Following example shows a description of an application"));
    assert_eq!(
        exact(&broker, "PosixActivity, input: DVIFile, output: PDFFile, qos: Reliability"),
        ["DVI2PDFConverter"]
    );
}
