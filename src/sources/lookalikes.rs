//! Finds nodes whose names differ only in case or by a domain, and so are probably one machine.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::base::diagnostic::{Code, Error};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::key_of;
use crate::knowledge::store::Store;

/// The most lookalikes that get a warning in one reply.
const MAX_WARNINGS: usize = 10;

/// Returns each node whose name is another's, but for capitals or a domain, with a text that says so.
pub fn lookalikes(store: &Store) -> BTreeSet<(NodeKey, String)> {
    let mut by_host = FxHashMap::<Cow<'_, str>, Vec<TermId>>::default();
    let named =
        store.facts.subjects(rdf::TYPE, gm::NODE).filter_map(|node| Some((node, store.text_of(node, gm::NAME)?)));
    let (odd, plain): (Vec<_>, Vec<_>) =
        named.partition(|(_, name)| name.contains(|c: char| c == '.' || c.is_uppercase()));
    for (node, name) in odd {
        by_host.entry(host_of(name).into()).or_default().push(node);
    }
    for (node, name) in plain {
        if let Some(nodes) = by_host.get_mut(name) {
            nodes.push(node);
        }
    }
    let mut found = BTreeSet::new();
    for nodes in by_host.values().filter(|nodes| nodes.len() > 1) {
        let keys: BTreeSet<_> = nodes.iter().map(|node| key_of(store, *node)).collect();
        // The shortest name has no domain, if any has none.
        let Some(first) = keys.iter().min_by_key(|key| key.name.len()) else { continue };
        for other in keys.iter().filter(|other| could_be_one(first, other)) {
            let text = format!(
                "it is probably the same machine as {first}, and both are booked; give it one name in all sources"
            );
            found.insert((other.clone(), text));
        }
    }
    found
}

/// Returns a warning for each lookalike that `after` has and `before` has not.
pub fn new_lookalikes(before: &Store, after: &Store) -> Vec<Error> {
    let all = lookalikes(after);
    let known = if all.is_empty() { BTreeSet::new() } else { lookalikes(before) };
    all.difference(&known)
        .take(MAX_WARNINGS)
        .map(|(node, text)| Error::new(Code::Conflict, format!("{node}: {text}")))
        .collect()
}

/// A name in lower case, and without its domain. An IP address is left whole.
fn host_of(name: &str) -> String {
    let is_domain = |rest: &str| rest.starts_with(char::is_alphabetic);
    name.split_once('.').filter(|(_, rest)| is_domain(rest)).map_or(name, |(host, _)| host).to_lowercase()
}

/// Whether two nodes of one host name differ in their spelling of it, and in nothing that tells machines apart.
fn could_be_one(a: &NodeKey, b: &NodeKey) -> bool {
    let have_other_domains = a.name.contains('.') && !a.name.eq_ignore_ascii_case(&b.name);
    a.name != b.name && !have_other_domains && a.site.as_ref().zip(b.site.as_ref()).is_none_or(|(a, b)| a == b)
}
