//! Finds parts that the ontology has no class for, and devices that several nodes list.

use std::collections::BTreeMap;

use super::Review;
use crate::base::diagnostic::{Code, counted};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::recogniser::Recogniser;
use crate::knowledge::catalog::{key_of, sharers};

impl Review<'_> {
    /// Reports each part name that matches no class, unless the part is in a leaf class anyway. A role is checked only
    /// if its parts are classified under a `gm:ExclusiveTaxonomy`.
    pub(super) fn unclassified_parts(&mut self) {
        let store = self.store;
        let taxonomy = self.schema.taxonomy();
        let roles = store.facts.matching([None, Some(gm::NAMES), None]).map(|[role, ..]| role);
        for (role, recogniser) in roles.filter_map(|role| Some((role, Recogniser::for_role(store, role)?))) {
            if !store.is_a(recogniser.family, gm::EXCLUSIVE_TAXONOMY) {
                continue;
            }
            let mut by_name = BTreeMap::<_, (usize, _)>::new();
            for link @ [_, _, part] in self.statements_with(role).filter(|link| store.sources.asserts(*link)) {
                for name in store.facts.objects(part, recogniser.named_by) {
                    let (count, _) = by_name.entry(name).or_insert((0, link));
                    *count += 1;
                }
            }
            let unknown = by_name.into_iter().filter_map(|(name, (count, [node, _, part]))| {
                let classes =
                    store.facts.objects(part, rdf::TYPE).filter(|class| taxonomy.is_under(*class, recogniser.family));
                let nearest = taxonomy.most_specific(classes);
                let is_placed = nearest.iter().any(|class| taxonomy.descendants(*class).count() == 1);
                let name = store.terms.text(name);
                (!is_placed && recogniser.classes(name).is_empty()).then_some((name, count, node, nearest))
            });
            self.report(unknown.collect(), |review, (name, count, node, nearest)| {
                let nearest: Vec<_> = nearest.iter().map(|class| review.schema.term(*class).name).collect();
                let role = review.schema.property_term(role).name;
                let node = key_of(store, node);
                let message = format!(
                    "`{name}` is an unclassified {role} ({}, as on {node}), kept as {}",
                    counted(count, "part"),
                    nearest.join(" and ")
                );
                let class: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
                let line = format!("class {class} : {} {{ spelling = {name:?} }}", nearest.join(" "));
                review
                    .finding(Code::Unclassified, message)
                    .with_help(format!("to classify it, `gridmatch load` a file NAME.concepts with the line `{line}`"))
            });
        }
    }

    pub(super) fn shared_devices(&mut self) {
        let store = self.store;
        let links = store.facts.subjects(rdf::TYPE, gm::DEVICE_PROPERTY).flat_map(|role| self.statements_with(role));
        let shared = links
            .map(|[_, role, device]| (device, sharers(store, role, device)))
            .filter(|(_, nodes)| !nodes.is_empty());
        self.report(shared.collect::<BTreeMap<_, _>>().into_iter().collect(), |review, (device, nodes)| {
            let nodes: Vec<_> = nodes.iter().map(ToString::to_string).collect();
            let message = format!(
                "{} share the device {}, so none of them can be booked",
                nodes.join(" and "),
                review.show(device)
            );
            review.finding(Code::Conflict, message)
        });
    }
}
