//! Requests to load, import and export sources, and replies that say what a broker holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Error, counted};

/// A file's name and text. The broker itself reads no files.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct File {
    /// The name that messages give the file. Its extension gives the format, and its last part names the source.
    pub path: String,
    /// Its contents.
    pub text: String,
    /// The file's absolute path. It is the base of relative IRIs, and tells the file from others of the same name.
    pub origin: Option<String>,
}

impl File {
    /// A file called `path` that holds `text`.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), origin: None }
    }
}

/// Files to add as sources, or to replace their sources with: all of them or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LoadRequest {
    /// RDF in any syntax, concept files and rules.
    pub files: Vec<File>,
    /// The source's name, for a single file.
    pub source: Option<String>,
    /// The format, if the extension does not give it: `turtle`, `rdfxml`, `concepts`, `rules` and so on.
    pub format: Option<String>,
    /// The base of relative IRIs.
    pub base: Option<String>,
    /// Only say what would happen.
    #[serde(alias = "dry-run")]
    pub dry_run: bool,
}

impl LoadRequest {
    /// Each of `files` as a source named after it.
    pub fn new(files: impl IntoIterator<Item = File>) -> Self {
        Self { files: files.into_iter().collect(), ..Self::default() }
    }
}

/// An inventory to add as a source, or to replace its source with.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ImportRequest {
    /// The inventory's format, such as `grid5000`.
    pub format: String,
    /// The file or folder that the inventory came from, whose last part names the source. With no path, the source is
    /// named after the format.
    pub path: Option<String>,
    /// Its files.
    pub files: Vec<File>,
    /// The source's name.
    pub source: Option<String>,
    /// The site of all its nodes.
    pub site: Option<String>,
    /// Only say what would happen.
    #[serde(alias = "dry-run")]
    pub dry_run: bool,
}

impl ImportRequest {
    /// An inventory in `format` that is made of `files`.
    pub fn new(format: impl Into<String>, files: impl IntoIterator<Item = File>) -> Self {
        Self { format: format.into(), files: files.into_iter().collect(), ..Self::default() }
    }
}

/// What a load, an import or an unload did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Loaded {
    /// What happened to each source.
    pub sources: Vec<SourceChange>,
    /// What those sources now describe.
    #[serde(flatten)]
    pub totals: Totals,
    /// What is doubtful about them.
    pub warnings: Vec<Error>,
}

/// What happened to one source.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SourceChange {
    /// The source as it is now.
    #[serde(flatten)]
    pub source: Source,
    /// Whether it differs at all from what it was.
    pub changed: bool,
    /// Triples that it gained.
    pub added: usize,
    /// Triples that it lost.
    pub removed: usize,
    /// The nodes that it describes and did not before.
    pub nodes_added: Vec<String>,
    /// The nodes that it describes otherwise than before.
    pub nodes_changed: Vec<ChangedNode>,
    /// The nodes that it no longer describes.
    pub nodes_removed: Vec<String>,
}

/// A node whose description has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ChangedNode {
    /// The node, as `SITE/NAME` or `NAME`.
    pub node: String,
    /// The properties and roles under which something differs.
    pub properties: Vec<String>,
}

/// A named set of facts or rules.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Source {
    /// The name by which the source is unloaded.
    pub name: String,
    /// `rdf`, `concepts`, `rules`, `updates`, `view`, `built-in`, or the format that it was imported from.
    pub kind: String,
    /// The path that it was read from.
    pub origin: Option<String>,
    /// The provider who may change the source, besides the admins. Only the reply of `status` gives it.
    pub owner: Option<String>,
    /// The graph that SPARQL finds it in.
    pub graph: String,
    /// How many triples it asserts.
    pub triples: usize,
    /// How many rules it has.
    pub rules: usize,
}

/// How much hardware and how many tools are described.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is a count of what it is named after")]
pub struct Totals {
    pub nodes: usize,
    pub cpus: u64,
    pub gpus: usize,
    pub activities: usize,
}

/// What a broker holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// The version of gridmatch.
    pub version: String,
    /// The database's path or URL, unless it is in memory.
    pub database: Option<String>,
    /// The version of the database's format.
    pub format: usize,
    /// What all sources describe.
    #[serde(flatten)]
    pub totals: Totals,
    /// Compound activities that have been derived.
    pub compounds: usize,
    /// The groups of activities whose longer compounds were left out.
    pub cuts: Vec<super::Cut>,
    /// Distinct triples that sources assert.
    pub asserted: usize,
    /// Further triples that follow from them.
    pub derived: usize,
    /// Contradictions among them.
    pub contradictions: usize,
    /// Bookings that are neither over nor cancelled.
    pub bookings: usize,
    /// The sources, in order of name.
    pub sources: Vec<Source>,
}

/// Which triples to write out. By default, all that the loaded sources assert.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ExportRequest {
    /// Only this source.
    pub source: Option<String>,
    /// The built-in and the derived triples too.
    pub inferred: bool,
    /// An RDF syntax; by default Turtle.
    pub format: Option<String>,
}

/// A connected group of activities whose longer compounds were left out, because they exceed the budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Cut {
    /// How many primitive activities the group has.
    pub activities: usize,
    /// The name of the group's first activity.
    pub example: String,
    /// All compounds of up to this many steps were derived. At 0, even the `gm:feeds` links were left out.
    pub length: usize,
}

impl std::fmt::Display for Cut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = match self.length {
            0 => "gm:feeds and compounds".to_owned(),
            1 => "compounds".to_owned(),
            length => format!("compounds of over {length} steps"),
        };
        let others = counted(self.activities - 1, "activity");
        write!(f, "{what} are left out for {} and the {others} connected to it", self.example)
    }
}
