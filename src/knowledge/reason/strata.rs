//! Checks that no rule's negation depends on what the rule concludes.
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
use super::view::View;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::rdf;
use crate::knowledge::store::Triple;

/// A node of the dependency graph: a set of triples that rules read or conclude.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Relation {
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

/// An edge of the dependency graph: a rule reads one relation and concludes another.
#[derive(Clone, Copy)]
struct Dependency {
    /// The rule's position among all the rules.
    rule: usize,
    /// Whether the rule reads the relation with `noValue`.
    is_negative: bool,
}

/// The dependency graph. An edge with no [`Dependency`] links [`Relation::Every`] to a relation that it covers.
type Dependencies = DiGraphMap<Relation, Option<Dependency>, FxBuildHasher>;

/// Returns the variable that picks an atom's relation: its class for `rdf:type`, and otherwise its predicate.
fn selector(atom: &Atom) -> Option<Slot> {
    let slot = if atom[1] == Slot::Constant(rdf::TYPE) { atom[2] } else { atom[1] };
    slot.variable().map(Slot::Variable)
}

/// Lists the patterns that a rule matches, negates with `noValue`, or concludes.
fn atoms(rule: &Rule) -> impl Iterator<Item = &Atom> {
    let read = rule.body.iter().filter_map(|premise| match premise {
        Premise::Holds(atom) | Premise::Absent(atom, _) => Some(atom),
        _ => None,
    });
    read.chain(&rule.head)
}

/// Returns the premises that bind the rule's variable properties and classes, such as `(?c rdfs:subClassOf ?d)`.
fn schema_premises(rule: &Rule) -> PremiseSet {
    let mut chosen: Vec<Slot> = atoms(rule).filter_map(selector).collect();
    let data: Vec<Slot> = atoms(rule).filter(|atom| selector(atom).is_some()).flatten().copied().collect();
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

/// Fails if the rules are not stratified, which is when a cycle of dependencies passes through a `noValue`.
pub fn check(rules: &[Arc<Rule>], view: View<'_>, workspace: &mut Workspace<'_>) -> Result<()> {
    let mut graph = Dependencies::default();
    for (number, rule) in rules.iter().enumerate() {
        let _ = Join::new(rule, view, None, workspace).solve(schema_premises(rule), &mut |join| {
            add_instance(&mut graph, number, rule, &join.bindings);
            Flow::Continue(())
        });
    }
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
    let components = tarjan_scc(&graph).into_iter().enumerate();
    let stratum: FxHashMap<_, _> =
        components.flat_map(|(at, all)| all.into_iter().map(move |relation| (relation, at))).collect();
    let mut negations =
        graph.all_edges().filter_map(|(from, to, edge)| Some((from, to, edge.filter(|edge| edge.is_negative)?)));
    let Some((negated, concluded, culprit)) = negations.find(|(from, to, _)| stratum[from] == stratum[to]) else {
        return Ok(());
    };

    let path = astar(&graph, concluded, |at| at == negated, |_| 1, |_| 0).map(|(_, path)| path).unwrap_or_default();
    let cycle = [culprit].into_iter().chain(path.windows(2).filter_map(|pair| graph[(pair[0], pair[1])]));
    let mut names: Vec<_> = cycle.map(|edge| format!("`{}`", rules[edge.rule].name)).collect();
    names.dedup();
    let about = match negated {
        Relation::Property(id) | Relation::Reflexive(id) | Relation::Class(id) => workspace.terms.term(id).to_string(),
        Relation::Every { .. } => "any property".to_owned(),
    };
    let message = format!(
        "`noValue` on {about} is in a cycle: that depends on what the rule concludes, through {}",
        names.join(", ")
    );
    Err(Error::new(Code::NegationCycle, message).located(rules[culprit.rule].location.clone()).with_help(
        "facts are never derived twice, so a guard against repeats can go; `unstated` tests asserted facts alone",
    ))
}

/// Adds the dependencies of one rule to `graph`, with the rule's variable properties and classes replaced by their
/// values in `bindings`.
fn add_instance(graph: &mut Dependencies, number: usize, rule: &Rule, bindings: &Bindings) {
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
    for premise in &rule.body {
        let (Premise::Holds(atom) | Premise::Absent(atom, _)) = premise else { continue };
        let dependency = Dependency { rule: number, is_negative: matches!(premise, Premise::Absent(..)) };
        let read = relation(atom, false);
        let reflexive = match read {
            Relation::Property(property) if !must_differ(atom[0], atom[2]) => Some(Relation::Reflexive(property)),
            _ => None,
        };
        for head in &rule.head {
            // A rule that copies a fact under the same variable property or class, as the `sameAs` rules do, concludes
            // the relation that it read. That needs no edge.
            let is_copy =
                matches!(read, Relation::Every { .. }) && selector(atom) == selector(head) && !dependency.is_negative;
            for from in [read].into_iter().chain(reflexive).filter(|_| !is_copy) {
                let to = relation(head, true);
                if dependency.is_negative || !graph.contains_edge(from, to) {
                    graph.add_edge(from, to, Some(dependency));
                }
            }
        }
    }
}
