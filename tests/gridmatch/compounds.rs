//! The activity registry, and the compounds that the rules derive from it.

use gridmatch::*;
use proptest::prelude::*;

use crate::fixture::*;

const FILM: &str =
    "SELECT ?name { ?a gm:input [ a :SceneDescriptionFile ] ; gm:output [ a :MPEGFile ] ; gm:name ?name }";

fn rendering() -> Broker {
    broker(include_str!("../../examples/rendering.concepts"))
}

fn compounds(broker: &Broker, class: &str) -> Vec<String> {
    rows(broker, &format!("SELECT ?name {{ ?c a gm:{class} ; gm:name ?name }}"))
}

#[test]
fn compounds_come_and_go_with_their_primitives() {
    let broker = broker(&tools("povray: SceneDescriptionFile > PNGArchiveFile; png2yuv: PNGArchiveFile > YUVStream"));
    assert!(rows(&broker, FILM).is_empty());
    load(&broker, "ffmpeg.concepts", &tools("ffmpeg: YUVStream > MPEGFile"));
    assert_eq!(rows(&broker, FILM), ["povray·png2yuv·ffmpeg"]);
    load(
        &broker,
        "jpg.concepts",
        &tools("png2jpg: PNGArchiveFile > JPGArchiveFile; jpg2yuv: JPGArchiveFile > YUVStream"),
    );
    assert_eq!(rows(&broker, FILM), ["povray·png2jpg·jpg2yuv·ffmpeg", "povray·png2yuv·ffmpeg"]);
    assert_eq!(exact(&broker, "Activity, input: SceneDescriptionFile, output: MPEGFile"), rows(&broker, FILM));
    assert_eq!(exact(&broker, "SELECT ?activity { ?activity gm:step [ gm:name 'ffmpeg' ] }").len(), 5);
    broker.unload("ffmpeg.concepts").unwrap();
    assert!(rows(&broker, FILM).is_empty());
    assert!(!ask(&broker, "?c gm:name ?name FILTER contains(?name, 'ffmpeg')"));
}

#[test]
fn a_compound_has_its_steps_wiring_and_aggregated_qualities() {
    let broker = rendering();
    let of =
        |pattern: &str| rows(&broker, &format!("SELECT ?x ?y {{ ?c gm:name 'povray·png2yuv·ffmpeg' ; {pattern} }}"));
    assert_eq!(of("gm:reliability ?x ; gm:cost ?y"), ["0.684 47"]);
    assert_eq!(of("gm:duration ?x ; gm:requires ?y"), ["9000 cpus >= 16"]);
    assert_eq!(of("gm:wire [ gm:fromStep/gm:name ?x ; gm:toStep/gm:name ?y ]"), ["png2yuv ffmpeg", "povray png2yuv"]);
    assert_eq!(exact(&broker, "PipedActivity, assumption: LicenceAccepted, reliability > 0.9").len(), 2);
    assert_eq!(update(&broker, "DELETE WHERE { <urn:gridmatch:activity:ffmpeg> gm:cost ?cost }").removed, 1);
    assert!(of("gm:cost ?x").is_empty(), "a sum with an unknown part is unknown");
}

#[test]
fn the_compounds_of_figure_8_3_are_derived() {
    let broker = broker(&tools(
        "a: N1 > N2 N3; b: N2 > N4 N5; c: N3 N4 > N6 N7; d: N5 > N8 N9; e: N6 > N11; f: N7 N8 > N10;
         g: N9 N10 N11 > N12; h: N12 > N13",
    ));
    let listed = [
        ("a·b·c", "1", "5 6 7"),
        ("b·c·d·f", "2 3", "6 9 10"),
        ("d·e·f·g·h", "5 6 7", "13"),
        ("d·e·f·g", "5 6 7", "12"),
        ("b·c", "2 3", "5 6 7"),
        ("d·f", "5 7", "9 10"),
        ("e·g", "6 9 10", "12"),
        ("g·h", "9 10 11", "13"),
        ("a·b·c·d·e·f·g·h", "1", "13"),
    ];
    for (name, inputs, outputs) in listed {
        assert_eq!(rows(&broker, &format!("SELECT ?c {{ ?c gm:name '{name}' }}")).len(), 1, "{name}");
        for (role, expected) in [("input", inputs), ("output", outputs)] {
            let query =
                format!("SELECT ?t {{ [ gm:name '{name}' ; gm:{role} [ a ?t ] ] FILTER regex(str(?t), ':N') }}");
            let mut expected: Vec<_> = expected.split(' ').map(|number| format!("N{number}")).collect();
            expected.sort();
            assert_eq!(rows(&broker, &query), expected, "{name}");
        }
    }
    assert_eq!(compounds(&broker, "PipedActivity"), ["g·h"]);
}

