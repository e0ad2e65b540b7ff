//! Tools from CWL files: importing them, adding to them, and running them through cwltool.

use gridmatch::*;
use serde_json::{Value, json};

use super::best;
use crate::fixture::*;
use crate::suites::{cwltool, with_cwltool};

/// Joins its files, and writes their size to a secondary file.
const JOIN: &str = r#"cwlVersion: v1.0
class: CommandLineTool
$namespaces: { edam: "http://edamontology.org/" }
hints:
  - { class: ResourceRequirement, coresMin: 4096, ramMin: 2048 }
  - { $import: ../container.yml }
baseCommand: [sh, -c, 'cat "$@" > joined.txt; wc -c < joined.txt > joined.size', sh]
inputs:
  second_is_listed_first: { type: File, format: [edam:format_1930, edam:format_1929], inputBinding: { position: 1 } }
  another: { type: File?, format: [edam:format_1930, edam:format_1929], inputBinding: { position: 2 } }
  verbose: boolean?
outputs:
  joined: { type: File, secondaryFiles: [^.size], outputBinding: { glob: joined.txt } }
"#;

const HEAD: &str = r##"{ "cwlVersion": "v1.2", "class": "CommandLineTool", "stdout": "top.txt",
  "requirements": { "ResourceRequirement": { "coresMin": 1 } },
  "baseCommand": ["sh", "-c", "head -n $1 \"$2\"; cat \"${2%.*}.size\"", "sh"],
  "inputs": [
    { "id": "#lines", "type": "int", "default": 1, "inputBinding": { "position": 1 } },
    { "id": "text", "type": "File", "secondaryFiles": [{ "pattern": "^.size" }], "inputBinding": { "position": 2 } } ],
  "outputs": [{ "id": "top", "type": "stdout" }] }"##;

const TYPES: &str = "class Top : FileArgument class Lines : PrimitiveArgument
    concept head : Activity { concept Lines as input { name = lines, default = 2 }, concept Top as output { name = top } }
    concept shout : Activity { concept Top as input, concept Loud : FileArgument as output, command = \"tr a-z A-Z < {Top}\" }";

fn site() -> Site {
    let site = Site::live("", "");
    std::fs::create_dir_all(site.path("tools/deep")).unwrap();
    site.write("tools/container.yml", "class: DockerRequirement\ndockerPull: example.org/join:1\n");
    site.write("tools/deep/join.cwl", JOIN);
    site.write("tools/head.cwl", HEAD);
    site.write("tools/flow.cwl", "cwlVersion: v1.2\nclass: Workflow\n");
    site.write("tools/broken.cwl", "class: CommandLineTool\n  inputs: {\n");
    site.write("types.concepts", TYPES);
    site.write("a.fq", "a\nb\n");
    site.write("b.fq", "c\n");
    site
}

#[test]
fn a_folder_is_imported_and_each_file_that_is_no_tool_is_named_with_its_cause() {
    let imported = site().json(&["import", "cwl", "tools"]);
    let warnings = imported["warnings"].to_string();
    assert_eq!(imported["activities"], 2);
    assert!(warnings.contains("flow.cwl was not imported: its class is Workflow"), "{warnings}");
    assert!(warnings.contains("broken.cwl was not imported: not valid YAML"), "{warnings}");
}

#[test]
fn a_tools_needs_become_a_goal_and_its_container_may_be_in_another_file() {
    let site = site();
    site.json(&["import", "cwl", "tools/deep/join.cwl"]);
    let facts =
        rows(&site.open(), "SELECT ?goal ?image { ?tool gm:name 'join' ; gm:requires ?goal ; gm:container ?image }");
    assert_eq!(facts, ["cpus >= 4096, memory >= 2048MiB example.org/join:1"]);
}

fn tool(fields: Value) -> Result<Broker> {
    let mut document = json!({ "cwlVersion": "v1.2", "class": "CommandLineTool", "inputs": {}, "outputs": {} });
    document.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let broker = broker("");
    try_import(&broker, "cwl", &document.to_string()).map(|_| broker)
}

#[test]
fn each_way_to_write_a_type_is_read() {
    let inputs = json!({
        "a": "File[]?", "b": ["null", { "type": "array", "items": "Directory" }], "c": ["string", "File[]", "File"],
        "d": { "type": { "type": "enum", "symbols": ["x"] } }, "e": { "type": "float", "default": 0.5 },
        "f": { "type": { "type": "record", "fields": [] } },
    });
    let query = "SELECT ?name ?type ?many ?optional { [] gm:input ?input . ?input gm:name ?name ; gm:cwlType ?type
        OPTIONAL { ?input gm:collection ?many } OPTIONAL { ?input gm:optional ?optional } }";
    let expected =
        ["a File true true", "b Directory true true", "c File - -", "d string - -", "e float - true", "f Any - -"];
    assert_eq!(rows(&tool(json!({ "inputs": inputs })).unwrap(), query), expected);
}

