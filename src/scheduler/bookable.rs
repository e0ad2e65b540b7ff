//! The nodes as one snapshot and one configuration make them bookable.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Pool;
use super::known_needs::KnownNeeds;
use crate::api::Caller;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, NodeKey, TermId};
use crate::config::Settings;
use crate::knowledge::catalog::{Population, Subject};
use crate::matching::{MatchService, Obstacle, Wish, Wording, need_again, nodes_with_new_values};
use crate::planning::booking::{Class, Order};
use crate::planning::{Access, Claim, Need};
use crate::snapshot::Knowledge;

/// For how many requests the candidates are kept ready.
const MAX_POOLS: usize = 64;
/// How many goals are kept resolved. Those are small, unless they are in SPARQL.
const MAX_GOALS: usize = 1_024;

type Cache<K, V> = quick_cache::sync::Cache<K, Arc<V>>;

pub struct Stock {
    pub knowledge: Arc<Knowledge>,
    pub settings: Arc<Settings>,
    pub population: Arc<Population>,
    /// The distinct ways in which nodes are run. The first is that of a node which no goal in the file names.
    pub regimes: Vec<Regime>,
    regime_of: FxHashMap<TermId, usize>,
    by_key: OnceLock<FxHashMap<NodeKey, TermId>>,
    pub matcher: Arc<MatchService>,
    pools: Cache<Order, Pool>,
    /// By a goal's text and its view. Checking a booking takes only this, and no search.
    goals: Cache<(String, Option<String>), Wish>,
    /// What each request would take of the nodes that were looked at. The next snapshot inherits most of it.
    known: Cache<Order, KnownNeeds>,
}

/// Positions among the groups and among the maintenance windows.
#[derive(PartialEq)]
pub struct Regime {
    pub group: usize,
    pub maintenance: Vec<usize>,
}

impl Stock {
    pub fn of(caller: &Caller, matcher: Arc<MatchService>, knowledge: Arc<Knowledge>, settings: Arc<Settings>) -> Self {
        // Other requests will use the result, so this one's deadline must not cut it short.
        let caller = &caller.detached();
        // A goal whose class has since been unloaded is met by no node.
        let meeting = |goal: &str| {
            let wish =
                matcher.wish(caller, knowledge.clone(), Wording { goal: settings.in_full(goal), ..Wording::default() });
            wish.map(|wish| FxHashSet::from_iter(wish.exact_nodes())).unwrap_or_default()
        };
        let controls = &settings.controls;
        let groups: Vec<_> = controls.groups.iter().map(|it| it.nodes.as_ref().map(|it| meeting(&it.goal))).collect();
        let windows: Vec<_> = controls.maintenance.iter().map(|it| it.0.as_ref().map(|it| meeting(&it.goal))).collect();
        let regime = |node: Option<TermId>| {
            let has =
                |set: &Option<FxHashSet<_>>| set.as_ref().is_none_or(|set| node.is_some_and(|it| set.contains(&it)));
            let maintenance = (0..windows.len()).filter(|at| has(&windows[*at])).collect();
            Regime { group: groups.iter().position(has).unwrap_or(0), maintenance }
        };
        let (mut regimes, mut regime_of) = (vec![regime(None)], FxHashMap::default());
        for &node in groups.iter().chain(&windows).flatten().flatten() {
            regime_of.entry(node).or_insert_with(|| {
                let own = regime(Some(node));
                regimes.iter().position(|known| *known == own).unwrap_or_else(|| (regimes.len(), regimes.push(own)).0)
            });
        }
        let population = matcher.catalog.table(&knowledge.store, Subject::Node, &[]).population;
        Self {
            knowledge,
            settings,
            population,
            regimes,
            regime_of,
            by_key: OnceLock::new(),
            matcher,
            pools: Cache::new(MAX_POOLS),
            goals: Cache::new(MAX_GOALS),
            known: Cache::new(MAX_POOLS),
        }
    }

    /// Takes over from an earlier snapshot the needs that still hold.
    pub fn succeeding(self, earlier: Option<&Self>) -> Self {
        if let Some(earlier) = earlier.filter(|it| Arc::ptr_eq(&it.settings, &self.settings))
            && let Some(changed) = nodes_with_new_values(&earlier.knowledge.store, &self.knowledge.store)
        {
            for (order, known) in earlier.known.iter() {
                self.known.insert(order, known.without(&changed).into());
            }
        }
        self
    }

