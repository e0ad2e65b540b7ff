//! Imports command-line tools of the Common Workflow Language. Only what composing and booking need is read: the
//! arguments, the resources and the container. cwltool does the rest.

mod arguments;
mod document;
mod requirements;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use oxigraph::model::NamedNode;
use serde_norway::Value;

use self::arguments::{Arguments, Namespaces};
use self::document::Documents;
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::base::vocab::OWL;
use crate::knowledge::import::{File, Format, Inventory, Properties, Tool};
use crate::knowledge::store::DocumentBuilder;

pub use self::document::{is_includable, referenced_files};

pub const FORMAT: Format = Format { name: "cwl", wants: is_cwl, read };

fn is_cwl(path: &str) -> bool {
    path.to_lowercase().ends_with(".cwl")
}

/// Whether a path leads into an archive, where cwltool cannot read it.
fn is_in_archive(path: &str) -> bool {
    [".tar/", ".tar.gz/", ".tgz/"].iter().any(|ending| path.to_lowercase().contains(ending))
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let documents = Documents::of(files);
    // The other files are only there to be included, unless a single file was named.
    let mut described: Vec<_> = files.iter().filter(|file| is_cwl(file.path)).collect();
    if described.is_empty() {
        described.extend(files.first());
    }
    let mut inventory = Inventory::default();
    let mut prefixes = BTreeMap::new();
    for file in &described {
        match tools_in(&documents, **file, &name_for(file, &described), &mut prefixes) {
            Ok(tools) => inventory.tools.extend(tools),
            Err(error) if described.len() == 1 => return Err(error.about(file.path)),
            Err(error) => inventory.warnings.push(error.about(format!("{} was not imported", file.path))),
        }
    }
    let takes_any = |tool: &&Tool| tool.inputs.iter().any(arguments::is_needed_and_untyped);
    let untyped: Vec<_> = inventory.tools.iter().filter(takes_any).collect();
    if let Some(first) = untyped.first() {
        let message =
            format!("a required input has no format in {}, such as `{}`", counted(untyped.len(), "tool"), first.name);
        let help = "such a tool is composed once a concept file gives that input a class or a default";
        inventory.warnings.push(Error::new(Code::Unclassified, message).with_help(help));
    }
    inventory.taxonomies.push(aliases(&inventory.tools).finish());
    inventory.prefixes = prefixes.into_iter().filter(|(prefix, _)| ["edam", "iana"].contains(&&**prefix)).collect();
    Ok(inventory)
}

/// A tool is named after its file. Where files share a name, the fewest folders that tell them apart go before it.
fn name_for(file: &File<'_>, all: &[&File<'_>]) -> String {
    let path = Path::new(file.path);
    let parts: Vec<_> = path.iter().collect();
    let tails = (0..parts.len()).rev().map(|start| parts[start..].iter().collect::<std::path::PathBuf>());
    let mut unique = tails.filter(|tail| all.iter().filter(|other| Path::new(other.path).ends_with(tail)).count() == 1);
    unique.next().unwrap_or_else(|| path.to_owned()).with_extension("").display().to_string()
}

/// Reads the tool in a file, or the tools in a packed file.
fn tools_in(documents: &Documents<'_>, file: File<'_>, name: &str, prefixes: &mut Namespaces) -> Result<Vec<Tool>> {
    let document = documents.resolved(file)?;
    let namespaces = document["$namespaces"].as_mapping().into_iter().flatten();
    let namespaces =
        namespaces.filter_map(|(prefix, iri)| Some((prefix.as_str()?.to_owned(), iri.as_str()?.to_owned())));
    let namespaces: Namespaces = namespaces.collect();
    for (prefix, iri) in &namespaces {
        prefixes.entry(prefix.clone()).or_insert_with(|| iri.replacen("https://edam", "http://edam", 1));
    }
    let Some(graph) = document["$graph"].as_sequence() else {
        let path = Some(file.origin).filter(|origin| origin.starts_with('/') && !is_in_archive(origin));
        return Ok(vec![tool(&document, name, path, &namespaces)?]);
    };
    let packed = graph.iter().filter(|process| process["class"] == "CommandLineTool").map(|process| {
        let mut alone = process.clone();
        for key in ["cwlVersion", "$namespaces"].into_iter().filter(|key| !document[*key].is_null()) {
            alone[key] = document[key].clone();
        }
        let id = process["id"].as_str().unwrap_or_default().trim_start_matches('#').trim_end_matches(".cwl");
        tool(&alone, &format!("{name}#{id}"), None, &namespaces)
    });
    match packed.collect::<Result<Vec<_>>>()? {
        tools if tools.is_empty() => Err(Error::new(Code::Unsupported, "its `$graph` has no CommandLineTool")),
        tools => Ok(tools),
    }
}

/// Reads one tool. `path` is that of a file which holds just this tool.
fn tool(document: &Value, name: &str, path: Option<&str>, namespaces: &Namespaces) -> Result<Tool> {
    match (document["class"].as_str(), document["cwlVersion"].as_str()) {
        (Some("CommandLineTool"), Some(version)) if version.starts_with("v1.") => {}
        (Some("CommandLineTool"), version) => {
            let version = version.map_or("no `cwlVersion`".to_owned(), |it| format!("the `cwlVersion` {it}"));
            return Err(Error::new(Code::Unsupported, format!("it has {version}, and only CWL 1 is read")));
        }
        (Some(class), _) => {
            return Err(Error::new(Code::Unsupported, format!("its class is {class}, and not CommandLineTool")));
        }
        (None, _) => return Err(Error::new(Code::BadValue, "it has no `class`, so it is not a CWL tool")),
    }
    let text = serde_json::to_string(document).map_err(|cause| Error::new(Code::BadValue, cause.to_string()))?;
    let properties = Properties::default()
        .text("tool", [name])
        .text("toolType", ["Command-line tool"])
        .text("cwlFile", path)
        .text("cwlText", path.is_none().then_some(text));
    let arguments = Arguments { document, namespaces };
    let intents = document["intent"].as_sequence().into_iter().flatten().filter_map(Value::as_str);
    Ok(Tool {
        name: name.to_owned(),
        operations: intents.filter_map(|intent| arguments.iri(intent)).collect(),
        inputs: arguments.read("inputs")?,
        outputs: arguments.read("outputs")?,
        properties: requirements::add_to(properties, document),
        ..Tool::default()
    })
}

/// Says that EDAM's classes are the same under `https`. A tool keeps its own spelling, which cwltool compares.
fn aliases(tools: &[Tool]) -> DocumentBuilder {
    let arguments = tools.iter().flat_map(|tool| tool.inputs.iter().chain(&tool.outputs));
    let classes: BTreeSet<_> = arguments.flat_map(|argument| argument.signature.iter().flatten()).collect();
    let mut document = DocumentBuilder::default();
    let equivalent = NamedNode::new_unchecked(format!("{OWL}equivalentClass"));
    for class in classes.into_iter().filter(|class| class.starts_with("https://edamontology.org/")) {
        let [own, usual] = [class.clone(), class.replacen("https", "http", 1)].map(NamedNode::new_unchecked);
        document.add(&own, &equivalent, &usual);
    }
    document
}
