//! Formats composed workflows as diagrams for the terminal.

use super::table::{cell, table};
use crate::api::{Argument, Step, Workflow, Workflows};
use crate::base::diagnostic::counted;
use crate::base::values::{Dimension, Seconds};

const CHOICES_SHOWN: usize = 5;

pub fn workflows(reply: &Workflows) -> String {
    if let Some(reason) = &reply.reason {
        return format!("No workflow: {reason}.");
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
    lines.push(format!(
        "  have {}",
        if workflow.inputs.is_empty() { "nothing".into() } else { classes(&workflow.inputs) }
    ));
    let width = workflow.steps.iter().map(|step| step.name.chars().count()).max().unwrap_or(0);
    for layer in workflow.steps.chunk_by(|a, b| a.layer == b.layer) {
        lines.push("  │".to_owned());
        for step in layer {
            let joint = if layer.len() > 1 { "├─●" } else { "●──" };
            let outputs = if step.outputs.is_empty() { "nothing".to_owned() } else { classes(&step.outputs) };
            lines.push(format!(
                "  {joint} {:width$}  {} → {outputs}",
                step.name,
                fed(workflow, &step.inputs, step.for_each)
            ));
            lines.extend(choices(step).map(|names| format!("  │     or {names}")));
        }
    }
    lines.extend(["  ▼".to_owned(), format!("  want {}", fed(workflow, &workflow.outputs, None))]);
    for (verb, list) in [("Assumes", &workflow.assumptions), ("Effects", &workflow.effects)] {
        if !list.is_empty() {
            lines.push(format!("  {verb}: {}", list.join(", ")));
        }
    }
    lines.join("\n")
}

/// Lists the class of the datum that feeds each input, with the step that produces it.
fn fed(workflow: &Workflow, inputs: &[Argument], for_each: Option<usize>) -> String {
    let words = inputs.iter().enumerate().filter_map(|(at, input)| {
        let origin = input.from?;
        let step = origin.step.map(|step| format!(" ({})", workflow.steps[step].name));
        Some(format!(
            "{}{}{}",
            cell((for_each == Some(at)).then_some("each of ")),
            workflow.datum(origin).class,
            cell(step)
        ))
    });
    words.collect::<Vec<_>>().join(", ")
}

fn choices(step: &Step) -> Option<String> {
    let (shown, others) = step.choices.split_at(step.choices.len().min(CHOICES_SHOWN));
    let more = cell((!others.is_empty()).then(|| format!(", and {} more", others.len())));
    (!shown.is_empty()).then(|| format!("{}{more}", shown.join(", ")))
}
