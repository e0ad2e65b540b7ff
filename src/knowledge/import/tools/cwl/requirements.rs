//! Reads what a CWL tool needs: its resources as a goal, its container and its packages.

use serde_norway::Value;

use super::document::entries;
use crate::base::values::Version;
use crate::knowledge::import::Properties;

pub fn add_to(mut properties: Properties, document: &Value) -> Properties {
    let find = |field: &str, class: &str| {
        let is_meant = |name: &str| name.rsplit([':', '#']).next() == Some(class);
        entries(&document[field], "class").into_iter().find(|(name, _)| name.is_some_and(is_meant)).map(|it| it.1)
    };
    // A requirement takes the place of a hint of its class.
    let either = |class: &str| find("requirements", class).or_else(|| find("hints", class));
    for (class, clauses) in [("ResourceRequirement", resources as fn(&Value) -> _), ("CUDARequirement", cards)] {
        let goal = either(class).map(|requirement| clauses(requirement).join(", "));
        let is_hint = find("requirements", class).is_none();
        properties = properties.text("requires", &goal).text("hint", goal.filter(|_| is_hint));
    }
    let image = either("DockerRequirement").and_then(|it| it["dockerPull"].as_str().or(it["dockerImageId"].as_str()));
    let packages = either("SoftwareRequirement").map(|it| entries(&it["packages"], "package")).unwrap_or_default();
    properties.text("container", image).text("tool", packages.into_iter().filter_map(|(name, _)| name))
}

/// Reads a positive amount, rounded up. Of expressions, only a product such as `$(15 * 1024)` is known before a run.
fn amount(value: &Value) -> Option<u64> {
    let product = |text: &str| {
        let factors = text.trim().strip_prefix("$(").and_then(|it| it.strip_suffix(')')).unwrap_or(text).split('*');
        factors.map(|factor| factor.trim().parse::<f64>().ok()).product()
    };
    let number = value.as_f64().or_else(|| product(value.as_str()?))?;
    (number > 0.0 && number < 1e15).then_some(number.ceil() as u64)
}

fn resources(requirement: &Value) -> Vec<String> {
    // A tool that gives only a maximum needs that much.
    let least = |min: &str, max: &str| amount(&requirement[if requirement[min].is_null() { max } else { min }]);
    let cpus = least("coresMin", "coresMax").map(|count| format!("cpus >= {count}"));
    cpus.into_iter().chain(least("ramMin", "ramMax").map(|size| format!("memory >= {size}MiB"))).collect()
}

fn cards(requirement: &Value) -> Vec<String> {
    let version = |value: &Value| {
        let text = value.as_str().map(str::to_owned).or(value.as_f64().map(|number| format!("{number:?}")))?;
        Some(Version::parse(&text)?.components().iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    };
    let count = amount(&requirement["cudaDeviceCountMin"]).unwrap_or(1);
    // One capability is a minimum, and a list has those that will do.
    let capability = &requirement["cudaComputeCapability"];
    let listed = capability.as_sequence().into_iter().flatten().filter_map(version);
    let tests = version(capability).map(|it| format!(">= {it}")).into_iter().chain(listed.map(|it| format!("= {it}")));
    let tests = Vec::from_iter(tests.map(|test| format!("computeCapability {test}"))).join(" or ");
    let braces = if tests.is_empty() { tests } else { format!(" {{ {tests} }}") };
    let cuda = version(&requirement["cudaVersionMin"]).map(|least| format!("cuda >= {least}"));
    [format!("{count} gpu: NvidiaGpu{braces}")].into_iter().chain(cuda).collect()
}
