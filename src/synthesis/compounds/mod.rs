//! Runs the rules of synthesis: first those that link activities, and then the patterns, one length
//! at a time for each connected group, up to the longest that fits the budget whole.

mod draft;
mod workshop;

use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use oxigraph::model::Literal;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

pub use self::workshop::BUILTINS;
use self::workshop::{PIECE, Workshop};
use super::registry::{Registry, ToolId, is_primitive, qualities};
use crate::diagnostic::{Result, counted};
use crate::reason::{Rule, Step, overrun};
use crate::store::{Store, Triple, number_literal};
use crate::values::TermId;
use crate::vocab::{gm, rdf, rdfs};

/// All groups together get this many times the budget of one.
const GROUPS_IN_BUDGET: usize = 5;
/// Pairs of an output and an input that fits it. Groups past this are not linked.
const MAX_LINKS: usize = 5_000_000;
/// Candidates that a rule may try, for each link or step that it may conclude.
const FUEL: u64 = 200;

/// A connected group of activities whose longer compounds were left out, for the budget.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Cut {
    /// How many primitives it has.
    pub activities: usize,
    /// The name of the first.
    pub example: String,
    /// All compounds of up to this many steps are there. At 0, not even `gm:feeds` is.
    pub length: usize,
}

impl std::fmt::Display for Cut {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = match self.length {
            0 => "gm:feeds and compounds".to_owned(),
            1 => "compounds".to_owned(),
            length => format!("compounds of over {length} steps"),
        };
        let others = counted(self.activities - 1, "activity");
        write!(f, "{what} are left out for {} and the {others} connected to it", self.example)
    }
}

#[derive(Default)]
pub struct Synthesis {
    pub registry: Registry,
    pub cuts: Vec<Cut>,
    pub compounds: usize,
    rules: Vec<Arc<Rule>>,
    /// The terms whose facts all this follows from.
    read: FxHashSet<TermId>,
    /// For each compound and wire, the application of a rule that first gave it.
    origins: FxHashMap<TermId, Step>,
}

impl Synthesis {
    /// Whether it was drawn from `earlier`, and could come out otherwise for `store` under `rules`.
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
            || earlier.facts.diff(&store.facts).iter().any(matters)
            || earlier.sources.diff(&store.sources).iter().any(|[subject, ..]| self.read.contains(&subject))
    }

    /// Replaces what the store has as synthesised. The compounds of one group may have `budget` steps in all.
    pub fn derive(store: &mut Store, rules: &[Arc<Rule>], budget: usize) -> Result<Self> {
        let mut work = store.clone();
        work.facts.remove(store.sources.synthesised.iter().filter(|fact| !store.sources.asserts(*fact)).collect());
        let registry = Registry::read(&work);
        let mut read = registry.subjects(&work);
        read.retain(|id| !store.is_a(*id, gm::ACTIVITY) || is_primitive(store, *id));
        let (patterns, links): (Vec<_>, Vec<_>) = rules.iter().partition(|rule| rule.calls(PIECE));
        let mut run = Run {
            registry: &registry,
            workshop: Workshop::new(&registry),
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
                tools.iter().for_each(|tool| _ = run.workshop.admitted.remove(&registry.tools[*tool].id));
                cut(tools, 0);
            }
            pairs <= MAX_LINKS
        });
        links.iter().try_for_each(|rule| run.link(rule))?;
        let mut left = budget.saturating_mul(GROUPS_IN_BUDGET);
        for (_, tools) in groups {
            let mut allowance = budget.min(left);
            left -= allowance;
            run.grow(&tools, &patterns, &mut allowance).into_iter().for_each(|length| cut(&tools, length));
            left += allowance;
        }

        let Run { store: work, concluded, origins, compounds, .. } = run;
        store.terms = work.terms;
        store.sources.synthesised = concluded.into();
        Ok(Self { registry, cuts, compounds, rules: rules.to_vec(), read, origins })
    }

    /// How a synthesised fact came about.
    pub fn explain(&self, store: &Store, fact: Triple) -> Option<Step> {
        let mut found = self.origins.get(&fact[0]).cloned();
        let mut workshop = Workshop::new(&self.registry);
        for rule in self.rules.iter().filter(|rule| !rule.calls(PIECE)) {
            let host = &mut |name: &str, arguments: &[_], terms: &mut _| workshop.answer(name, arguments, terms);
            _ = rule.fire(&mut store.clone(), host, (Some(fact), u64::MAX), |mut firing| {
                found = Some(firing.step());
                Break(())
            });
        }
        found
    }
}

