//! Writes a step that has a command of its own, or none, as a CWL tool.

use serde_json::{Map, Value, json};

use crate::api::{Argument, Step};
use crate::base::diagnostic::Result;
use crate::synthesis::command::{CommandLine, Piece, Word};

/// Makes a valid CWL identifier, such as `in2_reads`. The prefix `sort` and the position keep equal names apart.
pub fn identifier(name: &str, sort: &str, position: usize) -> String {
    let name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("{sort}{}_{name}", position + 1)
}

/// Pairs each argument with its identifier.
pub fn named<'a>(arguments: &'a [Argument], sort: &'a str) -> impl Iterator<Item = (String, &'a Argument)> + Clone {
    arguments.iter().enumerate().map(move |(at, argument)| (identifier(&argument.name, sort, at), argument))
}

pub fn declaration(argument: &Argument) -> Value {
    let one = match argument {
        Argument { directory: true, .. } => "Directory",
        Argument { file: true, .. } => "File",
        Argument { cwl_type, .. } => cwl_type.as_deref().unwrap_or("string"),
    };
    let many = if argument.collection { "[]" } else { "" };
    let mut declared = json!({ "type": format!("{one}{many}"), "doc": argument.class });
    if one == "File" {
        if let Some(format) = &argument.format {
            declared["format"] = format.as_str().into();
        }
        if !argument.secondary_files.is_empty() {
            declared["secondaryFiles"] = argument.secondary_files.clone().into();
        }
    }
    declared
}

/// Writes what a step runs: a `CommandLineTool`, or an `Operation` if its command is unknown.
pub fn process(step: &Step) -> Result<Value> {
    let fed = named(&step.inputs, "in").filter(|(_, input)| input.from.is_some() || input.default.is_some());
    let inputs = Map::from_iter(fed.map(|(id, input)| {
        let is_default = input.from.is_none();
        let mut declared = declaration(&Argument { collection: input.collection && !is_default, ..input.clone() });
        if is_default && let Some(value) = &input.default {
            declared["default"] = value.as_str().into();
        }
        (id, declared)
    }));
    let outputs = Map::from_iter(named(&step.outputs, "out").map(|(id, output)| (id, declaration(output))));
    let mut tool = json!({ "class": "Operation", "inputs": inputs, "outputs": outputs });
    for (key, least) in [("coresMin", step.cpus), ("ramMin", step.memory.map(|bytes| bytes.div_ceil(1 << 20)))] {
        if let Some(least) = least {
            tool["requirements"]["ResourceRequirement"][key] = least.into();
        }
    }
    let Some(command) = &step.command else {
        tool["doc"] = "No command is known for this step.".into();
        return Ok(tool);
    };

    let line = CommandLine::of(step, command).map_err(|error| error.about("its command"))?;
    for (at, (id, output)) in named(&step.outputs, "out").enumerate() {
        let pattern = file_of(step, at) + if output.collection { "*" } else { "" };
        tool["outputs"][&id]["outputBinding"] = json!({ "glob": pattern });
    }
    let words = line.words.iter().map(|word| notation(step, word));
    tool["class"] = "CommandLineTool".into();
    tool["arguments"] = preparation(step).into_iter().chain(words).collect();
    for (key, value) in [("stdin", line.input), ("stdout", line.output)] {
        if let Some(word) = value {
            tool[key] = notation(step, &word).into();
        }
    }
    Ok(tool)
}

/// The name of the file that the output at position `at` is written to, or the prefix of a collection's files.
fn file_of(step: &Step, at: usize) -> String {
    let output = &step.outputs[at];
    identifier(&output.name, "out", at) + &output.safe_extension()
}

/// The words that go before the command, to make the outputs that it does not make itself.
fn preparation(step: &Step) -> Vec<String> {
    let commands = step.outputs.iter().enumerate().filter_map(|(at, output)| match output {
        Argument { directory: true, collection: false, .. } => Some(format!("mkdir {} && ", file_of(step, at))),
        Argument { prefix_only: true, .. } => Some(format!("touch {} && ", file_of(step, at))),
        _ => None,
    });
    match commands.collect::<String>() {
        commands if commands.is_empty() => Vec::new(),
        commands => ["sh", "-c", &(commands + "exec \"$@\""), "sh"].map(str::to_owned).into(),
    }
}

/// Writes a word of a command in CWL's notation, with a parameter reference for each input.
fn notation(step: &Step, word: &Word) -> String {
    // Each piece becomes a text and a flag that says whether CWL is to evaluate it.
    let pieces = word.iter().map(|piece| match *piece {
        Piece::Text(ref text) => (text.clone(), false),
        Piece::Output(at) => (file_of(step, at), false),
        Piece::Input(at) => {
            let Argument { name, file, collection, .. } = &step.inputs[at];
            let path = if *file && !collection { ".path" } else { "" };
            (format!("$(inputs.{}{path})", identifier(name, "in", at)), true)
        }
    });
    // CWL reads escapes only in a text that has something to evaluate.
    let is_read = pieces.clone().any(|(text, _)| text.contains("$(") || text.contains("${"));
    let escaped = pieces.map(|(text, is_live)| {
        if is_read && !is_live { text.replace('\\', "\\\\").replace("$(", "\\$(").replace("${", "\\${") } else { text }
    });
    escaped.collect()
}
