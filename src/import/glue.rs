//! GLUE 2, in its XML and JSON renderings. An execution environment is a kind of node, of which there are so many.

use std::collections::HashSet;

use serde_json::Value;

use super::{File, Format, Inventory, Machine, Properties, parts, xml};
use crate::diagnostic::{Code, Error, Result};

pub const FORMAT: Format =
    Format { name: "glue", wants: |path| path.ends_with(".xml") || path.ends_with(".json"), read };

const MAX_NODES: usize = 1_000_000;

#[derive(Default)]
struct Environment {
    /// Its attributes, some of which may be repeated.
    fields: Vec<(String, String)>,
    site: Option<String>,
    manager: Option<String>,
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    let mut stems = HashSet::new();
    for &file in files {
        for environment in if file.text.trim_start().starts_with('<') { from_xml(file)? } else { from_json(file)? } {
            let names = ["Name", "ID"].into_iter().filter_map(|key| environment.text(key));
            let stem = names
                .chain(["node"])
                .find(|stem| stems.insert((environment.site.clone(), (*stem).to_owned())))
                .unwrap_or("node");
            add_instances(&mut inventory.machines, stem, &environment)
                .map_err(|error| error.about(format!("{}, environment {stem}", file.path)))?;
        }
    }
    Ok(inventory)
}

fn from_xml(file: File<'_>) -> Result<Vec<Environment>> {
    let document = xml::parse(file)?;
    // Some renderings use an entity's name for references to it too, and those have no children.
    let entities =
        |kind| document.descendants().filter(move |it| xml::name(*it) == kind && xml::elements(*it).next().is_some());
    let environments = entities("ExecutionEnvironment").map(|element| {
        // The enclosing entity in the nested rendering; in the flat one, the only one.
        let related = |kind, key| {
            let only = entities(kind).next().filter(|_| entities(kind).nth(1).is_none());
            xml::field(element.ancestors().find(|it| xml::name(*it) == kind).or(only)?, key)
        };
        let extensions = element.descendants().filter(|it| xml::name(*it) == "Extension").filter_map(|it| {
            let value = xml::field(it, "Value").unwrap_or(xml::text(it));
            Some(("OtherInfo".to_owned(), format!("{}={value}", it.attribute("Key").or(xml::field(it, "Key"))?)))
        });
        Environment {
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
    });
    Ok(environments.collect())
}

fn from_json(file: File<'_>) -> Result<Vec<Environment>> {
    let document: Value = file.json()?;
    let each = |value: &Value| {
        value.as_array().cloned().unwrap_or_else(|| Vec::from_iter((!value.is_null()).then(|| value.clone())))
    };
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let only = |kind: &str, key: &str| {
        if let [entity] = &each(&document[kind])[..] { entity[key].as_str().map(str::to_owned) } else { None }
    };
    let environments = each(&document["ExecutionEnvironment"]).into_iter().map(|entity| {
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
        Environment {
            fields: fields.chain(extensions).collect(),
            site,
            manager: only("ComputingManager", "ProductName"),
        }
    });
    Ok(environments.collect())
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

/// Names them `stem-1` and so on. GLUE says only how many are unavailable, so those are the last ones.
fn add_instances(machines: &mut Vec<Machine>, stem: &str, environment: &Environment) -> Result<()> {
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
        // Some publishers count cores here, which shows in its being the number of logical CPUs.
        .number("sockets", known("PhysicalCPUs")?.filter(|sockets| Some(*sockets) != cpus))
        .number("memory", known("MainMemorySize")?.map(|megabytes| megabytes * 1e6))
        .text("cluster", [stem])
        .text("feature", environment.all("OtherInfo"));
    let clock = known("CPUClockSpeed")?.map(|megahertz| megahertz * 1e6);
    let mut parts = vec![parts::processor(text("Platform"), text("CPUVendor"), text("CPUModel"), clock)];
    parts.extend(text("OSName").or(text("OSFamily")).map(|name| {
        // Where the name is only the family's, the version is the kernel's.
        let kind =
            if text("OSFamily").is_some_and(|it| it.eq_ignore_ascii_case(name) && it.eq_ignore_ascii_case("linux")) {
                "kernel"
            } else {
                "version"
            };
        parts::system(name, Properties::default().text(kind, text("OSVersion"))).hinting(text("OSFamily"))
    }));
    parts.extend(environment.all("NetworkInfo").map(parts::network));
    parts.extend(environment.manager.as_deref().map(|name| parts::queue_system(name, None)));
    machines.extend((1..=count).map(|number| Machine {
        name: format!("{stem}-{number}"),
        site: environment.site.clone(),
        properties: properties.clone().text("state", (number > available).then_some("down")),
        parts: parts.clone(),
        ..Machine::default()
    }));
    Ok(())
}
