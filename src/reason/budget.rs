//! How much one change may derive before its rules are taken to be running away.

use std::sync::Arc;

use super::join::{Flow, Stop};
use super::rule::Rule;
use crate::diagnostic::{Code, Error, Result};
use crate::store::{Dictionary, Store};

#[derive(Clone)]
pub struct Meter {
    /// Facts in the closure.
    max_facts: usize,
    /// Rounds of semi-naive evaluation, which is the length of the longest chain of inferences.
    max_rounds: usize,
    /// The size of the dictionary's text, which built-ins add to.
    max_term_bytes: usize,
    rounds: usize,
    /// The rule to blame for a slow overrun: one that makes new terms if any fired, else the busiest.
    suspect: Option<((bool, usize), Arc<Rule>)>,
}

impl Meter {
    /// A budget far above what sound rules need on a store of this size.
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

    /// The candidates that joins may try.
    pub fn fuel(&self) -> u64 {
        100 * self.max_facts as u64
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

    pub fn record(&mut self, rule: &Arc<Rule>, conclusions: usize) {
        if conclusions > 0 {
            // Later rounds weigh more: what still fires at the end is what does not stop.
            let guilt = (rule.makes_terms(), conclusions.saturating_add(self.rounds << 24));
            if self.suspect.as_ref().is_none_or(|(worst, _)| guilt > *worst) {
                self.suspect = Some((guilt, rule.clone()));
            }
        }
    }

    /// Takes in what a copy has recorded.
    pub fn absorb(&mut self, copy: Self) {
        self.suspect = [self.suspect.take(), copy.suspect].into_iter().flatten().max_by_key(|(guilt, _)| *guilt);
    }

    pub fn end_round(&mut self, facts: usize) -> Result<()> {
        self.rounds += 1;
        match &self.suspect {
            Some((_, rule)) if facts > self.max_facts => Err(self.refusal(rule, Stop::TooManyFacts)),
            Some((_, rule)) if self.rounds > self.max_rounds => {
                Err(overrun(rule, &format!("{} rounds", self.max_rounds)))
            }
            _ => Ok(()),
        }
    }

    pub fn refusal(&self, rule: &Rule, stop: Stop) -> Error {
        match stop {
            Stop::TooManyFacts => overrun(rule, &format!("{} facts", self.max_facts)),
            Stop::TooManyTerms => overrun(rule, &format!("{} MiB of terms", self.max_term_bytes >> 20)),
            Stop::OutOfFuel | Stop::Satisfied => overrun(rule, &format!("{} join steps", self.fuel())),
        }
    }
}

pub fn overrun(rule: &Rule, limit: &str) -> Error {
    Error::new(
        Code::RuleBudget,
        format!("the rule `{}` ran past the budget of {limit}; nothing was changed", rule.name),
    )
    .located(rule.location.clone())
    .with_help("a rule that feeds on its own results needs a bound, such as `lessThan(?n, 100)`")
}
