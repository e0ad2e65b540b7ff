//! Data is used as it was given.

use gridmatch::*;

use super::{best, strings};
use crate::fixture::*;

const PAIR: &str = "trim: Raw > Trimmed; align: Trimmed Trimmed > Sam";
const VARIANTS: &str = "map: Ref Reads Reads > Sam; sort: Sam > Bam; call: Ref Bam > Vcf; trim: Reads > Trimmed<Reads";

fn plain(broker: &Broker, have: &str, want: &str) -> Workflows {
    composing(broker, have, want, |it| it.limit = Some(1))
}

#[test]
fn a_run_trims_each_mate_and_aligns_both_in_the_order_given() {
    let tools = commands(&["trim: Raw > Trimmed = rev", "align: Trimmed Trimmed > Sam = cat {Trimmed} {Trimmed2}"]);
    let site = Site::live(&tools, "");
    site.write("a", "ab\n");
    site.write("b", "cd\n");
    site.json(&["run", "--have", "Raw=b", "--have", "Raw=a", "--want", "Sam=out"]);
    assert_eq!(site.read("out"), "dc\nba\n");
}

#[test]
fn one_datum_never_feeds_two_inputs_of_one_class_nor_does_it_beside_its_own_derivative() {
    for (tools, have, class) in [(PAIR, "Raw", "Trimmed"), (VARIANTS, "Ref Reads", "Reads")] {
        let reply = plain(&broker(&crate::fixture::tools(tools)), have, "Sam");
        assert!(reply.workflows.is_empty() && reply.complete, "{reply:?}");
        assert_eq!(reply.missing[0].class, class);
        assert!(best(&reply).contains("independent of the first"));
    }
}

#[test]
fn a_required_step_treats_both_mates_alike() {
    let reply = composing(&broker(&tools(VARIANTS)), "Reads Ref Reads", "Vcf", |it| it.uses = strings(&["trim"]));
    assert_eq!(best(&reply), "call(1, sort(map(1, trim(0), trim(2))))");
}

#[test]
fn required_data_is_made_from_both_mates() {
    let reply = composing(&broker(&tools(VARIANTS)), "Reads Ref Reads", "Vcf", |it| it.uses = strings(&["Trimmed"]));
    assert_eq!(best(&reply), "call(1, sort(map(1, trim(0), trim(2))))");
}

#[test]
fn the_outputs_of_a_trimmer_of_pairs_stay_together() {
    for registry in [
        "trim: Raw Raw > Trimmed Trimmed; align: Trimmed Trimmed > Sam",
        "trim: Raw Raw > Trimmed<Raw Trimmed<Raw; align: Raw Raw > Sam",
    ] {
        let reply =
            composing(&broker(&tools(registry)), "Raw Raw Raw Raw", "Sam Sam", |it| it.uses = strings(&["trim"]));
        assert_eq!(best(&reply), "align(trim(0, 1), trim(0, 1).1), align(trim(2, 3), trim(2, 3).1)");
        assert_eq!(reply.workflows[0].warnings, [""; 0]);
    }
}

#[test]
fn a_tool_that_takes_both_mates_comes_first_and_one_that_drops_a_mate_is_warned_of() {
    let broker = broker(&tools("trim: Raw Raw > Trimmed Trimmed; one: Trimmed > Sam; two: Trimmed Trimmed > Sam"));
    assert_eq!(best(&plain(&broker, "Raw Raw", "Sam")), "two(trim(0, 1), trim(0, 1).1)");
    let without = composing(&broker, "Raw Raw", "Sam", |it| it.avoid = strings(&["two"]));
    assert!(without.workflows[0].warnings[0].starts_with("only one of the like outputs of trim"));
}

#[test]
fn a_run_refuses_one_file_as_both_mates_and_constraints_on_a_given_workflow() {
    let site = Site::live(&commands(&["align: Raw Raw > Sam = cat"]), "");
    ["a", "b"].into_iter().for_each(|name| site.write(name, name));
    site.write("flow.json", site.json(&["compose", "--have", "Raw", "Raw", "--want", "Sam"]).to_string());
    for (more, words) in [
        (&["Raw=./a"][..], "`Raw=./a` is given twice"),
        (&["Raw=b", "--workflow", "flow.json", "--avoid", "align"], "cannot change a given workflow"),
        (&["Raw=b", "Raw=c", "--workflow", "flow.json"], "`Raw` is given more often"),
    ] {
        let refused = site.run(&[&["run", "--want", "Sam=out", "--have", "Raw=a"], more].concat());
        assert!(refused.status == 2 && refused.err.contains(words), "{}", refused.err);
    }
}

#[test]
fn a_longer_workflow_is_taken_if_it_uses_all_the_data() {
    let broker = broker(&tools(&format!("{VARIANTS}; merge: Bam Bam > Bam")));
    assert_eq!(best(&plain(&broker, "Ref Sam Sam", "Vcf")), "call(0, merge(sort(1), sort(2)))");
    let three = plain(&broker, "Ref Bam Bam Bam", "Vcf");
    assert_eq!((three.workflows[0].steps.len(), three.workflows[0].unused.len()), (3, 0));
}

#[test]
fn two_samples_of_two_mates_are_paired_in_the_order_given() {
    let reply = plain(&broker(&tools(VARIANTS)), "Ref Reads Reads Reads Reads", "Sam Sam");
    assert_eq!(best(&reply), "map(0, 1, 2), map(0, 3, 4)");
}

