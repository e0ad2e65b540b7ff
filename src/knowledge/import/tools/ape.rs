//! Imports the tool annotations of APE, the Automated Pipeline Explorer, and the OWL taxonomy beside them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::base::diagnostic::Result;
use crate::base::vocab::local_name;
use crate::knowledge::import::{File, Format, Inventory, Properties, Signature, Tool};
use crate::knowledge::store::{RdfFormat, file_iri, parse_rdf};

pub const FORMAT: Format =
    Format { name: "ape", wants: |path| is_taxonomy(path) || path.to_lowercase().ends_with(".json"), read };

fn is_taxonomy(path: &str) -> bool {
    path.to_lowercase().trim_end_matches(".gz").ends_with(".owl")
}

#[derive(Deserialize)]
struct Annotations {
    functions: Vec<Function>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Function {
    id: String,
    label: Option<String>,
    #[serde(default)]
    taxonomy_operations: Classes,
    #[serde(default)]
    inputs: Vec<Port>,
    #[serde(default)]
    outputs: Vec<Port>,
    implementation: Option<BTreeMap<String, String>>,
}

/// An input or an output. It maps the root class of each dimension, such as data type or format, to its classes.
type Port = BTreeMap<String, Classes>;

#[derive(Default, Deserialize)]
#[serde(untagged, expecting = "expected a class or a list of classes")]
enum Classes {
    #[default]
    None,
    One(String),
    Many(Vec<String>),
}

impl Classes {
    fn names(&self) -> Vec<String> {
        match self {
            Self::None => Vec::new(),
            Self::One(name) => vec![name.clone()],
            Self::Many(names) => names.clone(),
        }
    }
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    let mut functions = Vec::new();
    for file in files {
        if is_taxonomy(file.path) {
            inventory.taxonomies.push(
                parse_rdf(file.path, file.path, RdfFormat::RdfXml, &file_iri(file.origin), file.text, &|_| {})?.0,
            );
        } else if files.len() == 1 || file.text.contains("\"functions\"") {
            // This file holds tool annotations. JSON files without `functions` in a folder are APE's configurations and
            // constraints, and are skipped.
            let annotations: Annotations = file.json()?;
            functions.extend(annotations.functions);
        }
    }

    // The key `APE_label` names a particular piece of data in a workflow and not a type, so it is not taken as a
    // dimension.
    let ports = functions.iter().flat_map(|function| function.inputs.iter().chain(&function.outputs));
    let roots = ports.flat_map(Port::keys).filter(|root| *root != "APE_label");
    // Each dimension is paired with whether its name contains "format", so that the dimension of formats sorts last.
    let dimensions: BTreeSet<_> =
        roots.map(|root| (local_name(root).to_lowercase().contains("format"), root)).collect();
    let mut namesakes = BTreeMap::<_, usize>::new();
    for function in &functions {
        *namesakes.entry(&function.id).or_default() += 1;
    }
    let signature = |port: &Port, is_output: bool| -> Signature {
        let classes = dimensions.iter().map(|(_, root)| {
            let stated = port.get(*root).map(Classes::names).unwrap_or_default();
            if stated.is_empty() && is_output { vec![(*root).clone()] } else { stated }
        });
        classes.collect()
    };
    inventory.tools.extend(functions.iter().map(|function| {
        Tool {
            name: function.label.as_ref().filter(|_| namesakes[&function.id] > 1).unwrap_or(&function.id).clone(),
            operations: function.taxonomy_operations.names(),
            inputs: function.inputs.iter().map(|port| signature(port, false).into()).collect(),
            outputs: function.outputs.iter().map(|port| signature(port, true).into()).collect(),
            properties: Properties::default()
                .text("tool", &function.label)
                .text("implementation", function.implementation.iter().flat_map(BTreeMap::values)),
            ..Tool::default()
        }
    }));
    Ok(inventory)
}
