//! Finds a tool's deployments, and tells those of its present recipe from outdated ones.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::api::recipe::Recipe;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::Taxonomy;
use crate::knowledge::store::Store;
use crate::synthesis::is_true;

/// One version of a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    /// The digest of the version's recipe.
    pub digest: String,
    /// The recipe, unless it had been replaced before the version was asked for.
    pub recipe: Option<Recipe>,
}

/// The versions that a run keeps to, by the IRIs of their activities.
pub type Pins = BTreeMap<String, Pin>;

/// Says which version of each tool is wanted: a pinned one, or else that of its recipe.
pub struct Versions<'a> {
    pub store: &'a Store,
    pins: Pins,
    known: RefCell<FxHashMap<TermId, Option<Rc<Pin>>>>,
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
    let kinds = Taxonomy(store).descendants(class).chain(store.facts.subjects(rdf::TYPE, class));
    BTreeSet::from_iter(kinds.chain([class, activity]))
        .into_iter()
        .flat_map(|kind| store.facts.subjects(gm::DEPLOYS, kind))
}

/// The node's deployments of the activity, of its type, or of a type under that.
pub fn deployments_on(store: &Store, node: TermId, activity: TermId) -> impl Iterator<Item = TermId> {
    let deployed = store.facts.objects(activity, gm::DEFINES).chain([activity]).collect::<Vec<_>>();
    let is_of_kind = move |kind: TermId| {
        deployed
            .iter()
            .any(|class| kind == *class || store.is_a(kind, *class) || Taxonomy(store).is_under(kind, *class))
    };
    let all = store.facts.objects(node, gm::HAS_DEPLOYMENT);
    all.filter(move |deployment| store.facts.objects(*deployment, gm::DEPLOYS).any(&is_of_kind))
}

/// The activity that a deployment is of. For a type, it is the activity that defines it.
pub fn activity_of(store: &Store, deployment: TermId) -> Option<TermId> {
    let deployed = store.facts.objects(deployment, gm::DEPLOYS).next()?;
    Some(store.facts.subjects(gm::DEFINES, deployed).next().unwrap_or(deployed))
}

/// The digest of the recipe by which a deployment was installed. One that a file describes has none.
pub fn digest_of(store: &Store, deployment: TermId) -> Option<&str> {
    store.text_of(deployment, gm::RECIPE_DIGEST)
}

/// The folder that has a deployment's executable.
pub fn folder_of(store: &Store, deployment: TermId) -> Option<&str> {
    Some(store.text_of(deployment, gm::EXECUTABLE)?.rsplit_once('/')?.0)
}

impl<'a> Versions<'a> {
    pub fn new(store: &'a Store, pins: Pins) -> Self {
        Self { store, pins, known: RefCell::default() }
    }

    /// The wanted version of an activity. There is none if it has no recipe, or a faulty one.
    pub fn wanted(&self, activity: TermId) -> Option<Rc<Pin>> {
        let look_up = || {
            let of_recipe = |recipe: Recipe| Pin { digest: recipe.digest(), recipe: Some(recipe) };
            let pinned = self.pins.get(self.store.terms.text(activity)).cloned();
            pinned.or_else(|| Recipe::of(self.store, activity).ok()?.map(of_recipe)).map(Rc::new)
        };
        self.known.borrow_mut().entry(activity).or_insert_with(look_up).clone()
    }

    /// Whether a deployment was installed by another recipe than the wanted one.
    pub fn is_outdated(&self, deployment: TermId) -> bool {
        let wanted = || self.wanted(activity_of(self.store, deployment)?);
        digest_of(self.store, deployment).is_some_and(|digest| wanted().is_some_and(|pin| pin.digest != digest))
    }

    /// The node's deployment of the activity that is not outdated.
    pub fn current_on(&self, node: TermId, activity: TermId) -> Option<TermId> {
        deployments_on(self.store, node, activity).find(|deployment| !self.is_outdated(*deployment))
    }
}
