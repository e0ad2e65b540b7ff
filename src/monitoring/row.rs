//! The last report on one node from one source.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::capacity::Estimate;
use crate::api::{Notice, Topic};
use crate::base::values::{Instant, Interval, NodeKey, TermId};
use crate::base::vocab::gm;
use crate::bookings::CardReading;
use crate::config::Controls;
use crate::knowledge::catalog::{Device, FormerKeys, bad_state, devices_and_sliced_cards, devices_of, key_of};
use crate::knowledge::import::drivers::CardUse;
use crate::knowledge::store::Store;
use crate::planning::Calendar;

/// An overloaded node stops counting as overloaded once its unbooked load falls to this share of the threshold. The gap
/// keeps a node near the threshold from switching back and forth.
const RELIEF: f64 = 0.9;

/// The property that counts the cards which nobody is using, booked or not.
pub const IDLE_GPUS: &str = "idleGPUs";

/// Identifies a row of the live table. If several rows of one node give a value for a property, the row with the
/// smallest key wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// The node's IRI.
    pub node: String,
    /// Whether the source is the node's own agent. An agent's row sorts last, and so loses to a batch system's row,
    /// since the batch system knows better what is free.
    pub is_agent: bool,
    pub source: String,
}

/// The live values of one report. The database holds a row as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    pub key: Key,
    pub node: NodeKey,
    /// When the report arrived.
    pub at: Instant,
    /// When the values expire.
    pub until: Instant,
    /// Whether the node counts as down once this row has expired.
    pub is_heartbeat: bool,
    /// The node's live values, by the local names of our properties.
    pub values: BTreeMap<String, f64>,
    /// The values from information providers, each as the IRIs of a subject and a property, and a number.
    pub provided: Vec<(String, String, f64)>,
    /// The CPUs in use.
    pub busy: Option<f64>,
    /// What each card is doing. The report names cards by their UUIDs, and `complete` replaces those with their IRIs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cards: Vec<CardUse>,
    /// The names of the node's working cards, each with whether it is idle, if that is known.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub working_cards: BTreeMap<String, Option<bool>>,
    pub is_overloaded: bool,
    /// The capacity estimates, by the IRI of the node or of a deployment on it.
    pub estimates: BTreeMap<String, Estimate>,
    /// The greatest level that each resource of the capacity model, such as free memory, can have or has had.
    maxima: BTreeMap<String, f64>,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.node, self.source)
    }
}

/// Names the cards in `uses` by their IRIs, and leaves out those that the node does not offer.
fn by_iri(store: &Store, node: TermId, uses: Vec<CardUse>) -> Vec<CardUse> {
    let devices = if uses.is_empty() { Vec::new() } else { devices_and_sliced_cards(store, node) };
    let with_iri = |card_use: CardUse| {
        let is_it =
            |id: &TermId| [gm::UUID, gm::BUS_ADDRESS].iter().any(|it| store.text_of(*id, *it) == Some(&card_use.card));
        let card = devices.iter().map(|device| device.id).find(is_it).filter(|id| id.is_iri())?;
        Some(CardUse { card: store.terms.text(card).to_owned(), ..card_use })
    };
    uses.into_iter().filter_map(with_iri).collect()
}

/// A node's whole cards that are in service.
pub fn working_cards(store: &Store, node: TermId) -> Vec<Device> {
    let mut cards = devices_of(store, node);
    cards.retain(|card| card.role == gm::HAS_GPU && bad_state(store, card.id).is_none());
    cards
}

pub fn monitor_notice(node: &NodeKey, state: &str, note: Option<String>, at: Instant) -> Notice {
    let node = Some(node.to_string());
    let state = Some(state.to_owned());
    Notice { node, state, note, ..Notice::new(Topic::Monitor, at.timestamp()) }
}

impl Row {
    pub fn new(key: Key, node: NodeKey, at: Instant, until: Instant) -> Self {
        let (values, provided, estimates, maxima) = Default::default();
        Self {
            key,
            node,
            at,
            until,
            is_heartbeat: false,
            values,
            provided,
            busy: None,
            cards: Vec::new(),
            working_cards: BTreeMap::new(),
            is_overloaded: false,
            estimates,
            maxima,
        }
    }

