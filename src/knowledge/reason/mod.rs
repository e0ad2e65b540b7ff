//! A forward-chaining rule engine over integer ids. It keeps the closure up to date as facts and rules come and go.

mod budget;
pub mod builtins;
mod compile;
mod defaults;
mod evaluation;
mod expansion;
mod form;
mod hosted;
mod join;
mod patterns;
mod proof;
mod recent;
mod repeats;
mod revise;
mod rule;
mod rule_set;
mod slot;
mod specialised;
mod strata;
pub mod swrl;
mod syntax;
#[cfg(test)]
mod tests;
mod transitive;
mod trigger;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub use budget::overrun;
pub use compile::compile;
pub use proof::{Proof, Step};
pub use revise::Doubts;
pub use rule::Rule;
pub use strata::{Dependencies, Dependency, Relation};

use self::budget::Budget;
use self::evaluation::{ClosureInputs, Evaluator};
use self::join::Workspace;
use self::revise::Revision;
use self::rule_set::RuleSet;
use self::specialised::Specialised;
use self::view::View;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::knowledge::store::{BUILT_IN, Index, Store, Triple};

/// The rules in force, by the source that they came from.
#[derive(Clone, Default)]
pub struct Program {
    by_source: Arc<BTreeMap<String, Vec<Arc<Rule>>>>,
    rules: Arc<RuleSet>,
    hosted: Arc<[Arc<Rule>]>,
    /// What the last change has worked out about `rules` and its schema, for the next one to use.
    specialised: Arc<Mutex<Specialised>>,
}

impl Program {
    /// The rules that call no hosted built-in (one that the engine's caller implements). [`maintain`] keeps their
    /// conclusions up to date.
    pub fn rules(&self) -> &[Arc<Rule>] {
        &self.rules.rules
    }

    /// The rules that call hosted built-ins, which the engine's caller implements. A rule that a user loaded replaces a
    /// rule of the same name that is compiled into the program.
    pub fn hosted(&self) -> &[Arc<Rule>] {
        &self.hosted
    }

    pub fn rules_in(&self, source: &str) -> &[Arc<Rule>] {
        self.by_source.get(source).map_or(&[], Vec::as_slice)
    }

    /// Counts a source's rules as they were written. One that was compiled into several counts once.
    pub fn count_in(&self, source: &str) -> usize {
        self.by_source.get(source).map_or(0, |rules| rules.chunk_by(|a, b| a.location == b.location).count())
    }

    /// Replaces a source's rules. An unchanged rule keeps its `Arc`, so its conclusions need not be derived again.
    pub fn set(&mut self, source: &str, rules: Vec<Rule>) {
        if rules.is_empty() && !self.by_source.contains_key(source) {
            return;
        }
        let by_source = Arc::make_mut(&mut self.by_source);
        let old = by_source.remove(source).unwrap_or_default();
        let kept = |rule: Rule| {
            let same = old.iter().find(|old| old.name == rule.name && old.is_same_as(&rule));
            same.cloned().unwrap_or_else(|| Arc::new(rule))
        };
        by_source.insert(source.to_owned(), rules.into_iter().map(kept).collect());
        let maintained = by_source.values().flatten().filter(|rule| !rule.is_hosted());
        self.rules = RuleSet::new(maintained.cloned().collect()).into();
        self.specialised = Arc::default();
        let hosted = by_source.iter().flat_map(|(source, rules)| {
            rules.iter().filter(|rule| rule.is_hosted()).map(|rule| (source.starts_with(BUILT_IN), rule))
        });
        let is_replaced = |name: &str| hosted.clone().any(|(is_built_in, rule)| !is_built_in && *rule.name == *name);
        let in_force = hosted.clone().filter(|(is_built_in, rule)| !is_built_in || !is_replaced(&rule.name));
        self.hosted = in_force.map(|(_, rule)| rule.clone()).collect();
    }

    pub fn constants(&self) -> impl Iterator<Item = TermId> {
        self.by_source.values().flatten().flat_map(|rule| rule.constants())
    }

    pub fn constants_in<'a>(&'a self, source: &str) -> impl Iterator<Item = TermId> + use<'a> {
        self.by_source.get(source).into_iter().flatten().flat_map(|rule| rule.constants())
    }

    /// Returns what depends on what through the rules, for finding the cycles that a definition of a class would close.
    /// `is_followed` tells whether to count that the rule reads the relation. Its second argument says whether the rule
    /// is compiled into the program.
    pub fn dependencies(&self, store: &Store, is_followed: impl Fn(&Rule, bool, Relation) -> bool) -> Dependencies {
        let view = View { facts: &store.facts, sources: &store.sources, negated: &store.facts };
        let mut workspace = Workspace { terms: &mut store.terms.clone(), memo: Default::default(), fuel: u64::MAX };
        let mut dependencies = Dependencies::default();
        for (source, rules) in self.by_source.iter() {
            for rule in rules.iter().filter(|rule| !rule.is_hosted()) {
                let is_followed = |read| is_followed(rule, source.starts_with(BUILT_IN), read);
                dependencies.add_rule(rule, view, &mut workspace, &is_followed);
            }
        }
        dependencies
    }

    /// Searches for a proof of `fact`. Returns `None` if it is not among the store's facts.
    pub fn prove(&self, store: &Store, fact: Triple) -> Option<Proof> {
        let view = View { facts: &store.facts, sources: &store.sources, negated: &store.facts };
        let mut workspace = Workspace { terms: &mut store.terms.clone(), memo: Default::default(), fuel: u64::MAX };
        if !store.facts.contains(fact) {
            return None;
        }
        proof::search(fact, self.rules(), view, &mut workspace)
    }
}

