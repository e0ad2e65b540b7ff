//! The Web Service Challenge, bio.tools over EDAM, APE's domains, and cwltool.

use std::collections::HashMap;

use gridmatch::*;

use super::{file, shared, text, tool, unpacked};
use crate::fixture::*;

#[path = "../../../benches/figures/challenge.rs"]
mod challenge;

/// The set as its XML has it, read with none of our code.
struct Set {
    /// For each instance, its concept and those above it.
    concepts: HashMap<String, Vec<String>>,
    /// The instances that each service takes and gives, and under "task" those provided and wanted.
    services: HashMap<String, [Vec<String>; 2]>,
}

impl Set {
    fn read(texts: &[String; 3]) -> Self {
        let name = |node: roxmltree::Node<'_, '_>| node.attribute("name").map(str::to_owned);

        let [taxonomy, services, problem] = texts.each_ref().map(|text| roxmltree::Document::parse(text).unwrap());
        let instances = taxonomy.descendants().filter(|it| it.has_tag_name("instance"));
        let services = services.root_element().children().chain(problem.root_element().first_child());
        let sides = |it: roxmltree::Node<'_, '_>| {
            [0, 1].map(|at| it.children().nth(at).unwrap().children().filter_map(name).collect())
        };
        Self {
            concepts: instances
                .map(|it| (name(it).unwrap(), it.ancestors().skip(1).filter_map(name).collect()))
                .collect(),
            services: services.map(|it| (name(it).unwrap_or("task".into()), sides(it))).collect(),
        }
    }

    /// The concepts that are provided, and those that are wanted.
    fn task(&self) -> [String; 2] {
        self.services["task"]
            .each_ref()
            .map(|all| all.iter().map(|it| &*self.concepts[it][0]).collect::<Vec<_>>().join(" "))
    }