    /// Adds the capacity estimates, and the share of the CPUs that unbooked work uses. These follow from this report,
    /// the `earlier` one and the calendar. Returns a notice if the node has become overloaded, or has ceased to be.
    pub fn complete(
        &mut self,
        earlier: Option<&Self>,
        store: &Store,
        calendar: &Calendar,
        controls: &Controls,
    ) -> Option<Notice> {
        // A machine knows nothing of bookings, so the cards that it reports as free are those that are idle.
        if let Some(idle) = self.values.get("freeGPUs").copied() {
            self.values.insert(IDLE_GPUS.to_owned(), idle);
        }
        let uses = std::mem::take(&mut self.cards);
        let former_keys = FormerKeys::of(store);
        let id = former_keys.individual(&self.key.node)?;
        self.node = former_keys.present_key(&self.node).unwrap_or(self.node.clone());
        self.cards = by_iri(store, id, uses);
        let cards = working_cards(store, id).into_iter();
        let is_idle = |card: TermId| Some(!self.is_in_use(store, card)?);
        self.working_cards = cards.map(|card| (card.name.to_string(), is_idle(card.id))).collect();
        self.estimate(earlier, store, id, calendar, controls);
        let was_overloaded = earlier.is_some_and(|it| it.is_overloaded);
        self.is_overloaded = was_overloaded;

        let cpus = store.number_of(id, gm::TOTAL_CPUS).filter(|cpus| *cpus > 0.0)?;
        let outside = ((self.busy? - calendar.cpus_held(&self.node, self.at) as f64) / cpus).clamp(0.0, 1.0);
        self.values.insert("outsideLoad".to_owned(), (outside * 100.0).round() / 100.0);
        self.is_overloaded = outside > controls.monitoring.overload.0 * if was_overloaded { RELIEF } else { 1.0 };
        let note = format!("work that is not booked takes {:.0}% of its CPUs", 100.0 * outside);
        let state = if self.is_overloaded { "overloaded" } else { "relieved" };
        (self.is_overloaded != was_overloaded).then(|| monitor_notice(&self.node, state, Some(note), self.at))
    }

    pub fn use_of(&self, store: &Store, card: TermId) -> Option<&CardUse> {
        self.cards.iter().find(|it| it.card == store.terms.text(card))
    }

    /// Whether a card is in use, or `None` if the report does not tell of it.
    pub fn is_in_use(&self, store: &Store, card: TermId) -> Option<bool> {
        let memory = store.number_of(card, gm::MEMORY).map(|bytes| bytes as u64);
        Some(self.use_of(store, card)?.is_in_use(memory))
    }

    /// What the node's cards were doing since the `earlier` report, if the reports have not been broken off.
    pub fn card_reading(&self, earlier: Option<&Self>, store: &Store) -> Option<CardReading> {
        let start = earlier.filter(|it| it.until >= self.at && !self.cards.is_empty())?.at;
        let devices = devices_of(store, FormerKeys::of(store).individual(&self.key.node)?);
        let cards =
            devices.iter().filter_map(|it| Some((it.name.to_string(), self.use_of(store, it.id)?.is_at_work())));
        Some(CardReading {
            node: self.node.clone(),
            interval: Interval { start, end: self.at },
            cards: cards.collect(),
        })
    }

    /// Updates the capacity estimates of the node and of each service that is deployed on it.
    fn estimate(
        &mut self,
        earlier: Option<&Self>,
        store: &Store,
        id: TermId,
        calendar: &Calendar,
        controls: &Controls,
    ) {
        let model = &controls.capacity;
        let level = |name: &str| {
            let mut provided =
                self.provided.iter().filter(|(_, property, _)| crate::base::vocab::local_name(property) == name);
            provided.next().map(|(.., value)| *value).or(self.values.get(name).copied())
        };
        let greatest = |name: &String| {
            let stated = match &**name {
                "freeCPUs" => store.number_of(id, gm::TOTAL_CPUS),
                "freeMemory" => store.number_of(id, gm::MEMORY),
                "freeGPUs" => Some(store.parts(id, gm::HAS_GPU).count() as f64),
                _ => earlier.and_then(|it| it.maxima.get(name).copied()),
            };
            Some((name.clone(), level(name)?.max(stated.unwrap_or(0.0))))
        };
        let maxima: BTreeMap<_, _> = model.weights.keys().filter_map(greatest).collect();
        let capacity = model.capacity(|name| level(name).zip(maxima.get(name).copied()));
        self.maxima = maxima;
        let Some(capacity) = capacity else { return };

        let services = store.parts(id, gm::HAS_DEPLOYMENT).filter(|it| it.is_iri()).filter_map(|deployment| {
            let deployed = store.facts.objects(deployment, gm::DEPLOYS).next()?;
            let activity = store.facts.subjects(gm::DEFINES, deployed).next().unwrap_or(deployed);
            Some((deployment, Some(key_of(store, activity).name)))
        });
        for (subject, activity) in services.chain([(id, None)]) {
            let iri = store.terms.text(subject);
            let load = calendar.holders(&self.node, self.at, activity.as_deref());
            self.estimates
                .insert(iri.to_owned(), model.observe(earlier.and_then(|it| it.estimates.get(iri)), capacity, load));
        }
    }
}
