//! Checks an activity's assumptions, which must hold before its step starts, and applies its effects when the step
//! succeeds.

use std::collections::BTreeSet;

use super::record::RunRecord;
use super::service::RunDraft;
use crate::api::Step;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::Schema;
use crate::knowledge::store::Store;
use crate::matching::GoalText;
use crate::scheduler::BookableNodes;
use crate::storage::Posting;

/// The assumptions or the effects of a step's activity, according to `role`.
fn parts<'a>(store: &'a Store, step: &Step, role: TermId) -> impl Iterator<Item = TermId> + use<'a> {
    store.terms.find_iri(&step.iri).into_iter().flat_map(move |activity| store.parts(activity, role))
}

/// The names of the most specific classes of an assumption or an effect.
fn classes(schema: &Schema<'_>, part: TermId) -> impl Iterator<Item = String> {
    let classes = schema.taxonomy().most_specific(schema.store.facts.objects(part, rdf::TYPE));
    // One class may be the effect of one activity and the assumption of another. It is then a subclass of both
    // `Assumption` and `Effect`, so those two general names are left out.
    let is_general = |name: &String| ["Assumption", "Effect"].contains(&name.as_str());
    classes.into_iter().map(|class| schema.term(class).name).filter(move |name| !is_general(name))
}

/// Fails unless each of the step's assumptions that the broker cannot check for itself is among `facts`.
fn check_facts(schema: &Schema<'_>, step: &Step, facts: &BTreeSet<String>) -> Result<()> {
    let store = schema.store;
    let is_checked = |it: &TermId| {
        store.is_a(*it, gm::RESERVATION)
            || [gm::REQUIRES, gm::CREDITS].iter().any(|p| store.facts.objects(*it, *p).len() > 0)
    };
    let mut assumed =
        parts(store, step, gm::HAS_ASSUMPTION).filter(|it| !is_checked(it)).flat_map(|it| classes(schema, it));
    assumed.find(|class| !facts.contains(class)).map_or(Ok(()), |class| {
        let error = Error::new(Code::NoMatch, format!("`{}` assumes {class}", step.name));
        Err(error.with_command_help(format!("if that is so, add `--assume {class}`")))
    })
}

/// Checks, before anything is booked, that each step's assumptions are affirmed by the user or are effects of steps
/// that it waits for.
pub fn check_affirmed(schema: &Schema<'_>, run: &RunRecord) -> Result<()> {
    let mut after: Vec<BTreeSet<String>> = Vec::new();
    for step in run.stages.iter().map(|stage| &stage.step) {
        let mut facts: BTreeSet<_> = step.after.iter().flat_map(|at| &after[*at]).chain(&run.facts).cloned().collect();
        check_facts(schema, step, &facts)?;
        facts.extend(parts(schema.store, step, gm::HAS_EFFECT).flat_map(|it| classes(schema, it)));
        after.push(facts);
    }
    Ok(())
}

/// What the step's effects charge, rounded up to whole credits.
fn charges(store: &Store, step: &Step) -> i64 {
    let own = store.terms.find_iri(&step.iri).and_then(|activity| store.number_of(activity, gm::COST));
    let charges = parts(store, step, gm::HAS_EFFECT).filter(|it| store.is_a(*it, gm::CHARGE));
    charges.filter_map(|it| store.number_of(it, gm::COST).or(own)).sum::<f64>().clamp(0.0, 1e12).ceil() as i64
}

impl RunDraft<'_> {
    /// Why the step may not start on these nodes now, if it may not. An assumption that the user has a reservation
    /// always holds, since the nodes are booked.
    pub fn unmet_assumption(
        &self,
        bookable: &BookableNodes,
        run: &RunRecord,
        step: &Step,
        nodes: &[NodeKey],
    ) -> Result<Option<String>> {
        let store = &bookable.snapshot.store;
        if let Err(error) = check_facts(&Schema::of(store), step, &run.facts) {
            return Ok(Some(error.message().to_owned()));
        }
        let account = run.customer.account();
        let assumptions = || parts(store, step, gm::HAS_ASSUMPTION);
        let prepaid =
            Some(charges(store, step) as f64).filter(|due| *due > 0.0 && self.settings.controls.prices.prepaid);
        let least = assumptions().filter_map(|it| store.number_of(it, gm::CREDITS)).chain(prepaid);
        let balance = self.balance(&account)?;
        if let Some(least) = least.reduce(f64::max).filter(|least| (balance as f64) < *least) {
            return Ok(Some(format!("it assumes {least} credits, and the account of {account} has {balance}")));
        }
        for goal in assumptions().flat_map(|it| store.facts.objects(it, gm::REQUIRES)).map(|it| store.terms.text(it)) {
            let meeting = match self.runs.matcher.resolve(
                &self.caller,
                bookable.snapshot.clone(),
                GoalText { goal, ..GoalText::default() },
            ) {
                Ok(resolved) => resolved.exact_nodes(),
                Err(error) => return Ok(Some(format!("its assumption `{goal}` cannot be read: {}", error.message()))),
            };
            if let Some(node) = nodes.iter().find(|key| bookable.node(key).is_none_or(|id| !meeting.contains(&id))) {
                return Ok(Some(format!("it assumes `{goal}`, which {node} does not meet")));
            }
        }
        Ok(None)
    }

    /// Adds a step's effects to the run's facts, and posts its charges. This is part of the change that marks the step
    /// as done, so it happens once.
    pub fn apply_effects(&mut self, run: &mut RunRecord, at: usize) -> Result<()> {
        let bookable = self.bookable_nodes()?;
        let stage = &run.stages[at];
        let schema = Schema::of(&bookable.snapshot.store);
        run.facts.extend(parts(schema.store, &stage.step, gm::HAS_EFFECT).flat_map(|it| classes(&schema, it)));
        let booking = stage.attempts.last().map(|it| it.step_allocation.booking.clone());
        let actor = format!("run {}, {}", run.id, stage.step.name);
        let credits = charges(schema.store, &stage.step);
        if credits != 0 {
            self.draft.post(&run.customer.account(), Posting { at: self.draft.now, amount: -credits, booking, actor });
        }
        Ok(())
    }
}