    /// The layers that the services need to reach the goal, if each can run in this order.
    fn check(&self, services: &[&str]) -> usize {
        let [provided, wanted] = &self.services["task"];
        let mut known: HashMap<_, _> = provided.iter().flat_map(|it| &self.concepts[it]).map(|it| (it, 0)).collect();
        let ready = |known: &HashMap<&String, usize>, needs: &[String]| {
            needs.iter().map(|it| known[&self.concepts[it][0]]).max().unwrap()
        };
        for [inputs, outputs] in services.iter().map(|name| &self.services[*name]) {
            let layer = ready(&known, inputs) + 1;
            for concept in outputs.iter().flat_map(|it| &self.concepts[it]) {
                known.entry(concept).and_modify(|it| *it = layer.min(*it)).or_insert(layer);
            }
        }
        ready(&known, wanted)
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_web_service_challenge_sets_give_the_known_minima() {
    let sets = unpacked("data/synthesis/wsc08-sets-01-05.tar.gz");
    for (number, (steps, layers)) in (1..).zip([(10, 3), (5, 3), (40, 23), (10, 5), (20, 8)]) {
        let (broker, folder) = (broker(""), sets.path().join(format!("wsc08/Set0{number}")));
        broker
            .import(&ImportRequest::new("wsc", ["services.xml", "taxonomy.xml"].map(|it| file(folder.join(it)))))
            .unwrap();
        let set = Set::read(&["taxonomy", "services", "problem"].map(|it| text(folder.join(format!("{it}.xml")))));
        let [have, want] = set.task();
        for objective in ["steps", "layers"] {
            let reply = composing_from(&broker, &have, &want, |it| it.minimize = Some(objective.into()));
            assert!(reply.complete && reply.minimal);
            for workflow in &reply.workflows {
                let own: Vec<_> = workflow.steps.iter().map(|it| &*it.name).collect();
                let others: Vec<_> = workflow.steps.iter().map(|it| &**it.choices.last().unwrap_or(&it.name)).collect();
                assert!(set.check(&own) == workflow.layers && set.check(&others) <= workflow.layers);
            }
            assert_eq!(reply.workflows[0].steps.len(), steps, "set {number}");
            assert!(objective == "steps" || reply.workflows[0].layers == layers, "set {number}");
        }
        let using_all = composing(&broker, &have, &want, |it| (it.limit, it.budget) = (Some(1), Some(20)));
        let workflow = &using_all.workflows[0];
        assert!(set.check(&Vec::from_iter(workflow.steps.iter().map(|it| &*it.name))) <= workflow.layers);
        assert!(workflow.steps.len() >= steps, "set {number}");
    }
}

#[test]
fn the_minimum_is_still_proven_among_8000_services() {
    let (texts, broker) = (challenge::generated(8_000, 7), broker(""));
    broker.import(&ImportRequest::new("wsc", texts[..2].iter().map(|text| File::new("set.xml", &**text)))).unwrap();
    let set = Set::read(&texts);
    let [have, want] = set.task();
    let reply = composing_from(&broker, &have, &want, |it| it.limit = Some(1));
    let steps: Vec<_> = reply.workflows[0].steps.iter().map(|it| &*it.name).collect();
    assert!(reply.minimal && steps.len() <= challenge::ROUTES[0]);
    assert_eq!(set.check(&steps), reply.workflows[0].layers);
}

#[test]
#[ignore = "needs ../shared"]
fn the_biotools_goals_have_the_listed_lengths_and_a_small_group_keeps_its_compounds() {
    let site = Site::with(include_str!("../../../examples/rendering.concepts"));
    site.json(&["load", shared("data/synthesis/EDAM_1.25.owl.gz").to_str().unwrap()]);
    let imported = site.json(&["import", "biotools", shared("data/synthesis/biotools.jsonl.gz").to_str().unwrap()]);
    assert_eq!((&imported["activities"], imported["warnings"].as_array().unwrap().len()), (&2929.into(), 0));
    let broker = site.open();
    let goals = [
        ("data_3494+format_1930", "data_3498+format_3016", Some(1)),
        ("data_0943+format_3712", "data_0945+format_3247", Some(2)),
        ("data_3021+format_1964", "data_0872+format_1910", Some(2)),
        ("data_3494+format_1930", "data_1460+format_1476", Some(2)),
        ("data_0943+format_3712", "data_1460+format_1476", Some(3)),
        ("data_3495+format_1930", "data_3112+format_3475", None),
    ];
    for (have, want, steps) in goals {
        let reply = composing_from(&broker, have, want, |_| ());
        assert_eq!((reply.workflows.first().map(|it| it.steps.len()), reply.complete), (steps, true), "{want}");
    }
    let by_label = broker.compose(&ComposeRequest::new(["DNA sequence+FASTQ"], ["Sequence variations+VCF"])).unwrap();
    assert_eq!(by_label.workflows[0].steps.len(), 1);
    let mut also_an_operation = ComposeRequest::new(["data_0943+format_3712"], ["Peptide identification+mzIdentML"]);
    also_an_operation.all_tools = true;
    assert_eq!(broker.compose(&also_an_operation).unwrap().workflows[0].steps.len(), 2);
    assert_eq!(rows(&broker, "SELECT (count(*) AS ?n) { [ gm:tool [] ] gm:feeds [] }"), ["291824"]);
    assert!(ask(&broker, "[] gm:name 'povray·png2jpg·jpg2yuv·ffmpeg'"));
    assert_eq!(broker.status().unwrap().cuts.len(), 1);
}

#[test]
#[ignore = "needs ../shared"]
fn ape_domains_import_with_their_taxonomies() {
    let (cases, site) = (unpacked("data/synthesis/ape-usecases.tar.gz"), Site::new());
    for (domain, count) in [("GeoGMT", 34), ("ImageMagick", 35)] {
        let folder = cases.path().join("ape-usecases").join(domain);
        assert_eq!(site.json(&["import", "ape", folder.to_str().unwrap()])["activities"], count);
    }
    let reply = composing(&site.open(), "Image+JPG", "Image+BMP", |it| it.uses = vec!["Levels".into()]);
    assert_eq!(reply.workflows[0].steps.iter().map(|it| &*it.name).nth(1), Some("to_bitmap"));

    let (proteomics, broker) = (unpacked("data/synthesis/ape-proteomics.tar.gz"), broker(""));
    let at = |path: &str| file(proteomics.path().join("ape-proteomics").join(path));
    broker.load(&LoadRequest::new([at("edam.owl")])).unwrap();
    for (domain, count, identified) in [("Original", 20, 2), ("Extended", 271, 1), ("FullBioTools", 1642, 1)] {
        let request = ImportRequest::new("ape", [at(&format!("ToolAnnotations/toolAnnotation{domain}.json"))]);
        assert_eq!(broker.import(&request).unwrap().totals.activities, count);
        assert_eq!(
            composing(&broker, "data_0943+format_3712", "data_0945", |_| ()).workflows[0].steps.len(),
            identified
        );
    }
}

#[test]
#[ignore = "needs cwltool"]
fn exported_cwl_validates_and_runs() {
    let site = Site::with(include_str!("../../../examples/words.concepts"));
    site.write("film.concepts", include_str!("../../../examples/rendering.concepts"));
    let odd = r#"concept shout : Activity {
        concept WordCounts as input, concept Mark : PrimitiveArgument as input { default = "$(x) ${y}" }
        concept Shouted : FileArgument as output
        command = "awk -v 'm={Mark}' '$(1) > 100 { print toupper($2) \"\\t\" m }'" }"#;
    site.write("odd.concepts", odd);
    site.json(&["load", "film.concepts", "odd.concepts"]);
    site.write("input.txt", "to be, or\nnot to be\n".repeat(70));
    let cwltool = |have: &str, want: &str, arguments: &[&str]| {
        site.write("flow.cwl", site.run(&["compose", "--have", have, "--want", want, "--format", "cwl"]).out);
        let mut command = tool("GRIDMATCH_TEST_CWLTOOL");
        Outcome::from(command.arg("--quiet").args(arguments).current_dir(site.path("")).output().unwrap())
    };
    for (have, want) in [("SceneDescriptionFile", "MPEGFile"), ("Prose", "WordCounts")] {
        let outcome = cwltool(have, want, &["--validate", "flow.cwl"]);
        assert_eq!(outcome.status, 0, "{}", outcome.err);
    }
    let result = |want: &str| {
        let outcome = cwltool("Prose", want, &["flow.cwl", "--have1_Prose", "input.txt"]);
        text(outcome.json()[format!("want1_{want}")]["path"].as_str().unwrap())
    };
    assert_eq!(result("WordCounts").split_whitespace().collect::<Vec<_>>().join(" "), "140 be 70 not 70 or 140 to");
    assert_eq!(result("Shouted"), "BE\t$(x) ${y}\nTO\t$(x) ${y}\n");
    let abstract_run =
        cwltool("SceneDescriptionFile", "MPEGFile", &["flow.cwl", "--have1_SceneDescriptionFile", "input.txt"]);
    assert_ne!(abstract_run.status, 0);
}
