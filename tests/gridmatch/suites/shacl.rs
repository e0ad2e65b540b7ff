//! The Core cases of the W3C's SHACL test suite. Each whole report is compared with the expected one.

use std::path::Path;

use gridmatch::*;
use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::{Term, Triple};

use super::manifest::{Statement, compare};
use super::{assert_only_excluded, file, text, unpacked};
use crate::fixture::*;

/// A graph whose properties are known by their local names.
struct Graph(Vec<Triple>);

impl Graph {
    fn parse(turtle: &str, base: &str) -> Self {
        let quads = RdfParser::from_format(RdfFormat::Turtle).with_base_iri(base).unwrap().for_slice(turtle);
        Self(quads.map(|quad| quad.unwrap().into()).collect())
    }

    fn properties(&self, node: &Term) -> Vec<(&str, &Term)> {
        let about = self.0.iter().filter(|triple| Term::from(triple.subject.clone()) == *node);
        about.map(|triple| (triple.predicate.as_str().rsplit('#').next().unwrap(), &triple.object)).collect()
    }

    fn values(&self, node: &Term, property: &str) -> Vec<&Term> {
        self.properties(node).into_iter().filter(|(name, _)| *name == property).map(|(_, value)| value).collect()
    }

    fn instance(&self, class: &str) -> Option<Term> {
        let typed = self.0.iter().find(|triple| triple.object.to_string().ends_with(&format!("#{class}>")));
        typed.map(|triple| triple.subject.clone().into())
    }

    /// Writes a path with its blank nodes spelt out.
    fn path(&self, node: &Term) -> String {
        if !node.is_blank_node() {
            return node.to_string();
        }
        let mut parts: Vec<_> =
            self.properties(node).iter().map(|(name, value)| format!("{name} {}", self.path(value))).collect();
        parts.sort();
        format!("[{}]", parts.join("; "))
    }

    /// The statements of a report. The suite allows any message where it expects none.
    fn report(&self, report: &Term, has_messages: bool) -> Vec<Statement> {
        let statement = |node: &Term, name: &str, value| [node.to_string(), name.to_owned(), value, String::new()];
        let mut statements = Vec::new();
        for node in self.values(report, "result").into_iter().chain([report]) {
            for (name, value) in self.properties(node) {
                match name {
                    "resultMessage" if !has_messages => {}
                    "resultPath" => statements.push(statement(node, name, self.path(value))),
                    _ => statements.push(statement(node, name, value.to_string())),
                }
            }
        }
        statements
    }
}

/// Runs the case in a file, if the file has one.
fn run_case(broker: &Broker, path: &Path) -> Option<Result<(), String>> {
    let manifest = Graph::parse(&text(path), &format!("file://{}", path.display()));
    let case = manifest.instance("Validate")?;
    let action = manifest.values(&case, "action")[0];
    let mut graphs = ["dataGraph", "shapesGraph"].map(|role| manifest.values(action, role)[0].to_string()).to_vec();
    graphs.dedup();
    let mut request = LoadRequest::new(graphs.iter().map(|iri| file(&iri["<file://".len()..iri.len() - 1])));
    request.report = true;
    let found = Graph::parse(&broker.check(&request).unwrap().report.unwrap(), "urn:report");
    let expected = manifest.report(manifest.values(&case, "result")[0], true);
    let has_messages = expected.iter().any(|statement| statement[1] == "resultMessage");
    Some(compare(&found.report(&found.instance("ValidationReport").unwrap(), has_messages), &expected))
}

/// Returns the name of each case that fails, with the difference.
fn failures(inference: Inference) -> Vec<(String, String)> {
    let folder = unpacked("data/reasoning/w3c-shacl.tar.gz");
    let root = folder.path().join("shacl-tests/core");
    let broker = reasoner(inference);
    let mut outcomes = Vec::new();
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file()) {
        let name = entry.path().strip_prefix(&root).unwrap().display().to_string();
        outcomes.extend(run_case(&broker, entry.path()).map(|outcome| (name, outcome)));
    }
    assert_eq!(outcomes.len(), 98);
    outcomes.into_iter().filter_map(|(name, outcome)| Some((name, outcome.err()?))).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn the_shacl_core_cases_pass_without_inference_as_they_assume() {
    assert_only_excluded(&failures(Inference::None), &[]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_shacl_core_cases_pass_on_the_reasoned_facts() {
    assert_only_excluded(&failures(Inference::Full), &[]);
}
