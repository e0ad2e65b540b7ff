//! Installing and removing tools on request. The broker only asks: a deployment is registered when the node's agent
//! describes it.

use super::in_use::Dependent;
use super::records::InstallTask;
use super::service::{RunDraft, RunService};
use super::tools::{Pending, RequiredTools, needs_deployment};
use super::upkeep::{expiry_of, removal_fault};
use super::workers::Workers;
use crate::api::agents::Install;
use crate::api::recipe::Recipe;
use crate::api::{
    Caller, DeployRequest, Deployment, DeploymentState, Deployments, MatchRequest, Notice, Role, RunState, Topic,
};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{Schema, key_of};
use crate::knowledge::store::Store;
use crate::matching::GoalText;
use crate::planning::booking::ResourceRequest;
use crate::scheduler::tools::{Pins, Versions, activity_of, check_not_revoked, deployments_on, digest_of, name_of};
use crate::scheduler::{BookableNodes, listed};
use crate::synthesis::Requirements;

/// The activity and the node that a request names.
struct Target {
    activity: TermId,
    name: String,
    node: TermId,
    key: NodeKey,
}

impl Target {
    fn in_state(&self, state: DeploymentState) -> Deployment {
        unregistered(self.name.clone(), &self.key, state)
    }

    fn no_agent(&self) -> Error {
        Error::new(Code::Unavailable, format!("no agent on {} installs or removes anything", self.key))
    }
}

fn unregistered(activity: String, node: &NodeKey, state: DeploymentState) -> Deployment {
    let node = node.to_string();
    Deployment { activity, node, state, version: None, digest: None, executable: None, expires: None, failure: None }
}

fn registered(versions: &Versions<'_>, node: TermId, deployment: TermId) -> Option<Deployment> {
    let store = versions.store;
    let activity = activity_of(store, deployment)?;
    let state = if check_not_revoked(store, activity).is_err() {
        DeploymentState::Revoked
    } else if versions.is_outdated(deployment) {
        DeploymentState::Outdated
    } else {
        DeploymentState::Deployed
    };
    Some(Deployment {
        version: store.text_of(deployment, gm::VERSION).map(str::to_owned),
        digest: digest_of(store, deployment).map(str::to_owned),
        executable: store.text_of(deployment, gm::EXECUTABLE).map(str::to_owned),
        expires: expiry_of(store, deployment),
        ..unregistered(name_of(store, activity).to_owned(), &key_of(store, node), state)
    })
}

impl RunService {
    /// Has the node's agent install the present version of an activity, and first all that it depends on.
    pub fn deploy(&self, caller: &Caller, request: &DeployRequest) -> Result<Deployment> {
        if request.force {
            return Err(Error::new(Code::BadRequest, "`force` goes with `undeploy`"));
        }
        let bookable = self.bookings.bookable_nodes(caller)?;
        let store = &bookable.snapshot.store;
        let target = self.target(&bookable, request)?;
        let Target { name, key, node, activity } = &target;
        let Requirements { activities, clauses, .. } = Requirements::of(store, *activity);
        let mut tools = Vec::new();
        for (tool, _) in activities {
            check_not_revoked(store, tool)?;
            tools.extend(needs_deployment(store, tool)?.then_some(tool));
        }
        let goal = clauses.into_iter().chain(["Node".to_owned()]).collect::<Vec<_>>().join("\n");
        let resolved =
            self.matcher.resolve(caller, bookable.snapshot.clone(), GoalText { goal: &goal, ..GoalText::default() })?;
        if !resolved.judge().individual(*node, &resolved.goal.conditions).is_exact() {
            return Err(Error::new(
                Code::NoMatch,
                format!("{key} does not meet what `{name}` requires: `{}`", resolved.goal),
            ));
        }
        self.change(caller, |draft| {
            let workers = Workers::of(draft, &bookable, caller.name(), request.worker.as_deref())?;
            let installer = workers.installers.get(key).map(|it| &**it);
            let required = RequiredTools::new(store, *node, &tools, &[], Pins::new());
            let install = required.lacking(key, installer, &Pending::of(draft)?)?;
            if install.recipes.is_empty() {
                let versions = Versions::new(store, Pins::new());
                let present = versions.current_on(*node, *activity).and_then(|it| registered(&versions, *node, it));
                return present.ok_or_else(|| Error::new(Code::NoMatch, format!("`{name}` has no recipe")));
            }
            draft.send_install_task(installer.ok_or_else(|| target.no_agent())?, key, name, install, caller.name())?;
            Ok(target.in_state(DeploymentState::Installing))
        })
    }

    /// Has the node's agent remove all the versions of an activity that it has installed, unless something needs one.
    pub fn undeploy(&self, caller: &Caller, request: &DeployRequest) -> Result<Deployment> {
        caller.require(Role::Provider, "remove a deployment")?;
        if request.force {
            caller.require(Role::Admin, "remove a deployment that is in use")?;
        }
        let bookable = self.bookings.bookable_nodes(caller)?;
        let store = &bookable.snapshot.store;
        let target = self.target(&bookable, request)?;
        let Target { name, key, node, activity } = &target;
        let deployments: Vec<_> = deployments_on(store, *node, *activity).collect();
        if deployments.is_empty() {
            return Err(Error::new(Code::NotFound, format!("`{name}` is not deployed on {key}")));
        }
        if caller.role() == Role::Provider {
            bookable.snapshot.check_provider(caller.name(), *node)?;
        }
        self.change(caller, |draft| {
            let mut dependents = Vec::new();
            for deployment in &deployments {
                dependents.extend(draft.dependents(&bookable, *node, *deployment)?);
            }
            dependents.sort_by_key(Dependent::in_words);
            dependents.dedup_by_key(|dependent| dependent.in_words());
            if !dependents.is_empty() && !request.force {
                let users: Vec<_> = dependents.iter().map(Dependent::in_words).collect();
                let error = Error::new(Code::Conflict, format!("`{name}` on {key} is needed by {}", users.join(", ")));
                return Err(error.with_command_help(
                    "an admin can remove it all the same with `--force`, and their owners are told",
                ));
            }
            let workers = Workers::of(draft, &bookable, caller.name(), request.worker.as_deref())?;
            let installer = workers.installers.get(key).ok_or_else(|| target.no_agent())?;
            dependents.iter().try_for_each(|dependent| draft.tell_of_removal(&target, dependent))?;
            let removal = Install { removal: Some(store.terms.text(*activity).to_owned()), ..Install::default() };
            draft.send_install_task(installer, key, name, removal, caller.name())?;
            Ok(target.in_state(DeploymentState::Removing))
        })
    }

