//! The live table: the rows of live values that this process has read from the database, and which of them its snapshot
//! does not show yet.

use std::collections::{BTreeMap, BTreeSet};

use oxigraph::model::vocab::xsd;
use oxigraph::model::{Literal, NamedNodeRef};

use super::row::{IDLE_GPUS, Key, Row};
use crate::base::values::{Instant, Interval, Seconds};
use crate::base::vocab::GM;
use crate::knowledge::import::drivers::CardUse;
use crate::knowledge::store::{
    Action, DocumentBuilder, Edit, LIVE_SOURCE, SourceInfo, SourceKind, Store, number_literal,
};
use crate::planning::Calendar;

#[derive(Default)]
pub struct LiveTable {
    /// Each row, with a flag that is cleared once the row's expiry has been noticed.
    rows: BTreeMap<Key, (Row, bool)>,
    /// The number of the last batch of reports that was read from the database.
    batch: i64,
    /// The nodes whose rows have changed, each with the subjects that its replaced or expired rows had values for.
    changed: BTreeMap<String, BTreeSet<String>>,
    /// The counts of each row's cards that the snapshot shows.
    shown_counts: BTreeMap<Key, CardCounts>,
}

/// How many of a node's working cards nobody holds at present, and how many of those are idle too.
#[derive(Clone, Copy, PartialEq)]
struct CardCounts {
    unbooked: usize,
    /// This is `None` if the report does not tell what is idle.
    free: Option<usize>,
}

/// New live values for some subjects, such as nodes. They replace all the live values that those subjects had.
pub struct LiveDelta {
    subjects: Vec<String>,
    /// The new values, by the IRIs of the subject and the property.
    values: BTreeMap<(String, String), Vec<Literal>>,
    /// When the last of all live values expires.
    pub until: Option<Instant>,
}

impl LiveTable {
    pub fn batch(&self) -> i64 {
        self.batch
    }

    pub fn row(&self, key: &Key) -> Option<&Row> {
        self.rows.get(key).map(|(row, _)| row)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.values().map(|(row, _)| row)
    }

    pub fn rows_on<'a>(&'a self, node: &'a str) -> impl Iterator<Item = &'a Row> {
        let first = Key { node: node.to_owned(), is_agent: false, source: String::new() };
        self.rows.range(first..).map(|(_, (row, _))| row).take_while(move |row| row.key.node == node)
    }

    /// Adds rows that were read from the database, skipping the batches that another thread has added meanwhile.
    pub fn take_in(&mut self, rows: Vec<(i64, Row)>) {
        let known = self.batch;
        for (batch, row) in rows.into_iter().filter(|(batch, _)| *batch > known) {
            self.batch = batch;
            let subjects = self.changed.entry(row.key.node.clone()).or_default();
            if let Some((earlier, _)) = self.rows.insert(row.key.clone(), (row, true)) {
                subjects.extend(earlier.subjects());
            }
        }
    }

    pub fn forget(&mut self, key: &Key) {
        self.rows.remove(key);
        self.shown_counts.remove(key);
    }

    /// Returns the changes since the last call: the values that have been reported, those that have expired, and the
    /// counts of cards that bookings have changed.
    pub fn news(&mut self, now: Instant, calendar: &Calendar) -> LiveDelta {
        for (key, (row, _)) in self.rows.iter().filter(|(_, (row, _))| row.until > now && !row.working_cards.is_empty())
        {
            let counts = row.card_counts(now, calendar);
            if self.shown_counts.get(key) != Some(&counts) {
                self.shown_counts.insert(key.clone(), counts);
                self.changed.entry(key.node.clone()).or_default();
            }
        }
        for (row, is_fresh) in self.rows.values_mut().filter(|(row, is_fresh)| *is_fresh && row.until <= now) {
            self.changed.entry(row.key.node.clone()).or_default().extend(row.subjects());
            *is_fresh = false;
        }
        let until = self.rows().map(|row| row.until).max().filter(|until| *until > now);
        let mut news = LiveDelta { subjects: Vec::new(), values: BTreeMap::new(), until };
        for (node, mut subjects) in std::mem::take(&mut self.changed) {
            for row in self.rows_on(&node).filter(|row| row.until > now) {
                subjects.extend(row.subjects());
                let single = row
                    .statements(self.shown_counts.get(&row.key).filter(|_| !row.working_cards.is_empty()))
                    .map(|(place, value)| (place, vec![value]));
                for (place, values) in single.chain(row.cards.iter().flat_map(card_statements)) {
                    news.values.entry(place).or_insert(values);
                }
            }
            news.subjects.extend(subjects);
        }
        news
    }
}

