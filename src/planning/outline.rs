//! A compact copy of a timeline. It tells quickly how soon a need could fit at best, so that a search across many busy
//! nodes looks closely at only a few.

use std::cell::LazyCell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Amounts, DeviceNeed, Need};
use crate::base::values::{Instant, Seconds};

/// A set of cards, with a bit for each of `Outline::cards`.
type CardSet = u32;

/// What is held from one instant until the next step.
#[derive(Clone)]
struct Step {
    start: Instant,
    amounts: Amounts,
    cards: CardSet,
    holding: Holding,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holding {
    Nothing,
    Shared,
    Exclusive,
}

#[derive(Clone, Default)]
pub struct Outline {
    steps: Vec<Step>,
    /// The cards that are held at some time. Those that a `CardSet` has no room for count as free.
    cards: Vec<Arc<str>>,
}

impl Outline {
    /// Appends a step, which must be later than the others.
    pub fn push(&mut self, start: Instant, amounts: Amounts, held: &[Arc<str>], holding: Holding) {
        for card in held {
            if self.cards.len() < CardSet::BITS as usize && !self.cards.contains(card) {
                self.cards.push(card.clone());
            }
        }
        self.steps.push(Step { start, amounts, cards: self.set_of(held), holding });
    }

    /// Returns a time, `from` or later, before which no booking of the need for this length can start.
    pub fn earliest_possible(&self, need: &Need, from: Instant, length: Seconds) -> Instant {
        let suitable =
            LazyCell::new(|| SmallVec::<[_; 2]>::from_iter(need.gpus.iter().map(|it| self.set_of(&it.among))));
        let lacks_cards = |held: CardSet| {
            let is_unmet = |(demand, suitable): (&DeviceNeed, &CardSet)| {
                demand.count + (held & suitable).count_ones() as usize > demand.among.len()
            };
            held != 0 && need.gpus.iter().zip(&*suitable).any(is_unmet)
        };
        let is_too_full = |step: &Step| match step.holding {
            Holding::Nothing => false,
            Holding::Shared => need.exclusive || !need.fits_beside(step.amounts) || lacks_cards(step.cards),
            Holding::Exclusive => true,
        };
        let present = self.steps.partition_point(|step| step.start <= from).saturating_sub(1);
        let mut start = from;
        // The last step is always idle, so it only ends the one before.
        for [step, next] in self.steps[present..].array_windows() {
            if step.start >= start + length {
                break;
            }
            if is_too_full(step) {
                start = next.start;
            }
        }
        start
    }

    fn set_of(&self, cards: &[Arc<str>]) -> CardSet {
        self.cards.iter().enumerate().filter(|(_, card)| cards.contains(card)).map(|(at, _)| 1 << at).sum()
    }
}
