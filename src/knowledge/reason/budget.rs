//! Limits how much one change may derive, so that rules that never terminate are stopped and reported.

use std::sync::Arc;

use super::join::{Flow, Stop};
use super::rule::Rule;
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::store::{Dictionary, Store};

/// A limit that stopped the work on a rule, which is given by its position in its set.
pub struct Overrun {
    pub rule: usize,
    pub stop: Stop,
}

/// The limits on reasoning about one change, and the rule to blame if one is exceeded.
#[derive(Clone)]
pub struct Budget {
    /// The most facts that the closure may hold.
    max_facts: usize,
    /// The most rounds of semi-naive evaluation, which bounds the length of a chain of inferences.
    max_rounds: usize,
    /// The most bytes of text that the dictionary may hold. Rules make it grow by calling built-ins that make new
    /// terms.
    max_term_bytes: usize,
    rounds: usize,
    /// The rule to blame if a limit is exceeded at the end of a round, with its score. The rule with the highest score
    /// is kept. Scores compare first whether the rule makes new terms, then the round in which it fired, and then how
    /// often it fired.
    suspect: Option<((bool, usize), Arc<Rule>)>,
}

impl Budget {
    /// Sets limits far above what terminating rules need on a store of this size.
    pub fn for_store(store: &Store) -> Self {
        let asserted = store.sources.len();
        Self {
            max_facts: 3_000_000 + 20 * asserted + 2 * store.sources.synthesised.len(),
            max_rounds: 20_000 + asserted / 10,
            max_term_bytes: store.terms.bytes() + (32 << 20) + 200 * asserted,
            rounds: 0,
            suspect: None,
        }
    }

    /// Returns the fuel for one change, which is the number of candidate matches that all its joins together may try.
    pub fn fuel(&self) -> u64 {
        100 * self.max_facts as u64
    }

    pub fn max_facts(&self) -> usize {
        self.max_facts
    }

    /// How many facts the closure may hold beside so many.
    pub fn room_beside(&self, facts: usize) -> usize {
        self.max_facts.saturating_sub(facts)
    }

    pub fn check(&self, facts: usize, terms: &Dictionary) -> Flow {
        if facts > self.max_facts {
            Flow::Break(Stop::TooManyFacts)
        } else if terms.bytes() > self.max_term_bytes {
            Flow::Break(Stop::TooManyTerms)
        } else {
            Flow::Continue(())
        }
    }

    /// Notes that `rule` fired `conclusions` times. It becomes the rule to blame for an overrun if it has the highest
    /// score so far.
    pub fn record(&mut self, rule: &Arc<Rule>, conclusions: usize) {
        if conclusions > 0 {
            // Later rounds weigh more, because a rule that still fires at the end is likely the one that never stops.
            let score = (rule.makes_terms(), conclusions.saturating_add(self.rounds << 24));
            if self.suspect.as_ref().is_none_or(|(worst, _)| score > *worst) {
                self.suspect = Some((score, rule.clone()));
            }
        }
    }

    /// Merges in a worker thread's copy of this budget. Of the two rules to blame, the one with the higher score is
    /// kept.
    pub fn absorb(&mut self, copy: Self) {
        self.suspect = [self.suspect.take(), copy.suspect].into_iter().flatten().max_by_key(|(score, _)| *score);
    }

    /// Counts a round, and fails if there are too many rounds or too many facts.
    pub fn end_round(&mut self, facts: usize) -> Result<()> {
        self.rounds += 1;
        match &self.suspect {
            Some((_, rule)) if facts > self.max_facts => Err(self.overrun_error(rule, Stop::TooManyFacts)),
            Some((_, rule)) if self.rounds > self.max_rounds => {
                Err(overrun(rule, &format!("{} rounds", self.max_rounds)))
            }
            _ => Ok(()),
        }
    }

    /// Builds the error for a join of `rule` that was stopped by a limit.
    pub fn overrun_error(&self, rule: &Rule, stop: Stop) -> Error {
        match stop {
            Stop::TooManyFacts => overrun(rule, &format!("{} facts", self.max_facts)),
            Stop::TooManyTerms => overrun(rule, &format!("{} MiB of terms", self.max_term_bytes >> 20)),
            Stop::OutOfFuel | Stop::Satisfied => overrun(rule, &format!("{} join steps", self.fuel())),
        }
    }

    /// Builds the error for a transitive property that links more pairs than the closure may hold.
    pub fn transitivity_error(&self, rule: &Rule, property: &str) -> Error {
        let help =
            format!("<{property}> is transitive, and a chain or a cycle of n links gives about n²/2 facts or more");
        self.overrun_error(rule, Stop::TooManyFacts).with_help(help)
    }
}

/// Builds the error for a rule that exceeded a budget. `limit` describes the budget, as in "100 rounds".
pub fn overrun(rule: &Rule, limit: &str) -> Error {
    Error::new(
        Code::RuleBudget,
        format!("the rule `{}` ran past the budget of {limit}; nothing was changed", rule.name),
    )
    .located(rule.location.clone())
    .with_help("a rule that feeds on its own results needs a bound, such as `lessThan(?n, 100)`")
}
