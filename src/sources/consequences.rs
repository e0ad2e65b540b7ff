//! Works out what a change to the sources would do to the members of classes, and to the rules.

use std::collections::BTreeMap;

use crate::api::{Consequences, MembershipChange};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Schema, Taxonomy, key_of};
use crate::knowledge::store::{Store, Triple};
use crate::snapshot::Snapshot;

/// How many of the members that a class gains or loses are named.
const MAX_NAMED: usize = 10;

/// Compares two snapshots of one epoch. `sources` are the names of the sources that differ.
pub fn consequences(base: &Snapshot, next: &Snapshot, sources: &[&str]) -> Consequences {
    let mut consequences =
        Consequences { classes: membership_changes(&base.store, &next.store), ..Consequences::default() };
    for source in sources {
        let [old, new] = [base, next].map(|snapshot| snapshot.program.rules_in(source));
        for rule in old.iter().filter(|rule| !new.iter().any(|other| other.is_same_as(rule))) {
            let is_replaced = new.iter().any(|other| other.name == rule.name);
            let list = if is_replaced { &mut consequences.rules_changed } else { &mut consequences.rules_removed };
            list.push(rule.name.to_string());
        }
        let added =
            new.iter().filter(|rule| !old.iter().any(|other| other.name == rule.name || other.is_same_as(rule)));
        consequences.rules_added.extend(added.map(|rule| rule.name.to_string()));
    }
    consequences
}

fn membership_changes(old: &Store, new: &Store) -> Vec<MembershipChange> {
    let difference = old.facts.diff(&new.facts);
    let [old_schema, new_schema] = [old, new].map(Schema::of);
    let lost = members_by_class(old, new, &difference.removed);
    let gained = members_by_class(new, old, &difference.added);
    let mut changes = BTreeMap::new();
    for class in lost.keys().chain(gained.keys()).copied() {
        let schema = if new_schema.is_known_class(class) { &new_schema } else { &old_schema };
        let name = schema.term(class).name;
        let [lost, gained] = [&lost, &gained].map(|members| members.get(&class).map_or(&[][..], Vec::as_slice));
        let change = MembershipChange {
            class: name.clone(),
            gains: gained.len(),
            loses: lost.len(),
            gained: first_names(&new_schema, gained),
            lost: first_names(&old_schema, lost),
        };
        changes.insert((!schema.taxonomy().is_defined(class), name), change);
    }
    changes.into_values().collect()
}

/// Groups the memberships among the facts, which `store` has and `other` lacks. RDF's and OWL's own classes are left out.
/// An individual that only one store knows counts only for defined classes, or each new node would show in dozens.
fn members_by_class(store: &Store, other: &Store, facts: &[Triple]) -> BTreeMap<TermId, Vec<TermId>> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for &[member, _, class] in facts.iter().filter(|fact| fact[1] == rdf::TYPE && fact[2].is_iri()) {
        let is_news = Taxonomy(store).is_defined(class) || other.facts.any([Some(member), None, None]);
        if is_news
            && !store.terms.text(class).starts_with("http://www.w3.org/")
            && store.representative(member) == member
        {
            members.entry(class).or_default().push(member);
        }
    }
    members
}

fn first_names(schema: &Schema<'_>, members: &[TermId]) -> Vec<String> {
    let store = schema.store;
    let is_node = |id: &TermId| store.is_a(*id, gm::NODE);
    let owner = |part: TermId| store.facts.matching([None, None, Some(part)]).map(|fact| fact[0]).find(is_node);
    let name = |id: &TermId| match (owner(*id), store.text_of(*id, gm::NAME)) {
        _ if is_node(id) => key_of(store, *id).to_string(),
        (Some(node), Some(name)) => format!("{name} of {}", key_of(store, node)),
        _ => schema.prefixes.show_id(store, *id),
    };
    let mut names: Vec<_> = members.iter().take(MAX_NAMED).map(name).collect();
    names.sort();
    names
}
