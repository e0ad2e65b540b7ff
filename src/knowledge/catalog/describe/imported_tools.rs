//! Recognises a concept that adds to an imported tool, such as a command or the classes of its arguments.

use oxigraph::model::NamedNode;

use super::Describer;
use crate::base::diagnostic::{Code, Result};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::same_tool::{imported_arguments, imported_tools, is_imported_tool};
use crate::knowledge::concept::ast::{Body, Concept, Name};

/// An argument in a concept file, with its role.
type Described<'b, 'a> = (&'b Concept<'a>, TermId);

impl<'a> Describer<'a> {
    /// Returns the imported tool that an activity's concept is about, and notes which of its arguments the concept's are.
    /// A concept with a command and arguments that the tool lacks is an activity of its own.
    pub(super) fn imported_tool(
        &mut self,
        title: Name<'a>,
        name: &str,
        iri: Option<&str>,
        body: &Body<'a>,
    ) -> Result<Option<TermId>> {
        let store = self.schema.store;
        let candidates = match iri {
            Some(iri) => Vec::from_iter(store.terms.find_iri(iri).filter(|id| is_imported_tool(store, *id))),
            None => imported_tools(store, gm::NAME, name),
        };
        let roles = body.concepts.iter().filter_map(|part| Some((part, self.schema.property(part.role?).ok()?)));
        let arguments: Vec<_> = roles.filter(|(_, role)| [gm::INPUT, gm::OUTPUT].contains(role)).collect();
        let has_command =
            body.properties.iter().any(|it| self.schema.property(it.name).is_ok_and(|id| id == gm::COMMAND));
        let tool = match candidates[..] {
            [tool] => tool,
            _ if has_command && arguments.is_empty() => return self.refuse_unclear(title, name, &candidates),
            _ => return Ok(None),
        };

        let mut matched = Vec::new();
        for argument in &arguments {
            let Some(imported) = self.imported_argument(tool, *argument, &matched)? else {
                return self.apart(title, tool, *argument, has_command && iri.is_none());
            };
            matched.push(imported);
        }
        for ((concept, _), imported) in arguments.iter().zip(matched) {
            self.adopted.insert(concept.name.text.as_ptr(), NamedNode::new_unchecked(store.terms.text(imported)));
        }
        Ok(Some(tool))
    }

    /// Fails if a command is given to a name that several imported tools go by.
    fn refuse_unclear(&self, title: Name<'a>, name: &str, namesakes: &[TermId]) -> Result<Option<TermId>> {
        let store = self.schema.store;
        let functions = imported_tools(store, gm::TOOL, name).into_iter().filter_map(|it| store.text_of(it, gm::NAME));
        let functions = functions.filter(|it| it.starts_with(&format!("{name}#"))).map(|it| format!("{it:?}"));
        let mut names: Vec<_> =
            namesakes.iter().map(|it| format!("<{}>", store.terms.text(*it))).chain(functions).collect();
        if names.is_empty() {
            return Ok(None);
        }
        names.sort();
        let error = self.error(Code::Ambiguous, format!("several imported tools are called `{name}`"), title.text);
        Err(error.with_help(format!("write {}", names.join(" or "))))
    }

    /// Finds the tool's argument that a concept's is, apart from those that are `taken`. It goes by its name, or by a
    /// place such as `input2`. With no name, it is the first whose class is related to the concept's.
    fn imported_argument(
        &mut self,
        tool: TermId,
        described: Described<'_, 'a>,
        taken: &[TermId],
    ) -> Result<Option<TermId>> {
        let store = self.schema.store;
        let (concept, role) = described;
        let arguments = imported_arguments(store, tool, role).into_iter().zip(1..);
        let mut free = arguments.filter(|(argument, _)| !taken.contains(argument));
        if let Some(name) = self.stated(&Vec::from_iter(&concept.body.properties), "name") {
            let is_called = |(argument, number): &(TermId, usize)| {
                store.text_of(*argument, gm::NAME) == Some(&name)
                    || name == format!("{}{number}", store.plain_text(role))
            };
            return Ok(free.find(is_called).map(|(argument, _)| argument));
        }
        let own: Vec<_> = self.classes_of(concept)?.into_iter().flat_map(|class| class.known).collect();
        let is_related = |(argument, _): &(TermId, usize)| {
            let holders = [*argument].into_iter().chain(store.facts.objects(*argument, gm::FORMAT));
            let classes = holders.flat_map(|holder| store.sources.objects(holder, rdf::TYPE));
            let mut telling = classes.filter(|class| !self.schema.is_ours(*class));
            telling.any(|class| own.iter().any(|own| self.schema.taxonomy().is_under(*own, class)))
        };
        Ok(free.find(is_related).map(|(argument, _)| argument))
    }

    /// Deals with a concept that has an argument which the imported tool lacks.
    fn apart(
        &mut self,
        title: Name<'a>,
        tool: TermId,
        lacking: Described<'_, 'a>,
        is_whole: bool,
    ) -> Result<Option<TermId>> {
        let store = self.schema.store;
        let (concept, role) = lacking;
        let side = store.plain_text(role);
        let arguments = imported_arguments(store, tool, role).into_iter().zip(1..);
        let names =
            arguments.map(|(it, number)| store.text_of(it, gm::NAME).map_or(format!("{side}{number}"), str::to_owned));
        let names: Vec<_> = names.collect();
        let help =
            format!("to add to the imported tool, give this {side} the `name` of one of its own: {}", names.join(", "));
        let name = self.stated(&Vec::from_iter(&concept.body.properties), "name");
        match name.filter(|name| !is_whole && crate::base::diagnostic::closest(name, &names).is_some()) {
            Some(name) => {
                let message = format!("the imported tool `{}` has no {side} `{name}`", title.text);
                Err(self.error(Code::UnknownName, message, concept.name.text).suggesting(&name, &names))
            }
            None => {
                let message =
                    format!("`{}` is kept apart from the imported tool, which has no such {side}", title.text);
                self.warnings.push(self.error(Code::Conflict, message, concept.name.text).with_help(help));
                Ok(None)
            }
        }
    }
}
