//! The weights and the prices of cards, by the classes that the operator has given as goals.

use std::sync::Arc;

use super::bookable::BookableNodes;
use crate::base::values::{CardIdentity, TermId};
use crate::base::vocab::{gm, ours, rdf};
use crate::knowledge::catalog::devices_of;
use crate::knowledge::store::{Action, Document, DocumentBuilder, Edit, number_literal};
use crate::matching::{Judge, ResolvedGoal, devices_asked_for};
use crate::planning::booking::BookingRecord;
use crate::planning::{CardTerms, Need, NodeAllocation};
use crate::snapshot::Snapshot;

/// One card's weight, and its price in credits an hour.
struct Rated {
    name: Arc<str>,
    weight: f64,
    price: f64,
}

impl BookableNodes {
    /// Rates each of a node's devices. The list is empty if the operator has set no classes.
    fn rated_cards(&self, node: TermId) -> Vec<Rated> {
        let controls = &self.settings.controls;
        if controls.card_classes.is_empty() {
            return Vec::new();
        }
        let devices = devices_of(&self.snapshot.store, node);
        let mut rated = Vec::<Rated>::new();
        for (class, goal) in controls.card_classes.iter().zip(&self.card_goals) {
            let Some((resolved, _)) = goal.as_ref().filter(|(_, nodes)| nodes.contains(&node)) else { continue };
            let asked_for = devices_asked_for(&resolved.judge(), &resolved.goal.conditions, node, &devices);
            for device in asked_for.unwrap_or_else(|| devices.iter().collect()) {
                if rated.iter().all(|card| card.name != device.name) {
                    rated.push(Rated { name: device.name.clone(), weight: class.weight, price: class.gpu_hour });
                }
            }
        }
        for device in &devices {
            if rated.iter().all(|card| card.name != device.name) {
                rated.push(Rated { name: device.name.clone(), weight: 1.0, price: controls.prices.gpu_hour });
            }
        }
        rated
    }

    /// Adds up `amount` over an allocation's cards. A card that is not rated, or is gone, counts as `usual`.
    fn sum_over(&self, allocation: &NodeAllocation, amount: fn(&Rated) -> f64, usual: f64) -> f64 {
        let is_rated = !self.card_goals.is_empty() && !allocation.gpus.is_empty();
        let node = is_rated.then(|| self.node(&allocation.node)).flatten();
        let rated = node.map(|node| self.rated_cards(node)).unwrap_or_default();
        allocation.gpus.iter().map(|name| rated.iter().find(|card| card.name == *name).map_or(usual, amount)).sum()
    }

    /// The GPU hours that one hour of an allocation counts for in quotas.
    pub fn weight_of(&self, allocation: &NodeAllocation) -> f64 {
        self.sum_over(allocation, |card| card.weight, 1.0)
    }

    /// As [`Self::weight_of`], for an allocation of a booking that may be at another broker.
    pub fn weight_in(&self, booking: &BookingRecord, allocation: &NodeAllocation) -> f64 {
        if booking.forwarding.is_none() {
            return self.weight_of(allocation);
        }
        let weigh = |name| allocation.identities.get(name).and_then(|card| self.weight_of_kind(card)).unwrap_or(1.0);
        allocation.gpus.iter().map(weigh).sum()
    }

    /// The weight that a card of this model and size would have, in a node of which nothing else is known.
    fn weight_of_kind(&self, card: &CardIdentity) -> Option<f64> {
        if self.card_goals.is_empty() {
            return None;
        }
        let kind = format!("{} {:?} {:?}", card.role, card.class, card.memory);
        let work_out = || {
            let (snapshot, node) = with_node_that_has(&self.snapshot, card).ok_or(())?;
            let judge = Judge::new(&snapshot.store);
            let is_met = |goal: &ResolvedGoal| judge.individual(node, &goal.goal.conditions).is_exact();
            let mut classes = self.settings.controls.card_classes.iter().zip(&self.card_goals);
            let class = classes.find(|(_, goal)| goal.as_ref().is_some_and(|(resolved, _)| is_met(resolved)));
            Ok::<_, ()>(class.map_or(1.0, |(class, _)| class.weight).into())
        };
        self.weights_of_kinds.get_or_insert_with(&kind, work_out).ok().map(|weight| *weight)
    }

    /// The price of an allocation's cards by their classes, in credits an hour.
    pub fn price_of_cards(&self, allocation: &NodeAllocation) -> f64 {
        self.sum_over(allocation, |card| card.price, self.settings.controls.prices.gpu_hour)
    }

    /// Sets the terms of the cards that a need could get, and returns the price of the cheapest.
    pub(super) fn set_card_terms(&self, node: TermId, need: &mut Need) -> f64 {
        let mut rated = self.rated_cards(node);
        rated.retain(|card| need.gpus.iter().any(|demand| demand.among.contains(&card.name)));
        let cheapest = rated.iter().map(|card| card.price).reduce(f64::min);
        let cheapest = cheapest.unwrap_or(self.settings.controls.prices.gpu_hour);
        let has_own_cost = self.snapshot.store.number_of(node, gm::COST).is_some();
        let terms = |Rated { name, weight, price }| CardTerms {
            name,
            weight,
            surcharge: if has_own_cost { 0.0 } else { price - cheapest },
        };
        need.card_terms = rated.into_iter().map(terms).collect();
        cheapest
    }
}

/// A copy of the snapshot with one more node, whose only part is a card of this kind. Returns the node too.
fn with_node_that_has(snapshot: &Snapshot, card: &CardIdentity) -> Option<(Snapshot, TermId)> {
    let terms = &snapshot.store.terms;
    let node = ours("node-of-a-peer");
    let device = ours("card-of-a-peer");
    let class = card.class.as_deref().and_then(|iri| terms.find_iri(iri)).unwrap_or(gm::GPU);
    let mut added = DocumentBuilder::default();
    added.add(&node, terms.term(rdf::TYPE), terms.term(gm::NODE));
    added.add(&node, terms.term(terms.find_iri(&card.role)?), &device);
    added.add(&device, terms.term(rdf::TYPE), terms.term(class));
    if let Some(memory) = card.memory {
        added.add(&device, terms.term(gm::MEMORY), &number_literal(memory));
    }
    let action = Action::Patch { removed: Document::default(), added: added.finish() };
    let revised = snapshot.revised(&[Edit { source: "a peer".to_owned(), action }]).ok()?;
    let node = revised.store.terms.find(&node)?;
    Some((revised, node))
}

/// Orders the cards that a need could get so that it takes the cheapest, and among those the lightest.
pub fn prefer_cheap_cards(Need { gpus, card_terms, .. }: &mut Need) {
    let burden = |name: &Arc<str>| card_terms.iter().find(|it| it.name == *name).map(|it| (it.surcharge, it.weight));
    for demand in gpus {
        demand.among.sort_by(|a, b| burden(a).partial_cmp(&burden(b)).unwrap_or(std::cmp::Ordering::Equal));
    }
}
