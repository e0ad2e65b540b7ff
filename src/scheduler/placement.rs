//! Finding a resource request's candidate nodes, what it would take of each, and the earliest placement among them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use super::bookable::BookableNodes;
use super::candidates::{Candidates, Member};
use super::card_classes::prefer_cheap_cards;
use super::lasting::lasting;
use super::tools::ToolGoal;
use crate::api::{Caller, Degree};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval, NodeKey, Seconds, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Goal, Subject, key_of};
use crate::knowledge::import::requests::Terms;
use crate::matching::{Demand, GoalText, Obstacle, ResolvedGoal, confine, impossibility, need};
use crate::planning::booking::ResourceRequest;
use crate::planning::{Access, Calendar, Lease, Need, Placement, Prospect, Window};

/// What a search for a placement works on: the nodes, the calendar, and what the client is allowed.
#[derive(Clone, Copy)]
pub struct PlacementContext<'a> {
    pub bookable: &'a BookableNodes,
    pub calendar: &'a Calendar,
    /// What the client is allowed under each node policy.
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

/// Drops the members whose tools are outdated and cannot be replaced, and adds the nodes that would meet the goal once
/// their agents had installed its tools. Nodes that need no install come first.
fn with_tools(
    resolved: &ResolvedGoal,
    bookable: &BookableNodes,
    mut members: Vec<Member>,
    is_possible: bool,
) -> Vec<Member> {
    let store = &resolved.snapshot().store;
    let tools = ToolGoal::of(store, &resolved.goal.conditions).filter(|it| is_possible && !it.recipes().is_empty());
    let Some(tools) = tools else { return members };
    let bare = Goal { conditions: tools.without_tools(), ..resolved.goal.clone() };
    let ranking = resolved.matcher().rank(&bare, &resolved.keys, Degree::Exact, usize::MAX);
    let mut seen: FxHashSet<_> = members.iter().map(|member| member.key.clone()).collect();
    for candidate in &ranking.candidates {
        let id = ranking.population.id(candidate.row);
        let key = ranking.population.key(candidate.row);
        let has_agent = store.facts.objects(id, gm::ALLOWS_RECIPE).len() > 0;
        if has_agent && resolved.judge().individual(id, &tools.left_for(id)).is_exact() && seen.insert(key.clone()) {
            let node_policy = bookable.node_policy(id);
            members.push(Member { id, key: key.clone(), node_policy, is_exact: true, need: OnceLock::new() });
        }
    }
    let installs = |member: &Member| Some(tools.tools_on(member.id)?.iter().any(|tool| tool.deployment.is_none()));
    members.retain(|member| installs(member).is_some());
    members.sort_by_cached_key(|member| (!member.is_exact, installs(member)));
    members
}

impl Candidates {
    pub fn of(caller: &Caller, bookable: &BookableNodes, resources: &ResourceRequest) -> Result<Self> {
        let ResourceRequest { nodes, exclusive, total, rank, cpus, memory, gpus, exclusive_lease, .. } =
            resources.clone();
        let terms = Terms { nodes, exclusive, total, rank };
        let goal_text =
            GoalText { goal: &resources.goal, view: resources.view.as_deref(), same: &resources.same, terms };
        let resolved = bookable.matcher.resolve(caller, bookable.snapshot.clone(), goal_text)?;
        let Terms { nodes, exclusive, total, rank } = resolved.terms.clone();
        if total.is_some() && (cpus.is_some() || memory.is_some() || gpus.is_some()) {
            return Err(Error::new(
                Code::BadRequest,
                "a total sets the amounts, so it cannot go with `cpus`, `memory` or `gpus`",
            ));
        }
        let is_possible = resolved.goal.subject == Subject::Node
            && impossibility(&resolved.snapshot().store, &resolved.goal).is_none();
        let ranking = resolved.matcher().rank(
            &resolved.goal,
            &resolved.keys,
            Degree::Exact,
            if is_possible { usize::MAX } else { 0 },
        );
        // The calendar knows nodes by their keys, so if two individuals share a key, only the first becomes a member.
        let population = &ranking.population;
        let mut seen = FxHashSet::default();
        let store = &resolved.snapshot().store;
        let live_until = resolved.real.live_until;
        let conditions = lasting(store, &resolved.goal.conditions).filter(|_| live_until.is_some() && is_possible);
        let later = conditions.map(|conditions| {
            resolved.matcher().rank(
                &Goal { conditions, ..resolved.goal.clone() },
                &resolved.keys,
                Degree::Exact,
                usize::MAX,
            )
        });
        let later = later.iter().flat_map(|later| later.candidates.iter().map(|it| later.population.id(it.row)));
        let later =
            later.filter(|id| store.facts.objects(*id, gm::OBSERVED).len() > 0).filter_map(|id| population.row_of(id));
        let rows = ranking.candidates.iter().map(|it| (it.row, true)).chain(later.map(|row| (row, false)));
        let members = rows.filter(|(row, _)| seen.insert(population.key(*row))).map(|(row, is_exact)| {
            let id = population.id(row);
            let key = population.key(row).clone();
            Member { id, key, node_policy: bookable.node_policy(id), is_exact, need: OnceLock::new() }
        });
        let members: Vec<_> = members.collect();
        let members = with_tools(&resolved, bookable, members, is_possible);
        let mut candidates = Self {
            resources: ResourceRequest {
                goal: format!("{:#}", resolved.goal.as_written()),
                nodes,
                exclusive,
                total,
                rank,
                ..resources.clone()
            },
            goal: resolved.goal.to_string(),
            ensemble: resolved.ensemble.clone(),
            opens_at: live_until.filter(|_| members.last().is_some_and(|it| !it.is_exact)),
            members,
            has_near_matches: is_possible && ranking.counts[Degree::Near as usize] > 0,
            demand: Demand { cpus, memory, gpus, exclusive, exclusive_lease },
            // The shared cache of needs is not used with a view, which has facts of its own, or with a total, where one
            // node's share depends on the other nodes.
            known: if resources.view.is_none() && resolved.ensemble.totals.is_empty() {
                bookable.known_needs(resources)
            } else {
                Arc::default()
            },
            resolved,
            by_key: OnceLock::new(),
        };
        // A total is split evenly among the number of nodes that was asked for, if there are nodes that can hold such
        // shares. Otherwise the request takes the fewest whole nodes that reach the total.
        let whole = Demand { exclusive: exclusive || !candidates.ensemble.totals.is_empty(), ..candidates.demand };
        if let Some(share) = candidates.demand.sharing(&candidates.ensemble) {
            candidates.demand = share;
            candidates.ensemble.totals = Vec::new();
            if candidates.is_ever_possible(bookable) {
                return Ok(candidates);
            }
            candidates.members.iter_mut().for_each(|member| member.need = OnceLock::new());
            candidates.known = Arc::default();
        }
        Ok(Self { demand: whole, ensemble: candidates.resolved.ensemble.clone(), ..candidates })
    }

