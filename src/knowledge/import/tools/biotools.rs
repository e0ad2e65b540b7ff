//! Imports bio.tools records. A file holds one record, an array, one record to a line, or a page of the registry's API.

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor, value};

use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::{File, Format, Inventory, Properties, Signature, Tool, json_error};

const EDAM: &str = "http://edamontology.org/";
const ANY_FORMAT: &str = "http://edamontology.org/format_1915";

pub const FORMAT: Format = Format {
    name: "biotools",
    // The registry's repository keeps other descriptions of a tool beside each record, so of the `.json` files only
    // `NAME.json` and `NAME.biotools.json` are read.
    wants: |path| {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
        let kind = name.strip_suffix(".json").map(|stem| stem.rsplit_once('.').map(|(_, kind)| kind));
        name.ends_with(".jsonl") || matches!(kind, Some(None | Some("biotools")))
    },
    read,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    #[serde(rename = "biotoolsID")]
    id: Option<String>,
    name: Option<String>,
    function: Option<Vec<Function>>,
    operating_system: Option<Vec<String>>,
    tool_type: Option<Vec<String>>,
    topic: Option<Vec<Term>>,
    /// The records on a page of the registry's API. A JSON object that has this field is such a page, and not a record
    /// itself.
    list: Option<Vec<Record>>,
}

#[derive(Default, Deserialize)]
struct Function {
    operation: Option<Vec<Term>>,
    input: Option<Vec<Port>>,
    output: Option<Vec<Port>>,
    cmd: Option<String>,
}

#[derive(Deserialize)]
struct Port {
    data: Term,
    format: Option<Vec<Term>>,
}

#[derive(Deserialize)]
struct Term {
    uri: String,
}

/// A record or an array of them. It has its own visitor, because serde's `untagged` would lose an error's position.
struct Records(Vec<Record>);

impl<'de> Deserialize<'de> for Records {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Records {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a bio.tools record, or an array of them")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        Vec::deserialize(value::SeqAccessDeserializer::new(items)).map(Self)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self, A::Error> {
        let mut record = Record::deserialize(value::MapAccessDeserializer::new(fields))?;
        Ok(Self(record.list.take().unwrap_or_else(|| vec![record])))
    }
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory { prefixes: vec![("edam".to_owned(), EDAM.to_owned())], ..Inventory::default() };
    for file in files {
        let mut number = 0;
        for records in serde_json::Deserializer::from_str(file.text).into_iter::<Records>() {
            for record in records.map_err(|cause| json_error(*file, &cause))?.0 {
                number += 1;
                let nameless =
                    || Error::new(Code::BadValue, format!("{}: record {number} has no `biotoolsID`", file.path));
                let id = record.id.clone().or(record.name.clone()).ok_or_else(nameless)?;
                inventory.tools.extend(functions(&id, record));
            }
        }
    }
    Ok(inventory)
}

/// Makes an activity for each function of a record. A sole function is named `id`, and several are named `id#0`, `id#1`
/// and so on.
fn functions(id: &str, record: Record) -> impl Iterator<Item = Tool> {
    let iris = |terms: Option<Vec<Term>>| -> Vec<_> {
        terms.into_iter().flatten().map(|term| term.uri.trim().replacen("https://edam", "http://edam", 1)).collect()
    };
    let topics = iris(record.topic);
    let functions = record.function.filter(|it| !it.is_empty());
    let functions = functions.unwrap_or_else(|| vec![Function::default()]);
    let properties = Properties::default()
        .text("tool", [id])
        .text("toolType", record.tool_type.iter().flatten())
        .text("platform", record.operating_system.iter().flatten());
    let is_only = functions.len() == 1;
    functions.into_iter().enumerate().map(move |(at, function)| {
        let signature = |port: Port| vec![iris(Some(vec![port.data])), iris(port.format)];
        let [inputs, mut outputs] = [function.input, function.output]
            .map(|ports| ports.into_iter().flatten().map(signature).collect::<Vec<Signature>>());
        for formats in outputs.iter_mut().flatten().filter(|it| it.is_empty()) {
            formats.push(ANY_FORMAT.to_owned());
        }
        Tool {
            name: if is_only { id.to_owned() } else { format!("{id}#{at}") },
            operations: iris(function.operation),
            topics: topics.clone(),
            is_incomplete: inputs.is_empty() || outputs.is_empty(),
            inputs: inputs.into_iter().map(Into::into).collect(),
            outputs: outputs.into_iter().map(Into::into).collect(),
            properties: properties.clone().text("implementation", function.cmd),
        }
    })
}
