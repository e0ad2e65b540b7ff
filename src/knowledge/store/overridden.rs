//! Tells which of a source's statements have lost to another source's, and to which.

use super::{Sources, Triple};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};

impl Sources {
    /// Lists the statements that another source overrides, each with its own source.
    pub fn overridden(&self) -> impl Iterator<Item = (&str, Triple)> {
        let unmerged = self.out_of_force().filter(|it| !self.merges.contains_key(&it.fact[0]));
        // A merge is listed under each of its subjects, and is read under the first.
        let merges = self.merges.iter().filter(|(subject, merge)| merge.subjects.first() == Some(subject));
        let merged = merges.flat_map(|(_, merge)| &merge.overridden).map(|(fact, source)| (&**source, *fact));
        unmerged.map(|it| (&*it.graph.source, it.fact)).chain(merged).filter(|(_, fact)| !self.asserts(*fact))
    }

    /// Lists the statements in force that override `fact`. They have the same subject and the same topic.
    pub fn overriding(&self, fact: Triple) -> impl Iterator<Item = Triple> {
        let is_node = self.asserts([fact[0], rdf::TYPE, gm::NODE]);
        self.about(fact[0]).filter(move |other| topic(*other, is_node) == topic(fact, is_node))
    }
}

/// Returns the property under which a statement competes with others. This is its predicate, except that a part's model
/// and microarchitecture count as `rdf:type`, since all three say what the part is.
pub fn topic([_, predicate, _]: Triple, is_node: bool) -> TermId {
    if !is_node && [gm::MODEL, gm::MICROARCHITECTURE].contains(&predicate) { rdf::TYPE } else { predicate }
}