impl Row {
    fn subjects(&self) -> impl Iterator<Item = String> {
        let provided = self.provided.iter().map(|(subject, ..)| subject);
        let cards = self.cards.iter().map(|it| &it.card);
        provided.chain(cards).chain(self.estimates.keys()).chain([&self.key.node]).cloned()
    }

    fn card_counts(&self, now: Instant, calendar: &Calendar) -> CardCounts {
        let moment = Interval::starting(now, Seconds(1));
        let unbooked = self.working_cards.iter().filter(|(card, _)| calendar.is_card_free(&self.node, card, moment));
        let may_be_idle = unbooked.clone().filter(|(_, is_idle)| **is_idle != Some(false)).count();
        CardCounts {
            unbooked: unbooked.count(),
            free: self.values.get(IDLE_GPUS).map(|idle| may_be_idle.min(*idle as usize)),
        }
    }

    /// The row's values, each under its subject and property. If such a pair occurs twice, `news` keeps the first
    /// value.
    fn statements(&self, counts: Option<&CardCounts>) -> impl Iterator<Item = ((String, String), Literal)> {
        let ours = |subject: &String, name: &str| (subject.clone(), format!("{GM}{name}"));
        let provided =
            self.provided.iter().map(|(subject, property, value)| ((subject.clone(), property.clone()), *value));
        // A provider's value hides the node's own value for the same property. Otherwise the node could have two, since
        // it inherits the values of its computing element.
        let is_provided =
            |name: &str| self.provided.iter().any(|(_, property, _)| property.strip_prefix(GM) == Some(name));
        let counted = [("unbookedGPUs", counts.map(|it| it.unbooked)), ("freeGPUs", counts.and_then(|it| it.free))];
        let counted = counted.into_iter().filter_map(|(name, count)| Some((name, count? as f64)));
        let reported = self.values.iter().map(|(name, value)| (name.as_str(), *value));
        let own = counted.chain(reported).filter(move |(name, _)| !is_provided(name));
        let estimates = self.estimates.iter().flat_map(move |(subject, it)| {
            let values = [
                ("serviceCapacity", it.capacity),
                ("serviceLoad", it.load as f64),
                ("servslot", it.servslot),
                ("freeSlots", it.slots()),
            ];
            values.map(|(name, value)| (ours(subject, name), (value * 100.0).round() / 100.0))
        });
        let numbers =
            provided.chain(own.map(move |(name, value)| (ours(&self.key.node, name), value))).chain(estimates);
        let observed =
            (ours(&self.key.node, "observed"), Literal::new_typed_literal(self.at.to_string(), xsd::DATE_TIME));
        numbers.map(|(place, value)| (place, number_literal(value))).chain([observed])
    }
}

/// The live values of one card, under its IRI and each property.
fn card_statements(card: &CardUse) -> [((String, String), Vec<Literal>); 3] {
    let logins = card.processes.iter().filter(|it| !it.is_graphics).filter_map(|it| it.login.as_deref());
    let values = [
        ("utilization", Vec::from_iter(card.utilization.map(number_literal))),
        ("usedMemory", Vec::from_iter(card.used_memory.map(|bytes| number_literal(bytes as f64)))),
        ("usedBy", logins.map(Literal::from).collect()),
    ];
    values.map(|(name, values)| ((card.card.clone(), format!("{GM}{name}")), values))
}

impl LiveDelta {
    pub fn is_empty(&self) -> bool {
        self.subjects.is_empty()
    }

    /// The edit to the source `live` that replaces all values of the changed subjects.
    pub fn edit(&self, store: &Store) -> Edit {
        let mut removed = DocumentBuilder::default();
        let mut added = DocumentBuilder::default();
        for ((subject, property), values) in &self.values {
            for value in values {
                added.add(NamedNodeRef::new_unchecked(subject), NamedNodeRef::new_unchecked(property), value);
            }
        }
        let subjects = self.subjects.iter().filter_map(|iri| store.terms.find_iri(iri));
        let action = match store.sources.graphs_of(LIVE_SOURCE).next() {
            Some(graph) => {
                let facts = subjects.flat_map(|subject| graph.triples.matching([Some(subject), None, None]));
                facts.for_each(|fact| removed.add_to(None, store.decode(fact)));
                Action::Patch { removed: removed.finish(), added: added.finish() }
            }
            None => Action::Replace(SourceInfo::of_kind(SourceKind::Live), added.finish()),
        };
        Edit { source: LIVE_SOURCE.to_owned(), action }
    }
}
