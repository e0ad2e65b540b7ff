//! Finds the devices that ResourceSlices publish for each node.
//!
//! A driver publishes a pool of devices as one or more slices. It raises the pool's generation at each change, and only
//! the slices of the newest generation count.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::truncation::cut_short;
use super::values::{list, text};
use crate::base::diagnostic::Result;

/// One device of a ResourceSlice.
pub struct Published<'a> {
    pub driver: &'a str,
    pub name: &'a str,
    /// The object that holds the device's attributes and capacity.
    pub fields: &'a Value,
    /// The key of a taint that keeps new claims off the device.
    pub taint: Option<String>,
}

/// Returns the devices by the name of their node. Each slice comes with the path of its file.
pub fn devices_by_node<'a>(
    slices: &'a [(&str, Value)],
    taint_rules: &[Value],
    warnings: &mut BTreeSet<String>,
) -> Result<BTreeMap<String, Vec<Published<'a>>>> {
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for spec in current_specs(slices)? {
        let driver = spec["driver"].as_str().unwrap_or_default();
        for device in list(&spec["devices"]) {
            let name = device["name"].as_str().unwrap_or_default();
            // Until v1beta2, all fields but the name are under `basic`.
            let fields = device.get("basic").unwrap_or(device);
            let Some(node) = text(&spec["nodeName"]).or(text(&fields["nodeName"])) else {
                warnings
                    .insert(format!("devices of the driver `{driver}` belong to no single node, and were left out"));
                continue;
            };
            let identity = [("driver", Some(driver)), ("pool", spec["pool"]["name"].as_str()), ("device", Some(name))];
            let rules = taint_rules.iter().filter(|rule| selects(&rule["spec"]["deviceSelector"], &identity));
            let mut taints = list(&fields["taints"]).iter().chain(rules.map(|rule| &rule["spec"]["taint"]));
            let taint = taints.find(|taint| taint["effect"] == "NoSchedule" || taint["effect"] == "NoExecute");
            let taint = taint.map(|taint| text(&taint["key"]).unwrap_or_default());
            by_node.entry(node).or_default().push(Published { driver, name, fields, taint });
        }
    }
    Ok(by_node)
}

/// Whether a DeviceTaintRule's selector picks the device. A rule without a selector picks none.
fn selects(selector: &Value, identity: &[(&str, Option<&str>)]) -> bool {
    let agrees = |(key, value): &(&str, Option<&str>)| selector[key].as_str().is_none_or(|it| Some(it) == *value);
    selector.is_object() && identity.iter().all(agrees)
}

/// Returns the `spec` of each slice in the newest generation of its pool. A pool that lacks some slices is refused.
fn current_specs<'a>(slices: &'a [(&str, Value)]) -> Result<Vec<&'a Value>> {
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    for (path, slice) in slices {
        let spec = &slice["spec"];
        let driver = text(&spec["driver"]).ok_or_else(|| cut_short("a ResourceSlice has no driver").about(path))?;
        let pool = text(&spec["pool"]["name"]).or(text(&spec["nodeName"])).unwrap_or_default();
        pools.entry((driver, pool)).or_default().push(slice);
    }
    let mut specs = Vec::new();
    for ((driver, pool), mut slices) in pools {
        let generation = |slice: &Value| slice["spec"]["pool"]["generation"].as_i64();
        let newest = slices.iter().map(|slice| generation(slice)).max().flatten();
        // A slice that two files hold counts once.
        let mut names = BTreeSet::new();
        slices.retain(|slice| generation(slice) == newest);
        slices.retain(|slice| text(&slice["metadata"]["name"]).is_none_or(|name| names.insert(name)));
        let expected = slices.iter().filter_map(|slice| slice["spec"]["pool"]["resourceSliceCount"].as_u64()).max();
        if let Some(expected) = expected.filter(|expected| *expected > slices.len() as u64) {
            let found = slices.len();
            return Err(cut_short(format!(
                "the pool `{pool}` of `{driver}` has {found} of its {expected} ResourceSlices"
            )));
        }
        specs.extend(slices.into_iter().map(|slice| &slice["spec"]));
    }
    Ok(specs)
}
