//! Writes the standard validation report, in Turtle.

use oxigraph::model::LiteralRef;

use super::constraints::Failure;
use super::validate::{Validation, ValidationResult};
use super::wording::Wording;
use crate::base::values::TermId;
use crate::base::vocab::SH;

pub fn report(validation: &Validation<'_>) -> String {
    let wording = Wording::of(validation);
    let conforms = validation.results.is_empty();
    let mut text = format!("@prefix sh: <{SH}> .\n\n[] a sh:ValidationReport ;\n    sh:conforms {conforms}");
    for result in &validation.results {
        text += " ;\n    sh:result [\n        a sh:ValidationResult";
        for (property, value) in properties(validation, &wording, result) {
            text += &format!(" ;\n        sh:{property} {value}");
        }
        text += "\n    ]";
    }
    text + " .\n"
}

/// Lists the local name and the value of each property of a result.
fn properties(
    validation: &Validation<'_>,
    wording: &Wording<'_>,
    result: &ValidationResult<'_>,
) -> Vec<(&'static str, String)> {
    let show = |term: TermId| validation.data.store.terms.term(term).to_string();
    let shape = result.shape;
    let path = match result.failure {
        Failure::Property { property, .. } => Some(show(property)),
        _ => shape.path.as_ref().map(|path| path.to_turtle(&show)),
    };
    let mut properties = vec![("focusNode", show(result.focus))];
    properties.extend(path.map(|path| ("resultPath", path)));
    properties.extend(result.failure.value().map(|value| ("value", show(value))));
    properties.push(("resultSeverity", shape.severity.map_or_else(|| "sh:Violation".to_owned(), show)));
    properties.push(("sourceShape", show(shape.node)));
    properties.push(("sourceConstraintComponent", format!("sh:{}ConstraintComponent", result.constraint.component())));
    properties.extend(shape.messages.iter().map(|message| ("resultMessage", show(*message))));
    if shape.messages.is_empty() {
        properties.push(("resultMessage", LiteralRef::new_simple_literal(&wording.cause(result)).to_string()));
    }
    properties
}
