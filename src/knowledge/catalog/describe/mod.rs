//! Turns a concept file into triples.

mod classes;
mod definitions;
mod imported_tools;
mod values;

use std::collections::{HashMap, HashSet};

use oxigraph::model::vocab::rdf;
use oxigraph::model::{Literal, NamedNode};

pub use self::definitions::define_classes;
use super::owner::Owner;
use super::{Schema, ValueKind};
use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::base::values::TermId;
use crate::base::vocab::{self, GM, gm, segment};
use crate::knowledge::concept::ast::{Block, Body, Concept, Name, NameForm, Property};
use crate::knowledge::concept::parse_descriptions;
use crate::knowledge::store::{Document, DocumentBuilder, Store};

/// The most individuals in one file. The counts of nested parts multiply, so a short file could describe billions.
const MAX_INDIVIDUALS: usize = 3_000_000;

/// The triples of a concept file, with the prefixes that it declares and any warnings.
pub struct Description {
    pub document: Document,
    pub prefixes: Vec<(String, String)>,
    /// The IRIs of the classes that the file defines by goals, in its order. [`define_classes`] adds those goals.
    pub defined: Vec<String>,
    pub warnings: Vec<Error>,
}

/// Turns the concept file `text` into the new triples of `source`. Terms that only the present contents of `source`
/// declare are treated as unknown.
pub fn describe(store: &Store, source: &str, file: &str, text: &str) -> Result<Description> {
    let mut schema = Schema::without(store, source);
    let parsed =
        parse_descriptions(text, &|prefix| schema.prefixes.contains(prefix)).map_err(|it| it.within(file, text))?;
    parsed.prefixes.iter().for_each(|(prefix, namespace)| schema.prefixes.declare(prefix, namespace));
    let mut describer = Describer {
        schema,
        text,
        document: DocumentBuilder::default(),
        classes: HashMap::new(),
        properties: HashMap::new(),
        roles: HashMap::new(),
        subjects: HashSet::new(),
        adopted: HashMap::new(),
        defined: Vec::new(),
        individuals: 0,
        warnings: Vec::new(),
    };
    describer.declare_classes(&parsed.classes).map_err(|it| it.within(file, text))?;
    for block in &parsed.blocks {
        describer.block(block).map_err(|it| it.within(file, text))?;
    }
    Ok(Description {
        document: describer.document.finish(),
        defined: describer.defined,
        prefixes: parsed.prefixes.iter().map(|(prefix, iri)| ((*prefix).to_owned(), (*iri).to_owned())).collect(),
        warnings: describer.warnings.into_iter().map(|warning| warning.within(file, text)).collect(),
    })
}

/// Counts the individuals that `count` copies of a concept with these parts make, nested parts included.
fn individuals<'c>(count: u32, parts: impl Iterator<Item = &'c Concept<'c>>) -> usize {
    let each = parts.map(|part| individuals(part.count, part.body.concepts.iter())).fold(1, usize::saturating_add);
    each.saturating_mul(count as usize)
}

struct Describer<'a> {
    schema: Schema<'a>,
    text: &'a str,
    document: DocumentBuilder,
    /// The classes that this file declares or has already looked up, by their names as written.
    classes: HashMap<&'a str, Class>,
    properties: HashMap<&'a str, (NamedNode, ValueKind)>,
    /// Caches the role that is inferred for a part from each combination of classes.
    roles: HashMap<Vec<TermId>, Link>,
    /// The nodes and activities described so far, which are kept to detect duplicates.
    subjects: HashSet<NamedNode>,
    /// The IRI of each argument of an imported tool that the file describes, by where its concept stands in the text.
    adopted: HashMap<*const u8, NamedNode>,
    /// The IRIs of the classes that this file defines by goals.
    defined: Vec<String>,
    individuals: usize,
    warnings: Vec<Error>,
}

/// A class that the file uses, which need not be in the store yet.
#[derive(Clone)]
struct Class {
    iri: NamedNode,
    /// The classes of the store that this class is known to be under. They are the class itself, if the store has it,
    /// and the superclasses that this file gives it.
    known: Vec<TermId>,
}

/// The property that links an owner to a part. `short_name` is the stem of the part's IRI, such as `gpu`.
#[derive(Clone)]
struct Link {
    iri: NamedNode,
    short_name: String,
    is_device: bool,
}

/// The properties and parts that stand directly in a block, and so apply to the nodes or activities in it.
#[derive(Clone, Copy, Default)]
struct Shared<'b, 'a> {
    properties: &'b [Property<'a>],
    parts: &'b [&'b Concept<'a>],
}

