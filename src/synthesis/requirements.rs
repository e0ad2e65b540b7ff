//! What a node must have to run an activity.

use crate::catalog::Taxonomy;
use crate::store::Store;
use crate::values::TermId;
use crate::vocab::gm;

/// A goal in the short form: a deployment of the activity, its hardware, and the same for all that it depends on.
pub fn node_goal(store: &Store, activity: TermId) -> String {
    let (mut needed, mut clauses, mut next) = (vec![activity], Vec::new(), 0);
    while let Some(&id) = needed.get(next) {
        next += 1;
        let iri = store.terms.text(id);
        clauses.push(match store.facts.objects(id, gm::DEFINES).next() {
            Some(class) => format!("runs: <{}>", store.terms.text(class)),
            None if Taxonomy(store).is_under(id, gm::SOFTWARE) => format!("software: <{iri}>"),
            None if id.is_blank() => format!("runs {{ name = {:?} }}", store.text_of(id, gm::NAME).unwrap_or(iri)),
            None => format!("runs = <{iri}>"),
        });
        for holder in store.facts.subjects(gm::DEFINES, id).chain([id]) {
            clauses.extend(store.facts.objects(holder, gm::REQUIRES).map(|goal| store.terms.text(goal).to_owned()));
            for dependency in store.facts.objects(holder, gm::DEPENDS_ON).filter(|id| id.is_iri()) {
                needed.extend((!needed.contains(&dependency)).then_some(dependency));
            }
        }
    }
    let mut seen = std::collections::HashSet::new();
    clauses.retain(|clause| seen.insert(clause.clone()));
    clauses.join("\n")
}
