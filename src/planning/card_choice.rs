//! Picks which of a node's free cards a booking gets. It prefers cards that are linked to each other, and leaves linked
//! sets whole for those who need them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Need;
use crate::base::assignment::Assignment;
use crate::base::links::confinements;

type Card = Arc<str>;

/// How a node's cards are joined to each other.
#[derive(Clone, Debug, Default)]
pub struct CardLinks {
    /// The sets of cards in which each is joined to each.
    pub sets: Vec<Vec<Card>>,
    /// How many of the request's `prefer` clauses each card misses. Links decide only among cards that miss equally many.
    pub missed_preferences: BTreeMap<Card, usize>,
}

/// What speaks against a choice of cards. The fields count in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LinkCost {
    /// The pairs of chosen cards that are not linked.
    unlinked_pairs: usize,
    /// The links between a chosen card and one that stays free.
    broken_links: usize,
}

impl CardLinks {
    fn are_linked(&self, a: &Card, b: &Card) -> bool {
        a != b && self.sets.iter().any(|set| set.contains(a) && set.contains(b))
    }

    fn misses(&self, card: &Card) -> usize {
        self.missed_preferences.get(card).copied().unwrap_or(0)
    }

    /// `free` has the free cards that are in any linked set.
    fn cost(&self, chosen: &[Card], free: &[&Card]) -> LinkCost {
        let mut cost = LinkCost::default();
        for (at, card) in chosen.iter().enumerate() {
            cost.unlinked_pairs += chosen[..at].iter().filter(|other| !self.are_linked(card, other)).count();
            cost.broken_links += free.iter().filter(|it| !chosen.contains(it) && self.are_linked(card, it)).count();
        }
        cost
    }
}

impl Need {
    /// Picks free devices for every demand, or returns `None` if there are too few.
    pub fn choose_gpus(&self, is_free: impl Fn(&str) -> bool) -> Option<Vec<Card>> {
        self.best_cards(is_free).map(|(chosen, _)| chosen)
    }

    /// Picks free devices for every demand, and says how well the choice suits their links.
    pub(super) fn best_cards(&self, is_free: impl Fn(&str) -> bool) -> Option<(Vec<Card>, LinkCost)> {
        let options = self.gpus.iter().map(|need| need.among.iter().filter(|card| is_free(card)).collect());
        let options: Vec<Vec<&Card>> = options.collect();
        let links = &self.links;
        let free_sets = links.sets.iter().map(|set| set.iter().filter(|card| is_free(card)).collect());
        let mut free_sets: Vec<Vec<&Card>> = free_sets.collect();
        free_sets.retain(|set| set.len() > 1);
        if free_sets.is_empty() {
            let chosen = self.assign(&options, &free_sets)?;
            let unlinked_pairs = chosen.len() * chosen.len().saturating_sub(1) / 2;
            return Some((chosen, LinkCost { unlinked_pairs, broken_links: 0 }));
        }

        let mut free = free_sets.concat();
        free.sort();
        free.dedup();
        let choices = orders(&free_sets).into_iter().filter_map(|order| {
            let mut options = options.clone();
            options.iter_mut().for_each(|cards| cards.sort_by_key(|card| (links.misses(card), order(card))));
            self.assign(&options, &free_sets)
        });
        let choices = choices.map(|chosen| (links.cost(&chosen, &free), chosen));
        let missed = |chosen: &[Card]| chosen.iter().map(|card| links.misses(card)).sum::<usize>();
        choices.min_by_key(|(cost, chosen)| (missed(chosen), *cost)).map(|(cost, chosen)| (chosen, cost))
    }

    /// Gives each demand the first of its options that leave enough for the others. A linked demand stays within one set.
    fn assign(&self, options: &[Vec<&Card>], sets: &[Vec<&Card>]) -> Option<Vec<Card>> {
        let is_linked: Vec<_> = self.gpus.iter().map(|need| need.is_linked && need.count > 1).collect();
        let counts = || self.gpus.iter().map(|need| need.count);
        let assignments = confinements(options, &is_linked, sets).filter_map(|it| Assignment::complete(it, counts()));
        let place = |(card, demand): (&Card, usize)| options[demand].iter().position(|other| *other == card);
        let best = assignments.min_by_key(|assignment| assignment.taken().filter_map(place).sum::<usize>())?;
        let mut chosen: Vec<Card> = best.taken().map(|(card, _)| Arc::clone(card)).collect();
        chosen.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        Some(chosen)
    }
}

/// A card's place in an order. Lower places are taken first.
type Order<'a> = Box<dyn Fn(&Card) -> usize + 'a>;

/// The orders in which it is worth trying the cards. One takes the cards with the fewest links first. Each of the others
/// starts with one free set, and goes on set by set, the largest first.
fn orders<'a>(free_sets: &'a [Vec<&Card>]) -> Vec<Order<'a>> {
    let links = |card: &Card| free_sets.iter().filter(|set| set.contains(&card)).map(|set| set.len() - 1).sum();
    let mut orders: Vec<Order<'a>> = vec![Box::new(links)];
    for first in free_sets {
        let mut sets: Vec<_> = free_sets.iter().collect();
        sets.sort_by_key(|set| (*set != first, std::cmp::Reverse(set.len())));
        orders.push(Box::new(move |card| sets.iter().position(|set| set.contains(&card)).unwrap_or(sets.len())));
    }
    orders
}
