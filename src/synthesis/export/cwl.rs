//! Writes a workflow in the Common Workflow Language, version 1.2. A step with no known command becomes an abstract
//! `Operation`, which is valid CWL but cannot be run.

use serde_json::{Map, Value, json};

use super::cwl_tool::{declaration, identifier, named, process};
use crate::api::{Argument, CwlTool, Origin, Step, Workflow};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::store::file_iri;

pub fn to_cwl(workflow: &Workflow) -> Result<String> {
    let mut document = json!({ "cwlVersion": "v1.2", "class": "Workflow", "inputs": {}, "outputs": {}, "steps": {} });
    let is_used = workflow.inputs_in_use();
    for (position, (id, _)) in named(&workflow.inputs, "have").enumerate().filter(|(at, _)| is_used[*at]) {
        document["inputs"][id] = declaration(&as_passed(workflow, Origin { step: None, position }));
    }
    for (id, from) in named(&workflow.outputs, "want").filter_map(|(id, output)| Some((id, output.from?))) {
        let is_many = from.step.is_some_and(|step| workflow.steps[step].for_each.is_some());
        let datum = as_passed(workflow, from);
        let collection = datum.collection || is_many;
        let mut declared = declaration(&Argument { collection, format: None, secondary_files: Vec::new(), ..datum });
        declared["outputSource"] = source(workflow, from).into();
        document["outputs"][id] = declared;
    }
    for (at, step) in workflow.steps.iter().enumerate() {
        let mut entry = entry(workflow, at).map_err(|error| error.about(format!("the step `{}`", step.name)))?;
        // Only a whole document declares prefixes.
        let namespaces = entry["run"].as_object_mut().and_then(|tool| tool.remove("$namespaces"));
        for (prefix, namespace) in namespaces.iter().filter_map(Value::as_object).flatten() {
            document["$namespaces"][prefix] = namespace.clone();
        }
        document["steps"][identifier(&step.name, "step", at)] = entry;
    }
    if workflow.steps.iter().any(|step| step.for_each.is_some()) {
        document["requirements"] = json!({ "ScatterFeatureRequirement": {} });
    }
    let unknown: Vec<_> = workflow.steps.iter().filter(|it| it.command.is_none()).map(|it| &*it.name).collect();
    if !unknown.is_empty() {
        document["doc"] =
            format!("This workflow cannot be run: no command is known for {}.", unknown.join(", ")).into();
    }
    serde_norway::to_string(&document).map_err(|cause| Error::new(Code::Internal, cause.to_string()))
}

/// The id of a step's argument. That of a CWL tool keeps its own.
fn id_in(step: &Step, argument: &Argument, sort: &str, position: usize) -> String {
    if step.cwl.is_some() { argument.name.clone() } else { identifier(&argument.name, sort, position) }
}

fn source(workflow: &Workflow, origin: Origin) -> String {
    let datum = workflow.datum(origin);
    let Some(at) = origin.step else { return identifier(&datum.name, "have", origin.position) };
    let step = &workflow.steps[at];
    format!("{}/{}", identifier(&step.name, "step", at), id_in(step, datum, "out", origin.position))
}

/// Describes a datum as it passes along its wires. A CWL tool checks a file's format by its IRI, so a datum that feeds
/// one is declared in that tool's terms.
fn as_passed(workflow: &Workflow, origin: Origin) -> Argument {
    let mut datum = workflow.datum(origin).clone();
    if origin.step.is_some_and(|step| workflow.steps[step].cwl.is_some()) {
        return datum;
    }
    let takers = || workflow.takers(origin);
    let by_cwl = takers().filter(|(step, _)| step.cwl.is_some()).map(|(_, input)| input);
    let formats = by_cwl.chain([workflow.datum(origin)]).chain(takers().map(|(_, input)| input));
    datum.format = formats.filter_map(|it| it.format.clone()).next();
    if origin.step.is_some() {
        // A command's outputs are files, whatever they hold.
        return Argument { file: true, cwl_type: None, ..datum };
    }
    datum.cwl_type = takers().find_map(|(_, input)| input.cwl_type.clone());
    datum.directory |= takers().any(|(_, input)| input.directory);
    datum.secondary_files = takers().flat_map(|(_, input)| input.secondary_files.clone()).collect();
    datum.secondary_files.sort();
    datum.secondary_files.dedup();
    datum
}

/// Writes the step at position `at`.
fn entry(workflow: &Workflow, at: usize) -> Result<Value> {
    let step = &workflow.steps[at];
    let inputs = || step.inputs.iter().enumerate().map(|(at, input)| (id_in(step, input, "in", at), input));
    let wires = inputs().filter_map(|(id, input)| Some((id, source(workflow, input.from?).into())));
    let values = step.cwl.iter().flat_map(|tool| &tool.values).map(|(id, it)| (id.clone(), json!({ "default": it })));
    let outputs = step.outputs.iter().enumerate().map(|(at, output)| id_in(step, output, "out", at));
    let mut entry =
        json!({ "label": step.name, "in": Map::from_iter(values.chain(wires)), "out": Vec::from_iter(outputs) });
    if let Some((id, _)) = step.for_each.and_then(|at| inputs().nth(at)) {
        entry["scatter"] = id.into();
    }
    entry["run"] = match &step.cwl {
        Some(CwlTool { file: Some(path), .. }) => file_iri(path).into(),
        Some(CwlTool { text, .. }) => {
            let unreadable =
                |cause: serde_json::Error| Error::new(Code::BadValue, format!("its CWL is no JSON: {cause}"));
            serde_json::from_str(text.as_deref().unwrap_or_default()).map_err(unreadable)?
        }
        None => process(&with_passed_types(workflow, at))?,
    };
    Ok(entry)
}

/// The step at position `at`, with each argument declared as its datum is.
fn with_passed_types(workflow: &Workflow, at: usize) -> Step {
    let mut step = workflow.steps[at].clone();
    for input in &mut step.inputs {
        let datum = input.from.map(|origin| as_passed(workflow, origin)).unwrap_or_default();
        *input = Argument { file: datum.file, directory: datum.directory, format: datum.format, ..input.clone() };
        input.cwl_type = datum.cwl_type;
    }
    for (position, output) in step.outputs.iter_mut().enumerate() {
        *output = as_passed(workflow, Origin { step: Some(at), position });
    }
    step
}
