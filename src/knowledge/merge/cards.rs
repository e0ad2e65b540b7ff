//! Works out which cards a machine has, from the lists of all its sources.
//!
//! The best observer's list says which cards exist, or failing one, the description with the highest precedence. The
//! other lists add facts to those cards. A scheduler or a description that lists fewer cards withholds the rest.

use rustc_hash::FxHashMap;

use super::card_lists::{CardList, Observer, ROLES};
use super::pairing::{Listed, Models};
use crate::base::diagnostic::counted;
use crate::base::values::{Dimension, TermId, is_similar_size};
use crate::base::vocab::{GM, gm, rdf};
use crate::knowledge::import::is_same_inventory;
use crate::knowledge::store::{Datum, Graph, Statement, Store, Triple, topic};

/// The lists of one machine's cards, each paired with the list that says which cards exist.
pub struct Cards<'a> {
    store: &'a Store,
    models: &'a Models<'a>,
    /// The lists in order of precedence. It is empty if there is nothing to reconcile.
    lists: Vec<CardList<'a>>,
    /// The position in `lists` of the one that says which cards exist, called the real list.
    real: usize,
    /// For each card of each list, the position of the same card in the real list.
    partners: Vec<Vec<Option<usize>>>,
    /// Whether each card of the real list is offered, and not withheld by a shorter list.
    is_offered: Vec<bool>,
    /// Each place where a card's IRI occurs, as a position in `lists` and one in that list.
    places: FxHashMap<TermId, Vec<(usize, usize)>>,
}

/// What becomes of one statement.
pub enum Fate {
    Dropped,
    /// The statement is in force as this fact.
    InForce(Triple),
    /// The statement becomes this fact, which precedence may still override.
    Competes(Triple),
}

impl<'a> Cards<'a> {
    pub fn of(store: &'a Store, models: &'a Models<'a>, mut lists: Vec<CardList<'a>>) -> Self {
        if lists.iter().all(|list| list.observer.is_none()) {
            keep_overridable(&mut lists);
        }
        let observed = (0..lists.len()).filter_map(|at| Some((lists[at].observer?, at))).min();
        let real = observed.map_or(0, |(_, at)| at);
        let real_cards = lists.get(real).map_or(&[][..], |list| &list.cards);
        let pair = |(at, list): (usize, &CardList<'_>)| {
            if at == real { (0..real_cards.len()).map(Some).collect() } else { models.pair(&list.cards, real_cards) }
        };
        let partners = lists.iter().enumerate().map(pair).collect();
        let mut places = FxHashMap::<_, Vec<_>>::default();
        for (at, list) in lists.iter().enumerate() {
            for (position, card) in list.cards.iter().enumerate() {
                places.entry(card.id).or_default().push((at, position));
            }
        }
        let is_offered = vec![true; real_cards.len()];
        let mut cards = Self { store, models, lists, real, partners, is_offered, places };
        for at in 0..cards.lists.len() {
            for withheld in cards.withheld_by(at) {
                cards.is_offered[withheld] = false;
            }
        }
        cards
    }

    /// The cards and slices of all the lists.
    pub fn subjects(&self) -> impl Iterator<Item = TermId> {
        self.places.keys().copied()
    }

    fn real_cards(&self) -> &[Listed<'a>] {
        &self.lists[self.real].cards
    }

    /// Returns the positions of the real cards that a list keeps from being offered, because it has too few. A
    /// scheduler hands out only what it lists. A description does the same if it takes precedence over the real list,
    /// but withholds slices only if it lists some.
    fn withheld_by(&self, at: usize) -> Vec<usize> {
        let list = &self.lists[at];
        let real = &self.lists[self.real];
        let is_scheduler = list.observer == Some(Observer::Scheduler);
        let is_first_description = self.lists.iter().position(|it| it.is_whole && it.observer.is_none()) == Some(at);
        let withholds = match list.observer {
            Some(_) => is_scheduler && !is_same_inventory(&list.graph.source, &real.graph.source),
            None => is_first_description && at < self.real,
        };
        if !withholds {
            return Vec::new();
        }
        let is_covered =
            |card: &Listed<'_>| is_scheduler || list.cards.iter().any(|it| it.is_slice() == card.is_slice());
        // A working card of the list that has no partner is taken to stand for a real card whose model it has got wrong.
        let is_spare = |(card, partner): &(&Listed<'_>, &Option<usize>)| {
            !card.is_down && partner.is_none_or(|it| is_scheduler && real.cards[it].role == gm::HAS_SLICED_GPU)
        };
        let spare = list.cards.iter().zip(&self.partners[at]).filter(is_spare).count();
        let unlisted = (0..real.cards.len()).filter(|card| !self.partners[at].contains(&Some(*card)));
        let unlisted =
            unlisted.filter(|card| real.cards[*card].role != gm::HAS_SLICED_GPU && is_covered(&real.cards[*card]));
        unlisted.skip(spare).collect()
    }

