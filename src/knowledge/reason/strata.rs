//! Checks that no rule's negation or count depends on what the rule concludes.
//!
//! Dependencies run between properties and, for `rdf:type`, between classes. A rule with a variable property or class
//! would link everything to everything. So the premises that bind those variables, called the rule's schema premises,
//! are first solved against the loaded facts, and each solution counts as a rule of its own.

use std::sync::Arc;

use petgraph::algo::{astar, tarjan_scc};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::builtins::NOT_EQUAL;
use super::join::{Bindings, Flow, Join, Workspace};
use super::rule::{Premise, PremiseSet, Rule};
use super::slot::{Atom, Slot};
use super::trigger::selector;
use super::view::View;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{owl, rdf};
use crate::knowledge::store::Triple;

/// A node of the dependency graph: a set of triples that rules read or conclude.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Relation {
    Property(TermId),
    /// The triples of a property that link something to itself.
    Reflexive(TermId),
    Class(TermId),
    /// Stands for a class or a property that is still a variable. It covers every class if `classes_only`, and
    /// otherwise every relation. If a rule concludes it (`written`), the graph has an edge from it to each relation
    /// that it covers. If a rule reads it, the edges run the other way.
    Every {
        classes_only: bool,
        written: bool,
    },
}

/// An edge of the dependency graph: a rule or a definition reads one relation and concludes another.
#[derive(Clone)]
pub struct Dependency {
    /// The name of the rule or of the defined class.
    pub name: Arc<str>,
    /// The rule, unless the edge is a definition's.
    pub rule: Option<Arc<Rule>>,
    /// Whether the relation is negated or counted, and so must be complete before it is read.
    pub is_negative: bool,
}

/// The dependency graph. An edge with no [`Dependency`] links [`Relation::Every`] to a relation that it covers.
#[derive(Default)]
pub struct Dependencies(DiGraphMap<Relation, Option<Dependency>, FxBuildHasher>);

/// Lists the patterns that a premise matches, negates with `noValue`, or counts.
fn atoms_read(premise: &Premise) -> Vec<Atom> {
    match premise {
        Premise::Holds(atom) | Premise::Absent(atom, _) => vec![*atom],
        _ => premise.aggregated(),
    }
}

/// Returns the premises that bind the rule's variable properties and classes, such as `(?c rdfs:subClassOf ?d)`.
fn schema_premises(rule: &Rule) -> PremiseSet {
    let atoms: Vec<Atom> = rule.body.iter().flat_map(atoms_read).chain(rule.head.iter().copied()).collect();
    let mut chosen: Vec<Slot> = atoms.iter().filter_map(selector).collect();
    let data: Vec<Slot> = atoms.iter().filter(|atom| selector(atom).is_some()).flatten().copied().collect();
    let is_data =
        |slot: &Slot, chosen: &[Slot]| slot.variable().is_some() && data.contains(slot) && !chosen.contains(slot);
    let mut schema = 0;
    while let Some((at, premise)) = rule.body.iter().enumerate().find(|(at, premise)| {
        let is_lookup = match premise {
            Premise::Holds(atom) => selector(atom).is_none(),
            Premise::Call(builtin, _) => builtin.enumerates_list,
            _ => false,
        };
        let slots = premise.slots();
        schema >> at & 1 == 0
            && is_lookup
            && slots.iter().any(|s| chosen.contains(s))
            && !slots.iter().any(|s| is_data(s, &chosen))
    }) {
        schema |= 1 << at;
        chosen.extend(premise.slots().iter().filter(|slot| slot.variable().is_some()));
    }
    schema
}

