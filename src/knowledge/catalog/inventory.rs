//! Turns the machines of an imported inventory into triples.

use std::collections::{HashMap, HashSet};

use oxigraph::model::vocab::rdf;
use oxigraph::model::{Literal, NamedNode};

use super::names::{Recogniser, Recognition};
use super::owner::Owner;
use super::{Role, Schema, ValueKind};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::parallel;
use crate::base::values::{Dimension, NodeKey, TermId};
use crate::base::vocab::{self, ours};
use crate::knowledge::import::{Extra, GpuList, Inventory, Machine, Part, Properties};
use crate::knowledge::store::{Datum, DocumentBuilder, Store, number_literal};

const MIN_MACHINES_PER_THREAD: usize = 1_000;

/// Returns the triples for the inventory's machines and tools, in a builder to which more can be added. Also returns a
/// warning if the tools use unknown classes.
pub fn describe_inventory(
    store: &Store,
    source: &str,
    inventory: &Inventory,
) -> Result<(DocumentBuilder, Option<Error>)> {
    let mut seen = HashSet::new();
    if let Some(machine) = inventory.machines.iter().find(|it| !seen.insert((&it.site, &it.name))) {
        let key = NodeKey { name: machine.name.as_str().into(), site: machine.site.as_deref().map(Into::into) };
        return Err(Error::new(Code::Conflict, format!("the inventory describes the node `{key}` twice")));
    }
    let share = inventory.machines.len().div_ceil(*parallel::CORES).max(MIN_MACHINES_PER_THREAD);
    let shares = parallel::map(inventory.machines.chunks(share).collect(), |it| describe_machines(store, source, it));
    let mut shares = shares.into_iter();
    let mut document = shares.next().transpose()?.unwrap_or_default();
    for share in shares {
        document.append(&share?.finish());
    }
    let warning = super::toolbox::describe_tools(store, source, inventory, &mut document)?;
    Ok((document, warning))
}

fn describe_machines(store: &Store, source: &str, machines: &[Machine]) -> Result<DocumentBuilder> {
    let mut writer = Writer {
        schema: Schema::of(store),
        source,
        document: DocumentBuilder::default(),
        roles: HashMap::new(),
        classes_by_hints: HashMap::new(),
    };
    for machine in machines {
        let iri = NamedNode::new_unchecked(vocab::node_iri(machine.site.as_deref(), &machine.name));
        writer.document.add(&iri, rdf::TYPE, &ours("Node"));
        writer.properties(&iri, &Properties::default().text("name", [&machine.name]).text("site", &machine.site));
        writer.properties(&iri, &machine.properties);
        machine.extras.iter().for_each(|(name, value)| writer.extra(&iri, name, value));
        writer.parts(iri, machine)?;
    }
    Ok(writer.document)
}

/// The cache key for the classes that a part gets from its hints. It holds the part's role, names and hints.
type HintKey<'a> = (&'static str, Vec<&'a str>, &'a [String]);

struct Writer<'a> {
    schema: Schema<'a>,
    source: &'a str,
    document: DocumentBuilder,
    /// The roles that have been looked up so far, by local name.
    roles: HashMap<&'static str, (Role, Option<Recogniser<'a>>)>,
    /// Caches the results of `to_be_stated`, since many parts of an inventory are alike.
    classes_by_hints: HashMap<HintKey<'a>, Recognition>,
}

impl<'a> Writer<'a> {
    /// Adds a machine's parts with the links between them, and says whether its list of GPUs is whole.
    fn parts(&mut self, node: NamedNode, machine: &'a Machine) -> Result<()> {
        let gpus = ours("hasGpu");
        match machine.gpu_list {
            GpuList::Complete if !machine.lists_gpus() => self.document.add(&node, &ours("hasNo"), &gpus),
            GpuList::Incomplete if !self.keep_earlier_cards(&node, machine) => {
                self.document.add(&node, &ours("mayHave"), &gpus);
            }
            _ => {}
        }
        let mut owner = Owner::new(node);
        let iris = machine.parts.iter().map(|part| self.part(&mut owner, part)).collect::<Result<Vec<_>>>()?;
        for (iri, part) in iris.iter().zip(&machine.parts) {
            for (property, other) in &part.links {
                self.document.add(iri, &ours(property), &iris[*other]);
            }
        }
        Ok(())
    }

    /// If the machine's driver did not answer, repeats the cards that this source listed before, so that they keep their
    /// identities while they are down. Returns whether there were any.
    fn keep_earlier_cards(&mut self, node: &NamedNode, machine: &Machine) -> bool {
        let store = self.schema.store;
        let has_fault = machine.properties.texts.iter().any(|(property, _)| *property == "gpuFault");
        let earlier = store.terms.find(node).zip(store.sources.graphs_of(self.source).next());
        let Some((node, graph)) = earlier.filter(|_| has_fault) else { return false };
        let roles = [vocab::gm::HAS_GPU, vocab::gm::HAS_SLICED_GPU, vocab::gm::HAS_MIG_SLICE];
        let links: Vec<_> =
            graph.triples.matching([Some(node), None, None]).filter(|it| roles.contains(&it[1])).collect();
        for &link in &links {
            let about_card = graph.triples.matching([Some(link[2]), None, None]);
            about_card.chain([link]).for_each(|fact| self.document.add_to(None, store.decode(fact)));
        }
        !links.is_empty()
    }

