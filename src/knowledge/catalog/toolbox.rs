//! Turns the tools of an imported registry into triples.

use std::collections::{BTreeSet, HashMap, HashSet};

use oxigraph::model::vocab::rdf;
use oxigraph::model::{Literal, NamedNode, TermRef};
use xxhash_rust::xxh3::xxh3_64;

use super::Schema;
use super::owner::Owner;
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::base::vocab::{GM, local_name, ours, owl, rdfs, segment};
use crate::knowledge::concept::ast::{Name, NameForm};
use crate::knowledge::import::{Inventory, Signature, Tool};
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
        let iri = NamedNode::new_unchecked(format!("{GM}activity:{}/{}", segment(source), segment(&tool.name)));
        writer.tool(iri, tool).map_err(|error| error.about(format!("the tool `{}`", tool.name)))?;
    }
    Ok(writer.unknown.first().map(|example| {
        let count = counted(writer.unknown.len(), "class");
        Error::new(
            Code::NotFound,
            format!("{source}: no loaded ontology has {count} that it uses, such as <{example}>"),
        )
        .with_help("load the ontology, and then import this again; until then, an output feeds only inputs of its very classes")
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
        for (property, text) in tool.properties.texts.iter().map(|(it, text)| (*it, text)).chain([("name", &tool.name)])
        {
            self.document.add(&iri, &ours(property), &Literal::from(text.as_str()));
        }
        if tool.is_incomplete {
            self.document.add(&iri, &ours("incomplete"), &Literal::from(true));
        }
        let store = self.schema.store;
        let operations = self.classes(&tool.operations)?;
        let is_obsolete = |class: &NamedNode| {
            store.terms.find_iri(class.as_str()).is_some_and(|id| store.text_of(id, owl::DEPRECATED) == Some("true"))
        };
        // EDAM declares operations disjoint with its obsolete classes. So an obsolete operation goes under a property
        // of its own, since as a type it would be a contradiction.
        let (obsolete, current) = operations.into_iter().partition(is_obsolete);
        let topics = self.classes(&tool.topics)?;
        for (property, classes) in
            [(rdf::TYPE.into(), current), (ours("obsoleteOperation"), obsolete), (ours("topic"), topics)]
        {
            classes.iter().for_each(|class| self.document.add(&iri, &property, class));
        }
        let mut owner = Owner::new(iri);
        for (role, signatures) in [("input", &tool.inputs), ("output", &tool.outputs)] {
            signatures.iter().try_for_each(|signature| self.argument(&mut owner, role, signature))?;
        }
        Ok(())
    }

    /// Adds one input or output of a tool. The signature's first dimension is the data type; the others are formats.
    fn argument(&mut self, owner: &mut Owner, role: &str, signature: &'a Signature) -> Result<()> {
        let argument = owner.add_part(self.document, ours(role).as_ref(), role, false);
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
