//! Classes that goals define.

use gridmatch::*;

use super::{LAB, TRAINING, booked, lab_with, members, proof, reply};
use crate::fixture::*;

fn training_lab() -> Broker {
    lab_with("a.concepts", &format!("class TrainingNode = {TRAINING}"))
}

#[test]
fn the_members_are_the_goals_exact_matches() {
    assert_eq!(members(&training_lab(), "TrainingNode"), ["ampere-1", "ampere-2", "hopper-1"]);
}

#[test]
fn a_class_has_the_degrees_and_the_diagnosis_of_its_goal() {
    let broker = training_lab();
    assert_eq!(reply(&broker, "TrainingNode, cpus >= 500"), reply(&broker, &format!("{TRAINING}, cpus >= 500")));
    assert_eq!(reply(&broker, "not TrainingNode"), reply(&broker, &format!("not ({TRAINING})")));
}

#[test]
fn flex_on_a_class_goes_to_each_of_its_clauses() {
    let broker = training_lab();
    assert_eq!(
        reply(&broker, "TrainingNode flex 2"),
        reply(&broker, "4 gpu { memory >= 40GB } flex 2, network: InfiniBand flex 2")
    );
}

#[test]
fn booking_a_class_takes_what_its_goal_takes() {
    assert_eq!(booked(&training_lab(), "TrainingNode, name = hopper-1"), ("hopper-1".to_owned(), 56, 4));
}

#[test]
fn a_class_of_parts_may_be_used_before_its_line() {
    let broker = lab_with("a.concepts", "class Pair = 2 gpu: LargeGpu\nclass LargeGpu = Gpu,\n  memory >= 60GB");
    assert_eq!(members(&broker, "Pair"), ["hopper-1", "instinct-1"]);
    assert_eq!(rows(&broker, "SELECT (COUNT(*) AS ?n) { ?card a :LargeGpu }"), ["12"]);
}

#[test]
fn a_class_of_activities_matches_activities() {
    let broker = broker(&format!("{}\nclass Typesetter = input: Tex", tools("latex: Tex > Dvi; dvips: Dvi > Ps")));
    assert!(exact(&broker, "Typesetter").contains(&"latex".to_owned()));
    assert!(!exact(&broker, "Typesetter").contains(&"dvips".to_owned()));
}

#[test]
fn a_definition_may_use_a_property_of_its_own_file() {
    let broker = broker(
        "class Roomy = scratch >= 2TB\nconcept a : Node { property scratch = 4TB }\nconcept b : Node { scratch = 1TB }",
    );
    assert_eq!(members(&broker, "Roomy"), ["a"]);
}

#[test]
fn defining_a_class_changes_no_other_answer() {
    let classes = "class AnyCard = Gpu\nclass Odd = A100, H100\nclass NvidiaA100Gpu = Gpu, memory >= 79GB";
    let [before, after] = [broker(LAB), lab_with("a.concepts", classes)];
    for goal in ["gpu: Hopper flex 2", "not gpu: H100", "gpu: A100"] {
        assert_eq!(reply(&before, goal), reply(&after, goal), "{goal}");
    }
}

#[test]
fn rules_views_and_policies_see_the_members() {
    let broker = training_lab();
    load(&broker, "a.rules", "[(?n rdf:type :TrainingNode) -> (?n gm:feature 'training')]");
    assert_eq!(exact(&broker, "feature = training").len(), 3);
    broker.define_view(crate::request!("name": "big", "goal": "TrainingNode")).unwrap();
    load(&broker, "a.concepts", "class TrainingNode = gpu: Hopper");
    assert_eq!(exact(&broker, "feature = training"), ["hopper-1"]);
    assert_eq!(names(&matching(&broker, "Node", |it| it.view = Some("big".into()))), ["hopper-1"]);
}

#[test]
fn why_proves_a_membership_down_to_the_sources() {
    let lines = proof(&training_lab(), ["ampere-1", "a", "TrainingNode"]);
    assert_eq!(lines[0].rule.as_deref(), Some("meets-definition"));
    assert_eq!(lines.iter().filter(|line| line.depth == 1 && line.fact.contains("gm:hasGpu")).count(), 4);
    assert!(lines.iter().any(|line| line.fact.contains("gm:definition") && line.sources == ["a.concepts"]));
    assert!(lines.iter().all(|line| line.rule.is_some() || !line.sources.is_empty()), "{lines:?}");
}

#[test]
fn what_has_no_place_in_a_definition_is_refused_at_its_line() {
    for (definition, cause) in [
        ("freeCPUs >= 4", "live value"),
        ("gpu { freeMemory >= 4GB }", "live value"),
        ("memory / freeCPUs >= 4GB", "live value"),
        ("cpus >= 4 flex 2", "`flex`"),
        ("cpus >= 4, prefer gpu: Hopper", "`prefer`"),
        ("gpu: Hoper", "Hopper"),
        ("", "a goal after `=`"),
    ] {
        let error = try_load(&broker(""), "a.concepts", &format!("\nclass X = {definition}")).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
        assert_eq!(error.location().unwrap().line, 2, "{error}");
    }
}

#[test]
fn a_foundation_class_cannot_be_defined_anew() {
    assert_eq!(refusal(try_load(&broker(""), "a.concepts", "class Hopper = Gpu, memory >= 1GB")), Code::Conflict);
}

#[test]
fn a_second_source_cannot_define_the_class_differently() {
    let error = try_load(&training_lab(), "b.concepts", "class TrainingNode = 2 gpu: Gpu").unwrap_err();
    assert!(error.message().contains("in `a.concepts` and `b.concepts`"), "{error}");
}

