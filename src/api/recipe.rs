//! How an activity is installed, as a broker hands that to an agent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::values::hexadecimal;

/// Each command is a list of arguments. It is stored as JSON, and its digest is that of its JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recipe {
    /// The IRI of the activity, or of its type.
    pub activity: String,
    pub name: String,
    pub version: Option<String>,
    /// The executable, from the deployment's folder.
    pub installs: Option<String>,
    pub check: Option<Vec<String>>,
    pub uninstall: Option<Vec<String>>,
    /// In seconds.
    pub lifetime: Option<u32>,
    pub environment: Vec<(String, String)>,
    /// In an order in which they can run.
    pub steps: Vec<RecipeStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecipeStep {
    pub name: String,
    pub command: Vec<String>,
    /// In seconds.
    pub timeout: u32,
    pub environment: Vec<(String, String)>,
    /// Each a SHA-256, and the file that must have it after the step.
    pub checksums: Vec<(String, String)>,
    /// Each a prompt, and the line to answer it with.
    pub dialogues: Vec<(String, String)>,
}

impl Recipe {
    /// What an owner allows this very recipe by.
    pub fn digest(&self) -> String {
        hexadecimal(&Sha256::digest(serde_json::json!(self).to_string())[..16])
    }

    /// Each entry is a name, a name with `@` and a digest, or `*`.
    pub fn is_among(&self, allowed: &[String]) -> bool {
        allowed
            .iter()
            .any(|it| it == "*" || *it == self.name || it.rsplit_once('@') == Some((&self.name, &self.digest())))
    }
}
