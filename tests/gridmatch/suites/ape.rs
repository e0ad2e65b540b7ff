//! APE's published runs on its proteomics domains.

use gridmatch::*;

use super::{file, text, unpacked};
use crate::fixture::*;

#[test]
#[ignore = "needs ../shared"]
fn with_apes_own_files_our_shortest_length_is_its_published_one() {
    let folder = unpacked("data/synthesis/ape-proteomics.tar.gz");
    let path = |name: &str| folder.path().join("ape-proteomics").join(name);
    let with_edam = uncompounded("");
    with_edam.load(&LoadRequest::new([file(path("edam.owl"))])).unwrap();
    let mut solved = 0;
    for domain in ["Original", "Extended"] {
        let broker = with_edam.scratch().unwrap();
        broker
            .import(&ImportRequest::new("ape", [file(path(&format!("ToolAnnotations/toolAnnotation{domain}.json")))]))
            .unwrap();
        for goal in ["No1", "No2", "No3", "No4"] {
            for (run, constraints) in [("No", "empty".to_owned()), ("With", format!("constraints_{goal}"))] {
                let published =
                    text(path(&format!("GeneratedWorkflows/{goal}/list{goal}_{domain}_{run}Constraints.txt")));
                let published =
                    published.lines().next().filter(|line| *line != "UNSAT").map(|it| it.split("->").count());
                let names = [
                    "Configurations/baseape.configuration".to_owned(),
                    format!("Configurations/{goal}.configuration"),
                    format!("Constraints/{constraints}.json"),
                ];
                let reply = composing(&broker, "", "", |it| {
                    (it.ape, it.limit) = (names.map(|it| file(path(&it))).into(), Some(1))
                });
                let ours = reply.workflows.first().map(|workflow| workflow.steps.len());
                assert_eq!((ours, reply.minimal), (published, true), "{goal} of {domain}, {constraints}");
                solved += usize::from(ours.is_some());
            }
        }
    }
    assert_eq!(solved, 13);
}

#[test]
#[ignore = "needs ../shared"]
fn a_configuration_finds_its_constraint_file_and_a_formula_is_named_as_not_honoured() {
    let cases = unpacked("data/synthesis/ape-usecases.tar.gz");
    let path = |name: &str| cases.path().join("ape-usecases/GeoGMT").join(name).display().to_string();
    let site = Site::new();
    site.json(&["import", "ape", &path("")]);
    let reply = site.json(&["compose", "--limit", "1", "--ape", &path("E0/config.json")]);
    assert!(reply["workflows"][0]["unused"].to_string().contains("PostScript"), "{reply}");
    // The published run had the two tables alone.
    let table = |label| serde_json::json!({ "TypesTaxonomy": ["XYZ_table_file"], "APE_label": [label] });
    site.write("tables.json", serde_json::json!({ "inputs": [table("cities"), table("birds")] }).to_string());
    let reply = site.json(&["compose", "--limit", "1", "--ape", &path("E0/config.json"), "tables.json"]);
    assert_eq!(reply["workflows"][0]["steps"].as_array().unwrap().len(), 6, "{reply}");
    let refused = site.run(&["compose", "--ape", &path("E1/config.json"), &path("E1/constraints_e1_SLTLx.json")]);
    assert!(refused.status == 2 && refused.err.contains("`SLTLx` F<'Draw_water'"), "{}", refused.err);
}
