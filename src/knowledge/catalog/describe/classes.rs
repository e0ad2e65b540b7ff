//! The classes of a concept file: those it uses, and those it declares.

use oxigraph::model::NamedNode;
use oxigraph::model::vocab::{rdf, rdfs};

use super::{Class, Describer};
use crate::base::diagnostic::{Code, Result};
use crate::base::values::TermId;
use crate::base::vocab::{self, OWL, USER, gm, segment};
use crate::knowledge::catalog::owner::Owner;
use crate::knowledge::concept::ast::{self, Concept, Name, NameForm};

impl<'a> Describer<'a> {
    /// Declares the classes of the `class` statements, which may refer to each other in any order.
    pub(super) fn declare_classes(&mut self, statements: &[ast::Class<'a>]) -> Result<()> {
        for statement in statements {
            self.declare(statement.name, &[])?;
        }
        // Each pass hands every class's known ancestors down to its subclasses, until a pass adds nothing.
        let reach = |this: &Self| this.classes.values().map(|class| class.known.len()).sum::<usize>();
        loop {
            let before = reach(self);
            for statement in statements {
                let bases = statement.bases.iter().map(|base| self.class(*base)).collect::<Result<Vec<_>>>()?;
                self.declare(statement.name, &bases)?;
            }
            if reach(self) == before {
                break;
            }
        }
        for statement in statements {
            let class = self.class(statement.name)?;
            if !statement.definition.is_empty() {
                self.defined.push(class.iri.as_str().to_owned());
            }
            statement.body.properties.iter().try_for_each(|property| self.value(class.iri.as_ref(), property))?;
            let mut owner = Owner::new(class.iri.clone());
            for part in &statement.body.concepts {
                if !self.is_under(&class, gm::ACTIVITY) {
                    return Err(self.error(Code::Unsupported, "only a class of activities has parts", part.name.text));
                }
                self.part(&mut owner, part)?;
            }
        }
        Ok(())
    }

    /// Fails if the concept is said to be in a class that a goal defines. Only meeting the goal makes a member.
    pub(super) fn refuse_defined_classes(&mut self, concept: &Concept<'a>) -> Result<()> {
        let own = concept.bases.is_empty().then_some(&concept.name);
        for name in concept.bases.iter().chain(own) {
            let Ok(class) = self.class(*name) else { continue };
            let store = self.schema.store;
            let is_stored =
                |id| self.schema.is_known_class(id) && store.sources.objects(id, gm::DEFINITION).next().is_some();
            let iri = class.iri.as_str();
            if self.defined.iter().any(|own| own == iri) || store.terms.find_iri(iri).is_some_and(is_stored) {
                let message = format!("`{}` is defined by a goal, so its members cannot be stated", name.text);
                return Err(self
                    .error(Code::BadRequest, message, name.text)
                    .with_help("describe what it has, and it becomes a member if it meets the goal"));
            }
        }
        Ok(())
    }

    /// Looks up a class, first among those of this file and then in the store.
    pub(super) fn class(&mut self, name: Name<'a>) -> Result<Class> {
        if let Some(class) = self.classes.get(name.text) {
            return Ok(class.clone());
        }
        let own = self
            .schema
            .iri(name)
            .ok()
            .flatten()
            .and_then(|iri| self.classes.values().find(|it| it.iri.as_str() == iri));
        let class = match own {
            Some(class) => class.clone(),
            None => self.stored(self.at(name.text, self.schema.class(name))?),
        };
        self.classes.insert(name.text, class.clone());
        Ok(class)
    }

    /// Looks up a class that the file may be about to declare.
    fn class_if_known(&mut self, name: Name<'a>) -> Option<Class> {
        if !self.classes.contains_key(name.text) && self.schema.is_new_class(name) {
            return None;
        }
        self.class(name).ok()
    }

    /// Returns A, B and then X for `concept X : A B`. X is declared as a subclass of the others unless it is known.
    pub(super) fn classes_of(&mut self, concept: &Concept<'a>) -> Result<Vec<Class>> {
        let mut classes = concept.bases.iter().map(|base| self.class(*base)).collect::<Result<Vec<_>>>()?;
        let own = match self.class_if_known(concept.name) {
            known if classes.is_empty() => known.map_or_else(|| self.class(concept.name), Ok)?,
            // A class in the user's namespace is declared again even if it is known, so that this file does not depend
            // on the file that first declared it.
            Some(class) if self.is_meant(concept.name, &class, &classes) && !class.iri.as_str().starts_with(USER) => {
                class
            }
            _ => self.declare(concept.name, &classes)?,
        };
        classes.push(own);
        Ok(classes)
    }

    pub(super) fn is_under(&self, class: &Class, root: TermId) -> bool {
        class.known.iter().any(|known| self.schema.taxonomy().is_under(*known, root))
    }

    /// Whether `name` really refers to `class`. A match by a label or another spelling counts only if the class lies
    /// under one of the bases, so that a tool called `flux` is not taken for the queue system.
    fn is_meant(&self, name: Name<'_>, class: &Class, bases: &[Class]) -> bool {
        let fits = |base: &Class| base.known.iter().any(|root| self.is_under(class, *root));
        !matches!(name.form, NameForm::Local(local) if local != vocab::local_name(class.iri.as_str()))
            || bases.iter().any(fits)
    }

    /// Declares `name` as a subclass of `bases`. If it refers to no known class, a new one is made.
    fn declare(&mut self, name: Name<'a>, bases: &[Class]) -> Result<Class> {
        let mut class = match self.class_if_known(name) {
            Some(class) if self.is_meant(name, &class, bases) => class,
            _ => {
                let local = if let NameForm::Local(local) = name.form { local } else { "" };
                let iri =
                    self.at(name.text, self.schema.iri(name))?.unwrap_or_else(|| format!("{USER}{}", segment(local)));
                Class { iri: self.valid_iri(iri, name.text)?, known: Vec::new() }
            }
        };
        self.document.add(&class.iri, rdf::TYPE, &NamedNode::new_unchecked(format!("{OWL}Class")));
        for base in bases.iter().filter(|base| base.iri != class.iri) {
            self.document.add(&class.iri, rdfs::SUB_CLASS_OF, &base.iri);
            class.known.extend(&base.known);
        }
        class.known.sort_unstable();
        class.known.dedup();
        self.classes.insert(name.text, class.clone());
        Ok(class)
    }

    fn stored(&self, id: TermId) -> Class {
        Class { iri: NamedNode::new_unchecked(self.schema.store.terms.text(id)), known: vec![id] }
    }
}