#[test]
fn unloading_a_class_names_the_definition_the_view_and_the_policy_that_use_it() {
    let broker = training_lab();
    load(&broker, "b.concepts", "class Wide = TrainingNode, cpus > 64");
    broker.define_view(crate::request!("name": "big", "goal": "TrainingNode")).unwrap();
    configure(
        &broker,
        "zone = 'UTC'\n[[maintenance]]\nname = 'swap'\nnodes = 'TrainingNode'\nstart = '2027-03-02 09:00'\nfor = '2h'",
    )
    .unwrap();
    let warnings = messages(&broker.unload("a.concepts").unwrap().warnings);
    for user in ["`Wide` is defined with :TrainingNode", "the view `big`", "the operator's policy for `TrainingNode`"] {
        assert!(warnings.contains(user), "{warnings}");
    }
}

#[test]
fn a_class_that_negates_an_open_class_is_told_why_it_is_empty() {
    let warnings = load(&broker(""), "a.concepts", "class Login : Node\nclass Work = not Login").warnings;
    assert!(warnings[0].help().unwrap().contains("owl:disjointWith"), "{warnings:?}");
}

#[test]
fn a_node_cannot_be_stated_to_be_a_member() {
    let error = try_load(&training_lab(), "b.concepts", "concept fake : TrainingNode").unwrap_err();
    assert!(error.message().contains("defined by a goal"), "{error}");
}

#[test]
fn a_member_that_rdf_states_is_reported_and_not_matched() {
    let broker = training_lab();
    let loaded = load(&broker, "b.ttl", ":fake a :TrainingNode ; gm:name 'fake' .");
    assert!(messages(&loaded.warnings).contains("its goal does not match: :fake"), "{}", messages(&loaded.warnings));
    assert_eq!(exact(&broker, "TrainingNode").len(), 3);
}

#[test]
fn a_cycle_through_a_negation_or_a_count_is_refused_by_name() {
    let broker = broker(LAB);
    for (classes, names) in [
        ("class A = not A", &["`A`"][..]),
        ("class A = not B\nclass B = cpus >= 4, A", &["`A`", "`B`"]),
        ("class A = cpus >= 64, not B\nclass B = memory >= 1TiB, not A", &["`A`", "`B`"]),
        ("class A = 2 host: A", &["`A`"]),
    ] {
        let error = try_load(&broker, "a.concepts", classes).unwrap_err();
        assert_eq!(error.code(), Code::NegationCycle, "{error}");
        assert!(names.iter().all(|name| error.message().contains(name)), "{error}");
    }
    load(&broker, "a.concepts", "class Plain = not feature = special");
    let error = try_load(&broker, "a.rules", "[mark: (?n rdf:type :Plain) -> (?n gm:feature 'special')]").unwrap_err();
    assert!(error.code() == Code::NegationCycle && error.message().contains("`Plain`, `mark`"), "{error}");
}

#[test]
fn a_member_is_not_kept_by_what_follows_from_its_membership() {
    let broker = broker("class Big = cpus >= 64 or feature = big");
    load(&broker, "a.rules", "[(?n rdf:type :Big) -> (?n gm:feature 'big')]");
    update(&broker, "INSERT DATA { :n a gm:Node ; gm:name 'n' ; gm:totalCPUs 64 }");
    assert_eq!(members(&broker, "Big"), ["n"]);
    update(&broker, "DELETE DATA { :n gm:totalCPUs 64 }");
    assert!(!ask(&broker, "{ :n a :Big } UNION { :n gm:feature ?any }"));
}

#[test]
fn a_member_is_not_kept_by_a_restriction_above_its_class() {
    let broker = broker("class Tagged = feature = a");
    load(&broker, "a.ttl", ":Tagged rdfs:subClassOf [ owl:onProperty gm:feature ; owl:hasValue 'a' ] .");
    update(&broker, "INSERT DATA { :n a gm:Node ; gm:name 'n' ; gm:feature 'a' }");
    assert_eq!(members(&broker, "Tagged"), ["n"]);
    update(&broker, "DELETE DATA { :n gm:feature 'a' }");
    assert!(!ask(&broker, ":n a :Tagged"));
}

#[test]
fn a_node_that_goes_is_not_kept_by_its_classes() {
    let broker = broker("class CpuNode = not gpu: Gpu");
    load(&broker, "n.ttl", ":n a gm:Node ; gm:name 'n' .");
    assert_eq!(members(&broker, "CpuNode"), ["n"]);
    broker.unload("n.ttl").unwrap();
    assert!(!ask(&broker, ":n ?p ?o"));
}

#[test]
fn definitions_are_in_force_again_when_the_database_is_opened() {
    let site = Site::with(&format!("{LAB}\nclass TrainingNode = {TRAINING}\nclass Big = TrainingNode, cpus > 64"));
    assert_eq!(members(&site.open(), "Big"), ["hopper-1"]);
}

#[test]
fn more_classes_than_can_be_compared_are_refused() {
    let many: String = (0..2_001).map(|at| format!("class Wide{at} = cpus > {at}\n")).collect();
    assert_eq!(refusal(try_load(&broker(""), "a.concepts", &many)), Code::TooLarge);
}

#[test]
fn definitions_that_would_unfold_to_billions_of_clauses_are_refused() {
    let doubling: String = (1..40).map(|at| format!("class C{at} = C{0} or C{0}\n", at - 1)).collect();
    assert_eq!(
        refusal(try_load(&broker(""), "a.concepts", &format!("class C0 = cpus > 1\n{doubling}"))),
        Code::TooLarge
    );
}
