//! Summarises a site's nodes for its peers, as counts and ranges by class. The summary names no node, but can show that
//! a goal has no match.

use std::collections::BTreeMap;

use super::search::Matcher;
use super::verdict::Verdict;
use crate::api::{Census, Cohort};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{
    Bound, Comparison, Condition, Goal, Part, Reading, Row, Schema, Shape, Subject, Table,
};
use crate::knowledge::concept::ast::Operator;

impl Cohort {
    /// Merges the summary of another group of nodes into this one. A range of CPUs or memory stays known only if both
    /// summaries know it.
    fn add(&mut self, other: &Self) {
        let is_first = self.possible == 0;
        let join = |own: Option<[f64; 2]>, other: Option<[f64; 2]>| {
            own.zip(other).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]).or(other.filter(|_| is_first))
        };
        self.cpus = join(self.cpus, other.cpus);
        self.memory = join(self.memory, other.memory);
        self.nodes += other.nodes;
        self.possible += other.possible;
        self.gpus = self.gpus.max(other.gpus);
    }

    /// Whether the clause has no flexibility, and this group's summary shows that all its nodes fail it. Only the
    /// ranges of CPUs and memory, and the most GPUs on one node, are checked.
    fn fails(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Compare(Comparison { property, operator, bound: Bound::Number(bound, _), flex: None }) => {
                let range =
                    [(gm::TOTAL_CPUS, self.cpus), (gm::MEMORY, self.memory)].into_iter().find(|it| it.0 == property.id);
                range.and_then(|it| it.1).is_some_and(|[least, most]| match operator {
                    Operator::Equal => !(least..=most).contains(bound),
                    _ => [least, most].iter().all(|end| !operator.accepts(end.total_cmp(bound))),
                })
            }
            Condition::Has(Part { count, role, flex: None, .. }) => role.term.id == gm::HAS_GPU && *count > self.gpus,
            _ => false,
        }
    }
}

impl Census {
    /// Returns the summaries of those groups of nodes that are each sure to contain every match of the goal.
    fn cohorts_containing<'a>(&'a self, goal: &'a Goal) -> impl Iterator<Item = &'a Cohort> {
        let by_class = goal.conditions.iter().filter_map(|condition| match condition {
            Condition::Has(Part { role, conditions, flex: None, .. })
                if let Some(Condition::Is(class, None)) = conditions.first() =>
            {
                self.classes.get(&role.term.iri)?.get(&class.iri)
            }
            _ => None,
        });
        by_class.chain([&self.all])
    }

    /// Returns true only if no node can match the goal in any degree. The site that made the census classified its
    /// nodes under its own ontology, so the answer holds even if the asking broker's ontology differs.
    pub(crate) fn rules_out(&self, goal: &Goal) -> bool {
        let is_out = |cohort: &Cohort| cohort.possible == 0 || goal.conditions.iter().any(|it| cohort.fails(it));
        goal.subject == Subject::Node && self.cohorts_containing(goal).any(is_out)
    }

    /// Returns an upper bound on the number of the goal's exact matches.
    pub(crate) fn most(&self, goal: &Goal) -> usize {
        self.cohorts_containing(goal).map(|cohort| cohort.nodes).min().unwrap_or(0)
    }
}

impl Matcher<'_> {
    /// Summarises the nodes in scope, as a whole and by their classes of GPU, processor and operating system.
    pub fn census(&self) -> Census {
        let schema = Schema::of(self.judge.store);
        let roles = [gm::HAS_GPU, gm::HAS_PROCESSOR, gm::HAS_OPERATING_SYSTEM];
        let mut shapes: [Shape; 5] = Default::default();
        shapes[0].with_values(gm::TOTAL_CPUS, Reading::Number);
        shapes[1].with_values(gm::MEMORY, Reading::Number);
        shapes[2..].iter_mut().zip(roles).for_each(|(shape, role)| shape.with_parts(role).with_classes());
        shapes[2].with_values(gm::MAY_HAVE, Reading::Resource);
        let Table { population, columns } = self.table(&Goal::default(), &shapes);
        let alone = |row: Row| {
            let range = |column: usize| columns[column].number(row).filter(|it| it.is_finite()).map(|it| [it; 2]);
            let cards = columns[2].profile(row);
            let listed = cards.parts(gm::HAS_GPU).map(|(count, _)| count).sum();
            let gpus = if cards.may_have_more(gm::HAS_GPU) { u32::MAX } else { listed };
            (row, Cohort { nodes: 1, possible: 1, cpus: range(0), memory: range(1), gpus })
        };
        let nodes: Vec<_> = self.rows(&Goal::default(), &population).into_iter().map(alone).collect();
        let mut census = Census::default();
        nodes.iter().for_each(|(_, node)| census.all.add(node));
        for (role, column) in roles.into_iter().zip(&columns[2..]) {
            // Nodes with the same profile are merged first, so that each class is judged once for each profile.
            let mut alike = BTreeMap::<u32, Cohort>::new();
            nodes.iter().for_each(|(row, node)| alike.entry(column.codes()[*row as usize]).or_default().add(node));
            let classes = schema.ranges(role).into_iter().flat_map(|root| schema.taxonomy().descendants(root));
            let role = schema.role(role);
            let mut cohorts = BTreeMap::new();
            for class in classes.map(|class| schema.term(class)) {
                let iri = class.iri.clone();
                let mut cohort = Cohort::default();
                let part = Part::new(1, role.clone(), vec![Condition::Is(class, None)]);
                for (code, nodes) in &alike {
                    match self.judge.part(&part, &column.profiles()[*code as usize], None) {
                        Verdict::EXACT => cohort.add(nodes),
                        verdict if !verdict.is_none() => cohort.add(&Cohort { nodes: 0, ..nodes.clone() }),
                        _ => {}
                    }
                }
                cohorts.insert(iri, cohort);
            }
            census.classes.insert(role.term.iri, cohorts);
        }
        census
    }
}
