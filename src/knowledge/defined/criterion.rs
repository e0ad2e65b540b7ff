//! A definition as a statement that is true or false of an individual's facts.
//!
//! A goal's clause may also be merely possible, and its `not` is met only where it has certainly failed. A criterion
//! spells that out, so that finding members and comparing definitions both work in two-valued logic, and agree.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::assignment::Assignment;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::links::confinements;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{
    Bound, Comparison, Condition, MeasureComparison, Part, Profile, Scalar, Schema, alternatives,
};
use crate::knowledge::concept::ast::Operator;

/// The most clauses that may compete for one kind of device. Each subset of them needs a count of its own.
const MAX_COMPETING: usize = 8;
/// The most statements in one criterion.
const MAX_SIZE: usize = 50_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Criterion {
    /// The individual is known to be in the class.
    Class(TermId),
    Value(ValueTest),
    /// Whatever is not stated, the comparison is met (`true`) or fails (`false`).
    Measure(MeasureComparison, bool),
    AtLeast(Count),
    Linked(Linked),
    Not(Box<Criterion>),
    All(Vec<Criterion>),
    Any(Vec<Criterion>),
}

/// Some value of the property meets the comparison, or with `is_met` unset, some value fails it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ValueTest {
    pub comparison: Comparison,
    pub is_met: bool,
}

/// At least `count` of the parts under `role` meet `each`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Count {
    pub count: u32,
    pub role: TermId,
    pub each: Box<Criterion>,
}

/// Each of the `demands` can have parts of its own under `role`, and those of a linked demand are joined to each other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linked {
    pub role: TermId,
    /// Each demand, with whether it is linked.
    pub demands: Vec<(Count, bool)>,
}

impl Linked {
    fn holds(&self, profile: &Profile) -> bool {
        let suitable = |(demand, _): &(Count, bool)| {
            let runs = profile.parts(self.role).map(|(equal, part)| (demand.each.holds(part), equal as usize));
            let each = runs.flat_map(|(holds, equal)| std::iter::repeat_n(holds, equal));
            each.enumerate().filter_map(|(at, holds)| holds.then_some(at)).collect()
        };
        let options: Vec<Vec<usize>> = self.demands.iter().map(suitable).collect();
        let is_linked: Vec<_> = self.demands.iter().map(|(_, is_linked)| *is_linked).collect();
        let counts = || self.demands.iter().map(|(demand, _)| demand.count as usize);
        confinements(&options, &is_linked, &profile.linked_sets(self.role))
            .any(|options| Assignment::complete(options, counts()).is_some())
    }
}

impl ValueTest {
    pub fn is_passed_by(&self, value: &Scalar) -> bool {
        self.comparison.is_met_by(value) == Some(self.is_met)
    }
}

impl Criterion {
    pub const TRUE: Self = Self::All(Vec::new());

    pub fn holds(&self, profile: &Profile) -> bool {
        match self {
            Self::Class(class) => profile.classes().binary_search(class).is_ok(),
            Self::Value(test) => profile.values(test.comparison.property.id).any(|value| test.is_passed_by(value)),
            Self::Measure(comparison, outcome) => {
                comparison.is_met_by(comparison.measure.evaluate(profile)) == Some(*outcome)
            }
            Self::AtLeast(Count { count, role, each }) => {
                profile.parts(*role).filter(|(_, part)| each.holds(part)).map(|(equal, _)| equal).sum::<u32>() >= *count
            }
            Self::Linked(linked) => linked.holds(profile),
            Self::Not(inner) => !inner.holds(profile),
            Self::All(inner) => inner.iter().all(|it| it.holds(profile)),
            Self::Any(inner) => inner.iter().any(|it| it.holds(profile)),
        }
    }

    pub fn negated(self) -> Self {
        if let Self::Not(inner) = self { *inner } else { Self::Not(Box::new(self)) }
    }

    pub fn at_least(count: u32, role: TermId, each: Self) -> Self {
        if count == 0 { Self::TRUE } else { Self::AtLeast(Count { count, role, each: Box::new(each) }) }
    }

    /// The classes that an individual must be in, whichever alternatives it meets.
    pub fn required_classes(&self) -> Vec<TermId> {
        match self {
            Self::Class(class) => vec![*class],
            Self::All(inner) => inner.iter().flat_map(Self::required_classes).collect(),
            _ => Vec::new(),
        }
    }

