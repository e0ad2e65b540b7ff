//! `compose`, its options and its exports.

use std::cell::Cell;
use std::collections::BTreeSet;

use gridmatch::*;
use proptest::prelude::*;

use crate::fixture::*;

const GENOMICS: &str =
    "align: FASTQ Reference > SAM; view: BAM > SAM; sort: SAM > SortedBAM<BAM; call: SortedBAM Reference > VCF";

/// Each workflow as its steps, with `|` between the choices of one.
fn outline(reply: &Workflows) -> Vec<String> {
    let step = |step: &Step| [std::slice::from_ref(&step.name), &step.choices].concat().join("|");
    reply.workflows.iter().map(|it| it.steps.iter().map(step).collect::<Vec<_>>().join(" ")).collect()
}

fn composed(broker: &Broker, have: &str, want: &str) -> Vec<String> {
    outline(&composing(broker, have, want, |it| it.limit = Some(10)))
}

#[test]
fn s1_no_step_is_padding_and_a_missing_input_is_named() {
    let broker = broker(&tools(GENOMICS));
    assert_eq!(composed(&broker, "SortedBAM Reference", "VCF"), ["call"]);
    assert_eq!(composed(&broker, "FASTQ Reference", "VCF"), ["align sort call"]);
    let none = composing(&broker, "FASTQ", "VCF", |_| ());
    assert_eq!(none.missing.iter().map(|it| &*it.class).collect::<Vec<_>>(), ["Reference"]);
    assert!(none.workflows.is_empty() && none.complete && none.reason.unwrap().contains("Reference"));
    assert_eq!(
        composing(&broker, "VCF", "FASTQ", |_| ()).reason.unwrap(),
        "no activity gives FASTQ from anything else"
    );
    assert_eq!(composed(&broker, "SortedBAM", "BAM"), [""]);
}

#[test]
fn options_choose_among_the_ways_to_a_film() {
    let broker = broker(include_str!("../../examples/rendering.concepts"));
    let film = |adjust: fn(&mut ComposeRequest)| composing(&broker, "SceneDescriptionFile", "MPEGFile", adjust);
    let (short, long) = ("povray png2yuv ffmpeg", "povray png2jpg jpg2yuv ffmpeg");
    let plain = film(|_| ());
    assert_eq!(outline(&plain), [short, long]);
    let first = &plain.workflows[0];
    assert_eq!(
        (first.layers, first.reliability, first.cost, first.duration),
        (3, Some(0.684), Some(47.0), Some(9000.0))
    );
    assert_eq!(first.assumptions, ["LicenceAccepted"]);
    assert_eq!(outline(&film(|it| it.limit = Some(1))), [short]);
    assert_eq!(outline(&film(|it| it.avoid = vec!["png2yuv".into()])), [long]);
    assert_eq!(outline(&film(|it| it.uses = vec!["png2jpg".into()])), [long]);
    assert_eq!(outline(&film(|it| it.min_reliability = Some(0.684))), [short, long]);
    assert_eq!(outline(&film(|it| it.min_reliability = Some(0.7))), [long]);
    assert_eq!(outline(&film(|it| it.deployed = true)), [short]);
    assert_eq!(
        film(|it| it.avoid = vec!["Renderer".into()]).reason.unwrap(),
        "there are workflows, but none that avoids Renderer"
    );

    let requires = "INSERT DATA { <urn:gridmatch:activity:ffmpeg> gm:dependsOn gm:Java }";
    update(&broker, requires);
    assert!(film(|it| it.deployed = true).workflows.is_empty());
    update(&broker, "INSERT DATA { :media-1 gm:hasSoftware [ a gm:Java ] }");
    assert_eq!(outline(&film(|it| it.deployed = true)), [short]);
    update(&broker, "DELETE DATA { :render-1 gm:totalCPUs 64 }; INSERT DATA { :render-1 gm:totalCPUs 8 }");
    assert!(film(|it| it.deployed = true).workflows.is_empty());
}

#[test]
fn a_tool_that_must_be_used_is_wired_into_the_result() {
    let broker = broker(&tools("read: A > B; tidy: B > B; plot: B > C; log: B > Log"));
    let using = |name: &str| composing(&broker, "A", "C", |it| it.uses = vec![name.into()]);
    let tidied = using("tidy");
    assert_eq!((outline(&tidied), &tidied.workflows[0].steps[2].after), (vec!["read tidy plot".to_owned()], &vec![1]));
    assert!(using("log").workflows.is_empty());
}

