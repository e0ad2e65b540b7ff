//! Measures how long booked cards have been idle, and passes the broker's warnings on to their owners.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use jiff::Timestamp;

use super::cards::Card;
use super::terminals;
use crate::agent::reporter::Latest;

#[derive(Default)]
pub struct Idleness {
    /// For each idle card, by its booking's id and its name, the first and the last reading that found it so.
    spells: BTreeMap<(String, String), (Instant, Instant)>,
    /// The warnings that have been written to terminals, each as a card's name and its deadline.
    warned: BTreeSet<(String, Timestamp)>,
}

fn key(card: &Card<'_>) -> Option<(String, String)> {
    Some((card.booking?.id.clone(), card.name.to_owned()))
}

impl Idleness {
    /// A spell ends with a reading that finds the card at work, and also when readings are missing.
    pub fn follow(&mut self, cards: &[Card<'_>], latest: &Latest) {
        let earlier = std::mem::take(&mut self.spells);
        let idle = cards.iter().filter(|card| card.is_idle() == Some(true)).filter_map(key);
        for (key, read_at) in idle.filter_map(|key| Some((key, latest.uses_read_at?))) {
            let unbroken = earlier.get(&key).filter(|(_, last)| read_at.duration_since(*last) <= latest.validity());
            self.spells.insert(key, (unbroken.map_or(read_at, |(first, _)| *first), read_at));
        }
        self.warn_owners(cards);
    }

    /// For how many seconds the card has been seen idle, if it is.
    pub fn seconds(&self, card: &Card<'_>) -> Option<u64> {
        self.spells.get(&key(card)?).map(|(first, last)| last.duration_since(*first).as_secs())
    }

    fn warn_owners(&mut self, cards: &[Card<'_>]) {
        let earlier = std::mem::take(&mut self.warned);
        for card in cards {
            let Some((booking, deadline)) = card.booking.and_then(|it| Some((it, it.reclaimed_at?))) else { continue };
            let warning = (card.name.to_owned(), deadline);
            if let Some(owner) = card.owner.as_ref().filter(|_| !earlier.contains(&warning)) {
                let time = terminals::local_time(deadline);
                terminals::tell(
                    &owner.name,
                    &format!("{} of your booking {} is idle, and will be taken back at {time}.", card.name, booking.id),
                );
            }
            self.warned.insert(warning);
        }
    }
}
