//! Turns the tools of an imported registry into triples.

use std::collections::{BTreeSet, HashMap, HashSet};

use oxigraph::model::vocab::rdf;
use oxigraph::model::{Literal, NamedNode, TermRef};
use xxhash_rust::xxh3::xxh3_64;

use super::Schema;
use super::same_tool::described_tool;
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::base::vocab::{GM, gm, local_name, ours, rdfs, segment};
use crate::knowledge::concept::ast::{Name, NameForm};
use crate::knowledge::import::{Inventory, Properties, Signature, Tool, ToolArgument};
use crate::knowledge::store::{DocumentBuilder, Store};

/// Adds the tools and their taxonomies. Returns a warning if they use classes of which nothing is known.
pub fn describe_tools(
    store: &Store,
    source: &str,
    inventory: &Inventory,
    document: &mut DocumentBuilder,
) -> Result<Option<Error>> {
    let mut own = HashMap::new();
    for triple in inventory.taxonomies.iter().flat_map(|taxonomy| taxonomy.triples()) {
        document.add_to(None, triple);
        if let TermRef::NamedNode(class) = triple[0] {
            own.extend([(local_name(class.as_str()), class.as_str()), (class.as_str(), class.as_str())]);
        }
    }
    let mut writer = Writer { schema: Schema::without(store, source), document, own, unknown: BTreeSet::new() };
    let mut seen = HashSet::new();
    for tool in &inventory.tools {
        if !seen.insert(&tool.name) {
            return Err(Error::new(Code::Conflict, format!("the registry describes the tool `{}` twice", tool.name)));
        }
        let has_argument = |role, name: &str| {
            let arguments = if role == gm::INPUT { &tool.inputs } else { &tool.outputs };
            arguments.iter().any(|argument| argument.name.as_deref() == Some(name))
        };
        let iri = NamedNode::new_unchecked(match described_tool(store, source, &tool.name, has_argument) {
            Some(described) => store.terms.text(described).to_owned(),
            None => format!("{GM}activity:{}/{}", segment(source), segment(&tool.name)),
        });
        writer.tool(iri, tool).map_err(|error| error.about(format!("the tool `{}`", tool.name)))?;
    }
    Ok(writer.unknown.first().map(|example| {
        let count = counted(writer.unknown.len(), "class");
        Error::new(
            Code::NotFound,
            format!("{source}: no loaded ontology has {count} that it uses, such as <{example}>"),
        )
        .with_help("until the ontology is loaded, an output feeds only inputs of its very classes")
    }))
}

struct Writer<'a> {
    schema: Schema<'a>,
    document: &'a mut DocumentBuilder,
    /// The IRIs that the inventory's own taxonomies describe, keyed both by local name and by full IRI.
    own: HashMap<&'a str, &'a str>,
    /// The class IRIs that the tools use, but that no loaded ontology places in a hierarchy.
    unknown: BTreeSet<&'a str>,
}

impl<'a> Writer<'a> {
    fn tool(&mut self, iri: NamedNode, tool: &'a Tool) -> Result<()> {
        self.document.add(&iri, rdf::TYPE, &ours("Activity"));
        self.texts(&iri, &tool.properties.clone().text("name", [&tool.name]));
        self.flag(&iri, "incomplete", tool.is_incomplete);
        // A rule puts the tool into the classes of its operations, so that their ontology can be loaded afterwards.
        for (property, names) in [("operation", &tool.operations), ("topic", &tool.topics)] {
            self.classes(names)?.iter().for_each(|class| self.document.add(&iri, &ours(property), class));
        }
        for (role, arguments) in [("input", &tool.inputs), ("output", &tool.outputs)] {
            for (position, argument) in arguments.iter().enumerate() {
                self.argument(&iri, role, position, argument)?;
            }
        }
        Ok(())
    }

    fn texts(&mut self, subject: &NamedNode, properties: &Properties) {
        for (property, text) in &properties.texts {
            self.document.add(subject, &ours(property), &Literal::from(text.as_str()));
        }
    }

    fn flag(&mut self, subject: &NamedNode, property: &str, is_set: bool) {
        if is_set {
            self.document.add(subject, &ours(property), &Literal::from(true));
        }
    }

