//! The clauses of a goal that say which brokers may meet it, such as `broker = lyon` or `broker != local`.
//!
//! Only the home broker knows the others by these names. So it takes the clauses out of the goal, and applies them to
//! the answers.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::service::Federation;
use crate::api::federation::{LOCAL, broker_at};
use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::knowledge::catalog::Schema;
use crate::knowledge::concept::ast::{Clause, Comparison, Operator};
use crate::knowledge::concept::parse_goal;

const WORD: &str = "broker";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BrokerFilter {
    Is(String),
    Not(Box<BrokerFilter>),
    All(Vec<BrokerFilter>),
    Any(Vec<BrokerFilter>),
}

impl Default for BrokerFilter {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl BrokerFilter {
    /// Whether the broker at the end of this route may answer.
    pub fn allows(&self, route: &[String]) -> bool {
        match self {
            Self::Is(name) => name.eq_ignore_ascii_case(&broker_at(route)),
            Self::Not(inner) => !inner.allows(route),
            Self::All(all) => all.iter().all(|inner| inner.allows(route)),
            Self::Any(any) => any.iter().any(|inner| inner.allows(route)),
        }
    }

    /// Of a filter that joins those of several goals, keeps those whose goals the broker at `route` may have had.
    pub fn for_goals_at(&self, route: &[String]) -> Self {
        match self {
            Self::All(of_goals) => Self::All(of_goals.iter().filter(|it| it.allows(route)).cloned().collect()),
            other => other.clone(),
        }
    }

    /// Whether a broker that is named, and allowed, lies behind this route.
    pub fn leads_through(&self, route: &[String]) -> bool {
        let route_of = |name: &str| Vec::from_iter(name.split('/').map(str::to_owned));
        let mut named = self.names().into_iter().map(route_of);
        !route.is_empty() && named.any(|named| named.starts_with(route) && self.allows(&named))
    }

    /// Whether the goal says anything about brokers.
    pub fn is_given(&self) -> bool {
        !self.names().is_empty()
    }

    /// Whether the filter names a broker, and allows some other than this one.
    pub fn asks_for_peers(&self) -> bool {
        let unnamed = [String::new()];
        let names = self.names();
        let mut peers = names.iter().filter(|name| !name.eq_ignore_ascii_case(LOCAL));
        self.is_given()
            && (self.allows(&unnamed) || !self.allows(&[]) || peers.any(|name| self.allows(&[(*name).to_owned()])))
    }

    fn names(&self) -> Vec<&str> {
        match self {
            Self::Is(name) => vec![name],
            Self::Not(inner) => inner.names(),
            Self::All(inner) | Self::Any(inner) => inner.iter().flat_map(Self::names).collect(),
        }
    }

    /// Reads a clause that is about nothing but brokers.
    fn of(clause: &Clause<'_>) -> Option<Self> {
        let each = |clauses: &[Clause<'_>]| clauses.iter().map(Self::of).collect::<Option<Vec<_>>>();
        match clause {
            Clause::Compare(it) if is_about_broker(it) && it.operator == Operator::Equal && it.flex.is_none() => {
                Some(Self::Is(it.value.content().to_owned()))
            }
            Clause::Not(inner) => Some(Self::Not(Self::of(inner)?.into())),
            Clause::All(all) => each(all).map(Self::All),
            Clause::Any(any) => each(any).map(Self::Any),
            _ => None,
        }
    }
}

fn is_about_broker(comparison: &Comparison<'_>) -> bool {
    comparison.property.text.eq_ignore_ascii_case(WORD)
}

/// The comparisons of `broker` in a clause, in the order of the text.
fn comparisons<'c, 'a>(clause: &'c Clause<'a>) -> Vec<&'c Comparison<'a>> {
    match clause {
        Clause::Compare(comparison) if is_about_broker(comparison) => vec![comparison],
        Clause::Not(inner) | Clause::Prefer(_, inner) => comparisons(inner),
        Clause::All(inner) | Clause::Any(inner) => inner.iter().flat_map(comparisons).collect(),
        _ => Vec::new(),
    }
}

/// The clauses that must all hold, however they are joined.
fn conjuncts<'c, 'a>(clauses: &'c [Clause<'a>]) -> Vec<&'c Clause<'a>> {
    clauses
        .iter()
        .flat_map(|clause| if let Clause::All(inner) = clause { conjuncts(inner) } else { vec![clause] })
        .collect()
}

/// The place of a whole clause in the goal, from that of its comparisons. It takes in the `not`s before them, and as
/// many brackets as close.
fn whole_clause(text: &str, Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    loop {
        let before = text[..start].trim_end();
        let after = text[end..].trim_start();
        let opened = text[start..end].matches('(').count();
        let closed = text[start..end].matches(')').count();
        let last_word = before.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        if after.starts_with(')') && opened > closed {
            end = text.len() - after.len() + 1;
        } else if before.ends_with('(') && (closed > opened || after.starts_with(')')) {
            start = before.len() - 1;
        } else if last_word.eq_ignore_ascii_case("not") {
            start = before.len() - last_word.len();
        } else {
            return start..end;
        }
    }
}

impl Federation {
    /// Splits a goal into what it asks of a node, and the brokers that it allows.
    pub fn split_goal(&self, goal: &str) -> Result<(String, BrokerFilter)> {
        let unchanged = || Ok((goal.to_owned(), BrokerFilter::default()));
        if !goal.to_lowercase().contains(WORD) {
            return unchanged();
        }
        let snapshot = self.sources.snapshot()?;
        let schema = Schema::of(&snapshot.store);
        // A site's own property of that name keeps its meaning.
        let parsed = parse_goal(goal, &|prefix| schema.prefixes.contains(prefix));
        let Some(parsed) = parsed.ok().filter(|_| schema.property_called(WORD).is_err()) else { return unchanged() };
        let peers: Vec<_> = self.peer_records()?.into_iter().map(|peer| peer.name).chain([LOCAL.to_owned()]).collect();
        let mut rest = goal.to_owned();
        let mut filters = Vec::new();
        for clause in conjuncts(&parsed.clauses).into_iter().rev() {
            let found = comparisons(clause);
            let Some((first, last)) = found.first().zip(found.last()) else { continue };
            let place = |piece: &str| Span::of(piece, goal);
            let Some(filter) = BrokerFilter::of(clause) else {
                let error = Error::new(Code::BadRequest, "`broker` takes `=` or `!=`, in a clause about brokers alone");
                let help = "write it as in `gpu: A100, broker = lyon or broker = local`";
                return Err(error.with_help(help).at(place(first.property.text)).within("goal", goal));
            };
            for Comparison { value, .. } in &found {
                let peer = value.content().split('/').next().unwrap_or_default();
                if !peers.iter().any(|name| name.eq_ignore_ascii_case(peer)) {
                    let error =
                        Error::new(Code::UnknownName, format!("there is no peer `{peer}`")).suggesting(peer, &peers);
                    return Err(error.at(place(value.text)).within("goal", goal));
                }
            }
            // The clause's place is kept, so that an error in another clause points at the right column.
            let range = whole_clause(goal, place(first.property.text).start..place(last.value.text).end);
            rest.replace_range(range.clone(), &format!("{:1$}", "Node", range.len()));
            filters.push(filter);
        }
        Ok((rest, BrokerFilter::All(filters)))
    }
}
