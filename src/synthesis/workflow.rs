//! A workflow, as replies show it and as the exports read it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Steps that lead from what is had to what is wanted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Workflow {
    /// In an order in which they can run.
    pub steps: Vec<Step>,
    /// The length of its longest chain of steps.
    pub layers: usize,
    /// What is had; in a suggestion, what would have to be.
    pub inputs: Vec<Argument>,
    /// What is wanted.
    pub outputs: Vec<Argument>,
    /// The product of the steps', if all state one.
    pub reliability: Option<f64>,
    /// The sum of the steps', if all state one.
    pub cost: Option<f64>,
    /// In seconds, along the slowest chain, if all steps state one.
    pub duration: Option<f64>,
    /// What its steps take to hold before they run.
    pub assumptions: Vec<String>,
    /// What holds after they have.
    pub effects: Vec<String>,
    /// In a federation, whose it is: `local`, a peer's name, or `PEER/NAME` for a peer of that.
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
    /// What SPARQL knows it by.
    pub iri: String,
    /// From 1. The steps of one layer can run at once.
    pub layer: usize,
    /// Other activities that could take its place.
    pub choices: Vec<String>,
    /// The positions of the steps that it waits for.
    pub after: Vec<usize>,
    /// What it takes.
    pub inputs: Vec<Argument>,
    /// What it gives.
    pub outputs: Vec<Argument>,
    /// The position of an input that is fed a collection, for each member of which the step runs.
    pub for_each: Option<usize>,
    /// Its command line, if that is known.
    pub command: Option<String>,
}

/// An input or an output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Argument {
    /// What a command calls it.
    pub name: String,
    /// Its type, in words.
    pub class: String,
    /// Whether it is many of that type.
    pub collection: bool,
    /// Whether it is a file, and not a plain value.
    pub file: bool,
    /// Its value if nothing feeds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// What feeds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Origin>,
}

/// Where a datum comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Origin {
    /// The position of a step, or `None` for the workflow's own inputs.
    pub step: Option<usize>,
    /// The position among that step's outputs, or among those inputs.
    pub position: usize,
}

/// Something that would have to be given besides, for there to be a workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MissingInput {
    /// Its type, in words.
    pub class: String,
    /// An activity that needs it.
    pub needed_by: String,
}

impl Workflow {
    /// The output or the workflow's input at `origin`.
    pub(crate) fn datum(&self, origin: Origin) -> &Argument {
        &origin.step.map_or(&self.inputs, |step| &self.steps[step].outputs)[origin.position]
    }
}