    /// What is installed where, what is being installed or removed, and what has failed to be.
    pub fn deployments(&self) -> Result<Deployments> {
        let store = &self.sources.snapshot()?.store;
        let tasks = self.database.read(|tables| tables.records::<InstallTask>(""))?.into_iter().map(|task| {
            let state = match &task.failure {
                Some(_) => DeploymentState::Failed,
                None if task.install.removal.is_some() => DeploymentState::Removing,
                None => DeploymentState::Installing,
            };
            let recipe = task.install.recipes.last().filter(|recipe| recipe.name == task.activity);
            Deployment {
                version: recipe.and_then(|recipe| recipe.version.clone()),
                digest: recipe.map(Recipe::digest).or(task.install.digest),
                failure: task.failure.map(|(_, cause)| cause),
                ..unregistered(task.activity, &task.node, state)
            }
        });
        // A deployment that an agent's source asserts is listed even if its machine is not a node in the inventory, as
        // happens when a user deploys in the foreground.
        let is_agents = |fact| store.sources.graphs_asserting(fact).any(|graph| graph.source.starts_with("agent/"));
        let facts = store.facts.matching([None, Some(gm::HAS_DEPLOYMENT), None]);
        let facts = facts.filter(|fact| store.is_a(fact[0], gm::NODE) || is_agents(*fact));
        let versions = Versions::new(store, Pins::new());
        let mut installed: Vec<_> = facts.filter_map(|[node, _, it]| registered(&versions, node, it)).collect();
        installed.sort_by_key(|deployment| deployment.state == DeploymentState::Outdated);
        let mut deployments: Vec<_> = tasks.chain(installed).collect();
        deployments.sort_by(|a, b| (&a.activity, &a.node).cmp(&(&b.activity, &b.node)));
        let recipes = store.facts.matching([None, Some(gm::HAS_RECIPE), None]).filter_map(|[holder, ..]| {
            let activity = store.facts.subjects(gm::DEFINES, holder).next().unwrap_or(holder);
            let allowance = Recipe::of(store, activity).transpose()?.map(|it| format!("{}@{}", it.name, it.digest()));
            Some((name_of(store, activity).to_owned(), allowance.unwrap_or_else(|error| error.to_string())))
        });
        Ok(Deployments { deployments, recipes: recipes.collect() })
    }

    /// For a goal that no node meets as it is, a note on the nodes that would once its tools were installed.
    pub fn note_on_installs(&self, caller: &Caller, request: &MatchRequest) -> Result<Option<Error>> {
        let resources =
            ResourceRequest { goal: request.goal.clone(), view: request.view.clone(), ..ResourceRequest::default() };
        let bookable = self.bookings.bookable_nodes(caller)?;
        let Ok(candidates) = bookable.candidates(caller, &resources) else { return Ok(None) };
        let installs =
            |node: TermId| bookable.tools_for(&candidates.resources, node).iter().any(|it| it.deployment.is_none());
        let nodes: Vec<_> = candidates.members.iter().filter(|it| installs(it.id)).map(|member| &member.key).collect();
        let message = format!("its tools can be installed on {}, and `book` and `run` have that done", listed(&nodes));
        Ok((!nodes.is_empty()).then(|| Error::new(Code::NoMatch, message)))
    }

    fn target(&self, bookable: &BookableNodes, request: &DeployRequest) -> Result<Target> {
        let store = &bookable.snapshot.store;
        let key = self.sources.known_node(store, &request.node)?;
        let activity = activity_called(store, &request.activity)?;
        let node =
            bookable.node(&key).ok_or_else(|| Error::new(Code::NotFound, format!("there is no node `{key}`")))?;
        Ok(Target { activity, name: name_of(store, activity).to_owned(), node, key })
    }
}

impl RunDraft<'_> {
    /// Flags a booking, or ends a run, whose tool an admin removes. A run must not go on with some other program of that
    /// name.
    fn tell_of_removal(&mut self, Target { name, key, .. }: &Target, dependent: &Dependent) -> Result<()> {
        let cause = format!("{} removed `{name}` from {key}", self.caller.actor());
        let mut notice = Notice {
            node: Some(key.to_string()),
            state: Some("deployment-removed".to_owned()),
            by: Some(self.caller.actor()),
            note: Some(format!("{cause}, which {} needed", dependent.in_words())),
            ..Notice::new(Topic::Monitor, self.now.timestamp())
        };
        match dependent {
            Dependent::Booking(booking) => self.draft.set_fault(&booking.id, &removal_fault(key), Some(cause))?,
            Dependent::Run(run, booking) => {
                self.amend_run(&run.id, |draft, run| draft.end_run(run, RunState::Failed, Some(cause)))?;
                notice.booking = Some(booking.clone());
                notice.owner = Some(run.customer.name.clone());
            }
            Dependent::Deployment(_) => {}
        }
        self.draft.announce(notice);
        Ok(())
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