#[test]
fn a_need_may_be_a_product_of_numbers() {
    let broker = tool(json!({ "hints": { "ResourceRequirement": { "ramMin": "$(2 * 1024)" } } })).unwrap();
    assert_eq!(rows(&broker, "SELECT ?goal { [] gm:requires ?goal }"), ["memory >= 2048MiB"]);
}

#[test]
fn a_need_for_cuda_becomes_a_goal_for_cards() {
    let need = json!({ "cudaVersionMin": "11.4", "cudaComputeCapability": "8.0", "cudaDeviceCountMin": 2 });
    let broker = tool(json!({ "requirements": { "cwltool:CUDARequirement": need } })).unwrap();
    let goal = rows(&broker, "SELECT ?goal { [] gm:requires ?goal }").concat();
    assert_eq!(matches(&broker, &goal).goal, "2 gpu: NvidiaGpu { computeCapability >= 8.0 }, cuda >= 11.4");
}

#[test]
fn a_tool_that_cannot_be_read_is_refused_with_the_cause() {
    for (fields, words) in [
        (json!({ "cwlVersion": "draft-3" }), "draft-3"),
        (json!({ "inputs": [{ "type": "File" }] }), "has no `id`"),
        (json!({ "inputs": { "$import": "inputs.yml" } }), "takes in `inputs.yml`"),
        (json!({ "inputs": { "$import": "input" } }), "take in each other"),
    ] {
        let error = tool(fields).err().unwrap();
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn an_output_has_the_format_of_its_input_and_exists_only_if_that_is_fed() {
    let reads = |sort: &str| json!({ "type": sort, "format": "urn:example:Reads" });
    let trimmed = |input: &str| json!({ "type": "File?", "format": format!("$(inputs.{input}.format)") });
    let fields = json!({ "inputs": { "a": reads("File"), "b": reads("File?") }, "outputs": { "a2": trimmed("a"), "b2": trimmed("b") } });
    let broker = tool(fields).unwrap();
    let trimming = |have: &str| {
        best(&composing(&broker, have, "Reads Reads", |it| (it.uses, it.limit) = (vec!["input".into()], Some(1))))
    };
    assert_eq!(trimming("Reads Reads"), "input(0, 1), input(0, 1).1");
    assert!(!trimming("Reads").starts_with("input("));
}

#[test]
fn a_mate_feeds_an_optional_input_that_names_only_a_format() {
    let site = Site::new();
    let file = |sort: &str, format: &str| json!({ "type": sort, "format": format!("http://example.org/{format}") });
    let write = |name: &str, inputs: Value, outputs: Value| {
        let tool = json!({ "cwlVersion": "v1.2", "class": "CommandLineTool", "inputs": inputs, "outputs": outputs });
        site.write(name, tool.to_string());
        site.json(&["import", "cwl", name]);
    };
    let pair = |format: &str, second: &str| json!({ "a": file("File", format), "b": file(second, format) });
    write("trim.cwl", pair("Raw", "File"), pair("Trimmed", "File"));
    write("align.cwl", pair("Trimmed", "File?"), json!({ "sam": file("File", "Sam") }));
    assert_eq!(best(&composing(&site.open(), "Raw Raw", "Sam", |_| ())), "align(trim(0, 1), trim(0, 1).1)");
}

#[test]
#[ignore = "needs cwltool"]
fn a_relative_default_starts_from_the_runs_folder() {
    let site = Site::live("", "");
    let input = |position: u8| json!({ "type": "File", "inputBinding": { "position": position } });
    let tool = json!({ "cwlVersion": "v1.2", "class": "CommandLineTool", "baseCommand": "cat",
        "inputs": { "a": input(1), "b": input(2) }, "outputs": { "both": "stdout" } });
    site.write("cat.cwl", tool.to_string());
    site.write("types.concepts", "concept cat : Activity { concept A : FileArgument as input { name = a }
        concept B : FileArgument as input { name = b, default = \"b.txt\" }, concept C : FileArgument as output { name = both } }");
    ["a.txt", "b.txt"].into_iter().for_each(|name| site.write(name, name));
    site.json(&["import", "cwl", "cat.cwl"]);
    site.json(&["load", "types.concepts"]);
    site.json(&["run", "--have", "A=a.txt", "--want", "C=out", "--env", &with_cwltool()]);
    assert_eq!(site.read("out"), "a.txtb.txt");
}

#[test]
fn a_concept_file_types_a_tools_arguments_before_the_import_or_after() {
    for order in [[0, 1, 0, 1], [1, 0, 1, 0]] {
        let site = site();
        let commands = [&["import", "cwl", "tools"][..], &["load", "types.concepts"]];
        order.into_iter().for_each(|at| _ = site.json(commands[at]));
        let broker = site.open();
        let reply = composing(&broker, "format_1930 format_1930 Lines", "Top", |_| ());
        assert_eq!((best(&reply), broker.status().unwrap().totals.activities), ("head(2, join(0, 1))".to_owned(), 3));
    }
}

#[test]
fn a_misspelt_name_of_an_argument_is_refused() {
    let site = site();
    site.json(&["import", "cwl", "tools"]);
    site.write("types.concepts", TYPES.replace("name = lines", "name = linez"));
    assert!(site.run(&["load", "types.concepts"]).err.contains("has no input `linez`; did you mean `lines`?"));
}

#[test]
#[ignore = "needs cwltool"]
fn a_run_hands_its_cwl_steps_to_cwltool_and_the_export_gives_the_same() {
    for source in ["tools", "tools.tar"] {
        let site = site();
        assert!(
            std::process::Command::new("tar")
                .args(["cf", "tools.tar", "tools"])
                .current_dir(site.path(""))
                .status()
                .unwrap()
                .success()
        );
        site.json(&["import", "cwl", source]);
        site.json(&["load", "types.concepts"]);
        let run = ["run", "--have", "format_1930=b.fq", "format_1930=a.fq", "--want", "Loud=out", "--env"];
        let outcome = site.run(&[&run[..], &[&with_cwltool(), "--env", "CWLTOOL_OPTIONS=--no-container"]].concat());
        assert_eq!((outcome.status, site.read("out")), (0, "C\nA\n6\n".to_owned()), "{}", outcome.err);

        let exported =
            site.run(&["compose", "--have", "format_1930", "format_1930", "--want", "Loud", "--format", "cwl"]).out;
        assert_eq!(exported.contains("tools/deep/join.cwl"), source == "tools");
        let file =
            |path: &str| json!({ "class": "File", "path": path, "format": "http://edamontology.org/format_1930" });
        let job = json!({ "have1_format_1930": file("b.fq"), "have2_format_19302": file("a.fq") });
        site.write("flow.cwl", exported);
        site.write("job.json", job.to_string());
        cwltool(&site, &["--no-container", "flow.cwl", "job.json"]);
        assert_eq!(site.read("out1_Loud"), "C\nA\n6\n");
    }
}

#[test]
#[ignore = "needs cwltool"]
fn a_cwl_tool_runs_on_each_member_of_a_collection_with_a_given_value() {
    let site = site();
    site.json(&["import", "cwl", "tools"]);
    site.json(&["load", "types.concepts"]);
    let run = ["run", "--have", "format_1930[]=a.fq", "format_1930[]=b.fq", "Lines=1", "--want", "Top[]=out", "--env"];
    let outcome = site.run(&[&run[..], &[&with_cwltool(), "--env", "CWLTOOL_OPTIONS=--no-container"]].concat());
    assert_eq!(["out/a.txt", "out/b.txt"].map(|name| site.read(name)), ["a\n4\n", "c\n2\n"], "{}", outcome.err);
}
