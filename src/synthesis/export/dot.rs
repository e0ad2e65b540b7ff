//! Writes a workflow for Graphviz. Its inputs and outputs are ellipses, its steps are boxes, and an edge between steps
//! is labelled with the type that it carries.

use crate::api::{Origin, Workflow};

/// Joins lines into one quoted label.
fn quoted(lines: impl IntoIterator<Item = String>) -> String {
    let escaped = lines.into_iter().map(|line| line.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " "));
    format!("\"{}\"", escaped.collect::<Vec<_>>().join("\\n"))
}

pub fn to_dot(workflow: &Workflow) -> String {
    let node = |origin: Origin| origin.step.map_or(format!("have{}", origin.position), |step| format!("step{step}"));
    let mut lines = vec!["rankdir=LR".to_owned()];
    let ends = [("have", &workflow.inputs), ("want", &workflow.outputs)];
    for (side, (at, datum)) in ends.iter().flat_map(|(side, data)| data.iter().enumerate().map(move |it| (side, it))) {
        lines.push(format!("{side}{at} [label={}]", quoted([datum.class.clone()])));
        if let Some(origin) = datum.from {
            lines.push(format!("{} -> {side}{at}", node(origin)));
        }
    }
    for (at, step) in workflow.steps.iter().enumerate() {
        let others = step.choices.len().saturating_sub(3);
        let choices = step.choices.iter().take(3).map(|name| format!("or {name}"));
        let mut label = vec![step.name.clone()];
        label.extend(choices);
        if others > 0 {
            label.push(format!("or {others} more"));
        }
        if step.command.is_none() {
            label.push("(no known command)".to_owned());
        }
        let shape = if step.for_each.is_some() { "box3d" } else { "box" };
        let style = if step.command.is_some() { "solid" } else { "dashed" };
        lines.push(format!("step{at} [shape={shape}, style={style}, label={}]", quoted(label)));
        for origin in step.inputs.iter().filter_map(|input| input.from) {
            let carried = origin.step.map(|_| workflow.datum(origin).class.clone());
            lines.push(format!("{} -> step{at} [label={}]", node(origin), quoted(carried)));
        }
    }
    format!("digraph workflow {{\n  {};\n}}\n", lines.join(";\n  "))
}
