//! The limits on one user's or one project's cards that depend on when a booking is: cards at once, and GPU hours in a
//! rolling week. A search skips the starts that would pass them.

use std::collections::BTreeMap;

use crate::base::diagnostic::counted;
use crate::base::values::{Dimension, Instant, Interval, Seconds};

pub const WEEK: Seconds = Seconds(7 * Seconds::DAY.0);
/// Sums of weighted seconds are taken as equal if they differ by less than this.
const ROUNDING: f64 = 1e-3;

/// Some cards that are held for a while.
#[derive(Clone, Copy, Debug)]
pub struct CardHolding {
    pub interval: Interval,
    pub cards: usize,
    /// The GPU hours that each hour counts for, which is the sum of the cards' weights.
    pub weight: f64,
}

/// The limits of one user or project, with what they hold already.
#[derive(Clone, Debug)]
pub struct CardLimits {
    at_once: Option<u64>,
    hours_in_week: Option<u64>,
    held: Vec<CardHolding>,
    steps: Steps,
}

/// Which of the two limits on cards is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CardLimit {
    AtOnce,
    WeeklyHours,
}

/// How a booking would pass a limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Excess {
    pub limit: CardLimit,
    /// The booking passes the limit unless it ends by this period's start, or starts from its end.
    pub period: Interval,
    /// The excess in words, which follow the name of the user or the project.
    pub words: String,
}

/// What is held over time. Each step lasts until the next, and nothing is held before the first or in the last.
#[derive(Clone, Debug, Default)]
struct Steps(Vec<Step>);

#[derive(Clone, Copy, Debug)]
struct Step {
    start: Instant,
    cards: i64,
    weight: f64,
    /// The weighted seconds that all earlier steps add up to.
    used_before: f64,
}

impl Steps {
    fn of(holdings: &[CardHolding]) -> Self {
        let mut changes = BTreeMap::<Instant, (i64, f64)>::new();
        for holding in holdings {
            for (at, sign) in [(holding.interval.start, 1), (holding.interval.end, -1)] {
                let (cards, weight) = changes.entry(at).or_default();
                *cards += sign * holding.cards as i64;
                *weight += sign as f64 * holding.weight;
            }
        }
        let mut step = Step { start: Instant(0), cards: 0, weight: 0.0, used_before: 0.0 };
        let mut steps = Vec::new();
        for (start, (cards, weight)) in changes {
            let used_before = step.used_until(start);
            step = Step { start, cards: step.cards + cards, weight: step.weight + weight, used_before };
            steps.push(step);
        }
        Self(steps)
    }

    /// The steps that overlap `period`, each with its end.
    fn during(&self, period: Interval) -> impl Iterator<Item = (&Step, Instant)> {
        let first = self.0.partition_point(|step| step.start <= period.start).saturating_sub(1);
        let with_ends = self.0[first..].windows(2).map(|pair| (&pair[0], pair[1].start));
        with_ends.take_while(move |(step, _)| step.start < period.end)
    }

    /// The weighted seconds that are held within `period`.
    fn used_in(&self, period: Interval) -> f64 {
        let until = |time: Instant| {
            let earlier = &self.0[..self.0.partition_point(|step| step.start <= time)];
            earlier.last().map_or(0.0, |step| step.used_until(time))
        };
        until(period.end) - until(period.start)
    }
}

/// The most cards that are held at once from `now` on, and the most weighted hours in a week that is not over.
pub fn fullest(holdings: &[CardHolding], now: Instant) -> [f64; 2] {
    let steps = Steps::of(holdings);
    let at_once = steps.during(Interval::onward(now)).map(|(step, _)| step.cards).max().unwrap_or(0);
    // The fullest week starts or ends where the cards change, or else ends now.
    let ends = steps.0.iter().flat_map(|step| [step.start, step.start + WEEK]).filter(|end| *end > now).chain([now]);
    let in_a_week = ends.map(|end| steps.used_in(Interval { start: end - WEEK, end })).fold(0.0, f64::max);
    [at_once as f64, in_a_week / Seconds::HOUR.0 as f64]
}

impl Step {
    fn used_until(&self, time: Instant) -> f64 {
        self.used_before + if self.cards == 0 { 0.0 } else { self.weight * (time - self.start).0 as f64 }
    }
}

impl CardLimits {
    pub fn new(at_once: Option<u64>, hours_in_week: Option<u64>, mut held: Vec<CardHolding>) -> Self {
        held.retain(|holding| holding.cards > 0);
        Self { at_once, hours_in_week, steps: Steps::of(&held), held }
    }

    /// Says how holding these cards too would pass a limit, if it would.
    pub fn excess(&self, more: CardHolding) -> Option<Excess> {
        if more.cards == 0 {
            return None;
        }
        self.excess_at_once(more).or_else(|| self.excess_in_week(more))
    }

    /// Checks the parts of one booking, each with the earlier parts counted as held. Parts with one interval count as
    /// one. Returns the first part that passes a limit.
    pub fn excess_of_parts(&self, parts: &[CardHolding]) -> Option<(CardHolding, Excess)> {
        let mut joined = Vec::<CardHolding>::new();
        for part in parts {
            match joined.iter_mut().find(|known| known.interval == part.interval) {
                Some(known) => {
                    known.cards += part.cards;
                    known.weight += part.weight;
                }
                None => joined.push(*part),
            }
        }
        joined.iter().enumerate().find_map(|(at, part)| {
            let with_earlier = Self::new(self.at_once, self.hours_in_week, [&self.held, &joined[..at]].concat());
            Some((*part, with_earlier.excess(*part)?))
        })
    }