/// Whether any of the `changed` facts could alter whether the rules are stratified, and so call for running [`check`]
/// again.
pub fn is_affected(rules: &[Arc<Rule>], changed: impl Iterator<Item = Triple> + Clone) -> bool {
    let mut schema = rules.iter().flat_map(|rule| {
        let schema = schema_premises(rule);
        rule.body.iter().enumerate().filter(move |(at, _)| schema >> at & 1 == 1).map(|(_, premise)| match premise {
            Premise::Holds(atom) => atom.map(Slot::constant),
            _ => [None, Some(rdf::FIRST), None],
        })
    });
    schema.any(|pattern| changed.clone().any(|fact| (0..3).all(|at| pattern[at].is_none_or(|id| id == fact[at]))))
}

/// Fails if the rules are not stratified, which is when a cycle of dependencies passes through a `noValue` or a count.
pub fn check(rules: &[Arc<Rule>], view: View<'_>, workspace: &mut Workspace<'_>) -> Result<()> {
    let mut dependencies = Dependencies::default();
    rules.iter().for_each(|rule| dependencies.add_rule(rule, view, workspace, &|_| true));
    let strata = dependencies.strata();
    let Some((negated, cycle)) = dependencies.negative_cycles(&strata).next() else { return Ok(()) };

    let mut names: Vec<_> = cycle.iter().map(|edge| format!("`{}`", edge.name)).collect();
    names.dedup();
    let about = match negated {
        Relation::Property(id) | Relation::Reflexive(id) | Relation::Class(id) => workspace.terms.term(id).to_string(),
        Relation::Every { .. } => "any property".to_owned(),
    };
    let culprit = cycle[0].rule.as_ref();
    let counts = culprit.is_some_and(|rule| !rule.body.iter().any(|premise| matches!(premise, Premise::Absent(..))));
    let (what, help) = match counts {
        true => ("the count or sum of", "let the rule conclude a property that it does not count"),
        false => (
            "`noValue` on",
            "facts are never derived twice, so a guard against repeats can go; `unstated` tests asserted facts alone",
        ),
    };
    let message =
        format!("{what} {about} is in a cycle: that depends on what the rule concludes, through {}", names.join(", "));
    let error = Error::new(Code::NegationCycle, message).with_help(help);
    Err(match culprit {
        Some(rule) => error.located(rule.location.clone()),
        None => error,
    })
}

impl Dependencies {
    /// Adds an edge. A negative edge takes the place of a positive one between the same relations.
    pub fn add(&mut self, read: Relation, concluded: Relation, dependency: Dependency) {
        if dependency.is_negative || !self.0.contains_edge(read, concluded) {
            self.0.add_edge(read, concluded, Some(dependency));
        }
    }

    /// Adds the edges of each instance of the rule, but for those from a relation that `is_followed` refuses.
    pub(super) fn add_rule(
        &mut self,
        rule: &Arc<Rule>,
        view: View<'_>,
        workspace: &mut Workspace<'_>,
        is_followed: &dyn Fn(Relation) -> bool,
    ) {
        let _ = Join::new(rule, view, None, workspace).solve(schema_premises(rule), &mut |join| {
            add_instance(self, rule, &join.bindings, is_followed);
            Flow::Continue(())
        });
    }

    /// Completes the graph, and numbers each relation. Relations that depend on each other get the same number.
    pub fn strata(&mut self) -> FxHashMap<Relation, usize> {
        let graph = &mut self.0;
        for relation in graph.nodes().collect::<Vec<_>>() {
            for classes_only in [false, true] {
                let is_covered = match relation {
                    Relation::Class(_) => true,
                    Relation::Every { written: true, .. } => {
                        graph.add_edge(relation, Relation::Every { classes_only, written: false }, None);
                        false
                    }
                    Relation::Every { .. } => false,
                    _ => !classes_only,
                };
                if is_covered {
                    graph.add_edge(Relation::Every { classes_only, written: true }, relation, None);
                    graph.add_edge(relation, Relation::Every { classes_only, written: false }, None);
                }
            }
        }
        let components = tarjan_scc(&*graph).into_iter().enumerate();
        components.flat_map(|(at, all)| all.into_iter().map(move |relation| (relation, at))).collect()
    }

