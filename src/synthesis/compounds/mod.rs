//! Derives compound activities by running the rules of synthesis.
//!
//! The rules that link activities run first. The pattern rules then run on each connected group of activities, for one
//! length of compound at a time, up to the greatest length whose compounds all fit in the budget.

mod dataflow;
mod host;

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use oxigraph::model::Literal;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use self::host::{BuiltinHost, PIECE};
use super::registry::{Registry, ToolId, is_primitive, qualities};
use crate::api::Cut;
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf, rdfs};
use crate::knowledge::reason::{Rule, Step, overrun};
use crate::knowledge::store::{Pattern, Store, Triple, number_literal};

pub use self::host::BUILTINS;

/// The compounds of all connected groups of activities may together have this many times the steps allowed to one
/// group.
const GROUPS_IN_BUDGET: usize = 5;
/// The most pairs of an output and an input that it fits, summed over all connected groups of activities. No links are
/// derived for the groups that would exceed this limit.
const MAX_LINKS: usize = 5_000_000;
/// Limits a rule's work. It may try this many candidates for each link or step that it is allowed to conclude.
const FUEL: u64 = 200;

/// The result of running the rules of synthesis on a snapshot, with what is needed to explain it and to tell when it is
/// stale.
#[derive(Default, Serialize, Deserialize)]
pub struct Synthesis {
    pub registry: Registry,
    pub cuts: Vec<Cut>,
    /// How many compounds were derived.
    pub compounds: usize,
    #[serde(skip)]
    rules: Vec<Arc<Rule>>,
    /// The terms whose facts the result was derived from.
    read: FxHashSet<TermId>,
    /// For each compound and wire, the application of a rule that first gave it.
    origins: FxHashMap<TermId, Origin>,
}

/// A [`Step`] that knows its rule by the position among `Synthesis::rules`, and so can be saved.
#[derive(Clone, Serialize, Deserialize)]
struct Origin {
    rule: usize,
    premises: Vec<Triple>,
    absences: Vec<Pattern>,
}

impl Synthesis {
    /// Completes a result that was read from an image with the rules that it was derived by.
    pub fn with_rules(self, rules: &[Arc<Rule>]) -> Self {
        Self { rules: rules.to_vec(), ..self }
    }

    /// Whether this result, which was derived from `earlier`, could come out differently for `store` under `rules`.
    pub fn is_stale(&self, earlier: &Store, store: &Store, rules: &[Arc<Rule>]) -> bool {
        if self.read.is_empty() {
            return store.facts.any([None, Some(rdf::TYPE), Some(gm::ACTIVITY)]);
        }
        let matters = |fact @ [subject, predicate, object]: Triple| {
            self.read.contains(&subject)
                || predicate == rdfs::SUB_CLASS_OF
                || (predicate, object) == (rdf::TYPE, gm::ACTIVITY)
                || rules.iter().any(|rule| rule.reads(fact))
        };
        !self.rules.iter().map(Arc::as_ptr).eq(rules.iter().map(Arc::as_ptr))
            || earlier.facts.changed_in(&store.facts).any(matters)
            || earlier.sources.diff(&store.sources).iter().any(|[subject, ..]| self.read.contains(&subject))
    }

    /// Derives the links and compounds anew, and replaces the store's synthesised facts with them. The compounds of one
    /// group may have `budget` steps in all.
    pub fn derive(store: &mut Store, rules: &[Arc<Rule>], budget: usize) -> Result<Self> {
        let mut work = store.clone();
        work.facts.remove(store.sources.synthesised.iter().filter(|fact| !store.sources.asserts(*fact)).collect());
        let registry = Registry::read(&work);
        let mut read = registry.subjects(&work);
        read.retain(|id| !store.is_a(*id, gm::ACTIVITY) || is_primitive(store, *id));
        let (patterns, links): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.calls(PIECE));
        let mut derivation = Derivation {
            registry: &registry,
            builtins: BuiltinHost::new(&registry),
            store: work,
            concluded: Vec::new(),
            origins: FxHashMap::default(),
            compounds: 0,
        };

