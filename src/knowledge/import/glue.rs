//! Imports GLUE 2, in its XML and JSON renderings. An execution environment describes a kind of node, and says how many
//! instances of it there are.

mod accelerators;

use std::collections::HashSet;

use serde_json::Value;

use super::notices::Notices;
use super::{File, Format, Inventory, Machine, Properties, parts, xml};
use crate::base::diagnostic::{Code, Error, Result};

pub const FORMAT: Format =
    Format { name: "glue", wants: |path| path.ends_with(".xml") || path.ends_with(".json"), read };

const MAX_NODES: usize = 1_000_000;

/// The kinds of entity that say how many accelerators a whole service has, and not which nodes have them.
const ACCELERATOR_TOTALS: [&str; 2] = ["ComputingManagerAcceleratorInfo", "ComputingShareAcceleratorInfo"];

/// What one file says about nodes.
struct Document {
    environments: Vec<Environment>,
    accelerators: Vec<Environment>,
    has_accelerator_totals: bool,
}

/// One `ExecutionEnvironment` or `AcceleratorEnvironment`, whichever rendering it was read from.
#[derive(Default)]
struct Environment {
    /// The environment's attributes, as names and values. A name may be repeated.
    fields: Vec<(String, String)>,
    /// The IDs of the entities that the environment is associated with, or is nested in.
    associations: Vec<String>,
    site: Option<String>,
    /// The name of the batch system that manages the nodes.
    manager: Option<String>,
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    let mut stems = HashSet::new();
    let mut last_number = 1;
    let mut notices = Notices::default();
    for &file in files {
        let document = if file.text.trim_start().starts_with('<') { from_xml(file)? } else { from_json(file)? };
        for environment in &document.environments {
            // The nodes' names start with a stem, which is the first of these that no other environment of the site has
            // taken: the environment's name, its ID, `node`, and `node` with a number.
            let mut claim = |stem: &str| stems.insert((environment.site.clone(), stem.to_owned()));
            let names = ["Name", "ID"].into_iter().filter_map(|key| environment.text(key));
            let stem = match names.chain(["node"]).find(|name| claim(name)) {
                Some(name) => name.to_owned(),
                None => loop {
                    last_number += 1;
                    let numbered = format!("node{last_number}");
                    if claim(&numbered) {
                        break numbered;
                    }
                },
            };
            let mut messages = Vec::new();
            let template = accelerators::machine(&document, environment, &mut messages);
            let first = inventory.machines.len();
            add_instances(&mut inventory.machines, &stem, environment, &template)
                .map_err(|error| error.about(format!("{}, environment {stem}", file.path)))?;
            for machine in &inventory.machines[first..] {
                notices.add(&machine.name, messages.clone());
            }
        }
    }
    inventory.warnings.extend(notices.into_warnings());
    Ok(inventory)
}

fn from_xml(file: File<'_>) -> Result<Document> {
    let document = xml::parse(file)?;
    // Some renderings give a reference to an entity the same element name as the entity. References have no child
    // elements, so elements without any are skipped.
    let entities =
        |kind| document.descendants().filter(move |it| xml::name(*it) == kind && xml::elements(*it).next().is_some());
    let environment = |element: roxmltree::Node<'_, '_>| {
        // This reads a field of the entity of the given kind that the environment belongs to. In the nested rendering,
        // that entity encloses the environment. In the flat rendering, it is known only if the document has just one of
        // its kind.
        let related = |kind, key| {
            let only = entities(kind).next().filter(|_| entities(kind).nth(1).is_none());
            xml::field(element.ancestors().find(|it| xml::name(*it) == kind).or(only)?, key)
        };
        let extensions = element.descendants().filter(|it| xml::name(*it) == "Extension").filter_map(|it| {
            let value = xml::field(it, "Value").unwrap_or(xml::text(it));
            Some(("OtherInfo".to_owned(), format!("{}={value}", it.attribute("Key").or(xml::field(it, "Key"))?)))
        });
        let references = xml::elements(element).filter(|it| xml::name(*it) == "Associations").flat_map(xml::elements);
        let enclosing = element.ancestors().skip(1).filter_map(|it| xml::field(it, "ID"));
        Environment {
            associations: references.map(xml::text).chain(enclosing).map(str::to_owned).collect(),
            fields: xml::elements(element)
                .map(|it| (xml::name(it).to_owned(), xml::text(it).to_owned()))
                .chain(extensions)
                .collect(),
            site: xml::field(document.root_element(), "SiteID")
                .or_else(|| related("AdminDomain", "Name"))
                .map(str::to_owned),
            manager: related("ComputingManager", "ProductName")
                .or_else(|| related("ComputingManager", "Name"))
                .map(str::to_owned),
        }
    };
    Ok(Document {
        environments: entities("ExecutionEnvironment").map(environment).collect(),
        accelerators: entities("AcceleratorEnvironment").map(environment).collect(),
        has_accelerator_totals: ACCELERATOR_TOTALS.into_iter().any(|kind| entities(kind).next().is_some()),
    })
}

