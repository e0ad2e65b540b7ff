//! Installing and removing tools. The broker only asks: a deployment is registered when the node's agent describes it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::crew::{Crew, Worker};
use crate::api::agents::Install;
use crate::api::{DeployRequest, Deployment, DeploymentState, Deployments, Role};
use crate::broker::Broker;
use crate::broker::desk::Desk;
use crate::broker::wish::Wording;
use crate::catalog::{Schema, key_of};
use crate::diagnostic::{Code, Error, Result, counted};
use crate::execution::Recipe;
use crate::storage::{Record, Tables};
use crate::store::Store;
use crate::synthesis::{Requirements, is_true};
use crate::values::{Instant, NodeKey, TermId};
use crate::vocab::{gm, ours, rdf};

/// What a worker has been asked to install or remove. It is deleted once that is done, and kept if it fails.
#[derive(Serialize, Deserialize)]
pub struct Errand {
    pub worker: String,
    pub node: NodeKey,
    pub activity: String,
    pub install: Install,
    pub failure: Option<(Instant, String)>,
}

impl Record for Errand {
    const KIND: &str = "errand";

    fn id(&self) -> String {
        errand_id(&self.worker, &self.activity)
    }

    fn is_open(&self) -> bool {
        self.failure.is_none()
    }
}

pub fn errand_id(worker: &str, activity: &str) -> String {
    format!("{worker}\t{activity}")
}

/// The tools that a step needs on its node, each after those that it depends on.
pub struct Kit(Vec<Item>);

struct Item {
    id: TermId,
    name: String,
    /// What a node that has it meets.
    clause: String,
    recipe: Option<Recipe>,
    /// The most nodes that may have it, and those that do or soon will.
    limit: Option<(usize, BTreeSet<NodeKey>)>,
}

pub fn name_of(store: &Store, activity: TermId) -> &str {
    store.text_of(activity, gm::NAME).unwrap_or_else(|| store.plain_text(activity))
}

pub fn check_not_revoked(store: &Store, activity: TermId) -> Result<()> {
    match is_true(store, activity, gm::REVOKED) {
        true => Err(Error::new(Code::NoMatch, format!("`{}` is revoked", name_of(store, activity)))),
        false => Ok(()),
    }
}

/// The deployments of the activity, of its type, or of a type under that.
fn deployments_of(store: &Store, activity: TermId) -> impl Iterator<Item = TermId> {
    let class = store.facts.objects(activity, gm::DEFINES).next().unwrap_or(activity);
    let kinds = crate::catalog::Taxonomy(store).descendants(class).chain(store.facts.subjects(rdf::TYPE, class));
    BTreeSet::from_iter(kinds.chain([class, activity]))
        .into_iter()
        .flat_map(|kind| store.facts.subjects(gm::DEPLOYS, kind))
}

fn deployment_on(store: &Store, node: TermId, activity: TermId) -> Option<TermId> {
    deployments_of(store, activity).find(|it| store.facts.contains([node, gm::HAS_DEPLOYMENT, *it]))
}

impl Kit {
    /// An activity with a command, no recipe and no deployment anywhere is taken to be on every node's PATH.
    pub fn of(tables: Tables<'_>, store: &Store, activities: Vec<(TermId, String)>) -> Result<Self> {
        let mut items = Vec::new();
        for (id, clause) in activities {
            let recipe = Recipe::of(store, id)?;
            if recipe.is_none()
                && store.text_of(id, gm::COMMAND).is_some()
                && deployments_of(store, id).next().is_none()
            {
                continue;
            }
            let limit = store.number_of(id, gm::MAX_NODES).map(|most| {
                let holders = deployments_of(store, id).flat_map(|it| store.facts.subjects(gm::HAS_DEPLOYMENT, it));
                let mut errands = tables.open_records::<Errand>()?;
                errands.retain(|errand| errand.install.recipes.iter().any(|it| it.activity == store.terms.text(id)));
                let nodes = holders.map(|node| key_of(store, node)).chain(errands.into_iter().map(|it| it.node));
                Ok::<_, Error>((most as usize, nodes.collect()))
            });
            items.push(Item { id, name: name_of(store, id).to_owned(), clause, recipe, limit: limit.transpose()? });
        }
        Ok(Self(items))
    }

    pub fn clauses(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|item| &*item.clause)
    }

    /// On the node, in order.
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
                    .with_help(format!(
                        "its owner would add `recipes = [\"{name}@{}\"]` to the agent's configuration, which `--config` names",
                        recipe.digest()
                    ))),
            }
        };
        self.0.iter().filter(|item| deployment_on(store, node, item.id).is_none()).map(recipe).collect()
    }
}

impl Desk<'_> {
    /// One that is under way is left as it is.
    pub(super) fn send_errand(
        &self,
        worker: &Worker,
        node: &NodeKey,
        activity: &str,
        recipes: Vec<Recipe>,
        removal: Option<String>,
    ) -> Result<()> {
        let install = Install { id: format!("{:016x}", fastrand::u64(..)), recipes, removal };
        let errand = Errand {
            worker: worker.name.clone(),
            node: node.clone(),
            activity: activity.to_owned(),
            install,
            failure: None,
        };
        match self.tables.record::<Errand>(&errand.id())? {
            Some(known) if known.is_open() && known.install.removal == errand.install.removal => Ok(()),
            _ => self.tables.put(&errand),
        }
    }
}

impl Broker {
    /// Has the node's agent install an activity, and first all that it depends on.
    pub fn deploy(&self, request: &DeployRequest) -> Result<Deployment> {
        self.deploy_or_remove(request, false)
    }

