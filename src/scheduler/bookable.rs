//! The nodes that can be booked under one snapshot and one configuration, with their policies and cached matches.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Candidates;
use super::known_needs::KnownNeeds;
use super::tools::{ChosenTool, ToolGoal};
use crate::api::{Caller, Role};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, NodeKey, TermId};
use crate::base::vocab::gm;
use crate::config::Settings;
use crate::knowledge::catalog::{Population, Subject};
use crate::matching::{GoalText, MatchService, Obstacle, ResolvedGoal, SPARQL, need_again, nodes_with_new_values};
use crate::planning::booking::{Class, ResourceRequest};
use crate::planning::{Access, Need, NodeAllocation};
use crate::snapshot::Snapshot;

/// How many resource requests have their candidates, and their needs, cached.
const MAX_CANDIDATE_SETS: usize = 64;
/// How many resolved goals are cached. A resolved goal is small, unless it is in SPARQL.
const MAX_GOALS: usize = 1_024;

type Cache<K, V> = quick_cache::sync::Cache<K, Arc<V>>;

/// The nodes of one snapshot with their policies, and caches of the matching that has been done on them.
pub struct BookableNodes {
    pub snapshot: Arc<Snapshot>,
    pub settings: Arc<Settings>,
    pub population: Arc<Population>,
    /// The distinct node policies. The first applies to the nodes that no goal in the configuration selects.
    pub node_policies: Vec<NodePolicy>,
    /// Each node's position in `node_policies`. A node that is absent has the first policy.
    policy_of_node: FxHashMap<TermId, usize>,
    by_key: OnceLock<FxHashMap<NodeKey, TermId>>,
    listing_order: OnceLock<Vec<TermId>>,
    /// The goal of each class of card, with the nodes that meet it. It is `None` if its terms are no longer known.
    pub(super) card_goals: Vec<Option<(ResolvedGoal, FxHashSet<TermId>)>>,
    /// The weights of the kinds of card that bookings at other brokers hold.
    pub(super) weights_of_kinds: Cache<String, f64>,
    pub matcher: Arc<MatchService>,
    candidate_sets: Cache<ResourceRequest, Candidates>,
    /// Resolved goals, by their text and their view. Checking a booking needs only these, and no search.
    goals: Cache<(String, Option<String>), ResolvedGoal>,
    /// What each request would take of the nodes that were looked at. The next snapshot inherits most of it.
    known: Cache<ResourceRequest, KnownNeeds>,
}

/// The group and the maintenance windows that apply to a node, as positions in the configuration.
#[derive(PartialEq)]
pub struct NodePolicy {
    pub group: usize,
    pub maintenance: Vec<usize>,
}

impl BookableNodes {
    pub fn of(caller: &Caller, matcher: Arc<MatchService>, snapshot: Arc<Snapshot>, settings: Arc<Settings>) -> Self {
        // Other requests will use the result, so the current request's deadline must not cut the work short.
        let caller = &caller.detached();
        // A goal whose class has since been unloaded is met by no node.
        let resolve = |goal: &str| {
            let goal = GoalText { goal: settings.in_full(goal), ..GoalText::default() };
            let resolved = matcher.resolve(caller, snapshot.clone(), goal).ok()?;
            let nodes = FxHashSet::from_iter(resolved.exact_nodes());
            Some((resolved, nodes))
        };
        let meeting = |goal: &str| resolve(goal).map(|(_, nodes)| nodes).unwrap_or_default();
        let controls = &settings.controls;
        let card_goals = controls.card_classes.iter().map(|class| resolve(&class.cards.goal)).collect();
        let groups: Vec<_> = controls.groups.iter().map(|it| it.nodes.as_ref().map(|it| meeting(&it.goal))).collect();
        let windows: Vec<_> = controls.maintenance.iter().map(|it| it.0.as_ref().map(|it| meeting(&it.goal))).collect();
        let node_policy = |node: Option<TermId>| {
            let has =
                |set: &Option<FxHashSet<_>>| set.as_ref().is_none_or(|set| node.is_some_and(|it| set.contains(&it)));
            let maintenance = (0..windows.len()).filter(|at| has(&windows[*at])).collect();
            NodePolicy { group: groups.iter().position(has).unwrap_or(0), maintenance }
        };
        let mut node_policies = vec![node_policy(None)];
        let mut policy_of_node = FxHashMap::default();
        for &node in groups.iter().chain(&windows).flatten().flatten() {
            policy_of_node.entry(node).or_insert_with(|| {
                let own = node_policy(Some(node));
                node_policies.iter().position(|known| *known == own).unwrap_or_else(|| {
                    node_policies.push(own);
                    node_policies.len() - 1
                })
            });
        }
        let population = matcher.catalog.table(&snapshot.store, Subject::Node, &[]).population;
        Self {
            snapshot,
            settings,
            population,
            node_policies,
            policy_of_node,
            by_key: OnceLock::new(),
            listing_order: OnceLock::new(),
            card_goals,
            weights_of_kinds: Cache::new(MAX_GOALS),
            matcher,
            candidate_sets: Cache::new(MAX_CANDIDATE_SETS),
            goals: Cache::new(MAX_GOALS),
            known: Cache::new(MAX_CANDIDATE_SETS),
        }
    }

