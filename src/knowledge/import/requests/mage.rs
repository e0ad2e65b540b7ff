//! Translates the resource requests of Mage, the Marburg Ad hoc Grid Environment, into goals.

use roxmltree::Node;

use super::{Translation, number, quoted, word};
use crate::base::diagnostic::{Code, Result};
use crate::knowledge::import::{File, xml};

/// The types of parameter that are numbers. Each row has Mage's names for the type, our property, the unit, and whether
/// more is better.
const NUMERIC: [(&str, &str, &str, bool); 7] = [
    ("cpu clock cpuspeed", "clock", "MHz", true),
    ("cores cpucores", "cpus", "", true),
    ("ram memory", "memory", "MiB", true),
    ("disk diskspace", "storage.capacity", "MiB", true),
    ("uptime", "uptime", "s", true),
    ("load cpuload", "load", "", false),
    ("latency ping", "latency", "ms", false),
];

pub fn translate(file: File<'_>, root: Node<'_, '_>, translation: &mut Translation) -> Result<()> {
    let mut ranks = Vec::new();
    for element in xml::elements(root) {
        match xml::name(element) {
            "nodes" => translation.terms.nodes = Some(number(file, element)? as usize),
            "parameter" => ranks.extend(parameter(file, element, translation)?),
            other => translation.refuse(file, element, format!("`{other}`")),
        }
    }
    ranks.sort_by(|a: &(f64, String), b| a.0.total_cmp(&b.0));
    translation.terms.rank = ranks.into_iter().map(|(_, key)| key).reduce(|a, b| format!("{a}, {b}"));
    Ok(())
}

/// Adds the clause for one `parameter` element. If nodes are to be ranked by it, returns its position among the sort
/// keys, and the key.
fn parameter(file: File<'_>, element: Node<'_, '_>, translation: &mut Translation) -> Result<Option<(f64, String)>> {
    let child = |name| xml::elements(element).find(|child| xml::name(*child) == name);
    for other in xml::elements(element).filter(|it| !["name", "value", "modifier", "rank"].contains(&xml::name(*it))) {
        translation.refuse(file, other, format!("`{}`", xml::name(other)));
    }
    let operator = match child("modifier").map(|it| (it, xml::text(it).to_lowercase())) {
        Some((_, modifier)) if modifier == "orhigher" => ">=",
        Some((_, modifier)) if modifier == "orlower" => "<=",
        Some((place, modifier)) if !["equal", "equals", "exact", "exactly"].contains(&&*modifier) => {
            return Err(xml::error(file, place, Code::BadValue, "a modifier is orHigher, orLower or equal"));
        }
        _ => "=",
    };
    let kind = word(element.attribute("type").unwrap_or_default()).to_lowercase();
    let name = xml::field(element, "name");
    let value = xml::field(element, "value");
    let version = value.map(|it| format!("version {operator} {}", quoted(it))).unwrap_or_default();
    // A benchmark's result is looked for in the node's property that has the benchmark's name. The result is usually a
    // time, so less is better.
    let benchmark = name.filter(|_| kind.ends_with("benchmark") || kind == "custom").map(word);
    let numeric = NUMERIC.into_iter().find(|(names, ..)| names.split(' ').any(|it| it == kind));
    let numeric = numeric.or(benchmark.as_deref().map(|property| ("", property, "", false)));
    let clause = match (numeric, &*kind, name.or(value)) {
        (Some((_, path, unit, _)), ..) => {
            child("value").map(|it| number(file, it)).transpose()?.map(|bound| match path.split_once('.') {
                Some((role, property)) => format!("{role} {{ {property} {operator} {bound}{unit} }}"),
                None => format!("{path} {operator} {bound}{unit}"),
            })
        }
        (_, "os", _) => Some(format!("os: {} {{ {version} }}", name.map_or("OperatingSystem".into(), word))),
        (_, "arch" | "architecture" | "manufacturer" | "vendor", Some(class)) => Some(format!("cpu: {}", word(class))),
        (_, "java" | "jre", _) => Some(format!("software: Java {{ {version} }}")),
        (_, "library", Some(library)) => Some(format!(
            "{}software {{ model = {} }}",
            if value == Some("false") { "not " } else { "" },
            quoted(library)
        )),
        _ => {
            translation.refuse(file, element, format!("the parameter `{kind}`"));
            return Ok(None);
        }
    };
    let is_mandatory = element.attribute("mandatory").is_some_and(|it| it.eq_ignore_ascii_case("true"));
    if let Some(clause) = clause {
        translation.clauses.push(if is_mandatory { clause } else { format!("prefer {clause}") });
    }
    let Some(rank) = child("rank") else { return Ok(None) };
    let Some((_, path, _, is_more_better)) = numeric else {
        translation.refuse(file, rank, format!("a rank by `{kind}`"));
        return Ok(None);
    };
    let is_rising = operator == "<=" || (operator == "=" && !is_more_better);
    Ok(Some((number(file, rank)?, format!("{}{path}", if is_rising { "-" } else { "" }))))
}
