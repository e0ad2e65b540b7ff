//! Lets a derived value displace a default, as a stated value does.
//!
//! A rule with `noOtherValue(?x, P)` may conclude a value of P itself, so `noValue` could not express it. Once a closure
//! is complete, each derived value of P that no such rule would conclude is noted in `Sources::other_values`. The
//! premise sees those and the asserted values, so revising the closure withdraws the default.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::join::{Flow, Join, Stop, Workspace};
use super::rule::{Premise, PremiseSet, Rule};
use super::view::View;
use crate::base::values::TermId;
use crate::base::vocab::owl;
use crate::knowledge::store::{Store, Triple};

/// The most times that a closure is revised for other values. Only a rule that derives another value from the default
/// itself keeps changing the outcome, and then the last outcome stands.
pub const MAX_PASSES: usize = 6;

/// Brings `store.sources.other_values` up to date, and returns whether it changed. It is known to be right for the
/// store `checked`, if there is one.
pub fn note_other_values(checked: Option<&Store>, store: &mut Store, rules: &[Arc<Rule>]) -> bool {
    let properties: BTreeSet<_> = rules.iter().flat_map(|rule| tested_properties(rule)).collect();
    if properties.is_empty() && store.sources.other_values.is_empty() {
        return false;
    }
    let suspects = suspects(checked, store, &properties);
    let Store { terms, sources, facts, .. } = store;
    let view = View { facts, sources, negated: facts };
    let mut workspace = Workspace { terms, memo: Default::default(), fuel: u64::MAX };
    let mut gone = Vec::new();
    let mut new = Vec::new();
    for (subject, property) in suspects {
        let pattern = [Some(subject), Some(property), None];
        let derived = facts.matching(pattern).filter(|fact| properties.contains(&property) && !sources.asserts(*fact));
        let others: Vec<_> = derived.filter(|fact| !is_default(*fact, rules, view, &mut workspace)).collect();
        gone.extend(sources.other_values.matching(pattern).filter(|fact| !others.contains(fact)));
        new.extend(others);
    }
    let removed = sources.other_values.remove(gone);
    let added = sources.other_values.insert(new);
    !removed.is_empty() || !added.is_empty()
}

/// The properties that the rule tests with `noOtherValue`.
fn tested_properties(rule: &Rule) -> impl Iterator<Item = TermId> {
    rule.body.iter().filter_map(|premise| match premise {
        Premise::NoOther([_, property, _], _) => property.constant(),
        _ => None,
    })
}

/// Returns each subject and property whose values have to be looked at again.
fn suspects(checked: Option<&Store>, store: &Store, properties: &BTreeSet<TermId>) -> Vec<(TermId, TermId)> {
    let facts: Vec<Triple> = match checked {
        Some(checked) => {
            let changed = checked.facts.diff(&store.facts);
            // A value that is no longer asserted may still be derived.
            let retracted = checked.sources.diff(&store.sources).removed;
            changed.iter().chain(retracted).filter(|fact| properties.contains(&fact[1])).collect()
        }
        None => {
            let all = properties.iter().flat_map(|property| store.facts.matching([None, Some(*property), None]));
            all.chain(store.sources.other_values.iter()).collect()
        }
    };
    let mut suspects: Vec<_> = facts.into_iter().map(|[subject, property, _]| (subject, property)).collect();
    suspects.sort_unstable();
    suspects.dedup();
    suspects
}

/// Whether a rule that tests the fact's property would conclude the fact, were there no other value. The rule may
/// conclude it under other names of the same individuals.
fn is_default(
    [subject, property, value]: Triple,
    rules: &[Arc<Rule>],
    view: View<'_>,
    workspace: &mut Workspace<'_>,
) -> bool {
    let names = |id: TermId| std::iter::once(id).chain(view.facts.objects(id, owl::SAME_AS));
    let mut suppliers = rules.iter().filter(|rule| tested_properties(rule).any(|tested| tested == property));
    suppliers.any(|rule| {
        let mut spellings =
            names(subject).flat_map(|subject| names(value).map(move |value| [subject, property, value]));
        spellings.any(|fact| would_conclude(rule, fact, view, workspace))
    })
}

/// Whether the rule concludes the fact once its `noOtherValue` premises are left out.
fn would_conclude(rule: &Rule, fact: Triple, view: View<'_>, workspace: &mut Workspace<'_>) -> bool {
    let kept = rule.body.iter().enumerate().filter(|(_, premise)| !matches!(premise, Premise::NoOther(..)));
    let premises: PremiseSet = kept.map(|(at, _)| 1 << at).sum();
    rule.head.iter().filter(|head| head[1].constant() == Some(fact[1])).any(|head| {
        let mut join = Join::new(rule, view, None, workspace);
        join.bindings.unify(head, &fact).is_some()
            && join.solve(premises, &mut |_| Flow::Break(Stop::Satisfied)) == Flow::Break(Stop::Satisfied)
    })
}