    /// For each negative edge that lies on a cycle, gives the relation that it reads and the edges of the shortest such
    /// cycle, starting with that edge.
    pub fn negative_cycles<'a>(
        &'a self,
        strata: &'a FxHashMap<Relation, usize>,
    ) -> impl Iterator<Item = (Relation, Vec<&'a Dependency>)> {
        let graph = &self.0;
        let negative = graph
            .all_edges()
            .filter_map(|(from, to, edge)| Some((from, to, edge.as_ref().filter(|edge| edge.is_negative)?)));
        negative.filter(|(from, to, _)| strata[from] == strata[to]).map(move |(negated, concluded, culprit)| {
            let path =
                astar(graph, concluded, |at| at == negated, |_| 1, |_| 0).map(|(_, path)| path).unwrap_or_default();
            let back = path.windows(2).filter_map(|pair| graph.edge_weight(pair[0], pair[1])?.as_ref());
            (negated, [culprit].into_iter().chain(back).collect())
        })
    }
}

/// Adds the dependencies of one rule, with its variable properties and classes replaced by their values in `bindings`.
fn add_instance(
    dependencies: &mut Dependencies,
    rule: &Arc<Rule>,
    bindings: &Bindings,
    is_followed: &dyn Fn(Relation) -> bool,
) {
    let must_differ = |a: Slot, b: Slot| {
        rule.body.iter().any(|premise| match premise {
            Premise::Call(test, pair) => **test == NOT_EQUAL && (*pair == [a, b] || *pair == [b, a]),
            _ => false,
        })
    };
    let relation = |atom: &Atom, written: bool| match bindings.pattern(atom) {
        [_, Some(rdf::TYPE), Some(class)] => Relation::Class(class),
        [_, Some(property), _] if property != rdf::TYPE && written && atom[0] == atom[2] => {
            Relation::Reflexive(property)
        }
        [_, Some(property), _] if property != rdf::TYPE => Relation::Property(property),
        [_, property, _] => Relation::Every { classes_only: property.is_some(), written },
    };
    // A conclusion that is also a premise adds nothing, as when a property is taken as a subproperty of itself.
    let is_same = |a: Slot, b: Slot| a == b || bindings.get(a).is_some_and(|id| bindings.get(b) == Some(id));
    let is_premise = |head: &Atom| {
        rule.body
            .iter()
            .any(|premise| matches!(premise, Premise::Holds(atom) if (0..3).all(|at| is_same(atom[at], head[at]))))
    };
    for (premise, atom) in
        rule.body.iter().flat_map(|premise| atoms_read(premise).into_iter().map(move |atom| (premise, atom)))
    {
        let atom = &atom;
        let is_negative = !matches!(premise, Premise::Holds(_));
        let read = relation(atom, false);
        if !is_followed(read) {
            continue;
        }
        let reflexive = match read {
            Relation::Property(property) if !must_differ(atom[0], atom[2]) => Some(Relation::Reflexive(property)),
            _ => None,
        };
        for head in rule.head.iter().filter(|head| !is_premise(head)) {
            // A rule that copies a fact under the same variable property or class, as the `sameAs` rules do, concludes
            // the relation that it read. That needs no edge.
            let is_copy = matches!(read, Relation::Every { .. }) && selector(atom) == selector(head) && !is_negative;
            // Keys make two members of a class the same, and that copies every fact. Counting this edge would refuse
            // each rule that puts a node, for what it lacks, in a subclass of `gm:Node`.
            let to = relation(head, true);
            let is_key = matches!(read, Relation::Class(_)) && to == Relation::Property(owl::SAME_AS) && !is_negative;
            for from in [read].into_iter().chain(reflexive).filter(|_| !is_copy && !is_key) {
                dependencies.add(
                    from,
                    to,
                    Dependency { name: rule.name.clone(), rule: Some(rule.clone()), is_negative },
                );
            }
        }
    }
}