    /// The IRI of a tool's argument that has a name. It is the one that the argument has already, if a concept file
    /// describes it.
    fn named_argument(&self, tool: &NamedNode, role: &str, name: &str) -> NamedNode {
        let store = self.schema.store;
        let known = store.terms.find(tool).zip(store.terms.find(&ours(role)));
        let mut known = known.into_iter().flat_map(|(tool, role)| store.facts.objects(tool, role));
        NamedNode::new_unchecked(match known.find(|it| store.text_of(*it, gm::NAME) == Some(name)) {
            Some(described) => store.terms.text(described).to_owned(),
            None => format!("{}/{role}/{}", tool.as_str(), segment(name)),
        })
    }

    /// Adds one input or output of a tool.
    fn argument(&mut self, tool: &NamedNode, role: &str, position: usize, described: &'a ToolArgument) -> Result<()> {
        let argument = match &described.name {
            Some(name) => self.named_argument(tool, role, name),
            None => NamedNode::new_unchecked(format!("{}/{role}{position}", tool.as_str())),
        };
        self.document.add(tool, &ours(role), &argument);
        if let Some(name) = &described.name {
            self.document.add(&argument, &ours("name"), &Literal::from(name.as_str()));
            self.document.add(&argument, &ours("position"), &Literal::from(position as u64));
        }
        if let Some(input) = &described.same_format_as {
            let input = self.named_argument(tool, "input", input);
            self.document.add(&argument, &ours("sameFormatAs"), &input);
        }
        self.texts(&argument, &described.properties);
        self.flag(&argument, "optional", described.is_optional);
        self.flag(&argument, "collection", described.is_collection);
        self.signature(argument, role, &described.signature)
    }

    /// Adds an argument's type. The signature's first dimension is the data type; the others are formats.
    fn signature(&mut self, argument: NamedNode, role: &str, signature: &'a Signature) -> Result<()> {
        for (at, dimension) in signature.iter().enumerate() {
            let classes = self.classes(dimension)?;
            for class in &classes {
                // EDAM declares data disjoint with formats, so a format is an individual of its own and not a second
                // type of the argument.
                if at == 0 {
                    self.document.add(&argument, rdf::TYPE, class);
                } else {
                    let format = NamedNode::new_unchecked(format!("{GM}format:{}", segment(class.as_str())));
                    self.document.add(&argument, &ours("format"), &format);
                    self.document.add(&format, rdf::TYPE, class);
                }
            }
            // An input accepts any one of the classes. Equal sets of classes share one IRI.
            if role == "input" && classes.len() > 1 {
                let digest = xxh3_64(classes.iter().map(NamedNode::as_str).collect::<String>().as_bytes());
                let choice = NamedNode::new_unchecked(format!("{GM}choice:{digest:016x}"));
                self.document.add(&argument, &ours("accepts"), &choice);
                classes.iter().for_each(|class| self.document.add(&choice, &ours("alternative"), class));
            }
        }
        Ok(())
    }

    /// Resolves class names: first in the inventory's own taxonomies, then as IRIs, and then in the store.
    fn classes(&mut self, names: &'a [String]) -> Result<BTreeSet<NamedNode>> {
        let store = self.schema.store;
        let class = |name: &'a String| match self.own.get(name.as_str()) {
            Some(iri) => Ok(NamedNode::new_unchecked(*iri)),
            None if name.contains(':') => {
                if store.terms.find_iri(name).is_none_or(|id| store.facts.objects(id, rdfs::SUB_CLASS_OF).len() == 0) {
                    self.unknown.insert(name);
                }
                NamedNode::new(name)
                    .map_err(|cause| Error::new(Code::BadValue, format!("`{name}` is not an IRI: {cause}")))
            }
            None => match self.schema.foreign_class(Name { text: name, form: NameForm::Local(name) }) {
                Ok(id) => Ok(NamedNode::new_unchecked(store.terms.text(id))),
                Err(error) if error.help().is_some() => Err(error),
                Err(error) => Err(error.with_help("load its taxonomy first, or import the folder that holds both")),
            },
        };
        names.iter().map(class).collect()
    }
}
