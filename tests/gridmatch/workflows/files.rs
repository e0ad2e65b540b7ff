//! Commands and the files that they read and write.

use gridmatch::*;
use serde_json::Value;

use crate::fixture::*;

const CLASSES: &str =
    "class Txt : FileArgument class Out : FileArgument class Bed : FileArgument class Tree : DirectoryArgument\n";

/// A site with one tool `t`, and the file `a.txt`.
fn site(body: &str) -> Site {
    let site = Site::live(&format!("{CLASSES}concept t : PosixActivity {{\n{body}\n}}"), "");
    site.write("a.txt", "text\n");
    site
}

fn failure(site: &Site, arguments: &[&str]) -> Value {
    let outcome = site.run(&[&["run", "--json"], arguments].concat());
    assert_eq!(outcome.status, 3, "{}{}", outcome.out, outcome.err);
    outcome.json()
}

#[test]
fn a_placeholder_may_give_the_class_of_an_argument_that_has_a_name() {
    let site = site(r#"concept Txt as input { name = data }, concept Out as output, command = "cat {Txt} > {Out}""#);
    site.json(&["run", "--have", "Txt=a.txt", "--want", "Out=out"]);
    assert_eq!(site.read("out"), "text\n");
}

/// A script that names its input with no quotes, in double quotes and in single quotes.
const IN_SCRIPT: &str = r#"concept Txt as input, concept Out as output
    command = "sh -ec 'cat {Txt} \"{Txt}\" '\"'{Txt}'\"' | rev > {Out}'""#;

#[test]
fn a_files_name_stays_text_in_a_shells_script() {
    let site = site(IN_SCRIPT);
    let name = "it's $(a) \"b\"; c";
    site.write(name, "ab\n");
    site.json(&["run", "--have", &format!("Txt={name}"), "--want", "Out=out"]);
    assert_eq!(site.read("out"), "ba\nba\nba\n");
}

#[test]
#[ignore = "needs cwltool"]
fn an_exported_script_reads_its_input_too() {
    let site = site(IN_SCRIPT);
    site.write("flow.cwl", site.run(&["compose", "--have", "Txt", "--want", "Out", "--format", "cwl"]).out);
    crate::suites::cwltool(&site, &["flow.cwl", "--have1_Txt", "a.txt"]);
    assert_eq!(site.read("out1_Out"), "txet\ntxet\ntxet\n");
}

#[test]
fn a_placeholder_that_is_misspelt_or_fits_two_arguments_is_refused() {
    for (body, words) in [
        (r#"concept Txt as input, command = "cat {txt}""#, "did you mean `{Txt}`"),
        (r#"concept Txt as input, command = "cat {Ttx}""#, "did you mean `{Txt}`"),
        (r#"concept Txt as input, command = "cat {Txt} 2> log""#, "`2>` needs a shell"),
        (
            r#"concept Txt as input { name = a }, concept Txt as output { name = b }, command = "cp {Txt} {b}""#,
            "more than one",
        ),
    ] {
        let outcome =
            site(&format!("concept Out as output\n{body}")).run(&["run", "--have", "Txt=a.txt", "--want", "Out"]);
        assert!(outcome.status == 2 && outcome.err.contains(words), "{}", outcome.err);
    }
}

#[test]
fn a_flag_goes_with_its_unfed_input() {
    let site = site(
        r#"concept Txt as input, concept Bed as input { optional = true }, concept Out as output
        command = "basename -a -L {Bed} --bed={Bed} {Txt}""#,
    );
    site.json(&["run", "--have", "Txt=a.txt", "--want", "Out=out"]);
    assert_eq!(site.read("out"), "a.txt\n");
}

#[test]
fn an_output_that_was_not_written_is_named_and_the_step_is_not_retried() {
    let site = site(r#"concept Txt as input, concept Out as output, command = "printf unfinished-line {Out}""#);
    let run = failure(&site, &["--have", "Txt=a.txt", "--want", "Out"]);
    assert_eq!(run["reason"], "`t` failed: it exited with 0, but did not write its output `Out`");
    assert_eq!(run["steps"][0]["attempts"].as_array().unwrap().len(), 1);
}

#[test]
fn a_tool_sees_the_extension_of_the_wanted_file_or_else_the_declared_one() {
    let site = site(
        r#"concept Txt as input, concept Out as output { extension = vcf }
        command = "sh -c 'echo \"${1#*.}\" > \"$1\"' sh {Out}""#,
    );
    for (target, seen) in [("x.vcf.gz", "vcf.gz\n"), ("plain", "vcf\n")] {
        site.json(&["run", "--have", "Txt=a.txt", "--want", &format!("Out={target}")]);
        assert_eq!(site.read(target), seen);
    }
}

#[test]
fn scattered_outputs_are_named_after_their_inputs() {
    let site = Site::live(&commands(&["first: A > B = rev", "second: B > C = rev"]), "");
    std::fs::create_dir(site.path("more")).unwrap();
    let names = ["s1.fq.gz", "it's 2.fq", "more/s1.fq"];
    names.into_iter().for_each(|name| site.write(name, format!("{name}\n")));
    let [a, b, c] = names.map(|name| format!("A[]={name}"));
    site.json(&["run", "--have", &a, &b, &c, "--want", "C[]=out"]);
    assert_eq!(
        ["s1", "it's 2", "s1-000003"].map(|name| site.read(&format!("out/{name}"))),
        names.map(|it| format!("{it}\n"))
    );
}

#[test]
fn a_scattered_output_is_never_written_over_its_input() {
    let site = site(r#"concept Txt as input, concept Out as output { extension = .txt }, command = "rev""#);
    let run = failure(&site, &["--have", "Txt[]=a.txt", "--want", "Out[]=."]);
    assert!(run["reason"].as_str().unwrap().ends_with("a.txt would be written over an input"));
    assert_eq!(site.read("a.txt"), "text\n");
}

const INDEXING: &str = r#"concept Txt as input { name = plain }
    concept Txt as output { name = indexed, extension = .txt, secondaryFiles = "^.idx .opt?" }
    command = "sh -c 'cp \"$1\" \"$2\"; wc -c < \"$1\" > \"${2%.*}.idx\"' sh {plain} {indexed}"
    }
    concept look : PosixActivity {
    concept Txt as input { secondaryFiles = ^.idx }, concept Out as output
    command = "sh -c 'cat \"${1%.*}.idx\"' sh {Txt}""#;

#[test]
fn a_step_is_added_to_make_the_secondary_files_that_an_input_needs() {
    let site = site(INDEXING);
    let run = site.json(&["run", "--have", "Txt=a.txt", "--want", "Out=out", "Txt+^.idx=copy.txt"]);
    assert_eq!(run["steps"].as_array().unwrap().len(), 2);
    assert_eq!(["out", "copy.idx"].map(|name| site.read(name)), ["5\n", "5\n"]);
}

#[test]
fn a_given_file_is_checked_for_the_secondary_files_that_it_is_said_to_have() {
    let site = site(INDEXING);
    let run = failure(&site, &["--have", "Txt+^.idx=a.txt", "--want", "Out", "--avoid", "t"]);
    assert_eq!(run["reason"], "`look` failed: the secondary file `^.idx` of `Txt` is missing");
}

#[test]
fn a_directory_is_made_for_a_tool_to_fill() {
    let site = site(r#"concept Txt as input, concept Tree as output, command = "cp {Txt} {Tree}/inner""#);
    site.json(&["run", "--have", "Txt=a.txt", "--want", "Tree=tree"]);
    assert_eq!(site.read("tree/inner"), "text\n");
}

#[test]
fn an_export_has_each_steps_resources_and_formats() {
    let broker = broker(
        r#"prefix edam: <http://edamontology.org/>
        class edam:format_1930 : Argument class edam:format_2573 : Argument class Reads : FileArgument edam:format_1930
        concept map : Activity {
          concept Reads as input, concept Sam : FileArgument as output { concept edam:format_2573 as format }
          requires = "cpus >= 2, memory >= 1GiB", command = "map {Reads}"
        }"#,
    );
    let reply: Workflows = composing(&broker, "Reads", "Sam", |it| it.format = Some("cwl".into()));
    let document: Value = serde_norway::from_str(&reply.document.unwrap()).unwrap();
    let tool = &document["steps"]["step1_map"]["run"];
    assert_eq!(tool["requirements"]["ResourceRequirement"], serde_json::json!({ "coresMin": 2, "ramMin": 1024 }));
    assert_eq!(tool["inputs"]["in1_Reads"]["format"], "http://edamontology.org/format_1930");
    assert_eq!(tool["outputs"]["out1_format_2573"]["format"], "http://edamontology.org/format_2573");
}
