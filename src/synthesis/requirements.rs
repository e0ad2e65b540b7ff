//! Works out what a node must have to run an activity.

use rustc_hash::FxHashSet;

use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::Taxonomy;
use crate::knowledge::store::Store;

/// What an activity and all that it depends on ask of a node.
#[derive(Default)]
pub struct Requirements {
    /// The activity and its dependencies, with dependencies first. Each comes with the clause that matches a node on
    /// which it is deployed.
    pub activities: Vec<(TermId, String)>,
    /// The goal clauses on the node's hardware and software.
    pub clauses: Vec<String>,
    /// Those of `clauses` that a run does without, if none of its nodes meets them.
    pub hints: Vec<String>,
}

impl Requirements {
    pub fn of(store: &Store, activity: TermId) -> Self {
        let mut found = Self::default();
        found.add(store, activity, &mut FxHashSet::default());
        found
    }

    fn add(&mut self, store: &Store, id: TermId, seen: &mut FxHashSet<TermId>) {
        if !seen.insert(id) {
            return;
        }
        let iri = store.terms.text(id);
        let definition = store.facts.subjects(gm::DEFINES, id).next();
        for holder in definition.into_iter().chain([id]) {
            for goal in store.facts.objects(holder, gm::REQUIRES).map(|goal| store.terms.text(goal).to_owned()) {
                if !self.clauses.contains(&goal) {
                    self.clauses.push(goal);
                }
            }
            self.hints.extend(store.facts.objects(holder, gm::HINT).map(|goal| store.terms.text(goal).to_owned()));
            for dependency in store.facts.objects(holder, gm::DEPENDS_ON).filter(|it| it.is_iri()) {
                self.add(store, dependency, seen);
            }
        }
        let clause = match store.facts.objects(id, gm::DEFINES).next() {
            Some(class) => format!("runs: <{}>", store.terms.text(class)),
            None if Taxonomy(store).is_under(id, gm::SOFTWARE) => {
                self.clauses.push(format!("software: <{iri}>"));
                return;
            }
            None if id.is_blank() => format!("runs {{ name = {:?} }}", store.text_of(id, gm::NAME).unwrap_or(iri)),
            None if Taxonomy(store).is_under(id, gm::ACTIVITY) => format!("runs: <{iri}>"),
            None => format!("runs = <{iri}>"),
        };
        if self.activities.iter().all(|(_, known)| *known != clause) {
            self.activities.push((definition.unwrap_or(id), clause));
        }
    }
}

/// Writes the goal, in the short form, for a node that can run the activity. It asks for a deployment of the activity
/// and of each dependency, and for the hardware and software that they require.
pub fn node_goal(store: &Store, activity: TermId) -> String {
    let Requirements { activities, clauses, .. } = Requirements::of(store, activity);
    activities.into_iter().rev().map(|(_, clause)| clause).chain(clauses).collect::<Vec<_>>().join("\n")
}
