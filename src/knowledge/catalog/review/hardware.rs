//! Finds parts that the ontology has no class for, hardware facts that cannot be read, and devices that several nodes
//! list.

use std::collections::BTreeMap;

use serde_json::json;

use super::Review;
use crate::base::diagnostic::{Code, counted};
use crate::base::values::{ListedTarget, TermId, target_entries};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::builds::build_name;
use crate::knowledge::catalog::names::{Recogniser, compile_name_pattern};
use crate::knowledge::catalog::{key_of, sharers};

impl Review<'_> {
    /// Reports each part name that matches no class, unless the part is in a leaf class anyway. A role is checked only
    /// if its parts are classified under a `gm:ExclusiveTaxonomy`.
    pub(super) fn unclassified_parts(&mut self) {
        let store = self.store;
        let taxonomy = self.schema.taxonomy();
        let roles = store.facts.matching([None, Some(gm::NAMES), None]).map(|[role, ..]| role);
        for (role, recogniser) in roles.filter_map(|role| Some((role, Recogniser::for_role(store, role)?))) {
            if !store.is_a(recogniser.family(), gm::EXCLUSIVE_TAXONOMY) {
                continue;
            }
            let mut by_name = BTreeMap::<_, (usize, _)>::new();
            for link @ [_, _, part] in self.statements_with(role).filter(|link| store.sources.asserts(*link)) {
                // A processor's model matters only if nothing else gives its architecture.
                let lacks_architecture = |_: &TermId| store.facts.objects(part, gm::HAS_ARCHITECTURE).len() == 0;
                let properties =
                    recogniser.also_named_by.filter(lacks_architecture).into_iter().chain([recogniser.named_by]);
                for name in properties.flat_map(|property| store.facts.objects(part, property)) {
                    let (count, _) = by_name.entry(name).or_insert((0, link));
                    *count += 1;
                }
            }
            let unknown = by_name.into_iter().filter_map(|(name, (count, [node, _, part]))| {
                let classes =
                    store.facts.objects(part, rdf::TYPE).filter(|class| taxonomy.is_under(*class, recogniser.family()));
                let nearest = taxonomy.most_specific(classes);
                let is_placed = nearest.iter().any(|class| taxonomy.descendants(*class).count() == 1);
                let name = store.terms.text(name);
                let found = recogniser.recognise(name, &[]);
                (!is_placed && !found.is_exact).then_some((name, count, node, nearest, found.candidates))
            });
            self.report(unknown.collect(), |review, (name, count, node, nearest, candidates)| {
                let [nearest, candidates] = [nearest, candidates]
                    .map(|classes| Vec::from_iter(classes.iter().map(|class| review.schema.term(*class).name)));
                let role = review.schema.property_term(role).name;
                let node = key_of(store, node);
                let message = format!(
                    "`{name}` is an unclassified {role} ({}, as on {node}), kept as {}",
                    counted(count, "part"),
                    nearest.join(" and ")
                );
                let class: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
                if let Some(first) = candidates.first() {
                    let line = format!("class Site{class} : {first} {{ spelling = {name:?} }}");
                    let help = format!("to say which, `gridmatch load` a file NAME.concepts with a line like `{line}`");
                    let message = format!("{message}: it may be {}", candidates.join(" or "));
                    let finding = review.finding(Code::Unclassified, message).with_command_help(help);
                    return finding.with_alternative("Say which it is", json!({ "concepts": line }));
                }
                let line = format!("class {class} : {} {{ spelling = {name:?} }}", nearest.join(" "));
                review
                    .finding(Code::Unclassified, message)
                    .with_command_help(format!(
                        "to classify it, `gridmatch load` a file NAME.concepts with the line `{line}`"
                    ))
                    .with_alternative("Classify it", json!({ "concepts": line }))
            });
        }
    }

    /// Reports the patterns for names that are no regular expressions, and so match nothing.
    pub(super) fn unreadable_patterns(&mut self) {
        let store = self.store;
        let wrong = self
            .statements_with(gm::NAME_PATTERN)
            .filter_map(|[class, _, pattern]| Some((class, compile_name_pattern(store.terms.text(pattern)).err()?)));
        self.report(wrong.collect(), |review, (class, cause)| {
            let message =
                format!("the name pattern of {} is not a valid regular expression: {cause}", review.show(class));
            review.finding(Code::BadValue, message)
        });
    }

    /// Reports the entries in builds' lists of targets that are not understood.
    pub(super) fn unreadable_targets(&mut self) {
        let store = self.store;
        let mut wrong = Vec::new();
        for [build, _, list] in self.statements_with(gm::TARGETS) {
            let list = store.terms.text(list);
            if list != "all" || store.facts.objects(build, gm::CUDA).len() == 0 {
                wrong.extend(target_entries(list).filter(|it| ListedTarget::parse(it).is_none()).map(|it| (build, it)));
            }
        }
        self.report(wrong, |review, (build, entry)| {
            let message = format!("`{entry}`, of the build `{}`, is not a target", build_name(store, build));
            let help = "list targets such as `8.0 sm_90a 12.0+PTX gfx90a`, or give `cuda` and write `all` alone";
            review.finding(Code::BadValue, message).with_help(help)
        });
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