impl<'a> Describer<'a> {
    /// Describes the nodes and activities in a block. A named block of a node class that holds only parts and
    /// properties is itself a node.
    fn block(&mut self, block: &Block<'a>) -> Result<()> {
        let mut subjects = Vec::new();
        let mut parts = Vec::new();
        for concept in &block.body.concepts {
            match self.subject_root(concept)? {
                Some(root) => subjects.push((concept, root)),
                None => parts.push(concept),
            }
        }
        let shared = Shared { properties: &block.body.properties, parts: &parts };
        let kind = block.kind.and_then(|kind| self.class(kind).ok()).filter(|kind| self.is_under(kind, gm::NODE));
        let stray = parts.first().map(|part| part.name.text);
        match (&subjects[..], block.name.zip(kind), stray.or(shared.properties.first().map(|it| it.name.text))) {
            ([], Some((name, kind)), Some(_)) => {
                self.count_towards_limit(1, parts.iter().copied(), name)?;
                self.subject(name, "", &[kind], gm::NODE, &Body::default(), shared)?
            }
            ([], _, Some(stray)) => {
                let error = self.error(Code::BadRequest, format!("`{stray}` belongs to no node or activity"), stray);
                return Err(
                    error.with_help("put it inside `concept NAME : Node { … }`, or declare a class with `class`")
                );
            }
            ([_, _, ..], ..) if let Some(stray) = stray => {
                let error =
                    self.error(Code::Ambiguous, format!("`{stray}` stands beside several nodes or activities"), stray);
                return Err(error.with_help("put it inside the one that it belongs to"));
            }
            _ => {}
        }
        for (concept, root) in subjects {
            self.count_towards_limit(
                concept.count,
                concept.body.concepts.iter().chain(parts.iter().copied()),
                concept.name,
            )?;
            let classes = match root {
                gm::NODE | gm::GPU_BUILD => concept.bases.iter().map(|base| self.class(*base)).collect(),
                _ => self.classes_of(concept),
            }?;
            for number in 1..=concept.count {
                let suffix = if concept.count > 1 { format!("-{number}") } else { String::new() };
                self.subject(concept.name, &suffix, &classes, root, &concept.body, shared)?;
            }
        }
        self.warn_of_metas(&block.body.metas);
        Ok(())
    }

