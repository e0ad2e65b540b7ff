//! From a booking request to a place in the calendar, or to the reason why there is none.

use std::collections::{BTreeMap, HashSet};

use super::Broker;
use super::matches::rank_keys;
use crate::api::BookingRequest;
use crate::catalog::{Goal, Subject};
use crate::diagnostic::{Code, Error, Result, counted};
use crate::matching::{Degree, Demand, Matcher, Obstacle, Ranking, need};
use crate::planning::{Calendar, Need, Placement, Window};
use crate::store::Store;
use crate::values::{Dimension, Instant, NodeKey, Quantity, Seconds};

/// The latest start of a request that sets none.
const NO_LIMIT: Instant = Instant(i64::MAX / 4);

/// A request that has been read, and the nodes that meet its goal.
pub struct Search<'a> {
    matcher: Matcher<'a>,
    pub goal: Goal,
    ranking: Ranking,
    demand: Demand,
    count: usize,
    window: Window,
}

impl Broker {
    pub(super) fn search<'a>(&'a self, store: &'a Store, request: &BookingRequest, now: Instant) -> Result<Search<'a>> {
        let (goal, _) = self.goal(store, &request.goal)?;
        if goal.subject != Subject::Node {
            return Err(Error::new(Code::BadRequest, "only nodes can be booked, and this goal is about activities"));
        }
        let memory = request.memory.as_deref().map(|text| Quantity::parse(text, Some(Dimension::Size))).transpose()?;
        if request.nodes == Some(0) || request.cpus == Some(0) || memory.is_some_and(|memory| memory.value <= 0.0) {
            return Err(Error::new(Code::BadValue, "nodes, CPUs and memory must each be above zero"));
        }
        let demand = Demand {
            cpus: request.cpus,
            memory: memory.map(|it| it.value as u64),
            gpus: request.gpus,
            exclusive: request.exclusive,
        };
        let window = self.window(request, now)?;
        let matcher = Matcher::new(store, &self.catalog);
        let ranking = matcher.rank(&goal, &rank_keys(store, request.rank.as_deref())?, Degree::Exact, usize::MAX);
        let search = Search { matcher, goal, ranking, demand, count: request.nodes.unwrap_or(1), window };
        if search.needs(&HashSet::new()).take(search.count).count() < search.count {
            Err(search.never())
        } else {
            Ok(search)
        }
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
        let is_open = self.window.earliest <= self.window.latest;
        is_open.then(|| calendar.earliest(self.needs(passed_over), self.count, self.window))?
    }

    /// Why [`Self::earliest`] found nothing, and when it would.
    pub fn no_slot(&self, calendar: &Calendar) -> Error {
        let Window { earliest, latest, length } = self.window;
        let nodes = if self.count == 1 {
            "no matching node is".to_owned()
        } else {
            format!("no {} matching nodes are", self.count)
        };
        let message = match latest.cmp(&earliest) {
            std::cmp::Ordering::Less => format!("it is too late to run for {length} and finish by {}", latest + length),
            std::cmp::Ordering::Equal => format!("{nodes} free for {length} from {earliest}"),
            std::cmp::Ordering::Greater => {
                format!("{nodes} free for {length} between {earliest} and {}", latest + length)
            }
        };
        let later =
            calendar.earliest(self.needs(&HashSet::new()), self.count, Window { latest: NO_LIMIT, ..self.window });
        Error::new(Code::NoSlot, message).with_notes(later.map(|slot| {
            format!(
                "the earliest start is {}, on {}",
                slot.interval.start,
                listed(slot.claims.iter().map(|claim| &claim.node))
            )
        }))
    }

    fn outcomes(&self) -> impl Iterator<Item = (&NodeKey, Result<Need, Obstacle>)> {
        // Two individuals with one key are one node to the calendar.
        let (population, mut seen) = (&self.ranking.population, HashSet::new());
        let rows = self
            .ranking
            .candidates
            .iter()
            .map(|candidate| candidate.row)
            .filter(move |row| seen.insert(population.key(*row)));
        rows.map(|row| {
            (
                population.key(row),
                need(&self.matcher.judge, &self.goal, population.id(row), population.key(row), self.demand),
            )
        })
    }

    fn needs(&self, passed_over: &HashSet<NodeKey>) -> impl Iterator<Item = Need> {
        self.outcomes().filter(|(key, _)| !passed_over.contains(key)).filter_map(|(_, need)| need.ok())
    }

    /// Why too few nodes could be booked even on an empty calendar.
    fn never(&self) -> Error {
        let mut by_obstacle = BTreeMap::<_, Vec<_>>::new();
        self.outcomes().for_each(|(key, need)| by_obstacle.entry(need.err()).or_default().push(key));
        let total = |keep: fn(&Option<Obstacle>) -> bool| {
            by_obstacle.iter().filter(|it| keep(it.0)).map(|it| it.1.len()).sum::<usize>()
        };
        let (matching, large_enough) = (total(|_| true), total(|obstacle| *obstacle != Some(Obstacle::TooSmall)));
        let reasons: Vec<_> =
            by_obstacle.iter().filter_map(|(obstacle, nodes)| Some(hindered(obstacle.as_ref()?, nodes))).collect();
        let (goal, count) = (&self.goal, self.count);
        if matching < count {
            let have = if matching == 0 {
                "no node".to_owned()
            } else {
                format!("only {} of the {count} asked for", counted(matching, "node"))
            };
            let known = self.ranking.population.rows().len();
            let help = if known == 0 {
                "no nodes are known yet: `gridmatch import` or `load` some"
            } else {
                "`gridmatch match` says what comes nearest"
            };
            return Error::new(Code::NoMatch, format!("{have} can meet `{goal}`")).with_help(help);
        }
        let code = if large_enough < count { Code::NoMatch } else { Code::Unavailable };
        Error::new(code, format!("too few of the nodes that match can be booked: {}", reasons.join("; ")))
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