    /// Whether it is worth keeping this snapshot alive for [`Self::succeeding`].
    pub fn is_close_to(&self, latest: &Knowledge) -> bool {
        let own = &self.knowledge.store;
        own.epoch() == latest.store.epoch()
            && own.facts.len().abs_diff(latest.store.facts.len()) <= self.population.rows().len()
    }

    pub fn known_needs(&self, order: &Order) -> Arc<KnownNeeds> {
        self.known.get(order).unwrap_or_else(|| {
            let known = Arc::<KnownNeeds>::default();
            self.known.insert(order.clone(), known.clone());
            known
        })
    }

    /// Whether a maintenance window covers the node at some time in the interval.
    pub fn is_closed(&self, node: TermId, interval: Interval) -> bool {
        let mut windows = self.regimes[self.regime(node)].maintenance.iter();
        windows.any(|at| self.settings.controls.maintenance[*at].1.during(interval).next().is_some())
    }

    pub fn regime(&self, node: TermId) -> usize {
        self.regime_of.get(&node).copied().unwrap_or(0)
    }

    pub fn nodes_under_maintenance(&self, window: usize) -> usize {
        let regimes = self.population.rows().iter().map(|row| &self.regimes[self.regime(self.population.id(*row))]);
        regimes.filter(|regime| regime.maintenance.contains(&window)).count()
    }

    /// By regime, for a client who has nothing yet.
    pub fn accesses(&self, class: Class, now: Instant) -> Vec<Access> {
        self.regimes.iter().map(|it| self.settings.controls.access(it.group, &it.maintenance, class, now)).collect()
    }

    pub fn node(&self, key: &NodeKey) -> Option<TermId> {
        let all =
            self.population.rows().iter().map(|row| (self.population.key(*row).clone(), self.population.id(*row)));
        self.by_key.get_or_init(|| all.collect()).get(key).copied()
    }

    /// Exactly what `claim` holds of the node, if that still has it to give.
    pub fn need_again(&self, node: TermId, claim: &Claim) -> Result<Need, Obstacle> {
        need_again(&self.knowledge.store, node, claim).map(|need| self.on_terms(node, need))
    }

    /// The need with its price, and the seats of the deployments that it leases.
    pub fn on_terms(&self, node: TermId, mut need: Need) -> Need {
        let (store, controls) = (&self.knowledge.store, &self.settings.controls);
        for (lease, seats) in &mut need.leases {
            *seats = controls.seats.get(&lease.activity.to_lowercase()).copied().unwrap_or(usize::MAX);
        }
        let (cpus, gpus) = (need.amounts.cpus as f64, need.gpus.iter().map(|it| it.count).sum::<usize>() as f64);
        need.rate = match store.number_of(node, crate::base::vocab::gm::COST) {
            Some(cost) if need.exclusive => cost,
            Some(cost) => {
                let wholes = [
                    need.capacity.cpus,
                    need.capacity.memory,
                    store.parts(node, crate::base::vocab::gm::HAS_GPU).count() as u64,
                ];
                let shares = [cpus, need.amounts.memory as f64, gpus].into_iter().zip(wholes);
                cost * shares.map(|(part, whole)| (part / whole.max(1) as f64).min(1.0)).fold(0.0, f64::max)
            }
            None => cpus * controls.prices.cpu_hour + gpus * controls.prices.gpu_hour,
        }
        .clamp(0.0, 1e9);
        need
    }

    /// The nodes that meet a request.
    pub fn pool(&self, caller: &Caller, order: &Order) -> Result<Arc<Pool>> {
        // A view may have expired since.
        order.view.as_deref().map(|name| self.matcher.viewed(caller, &self.knowledge, name)).transpose()?;
        if let Some(pool) = self.pools.get(order) {
            return Ok(pool);
        }
        let pool = Arc::new(Pool::of(caller, self, order)?);
        self.pools.insert(order.clone(), pool.clone());
        Ok(pool)
    }

    /// The request's goal, resolved against this snapshot.
    pub fn resolved_goal(&self, caller: &Caller, order: &Order) -> Result<Arc<Wish>> {
        let view = order.view.as_deref();
        view.map(|name| self.matcher.viewed(caller, &self.knowledge, name)).transpose()?;
        let key = (order.goal.clone(), order.view.clone());
        if let Some(wish) = self.goals.get(&key) {
            return Ok(wish);
        }
        let wording = Wording { goal: &order.goal, view, ..Wording::default() };
        let wish = Arc::new(self.matcher.wish(caller, self.knowledge.clone(), wording)?);
        self.goals.insert(key, wish.clone());
        Ok(wish)
    }
}
