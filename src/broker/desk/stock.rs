//! The nodes as one snapshot and one configuration make them bookable.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::known_needs::KnownNeeds;
use super::pool::Pool;
use super::{Desk, Settings};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, NodeKey, TermId};
use crate::booking::{Class, Order};
use crate::broker::changes::nodes_with_new_values;
use crate::broker::knowledge::Knowledge;
use crate::broker::wish::Wording;
use crate::broker::{Broker, lock};
use crate::knowledge::catalog::{Population, Subject};
use crate::matching::{Obstacle, need_again};
use crate::planning::{Access, Claim, Need};

/// Pools that are kept ready.
const MAX_POOLS: usize = 64;

pub struct Stock {
    pub(in crate::broker) knowledge: Arc<Knowledge>,
    pub(super) settings: Arc<Settings>,
    pub(super) population: Arc<Population>,
    /// The distinct ways in which nodes are run. The first is that of a node which no goal in the file names.
    pub(super) regimes: Vec<Regime>,
    regime_of: FxHashMap<TermId, usize>,
    by_key: OnceLock<FxHashMap<NodeKey, TermId>>,
    /// The most recently made first.
    pools: Mutex<Vec<(Order, Arc<Pool>)>>,
    /// Likewise, and also of orders that have no pool on this snapshot.
    known: Mutex<Vec<(Order, Arc<KnownNeeds>)>>,
}

/// Positions among the groups and among the maintenance windows.
#[derive(PartialEq)]
pub(super) struct Regime {
    pub group: usize,
    pub maintenance: Vec<usize>,
}

impl Stock {
    pub(super) fn of(broker: &Broker, knowledge: Arc<Knowledge>, settings: Arc<Settings>) -> Self {
        // A goal whose class has since been unloaded is met by no node.
        let meeting = |goal: &str| {
            let wish = broker.wish(knowledge.clone(), Wording { goal: settings.in_full(goal), ..Wording::default() });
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
        let population = broker.catalog.table(&knowledge.store, Subject::Node, &[]).population;
        let (by_key, pools, known) = Default::default();
        Self { knowledge, settings, population, regimes, regime_of, by_key, pools, known }
    }

    /// Takes over the needs that still hold.
    fn succeeding(self, earlier: Option<&Self>) -> Self {
        let inherited = earlier.filter(|it| Arc::ptr_eq(&it.settings, &self.settings)).and_then(|earlier| {
            let changed = nodes_with_new_values(&earlier.knowledge.store, &self.knowledge.store)?;
            Some(Vec::from_iter(
                lock(&earlier.known).iter().map(|(order, known)| (order.clone(), known.without(&changed).into())),
            ))
        });
        Self { known: inherited.unwrap_or_default().into(), ..self }
    }

    /// Whether it is worth keeping its snapshot alive for [`Self::succeeding`].
    pub(in crate::broker) fn is_close_to(&self, latest: &Knowledge) -> bool {
        let (own, latest) = (&self.knowledge.store, &latest.store);
        own.epoch() == latest.epoch() && own.facts.len().abs_diff(latest.facts.len()) <= self.population.rows().len()
    }

    pub(super) fn known_needs(&self, order: &Order) -> Arc<KnownNeeds> {
        let mut all = lock(&self.known);
        let known = all.iter().position(|(known, _)| known == order).map_or_else(Arc::default, |at| all.remove(at).1);
        all.insert(0, (order.clone(), known.clone()));
        all.truncate(MAX_POOLS);
        known
    }

    pub(super) fn regime(&self, node: TermId) -> usize {
        self.regime_of.get(&node).copied().unwrap_or(0)
    }

    pub(super) fn nodes_under_maintenance(&self, window: usize) -> usize {
        let regimes = self.population.rows().iter().map(|row| &self.regimes[self.regime(self.population.id(*row))]);
        regimes.filter(|regime| regime.maintenance.contains(&window)).count()
    }

    /// By regime, for a client who has nothing yet.
    pub(super) fn accesses(&self, class: Class, now: Instant) -> Vec<Access> {
        self.regimes.iter().map(|it| self.settings.controls.access(it.group, &it.maintenance, class, now)).collect()
    }

    pub(super) fn node(&self, key: &NodeKey) -> Option<TermId> {
        let all =
            self.population.rows().iter().map(|row| (self.population.key(*row).clone(), self.population.id(*row)));
        self.by_key.get_or_init(|| all.collect()).get(key).copied()
    }

    /// Exactly what `claim` holds of the node, if that still has it to give.
    pub(super) fn need_again(&self, node: TermId, claim: &Claim) -> Result<Need, Obstacle> {
        need_again(&self.knowledge.store, node, claim).map(|need| self.on_terms(node, need))
    }

    /// The need with its price, and the seats of the deployments that it leases.
    pub(super) fn on_terms(&self, node: TermId, mut need: Need) -> Need {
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

    pub(super) fn pool(&self, broker: &Broker, order: &Order) -> Result<Arc<Pool>> {
        // A view may have expired since.
        order.view.as_deref().map(|name| broker.viewed(&self.knowledge, name)).transpose()?;
        if let Some((_, pool)) = lock(&self.pools).iter().find(|(known, _)| known == order) {
            return Ok(pool.clone());
        }
        let (pool, mut pools) = (Arc::new(Pool::of(broker, self, order)?), lock(&self.pools));
        pools.insert(0, (order.clone(), pool.clone()));
        pools.truncate(MAX_POOLS);
        Ok(pool)
    }
}

impl Broker {
    /// The latest, against which all standing agreements have been checked.
    pub(in crate::broker) fn stock(&self) -> Result<Arc<Stock>> {
        let (stock, is_new) = self.stock_under(self.settings()?)?;
        if is_new && self.database.read(|tables| tables.has_agreements_after(self.now()))? {
            self.at_desk(|desk| desk.review_if_due(None))?;
        }
        Ok(stock)
    }

    /// The same for a request that only reads, which is answered even if the database cannot be written.
    pub(in crate::broker) fn stock_for_reading(&self) -> Result<Arc<Stock>> {
        match self.stock() {
            Err(error) if error.code() == crate::base::diagnostic::Code::Storage => {
                Ok(self.stock_under(self.settings()?)?.0)
            }
            outcome => outcome,
        }
    }

    fn stock_under(&self, settings: Arc<Settings>) -> Result<(Arc<Stock>, bool)> {
        let knowledge = self.knowledge()?;
        let is_current =
            |it: &Arc<Stock>| Arc::ptr_eq(&it.knowledge, &knowledge) && Arc::ptr_eq(&it.settings, &settings);
        let earlier = lock(&self.shared.stock).clone();
        if let Some(stock) = earlier.clone().filter(is_current) {
            return Ok((stock, false));
        }
        let stock = Arc::new(Stock::of(self, knowledge, settings).succeeding(earlier.as_deref()));
        *lock(&self.shared.stock) = Some(stock.clone());
        Ok((stock, true))
    }
}

impl Desk<'_> {
    /// It is at hand if [`Broker::stock`] was called before the lock was taken, and nothing has changed since.
    pub(super) fn stock(&self) -> Result<Arc<Stock>> {
        Ok(self.broker.stock_under(self.settings.clone())?.0)
    }
}
