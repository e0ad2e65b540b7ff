//! Finds which card of one source's list is which of another's.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::base::values::{TermId, is_same_uuid, is_similar_size, is_up, slice_profile};
use crate::base::vocab::{gm, rdf, rdfs};
use crate::knowledge::catalog::{Recogniser, Taxonomy};
use crate::knowledge::store::{Datum, Graph, Store};

/// Tells whether two listings may be of one card.
type PairTest<'a> = &'a dyn Fn(&Listed<'_>, &Listed<'_>) -> bool;

/// A card or a slice, as one graph describes it.
pub struct Listed<'a> {
    pub id: TermId,
    /// `gm:hasGpu`, `gm:hasSlicedGpu` or `gm:hasMigSlice`.
    pub role: TermId,
    pub name: &'a str,
    pub uuid: Option<&'a str>,
    pub bus_address: Option<&'a str>,
    pub memory: Option<f64>,
    /// Whether the source says that it is out of service.
    pub is_down: bool,
    /// The model's name, as the source spells it.
    pub spelling: Option<&'a str>,
    model: Rc<Model>,
}

/// What is known of a card's model.
#[derive(Default)]
struct Model {
    /// The model's name without its noise words. For a slice it is the profile, such as `1g.10gb`.
    key: Option<String>,
    /// The most specific classes that it is in.
    classes: Vec<TermId>,
}

/// Compares cards by their models, and remembers what it has looked up, since most cards are alike.
pub struct Models<'a> {
    store: &'a Store,
    recogniser: OnceCell<Option<Recogniser<'a>>>,
    /// The models by whether they are a slice's, by their spelling and by the classes that are stated beside it.
    known: RefCell<FxHashMap<ModelKey<'a>, Rc<Model>>>,
    exclusions: RefCell<FxHashMap<(TermId, TermId), bool>>,
}

type ModelKey<'a> = (bool, Option<&'a str>, Vec<TermId>);

impl Listed<'_> {
    pub fn is_slice(&self) -> bool {
        self.role == gm::HAS_MIG_SLICE
    }

    /// The class of the card's model, if that is known.
    pub fn class(&self) -> Option<TermId> {
        self.model.classes.first().copied()
    }
}

impl<'a> Models<'a> {
    pub fn of(store: &'a Store) -> Self {
        Self { store, recogniser: OnceCell::new(), known: RefCell::default(), exclusions: RefCell::default() }
    }

    /// Whether `property` is `ours`, or a site's own property under it.
    pub fn stands_for(&self, property: TermId, ours: TermId) -> bool {
        property == ours || self.store.facts.contains([property, rdfs::SUB_PROPERTY_OF, ours])
    }