        let mut groups = groups(&registry);
        let mut cuts = Vec::new();
        let mut pairs = 0;
        let mut cut = |tools: &[ToolId], length| {
            cuts.push(Cut { activities: tools.len(), example: registry.tools[tools[0]].name.clone(), length });
        };
        groups.retain(|(own_pairs, tools)| {
            pairs += own_pairs;
            if pairs > MAX_LINKS {
                for tool in tools {
                    derivation.builtins.admitted.remove(&registry.tools[*tool].id);
                }
                cut(tools, 0);
            }
            pairs <= MAX_LINKS
        });
        for rule in links {
            derivation.link(rule)?;
        }
        let mut left = budget.saturating_mul(GROUPS_IN_BUDGET);
        for (_, tools) in groups {
            let mut allowance = budget.min(left);
            left -= allowance;
            if let Some(length) = derivation.grow(&tools, &patterns, &mut allowance) {
                cut(&tools, length);
            }
            left += allowance;
        }

        let Derivation { store: work, concluded, origins, compounds, .. } = derivation;
        store.terms = work.terms;
        store.sources.synthesised = concluded.into();
        let origin = |(id, Step { rule, premises, absences })| {
            Some((id, Origin { rule: rules.iter().position(|it| Arc::ptr_eq(it, &rule))?, premises, absences }))
        };
        let origins = origins.into_iter().filter_map(origin).collect();
        Ok(Self { registry, cuts, compounds, rules: rules.to_vec(), read, origins })
    }

    /// Finds the application of a rule that gave a synthesised fact.
    pub fn explain(&self, store: &Store, fact: Triple) -> Option<Step> {
        let step = |Origin { rule, premises, absences }| Step { rule: self.rules[rule].clone(), premises, absences };
        let mut found = self.origins.get(&fact[0]).cloned().map(step);
        let mut builtins = BuiltinHost::new(&self.registry);
        for rule in self.rules.iter().filter(|rule| !rule.calls(PIECE)) {
            let host = &mut |name: &str, arguments: &[_], terms: &mut _| builtins.answer(name, arguments, terms);
            _ = rule.fire(&mut store.clone(), host, (Some(fact), u64::MAX), |mut firing| {
                found = Some(firing.step());
                Break(())
            });
        }
        found
    }
}

/// Finds the connected groups of two or more tools that could be wired together. Each comes with its number of fitting
/// pairs of an output and an input, and the groups with the fewest pairs come first.
fn groups(registry: &Registry) -> Vec<(usize, Vec<ToolId>)> {
    // For each demand, the tools with an output that meets it, and the tools with an input that asks for it.
    let mut users = vec![(Vec::new(), Vec::new()); registry.demands.len()];
    for (at, tool) in registry.tools.iter().enumerate() {
        let met = tool.outputs.iter().flat_map(|port| &registry.kinds[port.kind].meets);
        for demand in met {
            users[*demand].0.push(at);
        }
        for input in tool.inputs.iter().filter(|input| input.is_linkable) {
            users[input.demand].1.push(at);
        }
    }
    users.retain(|(givers, takers)| !givers.is_empty() && !takers.is_empty());
    let mut sets = UnionFind::new(registry.tools.len());
    for (givers, takers) in &users {
        for tool in givers.iter().chain(takers) {
            sets.union(givers[0], *tool);
        }
    }
    let mut groups = BTreeMap::<_, (usize, Vec<_>)>::new();
    for tool in 0..registry.tools.len() {
        groups.entry(sets.find(tool)).or_default().1.push(tool);
    }
    for (givers, takers) in &users {
        groups.entry(sets.find(givers[0])).or_default().0 += givers.len() * takers.len();
    }
    let mut groups: Vec<_> = groups.into_values().filter(|(_, tools)| tools.len() > 1).collect();
    groups.sort();
    groups
}

/// The working state of [`Synthesis::derive`].
struct Derivation<'a> {
    registry: &'a Registry,
    builtins: BuiltinHost<'a>,
    /// A working copy of the store, to which the conclusions so far have been added.
    store: Store,
    concluded: Vec<Triple>,
    origins: FxHashMap<TermId, Step>,
    compounds: usize,
}

