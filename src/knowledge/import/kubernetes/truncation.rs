//! Refuses input that was cut short, because importing it would remove the nodes and cards that it lacks.
//!
//! JSON that was cut does not parse. YAML that was cut usually does, so its end is checked for what should be there.

use serde_json::Value;

use super::node::Node;
use super::values::{list, quantity, text};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::MEBIBYTE;

pub fn cut_short(sign: impl std::fmt::Display) -> Error {
    Error::new(Code::Syntax, format!("the input was cut short: {sign}"))
        .with_help("import all that `kubectl get nodes,resourceslices -o json` writes")
}

/// Refuses a list whose `metadata` says that more pages follow.
pub fn check_page(metadata: &Value) -> Result<()> {
    let has_items_left = metadata["remainingItemCount"].as_f64().is_some_and(|count| count > 0.0);
    if has_items_left || text(&metadata["continue"]).is_some() {
        return Err(cut_short("it is one page of a list that continues"));
    }
    Ok(())
}

/// Refuses YAML that stops in the middle of an object. `documents` is what `source` parsed to.
pub fn check_yaml(source: &str, documents: &[Value]) -> Result<()> {
    let last_line = source.lines().map(str::trim).rfind(|line| !line.is_empty() && !line.starts_with('#'));
    // A line of three dots is YAML's mark for the end of a document.
    if last_line == Some("...") {
        return Ok(());
    }
    let sign = if last_line.is_some_and(|line| line.ends_with(':') || line == "-") {
        Some("its last line has no value")
    } else {
        unfinished_document(source, documents)
    };
    sign.map_or(Ok(()), |sign| {
        Err(cut_short(sign).with_notes(["if the file is whole, end it with a line `...`".to_owned()]))
    })
}

/// Says what shows that the last document is unfinished, if anything does.
fn unfinished_document(source: &str, documents: &[Value]) -> Option<&'static str> {
    let documents: Vec<_> = documents.iter().filter(|it| !it.is_null()).collect();
    let (last, earlier) = documents.split_last()?;
    let Some(items) = last.get("items") else { return unfinished_object(last, earlier) };
    // kubectl sorts keys, so a list's `kind` follows its items and shows that they are all there.
    let has_kind = text(&last["kind"]).is_some_and(|kind| kind.ends_with("List"));
    if !has_kind && last.get("apiVersion").is_some() {
        return Some("the list lacks its closing `kind: List`");
    }
    if has_kind && source.rfind("\nkind:") > source.rfind("\nitems:") && !source.starts_with("kind:") {
        return None;
    }
    let items: Vec<_> = list(items).iter().collect();
    let (last, earlier) = items.split_last()?;
    unfinished_object(last, earlier)
}

/// Says what shows that `last` is unfinished, if anything does. `earlier` holds the objects before it.
fn unfinished_object(last: &Value, earlier: &[&Value]) -> Option<&'static str> {
    let is_from_server =
        ["uid", "resourceVersion", "creationTimestamp"].iter().any(|key| !last["metadata"][key].is_null());
    let has_begun = !earlier.is_empty() || last.get("apiVersion").is_some();
    match last["kind"].as_str() {
        Some("ResourceSlice") => {
            let lacks_pool = is_from_server && last["spec"]["pool"]["resourceSliceCount"].is_null();
            lacks_pool.then_some("the last ResourceSlice stops before its pool")
        }
        _ if has_begun && !last["metadata"].is_object() => Some("the last object stops before its metadata"),
        Some("Node") | None => {
            // The server writes `nodeInfo` after every amount and condition, and ends it with `systemUUID`.
            let lacks_info = is_from_server && last["status"]["nodeInfo"]["systemUUID"].is_null();
            let is_unfinished = lacks_info || lacks_amounts(Node(last), earlier);
            is_unfinished.then_some("the last Node stops before the end of its status")
        }
        Some(_) => None,
    }
}

/// Whether a node's amounts stop in the middle of a line, or lack one that every earlier node has.
fn lacks_amounts(node: Node<'_>, earlier: &[&Value]) -> bool {
    let has_lost_unit = quantity(&node.capacity()["memory"]).ok().flatten().is_some_and(|it| it > 0.0 && it < MEBIBYTE);
    let has_lost_colon = node.0["status"].is_string() || node.capacity().is_string();
    let earlier: Vec<_> = earlier.iter().filter(|it| it["kind"] == node.0["kind"]).map(|it| Node(it)).collect();
    let lacks = |key: &str| node.capacity()[key].is_null() && earlier.iter().all(|it| !it.capacity()[key].is_null());
    has_lost_unit || has_lost_colon || (!earlier.is_empty() && (lacks("cpu") || lacks("memory")))
}
