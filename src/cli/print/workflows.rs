//! Formats composed workflows as diagrams for the terminal.

use super::table::{cell, table};
use crate::api::{Argument, LeftOut, Origin, Step, Workflow, Workflows};
use crate::base::diagnostic::counted;
use crate::base::values::{Dimension, Seconds};

const CHOICES_SHOWN: usize = 5;

pub fn workflows(reply: &Workflows) -> String {
    let left_out = reply.left_out.iter().map(|LeftOut { reason, count, examples }| {
        let others = cell((*count > examples.len()).then_some(", …"));
        format!("Left out {} ({}{others}): {reason}.", counted(*count, "tool"), examples.join(", "))
    });
    let mut remarks: Vec<_> = left_out.collect();
    if !remarks.is_empty() {
        remarks.push("`--use` with a tool's name, or `--all-tools`, asks for them.".to_owned());
    }
    if let Some(reason) = &reply.reason {
        return [format!("No workflow: {reason}.")].into_iter().chain(remarks).collect::<Vec<_>>().join("\n");
    }
    if reply.suggested {
        let row = |it: &Workflow| vec![it.steps[0].name.clone(), classes(&it.inputs), classes(&it.steps[0].outputs)];
        let listing = table(&["ACTIVITY", "NEEDS", "GIVES"], &reply.workflows.iter().map(row).collect::<Vec<_>>());
        return format!(
            "{listing}\n\nThese could be the last step. Say what you have with `--have` for a whole workflow."
        );
    }
    let mut sections: Vec<_> = reply.workflows.iter().zip(1..).map(|(it, number)| diagram(it, number)).collect();
    if !reply.complete {
        let lost = if reply.minimal { "further workflows" } else { "a shorter workflow" };
        sections.push(format!("The search reached its budget, so there may be {lost}. `--budget` raises it."));
    }
    remarks.extend(reply.note.clone());
    sections.push(remarks.join("\n"));
    sections.join("\n\n")
}

fn classes(arguments: &[Argument]) -> String {
    arguments.iter().map(|argument| &*argument.class).collect::<Vec<_>>().join(", ")
}

/// Draws a workflow's layers from top to bottom. Each step names where its inputs come from.
fn diagram(workflow: &Workflow, number: usize) -> String {
    let facts = [
        Some(format!("{} in {}", counted(workflow.steps.len(), "step"), counted(workflow.layers, "layer"))),
        workflow.broker.as_ref().map(|it| format!("at {it}")),
        workflow.reliability.map(|it| format!("reliability {}", (it * 1e3).round() / 1e3)),
        workflow.cost.map(|it| format!("cost {}", Dimension::Pure.rounded(it))),
        workflow.duration.map(|it| format!("about {}", Seconds(it.ceil().max(1.0) as i64))),
    ];
    let mut lines = vec![format!("Workflow {number}: {}", facts.into_iter().flatten().collect::<Vec<_>>().join(", "))];
    let had = (0..workflow.inputs.len()).map(|position| datum(workflow, Origin { step: None, position }));
    let had = had.collect::<Vec<_>>().join(", ");
    lines.push(format!("  have {}", if had.is_empty() { "nothing" } else { &had }));
    let positions: Vec<_> = (0..workflow.steps.len()).collect();
    let width = positions.iter().map(|at| step_name(workflow, *at).chars().count()).max().unwrap_or(0);
    for layer in positions.chunk_by(|a, b| workflow.steps[*a].layer == workflow.steps[*b].layer) {
        lines.push("  │".to_owned());
        for at in layer {
            let step = &workflow.steps[*at];
            let joint = if layer.len() > 1 { "├─●" } else { "●──" };
            let outputs = if step.outputs.is_empty() { "nothing".to_owned() } else { classes(&step.outputs) };
            lines.push(format!(
                "  {joint} {:width$}  {} → {outputs}",
                step_name(workflow, *at),
                fed(workflow, &step.inputs, step.for_each)
            ));
            lines.extend(choices(step).map(|names| format!("  │     or {names}")));
        }
    }
    lines.extend(["  ▼".to_owned(), format!("  want {}", fed(workflow, &workflow.outputs, None))]);
    for (verb, list) in [
        ("Unused", &workflow.unused),
        ("Beware", &workflow.warnings),
        ("Assumes", &workflow.assumptions),
        ("Effects", &workflow.effects),
    ] {
        if !list.is_empty() {
            lines.push(format!("  {verb}: {}", list.join(", ")));
        }
    }
    lines.join("\n")
}

/// Numbers the name at position `at` among `names`, if there are others like it.
fn numbered<'a>(names: impl Iterator<Item = &'a String>, at: usize) -> String {
    let names: Vec<_> = names.collect();
    let count = |some: &[&String]| some.iter().filter(|name| **name == names[at]).count();
    if count(&names) > 1 { format!("{} {}", names[at], count(&names[..=at])) } else { names[at].clone() }
}

fn step_name(workflow: &Workflow, at: usize) -> String {
    numbered(workflow.steps.iter().map(|step| &step.name), at)
}

/// The class of a datum, with the step that produces it.
fn datum(workflow: &Workflow, Origin { step, position }: Origin) -> String {
    let data = step.map_or(&workflow.inputs, |step| &workflow.steps[step].outputs);
    let step = step.map(|step| format!(" ({})", step_name(workflow, step)));
    numbered(data.iter().map(|datum| &datum.class), position) + &cell(step)
}

/// Lists the datum that feeds each input.
fn fed(workflow: &Workflow, inputs: &[Argument], for_each: Option<usize>) -> String {
    let words = inputs.iter().enumerate().filter_map(|(at, input)| {
        Some(cell((for_each == Some(at)).then_some("each of ")) + &datum(workflow, input.from?))
    });
    words.collect::<Vec<_>>().join(", ")
}

fn choices(step: &Step) -> Option<String> {
    let (shown, others) = step.choices.split_at(step.choices.len().min(CHOICES_SHOWN));
    let more = cell((!others.is_empty()).then(|| format!(", and {} more", others.len())));
    (!shown.is_empty()).then(|| format!("{}{more}", shown.join(", ")))
}
