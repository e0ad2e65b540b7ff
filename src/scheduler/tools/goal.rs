//! The `runs` clauses of a goal. A node meets one if it has the tool, or if its agent is allowed to install it.

use std::collections::BTreeSet;

use super::deployments::{Pins, Versions, activity_of, check_not_revoked, deployments_of, name_of};
use crate::api::recipe::Recipe;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Bound, Comparison, Condition, resolve_goal};
use crate::knowledge::concept::ast::Operator;
use crate::knowledge::store::Store;
use crate::matching::Judge;
use crate::synthesis::{Requirements, has_program};

/// Judges the `runs` clauses of one goal, node by node.
pub struct ToolGoal<'a> {
    judge: Judge<'a>,
    versions: Versions<'a>,
    conditions: &'a [Condition],
    /// The activities with recipes that meet some clause.
    installable: Vec<Installable>,
}

struct Installable {
    activity: TermId,
    /// The individual that describes the recipe, and states its version.
    recipe: TermId,
    /// The activity and all that it depends on.
    tools: Vec<TermId>,
    /// What those ask of a node. It is `None` if that cannot be read.
    requirements: Option<Vec<Condition>>,
}

/// The tool by which a node meets one clause.
#[derive(Clone, Copy)]
pub struct ChosenTool {
    pub activity: TermId,
    /// The deployment to use, or `None` if the tool is to be installed. It is outdated only if the clause asks for a
    /// version that the present recipe does not give.
    pub deployment: Option<TermId>,
    /// For a tool that is to be installed, an outdated deployment that meets the clause.
    pub outdated: Option<TermId>,
}

/// What one `runs` clause asks for.
struct Clause<'c> {
    /// The very activity, in `runs = X`.
    activity: Option<TermId>,
    of_tool: Vec<Condition>,
    of_version: Vec<Condition>,
    whole: &'c Condition,
}

impl<'c> Clause<'c> {
    fn of(condition: &'c Condition) -> Option<Self> {
        let part = match condition {
            Condition::Compare(Comparison {
                property, operator: Operator::Equal, bound: Bound::Resource(it), ..
            }) if property.id == gm::RUNS => {
                return Some(Self {
                    activity: Some(it.id),
                    of_tool: Vec::new(),
                    of_version: Vec::new(),
                    whole: condition,
                });
            }
            Condition::Has(part) if part.role.term.id == gm::RUNS && part.count == 1 => part,
            _ => condition.as_versioned_tool()?,
        };
        let (of_version, of_tool) = part.conditions.iter().cloned().partition(Condition::is_about_version);
        Some(Self { activity: None, of_tool, of_version, whole: condition })
    }

    /// The clauses within a condition that ask for a tool, and so are not under a `not`.
    fn all_in(condition: &'c Condition) -> Vec<Self> {
        match (Self::of(condition), condition) {
            (Some(clause), _) => vec![clause],
            (None, Condition::All(inner) | Condition::Any(inner)) => inner.iter().flat_map(Self::all_in).collect(),
            _ => Vec::new(),
        }
    }

    fn is_for(&self, judge: &Judge<'_>, activity: TermId) -> bool {
        self.activity.is_none_or(|it| it == activity)
            && check_not_revoked(judge.store, activity).is_ok()
            && judge.individual(activity, &self.of_tool).is_exact()
    }

    fn is_met_by(&self, judge: &Judge<'_>, Installable { activity, recipe, .. }: &Installable) -> bool {
        self.is_for(judge, *activity) && self.takes_version_of(judge, *recipe, *activity)
    }

    /// Whether a deployment or a recipe of the activity has a version that is asked for.
    fn takes_version_of(&self, judge: &Judge<'_>, holder: TermId, activity: TermId) -> bool {
        let stating = if judge.store.facts.objects(holder, gm::VERSION).len() > 0 { holder } else { activity };
        judge.individual(stating, &self.of_version).is_exact()
    }
}