    /// Reads what `graph` says of one card.
    pub fn read(&self, graph: &Graph, role: TermId, id: TermId) -> Listed<'a> {
        let terms = &self.store.terms;
        let facts: Vec<_> = graph.triples.matching([Some(id), None, None]).collect();
        let value = |ours| {
            let stated = facts.iter().find(|fact| fact[1] == ours);
            let mapped = || facts.iter().find(|fact| self.stands_for(fact[1], ours));
            stated.or_else(mapped).map(|fact| fact[2])
        };
        let text = |ours| value(ours).map(|value| terms.text(value));
        let spelling = text(gm::MODEL);
        let classes = facts.iter().filter(|fact| fact[1] == rdf::TYPE).map(|fact| fact[2]).collect();
        let mut known = self.known.borrow_mut();
        let model = known
            .entry((role == gm::HAS_MIG_SLICE, spelling, classes))
            .or_insert_with_key(|key| self.model(key).into());
        Listed {
            id,
            role,
            name: text(gm::NAME).unwrap_or(terms.text(id)),
            uuid: text(gm::UUID),
            bus_address: text(gm::BUS_ADDRESS),
            memory: value(gm::MEMORY).and_then(|it| Datum::of(terms.literal(it)?).number()),
            is_down: text(gm::STATE).is_some_and(|state| !is_up(state)),
            spelling,
            model: model.clone(),
        }
    }

    fn model(&self, (is_slice, spelling, stated): &ModelKey<'_>) -> Model {
        if *is_slice {
            return Model { key: spelling.and_then(slice_profile), classes: Vec::new() };
        }
        let taxonomy = Taxonomy(self.store);
        let recogniser = self.recogniser.get_or_init(|| Recogniser::for_role(self.store, gm::HAS_GPU));
        let named = recogniser.as_ref().zip(*spelling);
        let classes = named.iter().flat_map(|(it, name)| it.recognise(name, &[]).classes).chain(stated.iter().copied());
        let mut classes =
            taxonomy.most_specific(classes.filter(|it| *it != gm::GPU && taxonomy.is_under(*it, gm::GPU)));
        classes.sort_by_key(|class| self.store.terms.text(*class));
        classes.dedup();
        Model { key: named.map(|(it, name)| it.key(name)), classes }
    }

    /// Whether both sources name the same model.
    pub fn is_same_model(&self, a: &Listed<'_>, b: &Listed<'_>) -> bool {
        let [a, b] = [&a.model, &b.model];
        let is_model = |class: &TermId| Taxonomy(self.store).descendants(*class).nth(1).is_none();
        (a.key.is_some() && a.key == b.key) || a.classes.iter().any(|it| b.classes.contains(it) && is_model(it))
    }

    /// Whether `a` is known more exactly than `b`, as an A100 is than an NVIDIA card.
    pub fn is_more_exact(&self, a: &Listed<'_>, b: &Listed<'_>) -> bool {
        let is_below = |own: TermId, other: &TermId| own != *other && Taxonomy(self.store).is_under(own, *other);
        a.model.classes.iter().any(|own| b.model.classes.iter().all(|other| is_below(*own, other)))
    }

    /// Whether nothing that is known of the two says that they are different cards.
    fn could_be_one(&self, a: &Listed<'_>, b: &Listed<'_>) -> bool {
        let exclude = |pair: (TermId, TermId)| {
            *self
                .exclusions
                .borrow_mut()
                .entry(pair)
                .or_insert_with(|| Taxonomy(self.store).exclude_each_other(pair.0, pair.1))
        };
        let differ = |a: Option<&str>, b: Option<&str>| a.zip(b).is_some_and(|(a, b)| a != b);
        let have_other_profiles = a.is_slice() && differ(a.model.key.as_deref(), b.model.key.as_deref());
        a.uuid.zip(b.uuid).is_none()
            && !differ(a.bus_address, b.bus_address)
            && !have_other_profiles
            && !a.model.classes.iter().any(|own| b.model.classes.iter().any(|other| exclude((*own, *other))))
    }

    /// Returns, for each of `listed`, the position of the same card among `real`. Cards are paired by their UUID, then by
    /// their bus address, and then by their model and their order among cards of that model.
    pub fn pair(&self, listed: &[Listed<'_>], real: &[Listed<'_>]) -> Vec<Option<usize>> {
        let tests: [PairTest<'_>; 6] = [
            &|a, b| a.uuid.zip(b.uuid).is_some_and(|(a, b)| is_same_uuid(a, b)),
            &|a, b| a.bus_address.is_some() && a.bus_address == b.bus_address && self.could_be_one(a, b),
            &|a, b| self.is_same_model(a, b) && is_similar_size(a.memory, b.memory) && self.could_be_one(a, b),
            &|a, b| self.is_same_model(a, b) && self.could_be_one(a, b),
            // A card of which something is known chooses before one of which nothing is.
            &|a, b| a.class().is_some() && self.could_be_one(a, b),
            &|a, b| self.could_be_one(a, b),
        ];
        let mut partners = vec![None; listed.len()];
        let mut free: Vec<_> = (0..real.len()).collect();
        for test in tests {
            for (card, partner) in listed.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
                let fits = |at: &usize| card.is_slice() == real[*at].is_slice() && test(card, &real[*at]);
                *partner = free.iter().position(fits).map(|found| free.remove(found));
            }
        }
        partners
    }
}
