//! What a step needs on its node, and whether that may be installed there.

use std::collections::BTreeSet;

use super::records::{InstallTask, Worker};
use crate::api::recipe::Recipe;
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, rdf};
use crate::bookings::Draft;
use crate::knowledge::catalog::key_of;
use crate::knowledge::store::Store;
use crate::synthesis::{has_program, is_true};

/// The tools that a step needs on its node, each after those that it depends on.
pub struct RequiredTools(Vec<Item>);

struct Item {
    id: TermId,
    name: String,
    /// The clause of a goal that a node meets if it has this tool.
    clause: String,
    recipe: Option<Recipe>,
    /// The most nodes that may have the tool, and the nodes that have it or are installing it.
    limit: Option<(usize, BTreeSet<NodeKey>)>,
}

pub fn name_of(store: &Store, activity: TermId) -> &str {
    store.text_of(activity, gm::NAME).unwrap_or_else(|| store.plain_text(activity))
}

pub fn check_not_revoked(store: &Store, activity: TermId) -> Result<()> {
    if is_true(store, activity, gm::REVOKED) {
        Err(Error::new(Code::NoMatch, format!("`{}` is revoked", name_of(store, activity))))
    } else {
        Ok(())
    }
}

/// The deployments of the activity, of its type, or of a type under that.
pub fn deployments_of(store: &Store, activity: TermId) -> impl Iterator<Item = TermId> {
    let class = store.facts.objects(activity, gm::DEFINES).next().unwrap_or(activity);
    let kinds =
        crate::knowledge::catalog::Taxonomy(store).descendants(class).chain(store.facts.subjects(rdf::TYPE, class));
    BTreeSet::from_iter(kinds.chain([class, activity]))
        .into_iter()
        .flat_map(|kind| store.facts.subjects(gm::DEPLOYS, kind))
}

pub fn deployment_on(store: &Store, node: TermId, activity: TermId) -> Option<TermId> {
    deployments_of(store, activity).find(|it| store.facts.contains([node, gm::HAS_DEPLOYMENT, *it]))
}

impl RequiredTools {
    /// Looks up the activities' recipes and limits. An activity with a command, no recipe and no deployment anywhere is
    /// taken to be on every node's PATH, and is left out.
    pub fn of(draft: &Draft, store: &Store, activities: Vec<(TermId, String)>) -> Result<Self> {
        let mut items = Vec::new();
        for (id, clause) in activities {
            let recipe = Recipe::of(store, id)?;
            if recipe.is_none() && has_program(store, id) && deployments_of(store, id).next().is_none() {
                continue;
            }
            let limit = store.number_of(id, gm::MAX_NODES).map(|most| {
                let holders = deployments_of(store, id).flat_map(|it| store.facts.subjects(gm::HAS_DEPLOYMENT, it));
                let mut install_tasks = draft.open_records::<InstallTask>()?;
                install_tasks.retain(|install_task| {
                    install_task.install.recipes.iter().any(|it| it.activity == store.terms.text(id))
                });
                let nodes = holders.map(|node| key_of(store, node)).chain(install_tasks.into_iter().map(|it| it.node));
                Ok::<_, Error>((most as usize, nodes.collect()))
            });
            items.push(Item { id, name: name_of(store, id).to_owned(), clause, recipe, limit: limit.transpose()? });
        }
        Ok(Self(items))
    }

    pub fn clauses(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|item| &*item.clause)
    }

    /// The paths of the tools' executables on the node, in the order of the tools.
    pub fn executables<'a>(&self, store: &'a Store, node: TermId) -> Vec<&'a str> {
        self.0.iter().filter_map(|item| store.text_of(deployment_on(store, node, item.id)?, gm::EXECUTABLE)).collect()
    }

    /// The recipes for what the node does not have, or why one of those cannot be installed there.
    pub fn lacking(
        &self,
        store: &Store,
        node: TermId,
        key: &NodeKey,
        installer: Option<&Worker>,
    ) -> Result<Vec<Recipe>> {
        let recipe = |Item { name, recipe, limit, .. }: &Item| {
            let refusal =
                |code, cause: String| Error::new(code, format!("`{name}` is not deployed on {key}, and {cause}"));
            match (recipe, limit) {
                (None, _) => Err(refusal(Code::NoMatch, "has no recipe".to_owned())),
                (_, Some((most, nodes))) if nodes.len() >= *most && !nodes.contains(key) => {
                    Err(refusal(Code::OverQuota, format!("may be on {} at most", counted(*most, "node"))))
                }
                (Some(recipe), _) if installer.is_some_and(|it| recipe.is_among(&it.recipes)) => Ok(recipe.clone()),
                (Some(recipe), _) => Err(refusal(Code::Unavailable, "no agent there allows its recipe".to_owned())
                    .with_setup_help(format!("its owner would add `recipes = [\"{name}@{}\"]` to the agent's configuration, which `--config` names",
                        recipe.digest()
                    ))),
            }
        };
        self.0.iter().filter(|item| deployment_on(store, node, item.id).is_none()).map(recipe).collect()
    }
}