    /// Takes over the cached needs of an earlier snapshot, for the nodes that have not changed.
    pub fn succeeding(self, earlier: Option<&Self>) -> Self {
        if let Some(earlier) = earlier.filter(|it| Arc::ptr_eq(&it.settings, &self.settings))
            && let Some(changed) = nodes_with_new_values(&earlier.snapshot.store, &self.snapshot.store)
        {
            for (resources, known) in earlier.known.iter() {
                self.known.insert(resources, known.without(&changed).into());
            }
        }
        self
    }

    /// Whether this snapshot is similar enough to `latest` to be kept in memory, so that `succeeding` can reuse its
    /// cached needs.
    pub fn is_close_to(&self, latest: &Snapshot) -> bool {
        let own = &self.snapshot.store;
        own.epoch() == latest.store.epoch()
            && own.facts.len().abs_diff(latest.store.facts.len()) <= self.population.rows().len()
    }

    pub fn known_needs(&self, resources: &ResourceRequest) -> Arc<KnownNeeds> {
        self.known.get(resources).unwrap_or_else(|| {
            let known = Arc::<KnownNeeds>::default();
            self.known.insert(resources.clone(), known.clone());
            known
        })
    }

    /// Whether a maintenance window covers the node at some time in the interval.
    pub fn is_closed(&self, node: TermId, interval: Interval) -> bool {
        let mut windows = self.node_policies[self.node_policy(node)].maintenance.iter();
        windows.any(|at| self.settings.controls.maintenance[*at].1.during(interval).next().is_some())
    }

    /// Returns the position of the node's policy in `node_policies`.
    pub fn node_policy(&self, node: TermId) -> usize {
        self.policy_of_node.get(&node).copied().unwrap_or(0)
    }

    pub fn nodes_under_maintenance(&self, window: usize) -> usize {
        let node_policies =
            self.population.rows().iter().map(|row| &self.node_policies[self.node_policy(self.population.id(*row))]);
        node_policies.filter(|node_policy| node_policy.maintenance.contains(&window)).count()
    }

    /// Returns what each node policy allows a client of this class who has no bookings yet.
    pub fn accesses(&self, class: Class, now: Instant) -> Vec<Access> {
        self.node_policies
            .iter()
            .map(|it| self.settings.controls.access(it.group, &it.maintenance, class, now))
            .collect()
    }

    pub fn node(&self, key: &NodeKey) -> Option<TermId> {
        let all =
            self.population.rows().iter().map(|row| (self.population.key(*row).clone(), self.population.id(*row)));
        self.by_key.get_or_init(|| all.collect()).get(key).copied()
    }