    /// The classes that the individual or any of its parts is tested for.
    pub fn classes_read(&self) -> Vec<TermId> {
        let each = self.atoms().into_iter().flat_map(|(atom, _)| match atom {
            Self::Class(class) => vec![*class],
            Self::AtLeast(count) => count.each.classes_read(),
            Self::Linked(linked) => linked.demands.iter().flat_map(|(count, _)| count.each.classes_read()).collect(),
            _ => Vec::new(),
        });
        each.collect()
    }

    /// Lists the criteria that are not made of others about the same individual, each with whether it stands under an
    /// even number of negations.
    pub fn atoms(&self) -> Vec<(&Self, bool)> {
        match self {
            Self::Not(inner) => inner.atoms().into_iter().map(|(atom, is_positive)| (atom, !is_positive)).collect(),
            Self::All(inner) | Self::Any(inner) => inner.iter().flat_map(Self::atoms).collect(),
            _ => vec![(self, true)],
        }
    }
}

/// Whether a condition is to be met, or only not to have failed.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Certainly,
    Possibly,
}

/// Turns conditions into criteria.
pub struct Compiler<'a, 's> {
    schema: &'a Schema<'s>,
    /// For each class, the most general classes whose members cannot be in it.
    excluded: FxHashMap<TermId, Vec<TermId>>,
    size: usize,
}

impl<'a, 's> Compiler<'a, 's> {
    pub fn new(schema: &'a Schema<'s>) -> Self {
        Self { schema, excluded: FxHashMap::default(), size: 0 }
    }

    /// Returns the criterion for an exact match of the condition, whose defined classes must have been written out.
    pub fn compile(&mut self, condition: &Condition) -> Result<Criterion> {
        self.size = 0;
        self.one(condition, Mode::Certainly)
    }

    fn one(&mut self, condition: &Condition, mode: Mode) -> Result<Criterion> {
        self.size += 1;
        if self.size > MAX_SIZE {
            return Err(Error::new(Code::TooLarge, "it has too many alternatives"));
        }
        let value =
            |comparison: &Comparison, is_met| Criterion::Value(ValueTest { comparison: comparison.clone(), is_met });
        Ok(match (condition, mode) {
            (Condition::Is(class, _), Mode::Certainly) | (Condition::Member(class), _) => Criterion::Class(class.id),
            (Condition::Is(class, _), Mode::Possibly) => {
                Criterion::Any(vec![Criterion::Class(class.id), self.outside(class.id).negated()])
            }
            (Condition::Compare(comparison), Mode::Certainly) => value(comparison, true),
            (Condition::Compare(comparison), Mode::Possibly) => {
                Criterion::Any(vec![value(comparison, true), value(comparison, false).negated()])
            }
            (Condition::Measure(comparison), Mode::Certainly) => self.measure(comparison, true),
            (Condition::Measure(comparison), Mode::Possibly) => self.measure(comparison, false).negated(),
            (Condition::Compatible(compatibility), _) => self.one(&compatibility.meaning, mode)?,
            (Condition::Has(part), _) => self.parts(&[part], mode)?,
            (Condition::Not(inner), Mode::Certainly) => self.one(inner, Mode::Possibly)?.negated(),
            (Condition::Not(inner), Mode::Possibly) => self.one(inner, Mode::Certainly)?.negated(),
            (Condition::All(inner), _) => self.conjunction(inner, mode)?,
            (Condition::Any(inner), _) => {
                Criterion::Any(inner.iter().map(|it| self.one(it, mode)).collect::<Result<_>>()?)
            }
        })
    }

    /// The criterion for being known not to be in the class.
    fn outside(&mut self, class: TermId) -> Criterion {
        let taxonomy = self.schema.taxonomy();
        let general = self.excluded.entry(class).or_insert_with(|| {
            let all = taxonomy.excluded_by(class);
            let is_covered = |own: TermId| {
                taxonomy.ancestors(own).any(|above| all.contains(&above) && !taxonomy.is_under(above, own))
            };
            let mut general: Vec<_> = all.iter().copied().filter(|own| !is_covered(*own)).collect();
            general.sort_unstable();
            general
        });
        Criterion::Any(general.iter().copied().map(Criterion::Class).collect())
    }

    /// The criterion that the individual may have parts under the role that it does not list.
    fn may_have_more(&self, role: TermId) -> Criterion {
        if !self.schema.role(role).is_device {
            return Criterion::at_least(1, role, Criterion::TRUE).negated();
        }
        let bound = Bound::Resource(self.schema.term(role));
        let property = self.schema.property_term(gm::MAY_HAVE);
        Criterion::Value(ValueTest {
            comparison: Comparison { property, operator: Operator::Equal, bound, flex: None },
            is_met: true,
        })
    }