#[test]
fn interchangeable_tools_are_choices_and_the_specific_one_leads() {
    let broker = broker(&tools(
        "any: Data > Tree; zz: Fasta<Data > Tree; also: Fasta > Tree Log; fetch: Id > Fasta; get: Id > Fasta; vague: Id > Data",
    ));
    let at_hand = composing_from(&broker, "Id", "Tree", |_| ());
    assert_eq!(outline(&at_hand), ["fetch|get also|zz|any", "vague|fetch|get any"]);
    assert_eq!(composed(&broker, "Id", "Tree")[0], "fetch|get also|zz|any");
}

#[test]
fn fewest_layers_may_take_more_steps() {
    let broker = broker(&tools("a: S > A; b: A > B; c: B > Z; p: S > P; q: S > Q; r: S > R; s: P Q R > Z"));
    assert_eq!(composed(&broker, "S", "Z"), ["a b c", "p q r s"]);
    assert_eq!(outline(&composing(&broker, "S", "Z", |it| it.minimize = Some("layers".into()))), ["p q r s", "a b c"]);
}

#[test]
fn with_nothing_had_the_last_steps_are_suggested() {
    let reply = composing(&broker(&tools(GENOMICS)), "", "SAM", |_| ());
    assert_eq!((reply.suggested, outline(&reply)), (true, vec!["view".to_owned(), "align".to_owned()]));
    assert_eq!(reply.workflows[1].inputs.iter().map(|it| &*it.class).collect::<Vec<_>>(), ["FASTQ", "Reference"]);
}

#[test]
fn at_its_budget_the_search_returns_the_best_so_far_and_says_so() {
    let reply = composing(&broker(&tools(GENOMICS)), "FASTQ Reference", "VCF", |it| it.budget = Some(0));
    assert_eq!((outline(&reply), reply.complete, reply.minimal), (vec!["align sort call".to_owned()], false, false));
}

#[test]
fn a_collection_is_worked_on_member_by_member() {
    let broker = broker(include_str!("../../examples/words.concepts"));
    let reply = composing(&broker, "Prose", "WordCounts", |_| ());
    assert_eq!(outline(&reply), ["split grep sort uniq"]);
    assert_eq!(reply.workflows[0].steps.iter().map(|it| it.for_each).collect::<Vec<_>>(), [None, Some(0), None, None]);
    assert_eq!(composed(&broker, "Prose[]", "Words[]"), ["grep"]);
}

#[test]
fn an_export_without_commands_says_that_it_cannot_run() {
    let site = Site::with(&tools(GENOMICS));
    let export =
        |format| site.run(&["compose", "--have", "FASTQ", "--have", "Reference", "--want", "VCF", "--format", format]);
    let cwl = export("cwl");
    assert!(cwl.err.contains("no command is known for align, sort, call") && cwl.out.contains("cannot be run"));
    assert_eq!((cwl.out.matches("class: Operation").count(), cwl.out.contains("CommandLineTool")), (3, false));
    assert!(export("dot").out.contains("step1 -> step2 [label=\"SortedBAM\"]"));
    assert_eq!(site.run(&["compose", "--have", "FASTQ", "--want", "VCF"]).status, 1);
    assert_eq!(site.run(&["compose", "--have", "FASTX", "--want", "VCF"]).status, 2);
    let reply =
        site.serve(&[]).post("/v1/compose", serde_json::json!({ "have": ["SAM", "Reference"], "want": "VCF" })).json();
    assert_eq!((&reply["workflows"][0]["steps"][1]["name"], &reply["complete"]), (&"call".into(), &true.into()));
}

/// Generates a set of one to `most` of the types `T0` to `T9`, as a bit mask.
fn types(most: usize) -> impl Strategy<Value = u32> {
    prop::collection::vec(0..10_u32, 1..=most).prop_map(|types| types.into_iter().fold(0, |all, it| all | 1 << it))
}