    /// Adds one part of `owner`, with its properties and the classes that its hints give it. Returns the part's IRI.
    fn part(&mut self, owner: &mut Owner, part: &'a Part) -> Result<NamedNode> {
        let store = self.schema.store;
        let link = ours(part.role);
        if !self.roles.contains_key(part.role) {
            let missing = || Error::new(Code::Unsupported, "inventories need the foundation ontology");
            let id = store.terms.find(&link).ok_or_else(missing)?;
            self.roles.insert(part.role, (self.schema.role(id), Recogniser::for_role(store, id)));
        }
        let (role, recogniser) = &self.roles[part.role];
        // Devices and parts such as the system or processor get the same IRI from every source, so that their
        // descriptions merge. Lists of disks or software need not line up between sources, so their IRIs include the
        // source's name.
        let is_same_in_all_sources = role.is_device
            || recogniser.as_ref().is_some_and(|it| store.is_a(it.family(), vocab::gm::EXCLUSIVE_TAXONOMY));
        // A card that is cut into slices is numbered with the whole ones, as its driver does.
        let is_sliced = role.term.id == vocab::gm::HAS_SLICED_GPU;
        let stem = match is_same_in_all_sources {
            _ if is_sliced => "gpu".to_owned(),
            true => role.term.name.clone(),
            false => format!("{}-{}", self.source, role.term.name),
        };
        let iri = owner.add_part(&mut self.document, link.as_ref(), &stem, role.is_device || is_sliced);
        if let Some(recogniser) = recogniser {
            let names =
                part.properties.texts.iter().filter(|(property, _)| *property == store.plain_text(recogniser.named_by));
            let key = (part.role, names.map(|(_, name)| name.as_str()).collect(), &part.hints[..]);
            let found = self
                .classes_by_hints
                .entry(key)
                .or_insert_with_key(|(_, names, hints)| to_be_stated(&self.schema, recogniser, names, hints));
            found.classes.iter().for_each(|class| self.document.add(&iri, rdf::TYPE, store.terms.term(*class)));
            let states_memory = part.properties.numbers.iter().any(|(property, _)| *property == "memory");
            if let Some(size) = found.size.filter(|_| !states_memory) {
                self.document.add(&iri, &ours("memory"), &number_literal(size));
            }
        }
        self.properties(&iri, &part.properties);
        Ok(iri)
    }

    /// Adds a site-specific value. It goes under our property of that name if there is one that holds texts or
    /// quantities, and otherwise under a property in the user's namespace.
    fn extra(&mut self, subject: &NamedNode, name: &str, value: &Extra) {
        let property = match self.schema.store.terms.find(&ours(name)).map(|id| self.schema.value_kind(id)) {
            Some(ValueKind::Text | ValueKind::Quantity(_)) => ours(name),
            _ => NamedNode::new_unchecked(format!("{}{}", vocab::USER, vocab::segment(name))),
        };
        match value {
            Extra::Text(text) => self.document.add(subject, &property, &Literal::from(text.as_str())),
            Extra::Quantity(quantity) => {
                self.document.add(subject, &property, &number_literal(quantity.value));
                if quantity.dimension != Dimension::Pure && property != ours(name) {
                    self.document.add(&property, &ours("dimension"), &ours(quantity.dimension.name()));
                }
            }
        }
    }

    fn properties(&mut self, subject: &NamedNode, properties: &Properties) {
        for (property, number) in properties.numbers.iter().filter(|(_, number)| number.is_finite()) {
            self.document.add(subject, &ours(property), &number_literal(*number));
        }
        for (property, text) in &properties.texts {
            self.document.add(subject, &ours(property), &Literal::from(text.as_str()));
        }
    }
}

/// Returns what has to be stated of a part: the classes that `hints` add to those of its `names`, and the memory that a
/// card's name gives. The classes of `names` are not stated, so that a class which is loaded later still applies.
fn to_be_stated(schema: &Schema<'_>, recogniser: &Recogniser<'_>, names: &[&str], hints: &[String]) -> Recognition {
    let by_names: Vec<_> = names.iter().map(|name| recogniser.recognise(name, &[])).collect();
    let mut classes: Vec<_> = by_names.iter().flat_map(|found| found.classes.iter().copied()).collect();
    let named = classes.len();
    for hint in hints {
        let mut hinted = recogniser.recognise(hint, &classes).classes;
        hinted.retain(|hinted| !classes.iter().any(|class| schema.taxonomy().is_under(*class, *hinted)));
        classes.extend(hinted);
    }
    let size = by_names.iter().find_map(|found| found.size).and_then(|size| card_memory(schema.store, &classes, size));
    Recognition { classes: classes.split_off(named), size, ..Recognition::default() }
}

/// Returns the memory of one card whose name gives `size`. In `K80 24GB` that size is the board's, in `GH200 480GB` the
/// processor's, and in `DGX A100 640GB` the whole machine's.
pub(super) fn card_memory(store: &Store, classes: &[TermId], size: f64) -> Option<f64> {
    let sizes = |property| {
        let values = classes.iter().flat_map(move |class| store.facts.objects(*class, property));
        values.filter_map(|value| Datum::of(store.terms.literal(value)?).number())
    };
    let sold = || sizes(vocab::gm::MODEL_MEMORY);
    if sizes(vocab::gm::TOTAL_MEMORY).any(|total| total == size) {
        let share = sold().filter(|each| *each < size && size % each == 0.0).reduce(f64::max);
        return share.or(sold().reduce(f64::min));
    }
    // Cards with twice their model's memory exist, but none with more.
    sold().reduce(f64::max).is_none_or(|largest| size < 3.0 * largest).then_some(size)
}