    /// The criterion that the comparison is certainly met, or certainly fails. A count of parts is said with
    /// [`Criterion::AtLeast`], so that it can be compared with other clauses on those parts.
    fn measure(&self, comparison: &MeasureComparison, outcome: bool) -> Criterion {
        let Some((role, from, below)) = comparison.counts() else {
            return Criterion::Measure(comparison.clone(), outcome);
        };
        let at_least = |count| Criterion::at_least(count, role, Criterion::TRUE);
        let fewer_than = |count| Criterion::All(vec![at_least(count).negated(), self.may_have_more(role).negated()]);
        match outcome {
            true => Criterion::All([at_least(from)].into_iter().chain(below.map(fewer_than)).collect()),
            false => Criterion::Any([fewer_than(from)].into_iter().chain(below.map(at_least)).collect()),
        }
    }

    fn conjunction(&mut self, conditions: &[Condition], mode: Mode) -> Result<Criterion> {
        let (competing, others): (Vec<_>, Vec<_>) = conditions.iter().partition(|it| it.device_clauses() > 0);
        let mut all = others.into_iter().map(|it| self.one(it, mode)).collect::<Result<Vec<_>>>()?;
        match competing[..] {
            [] => {}
            [only] => all.push(self.one(only, mode)?),
            _ => {
                let ways = alternatives(competing).into_iter().map(|way| self.on_distinct_devices(&way, mode));
                let mut ways = ways.collect::<Result<Vec<_>>>()?;
                all.push(if ways.len() == 1 { ways.remove(0) } else { Criterion::Any(ways) });
            }
        }
        Ok(Criterion::All(all))
    }

    fn on_distinct_devices(&mut self, conditions: &[&Condition], mode: Mode) -> Result<Criterion> {
        let mut by_role = BTreeMap::<_, Vec<_>>::new();
        let mut all = Vec::new();
        for condition in conditions {
            match condition {
                Condition::Has(part) if part.role.is_device => by_role.entry(part.role.term.id).or_default().push(part),
                _ => all.push(self.one(condition, mode)?),
            }
        }
        for parts in by_role.values() {
            all.push(self.parts(parts, mode)?);
        }
        Ok(Criterion::All(all))
    }

    /// The criterion that the links between the parts allow the clauses. They may, if no link is stated at all.
    fn links(&mut self, clauses: &[&Part], mode: Mode) -> Result<Criterion> {
        let role = clauses[0].role.term.id;
        let mut demands = Vec::new();
        for part in clauses {
            let each = Box::new(self.conjunction(&part.conditions, mode)?);
            demands.push((Count { count: part.count, role, each }, part.needs_links()));
        }
        let allowed = Criterion::Linked(Linked { role, demands });
        let pair = (Count { count: 2, role, each: Box::new(Criterion::TRUE) }, true);
        let has_no_links = Criterion::Linked(Linked { role, demands: vec![pair] }).negated();
        Ok(if mode == Mode::Certainly { allowed } else { Criterion::Any(vec![allowed, has_no_links]) })
    }

    /// The criterion that clauses on one role can each have parts of their own. By Hall's theorem they can if, for every
    /// subset of the clauses, the parts that suit any of them are as many as they ask for in all.
    fn parts(&mut self, clauses: &[&Part], mode: Mode) -> Result<Criterion> {
        if clauses.len() > MAX_COMPETING {
            return Err(Error::new(
                Code::TooLarge,
                format!("it has more than {MAX_COMPETING} clauses on one kind of device"),
            ));
        }
        let role = clauses[0].role.term.id;
        let mut counts = Vec::new();
        for subset in 1..1_u32 << clauses.len() {
            let chosen = (0..clauses.len()).filter(|at| subset >> at & 1 == 1).map(|at| clauses[at]);
            let kinds = chosen.clone().map(|part| self.conjunction(&part.conditions, mode)).collect::<Result<_>>()?;
            let count = chosen.map(|part| part.count).fold(0, u32::saturating_add);
            counts.push(Criterion::at_least(count, role, Criterion::Any(kinds)));
        }
        if clauses.iter().any(|part| part.needs_links()) {
            counts.push(self.links(clauses, mode)?);
        }
        Ok(match mode {
            Mode::Certainly => Criterion::All(counts),
            Mode::Possibly => Criterion::Any(vec![Criterion::All(counts), self.may_have_more(role)]),
        })
    }
}