/// Compares `compose` with a search of every subset of the tools, whose inputs and outputs are the `signatures`.
/// Returns whether the best workflow has several steps.
fn check_composition(have: u32, want: u32, signatures: &[(u32, u32)]) -> bool {
    // Types 8 and 9 are under 6 and 7.
    let closed = |types: u32| types | types >> 8 << 6;
    let names = |types: u32| (0..10).filter(|it| types >> it & 1 == 1).map(|it| format!("T{it} ")).collect::<String>();
    let listed =
        signatures.iter().enumerate().map(|(at, (from, to))| format!("t{at}: {} > {}", names(*from), names(*to)));
    let classes: String = (0..10).map(|it| format!("class T{it} : Argument\n")).collect();
    let broker = uncompounded(&format!(
        "{classes}class T8 : T6\nclass T9 : T7\n{}",
        tools(&listed.collect::<Vec<_>>().join(";"))
    ));

    let layers = |set: u32| {
        let mut known = closed(have);
        (0..=10).find(|_| {
            let ready =
                signatures.iter().enumerate().filter(|(at, (from, _))| set >> at & 1 == 1 && from & known == *from);
            let next = ready.fold(known, |all, (_, (_, to))| all | closed(*to));
            std::mem::replace(&mut known, next) & want == want
        })
    };
    let valid = || (0..1024_u32).filter_map(|set| Some((set, layers(set)?)));
    let is_unpadded = |set: &u32| (0..10).all(|at| set >> at & 1 == 0 || layers(set & !(1 << at)).is_none());
    let unpadded: BTreeSet<_> = valid().map(|(set, _)| set).filter(is_unpadded).collect();
    let combinations = |workflow: &Workflow| {
        workflow.steps.iter().fold(vec![0_u32], |sets, step| {
            let bits = step.choices.iter().chain([&step.name]).map(|name| 1 << name[1..].parse::<u32>().unwrap());
            bits.flat_map(|bit| sets.iter().map(move |set| set | bit)).collect()
        })
    };

    let by_steps = composing_from(&broker, &names(have), &names(want), |it| it.limit = Some(1000));
    let size = |workflow: &Workflow| workflow.steps.len() as u32;
    assert!(by_steps.complete && by_steps.workflows.is_sorted_by_key(size));
    assert_eq!(by_steps.workflows.first().map(size), valid().map(|(set, _)| set.count_ones()).min());
    let shown: BTreeSet<_> = by_steps.workflows.iter().flat_map(combinations).collect();
    assert!(shown.iter().all(|set| layers(*set).is_some()));
    assert!(shown.is_superset(&unpadded), "{signatures:?}");
    assert!(by_steps.workflows.iter().all(|it| unpadded.contains(combinations(it).last().unwrap())));

    let by_layers = composing_from(&broker, &names(have), &names(want), |it| it.minimize = Some("layers".into()));
    let best = by_layers.workflows.first().map(|it| (it.layers, size(it)));
    assert_eq!(best, valid().map(|(set, layers)| (layers, set.count_ones())).min());

    let more: String = by_steps.missing.iter().map(|it| format!(" {}", it.class)).collect();
    assert!(
        more.is_empty() || !composing_from(&broker, &(names(have) + &more), &names(want), |_| ()).workflows.is_empty()
    );
    best.is_some_and(|(_, size)| size > 1)
}

#[test]
fn a_workflow_is_kept_when_another_shows_only_some_of_its_choices() {
    // One tool makes T5 and another makes both T0 and T5. Either of those types leads to T7.
    let [t0, t5, t7, t8] = [0, 5, 7, 8].map(|number| 1 << number);
    check_composition(t8, t7, &[(t5, t7), (t8, t5), (t0, t7), (t8, t0 | t5)]);
}

#[test]
fn with_data_merely_at_hand_compose_agrees_with_brute_force() {
    let solvable = Cell::new(0);
    let have = (types(2), types(2)).prop_map(|(some, more)| some | more);
    let signatures = prop::collection::vec((types(2), types(3)), 10);
    proptest!(seeded(200), |(have in have, want in types(2), signatures in signatures)| {
        let has_several_steps = check_composition(have, want, &signatures);
        solvable.update(|count| count + usize::from(has_several_steps));
    });
    assert!(solvable.get() >= 25, "{solvable:?}");
}

#[test]
fn a_biotools_input_takes_any_of_its_formats() {
    let port = |data: &str, formats: &[&str]| {
        let term = |name: &&str| serde_json::json!({ "uri": format!("http://edamontology.org/{name}") });
        serde_json::json!([{ "data": term(&data), "format": formats.iter().map(term).collect::<Vec<_>>() }])
    };
    let function =
        serde_json::json!({ "input": port("data_1", &["format_1", "format_2"]), "output": port("data_2", &[]) });
    let record = serde_json::json!({ "biotoolsID": "Tool", "function": [function, { "output": port("data_2", &[]) }] });
    for text in [format!("{record}\n"), format!("[{record}]"), format!("{{\"count\": 1, \"list\": [{record}]}}")] {
        let broker = broker("");
        let loaded = try_import(&broker, "biotools", &text).unwrap();
        assert!(loaded.totals.activities == 2 && messages(&loaded.warnings).contains("no loaded ontology"));
        assert_eq!(composed(&broker, "edam:data_1+format_2", "data_2"), ["Tool#0"]);
        assert!(composed(&broker, "data_1", "data_2").is_empty());
    }
    let fault = try_import(&broker(""), "biotools", &format!("{record}\n{{\"function\": 3}}")).unwrap_err();
    assert_eq!(fault.location().unwrap().line, 2);
}