impl Derivation<'_> {
    /// Runs a rule that links activities, such as the one for `gm:feeds`, and keeps its conclusions.
    fn link(&mut self, rule: &Arc<Rule>) -> Result<()> {
        let mut facts = Vec::new();
        let host = &mut |name: &str, arguments: &[_], terms: &mut _| self.builtins.answer(name, arguments, terms);
        let flow = rule.fire(&mut self.store, host, (None, FUEL * MAX_LINKS as u64), |firing| {
            facts.extend(firing.conclusions());
            if facts.len() > 4 * MAX_LINKS { Break(()) } else { Continue(()) }
        });
        if flow.is_break() {
            return Err(overrun(rule, &format!("{} links", 4 * MAX_LINKS)));
        }
        self.conclude(facts);
        Ok(())
    }

    fn conclude(&mut self, mut facts: Vec<Triple>) {
        facts.sort();
        facts.dedup();
        self.concluded.extend(&facts);
        self.store.facts.insert(facts);
    }

    /// Derives a group's compounds, shortest first, and takes their steps off `allowance`. If the allowance runs out,
    /// returns the greatest length whose compounds were all derived.
    fn grow(&mut self, tools: &[ToolId], patterns: &[&Arc<Rule>], allowance: &mut usize) -> Option<usize> {
        self.builtins.by_length = vec![tools.iter().map(|tool| self.registry.tools[*tool].id).collect()];
        let mut longest = 1;
        for length in 2..=tools.len() {
            let mut facts = Vec::new();
            let mut made = BTreeMap::new();
            for rule in patterns {
                let host =
                    &mut |name: &str, arguments: &[_], terms: &mut _| self.builtins.answer(name, arguments, terms);
                let fuel = FUEL.saturating_mul(allowance.saturating_add(tools.len()) as u64);
                let flow = rule.fire(&mut self.store, host, (None, fuel), |mut firing| {
                    let first = facts.len();
                    facts.extend(firing.conclusions());
                    for [subject, ..] in &facts[first..] {
                        made.entry(*subject).or_insert_with(|| firing.step());
                    }
                    if made.len() * length > *allowance { Break(()) } else { Continue(()) }
                });
                if flow.is_break() {
                    return Some(length - 1);
                }
            }
            made.retain(|id, _| self.builtins.dataflows.get(id).is_some_and(|dataflow| dataflow.steps.len() == length));
            for (id, origin) in &made {
                self.describe(*id, origin, &mut facts);
            }
            self.conclude(facts);
            *allowance -= made.len() * length;
            self.compounds += made.len();
            if !made.is_empty() {
                longest = length;
            }
            self.builtins.by_length.push(made.into_keys().collect());
            // Stop once no rule adds enough steps to reach the next length from the longest compound.
            if length >= longest + self.builtins.max_added_steps {
                break;
            }
        }
        None
    }

    /// Adds the facts that every compound has, whichever pattern gave it: its name, steps, arguments, wires and
    /// qualities.
    fn describe(&mut self, id: TermId, origin: &Step, facts: &mut Vec<Triple>) {
        let registry = self.registry;
        let dataflow = &self.builtins.dataflows[&id];
        let terms = &mut self.store.terms;
        let tools = dataflow.steps.iter().map(|step| &registry.tools[*step]);
        let name = tools.clone().map(|tool| &*tool.name).collect::<Vec<_>>().join("·");
        facts.extend([[id, rdf::TYPE, gm::COMPOUND_ACTIVITY], [id, gm::NAME, terms.intern(&Literal::from(name))]]);
        facts.extend(tools.clone().map(|tool| [id, gm::STEP, tool.id]));
        facts.extend(dataflow.open_inputs(registry).map(|end| [id, gm::INPUT, registry.input(end).port.id]));
        facts.extend(dataflow.open_outputs(registry).map(|end| [id, gm::OUTPUT, registry.output(end).id]));
        for wire in &dataflow.wires {
            let link = self.builtins.identify("wire", &[*wire], &[], terms);
            facts.push([id, gm::WIRE, link]);
            self.origins.entry(link).or_insert_with(|| {
                let ends = [gm::FROM_STEP, gm::FROM_OUTPUT, gm::TO_STEP, gm::TO_INPUT].into_iter();
                facts.extend(ends.zip(self.builtins.ends(wire)).map(|(property, end)| [link, property, end]));
                origin.clone()
            });
        }
        let position = |step: ToolId| dataflow.steps.iter().position(|it| *it == step);
        let before = dataflow.steps.iter().map(|step| dataflow.before(*step).filter_map(position).collect());
        let values = qualities(&tools.zip(before).collect::<Vec<_>>());
        for (property, value) in [gm::RELIABILITY, gm::COST, gm::DURATION].into_iter().zip(values) {
            if let Some(value) = value {
                facts.push([id, property, terms.intern(&number_literal(value))]);
            }
        }
        self.origins.insert(id, origin.clone());
    }
}