#[test]
fn a_splitter_its_workers_and_a_merger_form_a_compound() {
    let broker =
        broker(&tools("cut: Film > Frame[]; tint: Frame > Tinted; pack: Tinted > Packed; join: Packed[] > Reel"));
    let query = "SELECT ?s ?w ?m { [ gm:splitter/gm:name ?s ; gm:worker/gm:name ?w ; gm:merger/gm:name ?m ;
        gm:input [ a :Film ] ; gm:output [ a :Reel ] ] }";
    assert_eq!(rows(&broker, query), ["cut tint·pack join"]);
    assert_eq!(compounds(&broker, "CompoundActivity"), ["cut·tint·pack·join", "tint·pack"]);
}

#[test]
fn branches_that_meet_again_are_parallel_and_take_as_long_as_the_slower() {
    let broker = broker(&tools(
        "fork: A > B / duration = 1; left: B > L / duration = 10; right: B > R / duration = 20; meet: L R > Z / duration = 2",
    ));
    assert_eq!(compounds(&broker, "ParallelActivity"), ["fork·left·right·meet"]);
    assert_eq!(rows(&broker, "SELECT ?b ?d { [ gm:branch/gm:name ?b ; gm:duration ?d ] }"), ["left 23", "right 23"]);
}

#[test]
fn a_cycle_repeats_no_activity_and_no_step_is_padding() {
    assert_eq!(compounds(&broker(&tools("to: A > B; fro: B > A")), "CompoundActivity"), ["fro·to", "to·fro"]);
    let filtered = broker(&tools("make: A > B; tidy: B > B; use: B > C"));
    assert_eq!(compounds(&filtered, "CompoundActivity"), ["make·tidy", "make·use"]);
}

#[test]
fn a_large_group_is_cut_at_a_whole_length_and_a_small_one_is_not() {
    let mut options = options();
    options.compound_budget = 100;
    let broker = Broker::open(options).unwrap();
    let chain: Vec<_> = (10..30).map(|at| format!("t{at}: D{at} > D{}", at + 1)).collect();
    load(&broker, "tools.concepts", &tools(&format!("{}; x: A > B; y: B > C; z: C > D", chain.join("; "))));
    let status = broker.status().unwrap();
    assert_eq!(status.cuts.iter().map(|cut| (cut.activities, cut.length)).collect::<Vec<_>>(), [(20, 3)]);
    assert_eq!((status.totals.activities, status.compounds), (23, 19 + 18 + 3));
    let found = matches(&broker, "Activity, input: A, output: D");
    assert_eq!((found.matches[0].name.as_str(), found.warnings[0].code()), ("x·y·z", Code::CompoundBudget));
    assert_eq!(broker.compose(&ComposeRequest::new(["D10"], ["D30"])).unwrap().workflows[0].steps.len(), 20);
}

#[test]
fn a_users_rule_builds_on_feeds_and_can_replace_a_pattern() {
    let broker =
        broker(&tools("a: A > B / reliability = 0.9; b: B > C / reliability = 0.3; c: C > D / reliability = 0.4"));
    load(&broker, "class.concepts", "class ReliableActivity : Activity");
    let reliable = "[reliable: (?a gm:feeds ?b) (?a gm:input ?x) (?b gm:output ?z) (?a gm:reliability ?i)
        (?b gm:reliability ?j) average(?i, ?j, ?av) greaterThan(?av, 0.5) makeTemp(?c)
        -> (?c rdf:type :ReliableActivity) (?c gm:input ?x) (?c gm:output ?z) (?c gm:reliability ?av)]";
    load(&broker, "reliable.rules", reliable);
    assert_eq!(rows(&broker, "SELECT ?r { [ a :ReliableActivity ; gm:input [ a :A ] ; gm:reliability ?r ] }"), ["0.6"]);
    assert_eq!(matches(&broker, "ReliableActivity").counts.exact, 1);

    let pipe = "[pipe: piece(?x, 1) (?x gm:reliability ?r) greaterThan(?r, 0.5) lastStep(?x, ?a) (?a gm:feeds ?b)
        sequence(?x, ?b, ?c) -> (?c rdf:type gm:PipedActivity)]";
    load(&broker, "pipe.rules", pipe);
    assert_eq!(compounds(&broker, "CompoundActivity"), ["a·b"]);
    broker.unload("pipe.rules").unwrap();
    assert_eq!(compounds(&broker, "CompoundActivity"), ["a·b", "a·b·c", "b·c"]);
}

