//! `check`: its verdict, SHACL shapes, misspelt terms and expectations.

mod expectations;
mod shapes;
mod spelling;
mod verdicts;

use gridmatch::*;

use crate::fixture::*;

const LAB: &str = include_str!("../../../examples/gpu-lab.concepts");
const NEEDS_MEMORY: &str = ":Sized sh:targetClass gm:Node ; sh:property [ sh:path gm:memory ; sh:minCount 1 ] .";

/// Puts the usual prefixes before a text, on its first line, so that its lines keep their numbers.
fn turtle(text: &str) -> String {
    let rdf = "@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .";
    format!("{} {rdf} @prefix sh: <http://www.w3.org/ns/shacl#> . {text}", TURTLE.replace('\n', " "))
}

fn request_for(name: &str, text: &str) -> LoadRequest {
    LoadRequest::new([File::new(name, if name.ends_with(".ttl") { turtle(text) } else { text.to_owned() })])
}

fn check(broker: &Broker, name: &str, text: &str) -> Loaded {
    broker.check(&request_for(name, text)).unwrap()
}

/// The line and the message of each warning. A warning with no place has the line 0.
fn findings(reply: &Loaded) -> Vec<(usize, &str)> {
    reply.warnings.iter().map(|it| (it.location().map_or(0, |place| place.line), it.message())).collect()
}