    /// Adds `count` individuals with these parts to the file's total, and fails if that passes the limit. It is called
    /// before any of them is made.
    fn count_towards_limit<'c>(
        &mut self,
        count: u32,
        parts: impl Iterator<Item = &'c Concept<'c>>,
        title: Name<'a>,
    ) -> Result<()> {
        self.individuals = self.individuals.saturating_add(individuals(count, parts));
        if self.individuals > MAX_INDIVIDUALS {
            let message = format!("a file describes at most {MAX_INDIVIDUALS} individuals");
            return Err(self.error(Code::TooLarge, message, title.text));
        }
        Ok(())
    }

    /// Returns `gm:Node`, `gm:Activity` or `gm:GpuBuild` if the concept describes one of those, and `None` if it describes a part.
    fn subject_root(&mut self, concept: &Concept<'a>) -> Result<Option<TermId>> {
        self.refuse_defined_classes(concept)?;
        let mut classes = concept.bases.iter().map(|base| self.class(*base)).filter_map(Result::ok).collect::<Vec<_>>();
        if concept.bases.is_empty() && concept.role.is_none() {
            classes.push(self.class(concept.name).map_err(|error| {
                error.with_help(format!("give it a base, as in `concept {} : Node`", concept.name.text))
            })?);
            if self.is_under(&classes[0], gm::NODE) {
                let error = self.error(Code::Syntax, "a node needs a name", concept.name.text);
                return Err(error.with_help(format!("write `concept NAME : {}`", concept.name.text)));
            }
        }
        let root = [gm::NODE, gm::ACTIVITY, gm::GPU_BUILD]
            .into_iter()
            .find(|root| classes.iter().any(|class| self.is_under(class, *root)));
        if root.is_none() {
            self.classes_of(concept)?;
        }
        Ok(root.filter(|_| concept.role.is_none()))
    }

    /// Describes one node, activity or build. `suffix` tells apart the copies of a concept that has a count.
    fn subject(
        &mut self,
        title: Name<'a>,
        suffix: &str,
        classes: &[Class],
        root: TermId,
        body: &Body<'a>,
        shared: Shared<'_, 'a>,
    ) -> Result<()> {
        let is_overridden = |it: &&Property<'_>| body.properties.iter().any(|own| own.name.text == it.name.text);
        let defaults = shared.properties.iter().filter(|it| !is_overridden(it));
        let properties: Vec<_> = body.properties.iter().chain(defaults).collect();
        let [stated_name, site] = ["name", "site"].map(|local| self.stated(&properties, local));
        let title_iri = self.at(title.text, self.schema.iri(title))?;
        let written = if let NameForm::Local(local) = title.form {
            local
        } else {
            vocab::local_name(title_iri.as_deref().unwrap_or_default())
        };
        let mut name = format!("{}{suffix}", stated_name.as_deref().unwrap_or(written));
        let store = self.schema.store;
        let imported =
            if root == gm::ACTIVITY { self.imported_tool(title, &name, title_iri.as_deref(), body)? } else { None };
        if let Some(own) = imported.and_then(|tool| store.text_of(tool, gm::NAME)) {
            name = own.to_owned();
        }
        let iri = match &title_iri {
            _ if let Some(tool) = imported => store.terms.text(tool).to_owned(),
            Some(iri) => format!("{iri}{suffix}"),
            None if root == gm::NODE => vocab::node_iri(site.as_deref(), &name),
            None if root == gm::GPU_BUILD => format!("{}{}", vocab::BUILD, segment(&name)),
            None => format!("{GM}activity:{}", segment(&name)),
        };
        let iri = self.valid_iri(iri, title.text)?;
        if !self.subjects.insert(iri.clone()) {
            return Err(self.error(Code::Conflict, format!("`{name}` is described twice"), title.text));
        }
        self.document.add(&iri, &vocab::ours("name"), &Literal::from(name));
        // `concept x : A` also defines the activity class x. A concept with no base is only a member of its class.
        if let (gm::ACTIVITY, [_, .., own]) = (root, classes) {
            self.document.add(&iri, &vocab::ours("defines"), &own.iri);
        }
        let name_property = vocab::ours("name");
        let mut owner = Owner::new(iri);
        for property in properties {
            if stated_name.is_none() || self.property(property)?.0 != name_property {
                self.value(owner.iri.as_ref(), property)?;
            }
        }
        self.individual(&mut owner, classes, body)?;
        shared.parts.iter().try_for_each(|part| self.part(&mut owner, part))
    }

    /// Adds as many parts to `owner` as the concept's count says.
    fn part(&mut self, owner: &mut Owner, concept: &Concept<'a>) -> Result<()> {
        self.refuse_defined_classes(concept)?;
        let mut classes = self.classes_of(concept)?;
        let mut link = self.link(concept, &classes)?;
        // A part under `runs` describes a deployment of the activity, and not a new activity. So the activity's classes
        // are not given to the part.
        let mut deployed = None;
        if link.iri == vocab::ours("runs") {
            deployed = classes.pop();
            classes.clear();
        }
        if deployed.is_some() {
            link = Link { iri: vocab::ours("hasDeployment"), short_name: "deployment".to_owned(), is_device: false };
        }
        let is_unnamed = self.stated(&concept.body.properties.iter().collect::<Vec<_>>(), "name").is_none();
        for _ in 0..concept.count {
            let iri = match self.adopted.get(&concept.name.text.as_ptr()) {
                Some(imported) => {
                    self.document.add(&owner.iri, &link.iri, imported);
                    imported.clone()
                }
                None => owner.add_part(
                    &mut self.document,
                    link.iri.as_ref(),
                    &link.short_name,
                    link.is_device && is_unnamed,
                ),
            };
            if let Some(activity) = &deployed {
                self.document.add(&iri, &vocab::ours("deploys"), &activity.iri);
            }
            concept.body.properties.iter().try_for_each(|property| self.value(iri.as_ref(), property))?;
            self.individual(&mut Owner::new(iri), &classes, &concept.body)?;
        }
        Ok(())
    }

    /// Adds an individual's types, `meta` entries and parts. The caller adds its properties.
    fn individual(&mut self, owner: &mut Owner, classes: &[Class], body: &Body<'a>) -> Result<()> {
        classes.iter().for_each(|class| self.document.add(&owner.iri, rdf::TYPE, &class.iri));
        self.metas(owner, &body.metas);
        body.concepts.iter().try_for_each(|part| self.part(owner, part))
    }

    /// Returns the role of a part: the one that is named with `as`, or else the one that its classes imply.
    fn link(&mut self, concept: &Concept<'a>, classes: &[Class]) -> Result<Link> {
        let known = |schema: &Schema<'_>, id| {
            let role = schema.role(id);
            let short_name = vocab::local_name(role.term.name.trim_end_matches('>')).to_owned();
            Link { iri: NamedNode::new_unchecked(role.term.iri), short_name, is_device: role.is_device }
        };
        if let Some(name) = concept.role {
            let (iri, kind) = self.known_or_new_property(name, false, ValueKind::Part)?;
            if !matches!(kind, ValueKind::Part | ValueKind::Resource | ValueKind::Undeclared) {
                return Err(self.error(Code::BadValue, format!("`{}` has values, not parts", name.text), name.text));
            }
            return Ok(match self.schema.property(name) {
                Ok(id) => known(&self.schema, id),
                Err(_) => Link { short_name: vocab::local_name(iri.as_str()).to_owned(), iri, is_device: false },
            });
        }
        let ids: Vec<_> = classes.iter().flat_map(|class| &class.known).copied().collect();
        if !self.roles.contains_key(&ids) {
            let role = self.at(concept.name.text, self.schema.role_for(&ids, concept.name.text))?;
            self.roles.insert(ids.clone(), known(&self.schema, role));
        }
        Ok(self.roles[&ids].clone())
    }

    fn valid_iri(&self, iri: String, culprit: &str) -> Result<NamedNode> {
        NamedNode::new(iri).map_err(|cause| self.error(Code::BadValue, format!("not a valid IRI: {cause}"), culprit))
    }

    /// Points an error at `culprit`, which is a slice of the file's text.
    fn at<T>(&self, culprit: &str, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| error.at(Span::of(culprit, self.text)))
    }

    fn error(&self, code: Code, message: impl Into<String>, culprit: &str) -> Error {
        Error::new(code, message).at(Span::of(culprit, self.text))
    }
}
