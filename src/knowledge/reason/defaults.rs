//! Lets a derived value displace a default, as a stated value does.
//!
//! A rule with `noOtherValue(?x, P)` may conclude a value of P itself, so `noValue` could not express it. Once a closure
//! is complete, each derived value of P that no such rule would conclude is noted in `Sources::other_values`. The
//! premise sees those and the asserted values, so revising the closure withdraws the default.

use std::sync::Arc;

use super::join::{Driver, Flow, Join, Workspace};
use super::rule::{Premise, PremiseSet, Rule};
use super::rule_set::RuleSet;
use super::slot::Atom;
use super::view::View;
use crate::base::parallel;
use crate::base::values::TermId;
use crate::base::vocab::owl;
use crate::knowledge::store::{Index, Store, Triple};

/// The most times that a closure is revised for other values. Only a rule that derives another value from the default
/// itself keeps changing the outcome, and then the last outcome stands.
pub const MAX_PASSES: usize = 6;

/// Brings `store.sources.other_values` up to date, and returns whether it changed. It is known to be right for the
/// store `checked`, if there is one.
pub fn note_other_values(checked: Option<&Store>, store: &mut Store, rules: &RuleSet) -> bool {
    if rules.suppliers.is_empty() && store.sources.other_values.is_empty() {
        return false;
    }
    let suspects = suspects(checked, store, rules);
    let pattern = |&(subject, property): &(TermId, TermId)| [Some(subject), Some(property), None];
    let noted = Vec::from_iter(suspects.iter().flat_map(|it| store.sources.other_values.matching(pattern(it))));
    let derived = parallel::flat_map(&suspects, |suspects| {
        let values = suspects.iter().flat_map(|it| store.facts.matching(pattern(it)));
        values.filter(|fact| rules.suppliers.contains_key(&fact[1]) && !store.sources.asserts(*fact)).collect()
    });
    let others = without_defaults(derived.into(), store, rules);

    let gone = noted.into_iter().filter(|fact| others.binary_search(fact).is_err()).collect();
    let removed = store.sources.other_values.remove(gone);
    let added = store.sources.other_values.insert(others);
    !removed.is_empty() || !added.is_empty()
}

/// Returns each subject and property whose values have to be looked at again.
fn suspects(checked: Option<&Store>, store: &Store, rules: &RuleSet) -> Vec<(TermId, TermId)> {
    let properties = Vec::from_iter(rules.suppliers.keys().copied());
    let place = |[subject, property, _]: Triple| (subject, property);
    let mut suspects: Vec<_> = match checked {
        Some(checked) => {
            // A value that is no longer asserted may still be derived, and one that was derived may now be asserted.
            let restated = checked.sources.changed_in(&store.sources).filter(|fact| properties.contains(&fact[1]));
            checked.facts.changed_under(&store.facts, &properties).into_iter().chain(restated).map(place).collect()
        }
        None => {
            let all = properties.iter().flat_map(|property| store.facts.matching([None, Some(*property), None]));
            all.chain(store.sources.other_values.iter()).map(place).collect()
        }
    };
    suspects.sort();
    suspects.dedup();
    suspects
}

/// Returns, sorted, the facts of `derived` that are not defaults. A default is a fact that a rule which tests its
/// property would conclude, were there no other value.
fn without_defaults(derived: Index, store: &mut Store, rules: &RuleSet) -> Vec<Triple> {
    if derived.is_empty() {
        return Vec::new();
    }
    let Store { terms, sources, facts, .. } = store;
    let view = View { facts, sources, negated: facts };
    let mut workspace = Workspace { terms, memo: Default::default(), fuel: u64::MAX };
    let mut defaults = Vec::new();
    for (rule, head) in derived.predicates().flat_map(|property| supplying_heads(rules, property)) {
        let driver = Driver { atom: *head, triples: &derived, replaces: None, earlier: None };
        _ = Join::new(rule, view, Some(driver), &mut workspace).run_without(tests_for_others(rule), &mut |join| {
            defaults.extend(join.bindings.fact(head));
            Flow::Continue(())
        });
    }
    let mut others = Index::from(defaults).absent(derived.iter().collect());
    if facts.any([None, Some(owl::SAME_AS), None]) {
        others.retain(|fact| !is_default_under_other_names(*fact, rules, view, &mut workspace));
    }
    others
}

/// Whether the fact is a default once its subject or its value is replaced by an individual that is the same.
fn is_default_under_other_names(fact: Triple, rules: &RuleSet, view: View<'_>, workspace: &mut Workspace<'_>) -> bool {
    let [subject, property, value] = fact;
    let names = |id: TermId| std::iter::once(id).chain(view.facts.objects(id, owl::SAME_AS));
    let spellings = names(subject).flat_map(|subject| names(value).map(move |value| [subject, property, value]));
    spellings.filter(|spelling| *spelling != fact).any(|spelling| {
        supplying_heads(rules, property).any(|(rule, head)| {
            let mut join = Join::new(rule, view, None, workspace);
            let premises = rule.all_premises() & !tests_for_others(rule);
            join.bindings.unify(head, &spelling).is_some() && join.has_solution(premises) == Some(true)
        })
    })
}

/// Lists the conclusions with this property of the rules that test it with `noOtherValue`.
fn supplying_heads(rules: &RuleSet, property: TermId) -> impl Iterator<Item = (&Arc<Rule>, &Atom)> {
    let heads = rules.suppliers[&property].iter().flat_map(|rule| rule.head.iter().map(move |head| (rule, head)));
    heads.filter(move |(_, head)| head[1].constant() == Some(property))
}

/// The rule's `noOtherValue` premises.
fn tests_for_others(rule: &Rule) -> PremiseSet {
    let tests = rule.body.iter().enumerate().filter(|(_, premise)| matches!(premise, Premise::NoOther(..)));
    tests.map(|(at, _)| 1 << at).sum()
}
