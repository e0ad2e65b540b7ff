//! Finds what a name in `--use`, `--avoid` or `--order` stands for: tools, an operation, a topic, a tool type or data.

use super::method::{DataTest, Subject, ToolSet};
use super::registry::{Registry, Tool};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{gm, is_ours};
use crate::knowledge::catalog::Schema;

pub struct Selection {
    pub subject: Subject,
    /// The tools that the name is the name of.
    pub by_name: ToolSet,
    /// The tools that the name is the tool type of.
    pub by_type: ToolSet,
}

/// What a class is to the tools of a registry. Of classes that share a name, that with the first role is meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Operation,
    Topic,
    Data,
}

#[derive(Clone, Copy)]
pub struct Selector<'a, 's> {
    pub schema: &'a Schema<'s>,
    pub registry: &'a Registry,
}

impl Selector<'_, '_> {
    pub fn tools_where(self, test: impl Fn(&Tool) -> bool) -> ToolSet {
        let mut tools = ToolSet::with_capacity(self.registry.tools.len());
        tools.extend(self.registry.tools.iter().enumerate().filter(|(_, tool)| test(tool)).map(|(at, _)| at));
        tools
    }

    pub fn named(self, name: &str) -> Result<Selection> {
        let store = self.schema.store;
        let name = name.trim();
        let has_text = |tool: &Tool, property| {
            store.facts.objects(tool.id, property).any(|text| store.terms.text(text).eq_ignore_ascii_case(name))
        };
        let by_name = self.tools_where(|tool| {
            let is_own = tool.name.eq_ignore_ascii_case(name) || has_text(tool, gm::TOOL);
            is_own || store.terms.text(tool.id) == name.trim_matches(['<', '>'])
        });
        let by_type = self.tools_where(|tool| has_text(tool, gm::TOOL_TYPE));
        let mut tools = &by_name | &by_type;
        let is_tools_own = || by_name.ones().any(|at| self.registry.tools[at].name == name);

        let subject = match self.class_and_role(name) {
            Ok((class, Role::Data)) if tools.is_clear() || (!is_tools_own() && self.is_spelt(class, name)) => {
                Subject::Data(DataTest::of_class(class))
            }
            Ok((class, Role::Data)) if self.is_spelt(class, name) && !self.is_defined_by_a_tool(class) => {
                let tool = by_name.minimum().map_or("", |at| store.terms.text(self.registry.tools[at].id));
                let error = Error::new(Code::Ambiguous, format!("`{name}` is both a tool and a type of data"));
                return Err(error.with_help(format!("write <{tool}> or <{}>", store.terms.text(class))));
            }
            Ok((_, Role::Data)) => Subject::Tools(tools),
            Ok((class, role)) => {
                tools.union_with(&self.tools_with(class, role));
                Subject::Tools(tools)
            }
            Err(error) if tools.is_clear() => return Err(error),
            Err(_) => Subject::Tools(tools),
        };
        Ok(Selection { subject, by_name, by_type })
    }

    /// The tools that a subject covers. For data, those are the tools that may give it.
    pub fn tools_of(self, subject: &Subject) -> ToolSet {
        match subject {
            Subject::Tools(tools) => tools.clone(),
            Subject::Data(test) => self.tools_where(|tool| {
                tool.outputs.iter().any(|port| test.admits(&self.registry.kinds[port.kind].classes, None))
            }),
        }
    }

    /// Tells what a class is. A class that no tool has is judged by its superclasses.
    pub fn role_of(self, class: TermId) -> Option<Role> {
        let taxonomy = self.schema.taxonomy();
        let in_use = |class: TermId| {
            let is_data = self.registry.kinds.iter().any(|kind| kind.classes.binary_search(&class).is_ok());
            let mut roles = [Role::Operation, Role::Topic].into_iter();
            is_data.then_some(Role::Data).or_else(|| roles.find(|role| !self.tools_with(class, *role).is_clear()))
        };
        let others = taxonomy.ancestors(class).filter(|it| *it == class || !is_ours(self.schema.store.terms.text(*it)));
        let declared = [(gm::ARGUMENT, Role::Data), (gm::ACTIVITY, Role::Operation)].into_iter();
        let mut declared = declared.filter(|(root, _)| taxonomy.is_under(class, *root)).map(|(_, role)| role);
        others.filter_map(in_use).next().or_else(|| declared.next())
    }

    fn tools_with(self, class: TermId, role: Role) -> ToolSet {
        let store = self.schema.store;
        let taxonomy = self.schema.taxonomy();
        let links_to =
            |tool: &Tool, property| store.facts.objects(tool.id, property).any(|it| taxonomy.is_under(it, class));
        match role {
            Role::Topic => self.tools_where(|tool| links_to(tool, gm::TOPIC)),
            _ => self.tools_where(|tool| store.is_a(tool.id, class) || links_to(tool, gm::OPERATION)),
        }
    }

    fn class_and_role(self, name: &str) -> Result<(TermId, Role)> {
        let sorts = "tool, operation, topic, tool type, type of data or format";
        match self.schema.class_called(name) {
            Ok(class) => self.role_of(class).map(|role| (class, role)).ok_or_else(|| {
                Error::new(Code::BadValue, format!("`{name}` cannot be applied: it is a class, but no {sorts}"))
            }),
            Err(error) if error.code() == Code::Ambiguous => {
                let roles = self.schema.namesakes(name).into_iter().filter_map(|it| Some((it, self.role_of(it)?)));
                let mut roles: Vec<_> = roles.collect();
                roles.sort_by_key(|(_, role)| *role);
                let is_alone = |(_, role): &(TermId, Role)| roles.get(1).is_none_or(|(_, next)| next != role);
                roles.first().copied().filter(is_alone).ok_or(error)
            }
            Err(error) if error.code() == Code::UnknownName => {
                let tools = self.registry.tools.iter().map(|tool| &*tool.name);
                let error = Error::new(Code::UnknownName, format!("`{name}` is not a known {sorts}"));
                let names: Vec<&str> = tools.collect();
                Err(error.suggesting(name, [names, self.schema.class_names().collect()].concat()))
            }
            Err(error) => Err(error),
        }
    }

    /// Whether `name` is the class's name or label in that very letter case.
    fn is_spelt(self, class: TermId, name: &str) -> bool {
        let store = self.schema.store;
        store.plain_text(class) == name || store.text_of(class, crate::base::vocab::rdfs::LABEL) == Some(name)
    }

    fn is_defined_by_a_tool(self, class: TermId) -> bool {
        self.schema.store.facts.subjects(gm::DEFINES, class).len() > 0
    }
}
