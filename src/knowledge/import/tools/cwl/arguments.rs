//! Reads the inputs and the outputs of a CWL tool.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use oxigraph::model::NamedNode;
use regex::Regex;
use serde_norway::Value;

use super::document::entries;
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::vocab::GM;
use crate::knowledge::import::{Properties, ToolArgument};

/// The namespace that each prefix of a document stands for.
pub type Namespaces = BTreeMap<String, String>;

const SCALARS: [&str; 6] = ["string", "int", "long", "float", "double", "boolean"];
/// What stands for a record, a named type or an array of arrays. Its values are written as JSON.
const OTHER: &str = "Any";

/// Matches the format of an output that is that of an input, and captures the input's name.
static SAME_FORMAT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\$\(\s*inputs\.([\w-]+)\.format\s*\)$").expect("a valid pattern"));

/// One of the types that an argument may have.
#[derive(Clone, Copy)]
struct Type {
    /// `File`, `Directory`, one of [`SCALARS`], [`OTHER`] or `null`.
    name: &'static str,
    is_array: bool,
}

/// Lists the alternatives of a type.
fn alternatives(written: &Value) -> Vec<Type> {
    let single = |name| vec![Type { name, is_array: false }];
    let arrays = |items: Vec<Type>| {
        let items = items.into_iter().filter(|item| item.name != "null");
        items.map(|item| Type { name: if item.is_array { OTHER } else { item.name }, is_array: true }).collect()
    };
    match written {
        Value::Null => single("null"),
        Value::Sequence(members) => members.iter().flat_map(alternatives).collect(),
        Value::String(text) => {
            let name = text.trim_end_matches(['?', '[', ']']);
            let mut types = match name {
                "File" | "stdin" | "stdout" | "stderr" | "Any" => single("File"),
                "Directory" => single("Directory"),
                "null" => single("null"),
                _ => single(SCALARS.into_iter().find(|scalar| *scalar == name).unwrap_or(OTHER)),
            };
            for _ in text.matches("[]").take(2) {
                types = arrays(types);
            }
            types.extend(text.ends_with('?').then_some(Type { name: "null", is_array: false }));
            types
        }
        _ if written["type"] == "array" => arrays(alternatives(&written["items"])),
        _ if written["type"] == "enum" => single("string"),
        _ => single(OTHER),
    }
}

fn is_expression(text: &str) -> bool {
    text.contains("$(") || text.contains("${")
}

/// The members of a field that may be one value or a list.
fn one_or_many(field: &Value) -> &[Value] {
    field.as_sequence().map_or(std::slice::from_ref(field), Vec::as_slice)
}

/// Whether an input has to be fed, and says nothing of what it takes.
pub fn is_needed_and_untyped(input: &ToolArgument) -> bool {
    let has_secondary_files = input.properties.texts.iter().any(|(property, _)| *property == "secondaryFile");
    !input.is_optional && input.signature[1].is_empty() && !has_secondary_files
}

pub struct Arguments<'a> {
    pub document: &'a Value,
    pub namespaces: &'a Namespaces,
}

impl Arguments<'_> {
    /// Reads the arguments under `side`, which is `inputs` or `outputs`.
    pub fn read(&self, side: &str) -> Result<Vec<ToolArgument>> {
        let field = &self.document[side];
        if !field.is_mapping() && !field.is_sequence() {
            return bad(format!("it has no list of `{side}`"));
        }
        let mut arguments = Vec::<ToolArgument>::new();
        for (id, entry) in entries(field, "id") {
            let id = id.ok_or_else(|| Error::new(Code::BadValue, format!("one of its {side} has no `id`")))?;
            let name = id.rsplit(['#', '/']).next().unwrap_or(id);
            if arguments.iter().any(|other| other.name.as_deref() == Some(name)) {
                return bad(format!("two of its {side} are called `{name}`"));
            }
            arguments.push(self.argument(name, entry, side == "outputs")?);
        }
        Ok(arguments)
    }

    /// Expands a name such as `edam:format_1930`. Returns `None` for what is no IRI, such as an expression.
    pub fn iri(&self, name: &str) -> Option<String> {
        let name = name.trim();
        let (prefix, local) = name.split_once(':')?;
        let iri =
            self.namespaces.get(prefix).map_or_else(|| name.to_owned(), |namespace| format!("{namespace}{local}"));
        (!is_expression(name) && NamedNode::new(&iri).is_ok()).then_some(iri)
    }

    fn argument(&self, name: &str, entry: &Value, is_output: bool) -> Result<ToolArgument> {
        let mut types = alternatives(if entry.is_mapping() { &entry["type"] } else { entry });
        let may_be_null = types.extract_if(.., |it| it.name == "null").count() > 0;
        // Of several types, the one that a workflow can feed best is taken.
        let rank = |it: &&Type| {
            (["File", "Directory", "string"].iter().take_while(|name| **name != it.name).count(), it.is_array)
        };
        let Some(chosen) = types.iter().min_by_key(rank) else { return bad(format!("`{name}` has no type")) };
        let class = match chosen.name {
            "File" => None,
            "Directory" => Some(format!("{GM}DirectoryArgument")),
            _ => Some(format!("{GM}PrimitiveArgument")),
        };
        let formats = one_or_many(&entry["format"]).iter().filter_map(Value::as_str).filter(|_| class.is_none());
        let formats: Vec<_> = formats.filter_map(|format| self.iri(format)).collect();
        let same_format = entry["format"].as_str().and_then(|format| SAME_FORMAT.captures(format.trim()));
        let default = match &entry["default"] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => serde_json::to_string(other).ok(),
        };
        let patterns = one_or_many(&entry["secondaryFiles"]).iter().filter_map(secondary_file);
        Ok(ToolArgument {
            signature: vec![Vec::from_iter(class), formats],
            name: Some(name.to_owned()),
            is_optional: may_be_null || default.is_some(),
            is_collection: chosen.is_array,
            same_format_as: same_format.filter(|_| is_output).map(|found| found[1].to_owned()),
            properties: Properties::default()
                .text("cwlType", [chosen.name])
                .text("default", default)
                .text("secondaryFile", patterns),
        })
    }
}

/// The pattern of a secondary file, with a `?` after it if the file is optional. An expression gives none.
fn secondary_file(entry: &Value) -> Option<String> {
    let pattern = entry.as_str().or(entry["pattern"].as_str()).filter(|pattern| !is_expression(pattern))?;
    let is_optional = !entry["required"].is_null() && entry["required"] != true;
    Some(format!("{pattern}{}", if is_optional { "?" } else { "" }))
}
