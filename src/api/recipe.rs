//! Recipes, which a broker sends to an agent to say how an activity is installed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::values::hexadecimal;

/// How to install, check and uninstall an activity. Each command is a list of arguments. A recipe is stored as JSON,
/// and its digest is computed from that JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recipe {
    /// The IRI of the activity, or of its type.
    pub activity: String,
    pub name: String,
    pub version: Option<String>,
    /// The path of the executable, relative to the deployment's folder.
    pub installs: Option<String>,
    /// A command that succeeds if the installed tool is healthy.
    pub check: Option<Vec<String>>,
    pub uninstall: Option<Vec<String>>,
    /// How long a deployment lasts, in seconds.
    pub lifetime: Option<u32>,
    pub environment: Vec<(String, String)>,
    /// The steps, in an order in which they can run.
    pub steps: Vec<RecipeStep>,
}

/// One command of an installation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecipeStep {
    pub name: String,
    pub command: Vec<String>,
    /// How long the command may run, in seconds.
    pub timeout: u32,
    pub environment: Vec<(String, String)>,
    /// Pairs of a SHA-256 and the file that must have it after the step.
    pub checksums: Vec<(String, String)>,
    /// Pairs of a prompt and the line to answer it with.
    pub dialogues: Vec<(String, String)>,
}

impl Recipe {
    /// Returns the recipe's digest. A machine's owner can list it to allow exactly this version of the recipe.
    pub fn digest(&self) -> String {
        hexadecimal(&Sha256::digest(serde_json::json!(self).to_string())[..16])
    }

    /// Whether an entry of `allowed` covers the recipe. An entry is `NAME`, `NAME@DIGEST` or `*`.
    pub fn is_among(&self, allowed: &[String]) -> bool {
        allowed
            .iter()
            .any(|it| it == "*" || *it == self.name || it.rsplit_once('@') == Some((&self.name, &self.digest())))
    }
}
