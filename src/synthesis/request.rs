//! Parses the fields of a request for workflows.

use super::compose::{Datum, Objective};
use super::export::{to_cwl, to_dot};
use super::registry::{Registry, Tool};
use crate::api::{ComposeRequest, Workflow};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::vocab::gm;
use crate::knowledge::catalog::Schema;

const MAX_DATA: usize = 256;

const MAX_BUDGET: u64 = 100_000;

type Export = fn(&Workflow) -> Result<String>;

pub fn settings(request: &ComposeRequest) -> Result<(Objective, Option<Export>)> {
    if !(1..=MAX_DATA).contains(&request.want.len()) || request.have.len() > MAX_DATA {
        return bad(format!("a request wants from 1 to {MAX_DATA} things, and has at most as many"));
    }
    if request.limit == Some(0) {
        return bad("the limit on workflows is at least 1");
    }
    if request.budget.is_some_and(|budget| budget > MAX_BUDGET) {
        return bad(format!("the budget is at most {MAX_BUDGET}"));
    }
    if request.min_reliability.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
        return bad("a reliability is from 0 to 1".to_owned());
    }
    let objective = match request.minimize.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("steps") => Objective::Steps,
        Some("layers") => Objective::Layers,
        Some(other) => return bad(format!("what is minimized is `steps` or `layers`, not `{other}`")),
    };
    let export: Option<Export> = match request.format.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("json" | "text") => None,
        Some("dot") => Some(|workflow| Ok(to_dot(workflow))),
        Some("cwl") => Some(to_cwl),
        Some(other) => return bad(format!("a workflow is exported as `dot` or `cwl`, not `{other}`")),
    };
    Ok((objective, export))
}

/// Parses the type of a datum: class names joined by `+`, with `[]` after a collection. A class's label may itself
/// contain a `+`, so the whole text is first tried as one name.
pub fn datum(schema: &Schema<'_>, text: &str) -> Result<Datum> {
    let (text, is_collection) = text.trim().strip_suffix("[]").map_or((text.trim(), false), |text| (text, true));
    let classes = match schema.data_class_called(text) {
        Err(_) if text.contains('+') => {
            text.split('+').map(|it| schema.data_class_called(it.trim())).collect::<Result<_>>()?
        }
        whole => vec![whole?],
    };
    Ok(Datum { classes, is_collection })
}

/// Returns the positions of the tools that `name` selects. It selects an activity with that name or IRI, the activities
/// whose `gm:tool` is that name, and the members of a class of that name.
pub fn tools_called(schema: &Schema<'_>, registry: &Registry, name: &str) -> Result<Vec<usize>> {
    let (store, name) = (schema.store, name.trim());
    let class = schema.class_called(name);
    let is_meant = |tool: &Tool| {
        let mut names = [&*tool.name, store.terms.text(tool.id)].into_iter().chain(store.text_of(tool.id, gm::TOOL));
        names.any(|it| it.eq_ignore_ascii_case(name)) || class.as_ref().is_ok_and(|class| store.is_a(tool.id, *class))
    };
    let tools: Vec<_> = (0..registry.tools.len()).filter(|at| is_meant(&registry.tools[*at])).collect();
    match class {
        Err(error) if tools.is_empty() && error.code() == Code::UnknownName => {
            Err(Error::new(Code::UnknownName, format!("`{name}` is not a known tool or operation"))
                .suggesting(name, registry.tools.iter().map(|tool| &tool.name)))
        }
        Err(error) if tools.is_empty() => Err(error),
        _ => Ok(tools),
    }
}