#[test]
fn many_samples_are_all_used_even_if_the_budget_ends_the_proof() {
    let broker = broker(&tools(&format!("{VARIANTS}; merge: Bam Bam > Bam")));
    let reply = composing(&broker, &format!("Ref {}", "Sam ".repeat(20)), "Vcf", |it| it.budget = Some(10));
    assert_eq!((reply.workflows[0].steps.len(), reply.workflows[0].unused.len()), (40, 0));
}

#[test]
fn many_pairs_of_reads_are_each_mapped_once_against_one_reference() {
    let registry =
        "index: Ref > Index; map: Index Reads Reads > Sam; sort: Sam > Bam; merge: Bam Bam > Bam; call: Ref Bam > Vcf";
    let have = format!("Ref {}", "Reads ".repeat(24));
    let reply = composing(&broker(&tools(registry)), &have, "Vcf", |it| it.budget = Some(10));
    assert_eq!((reply.workflows[0].steps.len(), reply.workflows[0].unused.len()), (1 + 12 + 12 + 11 + 1, 0));
}

#[test]
fn where_no_workflow_uses_all_compose_names_the_rest_and_run_refuses() {
    let site = Site::live(&commands(&["sort: Sam > Bam = cat", "other: Bed > Log = cat"]), "");
    ["a", "b"].into_iter().for_each(|name| site.write(name, name));
    let reply = site.json(&["compose", "--have", "Sam", "Sam", "Bed", "--want", "Bam"]);
    assert_eq!(reply["workflows"][0]["unused"], serde_json::json!(["Sam", "Bed"]));
    assert!(site.run(&["compose", "--have", "Sam", "Bed", "--want", "Bam"]).out.contains("Unused: Bed"));

    site.write("flow.json", reply.to_string());
    for more in [&[][..], &["--workflow", "flow.json"]] {
        let refused = site.run(&[&["run", "--have", "Sam=a", "Sam=b", "--want", "Bam=out"], more].concat());
        assert!(refused.status == 1 && refused.err.contains("`Sam=b` unused"), "{}", refused.err);
    }
    site.json(&["run", "--have", "Sam=a", "--may-use", "Bed=b", "--want", "Bam=out"]);
    assert_eq!(site.read("out"), "a");
}

#[test]
fn a_run_does_not_fall_back_on_a_workflow_that_drops_data() {
    let site = Site::live(&commands(&["both: A B > C = false", "one: A > C = cat"]), "");
    site.write("a", "");
    let run = site.run(&["run", "--have", "A=a", "B=a", "--want", "C", "--class", "bronze", "--json"]).json();
    assert_eq!((&run["state"], run["steps"].as_array().unwrap().len()), (&"failed".into(), 1));
}

#[test]
fn with_only_may_use_a_datum_feeds_any_inputs_and_no_tool_repeats() {
    let broker = broker(&tools(PAIR));
    assert_eq!(best(&composing_from(&broker, "Raw Raw", "Sam", |_| ())), "align(trim(0), trim(0))");
}

#[test]
fn data_that_may_be_used_serves_where_it_is_needed() {
    let reply = composing(&broker(&tools(VARIANTS)), "Sam", "Vcf", |it| it.may_use = strings(&["Reads", "Ref"]));
    assert_eq!((best(&reply), reply.workflows[0].unused.len()), ("call(2, sort(0))".to_owned(), 0));
}

#[test]
fn two_outputs_of_one_step_are_independent_and_keep_their_order() {
    let broker = broker(&tools(&format!("{PAIR}; split: Bam > Raw Raw")));
    assert_eq!(best(&plain(&broker, "Bam", "Sam")), "align(trim(split(0)), trim(split(0).1))");
}

#[test]
fn two_treatments_of_one_datum_may_be_compared_and_the_reply_says_so() {
    let broker = broker(&tools("one: Reads > Genome; two: Reads > Genome; compare: Genome Genome > Report"));
    let reply = plain(&broker, "Reads", "Report");
    assert_eq!(best(&reply), "compare(one(0), two(0))");
    assert!(reply.workflows[0].warnings[0].contains("same given data"));
    assert!(reply.workflows[0].steps.iter().all(|step| step.choices.is_empty()));
    assert_eq!(best(&plain(&broker, "Reads Reads", "Report")), "compare(one(0), one(1))");
}

#[test]
fn an_optional_input_takes_what_was_given_for_it() {
    let broker = broker(
        "class Reads : Argument class Sam : Argument
         concept map : Activity { concept Reads as input, concept Reads as input { optional = true }, concept Sam as output }",
    );
    assert_eq!(
        [plain(&broker, "Reads", "Sam"), plain(&broker, "Reads Reads", "Sam")].map(|it| best(&it)),
        ["map(0)", "map(0, 1)"]
    );
}

#[test]
fn a_compound_gives_independent_data_to_inputs_of_one_class() {
    let broker = broker(&tools(&format!("{PAIR}; split: Bam > Trimmed Trimmed")));
    let wires = |name: &str| {
        let wires = rows(
            &broker,
            &format!("SELECT ?from ?to {{ [] gm:name '{name}' ; gm:wire [ gm:fromOutput ?from ; gm:toInput ?to ] }}"),
        );
        wires.join("; ").replace("activity:", "")
    };
    assert_eq!(wires("trim·align"), "trim/output0 align/input0");
    assert_eq!(wires("split·align"), "split/output0 align/input0; split/output1 align/input1");
}
