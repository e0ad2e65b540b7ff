//! The types that describe a workflow, as replies show it and as the exports read it.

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
    /// The data that is available. In a workflow that is only suggested, it is the data that would have to be supplied.
    pub inputs: Vec<Argument>,
    /// The data that is wanted.
    pub outputs: Vec<Argument>,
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
    /// The argument's value if no data is fed to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// Where the argument's data comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Origin>,
}

/// Where a datum comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

impl Workflow {
    /// The output or the workflow's input at `origin`.
    pub(crate) fn datum(&self, origin: Origin) -> &Argument {
        &origin.step.map_or(&self.inputs, |step| &self.steps[step].outputs)[origin.position]
    }
}