    /// Returns the position in the real list of the card at a place, if that card exists and is offered.
    fn partner(&self, (list, position): (usize, usize)) -> Option<usize> {
        self.partners[list][position].filter(|real| self.is_offered[*real])
    }

    /// Returns the place of a card in one of the graph's own lists.
    fn place_in(&self, graph: &Graph, card: TermId) -> Option<(usize, usize)> {
        self.places.get(&card)?.iter().copied().find(|(list, _)| std::ptr::eq(self.lists[*list].graph, graph))
    }

    /// Returns what a term of the graph stands for, or `None` if it is a card that is not on offer. A graph that does
    /// not list the card means the real card with that IRI, or else the partner of the listed card that has it.
    fn meaning(&self, graph: &Graph, term: TermId) -> Option<TermId> {
        let real_id = |place| self.partner(place).map(|real| self.real_cards()[real].id);
        match (self.place_in(graph, term), self.places.get(&term)) {
            (Some(place), _) => real_id(place),
            (None, Some(places)) if places.iter().all(|(list, _)| *list != self.real) => {
                real_id(places[0]).or(Some(term))
            }
            (None, _) => Some(term),
        }
    }

    pub fn fate_of(&self, Statement { fact: [subject, property, value], graph }: Statement<'_>) -> Fate {
        let Some((real_subject, real_value)) = self.meaning(graph, subject).zip(self.meaning(graph, value)) else {
            return Fate::Dropped;
        };
        let fact = [real_subject, property, real_value];
        if let Some(place) = self.place_in(graph, subject) {
            return if self.adds_to_real_card(place, fact) { Fate::Competes(fact) } else { Fate::Dropped };
        }
        match self.place_in(graph, value).and_then(|place| self.partner(place)) {
            Some(real) if self.models.stands_for(property, self.real_cards()[real].role) => Fate::InForce(fact),
            // The list has a whole card where the machine has cut it into slices, or the reverse.
            Some(_) if ROLES.iter().any(|role| self.models.stands_for(property, *role)) => Fate::Dropped,
            // A list that may be short leaves nothing open once another says which cards there are.
            _ if property == gm::MAY_HAVE && self.lists.get(self.real).is_some_and(|real| real.is_whole) => {
                Fate::Dropped
            }
            _ => Fate::Competes(fact),
        }
    }

    /// Whether what a list says of the card at `place` may hold of the real card.
    fn adds_to_real_card(&self, place: (usize, usize), fact @ [_, property, value]: Triple) -> bool {
        let Some(position) = self.partner(place) else { return false };
        let listed = &self.lists[place.0].cards[place.1];
        let real = &self.real_cards()[position];
        let is_probed = matches!(self.lists[self.real].observer, Some(Observer::Agent | Observer::Probe));
        if topic(fact, false) == rdf::TYPE {
            let mut rivals = self.lists.iter().zip(&self.partners).filter_map(|(list, partners)| {
                Some(&list.cards[partners.iter().position(|partner| *partner == Some(position))?])
            });
            let contradicts_driver = is_probed
                && place.0 != self.real
                && real.spelling.is_some()
                && !self.models.is_same_model(listed, real)
                && !self.models.is_more_exact(listed, real);
            let is_own_class = !self.lists[place.0].is_inventory
                && property == rdf::TYPE
                && !self.store.terms.text(value).starts_with(GM);
            return is_own_class
                || (!contradicts_driver && !rivals.any(|rival| self.models.is_more_exact(rival, listed)));
        }
        let is = |ours| self.models.stands_for(property, ours);
        let number = self.store.terms.literal(value).and_then(|literal| Datum::of(literal).number());
        let is_settled_by_real_list = is(gm::NAME)
            || (is(gm::UUID) && real.uuid.is_some())
            || (is(gm::BUS_ADDRESS) && real.bus_address.is_some())
            || (is(gm::MEMORY) && is_probed && number.zip(real.memory).is_some_and(|(said, seen)| said > seen));
        place.0 == self.real || !is_settled_by_real_list
    }

