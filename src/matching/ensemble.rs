//! Chooses sets of nodes that agree on some properties, or that together reach a total with as few nodes as possible.

use std::collections::BTreeMap;

use super::judge::Judge;
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Condition, Goal, Profile, Taxonomy, Term, Total, bad_state};

/// The requirements on a set of nodes as a whole, beyond each node meeting the goal.
#[derive(Clone, Default)]
pub struct Ensemble {
    /// How many nodes the set must have.
    pub size: Option<usize>,
    /// The properties on which all its nodes must agree.
    pub same: Vec<Term>,
    pub totals: Vec<Total>,
}

impl Ensemble {
    /// Groups `nodes` by their values for the `same` properties, as indexes into `nodes`. A node may be in several
    /// groups, or in none.
    pub fn groups(&self, judge: &Judge<'_>, goal: &Goal, nodes: &[TermId]) -> BTreeMap<Vec<String>, Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (at, node) in nodes.iter().enumerate() {
            let keys = self.same.iter().fold(vec![Vec::new()], |keys, property| {
                let values = judge.shareable(*node, property.id, goal);
                keys.iter()
                    .flat_map(|key| values.iter().map(move |value| [&key[..], std::slice::from_ref(value)].concat()))
                    .collect()
            });
            keys.into_iter().for_each(|key| groups.entry(key).or_default().push(at));
        }
        groups
    }

    /// What the node adds to each total. Of its devices, only those count that are in service, and of a kind that the goal
    /// asks for.
    pub fn contribution(&self, judge: &Judge<'_>, goal: &Goal, node: TermId) -> Vec<f64> {
        let amount = |total: &Total| match total.path.roles.split_first() {
            Some((role, rest)) => {
                let inner = crate::knowledge::catalog::Path { roles: rest.to_vec(), ..total.path.clone() };
                let parts =
                    judge.wanted_parts(node, *role, goal).filter(|part| bad_state(judge.store, *part).is_none());
                inner.over_parts(parts.map(|part| inner.value(&Profile::read(judge.store, part, &inner.shape()))))
            }
            None => total.path.value(&Profile::read(judge.store, node, &total.path.shape())),
        };
        self.totals.iter().map(|total| amount(total).max(0.0)).collect()
    }

    /// Chooses a set that reaches the totals and has the required size. `members` are indexes into `contributions`,
    /// best first. Returns the chosen indexes, and whether it is known that no fewer would reach the totals.
    pub fn choose(&self, members: &[usize], contributions: &[Vec<f64>]) -> Option<(Vec<usize>, bool)> {
        let targets: Vec<_> = self.totals.iter().map(|total| total.least).collect();
        let (mut chosen, is_fewest) = crate::planning::fewest(members, contributions, &targets)?;
        let size = self.size.unwrap_or(chosen.len().max(1));
        let taken: rustc_hash::FxHashSet<_> = chosen.iter().copied().collect();
        chosen.extend(members.iter().filter(|member| !taken.contains(member)).take(size.checked_sub(taken.len())?));
        chosen.sort_unstable();
        (chosen.len() == size).then_some((chosen, is_fewest))
    }
}

impl Judge<'_> {
    /// Returns the node's parts under `role` that meet one of the goal's clauses on that role. If the goal has no such
    /// clause, all the parts are returned.
    fn wanted_parts(&self, node: TermId, role: TermId, goal: &Goal) -> impl Iterator<Item = TermId> {
        let clauses =
            goal.conditions.iter().filter_map(|it| if let Condition::Has(part) = it { Some(part) } else { None });
        let clauses: Vec<_> = clauses.filter(|part| part.role.term.id == role).collect();
        self.store.parts(node, role).filter(move |one| {
            clauses.is_empty() || clauses.iter().any(|part| self.individual(*one, &part.conditions).is_exact())
        })
    }

    /// Describes each of the node's values or parts under `property` that another node could share. Two nodes agree on
    /// the property if they have a description in common.
    fn shareable(&self, node: TermId, property: TermId, goal: &Goal) -> std::collections::BTreeSet<String> {
        let store = self.store;
        if !store.is_a(property, gm::PART_PROPERTY) {
            return store.facts.objects(node, property).map(|value| store.plain_text(value).to_owned()).collect();
        }
        let reach = store.facts.objects(property, gm::SHARED_WITHIN).filter_map(|scope| store.text_of(node, scope));
        let reach: String = reach.map(|place| format!(" at {place}")).collect();
        let is_shareable =
            |part: &TermId| !store.facts.objects(*part, rdf::TYPE).any(|class| store.is_a(class, gm::UNSHARED_CLASS));
        let describe = |part: TermId| {
            // A part that several nodes link to is described by its identity. Any other is described by its classes and
            // name, so that nodes with equivalent parts are grouped together.
            if store.facts.subjects(property, part).filter(|owner| store.is_a(*owner, gm::NODE)).nth(1).is_some() {
                return store.text_of(part, gm::NAME).unwrap_or(store.terms.text(part)).to_owned();
            }
            let classes = Taxonomy(store)
                .most_specific(store.facts.objects(part, rdf::TYPE))
                .into_iter()
                .map(|class| store.plain_text(class));
            let name = store
                .text_of(part, gm::NAME)
                .filter(|_| !store.is_a(property, gm::DEVICE_PROPERTY))
                .or(store.text_of(part, gm::MOUNT_POINT));
            format!("{}{reach}", classes.chain(name).collect::<Vec<_>>().join(" "))
        };
        self.wanted_parts(node, property, goal).filter(is_shareable).map(describe).collect()
    }
}