    pub fn size(&self) -> usize {
        self.ensemble.size.unwrap_or(1)
    }

    pub fn is_single(&self) -> bool {
        self.size() == 1 && self.ensemble.totals.is_empty()
    }

    /// Returns what the request would take of the member, or why the member cannot be booked.
    pub fn need<'a>(&self, bookable: &BookableNodes, member: &'a Member) -> Result<&'a Need, &'a Obstacle> {
        let work_out = || {
            let need = self.need_with_tools(member)?;
            let mut need = bookable.on_terms(member.id, confine(need, &self.resolved.real.store, member.id)?);
            if self.resolved.goal.preferences.is_empty() {
                prefer_cheap_cards(&mut need);
            }
            Ok(need)
        };
        (**member.need.get_or_init(|| self.known.get(member.id, work_out))).as_ref()
    }

    /// What the request would take of the member, counting the tools that are to be installed there as its own.
    fn need_with_tools(&self, member: &Member) -> Result<Need, Obstacle> {
        let judge = &self.resolved.matcher().judge;
        let goal = &self.resolved.goal;
        let Some(tools) = ToolGoal::of(judge.store, &goal.conditions) else {
            return need(judge, goal, member.id, &member.key, self.demand);
        };
        let left = Goal { conditions: tools.left_for(member.id), ..goal.clone() };
        let mut need = need(judge, &left, member.id, &member.key, self.demand)?;
        for tool in tools.tools_on(member.id).unwrap_or_default() {
            let lease =
                Lease { activity: key_of(judge.store, tool.activity).name, exclusive: self.demand.exclusive_lease };
            if need.leases.iter().all(|(known, _)| *known != lease) {
                need.leases.push((lease, usize::MAX));
            }
        }
        Ok(need)
    }

    pub fn member(&self, node: &NodeKey) -> Option<&Member> {
        let positions = self.by_key.get_or_init(|| self.members.iter().map(|it| it.key.clone()).zip(0..).collect());
        positions.get(node).map(|at| &self.members[*at])
    }

    /// Whether the request could be booked on an empty calendar, with no policy in the way.
    pub fn is_ever_possible(&self, bookable: &BookableNodes) -> bool {
        let calendar = &Calendar::default();
        let accesses = &vec![Access::default(); bookable.node_policies.len()];
        let context = PlacementContext { bookable, calendar, accesses, choice: Choice::Best };
        self.place(context, Window::at(Interval::starting(self.opens_at.unwrap_or(Instant(0)), Seconds(1)))).is_some()
    }

    /// Finds the first placement of the request within the window, keeping to its `same` properties and its totals.
    /// Several nodes of a cluster are taken from one partition if that is possible, so that one job can have them all.
    pub fn place(&self, context: PlacementContext<'_>, window: Window) -> Option<Placement> {
        let placement = self.place_anywhere(context, window)?;
        let clusters = context.calendar.clusters();
        let nodes: Vec<_> = placement.allocations.iter().map(|allocation| &allocation.node).collect();
        let is_on_cluster = nodes.iter().all(|node| clusters.node(node).is_some());
        if nodes.len() == 1 || !is_on_cluster || !clusters.shared_partitions(&nodes, window.length).is_empty() {
            return Some(placement);
        }
        let mut by_partition = BTreeMap::<&str, FxHashSet<NodeKey>>::new();
        for Prospect { need, .. } in self.prospects(context, window) {
            let partitions =
                clusters.node(&need.node).into_iter().flat_map(|it| it.partitions_for(need, window.length));
            for partition in partitions.filter(|it| it.allows_nodes(nodes.len())) {
                by_partition.entry(&partition.name).or_default().insert(need.node.clone());
            }
        }
        let within =
            |members| self.place_anywhere(PlacementContext { choice: Choice::Among(members), ..context }, window);
        by_partition.values().filter_map(within).min_by_key(|it| window.order(it.interval.start)).or(Some(placement))
    }

    fn place_anywhere(&self, context: PlacementContext<'_>, window: Window) -> Option<Placement> {
        let ensemble = &self.ensemble;
        let goal = &self.resolved.goal;
        let calendar = context.calendar;
        if ensemble.same.is_empty() && ensemble.totals.is_empty() {
            return calendar.place(self.prospects(context, window), self.size(), window);
        }
        let prospects = Vec::from_iter(self.prospects(context, window));
        let matcher = self.resolved.matcher();
        let nodes = ids(context.bookable, &prospects);
        let placements = ensemble.groups(&matcher.judge, goal, &nodes).into_values().filter_map(|members| {
            let group: Vec<_> = members.iter().map(|at| prospects[*at]).collect();
            let placement = if ensemble.totals.is_empty() {
                calendar.place(group, self.size(), window)?
            } else {
                let amounts =
                    Vec::from_iter(members.iter().map(|at| ensemble.contribution(&matcher.judge, goal, nodes[*at])));
                calendar.place_set(&group, window, |ready| Some(ensemble.choose(ready, &amounts)?.0))?
            };
            Some(((window.order(placement.interval.start), placement.allocations.len(), members[0]), placement))
        });
        placements.min_by_key(|(merit, _)| *merit).map(|(_, placement)| placement)
    }

    /// Returns the usable members in the order in which to take them. Unless they have to be sorted, their needs are
    /// worked out only as the iterator is read.
    pub fn prospects<'a>(
        &'a self,
        context: PlacementContext<'a>,
        window: Window,
    ) -> Box<dyn Iterator<Item = Prospect<'a>> + 'a> {
        let PlacementContext { bookable, calendar, accesses, choice } = context;
        let is_later = self.opens_at.is_some_and(|at| window.earliest >= at);
        let allowed = self.members.iter().filter(move |it| match choice {
            _ if !it.is_exact && !is_later => false,
            Choice::Avoiding(nodes) => !nodes.contains(&it.key),
            Choice::Among(nodes) => nodes.contains(&it.key),
            Choice::Best | Choice::Cheapest | Choice::Preferring(_) => true,
        });
        let usable = allowed.filter_map(move |it| {
            Some(Prospect { need: self.need(bookable, it).ok()?, access: &accesses[it.node_policy] })
        });
        let is_ordered = !self.resolved.keys.is_empty() || !self.resolved.goal.preferences.is_empty();
        let by_share = !is_ordered && accesses.iter().any(|access| access.by_share);
        if !by_share && matches!(choice, Choice::Best | Choice::Avoiding(_) | Choice::Among(_)) {
            let has_links = bookable.snapshot.store.facts.any([None, Some(gm::LINKED_TO), None]);
            if has_links && !is_ordered {
                return Box::new(calendar.doubtful_last(calendar.order_by_links(usable, window), window));
            }
            return Box::new(calendar.doubtful_last(usable, window));
        }
        let mut all: Vec<_> = usable.collect();
        match choice {
            Choice::Cheapest => all.sort_by(|a, b| a.need.rate.total_cmp(&b.need.rate)),
            Choice::Preferring(nodes) => all.sort_by_key(|it| !nodes.contains(&it.need.node)),
            _ => calendar.order_by_share(&mut all, Interval::starting(window.first(), window.length)),
        }
        match choice {
            Choice::Cheapest | Choice::Preferring(_) => Box::new(all.into_iter()),
            _ => Box::new(calendar.doubtful_last(all.into_iter(), window)),
        }
    }
}

pub fn ids(bookable: &BookableNodes, prospects: &[Prospect<'_>]) -> Vec<TermId> {
    prospects.iter().filter_map(|prospect| bookable.node(&prospect.need.node)).collect()
}
