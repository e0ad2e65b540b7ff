//! What a step or a booking needs on its node, and whether that may be installed there.

use std::collections::BTreeSet;

use super::records::{InstallTask, Worker};
use crate::api::agents::Install;
use crate::api::recipe::Recipe;
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::gm;
use crate::bookings::Draft;
use crate::knowledge::catalog::key_of;
use crate::knowledge::store::Store;
use crate::scheduler::tools::{
    ChosenTool, Pin, Pins, Versions, activity_of, deployments_of, deployments_on, digest_of, is_on_every_path, name_of,
};
use crate::synthesis::Requirements;

/// The tools that are needed on one node, each after those that it depends on, and each in one version.
pub struct RequiredTools<'a> {
    versions: Versions<'a>,
    node: TermId,
    activities: Vec<TermId>,
}

/// The installs and removals that are under way.
pub struct Pending(Vec<InstallTask>);

impl Pending {
    pub fn of(draft: &Draft) -> Result<Self> {
        draft.open_records().map(Self)
    }

    fn removes(&self, store: &Store, node: &NodeKey, deployment: TermId) -> bool {
        let activity = activity_of(store, deployment).map(|activity| store.terms.text(activity));
        self.0.iter().any(|InstallTask { node: own, install, .. }| {
            let is_meant = install.digest.is_none() || install.digest.as_deref() == digest_of(store, deployment);
            own == node && install.removal.is_some() && install.removal.as_deref() == activity && is_meant
        })
    }

    /// The nodes that have the activity, or are installing it.
    fn holders(&self, store: &Store, activity: TermId) -> BTreeSet<NodeKey> {
        let holders = deployments_of(store, activity).flat_map(|it| store.facts.subjects(gm::HAS_DEPLOYMENT, it));
        let installs =
            |task: &&InstallTask| task.install.recipes.iter().any(|it| it.activity == store.terms.text(activity));
        holders
            .map(|node| key_of(store, node))
            .chain(self.0.iter().filter(installs).map(|task| task.node.clone()))
            .collect()
    }
}

/// Whether a tool has to be deployed before it can be used. Fails if its recipe is faulty.
pub fn needs_deployment(store: &Store, activity: TermId) -> Result<bool> {
    Ok(Recipe::of(store, activity)?.is_some() || !is_on_every_path(store, activity))
}

impl<'a> RequiredTools<'a> {
    /// The `own` activities, and those that were `chosen` for a goal together with their dependencies.
    pub fn new(store: &'a Store, node: TermId, own: &[TermId], chosen: &[ChosenTool], mut pins: Pins) -> Self {
        let present = Versions::new(store, Pins::new());
        let mut activities = Vec::new();
        for &ChosenTool { activity, deployment, .. } in chosen {
            // A goal may ask for a version that the present recipe no longer gives.
            if let Some(digest) = deployment.filter(|it| present.is_outdated(*it)).and_then(|it| digest_of(store, it)) {
                let pin = Pin { digest: digest.to_owned(), recipe: None };
                pins.entry(store.terms.text(activity).to_owned()).or_insert(pin);
            }
            // A tool that a file describes may have dependencies that none does.
            let is_known =
                |tool: &TermId| present.wanted(*tool).is_some() || deployments_on(store, node, *tool).next().is_some();
            activities.extend(Requirements::of(store, activity).activities.into_iter().map(|it| it.0).filter(is_known));
        }
        activities.extend(own);
        let mut seen = BTreeSet::new();
        activities.retain(|activity| seen.insert(*activity));
        Self { versions: Versions::new(store, pins), node, activities }
    }

    pub fn activities(&self) -> &[TermId] {
        &self.activities
    }

    /// The deployments that the node has of the tools, in the order of the tools.
    pub fn deployments(&self) -> impl Iterator<Item = TermId> {
        self.activities.iter().filter_map(|activity| self.versions.current_on(self.node, *activity))
    }

    /// The version of each tool that has a recipe.
    pub fn pins(&self) -> impl Iterator<Item = (String, Pin)> {
        let store = self.versions.store;
        let installed =
            self.deployments().filter(|it| digest_of(store, *it).is_some()).filter_map(|it| activity_of(store, it));
        installed.filter_map(|activity| {
            Some((store.terms.text(activity).to_owned(), Pin::clone(&*self.versions.wanted(activity)?)))
        })
    }

    /// The task that installs what the node does not have, or why one of those cannot be installed there. It has no
    /// recipes if nothing is lacking.
    pub fn lacking(&self, key: &NodeKey, installer: Option<&Worker>, pending: &Pending) -> Result<Install> {
        let store = self.versions.store;
        let mut install = Install::default();
        for &activity in &self.activities {
            let present = self.versions.current_on(self.node, activity).filter(|it| !pending.removes(store, key, *it));
            if let Some(deployment) = present {
                install.uses.extend(digest_of(store, deployment).map(str::to_owned));
                continue;
            }
            let recipe = self.recipe_for(activity, key, installer, pending)?;
            install.uses.push(recipe.digest());
            install.recipes.push(recipe);
        }
        Ok(install)
    }

    fn recipe_for(
        &self,
        activity: TermId,
        key: &NodeKey,
        installer: Option<&Worker>,
        pending: &Pending,
    ) -> Result<Recipe> {
        let store = self.versions.store;
        let name = name_of(store, activity);
        let is_outdated = deployments_on(store, self.node, activity).any(|it| self.versions.is_outdated(it));
        let state = if is_outdated { "outdated" } else { "not deployed" };
        let refusal = |code, cause: &str| Error::new(code, format!("`{name}` is {state} on {key}, and {cause}"));
        let Some(recipe) = self.versions.wanted(activity).and_then(|pin| pin.recipe.clone()) else {
            return Err(refusal(Code::NoMatch, "has no recipe"));
        };
        if let Some(most) = store.number_of(activity, gm::MAX_NODES).map(|most| most as usize) {
            let holders = pending.holders(store, activity);
            if holders.len() >= most && !holders.contains(key) {
                return Err(refusal(Code::OverQuota, &format!("may be on {} at most", counted(most, "node"))));
            }
        }
        if installer.is_some_and(|it| recipe.is_among(&it.recipes)) {
            return Ok(recipe);
        }
        let entry = format!("{name}@{}", recipe.digest());
        let help = format!(
            "its owner would add `recipes = [\"{entry}\"]` to the agent's configuration, which `--config` names"
        );
        Err(refusal(Code::Unavailable, "no agent there allows its recipe").with_setup_help(help))
    }
}
