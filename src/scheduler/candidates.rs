//! The nodes that meet one order, and what it would take of each.

use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::bookable::Stock;
use super::known_needs::{KnownNeeds, Outcome};
use super::lasting::lasting;
use crate::api::{Caller, Degree};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval, NodeKey, Seconds, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Goal, Subject};
use crate::knowledge::import::requests::Terms;
use crate::matching::{Demand, Ensemble, Obstacle, Wish, Wording, confine, impossibility, need};
use crate::planning::booking::Order;
use crate::planning::{Access, Calendar, Need, Placement, Prospect, Window};

pub struct Pool {
    pub wish: Wish,
    /// As an agreement keeps it.
    pub order: Order,
    /// The goal as it was understood.
    pub goal: String,
    pub ensemble: Ensemble,
    /// Best first.
    pub members: Vec<Member>,
    pub has_near_matches: bool,
    /// From when on the members that miss the goal only by their live values can be had.
    pub opens_at: Option<Instant>,
    demand: Demand,
    known: Arc<KnownNeeds>,
    /// The positions of the members.
    by_key: OnceLock<FxHashMap<NodeKey, usize>>,
}

pub struct Member {
    pub id: TermId,
    pub key: NodeKey,
    pub regime: usize,
    is_exact: bool,
    need: OnceLock<Outcome>,
}

/// Where a pool's nodes are looked for, and by whom.
#[derive(Clone, Copy)]
pub struct Ground<'a> {
    pub stock: &'a Stock,
    pub calendar: &'a Calendar,
    /// By regime.
    pub accesses: &'a [Access],
    pub choice: Choice<'a>,
}

