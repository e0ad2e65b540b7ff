//! Writes a workflow in the Common Workflow Language, version 1.2. A step with no known command becomes an abstract
//! `Operation`, which is valid CWL but cannot be run.

use serde_json::{Map, Value, json};

use crate::api::{Argument, Origin, Step, Workflow};
use crate::base::diagnostic::{Code, Error, Result};
use crate::synthesis::command::{CommandLine, Piece, Word};

/// Makes a valid CWL identifier, such as `in2_reads`. The prefix `sort` and the position keep equal names apart.
fn identifier(name: &str, sort: &str, position: usize) -> String {
    let name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("{sort}{}_{name}", position + 1)
}

/// Pairs each argument with its identifier.
fn named<'a>(arguments: &'a [Argument], sort: &'a str) -> impl Iterator<Item = (String, &'a Argument)> + Clone {
    arguments.iter().enumerate().map(move |(at, argument)| (identifier(&argument.name, sort, at), argument))
}

fn declaration(argument: &Argument, is_file: bool) -> Value {
    let many = if argument.collection { "[]" } else { "" };
    json!({ "type": format!("{}{many}", if is_file { "File" } else { "string" }), "doc": argument.class })
}

pub fn to_cwl(workflow: &Workflow) -> Result<String> {
    let source = |origin: Origin| {
        let name = &workflow.datum(origin).name;
        match origin.step {
            Some(step) => {
                format!(
                    "{}/{}",
                    identifier(&workflow.steps[step].name, "step", step),
                    identifier(name, "out", origin.position)
                )
            }
            None => identifier(name, "have", origin.position),
        }
    };
    // A step's outputs are files, whatever they hold.
    let holds_file = |input: &Argument| match input.from {
        Some(origin) => origin.step.is_some() || workflow.datum(origin).file,
        None => false,
    };
    let mut steps = Map::new();
    for (at, step) in workflow.steps.iter().enumerate() {
        let inputs = step.inputs.iter().map(|input| Argument { file: holds_file(input), ..input.clone() });
        let step = &Step { inputs: inputs.collect(), ..step.clone() };
        let wires = named(&step.inputs, "in").filter_map(|(id, input)| Some((id, source(input.from?).into())));
        let mut entry = json!({
            "label": step.name,
            "in": Map::from_iter(wires),
            "out": Vec::from_iter(named(&step.outputs, "out").map(|(id, _)| id)),
            "run": process(step).map_err(|error| error.about(format!("the command of `{}`", step.name)))?,
        });
        if let Some(at) = step.for_each {
            entry["scatter"] = identifier(&step.inputs[at].name, "in", at).into();
        }
        steps.insert(identifier(&step.name, "step", at), entry);
    }
    let outputs = named(&workflow.outputs, "want").filter_map(|(id, output)| {
        let mut declared = declaration(output, holds_file(output));
        declared["outputSource"] = source(output.from?).into();
        Some((id, declared))
    });
    let mut document = json!({
        "cwlVersion": "v1.2",
        "class": "Workflow",
        "inputs": Map::from_iter(named(&workflow.inputs, "have").map(|(id, it)| (id, declaration(it, it.file)))),
        "outputs": Map::from_iter(outputs),
        "steps": steps,
    });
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

/// Writes what a step runs: a `CommandLineTool`, or an `Operation` if its command is unknown.
fn process(step: &Step) -> Result<Value> {
    let fed = named(&step.inputs, "in").filter(|(_, input)| input.from.is_some() || input.default.is_some());
    let inputs = Map::from_iter(fed.map(|(id, input)| {
        let is_default = input.from.is_none();
        let mut declared =
            declaration(&Argument { collection: input.collection && !is_default, ..input.clone() }, input.file);
        if is_default && let Some(value) = &input.default {
            declared["default"] = value.as_str().into();
        }
        (id, declared)
    }));
    let mut outputs = Map::from_iter(named(&step.outputs, "out").map(|(id, it)| (id, declaration(it, true))));
    let Some(command) = &step.command else {
        let doc = "No command is known for this step.";
        return Ok(json!({ "class": "Operation", "doc": doc, "inputs": inputs, "outputs": outputs }));
    };

    let line = CommandLine::of(step, command)?;
    for (id, output) in named(&step.outputs, "out") {
        let pattern = if output.collection { format!("{id}*") } else { id.clone() };
        outputs[&id]["outputBinding"] = json!({ "glob": pattern });
    }
    let arguments: Vec<_> = line.words.iter().map(|word| notation(step, word)).collect();
    let mut tool = json!({ "class": "CommandLineTool", "arguments": arguments, "inputs": inputs, "outputs": outputs });
    for (key, value) in [("stdin", line.input), ("stdout", line.output)] {
        if let Some(word) = value {
            tool[key] = notation(step, &word).into();
        }
    }
    Ok(tool)
}

/// Writes a word of a command in CWL's notation, with a parameter reference for each input.
fn notation(step: &Step, word: &Word) -> String {
    // Each piece becomes a text and a flag that says whether CWL is to evaluate it.
    let pieces = word.iter().map(|piece| match *piece {
        Piece::Text(ref text) => (text.clone(), false),
        Piece::Output(at) => (identifier(&step.outputs[at].name, "out", at), false),
        Piece::Input(at) => {
            let Argument { name, file, collection, .. } = &step.inputs[at];
            (
                format!("$(inputs.{}{})", identifier(name, "in", at), if *file && !collection { ".path" } else { "" }),
                true,
            )
        }
    });
    // CWL reads escapes only in a text that has something to evaluate.
    let is_read = pieces.clone().any(|(text, _)| text.contains("$(") || text.contains("${"));
    let escaped = pieces.map(|(text, is_live)| {
        if is_read && !is_live { text.replace('\\', "\\\\").replace("$(", "\\$(").replace("${", "\\${") } else { text }
    });
    escaped.collect()
}
