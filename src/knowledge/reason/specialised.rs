//! The rules as the loaded schema specialises them: which can fire on each kind of fact, and which properties are
//! transitive. Each answer is worked out when first needed, and is kept until the schema changes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::budget::Overrun;
use super::expansion::Expansions;
use super::form::Form;
use super::join::{Flow, Join, Workspace};
use super::rule_set::{Place, RuleSet, Side};
use super::transitive::Transitivity;
use super::trigger::{Trigger, selector};
use super::view::View;
use crate::base::values::TermId;
use crate::knowledge::store::Index;

/// With more kinds of fact than this, it costs more to rule patterns out for each kind than to try them all.
const MAX_TRIGGERS_TOLD_APART: usize = 64;
/// How many candidate matches are tried to show that the schema keeps a rule from firing.
const FUEL_TO_RULE_OUT: u64 = 64;

/// The transitive properties, each with the rule that makes it so.
pub type TransitiveProperties = BTreeMap<TermId, Transitivity>;

#[derive(Default)]
pub struct Specialised {
    /// The `Store::schema_version` for which all this holds.
    pub version: u64,
    places: FxHashMap<(Side, Trigger), Vec<Place>>,
    transitive: Option<Arc<TransitiveProperties>>,
    pub expansions: Expansions,
}

impl Specialised {
    /// Takes what is known of the rules under a version of the schema. Another thread that asks meanwhile starts with
    /// nothing.
    pub fn take(kept: &Mutex<Self>, version: u64) -> Self {
        let known = std::mem::take(&mut *kept.lock());
        if known.version == version { known } else { Self { version, ..Self::default() } }
    }

    /// Starts with nothing, under a version that no store has had.
    pub fn for_new_schema() -> Self {
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        Self { version: VERSIONS.fetch_add(1, Ordering::Relaxed), ..Self::default() }
    }

    /// Forgets everything if the schema is among the facts that were added or removed.
    pub fn note_change(&mut self, rules: &RuleSet, changed: &Index) {
        if Trigger::all_in(changed).any(|trigger| rules.is_schema(trigger)) {
            *self = Self::for_new_schema();
        }
    }

    /// Lists the patterns that one of the `facts` may match in a rule that can fire.
    pub fn places(
        &mut self,
        rules: &RuleSet,
        side: Side,
        facts: &Index,
        view: View<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Vec<Place> {
        let triggers: Vec<_> = Trigger::all_in(facts).collect();
        let mut places = Vec::new();
        if triggers.len() > MAX_TRIGGERS_TOLD_APART {
            for trigger in triggers.into_iter().chain([Trigger::AnyProperty, Trigger::AnyClass]) {
                places.extend(rules.places(side, trigger));
            }
        } else {
            for trigger in triggers {
                let known = self.places.entry((side, trigger));
                places.extend(&*known.or_insert_with(|| live_places(rules, side, trigger, view, workspace)));
            }
        }
        places.sort_unstable();
        places.dedup();
        places
    }

    pub fn transitive(
        &mut self,
        rules: &RuleSet,
        view: View<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Result<Arc<TransitiveProperties>, Overrun> {
        if let Some(known) = &self.transitive {
            return Ok(known.clone());
        }
        Ok(self.transitive.insert(transitive_properties(rules, view, workspace)?.into()).clone())
    }
}

/// Lists the patterns that match facts with this trigger, leaving out those whose rule the schema keeps from firing.
fn live_places(
    rules: &RuleSet,
    side: Side,
    trigger: Trigger,
    view: View<'_>,
    workspace: &mut Workspace<'_>,
) -> Vec<Place> {
    let (Trigger::Property(term) | Trigger::Class(term)) = trigger else { return Vec::new() };
    let fuel = workspace.fuel;
    let may_fire = |place: &Place| {
        workspace.fuel = FUEL_TO_RULE_OUT;
        let mut join = Join::new(&rules.rules[place.rule], view, None, workspace);
        if let Some(variable) = selector(&rules.atom(side, *place)) {
            join.bindings.unify(&[variable], &[term]);
        }
        join.has_solution(rules.schema_premises(place.rule)) != Some(false)
    };
    let candidates = [trigger, trigger.wildcard()].into_iter().flat_map(|trigger| rules.places(side, trigger));
    let live = candidates.copied().filter(may_fire).collect();
    workspace.fuel = fuel;
    live
}

fn transitive_properties(
    rules: &RuleSet,
    view: View<'_>,
    workspace: &mut Workspace<'_>,
) -> Result<TransitiveProperties, Overrun> {
    let mut found = TransitiveProperties::new();
    for (position, (rule, form)) in rules.rules.iter().zip(&rules.forms).enumerate() {
        let Form::Transitive { links, barrier } = *form else { continue };
        let links: u128 = links.iter().map(|at| 1 << at).sum();
        let schema = rules.schema_premises(position) & !links;
        let flow = Join::new(rule, view, None, workspace).solve(schema, &mut |join| {
            if let Some(property) = join.bindings.get(rule.head[0][1]).filter(|property| !property.is_literal()) {
                let known = found.entry(property).or_insert(Transitivity { rule: position, barrier });
                // A path may pass through the barrier of one rule by means of the other.
                if known.barrier != barrier {
                    known.barrier = None;
                }
            }
            Flow::Continue(())
        });
        if let Flow::Break(stop) = flow {
            return Err(Overrun { rule: position, stop });
        }
    }
    Ok(found)
}
