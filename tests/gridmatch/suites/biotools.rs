//! Constraints and defaults on all of bio.tools, which is imported before EDAM here.

use gridmatch::*;

use super::shared;
use crate::fixture::*;
use crate::workflows::strings;

const READS: &str = "data_3494+format_1930";
const VARIANTS: &str = "data_3498+format_3016";

fn unzipped(name: &str) -> File {
    let file = std::fs::File::open(shared(&format!("data/synthesis/{name}.gz"))).unwrap();
    File::new(name, std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap())
}

#[test]
#[ignore = "needs ../shared"]
fn on_biotools_all_data_is_used_constraints_apply_and_portals_are_left_out() {
    let broker = uncompounded("");
    broker.import(&ImportRequest::new("biotools", [unzipped("biotools.jsonl")])).unwrap();
    broker.load(&LoadRequest::new([unzipped("EDAM_1.25.owl")])).unwrap();
    assert!(!ask(&broker, "?thing gm:contradiction ?why"));
    let is = |step: &Step, pattern: &str| ask(&broker, &format!("<{}> {pattern}", step.iri));
    let steps = |reply: &Workflows| reply.workflows.iter().flat_map(|it| it.steps.clone()).collect::<Vec<_>>();

    let operations = ["Read mapping", "Variant calling", "Sequence trimming", "Sequencing quality control"];
    for count in [2, 4] {
        let reply = composing(&broker, &format!("{READS} data_3494+format_1929"), VARIANTS, |it| {
            it.uses = strings(&operations[..count])
        });
        assert!(reply.minimal);
        for workflow in &reply.workflows {
            let takes = |position| {
                workflow
                    .steps
                    .iter()
                    .flat_map(|it| &it.inputs)
                    .filter_map(|it| it.from)
                    .any(|it| (it.step, it.position) == (None, position))
            };
            assert!(takes(0) && takes(1));
            for operation in &operations[..count] {
                assert!(workflow.steps.iter().any(|step| is(step, &format!("a/rdfs:label '{operation}'"))));
            }
        }
    }

    let is_virology = |step: &Step| is(step, "gm:topic/rdfs:subClassOf/rdfs:label 'Virology'");
    let gives_bam = |step: &Step| is(step, "gm:output/gm:format/a/rdfs:label 'BAM'");
    let plain = steps(&composing(&broker, READS, VARIANTS, |_| ()));
    for (name, has) in [("Virology", &is_virology as &dyn Fn(&Step) -> bool), ("BAM", &gives_bam)] {
        let without = steps(&composing(&broker, READS, VARIANTS, |it| it.avoid = strings(&[name])));
        assert!(plain.iter().any(has) && !without.is_empty() && !without.iter().any(has), "{name}");
    }

    let by_default = composing(&broker, "data_3495+format_1930", "data_3112", |_| ());
    assert!(by_default.workflows.is_empty() && by_default.left_out.len() == 2);
    assert!(!composing(&broker, "data_3495+format_1930", "data_3112", |it| it.all_tools = true).workflows.is_empty());

    let error = broker.compose(&ComposeRequest::new([READS], ["Protein identification"])).unwrap_err();
    assert!(error.help().unwrap().contains("--use"));
}