#[test]
fn why_proves_a_compound_down_to_the_arguments() {
    let proof = rendering().why(&WhyRequest::new("png2yuv·ffmpeg", "a", "PipedActivity")).unwrap().proof;
    let reasons: Vec<_> = proof.iter().map(|line| line.rule.clone().unwrap_or(line.sources.concat())).collect();
    assert_eq!(reasons, ["pipe", "feeds", "site.concepts", "site.concepts"]);
}

#[test]
fn runs_finds_deployments_of_a_type_or_a_subtype_which_inherits_its_arguments() {
    let broker = rendering();
    load(
        &broker,
        "more.concepts",
        "class Blender : Renderer
         concept jpovray : povray { dependsOn = Java }
         concept web : Node { concept jpovray as runs { endpoint = https://render.example/povray } }
         concept desk : Node { concept Blender { executable = /opt/blender } }",
    );
    assert_eq!(exact(&broker, "runs: Povray"), ["render-1", "web"]);
    assert_eq!(exact(&broker, "runs: Renderer"), ["desk", "render-1", "web"]);
    assert_eq!(exact(&broker, "deployment: ServiceDeployment"), ["web"]);
    assert_eq!(exact(&broker, "deployment { deploys = povray, version >= 3.6 }"), ["render-1"]);
    assert_eq!(exact(&broker, "PosixActivity, input: SceneDescriptionFile"), ["Blender", "jpovray", "povray"]);
    assert_eq!(exact(&broker, "PosixActivity, input: FramesCount"), ["jpovray", "povray"]);
    let faulty = load(&broker, "faulty.concepts", "concept x : Activity { requires = memroy >= 1GB }");
    assert!(messages(&faulty.warnings).contains("did you mean `memory`"));
}

/// Generates the name and the text of a file that is empty, or holds a subclass or a tool.
fn concept_file() -> impl Strategy<Value = (String, String)> {
    let letters = prop::array::uniform4(prop::sample::select(&["A", "B", "C", "D"][..]));
    (0..5_u8, letters).prop_map(|(form, [tool, from, to, also])| {
        let text = match form {
            0 => String::new(),
            1 => format!("class {from} : {to}"),
            _ => format!(
                "concept t{tool} : Activity {{ concept {from} as input, concept {to} as output, concept {also} as output }}"
            ),
        };
        (format!("{tool}.concepts"), text)
    })
}

#[test]
fn after_any_changes_the_compounds_are_those_of_a_fresh_load() {
    let classes = "class A : Argument\nclass B : Argument\nclass C : Argument\nclass D : Argument\n";
    proptest!(seeded(1), |(loads in sequence(concept_file(), 30))| {
        let changing = broker(classes);
        let mut files = std::collections::BTreeMap::new();
        for (name, text) in loads {
            load(&changing, &name, &text);
            files.insert(name, text);
            let fresh = broker(classes);
            fresh.load(&LoadRequest::new(files.iter().map(|(name, text)| File::new(name, text)))).unwrap();
            let all = "SELECT ?s ?p ?o { ?s a gm:Activity ; ?p ?o FILTER(!isBlank(?o)) }";
            prop_assert_eq!(rows(&changing, all), rows(&fresh, all));
        }
    });
}

/// Generates the inputs and the outputs of a tool, in the notation of [`tools`].
fn signature() -> impl Strategy<Value = String> {
    let side = || prop::sample::subsequence(&["A", "B", "C", "D"][..], 1..=2).prop_map(|types| types.join(" "));
    (side(), side()).prop_map(|(inputs, outputs)| format!("{inputs} > {outputs}"))
}

#[test]
fn the_quick_test_for_a_pipe_loses_no_compound() {
    let rules = include_str!("../../rules/synthesis.rules");
    let without_quick_test = rules.replace("couldPipe(?x, ?b) ", "");
    assert_ne!(without_quick_test, rules);
    let pipes = std::cell::Cell::new(0);
    proptest!(seeded(12), |(signatures in sequence(signature(), 6))| {
        let list = Vec::from_iter(signatures.iter().enumerate().map(|(at, signature)| format!("t{at}: {signature}")));
        let broker = broker(&tools(&list.join("; ")));
        let found = compounds(&broker, "PipedActivity");
        load(&broker, "synthesis.rules", &without_quick_test);
        prop_assert_eq!(&found, &compounds(&broker, "PipedActivity"));
        pipes.update(|count| count + found.len());
    });
    assert!(pipes.get() > 20, "only {} pipes were derived", pipes.get());
}
