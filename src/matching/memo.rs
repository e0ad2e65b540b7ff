//! What the matches on one snapshot have worked out, for later matches on that very snapshot.

use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::Summary;
use crate::base::diagnostic::{Error, Result};
use crate::base::values::TermId;
use crate::knowledge::catalog::{Goal, Subject, Taxonomy, resolve_goal};
use crate::knowledge::store::Store;
use crate::snapshot::Snapshot;

const MAX_GOALS: usize = 64;
const MAX_SUMMARIES: usize = 4_096;

#[derive(Default)]
pub struct Memo {
    /// Goals by their texts, each with its warnings.
    goals: Mutex<FxHashMap<String, (Goal, Vec<Error>)>>,
    exclusions: Mutex<FxHashMap<TermId, Arc<FxHashSet<TermId>>>>,
    summaries: Mutex<FxHashMap<(Subject, TermId), Summary>>,
}

impl Memo {
    /// Reads a goal in the concept language.
    pub fn goal(&self, store: &Store, text: &str) -> Result<(Goal, Vec<Error>)> {
        let known = self.goals.lock().get(text).cloned();
        if let Some(known) = known {
            return Ok(known);
        }
        let resolved = resolve_goal(store, "goal", text)?;
        remember(&self.goals, MAX_GOALS, text.to_owned(), resolved.clone());
        Ok(resolved)
    }

    /// Returns the classes whose members cannot be in `class`.
    pub fn excluded_by(&self, taxonomy: Taxonomy<'_>, class: TermId) -> Arc<FxHashSet<TermId>> {
        self.exclusions.lock().entry(class).or_insert_with(|| taxonomy.excluded_by(class).into()).clone()
    }

    pub fn summary(&self, subject: Subject, id: TermId, summarise: impl FnOnce() -> Summary) -> Summary {
        let known = self.summaries.lock().get(&(subject, id)).cloned();
        known.unwrap_or_else(|| {
            let summary = summarise();
            remember(&self.summaries, MAX_SUMMARIES, (subject, id), summary.clone());
            summary
        })
    }
}

/// Adds an entry to a table. A table that has `limit` entries is emptied first.
fn remember<K: Hash + Eq, V>(table: &Mutex<FxHashMap<K, V>>, limit: usize, key: K, value: V) {
    let mut table = table.lock();
    if table.len() >= limit {
        table.clear();
    }
    table.insert(key, value);
}

/// The memo of the snapshot that was last matched on.
#[derive(Default)]
pub struct LatestMemo(Mutex<(Weak<Snapshot>, Arc<Memo>)>);

impl LatestMemo {
    pub fn of(&self, snapshot: &Arc<Snapshot>) -> Arc<Memo> {
        let mut latest = self.0.lock();
        if !std::ptr::eq(latest.0.as_ptr(), Arc::as_ptr(snapshot)) {
            *latest = (Arc::downgrade(snapshot), Arc::default());
        }
        latest.1.clone()
    }
}
