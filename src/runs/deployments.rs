//! Installing and removing tools. The broker only asks: a deployment is registered when the node's agent describes it.

use super::records::{InstallTask, Worker};
use super::service::{RunDraft, RunService};
use super::tools::{RequiredTools, check_not_revoked, deployment_on, name_of};
use super::workers::Workers;
use crate::api::agents::Install;
use crate::api::recipe::Recipe;
use crate::api::{Caller, DeployRequest, Deployment, DeploymentState, Deployments, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, ours, rdf};
use crate::knowledge::catalog::{Schema, key_of};
use crate::knowledge::store::Store;
use crate::matching::GoalText;
use crate::storage::Record;
use crate::synthesis::Requirements;

impl RunDraft<'_> {
    /// Asks a worker to install recipes or to remove an activity. Does nothing if the same request is already under
    /// way.
    pub fn send_install_task(
        &mut self,
        worker: &Worker,
        node: &NodeKey,
        activity: &str,
        recipes: Vec<Recipe>,
        removal: Option<String>,
    ) -> Result<()> {
        let install = Install { id: format!("{:016x}", fastrand::u64(..)), recipes, removal };
        let install_task = InstallTask {
            worker: worker.name.clone(),
            node: node.clone(),
            activity: activity.to_owned(),
            install,
            failure: None,
        };
        match self.record::<InstallTask>(&install_task.id())? {
            Some(known) if known.is_open() && known.install.removal == install_task.install.removal => Ok(()),
            _ => self.draft.put(&install_task),
        }
    }
}

impl RunService {
    /// Has the node's agent install an activity, and first all that it depends on.
    pub fn deploy(&self, caller: &Caller, request: &DeployRequest) -> Result<Deployment> {
        self.deploy_or_remove(caller, request, false)
    }

    /// Has the node's agent remove an activity that it installed.
    pub fn undeploy(&self, caller: &Caller, request: &DeployRequest) -> Result<Deployment> {
        caller.require(Role::Provider, "remove a deployment")?;
        self.deploy_or_remove(caller, request, true)
    }

    /// What is installed where, what is being installed or removed, and what has failed to be.
    pub fn deployments(&self) -> Result<Deployments> {
        let store = &self.sources.snapshot()?.store;
        let install_tasks = self.database.read(|tables| tables.records::<InstallTask>(""))?.into_iter().map(|it| {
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
        // A deployment that an agent's source asserts is listed even if its machine is not a node in the inventory, as
        // happens when a user deploys in the foreground.
        let is_agents = |fact| store.sources.graphs_asserting(fact).any(|graph| graph.source.starts_with("agent/"));
        let registered = store
            .facts
            .matching([None, Some(gm::HAS_DEPLOYMENT), None])
            .filter(|fact| store.is_a(fact[0], gm::NODE) || is_agents(*fact));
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
        let mut deployments: Vec<_> = install_tasks.chain(registered).collect();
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

    fn deploy_or_remove(&self, caller: &Caller, request: &DeployRequest, is_removal: bool) -> Result<Deployment> {
        let bookable = self.bookings.bookable_nodes(caller)?;
        let store = &bookable.snapshot.store;
        let key = self.sources.known_node(store, &request.node)?;
        let activity = activity_called(store, &request.activity)?;
        let node =
            bookable.node(&key).ok_or_else(|| Error::new(Code::NotFound, format!("there is no node `{key}`")))?;
        let name = name_of(store, activity);
        let Requirements { activities, clauses, .. } = Requirements::of(store, activity);
        if !is_removal {
            activities.iter().try_for_each(|(id, _)| check_not_revoked(store, *id))?;
            let goal = clauses.into_iter().chain(["Node".to_owned()]).collect::<Vec<_>>().join("\n");
            let resolved = self.matcher.resolve(
                caller,
                bookable.snapshot.clone(),
                GoalText { goal: &goal, ..GoalText::default() },
            )?;
            if !resolved.matcher().judge.individual(node, &resolved.goal.conditions).is_exact() {
                return Err(Error::new(
                    Code::NoMatch,
                    format!("{key} does not meet what `{name}` requires: `{}`", resolved.goal),
                ));
            }
        } else if deployment_on(store, node, activity).is_none() {
            return Err(Error::new(Code::NotFound, format!("`{name}` is not deployed on {key}")));
        }
        if is_removal && caller.role() == Role::Provider {
            bookable.snapshot.check_provider(caller.name(), node)?;
        }
        let state = self.change(caller, |draft| {
            let workers = Workers::of(draft, &bookable, caller.name(), request.worker.as_deref())?;
            let installer = workers.installers.get(&key).map(|it| &**it);
            let recipes = if is_removal {
                Vec::new()
            } else {
                RequiredTools::of(draft, store, activities.clone())?.lacking(store, node, &key, installer)?
            };
            if recipes.is_empty() && !is_removal {
                let has_none = || Error::new(Code::NoMatch, format!("`{name}` has no recipe"));
                return deployment_on(store, node, activity).map(|_| DeploymentState::Deployed).ok_or_else(has_none);
            }
            let worker = installer.ok_or_else(|| {
                Error::new(Code::Unavailable, format!("no agent on {key} installs or removes anything"))
            })?;
            draft.send_install_task(
                worker,
                &key,
                name,
                recipes,
                is_removal.then(|| store.terms.text(activity).to_owned()),
            )?;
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

/// Finds an activity by its own name, or by the name of an activity type.
fn activity_called(store: &Store, name: &str) -> Result<TermId> {
    let activities = || store.facts.subjects(rdf::TYPE, gm::ACTIVITY);
    let class = Schema::of(store)
        .class_called(name)
        .ok()
        .filter(|it| crate::knowledge::catalog::Taxonomy(store).is_under(*it, gm::ACTIVITY));
    let by_class = class.map(|class| store.facts.subjects(gm::DEFINES, class).next().unwrap_or(class));
    activities().find(|id| name_of(store, *id) == name).or(by_class).ok_or_else(|| {
        Error::new(Code::UnknownName, format!("`{name}` is not a known activity"))
            .suggesting(name, activities().map(|id| name_of(store, id)))
    })
}