    fn excess_at_once(&self, more: CardHolding) -> Option<Excess> {
        let limit = self.at_once?;
        let words = |held: i64| {
            format!("would hold {} at once, and the quota is {limit}", counted(held as usize + more.cards, "card"))
        };
        if more.cards as u64 > limit {
            return Some(Excess { limit: CardLimit::AtOnce, period: Interval::until(Instant::NEVER), words: words(0) });
        }
        let is_too_full = |(step, _): &(&Step, Instant)| step.cards as u64 + more.cards as u64 > limit;
        let (step, end) = self.steps.during(more.interval).find(is_too_full)?;
        Some(Excess { limit: CardLimit::AtOnce, period: Interval { start: step.start, end }, words: words(step.cards) })
    }

    fn excess_in_week(&self, more: CardHolding) -> Option<Excess> {
        let hours = self.hours_in_week.filter(|_| more.weight > 0.0)?;
        let limit = hours as f64 * Seconds::HOUR.0 as f64;
        let words = |seconds: f64| {
            let used = Dimension::Pure.rounded(seconds / Seconds::HOUR.0 as f64);
            format!("would have {used} GPU hours within 7 days, and the quota is {hours}")
        };
        let alone = more.weight * more.interval.length().min(WEEK).0 as f64;
        if alone > limit + ROUNDING {
            return Some(Excess {
                limit: CardLimit::WeeklyHours,
                period: Interval::until(Instant::NEVER),
                words: words(alone),
            });
        }

        // The fullest week begins or ends where the use changes, or else it barely touches the new holding.
        let Interval { start, end } = more.interval;
        let reach = Interval { start: start - WEEK, end: end + WEEK };
        let edges = self.steps.during(reach).flat_map(|(step, end)| [step.start, end]).chain([start, end]);
        let week_starts = edges.flat_map(|edge| [edge, edge - WEEK]);
        let weeks =
            week_starts.map(|at| Interval::starting(at.clamp(reach.start + Seconds(1), end - Seconds(1)), WEEK));
        let mut fullest = 0.0_f64;
        let mut period = None::<Interval>;
        for week in weeks {
            let used = self.steps.used_in(week);
            let with_more = used + more.weight * week.within(more.interval).map_or(0, |it| it.length().0) as f64;
            if with_more > limit + ROUNDING {
                let room = Seconds(((limit + ROUNDING - used) / more.weight).max(0.0) as i64);
                let closed = Interval { start: week.start + room, end: week.end - room };
                let known = period.unwrap_or(closed);
                period = Some(Interval { start: known.start.min(closed.start), end: known.end.max(closed.end) });
                fullest = fullest.max(with_more);
            }
        }
        period.map(|period| Excess { limit: CardLimit::WeeklyHours, period, words: words(fullest) })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::property_tests::seeded;

    /// All times are multiples of this, so that the plain check can try each.
    const UNIT: i64 = 6 * Seconds::HOUR.0;

    fn holding() -> impl Strategy<Value = CardHolding> {
        (100..160_i64, 1..35_i64, 1..4_usize, 1..3_u8).prop_map(|(start, length, cards, weight)| CardHolding {
            interval: Interval::starting(Instant(start * UNIT), Seconds(length * UNIT)),
            cards,
            weight: cards as f64 * f64::from(weight),
        })
    }

    fn passes_a_limit(held: &[CardHolding], more: CardHolding, at_once: usize, hours: f64) -> bool {
        let within = |period: Interval| {
            let all = held.iter().chain([&more]).filter(move |_| period.overlaps(more.interval));
            all.filter_map(move |it| Some((it, it.interval.within(period)?)))
        };
        (0..400).map(|at| Instant(at * UNIT)).any(|start| {
            let cards: usize = within(Interval::starting(start, Seconds(1))).map(|(it, _)| it.cards).sum();
            let is_over = |shift| {
                let week = Interval::starting(start + Seconds(shift), WEEK);
                within(week).map(|(it, part)| it.weight * part.length().hours()).sum::<f64>() > hours + 1e-6
            };
            cards > at_once || [-1, 0, 1].into_iter().any(is_over)
        })
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn skipping_excesses_finds_the_first_start_that_a_plain_check_allows(
            held in prop::collection::vec(holding(), 0..5),
            wanted in holding(),
            at_once in 2..9_usize,
            hours in 300..1_200_u64,
        ) {
            let limits = CardLimits::new(Some(at_once as u64), Some(hours), held.clone());
            let from = |start| CardHolding { interval: Interval::starting(start, wanted.interval.length()), ..wanted };
            let mut found = wanted.interval.start;
            while found < Instant::NEVER && let Some(excess) = limits.excess(from(found)) {
                prop_assert!(excess.period.end > found);
                found = excess.period.end;
            }
            for start in (wanted.interval.start.0 / UNIT..240).map(|at| Instant(at * UNIT)) {
                let is_over = passes_a_limit(&held, from(start), at_once, hours as f64);
                prop_assert_eq!(limits.excess(from(start)).is_some(), is_over);
                prop_assert!(is_over || start >= found);
            }
        }
    }
}