    /// Has the node's agent remove an activity that it installed.
    pub fn undeploy(&self, request: &DeployRequest) -> Result<Deployment> {
        self.require(Role::Provider, "remove a deployment")?;
        self.deploy_or_remove(request, true)
    }

    /// What is installed where, what is being installed or removed, and what has failed to be.
    pub fn deployments(&self) -> Result<Deployments> {
        let store = &self.knowledge()?.store;
        let errands = self.database.read(|tables| tables.records::<Errand>(""))?.into_iter().map(|it| {
            let state = match &it.failure {
                Some(_) => DeploymentState::Failed,
                None if it.install.removal.is_some() => DeploymentState::Removing,
                None => DeploymentState::Installing,
            };
            let failure = it.failure.map(|(_, cause)| cause);
            Deployment {
                activity: it.activity,
                node: it.node.to_string(),
                state,
                executable: None,
                expires: None,
                failure,
            }
        });
        let registered = store
            .facts
            .matching([None, Some(gm::HAS_DEPLOYMENT), None])
            .filter(|[node, ..]| store.is_a(*node, gm::NODE));
        let registered = registered.filter_map(|[node, _, deployment]| {
            let deployed = store.facts.objects(deployment, gm::DEPLOYS).next()?;
            let activity = store.facts.subjects(gm::DEFINES, deployed).next().unwrap_or(deployed);
            Some(Deployment {
                activity: name_of(store, activity).to_owned(),
                node: key_of(store, node).to_string(),
                state: check_not_revoked(store, activity)
                    .map_or(DeploymentState::Revoked, |()| DeploymentState::Deployed),
                executable: store.text_of(deployment, gm::EXECUTABLE).map(str::to_owned),
                expires: store.terms.find(&ours("expires")).and_then(|it| store.text_of(deployment, it)?.parse().ok()),
                failure: None,
            })
        });
        let mut deployments: Vec<_> = errands.chain(registered).collect();
        deployments.sort_by(|a, b| (&a.activity, &a.node).cmp(&(&b.activity, &b.node)));
        let holders = store
            .terms
            .find(&ours("hasRecipe"))
            .into_iter()
            .flat_map(|it| store.facts.matching([None, Some(it), None]));
        let recipes = holders.filter_map(|[holder, ..]| {
            let activity = store.facts.subjects(gm::DEFINES, holder).next().unwrap_or(holder);
            let allowance = Recipe::of(store, activity).transpose()?.map(|it| format!("{}@{}", it.name, it.digest()));
            Some((name_of(store, activity).to_owned(), allowance.unwrap_or_else(|error| error.to_string())))
        });
        Ok(Deployments { deployments, recipes: recipes.collect() })
    }

    fn deploy_or_remove(&self, request: &DeployRequest, is_removal: bool) -> Result<Deployment> {
        let stock = self.stock()?;
        let store = &stock.knowledge.store;
        let (key, activity) = (self.known_node(store, &request.node)?, activity_called(store, &request.activity)?);
        let node = stock.node(&key).ok_or_else(|| Error::new(Code::NotFound, format!("there is no node `{key}`")))?;
        let (name, Requirements { activities, clauses }) =
            (name_of(store, activity), Requirements::of(store, activity));
        if !is_removal {
            activities.iter().try_for_each(|(id, _)| check_not_revoked(store, *id))?;
            let goal = clauses.into_iter().chain(["Node".to_owned()]).collect::<Vec<_>>().join("\n");
            let wish = self.wish(stock.knowledge.clone(), Wording { goal: &goal, ..Wording::default() })?;
            if !wish.matcher().judge.individual(node, &wish.goal.conditions).is_exact() {
                return Err(Error::new(
                    Code::NoMatch,
                    format!("{key} does not meet what `{name}` requires: `{}`", wish.goal),
                ));
            }
        } else if deployment_on(store, node, activity).is_none() {
            return Err(Error::new(Code::NotFound, format!("`{name}` is not deployed on {key}")));
        }
        let state = self.at_desk(|desk| {
            let crew = Crew::of(self, desk.tables, &stock, self.caller(), request.worker.as_deref())?;
            let installer = crew.installers.get(&key).map(|it| &**it);
            let recipes = if is_removal {
                Vec::new()
            } else {
                Kit::of(desk.tables, store, activities)?.lacking(store, node, &key, installer)?
            };
            if recipes.is_empty() && !is_removal {
                let has_none = || Error::new(Code::NoMatch, format!("`{name}` has no recipe"));
                return deployment_on(store, node, activity).map(|_| DeploymentState::Deployed).ok_or_else(has_none);
            }
            let worker = installer.ok_or_else(|| {
                Error::new(Code::Unavailable, format!("no agent on {key} installs or removes anything"))
            })?;
            desk.send_errand(worker, &key, name, recipes, is_removal.then(|| store.terms.text(activity).to_owned()))?;
            Ok(if is_removal { DeploymentState::Removing } else { DeploymentState::Installing })
        })?;
        Ok(Deployment {
            activity: name.to_owned(),
            node: key.to_string(),
            state,
            executable: None,
            expires: None,
            failure: None,
        })
    }
}

fn activity_called(store: &Store, name: &str) -> Result<TermId> {
    let activities = || store.facts.subjects(rdf::TYPE, gm::ACTIVITY);
    let class = Schema::of(store)
        .class_called(name)
        .ok()
        .filter(|it| crate::catalog::Taxonomy(store).is_under(*it, gm::ACTIVITY));
    let by_class = class.map(|class| store.facts.subjects(gm::DEFINES, class).next().unwrap_or(class));
    activities().find(|id| name_of(store, *id) == name).or(by_class).ok_or_else(|| {
        Error::new(Code::UnknownName, format!("`{name}` is not a known activity"))
            .suggesting(name, activities().map(|id| name_of(store, id)))
    })
}
