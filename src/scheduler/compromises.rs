//! The weaker goals that a request's near matches would meet.

use rustc_hash::FxHashSet;

use crate::api::Degree;
use crate::base::values::TermId;
use crate::knowledge::catalog::{Condition, Goal};
use crate::matching::{ResolvedGoal, change};

/// The most near matches, taken nearest first, for which a weaker goal is worked out.
const MAX_NODES: usize = 2_000;
const MAX_GOALS: usize = 4;

/// A goal that has been weakened until some near matches meet it.
pub struct Compromise {
    /// The weaker goal, written with full IRIs.
    pub goal: String,
    /// What the weaker goal gives up, in words.
    pub words: String,
    pub distance: f64,
    /// The near matches that need exactly this weakening.
    pub nodes: FxHashSet<TermId>,
}

/// Returns the weaker goals, the nearest first. A node that lacks a whole part, such as one with no GPU, yields none.
pub fn compromises(resolved: &ResolvedGoal) -> Vec<Compromise> {
    let goal = &resolved.goal;
    let matcher = resolved.matcher();
    let mut found = Vec::<Compromise>::new();
    let judge = &matcher.judge;
    let ranking = matcher.rank(goal, &resolved.keys, Degree::Near, usize::MAX);
    for near in ranking.candidates.iter().filter(|it| it.verdict.degree == Degree::Near).take(MAX_NODES) {
        let node = ranking.population.id(near.row);
        let profile = judge.profile(node, &goal.conditions);
        let fitted: Vec<_> = goal.conditions.iter().map(|condition| judge.loosen(condition, &profile)).collect();
        let changes =
            || goal.conditions.iter().zip(&fitted).filter(|(old, _)| !judge.one(old, &profile, None).is_exact());
        if changes().any(|change| matches!(change, (Condition::Has(_), None))) {
            continue;
        }
        let weaker = format!("{:#}", Goal { conditions: fitted.iter().flatten().cloned().collect(), ..goal.clone() });
        if let Some(known) = found.iter_mut().find(|known| known.goal == weaker) {
            known.nodes.insert(node);
        } else if found.len() < MAX_GOALS {
            let words = changes().map(|(old, new)| change(old, new.as_ref())).collect::<Vec<_>>().join(", and ");
            found.push(Compromise {
                goal: weaker,
                words,
                distance: near.verdict.distance,
                nodes: FxHashSet::from_iter([node]),
            });
        }
    }
    found
}
