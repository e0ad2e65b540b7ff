//! Looks up the fields of a Node object.

use serde_json::Value;

use super::values::text;

/// A Node object, as it was parsed.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub &'a Value);

impl<'a> Node<'a> {
    pub fn name(self) -> String {
        text(&self.0["metadata"]["name"]).unwrap_or_default()
    }

    pub fn label(self, key: &str) -> Option<String> {
        text(&self.0["metadata"]["labels"][key])
    }

    /// Every label's key, with its value unless that is empty.
    pub fn labels(self) -> impl Iterator<Item = (&'a str, Option<String>)> {
        let labels = self.0["metadata"]["labels"].as_object().into_iter().flatten();
        labels.map(|(key, value)| (key.as_str(), text(value)))
    }

    pub fn annotation(self, key: &str) -> Option<String> {
        text(&self.0["metadata"]["annotations"][key])
    }

    /// The amount of each resource that the node has. A file that was trimmed to `allocatable` gives that instead.
    pub fn capacity(self) -> &'a Value {
        Some(&self.0["status"]["capacity"]).filter(|it| !it.is_null()).unwrap_or(self.allocatable())
    }

    /// The amount of each resource that pods may be given. The kubelet leaves unhealthy devices out of it.
    pub fn allocatable(self) -> &'a Value {
        &self.0["status"]["allocatable"]
    }
}
