//! Tells where sources disagree on what a node is or has.

use std::collections::BTreeSet;

use super::lookalikes::lookalikes;
use crate::api::{Disagreement, Notice, Topic};
use crate::base::diagnostic::{Code, Error};
use crate::base::values::{Instant, NodeKey, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::key_of;
use crate::knowledge::store::{Store, Triple};

/// The most disagreements that one change announces, and that a status lists.
const MAX_LISTED: usize = 1_000;
/// The most disagreements that get a warning of their own in one reply.
const MAX_WARNINGS: usize = 10;

fn in_words(store: &Store, facts: impl Iterator<Item = Triple>) -> BTreeSet<(NodeKey, &str)> {
    let on_nodes = facts.filter(|fact| fact[1] == gm::DISAGREEMENT && store.is_a(fact[0], gm::NODE));
    on_nodes.map(|[node, _, text]| (key_of(store, node), store.terms.text(text))).collect()
}

/// The disagreements about one node.
pub fn disagreements_on(store: &Store, node: TermId) -> Vec<String> {
    let facts = store.facts.matching([Some(node), Some(gm::DISAGREEMENT), None]);
    in_words(store, facts).into_iter().map(|(_, text)| text.to_owned()).collect()
}

/// The disagreements about all nodes, in the order of the nodes.
pub fn all_disagreements(store: &Store) -> Vec<Disagreement> {
    let all = in_words(store, store.facts.matching([None, Some(gm::DISAGREEMENT), None]));
    let all = all.into_iter().map(|(node, text)| (node, text.to_owned())).chain(lookalikes(store));
    let listed = BTreeSet::from_iter(all).into_iter().take(MAX_LISTED);
    listed.map(|(node, message)| Disagreement { node: node.to_string(), message }).collect()
}

/// The disagreements that a change has brought about, and those that it has ended.
pub struct NewDisagreements<'a> {
    begun: BTreeSet<(NodeKey, &'a str)>,
    ended: BTreeSet<(NodeKey, &'a str)>,
}

impl<'a> NewDisagreements<'a> {
    pub fn between(before: &'a Store, after: &'a Store) -> Self {
        let only_in = |own: &'a Store, other: &Store| {
            let all = own.facts.matching([None, Some(gm::DISAGREEMENT), None]);
            in_words(own, all.filter(|fact| !other.facts.contains(*fact)))
        };
        Self { begun: only_in(after, before), ended: only_in(before, after) }
    }

    pub fn warnings(&self) -> Vec<Error> {
        let shown = self.begun.iter().take(MAX_WARNINGS).map(|(node, text)| format!("{node}: {text}"));
        let others = self.begun.len().saturating_sub(MAX_WARNINGS);
        let rest = (others > 0).then(|| format!("and {others} more, which the list of nodes shows"));
        shown.chain(rest).map(|message| Error::new(Code::Conflict, message)).collect()
    }

    pub fn notices(&self, now: Instant) -> impl Iterator<Item = Notice> {
        let changes = [("resolved", &self.ended), ("disagreement", &self.begun)];
        changes.into_iter().flat_map(move |(state, all)| {
            all.iter().take(MAX_LISTED).map(move |(node, text)| Notice {
                node: Some(node.to_string()),
                state: Some(state.to_owned()),
                note: Some((*text).to_owned()),
                ..Notice::new(Topic::Monitor, now.timestamp())
            })
        })
    }
}
