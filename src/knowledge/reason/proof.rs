//! Finds a well-founded proof of a fact, from asserted facts.
//!
//! Nothing is recorded while reasoning. The search works backwards from the fact, breadth first, but marks a fact as
//! proved only once all the premises of one of its derivations are proved. So no proof is circular, even if the rules
//! are.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::join::{Flow, Join, Stop, Workspace};
use super::rule::{Premise, Rule};
use super::view::View;
use crate::knowledge::store::{Pattern, Triple};

/// One application of a rule.
#[derive(Clone)]
pub struct Step {
    pub rule: Arc<Rule>,
    /// The facts that the rule's body matched.
    pub premises: Vec<Triple>,
    /// The patterns of the rule's negated premises, which had no match.
    pub absences: Vec<Pattern>,
}

impl Step {
    /// Describes the solution that `join` has just found.
    pub(super) fn of(rule: &Arc<Rule>, join: &mut Join<'_, '_, '_>) -> Self {
        let absences = rule.body.iter().filter_map(|premise| match premise {
            Premise::Absent(atom, _) | Premise::Unstated(atom, _) | Premise::NoOther(atom, _) => {
                Some(join.bindings.pattern(atom))
            }
            _ => None,
        });
        Self { rule: rule.clone(), absences: absences.collect(), premises: join.support() }
    }
}

/// Maps each derived fact of a proof to the step that concludes it. A premise that has no entry is asserted or
/// synthesised.
pub type Proof = FxHashMap<Triple, Step>;

/// A step that proves `conclusion` once all its premises are proved.
struct Attempt {
    conclusion: Triple,
    step: Step,
    /// The number of the step's premises that have no proof yet.
    unproved: usize,
}

#[derive(Default)]
struct Search {
    proof: Proof,
    attempts: Vec<Attempt>,
    /// Each fact that the search has met, with the positions in `attempts` of the attempts that need it as a premise.
    waiting: FxHashMap<Triple, Vec<usize>>,
    /// The facts whose derivations have not been looked for yet.
    queue: VecDeque<Triple>,
}

/// Searches for a proof of `goal`. Returns `None` if there is none, or if the workspace's fuel runs out first.
pub fn search(goal: Triple, rules: &[Arc<Rule>], view: View<'_>, workspace: &mut Workspace<'_>) -> Option<Proof> {
    if view.sources.is_given(goal) {
        return Some(Proof::default());
    }
    let mut search = Search::default();
    search.waiting.insert(goal, Vec::new());
    search.queue.push_back(goal);
    while !search.proof.contains_key(&goal) {
        match search.queue.pop_front() {
            Some(fact) => search.attempt_all(fact, rules, view, workspace)?,
            None => search.retry_unproved(rules, view, workspace)?,
        }
    }
    Some(search.proof)
}

impl Search {
    /// Records the steps that conclude `fact`, until one proves it. Returns `None` if the fuel runs out.
    fn attempt_all(
        &mut self,
        fact: Triple,
        rules: &[Arc<Rule>],
        view: View<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Option<()> {
        for (rule, head) in rules.iter().flat_map(|rule| rule.head.iter().map(move |head| (rule, head))) {
            let mut join = Join::new(rule, view, None, workspace);
            if join.bindings.unify(head, &fact).is_none() {
                continue;
            }
            let flow = join.run(&mut |join| {
                self.attempt(fact, Step::of(rule, join), view);
                if self.proof.contains_key(&fact) { Flow::Break(Stop::Satisfied) } else { Flow::Continue(()) }
            });
            match flow {
                Flow::Continue(()) => {}
                Flow::Break(Stop::Satisfied) => break,
                Flow::Break(_) => return None,
            }
        }
        Some(())
    }

    /// Looks for steps that conclude the unproved facts without the help of any of them. A built-in names only one of
    /// the paths or keys that satisfy it, and that one may be circular. Returns `None` if nothing is gained.
    fn retry_unproved(&mut self, rules: &[Arc<Rule>], view: View<'_>, workspace: &mut Workspace<'_>) -> Option<()> {
        let mut facts = view.facts.clone();
        let unproved = facts.remove(self.waiting.keys().copied().filter(|it| !self.proof.contains_key(it)).collect());
        let proved = self.proof.len();
        for fact in unproved {
            self.attempt_all(fact, rules, View { facts: &facts, ..view }, workspace)?;
        }
        (self.proof.len() > proved || !self.queue.is_empty()).then_some(())
    }

    /// Records a step that would prove `conclusion`, and queues the step's unproved premises. If there are none, the
    /// conclusion is marked as proved, and so in turn is each fact whose attempt then has no unproved premise left.
    fn attempt(&mut self, conclusion: Triple, step: Step, view: View<'_>) {
        let id = self.attempts.len();
        let mut unproved = 0;
        for premise in
            step.premises.iter().filter(|fact| !self.proof.contains_key(*fact) && !view.sources.is_given(**fact))
        {
            unproved += 1;
            let waiters = self.waiting.entry(*premise).or_insert_with(|| {
                self.queue.push_back(*premise);
                Vec::new()
            });
            waiters.push(id);
        }
        self.attempts.push(Attempt { conclusion, step, unproved });

        if unproved > 0 {
            return;
        }
        let mut complete = VecDeque::from([id]);
        while let Some(id) = complete.pop_front() {
            let Attempt { conclusion, ref step, .. } = self.attempts[id];
            self.proof.entry(conclusion).or_insert_with(|| step.clone());
            for waiter in self.waiting.get_mut(&conclusion).map(std::mem::take).unwrap_or_default() {
                self.attempts[waiter].unproved -= 1;
                if self.attempts[waiter].unproved == 0 {
                    complete.push_back(waiter);
                }
            }
        }
    }
}
