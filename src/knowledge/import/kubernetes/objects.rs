//! Parses files into Kubernetes objects, and sorts the objects by kind.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::truncation;
use super::values::text;
use crate::base::diagnostic::Result;
use crate::knowledge::import::{File, json_error, yaml_error};

/// The objects of an inventory. Nodes and slices come with the path of their file.
#[derive(Default)]
pub struct Objects<'a> {
    pub nodes: Vec<(&'a str, Value)>,
    pub slices: Vec<(&'a str, Value)>,
    pub taint_rules: Vec<Value>,
    pub warnings: BTreeSet<String>,
}

impl<'a> Objects<'a> {
    pub fn read(files: &[File<'a>]) -> Result<Self> {
        let mut objects = Self::default();
        for &file in files {
            for document in documents(file)? {
                objects.add(file.path, document, None).map_err(|error| error.about(file.path))?;
            }
        }
        Ok(objects)
    }

    /// Adds an object, or each object of a list. The items of a list such as a NodeList need not state their kind, so
    /// the list passes it on as `listed_kind`.
    fn add(&mut self, path: &'a str, mut object: Value, listed_kind: Option<&str>) -> Result<()> {
        let kind = text(&object["kind"]).or(listed_kind.map(str::to_owned));
        if let Value::Array(items) = object {
            return items.into_iter().try_for_each(|item| self.add(path, item, listed_kind));
        }
        if let Some(items) = object.get_mut("items").map(Value::take) {
            truncation::check_page(&object["metadata"])?;
            let item_kind = kind.as_deref().and_then(|it| it.strip_suffix("List")).filter(|it| !it.is_empty());
            return self.add(path, items, item_kind);
        }
        let has_name = text(&object["metadata"]["name"]).is_some();
        match kind.as_deref() {
            _ if object.is_null() => {}
            Some("ResourceSlice") => self.slices.push((path, object)),
            None if object["spec"]["driver"].is_string() => self.slices.push((path, object)),
            Some("DeviceTaintRule") => self.taint_rules.push(object),
            Some("Node") | None if has_name => self.nodes.push((path, object)),
            Some("Node") => return Err(truncation::cut_short("a Node has no name")),
            Some(other) => {
                self.warnings.insert(format!("objects of the kind `{other}` were not read"));
            }
            None => {
                self.warnings.insert(format!("{path}: entries with no kind and no name were not read"));
            }
        }
        Ok(())
    }
}

fn documents(file: File<'_>) -> Result<Vec<Value>> {
    if file.text.trim_start().starts_with(['{', '[']) {
        return serde_json::Deserializer::from_str(file.text)
            .into_iter()
            .map(|it| it.map_err(|cause| json_error(file, &cause)))
            .collect();
    }
    crate::base::bounds::check_nesting(file.path, file.text)?;
    let documents = serde_norway::Deserializer::from_str(file.text).map(Value::deserialize);
    let documents = documents.collect::<Result<Vec<_>, _>>().map_err(|cause| yaml_error(file, &cause))?;
    truncation::check_yaml(file.text, &documents).map_err(|error| error.about(file.path))?;
    Ok(documents)
}
