//! Keeps the classes that parts have by their names up to date. Each distinct name is read once, and only the parts that
//! a change touches are looked at again. The reasoner takes the classes as given.

use rustc_hash::FxHashMap;

use super::recogniser::Recogniser;
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf, rdfs};
use crate::knowledge::store::{Index, Store, Triple};

/// The properties that say which names stand for which classes.
pub const NAMING_PROPERTIES: [TermId; 12] = [
    gm::NAMES,
    gm::NAMED_BY,
    gm::ALSO_NAMED_BY,
    gm::NAME_NOISE,
    gm::NAME_KEY,
    gm::NAME_PATTERN,
    gm::AMBIGUOUS_NAME,
    gm::SERIES_WORD,
    gm::MOBILE_WORD,
    gm::MODEL_MEMORY,
    rdfs::SUB_CLASS_OF,
    owl::DISJOINT_WITH,
];

/// Brings `store.sources.recognised` up to date, and returns whether it changed. It must be right for `earlier`.
pub fn update_named_parts(earlier: &Store, store: &mut Store) -> bool {
    let recognised = match touched_parts(earlier, store) {
        Some(parts) if parts.is_empty() => return false,
        Some(parts) => {
            let mut classifier = Classifier::new(store);
            let mut recognised = store.sources.recognised.clone();
            let old = parts.iter().flat_map(|part| recognised.matching([Some(*part), None, None])).collect();
            recognised.remove(old);
            recognised.insert(parts.iter().flat_map(|part| classifier.under_each_role(*part)).collect());
            recognised
        }
        None => Classifier::new(store).all(),
    };
    let is_changed = store.sources.recognised.differs_from(&recognised);
    if is_changed {
        store.sources.recognised = recognised;
    }
    is_changed
}

/// The facts that give the part its names.
pub fn names_behind(store: &Store, part: TermId) -> Vec<Triple> {
    let roles = named_roles(store).filter(|role| store.facts.subjects(*role, part).len() > 0);
    let properties = roles.flat_map(|role| naming_properties_of(store, role));
    properties.flat_map(|property| store.facts.matching([Some(part), Some(property), None])).collect()
}

/// The roles whose parts are classified by name.
fn named_roles(store: &Store) -> impl Iterator<Item = TermId> {
    store.facts.matching([None, Some(gm::NAMED_BY), None]).map(|[role, ..]| role)
}

/// The properties that hold the names of the parts under `role`.
fn naming_properties_of(store: &Store, role: TermId) -> impl Iterator<Item = TermId> {
    store.facts.objects(role, gm::NAMED_BY).chain(store.facts.objects(role, gm::ALSO_NAMED_BY))
}

/// Lists the parts whose classes may differ from those in `earlier`. Returns `None` if it is better to look at all.
fn touched_parts(earlier: &Store, store: &Store) -> Option<Vec<TermId>> {
    if store.facts.len().abs_diff(earlier.facts.len()) > store.facts.len() / 4 {
        return None;
    }
    let roles: Vec<_> = named_roles(store).collect();
    let names: Vec<_> = roles.iter().flat_map(|role| naming_properties_of(store, *role)).collect();
    let mut parts = Vec::new();
    for [subject, property, object] in earlier.facts.changed_in(&store.facts) {
        if NAMING_PROPERTIES.contains(&property) {
            return None;
        } else if roles.contains(&property) {
            parts.push(object);
        } else if property == rdf::TYPE || names.contains(&property) {
            parts.push(subject);
        }
    }
    parts.sort_unstable();
    parts.dedup();
    Some(parts)
}

/// All that the classes of a part depend on.
#[derive(PartialEq, Eq, Hash)]
struct Naming {
    role: TermId,
    names: Vec<TermId>,
    descriptions: Vec<TermId>,
    /// The classes that are stated of the part. They are listed only if it has a description, which must agree with them.
    stated: Vec<TermId>,
}

struct Classifier<'a> {
    store: &'a Store,
    recognisers: FxHashMap<TermId, Option<Recogniser<'a>>>,
    known: FxHashMap<Naming, Vec<TermId>>,
}

impl<'a> Classifier<'a> {
    fn new(store: &'a Store) -> Self {
        Self { store, recognisers: FxHashMap::default(), known: FxHashMap::default() }
    }

    fn all(mut self) -> Index {
        let store = self.store;
        let links = named_roles(store).flat_map(|role| store.facts.matching([None, Some(role), None]));
        Vec::from_iter(links.flat_map(|[_, role, part]| self.memberships(role, part))).into()
    }

    fn under_each_role(&mut self, part: TermId) -> Vec<Triple> {
        let store = self.store;
        let roles = named_roles(store).filter(|role| store.facts.subjects(*role, part).len() > 0);
        roles.flat_map(|role| self.memberships(role, part)).collect()
    }

    fn memberships(&mut self, role: TermId, part: TermId) -> Vec<Triple> {
        let store = self.store;
        let recogniser = self.recognisers.entry(role).or_insert_with(|| Recogniser::for_role(store, role));
        let Some(recogniser) = recogniser.as_ref().filter(|_| !part.is_literal()) else { return Vec::new() };
        let values = |property| store.facts.objects(part, property).filter(|name| !name.is_blank());
        let names = values(recogniser.named_by).collect();
        let descriptions: Vec<_> = recogniser.also_named_by.into_iter().flat_map(values).collect();
        let stated =
            if descriptions.is_empty() { Vec::new() } else { store.sources.objects(part, rdf::TYPE).collect() };

        let naming = Naming { role, names, descriptions, stated };
        let classes = self.known.entry(naming).or_insert_with_key(|naming| {
            let named = naming.names.iter().flat_map(|name| recogniser.recognise(store.plain_text(*name), &[]).classes);
            let mut classes: Vec<_> = named.collect();
            for description in &naming.descriptions {
                let known = [&classes[..], &naming.stated].concat();
                classes.extend(recogniser.recognise_within(store.plain_text(*description), &known));
            }
            classes
        });
        classes.iter().map(|class| [part, rdf::TYPE, *class]).collect()
    }
}