fn from_json(file: File<'_>) -> Result<Document> {
    let document: Value = file.json()?;
    // A field may hold an array, a single value or nothing.
    let each = |value: &Value| match value {
        Value::Array(items) => items.clone(),
        Value::Null => Vec::new(),
        single => vec![single.clone()],
    };
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let only = |kind: &str, key: &str| {
        if let [entity] = &each(&document[kind])[..] { entity[key].as_str().map(str::to_owned) } else { None }
    };
    let environment = |entity: Value| {
        let fields = entity
            .as_object()
            .into_iter()
            .flatten()
            .flat_map(|(key, values)| each(values).into_iter().map(move |it| (key.clone(), text(&it))));
        let extensions = entity["Extension"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, it)| ("OtherInfo".to_owned(), format!("{key}={}", text(it))));
        let site = only("AdminDomain", "Name").or_else(|| only("Location", "Name"));
        let references = entity["Associations"].as_object().into_iter().flatten().flat_map(|(_, ids)| each(ids));
        Environment {
            associations: references.map(|id| text(&id)).collect(),
            fields: fields.chain(extensions).collect(),
            site,
            manager: only("ComputingManager", "ProductName"),
        }
    };
    Ok(Document {
        environments: each(&document["ExecutionEnvironment"]).into_iter().map(environment).collect(),
        accelerators: each(&document["AcceleratorEnvironment"]).into_iter().map(environment).collect(),
        has_accelerator_totals: ACCELERATOR_TOTALS.into_iter().any(|kind| !each(&document[kind]).is_empty()),
    })
}

impl Environment {
    fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.fields.iter().filter(move |(own, value)| own == key && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    fn text<'a>(&'a self, key: &'a str) -> Option<&'a str> {
        self.all(key).next()
    }

    fn number(&self, key: &str) -> Result<Option<f64>> {
        self.text(key)
            .map(|it| it.parse().map_err(|_| Error::new(Code::BadValue, format!("its {key}, `{it}`, is not a number"))))
            .transpose()
    }
}

/// Adds a machine for each instance of the environment, named `stem-1`, `stem-2` and so on. GLUE says only how many
/// instances are unavailable, so the last ones are marked as down. `template` has the accelerators of each instance.
fn add_instances(machines: &mut Vec<Machine>, stem: &str, environment: &Environment, template: &Machine) -> Result<()> {
    let text = |key| environment.text(key);
    let known = |key| environment.number(key).map(|it| it.filter(|number| *number > 0.0));
    let count = environment.number("TotalInstances")?.unwrap_or(1.0) as usize;
    if count.saturating_add(machines.len()) > MAX_NODES {
        return Err(Error::new(Code::TooLarge, format!("an inventory has at most {MAX_NODES} nodes")));
    }
    let available = count.saturating_sub(known("UnavailableInstances")?.unwrap_or(0.0) as usize);
    let cpus = known("LogicalCPUs")?;
    let properties = Properties::default()
        .number("totalCPUs", cpus)
        // Some publishers give the number of cores as `PhysicalCPUs`, so that field is not taken as the sockets if it
        // equals `LogicalCPUs`.
        .number("sockets", known("PhysicalCPUs")?.filter(|sockets| Some(*sockets) != cpus))
        .number("memory", known("MainMemorySize")?.map(|megabytes| megabytes * 1e6))
        .text("cluster", [stem])
        .text("feature", environment.all("OtherInfo"));
    let clock = known("CPUClockSpeed")?.map(|megahertz| megahertz * 1e6);
    let mut parts = vec![parts::processor(text("Platform"), text("CPUVendor"), text("CPUModel"), clock)];
    if let Some(name) = text("OSName").or(text("OSFamily")) {
        // If the name is just "linux" and not a distribution, the version is the kernel's.
        let is_plain_linux =
            text("OSFamily").is_some_and(|it| it.eq_ignore_ascii_case(name) && it.eq_ignore_ascii_case("linux"));
        let property = if is_plain_linux { "kernel" } else { "version" };
        let version = Properties::default().text(property, text("OSVersion"));
        parts.push(parts::system(name, version).with_hints(text("OSFamily")));
    }
    parts.extend(environment.all("NetworkInfo").map(parts::network));
    if let Some(manager) = &environment.manager {
        parts.push(parts::queue_system(manager, None));
    }
    parts.extend_from_slice(&template.parts);
    machines.extend((1..=count).map(|number| Machine {
        name: format!("{stem}-{number}"),
        site: environment.site.clone(),
        properties: properties.clone().text("state", (number > available).then_some("down")),
        parts: parts.clone(),
        gpu_list: template.gpu_list,
        ..Machine::default()
    }));
    Ok(())
}