/// Which of the nodes that are free equally soon to take.
#[derive(Clone, Copy)]
pub enum Choice<'a> {
    Best,
    Cheapest,
    Preferring(&'a FxHashSet<NodeKey>),
    Avoiding(&'a FxHashSet<NodeKey>),
    Among(&'a FxHashSet<NodeKey>),
}

impl Pool {
    pub fn of(caller: &Caller, stock: &Stock, order: &Order) -> Result<Self> {
        let Order { nodes, exclusive, total, rank, cpus, memory, gpus, exclusive_lease, .. } = order.clone();
        let terms = Terms { nodes, exclusive, total, rank };
        let wording = Wording { goal: &order.goal, view: order.view.as_deref(), same: &order.same, terms };
        let wish = stock.matcher.wish(caller, stock.knowledge.clone(), wording)?;
        let Terms { nodes, exclusive, total, rank } = wish.terms.clone();
        if total.is_some() && (cpus.is_some() || memory.is_some() || gpus.is_some()) {
            return Err(Error::new(
                Code::BadRequest,
                "a total sets the amounts, so it cannot go with `cpus`, `memory` or `gpus`",
            ));
        }
        let is_possible =
            wish.goal.subject == Subject::Node && impossibility(&wish.knowledge().store, &wish.goal).is_none();
        let ranking =
            wish.matcher().rank(&wish.goal, &wish.keys, Degree::Exact, if is_possible { usize::MAX } else { 0 });
        // Two individuals with one key are one node to the calendar.
        let (population, mut seen) = (&ranking.population, FxHashSet::default());
        let (store, live_until) = (&wish.knowledge().store, wish.real.live_until);
        let conditions = lasting(store, &wish.goal.conditions).filter(|_| live_until.is_some() && is_possible);
        let later = conditions.map(|conditions| {
            wish.matcher().rank(&Goal { conditions, ..wish.goal.clone() }, &wish.keys, Degree::Exact, usize::MAX)
        });
        let later = later.iter().flat_map(|later| later.candidates.iter().map(|it| later.population.id(it.row)));
        let later =
            later.filter(|id| store.facts.objects(*id, gm::OBSERVED).len() > 0).filter_map(|id| population.row_of(id));
        let rows = ranking.candidates.iter().map(|it| (it.row, true)).chain(later.map(|row| (row, false)));
        let members = rows.filter(|(row, _)| seen.insert(population.key(*row))).map(|(row, is_exact)| {
            let (id, key) = (population.id(row), population.key(row).clone());
            Member { id, key, regime: stock.regime(id), is_exact, need: OnceLock::new() }
        });
        let members: Vec<_> = members.collect();
        let mut pool = Self {
            order: Order { goal: format!("{:#}", wish.goal), nodes, exclusive, total, rank, ..order.clone() },
            goal: wish.goal.to_string(),
            ensemble: wish.ensemble.clone(),
            opens_at: live_until.filter(|_| members.last().is_some_and(|it| !it.is_exact)),
            members,
            has_near_matches: is_possible && ranking.counts[Degree::Near as usize] > 0,
            demand: Demand { cpus, memory, gpus, exclusive, exclusive_lease },
            // A view has facts of its own, and a total's share of a node depends on the other nodes.
            known: if order.view.is_none() && wish.ensemble.totals.is_empty() {
                stock.known_needs(order)
            } else {
                Arc::default()
            },
            wish,
            by_key: OnceLock::new(),
        };
        // A total is split evenly, if the nodes asked for can hold that. Otherwise it takes the fewest whole nodes.
        let whole = Demand { exclusive: exclusive || !pool.ensemble.totals.is_empty(), ..pool.demand };
        if let Some(share) = pool.demand.sharing(&pool.ensemble) {
            (pool.demand, pool.ensemble.totals) = (share, Vec::new());
            if pool.is_ever_possible(stock) {
                return Ok(pool);
            }
            pool.members.iter_mut().for_each(|member| member.need = OnceLock::new());
            pool.known = Arc::default();
        }
        Ok(Self { demand: whole, ensemble: pool.wish.ensemble.clone(), ..pool })
    }

    pub fn size(&self) -> usize {
        self.ensemble.size.unwrap_or(1)
    }

    pub fn is_single(&self) -> bool {
        self.size() == 1 && self.ensemble.totals.is_empty()
    }

    pub fn need<'a>(&self, stock: &Stock, member: &'a Member) -> Result<&'a Need, &'a Obstacle> {
        let work_out = || {
            let need = need(&self.wish.matcher().judge, &self.wish.goal, member.id, &member.key, self.demand)?;
            Ok(stock.on_terms(member.id, confine(need, &self.wish.real.store, member.id)?))
        };
        (**member.need.get_or_init(|| self.known.get(member.id, work_out))).as_ref()
    }

    pub fn member(&self, node: &NodeKey) -> Option<&Member> {
        let positions = self.by_key.get_or_init(|| self.members.iter().map(|it| it.key.clone()).zip(0..).collect());
        positions.get(node).map(|at| &self.members[*at])
    }

    /// Whether it could be booked on an empty calendar, under no conditions.
    pub fn is_ever_possible(&self, stock: &Stock) -> bool {
        let (calendar, accesses) = (&Calendar::default(), &vec![Access::default(); stock.regimes.len()]);
        let ground = Ground { stock, calendar, accesses, choice: Choice::Best };
        self.place(ground, Window::at(Interval::starting(self.opens_at.unwrap_or(Instant(0)), Seconds(1)))).is_some()
    }

    pub fn place(&self, ground: Ground<'_>, window: Window) -> Option<Placement> {
        let (ensemble, goal, calendar) = (&self.ensemble, &self.wish.goal, ground.calendar);
        if ensemble.same.is_empty() && ensemble.totals.is_empty() {
            return calendar.place(self.prospects(ground, window), self.size(), window);
        }
        let (prospects, matcher) = (Vec::from_iter(self.prospects(ground, window)), self.wish.matcher());
        let nodes = ids(ground.stock, &prospects);
        let placements = ensemble.groups(&matcher.judge, goal, &nodes).into_values().filter_map(|members| {
            let group: Vec<_> = members.iter().map(|at| prospects[*at]).collect();
            let placement = if ensemble.totals.is_empty() {
                calendar.place(group, self.size(), window)?
            } else {
                let amounts =
                    Vec::from_iter(members.iter().map(|at| ensemble.contribution(&matcher.judge, goal, nodes[*at])));
                calendar.place_set(&group, window, |ready| Some(ensemble.choose(ready, &amounts)?.0))?
            };
            Some(((window.order(placement.interval.start), placement.claims.len(), members[0]), placement))
        });
        placements.min_by_key(|(merit, _)| *merit).map(|(_, placement)| placement)
    }

    /// In the order in which to take them. Unless that has to be worked out, they are looked at only as they are read.
    pub fn prospects<'a>(&'a self, ground: Ground<'a>, window: Window) -> Box<dyn Iterator<Item = Prospect<'a>> + 'a> {
        let Ground { stock, calendar, accesses, choice } = ground;
        let is_later = self.opens_at.is_some_and(|at| window.earliest >= at);
        let allowed = self.members.iter().filter(move |it| match choice {
            _ if !it.is_exact && !is_later => false,
            Choice::Avoiding(nodes) => !nodes.contains(&it.key),
            Choice::Among(nodes) => nodes.contains(&it.key),
            Choice::Best | Choice::Cheapest | Choice::Preferring(_) => true,
        });
        let usable = allowed
            .filter_map(move |it| Some(Prospect { need: self.need(stock, it).ok()?, access: &accesses[it.regime] }));
        let is_ordered = !self.wish.keys.is_empty() || !self.wish.goal.preferences.is_empty();
        let by_share = !is_ordered && accesses.iter().any(|access| access.by_share);
        if !by_share && matches!(choice, Choice::Best | Choice::Avoiding(_) | Choice::Among(_)) {
            return Box::new(usable);
        }
        let mut all: Vec<_> = usable.collect();
        match choice {
            Choice::Cheapest => all.sort_by(|a, b| a.need.rate.total_cmp(&b.need.rate)),
            Choice::Preferring(nodes) => all.sort_by_key(|it| !nodes.contains(&it.need.node)),
            _ => calendar.order_by_share(&mut all, Interval::starting(window.first(), window.length)),
        }
        Box::new(all.into_iter())
    }
}

pub fn ids(stock: &Stock, prospects: &[Prospect<'_>]) -> Vec<TermId> {
    prospects.iter().filter_map(|prospect| stock.node(&prospect.need.node)).collect()
}
