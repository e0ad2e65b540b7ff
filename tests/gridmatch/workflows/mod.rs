//! How a workflow uses its data, the constraints on it, tools from CWL, and the files that steps read and write.

mod brute_force;
mod constraints;
mod cwl;
mod files;
mod given_data;
mod registries;

use gridmatch::*;

/// Writes what is wanted as nested calls, such as `align(trim(0), trim(1))`. A number is a given datum, and `.1` is a
/// step's second output.
pub fn formula(workflow: &Workflow) -> String {
    fn of(workflow: &Workflow, inputs: &[Argument]) -> String {
        let datum = |origin: Origin| match origin.step.map(|step| &workflow.steps[step]) {
            None => origin.position.to_string(),
            Some(step) if origin.position == 0 => format!("{}({})", step.name, of(workflow, &step.inputs)),
            Some(step) => format!("{}({}).{}", step.name, of(workflow, &step.inputs), origin.position),
        };
        Vec::from_iter(inputs.iter().filter_map(|input| input.from).map(datum)).join(", ")
    }
    of(workflow, &workflow.outputs)
}

/// The formula of the first workflow, or else the reason why there is none.
pub fn best(reply: &Workflows) -> String {
    reply.workflows.first().map_or_else(|| reply.reason.clone().unwrap(), formula)
}

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}
