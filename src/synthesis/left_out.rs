//! Leaves out, unless they are asked for, the tools that fit by type but make no sense in a pipeline.

use super::arguments::{Typing, is_any_data};
use super::method::ToolSet;
use super::registry::{Registry, Tool};
use super::request::Resolved;
use super::selection::Selector;
use crate::api::LeftOut;
use crate::base::vocab::gm;
use crate::knowledge::store::Store;

/// How many of the tools that are left out for one reason are named.
const MAX_EXAMPLES: usize = 5;

/// The tools that are left out, by the reason. A reason completes the words "it" and "each".
#[derive(Default)]
pub struct Omissions(Vec<(&'static str, ToolSet)>);

impl Omissions {
    /// Chooses the tools to leave out. `ready` has those with a known command or deployment, which a pipeline can run.
    pub fn of(selector: Selector<'_, '_>, request: &Resolved, ready: &ToolSet) -> Self {
        let store = selector.schema.store;
        let mut interactive = selector.tools_where(|tool| is_interactive(store, tool));
        for asked in [ready, &request.named, &request.typed] {
            interactive.difference_with(asked);
        }

        // To someone who has data of no particular class, such tools are all that there is.
        let mut given = request.have.iter().chain(&request.may_use).flat_map(|datum| &datum.classes);
        let has_any_data = given.any(|class| is_any_data(store, *class));
        let takes_any_data = |tool: &Tool| tool.inputs.iter().any(|it| it.is_required && it.typing == Typing::Untyped);
        let mut untyped = selector.tools_where(|tool| !has_any_data && takes_any_data(tool));
        untyped.difference_with(&request.named);
        untyped.difference_with(&interactive);
        Self(vec![
            ("is a web portal or a desktop program, which a pipeline cannot run", interactive),
            ("has an input that takes any data at all", untyped),
        ])
    }

    pub fn remove_from(&self, tools: &mut ToolSet) {
        self.0.iter().for_each(|(_, omitted)| tools.difference_with(omitted));
    }

    pub fn reason_for(&self, tool: usize) -> Option<&'static str> {
        self.0.iter().find(|(_, tools)| tools.contains(tool)).map(|(reason, _)| *reason)
    }

    /// Describes the omitted tools that are among `relevant`.
    pub fn report(&self, registry: &Registry, relevant: &ToolSet) -> Vec<LeftOut> {
        let described = self.0.iter().map(|(reason, tools)| LeftOut {
            reason: format!("each {reason}"),
            count: tools.intersection_count(relevant),
            examples: tools
                .intersection(relevant)
                .take(MAX_EXAMPLES)
                .map(|it| registry.tools[it].name.clone())
                .collect(),
        });
        described.filter(|left_out| left_out.count > 0).collect()
    }
}

/// Whether the tool has tool types, and all of them are for people to click in.
fn is_interactive(store: &Store, tool: &Tool) -> bool {
    let mut types = store.facts.objects(tool.id, gm::TOOL_TYPE).peekable();
    types.peek().is_some() && types.all(|it| store.facts.contains([gm::TOOL_TYPE, gm::INTERACTIVE_TYPE, it]))
}