/// Returns the condition without the clauses that `is_dropped` selects, or `None` if nothing is left to meet.
fn without(condition: &Condition, is_dropped: &dyn Fn(&Clause<'_>) -> bool) -> Option<Condition> {
    match (Clause::of(condition), condition) {
        (Some(clause), _) => (!is_dropped(&clause)).then(|| condition.clone()),
        (None, Condition::All(inner)) => {
            Some(Condition::All(inner.iter().filter_map(|it| without(it, is_dropped)).collect()))
        }
        (None, Condition::Any(inner)) => {
            inner.iter().map(|it| without(it, is_dropped)).collect::<Option<_>>().map(Condition::Any)
        }
        _ => Some(condition.clone()),
    }
}

impl<'a> ToolGoal<'a> {
    /// Returns `None` if the conditions ask for no tool.
    pub fn of(store: &'a Store, conditions: &'a [Condition]) -> Option<Self> {
        let clauses: Vec<_> = conditions.iter().flat_map(Clause::all_in).collect();
        if clauses.is_empty() {
            return None;
        }
        let judge = Judge::new(store);
        let installable = store.facts.matching([None, Some(gm::HAS_RECIPE), None]).filter_map(|[holder, _, recipe]| {
            let activity = store.facts.subjects(gm::DEFINES, holder).next().unwrap_or(holder);
            clauses.iter().find(|clause| clause.is_for(&judge, activity))?;
            let Requirements { activities, mut clauses, hints } = Requirements::of(store, activity);
            clauses.retain(|clause| !hints.contains(clause));
            let goal = ["Node".to_owned()].into_iter().chain(clauses).collect::<Vec<_>>().join("\n");
            let requirements = resolve_goal(store, "goal", &goal).ok().map(|(goal, _)| goal.conditions);
            Some(Installable { activity, recipe, tools: activities.into_iter().map(|it| it.0).collect(), requirements })
        });
        let mut installable: Vec<_> = installable.collect();
        installable.sort_by_key(|it| name_of(store, it.activity));
        Some(Self { judge, versions: Versions::new(store, Pins::new()), conditions, installable })
    }

    /// The recipes that would meet some clause.
    pub fn recipes(&self) -> Vec<Recipe> {
        self.installable.iter().filter_map(|it| self.versions.wanted(it.activity)?.recipe.clone()).collect()
    }

    /// Those of the recipes that also give a version which is asked for.
    pub fn recipes_in_version(&self) -> Vec<Recipe> {
        let clauses: Vec<_> = self.conditions.iter().flat_map(Clause::all_in).collect();
        let meeting =
            self.installable.iter().filter(|it| clauses.iter().any(|clause| clause.is_met_by(&self.judge, it)));
        meeting.filter_map(|it| self.versions.wanted(it.activity)?.recipe.clone()).collect()
    }

    /// The conditions that a node must meet, whatever is installed on it.
    pub fn without_tools(&self) -> Vec<Condition> {
        self.conditions.iter().filter_map(|condition| without(condition, &|_| true)).collect()
    }

    /// The conditions that are left for this node to meet as it is, apart from the tools that can be installed there.
    pub fn left_for(&self, node: TermId) -> Vec<Condition> {
        let is_to_be_installed =
            |clause: &Clause<'_>| self.choose(clause, node).is_some_and(|it| it.deployment.is_none());
        self.conditions.iter().filter_map(|condition| without(condition, &is_to_be_installed)).collect()
    }

    /// The tools that the goal gets on this node, or `None` if one is lacking or outdated and cannot be installed.
    pub fn tools_on(&self, node: TermId) -> Option<Vec<ChosenTool>> {
        self.tools_for_all(self.conditions, node)
    }

    /// The tools that a booking with this goal needs on its node. One that the node cannot be given counts as one that is
    /// to be installed, so that the booking hears of it and does not get another program of that name.
    pub fn tools_needed_on(&self, node: TermId) -> Vec<ChosenTool> {
        let lacking = |clause: Clause<'_>| {
            if let Some(&(activity, outdated)) = self.deployments_for(&clause, node).first() {
                return Some(ChosenTool { activity, deployment: None, outdated: Some(outdated) });
            }
            let activity = self.installable.iter().map(|it| it.activity).find(|it| clause.is_for(&self.judge, *it))?;
            Some(ChosenTool { activity, deployment: None, outdated: None })
        };
        let needed = |condition| {
            let all_lacking = || Clause::all_in(condition).into_iter().filter_map(lacking).collect();
            self.tools_for(condition, node).unwrap_or_else(all_lacking)
        };
        self.conditions.iter().filter(|condition| !Clause::all_in(condition).is_empty()).flat_map(needed).collect()
    }

    fn tools_for_all(&self, conditions: &[Condition], node: TermId) -> Option<Vec<ChosenTool>> {
        let about_tools = conditions.iter().filter(|condition| !Clause::all_in(condition).is_empty());
        Some(about_tools.map(|condition| self.tools_for(condition, node)).collect::<Option<Vec<_>>>()?.concat())
    }

    fn tools_for(&self, condition: &Condition, node: TermId) -> Option<Vec<ChosenTool>> {
        match (Clause::of(condition), condition) {
            (Some(clause), _) => match self.choose(&clause, node) {
                Some(tool) => Some(vec![tool]),
                // A file may state that a node runs a tool, and describe no deployment.
                None => {
                    (self.deployments_for(&clause, node).is_empty() && self.is_met(clause.whole, node)).then(Vec::new)
                }
            },
            (None, Condition::All(inner)) => self.tools_for_all(inner, node),
            (None, Condition::Any(inner)) => {
                let is_possible = |it: &&Condition| without(it, &|_| true).is_none_or(|rest| self.is_met(&rest, node));
                let ways = inner.iter().filter(is_possible).filter_map(|it| self.tools_for(it, node));
                ways.min_by_key(|tools| tools.iter().filter(|tool| tool.deployment.is_none()).count())
            }
            _ => Some(Vec::new()),
        }
    }

    fn is_met(&self, condition: &Condition, node: TermId) -> bool {
        self.judge.individual(node, std::slice::from_ref(condition)).is_exact()
    }

    /// The node's deployments that meet the clause, each with its activity.
    fn deployments_for(&self, clause: &Clause<'_>, node: TermId) -> Vec<(TermId, TermId)> {
        let store = self.judge.store;
        let all = store.facts.objects(node, gm::HAS_DEPLOYMENT).filter_map(|it| Some((activity_of(store, it)?, it)));
        let mut meeting: Vec<_> = all
            .filter(|(activity, it)| {
                clause.is_for(&self.judge, *activity) && clause.takes_version_of(&self.judge, *it, *activity)
            })
            .collect();
        meeting.sort_by_key(|(activity, _)| name_of(store, *activity));
        meeting
    }

    fn choose(&self, clause: &Clause<'_>, node: TermId) -> Option<ChosenTool> {
        let judge = &self.judge;
        let recipes = || self.installable.iter().filter(|it| clause.is_met_by(judge, it));
        let deployments = self.deployments_for(clause, node);
        let current = deployments.iter().find(|(_, deployment)| !self.versions.is_outdated(*deployment));
        let asked_for = || deployments.iter().find(|(activity, _)| recipes().all(|it| it.activity != *activity));
        if let Some(&(activity, deployment)) = current.or_else(asked_for) {
            return Some(ChosenTool { activity, deployment: Some(deployment), outdated: None });
        }
        let activity = recipes().find(|it| self.can_be_installed(it, node))?.activity;
        let outdated = deployments.iter().find(|(own, _)| *own == activity).map(|(_, deployment)| *deployment);
        Some(ChosenTool { activity, deployment: None, outdated })
    }

    fn can_be_installed(&self, installable: &Installable, node: TermId) -> bool {
        let store = self.judge.store;
        let allowed = store.facts.objects(node, gm::ALLOWS_RECIPE).map(|entry| store.terms.text(entry).to_owned());
        let allowed: Vec<_> = allowed.collect();
        let has_room = |tool: TermId| {
            store.number_of(tool, gm::MAX_NODES).is_none_or(|most| {
                let holders = deployments_of(store, tool).flat_map(|it| store.facts.subjects(gm::HAS_DEPLOYMENT, it));
                let holders = BTreeSet::from_iter(holders);
                holders.contains(&node) || holders.len() < most as usize
            })
        };
        let can_be_had = |tool: &TermId| match self.versions.wanted(*tool) {
            _ if check_not_revoked(store, *tool).is_err() => false,
            _ if self.versions.current_on(node, *tool).is_some() => true,
            Some(pin) => pin.recipe.as_ref().is_some_and(|recipe| recipe.is_among(&allowed)) && has_room(*tool),
            None => *tool != installable.activity && is_on_every_path(store, *tool),
        };
        !allowed.is_empty()
            && installable.tools.iter().all(can_be_had)
            && installable.requirements.as_ref().is_some_and(|all| self.judge.individual(node, all).is_exact())
    }
}

/// Whether a tool with no recipe is taken to be on every node's PATH: it has a command, and no deployment anywhere.
pub fn is_on_every_path(store: &Store, activity: TermId) -> bool {
    has_program(store, activity) && deployments_of(store, activity).next().is_none()
}
