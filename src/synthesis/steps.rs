//! Reads what a step runs, and what that asks of its node.

use serde_json::{Value, json};

use super::arguments::is_true;
use super::registry::is_run_by_cwltool;
use super::requirements::Requirements;
use crate::api::{CwlTool, Step};
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Bound, Condition, resolve_goal};
use crate::knowledge::concept::ast::Operator;
use crate::knowledge::store::{SourceKind, Store, file_iri};

/// Whether it is known how to run the activity.
pub fn has_program(store: &Store, activity: TermId) -> bool {
    store.text_of(activity, gm::COMMAND).is_some() || is_run_by_cwltool(store, activity)
}

/// Sets what the step runs, from the description of its activity.
pub fn set_program(store: &Store, activity: TermId, step: &mut Step) {
    let text = |property| store.text_of(activity, property).map(str::to_owned);
    step.cwl = is_run_by_cwltool(store, activity).then(|| CwlTool {
        file: text(gm::CWL_FILE),
        text: text(gm::CWL_TEXT),
        values: store.parts(activity, gm::INPUT).filter_map(|input| value_for_cwl(store, input)).collect(),
    });
    step.command = match &step.cwl {
        Some(tool) => Some(format!("cwltool {}", tool.file.as_deref().unwrap_or(&step.name))),
        None => text(gm::COMMAND),
    };
}

/// Sets the least CPUs and memory that the activity's goals ask for.
pub fn set_amounts(store: &Store, activity: TermId, step: &mut Step) {
    let clauses = Requirements::of(store, activity).clauses;
    let goals = clauses.iter().filter_map(|text| resolve_goal(store, &step.name, text).ok());
    for condition in goals.flat_map(|(goal, _)| goal.conditions).collect::<Vec<_>>() {
        let Condition::Compare(comparison) = condition else { continue };
        let least = match (comparison.operator, comparison.bound) {
            (Operator::AtLeast | Operator::Equal, Bound::Number(number, _)) => number.ceil() as u64,
            (Operator::Greater, Bound::Number(number, _)) => number as u64 + 1,
            _ => continue,
        };
        match comparison.property.id {
            gm::TOTAL_CPUS | gm::FREE_CPUS => step.cpus = step.cpus.max(Some(least)),
            gm::MEMORY | gm::FREE_MEMORY => step.memory = step.memory.max(Some(least)),
            _ => {}
        }
    }
}

/// The default of an input. One that the site has given wins over one that was imported.
pub fn default_of(store: &Store, input: TermId) -> Option<&str> {
    sites_default(store, input).or_else(|| store.text_of(input, gm::DEFAULT))
}

fn sites_default(store: &Store, input: TermId) -> Option<&str> {
    let is_imported = |value: &TermId| {
        let mut graphs = store.sources.graphs_asserting([input, gm::DEFAULT, *value]).peekable();
        graphs.peek().is_some() && graphs.all(|graph| matches!(store.sources.kind_of(graph), SourceKind::Import(_)))
    };
    store.facts.objects(input, gm::DEFAULT).filter(|it| !is_imported(it)).map(|it| store.plain_text(it)).min()
}

/// A path as CWL writes it. A relative one stays relative, and starts from the run's folder or from the exported file.
fn location_of(path: &str) -> String {
    let iri = file_iri(path);
    if path.starts_with('/') { iri } else { iri.trim_start_matches("file:///").to_owned() }
}

/// The name of a CWL tool's input, with the default that the site has given it.
fn value_for_cwl(store: &Store, input: TermId) -> Option<(String, Value)> {
    let text = sites_default(store, input)?;
    let one = match store.text_of(input, gm::CWL_TYPE)? {
        class @ ("File" | "Directory") => json!({ "class": class, "location": location_of(text) }),
        "string" if !is_true(store, input, gm::COLLECTION) => text.into(),
        // cwltool says what is wrong with a value that is not JSON.
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    };
    let value = if is_true(store, input, gm::COLLECTION) && !one.is_array() { json!([one]) } else { one };
    Some((store.text_of(input, gm::NAME)?.to_owned(), value))
}
