//! The types that describe a workflow, as replies show it and as the exports read it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Steps that lead from the data that is available to the data that is wanted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Workflow {
    /// The steps, in an order in which they can run.
    pub steps: Vec<Step>,
    /// The number of steps in the workflow's longest chain.
    pub layers: usize,
    /// The data of `have`, and then that of `may_use`. In a workflow that is only suggested, it is the data that would
    /// have to be supplied.
    pub inputs: Vec<Argument>,
    /// The data that is wanted.
    pub outputs: Vec<Argument>,
    /// The class of each datum of `have` that does not reach the result.
    pub unused: Vec<String>,
    /// What looks wrong about the wiring, although it is allowed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The product of the steps' reliabilities, if every step states one.
    pub reliability: Option<f64>,
    /// The sum of the steps' costs, if every step states one.
    pub cost: Option<f64>,
    /// The duration of the slowest chain of steps, in seconds, if every step states a duration.
    pub duration: Option<f64>,
    /// The conditions that the steps assume to hold before they run.
    pub assumptions: Vec<String>,
    /// The conditions that hold after the steps have run.
    pub effects: Vec<String>,
    /// In a federation, the broker that the workflow comes from: `local`, a peer's name, or `PEER/NAME` for a peer's
    /// peer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<String>,
}

/// One activity in a [`Workflow`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Step {
    /// The activity's name.
    pub name: String,
    /// The activity's IRI, for use in SPARQL.
    pub iri: String,
    /// The step's layer, counted from 1. The steps of one layer can run at the same time.
    pub layer: usize,
    /// Other activities that could take the place of this step's activity.
    pub choices: Vec<String>,
    /// The positions, in the workflow's `steps`, of the steps that this step waits for.
    pub after: Vec<usize>,
    /// The step's inputs.
    pub inputs: Vec<Argument>,
    /// The step's outputs.
    pub outputs: Vec<Argument>,
    /// The position of an input that is fed a collection. The step runs once for each member of that collection.
    pub for_each: Option<usize>,
    /// The step's command line, if it is known.
    pub command: Option<String>,
    /// The step's tool, if it is described in CWL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwl: Option<CwlTool>,
    /// The least CPUs that the step's activity requires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpus: Option<u64>,
    /// The least memory that the step's activity requires, in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
}

/// A command-line tool of the Common Workflow Language, which cwltool runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct CwlTool {
    /// The absolute path of the tool's file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The tool's description as JSON, if it has no file of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The defaults that the site has given to the tool's inputs, by their names.
    pub values: BTreeMap<String, serde_json::Value>,
}

/// An input or an output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Argument {
    /// The name by which a command's placeholders refer to the argument.
    pub name: String,
    /// The argument's type, in words.
    pub class: String,
    /// Whether the argument is a collection of data of that type.
    pub collection: bool,
    /// Whether the argument is a file, and not a plain value.
    pub file: bool,
    /// Whether that file is a directory.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub directory: bool,
    /// The IRI of the file's format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// The ending of an output file's name, with its dot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extension: Option<String>,
    /// The patterns of the files that lie beside it, as in CWL.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secondary_files: Vec<String>,
    /// Whether the step writes only the secondary files, so that the output itself is empty.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prefix_only: bool,
    /// Whether the step need not write this output.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    /// The type that a CWL tool gives the argument, such as `File` or `int`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwl_type: Option<String>,
    /// The argument's value if no data is fed to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// Where the argument's data comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Origin>,
}

/// Where a datum comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Origin {
    /// The position of the step that produces the datum, or `None` if the datum is one of the workflow's inputs.
    pub step: Option<usize>,
    /// The datum's position among the outputs of `step`, or among the workflow's inputs if there is no step.
    pub position: usize,
}

/// A further input that would have to be supplied for a workflow to exist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MissingInput {
    /// The missing input's type, in words.
    pub class: String,
    /// An activity that needs the missing input.
    pub needed_by: String,
}

impl Argument {
    /// The ending of an output file's name, with only characters that are safe in any script. The files of a collection
    /// are named by their tool, so they have none.
    pub(crate) fn safe_extension(&self) -> String {
        let characters = self.extension.iter().filter(|_| !self.collection).flat_map(|it| it.chars()).take(64);
        characters.map(|c| if c.is_ascii_alphanumeric() || ".-".contains(c) { c } else { '_' }).collect()
    }
}

impl Workflow {
    /// For each of the workflow's inputs, whether it reaches one of its outputs.
    pub(crate) fn inputs_in_use(&self) -> Vec<bool> {
        let mut is_used = vec![false; self.inputs.len()];
        let mut is_visited = vec![false; self.steps.len()];
        let mut pending: Vec<_> = self.outputs.iter().filter_map(|output| output.from).collect();
        while let Some(Origin { step, position }) = pending.pop() {
            match step {
                None => is_used[position] = true,
                Some(step) if std::mem::replace(&mut is_visited[step], true) => {}
                Some(step) => pending.extend(self.steps[step].inputs.iter().filter_map(|input| input.from)),
            }
        }
        is_used
    }

    /// The inputs of steps that the datum at `origin` feeds, each with its step.
    pub(crate) fn takers(&self, origin: Origin) -> impl Iterator<Item = (&Step, &Argument)> {
        let inputs = self.steps.iter().flat_map(|step| step.inputs.iter().map(move |input| (step, input)));
        inputs.filter(move |(_, input)| input.from == Some(origin))
    }

    /// The output or the workflow's input at `origin`.
    pub(crate) fn datum(&self, origin: Origin) -> &Argument {
        &origin.step.map_or(&self.inputs, |step| &self.steps[step].outputs)[origin.position]
    }
}
