//! From a booking request to a place in the calendar, or to the reason why there is none.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::Broker;
use super::knowledge::Knowledge;
use super::reporter::diagnosis;
use super::wish::{Wish, Wording};
use crate::api::BookingRequest;
use crate::catalog::Subject;
use crate::diagnostic::{Code, Error, Result, counted};
use crate::import::requests::Terms;
use crate::matching::{Degree, Demand, Ensemble, Matcher, Obstacle, Ranking, confine, impossibility, need};
use crate::planning::{Calendar, Need, Placement, Window};
use crate::values::{Dimension, Instant, NodeKey, Quantity, Seconds, TermId};

/// The latest start of a request that sets none.
const NO_LIMIT: Instant = Instant(i64::MAX / 4);

/// A request that has been read, and the nodes that meet its goal.
pub struct Search<'a> {
    pub wish: &'a Wish<'a>,
    matcher: Matcher<'a>,
    ranking: Ranking,
    demand: Demand,
    ensemble: Ensemble,
    window: Window,
}

impl Broker {
    pub(super) fn booking_wish(&self, knowledge: Arc<Knowledge>, request: &BookingRequest) -> Result<Wish<'_>> {
        let terms = Terms {
            nodes: request.nodes,
            exclusive: request.exclusive,
            total: request.total.clone(),
            rank: request.rank.clone(),
        };
        self.wish(knowledge, Wording { goal: &request.goal, view: request.view.as_deref(), same: &request.same, terms })
    }

    pub(super) fn search<'a>(&self, wish: &'a Wish<'a>, request: &BookingRequest, now: Instant) -> Result<Search<'a>> {
        if wish.goal.subject != Subject::Node {
            return Err(Error::new(Code::BadRequest, "only nodes can be booked, and this goal is about activities"));
        }
        let memory = request.memory.as_deref().map(|text| Quantity::parse(text, Some(Dimension::Size))).transpose()?;
        if request.cpus == Some(0) || memory.is_some_and(|memory| memory.value <= 0.0) {
            return Err(Error::new(Code::BadValue, "CPUs and memory must each be above zero"));
        }
        let demand = Demand {
            cpus: request.cpus,
            memory: memory.map(|it| it.value as u64),
            gpus: request.gpus,
            exclusive: wish.exclusive,
        };
        if !wish.ensemble.totals.is_empty()
            && (demand.cpus.is_some() || demand.memory.is_some() || demand.gpus.is_some())
        {
            return Err(Error::new(
                Code::BadRequest,
                "a total sets the amounts, so it cannot go with `cpus`, `memory` or `gpus`",
            ));
        }
        let (window, matcher) = (self.window(request, now)?, wish.matcher());
        if let Some(cause) = impossibility(matcher.judge.store, &wish.goal) {
            return Err(Error::new(Code::NoMatch, format!("no machine could meet this goal: {cause}")));
        }
        let ranking = matcher.rank(&wish.goal, &wish.keys, Degree::Exact, usize::MAX);
        let mut search = Search { wish, matcher, ranking, demand, ensemble: wish.ensemble.clone(), window };
        // A total is split evenly, if the nodes asked for can hold that. Otherwise it takes the fewest whole nodes.
        if let Some(share) = demand.sharing(&wish.ensemble) {
            (search.demand, search.ensemble.totals) = (share, Vec::new());
            if search.is_ever_possible() {
                return Ok(search);
            }
        }
        (search.demand, search.ensemble) = (
            Demand { exclusive: demand.exclusive || !wish.ensemble.totals.is_empty(), ..demand },
            wish.ensemble.clone(),
        );
        if search.is_ever_possible() { Ok(search) } else { Err(search.never()) }
    }

    fn window(&self, request: &BookingRequest, now: Instant) -> Result<Window> {
        if request.duration.trim().is_empty() {
            return Err(Error::new(Code::BadRequest, "the request has no duration").with_help("give one such as 6h"));
        }
        let length = Seconds::parse(&request.duration)?;
        let [at, after, before] = [&request.at, &request.after, &request.before]
            .map(|time| time.as_deref().map(|it| Instant::parse(it, &self.zone)).transpose());
        let (at, after, before) = (at?, after?, before?);
        let (earliest, latest) =
            (at.max(after), [at, before.map(|end| Instant(end.0 - length.0))].into_iter().flatten().min());
        match (at, earliest.zip(latest)) {
            (Some(at), _) if at < now => {
                Err(Error::new(Code::BadValue, format!("the start, {at}, is in the past: it is now {now}")))
            }
            (_, Some((earliest, latest))) if latest < earliest => Err(Error::new(
                Code::BadRequest,
                format!("no start meets all the limits: {length} would have to begin from {earliest} and by {latest}"),
            )),
            _ => Ok(Window {
                earliest: earliest.map_or(now, |it| it.max(now)),
                latest: latest.unwrap_or(NO_LIMIT),
                length,
            }),
        }
    }
}

