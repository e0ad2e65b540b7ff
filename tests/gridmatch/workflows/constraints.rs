//! `--use`, `--avoid`, `--order`, and APE's files.

use gridmatch::*;
use serde_json::{Value, json};

use super::{best, strings};
use crate::fixture::*;

const CLEANING: &str = "a: T > T; b: T > T; c: T > T; d: T > T; e: T > T; f: T > T; g: T > T; end: T > Out";
const ROUTES: &str =
    "direct: Reads > Bam; from_bam: Bam > Vcf; map: Reads > Sam; pack: Sam > Cram; from_cram: Cram > Vcf";

fn try_compose(broker: &Broker, have: &str, want: &str, adjust: impl FnOnce(&mut ComposeRequest)) -> Result<Workflows> {
    let mut request = ComposeRequest::new(have.split_whitespace(), want.split_whitespace());
    request.limit = Some(1);
    adjust(&mut request);
    broker.compose(&request)
}

fn steps(reply: Result<Workflows>) -> String {
    Vec::from_iter(reply.unwrap().workflows[0].steps.iter().map(|step| &*step.name)).join(" ")
}

#[test]
fn any_number_of_tools_can_be_required() {
    let broker = uncompounded(&tools(CLEANING));
    let uses = strings(&["a", "b", "c", "d", "e", "f", "g"]);
    let had = try_compose(&broker, "T", "Out", |it| it.uses = uses.clone());
    let at_hand = try_compose(&broker, "", "Out", |it| (it.uses, it.may_use) = (uses, strings(&["T"])));
    for reply in [had, at_hand] {
        let mut names: Vec<_> = steps(reply).split(' ').map(str::to_owned).collect();
        names.sort();
        assert_eq!(names.join(" "), "a b c d e end f g");
    }
}

#[test]
fn an_order_requires_its_steps_and_puts_them_in_line() {
    let broker = uncompounded(&tools(CLEANING));
    let ordered = |orders: &[&str]| try_compose(&broker, "T", "Out", |it| it.order = strings(orders));
    assert_eq!(steps(ordered(&["d < b < c", "c<a"])), "d b c a end");
    assert_eq!(steps(ordered(&["<urn:gridmatch:activity:g> < <urn:gridmatch:activity:a>"])), "g a end");
    assert_eq!(best(&ordered(&["a < b", "b < a"]).unwrap()), "there are workflows, but none that has a < b and b < a");
    assert_eq!(["a", "a <", "a < a"].map(|order| refusal(ordered(&[order]))), [Code::BadValue; 3]);
}

#[test]
fn data_can_be_required_avoided_and_ordered() {
    let broker = broker(&tools(ROUTES));
    let with = |adjust: fn(&mut ComposeRequest)| steps(try_compose(&broker, "Reads", "Vcf", adjust));
    assert_eq!(with(|_| ()), "direct from_bam");
    assert_eq!(with(|it| it.uses = strings(&["Cram"])), "map pack from_cram");
    assert_eq!(with(|it| it.avoid = strings(&["Bam"])), "map pack from_cram");
    assert_eq!(with(|it| it.order = strings(&["Sam < Cram"])), "map pack from_cram");
    assert_eq!(with(|it| it.order = strings(&["direct < Bam"])), "direct from_bam");
}

#[test]
fn a_name_that_cannot_be_applied_is_an_error() {
    let broker = broker(&tools(ROUTES));
    for (name, words) in
        [("Ubuntu", "cannot be applied"), ("from_cramm", "did you mean `from_cram`"), ("Reads", "cannot be avoided")]
    {
        let error = try_compose(&broker, "Reads", "Vcf", |it| it.avoid = strings(&[name])).unwrap_err();
        assert!(error.message().contains(words) && error.code().exit_status() == 2, "{error}");
    }
}

#[test]
fn an_operation_in_the_place_of_data_points_to_use() {
    let error = try_compose(&broker(&tools(ROUTES)), "Reads", "pack", |_| ()).unwrap_err();
    assert!(error.help().unwrap().contains("--use 'pack'"), "{error:?}");
}

fn with_ape(broker: &Broker, constraints: &[(&str, &[Value])]) -> Result<Workflows> {
    let listed =
        constraints.iter().map(|(template, parameters)| json!({ "constraintid": template, "parameters": parameters }));
    let configuration = r#"{ "inputs": [{ "Type": ["T"], "APE_label": ["first"] }], "outputs": [{ "Type": ["Out"] }],
        "solution_length": { "min": "1", "max": 6 }, }"#;
    let constraints = json!({ "constraints": Vec::from_iter(listed) }).to_string();
    let files = vec![File::new("config.json", configuration), File::new("constraints.json", constraints)];
    try_compose(broker, "", "", |it| it.ape = files)
}

#[test]
fn a_misspelt_key_of_apes_is_refused() {
    let broker = uncompounded(&tools("a: T > Out"));
    for (text, words) in
        [(r#"{ "constraint": [] }"#, "did you mean `constraints`"), (r#"{ "constraints": {} }"#, "not a list")]
    {
        let error = try_compose(&broker, "T", "Out", |it| it.ape = vec![File::new("c.json", text)]).unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn each_of_apes_templates_on_operations_is_honoured() {
    let broker = uncompounded(&tools("a: T > T; b: T > T; c: T > T; end: T > Out; log: Out > Out"));
    let [a, b, c, end, log] = ["a", "b", "c", "end", "log"].map(|name| json!({ "Tool": [name] }));
    let two = |first: &Value, second: &Value| [first.clone(), second.clone()];
    let uses_a = ("use_m", std::slice::from_ref(&a));
    type Template<'a> = (&'a str, &'a [Value]);
    let cases: [(&[Template], &str); 8] = [
        (&[uses_a, ("ite_m", &two(&a, &b))], "a b end"),
        (&[uses_a, ("depend_m", &two(&a, &b))], "b a end"),
        (&[uses_a, ("next_m", &two(&a, &c)), ("prev_m", &two(&a, &b))], "b a c end"),
        (&[uses_a, ("use_m", std::slice::from_ref(&b)), ("itn_m", &two(&a, &b))], "b a end"),
        (&[("last_m", std::slice::from_ref(&log))], "end log"),
        (&[("connected_op", &two(&c, &a))], "c a end"),
        (&[uses_a, ("not_connected_op", &two(&a, &end)), ("nuse_m", std::slice::from_ref(&b))], "a c end"),
        (&[uses_a, ("operation_input", &two(&c, &json!({ "Type": ["T"], "APE_label": ["first"] })))], "c a end"),
    ];
    for (constraints, expected) in cases {
        assert_eq!(steps(with_ape(&broker, constraints)), expected, "{constraints:?}");
    }
}

#[test]
fn each_of_apes_constraints_that_cannot_be_honoured_is_named() {
    let error =
        with_ape(&uncompounded(&tools(CLEANING)), &[("SLTLx", &[]), ("use_m", &[json!(["a"])]), ("gen_t", &[])])
            .unwrap_err();
    assert_eq!(error.notes(), ["constraints.json: constraint 1: `SLTLx`", "constraints.json: constraint 3: `gen_t`"]);
}
