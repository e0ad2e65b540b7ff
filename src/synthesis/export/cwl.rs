//! The Common Workflow Language, version 1.2. A step with no known command is an abstract
//! `Operation`, which validates and cannot be run.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use crate::diagnostic::{Code, Error, Result};
use crate::synthesis::workflow::{Argument, Origin, Step, Workflow};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([\w.-]+)\}").expect("a valid pattern"));

/// Names that CWL takes, made distinct by what they belong to and their position.
fn identifier(name: &str, sort: &str, position: usize) -> String {
    let name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("{sort}{}_{name}", position + 1)
}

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

fn process(step: &Step) -> Result<Value> {
    let fed = named(&step.inputs, "in").filter(|(_, input)| input.from.is_some() || input.default.is_some());
    let inputs = Map::from_iter(fed.map(|(id, input)| {
        let is_default = input.from.is_none();
        let mut declared =
            declaration(&Argument { collection: input.collection && !is_default, ..input.clone() }, input.file);
        input.default.iter().filter(|_| is_default).for_each(|value| declared["default"] = value.as_str().into());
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
    let mut tool = json!({ "class": "CommandLineTool", "arguments": line.words, "inputs": inputs, "outputs": outputs });
    for (key, value) in [("stdin", line.input), ("stdout", line.output)] {
        value.into_iter().for_each(|value| tool[key] = value.into());
    }
    Ok(tool)
}

/// A command with its placeholders filled in. No shell reads it.
#[derive(Default)]
struct CommandLine {
    words: Vec<String>,
    input: Option<String>,
    output: Option<String>,
}

impl CommandLine {
    /// Files that the command does not name come last, and an output that it does not name is what it prints.
    fn of(step: &Step, command: &str) -> Result<Self> {
        let bad = |message: &str| Error::new(Code::BadValue, message);
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let mut words = words.ok_or_else(|| bad("it is empty, or a quote is not closed"))?.into_iter();
        let (mut line, mut used) = (Self::default(), Vec::new());
        while let Some(word) = words.next() {
            let mut target = || fill(step, &words.next().ok_or_else(|| bad("no file follows `<` or `>`"))?, &mut used);
            match &*word {
                "<" => line.input = target()?,
                ">" => line.output = target()?,
                "|" | "&&" | "||" | ">>" => {
                    return Err(
                        bad(&format!("`{word}` needs a shell")).with_help("write `sh -c '… \"$1\"' sh {Input}`")
                    );
                }
                _ => line.words.extend(fill(step, &word, &mut used)?),
            }
        }
        let unnamed = named(&step.inputs, "in").filter(|(id, it)| it.from.is_some() && it.file && !used.contains(id));
        line.words.extend(unnamed.map(|(id, input)| reference(&id, input)));
        for (id, output) in named(&step.outputs, "out").filter(|(id, _)| !used.contains(id)) {
            if output.collection || line.output.replace(id).is_some() {
                let error = bad(&format!("it does not say where the output `{}` goes", output.name));
                return Err(error.with_help(format!("put `{{{}}}` in it", output.name)));
            }
        }
        Ok(line)
    }
}

fn reference(id: &str, input: &Argument) -> String {
    let is_one_file = input.file && !input.collection;
    format!("$(inputs.{id}{})", if is_one_file { ".path" } else { "" })
}

/// The word in CWL's notation; `None` if it names an optional input that nothing feeds.
fn fill(step: &Step, word: &str, used: &mut Vec<String>) -> Result<Option<String>> {
    // Pieces of text, and whether CWL is to evaluate each.
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in PLACEHOLDER.captures_iter(word) {
        let (whole, name) = (found.get_match(), &found[1]);
        let input = named(&step.inputs, "in").find(|(_, it)| it.name == name);
        let output = named(&step.outputs, "out").find(|(_, it)| it.name == name);
        let (id, piece) = match (input, output) {
            (Some(_), Some(_)) => {
                let error = Error::new(Code::Ambiguous, format!("`{{{name}}}` is both an input and an output"));
                return Err(error.with_help("give one of them a `name`"));
            }
            (Some((_, input)), _) if input.from.is_none() && input.default.is_none() => return Ok(None),
            (Some((id, input)), _) => (id.clone(), (reference(&id, input), true)),
            (_, Some((id, _))) => (id.clone(), (id, false)),
            // Braces that name no argument are the program's own, as in awk.
            (None, None) => continue,
        };
        pieces.extend([(word[done..whole.start()].to_owned(), false), piece]);
        used.push(id);
        done = whole.end();
    }
    pieces.push((word[done..].to_owned(), false));
    // CWL reads escapes only in a text that has something to evaluate.
    let is_read = pieces.iter().any(|(text, _)| text.contains("$(") || text.contains("${"));
    let escaped = pieces.into_iter().map(|(text, is_live)| match is_read && !is_live {
        true => text.replace('\\', "\\\\").replace("$(", "\\$(").replace("${", "\\${"),
        false => text,
    });
    Ok(Some(escaped.collect()))
}