impl Search<'_> {
    /// The earliest slot on nodes other than those `passed_over`; among equals, the best matches.
    pub fn earliest(&self, calendar: &Calendar, passed_over: &HashSet<NodeKey>) -> Option<Placement> {
        (self.window.earliest <= self.window.latest).then(|| self.place(calendar, passed_over, self.window))?
    }

    /// Why [`Self::earliest`] found nothing, and when it would.
    pub fn no_slot(&self, calendar: &Calendar) -> Error {
        let Window { earliest, latest, length } = self.window;
        let nodes = if self.is_single() { "no matching node is" } else { "too few matching nodes are" };
        let message = match latest.cmp(&earliest) {
            std::cmp::Ordering::Less => format!("it is too late to run for {length} and finish by {}", latest + length),
            std::cmp::Ordering::Equal => format!("{nodes} free for {length} from {earliest}"),
            std::cmp::Ordering::Greater => {
                format!("{nodes} free for {length} between {earliest} and {}", latest + length)
            }
        };
        let later = self.place(calendar, &HashSet::new(), Window { latest: NO_LIMIT, ..self.window });
        Error::new(Code::NoSlot, message).with_notes(later.map(|slot| {
            format!(
                "the earliest start is {}, on {}",
                slot.interval.start,
                listed(slot.claims.iter().map(|claim| &claim.node))
            )
        }))
    }

    fn is_single(&self) -> bool {
        self.ensemble.size.unwrap_or(1) == 1 && self.ensemble.totals.is_empty()
    }

    fn is_ever_possible(&self) -> bool {
        self.place(&Calendar::default(), &HashSet::new(), Window { latest: NO_LIMIT, ..self.window }).is_some()
    }

    fn place(&self, calendar: &Calendar, passed_over: &HashSet<NodeKey>, window: Window) -> Option<Placement> {
        let usable = self
            .outcomes()
            .filter(|(_, key, _)| !passed_over.contains(key))
            .filter_map(|(id, _, need)| Some((id, need.ok()?)));
        let (ensemble, judge, goal) = (&self.ensemble, &self.matcher.judge, &self.wish.goal);
        if ensemble.same.is_empty() && ensemble.totals.is_empty() {
            return calendar.earliest(usable.map(|(_, need)| need), ensemble.size.unwrap_or(1), window);
        }
        let (nodes, needs): (Vec<_>, Vec<_>) = usable.unzip();
        let placements = ensemble.groups(judge, goal, &nodes).into_values().filter_map(|members| {
            let amounts: Vec<_> = members.iter().map(|at| ensemble.contribution(judge, goal, nodes[*at])).collect();
            let needs: Vec<_> = members.iter().map(|at| needs[*at].clone()).collect();
            let placement = calendar
                .earliest_set(&needs, window, |ready| ensemble.choose(ready, &amounts).map(|(chosen, _)| chosen))?;
            Some(((placement.interval.start, placement.claims.len(), members[0]), placement))
        });
        placements.min_by_key(|(merit, _)| *merit).map(|(_, placement)| placement)
    }

    fn outcomes(&self) -> impl Iterator<Item = (TermId, &NodeKey, Result<Need, Obstacle>)> {
        // Two individuals with one key are one node to the calendar.
        let (population, mut seen) = (&self.ranking.population, HashSet::new());
        let rows = self
            .ranking
            .candidates
            .iter()
            .map(|candidate| candidate.row)
            .filter(move |row| seen.insert(population.key(*row)));
        rows.map(|row| {
            let (id, key) = (population.id(row), population.key(row));
            (
                id,
                key,
                need(&self.matcher.judge, &self.wish.goal, id, key, self.demand)
                    .and_then(|need| confine(need, &self.wish.real.store, id)),
            )
        })
    }

    /// Why nothing could be booked even on an empty calendar.
    fn never(&self) -> Error {
        let (goal, matching) = (&self.wish.goal, self.ranking.candidates.len());
        if matching == 0 {
            let error = Error::new(Code::NoMatch, format!("no node meets `{goal}`"));
            let Some(findings) = self.matcher.diagnose(goal) else {
                return error.with_help("`gridmatch status` says what is known");
            };
            let suggestions = diagnosis(&self.matcher.judge, goal, &findings).suggestions.into_iter().take(3);
            return error.with_notes(
                suggestions
                    .map(|it| format!("{}: {} would meet `{}`", it.change, counted(it.matches, "node"), it.goal)),
            );
        }
        let mut by_obstacle = BTreeMap::<_, Vec<_>>::new();
        let (mut large_enough, judge) = (Vec::new(), &self.matcher.judge);
        for (id, key, need) in self.outcomes() {
            large_enough.extend((need.as_ref().err() != Some(&Obstacle::TooSmall)).then_some(id));
            need.err().into_iter().for_each(|obstacle| by_obstacle.entry(obstacle).or_default().push(key));
        }
        let amounts: Vec<_> = large_enough.iter().map(|id| self.ensemble.contribution(judge, goal, *id)).collect();
        let would_do = self
            .ensemble
            .groups(judge, goal, &large_enough)
            .values()
            .any(|members| self.ensemble.choose(members, &amounts).is_some());
        let reasons = by_obstacle.iter().map(|(obstacle, nodes)| hindered(obstacle, nodes));
        let shortfall = (!would_do && !self.is_single())
            .then(|| format!("the {} that match make no such set", counted(matching, "node")));
        let message = format!(
            "too few nodes can be booked: {}",
            shortfall.into_iter().chain(reasons).collect::<Vec<_>>().join("; ")
        );
        Error::new(if would_do { Code::Unavailable } else { Code::NoMatch }, message)
    }
}

/// `n1 and n2 are drained`
pub fn hindered(obstacle: &Obstacle, nodes: &[&NodeKey]) -> String {
    let state = match obstacle {
        Obstacle::NotUp(state) => state,
        Obstacle::SharedDevice => "sharing a device with another node",
        Obstacle::TooSmall => "too small for the amounts asked for",
    };
    format!("{} {} {state}", listed(nodes.iter().copied()), if nodes.len() == 1 { "is" } else { "are" })
}

fn listed<'a>(nodes: impl ExactSizeIterator<Item = &'a NodeKey>) -> String {
    let others = nodes.len().saturating_sub(5);
    let names = nodes.take(5).map(ToString::to_string).chain((others > 0).then(|| counted(others, "other")));
    names.collect::<Vec<_>>().join(", ")
}