/// Makes `store.facts` the closure of its sources under `program`. On entry, `store.facts` must still
/// be the closure of `earlier`. After an error the store is inconsistent, and must be dropped.
pub fn maintain(earlier: (&Store, &Program), store: &mut Store, program: &Program) -> Result<Doubts> {
    maintain_noting(earlier, store, program, Doubts::default())
}

/// Like [`maintain`], but always lists the facts that were in doubt, even where starting afresh would be quicker.
pub fn maintain_stepwise(earlier: (&Store, &Program), store: &mut Store, program: &Program) -> Result<Vec<Triple>> {
    Ok(maintain_noting(earlier, store, program, Doubts { must_be_listed: true, ..Doubts::default() })?.facts)
}

fn maintain_noting(
    earlier: (&Store, &Program),
    store: &mut Store,
    program: &Program,
    mut doubts: Doubts,
) -> Result<Doubts> {
    repeats::update(earlier.0, store, &program.rules);
    close(earlier, store, program, &mut doubts)?;
    let (earlier, earlier_program) = earlier;
    let are_rules_the_same = std::ptr::eq(earlier_program.rules(), program.rules());
    let mut checked = are_rules_the_same.then(|| earlier.clone());
    for _ in 0..defaults::MAX_PASSES {
        let before = store.clone();
        if !defaults::note_other_values(checked.as_ref(), store, &program.rules) {
            break;
        }
        close((&before, program), store, program, &mut doubts)?;
        checked = Some(before);
    }
    Ok(doubts)
}

/// Does the work of [`maintain`], apart from finding the derived values that displace defaults.
///
/// `noValue` and aggregates are evaluated against a fixed set of facts, which at first is the earlier closure. If the new closure
/// differs from that set, the closure becomes the fixed set and is revised again, until the two agree. Each such pass
/// settles one more stratum of negation, so a stratified program ends at its unique perfect model.
fn close(earlier: (&Store, &Program), store: &mut Store, program: &Program, doubts: &mut Doubts) -> Result<()> {
    let (earlier, earlier_program) = earlier;
    let budget = Budget::for_store(store);
    let Store { terms, sources, facts, schema_version, .. } = store;
    let workspace = Workspace { terms, memo: Default::default(), fuel: budget.fuel() };
    let specialised = Specialised::take(&earlier_program.specialised, *schema_version);
    let mut evaluator = Evaluator { budget, workspace, specialised };
    let before = ClosureInputs { rules: &earlier_program.rules, sources: &earlier.sources, negated: &earlier.facts };
    let after = ClosureInputs { rules: &program.rules, sources, ..before };
    let mut revision = Revision { before, after, evaluator: &mut evaluator, doubts };
    if program.rules.negations == 0 {
        revision.apply(facts)?;
    } else {
        settle(revision, facts)?;
    }
    *schema_version = evaluator.specialised.version;
    *program.specialised.lock() = evaluator.specialised;
    Ok(())
}

/// Makes the revision in as many passes as it takes for the negations and counts to settle.
fn settle(Revision { before, after, evaluator, doubts }: Revision<'_, '_, '_>, facts: &mut Index) -> Result<()> {
    let ClosureInputs { rules, sources, .. } = after;
    // A new rule with negation is left out of the first pass, so that it is checked for cycles through negation before
    // it ever fires.
    let is_settled = |rule: &&Arc<Rule>| !rule.negates() || before.rules.rules.iter().any(|old| Arc::ptr_eq(old, rule));
    let rules_changed = !std::ptr::eq(before.rules, rules);
    let settled = rules_changed.then(|| RuleSet::new(rules.rules.iter().filter(is_settled).cloned().collect()));
    let mut in_force = settled.as_ref().unwrap_or(rules);
    Revision { before, after: ClosureInputs { rules: in_force, ..after }, evaluator, doubts }.apply(facts)?;

    let mut negated = before.negated.clone();
    for pass in 0..rules.negations + 3 {
        let change = negated.diff(facts);
        let is_new = pass == 0 && rules_changed;
        if change.len() == 0 && !is_new {
            return Ok(());
        }
        let latest = facts.clone();
        if is_new || strata::is_affected(&rules.rules, change.iter()) {
            strata::check(&rules.rules, View { facts, sources, negated: &latest }, &mut evaluator.workspace)?;
        }
        let before = ClosureInputs { rules: in_force, sources, negated: &negated };
        let after = ClosureInputs { rules, sources, negated: &latest };
        Revision { before, after, evaluator, doubts }.apply(facts)?;
        in_force = rules;
        negated = latest;
    }
    let negating = rules.rules.iter().filter(|rule| rule.negates());
    let names: Vec<_> = negating.map(|rule| format!("`{}`", rule.name)).collect();
    Err(Error::new(
        Code::NegationCycle,
        format!("the rules with `noValue` or a count never settle: {}", names.join(", ")),
    ))
}