/// The sets of two or more tools that could be wired together, each with how many pairs of arguments fit, fewest first.
fn groups(registry: &Registry) -> Vec<(usize, Vec<ToolId>)> {
    let mut users = vec![(Vec::new(), Vec::new()); registry.demands.len()];
    for (at, tool) in registry.tools.iter().enumerate() {
        let met = tool.outputs.iter().flat_map(|port| &registry.kinds[port.kind].meets);
        met.for_each(|demand| users[*demand].0.push(at));
        tool.inputs.iter().for_each(|input| users[input.demand].1.push(at));
    }
    users.retain(|(givers, takers)| !givers.is_empty() && !takers.is_empty());
    let mut sets = UnionFind::new(registry.tools.len());
    for (givers, takers) in &users {
        givers.iter().chain(takers).for_each(|tool| _ = sets.union(givers[0], *tool));
    }
    let mut groups = BTreeMap::<_, (usize, Vec<_>)>::new();
    (0..registry.tools.len()).for_each(|tool| groups.entry(sets.find(tool)).or_default().1.push(tool));
    for (givers, takers) in &users {
        groups.entry(sets.find(givers[0])).or_default().0 += givers.len() * takers.len();
    }
    let mut groups: Vec<_> = groups.into_values().filter(|(_, tools)| tools.len() > 1).collect();
    groups.sort();
    groups
}

struct Run<'a> {
    registry: &'a Registry,
    workshop: Workshop<'a>,
    /// The closure, with what has been concluded so far.
    store: Store,
    concluded: Vec<Triple>,
    origins: FxHashMap<TermId, Step>,
    compounds: usize,
}

impl Run<'_> {
    fn link(&mut self, rule: &Arc<Rule>) -> Result<()> {
        let mut facts = Vec::new();
        let host = &mut |name: &str, arguments: &[_], terms: &mut _| self.workshop.answer(name, arguments, terms);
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

    fn conclude(&mut self, facts: Vec<Triple>) {
        self.concluded.extend(&facts);
        self.store.facts.insert(facts);
    }

    /// Derives a group's compounds. If `allowance` runs out, returns the last length that is whole.
    fn grow(&mut self, tools: &[ToolId], patterns: &[&Arc<Rule>], allowance: &mut usize) -> Option<usize> {
        self.workshop.by_length = vec![tools.iter().map(|tool| self.registry.tools[*tool].id).collect()];
        let mut longest = 1;
        for length in 2..=tools.len() {
            let mut facts = Vec::new();
            let mut made = BTreeMap::new();
            for rule in patterns {
                let host =
                    &mut |name: &str, arguments: &[_], terms: &mut _| self.workshop.answer(name, arguments, terms);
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
            made.retain(|id, _| self.workshop.drafts.get(id).is_some_and(|draft| draft.steps.len() == length));
            made.iter().for_each(|(id, origin)| self.describe(*id, origin, &mut facts));
            self.conclude(facts);
            *allowance = *allowance - made.len() * length;
            self.compounds = self.compounds + made.len();
            longest = if made.is_empty() { longest } else { length };
            self.workshop.by_length.push(made.into_keys().collect());
            if length >= longest + self.workshop.reach {
                break;
            }
        }
        None
    }

    /// What every compound has, whichever pattern gave it.
    fn describe(&mut self, id: TermId, origin: &Step, facts: &mut Vec<Triple>) {
        let registry = self.registry;
        let draft = &self.workshop.drafts[&id];
        let terms = &mut self.store.terms;
        let tools = draft.steps.iter().map(|step| &registry.tools[*step]);
        let name = tools.clone().map(|tool| &*tool.name).collect::<Vec<_>>().join("·");
        facts.extend([[id, rdf::TYPE, gm::COMPOUND_ACTIVITY], [id, gm::NAME, terms.intern(&Literal::from(name))]]);
        facts.extend(tools.clone().map(|tool| [id, gm::STEP, tool.id]));
        facts.extend(draft.open_inputs(registry).map(|end| [id, gm::INPUT, registry.input(end).port.id]));
        facts.extend(draft.open_outputs(registry).map(|end| [id, gm::OUTPUT, registry.output(end).id]));
        for wire in &draft.wires {
            let link = self.workshop.identify("wire", &[*wire], &[], terms);
            facts.push([id, gm::WIRE, link]);
            self.origins.entry(link).or_insert_with(|| {
                let ends = [gm::FROM_STEP, gm::FROM_OUTPUT, gm::TO_STEP, gm::TO_INPUT].into_iter();
                facts.extend(ends.zip(self.workshop.ends(wire)).map(|(property, end)| [link, property, end]));
                origin.clone()
            });
        }
        let position = |step: ToolId| draft.steps.iter().position(|it| *it == step);
        let before = draft.steps.iter().map(|step| draft.before(*step).filter_map(position).collect());
        let values = qualities(&tools.zip(before).collect::<Vec<_>>());
        for (property, value) in [gm::RELIABILITY, gm::COST, gm::DURATION].into_iter().zip(values) {
            facts.extend(value.map(|value| [id, property, terms.intern(&number_literal(value))]));
        }
        self.origins.insert(id, origin.clone());
    }
}