    /// Lists each real card that plain RDF knows by an IRI of its own, with that IRI and its graph.
    pub fn under_own_iris(&self) -> impl Iterator<Item = (TermId, TermId, &'a Graph)> {
        let own = self.places.iter().filter(|(id, _)| id.is_iri() && !self.store.terms.text(**id).starts_with(GM));
        own.filter_map(|(&own, places)| {
            let real = self.real_cards()[self.partner(places[0])?].id;
            (real != own).then_some((real, own, self.lists[places[0].0].graph))
        })
    }

    /// Returns the real card for one that the first whole list calls `name`, if a list has that name.
    pub fn described_as(&self, name: &str) -> Option<Option<TermId>> {
        let has_name = |list: &CardList<'_>| list.cards.iter().position(|card| card.name == name);
        let mut whole = self.lists.iter().enumerate().filter(|(_, list)| list.is_whole);
        let place = whole.find_map(|(at, list)| Some((at, has_name(list)?)))?;
        Some(self.partner(place).map(|real| self.real_cards()[real].id))
    }

    /// Returns each list that disagrees with the real one, and says how.
    pub fn disagreements(&self) -> impl Iterator<Item = (&CardList<'a>, String)> {
        let others = self.lists.iter().enumerate().filter(|(at, _)| *at != self.real);
        others.filter_map(|(at, list)| {
            let real = &self.lists[self.real];
            let mut pairs = list.cards.iter().zip(&self.partners[at]);
            let differs = pairs.any(|(card, partner)| {
                let Some(partner) = partner.map(|it| &real.cards[it]) else { return true };
                real.observer.is_some() && !is_similar_size(card.memory, partner.memory)
            });
            let withheld = self.withheld_by(at).len();
            let is_short = real.observer.is_none() && list.is_whole && list.cards.len() < real.cards.len();
            let consequence = match withheld {
                0 if !differs && !is_short => return None,
                0 => String::new(),
                count => format!(
                    "; {} not offered",
                    if count == 1 { "1 of those is".to_owned() } else { format!("{count} of those are") }
                ),
            };
            let verb = if real.observer.is_some() { "sees" } else { "takes precedence with" };
            let [theirs, ours] = [list, real].map(|it| self.in_words(&it.cards));
            Some((
                list,
                format!(
                    "`{}` lists {theirs}, but `{}` {verb} {ours}{consequence}",
                    list.graph.source, real.graph.source
                ),
            ))
        })
    }

    /// Describes cards as in `2 × A100 (40GB) and 1 GPU`.
    fn in_words(&self, cards: &[Listed<'_>]) -> String {
        let mut kinds = Vec::<(Option<String>, usize)>::new();
        for card in cards {
            let model = card.spelling.or(card.class().map(|class| self.store.plain_text(class)));
            let memory = card.memory.map(|size| format!(" ({})", Dimension::Size.rounded(size))).unwrap_or_default();
            let kind = model.map(|model| format!("{model}{memory}"));
            match kinds.iter_mut().find(|(known, _)| *known == kind) {
                Some((_, count)) => *count += 1,
                None => kinds.push((kind, 1)),
            }
        }
        let words =
            kinds.into_iter().map(|(kind, count)| kind.map_or(counted(count, "GPU"), |it| format!("{count} × {it}")));
        words.reduce(|a, b| format!("{a} and {b}")).unwrap_or("no GPU".to_owned())
    }
}

/// Of the lists of a machine that nothing observes, keeps the first whole one and the inventories that it overrides.
/// What people wrote themselves is left as it is, and so are slices if the first list has none.
fn keep_overridable(lists: &mut Vec<CardList<'_>>) {
    let Some(first) = lists.iter().position(|list| list.is_whole && !list.cards.is_empty()) else {
        lists.clear();
        return;
    };
    let first = lists.remove(first);
    lists.retain(|list| list.is_inventory);
    for list in lists.iter_mut() {
        list.cards.retain(|card| first.cards.iter().any(|it| it.is_slice() == card.is_slice()));
    }
    lists.retain(|list| !list.cards.is_empty());
    lists.insert(0, first);
}
