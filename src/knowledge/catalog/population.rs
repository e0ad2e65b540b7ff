//! The nodes, or the activities, numbered by row.

use std::cmp::Ordering;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Subject;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::store::{Store, Triple};

/// The index of a node or activity in its [`Population`], and in every column.
pub type Row = u32;

/// All nodes, or all activities, with their keys. Individuals that are `owl:sameAs` each other share one row.
#[derive(Clone, Serialize, Deserialize)]
pub struct Population {
    subject: Subject,
    /// Each row's id and key. A member that has left keeps its row until the population is rebuilt.
    members: Vec<(TermId, NodeKey)>,
    /// The rows of the members that have not left, in ascending order.
    present: Vec<Row>,
    /// The rows of `present` as a bitmap, which has room for all rows.
    present_set: FixedBitSet,
    rows: FxHashMap<TermId, Row>,
    /// How many rows, from the first, are sorted by key. Members that arrive later are appended in no order.
    sorted: Row,
}

/// Returns an individual's site and name. The name defaults to its IRI.
pub fn key_of(store: &Store, id: TermId) -> NodeKey {
    let name = store.text_of(id, gm::NAME).unwrap_or_else(|| store.terms.text(id));
    NodeKey { name: name.into(), site: store.text_of(id, gm::SITE).map(Into::into) }
}

/// Returns the nodes that list a device under `role` if there are several, and otherwise nothing.
pub fn sharers(store: &Store, role: TermId, device: TermId) -> Vec<NodeKey> {
    let owners = store.facts.subjects(role, device);
    if owners.len() < 2 {
        return Vec::new();
    }
    let mut keys: Vec<_> =
        owners.filter(|owner| store.is_a(*owner, gm::NODE)).map(|id| key_of(store, store.representative(id))).collect();
    keys.sort();
    keys.dedup();
    if keys.len() > 1 { keys } else { Vec::new() }
}

impl Population {
    pub(super) fn of(store: &Store, subject: Subject) -> Self {
        let ids = store.facts.subjects(rdf::TYPE, subject.class()).filter(|id| store.representative(*id) == *id);
        let mut members: Vec<_> = ids.map(|id| (id, key_of(store, id))).collect();
        members.sort_unstable_by(|a, b| a.1.cmp(&b.1).then(a.0.cmp(&b.0)));
        let sorted = members.len() as Row;
        let rows = members.iter().map(|(id, _)| *id).zip(0..).collect();
        let present_set = (0..members.len()).collect();
        Self { subject, members, present_set, present: (0..sorted).collect(), rows, sorted }
    }

    pub fn rows(&self) -> &[Row] {
        &self.present
    }

    pub fn row_set(&self) -> &FixedBitSet {
        &self.present_set
    }

    pub fn id(&self, row: Row) -> TermId {
        self.members[row as usize].0
    }

    pub fn key(&self, row: Row) -> &NodeKey {
        &self.members[row as usize].1
    }

    pub fn row_of(&self, id: TermId) -> Option<Row> {
        self.rows.get(&id).copied()
    }

    /// The row that a name, a `site/name` or an IRI stands for.
    pub fn find(&self, store: &Store, text: &str) -> Result<Row> {
        let qualified = text.match_indices('/').flat_map(|(at, _)| {
            self.named(&text[at + 1..]).filter(move |row| self.key(*row).site.as_deref() == Some(&text[..at]))
        });
        let by_iri =
            store.terms.find_iri(text.trim_matches(['<', '>'])).and_then(|id| self.row_of(store.representative(id)));
        let mut rows: Vec<_> = self.named(text).chain(qualified).chain(by_iri).collect();
        rows.dedup();
        let keys = |rows: &[Row]| rows.iter().map(|row| self.key(*row).to_string()).collect::<Vec<_>>();
        match rows[..] {
            [row] => Ok(row),
            [] => Err(Error::new(Code::NotFound, format!("there is no {} `{text}`", self.subject.noun()))
                .suggesting(text, self.present.iter().map(|row| &*self.key(*row).name))),
            _ => Err(Error::new(Code::Ambiguous, format!("`{text}` could be {}", keys(&rows).join(" or ")))),
        }
    }

    /// The rows with this name, at any site.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Row> + 'a {
        let first = self.members[..self.sorted as usize].partition_point(|(_, key)| *key.name < *name) as Row;
        let sorted = (first..self.sorted).take_while(move |row| *self.key(*row).name == *name);
        let later = (self.sorted..self.members.len() as Row).filter(move |row| *self.key(*row).name == *name);
        sorted.chain(later).filter(|row| self.row_of(self.id(*row)) == Some(*row))
    }

    /// Returns a subset of `rows` that includes the `limit` rows with the lowest keys: the first `limit` of the sorted
    /// rows, and all the unsorted ones.
    pub fn first_of<'a>(&self, rows: &'a FixedBitSet, limit: usize) -> impl Iterator<Item = usize> + use<'a> {
        let sorted = self.sorted as usize;
        rows.ones()
            .take_while(move |row| *row < sorted)
            .take(limit)
            .chain((sorted..rows.len()).filter(|row| rows.contains(*row)))
    }

    /// Counts the leading rows of an ascending list that are known to be in the order of their keys.
    pub fn in_key_order(&self, rows: &[Row]) -> usize {
        rows.partition_point(|row| *row < self.sorted)
    }

    /// Compares two rows by key. If both are among the sorted rows, their numbers decide and no key is read.
    pub fn compare(&self, a: Row, b: Row) -> Ordering {
        if a.max(b) < self.sorted { a.cmp(&b) } else { self.key(a).cmp(self.key(b)).then(a.cmp(&b)) }
    }

    /// Applies arrivals, departures and changes of key, and returns the new rows. A member whose key changes gets a new
    /// row. Returns `None` once there have been so many changes that the population should be rebuilt.
    pub(super) fn catch_up(this: &mut Arc<Self>, store: &Store, changed: &[Triple]) -> Option<Vec<Row>> {
        let class = this.subject.class();
        let matters =
            |[_, p, o]: &&Triple| [gm::NAME, gm::SITE, owl::SAME_AS].contains(p) || (*p, *o) == (rdf::TYPE, class);
        let mut arrivals = Vec::new();
        for &[id, ..] in changed.iter().filter(matters) {
            let key = (store.is_a(id, class) && store.representative(id) == id).then(|| key_of(store, id));
            if key.as_ref() == this.row_of(id).map(|row| this.key(row)) {
                continue;
            }
            let this = Arc::make_mut(this);
            if let Some(Ok(at)) = this.rows.remove(&id).map(|row| this.present.binary_search(&row)) {
                let row = this.present.remove(at);
                this.present_set.remove(row as usize);
            }
            if let Some(key) = key {
                let row = this.members.len() as Row;
                this.members.push((id, key));
                this.present.push(row);
                this.present_set.grow_and_insert(row as usize);
                this.rows.insert(id, row);
                arrivals.push(row);
            }
            // This counts the rows that have left plus those that were appended.
            let disorder = 2 * this.members.len() - this.present.len() - this.sorted as usize;
            if disorder > 64 + this.present.len() / 8 {
                return None;
            }
        }
        Some(arrivals)
    }
}