    /// All the nodes: first those with cards, and then by site and name.
    pub fn in_listing_order(&self) -> &[TermId] {
        self.listing_order.get_or_init(|| {
            let facts = &self.snapshot.store.facts;
            let has_cards = |node| [gm::HAS_GPU, gm::HAS_MIG_SLICE].iter().any(|it| facts.objects(node, *it).len() > 0);
            let mut rows = self.population.rows().to_vec();
            rows.sort_by_cached_key(|row| {
                (!has_cards(self.population.id(*row)), self.population.key(*row).natural_order())
            });
            rows.into_iter().map(|row| self.population.id(row)).collect()
        })
    }

    /// Returns a need for exactly what `allocation` holds of the node, or the obstacle if the node cannot give that any
    /// more.
    pub fn need_again(&self, node: TermId, allocation: &NodeAllocation) -> Result<Need, Obstacle> {
        need_again(&self.snapshot.store, node, allocation).map(|need| self.on_terms(node, need))
    }

    /// Completes a need with its hourly rate, and with the number of licence seats of each deployment that it leases.
    pub fn on_terms(&self, node: TermId, mut need: Need) -> Need {
        let store = &self.snapshot.store;
        let controls = &self.settings.controls;
        for (lease, seats) in &mut need.leases {
            *seats = controls.seats.get(&lease.activity.to_lowercase()).copied().unwrap_or(usize::MAX);
        }
        let cpus = need.amounts.cpus as f64;
        let gpus = need.device_count() as f64;
        let gpu_hour = self.set_card_terms(node, &mut need);
        need.rate = match store.number_of(node, gm::COST) {
            Some(cost) if need.exclusive => cost,
            Some(cost) => {
                let wholes = [need.capacity.cpus, need.capacity.memory, store.parts(node, gm::HAS_GPU).count() as u64];
                let shares = [cpus, need.amounts.memory as f64, gpus].into_iter().zip(wholes);
                cost * shares.map(|(part, whole)| (part / whole.max(1) as f64).min(1.0)).fold(0.0, f64::max)
            }
            None => cpus * controls.prices.cpu_hour + gpus * gpu_hour,
        }
        .clamp(0.0, 1e9);
        need
    }

    /// Returns the nodes that meet a resource request, from the cache if possible.
    pub fn candidates(&self, caller: &Caller, resources: &ResourceRequest) -> Result<Arc<Candidates>> {
        // This fails if the view has expired since the candidates were cached.
        if let Some(name) = &resources.view {
            self.matcher.viewed(caller, &self.snapshot, name)?;
        }
        if let Some(candidates) = self.candidate_sets.get(resources) {
            return Ok(candidates);
        }
        let candidates = Arc::new(Candidates::of(caller, self, resources)?);
        self.candidate_sets.insert(resources.clone(), candidates.clone());
        Ok(candidates)
    }

    /// The tools that a request's goal needs on a node. There are none if the goal can no longer be read.
    pub fn tools_for(&self, resources: &ResourceRequest, node: TermId) -> Vec<ChosenTool> {
        if SPARQL.is_match(&resources.goal) {
            return Vec::new();
        }
        let caller = &Caller::new("", Role::User);
        let resources = ResourceRequest { goal: resources.goal.clone(), ..ResourceRequest::default() };
        let Ok(resolved) = self.resolved_goal(caller, &resources) else { return Vec::new() };
        let tools = ToolGoal::of(&self.snapshot.store, &resolved.goal.conditions);
        tools.map(|tools| tools.tools_needed_on(node)).unwrap_or_default()
    }

    /// The request's goal, resolved against this snapshot.
    pub fn resolved_goal(&self, caller: &Caller, resources: &ResourceRequest) -> Result<Arc<ResolvedGoal>> {
        let view = resources.view.as_deref();
        // This fails if the view has expired since the goal was cached.
        if let Some(name) = view {
            self.matcher.viewed(caller, &self.snapshot, name)?;
        }
        let key = (resources.goal.clone(), resources.view.clone());
        if let Some(resolved) = self.goals.get(&key) {
            return Ok(resolved);
        }
        let goal_text = GoalText { goal: &resources.goal, view, ..GoalText::default() };
        let resolved = Arc::new(self.matcher.resolve(caller, self.snapshot.clone(), goal_text)?);
        self.goals.insert(key, resolved.clone());
        Ok(resolved)
    }
}
