//! Requests to load, import and export sources, and replies that say what a broker holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Code, Error, Result, counted};

/// A file's name and text. The broker itself reads no files.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct File {
    /// The name that messages give the file. Its extension gives the format, and its last part names the source.
    pub path: String,
    /// The file's contents.
    pub text: String,
    /// The file's absolute path. It is the base of relative IRIs, and distinguishes files that have the same name.
    pub origin: Option<String>,
}

impl File {
    /// A file called `path` that holds `text`.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), origin: None }
    }
}

/// Files to load as sources. A source that exists already is replaced. Either all the files are loaded, or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LoadRequest {
    /// RDF and OWL in any syntax, concept files and rules.
    pub files: Vec<File>,
    /// The files that `files` import. Each is loaded as a source that is named after it, whatever the other keys say.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<File>,
    /// Replace the source only if it is at this version, and otherwise fail with a conflict. With `none`, there must be
    /// no such source yet. For a single file.
    #[serde(alias = "if-version", skip_serializing_if = "Option::is_none")]
    pub if_version: Option<String>,
    /// The source's name, for a single file.
    pub source: Option<String>,
    /// The format, if the extension does not give it: `turtle`, `rdfxml`, `concepts`, `rules` and so on.
    pub format: Option<String>,
    /// The base of relative IRIs.
    pub base: Option<String>,
    /// Only say what would happen.
    #[serde(alias = "dry-run")]
    pub dry_run: bool,
    /// For a check: also fail on what is ignored, and on SHACL results that are milder than violations.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// For a check: also give the SHACL validation report.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub report: bool,
}

impl LoadRequest {
    /// Makes a request to load each of `files` as a source that is named after the file.
    pub fn new(files: impl IntoIterator<Item = File>) -> Self {
        Self { files: files.into_iter().collect(), ..Self::default() }
    }

    /// Whether one of the request's files holds expectations, which are tested and never loaded.
    pub(crate) fn holds_expectations(&self, file: &File) -> bool {
        let extension = file.path.rsplit_once('.').map(|(_, extension)| extension);
        [extension, self.format.as_deref()].iter().flatten().any(|format| format.eq_ignore_ascii_case("expect"))
    }

    pub(crate) fn refuse_what_only_a_check_takes(&self) -> Result<()> {
        if let Some(file) = self.files.iter().find(|file| self.holds_expectations(file)) {
            let error = Error::new(Code::BadRequest, "expectations cannot be loaded").about(&file.path);
            return Err(error.with_command_help("give them to `gridmatch check`"));
        }
        if self.strict || self.report {
            return Err(Error::new(Code::BadRequest, "`strict` and `report` are for a check, not for a load"));
        }
        Ok(())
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
    /// The inventory's files.
    pub files: Vec<File>,
    /// Further files, which are not yet text, such as workbooks and tar archives. Of several, those are read that suit the format.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uploads: Vec<Upload>,
    /// Replace the source only if it is at this version, as for a load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_version: Option<String>,
    /// The source's name.
    pub source: Option<String>,
    /// The site that all the inventory's nodes belong to.
    pub site: Option<String>,
    /// The node that a driver's report, such as that of `nvidia-smi`, is about: `NAME` or `NAME@SITE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// Only say what would happen.
    #[serde(alias = "dry-run")]
    pub dry_run: bool,
}

/// A file as it lies on a disk.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Upload {
    /// The name that messages give the file.
    pub path: String,
    /// The file's bytes, in base64.
    pub base64: String,
}

/// How to remove a source.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UnloadRequest {
    /// Remove the source only if it is at this version, and otherwise fail with a conflict.
    pub if_version: Option<String>,
    /// Only say what would happen.
    pub dry_run: bool,
}

impl ImportRequest {
    /// Makes a request to import `files` as one inventory in `format`.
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
    /// What the sources in this reply now describe.
    #[serde(flatten)]
    pub totals: Totals,
    /// The nodes, as `SITE/NAME`, that a node of the same name with no site has been joined to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joined: Vec<String>,
    /// The old and the new key of each node that has got another name or site.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed: Vec<(String, String)>,
    /// Warnings about the sources.
    pub warnings: Vec<Error>,
    /// In the reply to a dry run, what would follow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consequences: Option<super::Consequences>,
    /// In the reply to the dry run of an import, how the inventory was understood.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<super::InventoryReading>,
    /// In the reply to a check, what it came to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<super::CheckVerdict>,
    /// In the reply to a check that asked for it, the SHACL validation report, as Turtle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

/// What happened to one source.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SourceChange {
    /// The source as it is now.
    #[serde(flatten)]
    pub source: Source,
    /// The version that the source had before, if it existed.
    #[serde(default)]
    pub earlier_version: Option<String>,
    /// Whether the source differs at all from what it was.
    pub changed: bool,
    /// How many triples the source gained.
    pub added: usize,
    /// How many triples the source lost.
    pub removed: usize,
    /// The nodes that the source describes now and did not before.
    pub nodes_added: Vec<String>,
    /// The nodes whose description in the source has changed.
    pub nodes_changed: Vec<ChangedNode>,
    /// The nodes that the source no longer describes.
    pub nodes_removed: Vec<String>,
}

/// A node whose description has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ChangedNode {
    /// The node, as `SITE/NAME` or `NAME`.
    pub node: String,
    /// The properties whose values, or whose linked parts, have changed.
    pub properties: Vec<String>,
}

/// A named set of facts or rules.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Source {
    /// The name by which the source is unloaded.
    pub name: String,
    /// `rdf`, `concepts`, `rules`, `updates`, `view`, `built-in`, or the format that the source was imported from.
    pub kind: String,
    /// The path that the source was read from.
    pub origin: Option<String>,
    /// What `if_version` takes. It changes whenever the source does. Built-in sources and live values have none, and
    /// the reply to a change gives it only for files that were loaded.
    pub version: Option<String>,
    /// The provider who may change the source, besides the admins. Only the reply of `status` gives it.
    pub owner: Option<String>,
    /// The IRI of the named graph that holds the source's triples, for use in SPARQL.
    pub graph: String,
    /// How many triples the source asserts.
    pub triples: usize,
    /// How many rules the source has.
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
    /// How many compounds have been derived. A compound is a workflow that can be used as one activity.
    pub compounds: usize,
    /// The groups of activities for which longer compounds were not derived, because the budget ran out.
    pub cuts: Vec<super::Cut>,
    /// How many distinct triples the sources assert.
    pub asserted: usize,
    /// How many further triples follow from the asserted ones.
    pub derived: usize,
    /// How many contradictions there are among the asserted and derived triples.
    pub contradictions: usize,
    /// Where sources disagree on what a node is or has. At most 1,000 are listed.
    #[serde(default)]
    pub disagreements: Vec<Disagreement>,
    /// Stored rules that cannot be run, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Error>,
    /// How many bookings are neither over nor cancelled.
    pub bookings: usize,
    /// The sources, in order of name.
    pub sources: Vec<Source>,
}

/// One way in which sources disagree about a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Disagreement {
    /// The node, as `SITE/NAME` or `NAME`.
    pub node: String,
    /// What each source says.
    pub message: String,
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
    /// The text that the source was loaded from, in place of its triples.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub original: bool,
    /// The foundation as one ontology, in place of the loaded sources.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub foundation: bool,
    /// An RDF syntax; by default Turtle.
    pub format: Option<String>,
}

/// A group of activities that can feed each other, for which the longer compounds (derived workflows) were left out
/// because they exceed the budget.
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
