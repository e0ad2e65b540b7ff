//! Clauses that ask for parts: how many of a node's qualify, and which device serves which clause.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Degree, Judge, Verdict};
use crate::catalog::{Condition, Flex, Part, Profile};
use crate::planning::Assignment;

/// A part's own flexibility, or that of the part around it.
fn flex_of(part: &Part, around: Option<Flex>) -> Option<Flex> {
    part.flex.or(around)
}

/// The verdict on having only `found` of the parts asked for.
fn shortfall(part: &Part, around: Option<Flex>, found: u32) -> Verdict {
    match part.count.saturating_sub(found) {
        0 => Verdict::EXACT,
        gap => Verdict::missed_by(flex_of(part, around), gap.into(), part.count.into()),
    }
}

impl Judge<'_> {
    /// The verdict on each run of like parts, with its length.
    pub(super) fn runs(&self, part: &Part, profile: &Profile, around: Option<Flex>) -> SmallVec<[(Verdict, u32); 4]> {
        // `per` is a scale for the count alone.
        let inner = flex_of(part, around).map(|flex| Flex { per: None, ..flex });
        profile.parts(part.role.term.id).map(|(count, one)| (self.all(&part.conditions, one, inner), count)).collect()
    }

    /// The best way to take some of the parts: the verdict of the worst one taken, and of those lacking.
    pub(super) fn part(&self, part: &Part, profile: &Profile, around: Option<Flex>) -> Verdict {
        let mut runs = self.runs(part, profile, around);
        if runs.is_empty() && !part.role.is_device {
            return Verdict::POSSIBLE;
        }
        runs.retain(|(verdict, _)| !verdict.is_none());
        runs.sort_by(|a, b| a.0.compare(&b.0));
        let mut found = 0;
        let ways = runs.iter().map(|(worst, count)| {
            found += count;
            worst.and(shortfall(part, around, found))
        });
        ways.reduce(Verdict::or).unwrap_or_else(|| shortfall(part, around, 0))
    }

    /// A conjunction that has no device clause under an `or`, giving no device to two clauses.
    pub(super) fn on_distinct_devices(
        &self,
        conditions: &[&Condition],
        profile: &Profile,
        around: Option<Flex>,
    ) -> Verdict {
        let mut by_role = BTreeMap::<_, Vec<_>>::new();
        let mut verdict = Verdict::EXACT;
        for condition in conditions {
            match condition {
                Condition::Has(part) if part.role.is_device => by_role.entry(part.role.term.id).or_default().push(part),
                _ => verdict = verdict.and(self.one(condition, profile, around)),
            }
        }
        by_role.into_values().fold(verdict, |verdict, parts| match parts[..] {
            [part] => verdict.and(self.part(part, profile, around)),
            _ => verdict.and(self.share_out(parts, profile, around)),
        })
    }

    /// Shares out the exact devices, then also the general ones, and so on, and takes the best outcome.
    fn share_out(&self, mut parts: Vec<&Part>, profile: &Profile, around: Option<Flex>) -> Verdict {
        // Hard counts choose first.
        parts.sort_by_key(|part| flex_of(part, around).map_or(0, |flex| flex.level));
        let each_device = |part: &&Part| {
            let runs = self.runs(part, profile, around).into_iter();
            runs.flat_map(|(verdict, count)| std::iter::repeat_n(verdict, count as usize)).collect()
        };
        let verdicts: Vec<Vec<Verdict>> = parts.iter().map(each_device).collect();
        let at_most = |worst: Degree| {
            let options = verdicts.iter().map(|verdicts| {
                let mut devices: Vec<_> =
                    (0..verdicts.len()).filter(|device| verdicts[*device].degree <= worst).collect();
                devices.sort_by(|a, b| verdicts[*a].compare(&verdicts[*b]));
                devices
            });
            let mut assignment = Assignment::new(options.collect());
            let lacking = parts
                .iter()
                .enumerate()
                .map(|(at, part)| shortfall(part, around, assignment.fill(at, part.count as usize) as u32));
            let lacking = lacking.fold(Verdict::EXACT, Verdict::and);
            let mut worst_taken = vec![Verdict::EXACT; parts.len()];
            for (device, at) in assignment.taken() {
                worst_taken[at] = std::cmp::max_by(worst_taken[at], verdicts[at][device], Verdict::compare);
            }
            worst_taken.into_iter().fold(lacking, Verdict::and)
        };
        let degrees = [Degree::Exact, Degree::General, Degree::Possible, Degree::Near].into_iter();
        let occurring = degrees
            .filter(|degree| *degree == Degree::Exact || verdicts.iter().flatten().any(|it| it.degree == *degree));
        occurring.map(at_most).fold(Verdict::NONE, Verdict::or)
    }
}
